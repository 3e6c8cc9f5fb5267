"""Copies of model requests. Each request repeats its history, so the copies share it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile
from typing import Any, TypeVar, cast

from google.adk.models import LlmRequest
from google.genai import types
from pydantic import BaseModel

from ..masking import Secrets
from ..steps import Entry, ModelCall
from .as_text import instruction_text, is_quoted, part_text, unwrapped
from .wire import long_wire, looks_long, wire

T = TypeVar("T")
Tools = tuple[tuple[str, ...], tuple[str, ...]]  # Their declarations, and their names.
_FIXED = {str, int, float, bool, type(None)}
_LONG_LIST = 200


def _tools(config: types.GenerateContentConfig) -> Iterator[str]:
    for tool in config.tools or ():
        declared = tool.function_declarations if isinstance(tool, types.Tool) else None
        yield from map(wire, declared) if declared else [wire(tool)]
    if schema := config.response_schema or config.response_json_schema:
        if isinstance(schema, type) and issubclass(schema, BaseModel):
            schema = schema.model_json_schema()
        yield wire({"response_schema": schema})


def _tool_names(config: types.GenerateContentConfig) -> Iterator[str]:
    for tool in config.tools or ():
        if not isinstance(tool, types.Tool):
            continue
        if tool.function_declarations:
            yield from (declared.name or "" for declared in tool.function_declarations)
        else:  # One that is built into the model, such as google_search.
            yield from tool.model_dump(exclude_none=True)


class _Sample:
    """Stands for a long list in a comparison, by its length and some evenly spaced items."""

    def __init__(self, items: list[Any]) -> None:
        self._length, self._stride = len(items), len(items) // 16
        self._items = _copy(items[:: -self._stride], False)

    def __eq__(self, other: object) -> bool:
        is_alike = type(other) is list and len(other) == self._length
        return is_alike and cast(list[Any], other)[:: -self._stride] == self._items


def _copy(value: Any, may_sample: bool, depth: int = 50) -> Any:
    """A copy to compare with, sharing the strings. It equals nothing if it is not plain JSON."""
    kind = type(value) if depth else object  # A value may contain itself.
    if kind is dict:
        return {
            k: v if type(v) in _FIXED else _copy(v, may_sample, depth - 1) for k, v in value.items()
        }
    if kind is list and may_sample and len(value) > _LONG_LIST:
        return _Sample(value)
    if kind in (list, tuple):
        return kind([v if type(v) in _FIXED else _copy(v, may_sample, depth - 1) for v in value])
    return value if kind in _FIXED else object()


def _are_equal(one: object, other: object) -> bool:
    try:
        return one == other
    except (ValueError, TypeError, RecursionError):  # An array cannot say.
        return False


class _LongResult(Entry):
    """Keeps its text in pieces, so that the long one is the same string as the step's."""

    __slots__ = ("_pieces",)
    _pieces: Sequence[str]

    @property
    def text(self) -> str:
        return "".join(self._pieces)

    @text.setter
    def text(self, pieces: Sequence[str]) -> None:
        object.__setattr__(self, "_pieces", pieces)  # An Entry is frozen.


@dataclass
class _Latest:
    """What an agent's latest request was made of."""

    parts: list[Any] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)


class Shared:
    """What the requests of all sessions repeat, held once."""

    def __init__(self, secrets: Secrets) -> None:
        self.hide = secrets.hide
        self._values: dict[object, object] = {}
        self._tools: dict[str, tuple[object, Tools]] = {}

    def once(self, value: T) -> T:
        return cast(T, self._values.setdefault(value, value))

    def tools(self, agent: str, config: types.GenerateContentConfig) -> Tools:
        declared = [
            [vars(each) for each in tool.function_declarations]
            if isinstance(tool, types.Tool) and tool.function_declarations
            else object()
            for tool in config.tools or ()
        ]
        if config.response_schema or config.response_json_schema:
            declared.append(object())  # Like a built-in tool, it is read afresh each time.
        known = self._tools.get(agent)
        if not (known and _are_equal(known[0], declared)):
            tools = tuple(map(self.hide, _tools(config))), tuple(_tool_names(config))
            known = self._tools[agent] = _copy(declared, False), self.once(tools)
        return known[1]


class RequestStore:
    """Keeps one session's requests. What an agent was sent before is not serialised again."""

    def __init__(self, shared: Shared) -> None:
        self.shared, self._hide = shared, shared.hide
        self._latest: dict[str, _Latest] = {}
        self._results: list[tuple[Any, str]] = []  # Serialised for a step, and not yet sent.
        self._may_sample = True

    def expect_edits(self) -> None:
        """From now on a callback may edit the history, so long lists are compared in full."""
        if self._may_sample:
            self._may_sample, self._latest, self._results = False, {}, []

    def long_result(self, response: types.FunctionResponse) -> str | None:
        """A long, plain result's text. The next request will reuse its JSON. None for any other."""
        value = response.response
        if response.parts or not looks_long(value):
            return None
        if not _are_equal(copy := _copy(value, self._may_sample), value):
            return None
        self._results = [*self._results[-7:], (copy, text := long_wire(value))]
        if isinstance(bare := unwrapped(value), str):
            return bare
        return text if bare is value else text[text.index(":") + 1 : -1].lstrip()

    def keep(self, agent: str, request: LlmRequest, measures: dict[str, Any]) -> ModelCall:
        latest = self._latest.setdefault(agent, _Latest())
        self._keep_history(latest, request.contents)
        tools, names = self.shared.tools(agent, request.config)
        instruction = self.shared.once(self._hide(instruction_text(request.config)))
        newest = latest.entries[-1] if latest.entries else None
        return ModelCall(agent, instruction, tools, newest, tool_names=names, **measures)

    def _keep_history(self, latest: _Latest, contents: list[types.Content]) -> None:
        # One flat list, so that the usual case, a history that has only grown, is one comparison.
        parts: list[Any] = [
            part.text
            or ((result := part.function_response) and (result.response or result.name))
            or ((call := part.function_call) and (call.name, call.args))
            or part_text(part)
            for content in contents
            for part in content.parts or ()
        ]
        if not self._may_sample:  # An edit may change a role or a name, and nothing else.
            labels = ((each.role, _name(part)) for each in contents for part in each.parts or ())
            parts = list(zip(labels, parts, strict=True))
        same = len(latest.parts)
        is_rewritten = not _are_equal(latest.parts, parts[:same])
        if is_rewritten:
            pairs = zip(latest.parts, parts, strict=False)
            same = sum(1 for _ in takewhile(lambda pair: _are_equal(*pair), pairs))
            del latest.parts[same:], latest.entries[same:]
        for content, part in _last_parts(contents, len(parts) - same):
            before = latest.entries[-1] if latest.entries else None
            latest.entries.append(self._entry(content, part, before, is_rewritten))
        latest.parts += _copy(tuple(parts[same:]), self._may_sample)

    def _entry(
        self, content: types.Content, part: types.Part, before: Entry | None, may_repeat: bool
    ) -> Entry:
        chars = before.chars_so_far if before else 0
        if (result := part.function_response) and (ready := self._take_json(result)):
            pieces: Any = self._hide(f"{result.name} -> "), self._hide(ready)
            return _LongResult("result", pieces, before, chars + sum(map(len, pieces)))
        role, text = _read(content, part)
        text = self.shared.once(self._hide(text)) if may_repeat else self._hide(text)
        return Entry(role, text, before, chars + len(text))

    def _take_json(self, result: types.FunctionResponse) -> str | None:
        """What `long_result` has written for it, if it has not changed since."""
        for index, (copy, _) in enumerate(self._results):
            if _are_equal(copy, result.response):
                return self._results.pop(index)[1]
        return None


def _read(content: types.Content, part: types.Part) -> tuple[Any, str]:
    """A part's role and its text."""
    if call := part.function_call:
        return "call", f"{call.name}({wire(call.args or {})})"
    if result := part.function_response:
        return "result", f"{result.name} -> {wire(result.response)}"
    if is_quoted(content):
        return "quoted", part_text(part)
    return "model" if content.role == "model" else "user", part_text(part)


def _name(part: types.Part) -> str | None:
    named = part.function_call or part.function_response
    return named.name if named else None


def _last_parts(
    contents: list[types.Content], count: int
) -> list[tuple[types.Content, types.Part]]:
    backwards = ((each, part) for each in reversed(contents) for part in reversed(each.parts or ()))
    return list(islice(backwards, count))[::-1]
