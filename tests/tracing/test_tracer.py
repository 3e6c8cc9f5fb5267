"""Anyone's team gives the right steps, on real ADK."""

import asyncio
import itertools
from contextlib import suppress

import pytest
from google.adk.agents import (
    BaseAgent,
    LlmAgent,
    LoopAgent,
    ParallelAgent,
    RunConfig,
    SequentialAgent,
)
from google.adk.agents.invocation_context import LlmCallsLimitExceededError
from google.adk.agents.run_config import StreamingMode
from google.adk.events import Event
from google.adk.models import BaseLlm, LlmResponse
from google.adk.plugins import BasePlugin
from google.adk.tools import (
    AgentTool,
    FunctionTool,
    LongRunningFunctionTool,
    ToolContext,
    exit_loop,
)
from google.genai import types
from pydantic import BaseModel

from adk_lessons import Conversation, TracePlugin
from adk_lessons.models.scripted import as_response
from teams import (
    MECHANISMS,
    PlainRunner,
    agent,
    answer,
    ask,
    attach,
    boom,
    content,
    finish,
    last_call,
    lookup,
    mode_of,
    story,
    transfer,
)

CANCELLED = "Cancelled before it finished."


def sides(trace):
    """The lines in each branch of the diagram's first par block."""
    block = trace.to_mermaid().split("\tpar ", 1)[1]
    return block.split("\tand ")


async def test_transfer_keeps_the_next_turn(run):
    kid = agent("kid", ("lookup", {"q": "a"}), "one", "two", tools=[lookup])
    trace = await run(agent("boss", transfer("kid"), sub_agents=[kid]), "a", "b")
    assert story(trace) == [
        "message user>boss a",
        "transfer boss>kid",
        'tool_call kid>lookup q="a"',
        "tool_result lookup>kid found a",
        "reply kid>user one",
        "message user>kid b",
        "reply kid>user two",
    ]
    assert [call.agent for call in trace.model_calls] == ["boss", "kid", "kid", "kid"]
    assert trace.next_agent == "kid"


@pytest.mark.parametrize("how", ["AgentTool", "single_turn"])
async def test_a_call_comes_back(run, how):
    kid = agent("kid", ["looking", ("lookup", {})], "inner", tools=[lookup], **mode_of(how))
    trace = await run(agent("boss", ask("kid"), "one", "two", **attach(how, kid)), "a", "b")
    assert story(trace) == [
        "message user>boss a",
        "delegate boss>kid job",
        "aside kid looking",
        "tool_call kid>lookup",
        "tool_result lookup>kid found",
        "result kid>boss inner",
        "reply boss>user one",
        "message user>boss b",
        "reply boss>user two",
    ]
    assert trace.of_kind("delegate")[0].via == how


async def test_a_task_asks_the_user_and_comes_back(run):
    kid = agent("kid", "where?", finish("booked"), mode="task")
    trace = await run(agent("boss", ask("kid"), "done", sub_agents=[kid]), "a", "b")
    assert story(trace) == [
        "message user>boss a",
        "delegate boss>kid job",
        "reply kid>user where?",
        "message user>kid b",
        "result kid>boss booked",
        "reply boss>user done",
    ]
    assert trace.next_agents == {1: "kid", 2: "boss"}


async def test_tasks_asked_for_together_are_drawn_in_turn(run):
    one = agent("one", "where?", finish("1"), mode="task")
    two = agent("two", finish("2"), mode="task")
    boss = agent("boss", [ask("one"), ask("two")], "done", sub_agents=[one, two])
    trace = await run(boss, "a", "b")
    assert story(trace)[1:] == [
        "delegate boss>one job",
        "reply one>user where?",
        "message user>one b",
        "result one>boss 1",
        "delegate boss>two job",
        "result two>boss 2",
        "reply boss>user done",
    ]
    assert "\tpar " not in trace.to_mermaid()


def runs_a_task_that_adk_cannot(chain):
    """ADK starts no task below a single_turn child, and a task that transfers ends empty."""
    inline = False
    for outer, inner in itertools.pairwise(chain):
        inline = outer == "single_turn" or (inline and outer == "sub_agents")
        if (inline and inner == "task") or (outer, inner) == ("task", "sub_agents"):
            return True
    return False


CHAINS = [c for c in itertools.product(MECHANISMS, repeat=3) if not runs_a_task_that_adk_cannot(c)]


@pytest.mark.parametrize("chain", CHAINS, ids="-".join)
async def test_nested_three_deep(run, chain):
    names, child, down, up, holder = ["a", "b", "c", "d"], None, [], [], "d"
    for level in (3, 2, 1, 0):
        name, above = names[level], chain[level - 1] if level else ""
        script = [finish(f"from {name}") if above == "task" else f"from {name}"]
        # ADK lets an agent that was transferred to start a task only with this setting.
        fields = {"rerun_on_resume": True, **mode_of(above)}
        if child:
            how = chain[level]
            fields |= attach(how, child)
            if how == "sub_agents":
                script = [transfer(child.name)]
                down.insert(0, f"transfer {name}>{child.name}")
            else:
                script.insert(0, ask(child.name))
                down.insert(0, f"delegate {name}>{child.name} job")
                up.append(f"result {holder}>{name} from {holder}")
                holder = name
        child = agent(name, *script, **fields)
    trace = await run(child)
    assert story(trace) == ["message user>a hi", *down, *up, f"reply {holder}>user from {holder}"]


async def test_a_task_that_adk_never_starts_has_no_result(run):
    kid = agent(
        "kid", ask("task"), "k", mode="single_turn", sub_agents=[agent("task", mode="task")]
    )
    trace = await run(agent("boss", ask("kid"), "done", sub_agents=[kid]))
    assert "no_result task>kid" in story(trace)


async def test_a_question_inside_an_agent_tool_is_not_said_to_the_user(run):
    kid = agent("kid", ask("task"), sub_agents=[agent("task", "where?", mode="task")])
    trace = await run(agent("boss", ask("kid"), "done", tools=[AgentTool(kid)]))
    assert story(trace)[3:] == [
        "aside task where?",
        "no_result task>kid",
        "result kid>boss where?",
        "reply boss>user done",
    ]
    assert trace.next_agent == "boss"


async def test_transfers_sideways_back_and_by_a_tool(run):
    def hand_back(tool_context: ToolContext):
        tool_context.actions.transfer_to_agent = "boss"
        return "ok"

    one, two = agent("one", transfer("two")), agent("two", ("hand_back", {}), tools=[hand_back])
    trace = await run(agent("boss", transfer("one"), "back", sub_agents=[one, two]))
    assert story(trace)[1:] == [
        "transfer boss>one",
        "transfer one>two",
        "tool_call two>hand_back",
        "tool_result hand_back>two ok",
        "transfer two>boss",
        "reply boss>user back",
    ]


@pytest.mark.parametrize(("flag", "taker"), [("parent", "boss"), ("peers", "kid")])
async def test_disallow_flags(start, flag, taker):
    kid = agent("kid", "one", "two", **{f"disallow_transfer_to_{flag}": True})
    chat = start(agent("boss", transfer("kid"), "two", sub_agents=[kid]))
    await chat.say("a")
    assert chat.trace.next_agent == taker
    await chat.say("b")
    assert story(chat.trace)[-2:] == [f"message user>{taker} b", f"reply {taker}>user two"]


async def test_a_child_run_on_its_own_is_the_root(run):
    kid = agent("kid", "1", disallow_transfer_to_parent=True)
    agent("boss", sub_agents=[kid])
    assert (await run(kid)).next_agent == "kid"


async def test_a_forbidden_transfer_is_crossed_out(run):
    boss = agent("boss", transfer("nobody"), sub_agents=[agent("kid")])
    trace = await run(boss, raises=ValueError)
    assert story(trace)[-1].startswith("error boss ValueError: Transfer target agent 'nobody'")
    assert "p1-xp2: 3. TRANSFER REFUSED" in trace.to_mermaid() and not trace.of_kind("transfer")
    assert trace.next_agent == "boss"


async def test_ping_pong_counts_only_the_calls_that_were_served(run):
    kid = agent("kid", *[transfer("boss")] * 9)
    boss = agent("boss", *[transfer("kid")] * 9, sub_agents=[kid])
    config = RunConfig(max_llm_calls=5)
    trace = await run(boss, raises=LlmCallsLimitExceededError, run_config=config)
    assert len(trace.model_calls) == boss.model.served + kid.model.served == 5
    assert [line.split(":")[0] for line in story(trace)[-2:]] == [
        "transfer boss>kid",
        "error kid LlmCallsLimitExceededError",
    ]


class SlowEcho(BaseLlm):
    """The first request is answered last."""

    model: str = "echo"

    async def generate_content_async(self, llm_request, stream=False):
        request, done = llm_request.contents[0].parts[0].text, len(llm_request.contents) > 1
        await asyncio.sleep(0.02 if request == "first" else 0)
        # Some servers give every call the same id.
        call = types.FunctionCall(id="call_0", name="lookup", args={"q": request})
        yield as_response(f"re {request}" if done else types.Part(function_call=call))


@pytest.mark.parametrize("how", ["AgentTool", "single_turn"])
async def test_parallel_calls_to_one_child(run, how):
    kid = agent("kid", tools=[lookup], **mode_of(how))
    kid.model = SlowEcho()
    boss = agent("boss", [ask("kid", "first"), ask("kid", "second")], "done", **attach(how, kid))
    trace = await run(boss)
    asked = {step.call: step.text for step in trace.of_kind("delegate")}
    assert {asked[s.call]: s.text for s in trace.of_kind("result")} == {
        "first": "re first",
        "second": "re second",
    }
    one, two = sides(trace)
    assert (one.count("first"), one.count("second"), one.count("model call")) == (4, 0, 2)
    assert (two.count("second"), two.count("first")) == (4, 0)


async def test_skip_summarization(run):
    tool = AgentTool(agent("kid", "inner"), skip_summarization=True)
    trace = await run(agent("boss", ask("kid"), tools=[tool]))
    assert story(trace)[2:] == ["result kid>boss inner", "reply boss>user inner"]
    assert len(trace.model_calls) == 2


class City(BaseModel):
    city: str


@pytest.mark.parametrize("how", ["AgentTool", "single_turn"])
async def test_schemas_and_output_key(run, how):
    script = ("lookup", {}), ("set_model_response", {"city": "B"})
    schemas = {"input_schema": City, "output_schema": City, "output_key": "out"}
    kid = agent("kid", *script, tools=[lookup], **schemas, **mode_of(how))
    trace = await run(agent("boss", ("kid", {"city": "A"}), "done", **attach(how, kid)))
    assert story(trace)[1:] == [
        'delegate boss>kid {"city": "A"}',
        "tool_call kid>lookup",
        "tool_result lookup>kid found",
        'state kid out={"city": "B"}',
        'result kid>boss {"city": "B"}',
        "reply boss>user done",
    ]


async def test_an_agent_tool_without_plugins_is_marked_as_not_recorded(run):
    tool = AgentTool(agent("kid", "inner"), include_plugins=False)
    trace = await run(agent("boss", ask("kid"), "done", tools=[tool]))
    assert story(trace)[2:4] == [
        "not_recorded kid its steps are not recorded",
        "result kid>boss inner",
    ]
    assert trace.chars is None
    assert trace.cost == "model calls: 2 recorded, others not recorded"
    with pytest.raises(LookupError, match="not recorded"):
        trace.sent_to("kid")


async def test_a_function_tool_that_runs_an_agent_is_not_a_new_session(run):
    async def consult(tool_context: ToolContext):
        tool = AgentTool(agent("kid", "inner"))
        return await tool.run_async(args={"request": "job"}, tool_context=tool_context) + "!"

    trace = await run(agent("boss", ("consult", {}), "done", tools=[consult]))
    assert story(trace)[1:] == [
        "tool_call boss>consult",
        "delegate boss>kid job",
        "result kid>boss inner",
        "tool_result consult>boss inner!",
        "reply boss>user done",
    ]


async def test_sequential_and_parallel_agents(run):
    both = ParallelAgent(name="both", sub_agents=[agent("b", "2"), agent("c", "3")])
    trace = await run(SequentialAgent(name="seq", sub_agents=[agent("a", "1"), both]))
    lines = story(trace)
    assert lines[:4] == ["message user>seq hi", "start seq>a", "reply a>user 1", "start seq>both"]
    assert sorted(lines[4:]) == ["reply b>user 2", "reply c>user 3", "start both>b", "start both>c"]
    one, two = sides(trace)
    assert (". 2\n" in one, ". 3\n" in one, ". 3\n" in two) == (True, False, True)
    assert trace.next_agent == "seq"


async def test_each_round_of_a_loop_is_its_own_par_block(run):
    both = ParallelAgent(name="both", sub_agents=[agent("a", "1", "3"), agent("b", "2", "4")])
    trace = await run(LoopAgent(name="loop", sub_agents=[both], max_iterations=2))
    assert trace.to_mermaid().count("\tpar ") == 2
    assert len(story(trace)) == 11


async def test_a_loop_that_exits(run):
    kid = agent("kid", "again", ("exit_loop", {}), tools=[exit_loop])
    lines = story(await run(LoopAgent(name="loop", sub_agents=[kid])))
    assert lines.count("start loop>kid") == 2
    assert lines[-1] == "note kid escalates"


async def test_a_pipeline_inside_an_agent_tool(run):
    pipeline = SequentialAgent(name="seq", sub_agents=[agent("a", "draft"), agent("b", "final")])
    trace = await run(agent("boss", ask("seq"), "done", tools=[AgentTool(pipeline)]))
    assert story(trace)[2:-1] == [
        "start seq>a",
        "aside a draft",
        "start seq>b",
        "result seq>boss final",
    ]


async def test_a_custom_agent(run):
    class Custom(BaseAgent):
        async def _run_async_impl(self, ctx):
            yield Event(author=self.name, message="mine", state={"n": 1})
            async for event in self.sub_agents[0].run_async(ctx):
                yield event

    trace = await run(Custom(name="custom", sub_agents=[agent("kid", "1")]))
    assert story(trace)[1:] == [
        "state custom n=1",
        "reply custom>user mine",
        "start custom>kid",
        "reply kid>user 1",
    ]


async def test_a_single_turn_child_that_adk_cannot_run_is_an_error(run):
    caller = agent("a", ask("kid"), "1", sub_agents=[agent("kid", "k", mode="single_turn")])
    trace = await run(SequentialAgent(name="seq", sub_agents=[caller]))
    assert [step.sender for step in trace.of_kind("error")] == ["kid"]


async def test_a_stream_is_one_call_and_one_reply(run):
    class Streaming(BaseLlm):
        model: str = "stream"

        async def generate_content_async(self, llm_request, stream=False):
            for chunk in ("he", "llo"):
                yield as_response(chunk).model_copy(update={"partial": True})
            usage = types.GenerateContentResponseUsageMetadata(prompt_token_count=7)
            yield as_response("hello").model_copy(update={"usage_metadata": usage})

    boss = agent("boss")
    boss.model = Streaming()
    trace = await run(boss, run_config=RunConfig(streaming_mode=StreamingMode.SSE))
    assert story(trace) == ["message user>boss hi", "reply boss>user hello"]
    assert [call.tokens for call in trace.model_calls] == [7]
    assert trace.cost.endswith("chars, 7 input tokens")


async def test_thoughts_and_media(run):
    image = types.Part.from_bytes(data=b"\x89PNG" * 999, mime_type="image/png")
    file = types.Part.from_uri(file_uri="gs://bucket/a.pdf", mime_type="application/pdf")
    boss = agent("boss", [types.Part(text="hmm", thought=True), "look", image])
    trace = await run(boss, types.Content(role="user", parts=[file]))
    assert story(trace) == [
        "message user>boss [application/pdf]",
        "thought boss hmm",
        "reply boss>user look [image/png]",
    ]


async def test_a_callback_that_answers_is_not_a_model_call(run):
    trace = await run(agent("boss", before_model_callback=lambda **_: as_response("cached")))
    assert story(trace)[1:] == [
        "note boss a callback answers, not the model",
        "reply boss>user cached",
    ]
    assert trace.model_calls == []


async def test_a_callback_that_answers_for_a_child(run):
    tools = [AgentTool(agent("kid"))]
    boss = agent("boss", ask("kid"), "done", tools=tools, before_tool_callback=lambda **_: {"a": 1})
    assert story(await run(boss))[2] == "refused kid did not run: ADK or a callback answered"


async def test_the_request_is_kept_as_the_model_got_it(run):
    seen = []

    def rewrite(callback_context, llm_request):
        llm_request.contents[-1] = content("rewritten")
        seen.append(llm_request)

    trace = await run(agent("boss", "ok", instruction="Be brief.", before_model_callback=rewrite))
    call = trace.sent_to("boss")
    assert call.sizes["instruction"] == len(seen[0].config.system_instruction)
    seen[0].contents[-1].parts[0].text = "changed afterwards"
    assert [entry.text for entry in call.history] == ["rewritten"]
    assert call.chars == call.sizes["instruction"] + len("rewritten")


@pytest.mark.parametrize("nested", [False, True])
async def test_a_pause_for_confirmation(start, nested):
    tools = [FunctionTool(lookup, require_confirmation=True)]
    root = agent(
        "kid", ("lookup", {"q": "a"}), "k", tools=tools, **mode_of(nested and "single_turn")
    )
    chat = start(agent("boss", ask("kid"), "done", sub_agents=[root]) if nested else root)
    await chat.say("hi")
    assert story(chat.trace)[-1] == 'pause kid>user confirm lookup(q="a")?'
    await chat.say(answer(last_call(chat), {"confirmed": True}))
    ending = ["result kid>boss k", "reply boss>user done"] if nested else ["reply kid>user k"]
    assert story(chat.trace.turns(2)) == [
        "message user>kid [confirmed]",
        "tool_result lookup>kid found a",
        *ending,
    ]


async def test_a_long_running_tool_answered_later(start):
    def wait():
        return None

    chat = start(agent("boss", ("wait", {}), "done", tools=[LongRunningFunctionTool(wait)]))
    await chat.say("hi")
    await chat.say(answer(last_call(chat), {"result": "ready"}))
    assert story(chat.trace)[2:] == [
        "note boss wait is long-running",
        "message user>boss ready",
        "tool_result wait>boss ready",
        "reply boss>user done",
    ]


@pytest.mark.parametrize("how", MECHANISMS)
@pytest.mark.parametrize("failure", [("boom", {}), ValueError("bad")], ids=["tool", "model"])
async def test_a_failure_is_drawn_once_on_the_agent_that_failed(run, how, failure):
    kid = agent("kid", failure, tools=[boom], **mode_of(how))
    first = transfer("kid") if how == "sub_agents" else ask("kid")
    boss = agent("boss", first, "sorry", **attach(how, kid))
    trace = await run(boss, raises=None if how == "single_turn" else ValueError)
    (error,) = trace.of_kind("error")
    assert error.sender == "kid" and error.text.endswith("ValueError: bad")
    assert story(trace)[-1].startswith(
        {"AgentTool": "no_result kid>boss", "single_turn": "reply boss>user"}.get(how, "error kid")
    )
    assert len(trace.model_calls) == boss.model.served + kid.model.served


async def test_a_task_that_fails_again_in_the_next_turn(start):
    kid = agent("kid", instruction="{missing}", mode="task")
    chat = start(agent("boss", ask("kid"), sub_agents=[kid]))
    for message in "ab":
        with pytest.raises(KeyError):
            await chat.say(message)
    assert [(step.turn, step.sender) for step in chat.trace.of_kind("error")] == [
        (1, "kid"),
        (2, "kid"),
    ]


async def test_a_failure_beside_a_parallel_agent(run):
    both = ParallelAgent(name="both", sub_agents=[agent("a", "1"), agent("b", ValueError("bad"))])
    trace = await run(agent("boss", transfer("both"), sub_agents=[both]), raises=ValueError)
    assert [step.sender for step in trace.of_kind("error")] == ["b"]


async def test_blocked_replies_are_errors(run):
    blocked = LlmResponse(error_code="SAFETY", error_message="no")
    trace = await run(SequentialAgent(name="seq", sub_agents=[agent(n, blocked) for n in "ab"]))
    assert [line for line in story(trace) if "error" in line] == [
        "error a SAFETY: no",
        "error b SAFETY: no",
    ]


@pytest.mark.parametrize("how", MECHANISMS)
async def test_cancellation(start, how):
    started = asyncio.Event()

    async def hang():
        started.set()
        await asyncio.Event().wait()

    kid = agent("kid", ("hang", {}), "later", tools=[hang], **mode_of(how))
    first = transfer("kid") if how == "sub_agents" else ask("kid")
    chat = start(agent("boss", first, "later", **attach(how, kid)))
    task = asyncio.create_task(chat.say("a"))
    await started.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert [line for line in story(chat.trace) if "error" in line] == [
        f"error kid hang: {CANCELLED}"
    ]
    assert len(chat.trace.of_kind("no_result")) == len(chat.trace.of_kind("delegate"))
    predicted = chat.trace.next_agent
    await chat.say("b")
    assert story(chat.trace)[-2:] == [
        f"message user>{predicted} b",
        f"reply {predicted}>user later",
    ]


async def test_concurrent_sessions_are_kept_apart():
    kid = agent("kid", tools=[lookup])
    kid.model = SlowEcho()
    boss = LlmAgent(name="boss", tools=[AgentTool(kid)])
    kid.description = "first second"
    chat = PlainRunner(boss)
    await asyncio.gather(chat.say("first", "one"), chat.say("second", "two"))
    await chat.say("second", "one", user="someone_else")
    assert list(chat.plugin.traces) == ["one", "two", "app/someone_else/one"]
    for session, word, other in [("one", "first", "second"), ("two", "second", "first")]:
        lines = story(chat.plugin.traces[session])
        assert len(lines) == 6
        assert all(word in line and other not in line for line in lines)
    assert "one of several sessions" in chat.trace.notes[0]


async def test_a_reader_that_stops_early_leaves_no_open_call():
    chat = PlainRunner(agent("boss", ask("kid"), "next", tools=[AgentTool(agent("kid", "1"))]))
    events = chat.runner.run_async(user_id="u", session_id="s", new_message=content("a"))
    await anext(events)
    await events.aclose()
    await chat.say("b")
    assert [step.kind for step in chat.trace.of_kind("delegate", "no_result", "result")] == [
        "delegate",
        "no_result",
    ]


async def test_a_fault_in_the_tracer_does_not_break_the_run(monkeypatch, tracer_faults):
    monkeypatch.setattr("adk_lessons.tracing.model_requests.RequestStore.keep", lambda *_: 1 / 0)
    chat = PlainRunner(agent("boss", "fine"))
    await chat.say("hi")
    assert chat.yielded[-1].content.parts[0].text == "fine"
    assert chat.trace.notes == ["Steps may be missing: the tracer failed with ZeroDivisionError."]
    assert tracer_faults.pop().exc_info[0] is ZeroDivisionError


async def test_a_plugin_in_front_of_the_tracer_is_pointed_out():
    plugin = TracePlugin()
    await PlainRunner(agent("boss", "ok"), plugins=[BasePlugin("guard"), plugin]).say("hi")
    assert "guard runs before the tracer" in plugin.trace.notes[0]


async def test_keys_never_reach_a_trace(start, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", key := "dummy-key-0123456789")
    kid = agent("kid", ("lookup", {"q": key}), ValueError(key), tools=[lookup], instruction=key)
    chat = start(agent("boss", ask("kid", key), tools=[AgentTool(kid)]))
    with suppress(ValueError):
        await chat.say(key)
    kept = "".join([*story(chat.trace), *(call.text for call in chat.trace.model_calls)])
    assert "[key hidden]" in kept and key not in kept


async def test_requests_share_their_history():
    chat = Conversation(agent("boss", *"abc"))
    for message in "123":
        await chat.say(message)
    _, second, third = chat.trace.model_calls
    assert [entry.text for entry in third.history] == list("1a2b3")
    assert third.history[2] is second.newest
    assert third.instruction is second.instruction


async def test_a_request_lists_its_tools_by_name():
    def search(callback_context, llm_request):
        llm_request.config.tools.append(types.Tool(google_search=types.GoogleSearch()))

    def other():
        """Not the same as "lookup" or {"name":"boom"}."""

    boss = agent("boss", "ok", tools=[other, AgentTool(agent("kid"))], before_model_callback=search)
    await (chat := Conversation(boss)).say("hi")
    assert chat.trace.sent_to("boss").tool_names == ("other", "kid", "google_search")
