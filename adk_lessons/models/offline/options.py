"""A tool or an agent that the offline model is offered, and which words it accounts for."""

import re
from dataclasses import dataclass
from typing import Any

from .words import NUMBERS, is_unspaced, tokens, words

Schema = dict[str, Any]
_LOOKS = re.compile(r"(?i)(find|get|search|list|look|lookup|fetch|read|show|retrieve|return)(e?s)?")
_NAME = re.compile(r"(?<=[\w,] )[A-Z][a-z]+|^[A-Z][a-z]+(?=\W*$)")


@dataclass
class Option:
    """A tool, or (with no schema) an agent to transfer to."""

    name: str
    description: str
    schema: Schema | None = None
    is_agent: bool = True

    def __post_init__(self) -> None:
        schema = self.schema or {}
        self.required: list[str] = schema.get("required", [])
        self.fields = {name: self._plain(f) for name, f in schema.get("properties", {}).items()}
        self.choices = [value for field in self.fields.values() for value in field.get("enum", ())]
        # A place or a person in the description is not one that the tool takes.
        own = [self.name, _NAME.sub("", self.description), *self.fields, *map(str, self.choices)]
        self.vocabulary = words(" ".join(own))

    def _plain(self, field: Schema) -> Schema:
        """A property, with references and `X | None` looked through."""
        field = next((each for each in field.get("anyOf", ()) if each.get("type") != "null"), field)
        definitions = (self.schema or {}).get("$defs", {})
        field = definitions.get(field.get("$ref", "").rpartition("/")[2], field)
        return {**field, "enum": [field["const"]]} if "const" in field else field

    @property
    def takes_the_message(self) -> bool:
        """Whether it is an agent that gets the user's own words, and decides for itself."""
        return self.is_agent and list(self.fields) in ([], ["request"])

    @property
    def only_looks(self) -> bool:
        """Whether its name and its description both say that it changes nothing."""
        said = [self.description] if self.is_agent else [self.name, self.description or self.name]
        is_said = all(_LOOKS.fullmatch(next(iter(tokens(text)), "")) for text in said)
        is_said |= bool(re.search("調べ|検索|取得|探", self.name + self.description))
        return is_said and not re.search("^[a-z]+ or | and ", " ".join(tokens(self.name)).lower())

    def unknown_in(self, text: str, names_only: bool = False) -> list[str]:
        """The words of a text that carry a meaning, and have no place in this tool."""
        names = [*_NAME.findall(text), *filter(is_unspaced, tokens(text))]
        found = names if names_only else tokens(text)
        meant = (token for token in found if words(token) and token.casefold() not in NUMBERS)
        return [token for token in meant if not words(token) & self.vocabulary]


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
