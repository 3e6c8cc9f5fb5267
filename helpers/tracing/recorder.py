"""Recorder: writes steps into a trace, and keeps count of its turns and open calls."""

from dataclasses import replace
from itertools import count
from typing import Any

from ..diagrams.kinds import KINDS
from ..masking import key_hider
from ..steps import USER, Step
from .as_text import value_text
from .calls import NODE, SINGLE_TURN, TASK, Call, Delegation, Origin, Place, Scope
from .trace import Trace

_SWALLOWED = "Error running sub-agent"


class Recorder:
    """The books of one trace. It reads no events: translators tell it what to write."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.conversation = Scope()
        self.turn = 0
        self.last_actor = ""
        self.asker = ""  # Who paused this turn for the user's input.
        self.transferred_in_call = False
        self._hide_keys = key_hider()
        self._numbers = count()
        self._transferred: set[str] = set()
        self._pauses: dict[str | None, tuple[str, Call | None]] = {}
        self._unclaimed: Step | None = None

    def locate(self, scope: Scope, origin: Origin) -> Place:
        """Follows an origin's branch from `scope` down into the open call that it names."""
        agent, branch = origin.agent, origin.branch or ""
        while scope.calls:
            call, branch = scope.call_around(agent, branch, origin.path)
            if call is None:
                break
            self.enter(call, _way_in(call, origin))
            scope = call.inside
        if scope.call and scope.via == TASK and agent == scope.call.name:
            scope.holder = agent  # ADK restarts a task that transfers back.
        return Place(agent, scope, scope.thread_of(branch, self._transferred, self._numbers))

    def add(self, place: Place, kind: str, text: str, receiver: str = "", **more: Any) -> Step:
        self._release(place.scope)
        self.claim(place.agent)
        self.last_actor = place.agent
        self.trace.steps.append(self._step(place, kind, text, receiver, **more))
        return self.trace.steps[-1]

    def amend(self, step: Step, **changes: Any) -> Step:
        amended = self.trace.steps[self._index(step)] = replace(step, **changes)
        return amended

    def hold_back(self, place: Place, words: str) -> None:
        """Keeps what is said inside a call until it proves not to be the call's result."""
        self._release(place.scope)
        place.scope.last_words = self._step(place, "aside", words, "")

    def begin_turn(self, message: str) -> None:
        self.end_turn()
        self.turn, self.asker, self.last_actor = self.turn + 1, "", ""
        self.conversation.holder = ""
        for scope in (self.conversation, *(call.inside for call in self.conversation.all_calls())):
            scope.errors.clear()
            scope.forks.clear()
        self._unclaimed = Step("message", USER, "", self._hide_keys(message), self.turn)
        self.trace.steps.append(self._unclaimed)

    def claim(self, agent: str) -> None:
        """Addresses the user's message to `agent`, if it is the first to act since."""
        if self._unclaimed is not None and agent != USER:
            self.amend(self._unclaimed, receiver=agent)
            self._unclaimed = None
            if self.turn > 1:
                self.trace.next_agents[self.turn - 1] = agent

    def end_turn(self, scope: Scope | None = None) -> None:
        """Closes every call that cannot go on in a later turn."""
        calls = list((scope or self.conversation).calls)
        held_up = {call.batch for call in calls if call.outlives_turn} - {None}
        for call in calls:
            if call.outlives_turn or (call.batch in held_up and not call.inside.errors):
                self._release(call.inside)
                self.end_turn(call.inside)
            else:
                self.close(call)

    def transfer(self, place: Place, target: str, reason: str, is_in_call: bool) -> None:
        self.add(place, "transfer", reason, receiver=target)
        self._transferred.add(target)
        place.scope.holder = target
        self.transferred_in_call |= is_in_call

    def sides(self, place: Place, how_many: int) -> list[Place]:
        """A place for each of the calls that one response makes: side by side, if several."""
        if how_many == 1:
            return [place]
        fork = next(self._numbers)
        threads = ((*place.thread, (fork, str(side))) for side in range(how_many))
        return [place._replace(thread=thread) for thread in threads]

    def open(self, place: Place, name: str, call_id: str | None, args: Any, text: str) -> Call:
        step = self.add(place, "tool_call", text, name, call=next(self._numbers))
        call = Call(place.scope, place.agent, name, call_id or None, args, step)
        place.scope.calls.append(call)
        return call

    def delegate(self, call: Call, delegation: Delegation) -> None:
        """Redraws a call as one to an agent. Its event looks like that of any tool call."""
        call.delegation, call.inside.holder = delegation, delegation.child
        text = self._hide_keys(value_text(call.args))
        changes = {"receiver": delegation.child, "text": text, "via": delegation.via}
        call.step = self.amend(call.step, kind="delegate", **changes)
        if call.via == TASK and call.batch is not None:  # Tasks asked for together run in turn.
            del self.trace.steps[self._index(call.step)]
            delegation.queued, call.inside.thread = True, call.inside.thread[:-1]

    def enter(self, call: Call, via: str) -> None:
        """Notes that an agent is at work inside a call. `via` serves if that is news."""
        delegation = call.delegation or Delegation(via, call.name)
        if call.delegation is None:
            self.delegate(call, delegation)
        self._dequeue(call)
        delegation.entered = True

    def close(self, call: Call, result: str | None = None) -> None:
        """Ends a call and all that is still open inside it. With no result, nothing came back."""
        inside, number = call.inside, call.step.call
        self._dequeue(call)
        for inner in list(inside.calls):
            self.close(inner)
        call.outside.calls.remove(call)
        place = Place(inside.holder, inside, inside.thread)
        if call.delegation:
            self._remark_on_inside(place, call.delegation, result)
        if inside.last_words and result and _same_words(inside.last_words.text, result):
            inside.last_words = None
        if result is not None:
            kind = "result" if call.via else "tool_result"
            self.add(place, kind, result, call.caller, call=number, via=call.via)
        elif call.via:
            self.add(place, "no_result", "", call.caller, call=number, via=call.via)
        self.last_actor = call.caller

    def pause(self, place: Place, pause_id: str | None, text: str, held: Call | None) -> None:
        """Records a question to the user, for whose answer the `held` call waits."""
        self.add(place, "pause", text, USER)
        self._pauses[pause_id], self.asker = (place.agent, held), place.agent
        if held:
            held.waiting = True

    def resume(self, pause_id: str | None) -> bool:
        """Takes up a pause that the user has answered. False if there is none with that id."""
        if pause_id not in self._pauses:
            return False
        asker, held = self._pauses.pop(pause_id)
        self.claim(asker)
        if held:
            held.waiting = False
        return True

    def fail(self, place: Place, message: str, text: str = "", is_new: bool = False) -> None:
        """Records an error once, although ADK reports it again at each level that it passes."""
        if is_new or message not in place.scope.errors:
            self.add(place, "error", text or message)
        for scope in place.scope.outwards():
            scope.errors.add(message)

    def _remark_on_inside(self, place: Place, delegation: Delegation, result: str | None) -> None:
        is_swallowed = delegation.via == SINGLE_TURN and (result or "").startswith(_SWALLOWED)
        if not delegation.visible:
            self.add(place, "not_recorded", "inside not recorded")
        elif is_swallowed and not place.scope.errors:
            self.add(place, "error", result or "")
        elif not delegation.entered and result is not None:
            self.add(place, "note", "did not run")

    def _index(self, step: Step) -> int:
        steps = self.trace.steps
        return next(i for i in reversed(range(len(steps))) if steps[i] is step)

    def _dequeue(self, call: Call) -> None:
        if call.delegation and call.delegation.queued:
            self.claim(call.caller)
            call.delegation.queued = False
            call.step = replace(call.step, thread=call.inside.thread, turn=self.turn)
            self.trace.steps.append(call.step)

    def _step(self, place: Place, kind: str, text: str, receiver: str, **more: Any) -> Step:
        assert kind in KINDS, kind
        self.turn = self.turn or 1
        text, receiver = self._hide_keys(text), receiver or place.agent
        return Step(kind, place.agent, receiver, text, self.turn, place.thread, **more)

    def _release(self, scope: Scope) -> None:
        if scope.last_words:
            self.trace.steps.append(scope.last_words)
            scope.last_words = None


def _way_in(call: Call, origin: Origin) -> str:
    """The mechanism of a call, told from an event inside it."""
    if origin.isolation and origin.isolation == call.id:
        return TASK
    return NODE if f"/{call.name}@{call.id}" in origin.path else SINGLE_TURN


def _same_words(one: str, other: str) -> bool:
    return "".join(one.split()) == "".join(other.split())
