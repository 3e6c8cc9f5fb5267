"""Offers google_search and the like to the offline model. ADK keeps them for Gemini's names."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from google.adk.agents import LlmAgent
from google.adk.tools import AgentTool, BaseTool, FunctionTool
from google.adk.workflow import BaseNode

from ..adk_internals import ANY_MODEL_SWITCH
from ..team.links import members, model_of

_turns: list[object] = []  # That need the switch, which the whole process shares.


@contextmanager
def built_ins_allowed(root: BaseNode) -> Iterator[None]:
    is_needed = any(
        isinstance(tool, BaseTool)
        and not isinstance(tool, AgentTool | FunctionTool)
        and getattr(model_of(agent), "model", "") == "offline"
        for agent in members(root)
        if isinstance(agent, LlmAgent)
        for tool in agent.tools
    )
    if not is_needed or (ANY_MODEL_SWITCH in os.environ and not _turns):
        yield
        return
    _turns.append(turn := object())
    os.environ[ANY_MODEL_SWITCH] = "true"
    try:
        yield
    finally:
        _turns.remove(turn)
        if not _turns:
            os.environ.pop(ANY_MODEL_SWITCH, None)
