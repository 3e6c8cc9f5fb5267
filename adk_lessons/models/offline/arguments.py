"""A tool's arguments: the values that the caller gave, or else the few that need no guess."""

import re
from collections.abc import Mapping
from itertools import dropwhile, pairwise
from typing import Any

from . import sentences
from .numbers import AMOUNT, number_from, numbers_in
from .options import Option, Schema
from .reading import Reading, parsed
from .sentences import GiveUp
from .words import (
    CODE,
    FILLER,
    LEAD_INS,
    NAME,
    NUMBER_LEAD_INS,
    SYMBOL,
    folded,
    is_courtesy,
    is_unspaced,
    mentions,
    negation_in,
    sentences_in,
    tokens,
    without_polite_would,
)

_LONGEST_BARE_ANSWER = 3  # In words.
_CHECKED_TYPES = ("boolean", "integer", "number")
_TRUTH = {"true": True, "yes": True, "false": False, "no": False}


def _is_numeric(field: Schema) -> bool:
    return field.get("type") in ("integer", "number")


def _is_free_text(field: Schema) -> bool:
    return field.get("type") == "string" and "enum" not in field


def takes_any_word(field: Schema) -> bool:
    return "enum" not in field and field.get("type") not in _CHECKED_TYPES


def typed(value: Any, field: Schema) -> Any:
    """A value as its parameter takes it, or None if it is not of that type."""
    if field.get("type") == "array":
        return items if isinstance(items := parsed(value), list | tuple) else [value]
    if "enum" in field:
        return next((each for each in field["enum"] if folded(each) == folded(value)), None)
    if _is_numeric(field):
        if (number := number_from(value)) is None:
            return None
        if number.denominator == 1:
            return int(number)
        return float(number) if field["type"] == "number" else None
    if field.get("type") == "boolean":
        return _TRUTH.get(folded(value))
    return str(value) if field.get("type") == "string" else parsed(value)


def _labelled(tool: Option, name: str) -> str:
    """A pattern for `name: value`, up to the next label or sentence."""
    label = name.replace("_", "[_ ]")
    others = "|".join(tool.fields).replace("_", "[_ ]")
    end = rf"(?=[,;]?\s+(?:{others})\s*[:=]|[,;]\s*\w+\s*[:=]|[.?!](?:\s|$)|\n|$)"
    if not _is_numeric(tool.fields[name]):
        return rf'\b{label}\s*[:=] *(?:"([^"]*)"|(\S.*?){end})'
    return rf'\b{label}\s*[:=] *"?({AMOUNT})(?![\w:/-]|[.,]\d)'


def _unit(name: str) -> str:
    """A pattern for a number's name, singular or plural."""
    return rf"{name.removesuffix('s').replace('_', '[_ ]')}s?\b"


def _named_values(tool: Option, name: str) -> re.Pattern[str]:
    """Finds `name: value`; for a number, also `2 names`."""
    pattern = _labelled(tool, name)
    if _is_numeric(tool.fields[name]):
        pattern += rf"|(?<![\w.,:/-])({AMOUNT})[ -]?{_unit(name)}"
    return re.compile(pattern, re.I)


def without_labelled_values(text: str, tools: list[Option]) -> str:
    for tool in tools:
        for name in tool.fields:
            text = re.sub(_labelled(tool, name), " ", text, flags=re.I)
    return text


def has_unmarked_value(tool: Option, name: str, text: str) -> bool:
    """Whether a label has plain words after it. They may be a remark, and not the value."""
    if not takes_any_word(tool.fields[name]):
        return False
    unquoted = [match[2] for match in _named_values(tool, name).finditer(text) if match[2]]
    return any(isinstance(parsed(each), str) and not CODE.fullmatch(each) for each in unquoted)


def _values_in(text: str, tool: Option, name: str) -> list[Any]:
    """All that a text offers for one parameter. None stands for a value that does not fit."""
    field = tool.fields[name]
    if isinstance(sent := parsed(text), dict) and name in sent:
        return [typed(sent[name], field)]
    found = [match[1] or match[2] for match in _named_values(tool, name).finditer(text)]
    # Of two parameters with the same choices, only a label says which is meant.
    if not found and all(tool.choices.count(each) == 1 for each in field.get("enum", ())):
        found = [each for each in field.get("enum", ()) if mentions(text, each)]
    return [typed(value, field) for value in dict.fromkeys(found)]


def stray_word(tool: Option, text: str, given: Mapping[str, Any]) -> str:
    """The first word or symbol of a text that is no value, no courtesy and not the tool's own."""
    for name in tool.fields:
        text = _named_values(tool, name).sub(" ", text)
    text = without_polite_would(text)
    known = {folded(piece) for value in given.values() for piece in _pieces(str(value))}
    for piece in _pieces(text):
        if not (is_courtesy(piece) or folded(piece) in known or tool.knows(piece)):
            return next((code for code in CODE.findall(text) if code.startswith(piece)), piece)
    return ""


def _pieces(text: str) -> list[str]:
    return [*tokens(text), *SYMBOL.findall(text)]


def _is_bare_value(tool: Option, name: str, text: str) -> bool:
    """Whether a text, with no label, can be nothing but a value for this parameter."""
    field = tool.fields[name]
    if _is_numeric(field):
        return number_from(text) is not None
    parts = folded(text).split()
    is_a_sentence = len(parts) > _LONGEST_BARE_ANSWER or FILLER & set(parts)
    return not (is_a_sentence or re.search(r'[?？:="]', text) or _values_in(text, tool, name))


def _as_answer(tool: Option, name: str, text: str, is_steered: bool) -> str:
    """A reply to the question about `name`, with that label if it is bare. Empty if it is none."""
    field = tool.fields[name]
    if negation_in(text) and field.get("type") != "boolean":
        return ""
    bare = text.strip(' .!。"').removesuffix("です")
    if not _is_bare_value(tool, name, bare):
        return "" if stray_word(tool, text, {}) else text
    # "Stop" looks just like a name. Only quotes, or a code such as A-7, show that it is a value.
    is_marked = text.startswith('"') or CODE.fullmatch(bare)
    if takes_any_word(field) and not (is_marked or is_steered or tool.only_looks):
        return ""
    return f'{name}: "{bare}"'


def thread_for(tool: Option, reading: Reading, is_steered: bool = False) -> list[str]:
    """The answers to its questions about a tool, newest first, and the message that began them."""
    thread: list[str] = []
    for turn, before in pairwise(reversed(reading.turns)):
        if turn.reply.startswith(sentences.CANNOT_HELP):
            continue  # That message was steered to another agent.
        name = sentences.asked_for(tool, before.reply)
        answer = _as_answer(tool, name, turn.request, is_steered) if name else ""
        if not answer:
            return [*thread, turn.request]
        thread.append(answer)
    return thread


def was_sent(name: str, value: Any, heard: str) -> bool:
    """Whether a given value occurs in what an agent was sent. For yes or no, its name must."""
    if isinstance(value, list | tuple | dict):
        parts = value.items() if isinstance(value, dict) else ((name, item) for item in value)
        return all(was_sent(key, part, heard) for key, part in parts)
    if isinstance(value, bool):
        return mentions(heard, name)
    if isinstance(value, int | float):
        return value in numbers_in(heard)
    return mentions(heard, value)


def _doubtful_word(tool: Option, name: str, text: str) -> str:
    """In the text that has a value, a word which suggests that the user means another value."""
    if isinstance(parsed(text), dict):
        return ""
    field = tool.fields[name]
    if _is_numeric(field):
        value = rf"(?:{AMOUNT})[ -]?{_unit(name)}"
        lead_ins = NUMBER_LEAD_INS
    elif "enum" in field:
        value = "|".join(re.escape(str(each)) for each in field["enum"])
        lead_ins = LEAD_INS
    else:
        return ""  # Free text comes only with its label.
    for word in re.findall(rf"\b([a-z]+) (?:{value})", text, re.I):
        if not (word.casefold() in lead_ins or tool.knows(word)):
            return str(word)

    has_a_label = re.search(_labelled(tool, name), text, re.I)
    for each in tool.fields:
        text = _named_values(tool, each).sub(" ", text)
    if _is_numeric(field):
        # A second unit belongs to a second amount, as in "a litre and two litres".
        units = [] if has_a_label else re.findall(rf"\b{_unit(name)}", text, re.I)
        return next(iter([*filter(numbers_in, tokens(text)), *units]), "")
    # A greeting may come first, with a name that is no value.
    rest = dropwhile(lambda sentence: not tool.knows(sentence), sentences_in(text))
    names = tool.unknown_in([found for sentence in rest for found in NAME.findall(sentence)])
    return next((found for found in names if not mentions(tool.description, found)), "")


def _possible_values(tool: Option, text: str, is_steered: bool) -> list[str]:
    """The words of a text that could be a choice which the tool does not list."""
    if is_steered:
        return tool.unknown_in([*NAME.findall(text), *filter(is_unspaced, tokens(text))])
    return tool.unknown_in(tokens(text))


def _plain_value(tool: Option, name: str, reading: Reading, is_steered: bool) -> Any:
    """The value in the newest text that has one. Gives up if other words may mean another."""
    thread = thread_for(tool, reading, is_steered)
    # One of a list of choices cannot be mistaken for other words, so it may come from earlier.
    is_listed = "enum" in tool.fields[name] and name in tool.required
    messages = list(thread)
    # An earlier message may name one for another reason, so it asks before it changes anything.
    if is_listed and (is_steered or not tool.changes):
        messages += [turn.request for turn in reversed(reading.turns[: -len(thread)])]
    instructions = []
    if is_listed and tool.only_looks:
        # Only the lines with a value, because ADK adds lines of its own, such as "Do NOT…".
        lines = [line for line in reading.instruction.splitlines() if _values_in(line, tool, name)]
        instructions = ["\n".join(lines)]

    doubts: list[str] = []
    for text in [*messages, *instructions]:
        values = _values_in(text, tool, name)
        if not values:
            if is_listed:
                doubts += _possible_values(tool, text, is_steered)
            continue
        if len(values) > 1 or values[0] is None:
            raise _unsure(tool, name, "")
        if text not in thread:
            doubts.append(negation_in(text))
        if text in messages and not is_steered:
            doubts.append(_doubtful_word(tool, name, text))
        if doubt := next(filter(None, doubts), ""):
            raise _unsure(tool, name, doubt)
        return values[0]
    return None


def _unsure(tool: Option, name: str, word: str) -> GiveUp:
    reason = f"it is not sure which value you mean for {name}"
    if word:
        reason += f', because it does not understand "{word}" here'
    return GiveUp(f"{reason}. {sentences.question(tool, name)}")


def fill(tool: Option, reading: Reading, given: Mapping[str, Any], is_steered: bool) -> Schema:
    """The arguments that can be had. Those that cannot are left out."""
    if tool.takes_the_message:
        return {"request": reading.now.request}
    received = {key: value for key, value in given.items() if was_sent(key, value, reading.heard)}
    args = {}
    for name, field in tool.fields.items():
        if name in given:
            value = typed(given[name], field)
            if value is None:
                value = given[name]  # The tool may refuse it.
            args[name] = value if was_sent(name, value, reading.heard) else None
        elif given and tool.is_agent and name in tool.required and _is_free_text(field):
            args[name] = ", ".join(dict.fromkeys(map(str, received.values()))) or None
        else:
            args[name] = _plain_value(tool, name, reading, is_steered)
    return {name: value for name, value in args.items() if value is not None}
