"""The form in which a learner answers one model call: in words, or with calls."""

import asyncio
import json
from collections.abc import Awaitable
from typing import Any

import ipywidgets as w
from google.adk.models import LlmRequest, LlmResponse

from ..adk_internals import AGENT_LABEL, TRANSFER_TOOL
from ..diagrams.markup import BAD, callout, escaped
from ..masking import Mask, Secrets
from ..models.offline.options import Option, Schema
from ..models.offline.reading import offered
from ..models.scripted import as_response
from ..steps import GAVE_UP
from ..tracing.as_text import pairs_text
from ..tracing.model_requests import RequestStore
from .panel import GONE, SHOWN, RequestPane, button, text_line

Call = tuple[str, dict[str, Any]]
_REPLY = "reply"
_EXAMPLES = {"integer": "2", "number": "2.5", "boolean": "true", "array": '["a", "b"]'}


def _moves(request: LlmRequest) -> dict[str, tuple[Option, dict[str, Any]]]:
    """What a request offers, by its button: each tool, with the arguments that the button sets."""
    moves: dict[str, tuple[Option, dict[str, Any]]] = {}
    for tool in offered(request):
        targets = tool.choices if tool.name == TRANSFER_TOOL else []
        moves |= {f"transfer to {name}": (tool, {"agent_name": name}) for name in targets}
        if not targets:
            moves[f"call {tool.name}"] = tool, {}
    return moves


def _example(field: Schema) -> str:
    if "enum" in field or field.get("type") == "string":
        return ", ".join(map(str, field.get("enum", ()))) or "text"
    return f"JSON, such as {_EXAMPLES.get(field.get('type', ''), json.dumps({'key': 1}))}"


def _value(name: str, typed: str, field: Schema) -> Any:
    try:
        return typed if field.get("type") == "string" else json.loads(typed)
    except ValueError:
        if "type" in field:
            raise ValueError(f"{name} takes {_example(field)}.") from None
        return typed


class ModelSeat:
    """Serves one conversation. It is hidden except while a model call waits."""

    def __init__(self, mask: Mask) -> None:
        self._store = RequestStore(Secrets(), {}, mask)
        self._answer: asyncio.Future[LlmResponse] | None = None
        self._offline = LlmResponse()
        self._moves: dict[str, tuple[Option, dict[str, Any]]] = {}
        self._calls: list[Call] = []  # Those that are ready, to be made at once with the next.
        self._heading, self._remark, self._pane = w.HTML(), w.HTML(), RequestPane()
        self._choice = w.ToggleButtons(style={"button_width": "auto"})
        self._choice.layout = {"max_height": "100px", "overflow": "auto"}
        self._choice.observe(self._show_fields, "value")
        self._fields = w.VBox()
        self._more = button("Add another call", self._add)
        self._pass_on = button("Let the offline model decide", self._leave_to_offline)
        self._send = button("Go", self._go, button_style="primary")
        actions = w.HBox([self._send, self._more, self._pass_on], layout={"flex_flow": "row wrap"})
        # The form is last, so that scrolling to its box brings the request into view as well.
        form = [self._heading, self._remark, self._choice, self._fields, actions]
        self.widget = w.VBox([self._pane.widget, *form])
        self.widget.layout = {"display": "none", "flex": "1 1 400px", "min_width": "0"}

    @property
    def is_waiting(self) -> bool:
        return bool(self._answer and not self._answer.done())

    def ask(self, request: LlmRequest, offline: LlmResponse, why: str) -> Awaitable[LlmResponse]:
        """Shows a request. `why` says why the offline model's own answer will not do."""
        agent = (request.config.labels or {}).get(AGENT_LABEL, "this agent")
        call = self._store.keep(agent, request, {})
        messages = [index for index, row in enumerate(call.history) if row.role == "user"]
        self._pane.show("", call, call.history[max(messages, default=0) :])
        self._offline, self._moves, self._calls = offline, _moves(request), []
        self._heading.value = f"<b>You are the model of {escaped(agent)}.</b> What do you do?"
        self._pass_on.layout.display = GONE if why else SHOWN
        self._choice.options = [_REPLY, *self._moves]
        self._choice.index = 0
        self._show_fields(remark=why)
        self._answer = asyncio.get_running_loop().create_future()
        self._answer.add_done_callback(self._hide)
        self.widget.layout.display = SHOWN
        self._send.focus()  # Scrolls to the buttons, which are below the box.
        self._fields.children[0].focus()
        return self._answer

    def _hide(self, _: object) -> None:
        self.widget.layout.display = SHOWN if self.is_waiting else GONE

    def _show_fields(self, _: object = None, remark: str = "") -> None:
        tool, fixed = self._moves.get(self._choice.value, (None, {}))
        hints = {_REPLY: "Your words"}
        if tool:
            hints = {
                name: _example(field) + " (optional)" * (name not in tool.required)
                for name, field in tool.fields.items()
                if name not in fixed
            }
        looks = {"layout": {"width": "auto"}, "style": {"description_width": "initial"}}
        self._fields.children = [
            text_line(self._go, description=name, placeholder=hint, **looks)
            for name, hint in hints.items()
        ]
        self._more.disabled = tool is None
        ready = "; ".join(f"{name}({pairs_text(args)})" for name, args in self._calls)
        remark = remark or (ready and f"Go also makes these calls, all at once: {ready}")
        self._remark.value = remark and callout(remark).html

    def _filled_in(self) -> list[Call | str]:
        """What the form holds. Raises ValueError if that is no answer yet."""
        typed = {box.description: box.value for box in self._fields.children if box.value.strip()}
        if self._choice.value == _REPLY:
            if not (typed or self._calls):
                raise ValueError("Write a reply, or choose another button.")
            return list(typed.values())
        tool, fixed = self._moves[self._choice.value]
        args = fixed | {name: _value(name, text, tool.fields[name]) for name, text in typed.items()}
        if missing := [name for name in tool.required if name not in args]:
            raise ValueError(f"Fill in {missing[0]}.")
        return [(tool.name, args)]

    def _add(self) -> None:
        try:
            self._calls += [each for each in self._filled_in() if isinstance(each, tuple)]
        except ValueError as error:
            self._remark.value = callout(str(error), BAD).html
        else:
            self._choice.index = 0
            self._show_fields()

    def _go(self) -> None:
        try:
            self._give(as_response([*self._calls, *self._filled_in()]))
        except ValueError as error:
            self._remark.value = callout(str(error), BAD).html

    def _leave_to_offline(self) -> None:
        if why := reason_for_giving_up(self._offline):
            self._remark.value = callout(why).html
        else:
            self._give(self._offline)

    def _give(self, response: LlmResponse) -> None:
        if self._answer and self.is_waiting:
            self._answer.set_result(response)


def reason_for_giving_up(response: LlmResponse) -> str:
    """What to tell the learner if the offline model could not decide. Otherwise empty."""
    reason = (response.custom_metadata or {}).get(GAVE_UP)
    return f"The offline model cannot decide: {reason} So it is up to you." if reason else ""
