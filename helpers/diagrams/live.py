"""A diagram that grows while the agents run."""

import asyncio
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

from ..steps import Step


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
