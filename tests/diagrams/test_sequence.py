"""The two shapes, and text that stays text."""

import re
import sys
from xml.etree import ElementTree

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from adk_lessons import Conversation, Trace, chart, side_by_side, table
from adk_lessons.diagrams.kinds import KINDS
from adk_lessons.diagrams.mermaid_text import escape, fit, pixels_of, printable
from adk_lessons.diagrams.render import to_svg
from adk_lessons.steps import Entry, ModelCall, Step
from teams import AWKWARD, ROOT, agent, ask, assert_valid, attach, lookup, transfer

texts = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=4), max_size=4).map("".join)
quick = settings(max_examples=150, deadline=None, derandomize=True, database=None)


def drawn_text(mermaid):
    """What a reader sees in the SVG, less the spaces."""
    nodes = ElementTree.fromstring(to_svg(mermaid)).iter("{http://www.w3.org/2000/svg}text")
    return squeezed("".join("".join(node.itertext()) for node in nodes))


def squeezed(text):
    return "".join(printable(text).replace("\u200b", "").replace("\ufeff", "").split())


@pytest.mark.parametrize(
    ("how", "first", "shape"),
    [
        (
            "sub_agents",
            transfer("child"),
            "p0->>p1, activate p1, Note right of p1, p1-)p2, deactivate p1, activate p2, "
            "Note right of p2, p2->>p0, deactivate p2",
        ),
        (
            "AgentTool",
            ask("child"),
            "p0->>p1, activate p1, Note right of p1, p1->>p2, activate p2, Note right of p2, "
            "p2-->>p1, deactivate p2, Note right of p1, p1->>p0, deactivate p1",
        ),
    ],
)
async def test_the_two_shapes(how, first, shape):
    chat = Conversation(agent("parent", first, "done", **attach(how, agent("child", "ok"))))
    await chat.say("hi")
    lines = [line.strip() for line in chat.trace.to_mermaid().splitlines()]
    moves = [
        line.split(":")[0]
        for line in lines[:-1]
        if line.startswith(("p0", "p1", "p2", "Note", "activ", "deac"))
    ]
    assert ", ".join(moves) == shape
    assert lines[-1].endswith(f"next turn: {chat.trace.next_agent}")


@quick
@given(texts)
@example("C#; 50% <b>")
def test_any_text_is_drawn_as_typed(text):
    label = escape(text)
    mermaid = f"sequenceDiagram\na->>b: {label}\nNote over a: {label}\n"
    assert squeezed(text) * 2 in drawn_text(mermaid)


@quick
@given(texts, st.sampled_from(["message", "reply", "tool_call", "error", "delegate", "state"]))
def test_text_cannot_add_to_a_diagram(text, kind):
    def lines(text):
        return Trace([Step(kind, "a", "b", text)]).to_mermaid().splitlines()

    assert len(lines(text)) == len(lines("plain"))
    assert_valid("\n".join(lines(text)))


async def test_any_legal_name_has_its_own_lane():
    names = ["end", "天気", "検索", "loop", "p0", "Note", "User"]
    children = [agent(name, "ok") for name in names]
    chat = Conversation(
        agent("par", [ask(n) for n in names], "x" * 999, **attach("AgentTool", *children))
    )
    await chat.say("hi")
    mermaid = chat.trace.to_mermaid()
    assert mermaid.count("\tparticipant ") == len(names) + 2
    assert all(name in drawn_text(mermaid) for name in names)
    assert chat.trace.steps[-1].text == "x" * 999 and "x" * 99 not in mermaid


def long_trace(turns):
    pair = [("message", "user", "a"), ("reply", "a", "user")]
    return Trace([Step(*step, f"in turn {n}", n) for n in range(1, turns + 1) for step in pair])


def test_a_diagram_too_big_for_mermaid_is_cut_with_a_note():
    trace = long_trace(5000)
    mermaid = trace.to_mermaid()
    assert 30_000 < len(mermaid) <= 50_000
    assert "Too big to draw" in mermaid and "in turn 5000" in mermaid
    assert_valid(mermaid)
    assert trace.to_mermaid(max_chars=None).count("in turn") == 10_000
    assert trace.turns(7, 8).to_mermaid().count("in turn") == 4


@pytest.mark.parametrize("turns", [(0,), (3,), (2, 1)])
def test_turns_that_do_not_exist(turns):
    with pytest.raises(ValueError, match="has turns 1 to 2"):
        long_trace(2).turns(*turns)


def test_changes_to_the_state_share_one_box():
    def boxes(count):
        steps = [Step("state", "a", "a", f"key{n}={n}") for n in range(count)]
        return [line for line in Trace(steps).to_mermaid().splitlines() if "Note" in line]

    assert boxes(2) == ["\tNote right of p1: 1. ✎ state key0=0<br/>2. ✎ state key1=1"]
    (box,) = boxes(18)
    assert "18 changes" in box and box.count("<br/>") < 3


@pytest.mark.parametrize("kind", KINDS)
def test_any_kind_can_be_hidden(kind):
    trace = Trace([Step(each, "a", "b", f"of {each}=") for each in KINDS])
    assert_valid(mermaid := trace.to_mermaid(hide=[kind]))
    assert mermaid != trace.to_mermaid() and f"of {kind}=" not in mermaid
    with pytest.raises(ValueError, match=f"Did you mean {kind}"):
        trace.to_mermaid(hide=f"{kind}s")


@quick
@given(st.text(max_size=300), st.integers(100, 400), st.integers(1, 4))
def test_fitting_keeps_the_start_and_the_width(text, pixels, lines):
    fitted = fit(text, pixels, lines)
    assert fitted.count("\n") < lines and max(map(pixels_of, fitted.split("\n"))) <= pixels
    assert squeezed(text).startswith(squeezed(fitted.removesuffix("…")))
    assert fitted.endswith("…") or squeezed(fitted) == squeezed(text)


def test_a_slice_shares_nothing_that_can_change():
    trace = long_trace(2)
    part = trace.turns(1)
    part.note("mine")
    trace.next_agents[1] = "a"
    assert (trace.notes, part.next_agents) == ([], {})


def test_the_docs_list_every_kind_of_step():
    page = (ROOT / "docs" / "kit.md").read_text(encoding="utf-8")
    rows = page.partition("| `Step.kind`")[2].partition("\n\n")[0].splitlines()[2:]
    assert {kind for row in rows for kind in re.findall(r"`(\w+)`", row.split("|")[1])} == set(
        KINDS
    )


def test_the_svg_is_repeatable_and_on_white():
    svg = to_svg(long_trace(1).to_mermaid())
    assert svg == to_svg(long_trace(1).to_mermaid())
    assert ElementTree.fromstring(svg)[0].get("fill") == "white"
    assert_valid(Trace().to_mermaid())


def test_without_mmdr_there_is_still_mermaid_text(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "mmdr", None)
    assert set(long_trace(1)._repr_mimebundle_()) == {"text/vnd.mermaid", "text/plain"}
    with pytest.raises(ValueError, match="needs mmdr"):
        long_trace(1).save(tmp_path / "a.svg")


def test_text_stays_text_in_html():
    text = '<img src=x onerror="a()">'
    call = ModelCall(text, text, (text,), Entry("user", text * 20, None, 9))
    pair = side_by_side({text: Trace([Step("reply", "a", "user", text)])})
    assert "<img src=x" not in pair._repr_html_()
    for view in (call, chart({text: call}), chart({text: 1}, text), table({text: {text: text}})):
        assert "<img" not in view._repr_html_() and "&lt;img" in view._repr_html_()


async def test_step_numbers_never_skip():
    kids = [agent(name, ("lookup", {}), "ok", tools=[lookup]) for name in ("b", "c")]
    root = agent("a", [ask("b"), ask("c")], "done", **attach("AgentTool", *kids))
    await (chat := Conversation(root)).say("hi")
    await (alone := Conversation(agent("d", ("lookup", {}), "ok", tools=[lookup]))).say("hi")
    pair = side_by_side({"one": alone.trace, "two": Trace()})
    hidden = chat.trace.to_mermaid(hide="model_call")
    for drawn in (chat.trace.to_mermaid(), hidden, pair.text):
        numbers = [int(number) for number in re.findall(r"(?:: |<br/>)(\d+)\. ", drawn)]
        assert len(numbers) > 4 and numbers == list(range(1, len(numbers) + 1))
    assert "<b>lookup returns to d</b>" in pair.html and "<b>5. d replies" in pair.html


@pytest.mark.parametrize("room", [510, 900])
@pytest.mark.parametrize("name", ["f", "find_trains", "find_restaurants_near_the_station"])
def test_a_tools_name_stays_with_the_start_of_its_arguments(name, room):
    steps = [Step("tool_call", "a", name, 'city="Kyoto", nights=2'), Step("transfer", "a", "b")]
    assert f"{name}(city=" in Trace(steps).drawn(room=room)
