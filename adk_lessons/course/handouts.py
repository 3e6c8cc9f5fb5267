"""The lessons as HTML files, for a screen, a phone or paper."""

import json
import re
from pathlib import Path
from typing import Any

from .copies import LESSONS, lessons

_TEMPLATE = """{% extends 'lab/index.html.j2' %}
{% block html_head_js %}{% endblock %}
{% block html_head_js_mathjax %}{% endblock %}
{% block html_head_js_mermaidjs %}{% endblock %}
{% block html_head_css %}{{ super() }}
<style>
body.jp-Notebook :is(.jp-InputArea, .jp-OutputArea-child) { display: block; }
body.jp-Notebook :is(.jp-InputPrompt, .jp-OutputPrompt, .jp-Collapser) { display: none; }
body.jp-Notebook :is(.jp-InputArea-editor, .jp-OutputArea-output, .jp-RenderedHTMLCommon) {
  display: block; width: auto; margin-left: 0; padding-right: 0; overflow-x: auto;
}
body.jp-Notebook :is(.jp-Cell-inputArea, .jp-Cell-outputArea) { min-width: 0; width: 100%; }
body.jp-Notebook :is(.cm-editor, .highlight, .highlight pre) { overflow: visible; }
body.jp-Notebook img { max-width: 100%; height: auto; }
body.jp-Notebook main { max-width: 1000px; margin: auto; }
body.jp-Notebook .jp-RenderedHTMLCommon table { table-layout: auto; margin-left: 0; }
body.jp-Notebook .jp-RenderedHTMLCommon :is(td, th) { text-align: left; }
nav { display: flex; flex-wrap: wrap; gap: 8px 24px; padding: 8px 12px; font: 15px/1.5 sans-serif; }
nav a { color: #0b5394; text-decoration: underline; }
.on-paper { display: none; }
/* On a phone, a picture keeps a readable size and scrolls. A shadow marks an edge with more behind
   it: the white parts move with the content, and cover the shadow at its end. */
@media screen and (max-width: 800px) {
  body.jp-Notebook { padding: 0; }
  body.jp-Notebook img { max-width: none !important; zoom: 0.8; }
  body.jp-Notebook table { display: block; }
  body.jp-Notebook :is(p, li) code { overflow-wrap: anywhere; }
  body.jp-Notebook :is(td, th) { min-width: 7em; max-width: none; }
  body.jp-Notebook :is(img, tr, .jp-InputArea-editor > *) { mix-blend-mode: multiply; }
  body.jp-Notebook :is(table, .jp-InputArea-editor, .jp-RenderedSVG, .jp-RenderedHTMLCommon pre,
      .pair > div, details:has(> img)) {
    overflow-x: auto;
    background:
      linear-gradient(white, white) left / 24px 100% no-repeat local,
      linear-gradient(white, white) right / 24px 100% no-repeat local,
      linear-gradient(to right, #0005, transparent) left / 20px 100% no-repeat scroll,
      linear-gradient(to left, #0005, transparent) right / 20px 100% no-repeat scroll;
  }
}
@page { size: auto; margin: 14mm; }
@media print {
  body.jp-Notebook { padding: 0 !important; print-color-adjust: exact; }
  body.jp-Notebook pre { font-size: 7.5pt !important; white-space: pre-wrap; }
  body.jp-Notebook img { max-height: 240mm; object-fit: contain; object-position: left; }
  body.jp-Notebook :is(.jp-InputArea-editor, .jp-OutputArea-output, .jp-RenderedHTMLCommon) {
    overflow: visible;
  }
  nav { display: none; }
  .pair { break-inside: avoid; }
  .on-paper { display: block; }
  details:has(+ .on-paper) { display: none; }
}
</style>
{% endblock %}
"""
# Answers that a reader opens. Paper gets a copy, since a closed section does not print.
_ANSWER = re.compile(
    r"<details>\s*<summary[^>]*>(<b>[^<]*</b>|Show a solution)</summary>(.*?)</details>", re.S
)


def _on_paper(answer: re.Match[str]) -> str:
    heading = answer[1].replace("Show a solution", "<b>A solution</b>")
    return f'{answer[0]}<div class="on-paper">{heading}{answer[2]}</div>'


def _page_name(source: str) -> str:
    return re.sub(r"\.(ipynb|md)$", "", source) + ".html"


def _linked_to_pages(markdown: str) -> str:
    # A learner's own file has no page.
    markdown = re.sub(r"\[([^]]+)\]\(my_planner/[^)]+\)", r"\1", markdown)
    links = r"(?<=\]\()[\w-]+\.(?:ipynb|md|py)(?=[)#])"
    return re.sub(links, lambda link: _page_name(link[0]), markdown)


def title_and_question(lesson: Path) -> tuple[str, str]:
    """The first two paragraphs of a lesson, as Markdown."""
    title, question, *_ = "".join(json.loads(lesson.read_bytes())["cells"][0]["source"]).split(
        "\n\n"
    )
    return title.removeprefix("# "), question.strip("*")


def _title(notebook: Any, source: Path) -> str:
    first = notebook.cells[0]
    if first.cell_type != "markdown":
        return source.name
    return str(first.source).partition("\n")[0].removeprefix("# ").replace("`", "")


def _write(notebook: Any, source: Path, folder: Path) -> Path:
    from nbconvert import HTMLExporter

    for cell in notebook.cells:
        for output in cell.get("outputs", ()):
            data = output.get("data", {})
            data.pop("text/vnd.mermaid", None)  # Leaves its SVG.
            if "text/markdown" in data:
                data["text/markdown"] = _linked_to_pages(data["text/markdown"])
        if cell.cell_type == "markdown":
            cell.source = _linked_to_pages(cell.source)
    exporter = HTMLExporter(raw_template=_TEMPLATE)
    page, _ = exporter.from_notebook_node(
        notebook, {"metadata": {"name": _title(notebook, source)}}
    )
    target = folder / _page_name(source.name)
    target.write_text(_ANSWER.sub(_on_paper, page), encoding="utf-8")
    return target


def write_handouts(folder: Path) -> list[Path]:
    """Writes each saved lesson as a page that needs no script and no network, and returns those.

    There is also an index.html, and a page for each file that the lessons link to.
    """
    import nbformat
    from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

    folder.mkdir(parents=True, exist_ok=True)
    linked = [LESSONS / name for name in ("travel.py", "catalogue.py", "quiz.py")]
    for path in [*linked, *LESSONS.glob("*.md")]:
        new_cell: Any = new_markdown_cell if path.suffix == ".md" else new_code_cell
        _write(new_notebook(cells=[new_cell(path.read_text(encoding="utf-8"))]), path, folder)
    rows = ["# Delegation in Google's ADK", "", "| lesson | question |", "|---|---|"]
    for path in lessons():
        title, question = title_and_question(path)
        rows.append(f"| [{title}]({path.name}) | {question} |")
    rows += ["", "The [decision guide](decision-guide.md) is the course on one page."]
    rows += ["The [reference page](reference.md) has the details that the lessons leave out."]
    _write(new_notebook(cells=[new_markdown_cell("\n".join(rows))]), Path("index.md"), folder)
    return [_write(nbformat.read(path, as_version=4), path, folder) for path in lessons()]
