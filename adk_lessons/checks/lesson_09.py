"""Lesson 09: workflows."""

from functools import partial

from google.adk.agents import LlmAgent

from ..steps import OUTPUT, Step, are_parallel
from .engine import Attempt
from .travel_log import Use
from .turn import Turn
from .visit import Visit


async def _plan_the_day(visit: Visit, city: str, *tools: str) -> Turn:
    turn = await visit.say(f"Plan my day in {city}.", *tools, city=city, takes_notes=True)
    if choices := turn.trace.of_kind("transfer", "delegate"):
        turn.fail(f"the model of {choices[0].sender} chose what ran next. Let a Workflow decide.")
    if isinstance(visit.team[0], LlmAgent):
        turn.fail(f"the model of {visit.root} chose what ran next. Let a Workflow decide.")
    return turn


async def weather_then_sights(attempt: Attempt) -> None:
    await in_order(attempt, aloud=True)


async def route_by_weather(attempt: Attempt) -> None:
    await rainy_day(attempt, aloud=True)


async def in_order(attempt: Attempt, aloud: bool = False) -> None:
    sunny = await _day_in_order(attempt, "Kyoto", "sunny", aloud)
    await _day_in_order(attempt, "Kanazawa", "rain", aloud)
    # A function may tell the weather in its own words, but those must change with the weather.
    rainy = await _day_in_order(attempt, "Kyoto", "rain", aloud)
    texts = [[reply.text for reply in _last_replies(turn, aloud)] for turn in (sunny, rainy)]
    if texts[0] == texts[1]:
        rainy.fail(
            "the check changed the forecast for Kyoto from sunny to rain. The last node should "
            f'tell what get_weather found, but its reply stayed the same: "{" ".join(texts[0])}"'
        )


async def _day_in_order(attempt: Attempt, city: str, forecast: str, aloud: bool) -> Turn:
    visit = attempt.new_visit()
    visit.change_result = partial(_set_forecast, forecast)
    turn = await _plan_the_day(visit, city, "get_weather", "find_sights")
    weather = turn.expect_run("get_weather", city)
    sights = turn.expect_run("find_sights", city)
    _expect_order(turn, weather, sights)
    last = _last_replies(turn, aloud)
    turn.expect_told(sights, replies=last)
    if any(call.agent == last[-1].sender for call in turn.trace.model_calls):
        turn.expect_told(weather, replies=last)
    return turn


def _last_replies(turn: Turn, aloud: bool) -> list[Step]:
    """What the last node told the traveller. With `aloud`, only what adk run would show."""
    last = [reply for reply in turn.replies if reply.sender == turn.replies[-1].sender]
    if not aloud:
        return last
    messages = [reply for reply in last if reply.via != OUTPUT]
    if last and not messages:
        turn.fail(
            "the answer is only an output, and adk run does not print an output. "
            "Return Event(message=...) from the last node."
        )
    return messages


def _expect_order(turn: Turn, first: Use, second: Use) -> None:
    calls = turn.trace.of_kind("model_call")
    firsts = [step for step in calls if step.sender == first.agent]
    seconds = [step for step in calls if step.sender == second.agent]
    if first.agent == second.agent and firsts:
        turn.fail(f"{first.agent} did both jobs, so a model chose their order.")
    if firsts and seconds:
        acting = [step.sender for step in calls]
        overlaps = first.agent in acting[acting.index(second.agent) :]
        if overlaps or are_parallel(firsts[0].thread, seconds[0].thread):
            turn.fail(f"{second.agent} started before {first.agent} had finished.")
    if turn.errand.uses.index(second) < turn.errand.uses.index(first):
        turn.fail(f"{second.tool} ran before {first.tool}.")


def _set_forecast(forecast: str, use: Use) -> None:
    if use.tool == "get_weather":
        use.result["forecast"] = forecast


def _output_of(agent: str, turn: Turn) -> str:
    outputs = [step.text for step in turn.trace.of_kind(OUTPUT) if step.sender == agent]
    return f'The output of {agent} was "{outputs[0]}"' if outputs else ""


async def rainy_day(attempt: Attempt, aloud: bool = False) -> None:
    """Each city gets both kinds of weather, so only a route that reads the forecast is right."""
    tools = {"rain": "find_restaurants", "sunny": "find_sights"}
    days = [("Kanazawa", "rain"), ("Kyoto", "sunny"), ("Kyoto", "rain"), ("Kanazawa", "sunny")]
    for city, forecast in days:
        visit = attempt.new_visit()
        visit.change_result = partial(_set_forecast, forecast)
        turn = await _plan_the_day(visit, city, "get_weather", *tools.values())
        weather = turn.expect_run("get_weather", city)
        for use in turn.errand.uses:
            if use.tool in tools.values() and use.tool != tools[forecast]:
                turn.fail(
                    f'the forecast was "{forecast}", but {use.agent} ran {use.tool}. '
                    f"{_output_of(weather.agent, turn)}"
                )
        if not turn.uses(tools[forecast]) and not turn.trace.of_kind("route"):
            turn.fail(
                f"{tools[forecast]} should have run, but it did not, and no node chose a route. "
                "To choose one, a function returns Event(route=...)."
            )
        found = turn.expect_run(tools[forecast], city)
        turn.expect_told(found, replies=_last_replies(turn, aloud) if aloud else None)
