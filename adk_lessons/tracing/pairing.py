"""One session's run, in which ADK's callbacks are paired with the events that they cause."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from google.adk.agents import BaseAgent, Context, InvocationContext, LlmAgent
from google.adk.events import Event, EventActions
from google.adk.models import LlmRequest, LlmResponse
from google.adk.sessions import Session
from google.adk.tools import AgentTool, BaseTool
from google.genai import types

from ..adk_internals import Origin, is_a, name_in, origin_in, origin_of
from ..steps import GAVE_UP, OFFLINE_MODEL, SCRIPTED_MODEL, USER, Step
from ..team.links import has_own_runner, is_remote, lineage, model_of, via_of
from ..team.next_agent import next_agent
from .callbacks import LiveTranslator
from .model_requests import RequestStore
from .roster import Roster, roster_of
from .scopes import Call, Delegation
from .trace import Trace
from .workflows import agents_among


@dataclass(slots=True)
class _Request:
    actions: EventActions  # The one object that a model call's callbacks and its event share.
    tools: dict[str, BaseTool]
    request: LlmRequest | None  # Let go once it is copied: it holds a copy of the history.
    started: float
    step: Step | None = None  # Once the model has proved to be called.
    answer: object = None  # The model's own, to tell it from a callback's.


def _gist(content: types.Content | None) -> object:
    """Enough of a response to notice that it was replaced. A planner only moves its text about."""
    parts = (content and content.parts) or []
    text = "".join("".join(part.text.split()) for part in parts if part.text)
    return text, [part.function_call.name for part in parts if part.function_call]


def _delegation(tool: BaseTool | None) -> Delegation | None:
    if not isinstance(tool, AgentTool):
        return None
    return Delegation(via_of(tool), tool.agent.name, tool.include_plugins, has_own_runner(tool))


def _is_message(event: Event) -> bool:
    """ADK also signs a task's result as the user, but that has a path."""
    return event.author == USER and bool(event.content) and not event.node_info.path


def _mock_behind(context: Context) -> str:
    """Which of the course's mocks answers for an agent. Empty for any other model."""
    run = context.get_invocation_context()
    if any(is_a(plugin, ["OfflinePlugin"]) for plugin in run.plugin_manager.plugins):
        return ""  # The agent's own model is not asked. That plugin's note says who answers.
    model = model_of(run.agent) if isinstance(run.agent, LlmAgent) else None
    if is_a(model, ["OfflineModel"]):
        return OFFLINE_MODEL
    return SCRIPTED_MODEL if is_a(model, ["ScriptedModel"]) else ""


@dataclass
class Run:
    """The user's session, or the one inside an AgentTool."""

    translator: LiveTranslator
    store: RequestStore
    trace: Trace | None = None  # None inside an AgentTool.
    root: BaseAgent | None = None  # ADK does not say when it is a Workflow.
    name: str = ""
    invocation_id: str = ""
    session: Session | None = None  # Only while it runs.
    is_compacted: bool = False
    met: Mapping[str, Roster] = field(default_factory=dict)  # By `TracePlugin.meet`.
    roster: Roster = field(default_factory=Roster)
    identities: dict[str, object] = field(default_factory=dict)  # Of the agents that have run.
    _is_resumed: bool = False
    _is_silent: bool = True
    _newest_id: str = ""  # Of the stored events that have been looked at.
    _requests: dict[int, _Request] = field(default_factory=dict)
    _agent_callbacks: dict[int, Context] = field(default_factory=dict)
    _running: set[str] = field(default_factory=set)
    _ran_before: set[str] = field(default_factory=set)

    def is_continued_by(self, context: InvocationContext) -> bool:
        """Whether a run is in this session, and not in another one that has the same ids."""
        if context.run_config and context.run_config.get_session_config:
            return True  # Only some of the events are loaded, so they prove nothing.
        events = reversed(context.session.events)
        return any(event.invocation_id == self.invocation_id for event in events)

    def begin(self, session: Session, invocation_id: str, agent: object) -> None:
        is_first = not self.invocation_id
        self.invocation_id = invocation_id
        self.session = session
        self._ran_before |= self._running
        self._running = set()
        self._is_silent = True
        self._find_root(agent, session)
        if self.trace is None:
            return
        self._read_team()
        self.translator.run_started(session.state)
        if session.events:
            self._read_up_to_this_run(session, is_first)

    def _read_up_to_this_run(self, session: Session, is_first: bool) -> None:
        """Translates what was stored since the last run, and then what starts this one."""
        unread = self._unread(session)
        events = list(session.events if unread is None else unread)
        self._newest_id = session.events[-1].id
        # The user's event is a message, or else only a change to the state.
        opening = None
        if events and events[-1].author == USER and not events[-1].node_info.path:
            opening = events.pop()

        messages = [index for index, event in enumerate(events) if _is_message(event)]
        if is_first and events:
            self._read_stored(events)
            self.translator.erase_steps()
        elif unread and messages:
            self._read_silent(events[: messages[0]])
            self._read_stored(events[messages[0] :])
        else:
            self._read_silent(events)

        has_begun = any(event.invocation_id == self.invocation_id for event in session.events)
        self._is_resumed = has_begun and not (opening and opening.content)
        if self._is_resumed:
            self.translator.run_resumed(self.invocation_id)
        if opening:
            self.translator.event(opening, {})

    def catch_up(self, session: Session) -> None:
        """Translates what ADK has stored with no callback: a rewind or a compaction."""
        if unread := self._unread(session):
            self._newest_id = unread[-1].id
            self._read_silent(unread)

    def event(self, event: Event) -> None:
        key, agent_tools = id(event.actions), {}
        self._sign_of_life(origin_of(event))
        if pending := self._requests.get(key):
            if pending.answer != _gist(event.content):
                self.translator.callback_answered(origin_of(event), "the model")
            for part in (event.content and event.content.parts) or ():
                name = (part.function_call and part.function_call.name) or ""
                if delegation := _delegation(pending.tools.get(name)):
                    agent_tools[name] = delegation
        elif self._agent_callbacks.pop(key, None) and event.content:
            self.translator.callback_answered(origin_of(event), "the agent")
        self.translator.event(event, agent_tools, pending is not None)

    def agent_started(self, agent: BaseAgent, context: Context) -> None:
        origin, parent = origin_in(context), agent.parent_agent
        self._sign_of_life(origin)
        if agent.name not in self._ran_before:
            self.translator.are_agents(each.name for each in lineage(agent))
        pipeline = parent.name if parent and not isinstance(parent, LlmAgent) else ""
        is_running = pipeline in self._running
        self.translator.agent_started(origin, pipeline if is_running else "", is_remote(agent))
        if pipeline in self._ran_before and not self._running:
            self.translator.pipeline_skipped(origin, pipeline)
        self._running.add(agent.name)
        self.agent_callbacks_run(context)
        # ADK runs copies of an agent, so compare parent and description, not identity.
        identity = parent and parent.name, agent.description
        is_another = self.identities.setdefault(agent.name, identity) != identity
        if is_another or agent.name in self.roster.namesakes:
            self.translator.name_is_shared(agent.name)

    def tool_started(self, tool: BaseTool, args: dict[str, Any], context: Context) -> Call | None:
        """The call that is about to run. None for ADK's own tools."""
        origin, call_id = origin_in(context), context.function_call_id
        call = self.translator.open_call(origin, tool.name, call_id)
        delegation = _delegation(tool)
        is_a_node = origin.node == tool.name != origin.agent and bool(origin.parent)
        # A resumed run repeats a call, and an AgentTool may start after its caller has failed.
        if call or not (delegation or (self._is_resumed and not is_a_node)):
            return call
        if is_a_node:  # The caller is the workflow, and no function response will end the call.
            origin = origin._replace(agent=name_in(origin.parent))
            call_id = None
        made = types.FunctionCall(id=call_id, name=tool.name, args=dict(args))
        return self.translator.call_without_an_event(origin, made, delegation)

    def agent_callbacks_run(self, context: Context) -> None:
        self._agent_callbacks[id(context.actions)] = context

    def model_asked(self, context: Context, request: LlmRequest) -> None:
        """Notes a request. It is not copied yet: a callback may still change it, or answer it."""
        if self.is_compacted:
            self.catch_up(context.session)
        actions = context.actions
        pending = _Request(actions, request.tools_dict, request, time.perf_counter())
        self._requests[id(actions)] = pending

    def model_answered(self, context: Context, response: LlmResponse | None) -> None:
        """Records the call. `response` is a chunk of the answer, or None if the model failed."""
        if not (pending := self._requests.get(id(context.actions))):
            return
        measures: dict[str, Any] = {"seconds": time.perf_counter() - pending.started}
        metadata = (response and response.custom_metadata) or {}
        measures["gave_up"] = GAVE_UP in metadata
        measures["why_it_gave_up"] = str(metadata.get(GAVE_UP, ""))
        if usage := response and response.usage_metadata:
            output = usage.candidates_token_count, usage.thoughts_token_count
            if usage.prompt_token_count is not None:
                measures["tokens"] = usage.prompt_token_count
            if output != (None, None):
                measures["output_tokens"] = sum(count or 0 for count in output)
        if pending.answer != "failed":  # What follows a failure is an error callback's answer.
            pending.answer = _gist(response.content) if response else "failed"
        if pending.request is not None:
            measures["mock"] = _mock_behind(context)
            kept = self.store.keep(context.agent_name, pending.request, measures)
            pending.request = None
            pending.step = self.translator.model_called(origin_in(context), kept)
        elif pending.step:
            pending.step = self.translator.model_went_on(pending.step, **measures)

    def end(self, session: Session) -> None:
        for context in self._agent_callbacks.values():  # These yielded no event.
            if target := context.actions.transfer_to_agent:
                self.translator.transfer_ignored(origin_in(context), target)
        if self._is_silent and self.trace is not None:
            self.translator.run_was_silent("" if self.root else self.name)
        self._requests, self._agent_callbacks, self.session, self._is_silent = {}, {}, None, False
        self.translator.run_ended()
        if self.trace is not None:
            if self.is_compacted:
                self.catch_up(session)
            task = self.translator.open_task
            routed = next_agent(self.root, session.events, task) if self.root else self.name
            self.translator.next_turn_goes_to(routed)

    def _sign_of_life(self, origin: Origin) -> None:
        self._is_silent = False
        if self.root is None and origin.path and self.name != origin.nodes[0]:
            self.name = origin.nodes[0]
            self._read_team()

    def _find_root(self, agent: object, session: Session) -> None:
        """Each run looks again, because another team may take over the session."""
        if not isinstance(agent, BaseAgent):
            if self.root or not self.name:  # Until an event names it, take the last one met.
                flows = [n for n, each in self.met.items() if not isinstance(each.root, BaseAgent)]
                self.name = flows[-1] if flows else ""
            self.root = None
            return
        self.name = agent.name
        if self.root is None or self.root.root_agent is not agent.root_agent:
            # A session starts at the runner's root, which may have a parent of its own.
            self.root = agent if len(session.events) <= 1 else agent.root_agent

    def _read_team(self) -> None:
        if self.trace is None:  # Inside an AgentTool, the caller's roster is used.
            return
        before = self.roster
        if self.root is None:
            self.roster = self.met.get(self.name, Roster())
        elif self.root is not self.roster.root:
            self.roster = roster_of(self.root)
        if self.roster is not before:
            self.identities.clear()
        told = {name: graph for each in self.met.values() for name, graph in each.graphs.items()}
        self.translator.use_graphs(told | self.roster.graphs)
        self.trace.team = frozenset(self.roster.members)
        self.trace.root = self.root.name if self.root else self.name

    def _unread(self, session: Session) -> list[Event] | None:
        """The events after the newest that was looked at. None if the session lacks that one."""
        events = session.events
        for index in reversed(range(len(events))):
            if events[index].id == self._newest_id:
                return events[index + 1 :]
        return None

    def _read_stored(self, events: list[Event]) -> None:
        """Translates turns that this plugin did not watch, as `load_session` would."""
        self.translator.are_agents(agents_among(events))
        for author in {event.author for event in events}:
            if isinstance(agent := self.roster.members.get(author), BaseAgent):
                names = [each.name for each in lineage(agent)]
                self.translator.are_agents(names)
                self._ran_before.update(names)
        for event in events:
            self.translator.event(event, self.roster.stored_delegations(event.author))
            if _is_message(event):
                self.translator.ran_elsewhere()
        self.translator.run_ended()

    def _read_silent(self, events: list[Event]) -> None:
        for event in events:
            if event.actions.compaction or event.actions.rewind_before_invocation_id:
                self.translator.event(event, {})
