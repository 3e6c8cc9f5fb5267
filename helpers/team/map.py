"""team_map: who can hand work to whom, and what looks like a mistake. Nothing is run."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from google.adk.agents import BaseAgent, LlmAgent
from google.adk.apps import App
from google.adk.workflow import DEFAULT_ROUTE, START, BaseNode, Workflow

from ..adk_internals import AT_ONCE, IN_ORDER, is_a
from ..diagrams import flowchart as picture
from ..diagrams.export import save_diagram
from ..diagrams.render import Diagram
from ..steps import AGENT_TOOL, NODE, SINGLE_TURN, TASK
from ..wording import counted
from . import links as team
from .links import RUNS, TRANSFER, Link
from .next_agent import keeps_turn


class Edge(NamedTuple):
    sender: str
    receiver: str
    via: str


class _Doubt(NamedTuple):
    about: BaseNode
    mark: str  # For the picture.
    sentence: str


@dataclass(frozen=True, repr=False)
class TeamMap:
    edges: list[Edge]
    warnings: list[str]
    keeps_user: list[str]  # The agents that can take the user's next message.
    _mermaid: str

    def to_mermaid(self) -> str:
        return self._mermaid

    def save(self, path: str | Path) -> None:
        """Writes the map as .svg, .mmd or .md."""
        save_diagram(self._mermaid, Path(path))

    def __repr__(self) -> str:
        edges, warnings = counted(len(self.edges), "edge"), counted(len(self.warnings), "warning")
        return f"<TeamMap: {edges}, {warnings}>"

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        plain = "\n".join([repr(self), *self.warnings])
        return {**Diagram(self._mermaid)._repr_mimebundle_(), "text/plain": plain}


def team_map(root_agent: BaseNode | App) -> TeamMap:
    """The map of an agent, a Workflow or an App. It shows itself as the last line of a cell."""
    root = team.root_of(root_agent, "team_map")
    members = team.members(root)
    links = [(node, link) for node in members for link in team.links_from(node)]
    edges = (Edge(a.name, b.receiver.name, RUNS if b.via == NODE else b.via) for a, b in links)
    holds, doubts = _holders(root), list(_doubts(root, members, links))
    boxes = {
        id(node): picture.Box(
            node.name,
            _kind_of(node),
            holds.get(id(node), ""),
            list(dict.fromkeys(doubt.mark for doubt in doubts if doubt.about is node)),
        )
        for node in members
    }
    arrows = [
        picture.Arrow(boxes[id(sender)], boxes[id(receiver)], via, label)
        for node in members
        for sender, receiver, via, label in _arrows_from(node)
    ]
    return TeamMap(
        list(dict.fromkeys(edges)),
        list(dict.fromkeys(doubt.sentence for doubt in doubts)),
        [node.name for node in members if id(node) in holds],
        picture.draw(list(boxes.values()), arrows),
    )


def _kind_of(node: BaseNode) -> str:
    if isinstance(node, LlmAgent):
        return ""
    if team.is_remote(node):
        return "remote agent"
    kind = type(node).__name__.strip("_")
    return {"FunctionNode": "function", "JoinNode": "join", "ToolNode": "tool"}.get(kind, kind)


def _arrows_from(node: BaseNode) -> Iterator[tuple[BaseNode, BaseNode, str, str]]:
    """A workflow's steps are drawn in their order, which says more than an arrow to each."""
    if isinstance(node, Workflow) and node.graph:
        for edge in node.graph.edges:
            routes = edge.route if isinstance(edge.route, list) else [edge.route]
            label = " or ".join("otherwise" if r == DEFAULT_ROUTE else f"on {r}" for r in routes)
            start, plain = (node, "runs") if edge.from_node is START else (edge.from_node, "then")
            yield start, edge.to_node, RUNS, plain if edge.route is None else label
        return
    family = getattr(node, "parent_agent", None)
    for number, link in enumerate(team.links_from(node), 1):
        via, label = link.via, link.via
        if via == NODE:
            label = "called as a tool"
        elif via == TRANSFER and link.receiver is family:
            via = picture.UP
        elif via == TRANSFER and getattr(link.receiver, "parent_agent", None) is not node:
            via = picture.SIDEWAYS
        elif is_a(node, IN_ORDER):
            label = f"runs, step {number}"
        elif is_a(node, AT_ONCE):
            label = "runs at once"
        elif via == RUNS:
            label = "may run"  # The code of a custom agent decides.
        yield node, link.receiver, via, label


def _in_the_users_session(root: BaseNode) -> Iterator[BaseNode]:
    """Those that work can reach without passing through a call that cannot ask the user."""
    found = [root]
    for node in found:
        yield node
        for link in team.links_from(node):
            is_new = not any(link.receiver is each for each in found)
            if is_new and link.via not in (AGENT_TOOL, SINGLE_TURN):
                found.append(link.receiver)


def _holders(root: BaseNode) -> dict[int, str]:
    """For each agent that can take the user's next message, how the map says so."""
    holds = {id(root): "gets the first message"}
    for node in _in_the_users_session(root):
        if node is root or not isinstance(node, BaseAgent):
            continue
        if getattr(node, "mode", None) == TASK:
            holds[id(node)] = "keeps the user until done"
        elif isinstance(root, BaseAgent) and keeps_turn(node, root):
            above = team.lineage(node, root)
            if above[-1] is root and not any(map(team.is_called, above[:-1])):
                holds[id(node)] = "can keep the user"
    return holds


def _doubts(
    root: BaseNode, members: list[BaseNode], links: list[tuple[BaseNode, Link]]
) -> Iterator[_Doubt]:
    shared = team.namesakes([node for node in members if isinstance(node, BaseAgent)])
    for node in members:
        if node.name in shared:
            yield _Doubt(
                node,
                "shared name",
                f"Several agents are named {node.name}. ADK finds an agent by its name, so work or "
                "the next message can go to the wrong one. Rename all but one.",
            )
        if isinstance(node, LlmAgent) and (search := team.exclusive_search(node)):
            yield from _search_doubts(node, search)
    for sender, link in links:
        child, is_up = link.receiver, link.receiver is getattr(sender, "parent_agent", None)
        is_remote = team.is_remote(child)  # Its card has one.
        if link.via != RUNS and not (child.description.strip() or is_up or is_remote):
            yield _Doubt(
                child,
                "no description",
                f"{child.name} has no description, so a model has only its name to choose it by.",
            )
        if link.via in (AGENT_TOOL, NODE) and isinstance(sender, LlmAgent):
            yield from _model_doubts(sender, child)
        if link.via == TASK and (way := _way_in_that_cannot_resume(root, sender, links)):
            yield _Doubt(
                sender,
                "needs rerun_on_resume",
                f"{sender.name} starts the task {child.name}, and ADK raises an error if it does "
                f"so {way}. Give {sender.name} rerun_on_resume=True.",
            )


def _search_doubts(agent: LlmAgent, search: str) -> Iterator[_Doubt]:
    targets = team.transfer_targets(agent)
    if any(target.parent_agent is agent for target in targets):
        outcome = "ADK raises an error when it runs, because it has sub-agents"
    elif targets:
        outcome = "ADK offers it no transfer, so it cannot hand the conversation back"
    else:
        return
    yield _Doubt(
        agent,
        f"{search} blocks transfers",
        f"{agent.name} has {search} on a model that is not Gemini 3 or newer: {outcome}. "
        "Give the search to an agent that is called, not transferred to.",
    )


def _model_doubts(caller: LlmAgent, child: BaseNode) -> Iterator[_Doubt]:
    if not (model := team.named_model(caller)):
        return
    if isinstance(child, LlmAgent):
        if not team.named_model(child):
            yield _Doubt(
                child,
                "inherits no model",
                f"{child.name} names no model, and a tool does not inherit one: it runs on ADK's "
                f"default, not on {getattr(model, 'model', model)} as {caller.name} does. "
                "Give it model=.",
            )
        return
    for link in team.links_from(child):
        yield from _model_doubts(caller, link.receiver)


def _way_in_that_cannot_resume(
    root: BaseNode, parent: BaseNode, links: list[tuple[BaseNode, Link]]
) -> str:
    """A transfer from below does harm only if the turn can start there, and not at the parent."""
    for sender, link in [] if parent.rerun_on_resume else links:
        if link.receiver is not parent or link.via != TRANSFER or team.is_called(sender):
            continue
        if sender is getattr(parent, "parent_agent", None) or id(sender) in _holders(root):
            return f"after a transfer from {sender.name}"
    return ""
