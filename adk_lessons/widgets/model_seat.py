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
from .keyboard import FORM_CLASS
from .panel import GONE, SHOWN, RequestPane, button, text_line

Call = tuple[str, dict[str, Any]]
_REPLY = "reply"
_EXAMPLES = {"integer": "2", "number": "2.5", "boolean": "true", "array": '["a", "b"]'}
_MAX_HEIGHT = "calc(100vh - 170px)"  # The window, less Jupyter's menu, tabs and status bar.
_HISTORY_HEIGHT = 200  # Pixels.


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


def _hint(tool: Option, name: str) -> str:
    example = _example(tool.fields[name])
    return example if name in tool.required else f"{example} (optional)"


class _FieldError(ValueError):
    """The learner must correct one field of the form."""

    def __init__(self, name: str, message: str) -> None:
        super().__init__(message)
        self.name = name


def _value(name: str, typed: str, field: Schema) -> Any:
    try:
        return typed if field.get("type") == "string" else json.loads(typed)
    except ValueError:
        if "type" in field:
            raise _FieldError(name, f"{name} takes {_example(field)}.") from None
        return typed


class ModelSeat:
    """Serves one conversation. It is hidden except while a model call waits."""

    def __init__(self, mask: Mask) -> None:
        self._store = RequestStore(Secrets(), {}, mask)
        self._answer: asyncio.Future[LlmResponse] | None = None
        self._offline = LlmResponse()
        self._moves: dict[str, tuple[Option, dict[str, Any]]] = {}
        self._calls: list[Call] = []  # Those that are ready, to be made at once with the next.
        self._heading = w.HTML()
        self._remark = w.HTML()
        self._pane = RequestPane(_HISTORY_HEIGHT)
        self._choice = w.ToggleButtons(style={"button_width": "auto"})
        self._choice.layout = {"max_height": "100px", "overflow": "auto"}
        self._choice.observe(self._show_fields, "value")
        self._choice.on_msg(lambda *_: self.focus())  # Any click, also on the chosen button.
        # The boxes are reused: a new one might not be drawn yet when it is given the focus.
        self._boxes = w.VBox([self._new_box()])
        self._fields: dict[str, w.Text] = {}  # The boxes that are in use, by name.
        self._more = button("Add another tool call", self._add)
        self._pass_on = button("Let the offline model decide", self._leave_to_offline)
        self._send = button("Go", self._go, button_style="primary")
        actions = w.HBox([self._send, self._more, self._pass_on], layout={"flex_flow": "row wrap"})
        form = w.VBox([self._heading, self._remark, self._choice, self._boxes, actions])
        form.layout.flex = "none"  # In a low window the request shrinks, and the form does not.
        self.widget = w.VBox([self._pane.widget, form])
        self.widget.add_class(FORM_CLASS)
        self.widget.layout = {
            "display": GONE,
            "flex": "1 1 400px",
            "min_width": "0",
            "max_height": _MAX_HEIGHT,
            "align_self": "flex-start",
        }

    @property
    def is_waiting(self) -> bool:
        return bool(self._answer and not self._answer.done())

    def ask(self, request: LlmRequest, offline: LlmResponse, why: str) -> Awaitable[LlmResponse]:
        """Shows a request. `why` says why the offline model's own answer will not do."""
        agent = (request.config.labels or {}).get(AGENT_LABEL, "this agent")
        call = self._store.keep(agent, request, {})
        messages = [index for index, row in enumerate(call.history) if row.role == "user"]
        self._pane.show("", call, call.history[max(messages, default=0) :])
        self._offline = offline
        self._moves = _moves(request)
        self._calls = []
        self._heading.value = f"<b>You are the model of {escaped(agent)}.</b> What do you do?"
        self._pass_on.layout.display = GONE if why else SHOWN
        self._choice.options = [_REPLY, *self._moves]
        self._choice.index = 0
        self._show_fields(remark=why)
        self._answer = asyncio.get_running_loop().create_future()
        self._answer.add_done_callback(self._hide)
        self.widget.layout.display = SHOWN
        return self._answer

    def focus(self) -> None:
        """Puts the focus in the first field, or on Go if there is nothing to type."""
        next(iter(self._fields.values()), self._send).focus()

    def _new_box(self) -> w.Text:
        return text_line(self._go, layout={"width": "auto"}, style={"description_width": "initial"})

    def _hide(self, _: object) -> None:
        self.widget.layout.display = SHOWN if self.is_waiting else GONE

    def _show_fields(self, _: object = None, remark: str = "") -> None:
        tool, fixed = self._moves.get(self._choice.value, (None, {}))
        hints = {_REPLY: "Your words"}
        if tool:
            hints = {name: _hint(tool, name) for name in tool.fields if name not in fixed}
        while len(self._boxes.children) < len(hints):
            self._boxes.children += (self._new_box(),)
        self._fields = dict(zip(hints, self._boxes.children, strict=False))
        names = iter(hints)
        for box in self._boxes.children:
            name = next(names, "")  # A box that is left over is hidden.
            with box.hold_sync():
                box.value = ""
                box.description = name
                box.placeholder = hints.get(name, "")
            box.layout.display = SHOWN if name else GONE
        self._more.disabled = tool is None
        ready = "; ".join(f"{name}({pairs_text(args)})" for name, args in self._calls)
        remark = remark or (ready and f"Go also makes these tool calls, in parallel: {ready}")
        self._remark.value = remark and callout(remark).html

    def _filled_in(self) -> list[Call | str]:
        """What the form holds. Raises _FieldError if that is no answer yet."""
        typed = {name: box.value for name, box in self._fields.items() if box.value.strip()}
        if self._choice.value == _REPLY:
            if not (typed or self._calls):
                raise _FieldError(_REPLY, "Write a reply, or choose another button.")
            return list(typed.values())
        tool, fixed = self._moves[self._choice.value]
        args = fixed | {name: _value(name, text, tool.fields[name]) for name, text in typed.items()}
        if missing := [name for name in tool.required if name not in args]:
            raise _FieldError(missing[0], f"Fill in {missing[0]}.")
        return [(tool.name, args)]

    def _add(self) -> None:
        try:
            self._calls += [each for each in self._filled_in() if isinstance(each, tuple)]
        except _FieldError as error:
            self._ask_to_correct(error)
        else:
            self._choice.index = 0
            self._show_fields()
            self.focus()

    def _go(self) -> None:
        try:
            self._give(as_response([*self._calls, *self._filled_in()]))
        except _FieldError as error:
            self._ask_to_correct(error)

    def _ask_to_correct(self, error: _FieldError) -> None:
        self._remark.value = callout(str(error), BAD).html
        self._fields.get(error.name, self._send).focus()

    def _leave_to_offline(self) -> None:
        if why := reason_for_giving_up(self._offline):
            self._remark.value = callout(why).html
            self.focus()
        else:
            self._give(self._offline)

    def _give(self, response: LlmResponse) -> None:
        if self._answer and self.is_waiting:
            for box in self._fields.values():
                box.blur()  # The next request is scrolled into view only if the focus comes anew.
            self._answer.set_result(response)


def reason_for_giving_up(response: LlmResponse) -> str:
    """What to tell the learner if the offline model could not decide. Otherwise empty."""
    reason = (response.custom_metadata or {}).get(GAVE_UP)
    return (
        f"The offline model cannot decide: {reason} You can decide for it here." if reason else ""
    )
