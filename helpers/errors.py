"""Errors that a notebook shows in a few lines, not as hundreds of lines of ADK's frames."""

import traceback
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from .text import key_hider

E = TypeVar("E", bound=BaseException)


class ModelError(RuntimeError):
    """The chosen model cannot be used. The message gives the cause and the fix."""


def describe(error: BaseException) -> str:
    """An error in a line or two, for a hint or a widget."""
    details = getattr(error, "errors", None)  # Pydantic buries the message in a long report.
    message = "; ".join(item["msg"] for item in details()) if callable(details) else str(error)
    return key_hider()(f"{type(error).__name__}: {message}")


def briefly(error: E, advice: str = "") -> E:
    """The same error, with `advice` added, set to show only its last frame in IPython."""
    frames = traceback.extract_tb(error.__traceback__)[-1:]
    lines = [
        f"in {frame.name}, line {frame.lineno}: {frame.line}"
        for frame in frames
        if not {"site-packages", "helpers", "asyncio"} & set(Path(frame.filename).parts)
    ]
    lines += [describe(error).removesuffix(": "), *filter(None, [advice])]
    with suppress(AttributeError):  # A frozen exception keeps its long form.
        if advice:
            error.add_note(advice)
        error._render_traceback_ = lambda: [key_hider()(line) for line in lines]  # type: ignore[attr-defined]
    return error
