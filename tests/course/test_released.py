"""What a learner got from version 1.0 keeps working. Its files come from git's history."""

import io
import json
import shutil
import subprocess
import sys
import zipfile

import nbformat
import pytest
from nbclient import NotebookClient

from helpers.course.copies import RECORD, copy_lessons, lessons, outdated_modules
from lesson_runs import OTHER_WAY, exercise_in, printed, read
from teams import ROOT, skip_unless_ci

RELEASE = "f285386"


@pytest.fixture(scope="module")
def first_copy(tmp_path_factory):
    """A learner's folder, made by the released code itself."""
    source = tmp_path_factory.mktemp("released")
    command = ["git", "archive", "--format=zip", RELEASE, "helpers", "notebooks"]
    archive = subprocess.run(command, cwd=ROOT, capture_output=True)
    if archive.returncode:
        skip_unless_ci(f"This needs a clone whose history has {RELEASE}.")
    zipfile.ZipFile(io.BytesIO(archive.stdout)).extractall(source)
    start = [sys.executable, "-m", "helpers.cli", "start", "--copy-only"]
    subprocess.run(start, cwd=source, check=True, capture_output=True)
    folder = source / "my-lessons"
    assert (folder / "checks.py").read_bytes() == (source / "notebooks/checks.py").read_bytes()
    return folder


@pytest.fixture
def folder(first_copy, tmp_path):
    return shutil.copytree(first_copy, tmp_path / "lessons")


def edit(path):
    path.write_bytes(path.read_bytes() + b"\n")


@pytest.mark.parametrize("upgraded", [False, True], ids=["as copied", "with new checks"])
@pytest.mark.parametrize("number", range(1, 9))
def test_a_released_lesson_runs_and_its_solutions_pass(folder, first_copy, number, upgraded):
    (path,) = folder.glob(f"0{number}_*.ipynb")
    edit(path)
    if upgraded:
        assert "checks.py" in copy_lessons(folder).refreshed
    notebook, cells, starters, solutions = read(path), [], [], []
    for cell in notebook.cells:
        cells.append(cell)
        if exercise := exercise_in(cell):
            starters.append(cell)
            for home in (first_copy, folder)[: 1 + upgraded]:
                source = (home / "solutions" / f"{exercise[1]}.py").read_text(encoding="utf-8")
                solutions.append(nbformat.v4.new_code_cell(source + exercise[0]))
                cells.append(solutions[-1])
    notebook.cells = cells
    NotebookClient(notebook, timeout=120).execute(cwd=str(folder))
    assert starters and all("✗ Not yet." in printed(cell) for cell in starters)
    assert all("✓ Passed." in printed(cell) for cell in solutions), printed(*solutions)
    assert OTHER_WAY not in printed(*cells)


def test_an_untouched_folder_becomes_a_new_one(folder, tmp_path):
    assert copy_lessons(folder).kept == []
    names = copy_lessons(new := tmp_path / "new").copied
    assert names and all((folder / n).read_bytes() == (new / n).read_bytes() for n in names)
    assert json.loads((folder / RECORD).read_bytes()) == json.loads((new / RECORD).read_bytes())


def test_every_new_lesson_says_what_to_do_about_edited_old_modules(folder):
    edit(folder / "checks.py")
    edit(folder / "travel.py")
    copy_lessons(folder)
    assert "checks.py" in outdated_modules(folder)
    firsts = [next(c for c in read(path).cells if c.cell_type == "code") for path in lessons()]
    NotebookClient(nbformat.v4.new_notebook(cells=firsts)).execute(cwd=str(folder))
    assert all("Your checks.py is an edited copy" in printed(cell) for cell in firsts)


def test_public_names_can_be_imported_from_where_they_were_defined(first_copy):
    index = (first_copy.parent / "helpers" / "__init__.py").read_text(encoding="utf-8")
    lines = [line.strip() for line in index.splitlines() if line.startswith("    from .")]
    assert len(lines) == 15
    program = "\n".join(line.replace("from .", "from helpers.") for line in lines)
    program += "\nimport helpers\nassert helpers.trace.Trace is helpers.Trace is Trace"
    program += "\nassert all(map(callable, [playground, predict, setup, slider]))"
    subprocess.run([sys.executable, "-c", program], check=True)
