"""ADK's own Gemini and OpenAI-compatible clients, which wait when told and explain failures."""

import asyncio
import math
import os
import re
import sys
from asyncio import sleep
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, ClassVar

import httpx
import tenacity
from google.adk.models import BaseLlm, Gemini, LlmRequest, LlmResponse
from google.genai import types

from ..errors import ModelError, briefly
from .failures import Failure
from .service import Service, gemini_service, openai_service, problem

TIMEOUT_SECONDS = 180
MOST_TRIES = 10
_TRIES_AT_A_RATE_LIMIT = 6  # Five waits add up to just over a minute, the span of most quotas.
_TRIES_AT_A_FAULT = 4
# Where a wait is announced. A widget sets it, since it has no cell to print to.
announcer: ContextVar[Callable[[str], None]] = ContextVar("announcer")


def _failure(tries: tenacity.RetryCallState) -> Failure:
    return Failure(tries.outcome.exception() if tries.outcome else None)


def _next_wait(tries: tenacity.RetryCallState) -> float:
    told = _failure(tries).told_wait
    return 2.0**tries.attempt_number if told is None else told + 1  # Gemini rounds its wait down.


def _most_tries(failure: Failure) -> int:
    if failure.told_wait is not None:
        return MOST_TRIES
    return _TRIES_AT_A_RATE_LIMIT if failure.status == 429 else _TRIES_AT_A_FAULT


def _may_pass(tries: tenacity.RetryCallState) -> bool:
    failure = _failure(tries)
    return failure.may_pass and tries.attempt_number < _most_tries(failure)


def _announce(tries: tenacity.RetryCallState) -> None:
    say = announcer.get(lambda line: print(line, file=sys.stderr))
    say(f"{_failure(tries).summary} Trying again in {tries.upcoming_sleep:.0f} s.")


async def _unmask_an_error(response: Any) -> None:
    """Some gateways send an error under the status 200, which the clients take for no reply."""
    if response.status_code == 200 and "json" in response.headers.get("content-type", ""):
        await response.aread()
        with suppress(ValueError, AttributeError):
            if error := response.json().get("error"):
                status = re.search(r"\b[45]\d\d\b", str(error.get("code")))
                response.status_code = int(status[0]) if status else 400


_HTTP_OPTIONS: dict[str, Any] = {"event_hooks": {"response": [_unmask_an_error]}}


class HostedModel(BaseLlm):
    """Goes in front of a real client class, whose own retries ignore the wait that Gemini names."""

    are_switched_off: ClassVar[bool] = False  # True while the settings choose the offline model.
    service: Service
    timeout: float  # For all of a call's tries and waits.

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        if HostedModel.are_switched_off:
            cause = f"setup() chose the offline model, but this agent still has {self.model}."
            fix = "Nothing was sent. Run the notebook again from its first cell."
            raise briefly(ModelError(f"{cause}\n{fix}"))
        ask = super().generate_content_async

        @tenacity.retry(
            retry=_may_pass,
            wait=_next_wait,
            stop=tenacity.stop_before_delay(self.timeout),
            before_sleep=_announce,
            sleep=sleep,
            reraise=True,
        )
        async def whole_answer() -> list[LlmResponse]:
            return [response async for response in ask(llm_request, stream)]

        try:
            responses = await asyncio.wait_for(whole_answer(), self.timeout)
        except TimeoutError:
            raise problem(
                f"No answer for {self.model} came from {self.service} in {self.timeout:g} seconds.",
                "For a slow model, raise ADK_LESSONS_TIMEOUT (in seconds) and run setup() again.",
            ) from None
        except Exception as error:
            raise Failure(error).explained(self.model, self.service) from None
        for response in responses:
            yield response


class _Gemini(HostedModel, Gemini):
    pass


def _timeout() -> float:
    with suppress(ValueError):
        seconds = float(os.environ.get("ADK_LESSONS_TIMEOUT", "").strip() or TIMEOUT_SECONDS)
        if 0 < seconds < math.inf:
            return seconds
    cause = "ADK_LESSONS_TIMEOUT must be a number of seconds, above 0."
    raise problem(cause, "For ten minutes: ADK_LESSONS_TIMEOUT=600")


def _key(name: str) -> str:
    key = os.environ.get(name, "").strip()
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise problem(f"{name} contains characters that are not valid in a key.", "Paste it again.")
    return key


def _gemini(name: str) -> BaseLlm:
    service = gemini_service()
    if not (key := _key(service.key_name)):
        raise problem(f"{name} needs a key, and none is set.", "Put GOOGLE_API_KEY=... in .env.")
    # Without a client of ours, google-genai uses aiohttp if that is installed, and drops the hook.
    http = httpx.AsyncClient(
        **_HTTP_OPTIONS,
        timeout=None,
        follow_redirects=True,
        limits=httpx.Limits(max_keepalive_connections=0),  # The next call may be on another loop.
    )
    options = types.HttpOptions(
        base_url=str(service.url) if service.url else None,
        retry_options=types.HttpRetryOptions(attempts=1),
        httpx_async_client=http,
    )
    client = {"api_key": key, "enterprise": bool(service.vertex_name), "http_options": options}
    return _Gemini(model=name, service=service, timeout=_timeout(), client_kwargs=client)


def _openai_compatible(name: str) -> BaseLlm:
    try:
        from google.adk.integrations.openai import OpenAILlm
        from openai import AsyncOpenAI, DefaultAsyncHttpxClient, omit
    except ImportError:
        fix = 'Install it where the lessons run: python -m pip install "google-adk[openai]"'
        raise problem(f"openai/{name} needs the optional openai extra.", fix) from None

    class OpenAICompatible(HostedModel, OpenAILlm):
        max_tokens: Any = omit  # ADK's own 4,096 can run out while a model is still thinking.

    service = openai_service()
    key = _key(service.key_name) or "none"  # Local servers need none, but the client needs one.
    http = DefaultAsyncHttpxClient(**_HTTP_OPTIONS)
    client = AsyncOpenAI(
        base_url=str(service.url), api_key=key, max_retries=0, timeout=None, http_client=http
    )
    return OpenAICompatible(model=name, service=service, timeout=_timeout(), client=client)


def hosted_model(name: str) -> BaseLlm:
    # Google's own lists, LiteLLM and others each put a prefix on the name.
    if found := re.fullmatch(r"(?:models/|gemini/|google/)?(gemini-[\w.-]+)", name.lower()):
        return _gemini(found[1])
    if found := re.fullmatch(r"(?i)openai/(.+)", name):
        return _openai_compatible(found[1])
    # The value is not repeated: it could be a key on the wrong line.
    fix = "Use gemini-<name>, with no spaces, or openai/<name> with OPENAI_BASE_URL."
    raise problem("ADK_LESSONS_MODEL does not name a known kind of model.", fix)
