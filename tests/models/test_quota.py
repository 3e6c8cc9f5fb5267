"""The lessons at 15 requests a minute, and what a learner sees meanwhile."""

import json
import os
import shutil

import nbformat
import pytest
from nbclient import NotebookClient
from playwright.sync_api import expect

from helpers.course.copies import LESSONS, lessons
from lab import command, outputs, run_all
from lesson_runs import OTHER_WAY, printed, read
from regenerate import execute
from servers import Quota, gemini_quota, model_server

# Time passes only when the kernel waits, and then at once. The server reads it from a file.
QUICK_CLOCK = """
from helpers.models import progress

async def note(seconds):
    with open({path!r}, "a") as file:
        print(seconds, file=file)

progress.sleep = note
"""


@pytest.mark.parametrize("protocol", ["gemini", "openai"])
def test_the_first_three_lessons_finish(protocol, tmp_path, monkeypatch):
    (clock := tmp_path / "clock").touch()
    quota = Quota(15, lambda: sum(map(float, clock.read_text(encoding="utf-8").split())))
    with model_server(protocol, monkeypatch, quota=quota):
        for notebook in map(read, lessons()[:3]):
            notebook.cells.insert(0, nbformat.v4.new_code_cell(QUICK_CLOCK.format(path=str(clock))))
            execute(notebook)
            output = printed(*notebook.cells)
            assert "a real model" in output and OTHER_WAY not in output
            assert "ModelError" not in output and "The model failed" not in output
            assert "Model call 1 (" not in json.dumps(notebook)
    assert quota.refused == (len(quota.admitted) - 1) // 15 > 0


def test_cells_that_only_measure_call_no_real_model(monkeypatch):
    measuring = ["transferred = await talk(", "flooded =", "def summary(", "def note_model("]
    measuring += ["async def pause(", "CONVERSATIONS =", "logs = {}", "def measure(", "stored = {}"]
    calls = {}

    def note(cell, **_):
        calls.update({sign: len(server.seen) for sign in measuring if sign in cell.source})
        server.seen.clear()

    with model_server("gemini", monkeypatch) as server:
        for number in (3, 5, 6):
            folder = shutil.copytree(LESSONS, f"lesson{number}")
            NotebookClient(read(lessons()[number - 1]), on_cell_executed=note).execute(cwd=folder)
    assert calls == dict.fromkeys(measuring, 0)


def team_on_the_server():
    """A cell that builds a desk on the model server which is running now."""
    settings = {k: v for k, v in os.environ.items() if k.startswith(("ADK_", "GOOGLE_"))}
    return f"""import os
os.environ.update({settings}, NO_PROXY="127.0.0.1")
from google.adk.agents import LlmAgent
from helpers import Conversation, playground, setup
from travel import find_trains
setup()
child = LlmAgent(name="transport", description="Finds trains.", tools=[find_trains])
desk = LlmAgent(name="desk", sub_agents=[child])"""


def test_the_countdown_is_on_the_screen_and_stop_ends_it(lab, browser, monkeypatch):
    with model_server("gemini", monkeypatch) as server:
        team = team_on_the_server()
        say = 'await Conversation(desk).say("A train to Kyoto")'
        server.faults = [None, None, gemini_quota("Minute", 150)]
        with lab.open(browser, lab.write("quota.ipynb", team, say), height=768) as page:
            command(page, "notebook:run-all-cells")
            line = page.get_by_text("Model call 3 (transport): The rate limit is reached.")
            expect(line).to_be_in_viewport(timeout=90_000)
            expect(line).not_to_have_text(line.inner_text())
            assert line.inner_text().endswith("s. Stop (■) interrupts.")
            page.locator('[data-command="notebook:interrupt-kernel"]').first.click()
            expect(page.get_by_text("The run was interrupted")).to_be_visible()
            expect(line).to_have_count(0)
            assert "Trying again" not in json.dumps(outputs(page))
    assert len(server.seen) == 3


def test_the_playground_counts_down_too_and_reset_ends_it(lab, browser, monkeypatch):
    with model_server("gemini", monkeypatch) as server:
        name = lab.write("box.ipynb", team_on_the_server(), "playground(lambda _: desk)")
        server.faults = [None, gemini_quota("Minute", 150)]
        with lab.open(browser, name, height=768) as page:
            run_all(page)
            box = page.get_by_placeholder("Type a message")
            box.fill("A train to Kyoto")
            box.press("Enter")
            line = page.get_by_text("Model call 2 (transport): The rate limit is reached.")
            expect(line).to_be_in_viewport(timeout=90_000)
            expect(line).not_to_have_text(line.inner_text())
            assert line.inner_text().endswith("s. Reset starts again.")
            page.get_by_role("button", name="Reset").click()
            expect(line).to_have_count(0)
    assert len(server.seen) == 2
