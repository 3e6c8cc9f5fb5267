"""Reads the settings, picks the model and quiets ADK's known noise."""

import io
import json
import os
import sys
from pathlib import Path
from typing import NamedTuple

from dotenv import dotenv_values, find_dotenv
from google.adk.agents import LlmAgent
from google.adk.models import BaseLlm

from ..adk_internals import quiet_known_noise
from ..errors import ModelError, briefly
from .hosted import HostedModel, hosted_model
from .offline.model import OfflineModel

MAX_MODEL_CALLS = 25  # In one turn.
NOT_IN_A_BROWSER = "The browser edition cannot call a real model: install the course to use one."
_SETTINGS = ("ADK_LESSONS_", "GOOGLE_", "GEMINI_", "OPENAI_")


class _Setting(NamedTuple):
    value: str
    source: str


# The environment variables that this module has set.
_set_here: dict[str, _Setting] = {}


def _set(name: str, value: str, source: str) -> None:
    os.environ[name] = value
    _set_here[name] = _Setting(value, source)


def _unset_all() -> None:
    """Removes the variables that were set here, except those that the learner has changed since."""
    while _set_here:
        name, setting = _set_here.popitem()
        if os.environ.get(name) == setting.value:
            del os.environ[name]


def _load_env_file() -> None:
    """Reads the nearest .env, afresh each time. The environment wins over it."""
    _unset_all()
    if not (path := find_dotenv(usecwd=True)):
        return
    try:
        data = Path(path).read_bytes()
        text = data.decode(json.detect_encoding(data))
    except (UnicodeError, OSError):
        raise briefly(ModelError(f"Cannot read {path}. Save it as UTF-8 text.")) from None
    for name, value in dotenv_values(stream=io.StringIO(text, newline=None)).items():
        if value and name.startswith(_SETTINGS) and name not in os.environ:
            _set(name, value, path)


def chosen_model(offline: bool = False) -> BaseLlm:
    """The model that ADK_LESSONS_MODEL names, unless `offline` is set.

    A key alone never switches to a paid model.
    """
    _load_env_file()
    name = os.environ.get("ADK_LESSONS_MODEL", "").strip()
    if offline or name.lower() in ("", "offline"):
        HostedModel.are_switched_off = True  # Agents that were built earlier may still hold one.
        return OfflineModel()
    if sys.platform == "emscripten":
        raise briefly(ModelError(NOT_IN_A_BROWSER))
    model = hosted_model(name)
    HostedModel.are_switched_off = False
    return model


def service_of(model: BaseLlm) -> str:
    """Where a real model's requests and key go, and which settings send them there."""
    assert isinstance(model, HostedModel)
    service = model.service
    sources: dict[str, list[str]] = {}
    for name in ("ADK_LESSONS_MODEL", service.vertex_name, service.url_name, service.key_name):
        if os.environ.get(name):
            source = _set_here[name].source if name in _set_here else "the environment"
            sources.setdefault(source, []).append(name)
    origins = (f"From {source}: {', '.join(names)}." for source, names in sources.items())
    return " ".join([f"Service: {service}.", *origins])


def use_chosen_model(offline: bool = False) -> None:
    """Makes the chosen model the default of every LlmAgent, and says which it is."""
    quiet_known_noise()
    LlmAgent.set_default_model(OfflineModel())  # A bad setting must not leave ADK's paid default.
    model = chosen_model(offline)
    LlmAgent.set_default_model(model)
    if isinstance(model, OfflineModel):
        print("Model: the offline model, a mock (no key, no network). Everything else is real ADK.")
    else:
        if "ADK_MAX_LLM_CALLS" not in os.environ:  # For plain Runners, where ADK allows 500.
            _set("ADK_MAX_LLM_CALLS", str(MAX_MODEL_CALLS), "setup()")
        print(f"Model: {model.model}, a real model. Its choices may differ from the lesson.")
        print(service_of(model))
