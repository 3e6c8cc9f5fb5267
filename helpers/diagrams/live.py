"""A diagram that grows while the agents run, and a line that says what a cell waits for."""

import asyncio
import itertools
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Protocol

from ..steps import Step
from .markup import View, callout

if TYPE_CHECKING:
    from ipywidgets import HTML


class Picture(Protocol):
    steps: list[Step]


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def show(thing: object) -> None:
    """Displays in a notebook, and does nothing elsewhere."""
    if in_notebook():
        from IPython.display import display

        display(thing)


@contextmanager
def ticking(on_tick: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Keeps the event loop awake. While it sleeps, ipykernel does not act on an interrupt."""
    loop = asyncio.get_running_loop()
    timer: asyncio.TimerHandle

    def tick() -> None:
        nonlocal timer
        timer = loop.call_later(0.1, tick)
        on_tick()

    timer = loop.call_later(0.1, tick)
    try:
        yield
    finally:
        timer.cancel()


@contextmanager
def throttled(redraw: Callable[[], int], watchers: list[Callable[[], None]]) -> Iterator[None]:
    """Calls `redraw` after changes, less often the more steps it says that it drew.

    A browser takes longer over a bigger diagram, and would queue up the frames.
    """
    due, is_stale = time.monotonic() + 0.15, False  # A quick run needs no frame but its last.

    def redraw_if_due() -> None:
        nonlocal due, is_stale
        if is_stale and time.monotonic() >= due:
            is_stale, steps = False, redraw()
            due = time.monotonic() + 0.2 + steps / 150

    def changed() -> None:
        nonlocal is_stale
        is_stale = True
        redraw_if_due()

    watchers.append(changed)
    try:
        with ticking(redraw_if_due):
            yield
    finally:
        watchers.remove(changed)


@contextmanager
def growing_picture(
    current: Callable[[], Picture | None], watchers: list[Callable[[], None]]
) -> Iterator[None]:
    """Keeps `current()` on show in the running cell, redrawn as the watchers are called."""
    if not in_notebook():
        yield
        return
    from IPython.display import display

    handle = display({}, raw=True, display_id=True)

    def redraw() -> int:
        if picture := current():
            handle.update(picture)
        return len(picture.steps) if picture else 0

    try:
        with throttled(redraw, watchers):
            yield
    finally:
        # nbval ignores updates, so the finished picture must be an output of its own.
        handle.update({}, raw=True)
        if picture := current():
            display(picture)


class StatusLine:
    """A line that says what a running cell, or a widget, is waiting for."""

    def __init__(self, draw: Callable[[View], None], way_out: str) -> None:
        self.way_out = way_out  # A sentence on how to stop waiting.
        self.numbers = itertools.count(1)  # For the things that it waits for.
        self.is_over = False
        self._draw, self._text = draw, ""

    def show(self, text: str) -> None:
        if text != self._text and not self.is_over:
            self._text = text
            self._draw(callout(text))


_cell_lines: dict[str, StatusLine] = {}
_widget_line: ContextVar[StatusLine | None] = ContextVar("widget_line", default=None)


@contextmanager
def status_in(widget: "HTML", way_out: str) -> Iterator[None]:
    """Gives the status line a place during a widget's callback, which has no cell to write to."""
    line = StatusLine(lambda view: setattr(widget, "value", view.html), way_out)
    token = _widget_line.set(line)
    try:
        yield
    finally:
        _widget_line.reset(token)
        widget.value = ""


def status_line() -> StatusLine | None:
    """The line of the running widget or cell. It vanishes when that ends."""
    if (line := _widget_line.get()) or not in_notebook():
        return line
    from IPython.display import display

    shell = sys.modules["IPython"].get_ipython()
    request = shell.get_parent().get("header", {})
    if request.get("msg_type") != "execute_request":
        return None
    if (cell := request["msg_id"]) not in _cell_lines:
        handle = display({}, raw=True, display_id=True)

        def vanish(_result: object) -> None:
            _cell_lines.pop(cell).is_over = True
            shell.events.unregister("post_run_cell", vanish)
            handle.update({}, raw=True)

        _cell_lines[cell] = StatusLine(handle.update, "Stop (■) interrupts.")
        shell.events.register("post_run_cell", vanish)
    return _cell_lines[cell]
