"""What a team's tools do. A learner's own tool is called to find out; its code is not read."""

import asyncio
import io
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, field
from functools import partial

from google.adk.agents import Context, InvocationContext, LlmAgent, RunConfig
from google.adk.models import LlmRequest
from google.adk.sessions import InMemorySessionService, Session
from google.adk.tools import AgentTool, BaseTool
from google.adk.workflow import BaseNode

from ..team.links import links_from
from .facts import CITY, DIET, NIGHTS, VEGETARIAN
from .fields import Form, open_choices
from .inbox import offers_in
from .travel_log import Values, travel_tools, watching

_SAMPLE = {CITY: "Kanazawa", NIGHTS: 4, DIET: VEGETARIAN}
_TRIAL_SECONDS = 1


@dataclass
class Effects:
    # The travel tools that it runs, each with any arguments that select it.
    runs: dict[str, Values] = field(default_factory=dict)
    writes_state: bool = False
    returns_an_agent: bool = False

    def note_run(self, choice: Values, name: str, args: Values, result: Values) -> None:
        if name in travel_tools():
            self.runs.setdefault(name, choice)


class Toolbox:
    def __init__(self) -> None:
        self.held: dict[str, list[str]] = {}  # Each agent's tools, by name.
        self.effects: dict[str, Effects] = {name: Effects({name: {}}) for name in travel_tools()}

    async def learn(self, team: list[BaseNode]) -> None:
        for agent in team:
            if isinstance(agent, LlmAgent):
                tools = await _own_tools(agent)
                self.held[agent.name] = [tool.name for tool in tools]
                for tool in tools:
                    if tool.name not in self.effects:
                        self.effects[tool.name] = await _try_out(tool, agent)

    def runs(self, tool: str) -> dict[str, Values]:
        return self.effects.get(tool, Effects()).runs

    def takes_notes(self, tool: str) -> bool:
        return self.effects.get(tool, Effects()).writes_state and not self.runs(tool)

    def holders(self, travel_tool: str) -> list[str]:
        """The agents that have this travel tool, or a tool that runs it."""
        return [
            agent
            for agent, tools in self.held.items()
            if any(travel_tool in self.runs(tool) for tool in tools)
        ]

    def to_try(self, travel_tool: str, tools: list[str]) -> list[str]:
        """Which of an agent's tools to call, so that a travel tool runs."""
        if known := [tool for tool in tools if travel_tool in self.runs(tool)]:
            return [min(known, key=lambda tool: len(self.runs(tool)))]
        if self.holders(travel_tool):
            return []
        # A tool that did nothing by itself may work with the state of a real conversation.
        return [tool for tool in tools if self.effects.get(tool, Effects()) == Effects()]


def _scratch_context(agent: LlmAgent) -> Context:
    run = InvocationContext(
        invocation_id="trial",
        agent=agent,
        session=Session(id="trial", app_name="trial", user_id="user"),
        session_service=InMemorySessionService(),
        run_config=RunConfig(),
    )
    return Context(run, function_call_id="trial")


async def _own_tools(agent: LlmAgent) -> list[BaseTool]:
    """An agent's tools, with those of its toolsets, less those that are agents."""
    agents = {link.name for link in links_from(agent)}
    try:
        tools = await agent.canonical_tools(_scratch_context(agent))
    except Exception:  # The conversation will raise it again, at a place that the learner knows.
        return []
    return [tool for tool in tools if tool.name not in agents and not isinstance(tool, AgentTool)]


async def _try_out(tool: BaseTool, agent: LlmAgent) -> Effects:
    effects = Effects()
    context = _scratch_context(agent)
    request = LlmRequest()
    with suppress(Exception):
        await tool.process_llm_request(tool_context=context, llm_request=request)
    for offer in offers_in(request):
        # A tool such as look_up(kind, city) may run another travel tool for each kind.
        for choice in open_choices(offer.schema) or [{}]:
            args = Form(offer.schema, _SAMPLE).arguments() | choice
            watcher = partial(effects.note_run, choice)
            # What a tool did before it failed still counts.
            with watching(watcher), redirect_stdout(io.StringIO()), suppress(Exception):
                call = tool.run_async(args=args, tool_context=context)
                result = await asyncio.wait_for(call, _TRIAL_SECONDS)
                effects.returns_an_agent = isinstance(result, BaseNode)
    effects.writes_state = bool(context.actions.state_delta)
    return effects
