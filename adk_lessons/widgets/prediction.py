"""predict: a question before a run, judged after it."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Protocol

import ipywidgets as w

from ..diagrams.live import show
from ..diagrams.markup import BAD, GOOD, NEUTRAL, View, callout, escaped, not_judged
from ..errors import briefly
from ..steps import GAVE_UP, STAND_IN, ModelCall
from ..tracing.trace import Trace
from .panel import Panel

# What a function that runs a team can return in place of an answer.
NO_ANSWER = "the offline model gave up"


class _Tracer(Protocol):
    """The Tracer of the `helpers` package, which this package must not import."""

    @property
    def arrows(self) -> Sequence[Any]: ...  # Each has kind, sender, receiver and text.


_Run = Trace | ModelCall | _Tracer | list[Any]  # The list is of ADK's events.


def _gave_up(run: _Run) -> bool:
    if isinstance(run, Trace | ModelCall):
        return run.gave_up
    if isinstance(run, list):
        return any(GAVE_UP in (event.custom_metadata or {}) for event in run)
    return any(STAND_IN in arrow.text for arrow in run.arrows if arrow.kind != "message")


def _never_reached(run: _Run, name: str) -> bool:
    """Whether the agent or tool with this name took no part in a run."""
    if isinstance(run, ModelCall | list):
        return False
    if isinstance(run, Trace):
        return not any(name in (step.sender, step.receiver) for step in run.steps)
    tools = [arrow.text for arrow in run.arrows if arrow.kind == "tool_call"]
    return name not in tools and not any(name == arrow.receiver for arrow in run.arrows)


def _as_option(answer: object) -> str:
    if isinstance(answer, bool):
        return "yes" if answer else "no"
    return str(answer)


class Prediction:
    def __init__(self, question: str, options: tuple[str, ...]) -> None:
        self._question = question
        self._answer: str | None = None
        self._guess: str | None = None  # The choice at the moment when an answer was first shown.
        self._choice = w.RadioButtons(options=options, value=None)
        self._choice.layout.width = "auto"
        self._choice.observe(self._update, "value")
        self._verdict = w.HTML()
        heading = w.HTML(f"<b>Predict:</b> {escaped(question)}")
        caption = f"Predict: {question} ({' / '.join(options)})"
        self.panel = Panel(w.VBox([heading, self._choice, self._verdict]), caption)

    def ask(self) -> None:
        """Shows the question, with the choice that was made so far."""
        self._update()
        show(self.panel)

    @property
    def is_right(self) -> bool | None:
        """None if nothing was predicted before the answer was shown."""
        return None if self._guess is None else self._guess == self._answer

    @property
    def is_revealed(self) -> bool:
        return self._answer is not None

    def reveal(self, answer: object, *runs: _Run, needs: str = "") -> View:
        """Compares the choice with `answer`, which the cell reads from the `runs`.

        `needs` names an agent or tool. A run that never reached it is not judged.
        """
        if answer == NO_ANSWER or any(_gave_up(run) for run in runs):
            return not_judged(self._question)
        if any(getattr(run, "not_understood", "") for run in runs):
            return self._not_judged("the tracer stopped before the end of this run.")
        if any(isinstance(run, ModelCall) and not run.chars for run in runs):
            return self._not_judged("that agent made no model call in this run.")
        if needs and any(_never_reached(run, needs) for run in runs):
            return self._not_judged(
                f"this run never got to {needs}. Try a message that is meant for it."
            )
        said = _as_option(answer)
        if said not in self._choice.options:
            return self._not_judged(
                f"the answer from this run ({said}) is not one of the options. "
                "If this cell belongs to another question, run the cell of that question again."
            )
        if self._answer is None:
            self._guess = self._choice.value
        self._answer = said
        self._update()
        return self._judged(f"{self._question}\n")

    def _not_judged(self, reason: str) -> View:
        return callout(f"{self._question}\nNothing is judged, because {reason}")

    def _judged(self, heading: str = "") -> View:
        text = f"{heading}The answer is: {self._answer}."
        if self.is_right:
            return callout(f"{text} You predicted it correctly.", GOOD)
        if self._guess is not None:
            return callout(f"{text} You predicted: {self._guess}.", BAD)
        if self._choice.value is not None:
            text += " You chose after the answer was shown, so your choice does not count."
        return callout(text, NEUTRAL)

    def _update(self, _: object = None) -> None:
        if self._choice.value is not None:
            waiting = callout("Noted. Press Shift+Enter to continue.")
            self._verdict.value = (waiting if self._answer is None else self._judged()).html


# A click makes its cell the active one, so Shift+Enter asks again. The choice must be kept.
_prediction = cache(Prediction)


def predict(question: str, options: Sequence[object]) -> Prediction:
    """Asks now. After the run, call `.reveal(...)` with the answer from that run."""
    if isinstance(options, str):
        raise briefly(TypeError('Give the options as a list, such as ["yes", "no"].'))
    prediction = _prediction(question, tuple(map(str, options)))
    prediction.ask()
    return prediction
