"""Steering: where `say(message, to=...)` wants a message to go. Only the stand-in looks at it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from google.adk.tools.base_toolset import BaseToolset
from google.adk.workflow import BaseNode

from ..errors import briefly, nearest
from .team import RUNS, Link, first_link, links_from, members, tools_of

# It follows a turn into every task that the turn starts, even where plugins are left behind.
current_steering: ContextVar["Steering | None"] = ContextVar("steering", default=None)


def destinations(root: BaseNode) -> list[str]:
    """The names that a message can be steered to: each agent, followed by its tools."""
    names = (name for node in members(root) for name in (node.name, *tools_of(node)))
    return list(dict.fromkeys(names))


class Steering:
    """One turn's targets, and how far it has got with them."""

    def __init__(self, root: BaseNode, to: str | Sequence[str]) -> None:
        targets = list(to) if isinstance(to, list | tuple) else [to]
        if not targets or not all(isinstance(target, str) for target in targets):
            raise briefly(TypeError('Give to= the name of an agent or a tool, as in to="hotels".'))
        self._team, known = members(root), destinations(root)
        tools = [tool for node in self._team for tool in getattr(node, "tools", ())]
        unknown = [str(target) for target in targets if target not in known]
        if unknown and not any(isinstance(tool, BaseToolset) for tool in tools):
            message = f"This team has no agent or tool named {unknown[0]!r}."
            raise briefly(ValueError(f"{message} {nearest(unknown[0], known)}"))
        self.waiting = list(dict.fromkeys(map(str, targets)))
        self.reached: set[str] = set()

    def reach(self, name: str) -> None:
        if name in self.waiting:
            self.waiting.remove(name)
            self.reached.add(name)

    def ways_on(self, agent: str) -> list[Link]:
        """The first link from an agent towards each target that is still waiting."""
        start = self._member(agent)
        links = (_towards(start, target) for target in self.waiting) if start else ()
        return [link for link in links if link]

    def is_step_of_a_workflow(self, agent: str) -> bool:
        links = (link for node in self._team for link in links_from(node))
        return any(link.via == RUNS and link.name == agent for link in links)

    def _member(self, name: str) -> BaseNode | None:
        return next((node for node in self._team if node.name == name), None)


def _towards(start: BaseNode, target: str) -> Link | None:
    return first_link(start, lambda node: node.name == target or target in tools_of(node))


@contextmanager
def steered(steering: Steering | None) -> Iterator[None]:
    token = current_steering.set(steering)
    try:
        yield
    finally:
        current_steering.reset(token)
