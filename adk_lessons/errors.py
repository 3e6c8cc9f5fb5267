"""Errors that a notebook shows in a few lines, not as hundreds of lines of ADK's frames."""

import asyncio
import difflib
import inspect
import re
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from packaging.version import Version

from .adk_internals import PLUGIN_FAILED, is_a
from .masking import Mask, Secrets, mask_named

E = TypeVar("E", bound=BaseException)
_NOT_THE_USERS = [Path(__file__).parent, Path(asyncio.__file__).parent]
OLDEST_ADK = "2.17.1"
THROWAWAY = "uvx --from COURSE --with PACKAGE adk-lessons map AGENT_DIR"


class ModelError(RuntimeError):
    """The chosen model cannot be used. The message gives the cause and the fix."""


def nearest(word: object, known: Iterable[str]) -> str:
    """A sentence that offers the known name which is nearest to a wrong one, or else lists them."""
    names = list(known)
    if close := difflib.get_close_matches(str(word), names, n=1):
        return f"Did you mean {close[0]}?"
    return f"There are: {', '.join(names)}." if 0 < len(names) <= 25 else ""


def _uncalled(function: Any) -> str:
    name = getattr(function, "__name__", "that")
    return f"{name} is a function, not an agent. If it builds one, call it: {name}()."


def _invalid_option(error: Any, problem: dict[str, Any]) -> str:
    """One of Pydantic's complaints, with the option that it is about."""
    option, owner = next(iter(problem["loc"]), ""), error.title
    built = (
        type(frame.f_locals.get("self")) for frame, _ in traceback.walk_tb(error.__traceback__)
    )
    known = next(
        (getattr(each, "model_fields", ()) for each in built if each.__name__ == owner), None
    )
    if known and problem["type"] == "extra_forbidden":
        return f"{owner} has no option {option}. {nearest(option, known)}"
    if known and problem["type"] == "missing":
        return f"{owner} needs the option {option}, as in {owner}({option}=...)."
    if option == "sub_agents" and inspect.isfunction(problem["input"]):
        return f"In sub_agents, {_uncalled(problem['input'])}"
    if option == "sub_agents" and is_a(problem["input"], ["AgentTool"]):
        return "An AgentTool goes in tools. sub_agents takes the agent itself."
    if option == "edges" and len(problem["loc"]) > 1:
        return 'edges is a list of tuples, as in edges=[("START", first, second)].'
    return f"{option}: {problem['msg']}" if option else str(problem["msg"])


def _advice(error: BaseException) -> str:
    """The fix for a slip whose own message points away from it."""
    if isinstance(error, AttributeError) and inspect.isfunction(error.obj):
        return f"{_uncalled(error.obj)} AgentTool takes an agent; a tool goes in an agent's tools."
    wrong = re.match(r"(\w+)\S*\(\) got an unexpected keyword argument '(\w+)'$", str(error))
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    if wrong and frames and callable(callee := frames[-1].f_globals.get(wrong[1])):
        return nearest(wrong[2], inspect.signature(callee).parameters)
    return ""


def describe(error: BaseException) -> str:
    """An error in a line or two, for a hint or a widget."""
    message = str(error)
    if type(error).__name__ == "ValidationError" and callable(
        report := getattr(error, "errors", None)
    ):
        message = " ".join(dict.fromkeys(_invalid_option(error, problem) for problem in report()))
    lines = [f"{type(error).__name__}: {message}", _advice(error)]
    return mask_named(Secrets().hide("\n".join(filter(None, lines))))


def unwrap_plugin_error(error: BaseException) -> BaseException:
    """The error that a plugin raised, out of the one that ADK wraps it in."""
    is_wrapped = type(error) is RuntimeError and str(error).startswith(PLUGIN_FAILED)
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


def briefly(error: E, advice: str = "", mask: Mask | None = None) -> E:
    """The same error, with `advice` added, set to show only its last frame in IPython."""
    if hasattr(error, "_render_traceback_") and not isinstance(error, Exception):
        return error  # An interrupt passes through several of these on its way out.
    lines = _location(error)
    lines += [describe(error).removesuffix(": "), *filter(None, [advice])]
    lines = [(mask or mask_named)(Secrets().hide(line)) for line in lines]
    with suppress(AttributeError):  # A frozen exception keeps its long form.
        if advice:
            error.add_note(advice)
        error._render_traceback_ = lambda: lines  # type: ignore[attr-defined]
    return error


@contextmanager
def naming_the_adk_version() -> Iterator[None]:
    """Refuses ADK 1.x, where an import may work and a run fail. A 2.x that is too old is tried."""
    found = version("google-adk")
    too_old = ImportError(
        f"The tracer needs google-adk {OLDEST_ADK} or newer, and this environment has {found}. "
        "Leave it as it is, and use a throwaway one:\n"
        f"{THROWAWAY}\nThere, adk-lessons draw reads a session that was saved here."
    )
    if Version(found).major < 2:
        raise briefly(too_old)
    try:
        yield
    except ImportError:
        if Version(found) >= Version(OLDEST_ADK):
            raise
        raise briefly(too_old) from None
