"""Numbers in a message. Digits and the words up to twenty are read, and all others are refused."""

import re
from fractions import Fraction

from .words import NUMBERS, folded

_DIGITS = r"-?\d+(?:,\d{3})*(?:\.\d+)?"
_READABLE = rf"{_DIGITS}|(?:{'|'.join(NUMBERS)})\b"
_OTHER_WORDS = """zero thirty forty fifty sixty seventy eighty ninety hundred thousand million
billion dozen half quarter point minus negative""".split()  # noqa: SIM905
_WORD = rf"(?:{'|'.join([*NUMBERS, *_OTHER_WORDS])})\b"
_PART = rf"(?:{_DIGITS}|{_WORD})"
_JOINER = r"(?:\s*[-–—~〜/+*x×]\s*|,?\s+(?:(?:or|to|and|and a)\s+)?)"
# All of "twenty one" or "2 or 3", so that a part of it is never taken for the value.
AMOUNT = rf"{_PART}(?:{_JOINER}{_PART}){{0,4}}"
_ONE_NUMBER = rf"{_PART}(?:(?:[ -]|(?<=hundred) and ){_WORD})*"


def number_from(text: object) -> Fraction | None:
    """The number that a text is, if it is just one and can be read."""
    text = folded(text)
    if not re.fullmatch(_READABLE, text):
        return None
    if text in NUMBERS:
        return Fraction(NUMBERS.index(text) + 1)
    return Fraction(text.replace(",", ""))


def numbers_in(text: str) -> list[float]:
    """The numbers of a text that can be read. A time such as 08:02 is not one."""
    found = re.findall(rf"(?<![a-z\d.,:])({_ONE_NUMBER})(?![a-z\d]|:\d)", folded(text))
    return [float(number) for number in map(number_from, found) if number is not None]
