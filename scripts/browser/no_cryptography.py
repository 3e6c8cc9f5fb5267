"""Stands in for cryptography, which has no wheel for the browser.

ADK's sign-in libraries import it, subclass it and call it while they load. No lesson uses it.
"""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

__path__: list[str] = []
__version__ = "99.0.0"
_LOADERS = ("authlib", "joserfc", "google")


def _refuse_unless_loading() -> None:
    frame: Any = sys._getframe()
    while frame := frame.f_back:
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if frame.f_code.co_name == "<module>" and package in _LOADERS:
            return
    raise RuntimeError(
        "The browser edition has no cryptography package: install the course for it."
    )


class _Anything(type):
    def __getattr__(cls, name: str) -> Any:
        return _placeholder(name)

    def __call__(cls, *args: object, **kwargs: object) -> Any:
        _refuse_unless_loading()
        return cls


def _placeholder(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return _Anything(name, (Exception,), {})  # Some of the names are caught.


class _Finder:
    """Makes each module below this one."""

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        is_ours = name.startswith("cryptography.")
        return ModuleSpec(name, self, is_package=True) if is_ours else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = _placeholder


__getattr__ = _placeholder
sys.meta_path.insert(0, _Finder())
