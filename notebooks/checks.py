"""The exercises' checks. Each talks to your team, and judges what happened in the trace."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from helpers import Conversation, Trace
from helpers.errors import briefly
from helpers.exercises import Judge, run_check

_JUDGES: dict[str, Judge] = {}
_LAST_TRAIN = "Nozomi 111"  # Only the full timetable has it.
_TRAIN = "Find me a train to Kyoto."
_TIMETABLE = "Show me the whole timetable for Kyoto."
TRIP = [
    "What sights should I see in Kyoto?",
    "And the weather?",
    _TIMETABLE,
    "Book a room in Kyoto.",
    "Two nights.",
]


async def check(name: str, make_team: Callable[[], Any]) -> None:
    if name not in _JUDGES:
        raise briefly(ValueError(f"No exercise is named {name!r}. Names: {', '.join(_JUDGES)}."))
    await run_check(_JUDGES[name], make_team, Path(__file__).parent / "solutions" / f"{name}.py")


def _exercise(judge: Judge) -> Judge:
    _JUDGES[judge.__name__] = judge
    return judge


async def _talk(chat: Conversation, *messages: str) -> Trace:
    for message in messages:
        await chat.say(message, draw=False)
    return chat.trace


def _root(chat: Conversation) -> str:
    return str(chat.app.root_agent.name) if chat.app.root_agent else ""


def _caller_of(trace: Trace, tool: str) -> str | None:
    """The agent that got a result from this tool."""
    return next((s.receiver for s in trace.of_kind("tool_result") if s.sender == tool), None)


def _unused(trace: Trace, *tools: str) -> str | None:
    for tool in tools:
        if not _caller_of(trace, tool):
            last = trace.of_kind("reply")[-1:]
            ending = "".join(f' {step.sender} ended with: "{step.text}"' for step in last)
            offered = any(tool in call.tool_names for call in trace.model_calls)
            why = "" if offered else ": no agent that ran has that tool"
            return f"{tool} was never called{why}.{ending}"
    return None


def _other_voice(chat: Conversation) -> str | None:
    others = [step.sender for step in chat.trace.of_kind("reply") if step.sender != _root(chat)]
    return f"{others[0]} spoke to the user, and only {_root(chat)} should." if others else None


def _not_delegated(chat: Conversation, tool: str) -> str | None:
    is_own = _caller_of(chat.trace, tool) == _root(chat)
    return f"{_root(chat)} called {tool} itself. Leave that to a specialist." if is_own else None


def _receiver(trace: Trace, turn: int) -> str:
    return trace.of_kind("message")[turn - 1].receiver


@_exercise
async def one_more_specialist(chat: Conversation) -> str | None:
    trace = await _talk(chat, "Find me a restaurant in Kyoto.")
    agent = _caller_of(trace, "find_restaurants")
    if agent is None:
        return f"{_unused(trace, 'find_restaurants')} Which descriptions mention restaurants?"
    sent = trace.sent_to(agent).tool_names
    extra = [name for name in ("find_sights", "get_weather", "find_festivals") if name in sent]
    if extra:
        return f"{agent} found the restaurant, but it was also sent {', '.join(extra)}."
    await _talk(chat, "What is the weather in Kyoto?")
    guide = trace.sent_to(_caller_of(trace, "get_weather") or "")
    if "find_restaurants" in guide.tool_names:
        return f"{guide.agent} is still sent find_restaurants. Move the tool; do not copy it."
    return _not_delegated(chat, "find_restaurants") or _unused(trace, "get_weather")


@_exercise
async def change_desks(chat: Conversation) -> str | None:
    trace = await _talk(chat, _TRAIN, "Now I need a hotel.")
    if hint := _unused(trace, "find_trains", "find_hotels") or _not_delegated(chat, "find_hotels"):
        return hint
    finder = _caller_of(trace, "find_hotels")
    if finder == _caller_of(trace, "find_trains"):
        return f"{finder} did both jobs. Give hotels a specialist of their own."
    return None if trace.speaker == finder else f"{trace.speaker} answered, and {finder} should."


@_exercise
async def desk_first(chat: Conversation) -> str | None:
    trace = await _talk(chat, _TRAIN, "Now I need a hotel in Kyoto.")
    for turn in (1, 2):
        part = trace.turns(turn)
        if part.next_agent != _root(chat):
            return f"After turn {turn}, {part.next_agent} keeps the conversation."
        if part.speaker == _root(chat):
            return f"In turn {turn}, {part.speaker} answered. A specialist should."
    return _unused(trace, "find_trains", "find_hotels")


@_exercise
async def half_an_answer(chat: Conversation) -> str | None:
    trace = await _talk(chat, "Find me a train and a hotel in Kyoto.")
    transfers = trace.of_kind("transfer")
    if transfers and trace.speaker != _root(chat):
        first = transfers[0]
        return f"{first.sender} transferred to {first.receiver}, and never got the turn back."
    return _unused(trace, "find_trains", "find_hotels")


@_exercise
async def one_voice(chat: Conversation) -> str | None:
    hint = await half_an_answer(chat) or _other_voice(chat)
    return hint or _not_delegated(chat, "find_trains") or _not_delegated(chat, "find_hotels")


@_exercise
async def light_desk(chat: Conversation) -> str | None:
    trace = await _talk(chat, _TIMETABLE, "Find me a hotel in Kyoto.")
    last = trace.sent_to(_root(chat))
    if _LAST_TRAIN in last.text:
        return (
            f"{last.agent} was sent the full timetable: its last request had {last.chars:,} chars."
        )
    return _other_voice(chat) or _unused(trace, "get_timetable", "find_hotels")


@_exercise
async def count_calls(chat: Conversation) -> str | None:
    real = [call.agent for call in (await _talk(chat, _TRAIN)).model_calls]
    noted = [plugin.agents for plugin in chat.app.plugins if hasattr(plugin, "agents")]
    if not noted:
        return "The app has no plugin with a list named agents."
    if noted[0] != real or not real:
        return f"Your plugin noted {noted[0]}, but the model calls were {real}."
    return None


@_exercise
async def share_a_fact(chat: Conversation) -> str | None:
    trace = await _talk(chat, "I am vegetarian.", "Find me a restaurant in Kyoto.")
    hint = _unused(trace, "find_restaurants") or _not_delegated(chat, "find_restaurants")
    if hint := hint or _other_voice(chat):
        return hint
    sent = trace.sent_to(_caller_of(trace, "find_restaurants") or "")
    if "vegetarian" not in str(chat.state).lower():
        said = "".join(f' It said: "{step.text}"' for step in trace.turns(1).of_kind("reply"))
        return f"The desk did not write the fact to the state.{said} The tool note_need would."
    if "vegetarian" not in sent.instruction.lower():
        return f"The state is {chat.state}, but the instruction of {sent.agent} does not read it."
    return None


@_exercise
async def save_a_call(chat: Conversation) -> str | None:
    trace = await _talk(chat, _TRAIN)
    calls = [call.agent for call in trace.model_calls]
    if calls.count(_root(chat)) > 1:
        return f"{_root(chat)} called its model again after the result: the calls were {calls}."
    return _unused(trace, "find_trains") or _other_voice(chat)


@_exercise
async def ask_then_return(chat: Conversation) -> str | None:
    trace = await _talk(chat, "Book a room in Osaka.", "Three nights.")
    if trace.turns(1).speaker == _root(chat):
        return f"The question came from {_root(chat)}. The specialist never spoke to the user."
    if trace.speaker != _root(chat):
        return f"{trace.speaker} had the last word, and never came back to {_root(chat)}."
    return _unused(trace, "book_room")


@_exercise
async def wrong_desk(chat: Conversation) -> str | None:
    trace = await _talk(chat, _TRAIN, "What is the weather in Kyoto?")
    if not _caller_of(trace, "get_weather"):
        return (
            f"The weather question went to {_receiver(trace, 2)}, and get_weather was not called."
        )
    return _unused(trace, "find_trains")


@_exercise
async def answer_astray(chat: Conversation) -> str | None:
    trace = await _talk(chat, "Book a room in Kyoto.", "Two nights.")
    if (asker := trace.turns(1).speaker) != _receiver(trace, 2):
        return f"{asker} asked the question, but the answer went to {_receiver(trace, 2)}."
    return _unused(trace, "book_room")


@_exercise
async def forgetful(chat: Conversation) -> str | None:
    trace = await _talk(chat, "I am going to Kanazawa.", "Find me a train.")
    if calls := trace.of_kind("delegate"):
        step = calls[-1]
        sent = trace.sent_to(step.receiver)  # Its tools list every city, so they do not count.
        if "Kanazawa" not in sent.instruction + "".join(row.text for row in sent.history):
            return f"{step.receiver} was never sent the city. (Offline, no instruction fixes that.)"
    return _other_voice(chat) or _unused(trace, "find_trains")


@_exercise
async def missing_output(chat: Conversation) -> str | None:
    trace = await _talk(chat, "Hello.", _TRAIN)
    if hint := _unused(trace, "find_trains"):
        return hint
    stored = chat.state.get("answer")
    if [stored] != [step.text for step in trace.of_kind("reply")[-1:]]:
        return f"{trace.speaker} gave the last answer, but state['answer'] is {stored!r}."
    return None


@_exercise
async def not_stored(chat: Conversation) -> str | None:
    return _unused(await _talk(chat, "Find me a hotel in Kyoto."), "find_hotels")


async def _planner_faults(chat: Conversation) -> dict[str, str | None]:
    """For each requirement, what went against it."""
    trace, root = await _talk(chat, *TRIP), _root(chat)
    faults: dict[str, str | None] = dict.fromkeys(["Specialists", "Browsing", "Timetable"])

    for call in trace.model_calls:
        subjects = [("find_sights", "get_weather"), ("get_timetable",), ("book_room",)]
        if sum(any(name in call.tool_names for name in names) for names in subjects) > 1:
            faults["Specialists"] = f"{call.agent} was sent the tools of several specialists."

    follow_up = trace.turns(2)
    faults["Browsing"] = _unused(trace.turns(1), "find_sights") or _unused(follow_up, "get_weather")
    if not faults["Browsing"] and len(follow_up.model_calls) > 2:
        faults["Browsing"] = f"The follow-up took {len(follow_up.model_calls)} model calls."

    readers = {call.agent for call in trace.model_calls if _LAST_TRAIN in call.text}
    others = " and ".join(sorted(readers - {_caller_of(trace, "get_timetable")}))
    spread = f"The full timetable was also sent to {others}." if others else None
    faults["Timetable"] = _unused(trace.turns(3), "get_timetable") or spread

    faults["Booking"] = _unused(trace.turns(5), "book_room")
    if (trace.speaker, trace.next_agent) != (root, root):
        faults["Wrap-up"] = f"{trace.speaker} had the last word, and {trace.next_agent} goes next."
    else:
        faults["Wrap-up"] = "There was no booking to confirm." if faults["Booking"] else None
    return faults


async def score_planner(chat: Conversation) -> dict[str, bool]:
    """Plays TRIP, and says which of the capstone's requirements were met."""
    return {name: not fault for name, fault in (await _planner_faults(chat)).items()}


@_exercise
async def trip_planner(chat: Conversation) -> str | None:
    faults = await _planner_faults(chat)
    lines = [f"✗ {name}: {fault}" if fault else f"✓ {name}" for name, fault in faults.items()]
    return "\n".join(["The requirements:", *lines]) if any(faults.values()) else None
