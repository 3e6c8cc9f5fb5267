"""OfflineModel: decides from the request alone, by matching words."""

import json
import re
from collections.abc import AsyncGenerator
from typing import Any

from google.adk.models import BaseLlm, LlmRequest, LlmResponse

from ..scripted import as_response
from .arguments import choices, fields, fill
from .reading import TRANSFER, Option, Reading, Schema
from .sentences import offer, question, report
from .words import clauses, is_japanese, is_question, mentions, words

Call = tuple[str, dict[str, Any]]
Wish = tuple[Option, str]  # With the clause that asked for it.
_FOLLOW_UP = re.compile(r"(and|what about|how about)\b|.*は[？?]$", re.I)
_EMPTY = {"integer": 0, "number": 0, "boolean": False, "object": {}}


class OfflineModel(BaseLlm):
    """A deterministic stand-in. It shows ADK's mechanics, and not a real model's judgement."""

    model: str = "offline"

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        yield as_response(_decide(Reading(llm_request)))


def _decide(reading: Reading) -> str | list[Call]:
    now, japanese = reading.now, is_japanese(reading.now.request)
    if now.results:  # One round of calls for each request, so it cannot loop.
        return _conclude(reading, now.results)
    wishes = _wishes(reading, len(reading.turns) - 1)
    calls: list[Call] = []
    subject = words(now.request)
    may_leave = reading.parent and subject and not subject & words(reading.description)
    for tool, clause in wishes:
        if tool.schema is None:
            continue
        args, missing = _arguments(reading, tool, clause)
        if missing:
            asking = question(tool.schema, missing, japanese)
            if may_leave and asking == reading.turns[-2].reply:
                break  # Not an answer to that question, but a change of subject.
            return asking
        if (tool.name, args) not in calls:
            calls.append((tool.name, args))
    if calls:
        return calls

    has_tried = now.others | {args.get("agent_name") for _, args in now.calls}
    targets = [option.name for option, _ in wishes if option.schema is None]
    for target in [*targets, *([reading.parent] if may_leave else [])]:
        if target not in has_tried and not now.overheard:
            return [(TRANSFER, {"agent_name": target})]
    if now.overheard:
        return _conclude(reading, now.overheard[-1:])
    if reading.finish or reading.reply_schema:
        return _conclude(reading, [])
    return offer(_options(reading), reading.description, japanese)


def _options(reading: Reading) -> list[Option]:
    return [*reading.tools, *(agent for agent in reading.agents if agent.name != reading.parent)]


def _best(options: list[Option], clause: str) -> Option | None:
    """A word counts double in a name, and less the more options share it. Ties go to the first."""
    asked = words(clause)
    hits = [(asked & words(option.name), asked & words(option.description)) for option in options]

    def rarity(word: str) -> float:
        return 1 / sum(word in name or word in text for name, text in hits)

    scores = [sum(map(rarity, [*sorted(name), *sorted(name | text)])) for name, text in hits]
    return options[scores.index(max(scores))] if any(scores) else None


def _only_values(clause: str, tool: Option) -> bool:
    named = [str(value) for value in choices(tool.schema or {}) if mentions(clause, value)]
    return bool(named) and words(clause) <= words(" ".join([*named, *fields(tool.schema or {})]))


def _matches(options: list[Option], request: str) -> list[Wish]:
    wishes: list[Wish] = []
    for clause in clauses(request):
        if best := _best(options, clause):
            wishes.append((best, clause))
        elif wishes and _only_values(clause, wishes[-1][0]):  # "… in Oslo and Bergen"
            wishes.append((wishes[-1][0], clause))
    return wishes


def _wishes(reading: Reading, index: int) -> list[Wish]:
    """What a turn asks for. An answer or a follow-up goes on with the turn before it."""
    options, turn = _options(reading), reading.turns[index]
    request, tools = turn.request, reading.tools
    wishes = _matches(options, request)
    fitting = [tool for tool in tools if _only_values(request, tool)]
    for earlier in range(index, 1, -1):
        asked = is_question(reading.turns[earlier - 1].reply)
        text = reading.turns[earlier].request
        if not (asked or _FOLLOW_UP.match(text) or any(_only_values(text, t) for t in tools)):
            break
        before = _matches(options, reading.turns[earlier - 1].request)
        before = before or _handed(reading, earlier - 1)
        is_same = all(option in [wish[0] for wish in before] for option, _ in wishes)
        if before and (not wishes or (asked and is_same)):
            # Several things asked at once are told apart by their own clauses.
            return before if asked and len(before) > 1 else [(w[0], request) for w in before]
        if before:
            break
    return wishes or _handed(reading, index) or [(t, request) for t in fitting if len(fitting) == 1]


def _handed(reading: Reading, index: int) -> list[Wish]:
    """An agent with one tool uses it for a job that it was given, however the job is worded."""
    turn = reading.turns[index]
    is_mine = words(turn.request) & words(f"{reading.name} {reading.description}")
    is_called = index == 1 and (not reading.name or reading.finish)
    was_given = is_called or (is_mine and (index == 1 or turn.others))
    has_one_tool = len(reading.tools) == 1 and not reading.tools[0].is_agent_tool
    return [(reading.tools[0], turn.request)] if was_given and has_one_tool else []


def _arguments(reading: Reading, tool: Option, clause: str) -> tuple[dict[str, Any], str | None]:
    if tool.is_agent_tool:
        return {"request": reading.now.request}, None
    schema, seen = tool.schema or {}, reading.sources()
    said = seen[: len(reading.turns)]
    # An answer to "What is the X?" is labelled with X, so that it is found like any other.
    for before, turn in zip(reading.turns, reading.turns[1:], strict=False):
        for name, field in fields(schema).items():
            asked = {question(schema, name, japanese) for japanese in (False, True)}
            if before.reply in asked and field.get("type") != "boolean" and turn.request in seen:
                answer = turn.request.strip(" .!。").removesuffix("です").replace('"', "")
                seen[seen.index(turn.request)] = f'{name}: "{answer}"'
    return fill(schema, clause, said, seen, words(f"{tool.name} {tool.description}"))


def _conclude(reading: Reading, results: list[Any]) -> str | list[Call]:
    japanese = is_japanese(reading.now.request)
    sentences = dict.fromkeys(report(result, japanese) for result in results)
    text = " ".join(sentences) or offer(_options(reading), reading.description, japanese)
    finish = reading.finish
    if finish is None:
        schema = reading.reply_schema
        return json.dumps(_shaped(reading, schema, text), ensure_ascii=False) if schema else text
    schema = finish.schema or {}
    if any(name == finish.name for name, _ in reading.now.calls):
        return text  # ADK refused the last attempt, and another would fare no better.
    if finish.name == "finish_task" and is_question(text):
        return text
    if finish.name == "finish_task" and not results and list(fields(schema)) != ["result"]:
        args, missing = _arguments(reading, finish, reading.now.request)
        return question(schema, missing, japanese) if missing else [(finish.name, args)]
    return [(finish.name, _shaped(reading, schema, text))]


def _shaped(reading: Reading, schema: Schema, text: str) -> Any:
    """An answer in the shape that a schema demands. What is not known is left empty."""
    if "properties" not in schema:
        return [] if schema.get("type") == "array" else text
    found = fill(schema, "", [], reading.sources(), set())[0]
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
