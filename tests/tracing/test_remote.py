"""A real remote (A2A) agent on loopback."""

import asyncio
import socket
from contextlib import asynccontextmanager

import pytest
import uvicorn
from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.tools import AgentTool, FunctionTool, LongRunningFunctionTool

from adk_lessons import Conversation
from teams import agent, answer, ask, last_call, lookup, saved, story, transfer

# The server's own tasks are left pending when it stops.
pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
UNSEEN = "not_recorded kid remote: model calls not recorded"


@asynccontextmanager
async def served(far):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        app = to_a2a(far, host="127.0.0.1", port=port)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, log_level="critical"))
        serving = asyncio.create_task(server.serve([listener]))
        while not (server.started or serving.done()):
            await asyncio.sleep(0.02)
        assert server.started
        card = f"http://127.0.0.1:{port}/.well-known/agent-card.json"
        try:
            yield RemoteA2aAgent(name="kid", description="Far away.", agent_card=card)
        finally:
            server.should_exit = True
            await serving


def approve():
    """Waits for a person."""


async def test_as_a_sub_agent(tmp_path):
    async with served(agent("far", transfer("inner"), sub_agents=[agent("inner", "hi")])) as kid:
        chat = Conversation(agent("boss", transfer("kid"), "back", sub_agents=[kid]))
        await chat.say("a")
        for trace in (chat.trace, await saved(chat, tmp_path)):
            assert story(trace)[1:] == ["transfer boss>kid", UNSEEN, "reply kid>user hi"]
        assert (chat.trace.complete, chat.trace.chars, chat.trace.next_agent) == (
            False,
            None,
            "boss",
        )
        await chat.say("b")
        assert chat.trace.speaker == "boss"


async def test_as_a_tool():
    async with served(agent("far", "hi")) as kid:
        await (chat := Conversation(agent("boss", ask("kid"), "ok", tools=[AgentTool(kid)]))).say(
            "a"
        )
    assert story(chat.trace)[1:4] == ["delegate boss>kid job", UNSEEN, "result kid>boss hi"]
    assert chat.trace.by_agent()["kid"].calls is None


async def test_an_approval_is_one_call(tmp_path):
    far = agent("far", ("approve", {}), "approved", tools=[LongRunningFunctionTool(approve)])
    async with served(far) as kid:
        await (chat := Conversation(agent("boss", transfer("kid"), sub_agents=[kid]))).say("a")
        assert "next turn: kid if it gets its answer, else boss" in chat.trace.to_mermaid()
        await chat.say(answer(last_call(chat), {"result": "yes"}))
    for trace in (chat.trace, await saved(chat, tmp_path)):
        assert len(trace.of_kind("tool_call")) == len(trace.of_kind("tool_result")) == 1
    # ADK 2.17 does not pass the answer on, and the picture must not suggest that it did.
    last = (
        "reply kid>user approved"
        if far.model.served > 1
        else "note user ADK shows no agent running"
    )
    assert story(chat.trace)[-1] == last and "next turn: not known" in chat.trace.to_mermaid()


@pytest.mark.parametrize("as_tool", [False, True])
async def test_a_confirmation_is_asked_for_once(as_tool):
    far = agent("far", ("lookup", {}), tools=[FunctionTool(lookup, require_confirmation=True)])
    async with served(far) as kid:
        attached = {"tools": [AgentTool(kid)]} if as_tool else {"sub_agents": [kid]}
        chat = Conversation(
            agent("boss", ask("kid") if as_tool else transfer("kid"), "ok", **attached)
        )
        await chat.say("a")
    asked = [line for line in story(chat.trace) if "confirm lookup" in line]
    assert [line.split()[0] for line in asked] == ["note" if as_tool else "pause"]
    assert len(chat.trace.of_kind("tool_call")) == 1 and not chat.trace.of_kind("tool_result")


async def test_the_reason_for_a_failure_is_kept(tmp_path):
    async with served(agent("far", "found", instruction="Look up {subject}.")) as kid:
        chat = Conversation(agent("boss", transfer("kid"), sub_agents=[kid]))
        await chat.say("a")
    for trace in (chat.trace, await saved(chat, tmp_path)):
        assert "Context variable not found: `subject`" in story(trace)[-2]
