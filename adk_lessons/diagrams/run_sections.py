"""The lists on a saved page: every step, and every request without what it repeats."""

from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from ..steps import Entry, ModelCall, Step
from ..wording import counted
from .labels import Labels
from .markup import callout, code, escaped
from .page import request_id
from .request_view import part_html, request_heading, rows_html

# A repeat that is smaller than both of these is easier to read again than to look up.
_FEWEST_ROWS = 3
_FEWEST_CHARS = 300


class _Stretch(NamedTuple):
    """Neighbouring rows of a history."""

    rows: list[Entry]
    is_repeat: bool


class _Request(NamedTuple):
    number: int  # Of its step.
    history: list[Entry]


def _link(number: int, words: str) -> str:
    return f'<a href="#{request_id(number)}">{words}</a>'


def steps_html(steps: Sequence[Step], labels: Labels) -> str:
    rows = []
    for step in steps:
        row = labels.whole(step)
        if step.model_call:
            row += f"<div>{_link(labels.number(step), 'See its request')}</div>"
        rows.append(f'<div style="margin:8px 0">{row}</div>')
    return f'<div style="max-width:900px">{"".join(rows)}</div>'


def requests_html(steps: Sequence[Step], labels: Labels, with_text: bool) -> str:
    calls = {labels.number(step): step.model_call for step in steps if step.model_call}
    if not calls:
        return ""
    if with_text:
        introduction = (
            "Each LLM request repeats the history. Here, a link replaces what an earlier "
            "request also had. The last request of each agent has its whole history."
        )
    else:
        introduction = "Only sizes are given, since some text is left out."
    blocks = [callout(introduction).html]
    writer = _RequestWriter(calls)
    for number, call in calls.items():
        heading = f"<b>{number}.</b> {request_heading(call, with_legend=not with_text)}"
        body = writer.html(number, call) if with_text else ""
        blocks.append(f'<div class="request" id="{request_id(number)}">{heading}{body}</div>')
    return "\n".join(blocks)


def who_answered(calls: Sequence[ModelCall]) -> Iterator[str]:
    """A sentence for each mock that answered a call."""
    for mock, number in Counter(call.mock for call in calls if call.mock).items():
        which = "every model call"
        if number < len(calls):
            agents = ", ".join(dict.fromkeys(call.agent for call in calls if call.mock == mock))
            which = f"{number:,} of the {len(calls):,} model calls (by {agents})"
        yield f"{mock.capitalize()} answered {which} on this page. It is a mock, not a real model."


def learn_secrets(calls: Sequence[ModelCall]) -> None:
    """A secret that a later request names must also be hidden in all that is written before it."""
    read: set[Entry] = set()
    for call in calls:
        call.mask.learn(call.instruction)
        entry = call.newest
        while entry and entry not in read:
            read.add(entry)
            call.mask.learn(entry.text)
            entry = entry.before


class _RequestWriter:
    """Writes requests in order, so that the page grows only with the text that is new."""

    def __init__(self, calls: dict[int, ModelCall]) -> None:
        self._last = {call.agent: number for number, call in calls.items()}
        self._previous: dict[str, _Request] = {}  # By agent.
        self._first_with: dict[tuple[str, ...], int] = {}  # By an instruction, or a list of tools.

    def html(self, number: int, call: ModelCall) -> str:
        instruction = self._once(number, call, (call.instruction,))
        tools = self._once(number, call, call.tools)
        return (
            part_html(call, "instruction", instruction)
            + part_html(call, "tools", tools)
            + part_html(call, "history", self._history(number, call))
        )

    def _once(self, number: int, call: ModelCall, texts: tuple[str, ...]) -> str:
        if not any(texts):
            return ""
        first = self._first_with.setdefault(texts, number)
        if first != number:
            return f"The same as in {_link(first, f'step {first}')}."
        return "".join(code(call.mask(text)) for text in texts)

    def _history(self, number: int, call: ModelCall) -> str:
        history = call.history
        previous = self._previous.get(call.agent)
        self._previous[call.agent] = _Request(number, history)
        if previous is None or number == self._last[call.agent]:
            return rows_html(call, history)
        link = _link(previous.number, f"step {previous.number}")
        pieces = []
        for rows, is_repeat in _stretches(previous.history, history):
            chars = sum(len(row.text) for row in rows)
            if is_repeat and (len(rows) >= _FEWEST_ROWS or chars >= _FEWEST_CHARS):
                size = escaped(counted(chars, "char"))
                pieces.append(f"<p><i>{size} of history that {link} also had</i></p>")
            else:
                pieces.append(rows_html(call, rows))
        return "".join(pieces)


def _stretches(before: list[Entry], now: list[Entry]) -> Iterator[_Stretch]:
    """Splits a history into what the one before also had, and what it did not."""
    shared = 0
    while shared < min(len(before), len(now)) and before[shared] is now[shared]:
        shared += 1
    yield _Stretch(now[:shared], is_repeat=True)
    # Usually the rest is new. But a callback or a compaction may have cut or edited the start.
    rest = now[shared:]
    old = [(row.role, row.text) for row in before[shared:]]
    new = [(row.role, row.text) for row in rest]
    for change, _, _, start, end in SequenceMatcher(None, old, new).get_opcodes():
        yield _Stretch(rest[start:end], is_repeat=change == "equal")
