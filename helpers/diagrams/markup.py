"""Pieces of HTML. Inline styles only, so that they survive in a saved notebook."""

import html
from dataclasses import dataclass

from .mermaid_text import printable

GOOD, BAD, NEUTRAL = "#009e73", "#d55e00", "#56b4e9"
CODE_STYLE = "white-space:pre-wrap;word-break:break-word;font-family:monospace;font-size:12px"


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
    return f'<div style="{CODE_STYLE};padding:2px 0">{escaped(text)}</div>'


def end_pinned(markup: str, height: int) -> str:
    """A box that scrolls, and starts at its end, where the newest things are."""
    box = f"max-height:{height}px;overflow:auto;display:flex;flex-direction:column-reverse"
    return f'<div style="{box}"><div>{markup}</div></div>'
