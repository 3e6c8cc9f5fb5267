"""A line chart. Learners' older copies of lesson 01 import it."""

import base64
from collections.abc import Mapping
from html import escape

from adk_lessons.diagrams.markup import COLOURS, View

_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 820, 340, 80, 700, 30, 290


def line_chart(lines: Mapping[str, Mapping[int, int]], across: str, up: str) -> View:
    """One line for each label, given as {label: {x: y}}. Both axes start at zero."""
    points = [point for line in lines.values() for point in line.items()]
    most_x, most_y = (max(1, *values) for values in zip(*points, strict=True))

    def left(x: float) -> str:
        return f"{_LEFT + (_RIGHT - _LEFT) * x / most_x:.0f}"

    def top(y: float) -> str:
        return f"{_BOTTOM - (_BOTTOM - _TOP) * y / most_y:.0f}"

    def text(x: object, y: object, words: str, anchor: str = "start") -> str:
        return f'<text x="{x}" y="{y}" dy="5" text-anchor="{anchor}">{escape(words)}</text>'

    marks = [text(8, 12, up), text((_LEFT + _RIGHT) // 2, _HEIGHT - 12, across, "middle")]
    for y in range(0, most_y + 1, 10 ** (len(str(most_y)) - 1)):
        marks.append(f'<path d="M{_LEFT} {top(y)}H{_RIGHT}" stroke="#ddd"/>')
        marks.append(text(_LEFT - 8, top(y), f"{y:,}", "end"))
    marks += [text(left(x), _BOTTOM + 16, str(x), "middle") for x in sorted(dict(points))]
    for (label, line), colour in zip(lines.items(), COLOURS[1:], strict=False):
        path = " ".join(f"{left(x)},{top(y)}" for x, y in line.items())
        marks.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="3"/>')
        marks.append(text(_RIGHT + 8, top(line[max(line)]), label))
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{_HEIGHT}" '
        'font-family="sans-serif" font-size="15"><rect width="100%" height="100%" fill="white"/>'
        f"{''.join(marks)}</svg>"
    )
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
    image = f'<img alt="{escape(up)}, by {escape(across)}" style="max-width:100%" src="{source}">'
    return View(image, "\n".join(f"{label}: {dict(line)}" for label, line in lines.items()))
