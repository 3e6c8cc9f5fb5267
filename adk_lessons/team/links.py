"""Who may hand work to whom, read from the agents without running them."""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from google.adk.agents import BaseAgent, LlmAgent
from google.adk.apps import App
from google.adk.models import BaseLlm
from google.adk.tools import AgentTool, BaseTool
from google.adk.tools.base_toolset import BaseToolset
from google.adk.workflow import START, BaseNode, FunctionNode, Workflow

from ..adk_internals import (
    REMOTE_AGENTS,
    SEARCHES,
    inner_node,
    is_a,
    mixes_built_ins_with_functions,
)
from ..errors import briefly
from ..steps import AGENT_TOOL, NODE, SINGLE_TURN, TASK

TRANSFER, RUNS = "transfer", "runs"


class Link(NamedTuple):
    """One way for work to leave an agent."""

    via: str
    name: str  # As the sender's model is offered it.
    receiver: BaseNode


def root_of(given: object, user: str) -> BaseNode:
    """The root of what `user` was given, which must be an agent, a Workflow or an App."""
    root = given.root_agent if isinstance(given, App) else given
    if isinstance(root, BaseNode):
        return root
    hint = " Did you forget to call it, with ()?" if callable(root) else ""
    hint = " Does your function return the agent?" if root is None else hint
    message = f"{user} needs an agent, a Workflow or an App, not a {type(root).__name__}.{hint}"
    raise briefly(TypeError(message))


def is_called(agent: BaseNode) -> bool:
    return getattr(agent, "mode", None) in (SINGLE_TURN, TASK)


def is_a_pipeline(node: BaseNode) -> bool:
    """Whether code runs an agent's children: Sequential, Parallel, Loop or a custom agent."""
    return isinstance(node, BaseAgent) and not isinstance(node, LlmAgent)


def lineage(agent: BaseAgent, root: BaseAgent | None = None) -> list[BaseAgent]:
    """An agent and its ancestors, up to `root`."""
    parent = agent.parent_agent
    return [agent, *lineage(parent, root)] if parent and agent is not root else [agent]


def named_model(agent: BaseAgent) -> str | BaseLlm:
    """The model that an agent names or inherits. Empty if it is left to ADK's default."""
    return next((a.model for a in lineage(agent) if isinstance(a, LlmAgent) and a.model), "")


def model_of(agent: LlmAgent) -> str | BaseLlm:
    """Its model, without making a client for one that it names: that may need an extra."""
    return named_model(agent) or agent.canonical_model


def model_name(agent: LlmAgent) -> str:
    model = model_of(agent)
    return model if isinstance(model, str) else model.model


def exclusive_search(agent: LlmAgent) -> str:
    """The name of a built-in search beside which ADK offers no transfer, if the agent has one."""
    for tool in agent.tools:
        is_plain = is_a(tool, SEARCHES) and not getattr(tool, "bypass_multi_tools_limit", False)
        own = getattr(tool, "model", "")
        if is_plain and not mixes_built_ins_with_functions(own or model_name(agent)):
            return str(getattr(tool, "name", ""))
    return ""


def via_of(tool: AgentTool) -> str:
    """The mechanism behind a tool. ADK offers single_turn and task children as AgentTools too."""
    return str(getattr(tool.agent, "mode", "")) if _is_made_by_adk(tool) else AGENT_TOOL


def _is_made_by_adk(tool: AgentTool) -> bool:
    return type(tool) is not AgentTool and is_called(tool.agent) and bool(tool.agent.parent_agent)


def transfer_targets(agent: BaseNode) -> list[BaseAgent]:
    """Whom ADK lets an agent transfer to: its children, then its parent, then its siblings."""
    if not isinstance(agent, LlmAgent):
        return []
    targets = [child for child in agent.sub_agents if not is_called(child)]
    parent = agent.parent_agent
    if isinstance(parent, LlmAgent):
        if not agent.disallow_transfer_to_parent:
            targets.append(parent)
        if not agent.disallow_transfer_to_peers:
            targets += [a for a in parent.sub_agents if a is not agent and not is_called(a)]
    return targets


def links_from(node: BaseNode) -> Iterator[Link]:
    if isinstance(node, LlmAgent):
        for tool in node.tools:
            if isinstance(tool, AgentTool):
                yield Link(via_of(tool), tool.name, tool.agent)
            elif isinstance(inner := getattr(tool, "node", tool), BaseNode):
                yield Link(NODE, inner.name, inner_node(inner))
        targets = transfer_targets(node)
        if any(target.parent_agent is node for target in targets) or not exclusive_search(node):
            yield from (Link(TRANSFER, target.name, target) for target in targets)
    elif isinstance(node, BaseAgent):
        yield from (Link(RUNS, child.name, child) for child in node.sub_agents)
    elif isinstance(node, Workflow) and node.graph:
        steps = (each for each in node.graph.nodes if each is not START)
        yield from (Link(RUNS, each.name, inner_node(each)) for each in steps)


def tools_of(node: BaseNode) -> dict[str, Any]:
    """An agent's own tools by name, less those that are agents. A toolset's are not known."""
    named = {
        tool.name if isinstance(tool, BaseTool) else getattr(tool, "__name__", ""): tool
        for tool in (node.tools if isinstance(node, LlmAgent) else [])
        if not (isinstance(tool, AgentTool) or isinstance(getattr(tool, "node", tool), BaseNode))
    }
    return {name: tool for name, tool in named.items() if name}


def everything_called_by(node: BaseNode) -> list[Any]:
    """An agent's tools and toolsets of every kind, or the one tool that a workflow's node is."""
    return [*getattr(node, "tools", ()), *filter(None, [getattr(node, "tool", None)])]


def callbacks_of(node: BaseNode) -> list[object]:
    return [value for name, value in node if name.endswith("_callback") and value]


def names_in(tool: object) -> tuple[str, ...]:
    """The names that a tool's own code refers to."""
    code = getattr(getattr(tool, "func", tool), "__code__", None)
    return code.co_names if code else ()


def _outwards(start: BaseNode) -> Iterator[tuple[BaseNode, Link | None]]:
    """All that work can reach from `start`, nearest first, each with the first link on the way."""
    queue: deque[tuple[BaseNode, Link | None]] = deque([(start, None)])
    seen = {id(start)}
    while queue:
        node, first = queue.popleft()
        yield node, first
        # ADK offers a task its parent, but then only starts the task again.
        is_a_task = getattr(node, "mode", None) == TASK
        futile = getattr(node, "parent_agent", None) if is_a_task else None
        for link in links_from(node):
            if id(link.receiver) not in seen and link.receiver is not futile:
                seen.add(id(link.receiver))
                queue.append((link.receiver, first or link))


def members(root: BaseNode) -> list[BaseNode]:
    """Every agent and node that work can reach from `root`, itself first."""
    return [node for node, _ in _outwards(root)]


def may_grow(root: BaseNode) -> bool:
    """Whether a run can bring in more: a toolset's tools, or the nodes that a function runs."""
    team = members(root)
    tools = (tool for node in team for tool in getattr(node, "tools", ()))
    runs_others = any(isinstance(node, FunctionNode) and node.rerun_on_resume for node in team)
    return runs_others or any(isinstance(tool, BaseToolset) for tool in tools)


def first_link(start: BaseNode, is_goal: Callable[[BaseNode], bool]) -> Link | None:
    """The first step of the shortest way to a goal. None if there is none, or `start` is one."""
    return next((first for node, first in _outwards(start) if is_goal(node)), None)


def has_own_runner(tool: AgentTool) -> bool:
    """Whether a subclass runs the child in its own way, which may leave the plugins out."""
    return not type(tool).run_async.__module__.startswith("google.adk.")


def is_remote(node: BaseNode) -> bool:
    """Whether an agent runs on another server."""
    return is_a(node, REMOTE_AGENTS)


def namesakes(team: list[BaseNode]) -> set[str]:
    return {name for name, count in Counter(node.name for node in team).items() if count > 1}
