"""When the real clients try again, for how long, and when they give up."""

import asyncio
import json

import pytest
from google.adk.agents.run_config import RunConfig, StreamingMode
from ipywidgets import HTML

from helpers import Conversation
from helpers.diagrams.live import status_in
from helpers.errors import ModelError
from helpers.models import hosted, progress
from servers import Quota, Reply, gemini_quota, openai_error

NOON = "Mon, 05 Jan 2026 12:00:{:02} GMT"


def told(seconds, status=429):
    return Reply(status, headers={"Retry-After": str(seconds)})


@pytest.mark.parametrize(
    ("refusal", "seconds"),
    [
        (told(37), 37),
        (told(20, status=503), 20),
        (told(0), 0),
        (Reply(429, headers={"retry-after-ms": "2500", "Retry-After": "3"}), 2.5),
        (Reply(429, headers={"Retry-After": NOON.format(45), "Date": NOON.format(5)}), 40),
        (gemini_quota("Minute", 41.7), 41),
        (Reply(429, [gemini_quota("Minute", 41.7).body]), 41),  # Gemini's OpenAI endpoint.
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
        ([429] * 6, [2, 4, 8, 16, 32], "still used up"),
        ([told("soon")] * 6, [2, 4, 8, 16, 32], "still used up"),
        ([500] * 4, [2, 4, 8], "is failing"),
        ([told(30), *[503] * 4], [31, 2, 4, 8], "is failing"),
        ([told(1)] * hosted.MOST_TRIES, [2] * (hosted.MOST_TRIES - 1), "rate limit"),
        ([told(59)] * 3, [60, 60], "(?s)wait of 59 s.*raise ADK_LESSONS_TIMEOUT"),
        ([told(3600)], [], "wait of 3,600 s"),
        ([504], [], "timed out"),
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
    with pytest.raises(ModelError, match=r"within 0.5 seconds.\n.*raise ADK_LESSONS_TIMEOUT"):
        await desk().say("Hello")
    assert waits == [] and len(server.seen) <= 1


async def test_the_tries_of_a_call_share_one_deadline(server, desk, monkeypatch):
    def slow_failure(_):
        now[0] += 100
        return Reply(503)

    now, server.model = [0], slow_failure
    monkeypatch.setattr(hosted, "monotonic", lambda: now[0])
    with pytest.raises(ModelError, match="raise ADK_LESSONS_TIMEOUT"):
        await desk().say("Hello")
    assert len(server.seen) == 2


async def test_a_streamed_call_waits_too(server, desk, waits):
    candidate = {"content": {"role": "model", "parts": [{"text": "Hi."}]}, "finishReason": "STOP"}
    choice = {"index": 0, "delta": {"content": "Hi."}, "finish_reason": "stop"}
    chunk = json.dumps({"candidates": [candidate], "choices": [choice]})  # For either client.
    stream = Reply(200, f"data: {chunk}\n\n", {"Content-Type": "text/event-stream"})
    server.faults = [gemini_quota("Minute", 30), stream]
    chat = Conversation(desk().app, run_config=RunConfig(streaming_mode=StreamingMode.SSE))
    await chat.say("Hello")
    assert waits == [31] and chat.trace.steps[-1].text == "Hi."


async def test_a_status_line_in_a_widget(server, desk):
    widget, shown = HTML(), []
    widget.observe(lambda change: shown.append(change.new), "value")
    server.faults = [told(30)]
    with status_in(widget, "Or leave."):
        await desk().say("Hello")
    assert any("Trying again in 31 s. Or leave." in each for each in shown) and shown[-1] == ""


async def test_an_interrupt_ends_a_wait(server, desk, monkeypatch):
    async def forever(_):
        waiting.set()
        await asyncio.Event().wait()

    waiting = asyncio.Event()
    monkeypatch.setattr(progress, "sleep", forever)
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
