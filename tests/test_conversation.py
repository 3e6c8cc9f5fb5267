import runpy
from types import SimpleNamespace

import pytest
from google.adk.agents import LlmAgent, RunConfig
from google.adk.agents.invocation_context import LlmCallsLimitExceededError
from google.adk.apps import App
from google.adk.tools import AgentTool, FunctionTool

from adk_lessons import (
    Conversation,
    Diagram,
    ScriptedModel,
    TracePlugin,
    chart,
    predict,
    slider,
    table,
)
from adk_lessons.diagrams import live
from adk_lessons.exercises import run_check
from adk_lessons.models.choose import MAX_MODEL_CALLS
from adk_lessons.steps import Step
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
    with pytest.raises(LlmCallsLimitExceededError, match="Max number of llm calls"):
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
        (lambda: AgentTool(agent=two_parents), "call it: two_parents()"),
        (lambda: LlmAgent(name="a", sub_agents=[two_parents]), "call it: two_parents()"),
        (lambda: LlmAgent(name="a", sub_agent=[]), "no option sub_agent. Did you mean sub_agents?"),
        (lambda: LlmAgent(name="a", instructions=""), "Did you mean instruction?"),
        (lambda: LlmAgent(description="a"), "LlmAgent needs the option name"),
        (lambda: LlmAgent(name="a", mode="single"), "mode: Input should be 'chat'"),
        (lambda: AgentTool(agent("a"), skip_summarisation=1), "Did you mean skip_summarization?"),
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
    with live.throttled(
        lambda: frames.append(now[0]), lambda: [Step("reply", "a", "b")] * 300, watchers
    ):
        for tenth in range(50):
            now[0] = tenth / 10
            watchers[0]()
    assert [round(moment) for moment in frames] == [0, 2, 5] and watchers == []


async def test_a_call_is_drawn_before_its_tool_can_block():
    frames, seen = [], []

    def blocking():
        seen.append(frames[-1:])

    chat = Conversation(agent("a", *[("blocking", {})] * 3, "ok", tools=[blocking]))
    steps = lambda: chat.trace.steps  # noqa: E731
    with live.throttled(lambda: frames.append(len(steps())), steps, chat.plugin.watchers):
        await chat.say("hi")
    assert seen == [[3], [6], [9]]


@pytest.mark.parametrize("folder", ["adk_lessons", "asyncio", "mine"])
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


async def test_the_state_can_be_set_at_the_start_and_changed_later():
    given = {"tier": "gold", "cart": [], "temp:n": 1, "old": 1}
    chat = Conversation(
        agent("a", "1", "2", "3", instruction="{tier} {cart} {temp:n?}."), state=given
    )
    chat.state["tier"] = "silver"
    await chat.say("hi")
    chat.state["cart"].append("tea")
    del chat.state["old"]
    await chat.say("again")
    await chat.say("and again")
    sent = [call.instruction.partition(".")[0] for call in chat.trace.model_calls]
    assert sent == ["silver [] 1", "silver ['tea'] ", "silver ['tea'] "]
    assert chat.state["old"] is None and given["cart"] == [] and given["tier"] == "gold"
    assert {step.turn for step in chat.trace.of_kind("state")} <= {1, 2}


@pytest.mark.parametrize(
    "slip",
    [
        lambda trace: trace.turns(2),
        lambda trace: trace.turns("1"),
        lambda trace: trace.save("x.png"),
        lambda trace: trace.save(f"{__file__}/x.svg"),
        lambda trace: trace.sent_to("a", 3),
        lambda trace: Diagram(trace),
        lambda trace: chart({"a": trace}),
        lambda trace: table({"a": 1}),
        lambda trace: slider("a", {}),
        lambda trace: predict("Who?", "yes"),
        lambda trace: Conversation(agent("a"), state=["x"]),
    ],
)
async def test_a_slip_is_shown_in_a_line(slip):
    await (chat := Conversation(agent("a", "ok"))).say("hi")
    with pytest.raises((ValueError, TypeError, LookupError, OSError)) as raised:
        slip(chat.trace)
    assert len(raised.value._render_traceback_()) == 1


@pytest.mark.parametrize(
    "text", ["", "hello", "sequenceDiagram\na->>", "sequenceDiagram\na->>b: x; y"]
)
def test_a_diagram_with_bad_syntax_says_so(text):
    assert Diagram(text)._repr_mimebundle_()["text/plain"].startswith("Mermaid cannot read")


async def test_a_held_reference_to_the_state_works_in_every_turn():
    chat = Conversation(agent("a", "1", "2", instruction="{tier}.", output_key="last"))
    state = chat.state
    for tier in ("gold", "silver"):
        state["tier"] = tier
        await chat.say("hi")
        assert chat.trace.model_calls[-1].instruction.startswith(tier)
    assert state == {"tier": "silver", "last": "2"}


def test_tables_and_charts_take_keys_that_are_not_text():
    assert repr(table({2024: {1: 1000, None: 0.5}})) == " | 2024\n1 | 1,000\nNone | 0.50"
    bars = chart({2024: 3, 0.5: 1}, "calls")
    assert repr(bars) == "2024: 3 calls\n0.5: 1 calls"
    assert ">2024<" in bars.html
