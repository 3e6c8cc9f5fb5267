"""Pieces of HTML. Inline styles only, so that they survive in a saved notebook."""

import html
from collections.abc import Mapping
from dataclasses import dataclass

from .mermaid_text import printable

GOOD, BAD, NEUTRAL = "#009e73", "#d55e00", "#56b4e9"
# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#0072b2", "#d55e00")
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


def not_judged(what: str) -> View:
    return callout(
        f"{what}\nNothing is judged, because the offline model gave up in this run. Try a message "
        "with words from the agents' descriptions, or answer for the model with be_the_model."
    )


def details(summary: str, body: str, is_open: bool = False) -> str:
    opening = "<details open>" if is_open else "<details>"
    return f'{opening}<summary style="cursor:pointer">{summary}</summary>{body}</details>'


def code(text: str) -> str:
    return f'<div style="{CODE_STYLE};padding:2px 0">{escaped(text)}</div>'


def bar(parts: Mapping[str, float], colours: Mapping[str, str], full: float) -> str:
    return "".join(
        f'<div title="{html.escape(name)}" style="float:left;height:18px;'
        f'width:{100 * size / (full or 1) * 0.999:.2f}%;background-color:{colours[name]}"></div>'
        for name, size in parts.items()
    )


def legend(colours: Mapping[str, str]) -> str:
    return " &nbsp; ".join(
        f'<span style="color:{colour}">■</span>&nbsp;{escaped(name)}'
        for name, colour in colours.items()
    )


def end_pinned(markup: str, height: int) -> str:
    """A box that scrolls, and starts at its end, where the newest things are."""
    box = f"max-height:{height}px;overflow:auto;display:flex;flex-direction:column-reverse"
    return f'<div style="{box}"><div>{markup}</div></div>'
