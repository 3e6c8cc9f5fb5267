"""A build of the browser edition replaces an earlier one, and leaves the owner's files alone."""

import os
import subprocess
import sys

import pytest
from browser.site_folder import MARK, put_in_place

from teams import ROOT

OWNERS = [
    "CNAME",
    "python-setup.md",
    "python-workshop/slides.pdf",
    "python-0123456789/notes.txt",
    "files/my-exercise.ipynb",
    "read/mine.html",
]


def write(folder, names, text):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != MARK)
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in files}


def test_a_build_deletes_only_what_the_last_one_wrote(tmp_path):
    out = tmp_path / "out"
    put_in_place(write(tmp_path / "old", ["index.html", "files/a.py", "gone/b/c.js"], "old"), out)
    write(out, OWNERS, "mine")
    put_in_place(write(tmp_path / "new", ["index.html", "files/d.py"], "new"), out)
    assert contents(out) == contents(tmp_path / "new") | dict.fromkeys(OWNERS, "mine")
    assert not (out / "gone").exists()


def test_a_build_replaces_the_first_releases_which_left_no_list(tmp_path):
    python = ["bundle.zip", "bundle5.zip", "pyodide-lock.json", "python_stdlib.zip"]
    python += ["pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm"]
    old = [MARK, "index.html", "lab/course.js", *(f"python-dd1726ba36/{name}" for name in python)]
    out = write(write(tmp_path / "out", old, ""), OWNERS, "mine")
    put_in_place(write(tmp_path / "new", ["index.html"], "new"), out)
    assert contents(out) == {"index.html": "new"} | dict.fromkeys(OWNERS, "mine")


@pytest.mark.parametrize("mine", ["files/new.py", "files/new.py/notes.txt", "files"])
def test_a_build_does_not_take_a_name_that_the_owner_uses(tmp_path, mine):
    out = tmp_path / "out"
    put_in_place(write(tmp_path / "old", ["index.html"], "old"), out)
    write(out, [mine], "mine")
    with pytest.raises(SystemExit, match="Move or rename it"):
        put_in_place(write(tmp_path / "new", ["index.html", "files/new.py"], "new"), out)
    assert contents(out) == {"index.html": "old", mine: "mine"}


@pytest.mark.parametrize("problem", ["is not an earlier build", "needs Node.js"])
def test_a_build_that_cannot_start_says_why_and_touches_nothing(tmp_path, problem):
    (tmp_path / "mine.txt").touch()
    out = tmp_path if "earlier" in problem else tmp_path / "new"
    program = [sys.executable, ROOT / "scripts/browser/build_site.py", out]
    done = subprocess.run(program, env=os.environ | {"PATH": ""}, capture_output=True, text=True)
    assert done.returncode == 1 and problem in done.stderr and os.listdir(tmp_path) == ["mine.txt"]
