"""A team's map, as a Mermaid flowchart in the sequence diagram's colours."""

import json
from dataclasses import dataclass, field

from .mermaid_text import escape, fit, pixels_of

# The three ways that a transfer can go.
DOWN = "transfer"
UP = "up"
SIDEWAYS = "sideways"
BACK = "back"  # From a loop's last step to the loop.
_WHOM = {UP: "parent", SIDEWAYS: "sibling"}
_ORANGE = "#f08c00"
_BLUE = "#3c8cff"
_GREY = "#888888"
_LAYOUT = {"nodeSpacing": 26, "rankSpacing": 45, "padding": 8, "wrappingWidth": 2000}  # We wrap.
_LIST_PIXELS = 230
_MOST_LISTED = 4


@dataclass(eq=False)
class Box:
    name: str
    kind: str  # Empty for an agent with a model.
    holds: str  # How it can keep the user, if it can.
    lists: dict[str, list[str]] = field(default_factory=dict)  # Its tools and keys, by heading.
    ways: set[str] = field(default_factory=set)  # UP and SIDEWAYS, if it can transfer so.
    marks: dict[str, None] = field(default_factory=dict)
    limit: str = ""  # Of a loop.


@dataclass(frozen=True)
class Arrow:
    sender: Box
    receiver: Box
    via: str
    label: str


def _quoted(*lines: str) -> str:
    return '"' + escape("\n".join(filter(None, lines))).replace('"', "#34;") + '"'


def _listed(heading: str, names: list[str]) -> list[str]:
    """A few names, in lines that end only between them."""
    if len(names) > _MOST_LISTED:
        names = [*names[: _MOST_LISTED - 1], f"and {len(names) - _MOST_LISTED + 1} more"]
    lines = [f"{heading} {name}" for name in names[:1]]
    for name in names[1:]:
        if pixels_of(longer := f"{lines[-1]}, {name}") > _LIST_PIXELS:
            lines[-1:] = [f"{lines[-1]},", name]
        else:
            lines[-1] = longer
    return lines


def _circles(arrows: list[Arrow]) -> list[list[Box]]:
    """Each set of siblings with transfers among them. An arrow for each pair would be a knot."""
    families: dict[Box, list[Box]] = {}
    for arrow in arrows:
        if arrow.via == DOWN:
            families.setdefault(arrow.sender, []).append(arrow.receiver)
    return [family for family in families.values() if any(SIDEWAYS in box.ways for box in family)]


def _other_transfers(box: Box, is_a_sub_agent: bool, is_in_a_circle: bool) -> str:
    """What the arrows and circles leave unsaid: a called child is offered transfers too."""
    if is_a_sub_agent:
        drawn = [UP, SIDEWAYS] if is_in_a_circle else [UP]
        lacks = [_WHOM[way] for way in drawn if way not in box.ways]
        return f"no transfer to {' or '.join(lacks)}" if lacks else ""
    offered = " or ".join(whom for way, whom in _WHOM.items() if way in box.ways)
    return offered and f"may transfer to {offered}"


def _direction(root: Box, arrows: list[Arrow]) -> str:
    """Left to right, unless the team is so deep that it is narrower from the top down."""
    arrows = [arrow for arrow in arrows if arrow.via != BACK]
    depths = {root: 1}
    for arrow in arrows:  # They come nearest first.
        depths.setdefault(arrow.receiver, depths.get(arrow.sender, 1) + 1)
    leaves = len(depths.keys() - {arrow.sender for arrow in arrows})
    return "TD" if max(depths.values()) > max(4, leaves) else "LR"


def _shape(arrow: Arrow) -> str:
    if arrow.via == BACK:
        return "-.->"
    return "<-->" if arrow.via == DOWN and UP in arrow.receiver.ways else "-->"


def draw(boxes: list[Box], arrows: list[Arrow]) -> str:
    ids = {box: f"n{number}" for number, box in enumerate(boxes)}
    circles = _circles(arrows)
    circled = {box for circle in circles for box in circle}
    sub_agents = {arrow.receiver for arrow in arrows if arrow.via == DOWN}
    lines = [
        f"%%{{init: {json.dumps({'flowchart': _LAYOUT})}}}%%",
        f"flowchart {_direction(boxes[0], arrows)}",
    ]
    for box in boxes:
        label = _quoted(
            box.name,
            box.kind and f"({box.kind})",
            box.limit,
            box.holds,
            _other_transfers(box, box in sub_agents, box in circled),
            *(line for heading, names in box.lists.items() for line in _listed(heading, names)),
            *(f"⚠ {mark}" for mark in box.marks),
        )
        lines.append(f"{ids[box]}[{label}]" if box.kind else f"{ids[box]}({label})")
        looks = [f"stroke:{_ORANGE},stroke-width:3px"] if box.holds else []
        if box.marks:
            looks.append("fill:#ff3c3c40")
        if looks:
            lines.append(f"style {ids[box]} {','.join(looks)}")
    for number, circle in enumerate(circles):
        is_mutual = all(SIDEWAYS in box.ways for box in circle)
        title = "transfer to each other" if is_mutual else "some can transfer to siblings"
        lines += [f'subgraph g{number} ["{title}"]', *map(ids.__getitem__, circle)]
        lines += ["end", f"style g{number} fill:#ff960020,stroke:{_ORANGE}"]
    for number, arrow in enumerate(arrows):
        label = _quoted(fit(arrow.label, 300, 2))
        colour = {DOWN: _ORANGE, "runs": _GREY, BACK: _GREY}.get(arrow.via, _BLUE)
        lines.append(f"{ids[arrow.sender]} {_shape(arrow)}|{label}| {ids[arrow.receiver]}")
        lines.append(f"linkStyle {number} stroke:{colour},stroke-width:2px")
    return "\n".join(lines) + "\n"
