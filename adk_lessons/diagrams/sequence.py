"""Steps -> the Mermaid text of a sequence diagram."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

from mermaid.sequence import Link, Note, Parallel, Participant, SequenceDiagram

from ..steps import USER, Step
from ..wording import counted
from .folding import Fold, folded
from .forks import Fork, gathered
from .kinds import PURPLE, YELLOW, style_of
from .labels import Labels
from .mermaid_text import escape, fit, pixels_of

ROOM = 925  # Pixels of width in a notebook on a laptop.
HALF_ROOM = 510  # A little over half, since the type can shrink by a tenth.
_HEADER = """---
config:
  fontSize: 14
  themeVariables:
    actorLineColor: "#88888855"
    noteBkgColor: "#88888814"
    noteBorderColor: "#88888800"
  sequence:
    messageAlign: left
    noteAlign: left
    width: {width}
    height: 26
    actorMargin: {margin}
    wrapPadding: 4
    boxMargin: 4
    noteMargin: 4
    diagramMarginX: 4
    diagramMarginY: 4
---
"""
_WIDEST_GAP, _NARROWEST_GAP = 320, 150  # Between lifelines.
_LABEL_INSET = 18  # An arrow's label starts beside a bar, and must end before the next lifeline.
_MARGIN = 20  # Between the lanes' names. A box starts half of this to the right of its lifeline.
_BOX_INSET = _MARGIN + 8
_NARROWEST_LAST_BOX = 180
_REPLY_PIXELS = 1000  # Of all of a reply's lines together, unless that leaves fewer than two.


def agent_of(step: Step) -> str:
    """The lane that a step starts on. Tools have none: a few lanes read well, and ten do not."""
    return step.receiver if style_of(step).backwards else step.sender


def _goal_of(step: Step) -> str:
    """The lane that a step's arrow ends on. Empty if the step is a box."""
    style = style_of(step)
    goal = step.sender if style.backwards else step.receiver
    return goal if style.arrow and goal != agent_of(step) else ""


def lanes_of(steps: Iterable[Step]) -> list[str]:
    names = [USER]
    for step in steps:
        names += [agent_of(step), _goal_of(step)]
    return [name for name in dict.fromkeys(names) if name]


class _Drawing:
    def __init__(
        self, lanes: Sequence[str], labels: Labels, current: Step | None, room: int
    ) -> None:
        self.labels, self.current = labels, current
        names = {name: fit(name, _WIDEST_GAP - _BOX_INSET, 4) for name in lanes}
        longest = max(pixels_of(line) for name in names.values() for line in name.split("\n"))
        # Mermaid spaces the lifelines by the width of the names' boxes.
        even_share = int(room / (len(lanes) + 0.5))  # The last lane's boxes need room too.
        self.gap = max(_NARROWEST_GAP, longest + _BOX_INSET, min(_WIDEST_GAP, even_share))
        self.bars: list[str] = []  # Who is at work, outermost first.
        self.lanes = {name: Participant(escape(short)) for name, short in names.items()}
        for number, lane in enumerate(self.lanes.values()):
            lane.id_ = f"p{number}"  # Names may be keywords, or all alike to mermaid-py.

    def banner(self, parts: Sequence[str], colour: str = "") -> list[Any]:
        """A box across all lanes. Its parts share a line if they fit."""
        first, *others = self.lanes.values()
        pixels, joined = max(1, len(others)) * self.gap, " · ".join(parts)
        lines = [joined] if pixels_of(joined) < pixels else [fit(p, pixels, 8) for p in parts]
        return _on(colour, Note(escape("\n".join(lines)), [first, *others[-1:]]))

    def block(self, steps: Sequence[Step], depth: int = 0) -> list[Any]:
        """Draws steps in order, but gathers those of each fork into one `par` block."""
        drawn: list[Any] = []
        boxes = _boxes(folded(gathered(steps, depth)))
        for box, after in zip(boxes, [*boxes[1:], None], strict=False):
            if isinstance(box, dict):
                drawn += self.fork(list(box.values()), depth + 1)
            elif isinstance(box, Fold):
                drawn += self.fold(box)
            else:
                drawn += self.element(box, after[0] if isinstance(after, list) else None)
        return drawn

    def fold(self, fold: Fold) -> list[Any]:
        same = f"the same {counted(len(fold.steps) // fold.times, 'step')}"
        again = f"{fold.times:,} more times{', with other words' * fold.has_other_words}"
        return self.banner([f"⚑ {self.labels.span(fold.steps)} {same}, {again}"], YELLOW)

    def fork(self, sides: list[list[Step]], depth: int) -> list[Any]:
        if len(sides) == 1:
            return self.block(sides[0], depth)
        height, branches = len(self.bars), {}
        for number, side in enumerate(sides, 1):
            # Untitled, since a lifeline would cross the title. The keys must still differ.
            branches[" " * number] = self.block(side, depth) + self.end_bars(height)
        return [Parallel(branches)]

    def element(self, steps: list[Step], after: Step | None) -> list[Any]:
        """Draws one arrow or box, which may stand for several steps, and the bars around it."""
        step, style = steps[0], style_of(steps[0])
        agent, goal = agent_of(step), _goal_of(step)
        drawn, label = self.focus(agent), escape(self.label(steps, goal))
        if goal:
            element = Link(self.lanes[agent], self.lanes[goal], style.arrow, label)
        else:
            element = Note(label, self.lanes[agent], "right of")  # Not over the agent's bar.
        colour = PURPLE if any(self.current is each for each in steps) else style.colour
        drawn += _on(colour, element)

        goes_on = after is not None and agent_of(after) == agent
        if style.lets_go and not (step.kind == "reply" and goes_on):
            drawn += self.end_bars(len(self.bars) - 1)
        if style.hands_over and step.receiver:
            drawn += self.start_bar(step.receiver)
        elif style.returns and goal:
            drawn += self.focus(goal)
        return drawn

    def label(self, steps: list[Step], goal: str) -> str:
        step, order = steps[0], list(self.lanes)
        if not goal:
            pixels = self.gap - _BOX_INSET
            if agent_of(step) == order[-1]:
                pixels = max(pixels, _NARROWEST_LAST_BOX)
            return self.labels.of_box(steps, pixels)
        pixels = abs(order.index(goal) - order.index(agent_of(step))) * self.gap - _LABEL_INSET
        lines = min(style_of(step).lines, max(2, _REPLY_PIXELS // pixels))
        return self.labels.of(step, pixels, lines)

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


def _on(colour: str, element: Any) -> list[Any]:
    return [f"\trect {colour}\n", element, "\tend\n"] if colour else [element]


def _share_a_box(first: Step, step: Step) -> bool:
    """Whether a step is the result of the tool call `first`, or one more change to the state."""
    if (first.kind, step.kind) == ("tool_call", "tool_result"):
        return first.call == step.call
    return first.kind == step.kind == "state" and first.sender == step.sender


def _boxes(items: Iterable[Step | Fork | Fold]) -> list[list[Step] | Fork | Fold]:
    boxes: list[list[Step] | Fork | Fold] = []
    for item in items:
        last = boxes[-1] if boxes else None
        if not isinstance(item, Step):
            boxes.append(item)
        elif isinstance(last, list) and _share_a_box(last[-1], item):
            last.append(item)
        else:
            boxes.append([item])
    return boxes


def draw(
    steps: Sequence[Step],
    lanes: Sequence[str],
    footers: Mapping[int, Sequence[str]],
    notes: Sequence[str],
    labels: Labels,
    current: Step | None = None,
    room: int = ROOM,
) -> str:
    """Mermaid text, with `notes` on top, a footer under each turn, and `current` highlighted."""
    drawing = _Drawing(lanes, labels, current, room)
    elements: list[Any] = list(drawing.lanes.values())
    for note in notes:
        elements += drawing.banner(f"⚑ {note}".splitlines(), YELLOW)
    for turn, in_turn in groupby(steps, lambda step: step.turn):
        elements += drawing.block(list(in_turn)) + drawing.end_bars(0)
        if turn in footers:
            elements += drawing.banner(footers[turn])
    script: str = SequenceDiagram("", elements).script
    return (
        _HEADER.format(width=drawing.gap - _MARGIN, margin=_MARGIN)
        + script[script.index("sequenceDiagram") :]
    )
