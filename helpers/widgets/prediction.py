"""predict: a question before a run, judged after it."""

from collections.abc import Sequence

import ipywidgets as w

from ..diagrams.live import show
from ..diagrams.markup import BAD, GOOD, NEUTRAL, View, callout, escaped
from .panel import Panel


class Prediction:
    def __init__(self, question: str, options: Sequence[object]) -> None:
        self._answer: str | None = None
        self._choice = w.RadioButtons(options=[str(option) for option in options], value=None)
        self._choice.layout.width = "auto"
        self._choice.observe(self._update, "value")
        self._verdict = w.HTML()
        heading = w.HTML(f"<b>Predict:</b> {escaped(question)}")
        caption = f"Predict: {question} ({' / '.join(self._choice.options)})"
        self.panel = Panel(w.VBox([heading, self._choice, self._verdict]), caption)

    def reveal(self, answer: object) -> View:
        """Compares the choice with `answer`, which the cell reads from a trace."""
        is_flag = isinstance(answer, bool)
        self._answer = ("yes" if answer else "no") if is_flag else str(answer)
        self._update()
        return self._judged()

    def _judged(self) -> View:
        guess, text = self._choice.value, f"The trace says: {self._answer}."
        if guess is None:
            return callout(text, NEUTRAL)
        if guess == self._answer:
            return callout(f"{text} You predicted it.", GOOD)
        return callout(f"{text} You predicted: {guess}.", BAD)

    def _update(self, _: object = None) -> None:
        if self._choice.value is not None:
            waiting = callout("Noted. Now run the next cell.")
            self._verdict.value = (waiting if self._answer is None else self._judged()).html


def predict(question: str, options: Sequence[object]) -> Prediction:
    """Asks now. After the run, call `.reveal(...)` with what the trace says."""
    prediction = Prediction(question, options)
    show(prediction.panel)
    return prediction
