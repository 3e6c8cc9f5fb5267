"""The small picture: its two shapes, its text, and the folder on its own."""

import ast
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from google.adk.tools import AgentTool
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from adk_lessons import side_by_side
from adk_lessons.diagrams.kinds import KINDS
from helpers import picture, talk
from helpers.picture import Arrow
from lab import BROKEN, DIAGRAM, command, outputs, svg_of, wait_until_run
from teams import AWKWARD, ROOT, agent, ask, attach, boom, lookup, transfer

texts = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=4), max_size=4).map("".join)


def shape(tracer):
    lines = (line.strip() for line in tracer.to_mermaid().split("sequenceDiagram")[1].splitlines())
    return [line for line in lines if line and not line.startswith(("rect", "end"))]


def words_in(svg):
    nodes = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    return squeezed("".join("".join(node.itertext()) for node in nodes))


def squeezed(text):
    return "".join(char for char in text if char.isprintable() and not char.isspace())


def team(how):
    child = agent("transport", ("lookup", {}), "3 trains", tools=[lookup])
    first = transfer("transport") if how == "sub_agents" else ask("transport")
    return agent("desk", first, "Here you are.", **attach(how, child))


async def test_the_shape_of_a_transfer():
    assert shape(await talk(team("sub_agents"), "A train?")) == [
        "participant p1 as user",
        "participant p2 as desk (parent)",
        "participant p3 as transport (sub-agent)",
        *("p1->>p2: A train?", "activate p2"),
        *("p2-)p3: transfer", "deactivate p2", "activate p3"),
        "p3->>p3: lookup",
        *("p3->>p1: 3 trains", "deactivate p3"),
    ]


async def test_the_shape_of_an_agent_tool_with_its_model_calls():
    assert shape(await talk(team("AgentTool"), "A train?", show_model_calls=True))[2:] == [
        "participant p3 as transport (AgentTool)",
        *("p1->>p2: A train?", "activate p2", "p2-->>p2: model call"),
        *("p2->>p3: call: job", "activate p3", "p3-->>p3: model call"),
        *("p3->>p3: lookup", "p3-->>p3: model call"),
        *("p3-->>p2: result: 3 trains", "deactivate p3", "p2-->>p2: model call"),
        *("p2->>p1: Here you are.", "deactivate p2"),
    ]


async def test_no_bar_outlasts_the_call_that_failed():
    low = agent("low", ("boom", {}), tools=[boom])
    mid = agent("mid", ask("low"), tools=[AgentTool(low)], mode="single_turn")
    lines = shape(await talk(agent("top", ask("mid"), "Sorry.", sub_agents=[mid]), "hi"))
    assert lines[-4:] == ["deactivate p3", "deactivate p4", "p2->>p1: Sorry.", "deactivate p2"]


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(texts, st.sampled_from(["message", "reply", "tool_call", "error"]))
def test_any_text_is_drawn_as_typed(text, kind):
    def drawn(text):
        arrows = [Arrow("message", "user", "end", "hi"), Arrow(kind, "end", "end", text)]
        return picture.to_mermaid(arrows, {}, "")

    assert drawn(text).count("\n") == drawn("plain").count("\n")
    assert squeezed(picture.shorten(text, 2).removesuffix("…")) in words_in(
        picture.to_svg(drawn(text))
    )


def test_a_very_long_run_is_cut_with_the_note():
    turn = [Arrow("message", "user", "a", "long " * 50), Arrow("reply", "a", "user", "long " * 50)]
    mermaid = picture.to_mermaid(turn * 500, {}, "")
    assert len(mermaid) < 50_000 and "TracePlugin" in words_in(picture.to_svg(mermaid))


def test_a_colour_means_the_same_in_both_pictures():
    assert all(style.colour == KINDS[kind].colour for kind, style in picture.STYLES.items())


async def test_two_pictures_side_by_side_and_saved(tmp_path):
    tracers = {how: await talk(team(how), "A train?") for how in ("sub_agents", "AgentTool")}
    assert side_by_side(tracers).html.count("<img") == 2
    tracers["AgentTool"].save(tmp_path / "a.svg")
    assert "result:3trains" in words_in((tmp_path / "a.svg").read_text(encoding="utf-8"))
    with pytest.raises(ValueError, match="must end with .svg"):
        tracers["AgentTool"].save(tmp_path / "a.png")


def test_it_uses_nothing_private_of_adk():
    for path in (ROOT / "helpers").glob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("google"):
                assert not re.search(r"\b_", ast.unparse(node))
            if isinstance(node, ast.Attribute) and re.match(r"_[a-z]", node.attr):
                assert ast.unparse(node.value) == "self"


ALONE = """
import asyncio, sys
sys.modules.update(adk_lessons=None, IPython=None)  # As if they were not installed.
from google.adk.agents import LlmAgent
from google.adk.models import BaseLlm, LlmResponse
from google.genai import types
from copied import *

class Greets(BaseLlm):
    async def generate_content_async(self, llm_request, stream=False):
        yield LlmResponse(content=types.ModelContent("Hello."))

print(asyncio.run(talk(LlmAgent(name="a", model=Greets(model="m")), "hi")).to_mermaid())
"""


@pytest.mark.slow
def test_a_copy_works_alone_under_any_name(tmp_path):
    shutil.copytree(ROOT / "helpers", tmp_path / "copied")
    said = subprocess.check_output([sys.executable, "-c", ALONE], cwd=tmp_path, text=True)
    assert "p2->>p1: Hello." in said


@pytest.mark.slow
def test_the_tracer_does_not_import_the_kit():
    program = "from helpers import Tracer, talk; import sys; print('adk_lessons' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


TEAM = f"""
import pathlib, time
from google.adk.agents import LlmAgent
from adk_lessons import ScriptedModel, setup
from helpers import talk
setup()

def wait_for_the_test():
    while not pathlib.Path("go").exists():
        time.sleep(0.05)

def boom():
    raise ValueError("bad, with a message that fills more than one line")

def desk(*script):
    return LlmAgent(name="desk", model=ScriptedModel(script), tools=[wait_for_the_test, boom])

AWKWARD = {AWKWARD!r}
"""


TEXT_IS_INSIDE = """svg => {
    const holder = document.body.appendChild(document.createElement("div"));
    holder.innerHTML = svg;
    const frame = holder.querySelector("svg").viewBox.baseVal;
    const boxes = [...holder.querySelectorAll(".messageText")].map(text => text.getBBox());
    holder.remove();
    return boxes.every(box => box.x + box.width <= frame.x + frame.width);
}"""


def test_in_jupyterlab_it_grows_live_is_drawn_once_and_keeps_text_as_text(lab, browser):
    cells = [
        'tracer = await talk(desk(("wait_for_the_test", {}), "Finished."), "hi")',
        "tracer",
        'await talk(desk(*["ok"] * 30), *(text + "." for text in AWKWARD))',
        'await talk(desk(("boom", {})), "hi")',
    ]
    with lab.open(browser, lab.write("small.ipynb", TEAM, *cells)) as page:
        command(page, "notebook:run-all-cells")
        expect(page.locator(DIAGRAM)).to_have_attribute("src", re.compile("wait_for_the_test"))
        (lab.folder / "go").touch()
        wait_until_run(page)
        images = [svg_of(image.get_attribute("src")) for image in page.locator(DIAGRAM).all()]
        first, again, awkward, failed = map(words_in, images)
        assert first == again and "Finished." in first and "ValueError:bad" in failed
        assert all(squeezed(text) + "." in awkward for text in AWKWARD)
        assert all(page.evaluate(TEXT_IS_INSIDE, svg) for svg in images)
        assert outputs(page)[-1]["ename"] == "ValueError"
        expect(page.locator(BROKEN)).to_have_count(0)
