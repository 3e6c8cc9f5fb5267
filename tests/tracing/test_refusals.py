"""Attempted is not done, unseen is not zero, and the footer promises only what is sure."""

import warnings
from contextlib import suppress

import pytest
from google.adk.agents import BaseAgent, Context, SequentialAgent
from google.adk.apps import App
from google.adk.apps.app import EventsCompactionConfig
from google.adk.apps.llm_event_summarizer import LlmEventSummarizer
from google.adk.events import Event, EventActions
from google.adk.models import LlmResponse
from google.adk.plugins import BasePlugin
from google.adk.runners import InMemoryRunner
from google.adk.tools import AgentTool, FunctionTool
from google.adk.tools.base_toolset import BaseToolset
from google.adk.workflow import Workflow
from google.genai import types

from adk_lessons import Conversation, ScriptedModel
from adk_lessons.models.dry_run import DryRun
from adk_lessons.models.scripted import as_response
from teams import (
    PlainRunner,
    agent,
    answer,
    ask,
    attach,
    boom,
    finish,
    last_call,
    lookup,
    mode_of,
    saved,
    story,
    transfer,
)


class Router(BaseAgent):
    async def _run_async_impl(self, ctx):
        yield Event(author=self.name, actions=EventActions(transfer_to_agent="kid"))


def boss(*script, **options):
    return agent(
        "boss", *script, "ok", sub_agents=[agent("kid", "k"), agent("two", "2")], **options
    )


def hold(**_):
    return {"error": "HELD"}


REFUSED_TRANSFERS = {
    "boss>kid the call returned: HELD": lambda: boss(transfer("kid"), before_tool_callback=hold),
    "boss the call returned: Invoking": lambda: boss(("transfer_to_agent", {})),
    "boss it names no agent": lambda: boss(transfer("")),
    "boss ": lambda: boss(transfer(["kid"])),
    "boss>kid ": lambda: Router(name="boss", sub_agents=[agent("kid")]),
}


@pytest.mark.parametrize("reason", REFUSED_TRANSFERS)
async def test_a_transfer_that_is_not_made_is_refused(start, reason, tmp_path):
    chat = start(REFUSED_TRANSFERS[reason]())
    with suppress(ValueError):
        await chat.say("hi")
    for trace in (chat.trace, await saved(chat, tmp_path)):
        assert story(trace)[1].startswith(f"refused {reason}") and not trace.of_kind("transfer")
        # A file cannot tell a transfer that was ignored from one to an agent that says nothing.
        verdict = "UNCONFIRMED" if trace.from_file and reason == "boss>kid " else "REFUSED"
        assert f"TRANSFER {verdict}" in trace.to_mermaid()
        assert "activate p2" not in trace.to_mermaid()
    assert chat.trace.next_agent == "boss"


async def test_of_two_transfers_at_once_only_one_is_made(run):
    assert story(await run(boss([transfer("kid"), transfer("two")])))[1:3] == [
        "refused boss>kid ADK transferred to two",
        "transfer boss>two",
    ]


async def test_a_transfer_that_a_callback_sets_in_vain(run):
    def hand_on(callback_context):
        callback_context.actions.transfer_to_agent = "kid"

    trace = await run(boss(after_agent_callback=hand_on))
    assert story(trace)[-1] == "refused boss>kid ADK ignores it in this callback"


@pytest.mark.parametrize("name", ["nothing", "needs"])
async def test_a_tool_that_is_not_run_is_refused(run, name):
    def needs(this: str): ...

    trace = await run(agent("boss", (name, {}), "ok", tools=[lookup, needs]))
    assert [step.text for step in trace.of_kind("refused")] == ["by ADK"]


async def test_a_task_that_transfers_to_its_parent_is_only_started_again(run):
    kid = agent("kid", transfer("boss"), finish("done"), mode="task")
    lines = story(await run(agent("boss", ask("kid"), "ok", sub_agents=[kid])))
    assert lines[2:4] == ["refused kid>boss ADK did not carry it out", "result kid>boss done"]


async def test_a_finish_that_adk_refuses(run):
    kid = agent("kid", ("finish_task", {}), finish("done"), mode="task")
    lines = story(await run(agent("boss", ask("kid"), "ok", sub_agents=[kid])))
    assert lines[2].startswith("refused kid finish_task: Invoking") and "result" in lines[3]


@pytest.mark.parametrize(
    ("callback", "script", "whom"),
    [
        ({"before_agent_callback": lambda **_: types.ModelContent("mine")}, [], "the agent"),
        ({"after_agent_callback": lambda **_: types.ModelContent("mine")}, ["a"], "the agent"),
        ({"after_model_callback": lambda **_: as_response("mine")}, ["a"], "the model"),
        ({"on_model_error_callback": lambda **_: as_response("mine")}, [OSError()], "the model"),
    ],
)
async def test_a_callback_that_answers_is_marked(run, callback, script, whom):
    assert story(await run(agent("a", *script, **callback)))[-2:] == [
        f"note a a callback answers, not {whom}",
        "reply a>user mine",
    ]
    watcher = {name: lambda **_: None for name in callback}
    assert not (await run(agent("a", "ok", **watcher))).of_kind("note")


async def test_a_reply_that_is_cut_off_is_marked(start, tmp_path):
    cut = LlmResponse(content=types.ModelContent("It is"), finish_reason="MAX_TOKENS")
    await (chat := start(agent("a", cut))).say("hi")
    for trace in (chat.trace, await saved(chat, tmp_path)):
        assert story(trace)[1:] == ["note a reply cut off at the token limit", "reply a>user It is"]


async def test_an_agent_tool_with_a_runner_of_its_own_is_not_recorded(run):
    class OwnRunner(AgentTool):
        async def run_async(self, *, args, tool_context):
            events = await InMemoryRunner(agent=self.agent).run_debug(args["request"], quiet=True)
            return events[-1].content.parts[0].text

    class Logging(AgentTool):
        async def run_async(self, **given):
            return await super().run_async(**given)

    for kind, is_seen in [(OwnRunner, False), (Logging, True)]:
        trace = await run(agent("boss", ask("kid"), "ok", tools=[kind(agent("kid", "k"))]))
        assert trace.complete == is_seen and not trace.of_kind("refused")
        assert trace.by_agent()["kid"].calls == (1 if is_seen else None)


async def test_two_agents_with_one_name_get_a_warning(run):
    right = agent("right", transfer("helper"), sub_agents=[agent("helper", "R")])
    left = agent("left", sub_agents=[agent("helper")])
    trace = await run(agent("boss", transfer("right"), sub_agents=[left, right]))
    assert trace.notes == ["Several agents are named helper. They share one lane here."]


def paused_pipeline():
    tools = [FunctionTool(lookup, require_confirmation=True)]
    steps = [agent("kid", ("lookup", {}), "done", tools=tools), agent("later")]
    return agent(
        "boss", transfer("seq"), "ok", sub_agents=[SequentialAgent(name="seq", sub_agents=steps)]
    )


@pytest.mark.parametrize("is_answered", [True, False])
async def test_after_a_pause_the_footer_gives_both_ways(start, is_answered):
    await (chat := start(paused_pipeline())).say("hi")
    assert chat.trace.next_agent is None
    assert "next turn: kid if it gets its answer, else boss" in chat.trace.to_mermaid()
    await chat.say(answer(last_call(chat), {"confirmed": True}) if is_answered else "hello?")
    turn = chat.trace.turns(2)
    assert turn.steps[0].receiver == ("kid" if is_answered else "boss")
    assert not turn.of_kind("start")
    assert ("note kid seq is not resumed" in story(turn)) == is_answered


async def test_a_rewind_shows_live_and_routing_forgets_the_undone_turn(tmp_path):
    kid = agent("kid", "k")
    chat = PlainRunner(agent("boss", "1", transfer("kid"), OSError(), "4", sub_agents=[kid]))
    for message in "ab":
        await chat.say(message)
    undone = chat.yielded[-1].invocation_id
    await chat.runner.rewind_async(user_id="u", session_id="s", rewind_before_invocation_id=undone)
    with pytest.raises(OSError):
        await chat.say("c")
    for trace in (chat.trace, await saved(chat, tmp_path)):
        assert story(trace.turns(3))[1] == "note user session rewound: agents forget from turn 2 on"
    assert chat.trace.next_agent == "boss"
    await chat.say("d")
    assert chat.trace.speaker == "boss"


@pytest.mark.parametrize("options", [{}, {"token_threshold": 5, "event_retention_size": 1}])
async def test_compaction_shows_live_and_is_not_counted_as_free(options):
    summarizer = LlmEventSummarizer(llm=ScriptedModel(["summary"] * 9))
    config = EventsCompactionConfig(
        compaction_interval=2, overlap_size=0, summarizer=summarizer, **options
    )
    chat = PlainRunner(agent("boss", *"123"), events_compaction_config=config)
    for message in "abc":
        await chat.say(message * 99)
        stored = sum(bool(event.actions.compaction) for event in (await chat.session()).events)
        assert story(chat.trace).count("note user history compacted") == stored
    assert stored and not chat.trace.complete


async def test_a_typo_is_warned_of_and_a_true_nothing_is_not():
    await (chat := Conversation(agent("desk", "1", "2", sub_agents=[agent("refunds")]))).say("hi")
    with pytest.warns(match="Did you mean transfer\\?") as caught:
        assert chat.trace.of_kind("transfers") == []
    assert caught[0].filename == __file__
    with pytest.warns(match="Did you mean refunds\\?"):
        assert chat.trace.turns(1).sent_to("refund").chars == 0
    with warnings.catch_warnings(action="error"):
        assert chat.trace.turns(1).sent_to("refunds").chars == 0
        assert chat.trace.of_kind("transfer") == []


async def test_a_transfer_to_an_invented_name_says_so(run):
    root = agent("boss", transfer("nobody"), sub_agents=[agent("kid")])
    lines = story(await run(root, raises=ValueError))
    assert lines[1] == "refused boss>nobody by ADK: Transfer target agent 'nobody' not found."


async def test_a_tool_that_returns_an_error_is_not_taken_for_refused(run):
    def fails():
        return {"error": "no"}

    root = agent("boss", ("fails", {}), "ok", tools=[fails], before_tool_callback=lambda **_: None)
    assert not (await run(root)).of_kind("refused")


async def test_a_transfer_to_an_agent_that_runs_a_workflow_is_made(start, tmp_path):
    flow = Workflow(name="flow", edges=[("START", agent("one", "1"))])

    class Wrapper(BaseAgent):
        async def _run_async_impl(self, ctx):
            context = Context(invocation_context=ctx, node=flow)
            async for event in flow.run(ctx=context, node_input=ctx.user_content):
                yield event

    await (chat := start(agent("boss", transfer("w"), sub_agents=[Wrapper(name="w")]))).say("hi")
    for trace in (chat.trace, await saved(chat, tmp_path)):
        assert story(trace)[1:4] == ["transfer boss>w", "start w>flow", "start flow>one"]


@pytest.mark.parametrize("is_approved", [True, False])
async def test_a_transfer_that_waits_for_approval_is_not_refused(start, is_approved, tmp_path):
    def gate(tool, args, tool_context):
        if not tool_context.tool_confirmation:
            tool_context.request_confirmation(hint="May I?")
            tool_context.actions.skip_summarization = True
            return {"status": "waiting"}
        return None if tool_context.tool_confirmation.confirmed else {"error": "NO"}

    await (chat := start(boss(transfer("kid"), before_tool_callback=gate))).say("hi")
    await chat.say(answer(last_call(chat), {"confirmed": is_approved}))
    for trace in (chat.trace, await saved(chat, tmp_path)):
        kinds = [line.split()[0] for line in story(trace)]
        assert kinds[1:] == ["pause", "message", "transfer" if is_approved else "refused", "reply"]


@pytest.mark.parametrize("how", ["AgentTool", "single_turn"])
async def test_a_failed_childs_result_is_not_its_own(run, how):
    kid = agent("kid", ("boom", {}), tools=[boom], **mode_of(how))
    options = {"on_tool_error_callback": hold, **attach(how, kid)}
    lines = story(await run(agent("boss", ask("kid"), "ok", **options)))
    assert lines[-3].endswith("answers, not kid") and lines[-2].startswith("result kid>boss")


@pytest.mark.parametrize("how", ["AgentTool", "single_turn", "task"])
async def test_a_child_that_recovers_answers_for_itself(run, how):
    script = ("boom", {}), finish("sorry") if how == "task" else "sorry"
    kid = agent("kid", *script, tools=[boom], on_tool_error_callback=hold, **mode_of(how))
    trace = await run(agent("boss", ask("kid"), "ok", **attach(how, kid)))
    assert [s.text for s in trace.of_kind("note")] == ["ADK or a callback answers, not boom"]


async def test_a_plugins_answer_is_no_agents(tmp_path):
    class Closed(BasePlugin):
        async def before_run_callback(self, *, invocation_context):
            return types.ModelContent("Closed today.")

    chat = Conversation(App(name="a", root_agent=agent("boss"), plugins=[Closed("closed")]))
    await chat.say("hi")
    for trace in (chat.trace, await saved(chat, tmp_path)):
        assert story(trace)[1:] == [
            "note (plugin) a plugin answers, and no agent runs",
            "reply (plugin)>user Closed today.",
        ]


async def test_an_empty_result_is_marked(run):
    kid = agent("kid", finish("42"), mode="task")
    trace = await run(agent("boss", ask("kid"), "ok", tools=[AgentTool(kid)]))
    assert "RESULT: (empty)" in trace.to_mermaid()


async def test_a_toolset_that_fails_to_load_is_one_error_on_its_agent(run):
    class Down(BaseToolset):
        async def get_tools(self, readonly_context=None):
            raise ConnectionError("no server")

    kid = agent("kid", ("lookup", {}), "k", tools=[Down(), lookup])
    (error,) = (await run(agent("boss", ask("kid"), "ok", tools=[AgentTool(kid)]))).of_kind("error")
    assert error.sender == "kid" and "Down, which failed to load: no server" in error.text


@pytest.mark.parametrize("name", ["kid", "lookup"])
@pytest.mark.parametrize("words", ["Ada", "[name]"])
async def test_arguments_that_a_callback_changes_are_named(run, name, words):
    def redact(tool, args, tool_context):
        args.update(dict.fromkeys(args, words))

    call = ask("kid", "Ada") if name == "kid" else ("lookup", {"q": "Ada"})
    tools = [AgentTool(agent("kid", "Found.")), lookup]
    trace = await run(agent("boss", call, "ok", tools=tools, before_tool_callback=redact))
    changed = f"arguments were changed: {'request' if name == 'kid' else 'q'}"
    assert [step.text for step in trace.of_kind("note", "aside")] == [changed] * (words != "Ada")


@pytest.mark.parametrize(
    ("callbacks", "notes"),
    [
        ({"before_tool_callback": hold}, ["a callback answers, not lookup"]),
        ({"before_tool_callback": lambda **_: {}}, ["a callback answers, not lookup"]),
        ({"before_tool_callback": lambda **_: None}, []),
        ({"after_tool_callback": hold}, ["a callback replaces the result for lookup"]),
        ({"after_tool_callback": lambda tool_response, **_: tool_response}, []),
        (
            {"before_tool_callback": hold, "after_tool_callback": lambda **_: {"other": 1}},
            ["a callback replaces the result for lookup"],
        ),
    ],
)
async def test_a_result_that_comes_from_a_callback_is_marked(run, callbacks, notes):
    trace = await run(agent("boss", ("lookup", {}), "ok", tools=[lookup], **callbacks))
    assert [step.text for step in trace.of_kind("note")] == notes
    assert not trace.notes


async def test_a_dry_run_is_not_taken_for_the_agents_own_callback():
    root = agent("boss", ("lookup", {}), "ok", tools=[lookup], before_tool_callback=hold)
    chat = Conversation(App(name="a", root_agent=root, plugins=[DryRun("dry")]))
    await chat.say("hi")
    assert story(chat.trace)[2] == "tool_result lookup>boss Not run: this is a dry run."


async def test_of_two_calls_only_the_one_that_a_plugin_answers_is_marked():
    class Cache(BasePlugin):
        async def before_tool_callback(self, *, tool_args, **_):
            return {"result": "cached"} if tool_args["q"] == "a" else None

    calls = [("lookup", {"q": "a"}), ("lookup", {"q": "b"})]
    root = agent("boss", calls, "ok", tools=[lookup])
    chat = Conversation(App(name="a", root_agent=root, plugins=[Cache("cache")]))
    await chat.say("hi")
    (note,) = chat.trace.of_kind("note")
    results = {step.thread: step.text for step in chat.trace.of_kind("tool_result")}
    assert results.pop(note.thread) == "cached"
    assert list(results.values()) == ["found b"]


async def test_a_parent_that_its_single_turn_child_transfers_to_makes_its_own_calls(
    start, tmp_path
):
    kid = agent("kid", transfer("boss"), "k", mode="single_turn")
    script = ask("kid"), ("lookup", {}), ask("kid", "again"), "inner", "outer"
    chat = start(agent("boss", *script, tools=[lookup], sub_agents=[kid]))
    await chat.say("hi")
    for trace in (chat.trace, await saved(chat, tmp_path)):
        assert story(trace)[2:7] == [
            "transfer kid>boss",
            "tool_call boss>lookup",
            "tool_result lookup>boss found",
            "delegate boss>kid again",
            "result kid>boss k",
        ]
