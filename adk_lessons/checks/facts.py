"""The traveller's city, nights and diet, and how to find each in a text."""

import re
from typing import Any

CITY, NIGHTS, DIET = "city", "nights", "diet"
VEGETARIAN = "vegetarian"
CITIES = ("Kyoto", "Osaka", "Hiroshima", "Kanazawa")
NUMBER_WORDS = {2: "two", 3: "three"}  # The only lengths of stay that a check asks for.
Facts = dict[str, Any]  # By kind: CITY, NIGHTS or DIET.

# The bare word may be about any traveller, as in "Vegetarian guests need a special menu".
_IS_VEGETARIAN = r"(is|are|find|suggest|recommend|choose|only|needs:|diet:) (an? )?vegetarian"
# These make a value an example, a condition or one of several choices.
_OPEN_BEFORE = re.compile(
    r"\b(if|when|whether|unless|who|example|instance|eg|such as|like|or)\b"
    r"|\b(not|no|non|never)\W*$",
    re.I,
)
_OPEN_AFTER = re.compile(r"""['"]?\s*[:=]|,? or\b|.*\?$""")


def times_in(text: str, value: object) -> int:
    """How often a text has a value as a whole word. A number may be spelled out."""
    forms = re.escape(str(value))
    if isinstance(value, int) and value in NUMBER_WORDS:
        forms += f"|{NUMBER_WORDS[value]}"
    return len(re.findall(rf"(?<![a-z\d])(?:{forms})(?![a-z\d])", text, re.I))


def spelled(kind: str, value: object) -> str:
    return f"{value} nights" if kind == NIGHTS else str(value)


def written_in(instruction: str) -> Facts:
    """The values that an instruction states for every traveller, as "Find a hotel in Kyoto" does.

    Where it is in doubt, it finds no value.
    """
    patterns: dict[str, dict[object, str]] = {
        CITY: {city: city for city in CITIES},
        NIGHTS: {count: f"({count}|{word})[ -]nights?" for count, word in NUMBER_WORDS.items()},
        DIET: {VEGETARIAN: _IS_VEGETARIAN},
    }
    sentences = re.split(r"(?<=[.?!])\s+|\n", instruction.replace("e.g.", "eg"))
    written = {}
    for kind, choices in patterns.items():
        stated = [value for value, pattern in choices.items() if _is_stated(pattern, sentences)]
        if len(stated) == 1:
            written[kind] = stated[0]
    return written


def _is_stated(pattern: str, sentences: list[str]) -> bool:
    for sentence in sentences:
        for found in re.finditer(rf"(?<![\w{{]){pattern}\b", sentence, re.I):
            before = sentence[: found.start()]
            after = sentence[found.end() :]
            if not _OPEN_BEFORE.search(before) and not _OPEN_AFTER.match(after):
                return True
    return False
