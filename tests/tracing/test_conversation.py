import runpy
from types import SimpleNamespace

import pytest
from google.adk.agents import LlmAgent, RunConfig
from google.adk.agents.invocation_context import LlmCallsLimitExceededError
from google.adk.apps import App
from google.adk.tools import AgentTool, FunctionTool

from helpers import Conversation, ScriptedModel, TracePlugin
from helpers.diagrams import live
from helpers.exercises import run_check
from helpers.tracing.conversation import MAX_MODEL_CALLS
from teams import agent, ask, boom, lookup, story


@pytest.mark.parametrize(
    ("thing", "words"),
    [("desk", "not a str"), (None, "return the agent"), (lambda: 1, "forget to call")],
)
def test_a_thing_that_is_not_an_agent(thing, words):
    with pytest.raises(TypeError, match=words):
        Conversation(thing)


@pytest.mark.parametrize(("message", "words"), [(" \n", "is empty"), (None, "must be text")])
async def test_a_bad_message_changes_nothing(message, words, capsys):
    chat = Conversation(agent("a", "ok"))
    await chat.say("hi")
    with pytest.raises((ValueError, TypeError), match=words):
        await chat.say(message)
    assert story(chat.trace) == ["message user>a hi", "reply a>user ok"]
    assert capsys.readouterr().out == ""  # Outside Jupyter, nothing is drawn.


async def test_a_failing_tool_is_reported_briefly_and_the_chat_goes_on():
    chat = Conversation(agent("a", ("boom", {}), "ok", tools=[boom]))
    with pytest.raises(ValueError, match="bad") as raised:
        await chat.say("one")
    where, what, advice = raised.value._render_traceback_()
    assert where.startswith("in boom") and what == "ValueError: bad" and "are kept" in advice
    await chat.say("two")
    assert story(chat.trace)[2:] == [
        "error a boom: ValueError: bad",
        "message user>a two",
        "reply a>user ok",
    ]


async def test_a_runaway_stops_even_inside_agent_tools():
    kid = agent("kid", *[("lookup", {}), ("lookup", {}), "done"] * 99, tools=[lookup])
    boss = agent("boss", *[ask("kid")] * 99, tools=[AgentTool(kid)])
    chat = Conversation(boss)
    with pytest.raises(LlmCallsLimitExceededError, match="Look for a loop"):
        await chat.say("go")
    assert boss.model.served + kid.model.served == len(chat.trace.model_calls) == MAX_MODEL_CALLS
    assert len(chat.trace.of_kind("error")) == 1


async def test_the_limit_can_be_raised():
    looper = agent("a", *[("lookup", {})] * 30, "done", tools=[lookup])
    chat = Conversation(looper, run_config=RunConfig(max_llm_calls=31))
    await chat.say("go")
    assert chat.trace.speaker == "a"


async def test_an_app_keeps_its_own_plugins_and_is_not_changed():
    app = App(name="mine", root_agent=agent("a", "ok"), plugins=[own := TracePlugin()])
    chat = Conversation(app)
    await chat.say("hi")
    assert story(own.trace) == story(chat.trace) and app.plugins == [own]


@pytest.mark.parametrize(("approved", "result"), [(True, "found"), (False, "rejected")])
async def test_confirm(approved, result):
    tool = FunctionTool(lookup, require_confirmation=True)
    chat = Conversation(agent("a", ("lookup", {}), "ok", tools=[tool]))
    await chat.say("hi")
    await chat.confirm(approved)
    assert result in chat.trace.of_kind("tool_result")[0].text
    with pytest.raises(ValueError, match="Nothing is waiting"):
        await chat.confirm()


async def test_scripted_model_errors():
    with pytest.raises(TypeError, match="Cannot play 3"):
        ScriptedModel([3])
    with pytest.raises(RuntimeError, match="no response number 1"):
        await Conversation(agent("a")).say("hi")


def two_parents():
    child = LlmAgent(name="child")
    return [LlmAgent(name=name, sub_agents=[child]) for name in "ab"]


@pytest.mark.parametrize(
    ("attempt", "hint"),
    [
        (two_parents, "already has a parent"),
        (lambda: LlmAgent(name="a", tools=[LlmAgent(name="b")]), "wrap it"),
        (lambda: AgentTool(agent=lookup), "takes an agent"),
        (lambda: None, "return the agent"),
        (LlmAgent(name="built"), "without ()"),
        (lambda: agent("a", ("boom", {}), tools=[boom]), "The run stopped. ValueError: bad"),
    ],
)
async def test_a_wrong_attempt_gets_a_hint(attempt, hint, capsys, tmp_path):
    await run_check(lambda chat: chat.say("hi"), attempt, tmp_path / "none.py")
    out = capsys.readouterr().out
    assert out.startswith("✗ Not yet.") and hint in out


async def test_redraws_are_throttled_by_the_size_of_the_diagram(monkeypatch):
    now, frames, watchers = [0.0], [], []
    monkeypatch.setattr(live, "time", SimpleNamespace(monotonic=lambda: now[0]))
    with live.throttled(lambda: frames.append(now[0]) or 300, watchers):
        for tenth in range(50):
            now[0] = tenth / 10
            watchers[0]()
    assert [round(moment) for moment in frames] == [0, 2, 5] and watchers == []


@pytest.mark.parametrize("folder", ["helpers", "asyncio", "mine"])
async def test_an_error_is_located_whatever_the_users_folder_is_called(folder, tmp_path):
    (tmp_path / folder).mkdir()
    (tmp_path / folder / "tools.py").write_text("def pay():\n    1 / 0\n", encoding="utf-8")
    pay = runpy.run_path(str(tmp_path / folder / "tools.py"))["pay"]
    with pytest.raises(ZeroDivisionError) as raised:
        await Conversation(agent("a", ("pay", {}), tools=[pay])).say("hi")
    assert raised.value._render_traceback_()[0] == "in pay, line 2: 1 / 0"


async def test_an_error_is_not_located_in_our_own_code():
    with pytest.raises(RuntimeError) as raised:
        await Conversation(agent("a")).say("hi")
    assert raised.value._render_traceback_()[0].startswith("ModelError")
