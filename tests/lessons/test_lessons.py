"""The lessons, beyond what nbval compares."""

import json
import os
import re
import shutil
import subprocess
import sys

import nbformat
import pytest
from google.adk.agents import LlmAgent, RunConfig
from google.adk.agents.invocation_context import LlmCallsLimitExceededError
from google.adk.runners import InMemoryRunner
from google.adk.tools import AgentTool
from google.adk.workflow import NodeTimeoutError
from google.genai import types

import travel
from adk_lessons import team_map
from adk_lessons.checks import EXERCISES
from adk_lessons.course.copies import LESSONS, lesson, lessons
from anatomy import anatomy
from lesson_runs import (
    OTHER_WAY,
    WITHOUT_EXERCISES,
    code_cells,
    exercise_in,
    notebook_shell,
    printed,
    read,
    run_cells,
    source_of,
)
from regenerate import IMAGES, pair_in
from servers import KEY, model_server
from teams import ROOT, agent, ask, lookup

each_lesson = pytest.mark.parametrize("path", lessons(), ids=lambda path: path.stem)


# What the capstone says that its playground will show.
WALKING_AWAY = """for how in ("sub_agents", "AgentTool", "single_turn", "task"):
    chat = Conversation(planner_with_booking_as(how))
    for message in ("Book a room in Osaka", "What is the weather in Kyoto?"):
        await chat.say(message, draw=False)
    if how == "task":
        assert chat.trace.of_kind("message")[-1].receiver == "booking" and chat.trace.gave_up
    else:
        assert chat.trace.speaker == "destination", how"""


@pytest.mark.slow
@each_lesson
def test_starters_fail_solutions_pass_and_every_cell_runs_twice(path):
    cells, starters, solutions = [], [], []
    with notebook_shell() as shell:
        for cell in code_cells(path):
            cells += [shell.run(cell.source) for _ in range(2)]
            if exercise := exercise_in(cell):
                source = (LESSONS / "solutions" / f"{exercise[1]}.py").read_text(encoding="utf-8")
                starters += cells[-2:]
                solutions += [shell.run(source + exercise[0]) for _ in range(2)]
        if path == lesson(8):
            shell.run(WALKING_AWAY)
    assert bool(starters) == (path.name[:2] not in WITHOUT_EXERCISES)
    assert all("✗ Not yet." in printed(cell) for cell in starters)
    assert all("✓ Passed." in printed(cell) for cell in solutions), printed(*solutions)
    assert OTHER_WAY not in printed(*cells)
    assert not [o for cell in cells + solutions for o in cell.outputs if o.get("name") == "stderr"]


def test_every_exercise_has_one_solution():
    found = (exercise_in(cell) for path in lessons() for cell in read(path).cells)
    used = sorted(exercise[1] for exercise in found if exercise)
    assert len(set(used)) == len(used) and set(used) <= set(EXERCISES)
    assert sorted(EXERCISES) == sorted(path.stem for path in (LESSONS / "solutions").glob("*.py"))


def test_the_prose_follows_from_the_revealed_answers():
    """The text after each prediction assumes these; regenerating must not change them unseen."""
    revealed = [re.findall(r"The answer is: (.*)\.", printed(*read(p).cells)) for p in lessons()]
    assert revealed == [
        [],
        ["yes"],
        ["transport", "desk"],
        ["no"],
        ["no"],
        ["neither", "sub-agents"],
        ["hotels", "no"],
        [],
        ["neither"],
        ["transport's answer", "desk"],
        ["yes"],
        ["no", "the caller"],
        [
            *("find_book's", "refunds", "shop", "shop", "shop, orders"),
            *("yes", "orders", "stock", "no", "yes"),
        ],
    ]


@each_lesson
def test_each_prediction_has_a_name_of_its_own(path):
    source = "\n".join(cell.source for cell in read(path).cells)
    asked = re.findall(r"(\w+) = predict\(", source)
    assert len(set(asked)) == len(asked) and re.findall(r"(\w+)\.reveal\(", source) == asked


def run_with(number, changes, last, again=()):
    """A lesson's code as a learner has edited it, up to the cell whose id is `last`."""
    ids = [cell.id for cell in code_cells(lesson(number))]
    sources = [source_of(number, each) for each in [*ids[: ids.index(last) + 1], *again]]
    for old, new in changes.items():
        assert old in "".join(sources)
        sources = [source.replace(old, new) for source in sources]
    return run_cells(sources)


TRAIN, TIMETABLE = "Find me a train to Kyoto.", "Show me the whole timetable."
COUNT = "How many departures are in the timetable for Kyoto?"
UNKNOWN = "When does the next shinkansen leave for Hiroshima?"


@pytest.mark.parametrize(
    ("number", "changes", "last"),
    [
        (1, {TRAIN: UNKNOWN}, "reveal"),
        (2, {TRAIN: UNKNOWN}, "reveal-reply"),
        (2, {TRAIN: UNKNOWN}, "reveal-next"),
        (3, {TIMETABLE: UNKNOWN}, "reveal"),
        (3, {TIMETABLE: "Thanks!"}, "reveal"),
        (3, {COUNT: UNKNOWN}, "sessions"),
        (3, {TRAIN: UNKNOWN}, "summary"),
        (4, {TRAIN: UNKNOWN}, "reveal"),
        (5, {COUNT: "When is the first train to Kyoto?"}, "18d35482"),
    ],
)
def test_a_learners_own_words_earn_no_false_verdict(number, changes, last):
    said = printed(run_with(number, changes, last)[-1])
    assert OTHER_WAY in said or "nothing is judged" in said.lower()


@pytest.mark.parametrize(
    ("number", "second_message", "last", "answer"),
    [
        (2, "What else does this office offer?", "reveal-reply", "transport"),
        (3, "Find me a train to Osaka.", "reveal", "no"),
    ],
)
def test_another_second_message_keeps_the_answer(number, second_message, last, answer):
    said = printed(run_with(number, {TIMETABLE: second_message}, last)[-1])
    assert f"The answer is: {answer}." in said


def test_cells_that_are_run_out_of_order_keep_their_verdicts():
    cells = run_with(2, {}, "descriptions-run", ["reveal-next", "reveal-reply"])
    assert "The answer is: desk." in printed(cells[-2])
    assert "The answer is: transport." in printed(cells[-1])


def test_the_quiz_names_the_lesson_for_each_miss():
    choose = "\nq1._choice.index, q2._choice.index = 0, 0\nq2.reveal("
    changes = {"\nq2.reveal(": choose, "q3.reveal(": 'q3._choice.value = "shop"\nq3.reveal('}
    score = run_with(12, changes, "e24fee4d")[-1].outputs[0].data["text/markdown"]
    assert "1 of 5 right" in score and "Question 3" not in score
    assert "1 was not answered" in score and "2 was missed. Reread [02 · Sub-agents](02_" in score


async def test_lesson_11s_callback_does_not_swallow_the_limit_on_calls():
    names = {"NodeTimeoutError": NodeTimeoutError}
    exec(source_of(11, "b81f3317").partition("CATCH")[0], names)
    kid = agent("kid", *[("lookup", {})] * 9, tools=[lookup])
    boss = agent("boss", ask("kid"), "ok", tools=[AgentTool(kid)])
    boss.on_tool_error_callback = names["own_up"]
    runner = InMemoryRunner(boss)
    with pytest.raises(LlmCallsLimitExceededError):
        await runner.run_debug("Go.", run_config=RunConfig(max_llm_calls=3), quiet=True)


async def test_lesson_00s_picture_draws_no_tool_that_did_not_run():
    exec(source_of(0, "67b65fed"), names := {})
    for city, has_run in [("Kyoto", True), ("Atlantis", False)]:
        drawn = (await anatomy(names["desk"], f"What is the weather? city: {city}")).mermaid
        assert ("runs get_weather" in drawn) == ("STATE" in drawn) == has_run


def test_lesson_00s_script_runs_as_a_file(tmp_path, monkeypatch):
    source = "import asyncio\n" + source_of(0, "67b65fed", "efa0938c")
    source = source.replace("await main()", "asyncio.run(main())")
    with model_server("gemini", monkeypatch) as server:
        printed = subprocess.check_output([sys.executable, "-c", source], cwd=tmp_path, text=True)
    assert "adk_lessons" not in source and printed == "desk: The forecast is sunny.\n"
    assert len(server.seen) == 2 and LlmAgent.DEFAULT_MODEL in server.seen[0][0]


def test_adk_run_shows_the_answer_of_lesson_09s_workflow_and_no_bare_output(tmp_path):
    source = source_of(9, "9a3a6298", "3902385d", "cf5f56a1")
    source = re.sub(r"^\w+ = await .*", "", source, flags=re.M)
    (tmp_path / "trip").mkdir()
    source += "\nroot_agent = sequence(transport())"
    (tmp_path / "trip" / "agent.py").write_text(source, encoding="utf-8")
    command = [
        sys.executable,
        "-m",
        "google.adk.cli",
        "run",
        "trip",
        "A train and a hotel in Kyoto.",
    ]
    env = os.environ | {"PYTHONPATH": str(LESSONS), "HOME": str(tmp_path)}
    said = subprocess.check_output(command, cwd=tmp_path, env=env, text=True, input="")
    assert re.search(r"\[trip\]: There are 3 trains.*Maple Inn", said)
    assert "[trip]: A train" not in said  # What keep_trains returned.


@each_lesson
def test_saved_lesson(path):
    notebook, text = read(path), path.read_text(encoding="utf-8")
    code = [cell for cell in notebook.cells if cell.cell_type == "code" and cell.source]
    # nbval skips the comparison for a cell that was not run, or that is marked.
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert not re.search(r'nbval|sys\.path|pip install|"stderr"|widget-view', text, re.I)
    assert OTHER_WAY not in text and "Nothing is judged" not in text
    assert not re.search(r"\d warnings? in ", text)  # pytest's count, which nbval passes over.
    assert "Overwriting" not in printed(*code)  # It ran among an earlier run's files.
    for data in (output.get("data", {}) for cell in code for output in cell.outputs):
        assert ("text/vnd.mermaid" in data) == ("image/svg+xml" in data)
    for cell in notebook.cells:
        for link, anchor in re.findall(r"\]\(([\w/-]+\.\w+)(?:#(.*?))?\)", cell.source):
            target = (LESSONS / link).read_text(encoding="utf-8")
            assert not anchor or f"# {anchor.replace('-', ' ')}\n" in target


def test_the_readmes_diagrams_are_lesson_03s():
    (cell,) = (cell for cell in read(lesson(3)).cells if "readme" in cell.metadata.get("tags", ()))
    assert pair_in(cell) == {path.name: path.read_bytes() for path in IMAGES.iterdir()}


@pytest.mark.slow
def test_nbval_fails_when_a_diagram_changes(tmp_path):
    notebook = read(lesson(2))
    last = next(i for i, cell in enumerate(notebook.cells) if cell.id == "picture")
    notebook.cells = notebook.cells[: last + 1]
    # The same length, so that the Mermaid text is the only output that differs.
    notebook.cells[last].source = notebook.cells[last].source.replace("Find me", "FIND ME")
    nbformat.write(notebook, tmp_path / "changed.ipynb")
    (tmp_path / "tests").mkdir()
    for name in ("pyproject.toml", "conftest.py", "tests/nbval.cfg"):
        shutil.copy(ROOT / name, tmp_path / name)
    for name in ("travel.py", "checks.py"):
        shutil.copy(LESSONS / name, tmp_path)
    command = [sys.executable, "-m", "pytest", "changed.ipynb"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert "1 failed, 5 passed" in done.stdout and "mismatch 'text/vnd.mermaid'" in done.stdout


# Cells that only measure sizes, counts or order, and so must not spend a learner's quota.
MEASURING = {"slider", "sessions", "summary", "25f83561", "96c5c4af"}
MEASURING |= {"9718729f", "373ecbb4", "56db3535"}
NEVER_REAL, CLAIMS_A_ROUTE = ("10", "11", "12"), ("05", "06", "09")


@pytest.mark.slow
@each_lesson
def test_a_real_model_that_never_delegates_raises_nothing_and_earns_no_tick(path, monkeypatch):
    number, cells, asking = path.name[:2], [], set()
    server = model_server("gemini", monkeypatch, lambda _: [types.Part(text="I know all.")])
    with server as server, notebook_shell() as shell:
        for cell in code_cells(path):
            cells.append(shell.run(cell.source))
            if server.seen:
                asking.add(cell.id)
            server.seen.clear()
    assert bool(asking) == (number not in NEVER_REAL) and KEY not in json.dumps(cells)
    assert not asking & MEASURING
    assert (OTHER_WAY in printed(*cells)) == (number in CLAIMS_A_ROUTE)
    assert "✓ Passed." not in printed(*cells)


def test_each_measuring_cell_is_in_a_lesson():
    assert {cell.id for path in lessons() for cell in code_cells(path)} >= MEASURING


def test_the_map_finds_two_of_the_six_faulty_teams():
    """What lesson 07 says of them."""
    names = {"LlmAgent": LlmAgent, "AgentTool": AgentTool, **vars(travel)}
    warnings = []
    for cell in filter(exercise_in, read(lesson(7)).cells):
        exec(cell.source.partition("await check")[0], names)
        warnings.append(team_map(names["my_team"]()).warnings)
    assert list(map(len, warnings)) == [1, 0, 0, 0, 0, 1]
