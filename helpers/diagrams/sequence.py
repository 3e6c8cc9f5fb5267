"""Steps -> the Mermaid text of a sequence diagram."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

from mermaid.sequence import ArrowTypes, Link, Note, Parallel, Participant, SequenceDiagram

from ..steps import USER, Step, size_text
from .kinds import GREEN, style_of
from .mermaid_text import escape, shorten

# mirrorActors stays on: without it, Mermaid ends the lifelines after 2,000 pixels.
_HEADER = """---
config:
  sequence:
    messageAlign: left
    width: 124
    height: 36
    actorMargin: 20
    boxMargin: 6
    noteMargin: 6
---
"""


def agent_of(step: Step) -> str:
    """The lane that a step starts on. Tools have none: a few lanes read well, and ten do not."""
    return step.receiver if step.kind == "tool_result" else step.sender


def lanes_of(steps: Iterable[Step]) -> list[str]:
    names = [USER]
    for step in steps:
        names += [agent_of(step), step.receiver if style_of(step).arrow else ""]
    return [name for name in dict.fromkeys(names) if name]


class _Drawing:
    def __init__(self, lanes: Sequence[str], current: Step | None) -> None:
        self.width = max(18, min(40, 96 // len(lanes)))
        self.current = current
        self.bars: list[str] = []  # Who is at work, outermost first.
        self.lanes = {name: Participant(escape(shorten(name, 32, 4))) for name in lanes}
        for number, lane in enumerate(self.lanes.values()):
            lane.id_ = f"p{number}"  # Names may be keywords, or all alike to mermaid-py.

    def banner(self, text: str) -> Any:
        first, *others = self.lanes.values()
        width = max(24, 16 * len(self.lanes))
        lines = [shorten(line, width, 6) for line in text.splitlines()]
        return Note(escape("\n".join(lines)), [first, *others[-1:]])

    def block(self, steps: Sequence[Step], depth: int = 0) -> list[Any]:
        """Draws steps in order, but gathers those of each fork into one `par` block."""
        items: list[Step | dict[str, list[Step]]] = []
        forks: dict[int, dict[str, list[Step]]] = {}
        for step in steps:
            if len(step.thread) <= depth:
                items.append(step)
                continue
            fork, side = step.thread[depth]
            if fork not in forks:
                items.append(forks.setdefault(fork, {}))
            forks[fork].setdefault(side, []).append(step)

        drawn: list[Any] = []
        for before, item, after in zip([None, *items], items, [*items[1:], None], strict=False):
            if not isinstance(item, Step):
                drawn += self.fork(list(item.values()), depth + 1)
            elif not _is_answer(before, item):
                drawn += self.step(item, after if isinstance(after, Step) else None)
        return drawn

    def fork(self, sides: list[list[Step]], depth: int) -> list[Any]:
        if len(sides) == 1:
            return self.block(sides[0], depth)
        height, branches = len(self.bars), {}
        for number, side in enumerate(sides, 1):
            branches[f"{number} of {len(sides)}"] = self.block(side, depth) + self.end_bars(height)
        return [Parallel(branches)]

    def step(self, step: Step, after: Step | None) -> list[Any]:
        agent, answer = agent_of(step), after if _is_answer(step, after) else None
        drawn = self.focus(agent)
        label = escape(self.label(step, answer))
        style = style_of(step)
        arrow, colour = style.arrow, style.colour
        goes_on = after is not None and after.sender == agent
        # ADK announces a transfer first, and only then refuses a forbidden one.
        refused = step.kind == "transfer" and goes_on and after and after.kind == "error"
        if arrow and step.receiver:
            arrow = ArrowTypes.SOLID_CROSS if refused else arrow
            element = Link(self.lanes[agent], self.lanes[step.receiver], arrow, label)
        else:
            element = Note(label, self.lanes[agent])
        if self.current and (self.current is step or self.current is answer):
            colour = GREEN
        drawn += [f"\trect {colour}\n", element, "\tend\n"] if colour else [element]

        if style.lets_go and not refused and not (step.kind == "reply" and goes_on):
            drawn += self.end_bars(len(self.bars) - 1)
        if style.hands_over and step.receiver and not refused:
            drawn += self.start_bar(step.receiver)
        elif step.kind == "result":
            drawn += self.focus(step.receiver)
        return drawn

    def label(self, step: Step, answer: Step | None) -> str:
        heading, text = style_of(step).heading, step.text
        if step.model_call:
            size = size_text(step.model_call.chars, step.model_call.tokens)
            return f"{heading}\n{size}".replace(", ", "\n")  # Wider text would leave the picture.
        if step.kind == "delegate":
            heading = f"{heading} ({step.via})"
        elif step.kind == "node":
            heading = f"{heading} {step.receiver}"
        elif step.kind == "tool_result":
            heading, text = f"{heading} {step.sender}", f"→ {text}"
        elif step.kind == "tool_call":
            width = max(self.width, 26)
            lines = [shorten(f"{heading} {step.receiver}", 40, 2), shorten(text, width, 3)]
            lines += [shorten(f"→ {answer.text}", width, 2)] if answer else []
            return "\n".join(filter(None, lines))
        return "\n".join(filter(None, [shorten(heading, 40, 2), shorten(text, self.width, 4)]))

    def focus(self, agent: str) -> list[str]:
        """Makes an agent's bar the innermost: whoever it had set to work has finished."""
        if agent in self.bars:
            return self.end_bars(len(self.bars) - self.bars[::-1].index(agent))
        return [] if agent == USER else self.start_bar(agent)

    def start_bar(self, agent: str) -> list[str]:
        self.bars.append(agent)
        return [f"\tactivate {self.lanes[agent].id_}\n"]

    def end_bars(self, height: int) -> list[str]:
        ended, self.bars = self.bars[height:], self.bars[:height]
        return [f"\tdeactivate {self.lanes[agent].id_}\n" for agent in reversed(ended)]


def _is_answer(call: object, result: object) -> bool:
    """Whether `result` answers the tool call `call`. If it comes next, they share one box."""
    if not (isinstance(call, Step) and isinstance(result, Step)):
        return False
    return (call.kind, result.kind) == ("tool_call", "tool_result") and call.call == result.call


def draw(
    steps: Sequence[Step],
    lanes: Sequence[str],
    footers: Mapping[int, str],
    notes: Sequence[str],
    current: Step | None = None,
) -> str:
    """Mermaid text, with `notes` on top, a footer under each turn, and `current` highlighted."""
    drawing = _Drawing(lanes, current)
    elements = [*drawing.lanes.values(), *map(drawing.banner, notes)]
    for turn, in_turn in groupby(steps, lambda step: step.turn):
        elements += drawing.block(list(in_turn)) + drawing.end_bars(0)
        if turn in footers:
            elements.append(drawing.banner(footers[turn]))
    script: str = SequenceDiagram("", elements).script
    return _HEADER + script[script.index("sequenceDiagram") :]
