"""Lesson 00's picture of ADK's parts. Each arrow is noted as it happens, in a real run."""

from collections.abc import Callable
from inspect import isawaitable
from typing import Any

from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.events import Event
from google.adk.models import LlmRequest, LlmResponse
from google.adk.plugins import BasePlugin
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService, Session
from google.adk.tools import BaseTool
from google.genai import types

from adk_lessons import Diagram
from adk_lessons.diagrams.mermaid_text import escape, fit
from adk_lessons.tracing.as_text import as_json, pairs_text
from adk_lessons.wording import counted

_HEAD = """---
config:
  themeVariables:
    actorLineColor: "#88888855"
  sequence: {height: 30, width: 90, actorMargin: 20, boxMargin: 4, diagramMarginX: 4}
---
sequenceDiagram
participant you as your code
participant Runner
participant model
participant tool
participant Session"""
_LABEL_PIXELS = 270  # With wider labels, a laptop's screen shrinks the picture.
_LABEL_LINES = 5


def _kind(response: LlmResponse) -> str:
    """What a model's response or an event is. In ADK, Event is a subclass of LlmResponse."""
    parts = (response.content and response.content.parts) or []
    if any(part.function_call for part in parts):
        return "tool call"
    if any(part.function_response for part in parts):
        return "tool result"
    return "error" if response.error_code else "reply"


def _with_its_content(response: LlmResponse) -> str:
    """The kind, and then the tool calls or the text."""
    parts = (response.content and response.content.parts) or []
    calls = [part.function_call for part in parts if part.function_call]
    if calls:
        content = ", ".join(f"{call.name}({pairs_text(call.args or {})})" for call in calls)
    else:
        content = "".join(part.text for part in parts if part.text and not part.thought)
    content = content or response.error_message or ""
    return f"{_kind(response)}: {content}" if content else _kind(response)


class _Watcher(BasePlugin, InMemorySessionService):
    """As a plugin it sees the model and the tools, and as a session service what is stored."""

    def __init__(self) -> None:
        BasePlugin.__init__(self, "watcher")
        InMemorySessionService.__init__(self)
        self.lines = [_HEAD]
        self.is_answered = False  # Whether a callback has answered in place of the tool.

    def draw(self, shape: str, text: str) -> None:
        self.lines.append(f"{shape}: {escape(fit(text, _LABEL_PIXELS, _LABEL_LINES))}")

    def noting(self, callback: Any) -> Callable[..., Any]:
        async def noted(**arguments: Any) -> Any:
            answer = callback(**arguments)
            answer = await answer if isawaitable(answer) else answer
            self.is_answered = answer is not None
            outcome = "returns the result" if self.is_answered else "returns None"
            self.draw("Note over Runner", f"callback {callback.__name__} {outcome}")
            return answer

        return noted

    async def append_event(self, session: Session, event: Event) -> Event:
        stored = "your message" if event.author == "user" else f"the {_kind(event)}"
        self.draw("Runner->>Session", f"stores event with {stored}")
        if event.actions.state_delta:
            self.draw("Runner->>Session", f"stores state: {pairs_text(event.actions.state_delta)}")
        return await super().append_event(session, event)

    async def before_model_callback(self, *, llm_request: LlmRequest, **_: Any) -> None:
        history = counted(len(llm_request.contents), "event")
        self.draw("Runner->>model", f"LLM request (history: {history})")

    async def after_model_callback(self, *, llm_response: LlmResponse, **_: Any) -> None:
        self.draw("model-->>Runner", _with_its_content(llm_response))

    async def after_tool_callback(self, *, tool: BaseTool, result: Any, **_: Any) -> None:
        if not self.is_answered:
            self.draw("Runner->>tool", f"runs {tool.name}")
            self.draw("tool-->>Runner", as_json(result))


async def anatomy(agent: LlmAgent, message: str) -> Diagram:
    """Sends one message to a copy of the agent, on a plain Runner."""
    watcher = _Watcher()
    callbacks = agent.canonical_before_tool_callbacks
    agent = agent.clone({"before_tool_callback": [watcher.noting(each) for each in callbacks]})
    app = App(name="anatomy", root_agent=agent, plugins=[watcher])
    runner = Runner(app=app, session_service=watcher, auto_create_session=True)
    watcher.draw("you->>Runner", f"message: {message}")
    content = types.UserContent(message)
    async for event in runner.run_async(user_id="you", session_id="one", new_message=content):
        shown = _with_its_content(event) if event.is_final_response() else _kind(event)
        watcher.draw("Runner-->>you", f"event with the {shown}")
    return Diagram("\n".join(watcher.lines) + "\n")
