"""Tries the course on another ADK version, and shows which stated behaviours changed.

python scripts/try_adk.py 2.16.1
python scripts/try_adk.py latest

It works in a temporary environment, so .venv keeps its pinned version.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SECTIONS = {
    "Behaviours that the lessons state": ["tests/lessons/test_adk_behaviour.py"],
    "The tracer": ["tests/tracing"],
    "The models": ["tests/models"],
    "Saved outputs (a change in ADK's own prompts is enough to move these)": ["notebooks"],
}


def try_version(version: str, folder: Path) -> int:
    venv.create(folder, with_pip=True)
    python = str(folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))
    install = [python, "-m", "pip", "install", "--quiet"]
    wanted = "google-adk[openai]" + ("" if version == "latest" else f"=={version}")
    pinned = ["-r", "requirements.txt", "-r", "requirements-test.txt"]
    # Two steps, so that the version may lie outside the range that the project declares.
    for packages in (pinned, ["--upgrade", "--no-warn-conflicts", wanted]):
        if subprocess.call([*install, *packages], cwd=ROOT):
            sys.exit(f"Could not install {packages[-1]} (see above). Check the version number.")
    subprocess.call([python, "-c", "import google.adk as adk; print('ADK', adk.__version__)"])
    changed = False
    for title, paths in SECTIONS.items():
        print(f"\n## {title}", flush=True)
        options = ["-q", "--tb=no", "-rfE", "--disable-warnings", "-p", "no:cacheprovider"]
        changed |= subprocess.call([python, "-m", "pytest", *options, *paths], cwd=ROOT) != 0
    print("\nWhat is listed as FAILED or ERROR has changed." if changed else "\nNothing changed.")
    return int(changed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version", help="a version of google-adk, or latest")
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(try_version(parser.parse_args().version, Path(scratch)))
