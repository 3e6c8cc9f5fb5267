"""Lesson 03: agent tools."""

import re

from ..team.links import transfer_targets
from .engine import Attempt
from .travel_log import Use


async def one_voice(attempt: Attempt) -> None:
    visit = attempt.new_visit()
    message = "Find me a train and a hotel in Kyoto."
    turn = await visit.say(message, "find_trains", "find_hotels", city="Kyoto")
    train = turn.expect_delegated("find_trains", "Kyoto")
    hotel = turn.expect_delegated("find_hotels", "Kyoto")
    turn.expect_only_the_root_replies()
    if train.agent == hotel.agent:
        turn.fail(f"{train.agent} did both jobs. Each specialist should do its own part.")
    turn.expect_told(train, hotel)
    called = [step.receiver for step in turn.trace.of_kind("delegate")]
    for child in transfer_targets(visit.team[0]):
        if child.name in called:
            turn.fail(
                f"{child.name} was an agent tool, but it is also in sub_agents, so a real model "
                "could still transfer to it. Keep only the agent tool."
            )


def has_the_timetable(text: str, timetable: Use) -> bool:
    return all(row["departs"] in text for row in timetable.result["departures"])


async def light_desk(attempt: Attempt) -> None:
    visit = attempt.new_visit()
    message = "How many departures are in the timetable for Kyoto?"
    counting = await visit.say(message, "get_timetable", city="Kyoto")
    hotel = await visit.say("Find me a hotel in Kyoto.", "find_hotels")
    timetable = counting.expect_run("get_timetable", "Kyoto")
    for turn in (counting, hotel):
        for call in turn.trace.model_calls:
            if call.agent == visit.root and has_the_timetable(call.text, timetable):
                size = f"an LLM request of {call.chars:,} characters"
                turn.fail(f"{visit.root} received the full timetable, in {size}.")
    hotel.expect_run("find_hotels", "Kyoto")

    read = " ".join(step.text for step in counting.trace.of_kind("tool_result", "result"))
    count = len(timetable.result["departures"])
    if not has_the_timetable(read, timetable) and not re.search(rf"(?<![\d:]){count}\b", read):
        counting.fail(f"no agent received the whole timetable or its length, which is {count}.")
    counting.expect_only_the_root_replies()
    hotel.expect_only_the_root_replies()
