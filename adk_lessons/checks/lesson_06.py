"""Lesson 06: single_turn and task."""

from .engine import Attempt
from .visit import Visit


async def room_then_train(attempt: Attempt) -> None:
    """The second traveller shows that the team has no fixed city or number of nights."""
    for city, nights in [("Osaka", 3), ("Kyoto", 2)]:
        visit = attempt.new_visit()
        await _book_a_room(visit, city, nights)
        turn = await visit.say(f"Find me a train to {city}.", "find_trains", city=city)
        trains = turn.expect_delegated("find_trains", city)
        turn.expect_only_the_root_replies()
        turn.expect_told(trains)


async def ask_then_return(attempt: Attempt) -> None:
    """For learners' older copies of the lesson."""
    for city, nights in [("Osaka", 3), ("Kyoto", 2)]:
        await _book_a_room(attempt.new_visit(), city, nights)


async def _book_a_room(visit: Visit, city: str, nights: int) -> None:
    asking = await visit.ask_for_a_room(city)
    asking.expect_no_booking()
    if asking.speaker == visit.root and visit.toolbox.holders("book_room"):
        asking.fail(f"{visit.root} replied, but the specialist should ask its question itself.")
    answer = await visit.give_nights(nights)
    answer.expect_the_root_confirms(answer.expect_booking(city, nights))
