"""TracePlugin: watches a Runner, and adds to the events what they leave out."""

import asyncio
import functools
import logging
from collections.abc import Callable, Coroutine
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, Concatenate, ParamSpec

from google.adk.agents import BaseAgent, Context, InvocationContext, LlmAgent
from google.adk.events import Event, EventActions
from google.adk.models import LlmRequest, LlmResponse
from google.adk.plugins import BasePlugin
from google.adk.sessions import Session
from google.adk.tools import AgentTool, BaseTool

from .content import part_text
from .events import ABORTED, CANCELLED, Place, Translator, node_names
from .live import watch_in_cell
from .requests import RequestStore
from .routing import next_agent
from .scopes import AGENT_TOOL, SINGLE_TURN, TASK, Scope
from .steps import Step
from .trace import Trace

P = ParamSpec("P")
Hook = Callable[Concatenate["TracePlugin", P], Coroutine[Any, Any, None]]


@dataclass
class _Request:
    actions: EventActions  # The one object that a model call's callbacks and its event share.
    tools: dict[str, BaseTool]
    request: LlmRequest | None  # Let go once it is copied: it holds a copy of the history.
    step: Step | None = None  # Once the model has proved to be called.


@dataclass
class _Run:
    """A session's current run: the user's, or the one inside an AgentTool."""

    translator: Translator
    base: Scope
    root: BaseAgent | None = None  # ADK does not say when it is a Workflow.
    name: str = ""
    invocation_id: str = ""
    message_id: str = ""
    session: Session | None = None  # Only while it runs.
    requests: dict[int, _Request] = field(default_factory=dict)

    def place(self, context: Context) -> Place:
        where = context.branch, context.isolation_scope, context.node_path
        return self.translator.locate(self.base, context.agent_name, *where)

    def model_event(self, event: Event, pending: _Request) -> None:
        """The request says which of the tools that were called are agents."""
        where = event.branch, event.isolation_scope, event.node_info.path
        place = self.translator.locate(self.base, event.author, *where)
        if pending.step is None:
            self.translator.add(place, "note", "a callback answers, not the model")
        already_open = len(place.scope.calls)
        self.translator.event(event, self.base, from_model=True)
        for call in place.scope.calls[already_open:]:
            if isinstance(tool := pending.tools.get(call.name), AgentTool):
                mode = getattr(tool.agent, "mode", "") if tool.agent.parent_agent else ""
                via = mode if mode in (SINGLE_TURN, TASK) else AGENT_TOOL
                self.translator.delegate(call, via, tool.agent.name)
                call.visible = tool.include_plugins

    def enter_workflow(self, path: str) -> None:
        if self.root is None and path:
            self.name = node_names(path)[0]
            self.translator.claim(self.name)


def _key(session: Session) -> tuple[str, str, str]:
    return session.app_name, session.user_id, session.id


def unwrap_plugin_error(error: BaseException) -> BaseException:
    is_wrapped = type(error) is RuntimeError and str(error).startswith("Error in plugin")
    return (is_wrapped and error.__cause__) or error


def _watching(hook: Hook[P]) -> Hook[P]:
    """A plugin that raises kills the run, so a fault of the tracer becomes a note instead."""

    @functools.wraps(hook)
    async def guarded(plugin: "TracePlugin", /, *args: P.args, **kwargs: P.kwargs) -> None:
        try:
            await hook(plugin, *args, **kwargs)
            for watcher in plugin.watchers:
                watcher()
        except Exception as error:
            logging.getLogger(__name__).debug("The tracer failed", exc_info=True)
            plugin.trace.note(f"Steps may be missing: the tracer met a {type(error).__name__}.")

    return guarded


class TracePlugin(BasePlugin):
    """Records every session of a Runner. List it first: a plugin can hide things from later ones.

    `trace` is the session that spoke last, and `traces` holds each by its session id.
    """

    def __init__(self, name: str = "trace") -> None:
        super().__init__(name)
        self.trace = Trace()
        self.traces: dict[str, Trace] = {}
        self.watchers: list[Callable[[], None]] = []
        self._runs: dict[tuple[str, str, str], _Run] = {}
        self._store = RequestStore()
        # Each tool call has its own asyncio task, so this tells parallel AgentTools apart.
        self._call: ContextVar[tuple[Translator, Scope] | None] = ContextVar("call", default=None)

    def live(self) -> AbstractContextManager[None]:
        """Draws the turns that run inside this `with` block, as they happen."""
        return watch_in_cell(lambda: self.trace, self.watchers)

    def stopped(self, session: Session, error: BaseException) -> None:
        """For the caller of a run to report its failure: an interrupt fires no callback."""
        if (run := self._runs.get(_key(session))) and run.session:
            agent = run.translator.last_actor if run.base.parent is None else run.base.holder
            self._fail(run, Place(agent or run.name, run.base, run.base.thread), error)
            self._finish(run, run.session)

    @_watching
    async def before_run_callback(self, *, invocation_context: InvocationContext) -> None:
        session, agent = invocation_context.session, invocation_context.agent
        message = session.events[-1] if session.events else None
        run = self._runs.get(_key(session)) or self._nested_run(invocation_context)
        run = self._runs[_key(session)] = run or self._new_session(session)
        run.invocation_id, run.session = invocation_context.invocation_id, session
        if isinstance(agent, BaseAgent):
            # A session starts at the runner's root, which may have a parent of its own.
            top = agent if len(session.events) <= 1 else agent.root_agent
            run.root, run.name = run.root or top, agent.name
        if run.base.parent:
            return
        self.trace, run.translator.last_actor = run.translator.trace, ""
        if message and message.author == "user" and message.id != run.message_id:
            run.message_id = message.id
            run.translator.event(message)
        earlier = invocation_context.plugin_manager.plugins[0]
        if not isinstance(earlier, TracePlugin):
            self.trace.note(f"The plugin {earlier.name} runs before the tracer and may hide steps.")

    @_watching
    async def on_event_callback(
        self, *, invocation_context: InvocationContext, event: Event
    ) -> None:
        run = self._runs.get(_key(invocation_context.session))
        if run is None or event.partial:
            return
        run.enter_workflow(event.node_info.path)
        if pending := run.requests.get(id(event.actions)):
            run.model_event(event, pending)
        else:
            run.translator.event(event, run.base)
        if event.error_code == ABORTED:
            self._finish(run, invocation_context.session)

    @_watching
    async def after_run_callback(self, *, invocation_context: InvocationContext) -> None:
        run = self._runs.get(_key(invocation_context.session))
        # A run that its reader abandoned ends whenever Python collects it.
        if run and run.invocation_id == invocation_context.invocation_id:
            self._finish(run, invocation_context.session)

    @_watching
    async def on_run_error_callback(
        self, *, invocation_context: InvocationContext, error: Exception
    ) -> None:
        self.stopped(invocation_context.session, error)

    @_watching
    async def before_agent_callback(self, *, agent: BaseAgent, callback_context: Context) -> None:
        if not (run := self._runs.get(_key(callback_context.session))):
            return
        run.enter_workflow(callback_context.node_path)
        place, parent = run.place(callback_context), agent.parent_agent
        nodes = node_names(callback_context.node_path)
        starter = parent.name if parent and not isinstance(parent, LlmAgent) else ""
        if parent is None and nodes[-1:] == [agent.name] and len(nodes) > 1:
            starter = nodes[-2]
        if starter and agent.name != place.scope.holder:
            run.translator.add(place._replace(agent=starter), "start", "", agent.name)
        run.translator.claim(agent.name)

    @_watching
    async def on_agent_error_callback(
        self, *, agent: BaseAgent, callback_context: Context, error: Exception
    ) -> None:
        if run := self._runs.get(_key(callback_context.session)):
            self._fail(run, run.place(callback_context), error)

    @_watching
    async def before_model_callback(
        self, *, callback_context: Context, llm_request: LlmRequest
    ) -> None:
        # Not copied yet: a later callback may still change the request, or answer it.
        if run := self._runs.get(_key(callback_context.session)):
            actions = callback_context.actions
            run.requests[id(actions)] = _Request(actions, llm_request.tools_dict, llm_request)

    @_watching
    async def after_model_callback(
        self, *, callback_context: Context, llm_response: LlmResponse
    ) -> None:
        if run := self._runs.get(_key(callback_context.session)):
            usage = llm_response.usage_metadata
            self._model_called(run, callback_context, usage.prompt_token_count if usage else None)

    @_watching
    async def on_model_error_callback(
        self, *, callback_context: Context, llm_request: LlmRequest, error: Exception
    ) -> None:
        if run := self._runs.get(_key(callback_context.session)):
            self._model_called(run, callback_context, None)
            self._fail(run, run.place(callback_context), error, is_new=True)

    @_watching
    async def before_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: Context
    ) -> None:
        run, call = self._open_call(tool, tool_context)
        self._call.set((run.translator, call) if run and call else None)

    @_watching
    async def on_tool_error_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: Context, error: Exception
    ) -> None:
        run, call = self._open_call(tool, tool_context)
        if run and call:
            place = Place(call.holder if call.via else call.caller, call, call.thread)
            self._fail(run, place, error, prefix="" if call.via else f"{tool.name}: ")

    def _new_session(self, session: Session) -> _Run:
        trace = Trace() if self.traces else self.trace
        is_taken = session.id in self.traces
        self.traces["/".join(_key(session)) if is_taken else session.id] = trace
        if len(self.traces) > 1:
            for each in self.traces.values() if len(self.traces) == 2 else [trace]:
                each.note("One of several sessions; the plugin's .traces has each.")
        if any(event.author != "user" for event in session.events):
            trace.note("The session's earlier turns were not recorded.")
        translator = Translator(trace)
        return _Run(translator, translator.root)

    def _nested_run(self, context: InvocationContext) -> _Run | None:
        if not (current := self._call.get()):
            return None
        translator, call = current
        if call.parent is None or call not in call.parent.calls:
            return None
        if call.via != AGENT_TOOL:  # A function tool that runs an agent itself.
            parts = (context.user_content and context.user_content.parts) or []
            name = context.agent.name if context.agent else call.name
            place = Place(call.caller, call, call.thread)
            call = translator.open(place, name, None, "".join(map(part_text, parts)), "")
            translator.delegate(call, AGENT_TOOL)
        call.entered = True
        return _Run(translator, call)

    def _open_call(self, tool: BaseTool, context: Context) -> tuple[_Run | None, Scope | None]:
        if not (run := self._runs.get(_key(context.session))):
            return None, None
        scope = run.place(context).scope
        return run, scope.call_for(tool.name, context.function_call_id, context.agent_name)

    def _model_called(self, run: _Run, context: Context, tokens: int | None) -> None:
        if not (pending := run.requests.get(id(context.actions))):
            return
        if pending.request is not None:
            call, pending.request = self._store.keep(context.agent_name, pending.request), None
            pending.step = run.translator.add(run.place(context), "model_call", "", model_call=call)
        # A stream reports its tokens in a later chunk.
        if tokens is not None and pending.step and (kept := pending.step.model_call):
            with_tokens = replace(kept, tokens=tokens)
            pending.step = run.translator.amend(pending.step, model_call=with_tokens)

    def _fail(
        self, run: _Run, place: Place, error: BaseException, prefix: str = "", is_new: bool = False
    ) -> None:
        if isinstance(error, asyncio.CancelledError | KeyboardInterrupt):
            run.translator.fail(place, CANCELLED, prefix + CANCELLED, is_new)
        else:
            cause = unwrap_plugin_error(error)
            text = f"{prefix}{type(cause).__name__}: {cause}"
            run.translator.fail(place, str(error), text, is_new)

    def _finish(self, run: _Run, session: Session) -> None:
        run.requests, run.session = {}, None
        translator, base = run.translator, run.base
        if base.parent:
            del self._runs[_key(session)]
            if base.id is None and base in base.parent.calls:  # No event will answer this call.
                translator.close(base, base.last_words.text if base.last_words else None)
            return
        translator.end_turn()
        routed = next_agent(run.root, session.events, base) if run.root else run.name
        if base.errors and translator.transferred_in_call:
            routed = ""  # ADK may replay any part of such a turn, so a guess could be wrong.
        translator.trace.next_agents[translator.turn] = translator.asker or routed
