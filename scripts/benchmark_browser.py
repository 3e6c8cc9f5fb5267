"""Times two ways to lesson 02's first diagram: from a cold browser, and from a new clone.

python scripts/benchmark_browser.py [--rounds N] [--site BUILT]

It needs Chromium and the test tools. The clone is of the last commit, with empty caches.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import Any

from adk_lessons.course.copies import lesson

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT / "tests"))
lab, edition = import_module("lab"), import_module("edition")


def run_to_the_diagram(page: Any) -> None:
    lab.command(page, "notebook:run-all-cells")
    page.wait_for_function(
        """() => jupyterapp.shell.currentWidget.model.toJSON().cells
            .some(c => c.execution_count && c.outputs.some(o => o.data?.["text/vnd.mermaid"]))""",
        timeout=edition.PATIENCE,
        polling=100,
    )


def from_a_link(browser: Any, folder: Path) -> tuple[float, float]:
    """Seconds, and megabytes fetched."""
    with edition.served(folder) as server, lab.guarded_page(browser, 768) as page:
        started = time.perf_counter()
        edition.open_lesson(page, server.url, lesson(2))
        run_to_the_diagram(page)
        return time.perf_counter() - started, server.sent / 1e6


def from_a_clone(browser: Any, home: Path) -> float:
    subprocess.run(["git", "clone", "--quiet", ROOT, home / "clone"], check=True)
    os.environ.update(PIP_CACHE_DIR=str(home / "pip"), UV_CACHE_DIR=str(home / "uv"))
    started = time.perf_counter()
    server = lab.Lab(home, (sys.executable, home / "clone" / "run.py"), draws_all=False)
    try:
        with server.open(browser, lesson(2).name, 768) as page:
            run_to_the_diagram(page)
            return time.perf_counter() - started
    finally:
        server.stop()


def main(rounds: int, built: Path | None) -> None:
    ratios = []
    with tempfile.TemporaryDirectory() as scratch, lab.chromium() as browser:
        folder = Path(scratch)
        (folder / "course").symlink_to(built.resolve()) if built else edition.build(folder)
        for number in range(rounds):
            (home := folder / f"round{number}").mkdir()
            clone = from_a_clone(browser, home)
            link, size = from_a_link(browser, folder)
            print(f"clone: {clone:.1f} s; link: {link:.1f} s, {size:.1f} MB", flush=True)
            ratios.append(link / clone)
    print(f"link / clone: {median(ratios):.2f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, choices=range(1, 10), metavar="1-9")
    parser.add_argument("--site", type=Path, metavar="BUILT", help="default: build one")
    arguments = parser.parse_args()
    main(arguments.rounds, arguments.site)
