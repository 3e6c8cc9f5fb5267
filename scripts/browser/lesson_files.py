"""The learner's folder, as the browser edition starts it."""

from pathlib import Path

import nbformat
from nbformat.v4 import new_markdown_cell

from adk_lessons.course.copies import RECORD, copy_lessons, lesson

NEEDS_A_SHELL = 10
HOW_TO_INSTALL = (
    "This lesson runs commands in a shell, which a browser does not have, so here it is only to "
    "read. To run it, get a clone of the course, and type `python run.py` in its folder."
)
_KERNEL = {"name": "python", "display_name": "Python (Pyodide)", "language": "python"}


def _as_text(cell: nbformat.NotebookNode) -> str:
    """A cell and its saved outputs, as Markdown."""
    if cell.cell_type == "markdown":
        return str(cell.source)
    blocks = [("python", cell.source)]
    for output in cell.outputs:
        data = output.get("data", {})
        kind = "mermaid" if "text/vnd.mermaid" in data else ""
        blocks.append(
            (kind, output.get("text") or data.get("text/vnd.mermaid", data["text/plain"]))
        )
    return "\n\n".join(f"```{kind}\n{text.rstrip()}\n```" for kind, text in blocks)


def write_lessons(folder: Path) -> None:
    copy_lessons(folder)
    (folder / RECORD).unlink()
    for path in folder.glob("*.ipynb"):
        notebook = nbformat.read(path, as_version=4)
        notebook.metadata.kernelspec = _KERNEL
        if path.name == (original := lesson(NEEDS_A_SHELL)).name:
            texts = map(_as_text, nbformat.read(original, as_version=4).cells)
            notebook.cells = list(map(new_markdown_cell, [f"> **{HOW_TO_INSTALL}**", *texts]))
        nbformat.write(notebook, path)
