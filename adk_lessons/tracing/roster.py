"""What the tracer reads from a team's definition, because a run does not show it."""

from dataclasses import dataclass, field

from google.adk.agents import BaseAgent
from google.adk.tools import AgentTool
from google.adk.workflow import BaseNode

from ..steps import AGENT_TOOL
from ..team import links
from ..team.graph import Graph, graphs_of
from .scopes import Delegation


@dataclass(frozen=True)
class Roster:
    """One team. It is empty if the root is a Workflow that the plugin was not told about."""

    root: BaseNode | None = None
    members: dict[str, BaseNode] = field(default_factory=dict)
    graphs: dict[str, Graph] = field(default_factory=dict)
    namesakes: set[str] = field(default_factory=set)  # Names that several agents have.

    def stored_delegations(self, caller: str) -> dict[str, Delegation]:
        """Which of an agent's tools are agents. A session stores nothing inside an AgentTool."""
        delegations = {}
        for tool in getattr(self.members.get(caller), "tools", ()):
            if isinstance(tool, AgentTool):
                via = links.via_of(tool)
                delegations[tool.name] = Delegation(via, tool.agent.name, via != AGENT_TOOL)
        return delegations


def roster_of(root: BaseNode) -> Roster:
    members = links.members(root)
    agents: list[BaseNode] = [member for member in members if isinstance(member, BaseAgent)]
    by_name = {member.name: member for member in members}
    return Roster(root, by_name, graphs_of(members), links.namesakes(agents))
