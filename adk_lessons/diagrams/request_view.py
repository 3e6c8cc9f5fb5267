"""One model request as HTML: all that an agent received."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, NamedTuple

from ..adk_internals import QUOTE_MARK, QUOTE_PREAMBLE
from ..wording import counted, size_text
from .markup import (
    CODE_STYLE,
    COLOURS,
    bar,
    callout,
    code,
    details,
    escaped,
    legend,
)
from .mermaid_text import fit

if TYPE_CHECKING:  # A ModelCall shows itself through this module.
    from ..steps import Entry, ModelCall

_ROLES = {
    "user": "user role",
    "model": "itself",
    "quoted": "another agent",
    "call": "its call",
    "result": "result",
}
_LONG_ENTRY = 300
_NEW_EDGE = "#aa6ee6"  # The purple of the current step in a step-through view.
_PART_COLOURS = dict(zip(("instruction", "tools", "history"), COLOURS, strict=False))


class Section(NamedTuple):
    title: str
    note: str
    body: str  # HTML.


def _entry_html(entry: Entry, text: str, is_new: bool) -> str:
    body = code(text)
    if entry.role == "quoted" or len(entry.text) > _LONG_ENTRY:
        start = escaped(fit(QUOTE_MARK.sub("", text[: 4 * _LONG_ENTRY]), 520, 1))
        if entry.before and _is_preamble(entry.before):
            body = code(entry.before.text) + body
        body = details(
            f'<span style="{CODE_STYLE}">{start} ({len(entry.text):,} chars)</span>', body
        )
    role = f"<b>{_ROLES[entry.role]}</b>" if entry.role == "user" else _ROLES[entry.role]
    edge = _NEW_EDGE if is_new else "transparent"
    return (
        f'<div style="display:flex;border-left:4px solid {edge};padding-left:6px;margin:2px 0">'
        f'<div style="min-width:90px;font-size:12px;padding:2px 0">{role}</div>'
        f"<div>{body}</div></div>"
    )


def _is_preamble(entry: Entry) -> bool:
    """Such a row is shown inside the one that it introduces."""
    return entry.role == "quoted" and entry.text.startswith(QUOTE_PREAMBLE)


def rows_html(call: ModelCall, entries: Iterable[Entry], new: Collection[Entry] = ()) -> str:
    """Some rows of a request's history."""
    shown = (entry for entry in entries if not _is_preamble(entry))
    return "".join(_entry_html(entry, call.mask(entry.text), entry in new) for entry in shown)


def _history_html(call: ModelCall, new: Collection[Entry]) -> str:
    """What comes before the first new row is folded, so that the new ones are in view."""
    entries = [entry for entry in call.history if not _is_preamble(entry)]
    old = next((index for index, entry in enumerate(entries) if entry in new), 0)
    earlier = details(counted(old, "earlier row"), rows_html(call, entries[:old])) if old else ""
    return earlier + rows_html(call, entries[old:], new)


def request_heading(call: ModelCall, with_legend: bool = False) -> str:
    """Whom a request was for, and its size as a bar."""
    if not call.chars:
        return callout(f"Nothing was sent to {call.agent}: it made no model call here.").html
    key = f" &nbsp; {legend(_PART_COLOURS)}" if with_legend else ""
    return (
        f"<b>Sent to {escaped(call.agent)}</b>: {size_text(call.chars, call.tokens)}{key}"
        f'<div style="height:18px;margin:4px 0">{bar(call.sizes, _PART_COLOURS, call.chars)}</div>'
    )


def _section(call: ModelCall, part: str, body: str) -> Section:
    size = f"{call.sizes[part]:,} chars"
    if part != "tools":
        return Section(part, size, body)
    names = f" ({', '.join(call.tool_names)})" if call.tool_names else ""
    return Section(counted(len(call.tools), "tool"), size + names, body)


def request_sections(call: ModelCall, new: Collection[Entry] = ()) -> dict[str, Section]:
    """The three parts of a request. `new` entries are marked."""
    call.mask.learn(call.instruction, *(entry.text for entry in call.history))
    bodies = {
        "instruction": code(call.mask(call.instruction)),
        "tools": "".join(code(call.mask(tool)) for tool in call.tools),
        "history": _history_html(call, new),
    }
    return {part: _section(call, part, body) for part, body in bodies.items()}


def part_html(call: ModelCall, part: str, body: str) -> str:
    """One of the three parts, under a heading that opens it."""
    section = _section(call, part, body)
    summary = f"{legend({section.title: _PART_COLOURS[part]})}: {escaped(section.note)}"
    indented = f'<div style="margin:2px 0 6px 16px">{body or "none"}</div>'
    return details(summary, indented, is_open=part == "history")


def request_html(call: ModelCall) -> str:
    """All that an agent received."""
    if not call.chars:
        return request_heading(call)
    sections = request_sections(call)
    body = "".join(part_html(call, part, section.body) for part, section in sections.items())
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="max-width:900px;line-height:1.5">'
        f"{request_heading(call)}{body}</div>"
    )
