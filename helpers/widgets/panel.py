"""What the widgets share."""

import base64
from collections.abc import Callable
from typing import Any

import ipywidgets as w

from ..diagrams.markup import BAD, callout, code, end_pinned
from ..diagrams.render import to_svg
from ..errors import describe


class Panel:
    """A widget, with a line of text for readers who have no kernel."""

    def __init__(self, widget: w.Widget, caption: str) -> None:
        self.widget, self.caption = widget, caption

    def _repr_mimebundle_(self, **options: object) -> dict[str, Any]:
        return {**self.widget._repr_mimebundle_(**options), "text/plain": self.caption}


def rendered(render: Callable[[], str]) -> str:
    """The HTML, or the error in its place: Jupyter hides what a widget's callback raises."""
    try:
        return f'<div style="line-height:1.5">{render()}</div>'
    except Exception as error:
        return callout(describe(error), BAD).html


def picture(mermaid: str, height: int) -> str:
    """A diagram in a box that stays scrolled to the newest step."""
    svg = to_svg(mermaid)
    source = f"data:image/svg+xml;base64,{base64.b64encode((svg or '').encode()).decode()}"
    image = f'<img alt="Sequence diagram" style="max-width:100%" src="{source}">'
    return end_pinned(image if svg else code(mermaid), height)
