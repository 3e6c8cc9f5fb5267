"""What a run is recorded as: plain frozen data, with no ADK in it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from .masking import Mask
from .wording import size_text

USER = "user"
STAND_IN = "offline model"  # In each reply in which the offline model owns up to a limit.
GAVE_UP = "offline_model_gave_up"  # The key with which it marks such a response's metadata.
OFFLINE_MODEL = "the offline model"
SCRIPTED_MODEL = "a scripted model"
# The ways to call an agent, or a workflow as a tool.
AGENT_TOOL, SINGLE_TURN, TASK, NODE = "AgentTool", "single_turn", "task", "node"
OUTPUT = "output"  # The `via` of a workflow's last output, if that is data and not a message.
UNCONFIRMED = "unconfirmed"  # The `via` of a transfer after which a file's turn has nothing.
RAN_ELSEWHERE = "another runner ran this turn: model calls not recorded"

Kind = str  # The name of a row in diagrams/kinds.py.
# Where a step stands among things that ran side by side: a (fork, branch) pair per level.
Thread = tuple[tuple[int, str], ...]


@dataclass(frozen=True, slots=True, eq=False)
class Entry:
    """One part of a request's history. It links to the one before, so requests share their past."""

    role: Literal["user", "model", "quoted", "call", "result"]
    text: str
    before: Entry | None = field(repr=False)
    chars_so_far: int = field(repr=False)


@dataclass(frozen=True, slots=True, repr=False)
class ModelCall:
    """One request, as the model received it."""

    agent: str
    instruction: str = ""
    tools: tuple[str, ...] = ()
    newest: Entry | None = None
    tokens: int | None = None  # In the request, if the model reported it.
    tool_names: tuple[str, ...] = ()
    output_tokens: int | None = None  # Thoughts included.
    seconds: float | None = field(default=None, compare=False)  # With the callbacks before it.
    gave_up: bool = False  # The offline model could not decide what to do.
    mask: Mask = field(default_factory=Mask, compare=False)  # Its conversation's, for its view.
    mock: str = ""  # OFFLINE_MODEL or SCRIPTED_MODEL, if the agent's own model is one of them.
    why_it_gave_up: str = ""

    @property
    def history(self) -> list[Entry]:
        entries = []
        entry = self.newest
        while entry:
            entries.append(entry)
            entry = entry.before
        return entries[::-1]

    @property
    def sizes(self) -> dict[str, int]:
        """Characters in each part of the request."""
        return {
            "instruction": len(self.instruction),
            "tools": sum(map(len, self.tools)),
            "history": self.newest.chars_so_far if self.newest else 0,
        }

    @property
    def chars(self) -> int:
        return sum(self.sizes.values())

    @property
    def text(self) -> str:
        """All that was sent, under headings that `chars` does not count."""
        history = (f"{entry.role}: {entry.text}" for entry in self.history)
        parts = ["[instruction]", self.instruction, "[tools]", *self.tools, "[history]", *history]
        return "\n".join(parts)

    def __repr__(self) -> str:
        return f"<ModelCall by {self.agent}: {size_text(self.chars, self.tokens)}>"

    def _repr_html_(self) -> str:
        from .diagrams.request_view import request_html

        return request_html(self)


@dataclass(frozen=True, slots=True)
class Step:
    """One thing that happened. A step that involves one agent has it as sender and receiver."""

    kind: Kind
    sender: str
    receiver: str
    text: str = ""
    turn: int = 1
    thread: Thread = field(default=(), repr=False)
    call: int | None = field(default=None, repr=False)  # Equal on a call and on what closes it.
    via: str = field(default="", repr=False)  # How a delegation was made.
    model_call: ModelCall | None = field(default=None, repr=False)
    gist: str = field(default="", repr=False)  # What it says with none of the conversation's words.


def are_parallel(one: Thread, other: Thread) -> bool:
    """Whether two threads are on different sides of one fork."""
    return any(a[0] == b[0] and a != b for a, b in zip(one, other, strict=False))
