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

CORE_LESSONS = (1, 2, 3, 4)


def _markup(text: str) -> str:
    return re.sub("`(.*?)`", r"<code>\1</code>", html.escape(text))


def _to_run(path: Path) -> str:
    return f"lab/index.html?path={path.name}"


def _minutes(path: Path) -> int | None:
    """The time that a lesson's first cell gives."""
    opening = "".join(json.loads(path.read_bytes())["cells"][0]["source"])
    found = re.search(r"About (\d+) minutes", opening)
    return int(found[1]) if found else None


def _item(path: Path) -> str:
    title, question = map(_markup, title_and_question(path))
    time = f"{minutes} minutes" if (minutes := _minutes(path)) else ""
    run = f'<a href="{_to_run(path)}">Run</a>'
    if path == lesson(NEEDS_A_SHELL):
        run = '<a href="#install">Install</a>'
    read = f'<a href="read/{path.stem}.html">Read</a>'
    return (
        f'<li><b>{title}</b><span>{question}</span><span class="minutes">{time}</span>'
        f"<span>{run}{read}</span></li>"
    )


def _code_blocks() -> list[str]:
    """The README's two code blocks, with the line that differs marked."""
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```python\n(.*?)\n```", readme, re.S)[:2]
    marked = r"(sub_agents=.*|tools=.*)"
    return [re.sub(marked, r"<mark>\1</mark>", html.escape(block)) for block in blocks]


def _front_page() -> str:
    core = [lesson(number) for number in CORE_LESSONS]
    sub_agent_code, agent_tool_code = _code_blocks()
    # JupyterLite also reads its settings from the page at the top of the site.
    config = '<script id="jupyter-config-data" type="application/json">{}</script></head>'
    front = Template((HERE / "front.html").read_text(encoding="utf-8").replace("</head>", config))
    return front.substitute(
        first=_to_run(core[0]),
        sub_agent_code=sub_agent_code,
        agent_tool_code=agent_tool_code,
        core="\n".join(map(_item, core)),
        core_minutes=sum(_minutes(path) or 0 for path in core),
        further="\n".join(_item(path) for path in lessons() if path not in core),
    )


def _top_of(page: Path) -> str:
    """What stands above a page to read: links to the front page, and to the runnable lesson."""
    links = ['<a href="../index.html">← Front page</a>']
    for path in lessons():
        if path.stem == page.stem and path == lesson(NEEDS_A_SHELL):
            links.append(f"<b>{_markup(HOW_TO_INSTALL)}</b>")
        elif path.stem == page.stem:
            links.append(f'<a href="../{_to_run(path)}">Run this lesson</a>')
    return f"<nav>{''.join(links)}</nav>"


def _script_notices(site: Path) -> Iterator[tuple[str, str]]:
    """JupyterLite and each of its extensions list the JavaScript packages in them."""
    for listing in sorted(site.rglob("third-party-licenses.json")):
        for package in json.loads(listing.read_bytes())["packages"]:
            name = f"{package['name']} {package['versionInfo']}"
            yield name, f"{package['licenseId']}\n\n{package['extractedText']}"


def write_pages(site: Path, notices: dict[str, str]) -> None:
    write_handouts(site / "read")
    for page in (site / "read").iterdir():
        markup = page.read_text(encoding="utf-8").replace("<main>", f"<main>{_top_of(page)}")
        page.write_text(markup, encoding="utf-8")
    for image in (ROOT / "docs" / "images").glob("*.svg"):
        shutil.copy(image, site)
    (site / "index.html").write_text(_front_page(), encoding="utf-8")
    every = notices | dict(_script_notices(site))
    sections = (f"{'=' * 80}\n{name}\n\n{text.strip()}\n" for name, text in every.items())
    (site / "licences.txt").write_text("\n".join(sections), encoding="utf-8-sig")
