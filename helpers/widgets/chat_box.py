"""playground: a chat box beside the diagram of its conversation."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

import ipywidgets as w

from ..conversation import Conversation
from ..diagrams.live import throttled
from ..diagrams.markup import BAD, callout
from ..errors import describe
from ..models.hosted import announcer
from ..models.offline.steering import destinations
from ..steps import Step
from ..tracing.trace import Trace
from .panel import Panel, picture, rendered

MECHANISMS = ("sub_agents", "AgentTool", "single_turn", "task")
_SETTLE_SECONDS, _ENTER_SECONDS = 0.4, 2.0


def _last_replies(trace: Trace) -> list[Step]:
    return [step for step in trace.of_kind("reply") if step.turn == trace.last_turn]


class _Playground:
    def __init__(self, make_team: Callable[[str], Any]) -> None:
        self.make_team = make_team
        self.chat: Conversation | None = None
        self.entered_at = -_ENTER_SECONDS
        self.running: asyncio.Task[None] | None = None
        self.mechanism = w.ToggleButtons(options=MECHANISMS)
        self.text = w.Text(placeholder="Type a message", layout={"flex": "1"})
        # Whole messages only: sent key by key, the last keys can arrive after Enter does.
        self.text.continuous_update = False
        self.target = w.Dropdown(description="Send to", layout={"width": "auto"})
        self.send = w.Button(description="Send", button_style="primary")
        reset = w.Button(description="Reset")
        self.problem, self.status, self.diagram = w.HTML(), w.HTML(), w.HTML()
        controls = w.HBox([self.text, self.target, self.send, reset])
        self.box = w.VBox([self.mechanism, controls, self.status, self.problem, self.diagram])
        self.mechanism.observe(self.reset, "value")
        reset.on_click(self.reset)
        self.send.on_click(self.submit)
        self.text.observe(self.text_arrived, "value")
        self.text.on_msg(self.enter)  # The one message that a Text sends is for Enter.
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
        root = self.chat.app.root_agent if self.chat else None
        names = destinations(root) if root else []
        self.target.options = [("the model's choice", ""), *((name, name) for name in names)]
        self.target.index = 0
        self.redraw()

    def enter(self, *_: object) -> None:
        """Enter comes just before the text, unless the box has not changed since it lost focus."""
        self.entered_at = time.monotonic()
        if self.text.value:
            asyncio.get_running_loop().call_later(_SETTLE_SECONDS, self.text_arrived)

    def text_arrived(self, _: object = None) -> None:
        if time.monotonic() - self.entered_at < _ENTER_SECONDS:
            self.entered_at = -_ENTER_SECONDS
            asyncio.get_running_loop().call_soon(self.submit)  # Once the box has taken the text.

    def submit(self, *_: object) -> None:
        message = self.text.value
        if self.chat and message.strip() and not self.running:
            # Emptied at once, so the second half of a double click has nothing to send.
            self.text.value = self.problem.value = ""
            self.running = asyncio.ensure_future(self.say(self.chat, message))
            self.send.disabled = True

    async def say(self, chat: Conversation, message: str) -> None:
        problem = ""
        announcer.set(lambda line: self.problem.set_trait("value", callout(line).html))
        try:
            with throttled(self.redraw, lambda: chat.trace.steps, chat.plugin.watchers):
                await chat.say(message, draw=False, to=self.target.value or None)
        except Exception as error:
            problem = callout(describe(error), BAD).html
        if chat is self.chat:  # Not reset meanwhile.
            replies = [step.text for step in _last_replies(chat.trace)]
            if chat.trace.steps and chat.trace.turns(-1).gave_up:
                advice = 'Use other words, or choose an agent or a tool under "Send to".'
                problem = problem or callout(advice).html
            if not any(reply.endswith(("?", "？")) for reply in replies):
                self.target.index = 0  # The choice holds only for the answers to its questions.
            self.running, self.problem.value = None, problem
            self.redraw()

    def redraw(self) -> None:
        trace = self.chat.trace if self.chat else Trace()
        lines = [f"Messages: {trace.last_turn}. Cost so far: {trace.cost}."]
        lines += [f"{step.sender}: {trace.mask(step.text)}" for step in _last_replies(trace)]
        self.status.value = rendered(lambda: callout("\n".join(lines)).html)
        self.diagram.value = rendered(
            lambda: picture(trace.to_mermaid(), 520) + trace.full_text().html if trace.steps else ""
        )
        self.send.disabled = self.chat is None or self.running is not None


def playground(make_team: Callable[[str], Any]) -> Panel:
    """A chat box. `make_team` gets the chosen mechanism's name and returns the root agent."""
    return Panel(_Playground(make_team).box, "[Playground: run this cell to use it.]")
