"""Whether a user's words really ask for a tool. Sharing a word with it is not enough."""

import re
from collections.abc import Iterable

from .options import Option
from .words import (
    COURTESY,
    NUMBERS,
    TIMES,
    clauses,
    is_number,
    is_unspaced,
    negation_in,
    stem,
    tokens,
    words,
)

_DETERMINERS = {"a", "an", "the", "some", "any", "my", "our", "this", "that", "your"}
_LINKING = {"is", "are", "was", "were", "s", "does", "has", "did", "be", "why", "who"}
# A report of what is so, or a condition, rather than a request.
_NO_REQUEST = re.compile(
    r"\b(?:i|we)(?:['’]ve| have| had| like)\b(?! to)|\balready\b|\bthanks? (?:you )?for\b"
    r"|\b(?:if|unless|whether|why)\b",
    re.I,
)
_FOLLOW_UP = COURTESY - {"like", "good", "great", "i", "we", "thank", "thanks"} | {"no", "about"}
_ASKS_ON = re.compile(r"(?:(?:ok|okay|and)\W+)*(and|what about|how about)\b|.*は[？?]$", re.I)


def objection(tool: Option, clause: str, message: str, args: Iterable[object], job: str) -> str:
    """A word that speaks against a call, if any. `job` describes the agent that has the tool."""
    text = clause if tool.is_harmless else message
    if denial := negation_in(text):
        return denial
    if not tool.takes_notes and (remark := _NO_REQUEST.search(text)):
        return remark[0]
    values = {token.casefold() for value in args for token in tokens(str(value))}
    counters = filter(is_unspaced, re.findall(r"(?<=\d)[^\W\d]{1,2}", clause))
    placed = values | set(counters)
    unknown = [token for token in tool.unknown_in(clause) if token.casefold() not in placed]
    if tool.is_harmless:
        unknown = _weighty(tool, clause, [t for t in unknown if not words(t) & words(job)])
    else:
        rest = (token for token in tokens(clause) if token.casefold() not in placed)
        unknown += [token for token in rest if _is_loose(token, tool, values)]
        unknown += _afterthoughts(tool, clause, message)
    # What users say of themselves bears on the request: "I am in Oslo, and need a boat to Bergen".
    about_them = [other for other in clauses(message) if re.match(r"(i|we)\b", other, re.I)]
    is_needed = re.compile(r"\b(need|want|like)\b", re.I).search
    context = " ".join([clause, *(other for other in about_them if not is_needed(other))])
    named = map(str, tool.named_in(context) if values else ())
    unused = [value for value in named if not words(value) & words(" ".join(values))]
    return next(iter(unknown + unused), "")


def _afterthoughts(tool: Option, clause: str, message: str) -> list[str]:
    """Unknown words in the rest of a message, other than in a further request after "and"."""
    unknown = []
    for sentence in re.split(r"(?<=[.?!;])\s+", message):
        for other in clauses(sentence):
            has_an_object = _DETERMINERS & set(tokens(other.casefold())) or re.search(r"\d", other)
            if other not in clause and not (clause in sentence and has_an_object):
                unknown += tool.unknown_in(other)
    return unknown


def _is_loose(token: str, tool: Option, values: set[str]) -> bool:
    """Whether a word that a look-up could pass over, such as "how" or a date, has no place."""
    plain = token.casefold()
    if plain in COURTESY or plain == "no" or is_unspaced(plain):
        return False
    if is_number(plain):  # But "one" is often no number, and an argument may be spelled out.
        return plain != "one" and not (plain in NUMBERS and str(NUMBERS.index(plain) + 1) in values)
    if plain == "from":
        return len(tool.choices) == len(set(tool.choices))  # Only a pair has a starting point.
    is_past = plain.endswith("ed") and plain not in tool.description.casefold()
    return plain in TIMES or is_past or not words(token) & tool.vocabulary


def _weighty(tool: Option, clause: str, unknown: list[str]) -> list[str]:
    """The unknown words that a look-up cannot pass over: names, verbs and what is said of it."""
    found = tokens(clause)
    plain = [token.casefold() for token in found]
    subject = next((i for i, token in enumerate(found) if words(token) & words(tool.name)), 0)
    is_a_remark = bool(_LINKING & set(plain))
    weighty = []
    for index, (before, token) in enumerate(zip(["", *plain], found, strict=False)):
        is_name = (index and token[0].isupper()) or is_unspaced(token)
        picks_one = token in ("first", "last") or token.endswith("est")
        is_adjective = index == subject - 1 and before in _DETERMINERS and not picks_one
        # Straight after the subject, a word is the true subject, as in "seed catalogue".
        is_placed = index < subject or index == subject + 1 or before in ("from", "to", "in")
        matters = is_placed or is_a_remark or token.endswith("ed")
        if token in unknown and (is_name or (matters and not is_adjective)):
            weighty.append(token)
    return weighty


def is_asked_for(tool: Option, clause: str, job: str) -> bool:
    """Whether the words name the tool's work, and not only something in its small print."""
    said, plain = words(clause), [token.casefold() for token in tokens(clause)]
    if tool.takes_notes or is_unspaced(tool.name):
        return True
    if not tool.is_harmless:
        verbs = [
            word
            for before, word in zip(["", *plain], plain, strict=False)
            if stem(word) in tool.verbs and before not in _DETERMINERS
        ]
        is_wanted = {"want", "need", "like"} & set(plain) and said & words(tool.name)
        return bool(verbs or is_wanted)
    gist = re.split(r"[,:.]| with | that | which ", tool.description)[0]
    shared = (said & words(tool.description)) - words(" ".join(tool.fields))
    has_own_values = bool(tool.named_in(clause)) or not tool.choices
    is_described = len(shared) > 1 or bool(shared & words(f"{gist} {job}"))
    return bool(said & words(tool.name)) or (is_described and has_own_values)


def asks_on(text: str) -> bool:
    """Whether a message starts as a follow-up does."""
    return bool(_ASKS_ON.match(text))


def is_only_values(tool: Option, text: str) -> bool:
    """Whether a text does no more than name a value for a tool: "And Oslo?", "3 litres"."""
    rest = _ASKS_ON.sub("", text) if not is_unspaced(text) else text
    names = [name for name in tool.names_in(text) if name[0].isupper() or asks_on(text)]
    values = words(" ".join([*map(str, tool.named_in(text)), *names]))
    has_count = any(map(is_number, tokens(text))) and words(text) & words(" ".join(tool.fields))
    placed = values | words(" ".join(tool.fields))
    others = [t for t in tokens(rest) if not (is_number(t) or words(t) & placed)]
    is_bare = all(token.casefold() in _FOLLOW_UP for token in others)
    return is_bare and bool(tool.named_in(text) or has_count or (names and asks_on(text)))
