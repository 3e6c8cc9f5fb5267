"""A learner's folder: the first copy, and upgrades."""

import errno
import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import nbformat
import pytest

from adk_lessons import cli, setup
from adk_lessons.course import copies


@pytest.fixture
def home():
    """Unlike tmp_path, a folder that another user can be let into."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@pytest.fixture
def start(home, monkeypatch, capsys):
    monkeypatch.setattr(copies, "LESSONS", shutil.copytree(copies.LESSONS, home / "installed"))

    def run():
        assert cli.main(["start", "--copy-only", str(home / "私の lessons")]) == 0
        return capsys.readouterr().out

    run.folder = home / "私の lessons"
    return run


def test_start_copies_everything_with_outputs_cleared(start):
    start()
    for lesson in copies.lessons():
        copy = nbformat.read(start.folder / lesson.name, as_version=4)
        nbformat.validate(copy)
        assert not any(cell.get("outputs") for cell in copy.cells)
        assert [c.source for c in copy.cells] == [c.source for c in nbformat.read(lesson, 4).cells]
    assert (start.folder / "travel.py").exists() and (
        start.folder / "solutions/one_voice.py"
    ).exists()


def test_what_a_lesson_wrote_in_the_clone_is_not_handed_out(start):
    (copies.LESSONS / "my-diagram.md").write_text("From a run of the tests.", encoding="utf-8")
    start()
    assert {path.stem for path in start.folder.glob("*.md")} == {"decision-guide", "reference"}


def test_starting_again_keeps_edits_restores_deletions_and_reports_updates(start):
    start()
    edited, deleted = (start.folder / copies.lesson(n).name for n in (1, 2))
    edited.write_text("mine", encoding="utf-8")
    deleted.unlink()
    out = start()
    assert "1 file copied" in out and "differs" not in out and deleted.exists()

    original = copies.lesson(1)
    original.write_bytes(original.read_bytes().replace(b"Why delegate", b"Why?"))
    for _ in range(2):
        assert f"The installed {original.name} differs" in start()
    assert edited.read_text(encoding="utf-8") == "mine"
    edited.rename(start.folder / "old.ipynb")
    assert "differs" not in start() and b"Why?" in edited.read_bytes()


@pytest.mark.parametrize("record", ["", "[]", json.dumps({"travel.py": "0" * 64})])
def test_any_record_of_originals_is_survived(start, record):
    start()
    (start.folder / "travel.py").write_text("mine", encoding="utf-8")
    (start.folder / copies.RECORD).write_text(record, encoding="utf-8")
    assert "travel.py differs" in start()
    assert (start.folder / "travel.py").read_text(encoding="utf-8") == "mine"


def upgrade(*names):
    for name in names:
        with (copies.LESSONS / name).open("a", encoding="utf-8") as file:
            file.write("# Newer.\n")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_an_upgrade_refreshes_what_is_untouched_and_nothing_else(start, home, monkeypatch, capsys):
    start()
    mine = start.folder / "checks.py"
    mine.write_bytes(edited := mine.read_bytes() + b"\n")
    linked = start.folder / "solutions/one_voice.py"
    linked.symlink_to(linked.rename(home / "kept elsewhere.py"))
    monkeypatch.chdir(start.folder)
    setup()
    assert "checks.py" not in capsys.readouterr().out  # An edit alone is no fault.

    upgrade("checks.py", "travel.py", "solutions/one_voice.py")
    out = start()
    assert "1 that you had not changed" in out and "travel.py" not in out
    assert "checks.py differs" in out and "Newer lessons need it" in out
    assert b"Newer" in (start.folder / "travel.py").read_bytes()
    assert mine.read_bytes() == edited and b"Newer" not in linked.read_bytes()
    setup()
    assert "Your checks.py is an edited copy" in capsys.readouterr().out

    mine.rename(start.folder / "my_checks.py")
    upgrade("travel.py")
    assert "1 file copied, 1 that you had not changed" in start()
    setup()
    assert "checks.py" not in capsys.readouterr().out


@contextmanager
def read_only(home):
    folders = [home, *(path for path in home.rglob("*") if path.is_dir())]
    is_root = os.geteuid() == 0  # Who may write anywhere.
    for folder in folders:
        folder.chmod(0o555)
    if is_root:
        os.seteuid(65534)
    try:
        yield
    finally:
        if is_root:
            os.seteuid(0)
        for folder in folders:
            folder.chmod(0o755)


@pytest.mark.skipif(os.name == "nt", reason="A folder's mode does not stop writing on Windows.")
@pytest.mark.parametrize("upgraded", [False, True])
def test_a_complete_but_read_only_folder_starts(start, home, upgraded):
    start()
    (start.folder / copies.RECORD).chmod(0o444)
    upgrade(*["travel.py"] * upgraded)
    before = contents(start.folder)
    with read_only(home):
        assert ("Cannot write travel.py" in start()) == upgraded
        assert cli.main(["start", "--copy-only", str(home / "installed")]) == 0
        assert cli.main(["start", "--copy-only", str(start.folder / "solutions")]) == 1
    assert contents(start.folder) == before


def test_a_copy_that_fills_the_disk_fails_until_there_is_room(start, monkeypatch, capsys):
    write = copies.write_whole

    def write_three(path, content):
        if len(list(start.folder.iterdir())) >= 3:
            raise OSError(errno.ENOSPC, "No space left on device", str(path))
        write(path, content)

    monkeypatch.setattr(copies, "write_whole", write_three)
    for _ in range(2):
        assert cli.main(["start", "--copy-only", str(start.folder)]) == 1
        printed = capsys.readouterr()
        assert "The disk is full." in printed.err and not printed.out
    monkeypatch.setattr(copies, "write_whole", write)
    assert "differs" not in start() and (start.folder / "travel.py").exists()


def test_starts_at_once_all_succeed(tmp_path):
    script = """
import sys
from adk_lessons import cli
print(flush=True), input()
sys.exit(max(cli.main(["start", "--copy-only", f"{n}/lessons"]) for n in range(8)))"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": tmp_path}
    starts = [subprocess.Popen([sys.executable, "-c", script], **pipes) for _ in range(3)]
    for each in starts:
        each.stdout.readline()
    for each in starts:
        each.stdin.write(b"\n")
        each.stdin.flush()
    assert not any(b"differs" in each.communicate()[0] or each.returncode for each in starts)
    copies.copy_lessons(tmp_path / "alone")
    alone = sorted(contents(tmp_path / "alone").values())
    assert all(sorted(contents(tmp_path / str(n)).values()) == alone for n in range(8))
