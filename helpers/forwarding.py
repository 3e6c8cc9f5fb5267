"""Keeps older programs working. They import the course kit, adk_lessons, under the name helpers."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pkgutil import extend_path
from typing import Any

KIT = "adk_lessons"
package = sys.modules[__package__]


def __dir__() -> list[str]:
    return ["Tracer", "talk", *(dir(import_module(KIT)) if find_spec(KIT) else [])]


def __getattr__(name: str) -> Any:
    """Python calls this for a name that this package does not have, such as helpers.Trace."""
    if name == "__all__":
        return __dir__()
    if name.startswith("_") or not find_spec(KIT):
        raise AttributeError(f"module {package.__name__!r} has no attribute {name!r}")
    return getattr(import_module(KIT), name)


class KitModules:
    """Answers `import helpers.steps` with adk_lessons.steps."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        top, _, rest = name.partition(".")
        if top != package.__name__ or not rest or not find_spec(KIT):
            return None
        own = PathFinder.find_spec(rest.partition(".")[0], package.__path__)
        if own and own.has_location:  # A file here comes first. A folder with no code does not.
            return None
        spec: ModuleSpec | None = import_module(f"{KIT}.aliases").alias(name, f"{KIT}.{rest}")
        return spec


sys.meta_path.insert(0, KitModules())
# Python prefers this package to a project's own helpers/ folder that has no __init__.py.
package.__path__ = extend_path(package.__path__, package.__name__)
