"""Where a real model is served, according to the settings."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field

from pydantic import HttpUrl

from ..errors import ModelError, briefly

_OFFLINE = "To go on without it, set ADK_LESSONS_MODEL=offline and run setup() again."
# Google's library obeys the first of these that is set.
_VERTEX = ("GOOGLE_GENAI_USE_ENTERPRISE", "GOOGLE_GENAI_USE_VERTEXAI")


def problem(*lines: str) -> ModelError:
    return briefly(ModelError("\n".join(filter(None, [*lines, _OFFLINE]))))


@dataclass(frozen=True)
class Service:
    """`key_name`, `url_name` and `vertex_name` name the settings that are in use, or are empty."""

    name: str
    key_name: str
    url_name: str = ""
    vertex_name: str = ""
    url: HttpUrl | None = field(default=None, repr=False)

    def __str__(self) -> str:
        # Any other part of an address may hold a secret.
        return f"{self.name} at {self.url.host}:{self.url.port}" if self.url else self.name


def _first_set(*names: str) -> str:
    return next((name for name in names if os.environ.get(name, "").strip()), "")


def _url(name: str, example: str) -> HttpUrl:
    value = os.environ.get(name, "").strip()
    # An @ after the host is the end of a password, whose start would be taken for the host.
    if re.fullmatch(r"(?i)https?://[^\s/\\?#]+([/?#][^\s@]*)?", value):
        with suppress(ValueError):
            return HttpUrl(value)
    fault = "is not a valid address: it must be one http(s) address, and its port must be a number"
    cause = f"{name} {fault if value else 'is not set'}."
    raise problem(cause, f"Put it in .env, as in {name}={example}")


def gemini_service() -> Service:
    key_name = _first_set("GOOGLE_API_KEY", "GEMINI_API_KEY")
    switch = next((name for name in _VERTEX if name in os.environ), "")
    vertex_name = switch if switch and os.environ[switch].lower() in ("true", "1") else ""
    vertex_url_name = vertex_name and _first_set("GOOGLE_VERTEX_BASE_URL")
    url_name = vertex_url_name or _first_set("GOOGLE_GEMINI_BASE_URL")
    url = _url(url_name, "https://proxy.example.com") if url_name else None
    name = "Vertex AI" if vertex_name else "the Gemini API"
    return Service(name, key_name, url_name, vertex_name, url)


def openai_service() -> Service:
    url = _url("OPENAI_BASE_URL", "http://localhost:11434/v1")
    return Service("the OpenAI-compatible server", "OPENAI_API_KEY", "OPENAI_BASE_URL", url=url)
