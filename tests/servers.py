"""Loopback servers that speak the Gemini and OpenAI protocols. The offline model answers."""

import asyncio
import json
import math
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from google.adk.models import LlmRequest
from google.genai import types

from adk_lessons import OfflineModel

KEY = "dummy-key-for-loopback-0123456789"


def offline(request):
    async def first():
        return await anext(OfflineModel().generate_content_async(request))

    return asyncio.run(first()).content.parts


def _from_gemini(body):
    config = (
        {"system_instruction": body["systemInstruction"]["parts"][0]["text"]}
        if "systemInstruction" in body
        else {}
    )
    return LlmRequest(contents=body["contents"], config=config | {"tools": body.get("tools")})


def _to_gemini(parts, reason="STOP"):
    dumped = [part.model_dump(mode="json", by_alias=True, exclude_none=True) for part in parts]
    candidate = {"content": {"role": "model", "parts": dumped}, "finishReason": reason}
    return {"candidates": [candidate], "usageMetadata": {"promptTokenCount": 42}}


def _from_openai(body):
    instruction, contents, names = "", [], {}
    for message in body["messages"]:
        role, said = message["role"], message.get("content") or ""
        said = said if isinstance(said, str) else "\n".join(piece["text"] for piece in said)
        if role == "system":
            instruction = said
            continue
        if role == "tool":
            name = names[message["tool_call_id"]]
            parts = [types.Part.from_function_response(name=name, response=json.loads(said))]
        elif said.startswith("For context:"):  # The client joins a content's parts.
            preamble, *quotes = said.replace("\n[", "\0[").split("\0")
            parts = [types.Part(text=text) for text in [preamble, *quotes]]
        else:
            parts = [types.Part(text=said)] if said else []
        for call in message.get("tool_calls") or ():
            name = names[call["id"]] = call["function"]["name"]
            args = json.loads(call["function"]["arguments"])
            parts.append(types.Part.from_function_call(name=name, args=args))
        contents.append(types.Content(role="model" if role == "assistant" else "user", parts=parts))
    declared = [
        {
            "name": f["name"],
            "description": f["description"],
            "parameters_json_schema": f["parameters"],
        }
        for f in (tool["function"] for tool in body.get("tools") or ())
    ]
    config = {"system_instruction": instruction, "tools": [{"function_declarations": declared}]}
    return LlmRequest(contents=contents, config=config)


def _to_openai(parts, number, reason="stop"):
    calls = [
        {
            "id": f"call_{number}_{index}",
            "type": "function",
            "function": {"name": call.name, "arguments": json.dumps(call.args)},
        }
        for index, call in enumerate(part.function_call for part in parts if part.function_call)
    ]
    text = "".join(part.text or "" for part in parts) or None
    message = {"role": "assistant", "content": text, "tool_calls": calls or None}
    return {
        "id": "chat",
        "object": "chat.completion",
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": 42, "completion_tokens": 1, "total_tokens": 43},
    }


@dataclass
class Reply:
    """A response to send as it is. A body that is not text is sent as JSON."""

    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)


def google_error(status, message, *details):
    return Reply(status, {"error": {"code": status, "message": message, "details": list(details)}})


def openai_error(status, message, **more):
    return Reply(status, {"error": {"message": message, **more}})


def gemini_quota(span, seconds, limit=15):
    quota = f"GenerateRequestsPer{span}PerProjectPerModel-FreeTier"
    return google_error(
        429,
        "You exceeded your current quota, please check your plan and billing details. For more "
        "information on this error, head to: https://ai.google.dev/gemini-api/docs/rate-limits. To "
        "monitor your current usage, head to: https://ai.dev/usage?tab=rate-limit.\n* Quota "
        "exceeded for metric: generativelanguage.googleapis.com/generate_content_free_tier_requests"
        f", limit: {limit}\nPlease retry in {seconds:.3f}s.",
        {
            "@type": "type.googleapis.com/google.rpc.QuotaFailure",
            "violations": [{"quotaId": quota, "quotaValue": str(limit)}],
        },
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{int(seconds)}s"},
    )


class Quota:
    """Admits so many requests in any minute of `clock`, and refuses as each provider does."""

    def __init__(self, per_minute, clock=time.monotonic):
        self.per_minute, self.clock, self.admitted, self.refused = per_minute, clock, [], 0

    def refusal(self, is_gemini):
        now = self.clock()
        recent = [moment for moment in self.admitted if moment > now - 60]
        if len(recent) < self.per_minute:
            self.admitted.append(now)
            return None
        self.refused, seconds = self.refused + 1, recent[0] + 60 - now
        if is_gemini:
            return gemini_quota("Minute", seconds, self.per_minute)
        body = {"error": {"message": "Rate limit reached on requests per min (RPM)."}}
        return Reply(429, body, {"Retry-After": str(math.ceil(seconds))})


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, is_gemini = self.server, "enerateContent" in self.path
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        key = self.headers.get("x-goog-api-key") or self.headers.get("Authorization", "")
        server.body = body
        server.seen.append((self.path, key.removeprefix("Bearer ")))
        fault = server.faults.pop(0) if server.faults else None
        fault = fault or (server.quota and server.quota.refusal(is_gemini))
        if fault == "hang":
            server.closing.wait()
        elif isinstance(fault, Reply):
            self.send(fault)
        elif isinstance(fault, int):  # Some real servers also repeat the key in an error.
            message = f"API key not valid: {key}" if fault == 400 else f"Refused, with {key}"
            self.send(google_error(fault, message))
        elif fault == "blocked":
            blocked = {"promptFeedback": {"blockReason": "SAFETY"}}
            self.send(Reply(200, blocked if is_gemini else _to_openai([], 0, "content_filter")))
        else:
            read = _from_gemini if is_gemini else _from_openai
            parts = [] if fault == "empty" else server.model(read(body))
            if isinstance(parts, Reply):
                return self.send(parts)
            answer = _to_gemini(parts) if is_gemini else _to_openai(parts, len(server.seen))
            self.send(Reply(200, answer))

    def send(self, reply):
        is_text = isinstance(reply.body, str)
        data = (reply.body if is_text else json.dumps(reply.body)).encode()
        self.send_response_only(reply.status)
        kind = "text/html" if is_text else "application/json"
        for name, value in ({"Content-Type": kind} | reply.headers).items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@contextmanager
def model_server(protocol, monkeypatch, model=offline, quota=None):
    """Starts a server, and points the course's settings at it with a dummy key."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    server.model, server.seen, server.faults = model, [], []
    server.quota, server.closing = quota, threading.Event()
    url = f"http://127.0.0.1:{server.server_port}"
    settings = {
        "ADK_LESSONS_MODEL": "gemini-test" if protocol == "gemini" else "openai/test",
        "GOOGLE_GEMINI_BASE_URL": url,
        "GOOGLE_API_KEY": KEY,
        "OPENAI_BASE_URL": f"{url}/v1",
        "OPENAI_API_KEY": KEY,
        "NO_PROXY": "127.0.0.1",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield server
    finally:
        server.closing.set()
        server.shutdown()
        server.server_close()
