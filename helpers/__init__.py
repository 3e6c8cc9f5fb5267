"""Trace Google ADK agents and draw who said what to whom."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .capture import TracePlugin as TracePlugin
    from .conversation import Conversation as Conversation
    from .diagram import Diagram as Diagram
    from .exercises import expect as expect
    from .models import setup as setup
    from .offline.model import OfflineModel as OfflineModel
    from .saved import load_session as load_session
    from .scripted import ScriptedModel as ScriptedModel
    from .stepper import step_through as step_through
    from .trace import Trace as Trace
    from .views import chart as chart
    from .views import table as table
    from .widgets import playground as playground
    from .widgets import predict as predict
    from .widgets import slider as slider

# Importing ADK takes seconds, so each name loads on first use and the command line stays quick.
_HOMES = {
    "Conversation": "conversation",
    "Diagram": "diagram",
    "OfflineModel": "offline.model",
    "ScriptedModel": "scripted",
    "Trace": "trace",
    "TracePlugin": "capture",
    "chart": "views",
    "expect": "exercises",
    "load_session": "saved",
    "playground": "widgets",
    "predict": "widgets",
    "setup": "models",
    "slider": "widgets",
    "step_through": "stepper",
    "table": "views",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'helpers' has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
