"""Each rule: a team that it warns of, a sound twin that it does not, and what a run then does."""

from contextlib import suppress

import pytest
from google.adk.agents import LlmAgent, LoopAgent, ParallelAgent, SequentialAgent
from google.adk.code_executors import BuiltInCodeExecutor
from google.adk.tools import AgentTool, FunctionTool, exit_loop, google_search
from google.adk.workflow import START, JoinNode, Workflow

from adk_lessons import Conversation, ScriptedModel, team_map
from teams import ask, lookup


def agent(name, *script, **fields):
    fields.setdefault("model", ScriptedModel(script or ["ok"] * 3))
    return LlmAgent(name=name, description="Does a job.", **fields)


def warned(root, **options):
    return "\n".join(team_map(root, **options).warnings)


async def run(root):
    chat = Conversation(root)
    with suppress(KeyError):
        await chat.say("go")
    return chat.trace


def office(instruction, **options):
    children = [agent(name, **options) for name in ("research", "copy_writer")]
    return agent("boss", instruction=instruction, sub_agents=children)


@pytest.mark.parametrize(
    "instruction",
    [
        "1. Delegate the question to research.\n2. When it returns, present its findings.",
        "Ask research. When it reports back, tell the user.",
        "Ask research, then ask copy_writer.",
        "First, call `research`.\nThen, call **copy_writer**.",
        "Wait for the research agent before you answer.",
        "Summarize the results from the sub-agents.",
        "Present research's findings to the user.",
        "Call 'research' and summarise the results.",
        "Delegate to research and to the copy writer, then\n  combine their responses.",
        "After research has finished, write a summary.",
        "Use research to get the facts, then present them to the user in a table.",
        "Step 1: Call research.\nStep 2: Call copy_writer.",
        "Ask research for sources. Based on its response, decide whether to publish.",
        "When the research agent returns, thank the user.",
        "First get facts from research. Pass those facts to copy_writer.",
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
    ],
)
def test_an_instruction_that_only_routes(instruction):
    assert warned(office(instruction)) == ""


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
        ("Transfer complaints to `support`.", "support"),
    ],
)
def test_an_agent_that_is_not_there(instruction, name):
    assert f"the team has no {name}," in warned(office(instruction))


def reader():
    return agent("reader", instruction="Judge {draft}.")


def writer(name="writer"):
    return agent(name, output_key="draft")


def note(tool_context):
    tool_context.state["draft"] = "x"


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
        lambda: agent("reader", instruction="{draft}", before_agent_callback=lambda c: note(c)),
        lambda: SequentialAgent(
            name="flow", sub_agents=[agent("a", ("note", {}), "ok", tools=[note]), reader()]
        ),
    ],
)
async def test_a_key_is_warned_of_just_when_the_run_fails_on_it(build):
    errors = (await run(build())).of_kind("error")
    assert ("{draft}" in warned(build())) == any("KeyError" in step.text for step in errors)
    assert warned(build(), state={"draft": ""}) == ""


def test_a_child_that_is_attached_twice():
    kid = agent("kid")
    said = team_map(agent("boss", sub_agents=[kid], tools=[AgentTool(kid)])).warnings
    assert len(said) == 1 and said[0].startswith("kid is both a sub-agent and an agent tool")


def test_one_key_in_two_branches():
    def fan(*steps):
        return Workflow(name="fan", edges=[(START, steps, JoinNode(name="all"))])

    for root in (
        ParallelAgent(name="fan", sub_agents=[writer("a"), writer("b")]),
        fan(writer("a"), writer("b")),
    ):
        assert warned(root).startswith("a and b run side by side with the same output_key, draft")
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


def test_a_tool_need_not_name_the_model_that_it_gets_anyway():
    kid = LlmAgent(name="kid", description="Does a job.")
    assert warned(agent("boss", model=LlmAgent.DEFAULT_MODEL, tools=[AgentTool(kid)])) == ""
