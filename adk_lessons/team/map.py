"""team_map: who can hand work to whom, and what looks like a mistake. Nothing is run."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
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
from .notes import notes_on
from .survey import Survey, keys_read

_LOOPS = ("LoopAgent",)  # By name, because the class is deprecated.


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
    notes: list[str] = field(default_factory=list)  # True of the team, and no sign of a mistake.

    def to_mermaid(self) -> str:
        return self._mermaid

    def save(self, path: str | Path) -> None:
        """Writes the map as .svg, .mmd or .md."""
        save_diagram(self._mermaid, Path(path))

    def __repr__(self) -> str:
        edges = counted(len(self.edges), "edge")
        warnings = counted(len(self.warnings), "warning")
        return f"<TeamMap: {edges}, {warnings}>"

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        plain = "\n".join([repr(self), *self.warnings, *self.notes])
        return {**Diagram(self._mermaid)._repr_mimebundle_(), "text/plain": plain}

    def _ipython_display_(self) -> None:
        from IPython.display import display

        display(self._repr_mimebundle_(), raw=True)
        display(*(callout(f"⚠ {warning}", BAD) for warning in self.warnings))
        display(*(callout(f"Note: {note}") for note in self.notes))


def team_map(root_agent: BaseNode | App, state: Iterable[str] = ()) -> TeamMap:
    """The map of an agent, a Workflow or an App. `state` has the keys that are set at first."""
    team = Survey(root_agent, state)
    boxes = {id(node): _box(node, team) for node in team.members}
    mistakes = [mistake for rule in RULES for mistake in rule(team)]
    for mistake in mistakes:
        boxes[id(mistake.about)].marks[mistake.mark] = None
    arrows = [arrow for node in team.members for arrow in _arrows_from(node, team, boxes)]
    edges = (
        Edge(node.name, link.receiver.name, RUNS if link.via == NODE else link.via)
        for node in team.members
        for link in team.links[id(node)]
    )
    warnings = (mask_named(each.warning) for each in mistakes)
    return TeamMap(
        list(dict.fromkeys(edges)),
        list(dict.fromkeys(warnings)),
        [node.name for node in team.members if id(node) in team.holders],
        picture.draw(list(boxes.values()), arrows),
        [mask_named(note) for note in notes_on(team)],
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
    elif is_a(node, _LOOPS):
        limit = getattr(node, "max_iterations", None)
        box.limit = "no max_iterations" if limit is None else f"max_iterations={limit}"
    return box


def _kind_of(node: BaseNode) -> str:
    if isinstance(node, LlmAgent):
        return ""
    if links.is_remote(node):
        return "remote agent"
    kind = type(node).__name__.strip("_")
    return {"FunctionNode": "function", "JoinNode": "join", "ToolNode": "tool"}.get(kind, kind)


def _arrows_from(
    node: BaseNode, team: Survey, boxes: dict[int, picture.Box]
) -> Iterator[picture.Arrow]:
    if isinstance(node, Workflow):
        yield from _workflow_arrows(node, boxes)
        return
    steps = team.down(node)
    for number, link in enumerate(steps, 1):
        label = _label(node, link.via, number)
        yield picture.Arrow(boxes[id(node)], boxes[id(link.receiver)], link.via, label)
    if steps and _repeats(node):
        last = boxes[id(steps[-1].receiver)]
        yield picture.Arrow(last, boxes[id(node)], picture.BACK, "repeats from step 1")


def _repeats(node: BaseNode) -> bool:
    limit = getattr(node, "max_iterations", None)
    return is_a(node, _LOOPS) and (limit is None or limit > 1)


def _label(sender: BaseNode, via: str, number: int) -> str:
    if via == NODE:
        return "called as a tool"
    if is_a(sender, IN_ORDER):
        return f"runs, step {number}"
    if is_a(sender, AT_ONCE):
        return "runs in parallel"
    if via == RUNS:
        return "may run"  # The code of a custom agent decides.
    return via


def _workflow_arrows(flow: Workflow, boxes: dict[int, picture.Box]) -> Iterator[picture.Arrow]:
    """A workflow's steps are drawn in their order, which says more than an arrow to each."""
    for edge in flow.graph.edges if flow.graph else []:
        start = flow if edge.from_node is START else inner_node(edge.from_node)
        end = inner_node(edge.to_node)
        if edge.route is None:
            label = "runs" if start is flow else "then"
        else:
            routes = edge.route if isinstance(edge.route, list) else [edge.route]
            label = " or ".join("otherwise" if r == DEFAULT_ROUTE else f"on {r}" for r in routes)
        if end is not edge.to_node:
            label += ", for each item"
        yield picture.Arrow(boxes[id(start)], boxes[id(end)], RUNS, label)
