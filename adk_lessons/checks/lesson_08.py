"""The trip planner's rules, and the exercise in older copies of lesson 08. See capstone.py."""

from collections.abc import Callable

from ..conversation import Conversation
from ..wording import listed
from .engine import Attempt
from .lesson_03 import has_the_timetable
from .turn import NotYet, Turn
from .visit import Visit

TRIP = [
    "What sights should I see in Kyoto?",
    "And the weather?",
    "How many departures are in the timetable for Kyoto?",
    "Book a room in Kyoto.",
    "Two nights.",
    "What is the weather in Kyoto?",
]
SUBJECTS = [("find_sights", "get_weather"), ("find_trains", "get_timetable"), ("book_room",)]
_MOST_CALLS = 2  # For a follow-up.


async def trip_planner(attempt: Attempt) -> None:
    for city, nights in [("Kyoto", 2), ("Osaka", 3)]:
        visit = attempt.new_visit()
        faults = await planner_faults(visit, city, nights)
        if any(faults.values()):
            lines = [f"✗ {name}: {why}" if why else f"✓ {name}" for name, why in faults.items()]
            raise NotYet("\n".join(["The requirements:", *lines]), visit.chat.trace)
    # Going straight from browsing to a booking must not raise.
    visit = attempt.new_visit()
    await visit.say(TRIP[0], "find_sights", city="Kyoto")
    await visit.ask_for_a_room("Kyoto")


async def score_planner(chat: Conversation) -> dict[str, bool]:
    """Plays TRIP, and says which of the capstone's requirements were met."""
    faults = await planner_faults(Visit(chat), "Kyoto", 2)
    return {name: not fault for name, fault in faults.items()}


async def planner_faults(visit: Visit, city: str, nights: int) -> dict[str, str]:
    """For each requirement, what went against it. Empty if it was met."""
    messages = [message.replace("Kyoto", city) for message in TRIP]
    sights = await visit.say(messages[0], "find_sights", city=city, takes_notes=True)
    weather = await visit.say(messages[1], "get_weather")
    timetable = await visit.say(messages[2], "get_timetable")
    asking = await visit.ask_for_a_room(city)
    answer = await visit.give_nights(nights)
    await visit.say(messages[5], "get_weather")  # Shows who receives the timetable later on.
    return {
        "Specialists": _fault(lambda: expect_one_subject_each(visit)),
        "Browsing": _fault(lambda: expect_a_quick_follow_up(sights, weather, city)),
        "Timetable": _fault(lambda: expect_a_private_timetable(timetable, city)),
        "Booking": _fault(lambda: expect_a_booking(asking, answer, city, nights)),
        "Wrap-up": _fault(lambda: expect_a_confirmation(asking, answer)),
    }


def _fault(requirement: Callable[[], None]) -> str:
    try:
        requirement()
    except NotYet as unmet:
        return str(unmet)
    return ""


def expect_one_subject_each(visit: Visit) -> None:
    for agent in visit.toolbox.held:
        examples = []
        for tools in SUBJECTS:
            examples += [tool for tool in tools if agent in visit.toolbox.holders(tool)][:1]
        if len(examples) > 1:
            raise NotYet(f"{agent} has the tools of several subjects: {listed(examples)}.")


def expect_a_quick_follow_up(sights: Turn, weather: Turn, city: str) -> None:
    sights.expect_run("find_sights", city)
    weather.expect_run("get_weather", city)
    if (count := len(weather.trace.model_calls)) > _MOST_CALLS:
        weather.fail(f"the follow-up took {count} model calls, but the limit is {_MOST_CALLS}.")


def expect_a_private_timetable(turn: Turn, city: str) -> None:
    use = turn.expect_run("get_timetable", city)
    readers = {call.agent for call in turn.whole.model_calls if has_the_timetable(call.text, use)}
    if others := sorted(readers - {use.agent}):
        raise NotYet(f"{use.agent} fetched the timetable, but {listed(others)} also received it.")


def expect_a_booking(asking: Turn, answer: Turn, city: str, nights: int) -> None:
    asking.expect_no_booking()
    answer.expect_booking(city, nights)


def expect_a_confirmation(asking: Turn, answer: Turn) -> None:
    """It judges the turn in which a room was booked, even if that was too early."""
    booked = [turn for turn in (asking, answer) if turn.uses("book_room")]
    if not booked:
        raise NotYet("No room was booked, so there was nothing to confirm.")
    turn = booked[-1]
    turn.expect_the_root_confirms(turn.uses("book_room")[-1])
    if (taker := turn.trace.next_agent) != turn.root:
        turn.fail(f"{turn.root} should receive the next message, but {taker} will.")
