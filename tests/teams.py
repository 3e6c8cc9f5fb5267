"""Short ways to build scripted teams, run them, and read their traces."""

import os
from pathlib import Path

import pytest
from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.runners import InMemoryRunner
from google.adk.tools import AgentTool
from google.genai import types

from adk_lessons import Conversation, ScriptedModel, TracePlugin, load_session
from adk_lessons.diagrams.render import to_svg

ROOT = Path(__file__).resolve().parent.parent
MECHANISMS = ["sub_agents", "AgentTool", "single_turn", "task"]
# What Mermaid, SVG, HTML or MathJax could take for more than text.
AWKWARD = [
    "C#; 50%",
    "<b>",
    "<br>",
    "%%{init: {}}%%",
    "wrap:",
    "$$x$$",
    "&lt;",
    "#59;",
    "`a`",
    "\\n",
]
AWKWARD += ["style x:#f;", "end", "\n", "天気", '"', "->>", "°¶", "ﬂ°°", "<script>", ":", "---"]


def agent(name, *script, **fields):
    return LlmAgent(name=name, model=ScriptedModel(script), **fields)


def ask(child, request="job"):
    return child, {"request": request}


def transfer(target):
    return "transfer_to_agent", {"agent_name": target}


def finish(result):
    return "finish_task", {"result": result}


def lookup(q: str = ""):
    return f"found {q}".strip()


def boom():
    raise ValueError("bad")


def mode_of(mechanism):
    return {"mode": mechanism} if mechanism in ("single_turn", "task") else {}


def attach(mechanism, *children):
    if mechanism == "AgentTool":
        return {"tools": [AgentTool(child) for child in children]}
    return {"sub_agents": list(children)}


def content(text):
    return types.Content(role="user", parts=[types.Part(text=text)])


class PlainRunner:
    """A Runner as a user's own program has it, with the same `say` as a Conversation."""

    def __init__(self, root, run_config=None, plugins=None, **app):
        self.plugin, self.config, self.yielded = TracePlugin(), run_config, []
        plugins = [self.plugin] if plugins is None else plugins
        self.runner = InMemoryRunner(app=App(name="app", root_agent=root, plugins=plugins, **app))
        self.runner.auto_create_session = True

    @property
    def trace(self):
        return self.plugin.trace

    async def say(self, message, session="s", user="u"):
        message = content(message) if isinstance(message, str) else message
        async for event in self.runner.run_async(
            user_id=user, session_id=session, new_message=message, run_config=self.config
        ):
            self.yielded.append(event)

    async def session(self):
        sessions = self.runner.session_service
        return await sessions.get_session(app_name="app", user_id="u", session_id="s")


def story(trace):
    """The steps, less model calls, one line each. Also checks that the trace can be drawn."""
    assert_valid(trace.to_mermaid())
    lines = []
    for step in trace.steps:
        who = step.sender if step.sender == step.receiver else f"{step.sender}>{step.receiver}"
        if step.kind != "model_call":
            lines.append(f"{step.kind} {who} {step.text}".strip())
    return lines


def assert_valid(mermaid, render=True):
    """Blocks and activation bars are balanced, and a real Mermaid parser takes the text."""
    blocks, bars = 0, []
    for word, _, rest in (line.strip().partition(" ") for line in mermaid.splitlines()):
        blocks += (word in ("par", "rect")) - (word == "end")
        if word == "activate":
            bars.append(rest)
        elif word == "deactivate":
            assert bars.pop() == rest
    assert (blocks, bars) == (0, [])
    assert not render or "<svg" in to_svg(mermaid)


def skip_unless_ci(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def answer(call, response):
    reply = types.FunctionResponse(id=call.id, name=call.name, response=response)
    return types.Content(role="user", parts=[types.Part(function_response=reply)])


def last_call(chat):
    events = chat.events if isinstance(chat, Conversation) else chat.yielded
    return [call for event in events for call in event.get_function_calls()][-1]


async def saved(chat, folder, **options):
    """A chat's session, written to a file and read back."""
    events = chat.events if isinstance(chat, Conversation) else (await chat.session()).events
    lines = [event.model_dump_json(by_alias=True, warnings=False) for event in events]
    (folder / "session.jsonl").write_text("\n".join(lines), encoding="utf-8")
    return load_session(folder / "session.jsonl", **options)
