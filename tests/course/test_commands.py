"""The options of adk-lessons, and its check."""

import json
import sys

import pytest
from packaging import markers

from adk_lessons import cli
from adk_lessons.course import readiness
from servers import KEY, model_server


def test_a_folder_that_cannot_be_made(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert cli.main(["start", str(tmp_path / "file"), "--copy-only"]) == 1
    assert "Choose another place" in capsys.readouterr().err


def test_a_value_of_a_jupyter_option_is_not_the_folder():
    words = ["start", "--port", "9000", "--copy-only"]
    assert cli._split_jupyter_options(words) == (["start", "--copy-only"], ["--port", "9000"])


@pytest.mark.slow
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


@pytest.mark.parametrize(
    ("system", "machine", "verdict"),
    [("win32", "ARM64", "ok  "), ("win32", "AMD64", "FAIL"), ("darwin", "arm64", "FAIL")],
)
def test_check_needs_mmdr_only_where_it_has_a_wheel(system, machine, verdict, monkeypatch, capsys):
    there = {**markers.default_environment(), "sys_platform": system, "platform_machine": machine}
    evaluate = markers.Marker.evaluate
    monkeypatch.setattr(markers.Marker, "evaluate", lambda self, env: evaluate(self, there | env))
    monkeypatch.setattr(readiness, "_CHECKS", {"Drawing": readiness._CHECKS["Drawing"]})
    monkeypatch.setitem(sys.modules, "mmdr", None)
    cli.main(["check"])
    out = capsys.readouterr().out
    assert out.startswith(f"{verdict}  Drawing") and "mmdr" in out
