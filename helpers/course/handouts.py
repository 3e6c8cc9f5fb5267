"""The lessons as HTML files."""

import re
from pathlib import Path

from .copies import lessons

_NO_SCRIPTS = """{% extends 'lab/index.html.j2' %}
{% block html_head_js %}{% endblock %}
{% block html_head_js_mathjax %}{% endblock %}
{% block html_head_js_mermaidjs %}{% endblock %}
"""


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
