"""The lessons, beyond what nbval compares."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from google.genai import types

from adk_lessons.checks import EXERCISES
from adk_lessons.course.copies import LESSONS, lesson, lessons
from claims import revealed_answers, run_with
from lesson_runs import (
    OTHER_WAY,
    WITHOUT_EXERCISES,
    code_cells,
    exercise_in,
    notebook_shell,
    printed,
    read,
)
from regenerate import IMAGES, pair_in
from servers import KEY, model_server
from teams import ROOT

each_lesson = pytest.mark.parametrize("path", lessons(), ids=lambda path: path.stem)


@pytest.mark.slow
@each_lesson
def test_starters_fail_solutions_pass_and_every_cell_runs_twice(path):
    cells, starters, solutions = [], [], []
    with notebook_shell() as shell:
        for cell in code_cells(path):
            cells += [shell.run(cell.source) for _ in range(2)]
            if exercise := exercise_in(cell):
                source = (LESSONS / EXERCISES[exercise[1]].solution).read_text(encoding="utf-8")
                if path == lesson(8):  # Its solution is a file, and not a cell.
                    Path("my_planner/agent.py").write_text(source, encoding="utf-8")
                    source = ""
                starters += cells[-2:]
                solutions += [shell.run(source + exercise[0]) for _ in range(2)]
    assert bool(starters) == (path.name[:2] not in WITHOUT_EXERCISES)
    assert all("✗ Not yet." in printed(cell) for cell in starters)
    assert all("✓ Passed." in printed(cell) for cell in solutions), printed(*solutions)
    assert OTHER_WAY not in printed(*cells)
    assert not [o for cell in cells + solutions for o in cell.outputs if o.get("name") == "stderr"]


def test_every_exercise_has_one_solution():
    found = (exercise_in(cell) for path in lessons() for cell in read(path).cells)
    used = sorted(exercise[1] for exercise in found if exercise)
    assert len(set(used)) == len(used) and set(used) <= set(EXERCISES)
    files = {LESSONS / exercise.solution for exercise in EXERCISES.values()}
    assert files == {*LESSONS.glob("solutions/*.py"), LESSONS / "supplied_planner" / "agent.py"}


def test_the_prose_follows_from_the_revealed_answers():
    revealed = [revealed_answers(number) for number in (1, 2, 3, 4)]
    assert revealed == [["yes"], ["transport", "desk"], ["no"], ["no"]]


@each_lesson
def test_each_prediction_has_a_name_of_its_own(path):
    source = "\n".join(cell.source for cell in read(path).cells)
    asked = re.findall(r"(\w+) = predict\(", source)
    assert len(set(asked)) == len(asked) and re.findall(r"(\w+)\.reveal\(", source) == asked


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
            if link == "my_planner/agent.py":  # The lesson creates it.
                continue
            target = (LESSONS / link).read_text(encoding="utf-8")
            headings = re.findall(r"^#+ (.*)", target, re.M)
            assert not anchor or anchor in [heading.replace(" ", "-") for heading in headings]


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


NEVER_REAL = ("08", "10", "11", "12")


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
    assert ("Model: the offline model" in printed(cells[0])) == (number in NEVER_REAL)
    # A cell that only measures sizes, counts or order must not spend a learner's quota.
    measuring = {
        cell.id for cell in code_cells(path) if "measures" in cell.metadata.get("tags", ())
    }
    assert not asking & measuring and OTHER_WAY not in printed(*cells)
    assert "✓ Passed." not in printed(*cells)
