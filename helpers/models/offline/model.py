"""OfflineModel: decides from the request alone, by matching words."""

import json
import re
from collections.abc import AsyncGenerator
from typing import Any

from google.adk.models import BaseLlm, LlmRequest, LlmResponse

from ...steps import STAND_IN
from ...tracing import team
from ...tracing.as_text import value_text
from ...tracing.steering import Steering, current_steering
from ..scripted import as_response
from . import sentences
from .arguments import Sources, fill
from .doubts import is_only_values, objection
from .options import Option, Schema, fields
from .reading import TRANSFER, Reading
from .wishes import Wish, current_wishes
from .words import clauses, is_japanese, is_question, is_yes, negation_in, words

Call = tuple[str, dict[str, Any]]
Move = str | list[Call]
_GREETING = re.compile(r"(hello|hi|hey|thanks|thx|thank you|what can you do|こんにちは)\W*", re.I)
_EMPTY = {"integer": 0, "number": 0, "boolean": False, "object": {}}


class OfflineModel(BaseLlm):
    """A deterministic stand-in. It shows ADK's mechanics, and not a real model's judgement."""

    model: str = "offline"

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        yield as_response(_decide(Reading(llm_request), current_steering.get()))


def _decide(reading: Reading, steering: Steering | None) -> Move:
    now = reading.now
    if steering and (move := _steered(reading, steering)):
        return move
    is_target = steering is not None and reading.agent in steering.reached
    is_back = bool(now.overheard and reading.name) and not is_target  # Others did the work.
    if now.results or (steering and is_back and not steering.is_step_of_a_workflow(reading.agent)):
        heard = [] if now.is_spoken and now.results else now.overheard
        return _conclude(reading, [*heard, *now.results])  # One round, so it cannot loop.

    wishes = current_wishes(reading, [])
    if tied := next((wish for wish in wishes if wish.rivals), None):
        return sentences.which([tied.option, *tied.rivals])
    if calls := [wish for wish in wishes if wish.option.schema is not None]:
        return _act(reading, calls)
    subject = words(now.request)
    is_mine = bool(subject & words(reading.description))
    targets = [wish.option.name for wish in wishes]
    if reading.parent and subject and not (is_mine or is_target or _is_refusal(reading)):
        targets.append(reading.parent)
    for target in targets:
        if target not in _tried(reading) and not now.overheard:
            return [(TRANSFER, {"agent_name": target})]
    return _conclude(reading, now.overheard)


def _tried(reading: Reading) -> set[Any]:
    """Who has had this message already, and what this agent has called for it."""
    calls = reading.now.calls
    return reading.now.others | {args.get("agent_name", name) for name, args in calls}


def _is_refusal(reading: Reading) -> bool:
    return is_question(reading.turns[-2].reply) and bool(negation_in(reading.now.request))


def _steered(reading: Reading, steering: Steering) -> Move | None:
    """The next move towards the targets: own tools first, then calls, then a transfer."""
    steering.reach(reading.agent)
    now, tried = reading.now, _tried(reading)
    links = [link for link in steering.ways_on(reading.agent) if link.name not in tried]
    own = [tool for tool in reading.tools if tool.name in steering.waiting and not tool.is_agent]
    called = [tool for tool in reading.tools if tool.name in [link.name for link in links]]
    if tools := own or called:
        for tool in own:
            steering.reach(tool.name)
        return _act(reading, current_wishes(reading, tools))
    transfers = [link for link in links if link.via == team.TRANSFER]
    children = [link for link in transfers if _parent_of(link) == reading.agent]
    # Having worked, an agent hands on only to a child: nothing but an instruction would do more.
    if ways := children or ([] if now.results else transfers):
        return [(TRANSFER, {"agent_name": ways[0].name})]
    for name in reading.built_in:
        steering.reach(name)
    if now.results or steering.reached or steering.is_step_of_a_workflow(reading.agent):
        return None
    return _in_shape(reading, sentences.no_way(reading.agent, steering.waiting))


def _parent_of(link: team.Link) -> str:
    parent = getattr(link.receiver, "parent_agent", None)
    return parent.name if parent else ""


def _act(reading: Reading, wishes: list[Wish]) -> Move:
    """Makes the calls if all of them are sure, and otherwise asks about the first that is not."""
    calls: list[Call] = []
    request = reading.now.request
    japanese = is_japanese(request)
    for wish in wishes:
        tool = wish.option
        args, missing = _arguments(reading, wish)
        word = "" if tool.is_agent else _objection(reading, wish, args)
        is_a_value = (
            missing and "enum" in tool.fields[missing] and word in tool.names_in(wish.fresh)
        )
        # A look-up that was only handed over can start by asking for what it lacks.
        can_ask = missing and tool.is_harmless and not words(wish.clause) & words(tool.name)
        if word and negation_in(word):
            return sentences.denial(word, japanese)
        if (word and not (is_a_value or can_ask)) or not (
            missing or wish.is_clear or tool.is_agent
        ):
            remark = _remark(reading, tool, len(wishes) - 1)
            return sentences.confirmation(tool, args, word, remark, japanese)
        if missing:
            return _ask(reading, wish, missing)
        if (tool.name, args) not in calls:
            calls.append((tool.name, args))
    return calls


def _remark(reading: Reading, tool: Option, others: int) -> str:
    """What else a user should know before saying yes."""
    if not tool.is_harmless and any(tool.name in dict(turn.calls) for turn in reading.turns):
        return "A second call does not undo the first."
    return "The rest of your request waits for this." if others else ""


def _ask(reading: Reading, wish: Wish, name: str) -> str:
    tool, request = wish.option, reading.now.request
    japanese = is_japanese(request)
    asking = sentences.question(tool, name, japanese)
    strange = tool.unknown_in(wish.clause)
    was_named = any(tool.named_in(turn.request) for turn in reading.turns[:-1])
    if reading.turns[-2].reply.endswith(asking) and not tool.named_in(request):
        asking = sentences.unread(japanese) + asking
    elif strange and was_named and "enum" in tool.fields[name] and not japanese:
        asking = sentences.unsure_of(strange[0], name) + asking
    # After steering, only this tells the next request which tool the answer is for.
    is_unnamed = not words(wish.clause) & tool.vocabulary and len(reading.tools) > 1
    return f"{tool.name}: {asking}" if is_unnamed else asking


def _objection(reading: Reading, wish: Wish, args: dict[str, Any]) -> str:
    if not wish.fresh:  # Vouched for, by a "yes" or by steering, which does not outweigh a "not".
        is_new = wish.clause in reading.now.request and not wish.option.takes_notes
        return negation_in(wish.clause) if is_new else ""
    job = reading.description
    return objection(wish.option, wish.fresh, reading.now.request, args.values(), job)


def _arguments(reading: Reading, wish: Wish) -> tuple[dict[str, Any], str | None]:
    if wish.option.is_agent:
        return {"request": reading.now.request}, None
    own, turns = [*wish.answers, wish.clause], reading.turns[::-1]
    earlier = [
        turn.request
        for turn in turns
        if turn.request not in wish.asides and clauses(turn.request) != clauses(wish.clause)
    ]
    used = {
        name: value
        for turn in reading.turns
        for _, args in turn.calls
        for name, value in args.items()
    }
    return fill(
        wish.option,
        Sources(
            own, earlier, list(wish.asides), wish.shared, reading.instruction, used, wish.is_steered
        ),
    )


def _dead_end(reading: Reading) -> str:
    request, options = reading.now.request, reading.options
    japanese = is_japanese(request)
    if _is_refusal(reading):
        return sentences.nothing_done(japanese)
    if reading.built_in and not _GREETING.fullmatch(request):
        return sentences.built_in(reading.built_in)
    is_an_answer = is_yes(request) or any(is_only_values(tool, request) for tool in reading.tools)
    if len(reading.turns) == 2 and is_an_answer:
        return sentences.answer_alone()
    offer = sentences.offer(options, reading.description, japanese)
    if _GREETING.fullmatch(request) or not options:
        return offer
    if words(request) & words(reading.description):
        return f"{offer} (The {STAND_IN} needs a word such as: {sentences.keywords(options)}.)"
    return sentences.no_match(reading.agent, options, japanese)


def _conclude(reading: Reading, results: list[Any]) -> Move:
    japanese = is_japanese(reading.now.request)
    reports = dict.fromkeys(sentences.report(result, japanese) for result in results)
    return _in_shape(reading, " ".join(reports) or _dead_end(reading))


def _in_shape(reading: Reading, text: str) -> Move:
    """A last word, as the agent must give it: plain, in a schema, or through a finishing tool."""
    finish = reading.finish
    if finish is None:
        schema = reading.reply_schema
        return json.dumps(_shaped(reading, schema, text), ensure_ascii=False) if schema else text
    schema = finish.schema or {}
    if any(name == finish.name for name, _ in reading.now.calls):
        return text  # ADK refused the last attempt, and another would fare no better.
    if finish.name == "finish_task" and is_question(text):
        return text
    if (
        finish.name == "finish_task"
        and not reading.now.results
        and list(finish.fields) != ["result"]
    ):
        args, missing = _arguments(reading, Wish(finish, reading.now.request))
        japanese = is_japanese(reading.now.request)
        return sentences.question(finish, missing, japanese) if missing else [(finish.name, args)]
    return [(finish.name, _shaped(reading, schema, text))]


def _shaped(reading: Reading, schema: Schema, text: str) -> Any:
    """An answer in the shape that a schema demands. What is not known is left empty."""
    if "properties" not in schema:
        return [] if schema.get("type") == "array" else text
    said = [value_text(each) for each in reading.now.results] + [reading.now.request]
    found = fill(Option("", "", {**schema, "required": []}), Sources(said))[0]
    for result in reading.now.results:
        found |= result if isinstance(result, dict) else {}
    shaped = {}
    for name, field in fields(schema).items():
        empty = field["enum"][0] if "enum" in field else _EMPTY.get(field.get("type", ""), text)
        if name in found and name != "result":
            shaped[name] = found[name]
        elif name in schema.get("required", ()):
            shaped[name] = [] if field.get("many") else empty
    return shaped
