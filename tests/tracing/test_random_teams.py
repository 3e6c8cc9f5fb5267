"""Seeded random teams and scripts: the tracer changes nothing, and loses nothing."""

import re
from collections import Counter

import pytest
from google.adk.agents import RunConfig

from adk_lessons import load_session
from random_teams import attempt, random_team
from teams import (
    PlainRunner,
    assert_valid,
)


def gist(event):
    calls = [call.name for call in event.get_function_calls()]
    results = [re.sub(r"adk-[\w-]+", "", str(r.response)) for r in event.get_function_responses()]
    texts = [part.text for part in (event.content and event.content.parts) or []]
    return event.author, texts, calls, results, event.error_code, event.actions.transfer_to_agent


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
