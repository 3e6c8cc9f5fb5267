"""Each rule: a team that it warns of, a sound twin that it does not, and what a run then does."""

import asyncio
import time
from contextlib import suppress

import pytest
from google.adk.agents import BaseAgent, LlmAgent, LoopAgent, ParallelAgent, SequentialAgent
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.code_executors import BuiltInCodeExecutor
from google.adk.events import Event
from google.adk.tools import AgentTool, FunctionTool, exit_loop, google_search, transfer_to_agent
from google.adk.workflow import START, JoinNode, Workflow

from adk_lessons import Conversation, ScriptedModel, team_map
from teams import ask, lookup, transfer


def agent(name, *script, **fields):
    fields.setdefault("model", ScriptedModel(script or ["ok"] * 3))
    return LlmAgent(name=name, description="Does a job.", **fields)


def warned(root, **options):
    return "\n".join(team_map(root, **options).warnings)


async def run(root):
    chat = Conversation(root)
    with suppress(KeyError, ValueError):
        await chat.say("go")
    return chat.trace


def office(instruction, **options):
    children = [agent(name, **options) for name in ("research", "copy_writer")]
    return agent("boss", instruction=instruction, sub_agents=children)


@pytest.mark.parametrize(
    "instruction",
    [
        "Ask research. When it reports back, tell the user.",
        "1. Delegate the question to `research`.\n2. Once it reports back, present its findings.",
        "When the research agent reports back, thank the user.",
        "Ask research, then ask copy_writer, then combine their answers.",
        "Delegate to research and to the copy writer, then\n  combine their responses.",
        "Summarize the results from the sub-agents.",
    ],
)
def test_a_parent_that_waits_for_a_sub_agent(instruction):
    said = warned(office(instruction))
    assert said.startswith("Does boss expect") and "research" in said and "lesson 03" in said
    assert warned(office(instruction, mode="single_turn")) == ""


@pytest.mark.parametrize(
    "instruction",
    [
        "Transfer questions of fact to research, and requests for prose to copy_writer.",
        "1. research: facts\n2. copy_writer: prose",
        "If it is a fact, ask research. If it is prose, then ask copy_writer.",
        "Ask the user for their research topic, then summarise their answer.",
        "Greet the user, then transfer to research.",
        "Ask the user what they need. Use their answer to choose research or copy_writer.",
        "Send facts to research. Ask the user for a topic, and wait for their reply.",
        "Transfer to research. Do not summarize its output.",
        "Transfer to copy_writer to draft and present the results.",
        "Use lookup, and present the result. Send anything else to research.",
        "Hand questions to `research`. Answer in `markdown`.",
        "Use the `transfer_to_agent` tool. Call `get_time` first.",
        "If the user asks how long to wait for research, transfer to research.",
        "Route facts to research. Customers often ask when research answers are due.",
        "Once the research is done the paper ships. Questions of fact: transfer to research.",
        "1. Use research for facts.\n2. Use copy_writer for prose.",
        "Set route to `human_agent` in your reply if the user is angry.",
        "Delegate to CopyWriter. Hand the rest to a human agent.",
        "Send facts to research. Then route prose to copy_writer.",
        "Step 1: Call research for facts.\nStep 2: Call copy_writer for prose.",
        "Once research has answered, the conversation is over.",
        "Ask research questions of the guests, then combine their answers.",
        "Transfer facts to research and prose to copy_writer. Ask both users, and merge "
        "their answers.",
        "Transfer to research or to copy_writer. Never combine their answers.",
        "Transfer the money to PayPal. Escalate outages to PagerDuty.",
        "Transfer from checking_account to `savings_account`.",
        "Use the user_agent header.",
    ],
)
def test_an_instruction_that_only_routes(instruction):
    assert warned(office(instruction)) == ""


def test_it_may_be_a_tool_that_reports_back():
    root = office("Transfer facts to research, and use lookup. When it reports back, say so.")
    root.tools = [lookup]
    assert warned(root) == ""


@pytest.mark.parametrize(
    "row",
    [
        "please send me item 17,research\n",
        "Ask research, when it reports back combine their answers. ",
        "transfer to agent_{}_agent, ",
        "Transfer to agent_{}_agent. ",
        "{{key{}?}} ",
        "*",
        " \n",
    ],
)
def test_a_long_instruction_is_read_quickly(row):
    text = "".join(row.format(number) for number in range(100_000 // len(row)))
    root = office(text)
    root.sub_agents[0].instruction = text
    start = time.process_time()
    team_map(root)
    assert time.process_time() - start < 3


@pytest.mark.parametrize(
    ("told", "comes_back"),
    [
        ("When you are done, hand the conversation back to boss.", True),
        ("Do not guess, and transfer to boss when you are done.", True),
        ("Call transfer_to_agent at the end.", True),
        ("Research wire transfer fees.", False),
        ("Never transfer back to boss.", False),
    ],
)
def test_a_child_that_is_told_to_come_back_may(told, comes_back):
    root = office("Ask research. When it reports back, tell the user.")
    root.sub_agents[0].instruction = told
    assert (warned(root) == "") == comes_back


def test_a_pipeline_is_not_told_to_take_a_mode():
    guarded = agent("kid", tools=[FunctionTool(lookup, require_confirmation=True)])
    flow = SequentialAgent(name="flow", description="Runs.", sub_agents=[guarded])
    said = warned(agent("boss", tools=[AgentTool(flow)]))
    assert "asks to confirm" in said and "mode=" not in said


@pytest.mark.parametrize(
    ("instruction", "name"),
    [
        ("Hand questions to `research_agent`.", "research_agent"),
        ("Use the BillingAgent for invoices.", "BillingAgent"),
        ("Transfer complaints to the `support` agent.", "support"),
    ],
)
def test_an_agent_that_is_not_there(instruction, name):
    assert f"the team has no {name}," in warned(office(instruction))


def intake(**fields):
    return agent("intake", transfer("review"), "ok", instruction="Transfer to review.", **fields)


def desk(child, *others, **fields):
    return agent("desk", transfer(child.name), sub_agents=[child, *others], **fields)


@pytest.mark.parametrize(
    "build",
    [
        lambda: desk(intake(), agent("review")),
        lambda: desk(intake(), tools=[AgentTool(agent("review"))]),
        lambda: desk(intake(), agent("review", mode="single_turn")),
        lambda: intake(sub_agents=[agent("review")]),
        lambda: intake(sub_agents=[agent("other")], tools=[AgentTool(agent("review"))]),
        lambda: agent("review", ask("intake"), "ok", tools=[AgentTool(intake())]),
        lambda: SequentialAgent(name="flow", sub_agents=[intake(), agent("review")]),
        lambda: SequentialAgent(
            name="flow", sub_agents=[intake(tools=[transfer_to_agent]), agent("review")]
        ),
    ],
)
async def test_a_transfer_is_warned_of_just_when_it_fails(build):
    errors = (await run(build())).of_kind("error", "refused")
    assert ("does not let it transfer to review" in warned(build())) == bool(errors)


@pytest.mark.parametrize(
    "instruction",
    ["Delegate to savings.", "If the user wants to transfer to savings, call savings."],
)
def test_an_agent_tool_that_is_only_named(instruction):
    assert warned(agent("desk", instruction=instruction, tools=[AgentTool(agent("savings"))])) == ""


def reader(**fields):
    return agent("reader", instruction="Judge {draft}.", **fields)


def writer(name="writer"):
    return agent(name, output_key="draft")


def note(tool_context):
    tool_context.state["draft"] = "x"


def jot(callback_context, **_):
    note(callback_context)


def node_note(ctx):
    note(ctx)


def flow(*steps, **fields):
    return SequentialAgent(name="flow", sub_agents=list(steps), **fields)


@pytest.mark.parametrize(
    "build",
    [
        reader,
        lambda: agent("reader", instruction="{draft}", output_key="draft", tools=[lookup]),
        lambda: agent("reader", instruction="{draft}", sub_agents=[writer()]),
        lambda: agent("reader", instruction="{draft?}"),
        lambda: SequentialAgent(name="flow", sub_agents=[writer(), reader()]),
        lambda: SequentialAgent(name="flow", sub_agents=[reader(), writer()]),
        lambda: LoopAgent(name="flow", sub_agents=[reader(), writer()], max_iterations=1),
        lambda: SequentialAgent(
            name="flow", sub_agents=[ParallelAgent(name="fan", sub_agents=[reader()]), writer()]
        ),
        lambda: ParallelAgent(name="fan", sub_agents=[reader(), writer()]),
        lambda: Workflow(name="flow", edges=[(START, writer(), reader())]),
        lambda: Workflow(name="flow", edges=[(START, reader(), writer())]),
        lambda: reader(before_agent_callback=jot),
        lambda: reader(before_model_callback=jot),
        lambda: reader(tools=[note]),
        lambda: reader(sub_agents=[agent("kid", before_agent_callback=jot)]),
        lambda: flow(reader(), before_agent_callback=jot),
        lambda: flow(reader(), after_agent_callback=jot),
        lambda: flow(agent("a", after_agent_callback=jot), reader()),
        lambda: flow(reader(), agent("a", tools=[note])),
        lambda: desk(reader(), before_model_callback=jot),
        lambda: desk(reader(after_agent_callback=jot)),
        lambda: ParallelAgent(
            name="fan", sub_agents=[agent("a", before_agent_callback=jot), reader()]
        ),
        lambda: Workflow(name="graph", edges=[(START, node_note, reader())]),
        lambda: Workflow(name="graph", edges=[(START, reader(), node_note)]),
        lambda: Workflow(name="graph", edges=[(START, flow(reader()), node_note)]),
        lambda: SequentialAgent(
            name="flow", sub_agents=[agent("a", ("note", {}), "ok", tools=[note]), reader()]
        ),
    ],
)
async def test_a_key_is_warned_of_just_when_the_run_fails_on_it(build):
    errors = (await run(build())).of_kind("error")
    assert ("{draft}" in warned(build())) == any("KeyError" in step.text for step in errors)
    assert warned(build(), state={"draft": ""}) == warned(build(), state="draft") == ""


def test_a_remote_agent_writes_no_key():
    far = RemoteA2aAgent(name="far", agent_card="http://127.0.0.1:1/never-fetched")
    assert "reads {draft}" in warned(flow(far, reader()))


def test_a_child_that_is_attached_twice():
    kid = agent("kid")
    said = team_map(agent("boss", sub_agents=[kid], tools=[AgentTool(kid)])).warnings
    assert len(said) == 1 and said[0].startswith("kid is both a sub-agent and an AgentTool")


def test_one_key_in_two_branches():
    def fan(*steps):
        return Workflow(name="fan", edges=[(START, steps, JoinNode(name="all"))])

    for root in (
        ParallelAgent(name="fan", sub_agents=[writer("a"), writer("b")]),
        fan(writer("a"), writer("b")),
    ):
        assert warned(root).startswith("a and b run in parallel with the same output_key, draft")
    chain = SequentialAgent(name="chain", sub_agents=[writer("a"), writer("b")])
    assert warned(ParallelAgent(name="fan", sub_agents=[chain, agent("c")])) == ""
    routed = [(START, lookup, {"x": writer("a"), "y": writer("b")})]
    assert warned(Workflow(name="either", edges=routed)) == ""


@pytest.mark.parametrize("kind", [SequentialAgent, LoopAgent, Workflow])
async def test_exit_loop_is_warned_of_just_when_it_stops_nothing(kind):
    steps = [agent("a", ("exit_loop", {}), tools=[exit_loop]), agent("b")]
    attached = {"edges": [(START, *steps)]} if kind is Workflow else {"sub_agents": steps}
    root = kind(name="flow", **attached)
    assert ("exit_loop" in warned(root)) == ("b" in (await run(root)).by_agent())


class Slow(BaseAgent):
    has_finished: bool = False

    async def _run_async_impl(self, ctx):
        await asyncio.sleep(0.3)
        self.has_finished = True
        yield Event(author=self.name)


@pytest.mark.parametrize("is_a_branch", [True, False])
async def test_exit_loop_stops_a_parallel_agent_only_from_one_of_its_children(is_a_branch):
    fast = agent("fast", ("exit_loop", {}), tools=[exit_loop])
    slow = Slow(name="slow")
    root = ParallelAgent(name="race", sub_agents=[fast if is_a_branch else flow(fast), slow])
    await run(root)
    assert ("exit_loop" in warned(root)) == slow.has_finished != is_a_branch


def caller():
    return agent("mid", ask("kid"), "ok", sub_agents=[agent("kid", mode="single_turn")])


@pytest.mark.parametrize(
    "build",
    [
        caller,
        lambda: flow(caller()),
        lambda: flow(desk(caller())),
        lambda: ParallelAgent(name="fan", sub_agents=[caller()]),
        lambda: LoopAgent(name="loop", sub_agents=[caller()], max_iterations=1),
        lambda: desk(flow(caller(), description="Runs.")),
        lambda: Workflow(name="graph", edges=[(START, flow(caller()))]),
        lambda: agent("boss", ask("flow"), "ok", tools=[AgentTool(flow(caller()))]),
        lambda: flow(agent("boss", ask("mid"), "ok", tools=[AgentTool(caller())])),
    ],
)
async def test_a_single_turn_child_is_warned_of_just_when_it_fails(build):
    has_failed = any("_enqueue_event" in step.text for step in (await run(build())).steps)
    assert ("kid is a single_turn child" in warned(build())) == has_failed


@pytest.mark.parametrize("mode", [None, "single_turn"])
async def test_a_confirmation_is_warned_of_just_when_the_user_is_not_asked(mode):
    tool = FunctionTool(lookup, require_confirmation=True)
    kid = agent("kid", ("lookup", {}), "ok", tools=[tool], mode=mode)
    attached = {"sub_agents": [kid]} if mode else {"tools": [AgentTool(kid)]}
    root = agent("boss", ask("kid"), "ok", **attached)
    assert ("kid asks to confirm lookup" in warned(root)) != bool(
        (await run(root)).of_kind("pause")
    )


def with_a_task(**options):
    return agent(
        "mid", ask("job"), "ok", sub_agents=[agent("job", "Well?", mode="task")], **options
    )


@pytest.mark.parametrize(
    "build",
    [
        with_a_task,
        lambda: SequentialAgent(name="flow", sub_agents=[with_a_task()]),
        lambda: ParallelAgent(name="flow", sub_agents=[with_a_task()]),
        lambda: Workflow(name="flow", edges=[(START, with_a_task())]),
        lambda: Workflow(name="flow", edges=[(START, with_a_task(mode="chat"))]),
        lambda: agent("boss", ask("mid"), "ok", sub_agents=[with_a_task(mode="single_turn")]),
        lambda: agent("boss", ask("mid"), "ok", sub_agents=[with_a_task(mode="task")]),
        lambda: agent("boss", ask("mid"), "ok", tools=[AgentTool(with_a_task())]),
    ],
)
async def test_a_task_is_warned_of_just_when_it_cannot_ask_the_user(build):
    said, trace = warned(build()), await run(build())
    assert ("never starts" in said) == ("job" not in trace.by_agent())
    assert ("job" in said) == (trace.speaker != "job")


@pytest.mark.parametrize(
    ("fields", "is_warned"),
    [
        (lambda: {"tools": [google_search, lookup]}, True),
        (lambda: {"tools": [google_search], "sub_agents": [agent("kid")]}, True),
        (lambda: {"code_executor": BuiltInCodeExecutor(), "tools": [lookup]}, True),
        (lambda: {"code_executor": BuiltInCodeExecutor(), "sub_agents": [agent("kid")]}, True),
        (lambda: {"code_executor": BuiltInCodeExecutor()}, False),
        (lambda: {"tools": [google_search]}, False),
        (lambda: {"sub_agents": [agent("kid", tools=[google_search], mode="single_turn")]}, False),
    ],
)
def test_a_built_in_beside_functions(fields, is_warned):
    assert ("not Gemini 3" in warned(agent("a", model="gemini-2.5-flash", **fields()))) == is_warned
    assert warned(agent("a", model="gemini-flash-latest", **fields())) == ""


def test_one_agent_in_two_workflows_is_no_namesake():
    shared = agent("kid")
    first, second = (Workflow(name=name, edges=[(START, shared)]) for name in ("a", "b"))
    assert warned(Workflow(name="flow", edges=[(START, first, second)])) == ""


@pytest.mark.parametrize("default", [LlmAgent.DEFAULT_MODEL, "gemini-2.5-pro"])
@pytest.mark.parametrize("model", [LlmAgent.DEFAULT_MODEL, "gemini-2.5-pro"])
def test_a_tool_need_not_name_the_model_that_it_gets_anyway(default, model, monkeypatch):
    monkeypatch.setattr(LlmAgent, "_default_model", default)
    kid = LlmAgent(name="kid", description="Does a job.")
    said = warned(agent("boss", model=model, tools=[AgentTool(kid)]))
    assert ("has no model=" in said) == (model != default)
