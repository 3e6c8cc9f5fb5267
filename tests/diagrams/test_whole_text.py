"""Labels keep enough to be read, the rest is in the list and on the page, and loops are folded."""

import html
import re
import sys

import pytest
from google.adk.agents import LlmAgent
from google.adk.tools import AgentTool
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from adk_lessons import Conversation, ModelCall, OfflineModel, SaveTraces, Step, Trace, side_by_side
from adk_lessons.cli import main
from adk_lessons.diagrams.kinds import KINDS
from lab import guarded_page
from teams import PlainRunner, agent, ask, assert_valid, lookup, saved

WORDS = " ".join(f"w{number:03}" for number in range(200))
HOSTILE = '</div><script>alert(1)</script><img src="http://example.com/x">'


def unwrapped(mermaid):
    return re.sub(r"\s|<br/>", "", mermaid)


@pytest.mark.parametrize("lanes", [0, 8])
@pytest.mark.parametrize("kind", KINDS)
def test_a_label_keeps_forty_characters_and_the_list_keeps_all(kind, lanes):
    others = [Step("transfer", "a", f"lane{number}") for number in range(lanes)]
    trace = Trace([Step(kind, "a", "b", WORDS), *others])
    assert unwrapped(WORDS[:40]) in unwrapped(trace.to_mermaid())
    assert WORDS in trace.full_text().html
    pair = side_by_side({"one": trace, "two": trace})
    assert pair.html.count(WORDS) == 2


def test_a_label_uses_the_span_of_its_arrow():
    def first_line(sender):
        steps = [Step("transfer", "a", "b"), Step("reply", sender, "user", WORDS)]
        return re.search(r"2\. (w.*?)<br/>", Trace(steps).to_mermaid())[1]

    assert len(first_line("b")) > 1.9 * len(first_line("a"))


def test_boxes_differ_in_their_signs():
    styles = [KINDS[kind] for kind in ("model_call", "tool_call", "state", "note", "error")]
    assert len({s.heading[0] for s in styles}) == len(styles)


def loop(times, text=lambda _: "same"):
    one = [("start", "flow", "a"), ("node", "flow", "a"), ("route", "flow", "flow")]
    rounds = [Step(*step, text(number)) for number in range(times) for step in one]
    return Trace([Step("message", "user", "flow"), *rounds, Step("reply", "flow", "user", "end")])


def test_repeated_rounds_are_folded():
    assert "5–37. the same 3 steps, 11 more times\n" in loop(12).to_mermaid()
    assert "the same" not in loop(2).to_mermaid() + loop(4, str).to_mermaid()
    endless = loop(5000, str).to_mermaid()
    assert "4,999 more times, with other words" in endless and "15002. end" in endless
    assert len(endless) < 1500 and "Earlier steps are left out" in loop(5000).full_text().html


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(st.text("mtdr", min_size=1, max_size=4), st.integers(1, 7)), max_size=4))
def test_every_step_is_drawn_or_folded_exactly_once(runs):
    kinds = {"m": "model_call", "t": "transfer", "d": "delegate", "r": "result"}
    steps = [Step(kinds[letter], "a", "b") for word, times in runs for letter in word * times]
    assert_valid(mermaid := Trace(steps).to_mermaid(), render=False)
    spans = re.findall(r": (?:⚑ )?(\d+)(?:–(\d+))?\. ", mermaid)
    numbers = [n for first, last in spans for n in range(int(first), int(last or first) + 1)]
    assert numbers == list(range(1, len(steps) + 1))


async def chat_about(words):
    kid = agent("kid", ("lookup", {"q": "TOOL-WORDS"}), "k", tools=[lookup], instruction="KID-RULE")
    chat = Conversation(agent("boss", ask("kid", words), words, tools=[AgentTool(kid)]))
    await chat.say(words)
    return chat


async def test_the_page_has_the_steps_the_costs_and_each_request(tmp_path):
    trace, path = (await chat_about(WORDS)).trace, tmp_path / "run.HTML"
    trace.save(path)
    page = html.unescape(path.read_text(encoding="utf-8"))
    assert "<svg" in page and "characters sent" in page and page.count("Sent to ") == 4
    assert all(row.text in page for call in trace.model_calls for row in call.history)
    assert "KID-RULE" in page


@pytest.mark.parametrize("options", [{"text": False}, {"hide": iter(["tool_call", "tool_result"])}])
async def test_what_is_left_out_of_the_picture_is_left_out_of_the_page(tmp_path, options):
    (await chat_about("hi")).trace.save(path := tmp_path / "run.html", **options)
    page = path.read_text(encoding="utf-8")
    assert "TOOL-WORDS" not in page and "Only sizes" in page and "Sent to kid" in page


async def test_draw_and_save_traces_write_the_page(tmp_path, monkeypatch):
    await saved(await chat_about(WORDS), tmp_path)
    assert main(["draw", str(tmp_path / "session.jsonl"), "-o", str(tmp_path / "a.html")]) == 0
    monkeypatch.setenv("ADK_LESSONS_TRACE_FORMAT", "html")
    await PlainRunner(agent("a", "ok"), plugins=[SaveTraces(tmp_path)]).say(WORDS)
    assert [WORDS in p.read_text(encoding="utf-8") for p in tmp_path.glob("*.html")] == [True] * 2
    with pytest.raises(ValueError, match="or .html"):
        SaveTraces(format="pdf")


def keep_the_last_ten(callback_context, llm_request):
    del llm_request.contents[:-10]


def rewrite_the_first(callback_context, llm_request):
    llm_request.contents[0].parts[0].text = f"{len(llm_request.contents)} messages"


@pytest.mark.parametrize("callback", [None, keep_the_last_ten, rewrite_the_first])
async def test_the_page_grows_with_the_runs_text(tmp_path, callback):
    turns = range(20)
    replies = [f"reply {turn} {WORDS}" for turn in turns]
    boss = agent("boss", *replies, instruction="THE-RULE", before_model_callback=callback)
    chat = Conversation(boss)
    for turn in turns:
        await chat.say(f"message {turn}.")
    chat.trace.save(path := tmp_path / "run.html")
    page = html.unescape(path.read_text(encoding="utf-8"))
    # Among the steps, in the first request that has it, and in the last request.
    assert max(page.count(reply) for reply in replies) == 3 and page.count("THE-RULE") == 1
    requests = page.partition("What each model call received")[2]
    assert all(row.text in requests for call in chat.trace.model_calls for row in call.history)
    places = set(re.findall(r'id="(request-\d+)"', page))
    assert len(places) == 20 and places == set(re.findall(r'href="#(request-\d+)"', page))


async def page_of(root, message, folder, **options):
    chat = Conversation(root, **options)
    await chat.say(message)
    chat.trace.save(folder / "run.html")
    return html.unescape((folder / "run.html").read_text(encoding="utf-8"))


async def test_the_page_names_the_root_and_each_mock(tmp_path):
    kid = LlmAgent(name="kid", model=OfflineModel())
    page = await page_of(agent("boss", ask("kid"), "ok", tools=[AgentTool(kid)]), "hi", tmp_path)
    assert "<title>A run of boss</title>" in page and "[hidden]" not in page
    assert "A scripted model answered 2 of the 3 model calls (by boss)" in page
    assert "The offline model answered 1 of the 3 model calls (by kid)" in page
    page = await page_of(agent("boss"), "hi", tmp_path, offline=True)
    assert "<p>The offline model answered" in page and "scripted" not in page


async def test_the_page_explains_what_is_hidden(tmp_path):
    page = await page_of(agent("boss", "ok"), "password=hunter2abc", tmp_path)
    assert "[hidden] replaces a value" in page and "hunter2abc" not in page


async def test_without_mmdr_the_page_says_why_it_has_no_picture(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "mmdr", None)
    page = await page_of(agent("boss", "ok"), "hi", tmp_path)
    visible = re.sub("<details>.*?</details>", "", page, flags=re.S)
    assert "This page has no picture" in visible and "boss replies to user" in visible
    assert "sequenceDiagram" in page and "sequenceDiagram" not in visible


# Last, because no async test can run while the browser is open.
def test_a_large_page_scrolls_under_its_lane_names_and_runs_nothing(browser, tmp_path):
    steps = [Step("delegate", f"a{n}", f"a{n + 1}", HOSTILE) for n in range(23)]
    steps.append(Step("model_call", "a1", "a1", model_call=ModelCall("a1", HOSTILE)))
    Trace(steps, notes=[HOSTILE], root=HOSTILE).save(path := tmp_path / "big.html")
    with guarded_page(browser, 768) as page:
        page.goto(path.as_uri())
        assert page.locator("script, img").count() == 0
        box = page.locator(".picture")
        assert box.evaluate("box => getComputedStyle(box).overflow") == "visible"
        page.evaluate("scrollTo(900, 600)")
        assert page.evaluate("[scrollX, scrollY]") == [900, 600]
        assert page.locator(".lanes").bounding_box()["y"] == 0
        assert page.locator(".messageText").first.bounding_box()["height"] >= 14
        page.locator(".picture a").click()
        expect(page.locator("#request-24")).to_be_in_viewport()
