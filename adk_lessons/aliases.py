"""Keeps the import paths of past releases working, after their modules have moved."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import CodeType, ModuleType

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


class _AliasLoader(Loader):
    """Answers an import with a module of another name, so that no class exists twice."""

    def __init__(self, real_name: str) -> None:
        self.real_name = real_name

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(self.real_name)

    def get_code(self, fullname: str) -> CodeType:
        """What `python -m` runs."""
        call = f"runpy.run_module({self.real_name!r}, run_name='__main__', alter_sys=True)"
        return compile(f"import runpy; {call}", fullname, "exec")


def alias(name: str, real_name: str) -> ModuleSpec | None:
    """Makes `import name` give another module. None if that module does not exist."""
    try:
        is_there = find_spec(real_name) is not None
    except ModuleNotFoundError:  # Its package does not exist either.
        return None
    return ModuleSpec(name, _AliasLoader(real_name), origin=real_name) if is_there else None


class MovedModules(MetaPathFinder):
    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package, _, old_path = fullname.partition(".")
        if package == "adk_lessons" and old_path in MOVED:
            return alias(fullname, f"{package}.{MOVED[old_path]}".rstrip("."))
        return None
