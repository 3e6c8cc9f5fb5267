"""be_the_model, in real JupyterLab on a laptop's screen."""

import re
from contextlib import contextmanager

from playwright.sync_api import expect

from lab import run_all, svg_of

TEAMS = """
from google.adk.agents import LlmAgent
from google.adk.tools import AgentTool, FunctionTool
from google.adk.workflow import JoinNode, Workflow
from adk_lessons import be_the_model
from travel import book_room, find_hotels, find_trains

def transport():
    return LlmAgent(name="transport", description="Finds trains.", tools=[find_trains])

def hotels():
    tools = [find_hotels, FunctionTool(book_room, require_confirmation=True)]
    return LlmAgent(name="hotels", description="Finds hotels.", tools=tools)

def desk(**attached):
    return LlmAgent(name="desk", model="claude-not-installed", **attached)
"""


@contextmanager
def seated(lab, browser, team):
    name = lab.write("seat.ipynb", TEAMS, f"be_the_model({team})")
    with lab.open(browser, name, height=768) as page:
        run_all(page)
        panel = page.locator(".jp-OutputArea-output > .widget-vbox")
        panel.get_by_placeholder("type a message").click()
        yield page, panel


def is_asked(panel, agent):
    expect(panel.get_by_text(f"You are the model of {agent}.")).to_be_visible()


def press(page, label, key="Tab"):
    """Moves to a button and presses it, with the keyboard alone."""
    for _ in range(12):
        if page.evaluate("document.activeElement.textContent").strip() == label:
            return page.keyboard.press("Enter")
        page.keyboard.press(key)
    raise AssertionError(f"{key} never reached {label}")


def test_the_desk_is_never_asked_again_by_keyboard(lab, browser):
    with seated(lab, browser, "desk(sub_agents=[transport()])") as (page, panel):
        words = panel.get_by_placeholder("Your words")
        page.keyboard.type("When does the shinkansen leave? <b>$5</b>\n")
        is_asked(panel, "desk")
        expect(words).to_be_focused()
        expect(panel.get_by_text("shinkansen leave? <b>$5</b>").first).to_be_in_viewport()
        press(page, "transfer to transport", "Shift+Tab")
        expect(words).to_have_count(0)
        press(page, "Go")
        is_asked(panel, "transport")
        expect(words).to_be_focused()
        press(page, "call find_trains", "Shift+Tab")
        expect(words).to_have_count(0)
        press(page, "Go")
        expect(panel).to_contain_text("Fill in city.")
        panel.get_by_label("city").press_sequentially("Osaka\n")
        expect(panel).to_contain_text("Hikari")
        expect(words).to_be_focused()
        expect(panel.locator("img")).to_be_in_viewport()
        page.keyboard.type("At eight.\n")
        expect(panel).to_contain_text("The model calls were for: desk, transport, transport.")
        expect(panel.get_by_placeholder("type a message")).to_be_focused()
        assert "At eight." in svg_of(panel.locator("img").get_attribute("src"))


def test_two_calls_at_once_and_reset_in_the_middle(lab, browser):
    team = "desk(tools=[AgentTool(transport()), AgentTool(hotels())])"
    with seated(lab, browser, team) as (page, panel):
        page.keyboard.type("I am Ada.\n")
        calls = [("transport", "A train to Kyoto.", "Add another call"), ("hotels", "Hm.", "Go")]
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


def test_a_workflow_with_a_number_and_a_confirmation(lab, browser):
    with seated(lab, browser, 'Workflow(name="w", edges=[("START", hotels())])') as (page, panel):
        page.keyboard.type("A room\n")
        panel.get_by_role("button", name="call book_room").click()
        panel.get_by_label("city").fill("Kyoto")
        panel.get_by_label("nights").press_sequentially("two\n")
        expect(panel).to_contain_text("nights takes JSON, such as 2.")
        panel.get_by_label("nights").fill("")
        panel.get_by_label("nights").press_sequentially("2\n")
        panel.get_by_role("button", name="Approve").click()
        expect(panel).to_contain_text(re.compile("You are the model of hotels.*KYO-2N", re.S))
