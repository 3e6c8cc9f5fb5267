"""Fills a tool's arguments from what was said. A value that is in doubt is left missing."""

import re
from dataclasses import dataclass, field
from typing import Any

from .options import Option, Schema
from .words import (
    KANJI_OR_KATAKANA,
    NUMBERS,
    TIMES,
    folded,
    is_number,
    is_unspaced,
    is_yes,
    mentions,
    negation_in,
    stem,
    tokens,
    words,
)

_NUMBER = re.compile(
    rf"(?<![a-z\d.,:/-])(-?\d+(?:,\d{{3}})*(?:\.\d+)?(?![:/-]?\d)|(?:{'|'.join(NUMBERS)})\b)"
    r"[ -]?([^\W\d]*)"
)
_WHOLE_TEXT = {"query", "q", "question", "request", "text", "message", "prompt", "topic", "input"}
_STARTS = {"origin", "from", "source", "start", "departure"}
_FROM = re.compile(r"\b(from|out of|leav\w+) (the )?$")
_NAME = re.compile(r"(?<=[^.?!] )(?:[A-ZÀ-Þ][\w-]+ ?)+|\b[A-Z]+-?\d[\w-]*")


@dataclass
class Sources:
    """Where values may come from. Each list has the newest text first."""

    own: list[str]  # The words that asked for this call, and the answers to questions about it.
    earlier: list[str] = field(default_factory=list)  # The rest of what the user has said.
    asides: list[str] = field(default_factory=list)  # Said in place of an answer.
    shared: str = ""  # Said of a list that this call is part of.
    instruction: str = ""
    used: dict[str, Any] = field(default_factory=dict)  # The arguments of earlier calls.
    is_steered: bool = False  # Then only a name is taken to stand for another value.


def fill(tool: Option, sources: Sources) -> tuple[dict[str, Any], str | None]:
    """The arguments that were found, and the first required one that was not."""
    args: dict[str, Any] = {}
    required = (tool.schema or {}).get("required", ())
    for name, spec in tool.fields.items():
        if "enum" in spec:
            values = _listed_value(tool, name, sources, list(args.values()))
        elif spec.get("type") in ("integer", "number"):
            values = _number(tool, name, sources)
        else:
            values = _labelled(name, spec, [*sources.own, *sources.earlier, sources.instruction])
            if not values and name in required:
                values = [v for v in _unlabelled(tool, name, sources) if v not in args.values()]
        if values and (spec.get("many") or len(values) == 1):
            args[name] = values if spec.get("many") else values[0]
    return args, next((name for name in required if name not in args), None)


def _listed_value(tool: Option, name: str, sources: Sources, taken: list[Any]) -> list[Any]:
    """The values in the newest text that names any, unless a newer one may mean another."""
    spec = tool.fields[name]
    is_paired = sum(other.get("enum") == spec["enum"] for other in tool.fields.values()) > 1
    is_start = bool(_STARTS & set(name.split("_")))
    strange = tool.names_in if sources.is_steered else tool.unknown_in
    if any(tool.names_in(text) or tool.named_in(text) for text in sources.asides):
        return []
    for text in [*sources.own, *sources.earlier, sources.instruction]:
        is_own, plain = text in sources.own, folded(text)
        spots = [(at, value) for value in spec["enum"] for at in mentions(text, value)]
        is_instruction = text is sources.instruction
        if not (is_own or is_instruction) and (tool.names_in(text) or spots and negation_in(text)):
            return []
        values = []
        for at, value in sorted(spots, key=lambda spot: spot[0]):
            before, after = plain[:at], plain[at + len(str(value)) :]
            is_from = bool(_FROM.search(before)) or after.startswith("から")
            if is_start:
                fits = not before.endswith((" to ", " to the "))
            else:
                fits = not is_from or bool(
                    re.search(rf"from (a |an |the )?{name}", tool.description)
                )
            if fits and not (is_paired and value in taken):
                values.append(value)
        if values or (spots and not is_paired) or (is_own and strange(text)):
            return list(dict.fromkeys(values))
    return []


def _number(tool: Option, name: str, sources: Sources) -> list[Any]:
    """A number that comes with its name, as in `2 litres`. One from an earlier request is stale."""
    spec, label = tool.fields[name], re.escape(name).replace("_", "[_ ]")
    for text in [*sources.own, sources.shared, sources.instruction]:
        plain = folded(text)
        found = list(_NUMBER.finditer(plain))
        pair = re.compile(rf'\b{label}"?(?:\s*[:=]| is )\s*"?$')
        ours = [n for n in found if stem(n[2]) in words(name) or pair.search(plain[: n.start()])]
        if not ours and text in sources.own and len(found) == 1 and not name.endswith("s"):
            # A name such as `amount` is not a unit, so the unit may be one that the tool speaks of.
            unit = found[0][2]
            is_counter = is_unspaced(unit) and is_unspaced(tool.description)
            is_unit = stem(unit) in words(tool.description) - words(" ".join(tool.fields))
            ours = found if is_counter or is_unit else []
        if any(_is_part_of_more(plain[: each.start()]) for each in ours):
            return []
        if ours:
            numbers = [_value(each[1]) for each in ours]
            is_whole = all(isinstance(number, int) for number in numbers)
            return numbers if is_whole or spec["type"] == "number" else []
    return []


def _is_part_of_more(before: str) -> bool:
    """Whether a number goes on from another, as in `twenty two` and `2 or 3`."""
    last = [token for token in tokens(before)[-2:] if token not in ("or", "to")]
    is_joined = not before.rstrip().endswith(",")
    return is_joined and bool(last) and (is_number(last[-1]) or last[-1].endswith(("ty", "dred")))


def _value(text: str) -> float:
    number = NUMBERS.index(text) + 1 if text in NUMBERS else float(text.replace(",", ""))
    return int(number) if number % 1 == 0 else number


def _labelled(name: str, spec: Schema, texts: list[str]) -> list[Any]:
    """A value that comes with its name: `name is Ada`, `"colour": "red"`, `express`."""
    label = re.escape(name).replace("_", "[_ ]")
    for text in texts:
        pair = re.search(rf'\b{label}"?(?:\s*[:=]| is )\s*("[^"]*"|[^\s,;}}]+)', text, re.I)
        value = pair[1].rstrip(".?!").strip('"') if pair else ""
        if spec.get("type") == "boolean":
            if found := re.search(rf"\b(no |not |without )?{label}\b", text, re.I):
                return [not found[1] and value.lower() not in ("false", "no")]
        elif spec.get("type") != "object" and (words(value) or re.search(r"\d", value)):
            return [value]
    return []


def _unlabelled(tool: Option, name: str, sources: Sources) -> list[Any]:
    """What could be free text for a parameter: a quotation, a name, or the last word."""
    text, kind = sources.own[-1], tool.fields[name].get("type")
    if kind in ("boolean", "object"):
        return []
    if name in _WHOLE_TEXT:
        return [text]
    last = r"(\w+)[.?!]?$" if tool.takes_notes else r"\b(?:in|to|for|about) (\w+)[.?!]?$"
    for candidates in (
        re.findall(r'["“「]([^"”」]+)["”」]', text) if not text.startswith("{") else [],
        [found.strip() for found in _NAME.findall(text)],
        re.findall(rf"({KANJI_OR_KATAKANA})(?=[のでにへをはまか的])", text),
        re.findall(last, text),
    ):
        if fresh := [each for each in candidates if _may_be_a_value(tool, each)]:
            return [] if _is_a_guess(tool, name, text, fresh[0]) else fresh
    can_reuse = tool.is_harmless and name in sources.used and not tool.unknown_in(text)
    return [sources.used[name]] if can_reuse else []


def _is_a_guess(tool: Option, name: str, text: str, value: str) -> bool:
    """For an action: what it is about is not whom it is for, and one plain word is like another."""
    if tool.is_harmless or re.search(rf'["“「]{re.escape(value)}', text):
        return False
    if f" about {value}" in text:
        return name not in ("subject", "title")
    return value.islower() and tool.unknown_in(text) != [value]


def _may_be_a_value(tool: Option, text: str) -> bool:
    if text.casefold() in TIMES or is_number(text):
        return False
    own = words(tool.name) if tool.takes_notes else words(f"{tool.name} {tool.description}")
    return not words(text) & own and (bool(words(text)) or text[-1].isdigit())


def as_answer(tool: Option, name: str, text: str) -> str | None:
    """A reply to the question about `name`, labelled to be found. None if it is no answer."""
    spec, bare = tool.fields[name], text.strip(" .!。").removesuffix("です").replace('"', "")
    if "enum" in spec:
        return text if tool.named_in(text) or tool.names_in(text) else None
    if spec.get("type") in ("integer", "number"):
        if _number(tool, name, Sources([text])):
            return text
        alone = re.fullmatch(
            r"(?:(?:just|only|for|make it|no,) )*(\S+?)(?:,? please)?", folded(bare)
        )
        return f"{name}: {alone[1]}" if alone and _NUMBER.fullmatch(f"{alone[1]} ") else None
    if spec.get("type") == "boolean":
        return f"{name}: {is_yes(text)}" if is_yes(text) or negation_in(text) else None
    if _labelled(name, spec, [text]):
        return text
    is_plain = len(tokens(text)) <= 4 and not text.rstrip().endswith("?") and not negation_in(text)
    return f'{name}: "{bare}"' if is_plain or name in _WHOLE_TEXT else None
