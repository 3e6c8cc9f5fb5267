"""Trace Google ADK agents and draw who said what to whom.

tracing/      what happened: ADK's events and callbacks become a Trace
diagrams/     pictures of it: sequence diagrams, team maps, charts and requests
steps.py      the plain data between those two

widgets/      predictions, the slider, the playground and the step-through view
models/       the offline stand-in, scripted models and real clients
exercises.py  runs an exercise's check, and words its verdict
course/       a learner's copy of the lessons, handouts and the readiness check
projects.py   loads and runs a user's own agent folder
cli.py        the adk-lessons command
two_names.py  lets a project import all this as adk_lessons
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

from .two_names import share

# Importing ADK takes seconds, so each name loads on first use and the command line stays quick.
_HOMES = {
    "Conversation": "tracing.conversation",
    "Diagram": "diagrams.render",
    "ModelCall": "steps",
    "OfflineModel": "models.offline.model",
    "OfflinePlugin": "models.offline.plugin",
    "SaveTraces": "tracing.saving",
    "ScriptedModel": "models.scripted",
    "Step": "steps",
    "Trace": "tracing.trace",
    "TracePlugin": "tracing.plugin",
    "chart": "diagrams.charts",
    "expect": "exercises",
    "load_session": "tracing.saved",
    "playground": "widgets.chat_box",
    "predict": "widgets.prediction",
    "setup": "course.lesson_setup",
    "side_by_side": "diagrams.pairs",
    "slider": "widgets.view_slider",
    "step_through": "widgets.stepper",
    "table": "diagrams.charts",
    "team_map": "tracing.team_map",
}
# Where version 1.0 defined public names. They can still be imported from there.
_FORMER_HOMES = (
    *("capture", "conversation", "diagram", "offline", "offline.model"),
    *("saved", "scripted", "stepper", "trace", "views"),
)

if TYPE_CHECKING:
    from .course.lesson_setup import setup as setup
    from .diagrams.charts import chart as chart
    from .diagrams.charts import table as table
    from .diagrams.pairs import side_by_side as side_by_side
    from .diagrams.render import Diagram as Diagram
    from .exercises import expect as expect
    from .models.offline.model import OfflineModel as OfflineModel
    from .models.offline.plugin import OfflinePlugin as OfflinePlugin
    from .models.scripted import ScriptedModel as ScriptedModel
    from .steps import ModelCall as ModelCall
    from .steps import Step as Step
    from .tracing.conversation import Conversation as Conversation
    from .tracing.plugin import TracePlugin as TracePlugin
    from .tracing.saved import load_session as load_session
    from .tracing.saving import SaveTraces as SaveTraces
    from .tracing.team_map import team_map as team_map
    from .tracing.trace import Trace as Trace
    from .widgets.chat_box import playground as playground
    from .widgets.prediction import predict as predict
    from .widgets.stepper import step_through as step_through
    from .widgets.view_slider import slider as slider
else:  # Hidden from type checkers, which would otherwise accept any name.
    __all__ = list(_HOMES)
    share(__name__)
    sys.modules.update({f"{__name__}.{home}": sys.modules[__name__] for home in _FORMER_HOMES})

    def __getattr__(name: str) -> object:
        from .errors import naming_the_adk_version

        if name in _FORMER_HOMES:
            return sys.modules[__name__]
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        with naming_the_adk_version():
            return getattr(import_module(f".{_HOMES[name]}", __name__), name)

    def __dir__() -> list[str]:
        return __all__
