"""Each exercise passes right designs, and refuses wrong ones for the true reason."""

import asyncio
import itertools
from functools import partial
from typing import Literal

import pytest
from google.adk.agents import Context, LlmAgent, ParallelAgent, SequentialAgent
from google.adk.apps import App
from google.adk.events import Event
from google.adk.plugins import BasePlugin, ReflectAndRetryToolPlugin
from google.adk.tools import AgentTool, FunctionTool, ToolContext
from google.adk.tools.base_toolset import BaseToolset
from google.adk.workflow import DEFAULT_ROUTE, JoinNode, Workflow, node
from google.genai import types
from pydantic import create_model

import checks
import travel
from adk_lessons import Conversation, ScriptedModel
from adk_lessons.checks import EXERCISES, lesson_11
from adk_lessons.checks.lesson_08 import planner_faults
from adk_lessons.checks.visit import Visit
from adk_lessons.errors import ModelError
from catalogue import CATALOGUE
from teams import MECHANISMS, mode_of
from travel import (
    City,
    book_room,
    find_festivals,
    find_hotels,
    find_restaurants,
    find_sights,
    find_trains,
    get_timetable,
    get_weather,
)

ONCE, TASK = {"mode": "single_turn"}, {"mode": "task"}
INFORMED = {"mode": "single_turn", "include_contents": "default"}
FOR_ALL = {"instruction": "The traveller said: {app:fact?}"}
NO_WAY_UP = {"disallow_transfer_to_parent": True}


def kid(name, *tools, about="Helps out.", **options):
    """By default its description shares no word with any message."""
    return LlmAgent(name=name, description=about, tools=list(tools), **options)


def desk(*children, tools=(), **options):
    return LlmAgent(name="desk", sub_agents=list(children), tools=list(tools), **options)


def calling(*children, tools=(), **options):
    return desk(tools=[*tools, *map(AgentTool, children)], **options)


def rail(**options):
    return kid("rail", find_trains, get_timetable, **options)


def lodging(**options):
    return kid("lodging", find_hotels, about="Finds accommodation and places to stay.", **options)


def rooms(**options):
    return kid("rooms", book_room, **options)


def guide(*tools, **options):
    return kid("guide", *(tools or (find_sights, get_weather)), **options)


def dining(**options):
    return kid("dining", find_restaurants, **options)


def trains_then(target):
    def journeys(city: City, tool_context: ToolContext):
        tool_context.actions.transfer_to_agent = target
        return find_trains(city)

    return journeys


def book_and_return(city: City, nights: int, tool_context: ToolContext):
    tool_context.actions.transfer_to_agent = "desk"
    return travel.book_room(city, nights)


def note_city(city: str, tool_context: ToolContext):
    """Keep the destination."""
    tool_context.state["city"] = city


def remember(where: City, tool_context: ToolContext):
    tool_context.state["city"] = where


def note_need(need: str, tool_context: ToolContext):
    """Remember a need."""
    tool_context.state["needs"] = need


def note_for_all(fact: str, tool_context: ToolContext):
    tool_context.state["app:fact"] = fact


def set_diet(vegetarian: bool, tool_context: ToolContext):
    tool_context.state["needs"] = "vegetarian" if vegetarian else ""


def flag_diet(tool_context: ToolContext):
    tool_context.state["meatless"] = True


@node(rerun_on_resume=True)
async def by_hand(ctx: Context, node_input: str):
    return f"{await ctx.run_node(sky(), node_input)} {await ctx.run_node(views(), node_input)}"


def find_markets(city: City):
    """Find a market. For a restaurant, use "find_restaurants" instead."""


def fixed_booking(city: City):
    return book_room(city, 2)


class Counter(BasePlugin):
    def __init__(self, hook, note=lambda context: context.agent_name):
        super().__init__("counter")
        self.agents = []

        async def count(*, callback_context=None, event=None, **_):
            self.agents.append(event.author if event else note(callback_context))

        setattr(self, hook, count)


def counting(*plugins, root=None):
    return App(name="app", root_agent=root or calling(rail()), plugins=list(plugins))


def planner(*children, tools=()):
    return desk(*children, tools=tools, rerun_on_resume=True)


def sky(**options):
    return kid("sky", get_weather, **options)


def views(**options):
    return kid("views", find_sights, **options)


def day(*chain, routes=None):
    edges = [("START", *chain), *([(chain[-1], routes)] if routes else [])]
    return Workflow(name="day", edges=edges)


def message_again(ctx: Context):
    return ctx.user_content.parts[0].text


def keep_message(node_input: str, ctx: Context):
    ctx.state["city"] = node_input
    return node_input


def sum_up(node_input: str, forecast: str):
    return f"{forecast} {node_input}"


def always_kyoto(node_input: str):
    return "Kyoto"


def by_weather(node_input: str, ctx: Context):
    return Event(route="rain" in node_input, output=message_again(ctx))


def by_city(ctx: Context):
    return Event(route="Kanazawa" in message_again(ctx), output=message_again(ctx))


def in_own_words(node_input: str, ctx: Context):
    city, is_wet = message_again(ctx).split()[-1].strip("."), "rain" in node_input
    words = f"Rain in {city}. Suggest somewhere to eat." if is_wet else f"No rain in {city}!"
    return Event(route=is_wet, output=words)


def by_weather_alone(node_input: str):
    return Event(route="rain" in node_input, output=node_input)


def joined_after_a_route():
    wet, dry, join = dining(), views(), JoinNode(name="j")
    edges = [("START", sky(), by_weather), (by_weather, {True: wet, False: dry})]
    return Workflow(name="day", edges=[*edges, (wet, join), (dry, join)])


def joined_in_order():
    first, join = sky(), JoinNode(name="j")
    edges = [("START", first, message_again, views(), join), (first, join)]
    return Workflow(name="day", edges=edges)


def in_small_letters(node_input: str, forecast: str):
    return Event(message=f"{forecast} {node_input}".lower())


def as_content(node_input: str, forecast: str):
    return types.ModelContent(f"{forecast} {node_input}")


def routed_then(last):
    wet, dry = dining(), views()
    edges = [("START", sky(**FORECAST), by_weather, {True: wet, False: dry})]
    return Workflow(name="day", edges=[*edges, (wet, last), (dry, last)])


def in_a_row(kind):
    return kind(name="both", sub_agents=[rail(), lodging()])


def first_and_last(city: City):
    rows = get_timetable(city)["departures"]
    return {"count": len(rows), "first": rows[0]["departs"], "last": rows[-1]["departs"]}


def first_three(city: City):
    return get_timetable(city)["departures"][:3]


def jot(need: str, tool_context: ToolContext):
    tool_context.state["temp:n"] = need


def in_other_words(vegetarian: bool, tool_context: ToolContext):
    tool_context.state["needs"] = "meat-free" if vegetarian else "any"


def by_the_state(context):
    return "Only meat-free places." if context.state.get("needs") else "Any place."


SERVED = "We serve Kyoto, Osaka, Hiroshima and Kanazawa."
OPTIONAL = {"diet": (str | None, None), "budget": (int | None, None)}
FORECAST = {"output_key": "forecast"}
NEEDS, CITY = "The traveller's needs: {needs?}", "The city: {city?}"
DIET = Literal["vegetarian", "any"]
BEFORE = "before_model_callback"
OUT = {"output_key": "answer"}


async def find_trains_live(city: City):
    status = travel.railway_status(city)["status"]
    if status == "down":
        raise ConnectionError("down")
    if status == "slow":
        await asyncio.sleep(3600)
    return find_trains(city)


async def in_time(city: City):
    return await asyncio.wait_for(find_trains_live(city), 0.05)


async def safely(city: City):
    try:
        return await asyncio.wait_for(find_trains_live(city), 0.05)
    except OSError:
        return {"error": "Please try later."}


async def not_to_hiroshima(city: City):
    return {"error": "Later."} if city == "Hiroshima" else await find_trains_live(city)


def forget_tools(callback_context, llm_request):
    if len(llm_request.contents) > 4:
        llm_request.tools_dict.clear()


def never_again():
    past = set()

    def guard(tool, args, tool_context):
        if (tool.name, args["request"]) in past:
            return {"error": "Again?"}
        past.add((tool.name, args["request"]))

    return guard


def once(prefix):
    def guard(tool, args, tool_context):
        if tool_context.state.get(prefix + tool.name):
            return {"error": "Again?"}
        tool_context.state[prefix + tool.name] = True

    return guard


def no_tools_after(count, option="tools", value=None):
    def guard(callback_context, llm_request):
        recent = llm_request.contents[-2 * count :][1::2]
        if sum(bool(content.parts[0].function_response) for content in recent) == count:
            setattr(llm_request.config, option, value)

    return guard


NO_CALLS = ("tool_config", types.ToolConfig(function_calling_config={"mode": "NONE"}))


class UntilBothRan(BaseToolset):
    async def get_tools(self, readonly_context=None):
        run = readonly_context.invocation_id
        events = [event for event in readonly_context.session.events if event.invocation_id == run]
        is_done = sum(len(event.get_function_responses()) for event in events) >= 2
        return [] if is_done else [AgentTool(rail()), AgentTool(lodging())]


CATCH = {"on_tool_error_callback": lambda **_: {"error": "Please try later."}}


def retrying(root):
    plugin = ReflectAndRetryToolPlugin(throw_exception_if_retry_exceeded=False)
    return App(name="app", root_agent=root, plugins=[plugin])


@pytest.fixture(autouse=True)
def short_patience(monkeypatch):
    monkeypatch.setattr(lesson_11, "PATIENCE", 2)


# For each exercise: the right designs, then the wrong ones by a part of their hint.
DESIGNS = {
    "bad_day": (
        [
            lambda: desk(kid("rail", in_time, **CATCH)),
            lambda: desk(kid("rail", safely)),
            lambda: retrying(desk(kid("rail", in_time))),
            lambda: desk(kid("rail", AgentTool(kid("ask", find_trains_live, timeout=1)), **CATCH)),
        ],
        {
            "chose the last": lambda: desk(kid("rail", in_time, find_trains_live, **CATCH)),
            "slow for Kanazawa": lambda: desk(kid("rail", not_to_hiroshima, **CATCH)),
            "raised ConnectionError": lambda: desk(kid("rail", in_time), **CATCH),
            "still waiting after 2": lambda: desk(kid("rail", find_trains_live, **CATCH)),
            "raised NodeTimeoutError": lambda: desk(
                kid("rail", find_trains_live, timeout=1, **CATCH)
            ),
            "desk replied, but a sub-agent should": lambda: calling(kid("rail", safely)),
            "the next message goes to desk": lambda: desk(kid("rail", safely, **NO_WAY_UP)),
            "the reply named one (Hikari)": lambda: desk(rail()),
            "find_trains should have run": lambda: desk(
                kid("rail", in_time, before_tool_callback=lambda **_: {"error": "Closed."})
            ),
        },
    ),
    "end_the_loop": (
        [
            lambda: calling(rail(), lodging(), before_tool_callback=once("temp:")),
            lambda: calling(lodging(), rail(), before_model_callback=no_tools_after(2)),
            lambda: desk(rail(**ONCE), lodging(**ONCE), before_tool_callback=once("temp:")),
            lambda: calling(rail(), lodging(), before_model_callback=no_tools_after(2, *NO_CALLS)),
            lambda: desk(tools=[UntilBothRan(disable_invocation_cache=True)]),
        ],
        {
            "could no longer run": lambda: calling(
                rail(), lodging(), before_model_callback=forget_tools
            ),
            "In turn 3": lambda: calling(rail(), lodging(), before_tool_callback=never_again()),
            "until the limit": lambda: calling(rail(), lodging()),
            "find_hotels should have run once": lambda: desk(
                tools=[AgentTool(child, skip_summarization=True) for child in (rail(), lodging())]
            ),
            'Osaka."), find_trains should have run once': lambda: calling(
                rail(), lodging(), before_tool_callback=once("")
            ),
            "it ran 2 times": lambda: calling(
                rail(), lodging(), before_model_callback=no_tools_after(3)
            ),
        },
    ),
    "one_more_specialist": (
        [
            lambda: desk(guide(), dining()),
            lambda: desk(guide(about="Weather. For restaurants, ask dining."), dining()),
            lambda: calling(guide(), dining(about="Knows where to eat.")),
            lambda: desk(guide(get_weather, find_markets), dining(**ONCE)),
            lambda: desk(guide(), kid("food", find_restaurants, find_markets)),
        ],
        {
            "also has get_weather": lambda: desk(guide(get_weather, find_restaurants)),
            "has no description": lambda: desk(guide(), dining(about="")),
            "do not copy it": lambda: desk(dining(), guide(get_weather, find_restaurants)),
            "No agent in the team of desk has get_weather": lambda: desk(
                guide(find_festivals), dining()
            ),
            "ran find_restaurants itself": lambda: desk(guide(), tools=[find_restaurants]),
            "guide still mentions restaurants": lambda: desk(
                guide(about="Knows the sights, weather, restaurants and festivals."), dining()
            ),
        },
    ),
    "change_desks": (
        [
            lambda: desk(rail(), lodging()),
            lambda: desk(rail(disallow_transfer_to_peers=True), lodging()),
            lambda: desk(lodging(**NO_WAY_UP), rail(**NO_WAY_UP)),
            lambda: desk(rail(sub_agents=[lodging()])),
        ],
        {
            "inside your function": partial(desk, rail(), lodging()),
            "found the hotel too": lambda: desk(kid("both", find_trains, find_hotels)),
            "lodging did not receive the city": lambda: desk(rail(), tools=[AgentTool(lodging())]),
            "lodging should have given the last": lambda: desk(rail(), lodging(**INFORMED)),
            "ran find_hotels itself": lambda: desk(rail(), tools=[find_hotels]),
            "write AgentTool(agent=make_hotels())": lambda: desk(rail(), tools=[make_hotels]),
        },
    ),
    "desk_first": (
        [
            lambda: desk(rail(**NO_WAY_UP), lodging(**NO_WAY_UP)),
            lambda: desk(kid("both", find_trains, find_hotels, **NO_WAY_UP)),
            lambda: desk(kid("floor", sub_agents=[rail(), lodging()], **NO_WAY_UP)),
        ],
        {
            "lodging stayed the active": lambda: desk(rail(**NO_WAY_UP), lodging()),
            "rail stayed": lambda: desk(rail(disallow_transfer_to_peers=True), lodging()),
            "a specialist should": lambda: calling(rail(), lodging()),
        },
    ),
    "one_voice": (
        [
            lambda: calling(rail(), lodging()),
            lambda: desk(rail(**ONCE), lodging(**ONCE)),
            lambda: desk(rail(**TASK), tools=[AgentTool(lodging())]),
        ],
        {
            "should tell what find_": lambda: calling(in_a_row(SequentialAgent)),
            "both did both jobs": lambda: calling(kid("both", find_trains, find_hotels)),
            "An AgentTool goes in tools": lambda: desk(AgentTool(rail())),
            "could still transfer": lambda: desk(
                child := rail(), lodging(**ONCE), tools=[AgentTool(child)]
            ),
            "cannot run inside an AgentTool": lambda: calling(rail(**ONCE), lodging()),
            "only once": lambda: desk(*[rail()] * 2),
            "desk transferred to rail": lambda: desk(rail(), lodging()),
            "lodging replied to the user": lambda: desk(lodging(), tools=[AgentTool(rail())]),
            "ran find_hotels itself": lambda: calling(rail(), tools=[find_hotels]),
            "The model failed, so nothing was checked": lambda: desk(
                rail(model=ScriptedModel([ModelError("429")]), **ONCE), lodging(**ONCE)
            ),
            "rail failed, and ADK went on without it: OSError: 429": lambda: desk(
                rail(model=ScriptedModel([OSError("429")]), **ONCE), lodging(**ONCE)
            ),
        },
    ),
    "light_desk": (
        [
            lambda: calling(rail(about="Looks up train schedules."), tools=[find_hotels]),
            lambda: desk(rail(**ONCE), lodging(**ONCE)),
            lambda: calling(kid("both", get_timetable, find_hotels)),
            lambda: desk(tools=[first_and_last, find_hotels]),
        ],
        {
            "or its length, which is 56": lambda: desk(tools=[first_three, find_hotels]),
            "turn 1": lambda: desk(tools=[get_timetable, find_hotels]),
            'in Kyoto."), desk received the full': lambda: desk(rail(), tools=[find_hotels]),
            "rail replied to the user": lambda: desk(rail(), lodging()),
            "No agent in the team of desk has find_hotels": lambda: calling(rail()),
        },
    ),
    "count_calls": (
        [
            lambda: counting(Counter(BEFORE)),
            lambda: counting(Counter("after_model_callback")),
            lambda: counting(BasePlugin("other"), Counter(BEFORE), root=desk(rail())),
        ],
        {
            "no plugin with a list": counting,
            "noted ['desk', 'rail'],": lambda: counting(Counter("before_agent_callback")),
            "noted ['desk', 'desk', 'd": lambda: counting(Counter(BEFORE, lambda _: "desk")),
        },
    ),
    "share_a_fact": (
        [
            lambda: calling(dining(instruction=NEEDS), tools=[note_need]),
            lambda: calling(dining(instruction=NEEDS), tools=[set_diet]),
            lambda: calling(dining(instruction=NEEDS), tools=[in_other_words]),
            lambda: calling(dining(instruction=by_the_state), tools=[note_need]),
            lambda: calling(dining(input_schema=create_model("Meal", city=str, diet=str))),
            lambda: calling(dining(input_schema=create_model("Meal", city=City, diet=DIET))),
            lambda: calling(dining(input_schema=create_model("Meal", city=City, **OPTIONAL))),
            lambda: calling(dining(instruction="Vegetarian? {meatless?}"), tools=[flag_diet]),
            lambda: desk(dining(instruction=f"Vegetarian? {NEEDS}", **ONCE), tools=[note_need]),
        ],
        {
            "never said it": lambda: calling(
                dining(instruction="The traveller is vegetarian."), tools=[note_need]
            ),
            'who said "Hello."': lambda: calling(dining(instruction="Vegetarian food.")),
            "received the same as": lambda: calling(
                dining(instruction=lambda _: "Any place."), tools=[note_need]
            ),
            "lasts for only one turn": lambda: calling(
                dining(instruction="{temp:n?}"), tools=[jot]
            ),
            "keys that its instruction names": lambda: calling(dining(), tools=[note_need]),
            "although this traveller": lambda: calling(
                dining(instruction=f"The traveller is vegetarian. {NEEDS}"), tools=[note_need]
            ),
            "every user shares": lambda: calling(dining(**FOR_ALL), tools=[note_for_all]),
            'history was: {"city"': lambda: calling(
                dining(input_schema=create_model("Meal", city=City))
            ),
            "Nothing wrote the fact": lambda: calling(dining(instruction=NEEDS)),
            "the whole history": lambda: desk(dining(**INFORMED)),
        },
    ),
    "save_a_call": (
        [
            lambda: desk(tools=[AgentTool(rail(), skip_summarization=True)]),
            lambda: desk(lodging(), tools=[AgentTool(rail(), skip_summarization=True)]),
            lambda: desk(
                tools=[AgentTool(kid("up", sub_agents=[rail()]), skip_summarization=True)]
            ),
        ],
        {
            "should make one model call": lambda: desk(rail(**ONCE)),
            "rail replied to the user": lambda: desk(rail()),
            "ran find_trains itself": lambda: desk(tools=[find_trains]),
        },
    ),
    "room_then_train": (
        [
            lambda: desk(rooms(**TASK), tools=[AgentTool(rail())]),
            lambda: desk(rooms(**TASK), rail(**ONCE)),
            lambda: desk(rooms(**TASK), rail(**TASK)),
            lambda: desk(kid("rooms", book_and_return), tools=[AgentTool(rail())]),
        ],
        {
            "the last reply, but rooms did": lambda: desk(rooms(), rail()),
            "ask its question itself": lambda: calling(rooms(), rail()),
            "rail replied to the user": lambda: desk(rooms(**TASK), rail()),
            "ran find_trains itself": lambda: desk(rooms(**TASK), tools=[find_trains]),
        },
    ),
    "ask_then_return": (
        [
            lambda: desk(rooms(**TASK)),
            lambda: desk(rail(), kid("stay", find_hotels, book_room, **TASK)),
            lambda: desk(kid("rooms", book_and_return)),
        ],
        {
            "ask its question itself": lambda: desk(rooms(**INFORMED)),
            "the last reply, but rooms did": lambda: desk(rooms()),
            "before the traveller gave the nights": lambda: desk(kid("rooms", fixed_booking)),
            "paused for a confirmation": lambda: desk(
                kid("rooms", FunctionTool(book_room, require_confirmation=True))
            ),
        },
    ),
    "half_an_answer": (
        [
            lambda: calling(rail(), lodging()),
            lambda: desk(kid("both", find_trains, find_hotels)),
            lambda: desk(kid("rail", trains_then("lodging")), lodging()),
            lambda: desk(kid("rail", trains_then("desk")), lodging()),
            lambda: desk(tools=[find_trains, find_hotels]),
            lambda: desk(in_a_row(SequentialAgent)),
        ],
        {
            "what find_trains found": lambda: calling(in_a_row(SequentialAgent)),
            "should tell what find_": lambda: calling(in_a_row(ParallelAgent)),
            "but lodging replied": lambda: desk(rail(**ONCE), lodging()),
            "but rail replied": lambda: desk(rail(), tools=[AgentTool(lodging())]),
            "desk transferred to rail": lambda: desk(rail(), lodging(), instruction="Do both!"),
            "find_hotels should have run": lambda: desk(rail(**NO_WAY_UP), lodging(**NO_WAY_UP)),
            "No agent in the team of desk has find_hotels": lambda: calling(rail()),
        },
    ),
    "wrong_desk": (
        [
            lambda: desk(rail(), tools=[get_weather]),
            lambda: desk(rail(about="Bad weather.", **ONCE), tools=[get_weather]),
            lambda: desk(rail(about="Does not answer weather questions."), tools=[get_weather]),
            lambda: desk(kid("rail", find_trains, get_weather, about="Trains and weather.")),
            lambda: desk(rail(about="Trains, bad weather.", **NO_WAY_UP), tools=[get_weather]),
        ],
        {
            "rail, a task that has not finished": lambda: desk(rail(**TASK), tools=[get_weather]),
            "No agent in the team of desk has get_weather": lambda: desk(rail()),
            "No agent in the team of desk has find_trains": lambda: desk(tools=[get_weather]),
        },
    ),
    "answer_astray": (
        [
            lambda: desk(rooms()),
            lambda: desk(rooms(**TASK)),
            lambda: desk(rooms(**INFORMED)),
            lambda: desk(tools=[book_room]),
        ],
        {
            "The answer went to desk": lambda: desk(rooms(**NO_WAY_UP)),
            "rooms did not receive the city": lambda: calling(rooms()),
            "before the traveller gave the nights": lambda: desk(kid("rooms", fixed_booking)),
        },
    ),
    "forgetful": (
        [
            lambda: desk(rail(**INFORMED)),
            lambda: desk(rail(instruction=SERVED, **INFORMED)),
            lambda: calling(rail(input_schema=create_model("Trip", city=str))),
            lambda: calling(rail(input_schema=create_model("Trip", destination=str))),
            lambda: desk(rail(input_schema=create_model("Trip", city=City), **ONCE)),
            lambda: calling(rail(instruction=CITY), tools=[note_city]),
            lambda: calling(rail(instruction=CITY), tools=[remember]),
            lambda: desk(tools=[find_trains]),
        ],
        {
            "did not receive the city.": lambda: calling(rail(instruction=SERVED)),
            "for Hiroshima, but it ran for Kanazawa": lambda: calling(
                rail(instruction="Find trains to Kanazawa.")
            ),
            "every user shares": lambda: calling(rail(**FOR_ALL), tools=[note_for_all]),
            "rail replied to the user": lambda: desk(rail()),
            "keys that its instruction names": lambda: calling(rail(), tools=[note_city]),
        },
    ),
    "missing_output": (
        [
            lambda: desk(rail(**OUT), **OUT),
            lambda: calling(rail(), **OUT),
            lambda: desk(rail(**ONCE), **OUT),
        ],
        {
            "the reply of desk": lambda: desk(rail(**OUT)),
            "the reply of rail": lambda: desk(rail(output_key="reply"), **OUT),
            "was None": lambda: calling(rail(), output_key="Answer"),
            '"Find me a train."), state': lambda: desk(rail(**TASK), **OUT),
        },
    ),
    "not_stored": (
        [
            lambda: desk(lodging(instruction=CITY)),
            lambda: desk(lodging(instruction="Use the city that is named, for example Kyoto.")),
            lambda: desk(lodging(instruction="In {city}."), tools=[note_city]),
            lambda: calling(lodging(instruction="In {city}."), tools=[remember]),
        ],
        {
            "Nothing had written that key": lambda: desk(lodging(instruction="In {city}.")),
            "at lodging": lambda: desk(lodging(instruction="In {town}."), tools=[note_city]),
            "every user shares": lambda: desk(lodging(**FOR_ALL), tools=[note_for_all]),
            'of lodging says "Kyoto"': lambda: desk(lodging(instruction="Find a hotel in Kyoto.")),
        },
    ),
    "in_order": (
        [
            lambda: day(sky(**FORECAST), message_again, views(), sum_up),
            lambda: day(keep_message, sky(**FORECAST), views(instruction="{city}"), sum_up),
            lambda: SequentialAgent(
                name="day", sub_agents=[sky(), views(instruction="Tell the weather too.")]
            ),
            lambda: day(by_hand),
            joined_in_order,
            lambda: day(sky(**FORECAST), message_again, views(about=SERVED), sum_up),
            lambda: day(sky(**FORECAST), message_again, views(), in_small_letters),
            lambda: day(
                sky(**FORECAST), message_again, views(), kid("host", instruction="{forecast}")
            ),
        ],
        {
            "views did not receive": lambda: day(sky(), views()),
            "what get_weather found": lambda: day(sky(), message_again, views()),
            "started before sky had finished": lambda: day((sky(), views()), JoinNode(name="j")),
            "did not receive the city.": lambda: day(
                sky(**FORECAST), views(instruction=SERVED), sum_up
            ),
            "guide did both jobs": lambda: day(guide()),
            "views started before": lambda: day(views(), message_again, sky()),
            'a new conversation, in turn 1 ("Plan my day in Kanazawa.")': lambda: day(
                sky(**FORECAST), always_kyoto, views(), sum_up
            ),
            "call it there": lambda: day(make_hotels, views()),
            "a list of tuples": lambda: Workflow(name="day", edges=["START", sky(), views()]),
            "Let a Workflow decide": lambda: calling(sky(), views()),
        },
    ),
    "weather_then_sights": (
        [
            lambda: day(sky(**FORECAST), message_again, views(), in_small_letters),
            lambda: day(keep_message, sky(**FORECAST), views(instruction="{city}"), as_content),
            lambda: day(
                sky(**FORECAST), message_again, views(), kid("host", instruction="{forecast}")
            ),
        ],
        {
            "views did not receive": lambda: day(sky(), views()),
            "what get_weather found": lambda: day(sky(), message_again, views()),
            "only an output": lambda: day(sky(**FORECAST), message_again, views(), sum_up),
        },
    ),
    "route_by_weather": (
        [
            lambda: day(sky(), by_weather, routes={True: dining(), False: views()}),
            lambda: day(sky(), in_own_words, routes={True: dining(), DEFAULT_ROUTE: views()}),
            lambda: routed_then(as_content),
        ],
        {
            "dining did not receive the city": lambda: day(
                sky(), by_weather_alone, routes={True: dining(), False: views()}
            ),
            '"sunny", but dining ran': lambda: day(sky(), message_again, dining()),
            "only an output": lambda: routed_then(sum_up),
        },
    ),
    "rainy_day": (
        [
            lambda: day(sky(), by_weather, routes={True: dining(), False: views()}),
            lambda: day(sky(), in_own_words, routes={True: dining(), False: views()}),
            lambda: day(sky(), by_weather, routes={True: dining(), DEFAULT_ROUTE: views()}),
            lambda: day(
                keep_message,
                sky(),
                by_weather_alone,
                routes={True: dining(instruction="{city}"), False: views(instruction="{city}")},
            ),
        ],
        {
            '"rain", but views ran': lambda: day(
                sky(), by_weather, routes={False: dining(), True: views()}
            ),
            "no edge takes": lambda: day(sky(), by_weather, routes={"a": dining(), "b": views()}),
            "dining did not receive the city": lambda: day(
                sky(), by_weather_alone, routes={True: dining(), False: views()}
            ),
            'in Kyoto."), the forecast was "rain"': lambda: day(
                sky(), by_city, routes={True: dining(), False: views()}
            ),
            "lacks an input": joined_after_a_route,
            '"sunny", but dining ran': lambda: day(sky(), message_again, dining()),
        },
    ),
    "trip_planner": (
        [
            lambda: planner(guide(), rail(**ONCE), rooms(**TASK)),
            lambda: planner(guide(), rooms(**INFORMED), tools=[AgentTool(rail())]),
            lambda: planner(guide(), kid("rooms", book_and_return), rail(**TASK)),
        ],
        {
            "✗ Specialists: desk has the tools of several": lambda: planner(
                guide(), kid("rail", get_timetable, **ONCE), tools=[find_trains, book_room]
            ),
            "guide also received it": lambda: planner(
                guide(), rooms(**TASK), tools=[get_timetable]
            ),
            "✗ Timetable": lambda: planner(guide(), rail(), rooms(**TASK)),
            "took 4 model calls": lambda: planner(guide(**INFORMED), rail(**ONCE), rooms(**TASK)),
            "for Osaka, but it ran for Kyoto": lambda: planner(
                guide(), rail(**ONCE), rooms(instruction="Kyoto", **ONCE)
            ),
            "rooms did not receive the city": lambda: planner(guide(), rail(**ONCE), rooms(**ONCE)),
        },
    ),
}


@pytest.mark.parametrize("ways", list(itertools.product(MECHANISMS, repeat=3)), ids="-".join)
async def test_every_mix_of_mechanisms_is_judged_for_the_true_reason(ways):
    children = [make(**mode_of(way)) for make, way in zip((guide, rail, rooms), ways, strict=True)]
    called = [child for child, way in zip(children, ways, strict=True) if way == "AgentTool"]
    others = [child for child in children if not any(child is each for each in called)]
    chat = Conversation(planner(*others, tools=map(AgentTool, called)))
    destination, transport, booking = ways
    expected = {}
    if destination != "sub_agents":
        expected["Browsing"] = "guide did not receive the city"
    if destination == "task":
        held = "guide, a task that has not finished"
        expected |= {"Timetable": held, "Booking": held, "Wrap-up": "No room was booked"}
    else:
        if transport == "sub_agents":
            expected["Timetable"] = "also received it"
        if booking == "sub_agents":
            expected["Wrap-up"] = "the last reply, but rooms did"
        elif booking != "task":
            expected |= {
                "Booking": "rooms did not receive the city",
                "Wrap-up": "No room was booked",
            }
    faults = {k: v for k, v in (await planner_faults(Visit(chat), "Kyoto", 2)).items() if v}
    assert faults.keys() == expected.keys(), faults
    assert all(expected[name] in why for name, why in faults.items()), faults


async def test_the_light_desk_holds_for_a_child_that_does_as_it_is_asked(capsys):
    def obedient():
        script = [("get_timetable", {"city": "Kyoto"}), "There are 56 departures."]
        return calling(rail(model=ScriptedModel(script)), tools=[find_hotels])

    await checks.check("light_desk", obedient)
    assert checks.TRIP[2].startswith("How many") and capsys.readouterr().out == "✓ Passed.\n"


@pytest.mark.parametrize(("last", "verdict"), [(sum_up, "only an output"), (in_small_letters, "✓")])
async def test_lesson_09_wants_an_answer_that_adk_run_shows(last, verdict, capsys):
    team = lambda: day(sky(**FORECAST), message_again, views(), last)  # noqa: E731
    await checks.check("in_order", team, aloud=True)
    assert verdict in capsys.readouterr().out


def make_hotels():
    return LlmAgent(name="hotels", tools=[find_hotels])


def hotel_agent(*tools):
    return LlmAgent(name="hotels", tools=list(tools))


def sights_too(city: travel.City):
    """Find things to see."""
    return travel.find_sights(city)


def say_goodbye():
    """Say goodbye."""
    return "Goodbye."


DESIGNS["hotel_specialist"] = (
    [
        hotel_agent(find_hotels, book_room),
        hotel_agent(*travel.HOTEL_TOOLS),
        hotel_agent(FunctionTool(find_hotels), book_room, say_goodbye),
    ],
    {
        "104 tools for other subjects": hotel_agent(*CATALOGUE),
        "1 tool for other subjects, such as sights_too": hotel_agent(
            find_hotels, book_room, sights_too
        ),
        "book_room should have run": hotel_agent(find_hotels),
        "find_hotels should have run": hotel_agent(book_room),
    },
)


def twice_in_all(tool, args, tool_context):
    tool_context.state["temp:calls"] = calls = tool_context.state.get("temp:calls", 0) + 1
    return {"error": "Enough."} if calls > 2 else None


def once_in_these_words(tool, args, tool_context):
    return once(f"temp:{args}")(tool, args, tool_context)


DESIGNS["call_each_once"] = (
    [
        lambda: calling(rail(), lodging(), before_tool_callback=once("temp:")),
        lambda: calling(lodging(), rail(), before_tool_callback=once("temp:ran_")),
        lambda: desk(rail(**ONCE), lodging(**ONCE), before_tool_callback=once("temp:")),
    ],
    {
        "the child ran twice": lambda: calling(
            rail(), lodging(), before_tool_callback=twice_in_all
        ),
        "in other words": lambda: calling(
            rail(), lodging(), before_tool_callback=once_in_these_words
        ),
        "until the limit": lambda: calling(rail(), lodging()),
    },
)


def test_every_exercise_has_three_right_designs_and_three_wrong():
    judges = {exercise.judge.__name__ for exercise in EXERCISES.values()}
    assert set(DESIGNS) == judges - {"catch_a_guess", "build_planner"}  # These have other tests.
    assert all(len(designs) >= 3 for both in DESIGNS.values() for designs in both)


@pytest.mark.parametrize(
    ("name", "number"),
    [(name, n) for name, (right, _) in DESIGNS.items() for n in range(len(right))],
)
async def test_a_right_design_passes(name, number, capsys):
    await checks.check(name, DESIGNS[name][0][number])
    assert capsys.readouterr().out == "✓ Passed.\n"


@pytest.mark.parametrize(
    ("name", "reason"), [(name, why) for name, (_, wrong) in DESIGNS.items() for why in wrong]
)
async def test_a_wrong_design_is_told_why(name, reason, capsys):
    await checks.check(name, DESIGNS[name][1][reason])
    verdict = capsys.readouterr().out
    assert verdict.startswith("✗ Not yet.") and reason in verdict, verdict


@pytest.mark.parametrize(
    ("tool", "args", "words"),
    [
        *((tool, ["Nara"], "Unknown city 'Nara'") for tool in (find_trains, find_hotels)),
        (get_weather, [["Kyoto"]], "Unknown city"),
        *((book_room, ["Kyoto", n], "at least 1") for n in (0, -2, 1.5, "two", True, None)),
        (travel.forward_luggage, ["Kyoto", 0], "bags"),
    ],
)
def test_a_travel_tool_answers_a_bad_argument_with_an_error(tool, args, words):
    assert words in tool(*args)["error"]


def bookings(trace):
    return [step for step in trace.of_kind("tool_call") if step.receiver == "book_room"]


def asserting(condition):
    def my_test(trace):
        assert condition(trace)

    return my_test


async def by_turns(trace):
    (booking,) = bookings(trace.turns(2))
    assert not bookings(trace.turns(1)) and booking.text.endswith("=2")


def by_pytest_fail(trace):
    if [(step.turn, step.text[-1]) for step in bookings(trace)] != [(2, "2")]:
        pytest.fail("Not one booking of two nights.")


@pytest.mark.parametrize(
    ("test", "verdict"),
    [
        (by_turns, "✓"),
        (by_pytest_fail, "✓"),
        (asserting(lambda t: [s.turn for s in t.of_kind("tool_call")] == [2]), "meets the req"),
        (asserting(lambda t: False), "\nassert condition(trace)"),
        (asserting(lambda t: [(s.turn, s.text[-1]) for s in bookings(t)] == [(2, "2")]), "✓"),
        (lambda trace: False, "should have failed, but none did"),
        (asserting(lambda t: not bookings(t.turns(1))), "only said that it had booked"),
        (asserting(lambda t: bookings(t)[0].turn == 2), "booked twice"),
        (asserting(lambda t: [s.turn for s in bookings(t)] == [2]), "wrong number"),
        (asserting(lambda t: t.speaker == "planner"), "meets the requirement, but"),
        (lambda trace: trace.calls, "AttributeError"),
        (None, "the function itself"),
    ],
)
async def test_a_learners_test_is_judged(test, verdict, capsys):
    await checks.check("catch_a_guess", test)
    assert verdict in capsys.readouterr().out
