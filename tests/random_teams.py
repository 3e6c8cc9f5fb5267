"""Seeded random teams, whose models do anything that their requests allow."""

import random

from google.adk.agents import LlmAgent, ParallelAgent, SequentialAgent
from google.adk.models import BaseLlm
from google.adk.tools import AgentTool, FunctionTool
from google.genai import types

from adk_lessons.models.scripted import as_response
from teams import (
    MECHANISMS,
    ask,
    boom,
    finish,
    lookup,
    mode_of,
    transfer,
)


class Whimsical(BaseLlm):
    """Does something random that the request allows. The same request gets the same answer."""

    model: str = "whimsical"
    name: str
    seed: int
    served: int = 0
    sent: list[int] = []
    is_wayward: bool = False

    async def generate_content_async(self, llm_request, stream=False):
        self.served += 1
        self.sent.append(sum(len(content.parts) for content in llm_request.contents))
        rng = random.Random(f"{self.seed} {self.name} {len(llm_request.contents)}")
        tools = llm_request.tools_dict
        calls = [ask(name) for name, tool in tools.items() if isinstance(tool, AgentTool)] * 3
        calls += [("lookup", {})]
        moves = [f"{self.name} says"] * 4 + calls + [rng.choices(calls, k=2)]
        if "transfer_to_agent" in tools:
            declared = [d for tool in llm_request.config.tools for d in tool.function_declarations]
            schema = next(
                d for d in declared if d.name == "transfer_to_agent"
            ).parameters_json_schema
            moves += map(transfer, schema["properties"]["agent_name"]["enum"])
        if self.is_wayward:
            moves += [transfer(rng.choice(["nobody", "", ["a"], "a", self.name])), ("invented", {})]
            moves += [("guarded", {}), [transfer("a0"), transfer("a1")]]
        moves += [finish("done")] * 4 * ("finish_task" in tools)
        if rng.random() < 0.02:
            raise ConnectionError(f"{self.name} is down")
        yield as_response(("boom", {}) if rng.random() < 0.02 else rng.choice(moves))


def guarded():
    return "done"


def random_team(seed):
    """From seed 1000 on, models also try what ADK or a callback refuses, and tools pause."""
    rng, models, entered = random.Random(seed), [], []

    def build(name, depth, how):
        if how in ("sub_agents", "AgentTool") and depth and rng.random() < 0.15:
            children = [build(f"{name}{n}", 0, "sub_agents") for n in range(2)]
            return rng.choice([SequentialAgent, ParallelAgent])(name=name, sub_agents=children)
        tools, sub_agents, options = [lookup, boom], [], {}
        if seed >= 1000:
            tools.append(FunctionTool(guarded, require_confirmation=True))
            options = rng.choice(
                [{}, {}, {}, {"before_tool_callback": lambda **_: {"error": "no"}}]
            )
            if how != "root" and rng.random() < 0.1:
                options = {"before_agent_callback": lambda **_: types.ModelContent("closed")}
        options["before_agent_callback"] = [
            lambda callback_context: entered.append(callback_context.agent_name),
            *filter(None, [options.get("before_agent_callback")]),
        ]
        for number in range(rng.randint(1, 2) if depth else 0):
            mechanism = rng.choice(MECHANISMS)
            child = build(f"{name}{number}", depth - 1, mechanism)
            is_tool = mechanism == "AgentTool"
            (tools if is_tool else sub_agents).append(AgentTool(child) if is_tool else child)
        models.append(Whimsical(name=name, seed=seed, is_wayward=seed >= 1000))
        return LlmAgent(
            name=name,
            model=models[-1],
            tools=tools,
            rerun_on_resume=True,
            sub_agents=sub_agents,
            disallow_transfer_to_parent=rng.random() < 0.3,
            disallow_transfer_to_peers=rng.random() < 0.3,
            **mode_of(how),
            **options,
        )

    return build("a", 3, "root"), models, entered


async def attempt(chat, message):
    try:
        await chat.say(message)
    except Exception as error:
        return type(error)
