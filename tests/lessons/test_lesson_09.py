"""What lesson 09 and the reference page say about workflows.

test_adk_behaviour.py pins more of these rules, in the tests whose names have 09.
"""

import asyncio
import os
import re
import subprocess
import sys

import pytest
from google.adk.agents import LoopAgent, ParallelAgent, SequentialAgent
from google.adk.events import Event
from google.adk.tools import AgentTool, exit_loop
from google.adk.workflow import DEFAULT_ROUTE, Workflow
from google.genai import types

from adk_lessons import Conversation
from adk_lessons.course.copies import LESSONS
from claims import (
    Claim,
    assert_it_fails_after_its_edit,
    assert_it_holds,
    authors,
    each_of,
    reference_code,
    revealed_answers,
    run_with,
    variables_after,
)
from lesson_runs import notebook_shell, printed, source_of
from teams import PlainRunner, agent, ask, transfer

BOTH = "Find me a train and a hotel in Kyoto."
SWAPPED = '"START", transport, hotels)', '"START", hotels, transport)'
ONLY_A_STRING = 'Event(message=f"{trains} {node_input}")', 'f"{trains} {node_input}"'


def asked(chat):
    return [call.agent for call in chat.trace.model_calls]


def last_reply(chat):
    return chat.trace.of_kind("reply")[-1].text


CLAIMS = [
    Claim(
        9,
        "`hotels` received only the answer of `transport`",
        "hotels-request",
        lambda v: v.history == [v.first_chat.trace.of_kind("output")[0].text],
        SWAPPED,
    ),
    Claim(
        9,
        "`hotels` has to ask for the city",
        "first-run",
        lambda v: last_reply(v.first_chat).startswith("Which city"),
        ("transport, hotels)", "hotels)"),
    ),
    Claim(
        9,
        "Now `hotels` knows the city, and the reply has both answers",
        "functions",
        lambda v: "Nozomi" in last_reply(v.chat) and "Maple Inn" in last_reply(v.chat),
        ("return ctx.user_content.parts[0].text", "return node_input"),
    ),
    Claim(
        9,
        "They print each agent's answer and each message",
        "runner",
        lambda v: authors(v.out) == ["transport", "hotels", "trip"],
        ONLY_A_STRING,
    ),
    Claim(
        9,
        "both receive the same input",
        "parallel",
        lambda v: all(
            v.chat.trace.sent_to(name, 0).history[0].text == BOTH
            for name in ("transport", "hotels")
        ),
        ('(transport, hotels), JoinNode(name="join"), combine', "transport, hotels"),
    ),
    Claim(
        9,
        "Only the specialists make model calls",
        "parallel",
        lambda v: set(asked(v.chat)) == {"transport", "hotels"},
        ('"join"), combine', '"join"), combine, LlmAgent(name="desk")'),
    ),
    Claim(
        9,
        "`transport` ran, and `hotels` did not",
        "route",
        lambda v: set(asked(v.chat)) == {"transport"} and "Hikari" in last_reply(v.chat),
        ('if "train" in', 'if "bus" in'),
    ),
]


@each_of(CLAIMS)
def test_the_claim_is_in_the_lesson_and_holds(claim):
    assert_it_holds(claim)


@each_of(CLAIMS)
def test_the_claim_fails_when_its_workflow_is_broken(claim):
    assert_it_fails_after_its_edit(claim)


def test_the_prose_follows_from_the_revealed_answer():
    assert revealed_answers(9) == ["no"]


@pytest.mark.parametrize(
    "message", ["When does the next shinkansen leave?", "Hello", "Find me a train to Osaka."]
)
def test_a_learners_own_words_earn_no_false_verdict(message):
    said = printed(run_with(9, {BOTH: message}, "reveal")[-1])
    assert "The answer is: no." in said or "Nothing is judged" in said


def test_the_answer_is_read_from_the_run():
    said = printed(run_with(9, dict([SWAPPED]), "reveal")[-1])
    assert "The answer is: no." not in said


def test_what_the_lesson_suggests_trying():
    assert authors(variables_after(9, "runner", ONLY_A_STRING).out) == ["transport", "hotels"]
    assert set(asked(variables_after(9, "parallel", (BOTH, "Hello")).chat)) == {
        "transport",
        "hotels",
    }
    chat = variables_after(9, "route", ("a train to Osaka", "a hotel in Osaka")).chat
    assert set(asked(chat)) == {"hotels"} and "Canal House" in last_reply(chat)


def solution(name):
    return (LESSONS / "solutions" / f"{name}.py").read_text(encoding="utf-8")


def cell_up_to_its_run(cell_id):
    return source_of(9, cell_id).partition("\nchat = ")[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "message", "last_line"),
    [
        (lambda: cell_up_to_its_run("functions"), BOTH, r"\[trip\]: .*Nozomi.*Maple Inn"),
        (lambda: cell_up_to_its_run("parallel"), BOTH, r"\[trip\]: .*Nozomi.*Maple Inn"),
        (lambda: cell_up_to_its_run("route"), BOTH, r"\[transport\]: .*Nozomi"),
        (
            lambda: solution("weather_then_sights"),
            "The weather and sights in Kyoto?",
            "sunny.*Inari",
        ),
        (lambda: solution("route_by_weather"), "The weather and sights in Kyoto?", "Inari"),
        (lambda: reference_code("Loops in a workflow")[0], "Where to?", "Go to Osaka"),
        (lambda: cell_up_to_its_run("functions").replace(*ONLY_A_STRING), BOTH, r"\[hotels\]: "),
    ],
    ids=["sequence", "parallel", "route", "solution 1", "solution 2", "loop", "only a string"],
)
def test_adk_run_shows_the_answer(code, message, last_line, tmp_path):
    source = source_of(9, "setup", "team", "day-agents") + "\n" + code()
    (tmp_path / "trip").mkdir()
    (tmp_path / "trip" / "agent.py").write_text(source, encoding="utf-8")
    command = [sys.executable, "-m", "google.adk.cli", "run", "trip", message]
    folders = os.pathsep.join([str(LESSONS), str(LESSONS.parent)])
    env = os.environ | {"PYTHONPATH": folders, "HOME": str(tmp_path)}
    said = subprocess.check_output(command, cwd=tmp_path, env=env, encoding="utf-8", input="")
    assert re.search(last_line, re.findall(r"^\[\w+\]: .*", said, re.M)[-1])


def reply_of_the_reference(title, message, edit=("", "")):
    """The replies to the same message in two turns."""
    (code,) = reference_code(title)
    with notebook_shell() as shell:
        shell.run(source_of(9, "setup", "team", "day-agents"))
        shell.run(code.replace(*edit) + "chat = Conversation(root_agent)")
        for _ in range(2):
            shell.run(f"await chat.say({message!r}, draw=False)")
        return [(step.sender, step.text) for step in shell.user_ns["chat"].trace.of_kind("reply")]


def test_the_references_workflow_is_a_tool_without_an_input_schema():
    sender, text = reply_of_the_reference("Use a workflow as a tool", BOTH)[0]
    assert sender == "desk" and "Nozomi" in text and "Maple Inn" in text


@pytest.mark.parametrize(("tries", "reply"), [(2, "Go to Osaka."), (1, "Take an umbrella.")])
def test_the_references_loop_ends_and_counts_again_in_each_turn(tries, reply):
    edit = "MAX_TRIES = 2", f"MAX_TRIES = {tries}"
    assert reply_of_the_reference("Loops in a workflow", "Go.", edit) == [("tell_user", reply)] * 2


def flow(*nodes, **fields):
    return Workflow(name="flow", edges=[("START", *nodes)], **fields)


async def chat_with(root, *messages):
    chat = Conversation(root)
    for message in messages or ["hi"]:
        await chat.say(message)
    return chat


@pytest.mark.parametrize(
    ("returned", "is_output", "is_text"),
    [
        ("X", True, False),
        ({"x": 1}, True, False),
        (Event(output="X"), True, False),
        (Event(message="X"), False, True),
        (types.ModelContent("X"), False, True),
    ],
)
async def test_what_a_function_returns_is_an_output_or_text(returned, is_output, is_text):
    inputs = []

    def first():
        return returned

    def second(node_input):
        inputs.append(node_input)

    await (chat := PlainRunner(flow(first, second), plugins=[])).say("hi")
    assert (inputs != [None]) == is_output
    assert any(event.content for event in chat.yielded) == is_text  # What adk run prints.


async def test_without_an_annotation_the_first_function_gets_a_content():
    seen = []

    def first(node_input):
        seen.append((isinstance(node_input, types.Content), "train" in node_input))

    await chat_with(flow(first), "train")
    assert seen == [(True, False)]


async def test_a_workflow_tool_that_ends_with_a_message_gives_no_result():
    def last():
        return Event(message="X")

    chat = await chat_with(agent("boss", ask("flow"), "ok", tools=[flow(agent("a", "A"), last)]))
    assert not chat.trace.of_kind("result")


def test_a_workflow_tool_needs_an_input_schema_if_adk_cannot_infer_one():
    def first(node_input): ...

    with pytest.raises(ValueError, match="input_schema"):
        agent("boss", tools=[flow(first)])
    agent("boss", tools=[flow(first, input_schema=str)])


@pytest.mark.parametrize("kind", [SequentialAgent, ParallelAgent, LoopAgent])
async def test_only_the_children_of_a_parallel_agent_never_see_each_other(kind):
    children = [agent("a", *["FROM A"] * 4), agent("b", *["FROM B"] * 4)]
    rounds = {"max_iterations": 2} if kind is LoopAgent else {}
    chat = await chat_with(kind(name="flow", sub_agents=children, **rounds), "U1", "U2")
    received = chat.trace.sent_to("b").text
    assert "U1" in received and "U2" in received and "FROM B" in received
    assert ("FROM A" in received) == (kind is not ParallelAgent)
    assert {step.sender for step in chat.trace.of_kind("reply")} == {"a", "b"}


async def test_exit_loop_cancels_the_other_children_of_a_parallel_agent():
    finished = []

    async def slow():
        await asyncio.sleep(1)
        finished.append(True)

    leaver = agent("a", ("exit_loop", {}), tools=[exit_loop])
    worker = agent("b", ("slow", {}), "done", tools=[slow])
    await chat_with(ParallelAgent(name="both", sub_agents=[leaver, worker]))
    assert finished == []


ABOVE_A_PIPELINE = {
    "nothing": lambda steps: steps,
    "AgentTool": lambda steps: agent("top", ask("steps"), "ok", tools=[AgentTool(steps)]),
    "LlmAgent": lambda steps: agent("top", transfer("steps"), sub_agents=[steps]),
    "Workflow": lambda steps: Workflow(name="top", edges=[("START", steps)]),
}


@pytest.mark.parametrize("kind", [SequentialAgent, ParallelAgent, LoopAgent])
@pytest.mark.parametrize("above", ABOVE_A_PIPELINE)
async def test_what_fails_below_a_deprecated_workflow_agent(kind, above):
    def team(parent):
        rounds = {"max_iterations": 1} if kind is LoopAgent else {}
        return ABOVE_A_PIPELINE[above](kind(name="steps", sub_agents=[parent], **rounds))

    child = agent("kid", "FOUND", mode="single_turn")
    chat = await chat_with(team(agent("parent", ask("kid"), "ok", sub_agents=[child])))
    with_a_tool = team(agent("parent", ask("flow"), "ok", tools=[flow(agent("a", "FOUND"))]))
    if above in ("LlmAgent", "Workflow"):
        for each in (chat, await chat_with(with_a_tool)):
            assert "FOUND" in each.trace.sent_to("parent").text
    else:
        assert "Error running sub-agent" in chat.trace.sent_to("parent").text
        with pytest.raises(RuntimeError, match="_event_queue"):
            await chat_with(with_a_tool)


@pytest.mark.parametrize(("key", "models"), [("yes", []), (DEFAULT_ROUTE, ["a"])])
async def test_an_unmatched_route_logs_a_warning_or_takes_the_default(key, models, caplog):
    def choose():
        return Event(route="typo")

    assert asked(await chat_with(flow(choose, {key: agent("a", "A")}))) == models
    assert ("none were matched" in caplog.text) == (not models)


async def test_a_sequence_goes_on_after_a_route():
    def choose():
        return Event(route="b")

    a, b, last = agent("a"), agent("b", "B"), agent("last", "L")
    edges = [("START", choose, {"a": a, "b": b}), (a, last), (b, last)]
    assert asked(await chat_with(Workflow(name="flow", edges=edges))) == ["b", "last"]


async def test_an_agent_that_has_a_parent_stops_a_workflow():
    agent("parent", sub_agents=[child := agent("a", "A")])
    assert asked(await chat_with(flow(child, agent("b", "B")))) == ["a"]


async def test_after_a_node_with_no_output_an_agent_receives_the_users_message():
    inputs = []

    def nothing(node_input):
        inputs.append(node_input)

    def nothing_again(node_input):
        inputs.append(node_input)

    edges = [("START", agent("first", "ONE"), nothing, nothing_again, agent("last", "TWO"))]
    await (chat := Conversation(Workflow(name="steps", edges=edges))).say("MESSAGE")
    assert inputs == ["ONE", None]
    assert [row.text for row in chat.trace.sent_to("last").history] == ["MESSAGE"]


def test_a_later_node_in_chat_mode_is_refused():
    with pytest.raises(ValueError, match="chat"):
        Workflow(name="steps", edges=[("START", agent("first"), agent("last", mode="chat"))])


@pytest.mark.parametrize(
    ("choice", "words"),
    [
        ('Event(route="rain" if node_input == "rain" else "sun")', 'was "The forecast is rain.'),
        ('"rain"', "no node chose a route"),
    ],
)
def test_the_route_exercise_says_what_the_function_got_or_forgot(choice, words):
    attempt = f"""def pick(node_input: str): return {choice}
edges = [("START", weather, pick), (pick, {{"rain": dining, "sun": sights}})]
await check("route_by_weather", Workflow(name="day", edges=edges))"""
    with notebook_shell() as shell:
        shell.run(source_of(9, "setup", "day-agents"))
        assert words in printed(shell.run(attempt))
