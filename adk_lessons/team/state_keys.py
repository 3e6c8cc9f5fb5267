"""Which state keys an instruction needs before anything can have written them."""

import inspect
import re

from google.adk.agents import LlmAgent
from google.adk.workflow import BaseNode, JoinNode, Workflow

from .. import adk_internals as adk
from . import links
from .survey import Survey, keys_read


def _is_adks(thing: object) -> bool:
    return str(getattr(thing, "__module__", "")).startswith("google.adk.")


def _is_own_code(node: BaseNode) -> bool:
    """Whether the node itself is code of the project: a subclass, a function or a tool."""
    is_plain = isinstance(node, LlmAgent | Workflow | JoinNode) or links.is_a_pipeline(node)
    return not (is_plain and _is_adks(node))


def _receives_the_state(tool: object) -> bool:
    code = getattr(tool, "func", tool)
    if isinstance(tool, BaseNode) or _is_adks(code):
        return False
    return not callable(code) or bool(re.search("context|ctx", str(inspect.signature(code)), re.I))


def _may_write_as_it_starts(node: BaseNode) -> bool:
    """ADK fills in an instruction before it calls the model callbacks or any tool."""
    return _is_own_code(node) or bool(getattr(node, "before_agent_callback", None))


def _may_write(node: BaseNode) -> bool:
    tools = getattr(node, "tools", ())
    return (
        _is_own_code(node) or any(links.callbacks_of(node)) or any(map(_receives_the_state, tools))
    )


def _code_runs_earlier(team: Survey, agent: LlmAgent, earlier: list[BaseNode]) -> bool:
    """Whether code of the project, which could write any key, can run before the agent's model."""
    if not all(map(_is_adks, team.plugins)):
        return True
    starting: list[BaseNode] = [agent]
    if agent.parent_agent and adk.is_a(agent.parent_agent, adk.AT_ONCE):
        starting = team.below(agent.parent_agent, links.RUNS)
    if any(map(_may_write_as_it_starts, starting)):
        return True
    return any(
        _may_write_as_it_starts(node) if team.always_runs(node, agent) else _may_write(node)
        for node in earlier
    )


def unwritten_keys(team: Survey, agent: LlmAgent) -> list[str]:
    """The keys that an agent's instruction needs, and that nothing earlier can write."""
    needed = [key for key, is_needed in keys_read(agent).items() if is_needed]
    if not needed:
        return []
    earlier = team.before(agent)
    if _code_runs_earlier(team, agent, earlier):
        return []
    written = {node.output_key for node in earlier if isinstance(node, LlmAgent)}
    return [key for key in needed if key not in written and key not in team.starting_keys]
