"""Words, for matching a request against names and descriptions. All that is listed is grammar."""

import re
import unicodedata


def _listed(text: str) -> frozenset[str]:
    return frozenset(text.split())


# What a plain request is made of, besides its subject.
COURTESY = _listed("""
a actually ahead also an and at can could d for go good great hello hey hi i in instead into it just
kindly let like ll make me my need now of ok okay on our please s some sure thank thanks that the
them then there this to too us want we with would yes you pls u""")
FILLER = COURTESY | _listed("""
about after all am any are as be by do does find from get give going has have help how if is its
know list look looking m many much no not or re see should show so something t take tell than their
these they up use ve was what whats when where which who why will your""")
_DOCSTRING = _listed("agent answer arg ask handle one other question request return tool user")
TIMES = _listed("""
today tomorrow tonight morning afternoon evening weekend monday tuesday wednesday thursday friday
saturday sunday january february march april may june july august september october november
december""")
NUMBERS = """one two three four five six seven eight nine ten eleven twelve thirteen fourteen
fifteen sixteen seventeen eighteen nineteen twenty""".split()  # noqa: SIM905
_UNSPACED = r"\u3041-\u30ff\u3400-\u9fff々"
KANJI_OR_KATAKANA = r"[\u3400-\u9fff々]+|[\u30a1-\u30ff]+"
_TOKEN = re.compile(rf"\d+|[^\W\d_{_UNSPACED}]+|{KANJI_OR_KATAKANA}")
_CLAUSE_END = re.compile(r"[.?!;](?:\s|$)|\b(?:and|also|then)\b|[。？！、，和]|と|そして", re.I)
_NEGATION = re.compile(
    r"\b(?:\w+n['’]t|(?:do|does|did|ca|wo|is|are)nt|cannot|not|no|never|nor|neither|nothing|without"
    r"|except|instead of|rather than)\b|ない|ません|なし|不",
    re.I,
)
_CORRECTION = re.compile(r"^no[,.!]\s+(?=\w)(?!thank)", re.I)
_YES = re.compile(r"(?:(?:yes|yeah|yep|y|ok|okay|sure|please|thanks|go ahead|do it|はい)\W*)+")


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def stem(word: str) -> str:
    word = re.sub(r"(?<=..)ies$", "y", word)
    word = re.sub(r"(?<=..[^su])s$", "", word)
    word = re.sub(r"(?<=...)(ing|ed|e)$", "", word)
    return re.sub(r"(.)\1$", r"\1", word)


def tokens(text: str) -> list[str]:
    """Words and numbers, in order and as written. Hiragana is left out: it is mostly grammar."""
    return _TOKEN.findall(unicodedata.normalize("NFKC", text))


def is_number(token: str) -> bool:
    return token.isdigit() or token.casefold() in NUMBERS


def is_unspaced(text: str) -> bool:
    return bool(re.search(KANJI_OR_KATAKANA, text))


def words(text: str) -> set[str]:
    """Stems of the words that carry meaning; character pairs where words are not spaced."""
    found: set[str] = set()
    for token in map(str.casefold, tokens(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text))):
        if is_unspaced(token):
            found |= {token[start : start + 2] for start in range(max(1, len(token) - 1))}
        elif not (token.isdigit() or {token, token.removesuffix("s")} & (FILLER | _DOCSTRING)):
            found.add(stem(token))
    return found


def clauses(text: str) -> list[str]:
    return [clause.strip() for clause in _CLAUSE_END.split(text) if clause.strip()]


def mentions(text: str, value: object) -> list[int]:
    """Where a text names a value as a word of its own."""
    name = re.escape(folded(str(value))).replace("_", "[_ ]")
    pattern = rf"(?<![a-z0-9]){name}(?:e?s)?(?![a-z0-9])"
    return [match.start() for match in re.finditer(pattern, folded(text))] if name else []


def negation_in(text: str) -> str:
    """The first word that denies something. The "No," that starts a correction does not."""
    found = _NEGATION.search(_CORRECTION.sub("", text))
    return found[0] if found else "いいえ" if "いいえ" in text else ""


def is_yes(text: str) -> bool:
    return bool(_YES.fullmatch(folded(text).strip())) and not folded(text).startswith("thank")


def is_question(text: str) -> bool:
    return text.rstrip().endswith(("?", "？"))


def is_japanese(text: str) -> bool:
    return bool(re.search(r"[\u3041-\u30ff]", text))
