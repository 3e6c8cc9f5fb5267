"""One model request as HTML: all that an agent was sent."""

import re
from collections.abc import Collection

from ..steps import QUOTE_PREAMBLE, Entry, ModelCall, counted, size_text
from .charts import COLOURS, bar, legend
from .markup import CODE_STYLE, GOOD, callout, code, details, end_pinned, escaped
from .mermaid_text import shorten

_ROLES = {
    "user": "user role",
    "model": "itself",
    "quoted": "another agent",
    "call": "its call",
    "result": "result",
}
_LONG_ENTRY = 300
_QUOTE_MARK = re.compile(r"<<<\w+>>>")


def _entry_html(entry: Entry, is_new: bool) -> str:
    body = code(entry.text)
    if entry.role == "quoted" or len(entry.text) > _LONG_ENTRY:
        start = escaped(shorten(_QUOTE_MARK.sub("", entry.text), 70, 1))
        if entry.text.startswith(QUOTE_PREAMBLE):
            start = "<i>ADK's preamble</i>"
        body = details(
            f'<span style="{CODE_STYLE}">{start} ({len(entry.text):,} chars)</span>', body
        )
    role = f"<b>{_ROLES[entry.role]}</b>" if entry.role == "user" else _ROLES[entry.role]
    edge = GOOD if is_new else "transparent"
    return (
        f'<div style="display:flex;border-left:4px solid {edge};padding-left:6px;margin:2px 0">'
        f'<div style="min-width:98px;font-size:12px;padding:2px 0">{role}</div>'
        f"<div>{body}</div></div>"
    )


def _section(title: str, colour: str, note: str, body: str, is_open: bool) -> str:
    indented = f'<div style="margin:2px 0 6px 16px">{body or "none"}</div>'
    return details(f"{legend({title: colour})}: {escaped(note)}", indented, is_open)


def request_html(call: ModelCall, new: Collection[Entry] = ()) -> str:
    """All that an agent was sent. `new` entries are marked."""
    if not call.chars:
        return callout(f"Nothing was sent to {call.agent}: it made no model call here.").html
    sizes, colours = call.sizes, dict(zip(call.sizes, COLOURS, strict=False))
    names = ", ".join(call.tool_names)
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
        f'<div style="height:18px;margin:4px 0">{bar(sizes, colours, call.chars)}</div>'
        f"{body}</div>"
    )
