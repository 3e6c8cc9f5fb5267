"""OfflineModel: goes where it is steered, or else matches words, and says when it cannot."""

import json
import re
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextvars import ContextVar
from typing import Any

from google.adk.models import BaseLlm, LlmRequest, LlmResponse

from ...adk_internals import TRANSFER_TOOL
from ...steps import GAVE_UP, STAND_IN
from ...team import links
from ...wording import listed
from ..scripted import as_response
from . import sentences
from .arguments import fill, stray_word, thread_for
from .options import Option, best_matches
from .reading import Reading, parsed
from .sentences import GiveUp
from .steering import Steering, current_steering
from .words import clauses, is_question, negation_in, words

Move = str | list[tuple[str, dict[str, Any]]]  # Words, or calls.
# A learner who is shown each request and the offline answer, and gives the one that counts.
reviewer: ContextVar[Callable[[LlmRequest, LlmResponse], Awaitable[LlmResponse]]]
reviewer = ContextVar("reviewer")
_GOES_ON = re.compile(r"(and|what about|how about)\b", re.I)
_EMPTY = {"integer": 0, "number": 0, "boolean": False, "object": {}, "array": []}


class OfflineModel(BaseLlm):
    """A deterministic stand-in. It shows ADK's mechanics, and not a real model's judgement."""

    model: str = "offline"

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        reading, steering = Reading(llm_request), current_steering.get() or Steering()
        try:
            response = as_response(_steered(reading, steering) or _unsteered(reading, steering))
        except GiveUp as reason:
            response = as_response(_in_shape(reading, f"The {STAND_IN} gives up: {reason}"))
            response.custom_metadata = {GAVE_UP: str(reason)}
        yield await review(llm_request, response) if (review := reviewer.get(None)) else response


def _steered(reading: Reading, steering: Steering) -> Move | None:
    """The next move towards the targets: own tools first, then calls, then a transfer."""
    now, agent = reading.now, reading.agent
    steering.reach(agent)
    ways = [link for link in steering.ways_on(agent) if link.name not in now.tried]
    own = [tool for tool in reading.tools if tool.name in steering.waiting and not tool.is_agent]
    if tools := own or [tool for tool in reading.tools if tool.name in [w.name for w in ways]]:
        steering.reach(*(tool.name for tool in own))
        return _calls(reading, tools, steering.values, is_steered=True)
    for way in (way for way in ways if way.via == links.TRANSFER):
        # Only an instruction would make an agent that has worked, or a task, go sideways or up.
        if way.name in steering.children_of(agent) or not (now.results or reading.is_task):
            return [(TRANSFER_TOOL, {"agent_name": way.name})]
    steering.reach(*reading.built_in)
    if now.results or steering.reached or not steering.waiting or steering.is_a_step(agent):
        return None
    if reading.is_task:
        return sentences.holding(agent, reading.turns[-2].reply)
    raise GiveUp(f"it was steered to {listed(steering.waiting)}, and {agent} has no way there.")


def _unsteered(reading: Reading, steering: Steering) -> Move:
    now, agent = reading.now, reading.agent
    is_target, subject = agent in steering.reached, words(now.request)
    is_back = steering.reached and now.overheard and reading.is_introduced and not is_target
    if now.results or (is_back and not steering.is_a_step(agent)):
        heard = [] if now.is_spoken and now.results else now.overheard
        return _report(reading, [*heard, *now.results])  # One round, so it cannot loop.
    chosen = _matching(reading) or _going_on(reading)
    if tools := [option for option in chosen if option.schema is not None]:
        return _calls(reading, tools, steering.values, is_steered=False)
    if now.overheard:
        return _report(reading, now.overheard)
    if reading.is_task and is_question(reading.turns[-2].reply) and not negation_in(now.request):
        return sentences.holding(agent, reading.turns[-2].reply)
    is_mine = not subject or subject & words(reading.description)
    targets = [option.name for option in chosen]
    targets += [] if is_mine or is_target or reading.is_task else [reading.parent]
    if untried := [target for target in targets if target and target not in now.tried]:
        return [(TRANSFER_TOOL, {"agent_name": untried[0]})]
    names = [option.name for option in reading.options]
    if subject and reading.built_in:
        raise GiveUp(f"it cannot use {listed(reading.built_in)}, which only a real model has.")
    if subject and not names:
        raise GiveUp(f"{agent} has no tool, and only a real model can write an answer.")
    if not is_mine:
        few = names if len(names) <= 4 else [*names[:3], "the others"]
        raise GiveUp(f"no word matches {listed(few, 'or')}.")
    offer = f"I can help with: {', '.join(map(sentences.spaced, names))}."
    return _in_shape(reading, offer if names else "Hello.")


def _matching(reading: Reading) -> list[Option]:
    """The option that each clause of the message shares most words with."""
    request, chosen = reading.now.request, list[Option]()
    if isinstance(sent := parsed(request), dict):  # From a parent, by way of an input_schema.
        fitting = [tool for tool in reading.tools if set(tool.fields) == set(sent)]
        if len(fitting) == 1:
            return fitting
    for clause in clauses(request):
        best = best_matches(reading.options, clause)
        if len(best) > 1:
            raise GiveUp(f"the words fit {listed(option.name for option in best)} equally well.")
        chosen += [option for option in best if option not in chosen]
    return chosen


def _going_on(reading: Reading) -> list[Option]:
    """The one tool that a message answers a question about, or follows up on."""
    request, before = reading.now.request, reading.turns[-2]
    found = [tool for tool in reading.tools if len(thread_for(tool, reading)) > 1]
    if len(found) > 1:
        found = best_matches(found, thread_for(found[0], reading)[-1])
    if is_question(before.reply) or _GOES_ON.match(request):
        found += [
            tool for tool in reading.tools if tool.takes_the_message and tool.name in before.tried
        ]
    return found if len(found) == 1 else []


def _calls(reading: Reading, tools: list[Option], given: dict[str, Any], is_steered: bool) -> Move:
    """Makes the calls, or asks for the first argument that one of them lacks."""
    calls = []
    for tool in tools:
        thread = thread_for(tool, reading)
        is_from_a_parent = isinstance(parsed(thread[-1]), dict)
        is_vouched_for = is_steered or is_from_a_parent or tool.takes_the_message
        if not is_vouched_for:
            _refuse_a_risk(tool, thread, given)
        args = fill(tool, reading, given, is_steered)
        if missing := [name for name in tool.required if name not in args]:
            return sentences.question(tool, missing[0])
        if not (is_vouched_for or tool.only_looks or _is_ordered(tool, " ".join(thread))):
            raise GiveUp(f"{tool.name} may change something, and the message does not name it.")
        calls.append((tool.name, args))
    return calls


def _refuse_a_risk(tool: Option, thread: list[str], given: dict[str, Any]) -> None:
    """Whatever may change something is called only if every word of the request has its place."""
    if denial := negation_in(thread[-1]):
        raise GiveUp(f'it cannot follow "{denial}", so it has done nothing.')
    for text in [] if tool.only_looks else thread:
        if word := stray_word(tool, text, given) or "".join(re.findall("[?？]", text)[:1]):
            risk = f"{tool.name} is not named as a look-up (find_…, get_…) and may change something"
            raise GiveUp(f'{risk}, and it cannot follow "{word}".')


def _is_ordered(tool: Option, text: str) -> bool:
    """Whether a text has the whole of a tool's name, or of its description's first sentence."""
    titles = [*[tool.name] * (not tool.is_agent), re.split(r"[.,:。]", tool.description)[0]]
    needed = (words(title) - words(" ".join(tool.fields)) for title in titles)
    takes_notes = tool.name.lower().startswith(("note_", "remember"))
    return takes_notes or any(each and each <= words(text) for each in needed)


def _report(reading: Reading, results: list[Any]) -> Move:
    return _in_shape(reading, " ".join(dict.fromkeys(map(sentences.report, results))))


def _in_shape(reading: Reading, text: str) -> Move:
    """A last word, as the agent must give it: plain, in a schema, or through a finishing tool."""
    finish, schema = reading.finish, reading.reply_schema
    if finish is None:
        shaped = schema and _shaped(reading, Option("", "", schema), text)
        return json.dumps(shaped, ensure_ascii=False) if schema else text
    # If ADK has refused one attempt to finish, another would fare no better.
    if finish.name in reading.now.tried or (reading.is_task and is_question(text)):
        return text
    return [(finish.name, _shaped(reading, finish, text))]


def _shaped(reading: Reading, form: Option, text: str) -> Any:
    """An answer in the shape that a schema demands. What no result holds is left empty."""
    if not form.fields:
        return _EMPTY.get((form.schema or {}).get("type", ""), text)
    shaped, results = {}, [each for each in reading.now.results if isinstance(each, dict)]
    for name, field in form.fields.items():
        empty = field["enum"][0] if "enum" in field else _EMPTY.get(field.get("type", ""), text)
        if found := [result[name] for result in results if name in result and name != "result"]:
            shaped[name] = found[-1]
        elif name in form.required:
            shaped[name] = empty
    return shaped
