"""Diagrams and widgets in real JupyterLab, in real Chromium, with no way out to the network."""

import re

from google.adk.agents import LlmAgent
from playwright.sync_api import expect

from adk_lessons import ModelCall, Step, Trace, team_map
from adk_lessons.diagrams.mermaid_text import escape
from adk_lessons.diagrams.render import to_svg
from lab import (
    DIAGRAM,
    command,
    guarded_page,
    measure,
    run_all,
    svg_of,
)
from teams import AWKWARD

TEAM = '''
import asyncio
from google.adk.agents import LlmAgent
from google.adk.tools import AgentTool
from adk_lessons import *
from adk_lessons.steps import Step
from travel import City, find_trains
setup()

async def slow_boat(city: City):
    """Find a boat."""
    await asyncio.sleep(60)

def find_taxi():
    """Find a taxi."""
    raise ValueError("no <b>taxi</b>")

def make_team(how):
    if how == "task":
        raise KeyError("no such team")
    tools = [find_trains, slow_boat, find_taxi]
    child = LlmAgent(name="transport", description="Trains, boats, taxis.", tools=tools)
    attached = {"tools": [AgentTool(child)]} if how == "AgentTool" else {"sub_agents": [child]}
    return LlmAgent(name="desk", **attached)
'''


def test_text_is_drawn_as_typed_and_a_huge_diagram_is_cut(lab, browser):
    texts = [f"{a}{b}" for a in AWKWARD for b in ("", *AWKWARD[:8]) if (a + b).strip()]
    lines = "".join(f"a->>b: {escape(text)}\n" for text in texts)
    huge = 'Trace([Step("reply", "end", "user", f"C#; {n}", n) for n in range(9000)])'
    name = lab.write("text.ipynb", TEAM, f"Diagram({'sequenceDiagram' + chr(10) + lines!r})", huge)
    with lab.open(browser, name) as page:
        run_all(page)
        labels, cut = (svg_of(image.get_attribute("src")) for image in page.locator(DIAGRAM).all())
        drawn = page.evaluate(
            """svg => [...new DOMParser().parseFromString(svg, "image/svg+xml")
                .querySelectorAll(".messageText")].map(node => node.textContent).join("")""",
            labels,
        )
        assert re.sub(r"[\s\u200b]", "", drawn) == re.sub(r"\s", "", "".join(texts))
        assert "Too big to draw" in cut


def test_an_interrupted_cell_keeps_its_trace(lab, browser):
    say = 'chat = Conversation(make_team("AgentTool"))\nawait chat.say("A boat to Kyoto")'
    after = 'await chat.say("Hello", draw=False)\nprint([s.kind for s in chat.trace.steps][4:])'
    with lab.open(browser, lab.write("interrupt.ipynb", TEAM, say, after)) as page:
        command(page, "notebook:run-all-cells")
        expect(page.locator(DIAGRAM)).to_have_attribute("src", re.compile("slow_boat"))
        command(page, "notebook:interrupt-kernel")
        expect(page.get_by_text("The run was interrupted")).to_be_visible()
        expect(page.locator(DIAGRAM)).to_have_attribute("src", re.compile("Cancelled"))
        page.locator(".jp-CodeCell .cm-content").nth(2).click()
        page.keyboard.press("Control+Enter")
        expect(page.get_by_text("['tool_call', 'error', 'no_result', 'message'")).to_be_visible()


def test_predict(lab, browser):
    ask = 'guess = predict("Who <i>now</i>?", ["desk", "transport"])'
    run = 'chat = Conversation(make_team("sub_agents"))\nawait chat.say("A train to Kyoto")'
    name = lab.write("predict.ipynb", TEAM, ask, f"{run}\nguess.reveal(chat.trace.speaker)")
    with lab.open(browser, name) as page:
        for _ in range(2):
            command(page, "notebook:run-cell-and-select-next")
        expect(page.locator(".widget-html", has_text="Who <i>now</i>?")).to_be_visible()
        page.get_by_role("radio", name="desk").check()
        expect(page.get_by_text("Noted.")).to_be_visible()
        page.locator(".jp-CodeCell .cm-content").nth(2).click()
        command(page, "notebook:run-cell")
        expect(page.get_by_text("The trace says: transport. You predicted: desk.")).to_have_count(2)
        page.get_by_role("radio", name="transport").check()
        command(page, "notebook:run-cell")
        page.wait_for_timeout(1500)
        expect(page.get_by_text("You predicted it.")).to_have_count(0)  # It came too late.


def test_step_through(lab, browser):
    run = """chat = Conversation(make_team("AgentTool"))
for message in ["I am <b>Ada</b>", "A train to Kyoto"]:
    await chat.say(message, draw=False)
step_through(chat.trace)"""
    with lab.open(browser, lab.write("step.ipynb", TEAM, run), height=1600) as page:
        run_all(page)
        panel = page.locator(".jp-OutputArea-output > .widget-vbox")
        expect(panel).to_contain_text("Step 1 of 13")
        for _ in range(5):
            panel.get_by_role("button", name="Next").click()
        expect(panel).to_contain_text(
            re.compile(r"Step 6 of 13 \(turn 2\).*6. desk calls transport", re.S)
        )
        expect(panel).to_contain_text("Sent to transport")
        expect(panel).to_contain_text(re.compile(r"word for word:\s*I am <b>Ada</b>"))
        picture = svg_of(panel.locator("img").get_attribute("src"))
        assert "CALL" in picture and "RESULT" not in picture
        panel.get_by_role("button", name="Back").click()
        expect(panel).to_contain_text("Sent to desk")
        panel.locator(".noUi-handle").press("ArrowLeft")
        expect(panel).to_contain_text("Step 4 of 13")
        panel.locator(".widget-play button").first.click()
        expect(panel).to_contain_text(re.compile("Step ([6-9]|1[0-3]) of 13"))


def test_playground(lab, browser):
    with lab.open(browser, lab.write("play.ipynb", TEAM, "playground(make_team)"), 1600) as page:
        run_all(page)
        panel = page.locator(".jp-OutputArea-output > .widget-vbox")
        box, send = (
            panel.get_by_placeholder("Type a message"),
            panel.get_by_role("button", name="Send"),
        )

        def say(text, finish=send.click):
            expect(send).to_be_enabled()
            expect(box).to_have_value("")
            box.fill(text)
            finish()

        say("A train to Kyoto <img src=x> C#; 50%", send.dblclick)
        expect(panel).to_contain_text("Messages: 1. Cost so far: 3 model calls")
        expect(panel).to_contain_text("transport: There are 3 trains")
        assert "&lt;img" in svg_of(panel.locator("img").get_attribute("src"))
        say("A taxi", lambda: box.press("Enter"))
        expect(panel).to_contain_text("ValueError: no <b>taxi</b>")
        expect(panel).to_contain_text("Messages: 2.")

        say("A boat to Osaka")
        expect(panel).to_contain_text("Messages: 3. Cost so far: 5 model calls")  # Still running.
        expect(send).to_be_disabled()
        panel.get_by_role("button", name="Reset").click()
        expect(panel).to_contain_text("Messages: 0.")

        panel.get_by_role("button", name="AgentTool").click()
        say("A train to Osaka")
        expect(panel).to_contain_text("desk: There are 3 trains")
        panel.get_by_role("button", name="task").click()
        expect(panel).to_contain_text("could not be built. KeyError: 'no such team'")


def test_enter_straight_after_the_last_key_sends_the_whole_message(lab, browser):
    with lab.open(browser, lab.write("fast.ipynb", TEAM, "playground(make_team)"), 1600) as page:
        run_all(page)
        panel = page.locator(".jp-OutputArea-output > .widget-vbox")
        box = panel.get_by_placeholder("Type a message")
        for number in range(1, 13):
            city, train = [("kyoto", "Nozomi"), ("osaka", "Hikari")][number % 2]
            box.press_sequentially(f"train to {city}\n")
            expect(panel).to_contain_text(re.compile(rf"Messages: {number}\..*{train}", re.S))
            expect(panel.get_by_role("button", name="Send")).to_be_enabled()
            expect(box).to_have_value("")

        box.fill("金沢まで")
        panel.get_by_text("Messages:").click()  # Leaving the box sends nothing.
        box.press("Enter")
        expect(panel).to_contain_text(re.compile("You are the model of desk.*up to you", re.S))
        panel.get_by_placeholder("Your words").press_sequentially("どうぞ\n")
        expect(panel).to_contain_text(re.compile("Messages: 13.*desk: どうぞ", re.S))
        panel.get_by_role("button", name="Reset").click()
        expect(panel).to_contain_text("Messages: 0.")
        panel.get_by_role("combobox").select_option("find_trains")
        box.press_sequentially("金沢まで\n")
        expect(panel).to_contain_text("Which city")
        expect(panel.get_by_role("button", name="Send")).to_be_enabled()
        box.press_sequentially("Kanazawa\n")
        expect(panel).to_contain_text("Kagayaki")
        expect(panel.get_by_role("combobox")).to_have_value("the model's choice")


WORDY = """
from google.genai import types
from adk_lessons.models.scripted import as_response

LONG = "Would you WELCOME my many more mammoth 京都の電車 words, {100,000}? " * 60
USAGE = {"usage_metadata": types.GenerateContentResponseUsageMetadata(prompt_token_count=12345)}

def search_the_timetable(query: str):
    return LONG

def playing(*script):
    return ScriptedModel([as_response(each).model_copy(update=USAGE) for each in script])

traces = {}
for how in ("sub_agents", "AgentTool", "single_turn"):
    model = playing(("search_the_timetable", {"query": LONG}), LONG)
    mode = {"mode": how} if how == "single_turn" else {}
    kid = LlmAgent(name="research_assistant", tools=[search_the_timetable], model=model, **mode)
    attached = {"tools": [AgentTool(kid)]} if how == "AgentTool" else {"sub_agents": [kid]}
    first = (kid.name, {"request": LONG})
    if how == "sub_agents":
        first = ("transfer_to_agent", {"agent_name": kid.name})
    chat = Conversation(LlmAgent(name="root_agent", model=playing(first, LONG), **attached))
    await chat.say(LONG)
"""
PAIR = """
for how in ("sub_agents", "AgentTool"):
    await (chat := Conversation(make_team(how))).say("A train to Kyoto", draw=False)
    traces[how] = chat.trace
side_by_side(traces)
"""


def test_a_turn_fits_a_laptops_screen_however_long_its_texts(lab, browser):
    def assert_the_pair_is_readable(page):
        images = page.locator('img[alt="Sequence diagram"]')
        expect(images).to_have_count(2)
        left, right = (image.bounding_box() for image in images.all())
        assert left["y"] == right["y"] and left["x"] + left["width"] <= right["x"]
        for image in images.all():
            found = measure(page, image)
            assert found["scale"] > 0.85 and found["height"] * found["scale"] < 600

    with lab.open(browser, lab.write("fit.ipynb", TEAM, WORDY, PAIR), height=768) as page:
        run_all(page)
        assert page.locator(DIAGRAM).count() == 3
        for image in page.locator(DIAGRAM).all():
            found = measure(page, image)
            assert found["height"] <= 600 and found["scale"] > 0.95 and found["beyond"] == []
        assert_the_pair_is_readable(page)
        notebook = page.evaluate("JSON.stringify(jupyterapp.shell.currentWidget.model.toJSON())")
    untrusted = notebook.replace('"trusted":true', '"trusted":false')
    (lab.folder / "kept.ipynb").write_text(untrusted, encoding="utf-8")
    with lab.open(browser, "kept.ipynb", height=768) as page:
        assert_the_pair_is_readable(page)


def test_an_open_section_stays_open_when_the_slider_moves(lab, browser):
    slide = """views = {}
for how in ("sub_agents", "AgentTool"):
    await (chat := Conversation(make_team(how))).say("Hello", draw=False)
    views[how] = chat.trace.sent_to("desk")
slider("team", views)"""
    with lab.open(browser, lab.write("slide.ipynb", TEAM, slide)) as page:
        run_all(page)
        tools = page.locator(".jupyter-widget-Collapse", has_text="1 tool: ")
        tools.locator(".jupyter-widget-Collapse-header").click()
        page.locator(".noUi-handle").press("ArrowRight")
        expect(tools.get_by_text("Trains, boats, taxis.")).to_be_visible()


def test_the_words_of_a_saved_diagram_stay_in_their_notes(browser):
    call = ModelCall("desk", "x" * 8368, tokens=1242)
    steps = [Step("message", "user", "desk"), Step("transfer", "desk", "hotels")]
    steps.append(Step("model_call", "hotels", "hotels", model_call=call))
    with guarded_page(browser) as page:
        page.set_content(to_svg(Trace(steps).to_mermaid()))
        note = page.locator("g:has(> .noteText)").filter(has_text="1,242 input tokens")
        box, words = (note.locator(what).first.bounding_box() for what in ("rect", "text"))
    assert box["x"] < words["x"] and words["width"] < box["width"]


def test_the_words_of_a_saved_map_stay_in_their_boxes(browser):
    orders = LlmAgent(name="orders", sub_agents=[LlmAgent(name="refund", mode="task")])
    found = team_map(LlmAgent(name="shop", sub_agents=[orders]))
    with guarded_page(browser) as page:
        page.set_content(to_svg(found.to_mermaid()))
        boxes, lines = (
            page.locator(what).evaluate_all("all => all.map(e => e.getBoundingClientRect())")
            for what in (".node > rect", "text[data-merman-source-classes~=nodeLabel]")
        )

    def holds(box, line):
        is_level = box["top"] < line["top"] < box["bottom"]
        return is_level and box["left"] < line["left"] and line["right"] < box["right"]

    assert len(lines) > len(boxes) == 3
    assert all(any(holds(box, line) for box in boxes) for line in lines)
