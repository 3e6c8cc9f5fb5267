"""load_session: what people have on disk -> a Trace."""

import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import briefly
from ..masking import Secrets
from ..steps import AGENT_TOOL
from ..tracing.scopes import Delegation
from ..tracing.trace import Trace
from .formats import EXPECTED, Unreadable, read_events

if TYPE_CHECKING:
    from google.adk.events import Event

MAX_MEGABYTES = 100
MAX_NESTING = 100
# Gemini's protocol numbers its finish reasons, and some clients save the number.
_FINISH_REASONS = {0: None, 1: "STOP", 2: "MAX_TOKENS", 3: "SAFETY", 4: "RECITATION"}


def load_session(
    path: str | Path, agent_tools: Iterable[str] = (), session_id: str | None = None
) -> Trace:
    """Reads a saved session. A file cannot tell AgentTools from functions, so name them.

    `session_id` may be USER/ID, or APP/USER/ID. The path - is standard input.
    """
    path = Path(path).expanduser()
    names = {agent_tools} if isinstance(agent_tools, str) else set(agent_tools)
    try:
        events, note = read_events(path, session_id, MAX_MEGABYTES)
        return _translate(events, names, note)
    except RecursionError:
        cause = f"it is nested more than {MAX_NESTING} levels deep."
    except UnicodeError:
        cause = f"it is not UTF-8 or UTF-16 text, or it is cut off. {EXPECTED}"
    except sqlite3.Error as error:
        cause = f"it is a damaged database, or not ADK's session.db ({error})."
    except OSError as error:
        cause = "it is a folder. Name a file in it." if path.is_dir() else f"{error.strerror}."
    except Unreadable as error:
        cause = str(error)
    raise briefly(ValueError(f"Cannot read {path}: {cause}"))


def _check_nesting(events: list[Any]) -> None:
    level = events
    for _ in range(MAX_NESTING):
        inner = (each.values() if type(each) is dict else each for each in level)
        level = [item for items in inner for item in items if type(item) in (dict, list)]
        if not level:
            return
    raise RecursionError


def _repair(item: dict[str, Any]) -> None:
    """Mends what ADK or a client will write and ADK's own Event will not read."""
    for key in ("finish_reason", "finishReason"):
        if isinstance(item.get(key), int | float):
            item[key] = _FINISH_REASONS.get(item[key], "OTHER")
    actions = item.get("actions")
    for key in ("transfer_to_agent", "transferToAgent"):
        if isinstance(actions, dict) and not isinstance(actions.get(key), str | None):
            actions[key] = ""  # A model passed something that is no name.


def _event(item: dict[str, Any], number: int) -> "Event":
    # Imported only now, so that a bad file is refused without the wait for ADK.
    from google.adk.events import Event
    from pydantic import ValidationError

    _repair(item)
    while True:
        try:
            return Event.model_validate(item, extra="ignore")
        except ValidationError as error:
            problem = error.errors()[0]
            *way, name = problem["loc"] or [""]
            why = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
        except (TypeError, AttributeError) as error:
            raise Unreadable(f"event {number} is not a valid ADK event ({error}).") from None
        holder: Any = item
        with suppress(LookupError, TypeError):
            if problem["type"] == "extra_forbidden":  # Some of ADK's types refuse them regardless.
                for key in way:
                    holder = holder[key]
                del holder[name]
                continue
        raise Unreadable(f"event {number} is not a valid ADK event ({why}).")


def _translate(events: list[Any], agent_tools: set[str], note: str) -> Trace:
    if not events:
        raise Unreadable("the session has no events. Save it after a message has been sent.")
    for number, item in enumerate(events, 1):
        if not isinstance(item, dict) or not (item.get("author") or item.get("error")):
            raise Unreadable(f"item {number} is not an ADK event: it has no author. {EXPECTED}")
    _check_nesting(events)

    from ..tracing.translator import Translator
    from ..tracing.workflows import agents_among

    trace = Trace(from_file=True, notes=[note] if note else [])
    translator = Translator.writing_to(trace, Secrets(), {})
    named = {name: Delegation(AGENT_TOOL, name, visible=False) for name in agent_tools}
    # A line with no author is how /run_sse reports that the run raised.
    parsed = [_event(item, n) if item.get("author") else None for n, item in enumerate(events, 1)]
    translator.are_agents(agents_among(filter(None, parsed)))
    for number, (item, event) in enumerate(zip(events, parsed, strict=True), 1):
        if event is None:
            failure = {
                "author": translator.last_actor or "ADK",
                "error_message": str(item["error"]),
            }
            event = _event(failure, number)
        translator.event(event, named)
    translator.run_ended()
    if not trace.steps:
        raise Unreadable(f"its events have no message and no action to draw. {EXPECTED}")
    trace.next_agents[trace.last_turn] = ""
    trace.note("From a file: model calls and their requests are not recorded.")
    if trace.of_kind("tool_call"):
        trace.note("A tool may be an AgentTool. Its own steps are not recorded.")
    if not trace.of_kind("message"):
        trace.note("The user's messages are not recorded.")
    if unused := agent_tools - {step.receiver for step in trace.of_kind("delegate")}:
        trace.note(f"Named as an AgentTool, but never called: {', '.join(sorted(unused))}.")
    return trace
