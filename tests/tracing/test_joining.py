"""Stored sessions, missed turns, resumed runs, late answers, and a second team on one plugin."""

from contextlib import suppress

import pytest
from google.adk.agents import RunConfig, SequentialAgent
from google.adk.apps import App, ResumabilityConfig
from google.adk.plugins import BasePlugin
from google.adk.runners import Runner
from google.adk.sessions.base_session_service import GetSessionConfig
from google.adk.tools import AgentTool, FunctionTool, LongRunningFunctionTool
from google.adk.workflow import Workflow

from adk_lessons import TracePlugin
from random_teams import attempt, random_team
from teams import (
    PlainRunner,
    agent,
    answer,
    ask,
    attach,
    finish,
    last_call,
    lookup,
    mode_of,
    saved,
    story,
    transfer,
)

RESUMABLE = {"resumability_config": ResumabilityConfig(is_resumable=True)}


def restart(chat, plugin=None, root=None, **app):
    """A new runner on the stored session, as after a server's restart."""
    chat.plugin = plugin or TracePlugin()
    app = App(name="app", root_agent=root or chat.runner.agent, plugins=[chat.plugin], **app)
    chat.runner = Runner(app=app, session_service=chat.runner.session_service)


async def resume(chat):
    invocation = (await chat.session()).events[0].invocation_id
    async for _ in chat.runner.run_async(user_id="u", session_id="s", invocation_id=invocation):
        pass


@pytest.mark.parametrize("seed", [*range(16), *range(1000, 1008)])
async def test_a_restart_before_each_turn_changes_no_picture(seed):
    config = RunConfig(max_llm_calls=10)
    steady, restarted = (PlainRunner(random_team(seed)[0], config) for _ in range(2))
    for message in "123":
        await attempt(steady, message)
        await attempt(restarted, message)
        assert story(restarted.trace) == story(steady.trace.turns(-1))
        assert restarted.trace.next_agent in (steady.trace.next_agent, None)
        restart(restarted)


async def test_after_a_restart_a_paused_child_still_answers_its_parent():
    tools = [FunctionTool(lookup, require_confirmation=True)]
    kid = agent("kid", ("lookup", {}), "done", mode="single_turn", tools=tools)
    chat = PlainRunner(agent("boss", ask("kid"), "ok", sub_agents=[kid]))
    await chat.say("go")
    restart(chat)
    await chat.say(answer(last_call(chat), {"confirmed": True}))
    assert story(chat.trace) == [
        "message user>kid [confirmed]",
        "tool_result lookup>kid found",
        "result kid>boss done",
        "reply boss>user ok",
    ]


async def test_a_turn_that_another_server_ran_is_read_from_the_session():
    kid = agent("kid", "Which city?", "Which day?", mode="task")
    chat = PlainRunner(agent("boss", "Hello", ask("kid"), sub_agents=[kid]))
    first = chat.plugin
    await chat.say("hi")
    restart(chat)
    await chat.say("book")
    restart(chat, first)
    await chat.say("Kyoto")
    assert story(chat.trace)[2:] == [
        "message user>boss book",
        "not_recorded user another runner ran this turn: model calls not recorded",
        "delegate boss>kid job",
        "reply kid>user Which city?",
        "message user>kid Kyoto",
        "reply kid>user Which day?",
    ]
    assert chat.trace.next_agent == "kid"
    assert {name: cost.calls for name, cost in chat.trace.by_agent().items()} == {
        "boss": None,
        "kid": None,
    }


@pytest.mark.parametrize("is_restarted", [False, True])
async def test_a_resumed_agent_tool_is_drawn_inside_its_call(is_restarted):
    kid = agent("kid", RuntimeError("503"), "seat 4")
    chat = PlainRunner(agent("boss", ask("kid"), "ok", tools=[AgentTool(kid)]), **RESUMABLE)
    with suppress(RuntimeError):
        await chat.say("go")
    # A process that is killed stores no error.
    del chat.runner.session_service.sessions["app"]["u"]["s"].events[2:]
    if is_restarted:
        restart(chat, **RESUMABLE)
    await resume(chat)
    assert list(chat.plugin.traces) == ["s"]
    assert story(chat.trace)[-4:] == [
        "note user the run is resumed",
        "delegate boss>kid job",
        "result kid>boss seat 4",
        "reply boss>user ok",
    ]


async def test_a_resumed_run_is_marked_and_can_fail_again():
    steps = [agent("a", "A"), agent("b", RuntimeError("503"), RuntimeError("503"))]
    chat = PlainRunner(SequentialAgent(name="flow", sub_agents=steps), **RESUMABLE)
    with suppress(RuntimeError):
        await chat.say("go")
    with suppress(RuntimeError):
        await resume(chat)
    assert story(chat.trace)[-4:] == [
        "error b RuntimeError: 503",
        "note user the run is resumed",
        "start flow>b",
        "error b RuntimeError: 503",
    ]


async def test_a_second_team_with_the_same_ids_gets_its_own_trace():
    plugin = TracePlugin()
    for name in ("one", "two", "three"):
        root = agent(name, transfer("kid"), sub_agents=[agent("kid", name, description=name)])
        await PlainRunner(root, plugins=[plugin]).say("go")
        assert story(plugin.trace)[0] == f"message user>{name} go"
        assert plugin.trace.team == {name, "kid"}
        assert (plugin.trace.root, plugin.trace.next_agent) == (name, "kid")
        assert "Several agents" not in str(plugin.trace.notes)
    assert list(plugin.traces) == ["s", "app/u/s", "app/u/s (3)"]


async def test_a_second_workflow_does_not_get_the_names_of_the_first():
    plugin = TracePlugin()
    plugin.meet(Workflow(name="first", edges=[("START", agent("a"))]))
    second = Workflow(name="second", edges=[("START", agent("b", "B"))])
    await PlainRunner(second, plugins=[plugin]).say("go")
    assert (plugin.trace.root, plugin.trace.team) == ("second", set())


async def test_a_second_team_that_takes_over_a_session_routes_it():
    chat = PlainRunner(agent("old", "1"))
    await chat.say("a")
    restart(chat, chat.plugin, agent("new", transfer("kid"), sub_agents=[agent("kid", "2")]))
    await chat.say("b")
    assert (chat.trace.last_turn, chat.trace.next_agent) == (2, "kid")


async def test_a_session_that_is_loaded_in_part_stays_one_trace():
    config = RunConfig(get_session_config=GetSessionConfig(num_recent_events=1))
    chat = PlainRunner(agent("boss", *"123"), config)
    for message in "abc":
        await chat.say(message)
    assert [step.text for step in chat.trace.of_kind("message", "reply")] == list("a1b2c3")


@pytest.mark.parametrize("which", [0, 1])
async def test_a_late_answer_names_its_call(which, tmp_path):
    calls = [("lookup", {"q": "0"}), ("lookup", {"q": "1"})]
    root = agent("boss", calls, "waiting", "ready", tools=[LongRunningFunctionTool(lookup)])
    chat = PlainRunner(root)
    await chat.say("go")
    await chat.say(answer(chat.yielded[0].get_function_calls()[which], {"status": "done"}))
    for trace in (chat.trace, await saved(chat, tmp_path)):
        assert f'note user in answer to: lookup(q="{which}")' in story(trace)


@pytest.mark.parametrize("other", ["tool", "AgentTool", "single_turn"])
async def test_a_task_and_a_call_beside_it_end_in_the_order_in_which_they_ran(other, tmp_path):
    task = agent("kid", finish("TASK-DONE"), mode="task")
    team = {"tools": [lookup], "sub_agents": [task]}
    call = ("lookup", {"q": "OTHER"})
    if other != "tool":
        call = ask("helper")
        for key, added in attach(other, agent("helper", "found OTHER", **mode_of(other))).items():
            team[key] += added
    chat = PlainRunner(agent("boss", [call, ask("kid")], "ok", **team))
    await chat.say("go")
    results = str([each.response for e in chat.yielded for each in e.get_function_responses()])
    task_was_first = results.index("TASK-DONE") < results.index("OTHER")
    assert task_was_first or other != "tool"
    for trace in (chat.trace, await saved(chat, tmp_path)):
        picture = trace.to_mermaid().replace("<br/>", " ")
        assert (picture.index("TASK-DONE") < picture.index("found OTHER")) == task_was_first


async def test_the_state_that_a_rewind_puts_back_is_drawn_with_the_rewind(tmp_path):
    chat = PlainRunner(agent("boss", *"123", output_key="last"))
    await chat.say("a")
    await chat.say("b")
    undone = chat.yielded[-1].invocation_id
    await chat.runner.rewind_async(user_id="u", session_id="s", rewind_before_invocation_id=undone)
    await chat.say("c")
    for trace in (chat.trace, await saved(chat, tmp_path)):
        assert [step.text for step in trace.turns(2).of_kind("state")] == ['last="2"']
        assert story(trace.turns(3))[2] == 'state user last="1"'


@pytest.mark.parametrize("hook", ["on_event_callback", "before_tool_callback"])
async def test_an_agent_tool_that_starts_after_its_call_ended_is_no_new_session(hook):
    """ADK can leave a tool's task running after a failure. Here the call is ended by hand."""

    async def end_the_call(invocation_context=None, tool_context=None, **_):
        if not plugin.trace.of_kind("error"):
            plugin.stopped((invocation_context or tool_context).session, KeyboardInterrupt())

    plugin = TracePlugin()
    ender = BasePlugin("ender")
    setattr(ender, hook, end_the_call)
    root = agent("boss", ask("kid"), "ok", tools=[AgentTool(agent("kid", "late"))])
    await PlainRunner(root, plugins=[plugin, ender]).say("go")
    assert list(plugin.traces) == ["s"]
    assert [step.receiver for step in plugin.trace.of_kind("message")] == ["boss"]
    was_recorded = any(call.agent == "kid" for call in plugin.trace.model_calls)
    assert plugin.trace.complete == was_recorded


async def test_an_agent_tool_that_is_a_workflows_node_is_no_new_session():
    def prepare():
        return {"request": "job"}

    chat = PlainRunner(
        Workflow(name="wf", edges=[("START", prepare, AgentTool(agent("kid", "done")))])
    )
    await chat.say("go")
    assert list(chat.plugin.traces) == ["s"]
    assert story(chat.trace)[3:5] == ["delegate wf>kid job", "result kid>wf done"]
