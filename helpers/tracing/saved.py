"""load_session: what people have on disk -> a Trace."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import briefly
from .calls import AGENT_TOOL, Delegation
from .trace import Trace

if TYPE_CHECKING:
    from google.adk.events import Event

MAX_MEGABYTES = 100
MAX_NESTING = 100
_JSON = json.JSONDecoder()
_EXPECTED = "Expected an ADK session, a list of events, an eval result or a session.db."


class _Unreadable(Exception):
    """Its message completes "Cannot read FILE: "."""


def load_session(
    path: str | Path, agent_tools: Iterable[str] = (), session_id: str | None = None
) -> Trace:
    """Reads a saved session. A file cannot tell AgentTools from functions, so name them."""
    path = Path(path).expanduser()
    names = {agent_tools} if isinstance(agent_tools, str) else set(agent_tools)
    try:
        with path.open("rb") as file:
            is_database = file.read(16) == b"SQLite format 3\0"
        read = _from_database if is_database else _from_text
        events, note = read(path, session_id)
        return _translate(events, names, note)
    except RecursionError:
        cause = f"it is nested more than {MAX_NESTING} levels deep."
    except UnicodeError:
        cause = f"it is not UTF-8 or UTF-16 text, or it is cut off. {_EXPECTED}"
    except sqlite3.Error as error:
        cause = f"it is a damaged database, or not ADK's session.db ({error})."
    except OSError as error:
        cause = "it is a folder. Name a file in it." if path.is_dir() else f"{error.strerror}."
    except _Unreadable as error:
        cause = str(error)
    raise briefly(ValueError(f"Cannot read {path}: {cause}"))


def _check_size(size: int) -> None:
    if size > MAX_MEGABYTES * 1_000_000:
        raise _Unreadable(f"it is over the limit of {MAX_MEGABYTES} MB. Export a shorter session.")


def _choose(ids: list[str], wanted: str | None) -> tuple[int, str]:
    """Picks from sessions listed newest first, and says so if there was a choice."""
    if wanted is None and ids:
        note = f"Session {ids[0]}: the newest of {len(ids)} in the file."
        return 0, note if len(ids) > 1 else ""
    if wanted in ids:
        return ids.index(wanted), ""
    if not ids:
        raise _Unreadable("it holds no session.")
    known = ", ".join(filter(None, ids[:10])) + (", …" if len(ids) > 10 else "")
    has = f"It has: {known}." if known else "It names no session, so leave the id out."
    raise _Unreadable(f"it has no session {wanted!r}. {has}")


def _from_database(path: Path, session_id: str | None) -> tuple[list[Any], str]:
    # Without a write-ahead log to read, `immutable` keeps SQLite from making files beside it.
    has_log = any(Path(f"{path}-{suffix}").exists() for suffix in ("wal", "journal"))
    uri = f"{path.resolve().as_uri()}?{'mode=ro' if has_log else 'immutable=1'}"
    with closing(sqlite3.connect(uri, uri=True)) as database:
        query = "SELECT app_name, user_id, id FROM sessions ORDER BY update_time DESC"
        keys = database.execute(query).fetchall()
        index, note = _choose([key[2] for key in keys], session_id)
        rows = "FROM events WHERE app_name = ? AND user_id = ? AND session_id = ?"
        size = database.execute(f"SELECT total(length(event_data)) {rows}", keys[index])
        _check_size(size.fetchone()[0])
        data = database.execute(f"SELECT event_data {rows} ORDER BY timestamp, rowid", keys[index])
        return [event for (text,) in data for event in _values(str(text))], note


def _values(text: str) -> Iterator[Any]:
    """Each JSON value in a text: one document, JSON Lines, or a server-sent event stream."""
    text = text.rstrip()
    if text.lstrip().startswith(("data:", "event:", "id:", "retry:", ":")):
        lines = text.replace("\r\n", "\n").split("\n")
        fields = (line.lstrip().partition(":") for line in lines)
        payloads = (value if name == "data" else "" for name, _, value in fields)
        text = "\n".join(payloads).rstrip().removesuffix("[DONE]").rstrip()
    position = 0
    while position < len(text):
        if text[position].isspace():
            position += 1
            continue
        try:
            value, position = _JSON.raw_decode(text, position)
        except ValueError as error:
            if text.lstrip()[0] not in '{["':
                raise _Unreadable(f"it is not JSON. {_EXPECTED}") from None
            raise _Unreadable(f"its JSON is cut off or damaged ({error}). Save it again.") from None
        yield value


def _field(item: dict[str, Any], snake: str, camel: str) -> Any:
    return item.get(snake, item.get(camel))


def _sessions(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, list):
        for item in value:
            yield from _sessions(item)
    elif isinstance(value, dict):
        if isinstance(value.get("events"), list):
            yield value
        elif _field(value, "eval_cases", "evalCases") is not None or "expected_tool_use" in value:
            raise _Unreadable(
                "it is an eval set, which says what should happen and not what did. "
                "Draw an eval result (.adk/eval_history) or a saved session."
            )
        else:
            yield from _sessions(_field(value, "eval_case_results", "evalCaseResults"))
            yield from _sessions(_field(value, "session_details", "sessionDetails"))


def _updated(session: dict[str, Any]) -> float:
    time = _field(session, "last_update_time", "lastUpdateTime")
    return time if isinstance(time, int | float) else 0


def _from_text(path: Path, session_id: str | None) -> tuple[list[Any], str]:
    _check_size(path.stat().st_size)
    data = path.read_bytes()
    values = list(_values(data.decode(json.detect_encoding(data))))
    if len(values) == 1 and isinstance(values[0], str):  # Some eval results are encoded twice.
        values = list(_values(values[0]))
    if not values:
        raise _Unreadable(f"it is empty. {_EXPECTED}")
    items = [item for value in values for item in (value if isinstance(value, list) else [value])]
    if not items or any(isinstance(item, dict) and "author" in item for item in items):
        sessions = [{"events": items}]
    elif not (sessions := sorted(_sessions(items), key=_updated)[::-1]):
        raise _Unreadable(f"it holds no ADK events. {_EXPECTED}")
    index, note = _choose([str(session.get("id", "")) for session in sessions], session_id)
    return sessions[index]["events"], note


def _check_nesting(events: list[Any]) -> None:
    level = events
    for _ in range(MAX_NESTING):
        inner = (each.values() if type(each) is dict else each for each in level)
        level = [item for items in inner for item in items if type(item) in (dict, list)]
        if not level:
            return
    raise RecursionError


def _event(item: dict[str, Any], number: int) -> "Event":
    # Imported only now, so that a bad file is refused without the wait for ADK.
    from google.adk.events import Event
    from pydantic import ValidationError

    while True:
        try:
            return Event.model_validate(item, extra="ignore")
        except ValidationError as error:
            problem = error.errors()[0]
            *way, name = problem["loc"] or [""]
            why = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
        except TypeError as error:
            raise _Unreadable(f"event {number} is not a valid ADK event ({error}).") from None
        holder: Any = item
        with suppress(LookupError, TypeError):
            if problem["type"] == "extra_forbidden":  # Some of ADK's types refuse them regardless.
                for key in way:
                    holder = holder[key]
                del holder[name]
                continue
        raise _Unreadable(f"event {number} is not a valid ADK event ({why}).")


def _translate(events: list[Any], agent_tools: set[str], note: str) -> Trace:
    if not events:
        raise _Unreadable("the session has no events. Save it after a message has been sent.")
    for number, item in enumerate(events, 1):
        if not isinstance(item, dict) or not (item.get("author") or item.get("error")):
            raise _Unreadable(f"item {number} is not an ADK event: it has no author. {_EXPECTED}")
    _check_nesting(events)

    from .translator import Translator

    trace = Trace(from_file=True, notes=[note] if note else [])
    translator = Translator.writing_to(trace)
    named = {name: Delegation(AGENT_TOOL, name, visible=False) for name in agent_tools}
    for number, item in enumerate(events, 1):
        if not item.get("author"):  # How /run_sse reports that the run raised.
            item = {"author": translator.last_actor or "ADK", "error_message": str(item["error"])}
        translator.event(_event(item, number), named)
    translator.run_ended()
    if not trace.steps:
        raise _Unreadable(f"nothing is said or done in its events. {_EXPECTED}")
    trace.next_agents[trace.last_turn] = ""
    trace.note("From a file: model calls and their requests are not recorded.")
    if trace.of_kind("tool_call"):
        trace.note("A tool may be an AgentTool, whose inside is not recorded.")
    if not trace.of_kind("message"):
        trace.note("The user's messages are not recorded.")
    if unused := agent_tools - {step.receiver for step in trace.of_kind("delegate")}:
        trace.note(f"Named as an agent tool, but never called: {', '.join(sorted(unused))}.")
    return trace
