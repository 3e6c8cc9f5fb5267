"""Runs the lessons offline, and rewrites their saved outputs and the README's diagrams.

python scripts/regenerate.py          every lesson
python scripts/regenerate.py 02 03    only these
"""

import os
import re
import sys
import tempfile
from base64 import b64decode
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient

from adk_lessons.course.captions import keep_only_captions
from adk_lessons.course.copies import copy_lessons, lessons

IMAGES = Path(__file__).resolve().parent.parent / "docs" / "images"


def execute(notebook: nbformat.NotebookNode, **hooks: Any) -> None:
    """Runs in a learner's new folder: lessons write files, and must not meet an earlier run's."""
    with tempfile.TemporaryDirectory() as folder:
        copy_lessons(Path(folder))
        client = NotebookClient(
            notebook, timeout=120, record_timing=False, coalesce_streams=True, **hooks
        )
        client.execute(cwd=folder)


def pair_in(cell: nbformat.NotebookNode) -> dict[str, bytes]:
    """The two diagrams that a cell shows side by side, by their names in the README."""
    images = re.findall(r'base64,([^"]+)', cell.outputs[0].data["text/html"])
    return dict(zip(["sub-agent.svg", "agent-tool.svg"], map(b64decode, images), strict=True))


def regenerate(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    execute(notebook)
    notebook.metadata.pop("widgets", None)
    keep_only_captions(notebook)
    notebook.metadata["language_info"] = {"name": "python"}
    for cell in notebook.cells:
        if cell.cell_type == "code":  # A live diagram leaves an empty output behind.
            cell.outputs = [output for output in cell.outputs if output.get("data") != {}]
        if "readme" in cell.metadata.get("tags", ()):
            for name, image in pair_in(cell).items():
                (IMAGES / name).write_bytes(image)
    path.write_text(nbformat.writes(notebook) + "\n", encoding="utf-8", newline="\n")


if __name__ == "__main__":
    os.environ["ADK_LESSONS_MODEL"] = "offline"
    for lesson in lessons():
        if lesson.name.startswith(tuple(sys.argv[1:]) or ""):
            regenerate(lesson)
            print(lesson.name)
