"""What one LLM request holds: the agent's instruction, its tools, and the turn so far."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from google.adk.models import LlmRequest
from google.adk.tools import FunctionTool
from google.adk.workflow import BaseNode
from google.genai import types
from pydantic import TypeAdapter

from .. import adk_internals as adk
from ..tracing.as_text import as_json, instruction_text, is_quoted, part_text, unwrapped
from .facts import Facts, times_in, written_in

Schema = dict[str, Any]


@dataclass(frozen=True)
class Offer:
    """A tool that a request lets the model call."""

    name: str
    schema: Schema
    is_agent: bool


@dataclass(frozen=True)
class Result:
    tool: str
    value: Any


class Inbox:
    def __init__(self, request: LlmRequest, team: list[BaseNode]) -> None:
        self.name = (request.config.labels or {}).get(adk.AGENT_LABEL, "")
        # None for an agent that the learner's code builds during the run.
        self.agent = next((node for node in team if node.name == self.name), None)
        self.offers = {offer.name: offer for offer in offers_in(request)}
        schema = request.config.response_schema
        self.reply_schema = _json_schema(schema) if schema else None

        whole = instruction_text(request.config).partition(adk.TRANSFERS_HEADING)[0]
        self.instruction = adk.IDENTITY.sub("", whole)
        self.message = ""  # The latest one, from the user or from a parent.
        self.results: list[Result] = []  # Of its own tool calls since that message.
        self.last_reply = ""
        self._history: list[str] = []
        for content in request.contents:
            self._read(content)

    def _read(self, content: types.Content) -> None:
        parts = content.parts or []
        text = " ".join(part_text(part) for part in parts).strip()
        responses = [part.function_response for part in parts if part.function_response]
        if late := adk.LATE_INSTRUCTION.search(text):
            self.instruction += f"\n{late[1]}"
            return
        self._history.append(text)
        if responses:
            self.results += [
                Result(each.name or "", unwrapped(each.response)) for each in responses
            ]
            self._history += [as_json(each.response) for each in responses]
        elif content.role == "model":
            self.last_reply = text
        elif text and not is_quoted(content):
            self.message = part_text(parts[0])
            self.results = []

    @property
    def fixed_wording(self) -> str:
        """The part of the instruction that is the same for every traveller."""
        texts = [getattr(self.agent, name, "") for name in ("static_instruction", "instruction")]
        return "\n".join(text for text in texts if isinstance(text, str)).strip()

    @property
    def written(self) -> Facts:
        """The values that its instruction states, whether in fixed wording or from the state."""
        return written_in(self.instruction) | written_in(self.fixed_wording)

    def has_received(self, value: object) -> bool:
        """Whether a value came by way of the history or the state. A list of cities is neither."""
        if times_in("\n".join(self._history), value):
            return True
        return times_in(self.instruction, value) > times_in(self.fixed_wording, value)

    def has_called(self, tool: str) -> bool:
        return any(result.tool == tool for result in self.results)


def offers_in(request: LlmRequest) -> Iterator[Offer]:
    config = request.config.tool_config
    calling = config.function_calling_config if config else None
    if calling and calling.mode == types.FunctionCallingConfigMode.NONE:
        return
    allowed = calling.allowed_function_names if calling else None
    for tool in request.config.tools or ():
        for declared in getattr(tool, "function_declarations", None) or ():
            if not allowed or declared.name in allowed:
                schema = _json_schema(declared.parameters_json_schema or declared.parameters or {})
                is_function = isinstance(request.tools_dict.get(declared.name), FunctionTool)
                yield Offer(declared.name, schema, is_agent=not is_function)


def _json_schema(schema: Any) -> Schema:
    if isinstance(schema, types.Schema):
        return schema.json_schema.model_dump(mode="json", exclude_none=True, by_alias=True)
    return schema if isinstance(schema, dict) else TypeAdapter(schema).json_schema()
