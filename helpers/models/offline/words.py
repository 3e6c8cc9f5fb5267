"""Words, for matching a request against names and descriptions."""

import re
import unicodedata

_FILLER_WORDS = """
a about after agent all also am an and answer any are arg args as ask at be by can
could do does find for from get give go going handle has have hello help hey hi how i if in into is
it its just know let like list ll look m many me much my need no not now of ok okay on one or other
our please question re request return s see should show so some something t take tell than thank
thanks that the their them then there these they this to too tool up us use user want was we what
when where which who why will with would yes you your"""
_FILLER = frozenset(_FILLER_WORDS.split())
_UNSPACED = r"\u3041-\u30ff\u3400-\u9fff々"
KANJI_OR_KATAKANA = r"[\u3400-\u9fff々]+|[\u30a1-\u30ff]+"
_CLAUSE_END = re.compile(r"[.?!;](?:\s|$)|\b(?:and|also|then)\b|[。？！、，和]|と|そして", re.I)


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def stem(word: str) -> str:
    word = re.sub(r"(?<=..)ies$", "y", word)
    word = re.sub(r"(?<=..[^su])s$", "", word)
    word = re.sub(r"(?<=...)(ing|ed|e)$", "", word)
    return re.sub(r"(.)\1$", r"\1", word)


def words(text: str) -> set[str]:
    """Stems of the words that carry meaning; character pairs where words are not spaced."""
    text = folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text))
    spaced = re.findall(rf"[^\W\d_{_UNSPACED}]+", text)
    found = {stem(w) for w in spaced if w not in _FILLER and w.removesuffix("s") not in _FILLER}
    # Hiragana is left out: it is mostly grammar.
    for run in re.findall(KANJI_OR_KATAKANA, text):
        found |= {run[start : start + 2] for start in range(max(1, len(run) - 1))}
    return found


def clauses(text: str) -> list[str]:
    return [clause.strip() for clause in _CLAUSE_END.split(text) if clause.strip()]


def mentions(text: str, value: object) -> list[int]:
    """Where a text names a value as a word of its own."""
    name = re.escape(folded(str(value))).replace("_", "[_ ]")
    pattern = rf"(?<![a-z0-9]){name}(?:e?s)?(?![a-z0-9])"
    return [match.start() for match in re.finditer(pattern, folded(text))] if name else []


def is_question(text: str) -> bool:
    return text.rstrip().endswith(("?", "？"))


def is_japanese(text: str) -> bool:
    return bool(re.search(r"[\u3041-\u30ff]", text))
