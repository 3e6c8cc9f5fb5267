"""The course kit: the offline model, checks, widgets, and a full tracer for your own project.

tracing/          a run: ADK's events and callbacks become a Trace
diagrams/         pictures: sequence diagrams, team maps, charts and requests
steps.py          the plain data between those two

team/             a team at rest: who may hand work to whom, and the map
sessions/         files: reading saved sessions, and SaveTraces
models/           the offline model, scripted models and real clients
conversation.py   a runner, a model and a tracer together
widgets/          be_the_model, the playground, predictions, the slider and the step-through view
checks/           the exercises' checks: a small engine, and one file for each lesson
exercises.py      shows a verdict, on an exercise or on a lesson's claim
course/           a learner's copy of the lessons, handouts and the readiness check
projects.py       loads and runs a user's own agent folder
project_imports.py  what to do when that folder needs a module that is missing
shortfalls.py     the warnings of the trace command
cli.py            the adk-lessons command
adk_internals.py  all that rests on what ADK does not promise
aliases.py        the import paths of past releases
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

from . import aliases

# Importing ADK takes seconds, so each name loads on first use and the command line stays quick.
_HOMES = {
    "Conversation": "conversation",
    "Diagram": "diagrams.render",
    "ModelCall": "steps",
    "OfflineModel": "models.offline.model",
    "OfflinePlugin": "models.offline.override",
    "SaveTraces": "sessions.save_traces",
    "ScriptedModel": "models.scripted",
    "Step": "steps",
    "Trace": "tracing.trace",
    "TracePlugin": "tracing.plugin",
    "be_the_model": "widgets.chat_box",
    "chart": "diagrams.charts",
    "current_model": "course.lesson_setup",
    "expect": "exercises",
    "load_session": "sessions.loading",
    "playground": "widgets.chat_box",
    "predict": "widgets.prediction",
    "setup": "course.lesson_setup",
    "side_by_side": "diagrams.pairs",
    "slider": "widgets.view_slider",
    "step_through": "widgets.stepper",
    "table": "diagrams.charts",
    "team_map": "team.map",
}

if TYPE_CHECKING:
    from .conversation import Conversation as Conversation
    from .course.lesson_setup import current_model as current_model
    from .course.lesson_setup import setup as setup
    from .diagrams.charts import chart as chart
    from .diagrams.charts import table as table
    from .diagrams.pairs import side_by_side as side_by_side
    from .diagrams.render import Diagram as Diagram
    from .exercises import expect as expect
    from .models.offline.model import OfflineModel as OfflineModel
    from .models.offline.override import OfflinePlugin as OfflinePlugin
    from .models.scripted import ScriptedModel as ScriptedModel
    from .sessions.loading import load_session as load_session
    from .sessions.save_traces import SaveTraces as SaveTraces
    from .steps import ModelCall as ModelCall
    from .steps import Step as Step
    from .team.map import team_map as team_map
    from .tracing.plugin import TracePlugin as TracePlugin
    from .tracing.trace import Trace as Trace
    from .widgets.chat_box import be_the_model as be_the_model
    from .widgets.chat_box import playground as playground
    from .widgets.prediction import predict as predict
    from .widgets.stepper import step_through as step_through
    from .widgets.view_slider import slider as slider
else:  # Hidden from type checkers, which would otherwise accept any name.
    __all__ = list(_HOMES)
    sys.meta_path.insert(0, aliases.MovedModules())

    def __getattr__(name: str) -> object:
        from .errors import naming_the_adk_version

        if name in aliases.MOVED:
            return import_module(f".{name}", __name__)
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        with naming_the_adk_version():
            return getattr(import_module(f".{_HOMES[name]}", __name__), name)

    def __dir__() -> list[str]:
        return __all__
