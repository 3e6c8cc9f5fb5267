"""A workflow's edges. Events do not hold them, so they are known only beside its code."""

from typing import Any, NamedTuple

from google.adk.workflow import DEFAULT_ROUTE, BaseNode, FunctionNode, JoinNode, Workflow

from .links import namesakes


class Graph(NamedTuple):
    edges: list[tuple[str, Any, str]]  # From, the routes that it takes (None: all), to.
    defaults: list[tuple[str, str]]  # Taken when no route matches.
    functions: set[str]  # The nodes that can run without yielding an event.
    joins: set[str]

    def after(self, node: str, routes: list[Any]) -> list[str]:
        leaving = [(taken, to) for start, taken, to in self.edges if start == node]
        chosen = [to for taken, to in leaving if taken and any(r in taken for r in routes)]
        fallback = [to for start, to in self.defaults if start == node]
        return [to for taken, to in leaving if taken is None] + (chosen or fallback)

    def leads_to(self, node: str, goal: str, seen: frozenset[str] = frozenset()) -> bool:
        """Whether `goal` follows if `node`, and any function after it, yields nothing."""
        onward = set(self.after(node, [])) - seen
        return goal in onward or any(
            self.leads_to(each, goal, seen | {node}) for each in onward & self.functions
        )


def graphs_of(team: list[BaseNode]) -> dict[str, Graph]:
    """The graph of each workflow, by its name."""
    graphs, shared = {}, namesakes(team)
    for flow in team:
        if not (isinstance(flow, Workflow) and flow.graph) or flow.name in shared:
            continue
        nodes = flow.graph.nodes
        functions = {n.name for n in nodes if isinstance(n, FunctionNode) and not n.wait_for_output}
        joins = {n.name for n in nodes if isinstance(n, JoinNode)}
        graph = graphs[flow.name] = Graph([], [], functions, joins)
        for edge in flow.graph.edges:
            start, end, route = edge.from_node.name, edge.to_node.name, edge.route
            if route == DEFAULT_ROUTE:
                graph.defaults.append((start, end))
            else:
                is_one = route is not None and not isinstance(route, list)
                graph.edges.append((start, [route] if is_one else route, end))
    return graphs
