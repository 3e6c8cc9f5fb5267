"""Errors that a notebook shows in a few lines, not as hundreds of lines of ADK's frames."""

import asyncio
import traceback
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from .masking import key_hider

E = TypeVar("E", bound=BaseException)
_NOT_THE_USERS = [Path(__file__).parent, Path(asyncio.__file__).parent]


class ModelError(RuntimeError):
    """The chosen model cannot be used. The message gives the cause and the fix."""


def describe(error: BaseException) -> str:
    """An error in a line or two, for a hint or a widget."""
    details = getattr(error, "errors", None)  # Pydantic buries the message in a long report.
    message = "; ".join(item["msg"] for item in details()) if callable(details) else str(error)
    return key_hider()(f"{type(error).__name__}: {message}")


def unwrap_plugin_error(error: BaseException) -> BaseException:
    """The error that a plugin raised, out of the one that ADK wraps it in."""
    is_wrapped = type(error) is RuntimeError and str(error).startswith("Error in plugin")
    return (is_wrapped and error.__cause__) or error


def _location(error: BaseException) -> list[str]:
    """The line that raised, if it is the user's own."""
    frames = traceback.extract_tb(error.__traceback__)
    if not frames:
        return []
    frame, path = frames[-1], Path(frames[-1].filename)
    if "site-packages" in path.parts or any(map(path.is_relative_to, _NOT_THE_USERS)):
        return []
    return [f"in {frame.name}, line {frame.lineno}: {frame.line}"]


def briefly(error: E, advice: str = "") -> E:
    """The same error, with `advice` added, set to show only its last frame in IPython."""
    lines = _location(error)
    lines += [describe(error).removesuffix(": "), *filter(None, [advice])]
    with suppress(AttributeError):  # A frozen exception keeps its long form.
        if advice:
            error.add_note(advice)
        error._render_traceback_ = lambda: [key_hider()(line) for line in lines]  # type: ignore[attr-defined]
    return error
