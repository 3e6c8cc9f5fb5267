"""The options of adk-lessons, its check, and run.py."""

import importlib.util
import json
import shutil
import subprocess
import sys

import pytest

from helpers import cli
from helpers.course import readiness
from servers import KEY, model_server
from teams import ROOT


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
