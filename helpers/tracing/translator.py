"""ADK events -> steps. Live runs and saved sessions go through this one translation."""

from __future__ import annotations

from asyncio import CancelledError
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..errors import unwrap_plugin_error
from ..steps import USER, ModelCall, Step
from .as_text import pairs_text, part_text, response_text, value_text
from .calls import AGENT_TOOL, SINGLE_TURN, TASK, Call, Delegation, Origin, Place, Scope
from .recorder import Recorder
from .trace import Trace

if TYPE_CHECKING:
    from google.adk.events import Event
    from google.genai.types import FunctionCall, FunctionResponse, Part

CANCELLED = "Cancelled before it finished."
ABORTED = "INVOCATION_ABORTED"
CONFIRMATION = "adk_request_confirmation"
_CREDENTIAL = "adk_request_credential"
_PAUSES = {CONFIRMATION, _CREDENTIAL, "adk_request_input"}
_PLUMBING = {"transfer_to_agent", "set_model_response", *_PAUSES}

AgentTools = Mapping[str, Delegation]  # The tools that are known to be agents, by name.


def origin_of(event: Event) -> Origin:
    origin = Origin(event.author, event.branch, event.isolation_scope, event.node_info.path)
    # ADK signs a task's result, and some of a node's events, as the user.
    return (
        origin._replace(agent=origin.nodes[-1]) if event.author == USER and origin.path else origin
    )


class Translator:
    """Follows one ADK session: the user's, or the one inside an AgentTool.

    `event` is all that a saved session needs. The other methods say what happened in a live run
    that events do not show.
    """

    def __init__(self, recorder: Recorder, scope: Scope) -> None:
        self._recorder, self._scope = recorder, scope

    @classmethod
    def writing_to(cls, trace: Trace) -> Translator:
        recorder = Recorder(trace)
        return cls(recorder, recorder.conversation)

    @property
    def last_actor(self) -> str:
        return self._scope.holder if self._scope.call else self._recorder.last_actor

    @property
    def open_task(self) -> str:
        """Who holds the conversation for a task that has not finished, if anyone."""
        calls = self._scope.all_calls()
        tasks = [c for c in calls if c.via == TASK and c.delegation and c.delegation.entered]
        return tasks[-1].inside.holder if tasks else ""

    def event(self, event: Event, agent_tools: AgentTools, from_model: bool = False) -> None:
        """Translates one event."""
        if event.partial:
            return
        record, actions = self._recorder, event.actions
        parts = (event.content and event.content.parts) or []
        responses = [part.function_response for part in parts if part.function_response]
        if event.author == USER and not event.node_info.path and not self._ends_task(responses):
            self._from_user(event, parts, responses)
            return
        origin = origin_of(event)
        place = self._place(origin)
        if event.error_code == ABORTED:
            self._aborted(place, responses)
            return

        closed = [call for each in responses if (call := self._response(event, place, each))]
        self._state(place, actions.state_delta, closed)
        if event.author != USER:
            has_results = bool(closed) or place.scope.via == TASK  # Drawn as such, not as output.
            self._words(event, place, parts, origin.nodes, has_results)
        if calls := [part.function_call for part in parts if part.function_call]:
            self._calls(event, place, calls, agent_tools)
        for name in actions.artifact_delta:
            record.add(place, "note", f"saves artifact {name}")
        if actions.escalate:
            record.add(place, "note", "escalates")
        if target := actions.transfer_to_agent:
            reason = actions.transfer_reason or ""
            record.transfer(place, target, reason, is_in_call=place.scope is not self._scope)
        if event.error_code or event.error_message:
            self._error(event, place, origin, from_model or event.finish_reason is not None)

    def workflow_started(self, name: str) -> None:
        self._recorder.claim(name)

    def agent_started(self, origin: Origin, starter: str) -> None:
        """An agent begins. `starter` is the workflow that it belongs to, if any."""
        place = self._place(origin)
        if starter and origin.agent != place.scope.holder:
            self._recorder.add(place._replace(agent=starter), "start", "", origin.agent)
        self._recorder.claim(origin.agent)

    def model_called(self, origin: Origin, request: ModelCall) -> Step:
        return self._recorder.add(self._place(origin), "model_call", "", model_call=request)

    def tokens_reported(self, step: Step, tokens: int) -> Step:
        assert step.model_call is not None
        return self._recorder.amend(step, model_call=replace(step.model_call, tokens=tokens))

    def callback_answered(self, origin: Origin) -> None:
        self._recorder.add(self._place(origin), "note", "a callback answers, not the model")

    def tool_started(self, origin: Origin, name: str, call_id: str | None) -> Call | None:
        """Finds the open call, for the caller to hand back if a run starts inside it."""
        return self._place(origin).scope.call_for(name, call_id, origin.agent)

    def run_started_inside(self, call: Call, agent: str, request: str) -> Translator | None:
        """A translator for a session that a tool has started. None if that call has ended."""
        if not call.is_open:
            return None
        if call.via != AGENT_TOOL:  # A function tool that runs an agent itself.
            place = Place(call.caller, call.inside, call.inside.thread)
            call = self._recorder.open(place, agent or call.name, None, request, "")
        self._recorder.enter(call, AGENT_TOOL)
        return Translator(self._recorder, call.inside)

    def agent_failed(self, origin: Origin, error: BaseException) -> None:
        self._fail(self._place(origin), error)

    def model_failed(self, origin: Origin, error: BaseException) -> None:
        self._fail(self._place(origin), error, is_new=True)

    def tool_failed(
        self, origin: Origin, name: str, call_id: str | None, error: BaseException
    ) -> None:
        if call := self.tool_started(origin, name, call_id):
            agent, prefix = (call.inside.holder, "") if call.via else (call.caller, f"{name}: ")
            self._fail(Place(agent, call.inside, call.inside.thread), error, prefix)

    def run_failed(self, root: str, error: BaseException) -> None:
        self._fail(Place(self.last_actor or root, self._scope, self._scope.thread), error)

    def run_ended(self) -> None:
        """Closes what the run has left open."""
        call, last_words = self._scope.call, self._scope.last_words
        if call is None:
            self._recorder.end_turn()
        elif call.id is None and call.is_open:  # No event will answer this call.
            self._recorder.close(call, last_words.text if last_words else None)

    def next_turn_goes_to(self, routed: str) -> None:
        """Notes who takes the next message, given where ADK's routing would send it."""
        record = self._recorder
        if self._scope.errors and record.transferred_in_call:
            routed = ""  # ADK may replay any part of such a turn, so a guess could be wrong.
        record.trace.next_agents[record.turn] = record.asker or routed

    def _place(self, origin: Origin) -> Place:
        return self._recorder.locate(self._scope, origin)

    def _fail(
        self, place: Place, error: BaseException, prefix: str = "", is_new: bool = False
    ) -> None:
        if isinstance(error, CancelledError | KeyboardInterrupt):
            self._recorder.fail(place, CANCELLED, prefix + CANCELLED, is_new)
        else:
            cause = unwrap_plugin_error(error)
            text = f"{prefix}{type(cause).__name__}: {cause}"
            self._recorder.fail(place, str(error), text, is_new)

    def _ends_task(self, responses: list[FunctionResponse]) -> bool:
        conversation = self._recorder.conversation
        calls = (conversation.call_for(response.name, response.id) for response in responses)
        return any(call and call.via == TASK for call in calls)

    def _from_user(
        self, event: Event, parts: list[Part], responses: list[FunctionResponse]
    ) -> None:
        record, conversation = self._recorder, self._recorder.conversation
        if parts:
            said = [*filter(None, map(part_text, parts)), *map(_answer_text, responses)]
            record.begin_turn("\n".join(said))
        for response in responses:
            if record.resume(response.id):
                continue
            if call := conversation.call_for(response.name, response.id):
                record.claim(call.caller)
                record.close(call, response_text(response))
        place = Place(USER, conversation, ())
        self._state(place, event.actions.state_delta, [])
        if event.actions.rewind_before_invocation_id:
            record.add(place, "note", "session rewound: agents forget the undone turns")
        if event.actions.compaction:
            record.add(place, "note", "history compacted")

    def _aborted(self, place: Place, responses: list[FunctionResponse]) -> None:
        self._recorder.fail(place, CANCELLED)
        for response in responses:
            if call := place.scope.call_for(response.name, response.id, place.agent):
                self._recorder.close(call)

    def _words(
        self, event: Event, place: Place, parts: list[Part], nodes: list[str], has_results: bool
    ) -> None:
        record, said = self._recorder, ""
        for part in parts:
            if not (text := part_text(part)):
                continue
            if part.thought:
                record.add(place, "thought", text)
            elif part.executable_code or part.code_execution_result:
                record.add(place, "note", text)
            else:
                said += text if part.text or not said else f" {text}"
        output_for = event.node_info.output_for or []
        # A node's output reaches the user only as the output of the outermost workflow.
        is_last = any("/" not in path for path in output_for)
        is_agent_node = bool(nodes) and nodes[-1] == place.agent
        if event.output is not None and nodes and not (said or has_results):
            output = value_text(event.output)
            if not is_agent_node:
                record.add(place, "node", output, nodes[-1])
            said = output if is_last or is_agent_node else ""
        if not said.strip():
            return
        if place.scope.private:
            record.hold_back(place, said)
        elif output_for and is_agent_node and len(nodes) > 1 and not is_last:
            record.add(place, "output", said, nodes[-2])
        else:
            record.add(place, "reply", said, USER)

    def _calls(
        self, event: Event, place: Place, calls: list[FunctionCall], agent_tools: AgentTools
    ) -> None:
        record = self._recorder
        real = [call for call in calls if not _is_plumbing(call.name, event)]
        for call, side in zip(real, record.sides(place, len(real)), strict=True):
            name = call.name or ""
            opened = record.open(side, name, call.id, call.args or {}, pairs_text(call.args))
            if len(real) > 1:
                opened.batch, _ = side.thread[-1]
            opened.waiting = call.id in (event.long_running_tool_ids or ())
            if opened.waiting:
                record.add(side, "note", f"{name} is long-running")
            if name in agent_tools:
                record.delegate(opened, replace(agent_tools[name]))
        for call in calls:
            if call.name in _PAUSES:
                self._pause(place, call)
        record.claim(place.agent)

    def _pause(self, place: Place, call: FunctionCall) -> None:
        args, held_id = call.args or {}, None
        text = str(args.get("message") or "input needed")
        if call.name == _CREDENTIAL:
            text, held_id = "credentials needed", args.get("functionCallId")
        elif isinstance(asked := args.get("originalFunctionCall"), dict):
            text = f"confirm {asked.get('name')}({pairs_text(asked.get('args'))})?"
            held_id = asked.get("id")
        if any(scope.via == AGENT_TOOL for scope in place.scope.outwards()):
            self._recorder.add(place, "note", f"cannot ask the user: {text}")
            return
        held = next((c for c in place.scope.calls if held_id and c.id == held_id), place.scope.call)
        self._recorder.pause(place, call.id, text, held)

    def _response(self, event: Event, place: Place, response: FunctionResponse) -> Call | None:
        record = self._recorder
        if _is_plumbing(response.name, event):
            record.claim(place.agent)
            return None
        call = place.scope.call_for(response.name, response.id, place.agent)
        asked = event.actions.requested_tool_confirmations, event.actions.requested_auth_configs
        if call is None:  # The file starts after the call was made.
            kind = "result" if event.author == USER else "tool_result"
            source = place._replace(agent=response.name or "")
            record.claim(place.agent)
            record.add(source, kind, response_text(response), place.agent)
        elif any(response.id in requests for requests in asked):
            call.waiting = True  # This response only holds the place of the real one.
        else:
            record.close(call, response_text(response))
        return call

    def _state(self, place: Place, delta: dict[str, Any], answered: list[Call]) -> None:
        for key, value in delta.items():
            change = pairs_text({key: value})
            # An AgentTool's response repeats the changes that were made inside it.
            is_repeat = any(change in call.inside.changes for call in answered)
            if not is_repeat and not key.removeprefix("temp:").startswith("_adk"):
                self._recorder.add(place, "state", change)
            for scope in place.scope.outwards():
                if scope.call:
                    scope.changes.add(change)

    def _error(self, event: Event, place: Place, origin: Origin, from_model: bool) -> None:
        if origin.path and not from_model:  # An exception's event may be signed by another agent.
            moved = place.scope.via == SINGLE_TURN
            place = place._replace(agent=place.scope.holder if moved else origin.nodes[-1])
        code = getattr(event.error_code, "value", event.error_code)
        text = ": ".join(filter(None, [code, event.error_message]))
        self._recorder.fail(place, event.error_message or "", text, is_new=from_model)


def _is_plumbing(name: str | None, event: Event) -> bool:
    return name in _PLUMBING or (name == "finish_task" and bool(event.isolation_scope))


def _answer_text(response: FunctionResponse) -> str:
    answer = response.response or {}
    if response.name == _CREDENTIAL:
        return "[credentials]"
    if response.name == CONFIRMATION and "confirmed" in answer:
        return "[confirmed]" if answer["confirmed"] else "[refused]"
    return response_text(response)
