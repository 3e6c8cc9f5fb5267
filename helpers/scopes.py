"""Where an event belongs: in which open call, and on which side of what runs in parallel."""

from __future__ import annotations

from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from itertools import count

from .steps import Step, Thread

AGENT_TOOL, SINGLE_TURN, TASK, NODE = "AgentTool", "single_turn", "task", "node"


@dataclass(eq=False, slots=True)
class Scope:
    """One open call, or (with no parent) the conversation itself."""

    parent: Scope | None = None
    caller: str = ""
    name: str = ""
    id: str | None = None
    args: object = None
    step: Step | None = None  # The one that opened it.
    batch: int | None = None  # Equal on the calls of one model response, if it made several.
    queued: bool = False  # A task behind another: its step is held back until it starts.
    thread: Thread = ()
    via: str = ""  # Empty for a function tool.
    holder: str = ""  # Who will answer it: the child, or whoever the child transferred to.
    entered: bool = False  # Whether anything inside it was seen.
    visible: bool = True  # Whether anything inside it could have been seen.
    waiting: bool = False  # For the user, or for a long-running tool.
    last_words: Step | None = None  # Held back: they usually return as the result.
    calls: list[Scope] = field(default_factory=list)
    forks: dict[str, int] = field(default_factory=dict)
    errors: set[str] = field(default_factory=set)
    changes: set[str] = field(default_factory=set)  # To the state.

    def outwards(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def inwards(self) -> Iterator[Scope]:
        for call in self.calls:
            yield call
            yield from call.inwards()

    @property
    def private(self) -> bool:
        """Whether what is said here is kept from the user."""
        return any(scope.via not in ("", TASK) for scope in self.outwards())

    @property
    def outlives_turn(self) -> bool:
        """Whether ADK will come back to this call after the user's next message."""
        is_open_task = self.via == TASK and not self.private
        inside = self.via != AGENT_TOOL and any(call.outlives_turn for call in self.calls)
        return self.waiting or is_open_task or inside

    def call_for(self, name: str | None, call_id: str | None, caller: str = "") -> Scope | None:
        """The open call that a response answers. Some models reuse ids, and old files have none."""
        for calls in (self.calls, self.inwards()):
            same = [call for call in calls if call.name == name and call.id == (call_id or None)]
            if same:
                return next((call for call in same if call.caller == caller), same[0])
        return None

    def call_around(self, author: str, branch: str, path: str) -> tuple[Scope | None, str]:
        """The open call in which an event was made, and what is left of the event's branch."""
        for call in self.calls:
            _, found, rest = f".{branch}.".partition(f".{call.name}@{call.id}.")
            if found and (call.via or author != call.caller):
                return call, rest.rstrip(".")
        # Early 2.x left the call id out of the branch.
        for call in self.calls:
            hidden = call.via == AGENT_TOOL
            if f"/{call.name}@" in path and author != call.caller and not hidden:
                return call, ""
        return None, branch

    def thread_of(self, branch: str, transferred: Container[str], numbers: count[int]) -> Thread:
        """Reads the forks in a branch: `parallel_agent.child`, or `node@1` in a Workflow."""
        if not (branch or self.forks):
            return self.thread
        # Activity at one level means that what had forked below it has joined.
        for prefix in [prefix for prefix in self.forks if prefix.startswith(branch)]:
            del self.forks[prefix]
        thread, prefix = self.thread, ""
        segments = iter(branch.split(".") if branch else ())
        for side in segments:
            if "@" not in side:
                prefix, side = f"{prefix}{side}.", next(segments, "")
            if side and side.partition("@")[0] not in transferred:
                thread += ((self.forks.setdefault(prefix, next(numbers)), side),)
            prefix += f"{side}."
        return thread
