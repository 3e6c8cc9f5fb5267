"""Lesson 01: why delegate."""

from .engine import Attempt
from .turn import NotYet

_GUIDES_TOOLS = ("find_sights", "get_weather", "find_festivals")
# The starter's own sentence. Only a real model can judge other descriptions.
_OLD_DESCRIPTION = "Knows the sights, weather, restaurants and festivals."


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
