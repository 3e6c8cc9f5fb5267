"""ADK events -> steps. Live runs and saved sessions go through this one translation."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from ..masking import HIDDEN, Secrets
from ..steps import USER
from .as_text import as_json, pairs_text, part_text, response_text, unwrapped, value_text
from .calls import AGENT_TOOL, SINGLE_TURN, TASK, Call, Delegation, Origin, Place, Scope
from .credentials import holds_a_credential, secrets_in, secrets_in_state
from .node_runs import Graph, NodeRuns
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
_TRANSFER = "transfer_to_agent"
_PLUMBING = {_TRANSFER, "set_model_response", *_PAUSES}
_ADK_REFUSES, _REJECTED = "Invoking `", "This tool call is rejected."
_NEEDS_CONFIRMING = "This tool call requires confirmation"  # All that a remote agent sends.
_WHOLE = (None, "STOP", "FINISH_REASON_UNSPECIFIED")
_UNNAMED = "(unnamed)"

AgentTools = Mapping[str, Delegation]  # The tools that are known to be agents, by name.


def origin_of(event: Event) -> Origin:
    origin = Origin(event.author, event.branch, event.isolation_scope, event.node_info.path)
    if not origin.path or event.author == origin.node:
        return origin
    # ADK signs a function node's events as its workflow, and a task's result as the user.
    return origin._replace(agent=origin.node) if event.author in (USER, *origin.nodes) else origin


def _is_remote(event: Event) -> bool:
    return any(key.startswith("a2a:") for key in event.custom_metadata or ())


class Translator:
    """Follows the events of one ADK session: the user's, or the one inside an AgentTool."""

    def __init__(self, recorder: Recorder, scope: Scope, graphs: Mapping[str, Graph]) -> None:
        self._recorder, self._scope = recorder, scope
        self._nodes = NodeRuns(recorder, graphs)
        self._attempts: dict[str | None, object] = {}  # Whom each call for a transfer named.
        self._first_turns: dict[str, int] = {}  # Of each invocation.
        self._rewinds: list[str] = []  # Said after the next message, which they explain.
        self._unseen: set[tuple[int, Scope, str]] = set()
        self._is_unsure = False  # Of who takes the next turn.

    @classmethod
    def writing_to(cls, trace: Trace, secrets: Secrets, graphs: Mapping[str, Graph]) -> Self:
        recorder = Recorder(trace, secrets)
        return cls(recorder, recorder.conversation, graphs)

    @property
    def last_actor(self) -> str:
        return self._scope.holder if self._scope.call else self._recorder.last_actor

    def are_agents(self, names: Iterable[str]) -> None:
        """Says which names in paths are agents, and so not workflows."""
        self._nodes.agents.update(names)

    def event(
        self,
        event: Event,
        agent_tools: AgentTools,
        from_model: bool = False,
        ready_text: Callable[[FunctionResponse], str | None] = lambda _: None,
    ) -> None:
        """Translates one event. `ready_text` may have a result's text, to save making it twice."""
        if event.partial:
            return
        record, actions = self._recorder, event.actions
        parts = (event.content and event.content.parts) or []
        responses = [part.function_response for part in parts if part.function_response]
        calls = [part.function_call for part in parts if part.function_call]
        self._learn_secrets(event, calls, responses)
        if event.author == USER and not event.node_info.path and not self._ends_task(responses):
            self._from_user(event, parts, responses)
            return
        origin = origin_of(event)
        if event.error_code == ABORTED:
            self._aborted(self._place(origin), responses)
            return
        place = self._arrive(origin, event)
        if event.custom_metadata and _is_remote(event):
            self._out_of_sight(place)

        closed = []
        for response in responses:
            text = ready_text(response) or response_text(response)
            if call := self._response(event, place, response, text):
                closed.append(call)
        if actions.state_delta:
            self._state(place, actions.state_delta, closed)
        if event.author != USER:
            has_results = bool(closed) or place.scope.via == TASK  # Drawn as such, not as output.
            self._words(event, place, parts, origin, has_results)
        if calls:
            self._calls(event, place, origin, calls, agent_tools)
        for name in actions.artifact_delta:
            record.add(place, "note", f"saves artifact {name}", gist="saves an artifact")
        if actions.escalate:
            record.remark(place, "note", "escalates")
        if actions.route is not None:
            self._nodes.route(place, origin, actions.route)
        if actions.transfer_to_agent is not None:
            self._transfer(event, place, origin, by_tool=bool(responses))
        if event.error_code or event.error_message:
            self._error(event, place, origin, from_model or event.finish_reason is not None)

    def run_ended(self) -> None:
        """Closes what the run has left open."""
        call, last_words = self._scope.call, self._scope.last_words
        self._nodes.end_turn()
        if call is None:
            self._recorder.end_turn()
            self._say_rewinds()
        elif call.id is None and call.is_open:  # No event will answer this call.
            self._recorder.close(call, last_words.text if last_words else None)

    def _arrive(self, origin: Origin, event: Event) -> Place:
        """Finds an event's place, and draws how control got there."""
        node = origin.node
        if event.author == node:
            self._nodes.agents.add(node)
        # The error for a forbidden transfer may be signed by the agent that it was meant for.
        is_refusal = event.error_code and "transfer" in (event.error_message or "").lower()
        is_at_work = not is_refusal and event.author != USER
        was_transferred_to = is_at_work and self._recorder.arrive(origin.agent, node)
        place = self._place(origin)
        self._nodes.arrive(place, origin, was_transferred_to)
        return place

    def _out_of_sight(self, place: Place) -> None:
        if (mark := (self._recorder.turn, place.scope, place.agent)) not in self._unseen:
            self._unseen.add(mark)
            self._recorder.remark(place, "not_recorded", "remote: model calls not recorded")

    def _learn_secrets(
        self, event: Event, calls: list[FunctionCall], responses: list[FunctionResponse]
    ) -> None:
        """Notes the credentials in an event, before any of its text is written."""
        learn, actions = self._recorder.secrets.learn, event.actions
        for call in calls:
            if call.name == _CREDENTIAL:
                learn(secrets_in(call.args))
        for response in responses:  # A tool may return one, too.
            learn(secrets_in(response.response))
        for config in actions.requested_auth_configs.values():
            learn(secrets_in(config))
        if actions.state_delta:
            learn(secrets_in_state(actions.state_delta))

    def _transfer(self, event: Event, place: Place, origin: Origin, by_tool: bool) -> None:
        target: object = event.actions.transfer_to_agent
        if not (isinstance(target, str) and target.strip()):  # A model can pass anything.
            self._refuse_transfer(place, target, "it names no agent", as_json(target))
            return
        # A target that yields no event of its own shows only in a path, which old files lack.
        is_traceable = (
            not (self._recorder.trace.from_file and by_tool) or origin.node == origin.agent
        )
        self._nodes.agents.add(target)
        self._recorder.transfer(place, target, event.actions.transfer_reason or "", is_traceable)

    def _refuse_transfer(self, place: Place, target: object, why: str, detail: str = "") -> None:
        receiver = target.strip() if isinstance(target, str) else ""
        self._recorder.remark(place, "refused", why, detail, receiver=receiver, via="transfer")

    def _place(self, origin: Origin) -> Place:
        return self._recorder.locate(self._scope, origin)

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
            self._nodes.end_turn()
            record.begin_turn("\n".join(said))
            self._nodes.begin_turn(event.invocation_id)
            self._first_turns.setdefault(event.invocation_id, record.turn)
            self._say_rewinds()
        for response in responses:
            if record.resume(response.id):
                continue
            if call := conversation.call_for(response.name, response.id):
                record.claim(call.caller)
                record.close(call, response_text(response))
        place = Place(USER, conversation, ())
        self._state(place, event.actions.state_delta, [])
        if undone := event.actions.rewind_before_invocation_id:
            self._rewind(self._first_turns.get(undone))
        if event.actions.compaction:
            record.remark(place, "note", "history compacted")
            if not record.trace.from_file:
                record.remark(place, "not_recorded", "the summary's cost is not recorded")

    def _rewind(self, first_undone: int | None) -> None:
        record = self._recorder
        record.forget_from(first_undone or 1)
        which = f"from turn {first_undone} on" if first_undone else "the undone turns"
        self._rewinds.append(f"session rewound: agents forget {which}")
        # A task that an undone turn finished is open again, and no event says so.
        self._is_unsure |= any(step.via == TASK for step in record.trace.steps)

    def _say_rewinds(self) -> None:
        while self._rewinds:
            self._recorder.remark(Place(USER, self._scope, ()), "note", self._rewinds.pop(0))

    def _aborted(self, place: Place, responses: list[FunctionResponse]) -> None:
        self._recorder.fail(place, CANCELLED, CANCELLED, CANCELLED)
        for response in responses:
            if call := place.scope.call_for(response.name, response.id, place.agent):
                self._recorder.close(call)

    def _words(
        self, event: Event, place: Place, parts: list[Part], origin: Origin, has_results: bool
    ) -> None:
        record, said = self._recorder, ""
        for part in parts:
            if not (text := part_text(part)):
                continue
            if part.thought:
                if not _is_remote(event):  # Whose progress reports are sent as thoughts.
                    record.add(place, "thought", text)
            elif part.executable_code or part.code_execution_result:
                record.add(place, "note", text, gist="code")
            else:
                said += text if part.text or not said else f" {text}"
        reason = getattr(event.finish_reason, "value", event.finish_reason)
        if parts and reason not in _WHOLE and not event.error_code:
            why = "at the token limit" if reason == "MAX_TOKENS" else f"({reason})"
            record.remark(place, "note", f"reply cut off {why}")
        # ADK stores an agent's output only as its words.
        has_output = event.output is not None or event.node_info.message_as_output
        if has_output and origin.path and not has_results:
            self._output(event, place, origin, said)
        elif said.strip():
            self._say(place, said)

    def _say(self, place: Place, words: str) -> None:
        if place.scope.private:
            self._recorder.hold_back(place, words)
        else:
            self._recorder.add(place, "reply", words, USER)

    def _output(self, event: Event, place: Place, origin: Origin, said: str) -> None:
        """A node's output reaches the user only as the output of the outermost workflow."""
        output_for, is_agent = event.node_info.output_for or [], event.author == origin.agent
        is_the_output = said and (is_agent or event.node_info.message_as_output)
        text = (
            said
            if is_the_output or event.output is None
            else value_text(self._nodes.in_order(event.output))
        )
        call = place.scope.call
        is_last = any("/" not in path for path in output_for) or "/" not in origin.path
        is_result = bool(call) and any(path.endswith(f"@{call and call.id}") for path in output_for)
        if said.strip() and not is_the_output:
            self._say(place, said)
        if is_agent and (is_last or is_result or not self._nodes.is_run_by_a_workflow(origin)):
            self._nodes.finished(origin)
            if text.strip():
                self._say(place, text)
            return
        self._nodes.output(place, origin, text, output_for)
        if is_last and not place.scope.private:
            self._nodes.reply(place, origin, text)

    def _calls(
        self,
        event: Event,
        place: Place,
        origin: Origin,
        calls: list[FunctionCall],
        agent_tools: AgentTools,
    ) -> None:
        record = self._recorder
        real = [call for call in calls if not _is_plumbing(call.name, event)]
        if event.custom_metadata and _is_remote(event):  # It reports a call that waits twice.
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
            elif call.name == _TRANSFER:
                self._attempts[call.id] = (call.args or {}).get("agent_name")
            elif call.id in (event.long_running_tool_ids or ()):
                self._long_running(place, call)
        record.claim(place.agent)

    def _long_running(self, place: Place, call: FunctionCall) -> None:
        opened = place.scope.call_for(call.name, call.id, place.agent)
        if opened and not opened.waiting:
            opened.waiting = True
            here = place._replace(thread=opened.inside.thread)
            self._recorder.remark(here, "note", f"{opened.name} is long-running")

    def _pause(self, place: Place, origin: Origin, call: FunctionCall) -> None:
        args, held_id = call.args or {}, None
        text = str(args.get("message") or "input needed")
        if call.name == _CREDENTIAL:
            text, held_id = "credentials needed", args.get("functionCallId")
        elif isinstance(asked := args.get("originalFunctionCall"), dict):
            text = f"confirm {asked.get('name')}({pairs_text(asked.get('args'))})?"
            held_id = asked.get("id")
        self._nodes.waits(origin)
        held = next((c for c in place.scope.calls if held_id and c.id == held_id), place.scope.call)
        if not any(scope.via == AGENT_TOOL for scope in place.scope.outwards()):
            self._recorder.pause(place, call.id, text, held, self._nodes.taker(origin))
        elif (mark := (self._recorder.turn, place.scope, call.id or "")) not in self._unseen:
            self._unseen.add(mark)
            self._recorder.remark(place, "note", "cannot ask the user", text)

    def _response(
        self, event: Event, place: Place, response: FunctionResponse, text: str
    ) -> Call | None:
        record = self._recorder
        if _is_plumbing(response.name, event):
            record.claim(place.agent)
            if not _is_remote(event):  # Its actions stay on its server.
                self._plumbing_answered(event, place, response)
            return None
        call = place.scope.call_for(response.name, response.id, place.agent)
        asked = event.actions.requested_tool_confirmations, event.actions.requested_auth_configs
        if call is None:  # The file starts after the call was made.
            kind = "result" if event.author == USER else "tool_result"
            record.claim(place.agent)
            record.add(place._replace(agent=response.name or _UNNAMED), kind, text, place.agent)
        elif any(response.id in requests for requests in asked) or (
            not call.via and _NEEDS_CONFIRMING in text[:99]
        ):
            call.waiting = True  # This response only holds the place of the real one.
        else:
            record.close(call, text, _refusal(response, call))
        return call

    def _plumbing_answered(self, event: Event, place: Place, response: FunctionResponse) -> None:
        """Draws the calls to ADK's own tools that came to nothing. The others need no step."""
        answer, made = response.response or {}, event.actions.transfer_to_agent
        said = "" if unwrapped(answer) is None else value_text(answer.get("error", answer))
        if response.name == _TRANSFER and response.id in self._attempts:
            if (target := self._attempts.pop(response.id)) != made or made is None:
                why = "by ADK" if said.startswith(_ADK_REFUSES) else "by a callback"
                why = "ADK makes only one transfer" if made and not said else why
                self._refuse_transfer(place, target, why, said)
        elif "error" in answer and response.name not in _PAUSES:
            self._recorder.remark(place, "refused", str(response.name), said)

    def _state(self, place: Place, delta: dict[str, Any], answered: list[Call]) -> None:
        for key, value in delta.items():
            change = (
                f"{key}={HIDDEN}" if holds_a_credential(key, value) else pairs_text({key: value})
            )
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
            place = place._replace(agent=place.scope.holder if moved else origin.node)
        code = getattr(event.error_code, "value", event.error_code)
        text = ": ".join(filter(None, [code, event.error_message]))
        self._recorder.fail(place, event.error_message or "", text, code or "", from_model)
        if not from_model:
            self._nodes.failed(origin)


def _refusal(response: FunctionResponse, call: Call) -> str:
    """Who kept a function tool from running, if its response shows that somebody did."""
    error = (response.response or {}).get("error")
    if call.via or not error:
        return ""
    if str(error).startswith(_ADK_REFUSES):
        return "by ADK"
    if error == _REJECTED:
        return "by the user"
    return "by a callback, or by the tool" if call.is_guarded else ""


def _is_plumbing(name: str | None, event: Event) -> bool:
    return name in _PLUMBING or (name == "finish_task" and bool(event.isolation_scope))


def _answer_text(response: FunctionResponse) -> str:
    answer = response.response or {}
    if response.name == _CREDENTIAL:
        return "[credentials]"
    if response.name == CONFIRMATION and "confirmed" in answer:
        return "[confirmed]" if answer["confirmed"] else "[refused]"
    return response_text(response)
