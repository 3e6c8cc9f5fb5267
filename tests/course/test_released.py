"""What a learner got from a release keeps working. Its files come from git's history."""

import io
import json
import re
import shutil
import subprocess
import sys
import zipfile

import nbformat
import pytest
from nbclient import NotebookClient

from adk_lessons.course.copies import RECORD, copy_lessons, lessons, outdated_modules
from lesson_runs import OTHER_WAY, exercise_in, printed, read
from teams import ROOT, skip_unless_ci

pytestmark = pytest.mark.slow
RELEASES = {  # With the numbers of their lessons that have exercises.
    "f285386": range(1, 9),
    "50a5a95": range(1, 12),
    "ea6319b": range(1, 12),
}
each_release = pytest.mark.parametrize("release", RELEASES)


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    """For each release, a learner's folder that the released code itself has made."""
    folders = {}
    for release in RELEASES:
        source = tmp_path_factory.mktemp(release)
        command = ["git", "archive", "--format=zip", release, "helpers", "notebooks"]
        archive = subprocess.run(command, cwd=ROOT, capture_output=True)
        if archive.returncode:
            skip_unless_ci(f"This needs a clone whose history has {release}.")
        zipfile.ZipFile(io.BytesIO(archive.stdout)).extractall(source)
        start = [sys.executable, "-m", "helpers.cli", "start", "--copy-only"]
        subprocess.run(start, cwd=source, check=True, capture_output=True)
        folder = folders[release] = source / "my-lessons"
        assert (folder / "checks.py").read_bytes() == (source / "notebooks/checks.py").read_bytes()
    return folders


@pytest.fixture
def first_copy(copies, release):
    return copies[release]


@pytest.fixture
def folder(first_copy, tmp_path):
    return shutil.copytree(first_copy, tmp_path / "lessons")


def edit(path):
    path.write_bytes(path.read_bytes() + b"\n")


@pytest.mark.parametrize(
    ("release", "number"), [(name, n) for name, numbers in RELEASES.items() for n in numbers]
)
def test_a_released_lesson_runs_and_its_solutions_pass(folder, first_copy, number):
    """An edited lesson in an upgraded folder. Its own checks.py judges each exercise as well."""
    (path,) = folder.glob(f"{number:02}_*.ipynb")
    edit(path)
    assert copy_lessons(folder).unwritable == []
    shutil.copy(first_copy / "checks.py", folder / "old_checks.py")
    notebook, cells, starters, solutions = read(path), [], [], []
    for cell in notebook.cells:
        cells.append(cell)
        if exercise := exercise_in(cell):
            old_check = "import old_checks\n" + exercise[0].replace("check(", "old_checks.check(")
            solution = (first_copy / "solutions" / f"{exercise[1]}.py").read_text(encoding="utf-8")
            added = [old_check, solution + exercise[0], old_check]
            cells += map(nbformat.v4.new_code_cell, added)
            starters += cells[-4:-2]
            solutions += cells[-2:]
    notebook.cells = cells
    NotebookClient(notebook, timeout=120).execute(cwd=str(folder))
    assert starters and all("✗ Not yet." in printed(cell) for cell in starters)
    assert all("✓ Passed." in printed(cell) for cell in solutions), printed(*solutions)
    assert OTHER_WAY not in printed(*cells)


@each_release
def test_an_untouched_folder_becomes_a_new_one(folder, tmp_path):
    assert copy_lessons(folder).kept == []
    names = copy_lessons(new := tmp_path / "new").copied
    assert names and all((folder / n).read_bytes() == (new / n).read_bytes() for n in names)
    assert json.loads((folder / RECORD).read_bytes()) == json.loads((new / RECORD).read_bytes())


@pytest.mark.parametrize("release", ["f285386", "50a5a95"])
def test_every_new_lesson_says_what_to_do_about_edited_old_modules(folder):
    edit(folder / "checks.py")
    edit(folder / "travel.py")
    copy_lessons(folder)
    assert "checks.py" in outdated_modules(folder)
    firsts = [next(c for c in read(path).cells if c.cell_type == "code") for path in lessons()]
    NotebookClient(nbformat.v4.new_notebook(cells=firsts)).execute(cwd=str(folder))
    assert all("Your checks.py is an edited copy" in printed(cell) for cell in firsts)


@each_release
def test_what_a_release_defined_or_named_can_be_imported_from_there(first_copy):
    source = first_copy.parent
    index = (source / "helpers" / "__init__.py").read_text(encoding="utf-8")
    lines = [line.strip() for line in index.splitlines() if line.startswith("    from .")]
    lines = [line.replace("from .", "from helpers.") for line in lines]
    assert len(lines) >= 15
    for path in (source / "notebooks").glob("*.py"):
        lines += re.findall(r"^from helpers\S* import .*", path.read_text(encoding="utf-8"), re.M)
    lines += [line.replace("from helpers", "from adk_lessons") for line in lines]
    lines += ["from helpers.course.saving import before_save", "import helpers"]
    lines += ["assert helpers.trace.Trace is helpers.Trace is Trace"]
    lines += ["assert all(map(callable, [playground, predict, setup, slider]))"]
    subprocess.run([sys.executable, "-c", "\n".join(lines)], check=True)
