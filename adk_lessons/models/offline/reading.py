"""What the offline model reads out of a request. It knows nothing else."""

import ast
import inspect
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from google.adk.models import LlmRequest
from google.adk.tools import AgentTool, FunctionTool
from google.genai import types
from pydantic import TypeAdapter

from ... import adk_internals as adk
from ...team.links import members, tools_of
from ...tracing.as_text import as_json, instruction_text, is_quoted, part_text, unwrapped
from .options import Option, Schema

# What a tool is for comes before its parameters, and before what ADK appends to a task.
_DETAILS = re.compile(rf"\n\s*(?:Args:|Returns:|:param |{adk.TASK_ADVICE})")
# Its own list of the choices does not tell an agent which was chosen.
_CHOICES = re.compile(r"Which [\w ]+: [^?\n]*\?")


@dataclass
class Turn:
    """One message from the user, and what has happened since."""

    request: str
    results: list[Any] = field(default_factory=list)
    reply: str = ""
    tried: set[Any] = field(default_factory=set)  # Who has had it, and what was called for it.
    overheard: list[Any] = field(default_factory=list)  # Other agents' results, or their words.
    is_spoken: bool = False  # Whether the user has had those.


class Reading:
    def __init__(self, request: LlmRequest) -> None:
        instruction = instruction_text(request.config)
        identity = adk.IDENTITY.search(instruction)
        name, self.description = identity.groups("") if identity else ("", "")
        self.is_introduced = bool(identity)  # A single_turn child is not told its name.
        self.agent = (request.config.labels or {}).get(adk.AGENT_LABEL, name)
        self.instruction = adk.IDENTITY.sub("", instruction.partition(adk.TRANSFERS_HEADING)[0])
        self.parent = "".join(adk.PARENT.findall(instruction)[:1])

        tools = {tool.name: tool for tool in offered(request) if tool.name != adk.TRANSFER_TOOL}
        self.is_task = adk.FINISH_TASK in tools
        self.owes_a_result = self.is_task or not self.is_introduced
        self.finish = tools.pop(adk.FINISH_TASK, None) or tools.pop(adk.SET_RESPONSE, None)
        self.tools = list(tools.values())
        agents = (Option(*found) for found in adk.TRANSFER_TARGET.findall(instruction))
        # A child that can be called as well is called. A task is not left for another agent.
        others = [each for each in agents if each.name not in (self.parent, *tools)]
        self.options = self.tools + ([] if self.is_task else others)
        self.built_in = [  # Such as google_search, which runs inside a real model.
            name
            for tool in request.config.tools or ()
            if isinstance(tool, types.Tool) and not tool.function_declarations
            for name in tool.model_dump(exclude_none=True)
        ]
        schema = request.config.response_schema
        self.reply_schema = json_schema(schema) if schema else None

        self.turns = [Turn("")]
        self._heard = [instruction]
        for content in request.contents:
            self._read(content)
        if len(self.turns) == 1:  # It was sent no message at all.
            self.turns.append(Turn(""))
        self.now = self.turns[-1]
        self.before = self.turns[-2]
        # A given value must occur in this: the instruction and the history.
        self.heard = _CHOICES.sub("", "\n".join(self._heard))

    def _read(self, content: types.Content) -> None:
        turn = self.turns[-1]
        parts = content.parts or []
        if is_quoted(content):
            for quote in filter(None, (adk.QUOTE.match(part.text or "") for part in parts)):
                self._overhear(turn, *quote.groups(""))
            return
        said = " ".join(part_text(part) for part in parts if not part.thought).strip()
        if content.role == "user" and (late := adk.LATE_INSTRUCTION.search(said)):
            self.instruction += f"\n{late[1]}"
            self._heard.append(late[1])
            return
        if content.role == "user":
            said = _request_in(said)
        calls = [part.function_call for part in parts if part.function_call]
        responses = [part.function_response for part in parts if part.function_response]
        results = [unwrapped(r.response) for r in responses if r.name != adk.TRANSFER_TOOL]
        self._heard += [said, *map(as_json, [*results, *(call.args for call in calls)])]
        turn.results += results
        turn.tried |= {(call.args or {}).get("agent_name", call.name) for call in calls}
        is_its_own_call = not self.is_introduced and said == turn.request and not turn.reply
        if content.role == "model" or responses:
            turn.reply = said
        elif said and not is_its_own_call:
            self.turns.append(Turn(said))

    def _overhear(self, turn: Turn, author: str, action: str, tool: str, text: str) -> None:
        self._heard.append(text)
        turn.tried.add(author)
        if action == "said":
            turn.overheard = [f"{author} said: {text}"]  # Never to be given as its own words.
            turn.is_spoken = True
            if not self.is_introduced:  # A single_turn child's question comes back by its parent.
                turn.reply = text
        elif action and tool != adk.TRANSFER_TOOL:
            unspoken = [] if turn.is_spoken else turn.overheard
            turn.overheard = [*unspoken, unwrapped(parsed(text))]
            turn.is_spoken = False


def parsed(text: Any) -> Any:
    """The dict or list that a text spells out, or else the text."""
    for parse in (json.loads, ast.literal_eval) if str(text).startswith(("{", "[")) else ():
        with suppress(ValueError, SyntaxError, TypeError):
            return parse(text)
    return text


def _request_in(text: str) -> str:
    """A task receives the words of its first message as {"request": "..."}."""
    sent = parsed(text)
    if isinstance(sent, dict) and list(sent) == ["request"]:
        return str(sent["request"])
    return text


def json_schema(schema: Any) -> Schema:
    if isinstance(schema, types.Schema):
        return schema.json_schema.model_dump(mode="json", exclude_none=True, by_alias=True)
    return schema if isinstance(schema, dict) else TypeAdapter(schema).json_schema()


def offered(request: LlmRequest) -> Iterator[Option]:
    for tool in request.config.tools or ():
        declarations = tool.function_declarations if isinstance(tool, types.Tool) else None
        for declared in declarations or ():
            name = declared.name or ""
            description = _DETAILS.split(declared.description or "")[0]
            schema = json_schema(declared.parameters_json_schema or declared.parameters or {})
            behind = request.tools_dict.get(name)
            fields = list(schema.get("properties", ()))
            takes_a_request = fields == ["request"] and not isinstance(behind, FunctionTool)
            is_agent = takes_a_request or isinstance(behind, AgentTool)
            leads_to = list(_tools_taking(schema, behind)) if isinstance(behind, AgentTool) else []
            yield Option(name, description, schema, is_agent, leads_to)


def _tools_taking(schema: Schema, child: AgentTool) -> Iterator[Option]:
    """The tools that a child would call with this input, without seeing the user's words."""
    for node in members(child.agent):
        for name, tool in tools_of(node).items():
            function = getattr(tool, "func", tool)
            if not callable(function):
                continue
            parameters = set(inspect.signature(function).parameters) - {"tool_context"}
            if parameters == set(schema.get("properties", ())):
                description = _DETAILS.split(inspect.getdoc(function) or "")[0]
                yield Option(name, description, schema, is_agent=False)
