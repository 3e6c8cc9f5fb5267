"""The docs' links lead somewhere, and their examples print what the docs say."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lesson_runs import notebook_shell, printed, source_of
from servers import model_server
from teams import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
WITH_EXAMPLES = [
    "helpers",
    "kit",
    "secrets",
    "saved-sessions",
    "models",
    "offline-model",
    "your-project",
]
# A Python block, and the text block with its output if one follows.
EXAMPLE = re.compile(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.S)


def doc(name: str) -> str:
    return (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8")


def prose_of(page: Path) -> str:
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.S)


def anchors_of(page: Path) -> set[str]:
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page: Path) -> None:
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors_of(target), f"{name}#{anchor}"


def test_the_readme_lists_every_page() -> None:
    readme = prose_of(ROOT / "README.md")
    assert [page.name for page in PAGES[2:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_examples_run_and_print_what_the_page_says(name: str) -> None:
    examples = EXAMPLE.findall(doc(name))
    assert examples
    with notebook_shell() as shell:
        Path("my_agent/.adk").mkdir(parents=True)
        shutil.copy(ROOT / "tests/saved/adk-2.17.1/transfer.session.db", "my_agent/.adk/session.db")
        shell.run(source_of(3, "setup", "team"))
        for code, output in examples:
            cell = shell.run(code)
            assert not output or printed(cell) == output


@pytest.mark.slow
def test_the_commands_on_the_example_project(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    page = doc("your-project")
    (tmp_path / "my_agent").mkdir()
    (tmp_path / "my_agent" / "agent.py").write_text(EXAMPLE.findall(page)[0][0], encoding="utf-8")
    said = ""
    with model_server("gemini", monkeypatch) as server:
        for arguments in re.findall(r"^(?:\$ )?adk-lessons (\w+ my_agent .*)", page, re.M):
            command = [sys.executable, "-m", "adk_lessons.cli", *shlex.split(arguments)]
            done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
            assert done.returncode == 0, done.stderr
            said += done.stderr
    assert not server.seen and said.count("Warning:") == 1
    assert "find_trains" in (tmp_path / "run.html").read_text(encoding="utf-8")
    for text in (page, (ROOT / "README.md").read_text(encoding="utf-8")):
        quotes = re.findall(r"^((?:Warning|Note): .*?) \[…\]", text, re.M | re.S)
        assert quotes and all(" ".join(quote.split()) in said for quote in quotes)
