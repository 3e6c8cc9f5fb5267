"""ADK events -> steps. Live runs and saved sessions go through this one translation."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from ..adk_internals import ABORTED, OWN_STATE, PLUGIN_AUTHOR, TRANSFER_ERROR, Origin, origin_of
from ..masking import HIDDEN, Secrets
from ..steps import SINGLE_TURN, TASK, USER
from ..team.graph import Graph
from .as_text import pairs_text, part_text, response_text, value_text
from .credentials import holds_a_credential, secrets_in_event
from .function_calls import AgentTools, FunctionCalls, answer_text, is_from_remote
from .recorder import UNDRAWN, Recorder
from .scopes import Call, Place, Scope
from .trace import Trace
from .workflows import NodeRuns

if TYPE_CHECKING:
    from google.adk.events import Event
    from google.genai.types import FunctionResponse, Part

CANCELLED = "Cancelled before it finished."
_WHOLE = (None, "STOP", "FINISH_REASON_UNSPECIFIED")


class _Rewind(NamedTuple):
    remark: str
    state_delta: dict[str, Any]  # The values that it has put back.


class Translator:
    """Follows the events of one ADK session: the user's, or the one inside an AgentTool."""

    def __init__(self, recorder: Recorder, scope: Scope, graphs: Mapping[str, Graph]) -> None:
        self._recorder, self._scope = recorder, scope
        self._nodes = NodeRuns(recorder, graphs)
        self._calls = FunctionCalls(recorder, self._nodes)
        self._first_turns: dict[str, int] = {}  # Of each invocation.
        self._rewinds: list[_Rewind] = []  # Drawn after the next message, which they explain.
        self._progress: dict[str, str] = {}  # Each remote agent's last report in this turn.
        self._had_undrawn_task = False
        self._unseen: set[tuple[int, Scope, str]] = set()
        self._lost_toolsets: set[tuple[int, str]] = set()
        self._is_unsure = False  # Of who takes the next turn.
        self._is_answering = False  # Whether the user began this turn with a function's response.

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

    def event(self, event: Event, agent_tools: AgentTools, from_model: bool = False) -> None:
        if event.partial:
            return
        record, actions = self._recorder, event.actions
        parts = (event.content and event.content.parts) or []
        responses = [part.function_response for part in parts if part.function_response]
        calls = [part.function_call for part in parts if part.function_call]
        record.secrets.learn(secrets_in_event(event, calls, responses))
        if event.author == USER and not event.node_info.path and not self._ends_task(responses):
            self._from_user(event, parts, responses)
            return
        origin = origin_of(event)
        if event.error_code == ABORTED:
            self._aborted(self._place(origin), responses)
            return
        if event.author == PLUGIN_AUTHOR and PLUGIN_AUTHOR not in self._nodes.agents | {
            origin.node
        }:
            origin = origin._replace(agent="(plugin)")
            record.remark(self._place(origin), "note", "a plugin answers, and no agent runs")
        place = self._arrive(origin, event)
        if event.custom_metadata and is_from_remote(event):
            self._out_of_sight(place)

        closed = []
        for response in responses:
            if call := self._calls.answered(event, place, response, response_text(response)):
                closed.append(call)
        if actions.state_delta:
            self._state(place, actions.state_delta, closed)
        if event.author != USER:
            has_results = bool(closed) or place.scope.via == TASK  # Drawn as such, not as output.
            self._words(event, place, parts, origin, has_results)
        if calls:
            self._calls.made(event, place, origin, calls, agent_tools)
        for name in actions.artifact_delta:
            record.add(place, "note", f"saves artifact {name}", gist="saves an artifact")
        if actions.escalate:
            record.remark(place, "note", "escalates")
        if actions.route is not None:
            self._nodes.route(place, origin, actions.route)
        if actions.transfer_to_agent is not None:
            self._calls.transfer(event, place, origin, by_tool=bool(responses))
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

    def erase_steps(self) -> None:
        """The events so far are not drawn. They were read only to learn what is still open."""
        self._had_undrawn_task = any(step.via == TASK for step in self._recorder.trace.steps)
        self._recorder.erase_steps()
        self._first_turns.clear()
        self._unseen = {(UNDRAWN, scope, agent) for _, scope, agent in self._unseen}

    def _arrive(self, origin: Origin, event: Event) -> Place:
        """Finds an event's place, and draws how control got there."""
        node = origin.node
        if event.author == node:
            self._nodes.agents.add(node)
        # The error for a forbidden transfer may be signed by the agent that it was meant for.
        is_refusal = event.error_code and TRANSFER_ERROR.search(event.error_message or "")
        is_at_work = not is_refusal and event.author != USER
        was_transferred_to = is_at_work and self._recorder.arrive(origin.agent, node)
        place = self._place(origin)
        self._nodes.arrive(place, origin, was_transferred_to)
        return place

    def _out_of_sight(self, place: Place) -> None:
        if (mark := (self._recorder.turn, place.scope, place.agent)) not in self._unseen:
            self._unseen.add(mark)
            self._recorder.remark(place, "not_recorded", "remote: model calls not recorded")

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
        place = Place(USER, conversation, ())
        if parts:
            said = [*filter(None, map(part_text, parts)), *map(answer_text, responses)]
            self._nodes.end_turn()
            record.begin_turn("\n".join(said))
            self._is_answering = bool(responses)
            self._nodes.begin_turn(event.invocation_id)
            self._first_turns.setdefault(event.invocation_id, record.turn)
            self._progress.clear()
            self._say_rewinds()
            self._calls.say_what_is_answered(place, responses)
        for response in responses:
            if record.resume(response.id):
                continue
            if call := conversation.call_for(response.name, response.id):
                record.claim(call.caller)
                record.close(call, response_text(response))
        if undone := event.actions.rewind_before_invocation_id:
            self._rewind(self._first_turns.get(undone), event.actions.state_delta)
        else:
            self._state(place, event.actions.state_delta, [])
        if event.actions.compaction:
            record.remark(place, "note", "history compacted")
            if not record.trace.from_file:
                record.remark(place, "not_recorded", "the summary's cost is not recorded")

    def _rewind(self, first_undone: int | None, state_delta: dict[str, Any]) -> None:
        record = self._recorder
        record.forget_from(first_undone or UNDRAWN)
        which = f"from turn {first_undone} on" if first_undone else "the undone turns"
        self._rewinds.append(_Rewind(f"session rewound: agents forget {which}", state_delta))
        # A task that an undone turn finished is open again, and no event says so.
        if self._had_undrawn_task or any(step.via == TASK for step in record.trace.steps):
            self._is_unsure = True

    def _say_rewinds(self) -> None:
        place = Place(USER, self._scope, ())
        for rewind in self._rewinds:
            self._recorder.remark(place, "note", rewind.remark)
            self._state(place, rewind.state_delta, [])
        self._rewinds.clear()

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
            if part.thought and is_from_remote(event):  # ADK marks its progress reports so.
                self._progress[place.agent] = text
            elif part.thought:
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
        text = said
        if not is_the_output and event.output is not None:
            text = value_text(self._nodes.in_order(event.output))
        call = place.scope.call
        is_last = not origin.parent or origin.hops[0].parent in output_for
        is_result = call and any(h.call_id == call.id and h.path in output_for for h in origin.hops)
        if said.strip() and not is_the_output:
            self._say(place, said)
        if is_agent and (is_last or is_result or not self._nodes.is_run_by_a_workflow(origin)):
            self._nodes.finished(origin)
            if text.strip():
                self._say(place, text)
            return
        self._nodes.output(place, origin, text, output_for)
        if is_last and not place.scope.private:
            self._nodes.reply(place, origin, text, is_said=bool(is_the_output))

    def _state(self, place: Place, delta: dict[str, Any], answered: list[Call]) -> None:
        for key, value in delta.items():
            change = (
                f"{key}={HIDDEN}" if holds_a_credential(key, value) else pairs_text({key: value})
            )
            # An AgentTool's response repeats the changes that were made inside it.
            is_repeat = any(change in call.inside.changes for call in answered)
            if not is_repeat and not key.removeprefix("temp:").startswith(OWN_STATE):
                self._recorder.add(place, "state", change)
            for scope in place.scope.outwards():
                if scope.call:
                    scope.changes.add(change)

    def _error(self, event: Event, place: Place, origin: Origin, from_model: bool) -> None:
        if origin.path and not from_model:  # An exception's event may be signed by another agent.
            moved = place.scope.via == SINGLE_TURN
            place = place._replace(agent=place.scope.holder if moved else origin.node)
        # A remote agent's error hides its cause, which may be in the report before it.
        if report := self._progress.pop(event.author, ""):
            self._recorder.remark(place, "note", "its last report before the error", report)
        code = getattr(event.error_code, "value", event.error_code)
        text = ": ".join(filter(None, [code, event.error_message]))
        self._recorder.fail(place, event.error_message or "", text, code or "", from_model)
        if not from_model:
            self._nodes.failed(origin)
