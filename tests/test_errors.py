"""An error that is shown under ADK's name has ADK's words. Our hint is on a line of its own."""

import pytest
from google.adk.agents import LlmAgent, RunConfig
from google.adk.agents.invocation_context import LlmCallsLimitExceededError
from google.adk.tools import AgentTool
from google.adk.workflow import Workflow
from pydantic import ValidationError

from adk_lessons import Conversation
from adk_lessons.adk_internals import NOT_A_ROOT
from adk_lessons.errors import describe
from adk_lessons.exercises import stopped_by
from teams import PlainRunner, agent, ask, lookup


async def test_a_conversations_limit_has_the_words_of_adks_own_limit():
    errors = []
    for runner in (PlainRunner, Conversation):
        looper = agent("a", *[("lookup", {})] * 9, tools=[lookup])
        chat = runner(looper, run_config=RunConfig(max_llm_calls=2))
        with pytest.raises(LlmCallsLimitExceededError) as raised:
            await chat.say("go")
        errors.append(raised.value)
    adks, ours = errors
    shown, hint = ours._render_traceback_()[0].splitlines()
    assert shown == f"LlmCallsLimitExceededError: {adks}" == chat.trace.of_kind("error")[0].text
    assert hint.startswith("Hint: Look for a loop.")


@pytest.mark.parametrize(
    ("build", "hint"),
    [
        (lambda: LlmAgent(name="a", sub_agent=[]), "Did you mean sub_agents?"),
        (lambda: LlmAgent(description="a"), "needs the option name"),
        (lambda: LlmAgent(name="a", sub_agents=[lookup]), "lookup is a function"),
        (lambda: LlmAgent(name="a", sub_agents=[AgentTool(agent("b"))]), "goes in tools"),
        (lambda: Workflow(name="a", edges=["START", agent("b")]), "a list of tuples"),
        (lambda: LlmAgent(name="a", tools=[agent("b")]), ""),
        (lambda: LlmAgent(name="a b", mode="single"), ""),
    ],
)
def test_a_validation_error_keeps_its_words_and_is_short(build, hint):
    with pytest.raises(ValidationError) as raised:
        build()
    shown, _, ours = describe(raised.value).partition("\nHint: ")
    assert shown.splitlines()[0] == f"ValidationError: {str(raised.value).splitlines()[0]}"
    assert raised.value.errors()[0]["msg"] in shown and len(shown) < 300
    assert hint in ours and bool(hint) == bool(ours)


def test_a_validation_error_does_not_show_the_value():
    with pytest.raises(ValidationError) as raised:
        LlmAgent(name="a", pin="4711")
    assert "4711" not in describe(raised.value)


async def test_a_verdict_keeps_adks_words_beside_its_advice():
    child = AgentTool(agent("kid", "ok", mode="single_turn"))
    chat = Conversation(agent("boss", ask("kid"), tools=[child]))
    with pytest.raises(ValueError) as raised:
        await chat.say("go")
    shown, hint = stopped_by(raised.value, chat.trace).splitlines()
    assert NOT_A_ROOT in shown and "cannot run inside an AgentTool" in hint
