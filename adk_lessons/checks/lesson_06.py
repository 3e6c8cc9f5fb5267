"""Lesson 06: single_turn and task."""

from .engine import Attempt


async def ask_then_return(attempt: Attempt) -> None:
    for city, nights in [("Osaka", 3), ("Kyoto", 2)]:
        visit = attempt.new_visit()
        asking = await visit.ask_for_a_room(city)
        asking.expect_no_booking()
        if asking.speaker == visit.root and visit.toolbox.holders("book_room"):
            asking.fail(f"{visit.root} replied, but the specialist should ask its question itself.")
        answer = await visit.give_nights(nights)
        answer.expect_the_root_confirms(answer.expect_booking(city, nights))
