"""What lesson 11 and the reference page say about failures.

test_adk_behaviour.py pins more of these rules, in the tests whose names have 11.
"""

import asyncio
import time
from contextlib import suppress

import pytest
from google.adk.agents import RunConfig
from google.adk.agents.invocation_context import LlmCallsLimitExceededError
from google.adk.tools import AgentTool
from google.adk.workflow import NodeTimeoutError

from adk_lessons import Conversation
from adk_lessons.errors import ModelError
from claims import (
    Claim,
    assert_it_fails_after_its_edit,
    assert_it_holds,
    each_of,
    reference_code,
    revealed_answers,
    run_with,
    variables_after,
)
from lesson_runs import source_of
from teams import PlainRunner, agent, ask, attach, boom, finish, lookup, mode_of, transfer


def live(name):
    """The edit that runs the offline model in place of a recording."""
    return f'recorded("{name}", ', "Conversation("


def texts(chat, kind):
    return [step.text for step in chat.trace.of_kind(kind)]


CLAIMS = [
    Claim(
        11,
        "First, here is a run that goes well",
        "follow-up",
        lambda v: texts(v.chat, "delegate")[-1] == "train to Osaka" and not v.chat.trace.gave_up,
        live("follow_up"),
    ),
    Claim(
        11,
        "its model left the time out of the `request` argument",
        "meeting",
        lambda v: (
            "15:00" in v.meeting.trace.sent_to("desk").text
            and texts(v.meeting, "delegate") == ["train to Kyoto"]
            and "08:00" in texts(v.meeting, "reply")[-1]
            and not texts(v.meeting, "error")
        ),
        live("meeting"),
    ),
    Claim(
        11,
        "The limit stops the loop by raising an exception, so the user gets no reply",
        "loop",
        lambda v: (
            len(texts(v.chat, "result")) > 1
            and not texts(v.chat, "reply")
            and "Max number of llm calls limit of `6` exceeded" in v.out
        ),
        live("loop"),
    ),
    Claim(
        11,
        "ADK does not call the model of `desk` again",
        "no-loop",
        lambda v: (
            [call.agent for call in v.chat.trace.model_calls].count("desk") == 1
            and "08:00" in texts(v.chat, "reply")[0]
        ),
        ('recorded("no_loop", no_loop_team)', "Conversation(root_agent)"),
    ),
    Claim(
        11,
        "The tool failed, but the user got a reply",
        "safe-team",
        lambda v: texts(v.chat, "error") and "not available" in texts(v.chat, "reply")[0],
        ('"Find me a train to Osaka."', '"Find me a train to Kyoto."'),
    ),
]


@each_of(CLAIMS)
def test_the_claim_is_in_the_lesson_and_holds(claim):
    assert_it_holds(claim)


@each_of(CLAIMS)
def test_the_claim_fails_when_its_team_is_broken(claim):
    assert_it_fails_after_its_edit(claim)


def test_the_prose_follows_from_the_revealed_answer():
    assert revealed_answers(11) == ["no"]


def test_the_team_is_lesson_03s():
    without_comment = source_of(3, "team").replace("  # This is the only changed line.", "")
    assert source_of(11, "team") == without_comment


def test_a_learners_own_words_are_refused_by_the_recording():
    with pytest.raises(ModelError, match="works only with the recorded team and messages"):
        run_with(11, {"until 15:00": "until 16:00"}, "reveal")


def test_what_the_lesson_suggests_trying():
    chat = variables_after(11, "safe-team", ("a train to Osaka", "a train to Hiroshima")).chat
    assert "NodeTimeoutError" in "".join(texts(chat, "error"))
    assert "not available" in texts(chat, "reply")[0]
    with pytest.raises(ConnectionError):
        run_with(11, {"on_tool_error_callback=on_tool_error,": ""}, "safe-team")


def lessons_callback():
    names = {"NodeTimeoutError": NodeTimeoutError}
    exec(source_of(11, "safe-team").partition("live_transport")[0], names)
    return names["on_tool_error"]


async def test_only_a_callback_for_every_exception_hides_the_limit_on_model_calls():
    async def run(callback):
        kid = agent("kid", *[("lookup", {})] * 9, tools=[lookup])
        tools = [AgentTool(kid)]
        boss = agent("boss", ask("kid"), "ok", tools=tools, on_tool_error_callback=callback)
        await PlainRunner(boss, RunConfig(max_llm_calls=3), plugins=[]).say("Go.")

    await run(lambda **_: {"error": "Something failed."})
    with pytest.raises(LlmCallsLimitExceededError):
        await run(lessons_callback())


async def down():
    raise ConnectionError("The service is down.")


async def hangs():
    await asyncio.sleep(60)


async def outcome(mechanism, tool, with_callback):
    """What the user gets on ADK's own runner. `with_callback` names the agents that have one."""
    callbacks = dict.fromkeys(with_callback, lessons_callback())
    child = agent(
        "child",
        (tool.__name__, {}),
        finish("Sorry.") if mechanism == "task" else "Sorry.",
        tools=[tool],
        timeout=0.5 if tool is hangs else None,
        on_tool_error_callback=callbacks.get("child"),
        **mode_of(mechanism),
    )
    parent = agent(
        "parent",
        transfer("child") if mechanism == "sub_agents" else ask("child"),
        "Sorry.",
        on_tool_error_callback=callbacks.get("parent"),
        **attach(mechanism, child),
    )
    chat = PlainRunner(parent, plugins=[])
    try:
        await chat.say("Go.")
    except (ConnectionError, NodeTimeoutError):
        return "exception"
    assert chat.yielded[-1].content.parts[0].text == "Sorry."
    return "reply"


@pytest.mark.parametrize(
    ("mechanism", "heading"),
    [
        ("AgentTool", "`AgentTool`"),
        ("sub_agents", "chat-mode sub-agent, or `task`"),
        ("task", "chat-mode sub-agent, or `task`"),
        ("single_turn", "`single_turn`"),
    ],
)
async def test_each_cell_of_the_table(mechanism, heading):
    lines = source_of(11, "safe-team-explanation").splitlines()
    headings, *rows = (line.strip("| ").split(" | ") for line in lines if line.startswith("| "))
    cases = {
        "its tool raises, and no agent has a callback": (down, []),
        "its tool raises, and the parent has the callback": (down, ["parent"]),
        "its tool raises, and the child has the callback": (down, ["child"]),
        "its `timeout` ends, and both have the callback": (hangs, ["parent", "child"]),
    }
    measured = {name: await outcome(mechanism, *case) for name, case in cases.items()}
    assert {row[0]: row[headings.index(heading)] for row in rows} == measured


async def test_a_timeout_cannot_interrupt_a_plain_tool():
    def blocks():
        time.sleep(1)

    root = agent("a", ("blocks", {}), "ok", tools=[blocks], timeout=0.3)
    started = time.monotonic()
    with suppress(NodeTimeoutError):
        await PlainRunner(root, plugins=[]).say("Go.")
    assert time.monotonic() - started >= 1


async def test_the_parent_of_a_single_turn_child_is_not_told_why_it_failed():
    child = agent("kid", ("down", {}), tools=[down], mode="single_turn")
    await (chat := Conversation(agent("boss", ask("kid"), "ok", sub_agents=[child]))).say("Go.")
    received = chat.trace.sent_to("boss").text
    assert "Error running sub-agent" in received and "service is down" not in received


async def test_a_model_that_invents_a_tool_is_told_the_real_ones():
    child = AgentTool(agent("transport", "Found."))
    root = agent("desk", ask("trains"), ask("transport"), "ok", tools=[child])
    await (chat := Conversation(root)).say("Go.")
    assert "transport" in chat.trace.sent_to("desk", 1).history[-1].text
    assert chat.trace.speaker == "desk"


async def test_the_references_callback_gives_a_second_try_at_a_transfer():
    def team(callback):
        script = transfer("trains"), transfer("transport")
        children = [agent("transport", "Found.")]
        return agent("desk", *script, sub_agents=children, before_tool_callback=callback)

    with pytest.raises(ValueError, match="Transfer target agent 'trains' not found."):
        await Conversation(team(None)).say("Go.")
    exec(reference_code("When a model invents a name")[0], names := {})
    await (chat := Conversation(team(names["check_agent_name"]))).say("Go.")
    assert chat.trace.speaker == "transport"


async def test_the_references_retry_plugin_lets_the_model_reply():
    names = {"root_agent": agent("a", ("boom", {}), ("boom", {}), "Sorry.", tools=[boom])}
    exec(reference_code("Retry a failed tool")[0], names)
    await (chat := Conversation(names["app"])).say("Go.")
    assert len(texts(chat, "tool_call")) == 2 and texts(chat, "reply") == ["Sorry."]
    assert "Do not attempt to use" in chat.trace.sent_to("a").history[-1].text


async def test_the_callbacks_that_cannot_handle_a_failure():
    callers = []

    def on_error(tool, args, tool_context, error):
        callers.append(tool_context.agent_name)
        return {"error": "Later."}

    def fails():
        raise ConnectionError

    async def waits():
        await asyncio.sleep(60)

    kid = agent("kid", ("fails", {}), tools=[fails], mode="single_turn")
    boss = agent("boss", ask("kid"), "ok", sub_agents=[kid], on_tool_error_callback=on_error)
    await Conversation(boss).say("Go.")
    kid = agent("kid", ("waits", {}), tools=[waits], timeout=0.2, on_tool_error_callback=on_error)
    with pytest.raises(NodeTimeoutError):
        await Conversation(agent("boss", ask("kid"), tools=[AgentTool(kid)])).say("Go.")
    assert "boss" not in callers
