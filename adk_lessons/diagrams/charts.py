"""Bar charts and tables, as HTML."""

from collections.abc import Mapping
from numbers import Number
from typing import Any

from ..errors import briefly
from ..steps import ModelCall
from ..wording import size_text
from .markup import COLOURS, View, bar, escaped, legend


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return ", ".join(map(_cell, value)) or "none"
    if isinstance(value, float):
        return f"{value:.2f}"
    if isinstance(value, int):
        return f"{value:,}"
    return "none" if value is None else str(value)


def table(columns: Mapping[Any, Mapping[Any, object]]) -> View:
    """A comparison, given as {column heading: {row heading: value}}."""
    if not (isinstance(columns, Mapping) and all(isinstance(c, Mapping) for c in columns.values())):
        raise briefly(TypeError('table needs a dict of dicts: {"column": {"row": value}}.'))
    names = dict.fromkeys(name for column in columns.values() for name in column)
    rows = [["", *map(str, columns)]]
    rows += [[str(name), *(_cell(c.get(name, "")) for c in columns.values())] for name in names]

    def row_html(row: list[str], tag: str) -> str:
        cells = (f'<{tag} style="text-align:left">{escaped(cell)}</{tag}>' for cell in row)
        return f"<tr>{''.join(cells)}</tr>"

    head = row_html(rows[0], "th")
    body = "".join(row_html(row, "td") for row in rows[1:])
    style = "font-size:14px;margin-left:0;table-layout:auto"
    markup = f'<table style="{style}"><thead>{head}</thead><tbody>{body}</tbody></table>'
    return View(markup, "\n".join(" | ".join(row) for row in rows))


def chart(rows: Mapping[Any, ModelCall | float], unit: str = "chars") -> View:
    """One bar for each label: a number, or a request split into its parts."""
    if not (
        isinstance(rows, Mapping) and all(isinstance(r, ModelCall | Number) for r in rows.values())
    ):
        raise briefly(TypeError('chart needs a dict of numbers or model calls: {"label": 3}.'))
    parts: dict[object, Mapping[str, float]] = {
        label: row.sizes if isinstance(row, ModelCall) else {unit: row}
        for label, row in rows.items()
    }
    names = dict.fromkeys(name for sizes in parts.values() for name in sizes)
    colours = dict(zip(names, COLOURS if len(names) > 1 else COLOURS[3:], strict=False))
    full = max((sum(sizes.values()) for sizes in parts.values()), default=0)
    lines = []
    markup = f'<div style="margin:4px 0">{legend(colours)}</div>' if len(names) > 1 else ""
    for label, row in rows.items():
        if isinstance(row, ModelCall):
            total = size_text(row.chars, row.tokens)
        else:
            total = f"{_cell(row)} {unit}"
        lines.append(f"{label}: {total}")
        markup += (
            '<div style="display:flex;margin:4px 0;max-width:900px;line-height:18px">'
            f'<div style="width:28%">{escaped(label)}</div>'
            f'<div style="width:54%">{bar(parts[label], colours, full)}</div>'
            f'<div style="width:18%;text-align:right">{escaped(total)}</div></div>'
        )
    return View(markup, "\n".join(lines))
