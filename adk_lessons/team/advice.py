"""How a parent can get a child's answer. Each way is offered only where it works."""

from google.adk.agents import LlmAgent
from google.adk.tools import AgentTool
from google.adk.workflow import BaseNode

from .. import adk_internals as adk
from ..steps import TASK
from . import links
from .survey import Survey


def _pauses(tool: object) -> bool:
    if isinstance(getattr(tool, "node", tool), BaseNode):
        return False  # ADK marks every workflow in `tools` as long-running.
    return adk.asks_for_confirmation(tool) or getattr(tool, "is_long_running", False)


def _needs_the_user(team: Survey, child: BaseNode) -> bool:
    """Whether a child has a tool that pauses the run, or a task, at any depth."""
    nodes = team.same_runner(child)
    tools = (tool for node in nodes for tool in links.everything_called_by(node))
    own_tools = (tool for tool in tools if not isinstance(tool, AgentTool))
    return any(map(_pauses, own_tools)) or any(team.down(node, TASK) for node in nodes)


def _why_not_an_agent_tool(team: Survey, child: BaseNode) -> str:
    """Empty if the child would still work inside an AgentTool."""
    if _needs_the_user(team, child):
        return "it could not wait for the user there"
    if failing := team.failing_calls(child):
        return f"{failing[0].receiver.name} would fail there"
    return ""


def can_be_single_turn(team: Survey, parent: LlmAgent, child: BaseNode) -> bool:
    """Whether a child would work, confirmations included, as this parent's single_turn child."""
    if not isinstance(child, LlmAgent) or child.sub_agents:
        return False
    callers = [node for node in team.members if any(e.receiver is child for e in team.down(node))]
    is_shared = len(callers) > 1 or (child.parent_agent or parent) is not parent
    in_the_users_session = any(node is parent for node in team.same_runner(team.root))
    return in_the_users_session and not is_shared and not links.is_a_pipeline(team.root)


def to_get_answers(team: Survey, parent: LlmAgent, children: list[BaseNode]) -> str:
    """What to do if a parent needs the answers of these sub-agents."""
    obstacles = [_why_not_an_agent_tool(team, child) for child in children]
    sentences = []
    if not all(obstacles):
        sentences.append(
            f"If {parent.name} needs a child's answer, move that child from sub_agents to tools, "
            "as an AgentTool with a model of its own. Then remove any instruction or code that "
            "transfers between that child and the rest of the team."
        )
    for child, obstacle in zip(children, obstacles, strict=True):
        if obstacle:
            sentences.append(f"Do not put {child.name} in an AgentTool, because {obstacle}.")
            if can_be_single_turn(team, parent, child):
                sentences.append(
                    'To get its answer, give it mode="single_turn", and remove any transfer to it.'
                )
        elif links.is_a_pipeline(child) and team.down(child):
            sentences.append(f"In {child.name}, each LlmAgent then needs a model.")
    return " ".join(sentences)


def instead_of_a_mode(team: Survey, child: BaseNode) -> str:
    """What to do with a single_turn child or a task that cannot run. It ends a sentence."""
    as_a_tool = (
        f"remove the mode of {child.name}, and move it from sub_agents to tools, as an AgentTool "
        "with a model of its own."
    )
    if _needs_the_user(team, child):
        return f"move whatever waits for the user from {child.name} to its parent. Then {as_a_tool}"
    return as_a_tool


def to_let_a_task_ask(team: Survey, task: BaseNode) -> str:
    root = team.root.name if isinstance(team.root, LlmAgent) else "a root LlmAgent"
    return (
        f"If {task.name} must ask the user, move the task to the sub_agents of {root}, and "
        "give that agent rerun_on_resume=True."
    )
