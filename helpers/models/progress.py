"""One line in the running cell that says what its real model calls are waiting for."""

import math
import sys
from asyncio import sleep
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from ..diagrams.live import in_notebook, status_line, ticking

_under_way: list["Progress"] = []


class Progress:
    """One model call. Calls that run side by side share their cell's line."""

    def __init__(self, agent: str) -> None:
        self.agent, self.line = agent, status_line()
        self.number = next(self.line.numbers) if self.line else 0
        self.started, self.retry_at, self.reason = monotonic(), 0.0, ""

    def _redraw(self) -> None:
        if not self.line:
            return
        calls, now = [call for call in _under_way if call.line is self.line], monotonic()
        call = max(calls, key=lambda call: max(call.retry_at, now))  # A wait, or else the oldest.
        state = f"{now - call.started:.0f} s"
        if call.retry_at > now:
            seconds = math.ceil(call.retry_at - now)
            state = f"{call.reason} Trying again in {seconds} s. {self.line.way_out}"
        others = f" and {len(calls) - 1} more" if len(calls) > 1 else ""
        self.line.show(f"Model call {call.number} ({call.agent}){others}: {state}")

    @contextmanager
    def shown(self) -> Iterator[None]:
        _under_way.append(self)
        try:
            self._redraw()
            with ticking(self._redraw):
                yield
        finally:
            _under_way.remove(self)

    async def wait(self, seconds: float, reason: str) -> None:
        is_announced = any(call.retry_at > monotonic() for call in _under_way)
        if not (in_notebook() or is_announced):
            print(f"{reason} Trying again in {math.ceil(seconds)} s.", file=sys.stderr)
        self.retry_at, self.reason = monotonic() + seconds, reason
        with self.shown():
            await sleep(seconds)
        self.started = monotonic()
