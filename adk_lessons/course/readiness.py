"""adk-lessons check: whether this machine is ready, and how to fix what is not."""

import asyncio
import sys
from collections.abc import Callable
from importlib.metadata import requires, version
from platform import python_version
from subprocess import DEVNULL
from typing import TYPE_CHECKING

from ..errors import ModelError, describe

if TYPE_CHECKING:
    from google.adk.models import BaseLlm
    from packaging.specifiers import SpecifierSet

    from ..tracing.trace import Trace

_REINSTALL = "Run the install command again. In a clone: delete .venv, then run python run.py."
_ONE_TURN = ["message", "model_call", "reply"]


def _needs() -> "dict[str, SpecifierSet]":
    """The packages that the course needs on this platform."""
    from packaging.requirements import Requirement

    needs = map(Requirement, requires("adk-delegation-lessons") or ())
    return {n.name: n.specifier for n in needs if not n.marker or n.marker.evaluate({"extra": ""})}


def _adk() -> str:
    wanted = _needs()["google-adk"]
    if not wanted.contains(found := version("google-adk"), prereleases=True):
        raise RuntimeError(f"google-adk {found} is installed, and the lessons need {wanted}.")
    return found


def _kernel() -> str:
    from jupyter_client.manager import start_new_kernel

    manager, client = start_new_kernel(startup_timeout=30, kernel_name="python3", stderr=DEVNULL)
    try:
        probe = f"import os, sys, adk_lessons; assert os.path.samefile(sys.prefix, {sys.prefix!r})"
        reply = client.execute_interactive(probe, timeout=30, output_hook=lambda _: None)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    if reply["content"]["status"] != "ok":
        raise RuntimeError("Jupyter's python3 kernel runs another Python than this one.")
    return "starts, and finds the course"


def _traced(model: "BaseLlm") -> "Trace":
    from google.adk.agents import LlmAgent

    from ..adk_internals import quiet_known_noise
    from ..conversation import Conversation

    quiet_known_noise()
    chat = Conversation(LlmAgent(name="desk", model=model))
    asyncio.run(chat.say("Say hello."))
    if [step.kind for step in chat.trace.steps if step.kind != "thought"] != _ONE_TURN:
        raise RuntimeError(f"A one-turn run was traced as {chat.trace!r}.")
    return chat.trace


def _offline_trace() -> "Trace":
    from ..models.offline.model import OfflineModel

    return _traced(OfflineModel())


def _drawing() -> str:
    from ..diagrams.render import to_svg

    svg = to_svg(_offline_trace().to_mermaid())
    if svg is None and "mmdr" not in _needs():
        return "Mermaid text, which JupyterLab draws. No SVG: this platform has no mmdr"
    if "desk" not in (svg or ""):
        raise RuntimeError("No SVG was made: mmdr is missing or broken.")
    return "Mermaid text and SVG"


def _model() -> str:
    from ..models.choose import chosen_model, service_of
    from ..models.offline.model import OfflineModel

    model = chosen_model()
    _traced(model)
    where = "" if isinstance(model, OfflineModel) else f". {service_of(model)}"
    return f"{model.model} answers{where}"


_CHECKS: dict[str, tuple[Callable[[], str], str]] = {
    "Python": (python_version, _REINSTALL),
    "ADK": (_adk, _REINSTALL),
    "Kernel": (_kernel, f'Run: "{sys.executable}" -m ipykernel install --sys-prefix'),
    "Traced run": (lambda: _offline_trace().cost, _REINSTALL),
    "Drawing": (_drawing, _REINSTALL),
    "Model": (_model, "Check the model's server, or set ADK_LESSONS_MODEL=offline."),
}


def check() -> bool:
    is_ready = True
    for name, (probe, fix) in _CHECKS.items():
        try:
            print(f"ok    {name}: {probe()}", flush=True)
        except Exception as error:
            is_ready = False
            report = str(error) if isinstance(error, ModelError) else f"{describe(error)}\n{fix}"
            print(f"FAIL  {name}: {report}".replace("\n", "\n      "), flush=True)
    print("Ready." if is_ready else "Not ready: see the fixes above.")
    return is_ready
