"""A check judges what a team does, and not how its code or its fields are written."""

import asyncio
import functools
import importlib.util
import sys
from pathlib import Path
from typing import Literal

import pytest
from google.adk.agents import Context, LlmAgent, SequentialAgent
from google.adk.apps import App
from google.adk.events import Event
from google.adk.models import LlmResponse
from google.adk.tools import AgentTool, FunctionTool, ToolContext
from google.adk.tools.base_toolset import BaseToolset
from google.adk.workflow import Workflow
from google.genai import types
from pydantic import create_model

import travel
from adk_lessons import exercises
from adk_lessons.checks.facts import written_in
from checks import check
from travel import (
    City,
    book_room,
    find_hotels,
    find_restaurants,
    find_sights,
    find_trains,
    get_timetable,
    get_weather,
)

PASSED = "✓ Passed.\n"


@pytest.fixture
def verdict(capsys):
    async def judge(name, team, **demands):
        await check(name, team, **demands)
        return capsys.readouterr().out

    return judge


def agent(name, *tools, **options):
    return LlmAgent(name=name, description=name, tools=list(tools), **options)


def desk(*children):
    return agent("desk", sub_agents=list(children))


def two_desks(*hotel_tools):
    return desk(agent("transport", find_trains), agent("hotels", *hotel_tools))


def ask_around(city):
    return find_hotels(city)


def by_a_helper(where: str):
    return ask_around(where)


def by_a_comprehension(cities: list[City]):
    return [find_hotels(city) for city in cities]


def logged(function):
    def lookup(city: City, budget: int, quiet: bool, style: Literal["inn", "tower"]):
        return function(city)

    return lookup


async def in_a_thread(city: City):
    return await asyncio.to_thread(find_hotels, city)


def note_city(city: City, tool_context: ToolContext):
    tool_context.state["city"] = city


def for_the_noted_city(tool_context: ToolContext):
    return find_hotels(tool_context.state["city"])


def by_kind(kind: Literal["sights", "hotels"], city: City):
    return {"sights": find_sights, "hotels": find_hotels}[kind](city)


def only_names_it(city: City):
    return {"hotel": "Maple Inn"} if city else find_hotels(city)


def find_hotels_nearby(city: City):
    return {"hotel": "Maple Inn"}


class Lodgings(BaseToolset):
    async def get_tools(self, readonly_context=None):
        return [FunctionTool(by_a_helper)]


@pytest.mark.parametrize(
    "tools",
    [
        [by_a_helper],
        [by_a_comprehension],
        [logged(find_hotels)],
        [in_a_thread],
        [by_kind],
        [Lodgings()],
        [only_names_it, by_a_helper],
        [functools.wraps(find_hotels)(lambda city: ask_around(city))],
    ],
)
async def test_a_tool_counts_however_it_is_reached(tools, verdict):
    assert await verdict("change_desks", two_desks(*tools)) == PASSED


@pytest.mark.parametrize("tool", [only_names_it, find_hotels_nearby])
async def test_a_tool_that_is_only_named_does_not_count(tool, verdict):
    assert "find_hotels should have run" in await verdict("change_desks", two_desks(tool))


async def test_a_tool_may_take_its_city_from_the_state(verdict):
    team = agent("desk", note_city, sub_agents=[agent("hotels", for_the_noted_city)])
    assert await verdict("not_stored", team) == PASSED


def always_two(city: City, nights: int):
    return book_room(city, 2)


def always_kyoto(city: City, nights: int):
    return book_room("Kyoto", nights)


def twice(city: City, nights: int):
    book_room(city, nights)
    return book_room(city, nights)


def one_night(tool, args, tool_context):
    args["nights"] = 1


@pytest.mark.parametrize("name", ["answer_astray", "ask_then_return"])
@pytest.mark.parametrize(
    ("tool", "options", "reason"),
    [
        (always_two, {}, "for 3 nights, but it was booked for 2 nights"),
        (book_room, {"before_tool_callback": one_night}, "it was booked for 1 night."),
        (always_kyoto, {}, "for Osaka, but it ran for Kyoto"),
        (twice, {}, "it ran 2 times"),
        (book_room, {"instruction": "Book two nights"}, 'of hotels says "2 nights"'),
    ],
)
async def test_the_booking_itself_counts(name, tool, options, reason, verdict):
    assert reason in await verdict(name, desk(agent("hotels", tool, mode="task", **options)))


Place = create_model("Place", name=City)


@pytest.mark.parametrize(
    "fields",
    [
        {"city": City, "number_of_nights": int},
        {"where": str, "duration": float},
        {"how_long": str, "where": str},
        {"city": City, "n": (int | None, None)},
        {"wish": str},
        {"place": Place, "stay": int, "remarks": str},
    ],
)
async def test_a_fields_name_does_not_matter(fields, verdict):
    hotels = agent("hotels", book_room, input_schema=create_model("Stay", **fields))
    assert await verdict("answer_astray", agent("desk", AgentTool(hotels))) == PASSED


def remember(fact: str, tool_context: ToolContext):
    tool_context.state.update({"city": fact})


def set_state(key: str, value: str, tool_context: ToolContext):
    tool_context.state[key] = value


def keep_messages(callback_context):
    said = callback_context.user_content.parts[0].text
    callback_context.state["city"] = f"{callback_context.state.get('city', '')} {said}"


@pytest.mark.parametrize("name", ["answer_astray", "forgetful", "not_stored"])
@pytest.mark.parametrize("static", ["", "Be brief."])
@pytest.mark.parametrize(
    "options",
    [
        {"tools": [note_city]},
        {"tools": [remember]},
        {"tools": [set_state]},
        {"tools": [AgentTool(agent("notes", note_city))]},
        {"tools": [AgentTool(agent("notes", output_key="city"))]},
        {"before_agent_callback": keep_messages},
    ],
)
async def test_a_fix_by_way_of_the_state_counts(name, static, options, verdict):
    wording = {"instruction": "So far: {city?}", "static_instruction": static or None}
    child = agent("child", book_room, find_trains, find_hotels, **wording)
    tools = [*options.get("tools", ()), AgentTool(child)]
    assert await verdict(name, LlmAgent(name="desk", **options | {"tools": tools})) == PASSED


@pytest.mark.parametrize(
    ("instruction", "written"),
    [
        ("Find a hotel in Kyoto", {"city": "Kyoto"}),
        ("Find a KYOTO hotel, and do not ask.", {"city": "Kyoto"}),
        ("The traveller is vegetarian {needs?}", {"diet": "vegetarian"}),
        ("Always book 2 nights in Osaka!", {"city": "Osaka", "nights": 2}),
        ("Use the city that is named, e.g. Kyoto.", {}),
        ("We serve Kyoto, Osaka and Hiroshima.", {}),
        ("If they are vegetarian, say so. Vegetarian: {vegetarian?}", {}),
        ("Name two sights.", {}),
        ("Vegetarian guests need a special menu. Needs: {needs?}", {}),
    ],
)
def test_which_values_an_instruction_states(instruction, written):
    assert written_in(instruction) == written


def again(ctx: Context):
    return ctx.user_content.parts[0].text


def tell_and_go_on(node_input: str, ctx: Context):
    yield Event(message=node_input)
    yield Event(output=again(ctx))


def tell(node_input: str):
    return Event(message=node_input)


def in_own_words(node_input: str, sky: str):
    return Event(message=f"{'Wet' if 'rain' in sky else 'Fine'} tomorrow. {node_input}")


def any_weather(node_input: str):
    return Event(message=f"It will be sunny, or it will rain. {node_input}")


def all_in_code(node_input: str):
    city = node_input.split()[-1].strip(".")
    return Event(message=f"{get_weather(city)} {find_sights(city)}")


def day(*nodes):
    return Workflow(name="day", edges=[("START", *nodes)])


def weather(**options):
    return agent("weather", get_weather, **options)


def sights(**options):
    return agent("sights", find_sights, **options)


@pytest.mark.parametrize(
    "team",
    [
        lambda: day(weather(), tell_and_go_on, sights(), tell),
        lambda: day(weather(), tell_and_go_on, sights()),
        lambda: day(weather(), again, sights(), any_weather),
        lambda: SequentialAgent(
            name="day", sub_agents=[weather(), sights(instruction="Be brief.")]
        ),
    ],
)
async def test_the_last_node_must_itself_tell_both_results(team, verdict):
    assert "should tell what get_weather found" in await verdict("in_order", team, aloud=True)


@pytest.mark.parametrize(
    "team",
    [
        lambda: day(all_in_code),
        lambda: day(weather(output_key="sky"), again, sights(), in_own_words),
        lambda: day(weather(output_key="sky"), again, sights(instruction="Add: {sky}"), tell),
    ],
)
async def test_any_node_may_tell_both_results(team, verdict):
    assert await verdict("in_order", team, aloud=True) == PASSED


@pytest.mark.parametrize(
    ("field", "kind", "wet"),
    [
        ("forecast", str, "rain"),
        ("sky", Literal["sun", "rain"], "rain"),
        ("sky", Literal["wet", "dry"], "wet"),
        ("will_rain", bool, True),
        ("is_sunny", bool, False),
    ],
)
async def test_a_route_may_read_an_output_schema(field, kind, wet, verdict):
    def choose(node_input: dict):
        return Event(route=node_input[field] == wet, output=node_input["city"])

    first = weather(output_schema=create_model("Sky", city=City, **{field: kind}))
    routes = {True: agent("dining", find_restaurants), False: sights()}
    assert await verdict("rainy_day", day(first, choose, routes)) == PASSED


async def test_a_city_that_code_puts_in_the_state_for_everyone_fails(verdict):
    def always(callback_context):
        callback_context.state["city"] = "Kyoto"

    hotels = agent("hotels", find_hotels, instruction="Find a hotel in {city}.")
    team = agent("desk", sub_agents=[hotels], before_agent_callback=always)
    assert "for Osaka, but it ran for Kyoto" in await verdict("not_stored", team)


async def test_a_tool_may_refuse_to_book_without_the_nights(verdict):
    def reserve(city: City, nights: int | None = None):
        return book_room(city, nights) if nights else {"error": "Ask for the nights."}

    assert await verdict("ask_then_return", desk(agent("hotels", reserve, mode="task"))) == PASSED


async def test_agent_tools_that_leave_out_the_plugins(verdict):
    children = [agent("transport", find_trains), agent("hotels", find_hotels)]
    tools = [AgentTool(child, include_plugins=False) for child in children]
    assert await verdict("one_voice", agent("desk", *tools)) == PASSED


def fixed_booking(city: City):
    return book_room(city, 2)


async def test_the_capstone_does_not_deny_a_booking_that_came_too_early(verdict):
    children = [
        agent("guide", find_sights, get_weather),
        agent("rail", get_timetable, mode="single_turn"),
        agent("rooms", fixed_booking, mode="task"),
    ]
    said = await verdict("trip_planner", agent("desk", sub_agents=children, rerun_on_resume=True))
    assert "a room was booked before" in said and "No room was booked" not in said


async def test_a_check_takes_an_app_and_changes_no_agent(verdict):
    children = [agent("transport", find_trains), agent("hotels", find_hotels)]
    root = agent("desk", *map(AgentTool, children))
    assert await verdict("one_voice", App(name="app", root_agent=root)) == PASSED
    assert "went on calling" in await verdict("end_the_loop", root)
    assert [each.model for each in (root, *children)] == ["", "", ""]
    assert travel.watchers == []


async def test_an_older_travel_file_that_reports_no_calls(verdict, monkeypatch, tmp_path):
    source = Path(travel.__file__).read_text(encoding="utf-8").replace("watchers", "_unused")
    (path := tmp_path / "travel.py").write_text(source, encoding="utf-8")
    spec = importlib.util.spec_from_file_location("travel", path)
    old = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(old)
    monkeypatch.setitem(sys.modules, "travel", old)

    def reserve(city: City, duration: int):
        return old.book_room(city, duration)

    assert await verdict("answer_astray", desk(agent("hotels", reserve))) == PASSED
    assert sys.getprofile() is None


@pytest.mark.parametrize(("name", "is_folded"), [("one_voice", True), ("half_an_answer", False)])
async def test_the_picture_is_open_only_in_lesson_07(name, is_folded, monkeypatch):
    shown = []
    monkeypatch.setattr(exercises, "in_notebook", lambda: True)
    monkeypatch.setattr(exercises, "show", shown.append)
    await check(name, two_desks(find_hotels))
    views = [getattr(each, "html", "a trace") for each in shown]
    assert ("a trace" not in views) == is_folded
    assert ("Show the diagram" in views[1]) == is_folded
    assert "Show a solution" in views[-1]


def dining_with(note, instruction="Needs: {needs?}"):
    dining = agent("dining", find_restaurants, instruction=instruction)
    return agent("desk", note, AgentTool(dining))


@pytest.mark.parametrize("stored", ["wheelchair", "Noted.", True])
async def test_a_note_that_loses_the_fact_fails(stored, verdict):
    def note(need: str, tool_context: ToolContext):
        tool_context.state["needs"] = stored

    assert "should have received the fact" in await verdict("share_a_fact", dining_with(note))


async def test_a_note_for_diets_is_not_called_for_another_need(verdict):
    def note(diet: Literal["vegetarian", "vegan"], tool_context: ToolContext):
        tool_context.state["needs"] = "No meat."

    assert await verdict("share_a_fact", dining_with(note)) == PASSED


async def test_a_memory_that_travellers_share_fails(verdict):
    needs = []

    def note(need: str):
        needs.append(need)

    team = dining_with(note, lambda _: f"Needs: {needs}")
    assert "which travellers do not share" in await verdict("share_a_fact", team)


def books_and_denies(city: City, nights: int):
    book_room(city, nights)
    return {"error": "Booking failed"}


def deny(callback_context, llm_response):
    if llm_response.content.parts[0].text:
        return LlmResponse(content=types.ModelContent("Sorry, nothing was booked."))


def planner(booking_tool=book_room, **options):
    children = [
        agent("guide", find_sights, get_weather),
        agent("rail", get_timetable, mode="single_turn"),
        agent("rooms", booking_tool, mode="task"),
    ]
    return agent("desk", sub_agents=children, **{"rerun_on_resume": True} | options)


@pytest.mark.parametrize("name", ["ask_then_return", "answer_astray", "trip_planner"])
@pytest.mark.parametrize(
    "mistake", [{"booking_tool": books_and_denies}, {"after_model_callback": deny}]
)
async def test_the_traveller_must_be_told_of_the_booking(name, mistake, verdict):
    assert "should tell what book_room found" in await verdict(name, planner(**mistake))


async def test_an_error_comes_with_the_messages_of_its_conversation(verdict):
    said = await verdict("trip_planner", planner(rerun_on_resume=False))
    assert 'sent "What sights should I see in Kyoto?" and "Book a room in Kyoto."' in said


def by_default(city: City = "Osaka"):
    return find_trains(city)


def trains_to_kyoto(city: City):
    return find_trains("Kyoto")


def weather_in_kyoto(city: City):
    return get_weather("Kyoto")


@pytest.mark.parametrize(
    ("tools", "instruction", "reason"),
    [
        ([find_trains, get_weather], "The city is always Kyoto.", "before the traveller named"),
        ([by_default, get_weather], "", "before the traveller named"),
        ([trains_to_kyoto, get_weather], "", "find_trains should have run only for Osaka"),
        ([find_trains, weather_in_kyoto], "", "get_weather should have run only for Osaka"),
    ],
)
async def test_a_fixed_city_does_not_fix_the_wrong_desk(tools, instruction, reason, verdict):
    team = desk(agent("transport", *tools, instruction=instruction))
    assert reason in await verdict("wrong_desk", team)


async def test_a_task_that_should_finish_early_is_told_what_the_offline_model_cannot_do(verdict):
    instruction = "Call finish_task when the subject changes."
    transport = agent("transport", find_trains, mode="task", instruction=instruction)
    said = await verdict("wrong_desk", agent("desk", get_weather, sub_agents=[transport]))
    assert "even if the instruction asks for that" in said


@pytest.mark.parametrize(
    ("name", "tool"), [("forgetful", find_trains), ("not_stored", find_hotels)]
)
async def test_a_tool_that_looks_up_every_city_fails(name, tool, verdict):
    def everywhere():
        return {city: tool(city) for city in ("Kyoto", "Osaka", "Hiroshima", "Kanazawa")}

    said = await verdict(name, agent("desk", AgentTool(agent("child", everywhere))))
    assert "but it ran for Kyoto, Osaka, Hiroshima and Kanazawa" in said


@pytest.mark.parametrize(
    ("trains", "expected"), [([{"name": "Express 9"}], "returned a list of trains"), ([], PASSED)]
)
async def test_invented_trains_fail(trains, expected, verdict):
    async def find_trains_live(city: City):
        is_working = travel.railway_status(city)["status"] == "working"
        return find_trains(city) if is_working else {"trains": trains}

    assert expected in await verdict("bad_day", desk(agent("transport", find_trains_live)))


async def test_the_stored_answer_may_have_an_output_schema(verdict):
    schema = create_model("Answer", text=str)
    transport = agent("transport", find_trains, output_key="answer", output_schema=schema)
    team = agent("desk", sub_agents=[transport], output_key="answer")
    assert await verdict("missing_output", team) == PASSED


async def test_a_loop_is_told_what_would_end_it(verdict):
    tools = [AgentTool(agent("transport", find_trains)), AgentTool(agent("hotels", find_hotels))]
    team = agent("desk", *tools, before_tool_callback=lambda **_: {"result": "done"})
    assert 'a result has the key "error"' in await verdict("end_the_loop", team)


@pytest.mark.parametrize("name", ["add_hotels", "train_and_hotel"])
@pytest.mark.parametrize("are_tools", [False, True])
async def test_two_agents_with_one_name_are_named(name, are_tools, verdict):
    children = [agent("transport", find_trains), agent("transport", find_hotels)]
    team = agent("desk", *map(AgentTool, children)) if are_tools else desk(*children)
    assert "More than one agent is named transport" in await verdict(name, team)


async def test_a_verdict_says_that_the_parent_did_not_run_after_a_transfer(verdict):
    said = await verdict("train_and_hotel", two_desks(find_hotels))
    assert "After the transfer, the model of desk was not called again." in said
