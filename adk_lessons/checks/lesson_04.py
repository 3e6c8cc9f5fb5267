"""Lesson 04: live diagrams."""

from typing import Any

from .engine import Attempt
from .turn import NotYet


async def count_calls(attempt: Attempt) -> None:
    messages = {"Find me a train to Kyoto.": ["find_trains"], "Hello.": []}
    for message, tools in messages.items():
        visit = attempt.new_visit()
        plugin: Any = next((p for p in visit.chat.app.plugins if hasattr(p, "agents")), None)
        if plugin is None:
            raise NotYet("The app has no plugin with a list named agents.")
        before = len(plugin.agents)
        turn = await visit.say(message, *tools, city="Kyoto")
        noted = list(plugin.agents)[before:]
        real = [call.agent for call in turn.trace.model_calls]
        if not real:
            turn.fail("no model was called. ADK skips the model if a callback returns a value.")
        if noted != real:
            turn.fail(f"your plugin noted {noted}, but the model calls were {real}.")
        for tool in tools:
            turn.expect_run(tool, "Kyoto")
