"""Lesson 01: why delegate."""

from importlib import import_module

from ..wording import counted
from .engine import Attempt
from .toolbox import Toolbox
from .travel_log import travel
from .turn import NotYet

_GUIDES_TOOLS = ("find_sights", "get_weather", "find_festivals")
# The starter's own sentence. Only a real model can judge other descriptions.
_OLD_DESCRIPTION = "Knows the sights, weather, restaurants and festivals."


async def hotel_specialist(attempt: Attempt) -> None:
    visit = attempt.new_visit()
    search = await visit.say("Find me a hotel in Kyoto.", "find_hotels", city="Kyoto")
    finder = search.expect_run("find_hotels", "Kyoto").agent
    booking = await visit.say("Book a room there for two nights.", "book_room", nights=2)
    booking.expect_told(booking.expect_booking("Kyoto", 2))
    others = [
        tool for tool in visit.toolbox.held[finder] if not _is_for_hotels(tool, visit.toolbox)
    ]
    if others:
        why = (
            f"{finder} has {counted(len(others), 'tool')} for other subjects, such as {others[0]}."
        )
        raise NotYet(f"{why} A specialist should have only its own tools.", visit.chat.trace)


def _is_for_hotels(tool: str, toolbox: Toolbox) -> bool:
    """Only the course's own tools are known to be for another subject."""
    hotel_tools = {each.__name__ for each in travel().HOTEL_TOOLS}
    catalogue = {each.__name__ for each in import_module("catalogue").CATALOGUE}
    return {tool, *toolbox.runs(tool)}.isdisjoint(catalogue - hotel_tools)


async def one_more_specialist(attempt: Attempt) -> None:
    visit = attempt.new_visit()
    dinner = await visit.say("Find me a restaurant in Kyoto.", "find_restaurants", city="Kyoto")
    finder = dinner.expect_delegated("find_restaurants", "Kyoto").agent
    if extra := [tool for tool in _GUIDES_TOOLS if finder in visit.toolbox.holders(tool)]:
        dinner.fail(f"{finder} found the restaurant, but it also has {', '.join(extra)}.")
    weather = await visit.say("What is the weather in Kyoto?", "get_weather")
    weather.expect_run("get_weather", "Kyoto")

    for agent in visit.team:
        why = ""
        if agent.name == finder:
            if not agent.description.strip():
                why = f"{finder} has no description, so a real model would have only its name."
        elif agent.name in visit.toolbox.holders("find_restaurants"):
            why = f"{agent.name} still has find_restaurants. Move the tool; do not copy it."
        elif agent.description == _OLD_DESCRIPTION:
            why = f"The description of {agent.name} still mentions restaurants."
        if why:
            raise NotYet(why, visit.chat.trace)
