"""ADK's own Gemini and OpenAI-compatible clients, with failures that explain themselves."""

import os
from collections.abc import AsyncGenerator
from contextlib import aclosing

from google.adk.models import BaseLlm, Gemini, LlmRequest, LlmResponse
from google.genai import types

from ..errors import ModelError, briefly
from ..masking import Secrets

ATTEMPTS = 4
FIRST_RETRY_SECONDS = 2.0
TIMEOUT_SECONDS = 180
_OFFLINE = "To go on without it, set ADK_LESSONS_MODEL=offline and run setup() again."


def _problem(cause: str, fix: str, detail: object = "") -> ModelError:
    said = " ".join(Secrets().hide(str(detail or "")).split())[:300]
    lines = [cause, said and f"Detail: {said}", fix, _OFFLINE]
    return briefly(ModelError("\n".join(filter(None, lines))))


def _explained(error: Exception, model: str, is_gemini: bool) -> ModelError:
    key, address = (
        ("GOOGLE_API_KEY (or GEMINI_API_KEY)", "your network connection")
        if is_gemini
        else ("OPENAI_API_KEY", "OPENAI_BASE_URL (it usually ends in /v1)")
    )
    status = getattr(error, "status_code", None) or getattr(error, "code", None)
    detail = getattr(error, "message", None) or f"{type(error).__name__}: {error}"
    if status in (401, 403) or (status == 400 and "api key" in str(detail).lower()):
        # Servers quote parts of a refused key, so their words are left out.
        return _problem(f"The key for {model} was refused.", f"Check {key}.")
    if status == 404:
        fix = "Check the name in ADK_LESSONS_MODEL" + ("." if is_gemini else f", and {address}.")
        return _problem(f"The server does not know the model {model}.", fix, detail)
    if status == 429:
        fix = "Wait a minute and run the cell again, or check your plan's limits."
        return _problem(f"The quota for {model} is used up, even after retries.", fix, detail)
    if isinstance(status, int) and status >= 500:
        cause = f"The server for {model} is failing (HTTP {status}), even after retries."
        return _problem(cause, "Try again later.", detail)
    if isinstance(status, int):
        fix = "Check that this model supports tool calls."
        return _problem(f"{model} rejected the request (HTTP {status}).", fix, detail)
    fix = f"Check that the server is running, and {address}."
    return _problem(f"No usable answer came from the server for {model}.", fix, detail)


class _Explaining(BaseLlm):
    """Goes in front of a real client class."""

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        has_content, reason = False, None
        responses = super().generate_content_async(llm_request, stream)
        try:
            async with aclosing(responses):
                async for response in responses:
                    parts = (response.content and response.content.parts) or []
                    has_content |= any(
                        part.function_call or part.inline_data or (part.text or "").strip()
                        for part in parts
                        if not part.thought
                    )
                    reason = response.error_code or reason
                    if has_content or response.partial:
                        yield response
        except Exception as error:
            raise _explained(error, self.model, isinstance(self, Gemini)) from None
        if not has_content:
            why = f"was blocked or cut short ({getattr(reason, 'value', reason)})"
            cause = f"The reply from {self.model} {why if reason else 'was empty'}."
            raise _problem(cause, "Run the cell again, or reword the message.")


class _Gemini(_Explaining, Gemini):
    pass


def _key(*names: str) -> str:
    key = next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise _problem(f"{' or '.join(names)} holds characters that no key has.", "Paste it again.")
    return key


def _gemini(name: str) -> BaseLlm:
    if not (key := _key("GOOGLE_API_KEY", "GEMINI_API_KEY")):
        raise _problem(f"{name} needs a key, and none is set.", "Put GOOGLE_API_KEY=... in .env.")
    retries = types.HttpRetryOptions(
        attempts=ATTEMPTS,
        initial_delay=FIRST_RETRY_SECONDS,
        jitter=FIRST_RETRY_SECONDS / 2,
        http_status_codes=[429, *range(500, 600)],
    )
    base_url = os.environ.get("GOOGLE_GEMINI_BASE_URL")
    timeout = TIMEOUT_SECONDS * 1000
    options = types.HttpOptions(base_url=base_url, retry_options=retries, timeout=timeout)
    return _Gemini(model=name, client_kwargs={"api_key": key, "http_options": options})


def _openai_compatible(name: str) -> BaseLlm:
    try:
        from google.adk.integrations.openai import OpenAILlm
        from openai import AsyncOpenAI
    except ImportError:
        fix = 'Install it where the lessons run: python -m pip install "google-adk[openai]"'
        raise _problem(f"openai/{name} needs the optional openai extra.", fix) from None
    base_url = os.environ.get("OPENAI_BASE_URL", "").strip()
    if not base_url.startswith(("http://", "https://")):
        fix = "Put it in .env. For Ollama: OPENAI_BASE_URL=http://localhost:11434/v1"
        raise _problem(f"openai/{name} needs an http(s) address in OPENAI_BASE_URL.", fix)

    class OpenAICompatible(_Explaining, OpenAILlm):
        pass

    key = _key("OPENAI_API_KEY") or "none"  # Local servers need none, but the client needs one.
    client = AsyncOpenAI(
        base_url=base_url, api_key=key, max_retries=ATTEMPTS - 1, timeout=TIMEOUT_SECONDS
    )
    return OpenAICompatible(model=name, client=client)


def hosted_model(name: str) -> BaseLlm:
    if name.startswith("gemini-"):
        return _gemini(name)
    if name.startswith("openai/") and name != "openai/":
        return _openai_compatible(name.removeprefix("openai/"))
    # The value is not repeated: it could be a key on the wrong line.
    fix = "Use gemini-<name>, or openai/<name> with OPENAI_BASE_URL."
    raise _problem("ADK_LESSONS_MODEL does not name a known kind of model.", fix)
