"""Copies of model requests. Each request repeats its history, so the copies share it."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any, TypeVar, cast

from google.adk.models import LlmRequest
from google.genai import types
from pydantic import BaseModel

from ..masking import Mask, Secrets
from ..steps import Entry, ModelCall
from .as_text import instruction_text, is_quoted, part_text, sent_json

T = TypeVar("T")
Piece = tuple[Any, str, Any]  # Of a history: its role, its text or a tool's name, and any JSON.
_FIXED = {str, int, float, bool, type(None)}


def _tools(config: types.GenerateContentConfig) -> Iterator[tuple[list[str], object]]:
    """Each declaration, with the names that it offers."""
    for tool in config.tools or ():
        if not isinstance(tool, types.Tool):
            yield [], tool
        elif tool.function_declarations:
            yield from (([each.name or ""], each) for each in tool.function_declarations)
        else:  # One that is built into the model, such as google_search.
            yield list(tool.model_dump(exclude_none=True)), tool
    if schema := config.response_schema or config.response_json_schema:
        if isinstance(schema, type) and issubclass(schema, BaseModel):
            schema = schema.model_json_schema()
        yield [], {"response_schema": schema}


def _pieces(contents: list[types.Content]) -> Iterator[Piece]:
    for content in contents:
        role = "quoted" if is_quoted(content) else "model" if content.role == "model" else "user"
        for part in content.parts or ():
            if call := part.function_call:
                yield "call", call.name or "", call.args or {}
            elif result := part.function_response:
                yield "result", result.name or "", result.response
            else:
                yield role, part.text or part_text(part), None


def _text(piece: Piece) -> str:
    role, text, value = piece
    if role == "call":
        return f"{text}({sent_json(value)})"
    return f"{text} -> {sent_json(value)}" if role == "result" else text


def _copy(value: Any, depth: int = 50) -> Any:
    """A copy to compare with, sharing the strings. It equals nothing if it is not plain JSON."""
    kind = type(value) if depth else object  # A value may contain itself.
    if kind is dict:
        return {k: v if type(v) in _FIXED else _copy(v, depth - 1) for k, v in value.items()}
    if kind in (list, tuple):
        return kind([v if type(v) in _FIXED else _copy(v, depth - 1) for v in value])
    return value if kind in _FIXED else object()


def _are_equal(pair: tuple[Piece, Piece]) -> bool:
    try:
        return pair[0] == pair[1]
    except (ValueError, TypeError, RecursionError):  # NumPy's == has no truth value.
        return False


class RequestStore:
    """Keeps one session's requests. What an agent was sent before is not serialised again."""

    def __init__(self, secrets: Secrets, repeated: dict[object, object], mask: Mask) -> None:
        self._hide, self.mask = secrets.hide, mask
        self._repeated = repeated  # What requests have in common, across sessions.
        self._latest: dict[str, tuple[list[Piece], list[Entry]]] = {}  # Each agent's history.

    def keep(self, agent: str, request: LlmRequest, measures: dict[str, Any]) -> ModelCall:
        offered = list(_tools(request.config))
        tools = self._once(tuple(self._hide(sent_json(each)) for _, each in offered))
        names = self._once(tuple(name for names, _ in offered for name in names))
        instruction = self._once(self._hide(instruction_text(request.config)))
        newest = self._history(agent, list(_pieces(request.contents)))
        return ModelCall(
            agent, instruction, tools, newest, tool_names=names, mask=self.mask, **measures
        )

    def _once(self, value: T) -> T:
        return cast(T, self._repeated.setdefault(value, value))

    def _history(self, agent: str, pieces: list[Piece]) -> Entry | None:
        """Compares every piece with the last request's, since a callback may have edited it."""
        known, entries = self._latest.setdefault(agent, ([], []))
        same = len(list(takewhile(_are_equal, zip(known, pieces, strict=False))))
        may_repeat = same < len(known)
        del known[same:], entries[same:]
        for piece in pieces[same:]:
            before, text = entries[-1] if entries else None, self._hide(_text(piece))
            chars = len(text) + (before.chars_so_far if before else 0)
            entries.append(Entry(piece[0], self._once(text) if may_repeat else text, before, chars))
            known.append(_copy(piece))
        return entries[-1] if entries else None
