"""Recording a model, and replaying it."""

import json

import pytest
from google.adk.agents import LlmAgent
from google.adk.tools import AgentTool

import record
import recordings
import travel
from adk_lessons import Conversation, OfflineModel
from adk_lessons.errors import ModelError
from lesson_runs import source_of
from recordings import recorded
from servers import KEY, model_server

KYOTO = "Find me a train to Kyoto."


@pytest.fixture
def team():
    """Lesson 03's own team, which lesson 11 says that it repeats word for word."""
    names = {"LlmAgent": LlmAgent, "AgentTool": AgentTool, "MODEL": OfflineModel(), **vars(travel)}
    exec(source_of(3, "team"), names)
    return names["root_agent"]


async def test_lesson_03s_team_replays_with_its_label_and_its_tokens(team):
    chat = recorded("follow_up", team)
    for message in (KYOTO, "And to Osaka?"):
        await chat.say(message)
    assert chat.trace.notes == ["Recorded: SmolLM3-3B"] and "Hikari" in chat.trace.steps[-1].text
    assert all(call.tokens for call in chat.trace.model_calls)
    with pytest.raises(ModelError, match="The recording ends here"):
        await chat.say("Thanks.")


@pytest.mark.parametrize(
    ("change", "where"),
    [
        (lambda desk, child: setattr(desk, "instruction", "Be brief."), "desk.instruction"),
        (lambda desk, child: setattr(child, "description", "Trains."), "transport.description"),
        (lambda desk, child: child.tools.pop(), "transport.tools"),
        (lambda desk, child: setattr(child, "output_key", "k"), "transport.output_key"),
        (lambda desk, child: setattr(desk.tools[0], "skip_summarization", True), "desk.tools"),
    ],
)
def test_a_changed_team_is_told_what_changed(team, change, where):
    change(team, team.tools[0].agent)
    with pytest.raises(ModelError, match=f"differs from the recorded one, in {where}\\."):
        recorded("follow_up", team)


async def test_another_message_or_tool_result_is_refused(team, monkeypatch):
    with pytest.raises(ModelError, match="received 'To Osaka.', but the recording has 'Find"):
        await recorded("follow_up", team).say("To Osaka.")
    monkeypatch.setitem(travel._TRAINS, "Kyoto", ("Kodama", 1, 1))
    with pytest.raises(ModelError, match="transport received .*Kodama"):
        await recorded("follow_up", team).say(KYOTO)


async def test_after_a_replay_the_team_still_has_its_own_models(team):
    """The error for another message says to use Conversation, so that must work."""
    await recorded("follow_up", team).say(KYOTO)
    await (chat := Conversation(team)).say("Find me a train to Hiroshima.")
    assert "Sakura" in chat.trace.steps[-1].text


def test_an_unknown_name(team):
    with pytest.raises(ValueError, match="Did you mean loop"):
        recorded("lop", team)


async def test_the_script_records_what_a_server_answers(team, monkeypatch, tmp_path):
    with model_server("openai", monkeypatch) as server:
        recording = await record.record("follow_up", "loopback", "none")
    text = json.dumps(recording)
    assert len(recording["calls"]) == len(server.seen) > 4 and KEY not in text
    (tmp_path / "mine.json").write_text(text, encoding="utf-8")
    monkeypatch.setattr(recordings, "FOLDER", tmp_path)
    await (chat := recorded("mine", team)).say(KYOTO)
    assert chat.trace.of_kind("reply")[0].text.startswith("There are 3 trains")


@pytest.mark.parametrize("path", sorted(recordings.FOLDER.glob("*.json")), ids=lambda p: p.stem)
async def test_the_script_makes_each_saved_recording_again_from_lesson_11(path, monkeypatch):
    saved = json.loads(path.read_bytes())
    replay = recordings._Replay(calls=saved["calls"])
    monkeypatch.setattr(record, "chosen_model", lambda: replay)
    again = await record.record(path.stem, saved["model"], saved["settings"])
    assert (again["team"], again["calls"]) == (saved["team"], saved["calls"])
