"""A workflow's control flow, from the paths of events: who runs a node, and what it returns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import takewhile

from google.adk.events import Event
from google.adk.workflow import START

from ..adk_internals import Hop, Origin, name_in, origin_of
from ..steps import OUTPUT, USER
from ..team.graph import Graph
from .recorder import Recorder
from .scopes import Place


@dataclass
class _Run:
    """One run of a workflow, or of a node that runs others."""

    place: Place
    graph: Graph | None
    next_nodes: dict[str, list[str]] = field(default_factory=dict)  # By the node before them.
    unfinished: set[str] = field(default_factory=set)
    open_routes: list[Place] = field(default_factory=list)  # No node has followed them yet.


def agents_among(events: Iterable[Event]) -> set[str]:
    """Which names in a saved run's paths are agents. A follow-up's path names idle ones too."""
    names, authors, runners = set[str](), set[str](), set[str]()
    for event in events:
        origin = origin_of(event)
        outer = origin.nodes[:-1]
        names.update(outer)
        if event.author == origin.node and not event.error_code:
            authors.add(origin.node)
        if event.author in outer or event.node_info.output_for:
            last_runs = takewhile(lambda hop: not hop.call_id, reversed(origin.hops))
            runners.update(name_in(hop.parent) for hop in last_runs)
    return authors | (names - runners)


class NodeRuns:
    def __init__(self, recorder: Recorder, graphs: Mapping[str, Graph]) -> None:
        self._recorder, self.graphs = recorder, graphs
        self.agents: set[str] = set()  # Work leaves these by transfers and calls, drawn elsewhere.
        self.last_agent = ""  # That was started or transferred to in this turn.
        self._invocation = ""
        self._runs: dict[str, _Run] = {}
        self._started: set[str] = set()
        self._failed: set[str] = set()

    @property
    def is_resuming(self) -> bool:
        return bool(self._runs)

    def begin_turn(self, invocation: str) -> None:
        self._started, self._failed, self.last_agent = set(), set(), ""
        if invocation != self._invocation:  # Otherwise a paused workflow goes on.
            self._invocation, self._runs = invocation, {}

    def taker(self, origin: Origin) -> str:
        """Who gets the user's answer to a pause: the outermost workflow, or else the agent."""
        nodes = origin.nodes
        return nodes[0] if len(nodes) > 1 and nodes[0] not in self.agents else origin.agent

    def arrive(self, place: Place, origin: Origin, was_transferred_to: bool) -> None:
        """Draws an arrow into each node on the path that has had none in this turn."""
        if origin.path in self._started or not origin.parent:
            return
        self._recorder.claim(self.taker(origin))
        call, outermost = place.scope.call, origin.nodes[0]
        is_new = origin.hops[0].parent not in self._runs and outermost not in self.agents
        if is_new and self.last_agent:  # An agent's own code has run a workflow.
            here = _outside(place, [hop.segment for hop in origin.hops])
            self._recorder.add(here._replace(agent=self.last_agent), "start", "", outermost)
        entered_by_call = origin.nodes.index(call.name) if call and call.name in origin.nodes else 0
        for depth, hop in enumerate(origin.hops, 1):
            if hop.path in self._started:
                continue
            self._started.add(hop.path)
            has_arrow = depth <= entered_by_call or (was_transferred_to and not hop.inner)
            is_an_agents_doing = {name_in(hop.parent), name_in(hop.path)} <= self.agents
            if not (has_arrow or is_an_agents_doing or hop.call_id):
                self._start(_outside(place, hop.inner), hop)

    def output(self, place: Place, origin: Origin, text: str, output_for: list[str]) -> None:
        """Draws a node's output going to its workflow, and on through those that it ends."""
        for parent, path, _, inner in reversed(origin.hops):
            if parent not in self._runs or (path != origin.path and path not in output_for):
                return
            self._runs[parent].unfinished.discard(name_in(path))
            here = _outside(place, inner)
            if path == origin.path and name_in(path) not in self.agents:
                self._recorder.add(
                    here._replace(agent=name_in(parent)), "node", text, name_in(path)
                )
            else:
                self._recorder.add(
                    here._replace(agent=name_in(path)), "output", text, name_in(parent)
                )

    def reply(self, place: Place, origin: Origin, text: str, is_said: bool) -> None:
        """The outermost workflow gives its output, which is only data unless it is said too."""
        outermost = _outside(place, [hop.segment for hop in origin.hops])
        self._recorder.add(
            outermost._replace(agent=origin.nodes[0]),
            "reply",
            text,
            USER,
            via="" if is_said else OUTPUT,
        )

    def route(self, place: Place, origin: Origin, route: object) -> None:
        routes, parent = route if isinstance(route, list) else [route], origin.parent
        run, node = self._runs.get(parent), origin.node
        here = place._replace(agent=name_in(parent)) if run else place
        self._recorder.add(here, "route", ", ".join(map(str, routes)) or "none")
        if run is None:
            return
        run.unfinished.discard(node)
        if run.graph is None:
            run.open_routes.append(here)
            return
        run.next_nodes[node] = run.graph.after(node, routes)
        known = [r for start, taken, _ in run.graph.edges if start == node for r in taken or ()]
        if untaken := [str(each) for each in routes if each not in known]:
            by_default = len(untaken) == len(routes) and node in dict(run.graph.defaults)
            verdict = (
                "the default edge takes this route" if by_default else "no edge takes this route"
            )
            self._recorder.remark(here, "note", verdict, ", ".join(untaken))

    def in_order(self, output: object) -> object:
        """A join's output, sorted. ADK's order changes from run to run, and a picture must not."""
        if isinstance(output, dict) and set(output) <= set(map(name_in, self._started)):
            return dict(sorted(output.items()))
        return output

    def is_run_by_a_workflow(self, origin: Origin) -> bool:
        return origin.parent in self._runs

    def finished(self, origin: Origin) -> None:
        if run := self._runs.get(origin.parent):
            run.unfinished.discard(origin.node)

    def waits(self, origin: Origin) -> None:
        """A node has paused, so nothing after it has run."""
        if run := self._runs.get(origin.parent):
            run.unfinished.add(origin.node)

    def failed(self, origin: Origin) -> None:
        """An attempt has ended. Whatever comes from its path now is a retry."""
        self.waits(origin)
        self._started.discard(origin.path)
        self._failed.add(origin.path)

    def ran_in_silence(self, place: Place) -> None:
        """The workflow at `place` has run, and none of its nodes has yielded anything."""
        self._run_of(place.agent, place)

    def end_turn(self) -> None:
        """Draws what must have run last in silence, and marks routes that led nowhere."""
        for run in reversed(self._runs.values()):
            if not self._failed - self._started:
                self._silent_nodes(run, run.place, None)
                self._stranded_joins(run)
            for place in run.open_routes:
                self._recorder.remark(place, "note", "no event shows a node on this route")
            run.open_routes = []

    def _stranded_joins(self, run: _Run) -> None:
        if run.graph is None or run.unfinished & run.graph.functions or self._recorder.asker:
            return
        finished = (
            nodes for before, nodes in run.next_nodes.items() if before not in run.unfinished
        )
        for join in sorted(run.graph.joins & {node for nodes in finished for node in nodes}):
            self._recorder.remark(run.place, "note", f"the join {join} lacks an input, and waits")
            self._take(run, join)
            run.unfinished.add(join)

    def _start(self, place: Place, hop: Hop) -> None:
        parent, path, segment, _ = hop
        node, here = name_in(path), place._replace(agent=name_in(parent))
        run, is_retry = self._run_of(parent, _outside(here, [segment])), path in self._failed
        run.open_routes = [p for p in run.open_routes if here.thread[: len(p.thread)] != p.thread]
        if is_retry:
            place.scope.errors.clear()
        elif run.graph:
            self._silent_nodes(run, here, node)
        self._take(run, node)
        self._recorder.remark(here, "start", "again" if is_retry else "", receiver=node)

    def _run_of(self, path: str, place: Place) -> _Run:
        if path not in self._runs:
            graph = self.graphs.get(name_in(path))
            first = graph.after(START.name, []) if graph else []
            self._runs[path] = _Run(place, graph, {START.name: first})
        return self._runs[path]

    def _take(self, run: _Run, node: str) -> None:
        if run.graph:
            for due in run.next_nodes.values():
                due[:] = [each for each in due if each != node]
            run.next_nodes[node] = run.graph.after(node, [])
            if node in run.graph.functions:
                run.unfinished.discard(node)
            else:
                run.unfinished.add(node)

    def _silent_nodes(self, run: _Run, place: Place, goal: str | None) -> None:
        """Draws the functions that yielded no event: those on the way to `goal`, or else all."""
        drawn: set[str] = set()  # A loop in the graph must not be followed for ever.
        while node := _next_silent_node(run, goal, drawn):
            drawn.add(node)
            self._take(run, node)
            starts_a_fork = len(run.next_nodes[node]) > 1
            here = run.place if starts_a_fork else place
            self._recorder.add(here, "start", "", node)
            self._recorder.add(here, "node", "", node)


def _next_silent_node(run: _Run, goal: str | None, drawn: set[str]) -> str | None:
    """A function that must have run before `goal`, or before the run ended if there is no goal."""
    graph = run.graph
    if graph is None:
        return None
    due: list[str] = []
    for before, nodes in run.next_nodes.items():
        # With a goal, the run is known to have gone on, even after a node that seems unfinished.
        if goal or before not in run.unfinished:
            due += nodes
    if goal in due and goal not in graph.joins:  # Only a join waits for more than one node.
        return None
    for node in due:
        is_silent = node in graph.functions and node not in drawn and node != goal
        if is_silent and (goal is None or graph.leads_to(node, goal)):
            return node
    return None


def _outside(place: Place, inner_segments: list[str]) -> Place:
    """The same place, before the forks that these nodes are sides of."""
    thread = tuple(pair for pair in place.thread if pair[1] not in inner_segments)
    return place._replace(thread=thread)
