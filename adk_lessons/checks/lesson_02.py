"""Lesson 02: sub-agents."""

from .engine import Attempt


async def change_desks(attempt: Attempt) -> None:
    for city in ("Kyoto", "Osaka"):
        visit = attempt.new_visit()
        message = f"Find me a train to {city}."
        train = await visit.say(message, "find_trains", city=city, takes_notes=True)
        transport = train.expect_run("find_trains", city).agent
        hotel = await visit.say("Now I need a hotel.", "find_hotels")
        finder = hotel.expect_delegated("find_hotels", city).agent
        if finder == transport:
            hotel.fail(f"{finder} found the hotel too. Put find_hotels in a separate agent.")
        hotel.expect_speaker(finder)


async def desk_first(attempt: Attempt) -> None:
    visit = attempt.new_visit()
    messages = {
        "find_trains": "Find me a train to Kyoto.",
        "find_hotels": "Now I need a hotel in Kyoto.",
    }
    for tool, message in messages.items():
        turn = await visit.say(message, tool, city="Kyoto")
        turn.expect_delegated(tool, "Kyoto")
        if (taker := turn.trace.next_agent) != visit.root:
            turn.fail(f"{taker} stayed the active agent, so it receives the next message.")
        if turn.speaker == visit.root:
            turn.fail(f"{visit.root} replied, but a specialist should.")
