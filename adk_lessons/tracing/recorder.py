"""Recorder: writes steps into a trace, and keeps count of its turns and open calls."""

from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

from ..adk_internals import AFTER_TOOL, BEFORE_TOOL, CHILD_FAILED, TRANSFER_ERROR, Origin
from ..diagrams.kinds import KINDS
from ..masking import Secrets
from ..steps import NODE, SINGLE_TURN, TASK, UNCONFIRMED, USER, Step, are_parallel
from .as_text import value_text
from .scopes import Call, Delegation, Place, Scope
from .trace import Trace

UNDRAWN = 0  # The turn of whatever happened before the tracer joined the session.
_IGNORED = "ADK did not carry it out"


class _Transfer(NamedTuple):
    """A transfer that an event has announced, and whose target has not been seen yet."""

    scope: Scope
    step: Step
    is_traceable: bool  # Whether the target will be seen if it runs.


class Recorder:
    """Writes one trace. It reads no events: translators tell it what to write."""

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
        self._announced: list[_Transfer] = []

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
        amended = replace(step, **changes)
        if step.turn != UNDRAWN:
            self.trace.steps[self._index(step)] = amended
        return amended

    def hold_back(self, place: Place, words: str) -> None:
        """Keeps what is said inside a call until it proves not to be the call's result."""
        self._release(place.scope)
        place.scope.last_words = self._step(place, "aside", words, "")
        place.scope.is_failing = False

    def begin_turn(self, message: str) -> None:
        self.end_turn()
        self.turn = self.turn + 1 if self._has_message else 1  # Events may precede the first.
        self._begin_run()
        self._unclaimed = Step("message", USER, "", self.secrets.hide(message), self.turn)
        self.trace.steps.append(self._unclaimed)
        self.trace.mask.learn(message)

    def continue_turn(self) -> None:
        """The program has resumed an invocation, and has sent no message."""
        self.end_turn()
        self.turn = self.turn or 1
        self._begin_run()
        self.remark(Place(USER, self.conversation, ()), "note", "the run is resumed")

    def erase_steps(self) -> None:
        """Empties the trace, but remembers the open calls and pauses. The next turn is turn 1."""
        self.trace.steps.clear()
        self.trace.next_agents.clear()
        self.turn = UNDRAWN
        self._has_message = False
        self._unclaimed = None
        for call in self.conversation.all_calls():
            call.step = replace(call.step, turn=UNDRAWN)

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
        self._announced.append(_Transfer(place.scope, step, is_traceable))
        self.transferred_in_call |= place.scope.via in (SINGLE_TURN, TASK, NODE)

    def arrive(self, agent: str, node: str) -> bool:
        """Confirms the transfers that an agent's activity shows. True if there is one."""
        if not self._announced:
            return False
        made = []
        for transfer in self._announced:
            is_the_target = transfer.step.receiver in (agent, node)
            # If the target cannot be seen, any other agent's activity is the only sign of it.
            is_the_only_sign = not transfer.is_traceable and agent != transfer.step.sender
            if is_the_target or is_the_only_sign:
                made.append(transfer)
        for transfer in made:
            self._announced.remove(transfer)
            self.transferred.add(transfer.step.receiver)
            transfer.scope.holder = transfer.step.receiver
        return bool(made)

    def start_again(self, agent: str) -> None:
        """An agent starts again, so a transfer that it has announced was ignored."""
        for transfer in list(self._announced):
            if transfer.step.sender == agent:
                self._refuse(transfer, _IGNORED)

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
            if call.step.turn != UNDRAWN:
                del self.trace.steps[self._index(call.step)]
            delegation.queued = True
            call.inside.thread = call.inside.thread[:-1]

    def enter(self, call: Call, via: str) -> None:
        """Notes that an agent is at work inside a call.

        `via` is used only if the call is not yet known to be a delegation.
        """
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
            who = "ADK" if result.startswith(CHILD_FAILED) else "ADK or a callback"
            here = place if call.via else place._replace(agent=call.caller)
            self.remark(here, "note", f"{who} answers, not {place.agent}")
        if result is not None:
            self._remark_on_callbacks(place._replace(agent=call.caller), call)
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
        """Records an error once, although ADK reports it again at each level that it passes.

        `message` identifies the error, and `text` is what the step shows. With `is_new`, the
        caller knows that this is a new error, even if an earlier one had the same message.
        """
        earlier_thread = place.scope.errors.get(message)
        # The same message from a parallel branch is another error.
        is_repeat = earlier_thread is not None and not are_parallel(earlier_thread, place.thread)
        if is_new or not is_repeat:
            self.add(place, "error", text, gist=gist)
        for scope in place.scope.outwards():
            scope.errors[message] = place.thread
            scope.is_failing = True

    def _begin_run(self) -> None:
        self._has_message = True
        self.asker = ""
        self.last_actor = ""
        self.conversation.holder = ""
        for scope in (self.conversation, *(call.inside for call in self.conversation.all_calls())):
            scope.errors.clear()
            scope.forks.clear()

    def _give_up_transfers(self, scope: Scope) -> None:
        """Stops waiting for the targets of the transfers that were announced in `scope`."""
        for transfer in list(self._announced):
            if transfer.scope is scope:
                self._give_up_transfer(transfer)

    def _give_up_transfer(self, transfer: _Transfer) -> None:
        """The target was never seen. The transfer is drawn as refused only if that is certain."""
        step = transfer.step
        errors = [message for scope in transfer.scope.outwards() for message in scope.errors]
        for message in errors:
            if TRANSFER_ERROR.search(message) and step.receiver in message:
                self._refuse(transfer, "by ADK", message)
                return
        run_was_cut_short = bool(errors or self.asker)
        if not self.trace.from_file and not run_was_cut_short:
            self._refuse(transfer, _IGNORED)  # In a live run, every agent that starts is seen.
            return
        self._announced.remove(transfer)
        if self.trace.from_file and self.trace.steps[-1] is step:
            why = f"the file has nothing from {step.receiver}"
            self.amend(step, kind="refused", text=why, gist=why, via=UNCONFIRMED)

    def _refuse(self, transfer: _Transfer, why: str, words: str = "") -> None:
        self._announced.remove(transfer)
        text = self.secrets.hide(": ".join(filter(None, [why, words])))
        self.amend(transfer.step, kind="refused", text=text, gist=why, via="transfer")

    def _remark_on_callbacks(self, place: Place, call: Call) -> None:
        """Says so if ADK reports that a call's result came from a callback."""
        source = call.report.response_source if call.report else None
        if source == BEFORE_TOOL and not call.via:  # For an agent, _remark_on_inside says it.
            self.remark(place, "note", f"a callback answers, not {call.name}")
        elif source == AFTER_TOOL:  # ADK does not report whether the tool ran before that.
            self.remark(place, "note", f"a callback replaces the result for {call.name}")

    def _remark_on_inside(self, place: Place, delegation: Delegation, result: str | None) -> None:
        is_swallowed = delegation.via == SINGLE_TURN and (result or "").startswith(CHILD_FAILED)
        if not delegation.visible or (delegation.may_run_unseen and not delegation.entered):
            self.remark(place, "not_recorded", "its steps are not recorded")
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
            self._move_below(call)

    def _move_below(self, task: Call) -> None:
        """Calls that were made with a task, and are still open, run after it. They fork again."""
        fork = next(self._numbers)
        for call in task.outside.calls:
            if call.batch == task.batch and call.via != TASK:
                *outer, (_, side) = call.inside.thread
                call.inside.thread = (*outer, (fork, side))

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
