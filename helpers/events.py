"""ADK events -> steps. Live runs and saved sessions go through this one translation."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple

from .content import pairs_text, part_text, response_text, value_text
from .scopes import AGENT_TOOL, NODE, SINGLE_TURN, TASK, Scope
from .steps import USER, Kind, Step, Thread
from .text import key_hider
from .trace import Trace

if TYPE_CHECKING:
    from google.adk.events import Event
    from google.genai.types import FunctionCall, FunctionResponse, Part

CANCELLED = "Cancelled before it finished."
ABORTED = "INVOCATION_ABORTED"
CONFIRMATION = "adk_request_confirmation"
_CREDENTIAL = "adk_request_credential"
_PAUSES = {CONFIRMATION, _CREDENTIAL, "adk_request_input"}
_SWALLOWED = "Error running sub-agent"
_PLUMBING = {"transfer_to_agent", "set_model_response", *_PAUSES}


class Place(NamedTuple):
    """Who is acting, and where."""

    agent: str
    scope: Scope
    thread: Thread


def node_names(path: str) -> list[str]:
    """`boss@1/kid@1` -> boss, kid."""
    return [node.partition("@")[0] for node in path.split("/") if node]


class Translator:
    """Writes one session into a Trace. The plugin tells it what events alone cannot."""

    def __init__(self, trace: Trace, agent_tools: Collection[str] = ()) -> None:
        self.trace = trace
        self.root = Scope()
        self.turn = 0
        self.last_actor = ""
        self.asker = ""  # Who paused this turn for the user's input.
        self.transferred_in_call = False
        self._agent_tools = agent_tools
        self._hide_keys = key_hider()
        self._numbers = count()
        self._transferred: set[str] = set()
        self._pauses: dict[str | None, Place] = {}
        self._unclaimed: Step | None = None

    def event(self, event: Event, base: Scope | None = None, from_model: bool = False) -> None:
        """Translates one event. `base` is the AgentTool call whose own session it is in."""
        if event.partial:
            return
        base = base or self.root
        parts = (event.content and event.content.parts) or []
        responses = [part.function_response for part in parts if part.function_response]
        path, actions = event.node_info.path, event.actions
        if event.author == USER and not path and not self._ends_task(responses):
            self._from_user(event, parts, responses)
            return
        nodes = node_names(path)
        agent = nodes[-1] if event.author == USER and nodes else event.author
        place = self.locate(base, agent, event.branch, event.isolation_scope, path)
        if event.error_code == ABORTED:
            self.fail(place, CANCELLED)
            for response in responses:
                if call := place.scope.call_for(response.name, response.id, agent):
                    self.close(call)
            return

        closed = [self._response(event, place, response) for response in responses]
        self._state(place, actions.state_delta, [call for call in closed if call])
        if event.author != USER:
            has_results = any(closed) or place.scope.via == TASK  # Drawn as such, not as output.
            self._words(event, place, parts, nodes, has_results)
        if calls := [part.function_call for part in parts if part.function_call]:
            self._calls(event, place, calls)
        for name in actions.artifact_delta:
            self.add(place, "note", f"saves artifact {name}")
        if actions.escalate:
            self.add(place, "note", "escalates")
        if target := actions.transfer_to_agent:
            self.add(place, "transfer", actions.transfer_reason or "", receiver=target)
            self._transferred.add(target)
            place.scope.holder = target
            self.transferred_in_call |= place.scope is not base
        if event.error_code or event.error_message:
            self._error(event, place, nodes, from_model or event.finish_reason is not None)

    def locate(
        self, scope: Scope, agent: str, branch: str | None, isolation: str | None, path: str
    ) -> Place:
        branch = branch or ""
        while scope.calls:
            call, branch = scope.call_around(agent, branch, path)
            if call is None:
                break
            if not call.via:
                as_node = NODE if f"/{call.name}@{call.id}" in path else SINGLE_TURN
                self.delegate(call, TASK if isolation and isolation == call.id else as_node)
            self._dequeue(call)
            call.entered, scope = True, call
        if scope.via == TASK and agent == scope.name:  # ADK restarts a task that transfers back.
            scope.holder = agent
        return Place(agent, scope, scope.thread_of(branch, self._transferred, self._numbers))

    def add(self, place: Place, kind: Kind, text: str, receiver: str = "", **more: Any) -> Step:
        self._release(place.scope)
        self.claim(place.agent)
        self.last_actor = place.agent
        self.trace.steps.append(self._step(place, kind, text, receiver, **more))
        return self.trace.steps[-1]

    def amend(self, step: Step, **changes: Any) -> Step:
        amended = self.trace.steps[self._index(step)] = replace(step, **changes)
        return amended

    def claim(self, agent: str) -> None:
        """The first agent to act after the user's message is the one that took the turn."""
        if self._unclaimed is not None and agent != USER:
            self.amend(self._unclaimed, receiver=agent)
            self._unclaimed = None
            if self.turn > 1:
                self.trace.next_agents[self.turn - 1] = agent

    def open(self, place: Place, name: str, call_id: str | None, args: Any, text: str) -> Scope:
        step = self.add(place, "tool_call", text, name, call=next(self._numbers))
        call = Scope(
            place.scope, place.agent, name, call_id or None, args, step, thread=step.thread
        )
        call.holder = name
        place.scope.calls.append(call)
        return call

    def delegate(self, call: Scope, via: str, child: str = "") -> None:
        """A call turns out to be to an agent: its event looks like that of any tool call."""
        assert call.step is not None
        call.via, call.holder = via, child or call.name
        text = self._hide_keys(value_text(call.args))
        call.step = self.amend(call.step, kind="delegate", receiver=call.holder, text=text, via=via)
        if via == TASK and call.batch is not None:  # Tasks asked for together still run in turn.
            del self.trace.steps[self._index(call.step)]
            call.queued, call.thread = True, call.thread[:-1]

    def close(self, call: Scope, result: str | None = None) -> None:
        assert call.parent is not None and call.step is not None
        self._dequeue(call)
        for inner in list(call.calls):
            self.close(inner)
        call.parent.calls.remove(call)
        place = Place(call.holder, call, call.thread)
        if call.via and not call.visible:
            self.add(place, "not_recorded", "inside not recorded")
        elif call.via == SINGLE_TURN and (result or "").startswith(_SWALLOWED) and not call.errors:
            self.add(place, "error", result or "")
        elif call.via and not call.entered and result is not None:
            self.add(place, "note", "did not run")
        said = call.last_words.text.split() if call.last_words else None
        if said and result and "".join(said) == "".join(result.split()):
            call.last_words = None
        number = call.step.call
        if result is not None:
            kind: Kind = "result" if call.via else "tool_result"
            self.add(place, kind, result, call.caller, call=number, via=call.via)
        elif call.via:
            self.add(place, "no_result", "", call.caller, call=number, via=call.via)
        self.last_actor = call.caller

    def fail(self, place: Place, message: str, text: str = "", is_new: bool = False) -> None:
        """Records an error once, although ADK reports it again at each level that it passes."""
        if is_new or message not in place.scope.errors:
            self.add(place, "error", text or message)
        for scope in place.scope.outwards():
            scope.errors.add(message)

    def end_turn(self, scope: Scope | None = None) -> None:
        """Closes every call that cannot go on in a later turn."""
        calls = list((scope or self.root).calls)
        held_up = {call.batch for call in calls if call.outlives_turn} - {None}
        for call in calls:
            if call.outlives_turn or (call.batch in held_up and not call.errors):
                self._release(call)
                self.end_turn(call)
            else:
                self.close(call)

    def _index(self, step: Step) -> int:
        steps = self.trace.steps
        return next(i for i in reversed(range(len(steps))) if steps[i] is step)

    def _dequeue(self, call: Scope) -> None:
        if call.queued and call.step:
            self.claim(call.caller)
            call.queued, call.step = False, replace(call.step, thread=call.thread, turn=self.turn)
            self.trace.steps.append(call.step)

    def _step(self, place: Place, kind: Kind, text: str, receiver: str, **more: Any) -> Step:
        self.turn = self.turn or 1
        text, receiver = self._hide_keys(text), receiver or place.agent
        return Step(kind, place.agent, receiver, text, self.turn, place.thread, **more)

    def _release(self, scope: Scope) -> None:
        if scope.last_words:
            self.trace.steps.append(scope.last_words)
            scope.last_words = None

    def _ends_task(self, responses: list[FunctionResponse]) -> bool:
        calls = (self.root.call_for(response.name, response.id) for response in responses)
        return any(call and call.via == TASK for call in calls)

    def _from_user(
        self, event: Event, parts: list[Part], responses: list[FunctionResponse]
    ) -> None:
        place = Place(USER, self.root, ())
        if parts:
            self.end_turn()
            self.turn, self.asker, self.root.holder = self.turn + 1, "", ""
            for scope in (self.root, *self.root.inwards()):
                scope.errors.clear()
                scope.forks.clear()
            said = [*filter(None, map(part_text, parts)), *map(_answer_text, responses)]
            text = self._hide_keys("\n".join(said))
            self._unclaimed = Step("message", USER, "", text, self.turn)
            self.trace.steps.append(self._unclaimed)
        for response in responses:
            if paused := self._pauses.pop(response.id, None):
                self.claim(paused.agent)
                paused.scope.waiting = False
            elif call := self.root.call_for(response.name, response.id):
                self.claim(call.caller)
                self.close(call, response_text(response))
        self._state(place, event.actions.state_delta, [])
        if event.actions.rewind_before_invocation_id:
            self.add(place, "note", "session rewound: agents forget the undone turns")
        if event.actions.compaction:
            self.add(place, "note", "history compacted")

    def _words(
        self, event: Event, place: Place, parts: list[Part], nodes: list[str], has_results: bool
    ) -> None:
        said = ""
        for part in parts:
            if not (text := part_text(part)):
                continue
            if part.thought:
                self.add(place, "thought", text)
            elif part.executable_code or part.code_execution_result:
                self.add(place, "note", text)
            else:
                said += text if part.text or not said else f" {text}"
        output_for = event.node_info.output_for or []
        # A node's output reaches the user only as the output of the outermost workflow.
        is_last = any("/" not in path for path in output_for)
        is_agent_node = nodes[-1:] == [place.agent]
        if event.output is not None and nodes and not (said or has_results):
            output = value_text(event.output)
            if not is_agent_node:
                self.add(place, "node", output, nodes[-1])
            said = output if is_last or is_agent_node else ""
        if not said.strip():
            return
        if place.scope.private:
            self._release(place.scope)
            place.scope.last_words = self._step(place, "aside", said, "")
        elif output_for and is_agent_node and len(nodes) > 1 and not is_last:
            self.add(place, "output", said, nodes[-2])
        else:
            self.add(place, "reply", said, USER)

    def _calls(self, event: Event, place: Place, calls: list[FunctionCall]) -> None:
        real = [call for call in calls if not _is_plumbing(call.name, event)]
        fork = next(self._numbers)
        for side, call in enumerate(real):
            thread = place.thread + ((fork, str(side)),) if len(real) > 1 else place.thread
            here, name = Place(place.agent, place.scope, thread), call.name or ""
            opened = self.open(here, name, call.id, call.args or {}, pairs_text(call.args))
            opened.batch = fork if len(real) > 1 else None
            opened.waiting = call.id in (event.long_running_tool_ids or ())
            if opened.waiting:
                self.add(here, "note", f"{name} is long-running")
            if name in self._agent_tools:
                self.delegate(opened, AGENT_TOOL)
                opened.visible = False
        for call in calls:
            if call.name in _PAUSES:
                self._pause(place, call)
        self.claim(place.agent)

    def _pause(self, place: Place, call: FunctionCall) -> None:
        args, original = call.args or {}, []
        text = str(args.get("message") or "input needed")
        if call.name == _CREDENTIAL:
            text = "credentials needed"
            original = [c for c in place.scope.calls if c.id == args.get("functionCallId")]
        elif isinstance(asked := args.get("originalFunctionCall"), dict):
            original = [c for c in place.scope.calls if c.id == asked.get("id")]
            text = f"confirm {asked.get('name')}({pairs_text(asked.get('args'))})?"
        if any(scope.via == AGENT_TOOL for scope in place.scope.outwards()):
            self.add(place, "note", f"cannot ask the user: {text}")
            return
        self.add(place, "pause", text, USER)
        paused = place._replace(scope=original[0]) if original else place
        self._pauses[call.id], self.asker, paused.scope.waiting = paused, place.agent, True

    def _response(self, event: Event, place: Place, response: FunctionResponse) -> Scope | None:
        if _is_plumbing(response.name, event):
            self.claim(place.agent)
            return None
        call = place.scope.call_for(response.name, response.id, place.agent)
        asked = event.actions.requested_tool_confirmations, event.actions.requested_auth_configs
        if call is None:  # The file starts after the call was made.
            kind: Kind = "result" if event.author == USER else "tool_result"
            source = Place(response.name or "", place.scope, place.thread)
            self.claim(place.agent)
            self.add(source, kind, response_text(response), place.agent)
        elif any(response.id in requests for requests in asked):
            call.waiting = True  # This response only holds the place of the real one.
        else:
            self.close(call, response_text(response))
        return call

    def _state(self, place: Place, delta: dict[str, Any], answered: list[Scope]) -> None:
        for key, value in delta.items():
            change = pairs_text({key: value})
            # An AgentTool's response repeats the changes that were made inside it.
            is_repeat = any(change in call.changes for call in answered)
            if not is_repeat and not key.removeprefix("temp:").startswith("_adk"):
                self.add(place, "state", change)
            for scope in place.scope.outwards():
                if scope.parent:
                    scope.changes.add(change)

    def _error(self, event: Event, place: Place, nodes: list[str], from_model: bool) -> None:
        if nodes and not from_model:  # An exception's event may be signed by another agent.
            moved = place.scope.via == SINGLE_TURN
            place = place._replace(agent=place.scope.holder if moved else nodes[-1])
        code = getattr(event.error_code, "value", event.error_code)
        text = ": ".join(filter(None, [code, event.error_message]))
        self.fail(place, event.error_message or "", text, is_new=from_model)


def _is_plumbing(name: str | None, event: Event) -> bool:
    return name in _PLUMBING or (name == "finish_task" and bool(event.isolation_scope))


def _answer_text(response: FunctionResponse) -> str:
    answer = response.response or {}
    if response.name == _CREDENTIAL:
        return "[credentials]"
    if response.name == CONFIRMATION and "confirmed" in answer:
        return "[confirmed]" if answer["confirmed"] else "[refused]"
    return response_text(response)
