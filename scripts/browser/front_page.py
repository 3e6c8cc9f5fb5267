"""The site's front page, its pages to read, and its licence notices."""

import html
import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from string import Template

from adk_lessons.course.copies import lesson, lessons
from adk_lessons.course.handouts import title_and_question, write_handouts
from lesson_files import HOW_TO_INSTALL, NEEDS_A_SHELL
from tools import HERE, ROOT


def _markup(text: str) -> str:
    return re.sub("`(.*?)`", r"<code>\1</code>", html.escape(text))


def _to_run(path: Path) -> str:
    return f"lab/index.html?path={path.name}"


def _row(path: Path) -> str:
    run = f'<a href="{_to_run(path)}">Run</a>'
    if path == lesson(NEEDS_A_SHELL):
        run = '<a href="#install">Install</a>'
    cells = [*map(_markup, title_and_question(path)), run]
    cells.append(f'<a href="read/{path.stem}.html">Read</a>')
    return f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"


def _script_notices(site: Path) -> Iterator[tuple[str, str]]:
    """JupyterLite and each of its extensions list the JavaScript packages in them."""
    for listing in sorted(site.rglob("third-party-licenses.json")):
        for package in json.loads(listing.read_bytes())["packages"]:
            name = f"{package['name']} {package['versionInfo']}"
            yield name, f"{package['licenseId']}\n\n{package['extractedText']}"


def write_pages(site: Path, notices: dict[str, str]) -> None:
    write_handouts(site / "read")
    page = site / "read" / f"{lesson(NEEDS_A_SHELL).stem}.html"
    advice = f'<main><p style="font: bold 15px/1.5 sans-serif">{_markup(HOW_TO_INSTALL)}</p>'
    page.write_text(page.read_text(encoding="utf-8").replace("<main>", advice), encoding="utf-8")
    for image in (ROOT / "docs" / "images").glob("*.svg"):
        shutil.copy(image, site)
    # JupyterLite also reads its settings from the page at the top of the site.
    config = '<script id="jupyter-config-data" type="application/json">{}</script></head>'
    front = Template((HERE / "front.html").read_text(encoding="utf-8").replace("</head>", config))
    filled = front.substitute(first=_to_run(lesson(1)), lessons="\n".join(map(_row, lessons())))
    (site / "index.html").write_text(filled, encoding="utf-8")
    every = notices | dict(_script_notices(site))
    sections = (f"{'=' * 80}\n{name}\n\n{text.strip()}\n" for name, text in every.items())
    (site / "licences.txt").write_text("\n".join(sections), encoding="utf-8-sig")
