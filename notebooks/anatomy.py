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
from adk_lessons.tracing.as_text import pairs_text

_HEAD = """---
config:
  themeVariables:
    actorLineColor: "#88888855"
  sequence: {height: 30, width: 110, actorMargin: 30, boxMargin: 4}
---
sequenceDiagram
participant you as your code
participant Runner
participant model
participant tool
participant Session"""


def _kind(content: types.Content | None) -> str:
    parts = (content and content.parts) or []
    if any(part.function_call for part in parts):
        return "tool call"
    return "tool result" if any(part.function_response for part in parts) else "text"


class _Watcher(BasePlugin, InMemorySessionService):
    """As a plugin it sees the model and the tools, and as a session service what is stored."""

    def __init__(self) -> None:
        BasePlugin.__init__(self, "watcher")
        InMemorySessionService.__init__(self)
        self.lines, self.is_answered = [_HEAD], False

    def draw(self, shape: str, text: str) -> None:
        self.lines.append(f"{shape}: {escape(fit(text, 480, 1))}")

    def noting(self, callback: Any) -> Callable[..., Any]:
        async def noted(**arguments: Any) -> Any:
            answer = callback(**arguments)
            answer = await answer if isawaitable(answer) else answer
            self.is_answered = answer is not None
            instead = " answers instead" * self.is_answered
            self.draw("Note over Runner", f"CALLBACK {callback.__name__}{instead}")
            return answer

        return noted

    async def append_event(self, session: Session, event: Event) -> Event:
        stored = "your message" if event.author == "user" else _kind(event.content)
        if event.actions.state_delta:
            stored += f", and STATE {pairs_text(event.actions.state_delta)}"
        self.draw("Runner->>Session", f"stores EVENT: {stored}")
        return await super().append_event(session, event)

    async def before_model_callback(self, *, llm_request: LlmRequest, **_: Any) -> None:
        self.draw("Runner->>model", f"request (history: {len(llm_request.contents)})")

    async def after_model_callback(self, *, llm_response: LlmResponse, **_: Any) -> None:
        self.draw("model-->>Runner", _kind(llm_response.content))

    async def after_tool_callback(self, *, tool: BaseTool, tool_args: Any, **_: Any) -> None:
        if not self.is_answered:
            self.draw("Runner->>tool", f"runs {tool.name}({pairs_text(tool_args)})")


async def anatomy(agent: LlmAgent, message: str) -> Diagram:
    """Sends one message to a copy of the agent, on a plain Runner."""
    watcher, callbacks = _Watcher(), agent.canonical_before_tool_callbacks
    agent = agent.clone({"before_tool_callback": [watcher.noting(each) for each in callbacks]})
    app = App(name="anatomy", root_agent=agent, plugins=[watcher])
    runner = Runner(app=app, session_service=watcher, auto_create_session=True)
    watcher.draw("you->>Runner", "run_async(message)")
    content = types.UserContent(message)
    async for event in runner.run_async(user_id="you", session_id="one", new_message=content):
        watcher.draw("Runner-->>you", f"EVENT: {_kind(event.content)}")
    return Diagram("\n".join(watcher.lines) + "\n")
