"""Seeded random teams and scripts: the tracer changes nothing, and loses nothing."""

import random
import re
from collections import Counter

import pytest
from google.adk.agents import LlmAgent, ParallelAgent, RunConfig, SequentialAgent
from google.adk.models import BaseLlm
from google.adk.tools import AgentTool, FunctionTool
from google.genai import types

from adk_lessons import load_session
from adk_lessons.models.scripted import as_response
from teams import (
    MECHANISMS,
    PlainRunner,
    ask,
    assert_valid,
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


def gist(event):
    calls = [call.name for call in event.get_function_calls()]
    results = [re.sub(r"adk-[\w-]+", "", str(r.response)) for r in event.get_function_responses()]
    texts = [part.text for part in (event.content and event.content.parts) or []]
    return event.author, texts, calls, results, event.error_code, event.actions.transfer_to_agent


async def attempt(chat, message):
    try:
        await chat.say(message)
    except Exception as error:
        return type(error)


@pytest.mark.parametrize(
    "seed", [*range(32), 78, 124, 349, 386, 580, 661, 827, *range(1000, 1040), 1088]
)
async def test_random_team(seed, tmp_path):
    config = RunConfig(max_llm_calls=10)
    root, models, entered = random_team(seed)
    traced, bare = PlainRunner(root, config), PlainRunner(random_team(seed)[0], config, plugins=[])
    frames = set()
    traced.plugin.watchers.append(lambda: frames.add(traced.trace.to_mermaid()))
    for message in "123":
        predicted = traced.trace.next_agent if traced.trace.steps else "a"
        assert predicted or traced.trace.of_kind("error", "pause")
        entered.clear()
        assert await attempt(traced, message) == await attempt(bare, message)
        receiver = traced.trace.of_kind("message")[-1].receiver
        assert predicted in (None, receiver) or not (receiver or entered)
        turn = traced.trace.turns(-1)
        names = {model.name for model in models}
        assert {step.receiver for step in turn.of_kind("transfer")} & names <= set(entered)
        arrivals = turn.of_kind("message", "transfer", "delegate", "start", "result", "no_result")
        assert set(entered) <= {step.receiver for step in arrivals} or turn.of_kind("error")
    trace = traced.trace

    assert [gist(event) for event in traced.yielded] == [gist(event) for event in bare.yielded]
    served = Counter({model.name: model.served for model in models})
    assert Counter(call.agent for call in trace.model_calls) == +served
    for model in models:
        calls = [call for call in trace.model_calls if call.agent == model.name]
        assert sorted(len(call.history) for call in calls) == sorted(model.sent)
    assert [step.text for step in trace.of_kind("message")] == list("123")

    closed = Counter(step.call for step in trace.of_kind("result", "no_result"))
    for step in trace.of_kind("delegate"):
        # Only a task, or a call that has paused, may still be at work when its turn has ended.
        assert closed.pop(step.call, 0) == 1 or step.via == "task" or trace.of_kind("pause")
    assert set(closed) <= {None}  # ADK answers a task twice if it transferred to its parent.
    for number, frame in enumerate(sorted(frames)):
        assert_valid(frame, render=number % 8 == 0)

    saved = tmp_path / "session.json"
    saved.write_text((await traced.session()).model_dump_json(warnings=False), encoding="utf-8")
    from_file = load_session(saved)
    for kind in ("reply", "message"):
        assert [(s.sender, s.text) for s in from_file.of_kind(kind)] == [
            (s.sender, s.text) for s in trace.of_kind(kind)
        ]
