"""TracePlugin: watches a Runner, and adds to the events what they leave out."""

import asyncio
import functools
import logging
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Concatenate, ParamSpec

from google.adk.agents import BaseAgent, Context, InvocationContext, LlmAgent
from google.adk.events import Event, EventActions
from google.adk.models import LlmRequest, LlmResponse
from google.adk.plugins import BasePlugin
from google.adk.sessions import Session
from google.adk.tools import AgentTool, BaseTool

from ..diagrams.live import growing_picture
from ..errors import briefly
from ..steps import Step
from .as_text import part_text
from .calls import Call, Delegation, Origin
from .model_requests import RequestStore
from .next_agent import next_agent
from .team import via_of
from .trace import Trace
from .translator import ABORTED, Translator, origin_of

logger = logging.getLogger(__name__)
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
    trace: Trace | None = None  # None inside an AgentTool.
    root: BaseAgent | None = None  # ADK does not say when it is a Workflow.
    name: str = ""
    invocation_id: str = ""
    message_id: str = ""
    session: Session | None = None  # Only while it runs.
    requests: dict[int, _Request] = field(default_factory=dict)

    def enter_workflow(self, origin: Origin) -> None:
        if self.root is None and origin.path:
            self.name = origin.nodes[0]
            self.translator.workflow_started(self.name)


def _origin(context: Context) -> Origin:
    return Origin(context.agent_name, context.branch, context.isolation_scope, context.node_path)


def _agent_tools(event: Event, offered: dict[str, BaseTool]) -> dict[str, Delegation]:
    """Which of the tools that a model has called are agents."""
    found = {}
    for call in event.get_function_calls():
        if isinstance(tool := offered.get(call.name or ""), AgentTool):
            found[tool.name] = Delegation(
                via_of(tool), tool.agent.name, visible=tool.include_plugins
            )
    return found


def _starter(agent: BaseAgent, origin: Origin) -> str:
    """The workflow or workflow agent that an agent belongs to, if any."""
    if parent := agent.parent_agent:
        return "" if isinstance(parent, LlmAgent) else parent.name
    nodes = origin.nodes
    return nodes[-2] if len(nodes) > 1 and nodes[-1] == agent.name else ""


def _key(session: Session) -> tuple[str, str, str]:
    return session.app_name, session.user_id, session.id


def _watching(hook: Hook[P]) -> Hook[P]:
    """Tells the watchers after a hook, and turns its fault into a note: raising kills the run."""

    @functools.wraps(hook)
    async def guarded(plugin: "TracePlugin", /, *args: P.args, **kwargs: P.kwargs) -> None:
        try:
            await hook(plugin, *args, **kwargs)
            for watcher in plugin.watchers:
                watcher()
        except Exception as error:
            logger.debug("The tracer failed", exc_info=True)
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
        self._call: ContextVar[tuple[Translator, Call] | None] = ContextVar("call", default=None)

    @contextmanager
    def live(self) -> Iterator[None]:
        """Draws the turns that run inside this `with` block, as they happen."""
        first, turns_before = self.trace, self.trace.last_turn

        def new_turns() -> Trace | None:
            start, end = turns_before + 1 if self.trace is first else 1, self.trace.last_turn
            return self.trace.turns(start, end) if end >= start else None

        with growing_picture(new_turns, self.watchers):
            try:
                yield
            except (asyncio.CancelledError, KeyboardInterrupt) as error:
                for run in list(self._runs.values()):
                    if run.session and run.trace is self.trace:
                        self.stopped(run.session, error)
                raise briefly(
                    error, "The run was interrupted. The steps so far are kept."
                ) from None

    def stopped(self, session: Session, error: BaseException) -> None:
        """Ends a run that failed. The caller must report an interrupt, which fires no callback."""
        if (run := self._runs.get(_key(session))) and run.session:
            run.translator.run_failed(run.name, error)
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
        if run.trace is None:
            return
        self.trace = run.trace
        if message and message.author == "user" and message.id != run.message_id:
            run.message_id = message.id
            run.translator.event(message, {})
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
        origin = origin_of(event)
        run.enter_workflow(origin)
        if pending := run.requests.get(id(event.actions)):
            if pending.step is None:
                run.translator.callback_answered(origin)
            run.translator.event(event, _agent_tools(event, pending.tools), from_model=True)
        else:
            run.translator.event(event, {})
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
        if run := self._runs.get(_key(callback_context.session)):
            origin = _origin(callback_context)
            run.enter_workflow(origin)
            run.translator.agent_started(origin, _starter(agent, origin))

    @_watching
    async def on_agent_error_callback(
        self, *, agent: BaseAgent, callback_context: Context, error: Exception
    ) -> None:
        if run := self._runs.get(_key(callback_context.session)):
            run.translator.agent_failed(_origin(callback_context), error)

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
            run.translator.model_failed(_origin(callback_context), error)

    @_watching
    async def before_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: Context
    ) -> None:
        run, origin = self._runs.get(_key(tool_context.session)), _origin(tool_context)
        call = run and run.translator.tool_started(origin, tool.name, tool_context.function_call_id)
        self._call.set((run.translator, call) if run and call else None)

    @_watching
    async def on_tool_error_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: Context, error: Exception
    ) -> None:
        if run := self._runs.get(_key(tool_context.session)):
            call_id = tool_context.function_call_id
            run.translator.tool_failed(_origin(tool_context), tool.name, call_id, error)

    def _new_session(self, session: Session) -> _Run:
        trace = Trace() if self.traces else self.trace
        is_taken = session.id in self.traces
        self.traces["/".join(_key(session)) if is_taken else session.id] = trace
        if len(self.traces) > 1:
            first = next(iter(self.traces.values()))
            for each in (first, trace):
                each.note("One of several sessions; the plugin's .traces has each.")
        if any(event.author != "user" for event in session.events):
            trace.note("The session's earlier turns were not recorded.")
        return _Run(Translator.writing_to(trace), trace)

    def _nested_run(self, context: InvocationContext) -> _Run | None:
        if not (current := self._call.get()):
            return None
        outer, call = current
        parts = (context.user_content and context.user_content.parts) or []
        agent, request = context.agent.name if context.agent else "", "".join(map(part_text, parts))
        inner = outer.run_started_inside(call, agent, request)
        return _Run(inner) if inner else None

    def _model_called(self, run: _Run, context: Context, tokens: int | None) -> None:
        if not (pending := run.requests.get(id(context.actions))):
            return
        if pending.request is not None:
            kept, pending.request = self._store.keep(context.agent_name, pending.request), None
            pending.step = run.translator.model_called(_origin(context), kept)
        if tokens is not None and pending.step:  # A stream reports them in a later chunk.
            pending.step = run.translator.tokens_reported(pending.step, tokens)

    def _finish(self, run: _Run, session: Session) -> None:
        run.requests, run.session = {}, None
        run.translator.run_ended()
        if run.trace is None:
            del self._runs[_key(session)]
        elif run.root is None:
            run.translator.next_turn_goes_to(run.name)
        else:
            routed = next_agent(run.root, session.events, run.translator.open_task)
            run.translator.next_turn_goes_to(routed)
