"""A tool's arguments: the values that the caller gave, or else the few that need no guess."""

import re
from collections.abc import Mapping
from fractions import Fraction
from itertools import pairwise
from typing import Any

from . import sentences
from .options import Option, Schema
from .reading import Reading, parsed
from .sentences import GiveUp
from .words import FILLER, NUMBERS, folded, is_courtesy, mentions, negation_in, tokens, words

_NUMBER = rf"-?\d+(?:,\d{{3}})*(?:\.\d+)?|(?:{'|'.join(NUMBERS)})\b"
_TRUTH = {"true": True, "yes": True, "false": False, "no": False}


def _is_numeric(field: Schema) -> bool:
    return field.get("type") in ("integer", "number")


def _typed(value: Any, field: Schema) -> Any:
    """A value as its parameter takes it, or None if it is not of that type."""
    if field.get("type") == "array":
        return items if isinstance(items := parsed(value), list | tuple) else [value]
    if "enum" in field:
        return next((each for each in field["enum"] if folded(each) == folded(value)), None)
    if _is_numeric(field):
        if not re.fullmatch(_NUMBER, text := folded(value)):
            return None
        number = Fraction(NUMBERS.index(text) + 1 if text in NUMBERS else text.replace(",", ""))
        if number.denominator == 1:
            return int(number)
        return float(number) if field["type"] == "number" else None
    if field.get("type") == "boolean":
        return _TRUTH.get(folded(value))
    return str(value) if field.get("type") == "string" else parsed(value)


def _named_values(tool: Option, name: str) -> re.Pattern[str]:
    """Finds `name: value`, up to the next label or sentence; for a number, also `2 names`."""
    label, others = name.replace("_", "[_ ]"), "|".join(tool.fields).replace("_", "[_ ]")
    end = rf"(?=[,;]?\s+(?:{others})\s*[:=]|[,;]\s*\w+\s*[:=]|[.?!](?:\s|$)|\n|$)"
    if not _is_numeric(tool.fields[name]):
        return re.compile(rf'\b{label}\s*[:=] *(?:"([^"]*)"|(\S.*?){end})', re.I)
    unit = rf"(?<![\w.,:/-])({_NUMBER})[ -]?{label.removesuffix('s')}s?\b"
    return re.compile(rf'\b{label}\s*[:=] *"?({_NUMBER})(?![\w:/-]|[.,]\d)|{unit}', re.I)


def _values_in(text: str, tool: Option, name: str) -> list[Any]:
    """All that a text offers for one parameter. None stands for a value that does not fit."""
    field = tool.fields[name]
    if isinstance(sent := parsed(text), dict) and name in sent:
        return [_typed(sent[name], field)]
    found = [match[1] or match[2] for match in _named_values(tool, name).finditer(text)]
    # Of two parameters with the same choices, only a label says which is meant.
    if not found and all(tool.choices.count(each) == 1 for each in field.get("enum", ())):
        found = [each for each in field.get("enum", ()) if mentions(text, each)]
    return [_typed(value, field) for value in dict.fromkeys(found)]


def stray_word(tool: Option, text: str, given: Mapping[str, Any]) -> str:
    """The first word or number of a text that is no value, no courtesy and not the tool's own."""
    for name in tool.fields:
        text = _named_values(tool, name).sub(" ", text)
    known = {folded(token) for value in given.values() for token in tokens(str(value))}
    placed = (t for t in tokens(text) if not (is_courtesy(t) or folded(t) in known))
    return next((token for token in placed if not words(token) & tool.vocabulary), "")


def _as_answer(tool: Option, name: str, text: str) -> str:
    """A reply to the question about `name`, with that label if it is bare. Empty if it is none."""
    bare, field = text.strip(' .!。"').removesuffix("です"), tool.fields[name]
    if _is_numeric(field):
        is_bare = bool(re.fullmatch(_NUMBER, folded(bare)))
    else:
        is_plain = not (re.search(r'[?？:="]', bare) or FILLER & set(folded(bare).split()))
        is_bare = is_plain and len(bare.split()) <= 3 and not _values_in(text, tool, name)
    if negation_in(text) and field.get("type") != "boolean":
        return ""
    return f'{name}: "{bare}"' if is_bare else "" if stray_word(tool, text, {}) else text


def thread_for(tool: Option, reading: Reading) -> list[str]:
    """The answers to its questions about a tool, newest first, and the message that began them."""
    thread = []
    for turn, before in pairwise(reversed(reading.turns)):
        name = sentences.asked_for(tool, before.reply)
        if answer := name and _as_answer(tool, name, turn.request):
            thread.append(answer)
        elif sentences.HOLDS not in turn.reply:
            return [*thread, turn.request]
    return thread


def was_sent(name: str, value: Any, heard: str) -> bool:
    """Whether a given value occurs in what an agent was sent. For yes or no, its name must."""
    if isinstance(value, list | tuple | dict):
        parts = value.items() if isinstance(value, dict) else ((name, item) for item in value)
        return all(was_sent(key, part, heard) for key, part in parts)
    if isinstance(value, bool):
        return mentions(heard, name)
    if isinstance(value, int | float):
        numbers = re.findall(rf"(?<![a-z\d.,:])({_NUMBER})(?![a-z\d]|:\d)", folded(heard))
        return value in (_typed(number, {"type": "number"}) for number in numbers)
    return mentions(heard, value)


def _plain_value(tool: Option, name: str, reading: Reading, is_steered: bool) -> Any:
    """The value in the newest text that has one. Gives up if newer words may mean another."""
    texts, doubts = thread_for(tool, reading), list[str]()
    is_listed, own = "enum" in tool.fields[name] and name in tool.required, len(texts)
    if is_listed:  # Such a value cannot be mistaken for other words, so it may come from earlier.
        texts += [turn.request for turn in reversed(reading.turns[:-own])]
        texts += [reading.instruction] if tool.only_looks else []
    for index, text in enumerate(texts):
        if not (values := _values_in(text, tool, name)):
            doubts += tool.unknown_in(text, names_only=is_steered) if is_listed else []
            continue
        if index >= own and negation_in(text):
            doubts.append(negation_in(text))
        if doubts or len(values) > 1 or values[0] is None:
            why = f'"{doubts[0]}" may change' if doubts else "it cannot read"
            raise GiveUp(f"{why} the {name}. {sentences.question(tool, name)}")
        return values[0]
    return None


def fill(tool: Option, reading: Reading, given: Mapping[str, Any], is_steered: bool) -> Schema:
    """The arguments that can be had. Those that cannot are left out."""
    if tool.takes_the_message:
        return {"request": reading.now.request}
    args = {}
    for name, field in tool.fields.items():
        is_free_text = field.get("type") == "string" and "enum" not in field
        if name in given:
            value = _typed(given[name], field)
            value = given[name] if value is None else value  # The tool may refuse it.
            args[name] = value if was_sent(name, value, reading.heard) else None
        elif given and tool.is_agent and name in tool.required and is_free_text:
            sent = (str(v) for key, v in given.items() if was_sent(key, v, reading.heard))
            args[name] = ", ".join(dict.fromkeys(sent)) or None
        else:
            args[name] = _plain_value(tool, name, reading, is_steered)
    return {name: value for name, value in args.items() if value is not None}
