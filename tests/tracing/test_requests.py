"""What a model call is recorded as: exactly what was sent, and what it cost."""

import json
import pickle

import pytest
from google.adk.plugins import BasePlugin
from google.genai import types

from adk_lessons import Conversation, TracePlugin
from adk_lessons.models.scripted import as_response
from adk_lessons.steps import Entry
from teams import PlainRunner, agent, ask, attach

RESULTS = {
    "rows": lambda: {"rows": [{"id": number} for number in range(999)]},
    "text": lambda: {"n": 1, "body": {"page": 'a\n"天' * 30_000, "empty": {}}},
    "list": lambda: list(range(999)),
    "pages": lambda: {"pages": [{"id": number, "text": "a\n" * 900} for number in range(50)]},
    "broken text": lambda: ["\ud800" * 30_000],
}


@pytest.mark.parametrize("kind", RESULTS)
async def test_a_long_result_is_whole_and_held_once(kind):
    def fetch():
        return RESULTS[kind]()

    chat = Conversation(agent("a", ("fetch", {}), "1", "2", tools=[fetch]))
    for message in "ab":
        await chat.say(message)
    shown = chat.trace.of_kind("tool_result")[0].text
    assert json.loads(shown) == RESULTS[kind]() and shown == shown.strip()
    _, second, third = chat.trace.model_calls
    sent = json.loads(second.newest.text.removeprefix("fetch -> "))
    assert sent.get("result", sent) == RESULTS[kind]() and third.history[2] is second.newest
    assert third.sizes["history"] == sum(len(entry.text) for entry in third.history)


async def fetched(result):
    def fetch():
        return result

    chat = Conversation(agent("a", ("fetch", {}), "ok", tools=[fetch]))
    await chat.say("hi", draw=False)
    return chat.trace


async def test_a_long_bare_text_is_shown_as_it_is_and_sent_as_json():
    trace = await fetched('a "line"\n' * 9000)
    assert trace.of_kind("tool_result")[0].text == 'a "line"\n' * 9000
    assert trace.sent_to("a").newest.text == 'fetch -> {"result":"' + r"a \"line\"\n" * 9000 + '"}'


async def test_a_long_result_keeps_its_nan_and_loses_a_key(monkeypatch):
    monkeypatch.setenv("GOOGLE_API_KEY", "MADEUP-0123456789")
    trace = await fetched({"page": "a" * 30_000 + "MADEUP-0123456789", "score": float("nan")})
    entry = trace.sent_to("a").newest
    for text in (trace.of_kind("tool_result")[0].text, entry.text):
        assert text.replace(" ", "").endswith('a[keyhidden]","score":NaN}')
    assert b"MADEUP" not in pickle.dumps(trace)


@pytest.mark.parametrize("count", [2, 200, 201, 5000])
async def test_a_step_has_one_format_at_every_size(count):
    result = {"rows": [{"id": number} for number in range(count)]}
    assert (await fetched(result)).of_kind("tool_result")[0].text == json.dumps(result)


@pytest.mark.parametrize("row", [0, 100, 617, 998])
async def test_a_row_that_a_later_plugin_blanks_is_not_shown_as_sent(row):
    def fetch():
        return {"rows": [{"note": "PRIVATE" if n == row else "-"} for n in range(999)]}

    class Blank(BasePlugin):
        async def on_event_callback(self, *, invocation_context, event):
            for response in event.get_function_responses():
                response.response["rows"][row]["note"] = "-"

    root, tracer = agent("a", ("fetch", {}), "ok", tools=[fetch]), TracePlugin()
    await PlainRunner(root, plugins=[tracer, Blank("blank")]).say("hi")
    sent = tracer.trace.sent_to("a").text
    assert "PRIVATE" not in sent and sent.count('"-"') == 999


async def test_a_callbacks_edit_deep_inside_an_old_result_is_seen():
    def fetch():
        return RESULTS["rows"]()

    def edit(callback_context, llm_request):
        if len(llm_request.contents) > 3:
            llm_request.contents[2].parts[0].function_response.response["rows"][500]["id"] = (
                "edited"
            )

    chat = Conversation(
        agent("a", ("fetch", {}), "1", "2", tools=[fetch], before_model_callback=edit)
    )
    for message in "ab":
        await chat.say(message)
    assert ["edited" in call.text for call in chat.trace.model_calls] == [False, False, True]


async def test_by_agent():
    def costing(item, thoughts=None):
        usage = types.GenerateContentResponseUsageMetadata(
            prompt_token_count=10, candidates_token_count=2, thoughts_token_count=thoughts
        )
        return as_response(item).model_copy(update={"usage_metadata": usage})

    script = costing(ask("kid")), costing("ok", thoughts=5)
    await (
        chat := Conversation(agent("boss", *script, **attach("AgentTool", agent("kid", "k"))))
    ).say("hi")
    costs, calls = chat.trace.by_agent(), chat.trace.model_calls
    boss, kid = costs.values()
    assert (boss.calls, boss.tokens, boss.output_tokens) == (2, 20, 9)
    assert (kid.calls, kid.tokens, kid.chars) == (1, None, calls[1].chars)
    assert boss.seconds == calls[0].seconds + calls[2].seconds > 0
    assert "kid | 1 |" in repr(costs) and "output tokens" in costs._repr_html_()
    assert "second" not in chat.trace.to_mermaid()


async def test_parallel_calls_that_differ_only_in_a_tools_name_are_told_apart():
    def one(q: str):
        return "same"

    def two(q: str):
        return "same"

    script = ("one", {"q": "a"}), ("two", {"q": "a"}), "1", "2"
    kid = agent("kid", *script, tools=[one, two], mode="single_turn")
    chat = Conversation(agent("boss", [ask("kid"), ask("kid")], "ok", sub_agents=[kid]))
    await chat.say("hi")
    sent = [call.history for call in chat.trace.model_calls if call.agent == "kid"]
    assert sorted(history[1].text[:3] for history in sent if history[1:]) == ["one", "two"]


def test_an_entry_is_built_as_in_version_1():
    assert Entry(role="user", text="hi", before=None, chars_so_far=2).text == "hi"
