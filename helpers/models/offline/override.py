"""OfflinePlugin: the stand-in answers in place of every agent's model."""

import inspect
from collections.abc import AsyncGenerator, Iterable
from typing import Any

from google.adk.agents import BaseAgent, Context, InvocationContext, LlmAgent
from google.adk.apps import App
from google.adk.apps.llm_event_summarizer import LlmEventSummarizer
from google.adk.models import BaseLlm, LlmRequest, LlmResponse
from google.adk.plugins import BasePlugin
from google.adk.tools import AgentTool, BaseTool
from google.adk.workflow import BaseNode

from ...adk_internals import AGENT_LABEL, MODEL_CALLERS, is_a
from ...errors import ModelError, briefly
from ...steps import STAND_IN
from ...team import links as team
from ...tracing.plugin import TracePlugin
from ..scripted import as_response
from .model import OfflineModel


class _NoSummary(OfflineModel):
    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        yield as_response(f"(The {STAND_IN} cannot write a summary.)")


def _is_real(model: object) -> bool:
    return isinstance(model, BaseLlm) and not isinstance(model, OfflineModel)


def _calls_a_model_itself(thing: object) -> bool:
    held = [] if isinstance(thing, LlmAgent) else getattr(thing, "__dict__", {}).values()
    return any(map(_is_real, held)) or is_a(thing, MODEL_CALLERS)


def _refusal(who: str, why: str, fix: str = "Leave it out, or run on a real model.") -> ModelError:
    cause = f"Cannot keep {who} offline: {why}, so a request could reach a real model."
    return briefly(ModelError(f"{cause}\n{fix}"))


def _vet(thing: object, owner: str = "") -> None:
    """Raises if an agent, a tool or a plugin can reach a model without a plugin being asked."""
    name = getattr(thing, "name", "")
    if _calls_a_model_itself(thing):
        why = f"{name} ({type(thing).__name__}) calls a model by itself"
        raise _refusal(owner or name, why)
    if not isinstance(thing, AgentTool):
        return
    has_own_runner = team.has_own_runner(thing)
    if thing.include_plugins and not has_own_runner:
        return
    for inner in team.members(thing.agent):
        if isinstance(inner, LlmAgent) and not isinstance(team.model_of(inner), OfflineModel):
            if has_own_runner:
                why = f"{owner} calls {name} through {type(thing).__name__}'s own run_async"
                raise _refusal(inner.name, why, "Use a plain AgentTool, or run on a real model.")
            why = f"{owner} calls {name} with include_plugins=False"
            raise _refusal(inner.name, why, "Remove that option, or run on a real model.")


def _vet_all(root: BaseNode | None, plugins: Iterable[BasePlugin]) -> None:
    for plugin in plugins:
        _vet(plugin)
    for node in team.members(root) if root else ():
        _vet(node)
        for tool in [*getattr(node, "tools", ()), getattr(node, "tool", None)]:
            _vet(tool, node.name)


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
    """Puts the stand-in behind every agent, whatever model it names. List it last."""

    def __init__(self, name: str = "offline") -> None:
        super().__init__(name)

    def added_to(self, app: App) -> App:
        """A copy of an app that asks no real model. Raises if that cannot be promised."""
        _vet_all(app.root_agent, app.plugins)
        changes: dict[str, Any] = {"plugins": [*app.plugins, self]}
        if config := app.events_compaction_config:
            summarizer = {"summarizer": LlmEventSummarizer(_NoSummary())}
            changes["events_compaction_config"] = config.model_copy(update=summarizer)
        return app.model_copy(update=changes)

    async def before_run_callback(self, *, invocation_context: InvocationContext) -> None:
        agent, config = invocation_context.agent, invocation_context.events_compaction_config
        _vet_all(agent, invocation_context.plugin_manager.plugins)
        held = vars(config.summarizer).values() if config and config.summarizer else ()
        if config and not any(isinstance(each, _NoSummary) for each in held):
            fix = "Remove events_compaction_config, or use adk-lessons trace."
            raise _refusal(invocation_context.app_name, "its App compacts the history", fix)

    # Toolsets and the user's code can bring in what a reading of the team does not show.
    async def before_agent_callback(self, *, agent: BaseAgent, callback_context: Context) -> None:
        _vet(agent)

    async def before_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: Context
    ) -> None:
        _vet(tool, tool_context.agent_name)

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
        for plugin in run.plugin_manager.plugins:
            if isinstance(plugin, TracePlugin):
                plugin.note(context, f"The {STAND_IN} played every model. Tools ran for real.")
                if getattr(run.agent, "output_schema", None):
                    plugin.note(context, "It left blank what an output_schema asked it to invent.")
        after = getattr(run.agent, "after_model_callback", None)
        arguments: dict[str, Any] = {"callback_context": context, "llm_response": response}
        return (
            await run.plugin_manager.run_after_model_callback(**arguments)
            or await _first_answer(after, **arguments)
            or response
        )
