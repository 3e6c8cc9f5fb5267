"""Lets the stand-in be offered google_search and the like, which ADK keeps for Gemini's names."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from google.adk.agents import LlmAgent
from google.adk.tools import AgentTool, BaseTool, FunctionTool
from google.adk.workflow import BaseNode

from .team import members, model_of

_SWITCH = "ADK_DISABLE_GEMINI_MODEL_ID_CHECK"
_turns: list[object] = []  # That need the switch, which the whole process shares.


def has_built_ins_on_the_stand_in(root: BaseNode) -> bool:
    return any(
        isinstance(tool, BaseTool)
        and not isinstance(tool, AgentTool | FunctionTool)
        and getattr(model_of(agent), "model", "") == "offline"
        for agent in members(root)
        if isinstance(agent, LlmAgent)
        for tool in agent.tools
    )


@contextmanager
def built_ins_allowed(is_needed: bool) -> Iterator[None]:
    if not is_needed or (_SWITCH in os.environ and not _turns):
        yield
        return
    _turns.append(turn := object())
    os.environ[_SWITCH] = "true"
    try:
        yield
    finally:
        _turns.remove(turn)
        if not _turns:
            os.environ.pop(_SWITCH, None)
