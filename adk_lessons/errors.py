"""Errors that a notebook shows in a few lines, not as hundreds of lines of ADK's frames.

An error keeps its own words, so that a search for them finds it. Our hints go on separate lines.
"""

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
_MESSAGES_PER_OPTION = 3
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


def _problems(error: BaseException) -> list[dict[str, Any]]:
    """The entries of Pydantic's ValidationError. Any other error has none."""
    report = getattr(error, "errors", None)
    return report() if is_a(error, ["ValidationError"]) and callable(report) else []


def _option_in(problem: dict[str, Any]) -> str:
    return str(next(iter(problem["loc"]), ""))


def _own_words(error: BaseException) -> str:
    """The error's message. Pydantic's can have hundreds of entries, so it is shortened."""
    if not (problems := _problems(error)):
        return str(error)
    messages: dict[str, list[str]] = {}
    for problem in problems:
        messages.setdefault(_option_in(problem), []).append(problem["msg"])
    lines = [str(error).partition("\n")[0]]
    for option, repeated in messages.items():
        different = list(dict.fromkeys(repeated))
        if len(different) > _MESSAGES_PER_OPTION:
            different[_MESSAGES_PER_OPTION:] = ["…"]
        label = f"{option}: " if option else ""
        lines.append(f"  {label}{'; '.join(different)}")
    return "\n".join(lines)


def _option_hint(error: Any, problem: dict[str, Any]) -> str:
    """The fix for one entry of a ValidationError, if we know one."""
    option, owner = _option_in(problem), error.title
    built = (
        type(frame.f_locals.get("self")) for frame, _ in traceback.walk_tb(error.__traceback__)
    )
    known = next(
        (getattr(each, "model_fields", ()) for each in built if each.__name__ == owner), None
    )
    if known and problem["type"] == "extra_forbidden":
        return f"{owner} has no option {option}. {nearest(option, known)}".strip()
    if known and problem["type"] == "missing":
        return f"{owner} needs the option {option}, as in {owner}({option}=...)."
    if option == "sub_agents" and inspect.isfunction(problem["input"]):
        return f"In sub_agents, {_uncalled(problem['input'])}"
    if option == "sub_agents" and is_a(problem["input"], ["AgentTool"]):
        return "An AgentTool goes in tools. sub_agents takes the agent itself."
    if option == "edges" and len(problem["loc"]) > 1:
        return 'edges is a list of tuples, as in edges=[("START", first, second)].'
    return ""


def _fix_for(error: BaseException) -> str:
    """The fix for a mistake whose own message does not give it."""
    if problems := _problems(error):
        hints = dict.fromkeys(_option_hint(error, problem) for problem in problems)
        return " ".join(filter(None, hints))
    if is_a(error, ["LlmCallsLimitExceededError"]):
        return "Look for a loop. For a higher limit, pass run_config=RunConfig(max_llm_calls=...)."
    if isinstance(error, AttributeError) and inspect.isfunction(error.obj):
        return f"{_uncalled(error.obj)} AgentTool takes an agent; a tool goes in an agent's tools."
    wrong = re.match(r"(\w+)\S*\(\) got an unexpected keyword argument '(\w+)'$", str(error))
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    if wrong and frames and callable(callee := frames[-1].f_globals.get(wrong[1])):
        return nearest(wrong[2], inspect.signature(callee).parameters)
    return ""


def describe(error: BaseException) -> str:
    """An error's name and its own words, and below them our hint if we have one."""
    text = f"{type(error).__name__}: {_own_words(error)}"
    if fix := _fix_for(error):
        text += f"\nHint: {fix}"
    return mask_named(Secrets().hide(text))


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
