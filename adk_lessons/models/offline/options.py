"""A tool or an agent that the offline model is offered, and which words it accounts for."""

import re
from dataclasses import dataclass
from dataclasses import field as dataclass_field
from typing import Any

from .words import NAME, NUMBERS, tokens, words

Schema = dict[str, Any]
_LOOKS = re.compile(r"(?i)(find|get|search|list|look|lookup|fetch|read|show|retrieve|return)(e?s)?")


@dataclass
class Option:
    """A tool, or (with no schema) an agent to transfer to."""

    name: str
    description: str
    schema: Schema | None = None
    is_agent: bool = True
    # Of an agent with an input_schema: its own tools that take just those fields.
    leads_to: list["Option"] = dataclass_field(default_factory=list)

    def __post_init__(self) -> None:
        schema = self.schema or {}
        self.required: list[str] = schema.get("required", [])
        self.fields = {name: self._plain(f) for name, f in schema.get("properties", {}).items()}
        self.choices = [value for field in self.fields.values() for value in field.get("enum", ())]
        # A place or a person in the description is not one that the tool takes.
        own = [self.name, NAME.sub("", self.description), *self.fields, *map(str, self.choices)]
        self.vocabulary = words(" ".join(own))

    def _plain(self, field: Schema) -> Schema:
        """A property, with references and `X | None` looked through."""
        field = next((each for each in field.get("anyOf", ()) if each.get("type") != "null"), field)
        definitions = (self.schema or {}).get("$defs", {})
        field = definitions.get(field.get("$ref", "").rpartition("/")[2], field)
        return {**field, "enum": [field["const"]]} if "const" in field else field

    def fits(self, message: object) -> bool:
        """Whether a message is this tool's arguments and nothing else, as from an input_schema."""
        return isinstance(message, dict) and bool(message) and set(message) == set(self.fields)

    def missing_from(self, args: Schema) -> list[str]:
        return [name for name in self.required if name not in args]

    @property
    def takes_the_message(self) -> bool:
        """Whether it is an agent that gets the user's own words, and decides for itself."""
        return self.is_agent and list(self.fields) in ([], ["request"])

    @property
    def only_looks(self) -> bool:
        """Whether its name and its description both say that it changes nothing."""
        if re.search("^[a-z]+ or | and ", " ".join(tokens(self.name)).lower()):
            return False  # Such as get_or_create.
        if re.search("調べ|検索|取得|探", self.name + self.description):
            return True
        if self.is_agent:
            return _begins_with_a_look(self.description)
        return _begins_with_a_look(self.name) and _begins_with_a_look(self.description or self.name)

    @property
    def changes(self) -> list["Option"]:
        """Of this tool and those that it leads to, the ones that may change something."""
        return [each for each in [self, *self.leads_to] if not each.only_looks]

    def knows(self, word: str) -> bool:
        return bool(words(word) & self.vocabulary)

    def unknown_in(self, found: list[str]) -> list[str]:
        """Those of these words that carry a meaning, and have no place in this tool."""
        meant = (word for word in found if words(word) and word.casefold() not in NUMBERS)
        return [word for word in meant if not self.knows(word)]


def _begins_with_a_look(text: str) -> bool:
    return any(_LOOKS.fullmatch(first) for first in tokens(text)[:1])


def best_matches(options: list[Option], text: str) -> list[Option]:
    """A word counts double in a name, and less the more options share it."""
    asked = words(text)
    hits = [(asked & words(option.name), asked & words(option.description)) for option in options]

    def rarity(word: str) -> float:
        return 1 / sum(word in name or word in about for name, about in hits)

    # Among equals, an agent's own tool wins.
    scores = [
        (sum(map(rarity, [*sorted(name), *sorted(name | about)])), not option.is_agent)
        for option, (name, about) in zip(options, hits, strict=True)
    ]
    best = max(scores, default=(0, False))
    return [each for each, score in zip(options, scores, strict=True) if score == best and best[0]]
