"""What to do when a user's project needs a module that Python cannot find."""

import re
import shlex
import sys
from difflib import get_close_matches
from pathlib import Path

from .errors import THROWAWAY, nearest

_CLONE = Path(__file__).resolve().parent.parent
_FOLDERS_ABOVE = 4  # How far above the agent's folder the top of its project may be.
_FOLDERS_BELOW = 3
_PIP_ADVICE = re.compile(r"""pip install (?:-\S+ )*["'`]?(\w[\w.\[\],-]*[\w\]])""")


def import_advice(error: BaseException, folder: Path) -> str:
    """Empty if the error is not about a missing module or package."""
    # ADK names the package only in its message, and advises an install in this environment.
    if found := _PIP_ADVICE.search(str(error)):
        package = "litellm" if "litellm" in str(error).lower() else found[1]
        return f"Do not run that pip command. Add {package} {_throwaway(package)}"
    if not (isinstance(error, ModuleNotFoundError) and error.name):
        return ""
    module = error.name
    if advice := _missing_file(module, folder) or _misplaced(module, folder):
        return advice
    advice = f"If {module} is from a package, add it {_throwaway('PACKAGE')}"
    if similar := get_close_matches(module, _modules_in(folder), n=1, cutoff=0.8):
        return f"If you mean your own {similar[0]}, write: from .{similar[0]} import ...\n{advice}"
    return advice


def _throwaway(package: str) -> str:
    course = shlex.quote(str(_CLONE)) if (_CLONE / "run.py").exists() else "COURSE"
    command = THROWAWAY.replace("PACKAGE", shlex.quote(package)).replace("COURSE", course)
    return f"in a throwaway environment, and install nothing in your project's:\n{command}"


def _modules_in(folder: Path) -> list[str]:
    return sorted(path.stem for path in folder.glob("[!_.]*") if _holds(folder, path.stem))


def _holds(folder: Path, name: str) -> bool:
    """Whether a folder has a module or a package with this name."""
    return (folder / f"{name}.py").is_file() or any((folder / name).glob("*.py"))


def _missing_file(module: str, folder: Path) -> str:
    """For a module that one of the project's own packages lacks."""
    first, *inner = module.split(".")
    # The agent's folder, its parent, and any folder that the project has put on the path.
    homes = [folder.parent, *(Path(each).resolve() for each in sys.path)]
    for home in homes:
        is_near = home.is_relative_to(folder.parent) or home in folder.parents
        is_the_projects = is_near and "site-packages" not in home.parts
        if inner and is_the_projects and (home / first).is_dir():
            place = home.joinpath(first, *inner)
            hint = nearest(place.name, _modules_in(place.parent))
            return f"There is no {place}.py. {hint}".strip()
    return ""


def _misplaced(module: str, folder: Path) -> str:
    """For a module that the project has, in a folder where Python does not look."""
    if "." in module:  # Python has found its package, so that is not misplaced.
        return ""
    if _holds(folder, module):
        return f"The folder is loaded as a package, so write: from .{module} import ..."
    for depth in range(1, _FOLDERS_BELOW + 1):
        for inner in sorted(folder.glob("[!.]*/" * depth)):
            if "site-packages" not in inner.parts and _holds(inner, module):
                name = ".".join([*inner.relative_to(folder.parent).parts, module])
                return f"The folder is loaded as a package, so write: from {name} import ..."
    for above in folder.parents[:_FOLDERS_ABOVE]:
        for home in (above, above / "src"):
            if _holds(home, module) or home / module in folder.parents:
                return (
                    f"Your project has {module} in {home}, where Python does not look. Set the "
                    "environment variable PYTHONPATH to that folder, and run the command again."
                )
    return ""
