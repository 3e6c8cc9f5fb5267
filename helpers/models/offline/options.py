"""A tool or an agent that the offline model is offered, and which words it accounts for."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .words import FILLER, TIMES, is_number, is_unspaced, mentions, stem, tokens, words

Schema = dict[str, Any]
# A tool whose name or description starts with one of these does no harm if it was not wanted.
_LOOKS = {stem(v) for v in ("find", "get", "search", "list", "look", "lookup", "check", "fetch")}
_NOTES = {stem(verb) for verb in ("note", "remember", "store", "save", "record")}
_POLITE_KANJI = {"教", "願", "下", "私", "何"}
_BEFORE_A_NAME = {"in", "to", "about", "at", "near", "for", "from", "of", "via"}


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


@dataclass
class Option:
    """A tool, or (with no schema) an agent to transfer to."""

    name: str
    description: str
    schema: Schema | None = None
    details: str = ""  # The rest of the docstring.
    is_agent: bool = True

    @cached_property
    def fields(self) -> dict[str, Schema]:
        return fields(self.schema or {})

    @cached_property
    def choices(self) -> list[Any]:
        return [value for field in self.fields.values() for value in field.get("enum", ())]

    @cached_property
    def verbs(self) -> set[str]:
        """The first word of its name, and of its description."""
        name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name)
        return {
            stem(tokens(text)[0].casefold()) for text in (name, self.description) if tokens(text)
        }

    @property
    def takes_notes(self) -> bool:
        return bool(self.verbs & _NOTES)

    @property
    def is_harmless(self) -> bool:
        is_look_up = self.verbs & _LOOKS or re.search(
            "調べ|検索|取得", self.name + self.description
        )
        return self.is_agent or self.takes_notes or bool(is_look_up)

    @cached_property
    def vocabulary(self) -> set[str]:
        """The words that describe it, less the names of people and places among them."""
        plain = re.sub(r"(?<=[a-z,] )[A-Z][a-z]+", "", f"{self.description}\n{self.details}")
        return words(" ".join([self.name, plain, *self.fields, *map(str, self.choices)]))

    def named_in(self, text: str) -> list[Any]:
        """The listed values that a text names."""
        return [value for value in dict.fromkeys(self.choices) if mentions(text, value)]

    def unknown_in(self, text: str) -> list[str]:
        """The words of a text that have no place in this tool, as they were written."""
        found, described = tokens(text), f"{self.description} {self.details}".casefold()
        unknown = []
        for before, token in zip(["", *found], found, strict=False):
            plain, meaning = token.casefold(), words(token)
            is_plain = plain in FILLER | TIMES | _POLITE_KANJI or is_number(plain)
            is_letter = len(token) == 1 and not is_unspaced(token)
            is_quoted = before and re.search(rf"\b{before.casefold()} {plain}\b", described)
            if not (is_plain or is_letter or is_quoted or meaning & self.vocabulary):
                unknown.append(token)
        return unknown

    def names_in(self, text: str) -> list[str]:
        """Those unknown words that may name something: capitalised, after "to", or alone."""
        found, unknown = tokens(text), self.unknown_in(text)
        return [
            token
            for before, token in zip(["", *found], found, strict=False)
            if token in unknown
            and (
                (
                    len(found) <= 2
                    and not (before.casefold() in ("a", "an", "the") or is_number(before))
                )
                or before.casefold() in _BEFORE_A_NAME
                or is_unspaced(token)
                or (token[0].isupper() and before)
            )
        ]
