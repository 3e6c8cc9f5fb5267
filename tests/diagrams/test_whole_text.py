"""Labels keep enough to be read, the rest is in the list and on the page, and loops are folded."""

import html
import re

import pytest
from google.adk.tools import AgentTool
from hypothesis import given, settings
from hypothesis import strategies as st

from adk_lessons import Conversation, SaveTraces, Step, Trace, side_by_side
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


def test_a_large_page_scrolls_under_its_lane_names_and_runs_nothing(browser, tmp_path):
    steps = [Step("delegate", f"a{n}", f"a{n + 1}", HOSTILE) for n in range(23)]
    Trace(steps, notes=[HOSTILE]).save(path := tmp_path / "big.html")
    with guarded_page(browser, 768) as page:
        page.goto(path.as_uri())
        assert page.locator("script, img").count() == 0
        box = page.locator(".picture")
        box.evaluate("box => box.scrollTo(900, 900)")
        assert box.evaluate("box => [box.scrollLeft, box.scrollTop]") == [900, 900]
        assert page.locator(".lanes").bounding_box()["y"] == box.bounding_box()["y"]
        assert page.locator(".messageText").first.bounding_box()["height"] >= 14
        assert page.evaluate("document.documentElement.scrollWidth") <= 1366
