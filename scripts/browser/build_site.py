"""Builds the browser edition: the same lessons, on the real ADK, as static files.

python run.py site OUT

Python runs in the browser (Pyodide), under JupyterLite. docs/browser.md has the design.
"""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

from front_page import write_pages
from lesson_files import write_lessons
from python_bundle import KERNEL_PARTS, SITE_PACKAGES, ZIPS, write_python
from tools import HERE, install_tools, run, step

MARK = ".adk-lessons-site"  # Only a folder that has it is replaced.


def _settings(python: str) -> dict[str, object]:
    environment = {
        "PYTHONPATH": ":".join(ZIPS),
        "PYTHONSTARTUP": f"{SITE_PACKAGES}/kernel_start.py",
    }
    kernel = {
        "pyodideUrl": f"./{python}/pyodide.mjs",
        "disablePyPIFallback": True,
        "loadPyodideOptions": {"packages": KERNEL_PARTS, "env": environment},
    }
    return {
        "appName": "Delegation in ADK",
        "exposeAppInBrowser": True,  # For course.js.
        # Tabs are not restored: each would start a Python, and hide the lesson that a link names.
        "enableMemoryStorage": True,
        "workspacesStorageDrivers": ["memoryStorageDriver"],
        "litePluginSettings": {"@jupyterlite/pyodide-kernel-extension:kernel": kernel},
        "settingsOverrides": {"@jupyterlab/docmanager-extension:plugin": {"autosaveInterval": 2}},
    }


def _write_jupyter(tools: Path, work: Path, site: Path, python: str) -> None:
    config = {"jupyter-lite-schema-version": 0, "jupyter-config-data": _settings(python)}
    (work / "jupyter-lite.json").write_text(json.dumps(config), encoding="utf-8")
    options = ["--apps=lab", "--no-sourcemaps", "--no-unused-shared-packages"]
    options += ["--contents=lessons", f"--output-dir={site}"]
    run([tools, "-m", "jupyterlite_core", "build", *options], work)
    shutil.copy(HERE / "course.js", site / "lab")
    page = site / "lab" / "index.html"
    ours = '<script type="module" src="course.js"></script></body>'
    page.write_text(page.read_text(encoding="utf-8").replace("</body>", ours), encoding="utf-8")


def build(out: Path) -> None:
    if out.exists() and not (out / MARK).exists() and (out.is_file() or any(out.iterdir())):
        sys.exit(f"{out} is in use, and is not an earlier build. Name a new or an empty folder.")
    if not (shutil.which("npm") and shutil.which("node")):
        sys.exit("Building the site needs Node.js 20 or newer, with npm. Get it from nodejs.org.")
    with tempfile.TemporaryDirectory() as scratch:
        work, site = Path(scratch), Path(scratch) / "site"
        step("Installing the build tools in a temporary folder. This needs the network.")
        tools = install_tools(work)
        write_lessons(work / "lessons")
        step("Packing Python, ADK and the course.")
        python, notices = write_python(tools, work)
        step("Building JupyterLite.")
        _write_jupyter(tools, work, site, python.name)
        shutil.move(python, site)
        step("Writing the pages to read.")
        write_pages(site, notices)
        (site / MARK).touch()
        out.mkdir(parents=True, exist_ok=True)
        for old in out.iterdir():  # What the build does not make, such as .git or CNAME, stays.
            if old.name.startswith("python-") or (site / old.name).is_dir():
                shutil.rmtree(old)
        shutil.copytree(site, out, dirs_exist_ok=True, copy_function=shutil.copyfile)
    print(f'Wrote {out}. To try it: python -m http.server --bind 127.0.0.1 --directory "{out}"')


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python run.py site", description=__doc__.split("\n")[0])
    parser.add_argument("out", type=Path, metavar="OUT", help="the folder to write")
    try:
        build(parser.parse_args().out.expanduser())
    except OSError as error:
        sys.exit(f"Could not build the site: {error}. Check the folder, and the free disk space.")
