"""Each behaviour of ADK that a lesson states, measured without this project's tracer.

The number in a test's name is the lesson that states it. `scripts/try_adk.py` reports these.
"""

import asyncio
import inspect
import time
from contextlib import suppress

import pytest
from google.adk.agents import (
    Agent,
    Context,
    LlmAgent,
    LoopAgent,
    ParallelAgent,
    RunConfig,
    SequentialAgent,
)
from google.adk.agents.invocation_context import LlmCallsLimitExceededError
from google.adk.apps import ResumabilityConfig
from google.adk.events import Event
from google.adk.plugins import BasePlugin, ReflectAndRetryToolPlugin
from google.adk.tools import AgentTool, FunctionTool, ToolContext, exit_loop
from google.adk.workflow import JoinNode, Workflow
from google.genai import types
from pydantic import BaseModel

from teams import (
    MECHANISMS,
    PlainRunner,
    agent,
    answer,
    ask,
    attach,
    boom,
    finish,
    last_call,
    lookup,
    mode_of,
    transfer,
)
from travel import find_trains, get_timetable


class Spy(BasePlugin):
    def __init__(self):
        super().__init__("spy")
        self.requests, self.authors = [], []

    async def before_model_callback(self, *, callback_context, llm_request):
        text = llm_request.model_dump_json(
            include={"contents", "config"}, exclude_none=True, fallback=str
        )
        self.requests.append((callback_context.agent_name, text))

    async def on_event_callback(self, *, invocation_context, event):
        self.authors.append(event.author)

    def sent(self, name):
        return [text for agent_name, text in self.requests if agent_name == name]


async def run(root, *messages, **app):
    spy = Spy()
    chat = PlainRunner(root, plugins=[spy], **app)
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


def test_01_agent_is_llm_agent():
    assert Agent is LlmAgent


@pytest.mark.parametrize(("both", "taker"), [(False, "one"), (True, "boss")])
async def test_02_the_next_turn_goes_to_the_latest_speaker_that_may_keep_it(both, taker):
    one = agent("one", transfer("two"), "again", disallow_transfer_to_parent=both)
    two = agent("two", "2", disallow_transfer_to_parent=True)
    _, chat = await run(agent("boss", transfer("one"), "again", sub_agents=[one, two]), "U1", "U2")
    assert speakers(chat) == ["two", taker]


async def test_02_a_child_can_hand_back_within_the_turn():
    _, chat = await run(team("sub_agents", ["found", transfer("boss")]))
    assert speakers(chat) == ["kid", "boss"]


@pytest.mark.parametrize("how", MECHANISMS[1:])
async def test_03_all_of_a_childs_final_text_crosses(how):
    text = "row " * 9999 + "END"
    spy, _ = await run(team(how, finish(text) if how == "task" else text))
    assert text in spy.sent("boss")[-1]


@pytest.mark.parametrize("how", MECHANISMS)
def test_03_only_an_agent_tool_child_does_not_inherit_the_model(how):
    kid = LlmAgent(name="kid", **mode_of(how))
    boss = agent("boss", **attach(how, kid))
    assert (kid.canonical_model is boss.model) == (how != "AgentTool")
    assert LlmAgent.DEFAULT_MODEL.startswith("gemini")


async def test_05_a_fact_reaches_the_state_only_if_the_model_calls_the_tool():
    def note(fact: str, tool_context: ToolContext):
        tool_context.state["fact"] = fact

    _, chat = await run(agent("boss", "Noted!", tools=[note]), "I am vegetarian")
    assert (await chat.session()).state == {}


async def test_05_schemas_name_the_arguments_and_shape_the_result():
    class Stay(BaseModel):
        nights: int

    kid = agent("kid", '{"nights": 3}', input_schema=Stay, output_schema=Stay)
    script = ("kid", {}), ("kid", {"nights": 2}), "ok"
    spy, chat = await run(agent("boss", *script, tools=[AgentTool(kid)]))
    assert '"required":["nights"]' in spy.sent("boss")[0] and len(spy.sent("kid")) == 1
    refused, result = (r.response for e in chat.yielded for r in e.get_function_responses())
    assert "error" in refused and result == {"nights": 3}


async def test_06_plain_tools_of_parallel_children_block_each_other():
    log = []

    def work():
        log.append("start")
        time.sleep(0.02)
        log.append("end")

    kids = [agent(name, ("work", {}), "ok", tools=[work], mode="single_turn") for name in "ab"]
    await run(agent("boss", [ask("a"), ask("b")], "ok", sub_agents=kids))
    assert log == ["start", "end"] * 2


async def test_06_a_swallowed_error_is_still_an_event():
    _, chat = await run(team("single_turn", ("boom", {})))
    assert [event.error_message for event in chat.yielded if event.error_code] == ["bad"]


@pytest.mark.parametrize(("how", "result"), [("task", None), ("single_turn", "other's")])
async def test_06_what_a_parent_gets_when_its_called_child_transfers(how, result):
    kids = [agent("kid", transfer("other"), mode=how), agent("other", "other's")]
    _, chat = await run(agent("boss", ask("kid"), "ok", sub_agents=kids))
    responses = [r for e in chat.yielded for r in e.get_function_responses() if r.name == "kid"]
    assert [list(response.response.values()) for response in responses] == [[result]]


async def test_08_the_parent_of_a_task_is_run_again_with_the_answer():
    runs = []

    def count(callback_context):
        runs.append(callback_context.agent_name)

    kids = [agent("chat", "1", transfer("boss")), agent("task", "?", finish("ok"), mode="task")]
    script = transfer("chat"), ask("task"), "done"
    boss = agent(
        "boss", *script, sub_agents=kids, rerun_on_resume=True, before_agent_callback=count
    )
    _, chat = await run(boss, "U1", "U2")
    before = len(runs)
    await chat.say("U3")
    assert len(runs) > before and speakers(chat)[-1] == "boss"


def flow(*nodes):
    return Workflow(name="flow", edges=[("START", *nodes)])


def ran(spy):
    return [name for name, _ in spy.requests]


async def test_09_a_node_is_sent_only_its_input_and_each_message_starts_afresh():
    spy, _ = await run(flow(agent("a", "A1", "A2"), agent("b", "B1", "B2")), "U1", "U2")
    assert ran(spy) == list("abab") and "U1" not in spy.sent("a")[1]
    assert "A2" in spy.sent("b")[1] and not any(w in spy.sent("b")[1] for w in ("U2", "A1", "B1"))


async def test_09_a_join_passes_on_outputs_by_name_and_a_function_reads_the_state():
    got = []

    def keep(node_input: dict, ctx: Context):
        ctx.state["kept"] = node_input

    def read(kept: dict):
        got.append(kept)

    await run(flow((agent("a", "A"), agent("b", "B")), JoinNode(name="j"), keep, read))
    assert got == [{"a": "A", "b": "B"}]


async def test_09_a_route_that_no_edge_takes_ends_the_branch_in_silence():
    def choose(node_input):
        return Event(route="typo")

    edges = [("START", choose), (choose, {"yes": agent("a", "A")})]
    spy, chat = await run(Workflow(name="flow", edges=edges))
    assert ran(spy) == [] and not any(event.error_code for event in chat.yielded)


@pytest.mark.parametrize("kind", [SequentialAgent, ParallelAgent])
async def test_09_a_step_of_a_pipeline_never_keeps_the_turn(kind):
    pipeline = kind(name="flow", sub_agents=[agent("a", "A"), agent("b", "B?")])
    spy, _ = await run(agent("boss", transfer("flow"), "ok", sub_agents=[pipeline]), "U1", "U2")
    assert ran(spy)[-1] == "boss" and "U1" in spy.sent("b")[0]


async def test_09_a_root_pipeline_starts_again():
    steps = [agent("a", "A", "A"), agent("b", "B?", "B")]
    assert ran((await run(SequentialAgent(name="flow", sub_agents=steps), "1", "2"))[0]) == list(
        "abab"
    )


async def test_09_a_chat_node_stalls_a_graph_and_a_task_node_does_not():
    spy, _ = await run(flow(agent("a", "A", "A", mode="chat"), agent("b")), "U1", "U2")
    assert ran(spy) == ["a", "a"]

    def pass_on(node_input: str):
        return node_input

    for before in ([], [pass_on]):
        task = agent("a", "?", finish("A"), mode="task")
        spy, _ = await run(flow(*before, task, agent("b", "B")), "U1", "U2")
        assert ran(spy) == ["a", "a", "b"] and ("U1" in spy.sent("a")[1]) == bool(before)


@pytest.mark.parametrize("kind", ["pipeline", "resumable pipeline", "workflow"])
async def test_09_what_goes_on_after_a_confirmation(kind):
    tools = [FunctionTool(bulky, require_confirmation=True)]
    steps = [agent("a", ("bulky", {}), "A", tools=tools), agent("b", "B")]
    root = flow(*steps) if kind == "workflow" else SequentialAgent(name="flow", sub_agents=steps)
    resumable = ResumabilityConfig(is_resumable=kind == "resumable pipeline")
    spy, chat = await run(root, resumability_config=resumable)
    await chat.say(answer(last_call(chat), {"confirmed": True}))
    assert ran(spy) == ["a", "a"] + ["b"] * (kind != "pipeline")


async def test_09_exit_loop_ends_the_outer_loop_too():
    inner = LoopAgent(name="inner", sub_agents=[agent("a", ("exit_loop", {}), tools=[exit_loop])])
    spy, _ = await run(LoopAgent(name="outer", sub_agents=[inner, agent("b")], max_iterations=2))
    assert ran(spy) == ["a"]


async def test_09_a_transfer_from_an_after_agent_callback_is_ignored():
    def hand_on(callback_context):
        callback_context.actions.transfer_to_agent = "b"

    spy, _ = await run(agent("a", "A", after_agent_callback=hand_on, sub_agents=[agent("b")]))
    assert ran(spy) == ["a"]


async def test_02_the_option_on_the_parent_keeps_every_child_from_holding_the_turn():
    root = team("sub_agents", "1")
    root.disallow_transfer_to_parent = True
    assert speakers((await run(root, "U1", "U2"))[1]) == ["kid", "boss"]


async def test_09_two_ways_for_a_later_node_to_be_sent_the_message():
    def nothing(node_input): ...

    spy, _ = await run(
        flow(nothing, agent("a", "A"), agent("b", "B", include_contents="default")), "U1"
    )
    assert "U1" in spy.sent("a")[0] and "U1" in spy.sent("b")[0]


def test_09_a_workflow_cannot_be_a_sub_agent():
    with pytest.raises(ValueError, match="BaseAgent"):
        agent("boss", sub_agents=[flow(agent("a"))])


@pytest.mark.parametrize("mechanism", MECHANISMS)
async def test_11_a_parents_timeout_ends_with_its_transfer(mechanism):
    async def slow():
        await asyncio.sleep(1.5)

    kid = agent("kid", ("slow", {}), "done", tools=[slow], **mode_of(mechanism))
    first = transfer("kid") if mechanism == "sub_agents" else ask("kid")
    chat = PlainRunner(agent("boss", first, "ok", timeout=1, **attach(mechanism, kid)), plugins=[])
    with suppress(Exception):
        await chat.say("go")
    assert kid.model.served == (2 if mechanism == "sub_agents" else 1)


async def test_11_the_limit_on_calls_raises_even_through_single_turn():
    kid = agent("kid", ("lookup", {}), "done", tools=[lookup], mode="single_turn")
    root = agent("boss", ask("kid"), "ok", sub_agents=[kid])
    with pytest.raises(LlmCallsLimitExceededError):
        await PlainRunner(root, RunConfig(max_llm_calls=2), plugins=[]).say("go")


async def test_11_the_retry_plugin_raises_when_the_last_retry_fails():
    def broken():
        raise ConnectionError

    root = agent("boss", *[("broken", {})] * 9, tools=[broken])
    with pytest.raises(Exception, match="ConnectionError|Error in plugin"):
        await PlainRunner(root, plugins=[ReflectAndRetryToolPlugin(max_retries=2)]).say("go")
    assert root.model.served == 3


async def test_11_no_error_callback_sees_an_invented_agent():
    seen = []
    note = {f"on_{what}_error_callback": lambda **_: seen.append(1) for what in ("tool", "model")}
    root = agent("boss", transfer("nobody"), sub_agents=[agent("kid")], **note)
    with pytest.raises(ValueError, match="not found"):
        await PlainRunner(root, plugins=[]).say("go")
    assert seen == []


async def test_11_the_limit_on_calls_starts_afresh_in_an_agent_tool():
    kid = agent("kid", ("lookup", {}), "done", tools=[lookup])
    root = agent("boss", ask("kid"), "ok", tools=[AgentTool(kid)])
    await PlainRunner(root, RunConfig(max_llm_calls=2), plugins=[]).say("go")
    assert root.model.served + kid.model.served == 4 and RunConfig().max_llm_calls == 500


def test_a_train_leaves_at_one_time_in_both_tools():
    times = {train["name"]: train["departs"] for train in get_timetable("Kyoto")["departures"]}
    assert len(times) == 56
    assert all(times[train["name"]] == train["departs"] for train in find_trains("Kyoto")["trains"])
