"""OfflineModel: goes where it is steered, or else matches words, and says when it cannot."""

import re
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextvars import ContextVar

from google.adk.models import BaseLlm, LlmRequest, LlmResponse

from ...adk_internals import TRANSFER_TOOL
from ...steps import GAVE_UP, STAND_IN
from ...team import links
from ...wording import listed
from ..scripted import as_response
from . import sentences
from .arguments import fill, thread_for, without_labelled_values
from .gate import admitted_arguments
from .numbers import numbers_in
from .options import Option, best_matches
from .reading import Reading, parsed
from .sentences import GiveUp
from .shapes import Move, in_shape
from .steering import Steering, current_steering
from .words import clauses, is_question, words

# A learner who is shown each request and the offline answer, and gives the one that counts.
reviewer: ContextVar[Callable[[LlmRequest, LlmResponse], Awaitable[LlmResponse]]]
reviewer = ContextVar("reviewer")
_GOES_ON = re.compile(r"(and|what about|how about)\b", re.I)
_MOST_NAMES = 4  # In a reason for giving up.


class OfflineModel(BaseLlm):
    """A deterministic mock. It shows ADK's mechanics, and not a real model's judgement."""

    model: str = "offline"

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        reading = Reading(llm_request)
        steering = current_steering.get() or Steering()
        try:
            response = as_response(_steered(reading, steering) or _unsteered(reading, steering))
        except GiveUp as reason:
            text = f"The {STAND_IN} gives up: {reason}"
            response = as_response(in_shape(reading, steering, text))
            response.custom_metadata = {GAVE_UP: str(reason)}
        if review := reviewer.get(None):
            response = await review(llm_request, response)
        yield response


def _steered(reading: Reading, steering: Steering) -> Move | None:
    """The next move towards the targets: own tools first, then calls, then a transfer."""
    agent = reading.agent
    steering.reach(agent)
    own = [tool for tool in reading.tools if tool.name in steering.waiting and not tool.is_agent]
    if own:
        steering.reach(*(tool.name for tool in own))
        return _calls(reading, steering, own, is_steered=True)

    ways = [link for link in steering.ways_on(agent) if link.name not in reading.now.tried]
    names = [way.name for way in ways]
    if children := [tool for tool in reading.tools if tool.name in names]:
        return _calls(reading, steering, children, is_steered=True)

    # Only an instruction would make an agent leave if it has done some work, or owes a result.
    may_leave = not (reading.now.results or reading.owes_a_result)
    for way in ways:
        if way.via == links.TRANSFER and (may_leave or way.name in steering.children_of(agent)):
            return _transfer(way.name)

    steering.reach(*reading.built_in)
    has_begun = reading.now.results or steering.reached
    if has_begun or not steering.waiting or steering.is_a_step(agent):
        return None
    if reading.is_task:
        return sentences.declined(reading.before.reply)
    raise GiveUp(f"it was told to use {listed(steering.waiting)}, which {agent} cannot reach.")


def _unsteered(reading: Reading, steering: Steering) -> Move:
    """The next move by matching words: report, or else call, or else transfer."""
    now = reading.now
    if now.results or _is_back_from_a_target(reading, steering):
        return _report(reading, steering)  # One round of calls for a message, so it cannot loop.
    # A labelled value says little about which tool is meant, so its words count last.
    order = without_labelled_values(now.request, reading.tools)
    chosen = _matching(reading, order) or _going_on(reading) or _matching(reading, now.request)
    if tools := [option for option in chosen if option.schema is not None]:
        return _calls(reading, steering, tools, is_steered=False)
    if now.overheard:
        return _report(reading, steering)

    targets = [option.name for option in chosen]
    must_stay = reading.owes_a_result or reading.agent in steering.reached
    if reading.parent and not (must_stay or _is_about_this_agent(reading)):
        targets.append(reading.parent)
    for target in targets:
        if target not in now.tried:
            return _transfer(target)
    return in_shape(reading, steering, _greeting(reading))


def _transfer(target: str) -> Move:
    return [(TRANSFER_TOOL, {"agent_name": target})]


def _is_back_from_a_target(reading: Reading, steering: Steering) -> bool:
    """Whether another agent has done the steered work, and this one has only to reply."""
    has_a_part = reading.agent in steering.reached or steering.is_a_step(reading.agent)
    is_done = bool(steering.reached and reading.now.overheard)
    return is_done and reading.is_introduced and not has_a_part


def _is_about_this_agent(reading: Reading) -> bool:
    """Whether a message has no subject, or shares a word with the agent's own description."""
    subject = words(reading.now.request)
    return not subject or bool(subject & words(reading.description))


def _greeting(reading: Reading) -> str:
    """The reply to a message that asks for nothing. Gives up on any other that matched nothing."""
    request = reading.now.request
    names = [option.name for option in reading.options]
    for tool in reading.tools:
        if name := sentences.asked_for(tool, reading.before.reply):
            raise sentences.unreadable_answer(tool, name)
    if words(request) or numbers_in(request):
        if reading.built_in:
            raise GiveUp(f"it cannot use {listed(reading.built_in)}, which only a real model has.")
        if not names:
            raise GiveUp(f"{reading.agent} has no tool, and only a real model can write an answer.")
        if not words(request) & words(reading.description):
            if len(names) > _MOST_NAMES:
                names = [*names[: _MOST_NAMES - 1], "the others"]
            raise sentences.no_match(names, reading.before.overheard)
    if not names:
        return "Hello."
    return f"I can help with: {', '.join(map(sentences.spaced, names))}."


def _matching(reading: Reading, text: str) -> list[Option]:
    """The option that each clause of a text shares most words with."""
    fitting = [tool for tool in reading.tools if tool.fits(parsed(reading.now.request))]
    if len(fitting) == 1:
        return fitting
    chosen: list[Option] = []
    for clause in clauses(text):
        best = best_matches(reading.options, clause)
        if len(best) > 1:
            raise GiveUp(f"the message matches {listed(each.name for each in best)} equally well.")
        chosen += [option for option in best if option not in chosen]
    return chosen


def _going_on(reading: Reading) -> list[Option]:
    """The one tool that a message answers a question about, or follows up on."""
    before = reading.before
    found = [tool for tool in reading.tools if len(thread_for(tool, reading)) > 1]
    if len(found) > 1:
        found = best_matches(found, thread_for(found[0], reading)[-1])
    if is_question(before.reply) or _GOES_ON.match(reading.now.request):
        found += [
            tool for tool in reading.tools if tool.takes_the_message and tool.name in before.tried
        ]
    return found if len(found) == 1 else []


def _calls(reading: Reading, steering: Steering, tools: list[Option], is_steered: bool) -> Move:
    """Makes the calls, or asks for the first argument that one of them lacks."""
    calls = []
    for tool in tools:
        if is_steered:
            args = fill(tool, reading, steering.values, is_steered=True)
        else:
            args = admitted_arguments(tool, reading, steering)
        if missing := tool.missing_from(args):
            question = sentences.question(tool, missing[0])
            if reading.is_task and reading.before.reply.endswith(question):
                # If it asked again and again, the user could never leave the task.
                raise sentences.unreadable_answer(tool, missing[0])
            return question
        calls.append((tool.name, args))
    return calls


def _report(reading: Reading, steering: Steering) -> Move:
    """Says what the tools returned, and what other agents have found or said in this turn."""
    now = reading.now
    facts = now.results if now.is_spoken and now.results else [*now.overheard, *now.results]
    return in_shape(reading, steering, " ".join(dict.fromkeys(map(sentences.report, facts))))
