"""Who takes the next turn. ADK has no public way to ask, so tests hold this to what ADK does."""

from google.adk.agents import BaseAgent, LlmAgent
from google.adk.events import Event

from .calls import SINGLE_TURN, TASK
from .translator import ABORTED


def _lineage(agent: BaseAgent, root: BaseAgent) -> list[BaseAgent]:
    parent = agent.parent_agent
    return [agent, *_lineage(parent, root)] if parent and agent is not root else [agent]


def _keeps_turn(agent: BaseAgent, root: BaseAgent) -> bool:
    """Whether an agent may keep the conversation: only if it could pass it all the way up."""
    lineage = _lineage(agent, root)
    return all(isinstance(a, LlmAgent) and not a.disallow_transfer_to_parent for a in lineage)


def _is_called(agent: BaseAgent) -> bool:
    return isinstance(agent, LlmAgent) and agent.mode in (SINGLE_TURN, TASK)


def _may_transfer(source: BaseAgent, target: BaseAgent) -> bool:
    if not isinstance(source, LlmAgent):
        return False
    parent = source.parent_agent
    if target is parent:
        return not source.disallow_transfer_to_parent
    is_peer = isinstance(parent, LlmAgent) and target.parent_agent is parent
    is_open = is_peer and target is not source and not source.disallow_transfer_to_peers
    return (target.parent_agent is source or is_open) and not _is_called(target)


def _last_holder(root: BaseAgent, events: list[Event]) -> BaseAgent:
    for event in reversed(events):
        actions, agent = event.actions, root.find_agent(event.author)
        failed = event.error_code == ABORTED or (event.error_code and not event.content)
        if agent is None or failed or actions.end_of_agent or actions.agent_state is not None:
            continue
        target = root.find_agent(actions.transfer_to_agent or "")
        if target and _may_transfer(agent, target) and _keeps_turn(target, root):
            return target
        if agent is root:
            return root
        if _keeps_turn(agent, root):
            # What a called child says leaves the conversation with its outermost caller.
            called = [a for a in _lineage(agent, root)[:-1] if _is_called(a)]
            return (called[-1].parent_agent or root) if called else agent
    return root


def next_agent(root: BaseAgent, events: list[Event], open_task: str) -> str:
    if not isinstance(root, LlmAgent):
        return root.name
    return open_task or _last_holder(root, events).name
