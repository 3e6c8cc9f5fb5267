"""Lesson 07: debug a team. Any fix that removes the symptom counts."""

import json
from contextlib import suppress

from .engine import Attempt
from .turn import Turn

# In learners' older copies of case 2, the mistake is this description.
_TOO_WIDE = "Handles trains, delays, bad weather and anything else about the journey."


async def half_an_answer(attempt: Attempt) -> None:
    visit = attempt.new_visit()
    message = "Find me a train and a hotel in Kyoto."
    turn = await visit.say(message, "find_trains", "find_hotels", city="Kyoto", takes_notes=True)
    train = turn.expect_run("find_trains", "Kyoto")
    hotel = turn.expect_run("find_hotels", "Kyoto")
    turn.expect_told(train, hotel)


async def wrong_desk(attempt: Attempt) -> None:
    visit = attempt.new_visit()
    asking = await visit.say("Find me a train.", "find_trains")
    if asking.uses("find_trains"):
        asking.fail(f"find_trains ran before the traveller named a city. {asking.remarks}")
    weather = await visit.say("What is the weather in Kyoto?", "get_weather", city="Kyoto")
    weather.expect_run("get_weather", "Kyoto")

    visit = attempt.new_visit()
    train = await visit.say("Find me a train to Osaka.", "find_trains", city="Osaka")
    train.expect_run("find_trains", "Osaka")
    taker = train.trace.next_agent
    # ADK tells an agent to keep each message that fits its own description.
    keeps_it = any(each.name == taker and each.description == _TOO_WIDE for each in visit.team)
    weather = await visit.say(
        "What is the weather in Osaka?", "get_weather", may_transfer=not keeps_it
    )
    if keeps_it and not weather.uses("get_weather"):
        weather.fail(f"{taker} kept the message, because its description promises the weather.")
    weather.expect_run("get_weather", "Osaka")


async def answer_astray(attempt: Attempt) -> None:
    for city, nights in [("Kyoto", 2), ("Osaka", 3)]:
        visit = attempt.new_visit()
        asking = await visit.ask_for_a_room(city)
        asking.expect_no_booking()
        # A model that happens to transfer back would hide the mistake.
        is_astray = asking.speaker != asking.trace.next_agent
        answer = await visit.give_nights(nights, may_transfer=not is_astray)
        if is_astray and not answer.uses("book_room"):
            answer.fail(
                f"no room was booked. The answer went to {answer.receiver}, but it was "
                f"{asking.speaker} that had asked."
            )
        answer.expect_told(answer.expect_booking(city, nights))


async def forgetful(attempt: Attempt) -> None:
    for city in ("Kanazawa", "Hiroshima"):
        visit = attempt.new_visit()
        telling = await visit.say(f"I am going to {city}.", city=city, takes_notes=True)
        turn = await visit.say("Find me a train.", "find_trains")
        telling.expect_only_the_root_replies()
        turn.expect_only_the_root_replies()
        turn.expect_told(turn.expect_run("find_trains", city))
        visit.expect_private(city)


async def missing_output(attempt: Attempt) -> None:
    visit = attempt.new_visit()
    _expect_stored(await visit.say("Hello."))
    turn = await visit.say("Find me a train to Kyoto.", "find_trains", city="Kyoto")
    turn.expect_told(turn.expect_run("find_trains", "Kyoto"))
    _expect_stored(turn)

    visit = attempt.new_visit()  # A question to the user is a reply too.
    await visit.say("Hello.")
    _expect_stored(await visit.say("Find me a train.", "find_trains"))


def _expect_stored(turn: Turn) -> None:
    stored = turn.state.get("answer")
    if not turn.replies or not _is_the_reply(stored, turn.replies[-1].text):
        turn.fail(
            f"state['answer'] should hold the reply of {turn.speaker}, but it was {stored!r}."
        )


def _is_the_reply(stored: object, reply: str) -> bool:
    """With an output_schema, ADK stores the reply as data, and not as text."""
    with suppress(ValueError):
        if stored == json.loads(reply):
            return True
    return str(stored).strip() == reply.strip()


async def not_stored(attempt: Attempt) -> None:
    for city in ("Kyoto", "Osaka"):
        visit = attempt.new_visit()
        message = f"Find me a hotel in {city}."
        turn = await visit.say(message, "find_hotels", city=city, takes_notes=True)
        turn.expect_told(turn.expect_run("find_hotels", city))
        visit.expect_private(city)
