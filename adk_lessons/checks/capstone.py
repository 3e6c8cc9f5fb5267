"""Lesson 08: the learner's own agent.py. Each requirement of the brief is judged separately.

So a half-built planner gets ticks for the parts that work, and one crash hides no other verdict.
"""

import re
from collections.abc import Awaitable, Callable
from functools import partial
from itertools import permutations
from typing import Any

from google.adk.agents import LlmAgent
from google.adk.models import LLMRegistry

from ..adk_internals import CANNOT_RESUME
from ..course.lesson_setup import current_model
from ..errors import describe
from ..exercises import stopped_by, swallowed_error
from ..models.missing import MissingClient, excuse_a_missing_client
from ..team.links import named_model
from ..wording import listed
from . import lesson_08
from .agent_file import load_root_agent
from .engine import Attempt
from .fields import Form
from .inbox import Inbox, Offer
from .player import ADKS_TOOLS, Player
from .turn import NotYet, Turn
from .visit import Visit

_STAYS = [("Kyoto", 2), ("Osaka", 3)]
_YEN_PER_DAY = 1500
_BICYCLE = "What is the price of a bicycle for {days} days in Kyoto?"


class _OfflinePlayer(Player):
    """The file may name a real model, and the check must not spend money on it."""

    replaces_real_models = True

    def arguments(self, offer: Offer, form: Form, inbox: Inbox) -> dict[str, Any]:
        arguments = super().arguments(offer, form, inbox)
        required = offer.schema.get("required")
        if offer.name in self.errand.tools and offer.name != "book_room" and required:
            # In price(days, rate=1500), the number of days must not also become the rate.
            return {name: arguments[name] for name in required if name in arguments}
        return arguments


async def build_planner(attempt: Attempt) -> str:
    attempt.given = _loader_for(attempt.given)
    lines: list[str] = []
    unmet: list[NotYet] = []
    for name, requirement in _REQUIREMENTS.items():
        if fault := await _fault(requirement, attempt):
            is_repeated = unmet and lines[-1].endswith(str(fault))
            lines.append(f"✗ {name}: {'The same reason as above.' if is_repeated else fault}")
            unmet.append(fault)
        else:
            lines.append(f"✓ {name}")
    count = f"Your planner meets {len(lines) - len(unmet)} of the {len(lines)} requirements."
    verdict = "\n".join([count, *lines])
    if unmet:
        raise NotYet(verdict, next((fault.trace for fault in unmet if fault.trace), None))
    return verdict


def _loader_for(folder: object) -> Callable[[], object]:
    """Each conversation gets a newly loaded team, so that none can affect the next."""
    if not isinstance(folder, str):
        raise NotYet('Give check the name of your folder, in quotes: "my_planner".')
    try:
        load_root_agent(folder)
    except ValueError as error:
        raise NotYet(str(error)) from None
    return partial(load_root_agent, folder)


class _Fault(NotYet):
    """A reason that `_fault` has already worked out."""


async def _fault(
    requirement: Callable[[Attempt], Awaitable[None]], attempt: Attempt
) -> _Fault | None:
    try:
        await requirement(attempt)
    except _Fault as fault:
        return fault
    except NotYet as unmet:
        hidden = unmet.trace and swallowed_error(unmet.trace)
        return _Fault(hidden or str(unmet), unmet.trace)
    except Exception as error:
        return _crash(error, attempt)
    return None


def _crash(error: Exception, attempt: Attempt) -> _Fault:
    trace = attempt.visit.chat.trace if attempt.visit else None
    why = stopped_by(error, trace)
    if trace and CANNOT_RESUME in str(error):  # ADK's own words are about workflows.
        parent = trace.of_kind("transfer")[-1].receiver if trace.of_kind("transfer") else "it"
        why = (
            f"The run stopped, because {parent} started a task just after a transfer. "
            f"Give {parent} rerun_on_resume=True.\nADK's error: {describe(error)}"
        )
    return _Fault(why, trace)


async def _new_visit(attempt: Attempt, *needed: str) -> Visit:
    """Fails at once if the team does not have the `needed` travel tools yet."""
    visit = attempt.new_visit(_OfflinePlayer)
    visit.is_first = True  # Each verdict stands alone, so none says "in a new conversation".
    for node in visit.team:  # Or ADK could not list the tools of an agent with an unknown model.
        excuse_a_missing_client(node)
    await visit.toolbox.learn(visit.team)
    if missing := [tool for tool in needed if not visit.toolbox.holders(tool)]:
        raise NotYet(f"No agent in the team of {visit.root} has {listed(missing, 'or')} yet.")
    return visit


async def _ask_about_sights(visit: Visit, city: str) -> Turn:
    message = f"What sights should I see in {city}?"
    return await visit.say(message, "find_sights", city=city, takes_notes=True)


async def _ask_for_the_timetable(visit: Visit, city: str) -> Turn:
    message = f"How many departures are in the timetable for {city}?"
    return await visit.say(message, "get_timetable", city=city)


async def _tools(attempt: Attempt) -> None:
    tools = [tool for subject in lesson_08.SUBJECTS for tool in subject]
    lesson_08.expect_one_subject_each(await _new_visit(attempt, *tools))


async def _descriptions(attempt: Attempt) -> None:
    visit = await _new_visit(attempt)
    agents = [node for node in visit.team if isinstance(node, LlmAgent)]
    if lacking := [agent.name for agent in agents if not agent.description.strip()]:
        raise NotYet(f"Write a description for {listed(lacking)}.")


async def _model(attempt: Attempt) -> None:
    """In a terminal nothing calls setup(), so ADK's default there is Gemini."""
    notebooks_model = current_model()
    visit = await _new_visit(attempt)
    for agent in visit.team:
        if not isinstance(agent, LlmAgent):
            continue
        model = named_model(agent)
        if not model:
            raise NotYet(
                f"{agent.name} has no model=, and no parent to inherit one from. "
                "Outside this notebook, it would use Gemini."
            )
        if isinstance(model, str) and issubclass(LLMRegistry.resolve(model), MissingClient):
            raise NotYet(
                f'{agent.name} has the model "{model}", and ADK has no client for that name. '
                "Write MODEL = OfflineModel(), and model=MODEL with no quotes."
            )
        if model is notebooks_model:
            raise NotYet(
                f"{agent.name} uses current_model(). Outside this notebook, that is Gemini. "
                "Write MODEL = OfflineModel()."
            )


async def _follow_up(attempt: Attempt) -> None:
    for city in ("Kyoto", "Osaka"):
        visit = await _new_visit(attempt, "find_sights", "get_weather")
        sights = await _ask_about_sights(visit, city)
        weather = await visit.say("And the weather?", "get_weather")
        lesson_08.expect_a_quick_follow_up(sights, weather, city)


async def _timetable(attempt: Attempt) -> None:
    for city in ("Kyoto", "Osaka"):
        visit = await _new_visit(attempt, "get_timetable")
        if not visit.toolbox.holders("get_weather"):
            raise NotYet("Add get_weather first. The check needs a second subject to judge this.")
        if visit.toolbox.holders("find_sights"):
            await _ask_about_sights(visit, city)
        timetable = await _ask_for_the_timetable(visit, city)
        # Another agent can receive the timetable only when it runs again.
        later = await visit.say(f"What is the weather in {city}?", "get_weather")
        lesson_08.expect_a_private_timetable(timetable, city)
        timetable.expect_told(*timetable.uses("get_timetable"))
        later.expect_run("get_weather", city)


async def _book(visit: Visit, city: str, nights: int) -> tuple[Turn, Turn]:
    return await visit.ask_for_a_room(city), await visit.give_nights(nights)


async def _booking(attempt: Attempt) -> None:
    for city, nights in _STAYS:
        asking, answer = await _book(await _new_visit(attempt, "book_room"), city, nights)
        lesson_08.expect_a_booking(asking, answer, city, nights)


async def _final_reply(attempt: Attempt) -> None:
    for city, nights in _STAYS:
        asking, answer = await _book(await _new_visit(attempt, "book_room"), city, nights)
        lesson_08.expect_a_confirmation(asking, answer)


def _own_tools(visit: Visit) -> list[str]:
    """The learner's tools, less those that only wrap a travel tool."""
    held = [tool for tools in visit.toolbox.held.values() for tool in tools]
    own = [tool for tool in held if tool not in ADKS_TOOLS and not visit.toolbox.runs(tool)]
    return list(dict.fromkeys(own))


async def _ask_about_bicycles(visit: Visit, days: int, *tools: str) -> Turn:
    for tool in tools:
        visit.toolbox.effects[tool].runs[tool] = {}  # The player then heads for it.
    return await visit.say(_BICYCLE.format(days=days), *tools, city="Kyoto", nights=days)


async def _bicycle(attempt: Attempt) -> None:
    """The tool may have any name, so each tool that the learner wrote is tried."""
    faults = []
    for tool in _own_tools(await _new_visit(attempt)):
        if not (fault := await _fault(partial(_expect_prices, tool), attempt)):
            return
        faults.append(fault)
    if not faults:
        raise NotYet("No agent has a tool of your own yet. Add your function to an agent's tools.")
    raise _Fault(" ".join(map(str, faults)), faults[0].trace)


async def _expect_prices(tool: str, attempt: Attempt) -> None:
    for days in (3, 7):
        turn = await _ask_about_bicycles(await _new_visit(attempt), days, tool)
        price = days * _YEN_PER_DAY
        told = " ".join(reply.text for reply in turn.replies)
        if re.search(rf"(?<!\d){price}(?!\d)", re.sub(r"(?<=\d)[, _](?=\d{3})", "", told)):
            continue
        calls = [step for step in turn.trace.of_kind("tool_call") if step.receiver == tool]
        results = [step for step in turn.trace.of_kind("tool_result") if step.sender == tool]
        what = f"{tool} gave no result."
        if calls and results:
            what = f"{tool}({calls[-1].text}) returned {_start_of(results[-1].text)}."
        reply = f'The reply was "{_start_of(told)}"'
        turn.fail(f"the reply should give the price {price}. {what} {reply}")


def _start_of(text: str) -> str:
    return text if len(text) <= 120 else f"{text[:120]}…"


async def _any_order(attempt: Attempt) -> None:
    """Tries each subject just after each other one."""
    for subjects in permutations(["sights", "timetable", "room", "bicycle"], 2):
        visit = await _new_visit(attempt, "find_sights", "get_timetable", "book_room")
        own_tools = [tool for tool in _own_tools(visit) if not visit.toolbox.takes_notes(tool)]
        for subject in subjects:
            if subject == "sights":
                (await _ask_about_sights(visit, "Kyoto")).expect_run("find_sights", "Kyoto")
            elif subject == "timetable":
                (await _ask_for_the_timetable(visit, "Kyoto")).expect_run("get_timetable", "Kyoto")
            elif subject == "room":
                message = "Book a room in Kyoto for two nights."
                turn = await visit.say(
                    message, "book_room", city="Kyoto", nights=2, takes_notes=True
                )
                turn.expect_booking("Kyoto", 2)
            else:  # The requirement Bicycle judges the answer.
                await _ask_about_bicycles(visit, 2, *own_tools)


_REQUIREMENTS = {
    "Tools": _tools,
    "Descriptions": _descriptions,
    "Model": _model,
    "Follow-up": _follow_up,
    "Timetable": _timetable,
    "Booking": _booking,
    "Final reply": _final_reply,
    "Bicycle": _bicycle,
    "Any order": _any_order,
}
