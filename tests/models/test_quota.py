"""The lessons under a quota of requests a minute, and what a learner sees meanwhile."""

import os

import pytest
from playwright.sync_api import expect

from adk_lessons.course.copies import lesson
from adk_lessons.models import hosted
from lab import command, run_all
from lesson_runs import OTHER_WAY, code_cells, printed, run_cells
from servers import KEY, Quota, gemini_quota, model_server

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("protocol", "number"), [("gemini", 2), ("openai", 3)])
def test_a_whole_lesson_through_a_real_client(protocol, number, monkeypatch):
    waits = []  # Time passes only when the client waits, and then at once.

    async def wait(seconds):
        waits.append(seconds)

    monkeypatch.setattr(hosted, "sleep", wait)
    quota = Quota(5, lambda: sum(waits))
    with model_server(protocol, monkeypatch, quota=quota):
        cells = run_cells(cell.source for cell in code_cells(lesson(number)))
    output = printed(*cells)
    assert "a real model" in output and "42 input tokens" in output and KEY not in str(cells)
    assert not any(sign in output for sign in (OTHER_WAY, "ModelError", "The model failed"))
    assert quota.refused == (len(quota.admitted) - 1) // 5 > 0


def team_on_the_server():
    """A cell that builds a desk on the model server which is running now."""
    settings = {k: v for k, v in os.environ.items() if k.startswith(("ADK_", "GOOGLE_"))}
    return f"""import os
os.environ.update({settings}, NO_PROXY="127.0.0.1")
from google.adk.agents import LlmAgent
from adk_lessons import Conversation, playground, setup
from travel import find_trains
setup()
child = LlmAgent(name="transport", description="Finds trains.", tools=[find_trains])
desk = LlmAgent(name="desk", sub_agents=[child])"""


def test_a_wait_is_on_the_screen_and_stop_ends_it(lab, browser, monkeypatch):
    with model_server("gemini", monkeypatch) as server:
        team = team_on_the_server()
        say = 'await Conversation(desk).say("A train to Kyoto")'
        server.faults = [None, None, gemini_quota("Minute", 150)]
        with lab.open(browser, lab.write("quota.ipynb", team, say), height=768) as page:
            command(page, "notebook:run-all-cells")
            line = page.get_by_text("The rate limit is reached. Trying again in 151 s.")
            expect(line).to_be_in_viewport(timeout=90_000)
            page.locator('[data-command="notebook:interrupt-kernel"]').first.click()
            expect(page.get_by_text("The run was interrupted")).to_be_visible()
    assert len(server.seen) == 3


def test_the_playground_shows_a_wait_too_and_reset_ends_it(lab, browser, monkeypatch):
    with model_server("gemini", monkeypatch) as server:
        name = lab.write("box.ipynb", team_on_the_server(), "playground(lambda _: desk)")
        server.faults = [None, gemini_quota("Minute", 150)]
        with lab.open(browser, name, height=768) as page:
            run_all(page)
            box = page.get_by_placeholder("Type a message")
            box.fill("A train to Kyoto")
            box.press("Enter")
            line = page.get_by_text("The rate limit is reached. Trying again in 151 s.")
            expect(line).to_be_in_viewport(timeout=90_000)
            page.get_by_role("button", name="Reset").click()
            expect(line).to_have_count(0)
    assert len(server.seen) == 2
