"""What the user wants now: a new request, the answer to a question, or a follow-up."""

import re
from dataclasses import dataclass, replace

from .arguments import as_answer
from .doubts import asks_on, is_asked_for, is_only_values
from .options import Option
from .reading import Reading, Turn
from .sentences import asked_for, is_confirmation
from .words import clauses, is_number, is_question, is_yes, negation_in, tokens, words

_TURNS_READ = 12


@dataclass(frozen=True)
class Wish:
    option: Option
    clause: str  # The words that asked for it.
    is_clear: bool = False  # Whether this is surely the tool that was meant.
    answers: tuple[str, ...] = ()  # Given since, the newest first.
    asides: tuple[str, ...] = ()  # Said since, in place of an answer.
    fresh: str = ""  # Its words in the latest message, which nobody has vouched for yet.
    shared: str = ""  # The next item of its list, which may end in a number for both.
    rivals: tuple[Option, ...] = ()  # What the same words fit as well.
    is_steered: bool = False


def _best(options: list[Option], clause: str) -> list[Option]:
    """The best matches. A word counts double in a name, and less the more options share it."""
    asked = words(clause)
    hits = [(asked & words(option.name), asked & words(option.description)) for option in options]

    def rarity(word: str) -> float:
        return 1 / sum(word in name or word in text for name, text in hits)

    scores = [sum(map(rarity, [*sorted(name), *sorted(name | text)])) for name, text in hits]
    best = [
        option for option, score in zip(options, scores, strict=True) if score == max(scores) > 0
    ]
    return [option for option in best if not option.is_agent] or best


def matches(reading: Reading, options: list[Option], request: str) -> list[Wish]:
    """A wish for each clause that shares a word with one of the options."""
    wishes: list[Wish] = []
    for clause in clauses(request):
        last = wishes[-1] if wishes else None
        if last and last.option.choices and is_only_values(last.option, f"and {clause}"):
            if last.option.named_in(clause) or last.option.names_in(clause):  # "… Oslo and Bergen"
                wishes[-1] = replace(last, shared=clause)
                wishes.append(replace(last, clause=clause, fresh=clause))
            else:
                wishes[-1] = replace(last, answers=(clause, *last.answers))
        elif best := _best(options, clause):
            is_clear = is_asked_for(best[0], clause, reading.description)
            wishes.append(Wish(best[0], clause, is_clear, fresh=clause, rivals=tuple(best[1:])))
    return wishes


def current_wishes(reading: Reading, steered_to: list[Option]) -> list[Wish]:
    """Follows the latest turns in order, since an answer goes on with the request before it."""
    wishes: list[Wish] = []
    turns = reading.turns[-_TURNS_READ:]
    for before, turn in zip(turns, turns[1:], strict=False):
        offered = steered_to if steered_to and turn is reading.now else reading.options
        wishes = _next(reading, offered, _standing(reading, wishes, before, offered), before, turn)
    if not steered_to:
        return wishes
    request = reading.now.request
    chosen = [wish for wish in wishes if wish.option in steered_to]
    unmatched = [option for option in steered_to if option not in [w.option for w in chosen]]
    chosen += [Wish(option, request) for option in unmatched]
    if len(chosen) == 1:
        chosen = [_with_labelled_values(chosen[0], request)]
    return [replace(wish, is_clear=True, is_steered=True, fresh="", rivals=()) for wish in chosen]


def _with_labelled_values(wish: Wish, request: str) -> Wish:
    """Takes up values that stand apart from the words of a wish: "Pay me. amount: 20"."""
    pairs = re.finditer(r'(\w+) *[:=] *(?:"[^"]*"|\S+)', request)
    given = [
        pair[0] for pair in pairs if pair[1].casefold() in map(str.casefold, wish.option.fields)
    ]
    return replace(wish, answers=(" ".join(given), *wish.answers)) if given else wish


def _standing(
    reading: Reading, wishes: list[Wish], turn: Turn, offered: list[Option]
) -> list[Wish]:
    """What a past turn was about. Its calls and questions tell, even if it was steered."""
    called = [tool for tool in reading.tools if tool.name in dict(turn.calls)]
    if called:
        known = [wish for wish in wishes if wish.option in called]
        return known or [Wish(tool, turn.request) for tool in called]
    if any(_is_pending(wish, turn) for wish in wishes):
        return wishes
    askers = [tool for tool in offered if asked_for(tool, turn.reply)]
    askers = [tool for tool in askers if turn.reply.startswith(f"{tool.name}:")] or askers
    return [Wish(askers[0], turn.request, is_clear=True)] if len(askers) == 1 else []


def _is_pending(wish: Wish, turn: Turn) -> bool:
    return bool(asked_for(wish.option, turn.reply)) or is_confirmation(wish.option, turn.reply)


def _next(
    reading: Reading, options: list[Option], standing: list[Wish], before: Turn, turn: Turn
) -> list[Wish]:
    request = turn.request
    if filled := _filled_in(options, request):
        return filled
    matched = matches(reading, options, request)
    changes_subject = any(wish.option not in [w.option for w in standing] for wish in matched)
    if standing and not changes_subject:
        if any(is_confirmation(wish.option, before.reply) for wish in standing):
            if is_yes(request):
                return [replace(wish, is_clear=True, fresh="") for wish in standing]
        elif any(asked_for(wish.option, before.reply) for wish in standing):
            return _answered(reading, standing, before.reply, request)
        elif not any(wish.is_clear for wish in matched) and (
            going_on := _followed_up(standing, before, request)
        ):
            return going_on
    return matched or _handed(reading, turn)


def _filled_in(options: list[Option], request: str) -> list[Wish]:
    """The tool that takes just the fields of a typed request, which a parent has vouched for."""
    keys = set(re.findall(r'"(\w+)":', request)) if request.startswith("{") else set()
    fitting = [tool for tool in options if keys and set(tool.fields) == keys]
    return [Wish(fitting[0], request, is_clear=True)] if len(fitting) == 1 else []


def _answered(reading: Reading, standing: list[Wish], question: str, reply: str) -> list[Wish]:
    """The wishes after the user's reply to a question. A refusal or a new subject drops them."""
    wishes = []
    for wish in standing:
        tool = wish.option
        name = asked_for(tool, question)
        answer = as_answer(tool, name, reply) if name else None
        if (
            name
            and answer is None
            and (is_only_values(tool, reply) or words(reply) & words(tool.name))
        ):
            answer = reply
        if answer is not None:
            is_labelled = answer != reply  # Then all of it is the value.
            answers, fresh = (answer, *wish.answers), "" if is_labelled else reply
            asides = () if tool.named_in(reply) else wish.asides
            wishes.append(replace(wish, answers=answers, asides=asides, fresh=fresh))
            continue
        found = tokens(reply)
        is_attempt = len(found) <= 3 or any(map(is_number, found)) or tool.names_in(reply)
        if name and (negation_in(reply) or (reading.parent and not is_attempt)):
            return []
        wishes.append(
            replace(wish, asides=(reply, *wish.asides) if name else wish.asides, fresh="")
        )
    return wishes


def _followed_up(standing: list[Wish], before: Turn, request: str) -> list[Wish]:
    """The last request again, with another value. An action is not repeated without asking."""
    wishes = []
    for wish in standing:
        tool = wish.option
        if tool.is_agent:
            if tool.schema is not None and (asks_on(request) or is_question(before.reply)):
                wishes.append(Wish(tool, request, is_clear=True))
        elif is_only_values(tool, request):
            answers = (request, *wish.answers)
            wishes.append(Wish(tool, wish.clause, tool.is_harmless, answers, fresh=request))
    return wishes


def _handed(reading: Reading, turn: Turn) -> list[Wish]:
    """With no word to go by: the only tool for a job that was handed over, or that a value fits."""
    tools, request = [tool for tool in reading.tools if not tool.is_agent], turn.request
    is_first = turn is reading.turns[1]
    is_mine = words(request) & words(f"{reading.name} {reading.description}")
    is_called = is_first and (not reading.name or reading.finish)
    if len(reading.tools) == 1 and (is_called or (is_mine and (is_first or turn.others))):
        fitting = tools
    else:
        fitting = [
            tool
            for tool in tools
            if (tool.takes_notes and tool.named_in(request))
            or (is_first and is_only_values(tool, request))
        ]
    if len(fitting) != 1 or is_yes(request):
        return []
    return [Wish(fitting[0], request, fitting[0].is_harmless, fresh=request)]
