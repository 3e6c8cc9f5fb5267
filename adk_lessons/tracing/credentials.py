"""Finds ADK's credentials in what passes through a run, so that they never enter a trace."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from ..adk_internals import CREDENTIAL_KEY, CREDENTIAL_REQUEST
from ..masking import is_secret_name

if TYPE_CHECKING:
    from google.adk.events import Event
    from google.genai.types import FunctionCall, FunctionResponse

# Parts of an ADK credential that are secret without a name that says so.
_ALSO_SECRET = {"authcode", "authresponseuri", "codeverifier", "privatekeyid", "additionalheaders"}


def _fields(value: object) -> dict[Any, Any]:
    if isinstance(value, BaseModel):
        return dict(value)
    return value if isinstance(value, dict) else {}


def is_credential(value: object) -> bool:
    """Whether a value is an AuthCredential, as an object or as JSON has it."""
    fields = _fields(value)
    return "auth_type" in fields or "authType" in fields


def holds_a_credential(key: str, value: object) -> bool:
    """Whether an entry of the state does. ADK's own keys may hold a bare token."""
    return is_credential(value) or bool(CREDENTIAL_KEY.match(key))


def secrets_in(value: object, is_inside: bool = False, is_secret: bool = False) -> Iterator[str]:
    """The secret parts of every credential in a value."""
    if isinstance(value, str) and is_secret:
        yield value
    if isinstance(value, list) and value and is_credential(value[0]):
        value = dict(enumerate(value))
    is_inside = is_inside or is_credential(value)
    for name, part in _fields(value).items():
        if not is_inside:
            yield from secrets_in(part, False, is_secret)
            continue
        plain = str(name).replace("_", "").lower()
        is_holder = plain.endswith(("credential", "credentials"))  # It has a user name too.
        is_named = plain in _ALSO_SECRET or (is_secret_name(str(name)) and not is_holder)
        yield from secrets_in(part, is_inside, is_secret or is_named)


def secrets_in_state(state: dict[str, Any]) -> Iterator[str]:
    for key, value in state.items():
        yield from secrets_in(
            value, is_secret=isinstance(value, str) and holds_a_credential(key, value)
        )


def secrets_in_event(
    event: Event, calls: list[FunctionCall], responses: list[FunctionResponse]
) -> Iterator[str]:
    for call in calls:
        if call.name == CREDENTIAL_REQUEST:
            yield from secrets_in(call.args)
    for response in responses:  # A tool may return one, too.
        yield from secrets_in(response.response)
        if response.name == CREDENTIAL_REQUEST:  # A workflow's node accepts a bare key.
            yield from secrets_in((response.response or {}).get("result"), is_secret=True)
    for config in event.actions.requested_auth_configs.values():
        yield from secrets_in(config)
    if event.actions.state_delta:
        yield from secrets_in_state(event.actions.state_delta)
