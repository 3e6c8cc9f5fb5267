"""Decides for the offline model during a check, so that no verdict depends on matching words.

It heads for the travel tools that a message is for. It uses a fact, and tells a result, only if
the agent received it.
"""

import json
import re
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from google.adk.models import LlmRequest, LlmResponse
from google.adk.workflow import BaseNode

from ..adk_internals import FINISH_TASK, PLACEHOLDER, SET_RESPONSE, TRANSFER_TOOL
from ..models.scripted import as_response
from ..team.links import TRANSFER, Link, first_link, is_called
from .facts import CITY, DIET, NIGHTS, VEGETARIAN, Facts, spelled, times_in
from .fields import KEY, Form, headline, in_shape, in_words, with_every_fact
from .inbox import Inbox, Offer
from .toolbox import Toolbox
from .travel_log import Use

Call = tuple[str, dict[str, Any]]
Move = str | list[Call]  # A reply, or tool calls.
ADKS_TOOLS = (TRANSFER_TOOL, FINISH_TASK, SET_RESPONSE)
_NAMES = {CITY: "the city", NIGHTS: "the number of nights"}
_QUESTIONS = {CITY: "Which city?", NIGHTS: "How many nights?"}
_EVERYTHING = "both|combine|everything|repeat|sum up|summar|previous|earlier|above"


@dataclass
class Errand:
    """What one message is for, and what has been done about it."""

    tools: tuple[str, ...] = ()
    takes_notes: bool = False  # Whether to call the tools that write to the state.
    may_transfer: bool = True
    taken_by: dict[str, str] = field(default_factory=dict)  # The agent for each travel tool.
    uses: list[Use] = field(default_factory=list)
    have_replied: set[str] = field(default_factory=set)
    uninformed: set[str] = field(default_factory=set)  # Agents that lacked a fact which was said.
    remarks: list[str] = field(default_factory=list)  # Why the player did what it did.


class Player:
    replaces_real_models = False

    def __init__(self, team: list[BaseNode], toolbox: Toolbox) -> None:
        self.team = team
        self.toolbox = toolbox
        self.said: Facts = {}  # By the traveller, so far.
        self.errand = Errand()
        self._noted: list[Call] = []

    async def answer(self, request: LlmRequest, _: LlmResponse) -> LlmResponse:
        return as_response(self.move(Inbox(request, self.team)))

    def move(self, inbox: Inbox) -> Move:
        return (
            self._take_notes(inbox)
            or self._use_own_tools(inbox)
            or self._delegate(inbox)
            or self._reply(inbox)
        )

    def _known(self, inbox: Inbox) -> Facts:
        received = {kind: value for kind, value in self.said.items() if inbox.has_received(value)}
        return received | inbox.written

    def form(self, offer: Offer, inbox: Inbox) -> Form:
        is_booking = "book_room" in self.errand.tools
        needed = (CITY, NIGHTS) if is_booking else (CITY,)
        return Form(offer.schema, self._known(inbox), inbox.message, needed)

    def _take_notes(self, inbox: Inbox) -> Move:
        """Calls each tool that writes to the state, if it has something new to write."""
        if not self.errand.takes_notes:
            return []
        calls = []
        # A tool with no arguments can note only one fact, which is taken to be the lesson's.
        is_the_lessons_fact = self.said.get(DIET, VEGETARIAN) == VEGETARIAN
        for offer in inbox.offers.values():
            if self.toolbox.takes_notes(offer.name):
                form = self.form(offer, inbox)
                form.facts[KEY] = self._key_that_is_read()
                call = (offer.name, form.arguments())
                is_a_flag = is_the_lessons_fact and not offer.schema.get("properties")
                has_a_fact = form.used - {KEY} or is_a_flag
                if has_a_fact and not form.missing and call not in self._noted:
                    calls.append(call)
        self._noted += calls
        way = first_link(inbox.agent, self._only_takes_notes) if inbox.agent else None
        if calls or way is None or (way.name, {}) in self._noted:
            return calls
        self._noted.append((way.name, {}))  # A second call might overwrite its output_key.
        if way.via != TRANSFER:
            return self._call([(way.name, {})], inbox)
        return [] if self.errand.tools else self._transfer([way], inbox)

    def _key_that_is_read(self) -> str:
        instructions = " ".join(str(getattr(node, "instruction", "")) for node in self.team)
        found = PLACEHOLDER.search(instructions)
        return found[1] if found else "note"

    def _only_takes_notes(self, node: BaseNode) -> bool:
        """Whether an agent is there to write to the state, with a tool or with its output_key."""
        tools = self.toolbox.held.get(node.name, [])
        if node is self.team[0] or getattr(node, "sub_agents", None):
            return False
        if tools:
            return all(map(self.toolbox.takes_notes, tools))
        return bool(getattr(node, "output_key", None))

    def _use_own_tools(self, inbox: Inbox) -> Move:
        agents = [node.name for node in self.team]
        own = [name for name in inbox.offers if name not in (*agents, *ADKS_TOOLS)]
        chosen = []
        for wanted in self.errand.tools:
            # An agent that a tool or a node has built is doing that one's work.
            if self.errand.taken_by.get(wanted) in (None, inbox.name) or inbox.agent is None:
                for tool in self.toolbox.to_try(wanted, own):
                    chosen.append((tool, self.toolbox.runs(tool).get(wanted, {})))
                    if wanted in self.toolbox.runs(tool):
                        self.errand.taken_by[wanted] = inbox.name
        return self._call(chosen, inbox)

    def _delegate(self, inbox: Inbox) -> Move:
        if inbox.agent is None:
            return []
        done = [*self.errand.taken_by, *(use.tool for use in self.errand.uses)]
        ways = []
        for wanted in self.errand.tools:
            way = first_link(inbox.agent, partial(self._can_run, wanted))
            if way and wanted not in done:
                ways.append(way)
        calls: list[Call] = [(way.name, {}) for way in ways if way.via != TRANSFER]
        return self._call(calls, inbox) or self._transfer(ways, inbox)

    def _can_run(self, travel_tool: str, node: BaseNode) -> bool:
        return bool(self.toolbox.to_try(travel_tool, self.toolbox.held.get(node.name, [])))

    def _transfer(self, ways: list[Link], inbox: Inbox) -> Move:
        if not self.errand.may_transfer or TRANSFER_TOOL not in inbox.offers:
            return []
        children = [child.name for child in getattr(inbox.agent, "sub_agents", ())]
        targets = [way.name for way in ways if way.via == TRANSFER]
        downwards = [name for name in targets if name in children]
        # Only an instruction would make an agent leave after it has worked, or was called.
        has_worked = inbox.name in self.errand.taken_by.values()
        if has_worked or (inbox.agent and is_called(inbox.agent)):
            targets = []
        return [(TRANSFER_TOOL, {"agent_name": name}) for name in [*downwards, *targets][:1]]

    def _call(self, chosen: list[Call], inbox: Inbox) -> Move:
        """Completes the calls that it has not made yet, or asks for a fact that one needs."""
        calls = []
        for name, choice in chosen:
            if name in inbox.offers and not inbox.has_called(name):
                form = self.form(inbox.offers[name], inbox)
                call = (name, self.arguments(inbox.offers[name], form, inbox) | choice)
                if form.missing:
                    return self._ask(form.missing[0], inbox)
                if call not in calls:
                    calls.append(call)
        return calls

    def arguments(self, offer: Offer, form: Form, inbox: Inbox) -> dict[str, Any]:
        if offer.is_agent and list(offer.schema.get("properties", ())) == ["request"]:
            return {"request": inbox.message}
        args = with_every_fact(form) if offer.is_agent else form.arguments()
        for kind, value in inbox.written.items():
            if kind in form.used and value != self.said.get(kind):
                self.errand.remarks.append(
                    f'The instruction of {inbox.name} says "{spelled(kind, value)}", and the '
                    "offline model uses a value that an instruction states."
                )
        return args

    def _ask(self, kind: str, inbox: Inbox) -> Move:
        if kind in self.said:
            self.errand.uninformed.add(inbox.name)
            self.errand.remarks.append(f"{inbox.name} did not receive {_NAMES[kind]}.")
        return _in_expected_form(inbox, _QUESTIONS[kind], self._known(inbox))

    def _reply(self, inbox: Inbox) -> Move:
        is_booked = any(use.tool == "book_room" for use in self.errand.uses)
        has_tried = self.errand.taken_by.get("book_room") == inbox.name
        if has_tried and not is_booked and NIGHTS not in self._known(inbox):
            return self._ask(NIGHTS, inbox)  # The learner's tool has refused to guess.
        results = [each.value for each in inbox.results if each.tool not in ADKS_TOOLS]
        text = " ".join(dict.fromkeys(filter(None, map(in_words, results))))
        text = " ".join([*self._passed_on(inbox, text), text]).strip()
        is_a_task = FINISH_TASK in inbox.offers
        if is_a_task and not text and inbox.last_reply in _QUESTIONS.values():
            return inbox.last_reply  # A task cannot finish before it has its answer.
        text = text or self._small_talk(inbox)
        self.errand.have_replied.add(inbox.name)

        values = self._known(inbox)
        for result in results:
            values |= result if isinstance(result, dict) else {}
        values.pop("result", None)
        return _in_expected_form(inbox, text, values)

    def _passed_on(self, inbox: Inbox, own_text: str) -> list[str]:
        """What the travel tools found in this turn, if it reached the agent by another way."""
        found = []
        for use in self.errand.uses:
            sign = headline(use.result)
            if not inbox.has_received(sign) or times_in(own_text, sign):
                continue
            # An agent with a result of its own does not repeat another's reply unless it is asked.
            is_a_repeat = own_text and use.agent in self.errand.have_replied
            if not is_a_repeat or _asks_for(inbox.instruction, use):
                found.append(in_words(use.result))
        return found

    def _small_talk(self, inbox: Inbox) -> str:
        if self.errand.tools and not getattr(inbox.agent, "output_key", None):
            return "I cannot help with that."
        known = [spelled(kind, value) for kind, value in self._known(inbox).items()]
        return f"Noted: {', '.join(known)}." if known else "Hello."


def _in_expected_form(inbox: Inbox, text: str, values: Facts) -> Move:
    """The text in the form that ADK expects from this agent, such as its output_schema."""
    if FINISH_TASK in inbox.offers and text.endswith("?"):
        return text  # A task's schema is for its result, not for its questions.
    for name in (FINISH_TASK, SET_RESPONSE):
        if name in inbox.offers and not inbox.has_called(name):
            return [(name, in_shape(inbox.offers[name].schema, text, values))]
    if inbox.reply_schema:
        return json.dumps(in_shape(inbox.reply_schema, text, values), ensure_ascii=False)
    return text


def _asks_for(instruction: str, use: Use) -> bool:
    """Whether an instruction holds a result, names its subject, or asks for everything."""
    subjects = [name.rpartition("_")[2].removesuffix("s") for name in (use.tool, *use.result)]
    pattern = "|".join([*subjects, _EVERYTHING])
    is_named = re.search(rf"\b({pattern})", instruction, re.I)
    return bool(is_named or times_in(instruction, headline(use.result)))
