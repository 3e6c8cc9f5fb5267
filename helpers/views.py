"""Charts, tables and requests as HTML. Inline styles only, so they survive in a saved notebook."""

import html
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from .labels import printable, shorten
from .steps import Entry, ModelCall, counted, size_text

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = ("#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#0072b2", "#d55e00")
GOOD, BAD, NEUTRAL = "#009e73", "#d55e00", "#56b4e9"
_TEXT = "white-space:pre-wrap;word-break:break-word;font-family:monospace;font-size:12px"
_ROLES = {
    "user": "user role",
    "model": "itself",
    "quoted": "another agent",
    "call": "its call",
    "result": "result",
}
_LONG_ENTRY = 300
_QUOTE_MARK = re.compile(r"<<<\w+>>>")
_TOOL_NAME = re.compile(r'"name":"([^"]+)"')


@dataclass(frozen=True, repr=False)
class View:
    html: str
    text: str

    def _repr_html_(self) -> str:
        # The classes keep MathJax from reading "$5 or $6" as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{self.html}</div>'

    def __repr__(self) -> str:
        return self.text


def escaped(value: object) -> str:
    # JupyterLab typesets each text node on its own, so a lone $ cannot open a formula.
    return html.escape(printable(str(value))).replace("$", "<span>$</span>")


def callout(text: str, colour: str = NEUTRAL) -> View:
    style = f"border-left:4px solid {colour};padding:4px 10px;margin:4px 0;white-space:pre-wrap"
    return View(f'<div style="{style}">{escaped(text)}</div>', text)


def details(summary: str, body: str, is_open: bool = False) -> str:
    opening = "<details open>" if is_open else "<details>"
    return f'{opening}<summary style="cursor:pointer">{summary}</summary>{body}</details>'


def code(text: str) -> str:
    return f'<div style="{_TEXT};padding:2px 0">{escaped(text)}</div>'


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return ", ".join(map(_cell, value)) or "none"
    if isinstance(value, float):
        return f"{value:.2f}"
    return f"{value:,}" if isinstance(value, int) else "none" if value is None else str(value)


def table(columns: Mapping[str, Mapping[str, object]]) -> View:
    """A comparison, given as {column heading: {row heading: value}}."""
    names = dict.fromkeys(name for column in columns.values() for name in column)
    rows = [["", *columns]]
    rows += [[name, *(_cell(c.get(name, "")) for c in columns.values())] for name in names]

    def row_html(row: list[str], tag: str) -> str:
        cells = (f'<{tag} style="text-align:left">{escaped(cell)}</{tag}>' for cell in row)
        return f"<tr>{''.join(cells)}</tr>"

    head, body = row_html(rows[0], "th"), "".join(row_html(row, "td") for row in rows[1:])
    style = "font-size:14px;margin-left:0;table-layout:auto"
    markup = f'<table style="{style}"><thead>{head}</thead><tbody>{body}</tbody></table>'
    return View(markup, "\n".join(" | ".join(row) for row in rows))


def _bar(parts: Mapping[str, float], colours: Mapping[str, str], full: float) -> str:
    return "".join(
        f'<div title="{html.escape(name)}" style="float:left;height:18px;'
        f'width:{100 * size / (full or 1) * 0.999:.2f}%;background-color:{colours[name]}"></div>'
        for name, size in parts.items()
    )


def _key(colours: Mapping[str, str]) -> str:
    return " &nbsp; ".join(
        f'<span style="color:{colour}">■</span>&nbsp;{escaped(name)}'
        for name, colour in colours.items()
    )


def chart(rows: Mapping[str, ModelCall | float], unit: str = "chars") -> View:
    """One bar for each label: a number, or a request split into its parts."""
    parts: dict[str, Mapping[str, float]] = {
        label: row.sizes if isinstance(row, ModelCall) else {unit: row}
        for label, row in rows.items()
    }
    names = dict.fromkeys(name for sizes in parts.values() for name in sizes)
    colours = dict(zip(names, _COLOURS, strict=False))
    full = max((sum(sizes.values()) for sizes in parts.values()), default=0)
    lines, markup = [], f'<div style="margin:4px 0">{_key(colours)}</div>' if len(names) > 1 else ""
    for label, row in rows.items():
        if isinstance(row, ModelCall):
            total = size_text(row.chars, row.tokens)
        else:
            total = f"{_cell(row)} {unit}"
        lines.append(f"{label}: {total}")
        markup += (
            '<div style="display:flex;margin:4px 0;max-width:900px;line-height:18px">'
            f'<div style="width:28%">{escaped(label)}</div>'
            f'<div style="width:54%">{_bar(parts[label], colours, full)}</div>'
            f'<div style="width:18%;text-align:right">{escaped(total)}</div></div>'
        )
    return View(markup, "\n".join(lines))


def _entry_html(entry: Entry, is_new: bool) -> str:
    body = code(entry.text)
    if entry.role == "quoted" or len(entry.text) > _LONG_ENTRY:
        start = escaped(shorten(_QUOTE_MARK.sub("", entry.text), 70, 1))
        if entry.text.startswith("For context:"):
            start = "<i>ADK's preamble</i>"
        body = details(f'<span style="{_TEXT}">{start} ({len(entry.text):,} chars)</span>', body)
    role = f"<b>{_ROLES[entry.role]}</b>" if entry.role == "user" else _ROLES[entry.role]
    edge = GOOD if is_new else "transparent"
    return (
        f'<div style="display:flex;border-left:4px solid {edge};padding-left:6px;margin:2px 0">'
        f'<div style="min-width:98px;font-size:12px;padding:2px 0">{role}</div>'
        f"<div>{body}</div></div>"
    )


def _section(title: str, colour: str, note: str, body: str, is_open: bool) -> str:
    indented = f'<div style="margin:2px 0 6px 16px">{body or "none"}</div>'
    return details(f"{_key({title: colour})}: {escaped(note)}", indented, is_open)


def end_pinned(markup: str, height: int) -> str:
    """A box that scrolls, and starts at its end, where the newest things are."""
    box = f"max-height:{height}px;overflow:auto;display:flex;flex-direction:column-reverse"
    return f'<div style="{box}"><div>{markup}</div></div>'


def request_html(call: ModelCall, new: Collection[Entry] = ()) -> str:
    """All that an agent was sent. `new` entries are marked."""
    if not call.chars:
        return callout(f"Nothing was sent to {call.agent}: it made no model call here.").html
    sizes, colours = call.sizes, dict(zip(call.sizes, _COLOURS, strict=False))
    names = ", ".join(name for tool in call.tools for name in _TOOL_NAME.findall(tool)[:1])
    history = "".join(_entry_html(entry, entry in new) for entry in call.history)
    sections = {
        "instruction": ("instruction", "", code(call.instruction)),
        "tools": (counted(len(call.tools), "tool"), names, "".join(map(code, call.tools))),
        "history": ("history", "", end_pinned(history, 320) if new else history),
    }
    body = ""
    for part, (title, listed, markup) in sections.items():
        note = f"{sizes[part]:,} chars" + (f" ({listed})" if listed else "")
        body += _section(title, colours[part], note, markup, is_open=part == "history")
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="max-width:900px;line-height:1.5">'
        f"<b>Sent to {escaped(call.agent)}</b>: {size_text(call.chars, call.tokens)}"
        f'<div style="height:18px;margin:4px 0">{_bar(sizes, colours, call.chars)}</div>'
        f"{body}</div>"
    )
