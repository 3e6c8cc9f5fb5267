"""Diagrams and widgets in real JupyterLab, in real Chromium, with no way out to the network.

The tests share one server, one page of a laptop's size, and one kernel.
"""

import re

import pytest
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
from google.adk.tools import AgentTool, FunctionTool
from google.adk.workflow import Workflow
from adk_lessons import *
from adk_lessons.steps import Step
from travel import City, book_room, find_hotels, find_trains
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

def transport():
    return LlmAgent(name="transport", description="Finds trains.", tools=[find_trains])

def hotels():
    tools = [find_hotels, FunctionTool(book_room, require_confirmation=True)]
    return LlmAgent(name="hotels", description="Finds hotels.", tools=tools)

def desk(**attached):
    return LlmAgent(name="desk", model="claude-not-installed", **attached)
'''
PANEL = ".jp-OutputArea-output > .widget-vbox"
NOTEBOOK = "jupyterapp.shell.currentWidget.content"


@pytest.fixture(scope="module")
def shared_page(lab, browser):
    with lab.open(browser, lab.write("widgets.ipynb", TEAM), height=768) as page:
        run_all(page)
        yield page


@pytest.fixture
def page(shared_page):
    yield shared_page
    command(shared_page, "docmanager:open", {"path": "widgets.ipynb"})
    shared_page.wait_for_function("jupyterapp.shell.currentWidget.context.path == 'widgets.ipynb'")


def write(page, *sources):
    """Replaces the notebook's cells. The kernel keeps what TEAM has defined."""
    page.evaluate(
        f"""sources => {{
            const cells = {NOTEBOOK}.model.sharedModel;
            const old = cells.cells.length;
            cells.insertCells(old, sources.map(source => ({{cell_type: "code", source}})));
            cells.deleteCellRange(0, old);
            {NOTEBOOK}.activeCellIndex = 0;
        }}""",
        list(sources),
    )


def run(page, *sources):
    write(page, *sources)
    run_all(page)


def cells_of(page):
    cells = page.evaluate(f"{NOTEBOOK}.model.toJSON().cells")
    return [(cell["cell_type"], cell["source"]) for cell in cells]


def be_the_model(page, team):
    """Shows the widget in the middle of a long notebook, and clicks in its message box."""
    filler = "pass" + "\n" * 40
    run(page, filler, f"be_the_model({team})", filler)
    panel = page.locator(PANEL)
    panel.get_by_placeholder("type a message").click()
    return panel


def test_text_is_drawn_as_typed_and_a_huge_diagram_is_cut(page):
    texts = [f"{a}{b}" for a in AWKWARD for b in ("", *AWKWARD[:8]) if (a + b).strip()]
    lines = "".join(f"a->>b: {escape(text)}\n" for text in texts)
    huge = 'Trace([Step("reply", "end", "user", f"C#; {n}", n) for n in range(9000)])'
    run(page, f"Diagram({'sequenceDiagram' + chr(10) + lines!r})", huge)
    labels, cut = (svg_of(image.get_attribute("src")) for image in page.locator(DIAGRAM).all())
    drawn = page.evaluate(
        """svg => [...new DOMParser().parseFromString(svg, "image/svg+xml")
            .querySelectorAll(".messageText")].map(node => node.textContent).join("")""",
        labels,
    )
    assert re.sub(r"[\s\u200b]", "", drawn) == re.sub(r"\s", "", "".join(texts))
    assert "Too big to draw" in cut


def test_an_interrupted_cell_keeps_its_trace(page):
    say = 'chat = Conversation(make_team("AgentTool"))\nawait chat.say("A boat to Kyoto")'
    after = 'await chat.say("Hello", draw=False)\nprint([s.kind for s in chat.trace.steps][4:])'
    write(page, say, after)
    command(page, "notebook:run-all-cells")
    expect(page.locator(DIAGRAM)).to_have_attribute("src", re.compile("slow_boat"))
    command(page, "notebook:interrupt-kernel")
    expect(page.get_by_text("The run was interrupted")).to_be_visible()
    expect(page.locator(DIAGRAM)).to_have_attribute("src", re.compile("Cancelled"))
    page.locator(".jp-CodeCell .cm-content").nth(1).click()
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("['tool_call', 'error', 'no_result', 'message'")).to_be_visible()


def test_predict(page):
    ask = 'guess = predict("Who <i>now</i>?", ["desk", "transport"])'
    say = 'chat = Conversation(make_team("sub_agents"))\nawait chat.say("A train to Kyoto")'
    write(page, ask, f"{say}\nguess.reveal(chat.trace.speaker)")
    command(page, "notebook:run-cell-and-select-next")
    expect(page.locator(".widget-html", has_text="Who <i>now</i>?")).to_be_visible()
    page.get_by_role("radio", name="desk").check()
    expect(page.get_by_text("Noted.")).to_be_visible()
    page.locator(".jp-CodeCell .cm-content").nth(1).click()
    command(page, "notebook:run-cell")
    expect(page.get_by_text("The answer is: transport. You predicted: desk.")).to_have_count(2)
    page.get_by_role("radio", name="transport").check()
    command(page, "notebook:run-cell")
    page.wait_for_timeout(1500)
    expect(page.get_by_text("You predicted it")).to_have_count(0)  # It came too late.


def test_step_through(page):
    source = """chat = Conversation(make_team("AgentTool"))
for message in ["I am <b>Ada</b>", "A train to Kyoto"]:
    await chat.say(message, draw=False)
step_through(chat.trace)"""
    run(page, source)
    panel = page.locator(PANEL)
    expect(panel).to_contain_text("Step 1 of 13")
    for _ in range(5):
        panel.get_by_role("button", name="Next").click()
    expect(panel).to_contain_text(
        re.compile(r"Step 6 of 13 \(turn 2\).*6. desk calls transport", re.S)
    )
    expect(panel).to_contain_text("Sent to transport")
    expect(panel).to_contain_text(re.compile(r"these user messages:\s*I am <b>Ada</b>"))
    picture = svg_of(panel.locator("img").get_attribute("src"))
    assert "CALL" in picture and "RESULT" not in picture
    panel.get_by_role("button", name="Back").click()
    expect(panel).to_contain_text("Sent to desk")
    panel.locator(".noUi-handle").press("ArrowLeft")
    expect(panel).to_contain_text("Step 4 of 13")
    panel.locator(".widget-play button").first.click()
    expect(panel).to_contain_text(re.compile("Step ([6-9]|1[0-3]) of 13"))


def test_playground(page):
    run(page, "playground(make_team)")
    panel = page.locator(PANEL)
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


def test_enter_straight_after_the_last_key_sends_the_whole_message(page):
    run(page, "playground(make_team)")
    panel = page.locator(PANEL)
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
    expect(panel).to_contain_text(
        re.compile("You are the model of desk.*You can decide for it here", re.S)
    )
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
traces = {}
for how in ("sub_agents", "AgentTool"):
    await (chat := Conversation(make_team(how))).say("A train to Kyoto", draw=False)
    traces[how] = chat.trace
side_by_side(traces)
"""


def test_a_turn_stays_compact_however_long_its_texts(page):
    run(page, WORDY)
    found = [measure(page, image) for image in page.locator(DIAGRAM).all()]
    assert [each["beyond"] for each in found] == [[], [], []]
    assert min(each["scale"] for each in found) > 0.95
    assert max(each["height"] for each in found) <= 700


def test_two_pictures_side_by_side_are_readable_also_in_an_untrusted_notebook(lab, page):
    def assert_the_pair_is_readable(page):
        images = page.locator('img[alt="Sequence diagram"]')
        expect(images).to_have_count(2)
        left, right = (image.bounding_box() for image in images.all())
        assert left["y"] == right["y"] and left["x"] + left["width"] <= right["x"]
        for image in images.all():
            found = measure(page, image)
            assert found["scale"] > 0.85 and found["height"] * found["scale"] < 600

    run(page, PAIR)
    assert_the_pair_is_readable(page)
    notebook = page.evaluate("JSON.stringify(jupyterapp.shell.currentWidget.model.toJSON())")
    untrusted = notebook.replace('"trusted":true', '"trusted":false')
    (lab.folder / "kept.ipynb").write_text(untrusted, encoding="utf-8")
    write(page, "")
    no_kernel = {"shouldStart": False, "canStart": False}
    command(page, "docmanager:open", {"path": "kept.ipynb", "kernelPreference": no_kernel})
    assert_the_pair_is_readable(page)


def test_an_open_section_stays_open_when_the_slider_moves(page):
    slide = """views = {}
for how in ("sub_agents", "AgentTool"):
    await (chat := Conversation(make_team(how))).say("Hello", draw=False)
    views[how] = chat.trace.sent_to("desk")
slider("team", views)"""
    run(page, slide)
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


def is_asked(panel, agent):
    expect(panel.get_by_text(f"You are the model of {agent}.")).to_be_visible()


def press(page, label, key="Tab"):
    """Moves to a button and presses it, with the keyboard alone."""
    for _ in range(12):
        if page.evaluate("document.activeElement.textContent").strip() == label:
            return page.keyboard.press("Enter")
        page.keyboard.press(key)
    raise AssertionError(f"{key} never reached {label}")


def test_the_desk_is_never_asked_again_by_keyboard(page):
    panel = be_the_model(page, "desk(sub_agents=[transport()])")
    words = panel.get_by_placeholder("Your words")
    page.keyboard.type("When does the shinkansen leave? <b>$5</b>\n")
    is_asked(panel, "desk")
    expect(words).to_be_focused()
    expect(panel.get_by_text("shinkansen leave? <b>$5</b>").first).to_be_in_viewport()
    press(page, "transfer to transport", "Shift+Tab")
    expect(panel.get_by_role("button", name="Go", exact=True)).to_be_focused()
    page.keyboard.press("Enter")
    is_asked(panel, "transport")
    expect(words).to_be_focused()
    press(page, "call find_trains", "Shift+Tab")
    expect(panel.get_by_label("city")).to_be_focused()
    press(page, "Go")
    expect(panel).to_contain_text("Fill in city.")
    expect(panel.get_by_label("city")).to_be_focused()
    page.keyboard.type("Osaka\n")
    expect(panel).to_contain_text("Hikari")
    expect(words).to_be_focused()
    expect(panel.locator("img")).to_be_in_viewport()
    page.keyboard.type("At eight.\n")
    expect(panel).to_contain_text("The model calls were for: desk, transport, transport.")
    expect(panel.get_by_placeholder("type a message")).to_be_focused()
    assert "At eight." in svg_of(panel.locator("img").get_attribute("src"))


def test_two_calls_at_once_and_reset_in_the_middle(page):
    team = "desk(tools=[AgentTool(transport()), AgentTool(hotels())])"
    panel = be_the_model(page, team)
    page.keyboard.type("I am Ada.\n")
    calls = [("transport", "A train to Kyoto.", "Add another tool call"), ("hotels", "Hm.", "Go")]
    for child, request, action in calls:
        panel.get_by_role("button", name=f"call {child}").click()
        panel.get_by_label("request").fill(request)
        panel.get_by_role("button", name=action, exact=True).click()
        expect(panel.get_by_label("request")).to_have_count(0)
    is_asked(panel, "transport")
    history = panel.locator(".jupyter-widget-Collapse", has_text="history")
    expect(history).to_contain_text("A train to Kyoto.")
    expect(history).not_to_contain_text("Ada")
    panel.get_by_role("button", name="Let the offline model decide").click()
    is_asked(panel, "hotels")
    panel.get_by_role("button", name="Reset").click()
    expect(panel).to_contain_text("Messages: 0.")
    expect(panel.get_by_text("You are the model")).to_have_count(0)
    panel.get_by_placeholder("type a message").press_sequentially("Hello\n")
    is_asked(panel, "desk")


def test_a_workflow_with_a_number_and_a_confirmation(page):
    panel = be_the_model(page, 'Workflow(name="w", edges=[("START", hotels())])')
    page.keyboard.type("A room\n")
    panel.get_by_role("button", name="call book_room").click()
    panel.get_by_label("city").fill("Kyoto")
    panel.get_by_label("nights").press_sequentially("two\n")
    expect(panel).to_contain_text("nights takes JSON, such as 2.")
    panel.get_by_label("nights").fill("")
    panel.get_by_label("nights").press_sequentially("2\n")
    panel.get_by_role("button", name="Approve").click()
    expect(panel).to_contain_text(re.compile("You are the model of hotels.*KYO-2N", re.S))


def assert_the_form_is_in_view(page, panel, agent):
    is_asked(panel, agent)
    expect(panel.get_by_placeholder("Your words")).to_be_focused()
    expect(panel.get_by_text(f"Sent to {agent}")).to_be_in_viewport(ratio=1)
    expect(panel.get_by_role("button", name="Go", exact=True)).to_be_in_viewport(ratio=0.9)


def test_click_and_type_then_shift_enter(page):
    panel = be_the_model(page, "desk(tools=[find_trains], sub_agents=[hotels()])")
    cells = cells_of(page)
    page.keyboard.type("A train\n")
    assert_the_form_is_in_view(page, panel, "desk")
    for city in ("Kyoto", "Osaka", "Kanazawa"):
        for _ in range(2):  # The second click is on a button that is already chosen.
            panel.get_by_role("button", name="call find_trains").click()
            expect(panel.get_by_label("city")).to_be_focused()
        page.keyboard.type(f"{city}\n")
        assert_the_form_is_in_view(page, panel, "desk")
    panel.get_by_text("instruction: ").click()  # An open section must not push the heading out.
    panel.get_by_role("button", name="transfer to hotels").click()
    panel.get_by_role("button", name="Go", exact=True).click()
    assert_the_form_is_in_view(page, panel, "hotels")
    page.keyboard.type("No rooms.")
    page.keyboard.press("Shift+Enter")  # With text in the field, it sends the text.
    expect(panel).to_contain_text("hotels: No rooms.")
    expect(panel.get_by_placeholder("type a message")).to_be_focused()
    page.keyboard.press("Shift+Enter")
    page.wait_for_function(f"{NOTEBOOK}.activeCellIndex == 2")
    expect(page.locator(".jp-Cell").nth(2)).to_be_focused()
    expect(panel).to_contain_text("The turn is over.")
    assert cells_of(page) == cells


def test_keys_that_come_before_the_kernel_has_moved_the_focus_are_no_shortcuts(page):
    panel = be_the_model(page, "desk(tools=[find_trains], sub_agents=[hotels()])")
    cells = cells_of(page)
    page.keyboard.type("A train\n")
    is_asked(panel, "desk")
    for label in ("call find_trains", "transfer to hotels", "Go", "Reset"):
        panel.get_by_role("button", name=label, exact=True).click()
        page.keyboard.type("maxbdd1")  # Each of these would change, insert or cut a cell.
    expect(panel).to_contain_text("Messages: 0.")
    assert cells_of(page) == cells


def test_in_the_playground_typing_always_reaches_the_message_box(page):
    run(page, "playground(make_team)", "pass")
    cells = cells_of(page)
    panel = page.locator(PANEL)
    box = panel.get_by_placeholder("Type a message")
    panel.get_by_role("button", name="AgentTool").click()
    expect(box).to_be_focused()
    page.keyboard.type("A train to Kyoto")
    panel.get_by_role("button", name="Send").click()
    expect(panel).to_contain_text("desk: There are 3 trains")
    expect(box).to_be_focused()
    panel.get_by_text("Messages: 1.").click()
    page.keyboard.type("A train to Osaka\n")
    expect(panel).to_contain_text("Hikari")
    expect(box).to_have_value("")
    page.keyboard.press("Shift+Enter")
    page.wait_for_function(f"{NOTEBOOK}.activeCellIndex == 1")
    assert cells_of(page) == cells
