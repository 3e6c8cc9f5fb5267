"""Survey: a whole team, read once, for the map and for the rules that look for mistakes."""

from collections.abc import Callable, Iterable, Iterator

from google.adk.agents import BaseAgent, LlmAgent
from google.adk.apps import App
from google.adk.workflow import START, BaseNode, Workflow

from ..adk_internals import AT_ONCE, IN_ORDER, PLACEHOLDER, inner_node, is_a
from ..steps import AGENT_TOOL, NODE, SINGLE_TURN, TASK
from . import links as team
from .links import RUNS, TRANSFER, Link
from .next_agent import keeps_turn


def instruction_of(agent: BaseNode) -> str:
    """Empty if a function writes it, since that is known only in a run."""
    instruction = getattr(agent, "instruction", "")
    return instruction if isinstance(instruction, str) else ""


def keys_read(agent: BaseNode) -> dict[str, bool]:
    """The state keys that an agent's instruction names, and whether it needs each."""
    found = PLACEHOLDER.findall(instruction_of(agent))
    needed = {key for key, question_mark in found if not question_mark}
    return {key: key in needed for key, _ in found}


def _spread(start: BaseNode, onward: Callable[[BaseNode], Iterable[BaseNode]]) -> list[BaseNode]:
    """`start`, and all that `onward` leads to, however indirectly."""
    found = [start]
    seen = {id(start)}
    for node in found:
        for each in onward(node):
            if id(each) not in seen:
                seen.add(id(each))
                found.append(each)
    return found


class Survey:
    def __init__(self, given: BaseNode | App, starting_keys: Iterable[str]) -> None:
        self.root = team.root_of(given, "team_map")
        self.plugins = given.plugins if isinstance(given, App) else []
        is_one_key = isinstance(starting_keys, str)
        self.starting_keys = {starting_keys} if is_one_key else set(starting_keys)
        self.members = team.members(self.root)
        self.agents = [node for node in self.members if isinstance(node, LlmAgent)]
        self.links = {id(node): list(team.links_from(node)) for node in self.members}
        self._downward = {id(node): list(self._to_children(node)) for node in self.members}
        self.holders = self._holders()

    def _to_children(self, node: BaseNode) -> Iterator[Link]:
        children = {id(child) for child in getattr(node, "sub_agents", ())}
        links = self.links[id(node)]
        return (link for link in links if link.via != TRANSFER or id(link.receiver) in children)

    def down(self, node: BaseNode, *ways: str) -> list[Link]:
        """A node's links, less its transfers to its parent and siblings. `ways` narrows them."""
        return [link for link in self._downward[id(node)] if not ways or link.via in ways]

    def below(self, node: BaseNode, *ways: str) -> list[BaseNode]:
        """A node, and all that it can start, however indirectly."""
        return _spread(node, lambda each: (link.receiver for link in self.down(each, *ways)))

    def same_runner(self, root: BaseNode) -> list[BaseNode]:
        """A node and all below it, less what is inside an AgentTool, which has its own runner."""
        return self.below(root, TRANSFER, RUNS, SINGLE_TURN, TASK, NODE)

    def failing_calls(self, root: BaseNode) -> list[Link]:
        """The calls that fail if `root` is a runner's root, as an AgentTool's agent also is."""
        if not team.is_a_pipeline(root):
            return []
        nodes = self.same_runner(root)
        return [link for node in nodes for link in self.down(node, SINGLE_TURN, NODE)]

    def reached_by_transfers(self, agent: BaseNode) -> list[BaseNode]:
        """An agent, and all that one or more transfers can lead to."""

        def onward(node: BaseNode) -> Iterator[BaseNode]:
            return (link.receiver for link in self.links[id(node)] if link.via in (TRANSFER, RUNS))

        return _spread(agent, onward)

    def before(self, agent: BaseNode) -> list[BaseNode]:
        """All that can have run by the time of an agent's first model call."""

        def until_the_agent(flow: Workflow, step: BaseNode) -> list[BaseNode]:
            return [] if self.always_runs(step, agent) else after(flow, step)

        def others(node: BaseNode) -> Iterator[BaseNode]:
            steps = [link.receiver for link in self.down(node)]
            if isinstance(node, Workflow):
                steps = _spread(START, lambda step: until_the_agent(node, step))
            if is_a(node, AT_ONCE) and any(step is agent for step in steps):
                return
            for step in steps:
                if step is not agent and step is not START:
                    yield step
                if is_a(node, IN_ORDER) and self.always_runs(step, agent):
                    return

        return [] if agent is self.root else _spread(self.root, others)

    def always_runs(self, node: BaseNode, agent: BaseNode) -> bool:
        """Whether `node` is the agent, or cannot finish without running it."""
        steps: list[BaseNode] = []
        if isinstance(node, Workflow):
            steps = _spread(START, lambda step: after(node, step, always=True))
        elif is_a(node, IN_ORDER + AT_ONCE):
            steps = [link.receiver for link in self.down(node, RUNS)]
        return node is agent or any(self.always_runs(step, agent) for step in steps)

    def _holders(self) -> dict[int, str]:
        """For each agent that can take the user's next message, how the map says so."""
        root = self.root
        holds = {id(root): "gets the first message"}

        def in_the_same_session(node: BaseNode) -> Iterator[BaseNode]:
            calls = (AGENT_TOOL, SINGLE_TURN)  # These cannot ask the user.
            return (link.receiver for link in self.links[id(node)] if link.via not in calls)

        for node in _spread(root, in_the_same_session)[1:]:
            if getattr(node, "mode", None) == TASK:
                holds[id(node)] = "active until its task ends"
            elif isinstance(node, BaseAgent) and isinstance(root, BaseAgent):
                *lower, top = team.lineage(node, root)
                if keeps_turn(node, root) and top is root and not any(map(team.is_called, lower)):
                    holds[id(node)] = "can get the next message"
        return holds


def after(flow: Workflow, step: BaseNode, always: bool = False) -> list[BaseNode]:
    """The nodes that can follow one of a workflow's; or with `always`, those that must."""
    edges = flow.graph.edges if flow.graph else []
    return [
        inner_node(edge.to_node)
        for edge in edges
        if inner_node(edge.from_node) is step and not (always and edge.route is not None)
    ]
