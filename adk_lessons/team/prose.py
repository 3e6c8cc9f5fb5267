"""What is looked for in an instruction. In doubt, the map says nothing."""

import re
from collections.abc import Iterable, Iterator

_RESULT = r"(?:result|output|response|answer|finding|report|repl(?:y|ie)|summar(?:y|ie)|draft)s?"
_USE = (
    r"\b(?:use|present|combine|summari[sz]e|synthesi[sz]e|relay|show|review|take|collect|gather"
    r"|aggregate|compile|merge|receive|format|display|integrate|pass|return|give|check|share)\b"
)
_ASK = r"\b(?:ask|call|use|invoke|delegate|transfer|send|pass|hand|run|route|consult|have)\b"
_ENDS = (
    r"(?:(?:has|have|is|are) )?(?:return(?:s|ed)?|reports? back|respond(?:s|ed)?|repl(?:y|ies|ied)"
    r"|answer(?:s|ed)|finish(?:es|ed)?|complete[sd]?|done|comes? back|provide[sd]|gives)\b"
)
_ANY_CHILD = r"(?:sub[- _]?agent|specialist|agent)s?"
_THE = r"(?:(?:the|each|both|all|your|their|these|that) )*"
_NEGATION = re.compile(r"\b(?:not|never|no|without|cannot)\b|n['’]t\b")
_CONDITION = re.compile(r"\b(?:if|when|unless|otherwise|else|or|either|depending)\b")
_PERSON = r"\b(?:user|customer|client|caller|student|patient|traveller|human)s?\b"
_IS_SOMEBODY = re.compile(r"(?:[eo]r|ist|yst|agent|expert|assistant|bot|critic)$")
_TOPIC = re.compile(rf"({_PERSON}) (?:\w+ )?(?:ask|want|say|need)s?\b[^,.:;]*", re.I)
CHILD = "\0"  # Stands for a child's name.


def sentences(text: str) -> list[str]:
    """A line that begins in lower case goes on from the one before."""
    pieces = re.split(r"(?<=[^\d\s][.!?])\s+|\n(?![ \t]*[a-z`(])", text)
    return [piece for piece in (" ".join(each.split()) for each in pieces) if piece]


def name_pattern(names: Iterable[str]) -> re.Pattern[str]:
    """Finds these names, also where they are written with spaces or other capitals."""
    spelt = (re.escape(name).replace("_", "[_ ]?") for name in sorted(names, key=len, reverse=True))
    return re.compile(rf"\b(?:{'|'.join(spelt)})\b", re.I)


def squeezed(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def _without_topics(sentence: str, children: list[str]) -> str:
    """Less what a user asks about, and "the payment", which is a thing and not that child."""
    things = [n for n in children if n.isalpha() and not _IS_SOMEBODY.search(n.lower())]
    thing = rf"\bthe (?:{'|'.join(things) or CHILD})\b(?! {_ANY_CHILD})"
    return _TOPIC.sub(r"\1", re.sub(thing, "something", sentence, flags=re.I))


def _awaits(plain: str, before: str, any_child: str) -> bool:
    """Whether a sentence takes it that a child returns. `before` is the sentence before."""
    child = rf"{_THE}(?:{CHILD}(?: {_ANY_CHILD})?|{any_child})"
    signs = [
        rf"\b(?:wait for|await) (?:{_THE}{_RESULT} (?:from|of) )?{child}",
        rf"\b(?:when|once|after) {child} {_ENDS}",
        rf"(?:{_USE}|\breceiving).{{0,40}}{_RESULT} (?:from|of|returned by) {child}",
        rf"{_USE} {child}(?:'s|') (?:\w+ )?{_RESULT}",
    ]
    # "Transfer to writer to present the results" is the child's job, so a new clause must begin.
    clause = r"(?:^[\W\d]*|\bthen,? |\band )"
    of_the_call = rf"{clause}{_USE} (?:\w+ )?(?:the|that) (?:result|output|response|finding)"
    by_a_pronoun = (
        rf"\bwait for (?:it|them|its|their)\b|\b(?:when|once|after) (?:it|they) {_ENDS}"
        rf"|(?:{_USE}|\bbased on) (?:its|their|both) (?:\w+ )?{_RESULT}"
    )
    # These count only if a child was named just before, and no person since.
    asked = rf"(?:{_ASK}|\bto|\bfrom) {_THE}{CHILD}"
    leads = {
        by_a_pronoun: asked,
        of_the_call: rf"{asked}(?!.*\bto\b)",
        rf"\bthen {_USE} (?:it|them|those|these)\b": asked,
        rf"\b(?:pass|give|send|feed) (?:them|those|these|that)\b.{{0,30}} to {_THE}{CHILD}": (
            rf"\b(?:get|obtain|collect|gather)\b.{{0,40}} from {_THE}{CHILD}"
        ),
    }
    return any(re.search(sign, plain) for sign in signs) or any(
        re.search(rf"{lead}(?!.*{_PERSON})", f"{before} {plain[: found.start()]}")
        for sign, lead in leads.items()
        for found in re.finditer(sign, plain)
    )


def expectations(
    instruction: str, children: list[str], has_tools: bool
) -> Iterator[tuple[str, list[str]]]:
    """Each sentence that needs one of these children to report back, with those that it names."""
    pattern, by_spelling = name_pattern(children), {squeezed(name): name for name in children}
    any_child = r"sub[- _]?agents?" if has_tools else _ANY_CHILD  # "The agent" may be a tool.
    before, earlier = "", list[str]()
    for sentence in sentences(instruction):
        about = _without_topics(sentence, children)
        bare = re.sub(r"[`*\"“”]|(?<!\w)'|'(?![s ])", "", about.replace("’", "'"))
        bare = re.sub(r"(?<!s)' ", " ", bare)
        named = [by_spelling[squeezed(found)] for found in pattern.findall(bare)]
        plain = pattern.sub(CHILD, bare).lower()
        both = f"{before} {plain}"
        in_order = rf"{_ASK}[^{CHILD}]*{CHILD}(?:(?!{_PERSON}).)*"
        onwards = r"then|after that|afterwards|next|finally|step \d"
        in_order += rf"\b(?:{onwards})[,:.]? {_ASK}[^{CHILD}.]*{CHILD}"
        involved = list(dict.fromkeys([*earlier, *named]))
        if not _NEGATION.search(plain):
            if _awaits(plain, before, any_child):
                looks_back = not named or re.search(r"\b(?:them|those|these|that)\b", plain)
                yield sentence, (involved if looks_back else list(dict.fromkeys(named))) or children
            elif (
                named and involved[1:] and re.search(in_order, both) and not _CONDITION.search(both)
            ):
                yield sentence, involved
        before, earlier = plain, named


def sends_on(instruction: str, others: list[str]) -> bool:
    """Whether an agent is told to pass the conversation on, or back."""
    whom = rf"(?:back|control|parent|{name_pattern(others).pattern})"
    verb = r"\b(?:hand|delegate|route|pass|send|return|go|report|escalate)\w*\b"
    sign = rf"transfer_to|\btransfer\w*\b.{{0,60}}\b(?:to|back)\b|{verb}.{{0,40}}\b{whom}\b"
    allowed = re.sub(r"\b(?:not|never|don['’]t) \w+", "", instruction, flags=re.I)
    return any(re.search(sign, sentence, re.I) for sentence in sentences(allowed))


_HANDING = re.compile(
    r"(?<!set )(?<!the )"  # "Set route to", "the route to".
    r"\b(?:(?P<sure>(?:transfer|delegate|hand|route|escalate)s?\b[^.`]{0,60}?\bto)"
    r"|(?:pass|send|forward)\b[^.`]{0,60}?\bto|call|use|invoke|ask|consult) (?:the )?"
    r"""(?P<mark>[`*"']*)(?P<name>[A-Za-z]\w+)(?P<then>[`*"']* (?:sub-?)?agent\b)?""",
    re.I,
)


def receivers(instruction: str) -> Iterator[tuple[str, str, bool]]:
    """Each agent's name that work is handed to, its sentence, and if it could be a tool instead."""
    for sentence in sentences(instruction):
        for found in [] if _NEGATION.search(sentence.lower()) else _HANDING.finditer(sentence):
            name = found["name"]
            is_code = found["mark"].startswith("`") or re.search(r"_|[a-z][A-Z]", name)
            is_an_agent = found["then"] or found["sure"] or re.search(r"\w[aA]gent$", name)
            is_adks = re.fullmatch(
                r"(?:transferto|sub|root|parent)agents?|agenttool", squeezed(name)
            )
            if is_code and is_an_agent and not is_adks:
                yield name, sentence, not found["sure"]
