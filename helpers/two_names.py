"""The package is both `helpers` and `adk_lessons`. Whichever is imported second is an alias."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path
from pkgutil import extend_path
from types import ModuleType


class _Alias(MetaPathFinder, Loader):
    """Answers an import of `alias.x` with the module `real.x`, so that no class exists twice."""

    def __init__(self, alias: str, real: str) -> None:
        self.alias, self.real = alias, real

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        top, _, rest = fullname.partition(".")
        if top != self.alias or sys.modules.get(top) is not sys.modules.get(self.real):
            return None
        real = f"{self.real}.{rest}"
        is_there = real in sys.modules or find_spec(real)
        return ModuleSpec(fullname, self, loader_state=real) if is_there else None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        sys.modules[module.__name__] = import_module(module.__spec__.loader_state)


def share(name: str) -> None:
    """Makes the package that is being imported as `name` its twin, if that is loaded already."""
    package = sys.modules[name]
    twin = sys.modules.get("adk_lessons" if name == "helpers" else "helpers")
    source = getattr(twin, "__file__", None)
    if twin and source and Path(source).resolve() == Path(__file__).resolve().with_stem("__init__"):
        sys.modules[name] = package = twin
        sys.meta_path.insert(0, _Alias(name, twin.__name__))
    if name == "helpers":  # Python prefers us to a project's helpers/ that has no __init__.py.
        package.__path__ = extend_path(package.__path__, name)
