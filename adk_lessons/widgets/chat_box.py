"""A chat box beside the diagram of its conversation: the playground, and be_the_model."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import ipywidgets as w
from google.adk.apps import App
from google.adk.models import LlmRequest, LlmResponse
from google.adk.workflow import BaseNode

from ..conversation import Conversation
from ..diagrams.live import throttled
from ..diagrams.markup import BAD, callout
from ..diagrams.sequence import HALF_ROOM, ROOM, lanes_of
from ..errors import describe
from ..models.hosted import announcer
from ..models.offline.model import reviewer
from ..models.offline.steering import destinations
from ..steps import OUTPUT, Step
from ..team.links import root_of
from ..tracing.trace import NOTEBOOK_LIMIT, Trace
from .keyboard import with_keyboard_guard
from .model_seat import ModelSeat, reason_for_giving_up
from .panel import GONE, SHOWN, Panel, button, picture, rendered, text_line

MECHANISMS = ("sub_agents", "AgentTool", "single_turn", "task")


def _last_replies(trace: Trace) -> list[Step]:
    replies = trace.of_kind("reply")
    return [step for step in replies if step.turn == trace.last_turn and step.via != OUTPUT]


class _ChatBox:
    """The learner answers the calls that the offline model cannot, or with `plays_all` each one."""

    def __init__(self, new_chat: Callable[[], Conversation], plays_all: bool) -> None:
        self.new_chat = new_chat
        self.plays_all = plays_all
        self.chat: Conversation | None = None
        self.running: asyncio.Task[None] | None = None
        hint = "As the user, type a message" if plays_all else "Type a message"
        self.text = text_line(self.submit, placeholder=hint, layout={"flex": "1"})
        self.target = w.Dropdown(description="Send to", layout={"width": "auto"})
        self.target.layout.display = GONE if plays_all else SHOWN
        self.send = button("Send", self.submit, button_style="primary")
        self.verdicts = w.HBox(
            [
                button("Approve", lambda: self.confirm(True)),
                button("Refuse", lambda: self.confirm(False)),
            ]
        )
        self.problem = w.HTML()
        self.status = w.HTML()
        self.diagram = w.HTML()
        self.panes = w.HBox(layout={"flex_flow": "row wrap"})
        controls = w.HBox([self.text, self.target, self.send, button("Reset", self.reset)])
        self.rows = [controls, self.status, self.problem, self.verdicts, self.panes]
        self.start_chat()

    @property
    def trace(self) -> Trace:
        return self.chat.trace if self.chat else Trace()

    def reset(self, _: object = None) -> None:
        if self.running:
            self.running.get_loop().call_soon_threadsafe(self.running.cancel)
        self.start_chat()
        self.text.focus()

    def start_chat(self) -> None:
        self.chat = None
        self.running = None
        self.problem.value = ""
        try:
            self.chat = self.new_chat()
        except Exception as error:
            self.problem.value = callout(
                f"The team could not be built. {describe(error)}", BAD
            ).html
        root = self.chat.app.root_agent if self.chat else None
        names = destinations(root) if root else []
        self.target.options = [("the model's choice", ""), *((name, name) for name in names)]
        self.target.index = 0
        self.seat = ModelSeat(self.trace.mask)
        self.panes.children = [self.seat.widget, self.diagram]
        self.redraw()

    def submit(self) -> None:
        if self.chat and (message := self.text.value).strip() and not self.running:
            self.text.value = ""  # At once, so the second half of a double click sends nothing.
            self.start(self.chat.say(message, draw=False, to=self.target.value or None))

    def confirm(self, is_approved: bool) -> None:
        if self.chat and not self.running:
            self.start(self.chat.confirm(is_approved, draw=False))

    def start(self, turn: Awaitable[None]) -> None:
        self.running = asyncio.ensure_future(self.play(turn))
        self.problem.value = ""
        self.text.focus()  # The button that was clicked is about to be disabled or hidden.
        self.send.disabled = True

    async def play(self, turn: Awaitable[None]) -> None:
        chat = self.chat
        assert chat is not None
        seat = self.seat
        one_at_a_time = asyncio.Lock()
        problem = ""
        form_took_focus = False

        async def review(request: LlmRequest, offline: LlmResponse) -> LlmResponse:
            nonlocal form_took_focus
            why = "" if self.plays_all else reason_for_giving_up(offline)
            if not (self.plays_all or why):
                return offline
            async with one_at_a_time:  # Agents that run side by side ask at the same moment.
                answer = seat.ask(request, offline, why)
                self.redraw()
                seat.focus()  # After the redraw, which moves the form.
                form_took_focus = True
                return await answer

        reviewer.set(review)
        announcer.set(lambda line: self.problem.set_trait("value", callout(line).html))
        try:
            with throttled(self.redraw, lambda: chat.trace.steps, chat.plugin.watchers):
                await turn
        except Exception as error:
            problem = callout(chat.trace.mask(describe(error)), BAD).html
        if chat is self.chat:  # Not reset meanwhile.
            if not any(step.text.endswith(("?", "？")) for step in _last_replies(chat.trace)):
                self.target.index = 0  # The choice holds only for the answers to its questions.
            self.running = None
            self.problem.value = problem
            self.redraw()
            if form_took_focus:  # Otherwise it is still there, or the learner has moved on.
                self.text.focus()

    def summary(self) -> str:
        trace = self.trace
        lines = [f"Messages: {trace.last_turn}. Cost so far: {trace.cost}."]
        if self.plays_all and trace.steps and not self.running:
            asked = ", ".join(call.agent for call in trace.turns(-1).model_calls) or "nobody"
            lines = [f"The turn is over. The model calls were for: {asked}."]
        return "\n".join(
            [*lines, *(f"{s.sender}: {trace.mask(s.text)}" for s in _last_replies(trace))]
        )

    def redraw(self) -> None:
        trace = self.trace
        is_narrow = self.seat.is_waiting or bool(self.plays_all and self.running)

        def diagram() -> str:
            mermaid = trace.drawn(NOTEBOOK_LIMIT, room=HALF_ROOM if is_narrow else ROOM)
            return picture(mermaid, 460) + trace.full_text().html if trace.steps else ""

        self.status.value = "" if is_narrow else rendered(lambda: callout(self.summary()).html)
        # With many lanes the diagram goes below the form, and stays readable.
        width = max(440, 120 * len(lanes_of(trace.steps)))
        self.diagram.layout = {"flex": f"1 1 {width}px", "min_width": "0"}
        self.diagram.value = rendered(diagram)
        self.send.disabled = self.chat is None or self.running is not None
        self.text.disabled = self.seat.is_waiting
        is_asking = self.chat and not self.running and self.chat.awaits_confirmation
        self.verdicts.layout.display = SHOWN if is_asking else GONE


def playground(make_team: Callable[[str], Any]) -> Panel:
    """A chat box. `make_team` gets the chosen mechanism's name and returns the root agent."""
    mechanism = w.ToggleButtons(options=MECHANISMS)
    box = _ChatBox(lambda: Conversation(make_team(mechanism.value)), plays_all=False)
    mechanism.observe(box.reset, "value")
    widget = with_keyboard_guard([mechanism, *box.rows])
    return Panel(widget, "[Playground: run this cell to use it.]")


def be_the_model(root_agent: BaseNode | App) -> Panel:
    """A chat box in which you answer every model call. No model is called; tools run for real."""
    root_of(root_agent, "be_the_model")
    box = _ChatBox(lambda: Conversation(root_agent, offline=True), plays_all=True)
    return Panel(with_keyboard_guard(box.rows), "[Be the model: run this cell to use it.]")
