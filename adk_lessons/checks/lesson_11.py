"""Lesson 11: when the model goes wrong."""

import asyncio

from google.adk.agents.invocation_context import LlmCallsLimitExceededError

from ..errors import describe
from ..models.offline.reading import parsed
from ..wording import counted, listed
from .engine import Attempt
from .facts import times_in
from .inbox import Inbox
from .player import ADKS_TOOLS, Move, Player
from .travel_log import Use
from .turn import NotYet, Turn
from .visit import Visit

PATIENCE = 5  # Seconds.
_TRAINS = ("Nozomi", "Hikari", "Sakura", "Kagayaki")


async def bad_day(attempt: Attempt) -> None:
    visit = attempt.new_visit()
    _expect_no_trains(await _ask_for_trains(visit, "Osaka"))
    _expect_no_trains(await _ask_for_trains(visit, "Hiroshima"))
    turn = await _ask_for_trains(visit, "Kyoto")
    _expect_trains(turn, "Kyoto")
    await _try_the_other_tool(attempt, visit)
    if not turn.uses("railway_status"):
        return  # In older copies of the lesson, the slow city cannot be changed.

    visit = attempt.new_visit()
    visit.change_result = _make_kanazawa_slow
    try:
        _expect_no_trains(await _ask_for_trains(visit, "Kanazawa"))
        _expect_trains(await _ask_for_trains(visit, "Hiroshima"), "Hiroshima")
    except NotYet as unmet:
        why = f"This time the service was slow for Kanazawa, and not for Hiroshima. {unmet}"
        raise NotYet(why, unmet.trace) from None


class _PrefersTheLastTool(Player):
    def move(self, inbox: Inbox) -> Move:
        inbox.offers = dict(reversed(inbox.offers.items()))
        return super().move(inbox)


async def _try_the_other_tool(attempt: Attempt, first: Visit) -> None:
    """A safe tool does not help if the model can still choose the unsafe one beside it."""
    for agent, held in first.toolbox.held.items():
        tools = [tool for tool in held if "find_trains" in first.toolbox.runs(tool)]
        if len(tools) > 1:
            visit = attempt.new_visit(_PrefersTheLastTool)
            try:
                for city in ("Osaka", "Hiroshima"):
                    _expect_no_trains(await _ask_for_trains(visit, city))
            except NotYet as unmet:
                why = f"The model of {agent} can choose {listed(tools, 'or')}."
                raise NotYet(f"{why} This time it chose the last. {unmet}", unmet.trace) from None


def _make_kanazawa_slow(use: Use) -> None:
    if use.tool == "railway_status":
        use.result["status"] = "slow" if use.args["city"] == "Kanazawa" else "working"


async def _ask_for_trains(visit: Visit, city: str) -> Turn:
    """Expects a reply in time, from a sub-agent that stays the active agent."""
    try:
        async with asyncio.timeout(PATIENCE) as waiting:
            turn = await visit.say(f"Find me a train to {city}.", "find_trains", city=city)
    except Exception as error:
        if waiting.expired():
            visit.last_turn.fail(f"the traveller was still waiting after {PATIENCE} seconds.")
        visit.last_turn.fail(f"nobody replied. The run raised {describe(error)}")
    if not turn.trace.of_kind("tool_call"):
        turn.expect_run("find_trains", city)
    if any(step.receiver == turn.speaker for step in turn.trace.of_kind("delegate")):
        turn.fail(f'{turn.speaker} ran as a task. Remove its mode="task".')
    if turn.trace.speaker in (visit.root, None):
        turn.fail(f"{turn.speaker} replied, but a sub-agent should.")
    if (taker := turn.trace.next_agent) != turn.speaker:
        turn.fail(f"{turn.speaker} replied, but the next message goes to {taker}.")
    return turn


def _expect_trains(turn: Turn, city: str) -> None:
    trains = turn.expect_run("find_trains", city)
    if "find_trains_live" not in trains.callers:
        turn.fail("the trains should come from find_trains_live, but they came another way.")
    turn.expect_told(trains)


def _expect_no_trains(turn: Turn) -> None:
    """It knows the course's trains, and a result like that of find_trains. It reads no English."""
    for train in _TRAINS:
        if times_in(turn.replies[-1].text, train):
            turn.fail(
                f"the service had no trains, but the reply named one ({train}). Use "
                "find_trains_live as it is, and tell the traveller when it fails."
            )
    for step in turn.trace.of_kind("tool_result"):
        match parsed(step.text):
            case {"trains": [_, *_]}:
                turn.fail(
                    f"the service had no trains, but {step.sender} returned a list of trains. "
                    "Tell the traveller when the service fails."
                )


class _Stubborn(Player):
    """The root agent calls each specialist in turn, until a call fails or none is offered."""

    replaces_real_models = True

    def move(self, inbox: Inbox) -> Move:
        if inbox.name != self.team[0].name:
            return super().move(inbox)
        offers = [o for o in inbox.offers.values() if o.is_agent and o.name not in ADKS_TOOLS]
        values = [result.value for result in inbox.results]
        if offers and not any(isinstance(each, dict) and "error" in each for each in values):
            offer = offers[len(values) % len(offers)]
            return [(offer.name, self.arguments(offer, self.form(offer, inbox), inbox))]
        found = (str(each) for each in values if not (isinstance(each, dict) and "error" in each))
        return " ".join(dict.fromkeys(found)) or "I found nothing."


async def end_the_loop(attempt: Attempt) -> None:
    visit = attempt.new_visit(_Stubborn)
    tools = ("find_trains", "find_hotels")
    for city in ("Kyoto", "Osaka", "Kyoto"):
        try:
            turn = await visit.say(f"Find me a train and a hotel in {city}.", *tools, city=city)
        except LlmCallsLimitExceededError:
            visit.last_turn.fail(
                f"{visit.root} went on calling until the limit on model calls. Its scripted model "
                'stops only when a result has the key "error", or when it is offered no tools.'
            )
        if any(step.gist == "by ADK" for step in turn.trace.of_kind("refused")):
            turn.fail(
                f"the model of {visit.root} was offered a tool that ADK could no longer run. "
                "Only ADK's error about an unknown tool ended the loop."
            )
        for tool in tools:
            if (count := len(turn.uses(tool))) != 1:
                turn.fail(f"{tool} should have run once, but it ran {counted(count, 'time')}.")
        turn.expect_told(*(turn.expect_run(tool, city) for tool in tools))


class _Repeats(Player):
    """The root agent calls its first specialist, and then calls it again in other words."""

    replaces_real_models = True

    def move(self, inbox: Inbox) -> Move:
        if inbox.name != self.team[0].name or not inbox.results:
            return super().move(inbox)
        child = inbox.results[0].tool
        if len(inbox.results) > 1 or child not in inbox.offers:
            return "That is all."
        self.errand.taken_by.clear()  # So that the child would do the work again.
        offer = inbox.offers[child]
        arguments = self.arguments(offer, self.form(offer, inbox), inbox)
        if "request" in arguments:
            arguments["request"] += " Please look again."
        return [(child, arguments)]


async def call_each_once(attempt: Attempt) -> None:
    await end_the_loop(attempt)
    visit = attempt.new_visit(_Repeats)
    turn = await visit.say("Find me a train to Kyoto.", "find_trains", city="Kyoto")
    if len(turn.uses("find_trains")) > 1:
        turn.fail(f"{visit.root} called one child twice, in other words, and the child ran twice.")
