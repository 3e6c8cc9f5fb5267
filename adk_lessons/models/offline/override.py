"""OfflinePlugin: the offline model answers in place of every agent's model."""

import inspect
from collections.abc import AsyncGenerator
from typing import Any

from google.adk.agents import BaseAgent, Context, InvocationContext
from google.adk.apps import App
from google.adk.apps.llm_event_summarizer import LlmEventSummarizer
from google.adk.models import LlmRequest, LlmResponse
from google.adk.plugins import BasePlugin
from google.adk.tools import BaseTool

from ...adk_internals import AGENT_LABEL
from ...steps import STAND_IN
from ...tracing.plugin import TracePlugin
from ..dry_run import DryRun
from ..leaks import refusal, vet, vet_all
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


class OfflinePlugin(BasePlugin):
    """Puts the offline model behind every agent, whatever model it names. List it last."""

    def __init__(self, name: str = "offline") -> None:
        super().__init__(name)

    def added_to(self, app: App) -> App:
        """A copy of an app that asks no real model. Raises if that cannot be promised."""
        vet_all(app.root_agent, app.plugins)
        changes: dict[str, Any] = {"plugins": [*app.plugins, self]}
        if config := app.events_compaction_config:
            summarizer = {"summarizer": LlmEventSummarizer(_NoSummary())}
            changes["events_compaction_config"] = config.model_copy(update=summarizer)
        return app.model_copy(update=changes)

    async def before_run_callback(self, *, invocation_context: InvocationContext) -> None:
        agent, config = invocation_context.agent, invocation_context.events_compaction_config
        vet_all(agent, invocation_context.plugin_manager.plugins)
        is_live = getattr(invocation_context.run_config, "support_cfc", False)
        if is_live or invocation_context.live_request_queue:
            why, fix = "a live run connects to its model at once", "Use run_async, without cfc."
            raise refusal(invocation_context.app_name, why, fix)
        held = vars(config.summarizer).values() if config and config.summarizer else ()
        if config and not any(isinstance(each, _NoSummary) for each in held):
            fix = "Remove events_compaction_config, or use adk-lessons trace."
            raise refusal(invocation_context.app_name, "its App compacts the history", fix)

    # Toolsets and the user's code can bring in what a reading of the team does not show.
    async def before_agent_callback(self, *, agent: BaseAgent, callback_context: Context) -> None:
        vet(agent)
        excuse_a_missing_client(agent)

    async def before_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: Context
    ) -> None:
        vet(tool, tool_context.agent_name)

    async def before_model_callback(
        self, *, callback_context: Context, llm_request: LlmRequest
    ) -> LlmResponse:
        # An answer from here makes ADK skip every other model callback, so they are called here.
        run, context = callback_context.get_invocation_context(), callback_context
        before = getattr(run.agent, "before_model_callback", None)
        if answer := await _first_answer(before, callback_context=context, llm_request=llm_request):
            return answer
        labels = llm_request.config.labels or {}
        llm_request.config.labels = {AGENT_LABEL: context.agent_name, **labels}
        response = await anext(OfflineModel().generate_content_async(llm_request))
        is_dry = any(isinstance(plugin, DryRun) for plugin in run.plugin_manager.plugins)
        for plugin in run.plugin_manager.plugins:
            if isinstance(plugin, TracePlugin) and not reviewer.get(None):
                plugin.note(context, _PLAYED + " Tools ran for real." * (not is_dry))
                if getattr(run.agent, "output_schema", None):
                    plugin.note(context, "It left blank what an output_schema asked it to invent.")
        after = getattr(run.agent, "after_model_callback", None)
        arguments: dict[str, Any] = {"callback_context": context, "llm_response": response}
        return (
            await run.plugin_manager.run_after_model_callback(**arguments)
            or await _first_answer(after, **arguments)
            or response
        )
