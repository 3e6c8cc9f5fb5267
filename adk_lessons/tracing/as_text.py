"""ADK's messages and values as readable text."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from google.adk.events import Event
from google.genai import types
from pydantic import BaseModel
from pydantic_core import PydanticSerializationError, to_json

from ..adk_internals import QUOTE_PREAMBLE
from ..masking import HIDDEN
from .credentials import is_credential


def _plain(value: object) -> object:
    if is_credential(value):
        return HIDDEN
    if isinstance(value, BaseModel):
        return value.model_dump(exclude_none=True)
    return f"[{len(value):,} bytes]" if isinstance(value, bytes) else str(value)


_encode = json.JSONEncoder(ensure_ascii=False, default=_plain).encode


def as_json(value: object) -> str:
    try:
        return _encode(value)
    except (TypeError, ValueError):  # Keys that are not text, or a value that contains itself.
        return repr(value)


def sent_json(value: object) -> str:
    """The compact JSON that a request holds."""
    try:
        return to_json(value, exclude_none=True, bytes_mode="base64", fallback=str).decode()
    except PydanticSerializationError:
        return as_json(value)


def unwrapped(value: Any) -> Any:
    """A bare value, out of the one-key dict that ADK puts it in."""
    if isinstance(value, dict) and len(value) == 1:
        for key in ("result", "request", "output"):
            if key in value:
                return value[key]
    return value


def value_text(value: object) -> str:
    value = unwrapped(value)
    return value if isinstance(value, str) else as_json(value)


def pairs_text(pairs: object) -> str:
    if not isinstance(pairs, Mapping):
        return as_json(pairs) if pairs else ""
    return ", ".join(f"{name}={as_json(value)}" for name, value in pairs.items())


def part_text(part: types.Part | types.FunctionResponsePart) -> str:
    """A part's words, or a short placeholder for what is not words."""
    if media := part.inline_data or part.file_data:
        name = f" {media.display_name}" if media.display_name else ""
        return f"[{media.mime_type or 'file'}{name}]"
    if isinstance(part, types.FunctionResponsePart):
        return ""
    if part.executable_code:
        return f"[code] {part.executable_code.code}"
    if part.code_execution_result:
        return f"[code result] {part.code_execution_result.output}"
    return part.text or ""


def response_text(response: types.FunctionResponse) -> str:
    return " ".join([value_text(response.response), *map(part_text, response.parts or ())])


def texts_of(event: Event) -> Iterator[str]:
    """All the words and values in an event."""
    for part in (event.content and event.content.parts) or ():
        call, response = part.function_call, part.function_response
        yield (
            as_json(call.args) if call else response_text(response) if response else part_text(part)
        )
    yield as_json(event.actions.state_delta)


def is_quoted(content: types.Content) -> bool:
    """Whether this is another agent's event, which ADK passes on in the user's role."""
    parts = content.parts or []
    return len(parts) > 1 and (parts[0].text or "").startswith(QUOTE_PREAMBLE)


def instruction_text(config: types.GenerateContentConfig) -> str:
    instruction = config.system_instruction
    if isinstance(instruction, str):
        return instruction
    pieces = instruction.parts if isinstance(instruction, types.Content) else instruction
    return "\n".join(
        part_text(piece) if isinstance(piece, types.Part) else str(piece or "")
        for piece in (pieces if isinstance(pieces, list) else [pieces])
    )
