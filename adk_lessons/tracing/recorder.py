"""Recorder: writes steps into a trace, and keeps count of its turns and open calls."""

from dataclasses import replace
from itertools import count
from typing import Any

from ..adk_internals import CHILD_FAILED, TRANSFER_ERROR, Origin
from ..diagrams.kinds import KINDS
from ..masking import Secrets
from ..steps import NODE, SINGLE_TURN, TASK, UNCONFIRMED, USER, Step, are_parallel
from .as_text import value_text
from .scopes import Call, Delegation, Place, Scope
from .trace import Trace

_IGNORED = "ADK did not carry it out"


class Recorder:
    """The books of one trace. It reads no events: translators tell it what to write."""

    def __init__(self, trace: Trace, secrets: Secrets) -> None:
        self.trace, self.secrets = trace, secrets
        self.conversation = Scope()
        self.turn = 0
        self.last_actor = ""
        self.asker = ""  # Who gets the answer to what this turn has paused for.
        self.transferred_in_call = False
        self._numbers = count()
        self.transferred: set[str] = set()
        self._pauses: dict[str | None, tuple[str, Call | None]] = {}
        self._unclaimed: Step | None = None
        self._has_message = False
        self._announced: list[tuple[Scope, Step, bool]] = []  # Transfers not yet carried out.

    def locate(self, scope: Scope, origin: Origin) -> Place:
        """Follows an origin's branch from `scope` down into the open call that it names."""
        agent, branch = origin.agent, origin.branch
        while scope.calls:
            call, branch = scope.call_around(origin, branch)
            if call is None:
                break
            self.enter(call, _way_in(call, origin))
            scope = call.inside
        return Place(agent, scope, scope.thread_of(branch, self.transferred, self._numbers))

    def add(self, place: Place, kind: str, text: str, receiver: str = "", **more: Any) -> Step:
        self._release(place.scope)
        self.claim(place.agent)
        self.last_actor = place.agent
        place.scope.is_failing &= kind == "no_result"
        self.trace.steps.append(self._step(place, kind, text, receiver, **more))
        return self.trace.steps[-1]

    def remark(self, place: Place, kind: str, gist: str, detail: str = "", **more: Any) -> Step:
        """Adds a step in our own words, and after them any `detail` from the conversation."""
        return self.add(place, kind, ": ".join(filter(None, [gist, detail])), gist=gist, **more)

    def amend(self, step: Step, **changes: Any) -> Step:
        amended = self.trace.steps[self._index(step)] = replace(step, **changes)
        return amended

    def hold_back(self, place: Place, words: str) -> None:
        """Keeps what is said inside a call until it proves not to be the call's result."""
        self._release(place.scope)
        place.scope.last_words = self._step(place, "aside", words, "")
        place.scope.is_failing = False

    def begin_turn(self, message: str) -> None:
        self.end_turn()
        self.turn = self.turn + 1 if self._has_message else 1  # Events may precede the first.
        self._has_message, self.asker, self.last_actor = True, "", ""
        self.conversation.holder = ""
        for scope in (self.conversation, *(call.inside for call in self.conversation.all_calls())):
            scope.errors.clear()
            scope.forks.clear()
        self._unclaimed = Step("message", USER, "", self.secrets.hide(message), self.turn)
        self.trace.steps.append(self._unclaimed)
        self.trace.mask.learn(message)

    def claim(self, agent: str) -> None:
        """Addresses the user's message to `agent`, if it is the first to act since."""
        if self._unclaimed is not None and agent != USER:
            self.amend(self._unclaimed, receiver=agent)
            self._unclaimed = None
            if self.turn > 1:
                self.trace.next_agents[self.turn - 1] = agent

    def end_turn(self, scope: Scope | None = None) -> None:
        """Closes every call that cannot go on in a later turn."""
        self._give_up_transfers(scope or self.conversation)
        calls = list((scope or self.conversation).calls)
        held_up = {call.batch for call in calls if call.outlives_turn} - {None}
        for call in calls:
            if call.outlives_turn or (call.batch in held_up and not call.inside.errors):
                self._release(call.inside)
                self.end_turn(call.inside)
            else:
                self.close(call)

    def transfer(self, place: Place, target: str, reason: str, is_traceable: bool) -> None:
        """Records that a transfer was announced. It counts as made once `arrive` confirms it."""
        step = self.add(place, "transfer", reason, receiver=target)
        self._announced.append((place.scope, step, is_traceable))
        self.transferred_in_call |= place.scope.via in (SINGLE_TURN, TASK, NODE)

    def arrive(self, agent: str, node: str) -> bool:
        """Confirms the transfers that an agent's activity shows. True if there is one."""
        if not self._announced:
            return False
        made = [
            (scope, step, is_traceable)
            for scope, step, is_traceable in self._announced
            if step.receiver in (agent, node) or not (is_traceable or agent == step.sender)
        ]
        for each in made:
            scope, step, _ = each
            self._announced.remove(each)
            self.transferred.add(step.receiver)
            scope.holder = step.receiver
        return bool(made)

    def start_again(self, agent: str) -> None:
        """An agent begins anew, so a transfer that it has announced was ignored."""
        for each in [each for each in self._announced if each[1].sender == agent]:
            self._refuse(each, _IGNORED)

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
        text = self.secrets.hide(value_text(call.args))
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

    def close(self, call: Call, result: str | None = None, refusal: str = "") -> None:
        """Ends a call and all that is still open inside it. With no result, nothing came back."""
        inside, number = call.inside, call.step.call
        self._dequeue(call)
        for inner in list(inside.calls):
            self.close(inner)
        call.outside.calls.remove(call)
        self._give_up_transfers(inside)
        place = Place(inside.holder, inside, inside.thread)
        if refusal:
            self.remark(place._replace(agent=call.caller), "refused", refusal)
        elif call.delegation:
            self._remark_on_inside(place, call.delegation, result)
        if inside.is_failing and result is not None:
            stand_in = "ADK" if result.startswith(CHILD_FAILED) else "ADK or a callback"
            here = place if call.via else place._replace(agent=call.caller)
            self.remark(here, "note", f"{stand_in} answers, not {place.agent}")
        if inside.last_words and result and _same_words(inside.last_words.text, result):
            inside.last_words = None
        if result is not None:
            kind = "result" if call.via else "tool_result"
            self.add(place, kind, result, call.caller, call=number, via=call.via)
            call.outside.is_failing = False
        elif call.via:
            self.add(place, "no_result", "", call.caller, call=number, via=call.via)
        self.last_actor = call.caller

    def pause(
        self, place: Place, pause_id: str | None, text: str, held: Call | None, taker: str
    ) -> None:
        """Records a question to the user. `taker` gets the answer, and the `held` call waits."""
        if pause_id and pause_id in self._pauses:  # A remote agent reports it twice.
            return
        self.add(place, "pause", text, USER)
        self._pauses[pause_id], self.asker = (taker, held), taker
        if held:
            held.waiting = True

    def forget_from(self, turn: int) -> None:
        """Ends the calls that were made in the turns which a rewind has undone."""
        for call in list(self.conversation.calls):
            if call.step.turn >= turn:
                self.close(call)

    def resume(self, pause_id: str | None) -> bool:
        """Takes up a pause that the user has answered. False if there is none with that id."""
        if pause_id not in self._pauses:
            return False
        asker, held = self._pauses.pop(pause_id)
        self.claim(asker)
        if held:
            held.waiting = False
        return True

    def fail(
        self, place: Place, message: str, text: str, gist: str = "", is_new: bool = False
    ) -> None:
        """Records an error once, although ADK reports it again at each level that it passes."""
        first = place.scope.errors.get(message)
        if is_new or first is None or are_parallel(first, place.thread):
            self.add(place, "error", text, gist=gist)
        for scope in place.scope.outwards():
            scope.errors[message], scope.is_failing = place.thread, True

    def _give_up_transfers(self, scope: Scope) -> None:
        """Settles those whose target has not been seen. One is refused only on evidence."""
        for each in [each for each in self._announced if each[0] is scope]:
            step = each[1]
            errors = [message for outer in scope.outwards() for message in outer.errors]
            if said := [e for e in errors if TRANSFER_ERROR.search(e) and step.receiver in e]:
                self._refuse(each, "by ADK", said[0])
            elif not (errors or self.asker or self.trace.from_file):
                self._refuse(each, _IGNORED)  # Live, every agent that starts is seen.
            else:
                self._announced.remove(each)
                if self.trace.from_file and self.trace.steps[-1] is step:
                    why = f"the file has nothing from {step.receiver}"
                    self.amend(step, kind="refused", text=why, gist=why, via=UNCONFIRMED)

    def _refuse(self, announced: tuple[Scope, Step, bool], why: str, words: str = "") -> None:
        self._announced.remove(announced)
        text = self.secrets.hide(": ".join(filter(None, [why, words])))
        self.amend(announced[1], kind="refused", text=text, gist=why, via="transfer")

    def _remark_on_inside(self, place: Place, delegation: Delegation, result: str | None) -> None:
        is_swallowed = delegation.via == SINGLE_TURN and (result or "").startswith(CHILD_FAILED)
        if not delegation.visible or (delegation.may_run_unseen and not delegation.entered):
            self.remark(place, "not_recorded", "inside not recorded")
        elif is_swallowed and not place.scope.errors:
            self.fail(place, result or "", result or "")
        elif not (delegation.entered or place.scope.errors) and result is not None:
            self.remark(place, "refused", "did not run: ADK or a callback answered")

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
        text, receiver = self.secrets.hide(text), receiver or place.agent
        self.trace.mask.learn(text)
        return Step(kind, place.agent, receiver, text, self.turn, place.thread, **more)

    def _release(self, scope: Scope) -> None:
        if scope.last_words:
            self.trace.steps.append(scope.last_words)
            scope.last_words = None


def _way_in(call: Call, origin: Origin) -> str:
    """The mechanism of a call, told from an event inside it."""
    if origin.task and origin.task == call.id:
        return TASK
    return NODE if origin.is_in_call(call.name, call.id) else SINGLE_TURN


def _same_words(one: str, other: str) -> bool:
    return "".join(one.split()) == "".join(other.split())
