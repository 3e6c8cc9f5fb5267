"""Words, for matching a message against names and descriptions. No list here has a subject."""

import re
import unicodedata


def _listed(text: str) -> frozenset[str]:
    return frozenset(text.split())


# What a plain order is made of, besides its subject.
COURTESY = _listed("""
a also am an and at for hello hey hi i in it just like m me my need now of ok on our please some
thank thanks the then this to us use want we with you""")
FILLER = COURTESY | _listed("""
about agent all answer any are as ask be by can could d do does find from get give handle has have
help how if is its list look many much or other question request return s see should show so tell
that their there they tool user was what when where which who why will would your""")
# A value is taken only after one of these, or a word of the tool: not in "from X" or "but X".
LEAD_INS = _listed("""
a about also am an and are at find for get in is just m me my now our please s the then to with""")
NUMBER_LEAD_INS = LEAD_INS - {"about", "at", "in"}  # "in 2 days" says when, and not how many.
_POLITE_WOULD = re.compile(r"(?:\bwould|['’]d) like\b|\bwould you\b", re.I)
NUMBERS = """one two three four five six seven eight nine ten eleven twelve thirteen fourteen
fifteen sixteen seventeen eighteen nineteen twenty""".split()  # noqa: SIM905
NAME = re.compile(r"(?<=[\w,] )[A-Z][a-z]+|^[A-Z][a-z]+(?=\W*$)")  # Of a place or a person.
CODE = re.compile(r"#?\d+|[A-Za-z][A-Za-z_-]*\d[\w-]*")  # Such as 1234 or A-7, but not 5pm.
SYMBOL = re.compile(r"""[^\w\s.,!?;:'’"()。、，！？-]""")  # Anything but words and punctuation.
_UNSPACED = r"[\u3400-\u9fff々]+|[\u30a1-\u30ff]+"  # Kanji, or katakana.
_HIRAGANA = r"[\u3041-\u309f]+"  # Mostly grammar.
_TOKEN = re.compile(rf"\d+|{_UNSPACED}|{_HIRAGANA}|[^\W\d_\u3041-\u30ff\u3400-\u9fff々]+")
_JAPANESE_COURTESY = re.compile("(?:[をにのでへとお]|です|して|します|ください|願|い)+")
_CLAUSE_END = re.compile(r"[.?!;](?:\s|$)|\b(?:and|also|then)\b|[。？！、，和と]", re.I)
_NEGATION = re.compile(
    r"\b(?:\w+n['’]t|dont|cannot|not|no|never|nothing|without)\b|ない|ません|いいえ|不", re.I
)


def folded(text: object) -> str:
    return unicodedata.normalize("NFKC", str(text)).casefold()


def tokens(text: str) -> list[str]:
    """Words and numbers, in order and as written."""
    return _TOKEN.findall(unicodedata.normalize("NFKC", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)))


def words(text: str) -> set[str]:
    """The words that carry meaning, less plural endings; character pairs where none are spaced."""
    found: set[str] = set()
    for token in map(str.casefold, tokens(text)):
        if is_unspaced(token):
            found |= {token[start : start + 2] for start in range(max(1, len(token) - 1))}
        elif not (re.match(rf"\d|{_HIRAGANA}", token) or {token, token.rstrip("s")} & FILLER):
            found.add(re.sub(r"(?<=...)(?:ies|es|(?<![su])s|e|y)$", "", token))
    return found


def is_courtesy(token: str) -> bool:
    return token.casefold() in COURTESY or bool(_JAPANESE_COURTESY.fullmatch(token))


def without_polite_would(text: str) -> str:
    """Any other "would" makes a message a supposition, and not an order."""
    return _POLITE_WOULD.sub(" ", text)


def sentences_in(text: str) -> list[str]:
    return re.split(r"(?<=[.?!])\s+", text)


def clauses(text: str) -> list[str]:
    return [clause.strip() for clause in _CLAUSE_END.split(text) if clause.strip()]


def mentions(text: str, value: object) -> bool:
    """Whether a text has a value as a word or a number of its own: 2 is not in 2.5 or 08:02."""
    name = re.escape(folded(value)).replace("_", "[_ ]")
    pattern = rf"(?<![a-z0-9])(?<!\d[.,:]){name}(?:e?s)?(?![a-z0-9]|[.,:]\d)"
    return bool(name and re.search(pattern, folded(text)))


def negation_in(text: str) -> str:
    return found[0] if (found := _NEGATION.search(text)) else ""


def is_question(text: str) -> bool:
    return text.rstrip().endswith(("?", "？"))


def is_unspaced(text: object) -> bool:
    return bool(re.match(_UNSPACED, str(text)))
