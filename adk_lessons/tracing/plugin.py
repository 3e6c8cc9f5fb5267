"""TracePlugin: watches a Runner, and adds to the events what they leave out."""

import asyncio
import functools
import logging
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Concatenate, ParamSpec

from google.adk.agents import BaseAgent, Context, InvocationContext
from google.adk.events import Event
from google.adk.models import LlmRequest, LlmResponse
from google.adk.plugins import BasePlugin
from google.adk.sessions import Session
from google.adk.tools import BaseTool
from google.adk.workflow import BaseNode

from ..adk_internals import (
    ABORTED,
    WATCHING_PLUGINS,
    current_tool_report,
    is_a,
    origin_in,
    watch_toolsets,
)
from ..diagrams.live import growing_picture
from ..errors import briefly
from ..masking import Secrets
from ..steps import AGENT_TOOL
from .as_text import part_text, texts_of
from .callbacks import LiveTranslator
from .model_requests import RequestStore
from .pairing import Run
from .roster import Roster, roster_of
from .scopes import Call
from .trace import Trace

logger = logging.getLogger(__name__)
P = ParamSpec("P")
Hook = Callable[Concatenate["TracePlugin", P], Coroutine[Any, Any, None]]


def key_of(session: Session) -> tuple[str, str, str]:
    return session.app_name, session.user_id, session.id


def _may_answer_for_tools(plugin: BasePlugin) -> bool:
    """Whether a plugin has that callback, and is not known to watch or to say that it answered."""
    function = getattr(plugin.before_tool_callback, "__func__", None)
    is_known = is_a(plugin, (*WATCHING_PLUGINS, "TracePlugin", "OfflinePlugin", "DryRun"))
    return function is not BasePlugin.before_tool_callback and not is_known


def _is_guarded(context: Context) -> bool:
    """Whether a callback may answer for an agent's tools, or change their arguments."""
    run = context.get_invocation_context()
    has_one = bool(getattr(run.agent, "before_tool_callback", None))
    return has_one or any(map(_may_answer_for_tools, run.plugin_manager.plugins))


def _is_dry_run(context: Context) -> bool:
    """In a dry run our own plugin answers for the tools, and each result says so."""
    plugins = context.get_invocation_context().plugin_manager.plugins
    return any(is_a(plugin, ["DryRun"]) for plugin in plugins)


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
            plugin.trace.note(
                f"Steps may be missing: the tracer failed with {type(error).__name__}."
            )

    return guarded


class TracePlugin(BasePlugin):
    """Records every session of a Runner. List it first: a plugin can hide things from later ones.

    `trace` is the session that spoke last, and `traces` holds each by its session id.
    """

    def __init__(self, name: str = "trace") -> None:
        super().__init__(name)
        self._trace = Trace()
        self._compacting: tuple[Run, Session] | None = None
        self.traces: dict[str, Trace] = {}
        self.watchers: list[Callable[[], None]] = []
        self._runs: dict[tuple[str, str, str], Run] = {}
        self._secrets = Secrets()
        self._repeated: dict[object, object] = {}
        # Each tool call has its own asyncio task, so this tells parallel AgentTools apart.
        self._call: ContextVar[tuple[Run, Call] | None] = ContextVar("call", default=None)
        self._met: dict[str, Roster] = {}  # By the root's name, in the order of meeting.

    @property
    def trace(self) -> Trace:
        if self._compacting:  # ADK compacts after a run's last callback.
            run, session = self._compacting
            run.catch_up(session)
        return self._trace

    @trace.setter
    def trace(self, trace: Trace) -> None:
        self._trace = trace

    def meet(self, root: BaseNode) -> None:
        """Reads the team. A run does not show a root Workflow's edges, so its owner may tell."""
        self._met.pop(root.name, None)
        self._met[root.name] = roster_of(root)

    @contextmanager
    def live(self) -> Iterator[None]:
        """Draws the turns that run inside this `with` block, as they happen."""
        first, turns_before = self.trace, self.trace.last_turn

        def new_turns() -> Trace | None:
            start, end = turns_before + 1 if self.trace is first else 1, self.trace.last_turn
            return self.trace.turns(start, end) if end >= start else None

        with growing_picture(new_turns, lambda: self.trace.steps, self.watchers):
            try:
                yield
            except (asyncio.CancelledError, KeyboardInterrupt) as error:
                for run in list(self._runs.values()):
                    if run.session and run.trace is self.trace:
                        self.stopped(run.session, error)
                advice = "The run was interrupted. The steps so far are kept."
                raise briefly(error, advice) from None

    def note(self, context: Context, text: str) -> None:
        """Puts a remark on top of the diagram of the session that a callback is for."""
        if run := self._runs.get(key_of(context.session)):
            run.translator.note(text)

    def stopped(self, session: Session, error: BaseException) -> None:
        """Ends a run that failed. The caller must report an interrupt, which fires no callback."""
        if (run := self._runs.get(key_of(session))) and run.session:
            run.translator.run_failed(run.name, error)
            self._finish(run, run.session)

    @_watching
    async def before_run_callback(self, *, invocation_context: InvocationContext) -> None:
        session, plugins = invocation_context.session, invocation_context.plugin_manager.plugins
        run = self._runs.get(key_of(session))
        if not (run and run.is_continued_by(invocation_context)):
            run = self._nested_run(invocation_context) or self._new_session(session)
            self._runs[key_of(session)] = run
        if self._compacting and self._compacting[0] is run:
            self._compacting = None
        run.begin(session, invocation_context.invocation_id, invocation_context.agent)
        if run.trace is None:
            return
        self.trace, run.is_compacted = run.trace, bool(invocation_context.events_compaction_config)
        if not isinstance(plugins[0], TracePlugin):
            first = plugins[0].name
            self.trace.note(f"The plugin {first} runs before the tracer and may hide steps.")

    @_watching
    async def on_event_callback(
        self, *, invocation_context: InvocationContext, event: Event
    ) -> None:
        if (run := self._runs.get(key_of(invocation_context.session))) and not event.partial:
            run.event(event)
            if event.error_code == ABORTED:
                self._finish(run, invocation_context.session)

    @_watching
    async def after_run_callback(self, *, invocation_context: InvocationContext) -> None:
        run = self._runs.get(key_of(invocation_context.session))
        # A run that its reader abandoned ends whenever Python collects it.
        if run and run.invocation_id == invocation_context.invocation_id:
            self._finish(run, invocation_context.session)
            if run.is_compacted:
                self._compacting = run, invocation_context.session

    @_watching
    async def on_run_error_callback(
        self, *, invocation_context: InvocationContext, error: Exception
    ) -> None:
        self.stopped(invocation_context.session, error)

    @_watching
    async def before_agent_callback(self, *, agent: BaseAgent, callback_context: Context) -> None:
        if not (run := self._runs.get(key_of(callback_context.session))):
            return
        run.agent_started(agent, callback_context)
        origin = origin_in(callback_context)
        watch_toolsets(self.name, functools.partial(run.translator.toolset_failed, origin))

    @_watching
    async def after_agent_callback(self, *, agent: BaseAgent, callback_context: Context) -> None:
        if run := self._runs.get(key_of(callback_context.session)):
            run.agent_callbacks_run(callback_context)

    @_watching
    async def on_agent_error_callback(
        self, *, agent: BaseAgent, callback_context: Context, error: Exception
    ) -> None:
        if run := self._runs.get(key_of(callback_context.session)):
            run.translator.agent_failed(origin_in(callback_context), error)

    @_watching
    async def before_model_callback(
        self, *, callback_context: Context, llm_request: LlmRequest
    ) -> None:
        if run := self._runs.get(key_of(callback_context.session)):
            run.model_asked(callback_context, llm_request)

    @_watching
    async def after_model_callback(
        self, *, callback_context: Context, llm_response: LlmResponse
    ) -> None:
        if run := self._runs.get(key_of(callback_context.session)):
            run.model_answered(callback_context, llm_response)

    @_watching
    async def on_model_error_callback(
        self, *, callback_context: Context, llm_request: LlmRequest, error: Exception
    ) -> None:
        if run := self._runs.get(key_of(callback_context.session)):
            run.model_answered(callback_context, None)
            run.translator.model_failed(origin_in(callback_context), error)

    @_watching
    async def before_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: Context
    ) -> None:
        call = None
        if run := self._runs.get(key_of(tool_context.session)):
            call = run.tool_started(tool, tool_args, tool_context)
        if call and not _is_dry_run(tool_context):
            call.report = current_tool_report()
        self._call.set((run, call) if run and call else None)

    @_watching
    async def after_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: Context, result: Any
    ) -> None:
        if (run := self._runs.get(key_of(tool_context.session))) and _is_guarded(tool_context):
            call_id = tool_context.function_call_id
            run.translator.tool_ended(origin_in(tool_context), tool.name, call_id, tool_args)

    @_watching
    async def on_tool_error_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: Context, error: Exception
    ) -> None:
        if run := self._runs.get(key_of(tool_context.session)):
            call_id = tool_context.function_call_id
            run.translator.tool_failed(origin_in(tool_context), tool.name, call_id, error)

    def _start_afresh(self) -> None:
        """The next session shares nothing with earlier ones, so that they can be let go."""
        self.trace, self.traces, self._secrets, self._repeated = Trace(), {}, Secrets(), {}

    def _new_session(self, session: Session) -> Run:
        trace = Trace() if self.traces else self.trace
        full_name = "/".join(key_of(session))
        names = [session.id, full_name, f"{full_name} ({len(self.traces) + 1})"]
        self.traces[next(name for name in names if name not in self.traces)] = trace
        if len(self.traces) > 1:
            first = next(iter(self.traces.values()))
            for each in (first, trace):
                each.note("This is one of several sessions. plugin.traces has all of them.")
        if any(event.author != "user" for event in session.events):
            trace.note("The session's earlier turns were not recorded.")
            trace.mask.learn(*(text for event in session.events for text in texts_of(event)))
        translator = LiveTranslator.writing_to(trace, self._secrets, {})
        store = RequestStore(self._secrets, self._repeated, trace.mask)
        return Run(translator, store, trace, met=self._met)

    def _nested_run(self, context: InvocationContext) -> Run | None:
        if not (current := self._call.get()):
            return None
        outer, call = current
        parts = (context.user_content and context.user_content.parts) or []
        agent, request = context.agent.name if context.agent else "", "".join(map(part_text, parts))
        inner = outer.translator.run_started_inside(call, agent, request)
        if inner is None:
            if call.via != AGENT_TOOL:  # A tool left a task behind, which has its own session.
                return None
            outer.translator.ran_after_its_call(call)
            inner = LiveTranslator.writing_to(Trace(), self._secrets, {})
        store = RequestStore(self._secrets, self._repeated, outer.store.mask)
        return Run(inner, store, roster=outer.roster, identities=outer.identities)

    def _finish(self, run: Run, session: Session) -> None:
        run.end(session)
        if run.trace is None:
            del self._runs[key_of(session)]
