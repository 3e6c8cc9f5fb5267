"""The forms in which sessions are saved. Each gives the events of one session, as plain JSON."""

import json
import re
import sqlite3
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, nullcontext
from pathlib import Path, PurePath
from typing import Any, NamedTuple
from urllib.parse import quote

EXPECTED = "Expected an ADK session, a list of events, an eval result or a session.db."
_JSON = json.JSONDecoder()
_SQLITE = b"SQLite format 3\0"
_STREAM_SYNTAX = re.compile(r"^[ \t]*(?:data:[ ]?\[DONE\]|data:|(?:event|id|retry)?:.*)", re.M)
_YAML = re.compile(r"^(?:events:|(?:- |  )(?:author|content):)", re.M)


class Unreadable(Exception):
    """Its message completes "Cannot read FILE: "."""


class _Listed(NamedTuple):
    app: str
    user: str
    id: str
    has_events: bool

    @property
    def names(self) -> list[str]:
        return [self.id, f"{self.user}/{self.id}", f"{self.app}/{self.user}/{self.id}"]


def read_events(path: Path, wanted: str | None, megabytes: float) -> tuple[list[Any], str]:
    """The events of the wanted session or else the newest, and a note if there was a choice."""
    is_stdin = str(path) == "-"
    with nullcontext(sys.stdin.buffer) if is_stdin else path.open("rb") as file:
        data = file.read(len(_SQLITE))
        if data == _SQLITE and path.is_file() and not is_stdin:
            with closing(sqlite3.connect(_read_only(path), uri=True)) as database:
                return _from_database(database, wanted, megabytes)
        data += file.read(int(megabytes * 1_000_000))  # A pipe can be read only once.
    _check_size(len(data), megabytes)
    if not data.startswith(_SQLITE):
        return _from_text(data.decode(json.detect_encoding(data)), wanted)
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(data[:18] + b"\1\1" + data[20:])  # In memory there can be no log.
        return _from_database(database, wanted, megabytes)


def _check_size(size: int, megabytes: float) -> None:
    if size > megabytes * 1_000_000:
        raise Unreadable(f"it is over the limit of {megabytes} MB. Export a shorter session.")


def database_uri(path: PurePath) -> str:
    """Like `as_uri`, but with a network share's server in the path, where SQLite wants it."""
    posix = path.as_posix()
    return f"file://{quote(posix if posix.startswith('/') else f'/{posix}', safe='/:')}"


def _read_only(path: Path) -> str:
    real = path.resolve()  # The log is beside the file, and not beside a link to it.
    # Without a write-ahead log to read, `immutable` keeps SQLite from making files beside it.
    has_log = any(Path(f"{real}-{suffix}").exists() for suffix in ("wal", "journal"))
    return f"{database_uri(real)}?{'mode=ro' if has_log else 'immutable=1'}"


def _choose(sessions: list[_Listed], wanted: str | None) -> tuple[int, str]:
    """Picks from sessions listed newest first, and says so if there was a choice."""
    if not sessions:
        raise Unreadable("it holds no session.")
    uses = Counter(name for session in sessions for name in session.names)
    shortest = [next((n for n in s.names if uses[n] == 1), s.id) for s in sessions]
    fitting = [i for i, session in enumerate(sessions) if wanted in (None, *session.names)]
    if not fitting:
        known = ", ".join(filter(None, shortest[:10])) + (", …" if len(sessions) > 10 else "")
        has = f"It has: {known}." if known else "It names no session, so leave the id out."
        raise Unreadable(f"it has no session {wanted!r}. {has}")
    index = next((i for i in fitting if sessions[i].has_events), fitting[0])
    note = f"Session {shortest[index]}: the newest of {len(fitting)} in the file"
    note += " that is not empty." if index != fitting[0] else "."
    if wanted is not None:
        note += f" Choose with: {', '.join(shortest[i] for i in fitting[:10])}."
    return index, note if len(fitting) > 1 else ""


def _from_database(
    database: sqlite3.Connection, wanted: str | None, megabytes: float
) -> tuple[list[Any], str]:
    columns = {name for _, name, *_ in database.execute("PRAGMA table_info(events)")}
    if "actions" in columns and "event_data" not in columns:
        raise Unreadable(
            "it has ADK's older layout, whose events are pickled, and unpickling can run code. "
            'If you trust it, convert it (with "google-adk[db]" installed) and draw the result: '
            "adk migrate session --source_db_url sqlite:///OLD.db --dest_db_url sqlite:///NEW.db"
        )
    query = """SELECT app_name, user_id, id, EXISTS (SELECT 1 FROM events AS e WHERE
        (e.app_name, e.user_id, e.session_id) = (s.app_name, s.user_id, s.id))
        FROM sessions AS s ORDER BY update_time DESC, rowid DESC"""
    sessions = [_Listed(*row) for row in database.execute(query)]
    index, note = _choose(sessions, wanted)
    rows, key = "FROM events WHERE (app_name, user_id, session_id) = (?, ?, ?)", sessions[index][:3]
    size = database.execute(f"SELECT total(length(event_data)) {rows}", key)
    _check_size(size.fetchone()[0], megabytes)
    data = database.execute(f"SELECT event_data {rows} ORDER BY timestamp, rowid", key)
    return [event for (text,) in data for event in _json_values(str(text))], note


def _json_values(text: str) -> Iterator[Any]:
    """Each JSON value in a text: one document, or several in a row."""
    position = 0
    while position < len(text):
        if text[position].isspace():
            position += 1
            continue
        try:
            value, position = _JSON.raw_decode(text, position)
        except ValueError as error:
            if text.lstrip()[0] not in '{["':
                raise Unreadable(f"it is not JSON. {EXPECTED}") from None
            raise Unreadable(f"its JSON is cut off or damaged ({error}). Save it again.") from None
        yield value


def _yaml_values(text: str) -> list[Any]:
    import yaml

    try:
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text, yaml.SafeLoader)):
            raise Unreadable("its YAML has aliases, which ADK never writes. Save it as JSON.")
        return list(yaml.safe_load_all(text))
    except yaml.YAMLError as error:
        problem = " ".join(str(getattr(error, "problem", error)).split())
        raise Unreadable(f"its YAML is cut off or damaged ({problem}). Save it again.") from None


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
            raise Unreadable(
                "it is an eval set, which describes the expected run and has no events. "
                "Draw an eval result (.adk/eval_history) or a saved session."
            )
        else:
            yield from _sessions(_field(value, "eval_case_results", "evalCaseResults"))
            yield from _sessions(_field(value, "session_details", "sessionDetails"))


def _is_eval_result(item: Any) -> bool:
    """Whether it is the result of a whole eval set, or of one case."""
    keys = {"eval_case_results", "evalCaseResults", "final_eval_status", "finalEvalStatus"}
    return isinstance(item, dict) and not keys.isdisjoint(item)


def _updated(session: dict[str, Any]) -> float:
    time = _field(session, "last_update_time", "lastUpdateTime")
    return time if isinstance(time, int | float) else 0


def _listed(session: dict[str, Any]) -> _Listed:
    app, user = _field(session, "app_name", "appName"), _field(session, "user_id", "userId")
    return _Listed(str(app), str(user), str(session.get("id", "")), bool(session["events"]))


def _from_text(text: str, wanted: str | None) -> tuple[list[Any], str]:
    if not text.lstrip().startswith(("{", "[")) and _YAML.search(text):
        values = _yaml_values(text)
    else:
        is_a_stream = "data:" in text  # No line of JSON starts as a stream's lines do.
        values = list(_json_values(_STREAM_SYNTAX.sub("", text) if is_a_stream else text))
    if len(values) == 1 and isinstance(values[0], str):  # Some eval results are encoded twice.
        values = list(_json_values(values[0]))
    if not values:
        raise Unreadable(f"it is empty. {EXPECTED}")
    items = [item for value in values for item in (value if isinstance(value, list) else [value])]
    if not items or any(isinstance(item, dict) and "author" in item for item in items):
        sessions = [{"events": items}]
    elif not (sessions := sorted(_sessions(items), key=_updated)[::-1]):
        if any(map(_is_eval_result, items)):
            raise Unreadable(
                "it is an eval result that was saved without its sessions (session_details is "
                "empty), so the run's events are not in it. Run the case again with adk eval, "
                "or draw a saved session."
            )
        raise Unreadable(f"it holds no ADK events. {EXPECTED}")
    index, note = _choose(list(map(_listed, sessions)), wanted)
    return sessions[index]["events"], note
