"""ADK's own Gemini and OpenAI-compatible clients, which wait when told and explain failures."""

import asyncio
import math
import os
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from time import monotonic

from google.adk.models import BaseLlm, Gemini, LlmRequest, LlmResponse
from google.genai import types

from ..errors import ModelError
from .failures import Failure
from .progress import Progress
from .service import Service, gemini_service, openai_service, problem

TIMEOUT_SECONDS = 180
MOST_TRIES = 10


def _has_content(response: LlmResponse) -> bool:
    parts = (response.content and response.content.parts) or []
    said = (part for part in parts if not part.thought)
    return any(part.function_call or part.inline_data or (part.text or "").strip() for part in said)


def _next_wait(failures: list[Failure]) -> float | None:
    """Seconds until the next try, or None to give up."""
    last = failures[-1]
    if not last.may_pass or len(failures) >= MOST_TRIES:
        return None
    if last.told_wait is not None:
        return last.told_wait + 1  # Gemini rounds its wait down.
    alike = sum(each.status == last.status and each.told_wait is None for each in failures)
    # Five waits add up to just over a minute, the span of most quotas.
    return 2.0**alike if alike <= (5 if last.status == 429 else 3) else None


class HostedModel(BaseLlm):
    """Goes in front of a real client class, whose own retries and timeouts are off."""

    service: Service
    timeout: float

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        has_content, reason = False, None
        async with aclosing(self._responses(llm_request, stream)) as responses:
            async for response in responses:
                has_content |= _has_content(response)
                reason = response.error_code or reason
                if has_content or response.partial:
                    yield response
        if not has_content:
            why = f"was blocked or cut short ({getattr(reason, 'value', reason)})"
            cause = f"The reply from {self.model} {why if reason else 'was empty'}."
            raise problem(cause, "Run the cell again, or reword the message.")

    async def _responses(
        self, request: LlmRequest, stream: bool
    ) -> AsyncGenerator[LlmResponse, None]:
        progress = Progress((request.config.labels or {}).get("adk_agent_name", self.model))
        deadline, has_begun = _Deadline(self), False
        failures: list[Failure] = []
        while True:
            try:
                async with aclosing(super().generate_content_async(request, stream)) as responses:
                    while response := await deadline.next_of(responses, progress):
                        has_begun = True
                        yield response
                return
            except ModelError:
                raise
            except Exception as error:
                failures.append(failure := Failure(error, self.model, self.service))
            # A second try would repeat what has already been passed on.
            if has_begun or (seconds := _next_wait(failures)) is None:
                raise failure.explained()
            if seconds >= deadline.left:
                raise failure.explained(is_out_of_time=True)
            deadline.left -= seconds
            await progress.wait(seconds, failure.summary)


class _Deadline:
    """For all of a call's tries and waits. It pauses at a response, while ADK runs the tools."""

    def __init__(self, model: HostedModel) -> None:
        self.model, self.left = model, model.timeout

    async def next_of(
        self, responses: AsyncGenerator[LlmResponse, None], progress: Progress
    ) -> LlmResponse | None:
        started = monotonic()
        try:
            with progress.shown():
                async with asyncio.timeout(self.left):
                    return await anext(responses, None)
        except TimeoutError:
            name, service, seconds = self.model.model, self.model.service, self.model.timeout
            raise problem(
                f"No complete answer for {name} came from {service} within {seconds:g} seconds.",
                "For a slow model, raise ADK_LESSONS_TIMEOUT (in seconds) and run setup() again.",
            ) from None
        finally:
            self.left -= monotonic() - started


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
        raise problem(f"{name} holds characters that no key has.", "Paste it again.")
    return key


def _gemini(name: str) -> BaseLlm:
    service = gemini_service()
    if not (key := _key(service.key_name)):
        raise problem(f"{name} needs a key, and none is set.", "Put GOOGLE_API_KEY=... in .env.")
    options = types.HttpOptions(
        base_url=str(service.url) if service.url else None,
        retry_options=types.HttpRetryOptions(attempts=1),
    )
    client = {"api_key": key, "enterprise": bool(service.vertex_name), "http_options": options}
    return _Gemini(model=name, service=service, timeout=_timeout(), client_kwargs=client)


def _openai_compatible(name: str) -> BaseLlm:
    try:
        from google.adk.integrations.openai import OpenAILlm
        from openai import AsyncOpenAI
    except ImportError:
        fix = 'Install it where the lessons run: python -m pip install "google-adk[openai]"'
        raise problem(f"openai/{name} needs the optional openai extra.", fix) from None

    class OpenAICompatible(HostedModel, OpenAILlm):
        pass

    service = openai_service()
    key = _key(service.key_name) or "none"  # Local servers need none, but the client needs one.
    client = AsyncOpenAI(base_url=str(service.url), api_key=key, max_retries=0, timeout=None)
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
