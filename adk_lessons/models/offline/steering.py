"""Steering: where `say(message, to=..., values=...)` wants a message to go, and with what."""

from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from typing import Any

from google.adk.workflow import BaseNode

from ...errors import briefly, nearest
from ...team.links import RUNS, Link, first_link, links_from, may_grow, members, tools_of

# It follows a turn into every task that the turn starts, even where plugins are left behind.
current_steering: ContextVar["Steering | None"] = ContextVar("steering", default=None)


def destinations(root: BaseNode) -> list[str]:
    """The names that a message can be steered to: each agent, followed by its tools."""
    names = (name for node in members(root) for name in (node.name, *tools_of(node)))
    return list(dict.fromkeys(names))


class Steering:
    """One turn's targets and values, and how far it has got."""

    def __init__(
        self,
        root: BaseNode | None = None,
        to: str | Sequence[str] | None = None,
        values: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(values, Mapping | None):
            raise briefly(TypeError('Give values= a dict, as in values={"amount": 20}.'))
        self.values = dict(values or {})
        self.waiting = [] if root is None or to is None else _checked(root, to)
        self.reached: set[str] = set()
        self.has_made_up_values = False  # For an output_schema. No tool may be called with them.
        self._team = members(root) if root and self.waiting else []

    def reach(self, *names: str) -> None:
        self.reached |= set(names) & set(self.waiting)
        self.waiting = [name for name in self.waiting if name not in names]

    def ways_on(self, agent: str) -> list[Link]:
        """The first link from an agent towards each waiting target, its children first."""
        starts = [node for node in self._team if node.name == agent][:1]
        ways = filter(None, (_towards(start, goal) for start in starts for goal in self.waiting))
        return sorted(ways, key=lambda way: way.name not in self.children_of(agent))

    def children_of(self, agent: str) -> list[str]:
        parents = (node for node in self._team if node.name == agent)
        return [child.name for node in parents for child in getattr(node, "sub_agents", ())]

    def is_a_step(self, agent: str) -> bool:
        """Whether a workflow or a pipeline runs an agent, wherever the message is headed."""
        links = (link for node in self._team for link in links_from(node))
        return any(link.via == RUNS and link.name == agent for link in links)


def _checked(root: BaseNode, to: str | Sequence[str]) -> list[str]:
    targets, known = list(to) if isinstance(to, list | tuple) else [to], destinations(root)
    if not targets or not all(isinstance(target, str) for target in targets):
        raise briefly(TypeError('Give to= the name of an agent or a tool, as in to="billing".'))
    unknown = [target for target in targets if target not in known]
    if unknown and not may_grow(root):
        message = f"This team has no agent or tool named {unknown[0]!r}."
        raise briefly(ValueError(f"{message} {nearest(unknown[0], known)}"))
    return list(dict.fromkeys(map(str, targets)))


def _towards(start: BaseNode, target: str) -> Link | None:
    return first_link(start, lambda node: node.name == target or target in tools_of(node))
