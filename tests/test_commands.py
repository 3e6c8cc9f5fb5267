"""adk-lessons start and check, and run.py."""

import importlib.util
import json
import shutil
import subprocess
import sys

import nbformat
import pytest

from helpers import cli, course, readiness
from servers import KEY, model_server
from teams import ROOT


@pytest.fixture
def start(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(course, "LESSONS", shutil.copytree(course.LESSONS, tmp_path / "installed"))

    def run():
        assert cli.main(["start", "--copy-only", str(tmp_path / "私の lessons")]) == 0
        return capsys.readouterr().out

    run.folder = tmp_path / "私の lessons"
    return run


def test_start_copies_everything_with_outputs_cleared(start):
    start()
    for lesson in course.lessons():
        copy = nbformat.read(start.folder / lesson.name, as_version=4)
        nbformat.validate(copy)
        assert not any(cell.get("outputs") for cell in copy.cells)
        assert [c.source for c in copy.cells] == [c.source for c in nbformat.read(lesson, 4).cells]
    assert (start.folder / "travel.py").exists() and (
        start.folder / "solutions/one_voice.py"
    ).exists()


def test_starting_again_keeps_edits_restores_deletions_and_reports_updates(start):
    start()
    edited, deleted = (start.folder / lesson.name for lesson in course.lessons()[:2])
    edited.write_text("mine", encoding="utf-8")
    deleted.unlink()
    out = start()
    assert "1 file copied" in out and "differs" not in out and deleted.exists()

    original = course.lessons()[0]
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
    (start.folder / course.RECORD).write_text(record, encoding="utf-8")
    assert ("travel.py differs" in start()) == ("travel" in record)
    assert (start.folder / "travel.py").read_text(encoding="utf-8") == "mine"


def test_a_folder_that_cannot_be_made(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert cli.main(["start", str(tmp_path / "file"), "--copy-only"]) == 1
    assert "Choose another place" in capsys.readouterr().err


def test_a_value_of_a_jupyter_option_is_not_the_folder():
    words = ["start", "--port", "9000", "--copy-only"]
    assert cli._split_jupyter_options(words) == (["start", "--copy-only"], ["--port", "9000"])


def test_check_passes_here(capsys):
    assert cli.main(["check"]) == 0
    assert capsys.readouterr().out.count("ok    ") == 6


def test_check_gives_a_fix_for_each_failure(tmp_path, monkeypatch, capsys):
    kernel = tmp_path / "kernels" / "python3"
    kernel.mkdir(parents=True)
    spec = {"argv": [str(tmp_path / "gone"), "{connection_file}"], "display_name": "old"}
    (kernel / "kernel.json").write_text(json.dumps(spec), encoding="utf-8")
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    monkeypatch.setattr(readiness, "version", lambda _: "1.21.0")
    monkeypatch.setitem(sys.modules, "mmdr", None)
    with model_server("gemini", monkeypatch) as server:
        server.faults = [401]
        assert cli.main(["check"]) == 1
    out = capsys.readouterr().out
    failed = [line.split(":")[0][6:] for line in out.splitlines() if line.startswith("FAIL")]
    assert failed == ["ADK", "Kernel", "Drawing", "Model"]
    assert all(fix in out for fix in ("install command again", "ipykernel install", "Check GOOGLE"))
    assert KEY not in out


@pytest.fixture
def project(tmp_path):
    """run.py, in a project whose requirements need no network."""
    shutil.copy(ROOT / "run.py", tmp_path)

    def install(requirements):
        (tmp_path / "requirements.txt").write_text(f"--no-index\n{requirements}", encoding="utf-8")
        command = [sys.executable, tmp_path / "run.py", "install"]
        return subprocess.run(command, capture_output=True, encoding="utf-8")

    return install


def test_run_py_installs_again_only_after_a_change_or_a_failure(project):
    assert "Installing" in project("pip").stdout
    assert project("pip").stdout == ""
    failed = project("./nothing-here")
    assert failed.returncode == 1 and "The install failed" in failed.stderr
    assert "Traceback" not in failed.stderr
    assert "Installing" in project("pip").stdout


def test_run_py_refuses_an_old_python(monkeypatch):
    spec = importlib.util.spec_from_file_location("run", ROOT / "run.py")
    run = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(run)
    monkeypatch.setattr(sys, "version_info", (3, 9, 1))
    with pytest.raises(SystemExit, match="needs Python 3.11 or newer, and this is 3.9"):
        run.main([])
