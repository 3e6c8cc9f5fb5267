"""Who takes the next turn. ADK has no public way to ask, so tests hold this to what ADK does."""

from google.adk.agents import BaseAgent, LlmAgent
from google.adk.events import Event

from .team import is_called, transfer_targets
from .translator import ABORTED


def _lineage(agent: BaseAgent, root: BaseAgent) -> list[BaseAgent]:
    parent = agent.parent_agent
    return [agent, *_lineage(parent, root)] if parent and agent is not root else [agent]


def _keeps_turn(agent: BaseAgent, root: BaseAgent) -> bool:
    """Whether an agent may keep the conversation: only if it could pass it all the way up."""
    lineage = _lineage(agent, root)
    return all(isinstance(a, LlmAgent) and not a.disallow_transfer_to_parent for a in lineage)


def _last_holder(root: BaseAgent, events: list[Event]) -> BaseAgent:
    for event in reversed(events):
        actions, agent = event.actions, root.find_agent(event.author)
        failed = event.error_code == ABORTED or (event.error_code and not event.content)
        if agent is None or failed or actions.end_of_agent or actions.agent_state is not None:
            continue
        target = root.find_agent(actions.transfer_to_agent or "")
        may_transfer = any(target is each for each in transfer_targets(agent))
        if target and may_transfer and _keeps_turn(target, root):
            return target
        if agent is root:
            return root
        if _keeps_turn(agent, root):
            # What a called child says leaves the conversation with its outermost caller.
            called = [a for a in _lineage(agent, root)[:-1] if is_called(a)]
            return (called[-1].parent_agent or root) if called else agent
    return root


def next_agent(root: BaseAgent, events: list[Event], open_task: str) -> str:
    if not isinstance(root, LlmAgent):
        return root.name
    return open_task or _last_holder(root, events).name
