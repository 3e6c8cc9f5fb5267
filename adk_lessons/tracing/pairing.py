"""One session's run, in which ADK's callbacks are paired with the events that they cause."""

import time
from dataclasses import dataclass, field
from typing import Any

from google.adk.agents import BaseAgent, Context, LlmAgent
from google.adk.events import Event, EventActions
from google.adk.models import LlmRequest, LlmResponse
from google.adk.sessions import Session
from google.adk.tools import AgentTool, BaseTool
from google.genai import types

from ..adk_internals import Origin, origin_in, origin_of
from ..steps import GAVE_UP, USER, Step
from ..team.links import has_own_runner, is_remote, lineage, via_of
from ..team.next_agent import next_agent
from .callbacks import LiveTranslator
from .model_requests import RequestStore
from .scopes import Delegation
from .trace import Trace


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
    _is_silent: bool = True
    _newest_id: str = ""  # Of the stored events that have been looked at.
    _requests: dict[int, _Request] = field(default_factory=dict)
    _agent_callbacks: dict[int, Context] = field(default_factory=dict)
    _running: set[str] = field(default_factory=set)
    _ran_before: set[str] = field(default_factory=set)

    def begin(self, session: Session, invocation_id: str, agent: object) -> None:
        self.invocation_id, self.session = invocation_id, session
        self._ran_before |= self._running
        self._running, self._is_silent = set(), True
        if isinstance(agent, BaseAgent):
            # A session starts at the runner's root, which may have a parent of its own.
            top = agent if len(session.events) <= 1 else agent.root_agent
            self.root, self.name = self.root or top, agent.name
        if self.trace is not None:
            self.translator.run_started(session.state)
            self.catch_up(session, with_message=True)

    def catch_up(self, session: Session, with_message: bool = False) -> None:
        """Translates what ADK has stored with no callback: a rewind, a compaction, a message."""
        fresh = []
        for event in reversed(session.events):
            if event.id == self._newest_id:
                break
            fresh.append(event)
        if not fresh:
            return
        is_first, self._newest_id = not self._newest_id, fresh[0].id
        for event in reversed(fresh):
            is_message = with_message and event is fresh[0] and event.author == USER
            is_silent = event.actions.compaction or event.actions.rewind_before_invocation_id
            if is_message or (is_silent and not is_first):
                self.translator.event(event, {})

    def event(self, event: Event) -> None:
        key, agent_tools = id(event.actions), {}
        self._sign_of_life(origin_of(event))
        if pending := self._requests.get(key):
            if pending.answer != _gist(event.content):
                self.translator.callback_answered(origin_of(event), "the model")
            for part in (event.content and event.content.parts) or ():
                tool = (
                    pending.tools.get(part.function_call.name or "") if part.function_call else None
                )
                if isinstance(tool, AgentTool):
                    agent_tools[tool.name] = Delegation(
                        via_of(tool), tool.agent.name, tool.include_plugins, has_own_runner(tool)
                    )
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
        measures["gave_up"] = bool(response and GAVE_UP in (response.custom_metadata or ()))
        if usage := response and response.usage_metadata:
            output = usage.candidates_token_count, usage.thoughts_token_count
            if usage.prompt_token_count is not None:
                measures["tokens"] = usage.prompt_token_count
            if output != (None, None):
                measures["output_tokens"] = sum(count or 0 for count in output)
        if pending.answer != "failed":  # What follows a failure is an error callback's answer.
            pending.answer = _gist(response.content) if response else "failed"
        if pending.request is not None:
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
        if self.root is None and origin.path:
            self.name = origin.nodes[0]
