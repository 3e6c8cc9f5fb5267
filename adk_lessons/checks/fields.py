"""Fills in a schema: a tool's arguments from the traveller's facts, or a reply from results.

A field's type says which fact it takes. Its name only helps where the type is plain text.
"""

import re
from dataclasses import dataclass, field
from typing import Any

from ..wording import listed
from .facts import CITIES, CITY, DIET, NIGHTS, VEGETARIAN, Facts, spelled, times_in
from .inbox import Schema

KEY = "key"  # For a general tool such as set_state(key, value).
_NAME_HINTS = {
    KEY: "(^|_)key$",
    CITY: "city|cities|destination|town",
    NIGHTS: "night|duration|length|days",
    DIET: "diet|need|veg",
}
_FAIR_WEATHER = re.compile("sun|dry|fine|fair|nice|good|clear|outdoor", re.I)
_NUMBERS = ("integer", "number")
_SHOWN_ITEMS = 2
_LONGEST_TEXT = 600


@dataclass
class Form:
    """The arguments for one tool call, from the facts that an agent knows."""

    schema: Schema
    facts: Facts
    filler: str = ""  # For a required text that no fact fits.
    needed: tuple[str, ...] = (CITY,)  # The kinds of fact that must never be made up.
    missing: list[str] = field(default_factory=list)  # Those of them that the call lacks.
    used: set[str] = field(default_factory=set)

    def arguments(self) -> dict[str, Any]:
        arguments: dict[str, Any] = self._object(self.schema)
        return arguments

    def _object(self, schema: Schema) -> dict[str, Any]:
        fields = _fields(schema, self.schema)
        kinds = {name: _kind_of(name, each, self.schema) for name, each in fields.items()}
        required = schema.get("required", ())
        texts = [name for name, each in fields.items() if not kinds[name] and _is_text(each)]
        texts.sort(key=lambda name: name not in required)
        spare = [kind for kind in self.facts if kind not in (KEY, *kinds.values())]
        kinds |= dict(zip(texts, spare, strict=False))

        values = {}
        for name, each in fields.items():
            if "properties" in each:
                values[name] = self._object(each)
            elif kinds[name] in self.facts:
                values[name] = self._fact(kinds[name], each)
            elif name in required and kinds[name] in self.needed:
                self.missing.append(kinds[name])
            elif name in required:
                values[name] = self._made_up(each)
        return values

    def _fact(self, kind: str, schema: Schema) -> Any:
        self.used.add(kind)
        value = self.facts[kind]
        if schema.get("type") == "array":
            return [self._fact(kind, _plain(schema.get("items", {}), self.schema))]
        if "enum" in schema:
            choices = [each for each in schema["enum"] if times_in(str(each), value)]
            if kind == DIET and not choices:  # The field is for other needs than this one.
                self.used.discard(kind)
                return self._made_up(schema)
            return next(iter(choices), value)
        if schema.get("type") == "boolean":
            return bool(value == VEGETARIAN)
        return str(value) if schema.get("type") == "string" else value

    def _made_up(self, schema: Schema) -> Any:
        if "enum" in schema:
            others = (each for each in schema["enum"] if not times_in(str(each), VEGETARIAN))
            return next(others, None)
        blanks = {"integer": 1, "number": 1, "boolean": False, "array": [], "object": {}}
        return blanks.get(schema.get("type", ""), self.filler)


def _kind_of(name: str, schema: Schema, root: Schema) -> str:
    """The kind of fact that a field takes, or "" if neither its type nor its name says."""
    if schema.get("type") == "array":
        return _kind_of(name, _plain(schema.get("items", {}), root), root)
    if schema.get("type") in _NUMBERS:
        return NIGHTS
    if schema.get("type") == "boolean":
        return DIET
    if "enum" in schema:
        choices = " ".join(map(str, schema["enum"]))
        if any(times_in(choices, city) for city in CITIES):
            return CITY
        return DIET if times_in(choices, VEGETARIAN) else ""
    return next((kind for kind, hint in _NAME_HINTS.items() if re.search(hint, name, re.I)), "")


def _is_text(schema: Schema) -> bool:
    return schema.get("type", "string") in ("string", "array") and "enum" not in schema


def _fields(schema: Schema, root: Schema) -> dict[str, Schema]:
    return {name: _plain(each, root) for name, each in schema.get("properties", {}).items()}


def _plain(schema: Schema, root: Schema) -> Schema:
    """A field, with `X | None` and references looked through."""
    schema = next((each for each in schema.get("anyOf", ()) if each.get("type") != "null"), schema)
    schema = root.get("$defs", {}).get(schema.get("$ref", "").rpartition("/")[2], schema)
    return {**schema, "enum": [schema["const"]]} if "const" in schema else schema


def open_choices(schema: Schema) -> list[dict[str, Any]]:
    """Each value of each field that lists choices, and that no fact decides."""
    return [
        {name: choice}
        for name, each in _fields(schema, schema).items()
        if not _kind_of(name, each, schema)
        for choice in each.get("enum", ())
    ]


def with_every_fact(form: Form) -> dict[str, Any]:
    """The arguments for an agent. It can read a sentence, so one text takes the facts left over."""
    arguments = form.arguments()
    left = [spelled(kind, value) for kind, value in form.facts.items() if kind not in form.used]
    for name, each in _fields(form.schema, form.schema).items():
        is_free_text = _is_text(each) and not _kind_of(name, each, form.schema)
        if is_free_text and isinstance(arguments.get(name), str):
            arguments[name] = ", ".join([arguments[name], *left])
            break
    return arguments


def in_shape(schema: Schema, reply: str, values: dict[str, Any]) -> Any:
    """A reply as an output_schema demands it. `values` are what tools took and gave, by name."""

    def shaped(name: str, part: Schema) -> Any:
        # The only yes-or-no finding in the course is whether it will rain.
        is_wet = times_in(reply, "rain") > 0
        if "properties" in part:
            return {key: shaped(key, each) for key, each in _fields(part, schema).items()}
        if "enum" in part:
            said = [each for each in part["enum"] if times_in(reply, each)]
            said += [each for each in part["enum"] if each in values.values()]
            fitting = [each for each in part["enum"] if _is_fair(each) != is_wet]
            return [*said, *fitting, *part["enum"]][0]
        match part.get("type"):
            case "boolean":
                return _is_fair(name) != is_wet
            case "integer" | "number":
                return values[name] if isinstance(values.get(name), int) else 0
            case "array":
                return [shaped(name, _plain(part.get("items", {}), schema))]
            case "object":
                return values
        value = values.get(name) or values.get(_kind_of(name, part, schema))
        return _phrase(value) if value else reply

    return shaped("", schema)


def _is_fair(word: object) -> bool:
    return bool(_FAIR_WEATHER.search(str(word)))


def in_words(result: Any) -> str:
    """A tool's result as a reply. A long one is cut short, as a real model would sum it up."""
    if not isinstance(result, dict):
        return _phrase(result)[:_LONGEST_TEXT] if result else ""
    if "error" in result:
        return f"That did not work: {result['error']}"
    sentences = []
    for key, value in result.items():
        if isinstance(value, list) and len(value) > _SHOWN_ITEMS:
            sentence = f"There are {len(value)} {_spaced(key)}, starting with {_phrase(value[0])}"
        else:
            verb = "are" if isinstance(value, list) else "is"
            sentence = f"The {_spaced(key)} {verb} {_phrase(value)}"
        sentences.append(f"{sentence[:_LONGEST_TEXT]}.")
    return " ".join(sentences)


def _phrase(value: Any) -> str:
    if isinstance(value, dict):
        parts = [f"{_spaced(key)} {_phrase(item)}" for key, item in value.items() if key != "name"]
        details = ", ".join(parts)
        return f"{value['name']} ({details})" if "name" in value else details
    if isinstance(value, list) and len(value) > _SHOWN_ITEMS:
        return f"{len(value)} in all, starting with {_phrase(value[0])}"
    if isinstance(value, list) and value:
        return listed(map(_phrase, value))
    return str(value)


def _spaced(name: object) -> str:
    return str(name).replace("_", " ")


def leaves(result: Any) -> list[str]:
    """The values in a result. The first, such as a hotel's name, stands for the whole."""
    if isinstance(result, dict):
        result = list(result.values())
    if isinstance(result, list):
        return [leaf for item in result for leaf in leaves(item)]
    return [str(result)]


def headline(result: Any) -> str:
    return next(iter(leaves(result)), "")
