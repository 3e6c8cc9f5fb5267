"""OfflinePlugin: the offline model answers in place of every agent's model."""

import inspect
from collections.abc import AsyncGenerator
from typing import Any

from google.adk.agents import BaseAgent, Context, InvocationContext
from google.adk.apps import App
from google.adk.apps.llm_event_summarizer import LlmEventSummarizer
from google.adk.events import Event
from google.adk.models import LlmRequest, LlmResponse
from google.adk.plugins import BasePlugin

from ...adk_internals import AGENT_LABEL
from ...errors import ModelError, briefly
from ...steps import STAND_IN
from ...tracing.plugin import TracePlugin
from ..dry_run import DryRun
from ..guard import guard_runners_that_have, stopped_calls
from ..missing import excuse_a_missing_client
from ..scripted import as_response
from .model import OfflineModel, reviewer

_PLAYED = f"The {STAND_IN} answered each model call that is drawn."


class _NoSummary(OfflineModel):
    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        yield as_response(f"(The {STAND_IN} cannot write a summary.)")


async def _first_answer(callbacks: Any, **arguments: Any) -> LlmResponse | None:
    """Calls an agent's callbacks as ADK does: by keyword if they allow it, until one answers."""
    for callback in callbacks if isinstance(callbacks, list) else filter(None, [callbacks]):
        try:
            bound = inspect.signature(callback).bind(**arguments)
        except TypeError:
            bound = inspect.signature(callback).bind(*arguments.values())
        result = callback(*bound.args, **bound.kwargs)
        if answer := await result if inspect.isawaitable(result) else result:
            return answer  # type: ignore[no-any-return]
    return None


def _note(run: InvocationContext, text: str) -> None:
    for plugin in run.plugin_manager.plugins:
        if isinstance(plugin, TracePlugin):
            plugin.note(Context(run), text)


def _note_who_answered(run: InvocationContext) -> None:
    is_dry = any(isinstance(plugin, DryRun) for plugin in run.plugin_manager.plugins)
    _note(run, _PLAYED if is_dry else f"{_PLAYED} Tools ran for real.")
    if getattr(run.agent, "output_schema", None):
        _note(
            run,
            "The offline model cannot invent output_schema values, so some may be left blank.",
        )


def _note_stopped_calls(run: InvocationContext) -> None:
    """The code that made such a call may have caught the error, so the diagram must say it."""
    for sentence in stopped_calls():
        _note(run, sentence)


def _refusal(run: InvocationContext, why: str, fix: str) -> ModelError:
    cause = f"Cannot keep {run.app_name} offline: {why}, so a request could reach a real model."
    return briefly(ModelError(f"{cause}\n{fix}"))


class OfflinePlugin(BasePlugin):
    """Puts the offline model behind every agent, whatever model it names. List it last.

    Any other call to a model during the run raises ModelError.
    """

    def __init__(self, name: str = "offline") -> None:
        super().__init__(name)
        guard_runners_that_have(OfflinePlugin)

    def added_to(self, app: App) -> App:
        """A copy of an app that has this plugin, and asks no real model for a summary."""
        changes: dict[str, Any] = {"plugins": [*app.plugins, self]}
        if config := app.events_compaction_config:
            summarizer = {"summarizer": LlmEventSummarizer(_NoSummary())}
            changes["events_compaction_config"] = config.model_copy(update=summarizer)
        return app.model_copy(update=changes)

    async def before_run_callback(self, *, invocation_context: InvocationContext) -> None:
        config = invocation_context.events_compaction_config
        is_live = getattr(invocation_context.run_config, "support_cfc", False)
        if is_live or invocation_context.live_request_queue:
            fix = "Use run_async, and do not set support_cfc in RunConfig."
            raise _refusal(invocation_context, "a live run connects to its model at once", fix)
        held = vars(config.summarizer).values() if config and config.summarizer else ()
        if config and not any(isinstance(each, _NoSummary) for each in held):
            fix = "Remove events_compaction_config, or use adk-lessons trace."
            raise _refusal(invocation_context, "its App compacts the history", fix)

    async def on_event_callback(
        self, *, invocation_context: InvocationContext, event: Event
    ) -> None:
        _note_stopped_calls(invocation_context)

    async def after_run_callback(self, *, invocation_context: InvocationContext) -> None:
        _note_stopped_calls(invocation_context)

    async def before_agent_callback(self, *, agent: BaseAgent, callback_context: Context) -> None:
        excuse_a_missing_client(agent)

    async def before_model_callback(
        self, *, callback_context: Context, llm_request: LlmRequest
    ) -> LlmResponse:
        # An answer from here makes ADK skip every other model callback, so they are called here.
        context = callback_context
        run = context.get_invocation_context()
        before = getattr(run.agent, "before_model_callback", None)
        if answer := await _first_answer(before, callback_context=context, llm_request=llm_request):
            return answer
        labels = llm_request.config.labels or {}
        llm_request.config.labels = {AGENT_LABEL: context.agent_name, **labels}
        response = await anext(OfflineModel().generate_content_async(llm_request))
        if not reviewer.get(None):
            _note_who_answered(run)
        after = getattr(run.agent, "after_model_callback", None)
        arguments: dict[str, Any] = {"callback_context": context, "llm_response": response}
        return (
            await run.plugin_manager.run_after_model_callback(**arguments)
            or await _first_answer(after, **arguments)
            or response
        )
