"""Saved sessions are read rightly in every form that people have, or refused in one message."""

import errno
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path, PureWindowsPath

import pytest
from google.adk.agents import ParallelAgent
from google.adk.sessions import Session
from google.adk.utils.yaml_utils import dump_pydantic_to_yaml

from adk_lessons import load_session
from adk_lessons.cli import main
from adk_lessons.sessions import loading as saved
from adk_lessons.sessions.formats import database_uri
from teams import ROOT, PlainRunner, agent, ask, boom, finish, story, transfer

OLD, NEW = (ROOT / "tests" / "saved" / name for name in ("adk-1.21.0", "adk-2.17.1"))
TEXT = (NEW / "transfer.session.json").read_text(encoding="utf-8")
SESSION = json.loads(TEXT)
EVENTS = SESSION["events"]
GREETING = ["message user>boss", "reply boss>user", "message user>boss"]
LOOKUP = ["tool_call kid>lookup", "tool_result lookup>kid", "state kid"]
HANDOVER = ["transfer boss>kid", *LOOKUP, "reply kid>user"]
TRANSFER = [*GREETING, *HANDOVER, "message user>kid", "reply kid>user"]
each_version = pytest.mark.parametrize("folder", [OLD, NEW], ids=["1.x", "2.x"])


def shape(trace):
    return [" ".join(line.split()[:2]) for line in story(trace)]


def write(tmp_path, content):
    path = tmp_path / "run.json"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@each_version
def test_transfer(folder):
    trace = load_session(folder / "transfer.session.json")
    assert shape(trace) == TRANSFER
    assert trace.next_agents == {1: "boss", 2: "kid", 3: ""}


@each_version
def test_an_agent_tool_is_a_tool_unless_it_is_named(folder):
    plain = load_session(folder / "agent_tool.session.json")
    assert [step.sender for step in plain.of_kind("reply")] == ["boss"] * 3
    assert [step.receiver for step in plain.of_kind("tool_call")] == ["kid"] * 2
    named = load_session(folder / "agent_tool.session.json", agent_tools=["kid", "kdi"])
    assert shape(named)[3:6] == ["delegate boss>kid", "not_recorded kid", "result kid>boss"]
    assert "never called: kdi" in named.notes[-1]


def test_single_turn():
    back = ["result kid>boss", "reply boss>user"]
    second = ["message user>boss", "delegate boss>kid", *back]
    trace = load_session(NEW / "single_turn.session.json")
    assert shape(trace) == [*GREETING, "delegate boss>kid", *LOOKUP, *back, *second]


@pytest.mark.parametrize("early", [False, True], ids=["2.17", "early 2.x, with no branch"])
def test_task(tmp_path, early):
    events = json.loads((NEW / "task.session.json").read_bytes())["events"]
    for event in events if early else ():
        event.pop("branch", None)
    trace = load_session(write(tmp_path, json.dumps(events)))
    asking = ["reply kid>user", "message user>kid", "result kid>boss", "reply boss>user"]
    assert shape(trace) == [*GREETING, "delegate boss>kid", *LOOKUP, *asking]
    assert trace.of_kind("delegate")[0].via == "task"


@pytest.mark.parametrize("start", range(11))
def test_a_file_that_starts_part_way_invents_no_message(tmp_path, start):
    events = json.loads((NEW / "task.session.json").read_bytes())["events"][start:]
    trace = load_session(write(tmp_path, json.dumps(events)))
    assert all(step.text.startswith("U") for step in trace.of_kind("message"))
    assert shape(trace)[-2:] == ["result kid>boss", "reply boss>user"]


@each_version
def test_responses_of_the_rest_api(folder):
    listed = load_session(folder / "transfer.run.json")
    assert shape(listed) == HANDOVER
    assert "The user's messages are not recorded." in listed.notes
    assert story(load_session(folder / "transfer.run_sse.txt")) == ["reply kid>user KID-3"]


@each_version
def test_database(folder, tmp_path):
    path = shutil.copy(folder / "transfer.session.db", tmp_path / "a b#%.db")
    with closing(sqlite3.connect(path)) as database:
        older, newest = (i for (i,) in database.execute("SELECT id FROM sessions ORDER BY rowid"))
        database.execute("PRAGMA journal_mode = WAL")
    before = path.read_bytes()
    trace = load_session(path)
    assert shape(trace) == shape(load_session(path, session_id=older)) == TRANSFER
    assert trace.notes[0] == f"Session {newest}: the newest of 2 in the file."
    with pytest.raises(ValueError, match=f"no session 'x'. It has: {newest}, {older}"):
        load_session(path, session_id="x")
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)


def with_unknown_fields():
    session = json.loads(TEXT)
    for event in session["events"]:
        for holder in (event, event["actions"], event["content"], event["content"]["parts"][0]):
            holder["fromTheFuture"] = {"a": 1}
    return json.dumps(session | {"extra": 1})


EVAL_RESULT = json.dumps({"eval_case_results": [{"session_details": SESSION}]})
FORMS = {
    "snake_case": Session.model_validate_json(TEXT).model_dump_json(),
    "bare list": json.dumps(EVENTS),
    "JSON Lines": "\r\n".join(map(json.dumps, EVENTS)) + "\r\n\r\n",
    "data lines": ": ping\n" + "".join(f"data: {json.dumps(e)}\r\n\r\n" for e in EVENTS),
    "mixed lines": "".join(f"{'data: ' * (n % 2)}{json.dumps(e)}\n" for n, e in enumerate(EVENTS)),
    "mixed lines, data first": f"data: {json.dumps(EVENTS[0])}\n{json.dumps(EVENTS[1:], indent=1)}",
    "eval result": EVAL_RESULT,
    "eval result, camelCase": json.dumps({"evalCaseResults": [{"sessionDetails": SESSION}]}),
    "eval result, encoded twice": json.dumps(EVAL_RESULT),
    "BOM": TEXT.encode("utf-8-sig"),
    "UTF-16": TEXT.encode("utf-16"),
    "UTF-16 with no BOM": TEXT.encode("utf-16-be"),
    "CRLF": TEXT.replace("\n", "\r\n"),
    "unknown fields": with_unknown_fields(),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_form_changes_nothing(tmp_path, form):
    expected = load_session(NEW / "transfer.session.json")
    assert load_session(write(tmp_path, FORMS[form])).steps == expected.steps


def test_what_a_file_cannot_know_is_not_counted_as_zero():
    trace = load_session(NEW / "transfer.session.json")
    assert (trace.chars, trace.next_agent, trace.complete) == (None, None, False)
    assert "0 model calls" not in trace.to_mermaid() + repr(trace)
    assert "next turn: not recorded" in trace.to_mermaid()
    with pytest.raises(LookupError, match="not recorded"):
        trace.sent_to("kid")


def test_an_error_line_in_a_stream(tmp_path):
    lines = f'data: {json.dumps(EVENTS[1])}\n\ndata: {{"error": "quota"}}\n\n'
    assert story(load_session(write(tmp_path, lines)))[-1] == "error boss quota"


def failing_child(**mode):
    return agent("kid", ("boom", {}), tools=[boom], **mode)


TEAMS = {
    "swallowed error": lambda: agent(
        "boss", ask("kid"), "ok", sub_agents=[failing_child(mode="single_turn")]
    ),
    "error after a transfer": lambda: agent("boss", transfer("kid"), sub_agents=[failing_child()]),
    "parallel calls": lambda: agent(
        "boss",
        [ask("kid", "a"), ask("kid", "b")],
        "ok",
        sub_agents=[agent("kid", "1", "2", mode="single_turn")],
    ),
    "two tasks": lambda: agent(
        "boss",
        [ask("a"), ask("b")],
        "ok",
        sub_agents=[agent(name, finish(name), mode="task") for name in "ab"],
    ),
    "parallel agent": lambda: agent(
        "boss",
        transfer("both"),
        sub_agents=[ParallelAgent(name="both", sub_agents=[agent("a", "1"), agent("b", "2")])],
    ),
}


@pytest.mark.parametrize("team", TEAMS)
async def test_a_saved_run_reads_like_the_live_one(tmp_path, team):
    chat = PlainRunner(TEAMS[team]())
    try:
        await chat.say("hi")
    except ValueError:
        assert team == "error after a transfer"
    trace = load_session(write(tmp_path, (await chat.session()).model_dump_json(by_alias=True)))
    assert shape(trace) == [line for line in shape(chat.trace) if not line.startswith("start")]
    assert trace.to_mermaid().count("\tpar ") == chat.trace.to_mermaid().count("\tpar ")


DEEP = {"author": "a", "output": json.loads("[" * 150 + "]" * 150)}
BAD = {
    "empty": (" \n", "it is empty"),
    "cut off": (TEXT[:2000], "cut off"),
    "cut-off line": (FORMS["JSON Lines"][:-30], "cut off"),
    "cut-off UTF-16": (TEXT.encode("utf-16")[:-1], "cut off"),
    "YAML with aliases": ("a: &a [1]\nevents: [*a]", "aliases"),
    "cut-off YAML": ("events:\n- author: 'a", "YAML is cut off"),
    "prose": ("Dear Ada,", "not JSON"),
    "CSV": ("1,2\n3,4", "not JSON"),
    "picture": (b"\x89PNG\r\n\x1a\n\xff", "not UTF-8 or UTF-16"),
    "other JSON": ('{"name": "app", "version": 1}', "holds no ADK events"),
    "a package.json": ('{"name": "app", "author": "Ada"}', "no message and no action"),
    "a blog": ('[{"author": "Ada", "content": "Hello"}]', "event 1 is not a valid ADK event"),
    "other events": ('{"events": [{"type": "click"}]}', "item 1 is not an ADK event"),
    "no events": ('{"id": "s", "events": []}', "has no events"),
    "eval set 1.x": ((OLD / "transfer.evalset.json").read_bytes(), "is an eval set"),
    "eval set 2.x": ((NEW / "transfer.evalset.json").read_bytes(), "is an eval set"),
    "deep": (json.dumps([DEEP]), "nested more than 100"),
    "very deep": ("[" * 200_000 + "]" * 200_000, "nested more than 100"),
    "cut-off database": ((NEW / "transfer.session.db").read_bytes()[:5000], "damaged database"),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_file_gets_one_message(tmp_path, capsys, case):
    content, cause = BAD[case]
    path = write(tmp_path, content)
    assert main(["draw", str(path)]) == 1
    out, error = capsys.readouterr()
    assert (out, error.count("\n")) == ("", 1)
    assert str(path) in error and cause in error


def test_other_refusals(tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="nothing.json: No such file"):
        load_session(tmp_path / "nothing.json")
    with pytest.raises(ValueError, match="it is a folder"):
        load_session(tmp_path)
    with pytest.raises(ValueError, match="no session 'x'"):
        load_session(NEW / "transfer.session.json", session_id="x")
    monkeypatch.setattr(saved, "MAX_MEGABYTES", 0.001)
    for name in ("transfer.session.json", "transfer.session.db"):
        with pytest.raises(ValueError, match="over the limit"):
            load_session(NEW / name)


def test_a_bad_file_is_refused_before_adk_is_imported(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "adk_lessons.cli", "draw"]
    done = subprocess.run([*command, write(tmp_path, "{")], capture_output=True, encoding="utf-8")
    assert done.returncode == 1 and "Cannot read" in done.stderr
    assert "adk_lessons.sessions.loading" in done.stderr  # So the imports really are listed.
    assert "google.adk" not in done.stderr and "Traceback" not in done.stderr


def test_draw_command(tmp_path, capsys):
    session = str(NEW / "agent_tool.session.json")
    assert main(["draw", session, "--agent-tool", "kid", "--turns", "2-3"]) == 0
    assert capsys.readouterr().out == load_session(session, ["kid"]).turns(2, 3).to_mermaid()
    for suffix, start in {"svg": "<svg", "mmd": "---", "md": "```mermaid"}.items():
        assert main(["draw", session, "-o", str(tmp_path / f"a.{suffix}")]) == 0
        assert (tmp_path / f"a.{suffix}").read_text(encoding="utf-8").startswith(start)
    assert main(["draw", session, "-o", str(tmp_path / "a.png")]) == 1
    assert main(["draw", session, "--turns", "9"]) == 1
    assert "has turns 1 to 3" in capsys.readouterr().err


def test_events_before_the_first_message_do_not_make_it_turn_2(tmp_path):
    early = [
        {"author": "user", "actions": {"stateDelta": {"tier": "gold"}}},
        {"author": "boss", "content": {"role": "model", "parts": [{"text": "Welcome"}]}},
    ]
    trace = load_session(write(tmp_path, json.dumps([*early, *EVENTS])))
    assert [step.turn for step in trace.of_kind("message")] == [1, 2, 3]


@pytest.fixture
def database(tmp_path):
    path = shutil.copy(NEW / "transfer.session.db", tmp_path / "session.db")
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        yield connection


def test_the_newest_session_that_is_not_empty_is_drawn(database, tmp_path):
    database.execute("INSERT INTO sessions VALUES ('app', 'u', 'blank', '{}', 9e9, 9e9)")
    trace = load_session(tmp_path / "session.db")
    assert shape(trace) == TRANSFER and "of 3 in the file that is not empty" in trace.notes[0]


def test_two_users_with_one_session_id(database, tmp_path):
    ids = [name for (name,) in database.execute("SELECT id FROM sessions ORDER BY rowid")]
    for user, old in zip(["ada", "bo"], ids, strict=True):
        database.execute("UPDATE sessions SET user_id = ?, id = 's' WHERE id = ?", (user, old))
        change = "user_id = ?1, session_id = 's', event_data = replace(event_data, 'KID', ?1)"
        database.execute(f"UPDATE events SET {change} WHERE session_id = ?2", (user, old))
    for user in ("ada", "bo"):
        trace = load_session(tmp_path / "session.db", session_id=f"{user}/s")
        assert trace.steps[-1].text.startswith(user)
    assert (
        "Choose with: bo/s, ada/s" in load_session(tmp_path / "session.db", session_id="s").notes[0]
    )


def test_a_link_to_a_database_in_use_loses_no_turns(database, tmp_path):
    database.execute("PRAGMA journal_mode = WAL")
    database.execute("UPDATE events SET event_data = replace(event_data, 'KID', 'LATEST')")
    (tmp_path / "link.db").symlink_to(tmp_path / "session.db")
    assert "LATEST" in load_session(tmp_path / "link.db").steps[-1].text


@pytest.mark.parametrize(
    ("path", "uri"),
    [(r"\\host\share\a b#.db", "file:////host/share/a%20b%23.db"), (r"C:\a.db", "file:///C:/a.db")],
)
def test_windows_paths_as_sqlite_wants_them(path, uri):
    assert database_uri(PureWindowsPath(path)) == uri


def test_the_older_database_layout_is_refused_with_the_way_out(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as old:
        old.execute("CREATE TABLE events (id, author, content, actions BLOB)")
    with pytest.raises(ValueError, match="older layout.*adk migrate session"):
        load_session(tmp_path / "old.db")


def test_yaml_as_adk_writes_it(tmp_path):
    dump_pydantic_to_yaml(Session.model_validate_json(TEXT), tmp_path / "s.yaml", sort_keys=False)
    assert load_session(tmp_path / "s.yaml").steps == load_session(write(tmp_path, TEXT)).steps


def test_odd_values_in_events(tmp_path):
    def event(part, **more):
        return {"author": "a", "content": {"role": "model", "parts": [part]}, **more}

    events = [
        event({"functionCall": {"id": "1", "name": "look"}}, finishReason=1),
        event({"functionResponse": {"id": "1", "response": {"n": 1}}}),
        event({"functionResponse": {"response": {"n": 2}}}),
        event({"text": "It is"}, finishReason=2),
    ]
    assert story(load_session(write(tmp_path, json.dumps(events)))) == [
        "tool_call a>look",
        'tool_result look>a {"n": 1}',
        'tool_result (unnamed)>a {"n": 2}',
        "note a reply cut off at the token limit",
        "reply a>user It is",
    ]


@pytest.mark.parametrize("name", ["transfer.session.json", "transfer.session.db"])
@pytest.mark.parametrize("source", ["-"] if os.name == "nt" else ["-", "/dev/stdin"])
def test_draw_from_a_pipe(name, source):
    command = [sys.executable, "-m", "adk_lessons.cli", "draw", source]
    done = subprocess.run(command, input=(NEW / name).read_bytes(), capture_output=True)
    assert done.stdout.decode().splitlines() == load_session(NEW / name).to_mermaid().splitlines()


def test_a_failed_write_leaves_the_old_file_whole_and_names_it(tmp_path, monkeypatch, capsys):
    def fill_the_disk(path, content):
        path.write_text("half", encoding="utf-8")
        raise OSError(errno.ENOSPC, "No space left on device")

    (picture := tmp_path / "a.svg").write_text("old", encoding="utf-8")
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    assert main(["draw", str(NEW / "transfer.session.json"), "-o", str(picture)]) == 1
    assert f"Cannot write {picture}: No space" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [picture] and picture.read_text(encoding="utf-8") == "old"


@pytest.mark.parametrize(
    "text",
    ['{"eval_case_results": [{"session_details": null}]}', '[{"finalEvalStatus": 1}]'],
)
def test_an_eval_result_without_its_sessions_is_told_so(text, tmp_path):
    (path := tmp_path / "result.json").write_text(text, encoding="utf-8")
    with pytest.raises(ValueError, match="eval result that was saved without its sessions"):
        load_session(path)
