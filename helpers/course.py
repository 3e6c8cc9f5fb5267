"""The lesson files: a learner's copy of them, and handouts."""

import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path

_HERE = Path(__file__).resolve().parent
# A wheel carries the lessons inside the package; a clone has them beside it.
LESSONS = _HERE / "notebooks" if (_HERE / "notebooks").is_dir() else _HERE.parent / "notebooks"
RECORD = ".originals.json"  # {file name: SHA-256 of the original when it was copied}
_NO_SCRIPTS = """{% extends 'lab/index.html.j2' %}
{% block html_head_js %}{% endblock %}
{% block html_head_js_mathjax %}{% endblock %}
{% block html_head_js_mermaidjs %}{% endblock %}
"""


def lessons() -> list[Path]:
    return sorted(LESSONS.glob("[0-9][0-9]_*.ipynb"))


def _without_outputs(path: Path) -> bytes:
    notebook = json.loads(path.read_bytes())
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    return (json.dumps(notebook, indent=1, ensure_ascii=False) + "\n").encode("utf-8")


def _originals() -> Iterator[tuple[str, bytes]]:
    for path in lessons():
        yield path.name, _without_outputs(path)
    for pattern in ("*.py", "solutions/*.py"):
        for path in sorted(LESSONS.glob(pattern)):
            yield path.relative_to(LESSONS).as_posix(), path.read_bytes()


def _read_record(path: Path) -> dict[str, str]:
    try:
        record = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):  # Without it, only the update notices are lost.
        return {}
    return record if isinstance(record, dict) else {}


def copy_lessons(folder: Path) -> tuple[list[str], list[str]]:
    """Never overwrites. Returns the files copied, and those whose original has since changed."""
    folder.mkdir(parents=True, exist_ok=True)
    record, copied, outdated = _read_record(folder / RECORD), [], []
    for name, content in _originals():
        target, digest = folder / name, hashlib.sha256(content).hexdigest()
        target.parent.mkdir(exist_ok=True)
        if not target.exists() and not target.is_symlink():
            partial = target.with_name(f".{target.name}.part")  # A cut-off copy would be kept.
            partial.write_bytes(content)
            partial.replace(target)
            copied.append(name)
            record[name] = digest
        elif target.is_file() and target.read_bytes() == content:
            record[name] = digest
        elif record.get(name, digest) != digest:
            outdated.append(name)
    (folder / RECORD).write_text(json.dumps(record, indent=1), encoding="utf-8")
    return copied, outdated


def write_handouts(folder: Path) -> list[Path]:
    """Each saved lesson as one HTML file that needs no script and no network."""
    import nbformat
    from nbconvert import HTMLExporter

    exporter = HTMLExporter(raw_template=_NO_SCRIPTS)
    folder.mkdir(parents=True, exist_ok=True)
    written = []
    for path in lessons():
        notebook = nbformat.read(path, as_version=4)
        for cell in notebook.cells:
            for output in cell.get("outputs", ()):
                output.get("data", {}).pop("text/vnd.mermaid", None)  # Leaves its SVG.
            if cell.cell_type == "markdown":
                cell.source = re.sub(r"\.ipynb\)", ".html)", cell.source)
        page, _ = exporter.from_notebook_node(notebook, {"metadata": {"name": path.stem}})
        written.append(folder / f"{path.stem}.html")
        written[-1].write_text(page, encoding="utf-8")
    return written
