"""Trace: one conversation's steps and model calls, and how it shows itself."""

from __future__ import annotations

import warnings
from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

from ..diagrams import sequence
from ..diagrams.export import check_suffix, save_diagram, write_whole
from ..diagrams.forks import from_top_to_bottom
from ..diagrams.kinds import KINDS
from ..diagrams.labels import Labels
from ..diagrams.markup import View
from ..diagrams.page import page
from ..diagrams.render import Diagram
from ..diagrams.run_sections import learn_secrets, requests_html, steps_html, who_answered
from ..errors import briefly, nearest
from ..masking import Mask
from ..steps import OUTPUT, RAN_ELSEWHERE, USER, ModelCall, Step
from ..wording import counted, size_text
from .costs import Cost, Costs, cost_of, total

MERMAID_LIMIT = 50_000  # Characters. Mermaid's default settings refuse a longer text.
NOTEBOOK_LIMIT = 20_000  # A longer one is slow to draw, and too tall to read.
_SUMMARIES = "(compaction)"


def _warn(message: str) -> None:
    """Empty results would let a test with a typo pass, and raising would break released callers."""
    warnings.warn(message, stacklevel=3)


def _kinds(hide: Iterable[str]) -> set[str]:
    hidden = {hide} if isinstance(hide, str) else set(hide)
    if unknown := sorted(hidden - set(KINDS)):
        raise briefly(ValueError(f"Cannot hide {unknown[0]!r}. {nearest(unknown[0], KINDS)}"))
    return hidden


@dataclass(repr=False)
class Trace:
    steps: list[Step] = field(default_factory=list)
    next_agents: dict[int, str] = field(default_factory=dict)  # By the turn that has ended.
    notes: list[str] = field(default_factory=list)  # What a reader must know; drawn on top.
    from_file: bool = False
    first_agent: str = ""  # Of the whole conversation, when this is a part of it.
    next_turn_depends: dict[int, str] = field(default_factory=dict)  # After a pause: on what.
    team: frozenset[str] = frozenset()  # The agents' names, as far as they are known.
    whole: tuple[Step, ...] = ()  # All steps of the conversation, when this is a part of it.
    mask: Mask = field(default_factory=Mask, compare=False)  # Hides its secrets in what is shown.
    root: str = ""  # The root agent's name. A file does not give it.

    @property
    def model_calls(self) -> list[ModelCall]:
        """The recorded requests. They are all that were made only if `complete`."""
        return [step.model_call for step in self.steps if step.model_call]

    @property
    def complete(self) -> bool:
        return not self.from_file and not self.of_kind("not_recorded")

    @property
    def chars(self) -> int | None:
        """Characters sent to models in all, or None if some requests were not recorded."""
        return sum(call.chars for call in self.model_calls) if self.complete else None

    @property
    def cost(self) -> str:
        calls, chars = self.model_calls, self.chars
        if chars is None:
            known = f"{len(calls)} recorded, others " if calls else ""
            return f"model calls: {known}not recorded"
        tokens = total(call.tokens for call in calls)
        return f"{counted(len(calls), 'model call')}, {size_text(chars, tokens)}"

    @property
    def gave_up(self) -> bool:
        """Whether the offline model could not decide at some call. Such a run proves nothing."""
        return any(call.gave_up for call in self.model_calls)

    @property
    def last_turn(self) -> int:
        return self.steps[-1].turn if self.steps else 0

    @property
    def next_agent(self) -> str | None:
        """Who takes the next message, or None if that is not known."""
        return self.next_agents.get(self.last_turn) or None

    @property
    def speaker(self) -> str | None:
        """Who gave the last reply of the last turn, or None if nobody replied."""
        replies = [s for s in self.of_kind("reply") if s.turn == self.last_turn and s.via != OUTPUT]
        return replies[-1].sender if replies else None

    def of_kind(self, *kinds: str) -> list[Step]:
        for kind in kinds:
            if kind not in KINDS:
                _warn(f"No step is of the kind {kind!r}. {nearest(kind, KINDS)}")
        return [step for step in self.steps if step.kind in kinds]

    def by_agent(self) -> Costs:
        """Model calls, characters, tokens and seconds for each agent."""
        unseen = {s.sender for s in self.of_kind("not_recorded") if s.text != RAN_ELSEWHERE}
        stored_turns = {s.turn for s in self.of_kind("not_recorded") if s.text == RAN_ELSEWHERE}
        unseen |= {step.sender for step in self.steps if step.turn in stored_turns} - {USER}
        costs = Costs()
        for agent in sequence.lanes_of(self.steps):
            calls = [call for call in self.model_calls if call.agent == agent]
            if agent in unseen or (self.from_file and agent != USER):
                costs[_SUMMARIES if agent == USER else agent] = Cost()
            elif calls:
                costs[agent] = cost_of(calls)
        return costs

    def sent_to(self, agent: str, index: int = -1) -> ModelCall:
        """An agent's last request (or, with 0, its first). It is empty if nothing was sent."""
        calls = [call for call in self.model_calls if call.agent == agent]
        if agent and not calls and agent not in (known := self._agents()):
            _warn(f"This trace has no agent named {agent!r}. {nearest(agent, known)}")
        if not calls and not self.complete:
            advice = "Trace a live run with TracePlugin."
            raise briefly(LookupError(f"What {agent} received is not recorded. {advice}"))
        if calls and not -len(calls) <= index < len(calls):
            made = f"{agent} made {counted(len(calls), 'model call')}, counted from 0"
            raise briefly(IndexError(f"There is no LLM request {index}: {made}."))
        return calls[index] if calls else ModelCall(agent)

    def turns(self, first: int, last: int | None = None) -> Trace:
        """One turn, or the turns from `first` to `last`. They count from 1; -1 is the latest."""
        last = first if last is None else last
        if not (isinstance(first, int) and isinstance(last, int)):
            raise briefly(TypeError("Give turns by their numbers, as in turns(2) or turns(2, 4)."))
        if self.steps:
            first, last = (self.last_turn if n == -1 else n for n in (first, last))
        if not 1 <= first <= min(last, self.last_turn):
            asked = f"turn {first}" if first == last else f"turns {first} to {last}"
            has = f"turns 1 to {self.last_turn}" if self.steps else "no turns yet"
            raise briefly(ValueError(f"Cannot show {asked}: this trace has {has}."))
        steps = [step for step in self.steps if first <= step.turn <= last]
        agents = (lane for lane in sequence.lanes_of([self.steps[0]]) if lane != USER)
        first_agent = self.first_agent or next(agents, "")
        return replace(
            self,
            steps=steps,
            next_agents=dict(self.next_agents),
            notes=list(self.notes),
            first_agent=first_agent,
            next_turn_depends=dict(self.next_turn_depends),
            whole=self.whole or tuple(self.steps),
        )

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def to_mermaid(
        self, max_chars: int | None = MERMAID_LIMIT, hide: Iterable[str] = (), text: bool = True
    ) -> str:
        """The diagram. If it would pass `max_chars`, it keeps the latest steps and says so.

        `hide` names kinds of step to leave out. With no `text`, only the structure is drawn.
        """
        return self.drawn(max_chars, hide, text)

    def drawn(
        self,
        max_chars: int | None = MERMAID_LIMIT,
        hide: Iterable[str] = (),
        text: bool = True,
        room: int = sequence.ROOM,
    ) -> str:
        """`to_mermaid`, for a picture that has `room` pixels of width."""
        hidden = _kinds(hide)
        shown = [step for step in self.steps if step.kind not in hidden]
        labels, count = self.labels(text, hidden), len(shown)
        remarks = self._remarks(text)
        kept = count
        while True:
            steps, notes = shown[count - kept :], remarks if count else ["No steps yet."]
            if kept < count:
                cut = f"Too big to draw: the first {count - kept:,} of {count:,} steps are cut."
                notes = [*notes, f"{cut}\nChoose turns with trace.turns(first, last) or --turns."]
            lanes = sequence.lanes_of(steps)
            if self.first_agent:  # An idle parent keeps its lane, to show that it is idle.
                lanes = list(dict.fromkeys([USER, self.first_agent, *lanes]))
            footers = self._footers(steps[0].turn) if steps else {}
            mermaid = sequence.draw(steps, lanes, footers, notes, labels, room=room)
            if max_chars is None or len(mermaid) <= max_chars or not kept:
                return mermaid
            kept = int(kept * 0.9 * max_chars / len(mermaid))

    def labels(self, text: bool = True, hide: Container[str] = ()) -> Labels:
        self.mask.learn(*(step.text for step in self.whole))
        return Labels(self.steps, self.mask, text, hide)

    def full_text(self) -> View:
        """The steps, each whole, in a list that opens."""
        return self.labels().full_text(self.steps)

    def save(self, path: str | Path, hide: Iterable[str] = (), text: bool = True) -> None:
        """Writes the diagram as .svg, .mmd or .md, or the whole run as one .html page."""
        hidden = _kinds(hide)
        if check_suffix(Path(path), is_a_run=True) == ".html":
            write_whole(Path(path), self._page(hidden, text).encode("utf-8"))
        else:
            save_diagram(self.to_mermaid(hide=hidden, text=text), Path(path))

    def _remarks(self, text: bool) -> list[str]:
        # A file's own notes name sessions, whose ids may be personal.
        return [note for note in self.notes if text or not note.startswith("Session ")]

    def _title(self) -> str:
        if self.root:
            return f"A run of {self.root}"
        agents = [lane for lane in sequence.lanes_of(self.whole or self.steps) if lane != USER]
        return f"A session that starts with {agents[0]}" if agents else "An ADK run"

    def _page(self, hidden: set[str], text: bool) -> str:
        learn_secrets(self.model_calls)
        shown = list(from_top_to_bottom(step for step in self.steps if step.kind not in hidden))
        labels = self.labels(text, hidden)
        # A request repeats the other steps' words, in forms that cannot all be picked out.
        is_whole = text and not any(step.text for step in self.steps if step.kind in hidden)
        sections = {
            "Cost by agent": self.by_agent()._repr_html_(),
            "Steps": steps_html(shown, labels),
            "What each model call received": requests_html(shown, labels, is_whole),
        }
        remarks = [*who_answered(self.model_calls), *self._remarks(text)]
        mermaid = replace(self, notes=[]).to_mermaid(hide=hidden, text=text)
        return page(self._title(), remarks, mermaid, sections)

    def _agents(self) -> list[str]:
        return sorted(self.team | set(sequence.lanes_of(self.whole or self.steps)) - {USER})

    def _footers(self, first_turn: int) -> dict[int, list[str]]:
        footers = {}
        for turn, steps in groupby(self.steps, lambda step: step.turn):
            if turn >= first_turn and turn in self.next_agents:
                cost = [] if self.from_file else [Trace(list(steps)).cost]
                unknown = "not recorded" if self.from_file else "not known"
                taker = self.next_agents[turn] or self.next_turn_depends.get(turn, unknown)
                footers[turn] = [*cost, f"next turn: {taker}"]
        return footers

    def __repr__(self) -> str:
        return f"<Trace: {counted(len(self.steps), 'step')}, {self.cost}>"

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        picture = Diagram(self.to_mermaid(NOTEBOOK_LIMIT))
        return {**picture._repr_mimebundle_(), "text/plain": repr(self)}

    def _ipython_display_(self) -> None:
        from IPython.display import display

        # Two outputs, because JupyterLab would show only the HTML of one that had both.
        display(self._repr_mimebundle_(), raw=True)
        if self.steps:
            display(self.full_text())
