"""Lesson 10: your own project. The learner writes a test, and scripted teams try it out."""

import asyncio
import inspect
import traceback
from collections.abc import Callable

from google.adk.agents import LlmAgent

from ..adk_internals import FINISH_TASK, TRANSFER_TOOL
from ..conversation import Conversation
from ..errors import describe
from ..models.scripted import ScriptedModel
from ..tracing.trace import Trace
from .engine import Attempt
from .travel_log import travel
from .turn import NotYet

_ROOM = "Book a room in Kyoto."
_ASK = "How many nights?"
_DONE = "The booking reference is KYO-2N."


def _book(nights: int) -> object:
    return ("book_room", {"city": "Kyoto", "nights": nights})


_FAULTS: dict[str, list[object]] = {
    "booked before it was told the nights": [_book(2), _DONE, "That is what I booked."],
    "only said that it had booked": [_ASK, _DONE],
    "booked twice": [_ASK, _book(2), _book(2), _DONE],
    "booked a guess, and then the right room too": [_book(1), _ASK, _book(2), _DONE],
    "booked the wrong number of nights": [_ASK, _book(1), _DONE],
    "booked three nights": [_ASK, _book(3), _DONE],
}


async def catch_a_guess(attempt: Attempt) -> None:
    test = attempt.given
    if not callable(test):
        raise NotYet("Give check the function itself, without () after its name.")
    look_up = ("find_hotels", {"city": "Kyoto"})
    attempt.traces += [
        await _run([_ASK, _book(2), (FINISH_TASK, {"result": _DONE})], as_task=True),
        await _run([_ASK, _book(2), _DONE]),
        await _run([look_up, "For how long?", _book(2), "You have a room."]),
    ]
    for trace in attempt.traces:
        if objection := await _objection(test, trace):
            why = f"This team meets the requirement, but your test failed: {objection}"
            raise NotYet(why, trace)
    for fault, script in _FAULTS.items():
        trace = await _run(script)
        if not await _objection(test, trace):
            why = "An assert in your test should have failed, but none did."
            raise NotYet(f"This team {fault}. {why}", trace)


async def _run(script: list[object], as_task: bool = False) -> Trace:
    booking = LlmAgent(
        name="booking",
        model=ScriptedModel(script),
        mode="task" if as_task else "chat",
        tools=[travel().book_room, travel().find_hotels],
    )
    call = ("booking", {"request": _ROOM})
    transfer = (TRANSFER_TOOL, {"agent_name": "booking"})
    model = ScriptedModel([call, _DONE] if as_task else [transfer])
    chat = Conversation(LlmAgent(name="planner", model=model, sub_agents=[booking]))
    await chat.say(_ROOM, draw=False)
    await chat.say("Two nights.", draw=False)
    return chat.trace


async def _objection(test: Callable[[Trace], object], trace: Trace) -> str:
    """How a test fails on a run. Empty if it passes."""
    try:
        result = test(trace)
        if inspect.isawaitable(result):
            await result
    except (KeyboardInterrupt, asyncio.CancelledError):
        raise
    except BaseException as error:  # What pytest.fail raises is no Exception.
        _, *frames = traceback.extract_tb(error.__traceback__)
        own = [frame.line for frame in frames if frame.filename == frames[0].filename]
        return "\n".join(filter(None, [describe(error).removesuffix(": "), *own[-1:]]))
    return ""
