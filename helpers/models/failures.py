"""Reads a failed model call: its cause, its fix, and whether waiting could help."""

import json
import re
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from time import time
from typing import Any
from urllib.parse import unquote

from ..errors import ModelError
from ..masking import HIDDEN, Secrets, mask_named
from .service import Service, problem

_OTHER_MODEL = "choose another model in ADK_LESSONS_MODEL."
# What no wait can cure. Servers disagree on the status for these, so their words decide. Each sign
# is looked for in "<status> <body>", and the first that is found wins.
_LASTING = [
    (
        r'^429 .*(limit: 0(?![\d.])|"quota_?(limit_)?value": "0")',
        "Your plan has no quota at all for {model}.",
        f"Turn on billing, or {_OTHER_MODEL}",
    ),
    (
        r"^402 |insufficient.(quota|credit|balance)|credits are depleted|credit balance"
        r"|exceeded [^.]*spend(ing)? cap",
        "The account has no credit left for {model}.",
        "Add credit, or raise the account's spending limit.",
    ),
    (
        r"^429 .*(per.?day|daily)",
        "The daily quota for {model} is used up.",
        f"Come back when it is reset, or {_OTHER_MODEL}",
    ),
    (
        r"request too large for",
        "This one request is larger than your plan's tokens per minute for {model}.",
        f"Start a new conversation, raise the plan's limit, or {_OTHER_MODEL}",
    ),
    (
        r"^413 |^(?!429).*(exceed\w*[^.]* context|context.(length|size|window).(is|of|exceeded|has)"
        r"|input token count|payload size exceeds|maximum (model|prompt) length|too many tokens"
        r"|(prompt|input|request|string|entity|body)( \(.*\))?( is| was)? too (long|large))",
        "The request is too long for the context length of {model}{length}.",
        "Start a new conversation, or use a model with a longer context.{local}",
    ),
    (
        r"requires more system memory|out of memory",
        "The server has too little memory for {model}.",
        f"Close other programs, shorten the context, or {_OTHER_MODEL}",
    ),
    (
        r"--jinja|--enable-auto-tool-choice",
        "The server for {model} was started without tool calls.",
        "Start it again with the option that it names.",
    ),
    (
        r"(not support|that support) (tools|tool use|function call)"
        r"|(tools|tool use|(tool|function) calling)\W* (is|are) not (enabled|supported)",
        "{model} does not support tool calls.",
        f"The lessons need them, so {_OTHER_MODEL}",
    ),
    (
        r"service_disabled|accessnotconfigured|has not been used in project|api is disabled",
        "The API is disabled in the Google Cloud project that the key belongs to.",
        "Enable it there and wait a few minutes, or use a key from another project.",
    ),
    (
        r"(location|region|country|territory)( is)? not supported"
        r"|unsupported.(country|region|location)|available in your (country|region|location)",
        "{model} is not offered in the place that your request comes from.",
        "Check whether a VPN or a proxy is on, or use another provider or a local model.",
    ),
    (
        r"^40[03] .*(billing_disabled|enable billing|billing to be enabled)",
        "{model} needs billing, which is off for the key's project.",
        f"Turn on billing, or {_OTHER_MODEL}",
    ),
    (
        r"^403 .*(reported as leaked|has been suspended)",
        "The provider has blocked the key for {model}.",
        "Make a new key, and put it in .env.",
    ),
]
_BAD_KEY = r"^401 |^40[03] .*(api.key.(not valid|invalid|expired)|(invalid|incorrect).api.key)"
_LENGTH = (
    r'(?:"n_ctx":|(?:context|model) (?:length|size|window) (?:is|of only|of)?|allowed|up to'
    r"|tokens >) ?\(?(\d+)"
)
_ENOUGH_TOKENS = 16384
_LONGER_CONTEXT = (
    f" Start a local server with more: OLLAMA_CONTEXT_LENGTH={_ENOUGH_TOKENS} for Ollama,"
    f" -c {_ENOUGH_TOKENS} for llama.cpp."
)
# By name, because the two clients can run on three HTTP libraries.
_NO_CONNECTION = {"TransportError", "APIConnectionError", "ClientConnectionError"}


def _message(body: Any) -> str:
    if isinstance(body, list) and body:
        return _message(body[0])
    if isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        return _message(body.get("message") or inner)
    return str(body or "")


def _told_wait(headers: Any, body: str) -> float | None:
    """The seconds for which the server asks to be left alone."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * unit
    with suppress(ValueError, OverflowError):
        if until := parsedate_tz(headers.get("retry-after", "")):
            now = parsedate_tz(headers.get("date", ""))  # The server's clock may not be ours.
            return max(0, mktime_tz(until) - (mktime_tz(now) if now else time()))
    if delay := re.search(r"retrydelay\W+(\d+(\.\d+)?)s", body):
        return float(delay[1])
    said = re.search(r"(?:retry|try again) (?:in|after) (?:(\d+)m)?(\d+(?:\.\d+)?) ?(m?)s", body)
    return 60 * int(said[1] or 0) + float(said[2]) / (1000 if said[3] else 1) if said else None


class Failure:
    """An error of either client."""

    def __init__(self, error: Exception, model: str, service: Service) -> None:
        self.model, self.service = model, service
        status = str(getattr(error, "status_code", None) or getattr(error, "code", None))
        self.status = int(status) if status.isdecimal() else 0
        body = getattr(error, "details", None) or getattr(error, "body", None)
        origin = error.__cause__ or error  # OpenAI's client says only "Connection error."
        self.said = _message(body) if self.status or body else f"{type(origin).__name__}: {origin}"
        self.text = f"{self.status} {json.dumps(body, default=str)}".lower()
        headers = getattr(getattr(error, "response", None), "headers", None) or {}
        self.told_wait = _told_wait(headers, self.text)
        self.lasting = next((row[1:] for row in _LASTING if re.search(row[0], self.text)), None)
        kinds = {kind.__name__ for kind in type(error).__mro__}
        self.is_unreachable = bool(kinds & _NO_CONNECTION)
        self.is_timeout = self.status in (408, 504) or "Timeout" in type(error).__name__

    @property
    def may_pass(self) -> bool:
        is_trouble = self.status == 429 or self.status >= 500 or self.is_unreachable
        return is_trouble and not (self.lasting or self.is_timeout)

    @property
    def summary(self) -> str:
        if self.status == 429:
            return "The rate limit is reached."
        return f"The server failed (HTTP {self.status})." if self.status else "No connection."

    def explained(self, is_out_of_time: bool = False) -> ModelError:
        service = self.service
        if not self.lasting and re.search(_BAD_KEY, self.text):
            # Servers quote parts of a refused key, so their words are left out.
            cause = f"The key for {self.model} was refused by {service}."
            return problem(cause, f"Check {service.key_name}.{self._vertex_note()}")
        cause, fix = self._cause_and_fix()
        if is_out_of_time:
            fix += " To wait longer, raise ADK_LESSONS_TIMEOUT (in seconds)."
        return problem(cause, self.said and f"Detail: {self._detail()}", fix)

    def _vertex_note(self) -> str:
        name = self.service.vertex_name
        return name and f" If the key is from Google AI Studio, remove {name}."

    def _cause_and_fix(self) -> tuple[str, str]:
        model, service, status = self.model, self.service, self.status
        is_openai = service.url_name == "OPENAI_BASE_URL"
        address = service.url_name + (" (it usually ends in /v1)" if is_openai else "")
        if self.lasting:
            found = re.search(_LENGTH, self.text)
            cause, fix = self.lasting
            cause = cause.format(model=model, length=f" ({found[1]} tokens)" if found else "")
            may_be_short = is_openai and not (found and int(found[1]) >= _ENOUGH_TOKENS)
            fix = fix.format(local=_LONGER_CONTEXT if may_be_short else "")
            return cause, fix + (self._vertex_note() if status == 403 else "")
        if self.may_pass and self.told_wait:
            cause = f"The server for {model} asks for a wait of {self.told_wait:,.0f} s."
            return f"{self.summary} {cause}", f"Run the cell again later, or {_OTHER_MODEL}"
        if self.is_timeout:
            return f"The request for {model} timed out at {service}.", "Try again later."
        if self.is_unreachable:
            fix = f"that the server is running, and {address}" if address else "your network"
            return f"The connection to {service} failed.", f"Check {fix}."
        if status == 403:
            fix = f"Check what the key in {service.key_name} may do.{self._vertex_note()}"
            return f"Permission to use {model} was denied by {service}.", fix
        if status == 404 and ("model" in self.text or not address):
            return f"The server does not know the model {model}.", "Check ADK_LESSONS_MODEL."
        if status in (404, 405):
            return f"Nothing was found at that address (HTTP {status}).", f"Check {address}."
        if status == 429:
            fix = "Run the cell again later, or check your plan's limits."
            return f"The quota for {model} is still used up.", fix
        if status >= 500:
            return f"The server for {model} is failing (HTTP {status}).", "Try again later."
        if status:
            return f"The request for {model} was rejected (HTTP {status}).", ""
        fix = f"Check {address or 'your network'}."
        return f"No usable answer for {model} came from {service}.", fix

    def _detail(self) -> str:
        secrets = Secrets()
        if (url := self.service.url) and (password := url.password or url.username):
            secrets.learn([password, unquote(password)])
        said = mask_named(secrets.hide(" ".join(self.said.split())))
        said = re.sub(r"(?<=Basic )[\w+/=]{8,}|[\w-]+\*{3,}[\w-]*", HIDDEN, said)
        # A 429 names its limit and its wait last.
        return said if len(said) <= 600 else f"{said[:250]} … {said[-350:]}"
