"""What the notes say is held to a run. So is each team that results from following advice."""

import pytest
from google.adk.agents import LlmAgent, ParallelAgent, SequentialAgent
from google.adk.tools import AgentTool, FunctionTool, LongRunningFunctionTool, google_search
from google.adk.workflow import START, Workflow

from adk_lessons import Conversation, team_map
from teams import PlainRunner, answer, ask, finish, last_call, lookup, transfer
from teams import agent as scripted

AS_A_TOOL = "from sub_agents to tools, as an AgentTool"


def agent(name, *script, **fields):
    return scripted(name, *script, description="Does a job.", **fields)


def flow(*steps):
    return SequentialAgent(name="flow", description="Runs.", sub_agents=list(steps))


def kid(**fields):
    return agent("kid", "the answer", **fields)


def payer(**fields):
    tool = FunctionTool(lookup, require_confirmation=True)
    return agent("kid", ("lookup", {"q": "it"}), "the answer", tools=[tool], **fields)


def hands_to(child, **fields):
    return agent("boss", transfer(child.name), "done", sub_agents=[child], **fields)


def calls(child, **fields):
    """A parent that calls a child: by its mode if it has one, or else as an AgentTool."""
    has_a_mode = getattr(child, "mode", None)
    attached = {"sub_agents": [child]} if has_a_mode else {"tools": [AgentTool(child)]}
    return agent("boss", ask(child.name), "done", **attached, **fields)


# Where a parent can stand. Each takes a function that builds the parent.
PLACES = {
    "root": lambda boss: boss(),
    "sub-agent": lambda boss: agent("top", transfer("boss"), sub_agents=[boss()]),
    "AgentTool": lambda boss: agent("top", ask("boss"), "ok", tools=[AgentTool(boss())]),
    "single_turn": lambda boss: agent(
        "top", ask("boss"), "ok", sub_agents=[boss(mode="single_turn")]
    ),
    "task": lambda boss: agent("top", ask("boss"), "ok", sub_agents=[boss(mode="task")]),
    "sequence": lambda boss: flow(boss()),
    "parallel": lambda boss: ParallelAgent(name="fan", sub_agents=[boss()]),
    "workflow": lambda boss: Workflow(name="graph", edges=[(START, boss())]),
}


def placed(place, parent, child):
    return PLACES[place](lambda **fields: parent(child, **fields))


def advice_for(root):
    found = team_map(root)
    return " ".join(found.warnings + found.notes)


async def run(root, *messages):
    """Runs a team that must have no warning and no error, and confirms whatever it asks."""
    assert team_map(root).warnings == []
    chat = Conversation(root)
    for message in messages or ["go"]:
        await chat.say(message)
    if chat.awaits_confirmation:
        await chat.confirm()
    assert not chat.trace.of_kind("error")
    return chat.trace


def callers(trace):
    return [call.agent for call in trace.model_calls if call.agent != "top"]


def has_the_answer(trace):
    """Whether the parent was called again, with the child's answer."""
    results = [step.text for step in trace.of_kind("result") if step.receiver == "boss"]
    return callers(trace)[-1] == "boss" and any("the answer" in text for text in results)


def has_used_its_tool(trace):
    return any("found it" in step.text for step in trace.steps)


@pytest.mark.parametrize("place", PLACES)
async def test_the_note_is_true_and_its_advice_works_wherever_the_parent_is(place):
    root = placed(place, hands_to, kid())
    note = team_map(root).notes[-1]
    assert note.startswith("boss can transfer to kid.") and AS_A_TOOL in note
    assert "boss is not called again" in note and callers(await run(root)) == ["boss", "kid"]
    assert has_the_answer(await run(placed(place, calls, kid())))


async def test_a_parent_is_called_again_if_a_child_transfers_back():
    root = hands_to(agent("kid", transfer("boss")))
    assert "unless an agent transfers back" in advice_for(root)
    assert callers(await run(root)) == ["boss", "kid", "boss"]


def test_a_note_is_for_each_parent_of_a_plain_sub_agent_and_no_other():
    called = [agent("job", mode="task"), agent("once", mode="single_turn")]
    root = agent("top", instruction="まとめて", sub_agents=[hands_to(kid()), *called])
    first, second = team_map(root).notes
    assert first.startswith("top can transfer to boss.") and second.startswith("boss can")
    assert team_map(flow(calls(kid()))).notes == []


def test_a_notebook_shows_the_notes_under_the_picture(monkeypatch):
    shown = []
    monkeypatch.setattr("IPython.display.display", lambda *things, **_: shown.extend(things))
    found = team_map(hands_to(kid()))
    found._ipython_display_()
    picture, note = shown
    assert "text/vnd.mermaid" in picture and note.text == f"Note: {found.notes[0]}"


async def test_a_pipeline_can_become_an_agent_tool():
    assert "In flow, each LlmAgent then needs a model." in advice_for(hands_to(flow(kid())))
    assert has_the_answer(await run(calls(flow(kid()))))


@pytest.mark.parametrize(
    "child",
    [
        payer,
        lambda: kid(tools=[LongRunningFunctionTool(lookup)]),
        lambda: kid(sub_agents=[agent("job", mode="task")], rerun_on_resume=True),
        lambda: flow(payer()),
        lambda: flow(agent("mid", sub_agents=[kid(mode="single_turn")])),
    ],
)
def test_a_child_that_would_break_in_an_agent_tool_is_not_sent_there(child):
    said = advice_for(hands_to(child(), instruction=f"When {child().name} reports back, say so."))
    assert f"Do not put {child().name} in an AgentTool" in said and AS_A_TOOL not in said


@pytest.mark.parametrize("parent", [hands_to, calls])
@pytest.mark.parametrize("place", PLACES)
async def test_single_turn_is_advised_for_a_confirmation_only_where_it_works(place, parent):
    is_advised = 'mode="single_turn"' in advice_for(placed(place, parent, payer()))
    assert is_advised == (place not in ("AgentTool", "sequence", "parallel"))
    if is_advised:
        trace = await run(placed(place, calls, payer(mode="single_turn")))
        assert has_used_its_tool(trace) and has_the_answer(trace)


async def test_a_single_turn_child_can_wait_for_a_long_running_tool():
    def approve():
        """Ask a person."""

    def waiter(**fields):
        tools = [LongRunningFunctionTool(approve)]
        return agent("kid", ("approve", {}), "the answer", tools=tools, **fields)

    assert 'mode="single_turn"' in advice_for(hands_to(waiter()))
    chat = PlainRunner(calls(waiter(mode="single_turn")))
    await chat.say("go")
    await chat.say(answer(last_call(chat), {"approved": True}))
    assert has_the_answer(chat.trace)


def test_a_child_with_two_callers_is_not_told_to_take_two_parents():
    shared = payer()
    callers = [agent(name, tools=[AgentTool(shared)]) for name in ("a", "b")]
    assert "single_turn" not in " ".join(team_map(agent("top", sub_agents=callers)).warnings)


async def test_a_confirmation_below_a_pipeline_moves_out_of_the_agent_tool():
    assert "Give the tool to an agent that is not inside" in advice_for(flow(calls(payer())))
    assert has_used_its_tool(await run(flow(payer())))


@pytest.mark.parametrize(
    ("place", "mode"),
    [
        *[(place, "task") for place in ("sequence", "parallel", "workflow", "single_turn")],
        *[(place, "single_turn") for place in ("sequence", "parallel")],
    ],
)
async def test_a_child_whose_mode_cannot_work_loses_it(place, mode):
    said = advice_for(placed(place, calls, kid(mode=mode)))
    assert f"remove the mode of kid, and move it {AS_A_TOOL}" in said
    assert has_the_answer(await run(placed(place, calls, kid())))

    said = advice_for(placed(place, calls, payer(mode=mode)))
    assert "move whatever waits for the user from kid to its parent. Then remove" in said

    def boss(**fields):
        tools = [FunctionTool(lookup, require_confirmation=True), AgentTool(kid())]
        return agent("boss", ("lookup", {"q": "it"}), ask("kid"), "done", tools=tools, **fields)

    trace = await run(PLACES[place](boss))
    assert has_used_its_tool(trace) and has_the_answer(trace)


@pytest.mark.parametrize("place", ["AgentTool", "single_turn"])
async def test_a_task_that_cannot_ask_moves_to_the_root(place):
    said = advice_for(placed(place, calls, kid(mode="task")))
    assert "move the task to the sub_agents of top, and give that agent rerun_on_resume" in said
    task = agent("kid", "Which?", finish("the answer"), mode="task")
    root = calls(task, rerun_on_resume=True)
    assert has_the_answer(await run(root, "go", "This one."))


async def test_a_parent_that_was_transferred_to_can_start_its_task():
    def team(**fields):
        boss = calls(agent("kid", finish("the answer"), mode="task"), **fields)
        return agent("top", transfer("boss"), sub_agents=[boss])

    assert "Give boss rerun_on_resume=True" in advice_for(team())
    assert has_the_answer(await run(team(rerun_on_resume=True)))


async def test_a_transfer_to_ones_own_tool_becomes_a_call():
    said = advice_for(calls(kid(), instruction="Transfer to kid."))
    assert "Tell it to call kid as a tool" in said
    assert has_the_answer(await run(calls(kid(), instruction="Call kid.")))


async def test_a_key_becomes_optional():
    assert "make it optional: {topic?}" in advice_for(kid(instruction="On {topic}."))
    assert callers(await run(kid(instruction="On {topic?}."))) == ["kid"]


async def test_all_branches_but_one_get_another_key():
    def team(key):
        branches = [agent("a", "A", output_key="draft"), agent("b", "B", output_key=key)]
        return flow(ParallelAgent(name="fan", sub_agents=branches), kid(instruction="On {draft}."))

    assert "Give each of them its own key" in advice_for(team("draft"))
    assert "On A." in (await run(team("other"))).sent_to("kid").instruction


async def test_a_built_in_search_moves_to_an_agent_tool():
    old = "gemini-2.5-flash"
    mixed = LlmAgent(name="boss", model=old, tools=[google_search, lookup])
    assert "give google_search to an AgentTool child" in advice_for(mixed)
    searcher = LlmAgent(name="kid", description="Searches.", model=old, tools=[google_search])
    root = LlmAgent(name="boss", model=old, tools=[AgentTool(searcher), lookup])
    chat = Conversation(root, offline=True)
    await chat.say("Search.", to="kid")
    assert team_map(root).warnings == [] and callers(chat.trace) == ["boss", "kid", "boss"]
