"""What the offline model reads out of a request. It knows nothing else."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from google.adk.models import LlmRequest
from google.genai import types
from pydantic import TypeAdapter

from ...tracing.as_text import instruction_text, is_quoted, part_text, unwrapped, value_text
from .options import Option, Schema

TRANSFER = "transfer_to_agent"
_IDENTITY = re.compile(
    r'You are an agent\. Your internal name is "(\w+)"\.'
    r'(?: The description about you is "(.*?)"\.$)?',
    re.S | re.M,
)
_TRANSFERS = "You have a list of other agents to transfer to:"
_TARGET = re.compile(
    r"Agent name: (\w+)\nAgent description: (.*?)\n\n\n(?=Agent name: |If you are the best)", re.S
)
# What a tool is for comes before its parameters, and before what ADK appends to a task.
_DETAILS = re.compile(r"\n\s*(?:Args:|Returns:|:param |IMPORTANT: This tool delegates)")
_QUOTE = re.compile(r"\[(\w+)\] (said|`(\w+)` tool returned)?.*?:\n<<<\w+>>>\n(.*)\n<<<", re.S)


@dataclass
class Turn:
    """One message from the user, and what has happened since."""

    request: str
    calls: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    results: list[Any] = field(default_factory=list)
    reply: str = ""
    others: set[str] = field(default_factory=set)  # Agents that have had their hands on it.
    overheard: list[Any] = field(default_factory=list)  # Their results, or else their words.
    is_spoken: bool = False  # Whether the user has had those.


class Reading:
    def __init__(self, request: LlmRequest) -> None:
        instruction = instruction_text(request.config)
        identity = _IDENTITY.search(instruction)
        self.name, self.description = identity.groups("") if identity else ("", "")
        # A single_turn child's instruction lacks its name.
        self.agent = (request.config.labels or {}).get("adk_agent_name", self.name)
        self.instruction = _IDENTITY.sub("", instruction.partition(_TRANSFERS)[0])
        parent = re.search(r"transfer to your parent agent (\w+)", instruction)
        self.parent = parent[1] if parent else None
        self.agents = [Option(*found) for found in _TARGET.findall(instruction)]

        tools = {tool.name: tool for tool in _tools(request) if tool.name != TRANSFER}
        self.finish = tools.pop("finish_task", None) or tools.pop("set_model_response", None)
        self.tools = list(tools.values())
        self.options = [*self.tools, *(each for each in self.agents if each.name != self.parent)]
        self.built_in = [  # Such as google_search, which runs inside a real model.
            name
            for tool in request.config.tools or ()
            if isinstance(tool, types.Tool) and not tool.function_declarations
            for name in tool.model_dump(exclude_none=True)
        ]
        schema = request.config.response_schema
        self.reply_schema = _json_schema(schema) if schema else None

        self.turns = [Turn("")]
        for content in request.contents:
            self._read(content)
        if len(self.turns) == 1:  # It was sent no message at all.
            self.turns.append(Turn(""))
        self.now = self.turns[-1]

    def _read(self, content: types.Content) -> None:
        turn, parts = self.turns[-1], content.parts or []
        if is_quoted(content):
            for quote in filter(None, (_QUOTE.match(part.text or "") for part in parts)):
                turn.others.add(quote[1])
                if quote[2] == "said":
                    turn.overheard, turn.is_spoken = [quote[4]], True
                    if not self.name:  # A single_turn child's question reaches it by its parent.
                        turn.reply = quote[4]
                elif quote[2] and quote[3] != TRANSFER:
                    unspoken = [] if turn.is_spoken else turn.overheard
                    turn.overheard, turn.is_spoken = [*unspoken, _parsed(quote[4])], False
            return
        said = " ".join(part_text(part) for part in parts if not part.thought).strip()
        responses = [part.function_response for part in parts if part.function_response]
        turn.results += [unwrapped(r.response) for r in responses if r.name != TRANSFER]
        if content.role == "model":
            calls = (part.function_call for part in parts if part.function_call)
            turn.calls += [(call.name or "", call.args or {}) for call in calls]
            turn.reply = said
        elif responses:
            turn.reply = said
        elif said and (self.name or said != turn.request or turn.reply):  # Not its own call again.
            self.turns.append(Turn(value_text(_parsed(said)) if said[0] == "{" else said))


def _parsed(text: str) -> Any:
    for parse in (json.loads, ast.literal_eval) if text.startswith("{") else ():
        with suppress(ValueError, SyntaxError, TypeError):
            return unwrapped(parse(text))
    return text


def _json_schema(schema: Any) -> Schema:
    if isinstance(schema, types.Schema):
        return schema.json_schema.model_dump(mode="json", exclude_none=True, by_alias=True)
    return schema if isinstance(schema, dict) else TypeAdapter(schema).json_schema()


def _tools(request: LlmRequest) -> Iterator[Option]:
    for tool in request.config.tools or ():
        declarations = tool.function_declarations if isinstance(tool, types.Tool) else None
        for declared in declarations or ():
            name, text = declared.name or "", declared.description or ""
            description = _DETAILS.split(text)[0]
            schema = _json_schema(declared.parameters_json_schema or declared.parameters or {})
            # One with named fields does not pass the user's words on, so it is a tool like any.
            is_agent = list(schema.get("properties", ())) == ["request"]
            details = "" if is_agent else text.removeprefix(description)
            yield Option(name, description, schema, details, is_agent)
