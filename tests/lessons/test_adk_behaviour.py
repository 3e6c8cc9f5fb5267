"""Each behaviour of ADK that a lesson states, measured without this project's tracer.

The number in a test's name is the lesson that states it. `scripts/try_adk.py` reports these.
"""

import asyncio
import inspect

import pytest
from google.adk.agents import LlmAgent
from google.adk.plugins import BasePlugin
from google.adk.tools import AgentTool, FunctionTool, ToolContext
from google.genai import types

from teams import PlainRunner, agent, ask, attach, boom, finish, lookup, mode_of, transfer


class Spy(BasePlugin):
    def __init__(self):
        super().__init__("spy")
        self.requests, self.authors = [], []

    async def before_model_callback(self, *, callback_context, llm_request):
        text = llm_request.model_dump_json(include={"contents", "config"}, exclude_none=True)
        self.requests.append((callback_context.agent_name, text))

    async def on_event_callback(self, *, invocation_context, event):
        self.authors.append(event.author)

    def sent(self, name):
        return [text for agent_name, text in self.requests if agent_name == name]


async def run(root, *messages):
    spy = Spy()
    chat = PlainRunner(root, plugins=[spy])
    for message in messages or ["hi"]:
        await chat.say(message)
    return spy, chat


def speakers(chat):
    return [e.author for e in chat.yielded if e.content and any(p.text for p in e.content.parts)]


def bulky():
    return "BULK"


def team(how, *kid_script, then=("boss 1", "boss 2"), **fields):
    kid = agent("kid", *kid_script, **{"tools": [bulky, boom], **mode_of(how), **fields})
    first = transfer("kid") if how == "sub_agents" else ask("kid", "JOB")
    return agent("boss", first, *then, **attach(how, kid))


async def test_01_every_request_carries_every_tool_and_the_history():
    spy, _ = await run(agent("a", "1", "2", tools=[lookup, boom], instruction="RULE"), "U1", "U2")
    assert all(word in spy.sent("a")[1] for word in ("lookup", "boom", "RULE", "U1", "U2"))


async def test_01_a_specialist_has_only_its_own_tools_and_instruction():
    kid = agent("kid", "ok", tools=[bulky], instruction="KID RULE", description="ABOUT KID")
    spy, _ = await run(
        agent("boss", transfer("kid"), tools=[lookup], instruction="BOSS RULE", sub_agents=[kid])
    )
    (to_boss,), (to_kid,) = spy.sent("boss"), spy.sent("kid")
    assert "ABOUT KID" in to_boss and "transfer_to_agent" in to_boss
    assert "bulky" not in to_boss and "KID RULE" not in to_boss
    assert "lookup" not in to_kid and "BOSS RULE" not in to_kid


def test_01_an_agent_has_one_parent():
    kid = LlmAgent(name="kid")
    LlmAgent(name="a", sub_agents=[kid])
    with pytest.raises(ValueError, match="already has a parent"):
        LlmAgent(name="b", sub_agents=[kid])


async def test_02_a_sub_agent_answers_and_keeps_the_next_turn():
    spy, chat = await run(team("sub_agents", "1", "2"), "U1", "U2")
    assert speakers(chat) == ["kid", "kid"] and len(spy.sent("boss")) == 1


async def test_02_sub_agents_share_the_history_both_ways():
    spy, _ = await run(team("sub_agents", ("bulky", {}), "1", transfer("boss")), "U1", "U2")
    assert "U1" in spy.sent("kid")[-1] and "For context:" in spy.sent("kid")[0]
    assert "BULK" in spy.sent("boss")[-1]


async def test_02_disallow_transfer_to_parent_gives_the_parent_the_next_turn():
    _, chat = await run(team("sub_agents", "1", disallow_transfer_to_parent=True), "U1", "U2")
    assert speakers(chat) == ["kid", "boss"]


async def test_02_siblings_and_tools_can_transfer():
    def back(tool_context: ToolContext):
        tool_context.actions.transfer_to_agent = "boss"

    kids = [agent("a", transfer("b")), agent("b", ("back", {}), tools=[back])]
    spy, _ = await run(agent("boss", transfer("a"), "ok", sub_agents=kids))
    assert [name for name, _ in spy.requests] == ["boss", "a", "b", "boss"]


@pytest.mark.parametrize("how", ["AgentTool", "single_turn"])
async def test_03_a_called_child_knows_only_the_request_and_keeps_its_work(how):
    root = team(how, ("bulky", {}), "ANSWER", "again", then=["1", ask("kid", "MORE"), "2"])
    spy, chat = await run(root, "U1", "U2")
    assert "JOB" in spy.sent("kid")[0] and "U1" not in spy.sent("kid")[0]
    assert not any(word in spy.sent("kid")[-1] for word in ("JOB", "BULK", "U2"))
    assert "ANSWER" in spy.sent("boss")[-1] and "BULK" not in spy.sent("boss")[-1]
    assert speakers(chat)[-1] == "boss"


def test_03_agent_tools_documentation_prefers_single_turn():
    assert "single_turn" in inspect.getdoc(AgentTool)


async def test_04_run_async_hides_an_agent_tool_and_a_plugin_sees_it():
    spy, chat = await run(team("AgentTool", "1"))
    assert "kid" in spy.authors
    assert "kid" not in {event.author for event in chat.yielded + (await chat.session()).events}


@pytest.mark.parametrize(
    ("how", "counts"), [("sub_agents", [3, 2]), ("AgentTool", [4, 4]), ("single_turn", [4, 4])]
)
async def test_05_model_calls_for_a_question_and_a_repeat(how, counts):
    spy, chat = await run(team(how, *[("bulky", {}), "ok"] * 2, then=["1", ask("kid"), "2"]))
    first = len(spy.requests)
    await chat.say("again")
    assert [first, len(spy.requests) - first] == counts


async def test_05_state_crosses_an_agent_tool_both_ways_but_shows_only_where_named():
    def note(tool_context: ToolContext):
        tool_context.state["fact"] = "SECRET"

    kid = agent("kid", "OUT", instruction="Mind {fact?}{absent?}", output_key="back")
    spy, chat = await run(
        agent("boss", ("note", {}), ask("kid"), "ok", tools=[note, AgentTool(kid)])
    )
    assert "Mind SECRET" in spy.sent("kid")[0] and "SECRET" not in spy.sent("boss")[-1]
    assert (await chat.session()).state["back"] == "OUT"


async def test_05_skip_summarization_saves_the_parents_second_call():
    tool = AgentTool(agent("kid", "1"), skip_summarization=True)
    spy, chat = await run(agent("boss", ask("kid"), tools=[tool]))
    assert len(spy.requests) == 2 and speakers(chat) == ["boss"]


async def test_06_a_task_asks_the_user_then_returns():
    spy, chat = await run(team("task", "which?", ("bulky", {}), finish("RESULT")), "U1", "U2")
    assert speakers(chat) == ["kid", "boss"]
    assert "JOB" in spy.sent("kid")[-1] and "U2" in spy.sent("kid")[-1]
    assert "U1" not in spy.sent("kid")[-1]
    assert "RESULT" in spy.sent("boss")[-1] and "BULK" not in spy.sent("boss")[-1]


@pytest.mark.parametrize(("how", "most"), [("AgentTool", 2), ("single_turn", 2), ("task", 1)])
async def test_06_calls_run_in_parallel_and_tasks_in_turn(how, most):
    inside, peak, both = [], [], asyncio.Event()

    async def work():
        inside.append(1)
        peak.append(len(inside))
        if len(inside) == most:
            both.set()
        await asyncio.wait_for(both.wait(), 10)
        await asyncio.sleep(0.02)
        inside.pop()

    end = finish("ok") if how == "task" else "ok"
    kids = [agent(name, ("work", {}), end, tools=[work], **mode_of(how)) for name in "ab"]
    await run(agent("boss", [ask("a"), ask("b")], "ok", **attach(how, *kids)))
    assert max(peak) == most


async def test_06_a_single_turn_childs_text_is_stored_and_is_a_final_response():
    _, chat = await run(team("single_turn", "1"))
    assert [e.author for e in chat.yielded if e.is_final_response()] == ["kid", "boss"]
    assert "kid" in {event.author for event in (await chat.session()).events}


async def test_06_agent_tool_raises_and_single_turn_swallows():
    with pytest.raises(ValueError, match="bad"):
        await run(team("AgentTool", ("boom", {})))
    spy, _ = await run(team("single_turn", ("boom", {})))
    assert "Error running sub-agent" in spy.sent("boss")[-1] and "bad" not in spy.sent("boss")[-1]


@pytest.mark.parametrize("how", ["AgentTool", "single_turn"])
async def test_06_only_single_turn_can_pause_for_confirmation(how):
    tools = [FunctionTool(bulky, require_confirmation=True)]
    spy, chat = await run(team(how, ("bulky", {}), "ok", tools=tools))
    call = [call for event in chat.yielded for call in event.get_function_calls()][-1]
    if how == "AgentTool":
        assert call.name == "kid" and "Error" in spy.sent("boss")[-1]
        return
    yes = types.FunctionResponse(id=call.id, name=call.name, response={"confirmed": True})
    await chat.say(types.Content(role="user", parts=[types.Part(function_response=yes)]))
    assert "BULK" in spy.sent("kid")[-1]


async def test_06_include_contents_default_shows_a_single_turn_child_the_history():
    spy, _ = await run(team("single_turn", "1", include_contents="default"), "U1")
    assert "U1" in spy.sent("kid")[0]


@pytest.mark.parametrize("closed", [False, True])
async def test_06_a_single_turn_child_can_transfer_unless_disallowed(closed):
    flags = {"disallow_transfer_to_parent": closed, "disallow_transfer_to_peers": closed}
    spy, _ = await run(team("single_turn", "1", **flags))
    assert ("transfer_to_agent" in spy.sent("kid")[0]) != closed


async def test_07_the_roots_output_key_misses_a_sub_agents_answer():
    root = team("sub_agents", "1")
    root.output_key = "answer"
    _, chat = await run(root)
    assert "answer" not in (await chat.session()).state


async def test_07_a_placeholder_reads_the_state_and_not_the_history():
    with pytest.raises(KeyError, match="city"):
        await run(agent("a", "1", instruction="Go to {city}"), "city: Kyoto")


async def test_08_an_agent_that_was_transferred_to_needs_rerun_on_resume_to_start_a_task():
    def mixed(**option):
        kids = [agent("chat", "1", transfer("boss")), agent("task", finish("ok"), mode="task")]
        return agent("boss", transfer("chat"), ask("task"), "done", sub_agents=kids, **option)

    with pytest.raises(ValueError, match="rerun_on_resume"):
        await run(mixed(), "U1", "U2")
    assert speakers((await run(mixed(rerun_on_resume=True), "U1", "U2"))[1]) == ["chat", "boss"]
