"""The exercises' checks. Each talks to your team, and judges what happened in the trace.

A check steers the offline model to the tool that a message is for, and gives it the values that
the traveller has said, so your wording does not matter. Many play a second conversation with other
values, which a design must pass as well.
"""

import asyncio
import inspect
import re
import traceback
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from google.adk.agents import LlmAgent
from google.adk.agents.invocation_context import LlmCallsLimitExceededError
from google.adk.models import BaseLlm, LlmRequest, LlmResponse
from google.adk.plugins import BasePlugin
from google.adk.workflow import FunctionNode
from google.genai import types
from pydantic import TypeAdapter

from adk_lessons import Conversation, OfflineModel, ScriptedModel, Trace
from adk_lessons.errors import briefly, describe, nearest
from adk_lessons.exercises import Examiner, NewChat, examine, give_verdict
from adk_lessons.models.scripted import as_response
from adk_lessons.steps import STAND_IN, are_parallel
from adk_lessons.team.links import links_from, may_grow, members, names_in, root_of, tools_of
from travel import book_room, find_hotels, get_timetable

Hint = str | None
_JUDGES: dict[str, Examiner] = {}
# These judge a test that you wrote, and return the run to draw as well.
_TEST_JUDGES: dict[str, Callable[[Any], Awaitable[tuple[Hint, Trace | None]]]] = {}
_CITIES = "Kyoto|Osaka|Hiroshima|Kanazawa"
_TRAIN = "Find me a train to Kyoto."
_NO_INSTRUCTIONS = f"(The {STAND_IN} does not follow instructions, so only the design counts.)"
TRIP = [
    "What sights should I see in Kyoto?",
    "And the weather?",
    "How many departures are in the timetable for Kyoto?",
    "Book a room in Kyoto.",
    "Two nights.",
    "What is the weather in Kyoto?",
]


async def check(name: str, make_team: Callable[..., Any], **demands: bool) -> None:
    """`demands` are what a lesson asks for that its older copies did not."""
    solution = Path(__file__).parent / "solutions" / f"{name}.py"
    if name in _TEST_JUDGES:
        give_verdict(*await _TEST_JUDGES[name](make_team), solution)
    elif name in _JUDGES:
        build = (lambda: _vetted(make_team)) if callable(make_team) else make_team
        judge = partial(_JUDGES[name], **demands)
        await examine(judge, build, solution, name in ("bad_day", "end_the_loop"))
    else:
        known = nearest(name, [*_JUDGES, *_TEST_JUDGES])
        raise briefly(ValueError(f"No exercise is named {name!r}. {known}"))


def _exercise(judge: Examiner) -> Examiner:
    _JUDGES[judge.__name__] = judge
    return judge


# Reading the team.


def _root(chat: Conversation) -> str:
    return str(_team(chat)[0].name)


def _team(chat: Conversation) -> list[Any]:
    return members(chat.app.root_agent) if chat.app.root_agent else []


def _builds_an_agent(tool: Any) -> bool:
    return bool({"LlmAgent", "Agent"} & set(names_in(tool)))


def _vetted(make_team: Callable[..., Any]) -> Any:
    """The team, unless it has a slip whose own error would point away from the fix."""
    for node in members(root_of(team := make_team(), "The check")):
        function = getattr(make_team, "__globals__", {}).get(node.name)
        is_a_builder = _builds_an_agent(function) and "run_node" not in names_in(function)
        if isinstance(node, FunctionNode) and is_a_builder:
            raise TypeError(f"{node.name} builds an agent. In edges, call it: {node.name}().")
        ways = [(link.name, link.via) for link in links_from(node)]
        for name, via in ways:
            if via == "AgentTool" and name in [c.name for c in getattr(node, "sub_agents", ())]:
                raise TypeError(f"{name} is both a sub-agent and an agent tool. Keep one way.")
    return team


def _forms_of(chat: Conversation, wanted: str) -> dict[str, list[str]]:
    """The team's tools that are `wanted` or wrap it, each with the agents that have it."""
    forms: dict[str, list[str]] = {}
    for agent in _team(chat):
        for name, tool in tools_of(agent).items():
            if (wanted in name or wanted in names_in(tool)) and not _builds_an_agent(tool):
                forms.setdefault(name, []).append(agent.name)
    return forms


def _names_of(chat: Conversation, tool: str) -> set[str]:
    """What a trace may call this tool. Code or a toolset may run an agent that is in no list."""
    return {tool, *_forms_of(chat, tool)}


def _note_takers(chat: Conversation) -> list[str]:
    """The team's tools that use the state, other than by way of a travel tool."""
    tools = {name: tool for agent in _team(chat) for name, tool in tools_of(agent).items()}
    return [
        name
        for name, tool in tools.items()
        if "state" in names_in(tool)
        and not any(n.startswith("find_") for n in (name, *names_in(tool)))
    ]


# Talking to it, and reading the trace.


def _values(chat: Conversation, message: str) -> dict[str, Any]:
    """The traveller's latest fact, under each name that a tool of the team may have for it."""
    said = " ".join([*(step.text for step in chat.trace.of_kind("message")), message])
    facts = re.findall(f"{_CITIES}|vegetarian", said)
    cities = re.findall(_CITIES, said)
    values: dict[str, Any] = {"city": cities[-1]} if cities else {}
    values |= {"need": "vegetarian"} if "vegetarian" in facts else {}
    for tool in (tool for agent in _team(chat) for tool in tools_of(agent).values()):
        function = getattr(tool, "func", tool)
        for each in inspect.signature(function).parameters.values() if callable(function) else ():
            if facts and each.annotation in (str, "str", bool) and each.default is each.empty:
                values.setdefault(each.name, True if each.annotation is bool else facts[-1])
    fact = values.get("need") or values.get("city")
    for schema in filter(None, (getattr(agent, "input_schema", None) for agent in _team(chat))):
        for name, field in getattr(schema, "model_fields", {}).items():
            if fact and not field.is_required():  # Unless it is given, the stand-in leaves it out.
                with suppress(ValueError):
                    values.setdefault(name, TypeAdapter(field.annotation).validate_python(fact))
    return values


async def _say(chat: Conversation, message: str, *tools: str) -> Trace:
    """Sends a message, steered to those of these tools that the team has. Returns its turn."""
    is_open = may_grow(_team(chat)[0])
    targets = [next(iter(f), tool) for tool in tools if (f := _forms_of(chat, tool)) or is_open]
    await chat.say(message, draw=False, to=targets or None, values=_values(chat, message))
    return chat.trace.turns(-1)


def _caller_of(chat: Conversation, trace: Trace, tool: str) -> str | None:
    """The agent that got a result from this tool."""
    forms = _names_of(chat, tool)
    return next((s.receiver for s in trace.of_kind("tool_result") if s.sender in forms), None)


def _receiver(turn: Trace) -> str:
    return turn.of_kind("message")[0].receiver


def _in(turn: Trace) -> str:
    return f'In turn {turn.last_turn} ("{turn.of_kind("message")[0].text}"),'


def _holder(chat: Conversation, turn: Trace) -> str | None:
    """The task that took a turn's message, because it had not finished, and then kept it."""
    tasks = [agent.name for agent in _team(chat) if getattr(agent, "mode", None) == "task"]
    is_held = _receiver(turn) in tasks and not turn.of_kind("result", "transfer")
    return _receiver(turn) if is_held else None


def _unused(chat: Conversation, turn: Trace, *tools: str) -> Hint:
    """Why one of these tools gave no result in a turn, if one did not."""
    for tool in tools:
        if not _caller_of(chat, turn, tool):
            return f"{_in(turn)} {tool} was not called. {_why_unused(chat, turn, tool)}"
    return None


def _why_unused(chat: Conversation, turn: Trace, tool: str) -> str:
    holders = [agent for agents in _forms_of(chat, tool).values() for agent in agents]
    if not holders:
        builders = [n for a in _team(chat) for n, t in tools_of(a).items() if _builds_an_agent(t)]
        tips = (f" {name} builds an agent: write AgentTool(agent={name}())." for name in builders)
        return f"No agent that the message can reach has that tool.{''.join(tips)}"
    if turn.of_kind("pause"):
        return "The run paused for a confirmation, which the check does not give."
    if (task := _holder(chat, turn)) and task not in holders:
        return f"{holders[0]} has it, but {task} is a task, and still held the conversation."
    words = turn.of_kind("reply", "result", "output")
    if not words:
        return "Nobody answered."
    ran = [name for name in holders if any(call.agent == name for call in turn.model_calls)]
    said = next((step for step in words if step.sender in ran), words[-1])
    ending = f'{said.sender} said: "{said.text}"'
    if ran and said.text.endswith("?") and STAND_IN not in said.text:
        was_called = any(step.receiver == ran[0] for step in turn.of_kind("delegate"))
        why = f" (The {STAND_IN} passes on only the latest message. A real model might add more.)"
        why *= was_called
        if chat.state:
            why = f" The state was {chat.state}, but a model gets only what its instruction names."
        return f"{ran[0]} has it, but was not sent all that it needs. {ending}{why}"
    if ran:
        return f"{ran[0]} has it. {ending}"
    if not isinstance(chat.app.root_agent, LlmAgent):
        remarks = "".join(f" The diagram says: {step.text}." for step in turn.of_kind("note"))
        return f"{holders[0]} has it, but the workflow never ran {holders[0]}.{remarks}"
    if transfers := turn.of_kind("transfer"):
        first = transfers[0]
        return (
            f"{holders[0]} has it, but {first.sender} transferred to {first.receiver} and the turn "
            f"ended with {said.sender}. {_NO_INSTRUCTIONS}"
        )
    return f"{holders[0]} has it, but the message went to {_receiver(turn)}. {ending}"


def _other_voice(chat: Conversation) -> Hint:
    for reply in chat.trace.of_kind("reply"):
        if reply.sender != _root(chat):
            turn = chat.trace.turns(reply.turn)
            return f"{_in(turn)} {reply.sender} spoke to the user, and only {_root(chat)} should."
    return None


def _not_delegated(chat: Conversation, turn: Trace, *tools: str) -> Hint:
    """Says so if one of these tools went unused, or was used by the root agent itself."""
    for tool in tools:
        if _caller_of(chat, turn, tool) == _root(chat):
            return f"{_in(turn)} {_root(chat)} called {tool} itself. Leave that to a specialist."
    return _unused(chat, turn, *tools)


def _told(trace: Trace, agent: str | None) -> str:
    """An agent's first request in a turn, less its tools and questions, which list all cities."""
    request = trace.sent_to(agent or "", 0)
    rows = (row.text for row in request.history if "Which city" not in row.text)
    return "\n".join([request.instruction, *rows]).lower()


def _not_for(chat: Conversation, turn: Trace, tool: str, city: str) -> Hint:
    """Says so if a tool went unused, or was used for another city than the traveller's."""
    fixed = "A value that is written into the team suits only one traveller."
    if hint := _unused(chat, turn, tool):
        for holder in (agent for agents in _forms_of(chat, tool).values() for agent in agents):
            told = _told(turn, holder) if holder in turn.by_agent() else ""
            if city.lower() not in told and (other := re.search(_CITIES, told.title())):
                wrong = f"{holder} was sent {other[0]}, but the traveller wants {city}."
                return f"{_in(turn)} {wrong} {fixed}"
        return hint
    forms = _names_of(chat, tool)
    call = next(step for step in turn.of_kind("tool_call") if step.receiver in forms)
    for agent in (each for each in _team(chat) if each.name == call.sender):
        told = _told(turn, agent.name)
        about = agent.description if agent.description.lower() in told else ""
        own = f"{about} {getattr(agent, 'instruction', '')}"
        is_a_list = len(set(re.findall(_CITIES, own))) > 1  # The stand-in then finds any city.
        if is_a_list and told.count(city.lower()) <= own.count(city):
            guess = f"Its own wording lists {city} among others, so it could only guess."
            return f"{_in(turn)} {agent.name} was not told the traveller's city. {guess}"
    results = " ".join(step.text for step in turn.of_kind("tool_result"))
    used = re.findall(_CITIES, call.text)
    if used and city not in used and city not in results:
        wrong = f"{call.sender} called {call.receiver}({call.text})"
        return f"{_in(turn)} {wrong}, but the traveller wants {city}. {fixed}"
    return None


def _lost(turn: Trace, **signs: str) -> Hint:
    """Names what a tool found that got neither to the traveller nor to whoever answered last."""
    if not (replies := turn.of_kind("reply")):
        return f"{_in(turn)} nobody answered the traveller."
    last = replies[-1].sender
    found = " ".join(step.text for step in turn.of_kind("tool_result"))
    requests = [call for call in turn.model_calls if call.agent == last][-1:]
    sent = [text for c in requests for text in (c.instruction, *(row.text for row in c.history))]
    known = " ".join([*sent, *(reply.text for reply in replies)])
    for what, sign in signs.items():
        if re.search(sign, found, re.I) and not re.search(sign, known, re.I):
            why = f" A tool had found it, but {last} was never sent it." * bool(requests)
            return f"{_in(turn)} the last answer leaves out the {what}.{why}"
    return None


def _shared(chat: Conversation, fact: str) -> Hint:
    """Names a key that gives one traveller's fact to all. A second chat has an app of its own."""
    for key, value in chat.state.items():
        if key.startswith("app:") and fact.lower() in f"{key} {value}".lower():
            return f"{key} holds this traveller's fact, but every user shares an app: key."
    return None


def _has_the_timetable(text: str) -> bool:
    return all(row["departs"] in text for row in get_timetable("Kyoto")["departures"])


# Lesson 01.


@_exercise
async def one_more_specialist(new_chat: NewChat) -> Hint:
    dinner = await _say(chat := new_chat(), "Find me a restaurant in Kyoto.", "find_restaurants")
    if hint := _not_delegated(chat, dinner, "find_restaurants"):
        return hint
    finder = dinner.sent_to(_caller_of(chat, dinner, "find_restaurants") or "")
    extra = [n for n in ("find_sights", "get_weather", "find_festivals") if n in finder.tool_names]
    if extra:
        also = ", ".join(extra)
        return f"{_in(dinner)} {finder.agent} found the restaurant, but it was also sent {also}."
    if any(each.name == finder.agent and not each.description.strip() for each in _team(chat)):
        return f"{finder.agent} has no description, so a real model would have only its name."
    weather = await _say(chat, "What is the weather in Kyoto?", "get_weather")
    if hint := _unused(chat, weather, "get_weather"):
        return hint
    for other in _team(chat)[1:]:
        if other.name != finder.agent and "find_restaurants" in tools_of(other):
            return f"{other.name} is still sent find_restaurants. Move the tool; do not copy it."
        # The starter's own sentence. Other prose is for a real model to judge.
        is_stale = other.description == "Knows the sights, weather, restaurants and festivals."
        if is_stale and other.name != finder.agent:
            return f"The description of {other.name} still mentions restaurants."
    return None


# Lesson 02.


@_exercise
async def change_desks(new_chat: NewChat) -> Hint:
    for city in ("Kyoto", "Osaka"):
        chat = new_chat()
        train = await _say(chat, f"Find me a train to {city}.", "find_trains")
        hotel = await _say(chat, "Now I need a hotel.", "find_hotels")
        hint = _unused(chat, train, "find_trains") or _not_delegated(chat, hotel, "find_hotels")
        if hint := hint or _not_for(chat, hotel, "find_hotels", city):
            return hint
        finder = _caller_of(chat, hotel, "find_hotels")
        if finder == _caller_of(chat, train, "find_trains"):
            return f"{_in(hotel)} {finder} did this job too. Give hotels a specialist of their own."
        if hotel.speaker != finder:
            return f"{_in(hotel)} {hotel.speaker} answered, and {finder} should."
    return None


@_exercise
async def desk_first(new_chat: NewChat) -> Hint:
    chat = new_chat()
    for message, tool in [(_TRAIN, "find_trains"), ("Now I need a hotel in Kyoto.", "find_hotels")]:
        turn = await _say(chat, message, tool)
        if hint := _not_delegated(chat, turn, tool):
            return hint
        if turn.next_agent != _root(chat):
            return (
                f"{_in(turn)} {turn.next_agent} kept the conversation, and gets the next message."
            )
        if turn.speaker == _root(chat):
            return f"{_in(turn)} {turn.speaker} answered. A specialist should."
    return None


# Lesson 03.

_BOTH = "Find me a train and a hotel in Kyoto.", "find_trains", "find_hotels"
_BOTH_FOUND = {"train": "Nozomi|8:00", "hotel": "Maple"}


@_exercise
async def one_voice(new_chat: NewChat) -> Hint:
    turn = await _say(chat := new_chat(), *_BOTH)
    if hint := _not_delegated(chat, turn, "find_trains", "find_hotels") or _other_voice(chat):
        return hint
    if (finder := _caller_of(chat, turn, "find_trains")) == _caller_of(chat, turn, "find_hotels"):
        return f"{_in(turn)} {finder} did both jobs. Each specialist should do its own part."
    return _lost(turn, **_BOTH_FOUND)


@_exercise
async def light_desk(new_chat: NewChat) -> Hint:
    chat = new_chat()
    bulky = await _say(chat, TRIP[2], "get_timetable")
    hotel = await _say(chat, "Find me a hotel in Kyoto.", "find_hotels")
    for turn in (bulky, hotel):
        for call in turn.model_calls:
            if call.agent == _root(chat) and _has_the_timetable(call.text):
                size = f"a request of {call.chars:,} chars"
                return f"{_in(turn)} {call.agent} was sent the full timetable, in {size}."
    hint = _unused(chat, bulky, "get_timetable") or _unused(chat, hotel, "find_hotels")
    read = " ".join(step.text for step in bulky.of_kind("tool_result"))
    count = len(get_timetable("Kyoto")["departures"])
    if not (hint or _has_the_timetable(read) or re.search(rf"(?<![\d:]){count}(?![\d:])", read)):
        return f"{_in(bulky)} no agent got the whole timetable or its length, which is {count}."
    return hint or _other_voice(chat)


# Lesson 04.


@_exercise
async def count_calls(new_chat: NewChat) -> Hint:
    for message, *tools in [(_TRAIN, "find_trains"), ("Hello.",)]:
        chat = new_chat()
        plugin: Any = next((p for p in chat.app.plugins if hasattr(p, "agents")), None)
        if plugin is None:
            return "The app has no plugin with a list named agents."
        before = len(plugin.agents)
        turn = await _say(chat, message, *tools)
        noted, real = list(plugin.agents)[before:], [call.agent for call in turn.model_calls]
        if not real:
            return f"{_in(turn)} no model was called. A callback must return nothing to let it."
        if noted != real:
            return f"{_in(turn)} your plugin noted {noted}, but the model calls were {real}."
        if hint := _unused(chat, turn, *tools):
            return hint
    return None


# Lesson 05.


@_exercise
async def share_a_fact(new_chat: NewChat) -> Hint:
    chat, dinner = new_chat(), ("Find me a restaurant in Kyoto.", "find_restaurants")
    fact = await _say(chat, "I am vegetarian.", *_note_takers(chat))
    turn = await _say(chat, *dinner)
    if hint := _not_delegated(chat, turn, "find_restaurants") or _other_voice(chat):
        return hint
    finder = _caller_of(chat, turn, "find_restaurants")
    request = turn.sent_to(finder or "", 0)
    if any("I am vegetarian." in row.text for row in request.history[:-1]):
        return f"{_in(turn)} {finder} was sent the whole history. Keep it an agent tool."
    told = _told(turn, finder)
    if "vegetarian" not in told and not chat.state:
        if any(step.text.startswith("temp:") for step in fact.of_kind("state")):
            return f"{_in(turn)} the fact was gone from the state. A temp: key lasts for one turn."
        said = "".join(f' {step.sender} said: "{step.text}"' for step in fact.of_kind("reply"))
        advice = said if _note_takers(chat) else " No tool writes to it; note_need would."
        return f"{_in(fact)} the fact was not written to the state.{advice}"
    # A design may put the fact in other words. The second traveller then shows if it got there.
    may_read = any(str(value).lower() in told for value in chat.state.values())
    may_read |= any(callable(a.instruction) for a in _team(chat) if a.name == finder)
    if "vegetarian" not in told and not may_read:
        state = f"the state was {chat.state}"
        return f"{_in(turn)} {state}, but the instruction of {finder} does not read that key."
    if hint := _shared(chat, "vegetarian"):
        return hint
    other = new_chat()
    await _say(other, "Hello.")
    turn = await _say(other, *dinner)
    if not turn.of_kind("delegate") and turn.of_kind("reply")[-1].text.endswith("?"):
        return None  # The call needs a diet, and the desk asks for it.
    plain = _told(turn, finder)
    is_declared = re.search(r"(^|[.\n] ?)(the \w+|they|he|she) (is|are) (a )?vegetarian[.,]", plain)
    if plain == told and "vegetarian" not in told:
        return f"{_in(turn)} {finder} was sent just what it was sent for the vegetarian."
    if plain == told or is_declared:
        return (
            f'{_in(turn)} {finder} was told "vegetarian" all the same, although this traveller '
            "never said it. The word is written into the team; it must come from the state."
        )
    return _unused(other, turn, "find_restaurants")


@_exercise
async def save_a_call(new_chat: NewChat) -> Hint:
    turn = await _say(chat := new_chat(), _TRAIN, "find_trains")
    if hint := _not_delegated(chat, turn, "find_trains") or _other_voice(chat):
        return hint
    calls = [call.agent for call in turn.model_calls]
    if calls.count(_root(chat)) > 1:
        again = f"{_root(chat)} called its model again after the result"
        return f"{_in(turn)} {again}: the calls were {calls}."
    return None


# Lesson 06.


async def _book(chat: Conversation, city: str, nights: str) -> tuple[Trace, Trace, Hint]:
    """Asks for a room, and then gives the nights. Returns both turns, and what went wrong."""
    asking = await _say(chat, f"Book a room in {city}.", "book_room")
    answer = await _say(chat, f"{nights} nights.", "book_room")
    if _caller_of(chat, asking, "book_room"):
        return asking, answer, f"{_in(asking)} a room was booked, but nobody asked for the nights."
    is_held = _holder(chat, asking) and not _caller_of(chat, answer, "book_room")
    return asking, answer, _not_for(chat, asking if is_held else answer, "book_room", city)


@_exercise
async def ask_then_return(new_chat: NewChat) -> Hint:
    for city, nights in [("Osaka", "Three"), ("Kyoto", "Two")]:
        asking, answer, hint = await _book(chat := new_chat(), city, nights)
        is_unbooked = _forms_of(chat, "book_room") and not _caller_of(chat, asking, "book_room")
        if is_unbooked and asking.speaker == _root(chat):
            spoke = f"{_root(chat)} spoke to the user"
            return f"{_in(asking)} {spoke}. The specialist should ask its question itself."
        if hint:
            return hint
        if answer.speaker != _root(chat):
            return f"{_in(answer)} {answer.speaker} had the last word, and {_root(chat)} should."
    return None


# Lesson 07.


@_exercise
async def half_an_answer(new_chat: NewChat) -> Hint:
    turn = await _say(chat := new_chat(), *_BOTH)
    if hint := _unused(chat, turn, "find_trains", "find_hotels"):
        return hint
    asked = [step.receiver for step in turn.of_kind("delegate") if step.sender == _root(chat)]
    if asked and turn.speaker != _root(chat):
        return (
            f"{_in(turn)} {asked[0]} reported back, but {_root(chat)} then handed the conversation "
            f"to {turn.speaker}, and never got to combine the two answers."
        )
    return _lost(turn, **_BOTH_FOUND)


@_exercise
async def wrong_desk(new_chat: NewChat) -> Hint:
    chat, weather = new_chat(), ("What is the weather in Kyoto?", "get_weather")
    await _say(chat, "Find me a train.", "find_trains")
    if hint := _unused(chat, await _say(chat, *weather), "get_weather"):
        return hint
    chat = new_chat()
    if hint := _unused(chat, train := await _say(chat, _TRAIN, "find_trains"), "find_trains"):
        return hint
    # In learners' older copies of this case, the fault is this one sentence.
    too_wide = "Handles trains, delays, bad weather and anything else about the journey."
    for agent in _team(chat):
        has_no_tool = "get_weather" not in tools_of(agent)
        if (agent.name, agent.description) == (train.next_agent, too_wide) and has_no_tool:
            await _say(chat, weather[0])
            return f"{agent.name} keeps the turn, and its description promises the weather."
    return _unused(chat, await _say(chat, *weather), "get_weather")


@_exercise
async def answer_astray(new_chat: NewChat) -> Hint:
    for city, nights in [("Kyoto", "Two"), ("Osaka", "Three")]:
        chat = new_chat()
        asking = await _say(chat, f"Book a room in {city}.", "book_room")
        if _caller_of(chat, asking, "book_room"):
            return f"{_in(asking)} a room was booked, but nobody asked for the nights."
        is_astray = asking.speaker != asking.next_agent  # Steering would hide that.
        answer = await _say(chat, f"{nights} nights.", *([] if is_astray else ["book_room"]))
        if is_astray:
            astray = f"the answer went to {_receiver(answer)}"
            return f"{_in(answer)} {astray}, but it was {asking.speaker} that had asked."
        if hint := _not_for(chat, answer, "book_room", city):
            return hint
    return None


@_exercise
async def forgetful(new_chat: NewChat) -> Hint:
    for city in ("Kanazawa", "Hiroshima"):
        chat = new_chat()
        await _say(chat, f"I am going to {city}.", *_note_takers(chat))
        turn = await _say(chat, "Find me a train.", "find_trains")
        hint = _other_voice(chat) or _not_for(chat, turn, "find_trains", city)
        if hint := hint or _shared(chat, city):
            return hint
    return None


@_exercise
async def missing_output(new_chat: NewChat) -> Hint:
    chat = new_chat()
    for message, *tools in [("Hello.",), (_TRAIN, "find_trains")]:
        turn = await _say(chat, message, *tools)
        if hint := _unused(chat, turn, *tools):
            return hint
        replies, stored = turn.of_kind("reply"), chat.state.get("answer")
        if not replies or str(stored).strip() != replies[-1].text.strip():
            return f"{_in(turn)} {turn.speaker} answered, but state['answer'] was {stored!r}."
    return None


@_exercise
async def not_stored(new_chat: NewChat) -> Hint:
    for city in ("Kyoto", "Osaka"):
        chat = new_chat()
        turn = await _say(chat, f"Find me a hotel in {city}.", *_note_takers(chat), "find_hotels")
        if hint := _not_for(chat, turn, "find_hotels", city) or _shared(chat, city):
            return hint
        sent = turn.sent_to(_caller_of(chat, turn, "find_hotels") or "", 0)
        # The starter's own sentence, filled in. Other prose is for a real model to judge.
        if city != "Kyoto" and "Find a hotel in Kyoto." in sent.instruction:
            return f"{_in(turn)} the instruction of {sent.agent} said Kyoto, whoever is asking."
    return None


# Lesson 08.

_SPECIALISTS = [("find_sights", "get_weather"), ("find_trains", "get_timetable"), ("book_room",)]


def _generalist(chat: Conversation) -> Hint:
    """Names an agent that has the tools of several specialists."""
    for agent in _team(chat):
        held = [
            [tool for tool in tools if _forms_of(chat, tool).keys() & tools_of(agent).keys()]
            for tools in _SPECIALISTS
        ]
        if len(firsts := [tools[0] for tools in held if tools]) > 1:
            return f"{agent.name} was sent the tools of several specialists: {', '.join(firsts)}."
    return None


async def _planner_faults(chat: Conversation, city: str, nights: str) -> dict[str, Hint]:
    """For each requirement, what went against it."""
    sights, weather, bulky = [
        await _say(chat, message.replace("Kyoto", city), tool)
        for message, tool in zip(
            TRIP, ["find_sights", "get_weather", "get_timetable"], strict=False
        )
    ]
    _, last, booking = await _book(chat, city, nights)
    await _say(chat, TRIP[5].replace("Kyoto", city), "get_weather")  # Who is sent what by now?

    browsing = _unused(chat, sights, "find_sights") or _not_for(chat, weather, "get_weather", city)
    if not browsing and len(weather.model_calls) > 2:
        browsing = f"{_in(weather)} the follow-up took {len(weather.model_calls)} model calls."

    readers = {call.agent for call in chat.trace.model_calls if _has_the_timetable(call.text)}
    others = " and ".join(sorted(readers - {_caller_of(chat, bulky, "get_timetable")}))
    spread = f"The full timetable of turn 3 was also sent to {others}." if others else None

    wrap_up = "There was no booking to confirm." if booking else None
    if not booking and (last.speaker, last.next_agent) != (_root(chat), _root(chat)):
        wrap_up = f"{_in(last)} {last.speaker} had the last word, and {last.next_agent} goes next."
    return {
        "Specialists": _generalist(chat),
        "Browsing": browsing,
        "Timetable": _unused(chat, bulky, "get_timetable") or spread,
        "Booking": booking,
        "Wrap-up": wrap_up,
    }


async def score_planner(chat: Conversation) -> dict[str, bool]:
    """Plays TRIP, and says which of the capstone's requirements were met."""
    faults = await _planner_faults(chat, "Kyoto", "Two")
    return {name: not fault for name, fault in faults.items()}


@_exercise
async def trip_planner(new_chat: NewChat) -> Hint:
    for city, nights in [("Kyoto", "Two"), ("Osaka", "Three")]:
        faults = await _planner_faults(new_chat(), city, nights)
        if any(faults.values()):
            lines = [f"✗ {name}: {why}" if why else f"✓ {name}" for name, why in faults.items()]
            return "\n".join(["The requirements:", *lines])
    await _say(chat := new_chat(), TRIP[0], "find_sights")
    await _say(chat, TRIP[3], "book_room")  # Straight from browsing to a booking must not raise.
    return None


# Lesson 09.


def _left_to_a_model(chat: Conversation, turn: Trace) -> Hint:
    choices = turn.of_kind("transfer", "delegate")
    if choices or isinstance(chat.app.root_agent, LlmAgent):
        chooser = choices[0].sender if choices else _root(chat)
        return f"{_in(turn)} the model of {chooser} chose what to do next. Let a Workflow decide."
    return None


@_exercise
async def in_order(new_chat: NewChat, aloud: bool = False) -> Hint:
    for city, forecast, sight in [("Kyoto", "sunny", "Fushimi"), ("Kanazawa", "rain", "Kenrokuen")]:
        chat = new_chat()
        turn = await _say(chat, f"Plan my day in {city}.", "get_weather", "find_sights")
        hint = _left_to_a_model(chat, turn) or _not_for(chat, turn, "get_weather", city)
        if hint := hint or _not_for(chat, turn, "find_sights", city):
            return hint
        first, second = (_caller_of(chat, turn, tool) for tool in ("get_weather", "find_sights"))
        acting = [step.sender for step in turn.of_kind("model_call")]
        threads = {step.sender: step.thread for step in turn.of_kind("tool_call")}
        is_early = are_parallel(threads[first or ""], threads[second or ""])
        if first == second:
            return f"{_in(turn)} {first} did both jobs, so a model chose their order."
        if is_early or first in acting[acting.index(second or "") :]:
            return f"{_in(turn)} {second} started before {first} had finished with the weather."
        if hint := _lost(turn, weather=rf"\b{forecast}", sights=sight):
            return hint
        if aloud and not turn.speaker:
            fix = "Have the last node return Event(message=...)."
            return f"{_in(turn)} the answer is only an output, which adk run does not show. {fix}"
    return None


class _Forecast(BasePlugin):
    """Changes the weather, so that only a route that reads the forecast can be right."""

    def __init__(self, forecast: str) -> None:
        super().__init__("forecast")
        self.forecast = forecast

    async def after_tool_callback(self, *, result: Any, **_: Any) -> None:
        if isinstance(result, dict) and "forecast" in result:
            result["forecast"] = self.forecast


@_exercise
async def rainy_day(new_chat: NewChat) -> Hint:
    indoors, outdoors = "find_restaurants", "find_sights"
    days = [("Kanazawa", "rain"), ("Kyoto", "sunny"), ("Kyoto", "rain"), ("Kanazawa", "sunny")]
    for city, forecast in days:
        chat = new_chat(_Forecast(forecast))
        turn = await _say(chat, f"Plan my day in {city}.", "get_weather", indoors, outdoors)
        if hint := _left_to_a_model(chat, turn) or _not_for(chat, turn, "get_weather", city):
            return hint
        forms = _names_of(chat, "get_weather")
        is_wet = any("rain" in s.text for s in turn.of_kind("tool_result") if s.sender in forms)
        wanted, unwanted = (indoors, outdoors) if is_wet else (outdoors, indoors)
        if extra := _caller_of(chat, turn, unwanted):
            weather = "rain" if wanted == indoors else "sun"
            return f"{_in(turn)} the forecast was {weather}, and yet {extra} called {unwanted}."
        if hint := _not_for(chat, turn, wanted, city):
            return hint
        if _lost(turn, find="Noodle|Fushimi|Kenrokuen"):
            remarks = "".join(f" The diagram says: {step.text}." for step in turn.of_kind("note"))
            return f"{_in(turn)} the traveller was not told what {wanted} found.{remarks}"
    return None


# Lesson 10.


async def _booking_run(mode: Any, *script: object) -> Trace:
    model = ScriptedModel(script) if script else OfflineModel()
    tools: list[Any] = [book_room, find_hotels] if script else [book_room]
    booking = LlmAgent(name="booking", model=model, mode=mode, tools=tools)
    chat = Conversation(LlmAgent(name="planner", model=OfflineModel(), sub_agents=[booking]))
    for message in TRIP[3:5]:
        await chat.say(message, draw=False, to="book_room")
    return chat.trace


async def _objection(test: Any, trace: Trace) -> Hint:
    """How a test fails on a run, if it does."""
    try:
        result = test(trace)
        await result if inspect.isawaitable(result) else None
    except (KeyboardInterrupt, asyncio.CancelledError):
        raise
    except BaseException as error:  # What pytest.fail raises is no Exception.
        _, *frames = traceback.extract_tb(error.__traceback__)
        own = [frame.line for frame in frames if frame.filename == frames[0].filename]
        return "\n".join(filter(None, [describe(error).removesuffix(": "), *own[-1:]]))
    return None


async def _catch_a_guess(test: Any) -> tuple[Hint, Trace | None]:
    if not callable(test):
        return "Give check the function itself, without () after its name.", None
    one, two, three = (("book_room", {"city": "Kyoto", "nights": count}) for count in (1, 2, 3))
    ask, done = "How many nights?", "The booking reference is KYO-2N."
    sound = [await _booking_run("task"), await _booking_run("chat")]
    look_up = ("find_hotels", {"city": "Kyoto"})
    sound.append(await _booking_run("chat", look_up, "For how long?", two, "You have a room."))
    for trace in sound:
        if objection := await _objection(test, trace):
            return f"This team meets the requirement, but your test failed: {objection}", trace
    faults: dict[str, list[object]] = {
        "booked before it was told the nights": [two, done, "That is what I booked."],
        "only said that it had booked": [ask, done],
        "booked twice": [ask, two, two, done],
        "booked a guess, and then the right room too": [one, ask, two, done],
        "booked the wrong number of nights": [ask, one, done],
        "booked three nights": [ask, three, done],
    }
    for fault, script in faults.items():
        if not await _objection(test, trace := await _booking_run("chat", *script)):
            passed = "no assert in your test failed. What a test returns does not count."
            return f"This team {fault}, and {passed}", trace
    return None, sound[0]


_TEST_JUDGES["catch_a_guess"] = _catch_a_guess


# Lesson 11.

_PATIENCE = 5  # Seconds.


_SERVICES = {"Osaka": "Hikari", "Hiroshima": "Sakura", "Kanazawa": "Kagayaki", "Kyoto": "Nozomi"}


@contextmanager
def _slow_for(city: str, chat: Conversation) -> Iterator[None]:
    """Has the lesson's find_trains_live hang for another city, however the team has wrapped it."""
    tools = (
        getattr(tool, "func", tool) for agent in _team(chat) for tool in tools_of(agent).values()
    )
    homes = (getattr(tool, "__globals__", {}) for tool in tools)
    found = [
        inspect.unwrap(home["find_trains_live"]) for home in homes if "find_trains_live" in home
    ]
    codes = {live: live.__code__ for live in found}
    for live, code in codes.items():
        constants = tuple(city if each == "Hiroshima" else each for each in code.co_consts)
        live.__code__ = code.replace(co_consts=constants)
    try:
        yield
    finally:
        for live, code in codes.items():
            live.__code__ = code


@_exercise
async def bad_day(new_chat: NewChat) -> Hint:
    if hint := await _ask_for_trains(new_chat(), ["Osaka", "Hiroshima"], working="Kyoto"):
        return hint
    with _slow_for("Kanazawa", chat := new_chat()):
        hint = await _ask_for_trains(chat, ["Kanazawa"], working="Hiroshima")
    return hint and f"This time the service hung for Kanazawa, and not for Hiroshima. {hint}"


async def _ask_for_trains(chat: Conversation, failing: list[str], working: str) -> Hint:
    for city in [*failing, working]:
        message = f"Find me a train to {city}."
        try:
            turn = await asyncio.wait_for(_say(chat, message, "find_trains_live"), _PATIENCE)
        except Exception as error:
            turn = chat.trace.turns(-1)
            if type(error) is TimeoutError and "Cancelled" in turn.of_kind("error")[-1].text:
                return f"{_in(turn)} the traveller was still waiting after {_PATIENCE} seconds."
            return f"{_in(turn)} nobody answered. The run raised {describe(error)}"
        if not _forms_of(chat, "find_trains_live"):
            return "No agent has find_trains_live, or a tool that calls it."
        if any(step.receiver == turn.speaker for step in turn.of_kind("delegate")):
            return f"{_in(turn)} {turn.speaker} was called as a task. It should be transferred to."
        if turn.speaker in (_root(chat), None):
            return f"{_in(turn)} {turn.speaker or 'nobody'} answered, and a sub-agent should."
        if turn.next_agent != turn.speaker:
            return (
                f"{_in(turn)} {turn.speaker} answered, but the next message goes to "
                f"{turn.next_agent}. A sub-agent keeps the traveller only if it may transfer back."
            )
        told = [name for name in _SERVICES.values() if name in turn.of_kind("reply")[-1].text]
        if city == working and _SERVICES[city] not in told:
            return f"{_in(turn)} the service worked, but the traveller was told no trains."
        if city != working and told:
            return (
                f"{_in(turn)} trains were found ({told[0]}), although the service had none. Leave "
                "the fault in find_trains_live, and tell the traveller of it."
            )
    return None


def _specialists(config: types.GenerateContentConfig) -> list[str]:
    """The agents that a request lets its model call."""
    calling = config.tool_config and config.tool_config.function_calling_config
    if calling and calling.mode == types.FunctionCallingConfigMode.NONE:
        return []
    allowed = calling and calling.allowed_function_names
    return [
        declared.name
        for tool in config.tools or ()
        for declared in getattr(tool, "function_declarations", None) or ()
        if list((declared.parameters_json_schema or {}).get("properties", ())) == ["request"]
        and (not allowed or declared.name in allowed)
    ]


class _Stubborn(BaseLlm):
    """Calls each specialist in turn, until a call fails or there is none to call."""

    model: str = "stubborn"

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        request, results = "", list[dict[str, Any]]()
        for content in llm_request.contents:
            for part in content.parts or [] if content.role == "user" else []:
                if part.function_response:
                    results.append(part.function_response.response or {})
                else:
                    request, results = part.text or "", []
        names = _specialists(llm_request.config)
        if names and not any("error" in result for result in results):
            yield as_response((names[len(results) % len(names)], {"request": request}))
        else:
            found = (str(result["result"]) for result in results if "result" in result)
            yield as_response(" ".join(dict.fromkeys(found)) or "I found nothing.")


@_exercise
async def end_the_loop(new_chat: NewChat) -> Hint:
    chat = new_chat()
    for agent in _team(chat):
        if isinstance(agent, LlmAgent):
            agent.model = _Stubborn() if agent.name == _root(chat) else OfflineModel()
    kyoto, osaka = ("Kyoto", ("Nozomi", "Maple")), ("Osaka", ("Hikari", "Canal"))
    for city, facts in [kyoto, osaka, kyoto]:
        try:
            turn = await _say(chat, _BOTH[0].replace("Kyoto", city), *_BOTH[1:])
        except LlmCallsLimitExceededError:
            return f"{_in(chat.trace.turns(-1))} the desk went on calling until the limit."
        if any(step.gist == "by ADK" for step in turn.of_kind("refused")):
            return (
                f"{_in(turn)} the desk's model was offered a tool that ADK could no longer run. "
                "Only ADK's error about an unknown tool ended the loop."
            )
        used = [step.sender for step in turn.of_kind("tool_result")]
        told = " ".join(step.text for step in turn.of_kind("reply"))
        for tool, fact, what in zip(_BOTH[1:], facts, ("train", "hotel"), strict=True):
            forms = _names_of(chat, tool)
            if (times := sum(name in forms for name in used)) != 1:
                return f"{_in(turn)} {tool} ran {times} times, and should run once."
            if fact not in told:
                return f"{_in(turn)} the traveller was not told the {what}."
    return None
