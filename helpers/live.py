"""A diagram that grows while the agents run."""

import asyncio
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .trace import Trace


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def show(thing: object) -> None:
    """Displays in a notebook, and does nothing elsewhere."""
    if in_notebook():
        from IPython.display import display

        display(thing)


@contextmanager
def throttled(redraw: Callable[[], int], watchers: list[Callable[[], None]]) -> Iterator[None]:
    """Calls `redraw` after changes, less often the more steps it says that it drew.

    A browser takes longer over a bigger diagram, and would queue up the frames.
    """
    due = time.monotonic() + 0.15  # A quick run needs no frame but its last.
    timer: asyncio.TimerHandle | None = None

    def frame() -> None:
        nonlocal due, timer
        if timer:
            timer.cancel()
        timer, steps = None, redraw()
        due = time.monotonic() + 0.2 + steps / 150

    def changed() -> None:
        nonlocal timer
        if (wait := due - time.monotonic()) <= 0:
            frame()
        elif timer is None:
            timer = asyncio.get_running_loop().call_later(wait, frame)

    watchers.append(changed)
    try:
        yield
    finally:
        watchers.remove(changed)
        if timer:
            timer.cancel()


@contextmanager
def watch_in_cell(
    current: Callable[[], Trace], watchers: list[Callable[[], None]]
) -> Iterator[None]:
    if not in_notebook():
        yield
        return
    from IPython.display import display

    first, turns_before = current(), current().last_turn
    handle = display({}, raw=True, display_id=True)

    def new_turns() -> Trace | None:
        trace = current()
        start = turns_before + 1 if trace is first else 1
        return trace.turns(start, trace.last_turn) if trace.last_turn >= start else None

    def redraw() -> int:
        if trace := new_turns():
            handle.update(trace)
        return len(trace.steps) if trace else 0

    try:
        with throttled(redraw, watchers):
            yield
    finally:
        # nbval ignores updates, so the finished picture must be an output of its own.
        handle.update({}, raw=True)
        if trace := new_turns():
            display(trace)
