"""Keeps the import paths of past releases working, after their modules have moved."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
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


class MovedModules(MetaPathFinder, Loader):
    """Answers the import of an old path with the real module, so that no class exists twice."""

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package, _, old_path = fullname.partition(".")
        if package == "adk_lessons" and old_path in MOVED:
            return ModuleSpec(fullname, self)
        return None

    def exec_module(self, module: ModuleType) -> None:
        new_path = MOVED[module.__name__.removeprefix("adk_lessons.")]
        sys.modules[module.__name__] = import_module(f".{new_path}", "adk_lessons")
