"""helpers.Tracer draws the arrows that happened, or stops with its note."""

import asyncio
from collections import Counter
from itertools import product

import pytest
from google.adk.agents import LlmAgent, RunConfig, SequentialAgent
from google.adk.agents.invocation_context import LlmCallsLimitExceededError
from google.adk.agents.run_config import StreamingMode
from google.adk.models import BaseLlm, LlmResponse
from google.adk.tools import AgentTool, FunctionTool
from google.adk.workflow import Workflow
from google.genai import types
from pydantic import create_model

from adk_lessons import TracePlugin
from adk_lessons.models.scripted import as_response
from helpers import Tracer, talk
from random_teams import attempt, random_team
from teams import (
    MECHANISMS,
    PlainRunner,
    agent,
    ask,
    attach,
    boom,
    finish,
    lookup,
    mode_of,
    transfer,
)

NOTE = "adk_lessons.TracePlugin"
BETWEEN_LANES = ("message", "reply", "transfer", "delegate", "result")


def told(tracer):
    assert NOTE not in tracer.to_mermaid(), tracer.not_understood
    arrows = (arrow for arrow in tracer.arrows if arrow.kind != "model_call")
    return [f"{a.kind} {a.sender}>{a.receiver} {a.text}".strip() for a in arrows]


async def traced(root, *messages, config=None):
    tracer = Tracer()
    chat = PlainRunner(root, config, plugins=[tracer])
    for message in messages or ["hi"]:
        await attempt(chat, message)
    return tracer


async def compared_with_the_kit(root, messages):
    """Checks each arrow against TracePlugin's steps. Returns whether the picture is whole."""
    tracer, plugin = Tracer(), TracePlugin()
    chat = PlainRunner(root, RunConfig(max_llm_calls=10), plugins=[plugin, tracer])
    for message in messages:
        failed = await attempt(chat, message)
        if failed and not tracer.not_understood:
            # A child that was called in parallel may still return its result after the error.
            assert [a.kind for a in tracer.arrows if a.kind != "result"][-1] == "error"
    kinds = (*BETWEEN_LANES, "model_call")
    small = Counter((a.kind, a.sender, a.receiver) for a in tracer.arrows if a.kind in kinds)
    full = Counter((s.kind, s.sender, s.receiver) for s in plugin.traces["s"].of_kind(*kinds))
    is_whole = NOTE not in tracer.to_mermaid()
    assert small == full if is_whole else small <= full
    return is_whole


@pytest.mark.parametrize("first_seed", [0, 20, 1000, 1020])
async def test_random_teams_get_the_kits_arrows_or_the_note(first_seed):
    seeds = range(first_seed, first_seed + 20)
    whole = [await compared_with_the_kit(random_team(seed)[0], "123") for seed in seeds]
    assert sum(whole) >= (12 if first_seed < 1000 else 5)  # The note is no easy way out.


@pytest.mark.parametrize(
    "seed", [160, 196, 229, 263, 327, 349, 618, 795, 842, 1025, 1101, 1160, 1299]
)
async def test_random_teams_that_do_something_rare(seed):
    await compared_with_the_kit(random_team(seed)[0], "123")


def turn_of(how, child):
    return transfer(child) if how == "sub_agents" else ask(child)


# ADK itself never starts a task below a single_turn agent.
@pytest.mark.parametrize(
    ("outer", "inner"), sorted(set(product(MECHANISMS, repeat=2)) - {("single_turn", "task")})
)
async def test_each_pattern_inside_each_other(outer, inner):
    def ending(how):
        return finish("done") if how == "task" else "done"

    low = agent("low", ("lookup", {}), ending(inner), tools=[lookup], **mode_of(inner))
    script = turn_of(inner, "low"), ending(outer)
    mid = agent("mid", *script, **attach(inner, low), **mode_of(outer), rerun_on_resume=True)
    top = agent("top", turn_of(outer, "mid"), "ok", **attach(outer, mid))
    assert await compared_with_the_kit(top, ["hi"])


async def test_a_task_over_two_turns():
    kid = agent("kid", "How long?", finish("Booked."), mode="task")
    tracer = await talk(agent("a", ask("kid"), "Done.", sub_agents=[kid]), "Book.", "Two.")
    assert told(tracer) == [
        "message user>a Book.",
        "delegate a>kid job",
        "reply kid>user How long?",
        "message user>kid Two.",
        "result kid>a Booked.",
        "reply a>user Done.",
    ]


class PassesOn(BaseLlm):
    """Answers "slow" itself after a while, and transfers anything else."""

    model: str = "passes-on"

    async def generate_content_async(self, llm_request, stream=False):
        is_slow = "slow" in str(llm_request.contents)
        await asyncio.sleep(0.05 if is_slow else 0)
        yield as_response("mine" if is_slow else transfer("other"))


@pytest.mark.parametrize("how", ["AgentTool", "single_turn"])
async def test_parallel_calls_of_one_child_are_kept_apart(how):
    kid = LlmAgent(name="kid", model=PassesOn(), sub_agents=[agent("other", "his")], **mode_of(how))
    root = agent("a", [ask("kid", "slow"), ask("kid", "quick")], "ok", **attach(how, kid))
    results = [line for line in told(await talk(root, "hi")) if line.startswith(("res", "rep"))]
    assert results == ["result kid>a mine", "result other>a his", "reply a>user ok"]


class Streams(BaseLlm):
    model: str = "streams"

    async def generate_content_async(self, llm_request, stream=False):
        yield LlmResponse(content=types.ModelContent("One "), partial=True)
        yield as_response("One moment.")
        if len(llm_request.contents) == 1:
            yield as_response(("lookup", {"q": "a secret"}))


async def test_a_stream_is_one_model_call_and_a_tool_shows_only_its_name():
    root = LlmAgent(name="a", model=Streams(), tools=[lookup])
    tracer = await traced(root, config=RunConfig(streaming_mode=StreamingMode.SSE))
    assert [(arrow.kind, arrow.text) for arrow in tracer.arrows[1:]] == [
        ("model_call", ""),
        ("reply", "One moment."),
        ("tool_call", "lookup"),
        ("model_call", ""),
        ("reply", "One moment."),
    ]


async def test_a_callback_that_answers_is_no_model_call():
    root = agent("a", before_model_callback=lambda **_: as_response("cached"))
    assert [arrow.kind for arrow in (await talk(root, "hi")).arrows] == ["message", "reply"]


async def test_an_error_is_drawn_once_and_the_next_turn_is_right():
    kid = agent("kid", ("boom", {}), tools=[boom])
    tracer = await traced(agent("a", ask("kid"), "Hello.", tools=[AgentTool(kid)]), "1", "2")
    assert told(tracer)[2:] == [
        "tool_call kid>kid boom",
        "error kid>kid ValueError: bad",
        "message user>a 2",
        "reply a>user Hello.",
    ]


async def test_a_transfer_that_adk_refuses_is_an_error_and_no_arrow():
    tracer = await traced(agent("a", transfer("nobody"), sub_agents=[agent("b")]))
    assert [(arrow.kind, arrow.sender) for arrow in tracer.arrows[2:]] == [("error", "a")]


async def test_a_tool_that_does_not_exist_is_an_error():
    tracer = await talk(agent("a", ("invented", {}), "ok"), "hi")
    assert told(tracer)[2].startswith("error a>a ValueError: Tool 'invented' not found")


async def test_an_answer_that_breaks_its_schema_is_the_childs_error():
    kid = agent("kid", "no JSON", output_schema=create_model("Answer", text=str))
    tracer = await traced(agent("a", ask("kid"), tools=[AgentTool(kid)]))
    assert [arrow.sender for arrow in tracer.arrows if arrow.kind == "error"] == ["kid"]


async def test_a_call_shows_the_request_that_the_child_received():
    def rewrite(tool, args, tool_context):
        args["request"] = "rewritten"

    root = calling(AgentTool(agent("kid", "x")), before_tool_callback=rewrite)
    assert told(await talk(root, "hi"))[1] == "delegate a>kid rewritten"


async def test_a_model_that_gives_every_call_the_same_id():
    def with_id(name, args):
        call = types.FunctionCall(id="call_0", name=name, args=args)
        return LlmResponse(content=types.ModelContent(types.Part(function_call=call)))

    kid = agent("kid", with_id("lookup", {}), "found", tools=[lookup])
    tracer = await talk(agent("a", with_id(*ask("kid")), "ok", tools=[AgentTool(kid)]), "hi")
    assert told(tracer)[-2:] == ["result kid>a found", "reply a>user ok"]


async def test_a_blocked_reply_is_an_error():
    class Blocked(BaseLlm):
        async def generate_content_async(self, llm_request, stream=False):
            yield LlmResponse(error_code="SAFETY")

    tracer = await talk(LlmAgent(name="a", model=Blocked(model="b")), "hi")
    assert told(tracer)[1:] == ["error a>a SAFETY"]


async def test_talk_stops_a_loop_with_adks_own_error():
    with pytest.raises(LlmCallsLimitExceededError, match="25"):
        await talk(agent("a", *[("lookup", {})] * 30, tools=[lookup]), "hi")


@pytest.mark.parametrize("messages", [(), ("",), (["a", "b"],)])
async def test_talk_says_how_to_give_messages(messages):
    with pytest.raises(ValueError, match="each message as text"):
        await talk(agent("a"), *messages)


def pipeline():
    return SequentialAgent(name="steps", sub_agents=[agent("one", "1"), agent("two", "2")])


def calling(tool, **options):
    return agent("a", ask(tool.name), "ok", tools=[tool], **options)


async def runs_an_agent(tool_context):
    return await AgentTool(agent("kid", "x")).run_async(args=ask("")[1], tool_context=tool_context)


BEYOND_IT = {
    "a root pipeline": (pipeline, []),
    "a root workflow": (lambda: Workflow(name="w", edges=[("START", agent("b", "x"))]), []),
    "a pipeline below": (lambda: agent("a", transfer("steps"), sub_agents=[pipeline()]), []),
    "a pause": (
        lambda: calling(FunctionTool(lookup, require_confirmation=True)),
        ["tool_call"],
    ),
    "a hidden child": (lambda: calling(AgentTool(agent("b", "x"), include_plugins=False)), []),
    "a refused call": (
        lambda: calling(AgentTool(agent("b")), before_tool_callback=lambda **_: {"no": 1}),
        [],
    ),
    "an agent inside a function": (lambda: calling(FunctionTool(runs_an_agent)), ["tool_call"]),
}


@pytest.mark.parametrize("case", BEYOND_IT)
async def test_what_it_does_not_understand_ends_the_picture_with_one_note(case):
    build, kinds = BEYOND_IT[case]
    tracer = await talk(build(), "hi")
    assert tracer.to_mermaid().count(NOTE) == 1
    assert [a.kind for a in tracer.arrows if a.kind not in ("message", "model_call")] == kinds


async def test_two_sessions_are_not_drawn_as_one_conversation():
    chat = PlainRunner(agent("a", "1", "2"), plugins=[tracer := Tracer()])
    for session in "st":
        await chat.say("hi", session)
    assert len(tracer.arrows) == 3 and "a second session" in tracer.not_understood
