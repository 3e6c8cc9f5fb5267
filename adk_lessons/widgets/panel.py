"""What the widgets share."""

import asyncio
import time
from collections.abc import Callable, Collection
from typing import Any

import ipywidgets as w

from ..diagrams.markup import BAD, callout, end_pinned
from ..diagrams.render import image_html
from ..diagrams.request_view import request_heading, request_sections
from ..errors import describe
from ..steps import Entry, ModelCall

# For layout.display. Not None, which the browser edition's kernel fails to send.
SHOWN, GONE = "", "none"
_LINES = '<div style="line-height:1.5">'
_SETTLE_SECONDS, _ENTER_SECONDS = 0.4, 2.0


class Panel:
    """A widget, with a line of text for readers who have no kernel."""

    def __init__(self, widget: w.Widget, caption: str) -> None:
        self.widget, self.caption = widget, caption

    def _repr_mimebundle_(self, **options: object) -> dict[str, Any]:
        return {**self.widget._repr_mimebundle_(**options), "text/plain": self.caption}


class RequestPane:
    """Shows one request after another. A section that the learner has opened stays open."""

    def __init__(self, history_height: int | None = None) -> None:
        """A history that is higher than `history_height` pixels scrolls, and shows its end."""
        self._history_height = history_height
        self._heading = w.HTML(layout={"flex": "none"})
        self._folds = {
            part: w.Accordion([w.HTML()], layout={"flex": "none"}) for part in ModelCall("").sizes
        }
        self._folds["history"].selected_index = 0
        self._sections = w.VBox(list(self._folds.values())[::-1])  # What changes comes first.
        self.widget = w.VBox([self._heading, self._sections])

    def show(self, markup: str, call: ModelCall | None = None, new: Collection[Entry] = ()) -> None:
        """Shows some HTML, and below it the request if there is one."""
        self._heading.value = markup + (
            rendered(lambda: request_heading(call, True)) if call else ""
        )
        self._sections.layout.display = SHOWN if call and call.chars else GONE
        for part, section in request_sections(call, new).items() if call else ():
            self._folds[part].titles = (f"{section.title}: {section.note}",)
            body = f"{_LINES}{section.body or 'none'}</div>"
            if part == "history" and self._history_height:
                body = end_pinned(body, self._history_height)
            self._folds[part].children[0].value = body


def text_line(on_enter: Callable[[], None], **options: Any) -> w.Text:
    """A text box that calls `on_enter` once the kernel has all that was typed before Enter."""
    # Whole texts only: sent key by key, the last keys can arrive after Enter does.
    box, entered_at = w.Text(continuous_update=False, **options), -_ENTER_SECONDS

    def enter(*_: object) -> None:
        """Enter comes just before the text, unless the box has not changed since it lost focus."""
        nonlocal entered_at
        entered_at = time.monotonic()
        if box.value:
            asyncio.get_running_loop().call_later(_SETTLE_SECONDS, text_arrived)

    def text_arrived(_: object = None) -> None:
        nonlocal entered_at
        if time.monotonic() - entered_at < _ENTER_SECONDS:
            entered_at = -_ENTER_SECONDS
            asyncio.get_running_loop().call_soon(on_enter)  # Once the box has taken the text.

    box.observe(text_arrived, "value")
    box.on_msg(enter)  # The one message that a Text sends is for Enter.
    return box


def button(label: str, action: Callable[[], object], **options: Any) -> w.Button:
    made = w.Button(description=label, layout={"width": "auto", "flex": "none"}, **options)
    made.on_click(lambda _: action())
    return made


def rendered(render: Callable[[], str]) -> str:
    """The HTML, or the error in its place: Jupyter hides what a widget's callback raises."""
    try:
        return f"{_LINES}{render()}</div>"
    except Exception as error:
        return callout(describe(error), BAD).html


def picture(mermaid: str, height: int) -> str:
    """A diagram in a box that stays scrolled to the newest step."""
    return end_pinned(image_html(mermaid), height)
