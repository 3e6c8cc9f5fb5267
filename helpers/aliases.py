"""Other names for the package and its modules: `adk_lessons`, and the paths of past releases."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path
from pkgutil import extend_path
from types import ModuleType

# A released module, and where its names are now. "" is the package, which has every public name.
MOVED = {
    **dict.fromkeys(["capture", "diagram", "offline", "offline.model", "saved"], ""),
    **dict.fromkeys(["scripted", "stepper", "trace", "views"], ""),
    "course.saving": "course.captions",
    "models.offline.plugin": "models.offline.override",
    "tracing.conversation": "conversation",
    "tracing.saved": "sessions.loading",
    "tracing.saving": "sessions.save_traces",
    "tracing.session_files": "sessions.formats",
    "tracing.steering": "models.offline.steering",
    "tracing.team": "team.links",
    "tracing.team_map": "team.map",
}


class _Aliases(MetaPathFinder, Loader):
    """Answers the import of an alias with the real module, so that no class exists twice."""

    def __init__(self, package: ModuleType) -> None:
        self.package = package

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        top, _, rest = fullname.partition(".")
        real = f"{self.package.__name__}.{MOVED.get(rest, rest)}".rstrip(".")
        if real == fullname or sys.modules.get(top) is not self.package:
            return None
        is_there = real in sys.modules or find_spec(real)
        return ModuleSpec(fullname, self, loader_state=real) if is_there else None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        sys.modules[module.__name__] = import_module(module.__spec__.loader_state)


def install(name: str) -> None:
    """Sets up the package that is being imported as `name`. Its second name gets the first's."""
    package = sys.modules[name]
    twin = sys.modules.get("adk_lessons" if name == "helpers" else "helpers")
    source = getattr(twin, "__file__", None)
    if twin and source and Path(source).resolve() == Path(__file__).resolve().with_stem("__init__"):
        sys.modules[name] = package = twin
    else:
        sys.meta_path.insert(0, _Aliases(package))
    if name == "helpers":  # Python prefers us to a project's helpers/ that has no __init__.py.
        package.__path__ = extend_path(package.__path__, name)
