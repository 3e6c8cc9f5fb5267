"""Copies of model requests. Each request repeats its history, so the copies share it."""

from collections.abc import Iterator
from typing import Any, TypeVar, cast

from google.adk.models import LlmRequest
from google.genai import types
from pydantic import BaseModel
from pydantic_core import PydanticSerializationError, to_json

from ..masking import key_hider
from ..steps import Entry, ModelCall
from .as_text import as_json, instruction_text, is_quoted, part_text

T = TypeVar("T")


def _wire(value: object) -> str:
    try:
        return to_json(value, exclude_none=True, bytes_mode="base64", fallback=str).decode()
    except PydanticSerializationError:
        return as_json(value)


def _tools(config: types.GenerateContentConfig) -> Iterator[str]:
    for tool in config.tools or ():
        declared = tool.function_declarations if isinstance(tool, types.Tool) else None
        yield from map(_wire, declared) if declared else [_wire(tool)]
    if schema := config.response_schema or config.response_json_schema:
        if isinstance(schema, type) and issubclass(schema, BaseModel):
            schema = schema.model_json_schema()
        yield _wire({"response_schema": schema})


def _tool_names(config: types.GenerateContentConfig) -> Iterator[str]:
    for tool in config.tools or ():
        if not isinstance(tool, types.Tool):
            continue
        if tool.function_declarations:
            yield from (declared.name or "" for declared in tool.function_declarations)
        else:  # One that is built into the model, such as google_search.
            yield from tool.model_dump(exclude_none=True)


class RequestStore:
    def __init__(self) -> None:
        self._hide_keys = key_hider()
        self._entries: dict[tuple[Entry | None, str, str], Entry] = {}
        self._shared: dict[object, object] = {}

    def keep(self, agent: str, request: LlmRequest) -> ModelCall:
        newest, known = None, self._entries.get
        for content in request.contents:
            parts, speaker = content.parts or (), "model" if content.role == "model" else "user"
            if len(parts) > 1 and is_quoted(content):
                speaker = "quoted"
            for part in parts:
                if text := part.text:
                    role = speaker
                elif call := part.function_call:
                    role, text = "call", f"{call.name}({_wire(call.args or {})})"
                elif response := part.function_response:
                    role, text = "result", f"{response.name} -> {_wire(response.response)}"
                else:
                    role, text = speaker, part_text(part)
                newest = known((newest, role, text)) or self._add(newest, role, text)
        instruction = self._share(self._hide_keys(instruction_text(request.config)))
        tools = self._share(tuple(map(self._hide_keys, _tools(request.config))))
        names = self._share(tuple(_tool_names(request.config)))
        return ModelCall(agent, instruction, tools, newest, tool_names=names)

    def _add(self, before: Entry | None, role: Any, text: str) -> Entry:
        text = self._share(self._hide_keys(text))
        chars = len(text) + (before.chars_so_far if before else 0)
        return self._entries.setdefault((before, role, text), Entry(role, text, before, chars))

    def _share(self, value: T) -> T:
        return cast(T, self._shared.setdefault(value, value))
