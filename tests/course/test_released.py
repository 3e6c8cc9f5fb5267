"""What a learner got from a release keeps working. Its files come from git's history."""

import io
import json
import re
import shutil
import subprocess
import sys
import zipfile
from importlib import import_module

import pytest

import adk_lessons
import helpers
from adk_lessons.course.copies import RECORD, copy_lessons, lessons, outdated_modules
from lesson_runs import (
    OTHER_WAY,
    WITHOUT_EXERCISES,
    code_cells,
    exercise_in,
    notebook_shell,
    printed,
    run_cells,
)
from teams import ROOT, skip_unless_ci

pytestmark = pytest.mark.slow
RELEASES = {  # With the numbers of their lessons.
    "f285386": range(1, 9),
    "50a5a95": range(1, 12),
    "ea6319b": range(13),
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
    cells, starters, solutions = [], [], []
    with notebook_shell(folder) as shell:
        for cell in code_cells(path):
            cells.append(shell.run(cell.source))
            if exercise := exercise_in(cell):
                old_check = "import old_checks\n" + exercise[0].replace(
                    "check(", "old_checks.check("
                )
                solution = first_copy / "solutions" / f"{exercise[1]}.py"
                starters += [cells[-1], shell.run(old_check)]
                solved = solution.read_text(encoding="utf-8") + exercise[0]
                solutions += [shell.run(solved), shell.run(old_check)]
    assert bool(starters) == (path.name[:2] not in WITHOUT_EXERCISES)
    assert all("✗ Not yet." in printed(cell) for cell in starters)
    assert all("✓ Passed." in printed(cell) for cell in solutions), printed(*solutions)
    assert OTHER_WAY not in printed(*cells)


@each_release
def test_an_untouched_folder_becomes_a_new_one(folder, tmp_path):
    assert copy_lessons(folder).kept == []
    names = copy_lessons(new := tmp_path / "new").copied
    assert names and all((folder / n).read_bytes() == (new / n).read_bytes() for n in names)
    assert json.loads((folder / RECORD).read_bytes()) == json.loads((new / RECORD).read_bytes())


@each_release
def test_every_new_lesson_says_what_to_do_about_edited_old_modules(folder):
    edit(folder / "checks.py")
    edit(folder / "travel.py")
    copy_lessons(folder)
    assert "checks.py" in outdated_modules(folder)
    firsts = run_cells([code_cells(path)[0].source for path in lessons()], folder)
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


def test_every_module_of_ea6319b_is_the_kits_under_its_old_name(copies):
    source = copies["ea6319b"].parent
    paths = sorted(path.relative_to(source) for path in (source / "helpers").rglob("*.py"))
    names = [".".join(path.with_suffix("").parts).removesuffix(".__init__") for path in paths]
    names.remove("helpers")
    names.remove("helpers.models.leaks")  # No doc or lesson named it. models/guard.py does its job.
    assert len(names) > 80
    for name in names:
        assert import_module(name) is import_module(name.replace("helpers", "adk_lessons", 1))
    with pytest.raises(ModuleNotFoundError, match="helpers.tracing.nothing"):
        import_module("helpers.tracing.nothing")


def test_a_star_import_from_helpers_gives_every_released_name():
    exec("from helpers import *", names := {})
    assert all(names[name] is getattr(adk_lessons, name) for name in adk_lessons.__all__)
    assert {"Tracer", "talk"} <= names.keys() & set(dir(helpers))


def test_the_old_command_beside_folders_that_an_upgrade_has_emptied(tmp_path):
    shutil.copytree(ROOT / "helpers", tmp_path / "helpers")
    (tmp_path / "helpers" / "course" / "__pycache__").mkdir(parents=True)
    for program in (
        ["-m", "helpers.cli", "start", "--copy-only"],
        ["-c", "import helpers.course.copies"],
    ):
        subprocess.run([sys.executable, *program], cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "my-lessons" / RECORD).exists()


def test_a_projects_own_helpers_folder_with_no_init_file_is_still_found(tmp_path):
    (tmp_path / "helpers").mkdir()
    (tmp_path / "helpers" / "prices.py").write_text("FARE = 3", encoding="utf-8")
    program = "from helpers.prices import FARE; from helpers.steps import USER; print(FARE, USER)"
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path).split() == [
        b"3",
        b"user",
    ]
