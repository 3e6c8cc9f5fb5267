"""A workflow's control flow: an arrow into every node, its output going back, and its routes."""

import random

import pytest
from google.adk.agents import Context, SequentialAgent
from google.adk.events import Event, RequestInput
from google.adk.tools import AgentTool
from google.adk.workflow import DEFAULT_ROUTE, JoinNode, RetryConfig, Workflow, node
from pydantic import BaseModel

from adk_lessons import Conversation
from teams import PlainRunner, agent, answer, ask, boom, finish, last_call, saved, story, transfer


class City(BaseModel):
    city: str


def function(name, result=None, ran=None):
    def body(node_input):
        if ran is not None:
            ran.append(name)
        return result.model_copy(deep=True) if isinstance(result, Event) else result

    return node(body, name=name)


def flow(*edges, name="flow"):
    return Workflow(name=name, edges=list(edges))


async def both(start, root, tmp_path):
    """The story of one turn, which its file must tell in the same way."""
    await (chat := start(root)).say("hi")
    assert sorted(story(await saved(chat, tmp_path))) == sorted(story(chat.trace))
    return story(chat.trace)[1:]


async def test_a_sequence_a_fan_out_and_a_join(start, tmp_path):
    fan_out = (agent("a", "1"), function("b", "2"))
    root = flow(("START", function("first", "ready"), fan_out, JoinNode(name="j"), agent("c", "3")))
    lines = await both(start, root, tmp_path)
    assert lines[:2] == ["start flow>first", "node flow>first ready"]
    assert sorted(lines[2:6]) == [
        "node flow>b 2",
        "output a>flow 1",
        "start flow>a",
        "start flow>b",
    ]
    assert lines[6] == "start flow>j" and lines[8:] == ["start flow>c", "reply c>user 3"]


async def test_an_output_is_drawn_from_the_nodes_own_lane(run):
    trace = await run(flow(("START", function("only", "out"))))
    arrows = [line.strip() for line in trace.to_mermaid().splitlines() if "->>" in line]
    assert arrows == ["p0->>p1: 1. hi", "p1->>p2: 2. runs only", "p2-->>p1: 3. output: out"]
    assert (trace.speaker, trace.next_agent) == (None, "flow")


async def test_nested_workflows(start, tmp_path):
    one = flow(("START", agent("a", "A")), name="one")
    two = flow(("START", function("f", "F")), name="two")
    assert await both(start, flow(("START", one, two)), tmp_path) == [
        "start flow>one",
        "start one>a",
        "output a>one A",
        "output one>flow A",
        "start flow>two",
        "start two>f",
        "node two>f F",
        "output two>flow F",
        "reply flow>user F",
    ]


async def test_a_node_that_runs_others_speaks_and_writes_on_its_own_lane(start, tmp_path):
    @node(rerun_on_resume=True)
    async def boss(ctx: Context, node_input):
        yield Event(message="working", state={"n": 1})
        yield await ctx.run_node(function("f", "F"), "x") + await ctx.run_node(agent("a", "A"), "y")

    assert await both(start, flow(("START", boss)), tmp_path) == [
        "start flow>boss",
        "state boss n=1",
        "reply boss>user working",
        "start boss>f",
        "node boss>f F",
        "start boss>a",
        "output a>boss A",
        "node flow>boss FA",
        "reply flow>user FA",
    ]


async def test_a_loop_names_each_route(start, tmp_path):
    rounds = iter(["again", "done"])

    def judge(node_input):
        return Event(route=next(rounds))

    write = agent("write", "1", "2")
    root = flow(("START", write, judge), (judge, {"again": write, "done": function("end", "E")}))
    lines = await both(start, root, tmp_path)
    assert [line for line in lines if line.startswith(("start", "route", "note"))] == [
        *["start flow>write", "start flow>judge", "route flow again"],
        *["start flow>write", "start flow>judge", "route flow done", "start flow>end"],
    ]


@pytest.mark.parametrize(
    ("route", "default", "remark"),
    [
        ("nowhere", False, "no edge takes this route: nowhere"),
        (["yes", "typo"], False, "no edge takes this route: typo"),
        ("nowhere", True, "the default edge takes this route: nowhere"),
    ],
)
async def test_a_route_that_no_edge_takes(route, default, remark, tmp_path):
    choose = function("choose", Event(route=route))
    ways = {"yes": agent("a", "A")} | ({DEFAULT_ROUTE: agent("b", "B")} if default else {})
    await (chat := Conversation(flow(("START", choose), (choose, ways)))).say("hi")
    assert f"note flow {remark}" in story(chat.trace)
    is_dead_end = "note flow no event shows a node on this route" in story(
        await saved(chat, tmp_path)
    )
    assert is_dead_end == (chat.trace.speaker is None)


@pytest.mark.parametrize("kind", ["function", "agent"])
async def test_each_failed_attempt_is_drawn(start, kind, tmp_path):
    retry, results = RetryConfig(max_attempts=3, initial_delay=0.001), iter([0, 0, 1])

    def flaky(node_input):
        return str(1 / next(results))

    failing = agent("flaky", OSError("busy"), OSError("busy"), "ok", retry_config=retry)
    chat = start(flow(("START", failing if kind == "agent" else node(flaky, retry_config=retry))))
    await chat.say("hi")
    for trace in (chat.trace, await saved(chat, tmp_path)):
        attempts = [f"{step.kind} {step.receiver}" for step in trace.of_kind("start", "error")]
        assert attempts == ["start flaky", "error flaky"] * 2 + ["start flaky"]


async def test_a_workflow_that_asks_for_input_and_then_fails(start):
    def question(node_input):
        return RequestInput(message="which?")

    chat = start(flow(("START", question, boom, function("never"))))
    await chat.say("hi")
    assert chat.trace.next_agent == "flow"
    with pytest.raises(ValueError, match="bad"):
        await chat.say(answer(last_call(chat), {"result": "this"}))
    assert story(chat.trace)[1:] == [
        "start flow>question",
        "pause question>user which?",
        "message user>flow this",
        "start flow>boom",
        "error boom ValueError: bad",
    ]


async def test_a_pipeline_and_a_called_child_inside_a_workflow(run):
    pipeline = SequentialAgent(name="seq", sub_agents=[agent("a", "A")])
    caller = agent("b", ask("kid"), "B", tools=[AgentTool(agent("kid", "K"))])
    assert story(await run(flow(("START", pipeline, caller))))[1:] == [
        "start flow>seq",
        "start seq>a",
        "reply a>user A",
        "start flow>b",
        "delegate b>kid job",
        "result kid>b K",
        "reply b>user B",
    ]


async def test_a_follow_up_to_a_sub_agent_is_not_taken_for_a_workflow(tmp_path):
    chat = PlainRunner(agent("boss", transfer("kid"), sub_agents=[agent("kid", "1", "2")]))
    for message in "ab":
        await chat.say(message)
    assert not chat.trace.of_kind("start") and not (await saved(chat, tmp_path)).of_kind("start")


def random_workflow(seed):
    """A chain of nodes, fan-outs, routes and inner workflows. Some functions yield nothing."""
    rng, ran, names = random.Random(seed), [], (f"n{number}" for number in range(99))

    def leaf(may_be_silent=True):
        name = next(names)
        if rng.random() < 0.3:
            return agent(name, name, before_agent_callback=lambda **_: ran.append(name))
        return function(name, None if may_be_silent and rng.random() < 0.4 else name, ran)

    edges, last = [], "START"
    for _ in range(rng.randint(1, 4)):
        match rng.choice(["one", "one", "fan", "route", "inner"]):
            case "one":
                edges.append((last, last := leaf()))
            case "fan":
                edges.append((last, (leaf(), leaf()), last := JoinNode(name=f"join_{next(names)}")))
            case "route":
                choose = function(next(names), Event(route=rng.choice("aab")), ran)
                edges += [(last, choose), (choose, {"a": (last := leaf())})]
            case "inner":
                inner = flow(("START", leaf(), leaf(False)), name=f"inner_{next(names)}")
                edges.append((last, last := inner))
    return flow(*edges), ran


@pytest.mark.parametrize("seed", range(60))
async def test_every_node_that_runs_has_an_arrow_in_and_no_other(seed):
    root, ran = random_workflow(seed)
    await (chat := Conversation(root)).say("hi")
    story(chat.trace)
    started = [step.receiver for step in chat.trace.of_kind("start")]
    assert sorted(name for name in started if name.startswith("n")) == sorted(ran)


async def test_a_task_as_a_workflow_node(run):
    edges = [("START", agent("a", "which?", finish("this"), mode="task"), agent("b", "done"))]
    trace = await run(Workflow(name="flow", edges=edges), "x", "y")
    assert [step.text for step in trace.of_kind("reply")] == ["which?", "done"]
    assert "output a>flow this" in story(trace)


async def test_a_workflow_as_a_tool_is_private(run):
    edges = [("START", agent("a", "inner"))]
    flow = Workflow(name="flow", description="d", input_schema=City, edges=edges)
    trace = await run(agent("boss", ("flow", {"city": "A"}), "done", tools=[flow]))
    assert story(trace)[1:] == [
        'delegate boss>flow {"city": "A"}',
        "start flow>a",
        "result flow>boss inner",
        "reply boss>user done",
    ]


async def test_a_join_that_waits_for_a_route_not_taken():
    choose, join = function("choose", Event(route="a")), JoinNode(name="j")
    a, b = agent("a", "A"), agent("b", "B")
    root = flow(("START", choose), (choose, {"a": a, "b": b}), (a, join), (b, join))
    await (chat := Conversation(root)).say("hi")
    assert story(chat.trace)[-1] == "note flow the join j lacks an input, and waits"


@pytest.mark.parametrize(
    ("last", "is_seen"),
    [("out", False), (Event(message="out"), True), (Event(message="out", output="data"), True)],
)
async def test_only_a_functions_message_is_drawn_as_reaching_the_user(run, last, is_seen):
    def only():
        return last.model_copy() if is_seen else last

    trace = await run(Workflow(name="flow", edges=[("START", only)]))
    assert trace.to_mermaid().count("->>p0") == bool(trace.speaker) == is_seen
