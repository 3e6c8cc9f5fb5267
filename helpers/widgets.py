"""Small widgets: a prediction, a slider and a playground. None of them holds up Run All."""

import asyncio
import base64
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import ipywidgets as w

from .conversation import Conversation
from .diagram import to_svg
from .errors import describe
from .live import show, throttled
from .trace import Trace
from .views import BAD, GOOD, NEUTRAL, View, callout, code, end_pinned, escaped

MECHANISMS = ("sub_agents", "AgentTool", "single_turn", "task")


class Panel:
    """A widget, with a line of text for readers who have no kernel."""

    def __init__(self, widget: w.Widget, caption: str) -> None:
        self.widget, self.caption = widget, caption

    def _repr_mimebundle_(self, **options: object) -> dict[str, Any]:
        return {**self.widget._repr_mimebundle_(**options), "text/plain": self.caption}


def markup(render: Callable[[], str]) -> str:
    """Jupyter hides what a widget's callback raises, so an error takes the content's place."""
    try:
        return f'<div style="line-height:1.5">{render()}</div>'
    except Exception as error:
        return callout(describe(error), BAD).html


def picture(mermaid: str, height: int) -> str:
    """A diagram in a box that stays scrolled to the newest step."""
    svg = to_svg(mermaid)
    source = f"data:image/svg+xml;base64,{base64.b64encode((svg or '').encode()).decode()}"
    image = f'<img alt="Sequence diagram" style="max-width:100%" src="{source}">'
    return end_pinned(image if svg else code(mermaid), height)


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


def slider(label: str, views: Mapping[Any, Any]) -> Panel:
    """Slides through views (charts, tables or model calls), given by the value to show."""
    if not views:
        raise ValueError("slider needs at least one view, as {value: view}.")
    control = w.SelectionSlider(description=label, options=list(views))
    body = w.HTML()

    def update(_: object = None) -> None:
        body.value = markup(lambda: views[control.value]._repr_html_())

    control.observe(update, "value")
    update()
    return Panel(w.VBox([control, body]), f"[Slider for {label}: run this cell to use it.]")


class _Playground:
    def __init__(self, make_team: Callable[[str], Any]) -> None:
        self.make_team = make_team
        self.chat: Conversation | None = None
        self.running: asyncio.Task[None] | None = None
        self.mechanism = w.ToggleButtons(options=MECHANISMS)
        self.text = w.Text(placeholder="Type a message", layout={"flex": "1"})
        self.send = w.Button(description="Send", button_style="primary")
        reset = w.Button(description="Reset")
        self.problem, self.status, self.diagram = w.HTML(), w.HTML(), w.HTML()
        controls = w.HBox([self.text, self.send, reset])
        self.box = w.VBox([self.mechanism, controls, self.problem, self.status, self.diagram])
        self.mechanism.observe(self.reset, "value")
        reset.on_click(self.reset)
        self.send.on_click(self.submit)
        self.text.on_msg(self.submit)  # The one message that a Text sends is for Enter.
        self.reset()

    def reset(self, _: object = None) -> None:
        if self.running:
            self.running.get_loop().call_soon_threadsafe(self.running.cancel)
        self.chat, self.running, self.problem.value = None, None, ""
        try:
            self.chat = Conversation(self.make_team(self.mechanism.value))
        except Exception as error:
            self.problem.value = callout(
                f"The team could not be built. {describe(error)}", BAD
            ).html
        self.redraw()

    def submit(self, *_: object) -> None:
        message = self.text.value
        if self.chat and message.strip() and not self.running:
            # Emptied at once, so the second half of a double click has nothing to send.
            self.text.value = self.problem.value = ""
            self.running = asyncio.ensure_future(self.say(self.chat, message))
            self.send.disabled = True

    async def say(self, chat: Conversation, message: str) -> None:
        problem = ""
        try:
            with throttled(self.redraw, chat.plugin.watchers):
                await chat.say(message, draw=False)
        except Exception as error:
            problem = callout(describe(error), BAD).html
        if chat is self.chat:  # Not reset meanwhile.
            self.running, self.problem.value = None, problem
            self.redraw()

    def redraw(self) -> int:
        trace = self.chat.trace if self.chat else Trace()
        lines = [f"Messages: {trace.last_turn}. Cost so far: {trace.cost}."]
        replies = (step for step in trace.of_kind("reply") if step.turn == trace.last_turn)
        lines += [f"{step.sender}: {step.text}" for step in replies]
        self.status.value = markup(lambda: callout("\n".join(lines)).html)
        self.diagram.value = markup(lambda: picture(trace.to_mermaid(), 520) if trace.steps else "")
        self.send.disabled = self.chat is None or self.running is not None
        return len(trace.steps)


def playground(make_team: Callable[[str], Any]) -> Panel:
    """A chat box. `make_team` gets the chosen mechanism's name and returns the root agent."""
    return Panel(_Playground(make_team).box, "[Playground: run this cell to use it.]")
