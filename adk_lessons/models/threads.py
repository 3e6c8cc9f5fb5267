"""Passes one context variable on to threads. Python does that only for tasks and to_thread."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial, wraps
from threading import Thread
from typing import Any, TypeVar

T = TypeVar("T")


@contextmanager
def set_to(variable: ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def pass_on_to_threads(variable: ContextVar[T | None]) -> None:
    """While the variable is not None, each new thread and each job for a pool gets its value."""
    start = Thread.start
    submit: Callable[..., Future[Any]] = ThreadPoolExecutor.submit

    def run_with(value: T | None, work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        with set_to(variable, value):
            return work(*args, **kwargs)

    @wraps(start)
    def start_with_value(thread: Thread) -> None:
        if (value := variable.get()) is not None:
            thread.run = partial(run_with, value, thread.run)  # type: ignore[method-assign]
        start(thread)

    @wraps(submit)
    def submit_with_value(
        pool: ThreadPoolExecutor, job: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Future[Any]:
        if (value := variable.get()) is None:
            return submit(pool, job, *args, **kwargs)
        # submit may start a thread that later works for others, so only the job gets the value.
        with set_to(variable, None):
            return submit(pool, run_with, value, job, *args, **kwargs)

    Thread.start = start_with_value  # type: ignore[method-assign, assignment]
    ThreadPoolExecutor.submit = submit_with_value  # type: ignore[method-assign, assignment]
