"""Fills a tool's arguments from the texts that the model can see."""

import re
from typing import Any

from .reading import Schema
from .words import KANJI_OR_KATAKANA, folded, mentions, stem, words

_SPELLED = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_NUMBER = re.compile(
    rf"(?<![a-z\d.,:/-])(-?\d+(?:,\d{{3}})*(?:\.\d+)?(?![:/-]?\d)|(?:{'|'.join(_SPELLED)})\b)"
    r" ?([a-z]*)"
)
_WHOLE_TEXT = {"query", "q", "question", "request", "text", "message", "prompt", "topic", "input"}
_STARTS = {"origin", "from", "source", "start", "departure"}
_FROM = re.compile(r"\bfrom (the )?$")


def fields(schema: Schema) -> dict[str, Schema]:
    """A schema's properties, with references and `X | None` looked through."""

    def plain(field: Schema) -> Schema:
        field = next((each for each in field.get("anyOf", ()) if each.get("type") != "null"), field)
        definitions = schema.get("$defs", {})
        field = definitions.get(field.get("$ref", "").rpartition("/")[2], field)
        if field.get("type") == "array":
            return {**plain(field.get("items") or {}), "many": True}
        return {**field, "enum": [field["const"]]} if "const" in field else field

    return {name: plain(field) for name, field in schema.get("properties", {}).items()}


def choices(schema: Schema) -> list[Any]:
    return [value for field in fields(schema).values() for value in field.get("enum", ())]


def fill(
    schema: Schema, clause: str, said: list[str], seen: list[str], known: set[str]
) -> tuple[dict[str, Any], str | None]:
    """The arguments that were found, and the first required one that was not.

    Looks in `clause`, then in `seen`. Values with no label are guessed only from what the user
    `said` (newest first), and never from the `known` words that describe the tool.
    """
    args: dict[str, Any] = {}
    properties, required = fields(schema), schema.get("required", ())
    for name, field in properties.items():
        taken = list(args.values())
        if "enum" in field:
            values = _named(name, field, [clause, *seen], taken, properties)
        else:
            values = _labelled(name, field, [clause, *seen])
            if not values and name in required:
                values = _guessed(name, field, clause, said, known, set(properties))
                values = [value for value in values if value not in taken]
        if values:
            args[name] = values if field.get("many") else values[0]
    return args, next((name for name in required if name not in args), None)


def _named(
    name: str, field: Schema, texts: list[str], taken: list[Any], siblings: dict[str, Schema]
) -> list[Any]:
    """Listed values, from the newest text that names one. "From" marks a starting point."""
    is_start = bool(_STARTS & set(name.split("_")))
    is_paired = sum(other.get("enum") == field["enum"] for other in siblings.values()) > 1
    for text in texts:
        plain, spots = folded(text), []
        for value in field["enum"]:
            for at in mentions(text, value) if not (is_paired and value in taken) else ():
                before, after = plain[:at], plain[at + len(str(value)) :]
                from_here = bool(_FROM.search(before)) or after.startswith("から")
                wrong_end = before.endswith((" to ", " to the ")) if is_start else from_here
                if not (is_paired and wrong_end) and not before.endswith("not "):
                    spots.append((from_here != is_start, at, -len(str(value)), value))
        if spots:
            return list(dict.fromkeys(spot[-1] for spot in sorted(spots, key=lambda s: s[:3])))
    return []


def _number(text: str, field: Schema) -> float:
    number = _SPELLED.index(text) + 1 if text in _SPELLED else float(text.replace(",", ""))
    return int(number) if field.get("type") == "integer" or number % 1 == 0 else number


def _labelled(name: str, field: Schema, texts: list[str]) -> list[Any]:
    """A value that comes with its name: `2 litres`, `name is Ada`, `"colour": "red"`."""
    kind, label = field.get("type"), re.escape(name).replace("_", "[_ ]")
    for text in texts:
        pair = re.search(rf'\b{label}"?(?:\s*[:=]| is )\s*("[^"]*"|[^\s,;}}]+)', text, re.I)
        value = pair[1].rstrip(".?!").strip('"') if pair else ""
        if kind in ("integer", "number"):
            numbers = _NUMBER.findall(folded(value)) or [
                found for found in _NUMBER.findall(folded(text)) if stem(found[1]) in words(name)
            ]
            if numbers:
                return [_number(numbers[0][0], field)]
        elif kind == "boolean":
            if found := re.search(rf"\b(no |not |without )?{label}\b", text, re.I):
                return [not found[1] and value.lower() not in ("false", "no")]
        elif value and kind != "object" and words(value) | set(re.findall(r"\d", value)):
            return [value]
    return []


def _guessed(
    name: str, field: Schema, clause: str, said: list[str], known: set[str], siblings: set[str]
) -> list[Any]:
    kind, texts = field.get("type"), [clause, *said]
    if kind in ("integer", "number"):
        units = words(" ".join(siblings))
        numbers = (found for text in texts for found in _NUMBER.findall(folded(text)))
        return [_number(number, field) for number, unit in numbers if stem(unit) not in units]
    if kind == "boolean":
        answer = re.match(r"(yes|はい)|no\b|いいえ", folded(clause))
        return [bool(answer[1])] if answer else []
    if kind == "object":
        return []
    if name in _WHOLE_TEXT:
        return said[:1]
    for text in texts:
        quoted = re.findall(r'["“「]([^"”」]+)["”」]', text) if text[:1] != "{" else []
        names = re.findall(r"(?<=[^.?!] )(?:[A-ZÀ-Þ][\w-]+ ?)+|\b[A-Z]+-?\d[\w-]*", text)
        last_word = re.findall(r"\b(?:in|to|for|about) (\w+)[.?!]?$", text)
        unspaced = re.findall(rf"({KANJI_OR_KATAKANA})(?=[のでにへをはまか的])", text)
        guesses = [*quoted, *(guess.strip() for guess in names), *unspaced, *last_word]
        if fresh := [g for g in guesses if not words(g) & known and (words(g) or g[-1].isdigit())]:
            return fresh
        if stated := re.findall(r"\bI(?: am|'m) (?:an? )?(\w+)[.!]?$", text):
            return stated
    return []
