"""The documented installs, into new environments outside the checkout."""

import os
import shutil
import subprocess
import sys
import venv
import zipfile
from importlib.util import find_spec
from pathlib import Path

import pytest

from adk_lessons.course.copies import lesson, lessons
from lab import Lab, chromium, outputs, run_all
from lesson_runs import code_cells
from run import pip_settings, uv_setup
from teams import ROOT

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(os.environ.get("CI") != "true", reason="Downloads packages; set CI=true."),
]


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", errors="replace")
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """A new environment, installed from a folder of wheels with no index."""
    folder = tmp_path_factory.mktemp("install")
    wheels = folder / "wheels"
    run(sys.executable, "-m", "pip", "wheel", "-r", "requirements.txt", "-w", wheels, cwd=ROOT)
    with zipfile.ZipFile(next(wheels.glob("adk_delegation_lessons-*.whl"))) as wheel:
        assert all(name.startswith(("helpers/", "adk_")) for name in wheel.namelist())
    venv.create(folder / "env", with_pip=True)
    programs = folder / "env" / ("Scripts" if os.name == "nt" else "bin")
    offline = ["--isolated", "--no-index", "--find-links", wheels, "adk-delegation-lessons"]
    run(programs / "python", "-m", "pip", "install", "--no-compile", *offline, cwd=folder)
    with pytest.MonkeyPatch.context() as patch:  # Python compiles only what it imports, once.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        yield programs
    shutil.rmtree(folder, ignore_errors=True)


def test_from_a_folder_of_wheels_with_no_index(programs, tmp_path):
    assert "Ready." in run(programs / "adk-lessons", "check", cwd=tmp_path)
    assert "draw" in run(programs / "python", "-m", "helpers.cli", "--help", cwd=tmp_path)
    with chromium() as browser:
        lab = Lab(tmp_path, command=(programs / "adk-lessons", "start"))
        try:
            with lab.open(browser, lesson(2).name) as page:
                run_all(page)
                assert "error" not in [output["output_type"] for output in outputs(page)]
                assert page.get_by_text("Show a solution").count() == 1
        finally:
            lab.stop()
    copies = sorted(lab.folder.glob("*.ipynb"))
    assert [copy.name for copy in copies] == [lesson.name for lesson in lessons()]
    sources = []
    for copy in copies:  # In one kernel: this shows that no file or package is missing.
        sources += ["%reset -f", *(cell.source for cell in code_cells(copy))]
    run(
        programs / "jupyter", "execute", lab.folder / lab.write("all.ipynb", *sources), cwd=tmp_path
    )


def test_from_a_git_url(programs, tmp_path):
    pip = programs / "python", "-m", "pip"
    run(*pip, "uninstall", "--yes", "adk-delegation-lessons", cwd=tmp_path)
    run(*pip, "install", f"git+{ROOT.as_uri()}", cwd=tmp_path)
    assert "Ready." in run(programs / "adk-lessons", "check", cwd=tmp_path)
    run(programs / "python", "-c", "from helpers import Trace, talk", cwd=tmp_path)
    run(programs / "adk-lessons", "start", "--copy-only", cwd=tmp_path)
    assert len(list(tmp_path.glob("my-lessons/*.ipynb"))) == len(lessons())


def test_the_throwaway_command_brings_a_projects_packages(tmp_path):
    advice = "uvx --from COURSE --with PACKAGE adk-lessons map AGENT_DIR"
    for path in (ROOT / "notebooks" / "reference.md", ROOT / "docs" / "your-project.md"):
        assert advice in path.read_text(encoding="utf-8")
    (tmp_path / "shop").mkdir()
    source = "import cowsay\nfrom google.adk.agents import Agent\nroot_agent = Agent(name='desk')"
    (tmp_path / "shop" / "agent.py").write_text(source, encoding="utf-8")
    given = {"COURSE": ROOT, "PACKAGE": "cowsay==6.1", "AGENT_DIR": "shop"}
    options, env = uv_setup(pip_settings(sys.executable))  # Only so that it finds pip's index.
    uvx, *words = (given.get(word, word) for word in advice.split())
    command = [Path(sys.executable).with_name(uvx), *options, *words]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, encoding="utf-8")
    assert done.returncode == 0 and "desk" in done.stdout, done.stderr
    assert find_spec("cowsay") is None and os.listdir(tmp_path) == ["shop"]
