"""predict: a question before a run, judged after it."""

from collections.abc import Sequence
from functools import cache

import ipywidgets as w

from ..diagrams.live import show
from ..diagrams.markup import BAD, GOOD, NEUTRAL, View, callout, escaped, not_judged
from ..errors import briefly
from ..steps import ModelCall
from ..tracing.trace import Trace
from .panel import Panel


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

    def reveal(self, answer: object, *runs: Trace | ModelCall, needs: str = "") -> View:
        """Compares the choice with `answer`, which the cell reads from the `runs`.

        `needs` names the agent or tool without which a trace does not bear on the question.
        """
        if any(run.gave_up for run in runs):
            return not_judged(self._question)
        for steps in (run.steps for run in runs if needs and isinstance(run, Trace)):
            if not any(needs in (step.sender, step.receiver) for step in steps):
                why = f"this run never got to {needs}. Try a message that is meant for it."
                return callout(f"{self._question}\nNothing is judged: {why}")
        said = ("yes" if answer else "no") if isinstance(answer, bool) else str(answer)
        if said not in self._choice.options:
            return callout(
                f"{self._question}\nThe trace says: {said}. That is none of this question's "
                "options, so nothing is judged. If this cell belongs to another question, run "
                "that one's cell again."
            )
        if self._answer is None:
            self._guess = self._choice.value
        self._answer = said
        self._update()
        return self._judged(f"{self._question}\n")

    def _judged(self, heading: str = "") -> View:
        text = f"{heading}The trace says: {self._answer}."
        if self.is_right is None:
            late = " A choice that is made after the answer is not judged."
            return callout(text + late * (self._choice.value is not None), NEUTRAL)
        if self.is_right:
            return callout(f"{text} You predicted it.", GOOD)
        return callout(f"{text} You predicted: {self._guess}.", BAD)

    def _update(self, _: object = None) -> None:
        if self._choice.value is not None:
            waiting = callout("Noted. Go on with Shift+Enter.")
            self._verdict.value = (waiting if self._answer is None else self._judged()).html


# A click makes its cell the active one, so Shift+Enter asks again. The choice must outlast that.
_prediction = cache(Prediction)


def predict(question: str, options: Sequence[object]) -> Prediction:
    """Asks now. After the run, call `.reveal(...)` with what the trace says."""
    if isinstance(options, str):
        raise briefly(TypeError('Give the options as a list, such as ["yes", "no"].'))
    prediction = _prediction(question, tuple(map(str, options)))
    prediction.ask()
    return prediction
