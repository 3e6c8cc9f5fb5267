"""Function calls and their responses as steps: tools, delegations, transfers and pauses."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from .. import adk_internals as adk
from ..adk_internals import CONFIRMATION, CREDENTIAL_REQUEST, TRANSFER_TOOL, Origin
from ..steps import AGENT_TOOL, USER
from .as_text import as_json, pairs_text, response_text, unwrapped, value_text
from .recorder import Recorder
from .scopes import Call, Delegation, Place
from .workflows import NodeRuns

if TYPE_CHECKING:
    from google.adk.events import Event
    from google.genai.types import FunctionCall, FunctionResponse

_PAUSES = {CONFIRMATION, CREDENTIAL_REQUEST, adk.INPUT_REQUEST}
_PLUMBING = {TRANSFER_TOOL, adk.SET_RESPONSE, *_PAUSES}
_UNNAMED = "(unnamed)"

AgentTools = Mapping[str, Delegation]  # The tools that are known to be agents, by name.


def is_from_remote(event: Event) -> bool:
    return any(key.startswith(adk.REMOTE_METADATA) for key in event.custom_metadata or ())


class FunctionCalls:
    def __init__(self, recorder: Recorder, nodes: NodeRuns) -> None:
        self._recorder, self._nodes = recorder, nodes
        self._attempts: dict[str | None, object] = {}  # Whom each call for a transfer named.
        self._lost_pauses: set[str | None] = set()
        self._awaited: dict[str | None, str] = {}  # What the user may answer, by the call's id.

    def transfer(self, event: Event, place: Place, origin: Origin, by_tool: bool) -> None:
        target: object = event.actions.transfer_to_agent
        if not (isinstance(target, str) and target.strip()):  # A model can pass anything.
            self.refuse_transfer(place, target, "it names no agent", as_json(target))
            return
        # A target that yields no event of its own shows only in a path, which old files lack.
        is_traceable = (
            not (self._recorder.trace.from_file and by_tool) or origin.node == origin.agent
        )
        self._nodes.agents.add(target)
        self._nodes.last_agent = target
        self._recorder.transfer(place, target, event.actions.transfer_reason or "", is_traceable)

    def refuse_transfer(self, place: Place, target: object, why: str, detail: str = "") -> None:
        receiver = target.strip() if isinstance(target, str) else ""
        self._recorder.remark(place, "refused", why, detail, receiver=receiver, via="transfer")

    def made(
        self,
        event: Event,
        place: Place,
        origin: Origin,
        calls: list[FunctionCall],
        agent_tools: AgentTools,
    ) -> None:
        record = self._recorder
        real = [call for call in calls if not _is_plumbing(call.name, origin)]
        if event.custom_metadata and is_from_remote(event):  # It reports a call that waits twice.
            real = [call for call in real if not place.scope.call_for(call.name, call.id)]
        for call, side in zip(real, record.sides(place, len(real)), strict=True):
            name = call.name or _UNNAMED
            opened = record.open(side, name, call.id, call.args or {}, pairs_text(call.args))
            if len(real) > 1:
                opened.batch, _ = side.thread[-1]
            if name in agent_tools:
                record.delegate(opened, replace(agent_tools[name]))
        for call in calls:
            if call.name in _PAUSES:
                self._pause(place, origin, call)
            elif call.name == TRANSFER_TOOL:
                self._attempts[call.id] = (call.args or {}).get("agent_name")
            elif call.id in (event.long_running_tool_ids or ()):
                self._long_running(place, call)
        record.claim(place.agent)

    def made_without_an_event(
        self, place: Place, call: FunctionCall, origin: Origin, delegation: Delegation | None
    ) -> Call | None:
        """Opens a call that only a tool callback has shown."""
        if _is_plumbing(call.name, origin):
            return None
        name = call.name or _UNNAMED
        opened = self._recorder.open(place, name, call.id, call.args or {}, pairs_text(call.args))
        if delegation:
            self._recorder.delegate(opened, delegation)
        return opened

    def say_what_is_answered(self, place: Place, responses: list[FunctionResponse]) -> None:
        """Names the call that each of the user's responses is for, if there was a choice."""
        had_a_choice = len(self._awaited) > 1
        for response in responses:
            if had_a_choice and response.id in self._awaited:
                self._recorder.remark(place, "note", "in answer to", self._awaited[response.id])
            if response.name in _PAUSES:  # A long-running tool can be answered many times.
                self._awaited.pop(response.id, None)

    def _long_running(self, place: Place, call: FunctionCall) -> None:
        self._awaited[call.id] = f"{call.name}({pairs_text(call.args)})"
        opened = place.scope.call_for(call.name, call.id, place.agent)
        if opened and not opened.waiting:
            opened.waiting = True
            here = place._replace(thread=opened.inside.thread)
            self._recorder.remark(here, "note", f"{opened.name} is long-running")

    def _pause(self, place: Place, origin: Origin, call: FunctionCall) -> None:
        args, held_id = call.args or {}, None
        text = str(args.get("message") or "input needed")
        if call.name == CREDENTIAL_REQUEST:
            text, held_id = "credentials needed", args.get("functionCallId")
        elif isinstance(asked := args.get("originalFunctionCall"), dict):
            text = f"confirm {asked.get('name')}({pairs_text(asked.get('args'))})?"
            held_id = asked.get("id")
        self._nodes.waits(origin)
        held = next((c for c in place.scope.calls if held_id and c.id == held_id), place.scope.call)
        if not any(scope.via == AGENT_TOOL for scope in place.scope.outwards()):
            self._awaited[call.id] = text
            self._recorder.pause(place, call.id, text, held, self._nodes.taker(origin))
        elif call.id not in self._lost_pauses:  # A remote agent reports it twice.
            self._lost_pauses.add(call.id)
            self._recorder.remark(place, "note", "cannot ask the user", text)

    def answered(
        self, event: Event, place: Place, response: FunctionResponse, text: str
    ) -> Call | None:
        record = self._recorder
        asked = event.actions.requested_tool_confirmations, event.actions.requested_auth_configs
        is_held = any(response.id in requests for requests in asked)
        if _is_plumbing(response.name, adk.origin_of(event)):
            record.claim(place.agent)
            if not (is_held or is_from_remote(event)):  # A remote one's actions stay on its server.
                self._plumbing_answered(event, place, response)
            return None
        call = place.scope.call_for(response.name, response.id, place.agent)
        if call is None:  # The file starts after the call was made.
            kind = "result" if event.author == USER else "tool_result"
            record.claim(place.agent)
            record.add(place._replace(agent=response.name or _UNNAMED), kind, text, place.agent)
        elif is_held or (not call.via and adk.NEEDS_CONFIRMING in text[:99]):
            call.waiting = True  # This response only holds the place of the real one.
            call.report = None
        else:
            record.close(call, text, _refusal(response, call))
        return call

    def _plumbing_answered(self, event: Event, place: Place, response: FunctionResponse) -> None:
        """Draws the calls to ADK's own tools that came to nothing. The others need no step."""
        answer, made = response.response or {}, event.actions.transfer_to_agent
        said = "" if unwrapped(answer) is None else value_text(answer.get("error", answer))
        if response.name == TRANSFER_TOOL and response.id in self._attempts:
            if (target := self._attempts.pop(response.id)) != made or made is None:
                why = f"ADK transferred to {made}" if made and not said else "the call returned"
                self.refuse_transfer(place, target, why, said)
        elif "error" in answer and response.name not in _PAUSES:
            self._recorder.remark(place, "refused", str(response.name), said)


def _refusal(response: FunctionResponse, call: Call) -> str:
    """Who kept a function tool from running, if its response shows that somebody did."""
    error = (response.response or {}).get("error")
    if call.via or not error:
        return ""
    if str(error).startswith(adk.CANNOT_CALL):
        return "by ADK"
    return "by the user" if error == adk.REJECTED else ""


def _is_plumbing(name: str | None, origin: Origin) -> bool:
    return name in _PLUMBING or (name == adk.FINISH_TASK and bool(origin.task))


def answer_text(response: FunctionResponse) -> str:
    answer = response.response or {}
    if response.name == CREDENTIAL_REQUEST:
        return "[credentials]"
    if response.name == CONFIRMATION and "confirmed" in answer:
        return "[confirmed]" if answer["confirmed"] else "[refused]"
    return response_text(response)
