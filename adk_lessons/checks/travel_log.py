"""Which travel tools really ran, and with what values, however the learner's code reached them."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from types import FrameType
from typing import Any

Values = dict[str, Any]
# It gets a function's name, arguments and result. It may change the result.
Watcher = Callable[[str, Values, Values], None]


@dataclass(frozen=True)
class Use:
    """One run of a function in travel.py."""

    tool: str
    args: Values
    result: Values
    agent: str  # Or the node of a workflow.
    callers: frozenset[str]  # The functions that were running at the time.


def travel() -> Any:
    """The travel.py in the learner's folder."""
    return import_module("travel")


def travel_tools() -> list[str]:
    return [tool.__name__ for tool in travel().ALL_TOOLS]


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    if not hasattr(travel(), "watchers"):
        with _profiling(watcher):
            yield
        return
    travel().watchers.append(watcher)
    try:
        yield
    finally:
        travel().watchers.remove(watcher)


@contextmanager
def _profiling(watcher: Watcher) -> Iterator[None]:
    """An older travel.py reports nothing, so Python reports its calls. This is slower."""
    file = travel().__file__
    names = travel_tools()
    outer = sys.getprofile()

    def on_event(frame: FrameType, event: str, result: Any) -> None:
        if event == "return" and frame.f_code.co_filename == file:
            name = frame.f_code.co_name
            if name in names and isinstance(result, dict):
                call = inspect.getargvalues(frame)
                watcher(name, {each: call.locals[each] for each in call.args}, result)

    sys.setprofile(on_event)
    try:
        yield
    finally:
        sys.setprofile(outer)
