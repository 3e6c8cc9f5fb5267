"""team_map: who can hand work to whom, and what looks like a mistake. Nothing is run."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.tools.base_toolset import BaseToolset
from google.adk.workflow import DEFAULT_ROUTE, START, BaseNode, Workflow

from ..adk_internals import AT_ONCE, FINISH_TASK, IN_ORDER, inner_node, is_a
from ..diagrams import flowchart as picture
from ..diagrams.export import save_diagram
from ..diagrams.markup import BAD, callout
from ..diagrams.render import Diagram
from ..masking import mask_named
from ..steps import NODE
from ..wording import counted
from . import links
from .links import RUNS, TRANSFER
from .mistakes import RULES
from .survey import Survey, keys_read


class Edge(NamedTuple):
    sender: str
    receiver: str
    via: str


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

    def _ipython_display_(self) -> None:
        from IPython.display import display

        display(self._repr_mimebundle_(), raw=True)
        display(*(callout(f"⚠ {warning}", BAD) for warning in self.warnings))


def team_map(root_agent: BaseNode | App, state: Iterable[str] = ()) -> TeamMap:
    """The map of an agent, a Workflow or an App. `state` has the keys that are set at first."""
    team = Survey(root_agent, state)
    boxes = {id(node): _box(node, team) for node in team.members}
    mistakes = [mistake for rule in RULES for mistake in rule(team)]
    for mistake in mistakes:
        boxes[id(mistake.about)].marks[mistake.mark] = None
    arrows = [
        picture.Arrow(boxes[id(sender)], boxes[id(receiver)], via, label)
        for node in team.members
        for sender, receiver, via, label in _arrows_from(node, team)
    ]
    edges = (
        Edge(node.name, link.receiver.name, RUNS if link.via == NODE else link.via)
        for node in team.members
        for link in team.links[id(node)]
    )
    warnings = (f"{mask_named(each.sentence)} See lesson {each.lesson}." for each in mistakes)
    return TeamMap(
        list(dict.fromkeys(edges)),
        list(dict.fromkeys(warnings)),
        [node.name for node in team.members if id(node) in team.holders],
        picture.draw(list(boxes.values()), arrows),
    )


def _box(node: BaseNode, team: Survey) -> picture.Box:
    box = picture.Box(node.name, _kind_of(node), team.holders.get(id(node), ""))
    if isinstance(node, LlmAgent):
        toolsets = [type(tool).__name__ for tool in node.tools if isinstance(tool, BaseToolset)]
        tools = [name for name in links.tools_of(node) if name != FINISH_TASK]
        box.lists = {"⚙": [*toolsets, *tools], "reads": [*keys_read(node)]}
        box.lists["writes"] = [node.output_key] if node.output_key else []
        below = {id(link.receiver) for link in team.down(node)}
        for link in team.links[id(node)]:
            if link.via == TRANSFER and id(link.receiver) not in below:
                box.ways.add(picture.UP if link.receiver is node.parent_agent else picture.SIDEWAYS)
    return box


def _kind_of(node: BaseNode) -> str:
    if isinstance(node, LlmAgent):
        return ""
    if links.is_remote(node):
        return "remote agent"
    kind = type(node).__name__.strip("_")
    return {"FunctionNode": "function", "JoinNode": "join", "ToolNode": "tool"}.get(kind, kind)


def _arrows_from(node: BaseNode, team: Survey) -> Iterator[tuple[BaseNode, BaseNode, str, str]]:
    """A workflow's steps are drawn in their order, which says more than an arrow to each."""
    if isinstance(node, Workflow) and node.graph:
        for edge in node.graph.edges:
            routes = edge.route if isinstance(edge.route, list) else [edge.route]
            label = " or ".join("otherwise" if r == DEFAULT_ROUTE else f"on {r}" for r in routes)
            start, plain = (node, "runs") if edge.from_node is START else (edge.from_node, "then")
            label, end = plain if edge.route is None else label, inner_node(edge.to_node)
            yield (
                inner_node(start),
                end,
                RUNS,
                label + ", for each item" * (end is not edge.to_node),
            )
        return
    for number, link in enumerate(team.down(node), 1):
        via, label = link.via, link.via
        if via == NODE:
            label = "called as a tool"
        elif is_a(node, IN_ORDER):
            label = f"runs, step {number}"
        elif is_a(node, AT_ONCE):
            label = "runs at once"
        elif via == RUNS:
            label = "may run"  # The code of a custom agent decides.
        yield node, link.receiver, via, label
