"""Copies of model requests. Each request repeats its history, so the copies share it."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TypeVar, cast

from google.adk.models import LlmRequest
from google.genai import types
from pydantic import BaseModel
from pydantic_core import PydanticSerializationError, to_json

from ..masking import Secrets
from ..steps import Entry, ModelCall
from .as_text import as_json, instruction_text, is_quoted, part_text

T = TypeVar("T")
_Source = tuple[Any, str | None, Any]  # A part's role, its tool's name, and its value.
_Seen = tuple[_Source, Entry]
_FIXED = {str, int, float, bool, bytes, type(None)}
_MOST_BRANCHES = 16  # Remembered after one entry. Every session starts with a branch of its own.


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
    """Keeps requests. A part that an earlier request had in the same place is not read again."""

    def __init__(self, secrets: Secrets) -> None:
        self._hide = secrets.hide
        self._seen_after: dict[Entry | None, list[_Seen]] = {}
        self._shared: dict[object, object] = {}

    def keep(self, agent: str, request: LlmRequest, measures: dict[str, Any]) -> ModelCall:
        newest = None
        for content in request.contents:
            parts, speaker = content.parts or (), "model" if content.role == "model" else "user"
            if len(parts) > 1 and is_quoted(content):
                speaker = "quoted"
            for part in parts:
                source: _Source
                if text := part.text:
                    source = speaker, "", text
                elif call := part.function_call:
                    source = "call", call.name, call.args
                elif response := part.function_response:
                    source = "result", response.name, response.response
                else:
                    source = speaker, "", part_text(part)
                newest = self._entry(newest, source)
        instruction = self._share(self._hide(instruction_text(request.config)))
        tools = self._share(tuple(map(self._hide, _tools(request.config))))
        names = self._share(tuple(_tool_names(request.config)))
        return ModelCall(agent, instruction, tools, newest, tool_names=names, **measures)

    def _entry(self, before: Entry | None, source: _Source) -> Entry:
        try:
            for known, entry in self._seen_after.get(before, ()):
                if known == source:
                    return entry
        except (ValueError, TypeError, RecursionError):  # An array cannot say whether it is equal.
            pass
        return self._add(before, source)

    def _add(self, before: Entry | None, source: _Source) -> Entry:
        role, name, value = source
        if role == "call":
            text = f"{name}({_wire(value or {})})"
        else:
            text = f"{name} -> {_wire(value)}" if role == "result" else value
        text, seen = self._hide(text), self._seen_after.setdefault(before, [])
        for _, entry in seen:  # A value that is not plain JSON never equals its copy.
            if (entry.role, entry.text) == (role, text):
                return entry
        entry = Entry(role, text, before, len(text) + (before.chars_so_far if before else 0))
        with suppress(RecursionError):
            seen.insert(0, ((role, name, _copy(value)), entry))
        del seen[_MOST_BRANCHES:]
        return entry

    def _share(self, value: T) -> T:
        return cast(T, self._shared.setdefault(value, value))


def _copy(value: Any) -> Any:
    """A copy to compare with, since a callback may change the original. It shares the strings."""
    if type(value) is dict:
        return {key: item if type(item) in _FIXED else _copy(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)([item if type(item) in _FIXED else _copy(item) for item in value])
    return value if type(value) in _FIXED else object()
