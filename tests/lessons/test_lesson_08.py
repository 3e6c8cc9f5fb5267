"""The capstone: the check of a learner's agent.py, and what the lesson says."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from google.adk.agents import LlmAgent

from adk_lessons import Conversation
from adk_lessons.course.copies import LESSONS, copy_lessons, lesson
from claims import authors
from lesson_runs import code_cells, notebook_shell, printed, read, source_of
from servers import model_server
from travel import book_room, find_sights

SUPPLIED = (LESSONS / "supplied_planner" / "agent.py").read_text(encoding="utf-8")
REQUIREMENTS = re.findall(r"^\| \*\*(.*?)\*\* \|", source_of(8, "brief"), re.M)
TRANSPORT_TOOL = "    tools=[AgentTool(agent=transport)],\n"
CHILDREN = "[destination, booking]"
PRICE = '''def get_bicycle_price(days: int) -> dict[str, str]:
    """Get the price of renting a bicycle for a number of days."""
    return {"price": f"{1500 * days} yen"}'''
TASK = '    mode="task",\n'


def edited(*changes):
    source = SUPPLIED
    for old, new in changes:
        assert old in source
        source = source.replace(old, new)
    return source


def with_the_tool(source):
    return edited((PRICE, source), ("get_bicycle_price", re.search(r"def (\w+)", source)[1]))


TRANSPORT_AS_A_SUB_AGENT = (TRANSPORT_TOOL, ""), (CHILDREN, "[destination, booking, transport]")
RIGHT = {
    "supplied": SUPPLIED,
    "single_turn": edited(
        *TRANSPORT_AS_A_SUB_AGENT, ('name="transport",', 'name="rail", mode="single_turn",')
    ),
    "the root books": edited(
        (CHILDREN, "[destination]"),
        (TRANSPORT_TOOL, "    tools=[AgentTool(transport), book_room],\n"),
    ),
    "the root advises": edited(
        (CHILDREN, "[booking]"),
        (TRANSPORT_TOOL, "    tools=[AgentTool(transport), find_sights, get_weather],\n"),
    ),
    "an inherited model": edited(('"destination",\n    model=MODEL,', '"destination",')),
    "bicycles at the root": edited(
        (", get_bicycle_price]", "]"), ("transport)]", "transport), get_bicycle_price]")
    ),
    "bicycles in the task": edited(
        (", get_bicycle_price]", "]"), ("[book_room]", "[book_room, get_bicycle_price]")
    ),
    "a bare number": with_the_tool("def bike_cost(n: int): return n * 1500.0"),
    "a comma": with_the_tool('def rent(city: str, days: int): return f"¥{days * 1500:,}"'),
    "a default rate": with_the_tool("def rent(days: int, rate: int = 1500): return days * rate"),
    "async": with_the_tool('async def rent(days: float): return {"days": days, "yen": days*1500}'),
    "a BOM and CRLF": "\ufeff" + SUPPLIED.replace("\n", "\r\n"),
}
# Each with the requirements that it fails, and a part of each reason.
WRONG = {
    "transport as a sub-agent": (
        edited(*TRANSPORT_AS_A_SUB_AGENT),
        {"Timetable": "also received it"},
    ),
    "booking as a sub-agent": (
        edited((TASK, "")),
        {"Final reply": "planner should have given the last reply, but booking did"},
    ),
    "booking as single_turn": (
        edited((TASK, '    mode="single_turn",\n')),
        {"Booking": "booking did not receive the city", "Final reply": "No room was booked"},
    ),
    "destination as an AgentTool": (
        edited((CHILDREN, "[booking]"), ("transport)]", "transport), AgentTool(destination)]")),
        {"Follow-up": "destination did not receive the city"},
    ),
    "no rerun_on_resume": (
        edited(("rerun_on_resume=True,", "")),
        {"Any order": "Give planner rerun_on_resume=True"},
    ),
    "no rerun_on_resume, after the bicycle": (
        edited(
            ("rerun_on_resume=True,", ""),
            ("[find_sights, get_weather]", "[get_bicycle_price]"),
            (", get_bicycle_price]", "]"),
            ("transport)]", "transport), find_sights, get_weather]"),
        ),
        {"Any order": "Give planner rerun_on_resume=True"},
    ),
    "an unknown model": (
        edited(('"transport",\n    model=MODEL,', '"transport", model="MODEL",')),
        {"Model": 'transport has the model "MODEL"'},
    ),
    "a tool with no result": (
        edited(('return {"price"', '{"price"')),
        {"Bicycle": "returned null"},
    ),
    "no description": (
        edited(('description="Books rooms.",', "")),
        {"Descriptions": "Write a description for booking."},
    ),
    "an AgentTool with no model": (
        edited(('"transport",\n    model=MODEL,', '"transport",')),
        {"Model": "transport has no model="},
    ),
    "current_model": (edited(("OfflineModel", "current_model")), {"Model": "uses current_model()"}),
    "two subjects": (
        edited(("[book_room]", "[book_room, find_trains]")),
        {"Tools": "booking has the tools of"},
    ),
    "a missing tool": (edited(("[find_trains, ", "[")), {"Tools": "has find_trains yet."}),
    "an unused tool": (edited((", get_bicycle_price]", "]")), {"Bicycle": "No agent has a tool"}),
    "a fixed price": (edited(("1500 * days", "4500")), {"Bicycle": "the price 10500"}),
    "a wrong price": (edited(("1500 * days", "15000 * days")), {"Bicycle": "(days=3) returned"}),
    "a tool that raises": (
        edited(("1500 * days", "rate * days")),
        {"Bicycle": "The run stopped. NameError", "Any order": "The run stopped. NameError"},
    ),
    "no booking yet": (
        edited((CHILDREN, "[destination]")),
        {
            "Tools": "has book_room",
            "Booking": "has book_room yet.",
            "Final reply": "The same reason",
            "Any order": "has book_room yet.",
        },
    ),
}


@pytest.fixture
def shell():
    with notebook_shell() as shell:
        shell.run(source_of(8, "setup", "create"))
        yield shell


def write(source):
    Path("my_planner/agent.py").write_bytes(source.encode())


def verdict_on(shell, source):
    write(source)
    return shell.run(source_of(8, "exercise")).outputs[0].data["text/plain"]


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_design_gets_a_tick_for_each_requirement(shell, name):
    first, *lines = verdict_on(shell, RIGHT[name]).splitlines()
    assert first.startswith("✓ Passed.") and lines == [f"✓ {each}" for each in REQUIREMENTS], lines


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_design_fails_only_what_it_breaks(shell, name):
    source, expected = WRONG[name]
    verdict = verdict_on(shell, source)
    faults = dict(re.findall(r"^✗ (\w[\w -]*): (.*?)(?=^[✓✗]|\Z)", verdict, re.M | re.S))
    assert verdict.startswith("✗ Not yet.") and faults.keys() == expected.keys(), verdict
    assert all(expected[name] in why for name, why in faults.items()), verdict
    assert verdict.count("✓") == len(REQUIREMENTS) - len(faults)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("\n", "is empty"),
        ("x = 1\nroot_agent = LlmAgent(\n", "line 2\nSyntaxError"),
        ("root_agent = LlmAgent(name='a')", "line 1\nNameError"),
        (edited(("root_agent =", "planner =")), "a variable named root_agent"),
        (edited(("    rerun_on", "    rerun_after")), "rerun_after_resume"),
        ("from .travel import book_room", "travel.py"),
        ("raise SystemExit(1)", "Cannot load"),
    ],
)
def test_a_file_that_does_not_load_gets_its_cause(shell, source, words):
    verdict = verdict_on(shell, source)
    assert verdict.startswith("✗ Not yet.") and words in verdict, verdict


def test_a_missing_tool_is_not_blamed_on_the_learners_own(shell):
    assert "bicycle_price" not in verdict_on(shell, WRONG["no booking yet"][0])


def test_the_answers_that_the_lesson_names_are_those_of_its_run(shell):
    said = printed(shell.run(source_of(8, "load", "runner")))
    for answer in ("56", "4500", "KYO-2N"):
        assert answer in said and answer in source_of(8, "descriptions-text")


def test_the_first_hint_is_a_file_that_loads(shell):
    start = re.search(r"```python\n(.*?)```", source_of(8, "hints"), re.S)[1]
    assert "meets 2 of the 9" in verdict_on(shell, start)


def test_each_hint_is_closed_and_apart():
    assert re.findall(r"</?details[^>]*>", source_of(8, "hints")) == ["<details>", "</details>"] * 6


def test_the_check_sees_each_edit(shell):
    assert "✗ Timetable" in verdict_on(shell, edited(*TRANSPORT_AS_A_SUB_AGENT))
    assert "✓ Passed." in verdict_on(shell, SUPPLIED)


def test_running_the_lesson_again_uses_and_keeps_the_learners_file(shell):
    mine = edited(('name="planner"', 'name="mine"'))
    write(mine)
    cells = {cell.id: shell.run(cell.source) for cell in code_cells(lesson(8))}
    copy_lessons(Path.cwd())
    assert "has your work" in printed(cells["create"]) and "gives up" not in printed(
        *cells.values()
    )
    assert authors(printed(cells["runner"])) == [
        *("destination", "destination", "mine", "mine", "booking", "mine")
    ]
    assert Path("my_planner/agent.py").read_text(encoding="utf-8") == mine


def test_the_offline_model_chooses_by_description(shell):
    write(edited(("Advises on the sights and the weather in a city.", "Knows a lot.")))
    assert "gives up" in printed(shell.run(source_of(8, "load", "runner")))


def test_the_saved_lesson_shows_no_agents_code():
    assert "LlmAgent(" not in printed(*read(lesson(8)).cells)


@pytest.mark.slow
def test_one_line_puts_it_on_a_real_model_which_the_check_never_calls(shell, monkeypatch):
    line = re.search(r'^MODEL = ".*"', source_of(8, "terminal"), re.M)[0]
    source = edited(("MODEL = OfflineModel()", line), ("from adk_lessons import OfflineModel", ""))
    with model_server("gemini", monkeypatch) as server:
        assert "✓ Passed." in verdict_on(shell, source) and server.seen == []
        env = os.environ | {"HOME": os.getcwd()}
        Path(".env").write_text(f"GOOGLE_API_KEY={env.pop('GOOGLE_API_KEY')}", encoding="utf-8")
        command = [sys.executable, "-P", "-m", "google.adk.cli", "run", "my_planner", "Hello"]
        said = subprocess.check_output(command, env=env, text=True, input="")
    assert "[planner]: " in said and "gemini-3.5-flash" in server.seen[0][0]


@pytest.mark.parametrize("can_rerun", [True, False])
async def test_a_task_after_a_transfer_needs_rerun_on_resume(can_rerun):
    destination = LlmAgent(name="destination", tools=[find_sights])
    booking = LlmAgent(name="booking", mode="task", tools=[book_room])
    root = LlmAgent(name="planner", sub_agents=[destination, booking], rerun_on_resume=can_rerun)
    await (direct := Conversation(root)).say("Book a room in Kyoto.", to="book_room")
    assert direct.trace.speaker == "booking"

    await (chat := Conversation(root)).say("Sights in Kyoto?", to="find_sights")
    if can_rerun:
        await chat.say("Book a room in Kyoto.", to="book_room")
        assert chat.trace.speaker == "booking"
    else:
        with pytest.raises(ValueError, match="rerun_on_resume=False"):
            await chat.say("Book a room in Kyoto.", to="book_room")
