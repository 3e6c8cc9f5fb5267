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

from site_folder import check_folder, put_in_place

from front_page import write_pages
from lesson_files import write_lessons
from python_bundle import KERNEL_PARTS, SITE_PACKAGES, ZIPS, write_python
from tools import HERE, install_tools, run, step

_SCRIPTS = ["notices.js", "python.js", "saving.js", "widgets.js", "course.js"]


def _settings(python: str) -> dict[str, object]:
    environment = {
        "PYTHONPATH": ":".join(ZIPS),
        "PYTHONSTARTUP": f"{SITE_PACKAGES}/kernel_start.py",
    }
    kernel = {
        "pyodideUrl": f"./{python}/start.js",
        "disablePyPIFallback": True,
        "loadPyodideOptions": {"packages": KERNEL_PARTS, "env": environment},
    }
    documents = {"defaultViewers": {"markdown": "Markdown Preview"}}
    return {
        "appName": "Delegation in ADK",
        "exposeAppInBrowser": True,  # For page/course.js.
        # Tabs are not restored: each would start a Python, and hide the lesson that a link names.
        "enableMemoryStorage": True,
        "workspacesStorageDrivers": ["memoryStorageDriver"],
        "litePluginSettings": {"@jupyterlite/pyodide-kernel-extension:kernel": kernel},
        "settingsOverrides": {"@jupyterlab/docmanager-extension:plugin": documents},
    }


def _additions(python: str) -> str:
    """They are in the page itself, so they run even if the server sends scripts wrongly."""
    style = (HERE / "page" / "course.css").read_text(encoding="utf-8")
    script = "\n".join((HERE / "page" / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    return f'<style>{style}</style><script data-python="{python}">(() => {{\n{script}}})()</script>'


def _write_jupyter(tools: Path, work: Path, site: Path, python: str) -> None:
    config = {"jupyter-lite-schema-version": 0, "jupyter-config-data": _settings(python)}
    (work / "jupyter-lite.json").write_text(json.dumps(config), encoding="utf-8")
    options = ["--apps=lab", "--no-sourcemaps", "--no-unused-shared-packages"]
    options += ["--contents=lessons", f"--output-dir={site}"]
    run([tools, "-m", "jupyterlite_core", "build", *options], work)
    page = site / "lab" / "index.html"
    start, script, rest = page.read_text(encoding="utf-8").partition("<script")
    page.write_text(start + _additions(python) + script + rest, encoding="utf-8")


def build(out: Path) -> None:
    check_folder(out)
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
        put_in_place(site, out)
    print(f'Wrote {out}. To try it: python -m http.server --bind 127.0.0.1 --directory "{out}"')


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python run.py site", description=__doc__.split("\n")[0])
    parser.add_argument("out", type=Path, metavar="OUT", help="the folder to write")
    try:
        build(parser.parse_args().out.expanduser())
    except OSError as error:
        sys.exit(f"Could not build the site: {error}. Check the folder, and the free disk space.")
