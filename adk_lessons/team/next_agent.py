"""Who takes the next turn. ADK has no public way to ask, so tests hold this to what ADK does."""

from collections.abc import Iterator

from google.adk.agents import BaseAgent, LlmAgent
from google.adk.events import Event

from ..adk_internals import ABORTED
from .links import is_called, lineage, transfer_targets


def keeps_turn(agent: BaseAgent, root: BaseAgent) -> bool:
    """Whether an agent may keep the conversation: only if it could pass it all the way up."""
    above = lineage(agent, root)
    return all(isinstance(a, LlmAgent) and not a.disallow_transfer_to_parent for a in above)


def _newest_first(events: list[Event]) -> Iterator[Event]:
    """The events that no rewind has undone."""
    index = len(events) - 1
    while index >= 0:
        if undone := events[index].actions.rewind_before_invocation_id:
            index = next(
                (i for i, e in enumerate(events[:index]) if e.invocation_id == undone), index
            )
        else:
            yield events[index]
        index -= 1


def _last_holder(root: BaseAgent, events: list[Event]) -> BaseAgent:
    for event in _newest_first(events):
        actions, agent = event.actions, root.find_agent(event.author)
        failed = event.error_code == ABORTED or (event.error_code and not event.content)
        if agent is None or failed or actions.end_of_agent or actions.agent_state is not None:
            continue
        targets = transfer_targets(agent) if actions.transfer_to_agent else []
        target = next((each for each in targets if each.name == actions.transfer_to_agent), None)
        if target and keeps_turn(target, root):
            return target
        if agent is root:
            return root
        if keeps_turn(agent, root):
            # What a called child says leaves the conversation with its outermost caller.
            called = [a for a in lineage(agent, root)[:-1] if is_called(a)]
            return (called[-1].parent_agent or root) if called else agent
    return root


def next_agent(root: BaseAgent, events: list[Event], open_task: str) -> str:
    if not isinstance(root, LlmAgent):
        return root.name
    return open_task or _last_holder(root, events).name
