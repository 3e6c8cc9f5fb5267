"""Stops an offline run's calls to real models, at the place where each call is made.

A plugin is asked only about the model calls that ADK makes for an agent. A tool, a callback or
another plugin can call a model too, so the models and their clients are wrapped. A wrapper does
nothing outside an offline run.
"""

import copy
import inspect
import re
import sys
from collections.abc import AsyncGenerator, Callable, Sequence
from contextvars import ContextVar
from functools import cache, wraps
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from google.adk.events import Event
from google.adk.models import BaseLlm
from google.adk.plugins import BasePlugin
from google.adk.runners import Runner

from ..adk_internals import MODEL_CLIENTS
from ..errors import ModelError, briefly
from .offline.model import OfflineModel
from .scripted import ScriptedModel
from .threads import pass_on_to_threads, set_to

_Run = Callable[..., AsyncGenerator[Event, None]]
_EXPLANATION = (
    "The offline model replaces only an agent's own model. It cannot replace a model that is "
    "called by a tool, a callback, a plugin, a classifier or a custom agent, or by an AgentTool "
    "with include_plugins=False.\n"
    "Give that code OfflineModel() as its model, leave it out, or run on a real model."
)
# The calls that were stopped in the current run. None outside an offline run.
_stopped: ContextVar[list[str] | None] = ContextVar("stopped", default=None)
_wrappers: set[Callable[..., Any]] = set()


def stopped_calls() -> list[str]:
    """A sentence about each call that has been stopped in the current run."""
    return _stopped.get() or []


def _raise_if_offline(callee: str) -> None:
    if (stopped := _stopped.get()) is not None:
        cause = f"This run is offline, so a call to {callee} was stopped before it was sent."
        stopped.append(cause)
        raise briefly(ModelError(f"{cause}\n{_EXPLANATION}"))


def _guarded(method: Callable[..., Any], callee: str) -> Callable[..., Any]:
    @wraps(method)
    def call(*args: Any, **kwargs: Any) -> Any:
        _raise_if_offline(callee)
        return method(*args, **kwargs)

    @wraps(method)
    async def call_async(*args: Any, **kwargs: Any) -> Any:
        return await call(*args, **kwargs)

    # mock.patch and tracing libraries look at whether a method is async.
    return call_async if inspect.iscoroutinefunction(method) else call


def _attribute_of_model(model: BaseLlm, name: str) -> Any:
    """Every model class overrides these two methods, so they are wrapped when they are read."""
    value = object.__getattribute__(model, name)
    if name not in ("generate_content_async", "connect") or _stopped.get() is None:
        return value
    if isinstance(model, OfflineModel | ScriptedModel):
        return value
    return _guarded(value, f"the model {model.model}")


def _wrap_imported_clients() -> None:
    for client in MODEL_CLIENTS:
        if owner := getattr(sys.modules.get(client.module), client.class_name, None):
            for name, method in list(vars(owner).items()):
                if re.fullmatch(client.methods, name) and method not in _wrappers:
                    wrapper = _guarded(method, client.label)
                    _wrappers.add(wrapper)
                    setattr(owner, name, wrapper)


class _WrapAfterImport(MetaPathFinder):
    """A tool may import its client during the run. Importing them all first would take seconds."""

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not any(client.module == fullname for client in MODEL_CLIENTS):
            return None
        spec = PathFinder.find_spec(fullname, path)
        if spec is None or spec.loader is None:
            return None
        run_module = spec.loader.exec_module

        def run_and_wrap(module: ModuleType) -> None:
            run_module(module)
            _wrap_imported_clients()

        spec.loader = copy.copy(spec.loader)  # The modules of a zip file share one loader.
        spec.loader.exec_module = run_and_wrap  # type: ignore[method-assign]
        return spec


async def _run_offline(events: AsyncGenerator[Event, None]) -> AsyncGenerator[Event, None]:
    """A run shares its caller's context, so the guard is on only while the run's own code works."""
    stopped: list[str] = []
    _wrap_imported_clients()
    try:
        while True:
            with set_to(_stopped, stopped):
                event = await anext(events, None)
            if event is None:
                return
            yield event
    finally:
        with set_to(_stopped, stopped):
            await events.aclose()


def _guarded_if_it_has(plugin_class: type[BasePlugin], run: _Run) -> _Run:
    @wraps(run)
    def start(runner: Runner, **arguments: Any) -> AsyncGenerator[Event, None]:
        events = run(runner, **arguments)
        if any(isinstance(plugin, plugin_class) for plugin in runner.plugin_manager.plugins):
            return _run_offline(events)
        return events

    return start


@cache  # So it runs once.
def guard_runners_that_have(plugin_class: type[BasePlugin]) -> None:
    """Wraps the Runner, because a plugin's own callbacks come after those of earlier plugins."""
    for name in ("run_async", "run_live"):
        setattr(Runner, name, _guarded_if_it_has(plugin_class, getattr(Runner, name)))
    BaseLlm.__getattribute__ = _attribute_of_model  # type: ignore[method-assign, assignment]
    sys.meta_path.insert(0, _WrapAfterImport())
    pass_on_to_threads(_stopped)
