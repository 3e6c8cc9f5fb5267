"""A failed model call: whether waiting could help, and an error in the server's own words."""

import json
import re
import time
from email.utils import mktime_tz, parsedate_tz
from typing import Any
from urllib.parse import unquote

from ..errors import ModelError
from ..masking import HIDDEN, Secrets, mask_named
from .service import Service, problem

_USED_UP = r'per.?day|daily|limit: 0(?![\d.])|value": "0"|insufficient|credit|spend|too large'
_BAD_KEY = r"api.key.(not valid|invalid|expired)|(invalid|incorrect).api.key"
_WAIT = r'(?:retrydelay": "|(?:retry|try again) (?:in|after) )(?:(\d+)m)?([\d.]*\d) ?(m?)s'
# By name, because the two clients can run on three HTTP libraries.
_NO_CONNECTION = {"TransportError", "APIConnectionError", "ClientConnectionError"}
_BUSY = (500, 502, 503, 529)
_FIXES = {  # By status; 0 is for no answer that could be read.
    0: "Check that the server is running, and {address}.",
    403: "Check the permissions of the key in {key}.{vertex}",
    404: "Check ADK_LESSONS_MODEL, and {address}.",
    429: "Run the cell again later, check your plan's limits, or choose another model.",
}


def _message(body: Any) -> str:
    if isinstance(body, list) and body:
        return _message(body[0])
    if isinstance(body, dict) and (inner := body.get("message") or body.get("error")):
        return _message(inner)
    return str(body or "")


class Failure:
    """An error of either client."""

    def __init__(self, error: BaseException | None) -> None:
        status = str(getattr(error, "status_code", None) or getattr(error, "code", None))
        self.status = int(status) if status.isdecimal() else 0
        body = getattr(error, "details", None) or getattr(error, "body", None)
        origin = getattr(error, "__cause__", None) or error  # OpenAI's says "Connection error."
        self.said = _message(body) if self.status or body else f"{type(origin).__name__}: {origin}"
        self.text = json.dumps(body, default=str).lower()
        self.headers = getattr(getattr(error, "response", None), "headers", None) or {}
        is_unreachable = any(kind.__name__ in _NO_CONNECTION for kind in type(error).__mro__)
        is_limited = self.status == 429 and not re.search(_USED_UP, self.text)
        is_told_to_wait = self.status >= 500 and self.told_wait is not None
        self.may_pass = is_limited or is_unreachable or is_told_to_wait or self.status in _BUSY

    @property
    def told_wait(self) -> float | None:
        """The seconds for which the server asks to be left alone."""
        retry_after = self.headers.get("retry-after", "")
        if re.fullmatch(r"\d+(\.\d+)?", retry_after):
            return float(retry_after)
        if date := parsedate_tz(retry_after):
            return max(0, mktime_tz(date) - time.time())
        if said := re.search(_WAIT, self.text):
            return 60 * int(said[1] or 0) + float(said[2]) / (1000 if said[3] else 1)
        return None

    @property
    def summary(self) -> str:
        if self.status == 429:
            return f"The {'rate limit is reached' if self.may_pass else 'quota is used up'}."
        return f"The request failed (HTTP {self.status})." if self.status else "No usable answer."

    def explained(self, model: str, service: Service) -> ModelError:
        key, vertex = service.key_name, service.vertex_name
        vertex = vertex and f" If the key is from Google AI Studio, remove {vertex}."
        if self.status == 401 or re.search(_BAD_KEY, self.text):
            # Servers quote parts of a refused key, so their words are left out.
            return problem(
                f"The key for {model} was refused by {service}.", f"Check {key}.{vertex}"
            )
        fix = _FIXES.get(self.status, "See docs/troubleshooting.md for the usual causes.")
        fix = fix.format(address=service.url_name or "your network", key=key, vertex=vertex)
        if self.may_pass and self.told_wait:
            fix += f" To wait the {self.told_wait:,.0f} s that it asks, raise ADK_LESSONS_TIMEOUT."
        secrets = Secrets()
        if (url := service.url) and (password := url.password or url.username):
            secrets.learn([password, unquote(password)])
        said = mask_named(secrets.hide(" ".join(self.said.split())))
        said = re.sub(r"(?<=Basic )[\w+/=]{8,}|[\w-]+\*{3,}[\w-]*", HIDDEN, said)
        said = said if len(said) <= 600 else f"{said[:250]} … {said[-350:]}"  # A limit comes last.
        return problem(f"{model}, on {service}: {self.summary}", said, fix)
