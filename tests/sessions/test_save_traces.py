"""SaveTraces on a plain Runner."""

import gc
import weakref

import pytest
from google.adk.agents import LlmAgent

from adk_lessons import SaveTraces
from adk_lessons.sessions import save_traces as saving
from teams import PlainRunner, agent, boom


def serving(folder, root=None):
    plugin = SaveTraces(folder)
    return PlainRunner(root or LlmAgent(name="desk"), plugins=[plugin]), plugin


async def test_no_id_chooses_the_path_and_none_shares_a_file(tmp_path):
    runner, _ = serving(tmp_path / "in" / "here")
    ids = ["../../up", "..\\up", "a/b", "a_b", "A_B", "CON", "天気", "x" * 400, "x" * 401, "."]
    for session in ids:
        await runner.say("Hello", session)
    await runner.say("Hello", ".", user="another")
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {path.parent for path in files} == {tmp_path / "in" / "here"}
    assert len({path.name.lower() for path in files}) == len(ids) + 1


async def test_old_sessions_are_let_go_and_do_not_overwrite_their_past(tmp_path, monkeypatch):
    monkeypatch.setattr(saving, "MOST_SESSIONS", 3)
    (runner, plugin), traces = serving(tmp_path), []
    for number in range(8):
        await runner.say("Hello", f"s{number}")
        traces.append(weakref.ref(plugin.trace))
    gc.collect()
    assert [trace() is not None for trace in traces] == [False] * 5 + [True] * 3
    await runner.say("Thanks", "s0")
    texts = {
        "from-turn-2" in path.name: path.read_text(encoding="utf-8")
        for path in tmp_path.glob("app-s0-*")
    }
    assert "Hello" in texts[False] and "Thanks" in texts[True]


async def test_a_long_session_goes_on_in_another_file(tmp_path, monkeypatch):
    monkeypatch.setattr(saving, "MOST_STEPS", 4)
    runner, _ = serving(tmp_path)
    for _ in range(4):
        await runner.say("Hello")
    assert sorted("from-turn-3" in path.name for path in tmp_path.iterdir()) == [False, True]


async def test_a_failed_write_does_not_break_the_run(tmp_path, caplog):
    (tmp_path / "file").touch()
    runner, _ = serving(tmp_path / "file")
    await runner.say("Hello")
    assert runner.yielded[-1].author == "desk" and "Set ADK_LESSONS_TRACES" in caplog.text


async def test_a_failed_run_is_saved_too(tmp_path):
    runner, _ = serving(tmp_path, agent("desk", ("boom", {}), tools=[boom]))
    with pytest.raises(ValueError):
        await runner.say("Hello")
    assert "ValueError" in next(tmp_path.iterdir()).read_text(encoding="utf-8")


async def test_an_id_that_is_used_again_is_a_new_session(tmp_path):
    runner, _ = serving(tmp_path)
    await runner.say("Howdy")
    await runner.runner.session_service.delete_session(app_name="app", user_id="u", session_id="s")
    await runner.say("Thanks")
    texts = [path.read_text(encoding="utf-8") for path in tmp_path.iterdir()]
    assert sorted(("Howdy" in text, "Thanks" in text) for text in texts) == [(0, 1), (1, 0)]
