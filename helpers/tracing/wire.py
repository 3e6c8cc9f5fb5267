"""Values as the compact JSON that a request holds, written quickly even if they are long."""

from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from .as_text import as_json

try:
    import orjson
except ImportError:  # pyproject.toml leaves it out where it has no wheel.
    orjson = None  # type: ignore[assignment]

_LONG = 20_000  # Characters.
_SHORTEST_ITEM = 100  # Each item of a list takes about as long to write as this much text.
_WORDY_ITEM = 1000
_DEPTH = 6


def wire(value: object) -> str:
    try:
        return _written(value).decode()
    except PydanticSerializationError:
        return as_json(value)


def looks_long(value: object) -> bool:
    return _rough_size(value, _DEPTH) > _LONG


def long_wire(value: object) -> str:
    """The same text as `wire`, sooner if it holds long strings."""
    if orjson is None:
        return wire(value)
    try:
        return orjson.dumps(_all_but_strings_written(value, _DEPTH)).decode()
    except (PydanticSerializationError, orjson.JSONEncodeError):  # Such as keys that are not text.
        return wire(value)


def _written(value: object) -> bytes:
    return to_json(value, exclude_none=True, bytes_mode="base64", fallback=str)


def _all_but_strings_written(value: Any, depth: int) -> object:
    """orjson is left only strings. It writes other values in its own way: NaN as null, for one."""
    kind = type(value)
    if kind is str:
        return value
    if kind in (dict, list) and _rough_size(value, depth) > _WORDY_ITEM * len(value):
        if kind is list:
            return [_all_but_strings_written(item, depth - 1) for item in value]
        return {key: _all_but_strings_written(item, depth - 1) for key, item in value.items()}
    return orjson.Fragment(_written(value))


def _rough_size(value: object, depth: int) -> int:
    """A guess at the length of its JSON, which takes a list's first item for all of them."""
    if isinstance(value, str):
        return len(value)
    if depth and isinstance(value, dict):
        return sum([_rough_size(item, depth - 1) for item in value.values()])
    if depth and isinstance(value, list) and value:
        return len(value) * max(_SHORTEST_ITEM, _rough_size(value[0], depth - 1))
    return 0
