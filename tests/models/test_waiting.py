"""When the real clients try again, for how long, and when they give up."""

import asyncio
import json

import pytest
from google.adk.agents.run_config import RunConfig, StreamingMode

from adk_lessons import Conversation
from adk_lessons.errors import ModelError
from adk_lessons.models import hosted
from servers import Quota, Reply, gemini_quota, openai_error


def told(seconds, status=429):
    return Reply(status, headers={"Retry-After": str(seconds)})


@pytest.mark.parametrize(
    ("refusal", "seconds"),
    [
        (told(37), 37),
        (told(20, status=503), 20),
        (told(20, status=504), 20),
        (told(20, status=524), 20),
        (told(0), 0),
        (told("Wed, 21 Oct 2015 07:28:00 GMT"), 0),
        (Reply(200, gemini_quota("Minute", 12).body), 12),  # As some gateways send it.
        (gemini_quota("Minute", 41.7), 41.7),
        (Reply(429, [gemini_quota("Minute", 41.7).body]), 41.7),  # Gemini's OpenAI endpoint.
        (openai_error(429, "Rate limit reached. Please try again in 1m2.5s."), 62.5),
        (openai_error(429, "Rate limit reached. Please try again in 500ms."), 0.5),
    ],
)
async def test_it_waits_as_told_and_a_second_more(server, desk, waits, capsys, refusal, seconds):
    server.faults = [refusal]
    chat = desk()
    await chat.say("Hello")
    assert waits == [seconds + 1] and "Trying again in" in capsys.readouterr().err
    assert (len(server.seen), len(chat.trace.model_calls), chat.trace.speaker) == (2, 1, "desk")


@pytest.mark.parametrize(
    ("faults", "expected", "cause"),
    [
        ([429] * 6, [2, 4, 8, 16, 32], "rate limit"),
        ([told("soon")] * 6, [2, 4, 8, 16, 32], "rate limit"),
        ([500] * 4, [2, 4, 8], "HTTP 500"),
        ([told(1)] * hosted.MOST_TRIES, [2] * (hosted.MOST_TRIES - 1), "rate limit"),
        ([told(3600)], [], "3,600 s that it asks, raise ADK_LESSONS_TIMEOUT"),
        ([504], [], "HTTP 504"),
        ([told(20, status=404)], [], "HTTP 404"),
    ],
)
async def test_it_gives_up(server, desk, waits, faults, expected, cause):
    server.faults = list(faults)
    with pytest.raises(ModelError, match=cause):
        await desk().say("Hello")
    assert waits == expected and len(server.seen) == len(faults)


async def test_a_longer_deadline_allows_a_longer_wait(server, desk, waits, monkeypatch):
    monkeypatch.setenv("ADK_LESSONS_TIMEOUT", "900")
    server.faults = [told(600)]
    await desk().say("Hello")
    assert waits == [601]


async def test_a_hung_server_is_asked_once(server, desk, waits, monkeypatch):
    monkeypatch.setenv("ADK_LESSONS_TIMEOUT", "0.5")
    server.faults = ["hang"] * 2
    with pytest.raises(ModelError, match=r"in 0.5 seconds.\n.*raise ADK_LESSONS_TIMEOUT"):
        await desk().say("Hello")
    assert waits == [] and len(server.seen) <= 1


async def test_the_tries_of_a_call_share_one_deadline(server, desk, monkeypatch):
    monkeypatch.setenv("ADK_LESSONS_TIMEOUT", "2.9")  # Room for one wait of 2 s, and not for two.
    monkeypatch.setattr(hosted, "sleep", asyncio.sleep)
    server.faults = [told(1)] * 9
    with pytest.raises(ModelError, match="raise ADK_LESSONS_TIMEOUT"):
        await desk().say("Hello")
    assert len(server.seen) <= 2


async def test_a_streamed_call_waits_too(server, desk, waits):
    candidate = {"content": {"role": "model", "parts": [{"text": "Hi."}]}, "finishReason": "STOP"}
    choice = {"index": 0, "delta": {"content": "Hi."}, "finish_reason": "stop"}
    chunk = json.dumps({"candidates": [candidate], "choices": [choice]})  # For either client.
    stream = Reply(200, f"data: {chunk}\n\n", {"Content-Type": "text/event-stream"})
    server.faults = [gemini_quota("Minute", 30), stream]
    chat = Conversation(desk().app, run_config=RunConfig(streaming_mode=StreamingMode.SSE))
    await chat.say("Hello")
    assert waits == [31] and chat.trace.steps[-1].text == "Hi."


async def test_an_interrupt_ends_a_wait(server, desk, monkeypatch):
    async def forever(_):
        waiting.set()
        await asyncio.Event().wait()

    waiting = asyncio.Event()
    monkeypatch.setattr(hosted, "sleep", forever)
    server.faults = [told(50)]
    chat = desk()
    turn = asyncio.create_task(chat.say("Hello"))
    await waiting.wait()
    turn.cancel()
    with pytest.raises(asyncio.CancelledError):
        await turn
    assert len(server.seen) == 1
    await chat.say("Hello again")
    assert chat.trace.speaker == "desk"


async def test_a_quota_is_met_inside_an_agent_tool(server, desk, waits):
    server.quota = Quota(1, clock=lambda: sum(waits))
    chat = desk()
    await chat.say("A train to Kyoto")
    assert "Nozomi 1" in chat.trace.steps[-1].text and not chat.trace.of_kind("error")
    assert waits == [61] * 3
