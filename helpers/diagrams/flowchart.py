"""A team's map, as a Mermaid flowchart in the sequence diagram's colours."""

import json
from dataclasses import dataclass

from .mermaid_text import escape, fit

DOWN, UP, SIDEWAYS = "transfer", "up", "sideways"  # The three ways that a transfer can go.
_WHOM = {UP: "parent", SIDEWAYS: "sibling"}
_ORANGE, _BLUE, _GREY = "#f08c00", "#3c8cff", "#888888"
_LAYOUT = {"nodeSpacing": 26, "rankSpacing": 45, "padding": 8, "wrappingWidth": 400}


@dataclass(eq=False)
class Box:
    name: str
    kind: str  # Empty for an agent with a model.
    holds: str  # How it can keep the user, if it can.
    marks: list[str]


@dataclass(frozen=True)
class Arrow:
    sender: Box
    receiver: Box
    via: str
    label: str


def _quoted(*lines: str) -> str:
    return '"' + escape("\n".join(filter(None, lines))).replace('"', "#34;") + '"'


def _circles(arrows: list[Arrow], movers: set[Box]) -> list[list[Box]]:
    """Each set of siblings with transfers among them. An arrow for each pair would be a knot."""
    families: dict[Box, list[Box]] = {}
    for arrow in arrows:
        if arrow.via == DOWN:
            families.setdefault(arrow.sender, []).append(arrow.receiver)
    return [family for family in families.values() if movers.intersection(family)]


def _other_transfers(box: Box, arrows: list[Arrow], is_in_a_circle: bool) -> str:
    """What the arrows and circles leave unsaid: a called child is offered transfers too."""
    ways = {arrow.via for arrow in arrows if arrow.sender is box}
    if any(arrow.receiver is box and arrow.via == DOWN for arrow in arrows):
        lacks = [UP] * (UP not in ways) + [SIDEWAYS] * (is_in_a_circle and SIDEWAYS not in ways)
        return f"no transfer to {' or '.join(map(_WHOM.__getitem__, lacks))}" if lacks else ""
    offered = " or ".join(whom for way, whom in _WHOM.items() if way in ways)
    return offered and f"may transfer to {offered}"


def _direction(root: Box, arrows: list[Arrow]) -> str:
    """Left to right, unless the team is so deep that it is narrower from the top down."""
    depths, downwards = {root: 1}, [arrow for arrow in arrows if arrow.via not in (UP, SIDEWAYS)]
    for _ in downwards:
        for arrow in downwards:
            if arrow.sender in depths:
                depths.setdefault(arrow.receiver, depths[arrow.sender] + 1)
    leaves = len(depths.keys() - {arrow.sender for arrow in downwards})
    return "TD" if max(depths.values()) > max(4, leaves) else "LR"


def draw(boxes: list[Box], arrows: list[Arrow]) -> str:
    ids = {box: f"n{number}" for number, box in enumerate(boxes)}
    movers = {arrow.sender for arrow in arrows if arrow.via == SIDEWAYS}
    circles = _circles(arrows, movers)
    lines = [
        f"%%{{init: {json.dumps({'flowchart': _LAYOUT})}}}%%",
        f"flowchart {_direction(boxes[0], arrows)}",
    ]
    for box in boxes:
        others = _other_transfers(box, arrows, any(box in circle for circle in circles))
        name, marks = fit(box.name, 300, 3), [f"⚠ {mark}" for mark in box.marks]
        label = _quoted(name, box.kind and f"({box.kind})", box.holds, others, *marks)
        lines.append(f"{ids[box]}[{label}]" if box.kind else f"{ids[box]}({label})")
        looks = [f"stroke:{_ORANGE},stroke-width:3px"] if box.holds else []
        if looks := [*looks, "fill:#ff3c3c40"] if marks else looks:
            lines.append(f"style {ids[box]} {','.join(looks)}")
    for number, circle in enumerate(circles):
        is_mutual = movers.issuperset(circle)
        title = "transfer to each other" if is_mutual else "some can transfer to siblings"
        lines += [f'subgraph g{number} ["{title}"]', *map(ids.__getitem__, circle)]
        lines += ["end", f"style g{number} fill:#ff960020,stroke:{_ORANGE}"]
    ups = {(arrow.receiver, arrow.sender) for arrow in arrows if arrow.via == UP}
    for number, arrow in enumerate(each for each in arrows if each.via not in (UP, SIDEWAYS)):
        shape = "<-->" if arrow.via == DOWN and (arrow.sender, arrow.receiver) in ups else "-->"
        label = _quoted(fit(arrow.label, 200, 2))
        colour = {DOWN: _ORANGE, "runs": _GREY}.get(arrow.via, _BLUE)
        lines.append(f"{ids[arrow.sender]} {shape}|{label}| {ids[arrow.receiver]}")
        lines.append(f"linkStyle {number} stroke:{colour},stroke-width:2px")
    return "\n".join(lines) + "\n"
