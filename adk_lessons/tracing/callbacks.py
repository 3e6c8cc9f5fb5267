"""What a live run shows and its events do not: model calls, callbacks, and errors as they rise."""

from __future__ import annotations

from asyncio import CancelledError
from collections.abc import Mapping
from dataclasses import replace
from itertools import takewhile
from typing import Any

from google.genai.types import FunctionCall

from ..adk_internals import LOST_TOOLSET, Origin
from ..errors import unwrap_plugin_error
from ..steps import AGENT_TOOL, RAN_ELSEWHERE, TASK, USER, ModelCall, Step
from ..team.graph import Graph
from .as_text import as_json
from .credentials import secrets_in_state
from .scopes import Call, Delegation, Place
from .translator import CANCELLED, Translator


class LiveTranslator(Translator):
    """Most methods are told one thing that happened."""

    @property
    def open_task(self) -> str:
        """Who holds the conversation for a task that has not finished, if anyone."""
        calls = self._scope.all_calls()
        tasks = [c for c in calls if c.via == TASK and c.delegation and c.delegation.entered]
        return tasks[-1].inside.holder if tasks else ""

    def run_started(self, state: dict[str, Any]) -> None:
        self._recorder.secrets.learn(secrets_in_state(state))
        self._recorder.trace.mask.learn(as_json(state))

    def use_graphs(self, graphs: Mapping[str, Graph]) -> None:
        self._nodes.graphs = graphs

    def run_resumed(self, invocation_id: str) -> None:
        self._recorder.continue_turn()
        self._nodes.begin_turn(invocation_id)
        self._say_rewinds()

    def ran_elsewhere(self) -> None:
        """The current turn is read from the session, because another runner ran it."""
        place = Place(USER, self._scope, ())
        self._recorder.remark(place, "not_recorded", RAN_ELSEWHERE)

    def agent_started(self, origin: Origin, pipeline: str, is_remote: bool) -> None:
        """An agent begins. `pipeline` is the running agent that it is a step of, if any."""
        record = self._recorder
        record.start_again(origin.agent)
        was_transferred_to = record.arrive(origin.agent, "")
        place = self._place(origin)
        self._nodes.arrive(place, origin, was_transferred_to)
        if pipeline and not was_transferred_to:
            record.add(place._replace(agent=pipeline), "start", "", origin.agent)
        record.claim(origin.agent)
        self._nodes.last_agent = origin.agent
        if is_remote:
            self._out_of_sight(place)

    def note(self, text: str) -> None:
        self._recorder.trace.note(text)

    def name_is_shared(self, name: str) -> None:
        self.note(f"Several agents are named {name}. They share one lane here.")

    def pipeline_skipped(self, origin: Origin, pipeline: str) -> None:
        self._recorder.remark(self._place(origin), "note", f"{pipeline} is not resumed")

    def model_called(self, origin: Origin, request: ModelCall) -> Step:
        return self._recorder.add(self._place(origin), "model_call", "", model_call=request)

    def model_went_on(self, step: Step, **measures: Any) -> Step:
        """A later chunk of a stream brings the call's time and tokens up to date."""
        assert step.model_call is not None
        return self._recorder.amend(step, model_call=replace(step.model_call, **measures))

    def callback_answered(self, origin: Origin, in_place_of: str) -> None:
        self._recorder.remark(self._place(origin), "note", f"a callback answers, not {in_place_of}")

    def toolset_failed(self, origin: Origin, words: str) -> None:
        """ADK goes on without it, and tries again before every model call."""
        if (mark := (self._recorder.turn, words)) not in self._lost_toolsets:
            self._lost_toolsets.add(mark)
            self._recorder.add(self._place(origin), "error", words, gist=LOST_TOOLSET)

    def transfer_ignored(self, origin: Origin, target: object) -> None:
        self._calls.refuse_transfer(self._place(origin), target, "ADK ignores it in this callback")

    def open_call(self, origin: Origin, name: str, call_id: str | None) -> Call | None:
        """The call that a tool callback is for."""
        return self._place(origin).scope.call_for(name, call_id, origin.agent)

    def call_without_an_event(
        self, origin: Origin, call: FunctionCall, delegation: Delegation | None
    ) -> Call | None:
        return self._calls.made_without_an_event(self._place(origin), call, origin, delegation)

    def ran_after_its_call(self, call: Call) -> None:
        place = Place(call.inside.holder, self._scope, self._scope.thread)
        self._recorder.remark(place, "not_recorded", "runs after its call has ended: not recorded")

    def tool_ended(
        self, origin: Origin, name: str, call_id: str | None, args: dict[str, Any]
    ) -> None:
        """A call is drawn as its model wrote it, so say where that is not what was passed on."""
        if (call := self.open_call(origin, name, call_id)) and isinstance(call.args, dict):
            changed = [
                k for k in call.args | args if as_json(call.args.get(k)) != as_json(args.get(k))
            ]
            if changed:
                agent = call.inside.holder if call.via else call.caller
                here = Place(agent, call.outside, call.inside.thread)
                self._recorder.remark(here, "note", "arguments were changed", ", ".join(changed))

    def run_started_inside(self, call: Call, agent: str, request: str) -> LiveTranslator | None:
        """A translator for a session that a tool has started. None if that call has ended."""
        if not call.is_open:
            return None
        if call.via != AGENT_TOOL:  # A function tool that runs an agent itself.
            place = Place(call.caller, call.inside, call.inside.thread)
            call = self._recorder.open(place, agent or call.name, None, request, "")
        self._recorder.enter(call, AGENT_TOOL)
        return LiveTranslator(self._recorder, call.inside, self._nodes.graphs)

    def agent_failed(self, origin: Origin, error: BaseException) -> None:
        self._fail(self._place(origin), error)

    def model_failed(self, origin: Origin, error: BaseException) -> None:
        self._fail(self._place(origin), error, is_new=True)

    def tool_failed(
        self, origin: Origin, name: str, call_id: str | None, error: BaseException
    ) -> None:
        if call := self.open_call(origin, name, call_id):
            agent, prefix = (call.inside.holder, "") if call.via else (call.caller, f"{name}: ")
            self._fail(Place(agent, call.inside, call.inside.thread), error, prefix)

    def run_was_silent(self, workflow: str) -> None:
        """A run has ended with no sign of any agent or node. `workflow` is its root, if known."""
        if self._scope.errors:
            return
        if workflow not in self._nodes.graphs:
            self._recorder.remark(
                Place(USER, self._scope, ()), "note", "ADK shows no agent running"
            )
        elif not self._nodes.is_resuming:
            self._nodes.ran_in_silence(Place(workflow, self._scope, ()))
        self._recorder.claim(workflow or USER)

    def run_failed(self, root: str, error: BaseException) -> None:
        self._fail(Place(self.last_actor or root, self._scope, self._scope.thread), error)

    def next_turn_goes_to(self, routed: str) -> None:
        """Records who receives the next message. ADK's routing sends a typed one to `routed`."""
        trace = self._recorder.trace
        turn = self._recorder.turn
        if not self._can_predict_routing():
            routed = ""
        asker = self._agent_waiting_for_an_answer()
        if not asker or asker == routed:
            trace.next_agents[turn] = routed
            return
        # An answer would go to one agent, and a typed message to another.
        trace.next_agents[turn] = ""
        otherwise = f", else {routed}" if routed else ""
        trace.next_turn_depends[turn] = f"{asker} if it gets its answer{otherwise}"

    def _can_predict_routing(self) -> bool:
        """False after the turns in which ADK may not follow its usual rule."""
        record = self._recorder
        has_failed = bool(self._scope.errors)
        if self._is_unsure:
            return False
        # The user's answer may have gone to a remote agent, and we cannot see what it did.
        remote_agent_ran_before = any(turn < record.turn for turn, _, _ in self._unseen)
        if self._is_answering and remote_agent_ran_before:
            return False
        # ADK may replay any part of a failed turn in which a called child has transferred.
        if has_failed and record.transferred_in_call:
            return False
        if task := self.open_task:
            # ADK may drop a task that failed after a transfer, or that did nothing in this turn.
            if has_failed and record.transferred:
                return False
            return self._took_part_in_this_turn(task)
        return True

    def _took_part_in_this_turn(self, agent: str) -> bool:
        record = self._recorder
        steps = takewhile(lambda step: step.turn == record.turn, reversed(record.trace.steps))
        return any(agent in (step.sender, step.receiver) for step in steps)

    def _agent_waiting_for_an_answer(self) -> str:
        """Who paused in this turn, for the user or for a long-running tool. Empty if nobody."""
        if self._recorder.asker:
            return self._recorder.asker
        for call in self._scope.all_calls():
            if call.waiting and call.step.turn == self._recorder.turn:
                return call.caller
        return ""

    def _fail(
        self, place: Place, error: BaseException, prefix: str = "", is_new: bool = False
    ) -> None:
        if isinstance(error, CancelledError | KeyboardInterrupt):
            self._recorder.fail(place, CANCELLED, prefix + CANCELLED, CANCELLED, is_new)
        else:
            cause = unwrap_plugin_error(error)
            gist = f"{prefix}{type(cause).__name__}"
            self._recorder.fail(place, str(error), f"{gist}: {cause}", gist, is_new)
