"""The few English phrases that the map looks for in an instruction.

Each must have only one meaning, because a false warning is worse than none. Most wording is
therefore missed. The map's notes do not depend on wording, and cover those teams.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

# Longer text with no full stop is a table or a list. Skipping it keeps the search time linear.
_LONGEST_SENTENCE = 500
_SENTENCE_END = re.compile(r"(?<=[^\d\s][.!?])\s+|\n(?![ \t]*[a-z`(])")
_NEGATION = re.compile(r"\b(?:not|never|no|without|cannot)\b|n['’]t\b", re.I)
_MARKS = r"""[`*"']*"""  # Markdown or quotes around a name.

_ASK = r"\b(?:ask|call|consult|(?:delegate|transfer) (?:\w+ ){0,3}?to) (?:the )?"
_PERSON = re.compile(r"\b(?:user|customer|client|caller|student|patient|traveller)s?\b", re.I)
_WHEN = r"\b(?:when|once|after) (?:the )?"
_COMBINE = r"\b(?:combine|merge|synthesi[sz]e|summari[sz]e) "
_ANSWERS = r"(?:answers|responses|results|outputs|findings)\b"
_IT_REPORTS_BACK = re.compile(rf"{_WHEN}it reports back\b", re.I)
_COMBINE_THEIRS = re.compile(rf"{_COMBINE}(?:their|both) {_ANSWERS}", re.I)
_COMBINE_ALL = re.compile(
    rf"{_COMBINE}(?:the )?{_ANSWERS} (?:from|of) (?:the|your|all|both) sub[- _]?agents\b", re.I
)

# As a command only: in "if the user wants to transfer to savings", money is transferred.
_TRANSFER_TO = re.compile(
    r"(?:^[\W\d]*|[,:;] |\b(?:then|and|always|must|should) )transfer "
    r"(?:(?:control|the user|the conversation) )?(?:back )?to (?:the )?"
    rf"{_MARKS}(?P<name>\w+)\b(?!['’]s)",
    re.I,
)
_HAND_TO = re.compile(
    r"(?<!set )(?<!the )"  # Not the noun in "Set route to" or "the route to".
    r"\b(?:(?P<handover>(?:transfer|delegate|hand|route|escalate)s?\b[^.`]{0,60}?\bto)"
    r"|(?:pass|send|forward)\b[^.`]{0,60}?\bto|call|use|invoke|ask|consult) (?:the )?"
    rf"(?P<marks>{_MARKS})(?P<name>[A-Za-z]\w+)(?P<then_agent>{_MARKS} (?:sub-?)?agent\b)?",
    re.I,
)
_NOT_A_NAME = re.compile(r"(?:transferto|sub|root|parent|user)agents?|agenttool")


class Expectation(NamedTuple):
    """A sentence that needs the answers of these sub-agents."""

    sentence: str
    children: list[str]


class Mention(NamedTuple):
    """A sentence that hands work to this name."""

    sentence: str
    name: str
    may_be_a_tool: bool = False


def _sentences(text: str) -> list[str]:
    """A line that begins in lower case continues the one before."""
    pieces = (" ".join(piece.split()) for piece in _SENTENCE_END.split(text))
    return [piece for piece in pieces if piece]


def _commands(instruction: str) -> list[str]:
    """The sentences that are worth reading: not too long, and not about what must not be done."""
    short = (each for each in _sentences(instruction) if len(each) <= _LONGEST_SENTENCE)
    return [each for each in short if not _NEGATION.search(each)]


def name_pattern(names: Iterable[str]) -> re.Pattern[str]:
    """Finds these names, also where they are written with spaces or other capitals."""
    spelt = (re.escape(name).replace("_", "[_ ]?") for name in sorted(names, key=len, reverse=True))
    return re.compile(rf"\b(?:{'|'.join(spelt)})\b", re.I)


def squeezed(name: str) -> str:
    """A name without capitals, spaces and underscores, to compare two spellings."""
    return re.sub(r"[\W_]", "", name).lower()


def _asked_in(text: str, children: list[str], tools: list[str]) -> list[str]:
    """The children that a text asks. None, if "it" or "their" could then mean a tool or a user."""
    asked = re.search(rf"{_ASK}{_MARKS}({name_pattern(children).pattern})", text, re.I)
    if asked is None:
        return []
    rest = text[asked.start(1) :]
    if _PERSON.search(rest) or (tools and name_pattern(tools).search(rest)):
        return []
    return [child for child in children if name_pattern([child]).search(rest)]


def expectations(instruction: str, children: list[str], tools: list[str]) -> Iterator[Expectation]:
    """Each sentence that says outright that a sub-agent's answer comes back."""
    names = name_pattern(children).pattern
    reports_back = re.compile(rf"{_WHEN}{_MARKS}({names}){_MARKS}(?: agent)? reports back\b", re.I)
    sentences = _sentences(instruction)
    commands = set(_commands(instruction))
    for previous, sentence in zip(["", *sentences], sentences, strict=False):
        if sentence not in commands:
            continue
        lead = previous if previous in commands else ""
        if found := reports_back.search(sentence):
            yield Expectation(sentence, [c for c in children if squeezed(c) == squeezed(found[1])])
        elif found := _IT_REPORTS_BACK.search(sentence):
            if asked := _asked_in(f"{lead} {sentence[: found.start()]}", children, tools):
                yield Expectation(sentence, asked)
        elif found := _COMBINE_THEIRS.search(sentence):
            asked = _asked_in(f"{lead} {sentence[: found.start()]}", children, tools)
            if len(asked) > 1:
                yield Expectation(sentence, asked)
        elif _COMBINE_ALL.search(sentence) and not tools:  # People call agent tools sub-agents too.
            yield Expectation(sentence, children)


def sends_on(instruction: str, others: list[str]) -> bool:
    """Whether an agent is told to pass the conversation on, or back."""
    whom = rf"(?:back|control|parent|{name_pattern(others).pattern})"
    verb = r"\b(?:hand|delegate|route|pass|send|return|go|report|escalate)\w*\b"
    sign = rf"transfer_to|\btransfer\w*\b.{{0,60}}\b(?:to|back)\b|{verb}.{{0,40}}\b{whom}\b"
    allowed = re.sub(r"\b(?:not|never|don['’]t) \w+", "", instruction, flags=re.I)
    return any(re.search(sign, sentence, re.I) for sentence in _sentences(allowed))


def transfers(instruction: str) -> Iterator[Mention]:
    """Each "Transfer to NAME". The name may be that of an agent, or of anything else."""
    for sentence in _commands(instruction):
        for found in _TRANSFER_TO.finditer(sentence):
            yield Mention(sentence, found["name"])


def agents_named(instruction: str) -> Iterator[Mention]:
    """Each name that work is handed to, if it is written as code and is called an agent."""
    for sentence in _commands(instruction):
        for found in _HAND_TO.finditer(sentence):
            name = found["name"]
            is_code = found["marks"].startswith("`") or re.search(r"_|[a-z][A-Z]", name)
            is_an_agent = found["then_agent"] or re.search(r"\w[aA]gent$", name)
            if is_code and is_an_agent and not _NOT_A_NAME.fullmatch(squeezed(name)):
                yield Mention(sentence, name, may_be_a_tool=not found["handover"])
