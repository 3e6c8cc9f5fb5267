"""Runs one exercise, and shows the verdict. A learner's mistake never becomes a traceback."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from google.adk.agents import BaseAgent

from ..conversation import Conversation
from ..diagrams.live import in_notebook
from ..exercises import give_verdict, give_verdict_without_reason, stopped_by, swallowed_error
from ..team.links import namesakes, root_of
from ..tracing.trace import Trace
from ..wording import listed
from .player import Player
from .travel_log import travel
from .turn import NotYet
from .visit import Visit


class Attempt:
    """What the learner gave to `check`, and the conversations that were held with it."""

    def __init__(self, given: Any) -> None:
        self.given = given
        self.traces: list[Trace] = []
        self.visit: Visit | None = None  # The latest. None if its team could not be built.

    def new_visit(self, player: type[Player] = Player) -> Visit:
        self.visit = None
        team = self.given() if callable(self.given) else self.given
        root_of(team, "The check")
        chat = Conversation(team, offline=player.replaces_real_models)
        self.traces.append(chat.trace)
        self.visit = Visit(chat, player, is_first=len(self.traces) == 1)
        return self.visit


@dataclass(frozen=True)
class Exercise:
    # It takes an Attempt, and raises NotYet. It may return text to show after "Passed".
    judge: Callable[..., Awaitable[str | None]]
    folds_picture: bool = True
    expects_errors: bool = False
    hides_reason: bool = False  # The learner must find it in the picture.
    new_name: str = ""  # For a rewritten exercise: older lessons keep the old name and solution.
    solution_file: str = ""  # If it is not solutions/NAME.py.

    @property
    def solution(self) -> str:
        return self.solution_file or f"solutions/{self.name}.py"

    @property
    def name(self) -> str:
        return self.new_name or self.judge.__name__


async def run_exercise(exercise: Exercise, given: object, demands: dict[str, bool]) -> None:
    attempt = Attempt(given)
    hint: str | None = None
    summary = None
    try:
        summary = await exercise.judge(attempt, **demands)
        trace: Trace | None = attempt.traces[0]
    except NotYet as unmet:
        hint = _shared_name(attempt.visit) or str(unmet)
        trace = unmet.trace
        if trace and not exercise.expects_errors:
            hint = swallowed_error(trace) or hint
    except Exception as error:
        trace = attempt.visit.chat.trace if attempt.visit else None
        hint = stopped_by(error, trace)
        if trace and (sent := [f'"{step.text}"' for step in trace.of_kind("message")]):
            hint += f"\nIn this conversation, the check sent {listed(sent)}"
    solution = Path(travel().__file__).parent / exercise.solution
    if exercise.hides_reason and in_notebook() and trace and trace.steps:
        give_verdict_without_reason(hint, trace, solution)
    else:
        give_verdict(hint, trace, solution, folded=exercise.folds_picture, summary=summary)


def _shared_name(visit: Visit | None) -> str:
    """A check knows agents by name, so any other reason that it gave could be false."""
    team = visit.team if visit else []
    if names := namesakes([node for node in team if isinstance(node, BaseAgent)]):
        return f"More than one agent is named {min(names)}. Give each agent a different name."
    return ""
