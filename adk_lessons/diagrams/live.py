"""A diagram that grows while the agents run."""

import asyncio
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

from ..steps import Step

_EARLY_FRAMES = 20  # And then one a second.


class Picture(Protocol):
    steps: list[Step]

    def _repr_mimebundle_(self) -> dict[str, str]: ...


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
def throttled(
    redraw: Callable[[], None], steps: Callable[[], list[Step]], watchers: list[Callable[[], None]]
) -> Iterator[None]:
    """Calls `redraw` after changes, less often the more `steps` there are.

    A browser takes longer over a bigger diagram, and would queue up the frames.
    """
    started, is_stale, early_frames = time.monotonic(), False, 0
    due, drawn = started + 0.15, 0  # A quick run needs no frame but its last.

    def redraw_if_due() -> None:
        nonlocal due, drawn, is_stale
        if is_stale and time.monotonic() >= due:
            redraw()
            is_stale, drawn = False, len(steps())
            due = time.monotonic() + 0.2 + min(drawn / 150, 5)

    def changed() -> None:
        nonlocal due, is_stale, early_frames
        is_stale, now = True, steps()
        # A plain def tool stops the event loop, so its call cannot wait for the next frame.
        is_calling = len(now) != drawn and any(step.kind == "tool_call" for step in now[-1:])
        if is_calling and early_frames < _EARLY_FRAMES + time.monotonic() - started:
            due, early_frames = 0, early_frames + 1
        redraw_if_due()

    watchers.append(changed)
    try:
        with ticking(redraw_if_due):
            yield
    finally:
        watchers.remove(changed)


@contextmanager
def growing_picture(
    current: Callable[[], Picture | None],
    steps: Callable[[], list[Step]],
    watchers: list[Callable[[], None]],
) -> Iterator[None]:
    """Keeps `current()` on show in the running cell, redrawn as the watchers are called."""
    if not in_notebook():
        yield
        return
    from IPython.display import display

    handle = display({}, raw=True, display_id=True)

    def redraw() -> None:
        if picture := current():
            handle.update(picture._repr_mimebundle_(), raw=True)

    try:
        with throttled(redraw, steps, watchers):
            yield
    finally:
        # nbval ignores updates, so the finished picture must be an output of its own.
        handle.update({}, raw=True)
        if picture := current():
            display(picture)
