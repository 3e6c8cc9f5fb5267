"""Where an event belongs: in which open call, and on which side of what runs in parallel."""

from __future__ import annotations

from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from ..adk_internals import Origin, ToolReport, branch_inside, forks_in, name_in
from ..steps import AGENT_TOOL, TASK, Step, Thread


class Place(NamedTuple):
    """Who is acting, and where that belongs in the trace."""

    agent: str
    scope: Scope
    thread: Thread


@dataclass(slots=True)
class Delegation:
    """What is known of a call whose tool is an agent."""

    via: str
    child: str
    visible: bool = True  # Whether anything inside it could have been seen.
    may_run_unseen: bool = False  # A subclass may run the child on a runner of its own.
    entered: bool = False  # Whether anything inside it was seen.
    queued: bool = False  # A task behind another: its step is held back until it starts.


@dataclass(eq=False, slots=True)
class Call:
    """A function call that has had no response yet."""

    outside: Scope
    caller: str
    name: str
    id: str | None
    args: object
    step: Step  # The one that opened it.
    inside: Scope = field(init=False)
    batch: int | None = None  # Equal on the calls of one model response, if it made several.
    waiting: bool = False  # For the user, or for a long-running tool.
    delegation: Delegation | None = None
    report: ToolReport | None = None  # Only in a live run.

    def __post_init__(self) -> None:
        self.inside = Scope(self, self.step.thread, holder=self.name)

    @property
    def via(self) -> str:
        """How it delegates. Empty for a function tool."""
        return self.delegation.via if self.delegation else ""

    @property
    def is_open(self) -> bool:
        return self in self.outside.calls

    @property
    def outlives_turn(self) -> bool:
        """Whether ADK will come back to this call after the user's next message."""
        is_open_task = self.via == TASK and not self.inside.private
        inner = self.via != AGENT_TOOL and any(call.outlives_turn for call in self.inside.calls)
        return self.waiting or is_open_task or inner


@dataclass(eq=False, slots=True)
class Scope:
    """Where agents act: the conversation itself, or the inside of one call."""

    call: Call | None = None
    thread: Thread = ()
    holder: str = ""  # Who will answer the call: the child, or whoever the child transferred to.
    last_words: Step | None = None  # Held back: they usually return as the result.
    calls: list[Call] = field(default_factory=list)
    forks: dict[str, int] = field(default_factory=dict)
    errors: dict[str, Thread] = field(default_factory=dict)  # Where each was first reported.
    is_failing: bool = False  # Nothing has been done here since an error.
    changes: set[str] = field(default_factory=set)  # To the state.

    @property
    def via(self) -> str:
        return self.call.via if self.call else ""

    @property
    def private(self) -> bool:
        """Whether what is said here is kept from the user."""
        return any(scope.via not in ("", TASK) for scope in self.outwards())

    def outwards(self) -> Iterator[Scope]:
        """This scope, then each one around it."""
        yield self
        if self.call:
            yield from self.call.outside.outwards()

    def all_calls(self) -> Iterator[Call]:
        """The open calls here, each followed by those inside it."""
        for call in self.calls:
            yield call
            yield from call.inside.all_calls()

    def call_for(self, name: str | None, call_id: str | None, caller: str = "") -> Call | None:
        """The open call that a response answers. Some models reuse ids, and old files have none."""
        for calls in (self.calls, self.all_calls()):
            same = [
                call for call in calls if call.id == (call_id or None) and name in (call.name, None)
            ]
            if same:
                return next((call for call in same if call.caller == caller), same[0])
        return None

    def call_around(self, origin: Origin, branch: str) -> tuple[Call | None, str]:
        """The open call in which an event was made, and what is left of the event's branch."""
        for call in self.calls:
            rest = branch_inside(branch, call.name, call.id)
            if rest is not None and (call.via or origin.agent != call.caller):
                return call, rest
        # Early 2.x left the call id out of the branch.
        for call in self.calls:
            is_below = call.name in origin.nodes[1:] and origin.agent != call.caller
            if is_below and call.via != AGENT_TOOL:
                return call, ""
        return None, branch

    def thread_of(self, branch: str, transferred: Container[str], numbers: count[int]) -> Thread:
        """Numbers the forks in a branch."""
        if not (branch or self.forks):
            return self.thread
        # Activity at one level means that what had forked below it has joined.
        for prefix in [prefix for prefix in self.forks if prefix.startswith(branch)]:
            del self.forks[prefix]
        return self.thread + tuple(
            (self.forks.setdefault(fork, next(numbers)), side)
            for fork, side in forks_in(branch)
            if name_in(side) not in transferred
        )
