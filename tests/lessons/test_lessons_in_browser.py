"""The lessons in real JupyterLab, in real Chromium, with no way out to the network."""

import re

import pytest
from playwright.sync_api import expect

from helpers.course.copies import lessons
from helpers.course.handouts import write_handouts
from lab import (
    BROKEN,
    DIAGRAM,
    Lab,
    command,
    guarded_page,
    measure,
    outputs,
    run_all,
    shift_enter,
    svg_of,
    wait_until_run,
)
from lesson_runs import read

WATCH_FRAMES = f"""() => {{
    window.frames_seen = [];
    new MutationObserver(() => {{
        const last = [...document.querySelectorAll("{DIAGRAM}")].at(-1);
        if (last && !frames_seen.includes(last.src)) frames_seen.push(last.src);
        window.broke ||= !!document.querySelector("{BROKEN}");
    }}).observe(document.body, {{subtree: true, childList: true, attributes: true}});
}}"""


def test_start_opens_lesson_01(lab, browser):
    with guarded_page(browser) as page:
        page.goto(f"{lab.url}/?token={lab.token}")
        expect(page.get_by_role("heading", name="01 · Why delegate")).to_be_visible()
        expect(page.locator(".jp-OutputArea-output")).to_have_count(0)


@pytest.mark.parametrize("path", lessons(), ids=lambda path: path.stem)
def test_lesson(lab, browser, path):
    with lab.open(browser, path.name) as page:
        page.evaluate(WATCH_FRAMES)
        run_all(page)
        shown = outputs(page)
        assert not [o for o in shown if o["output_type"] == "error" or o.get("name") == "stderr"]
        assert not page.evaluate("window.broke")
        widgets = sum(
            "application/vnd.jupyter.widget-view+json" in o.get("data", {}) for o in shown
        )
        expect(page.locator(".jp-OutputArea-output > .widget-vbox")).to_have_count(widgets)
        texts = [text for o in shown if (text := o.get("data", {}).get("text/vnd.mermaid"))]
        for text, image in zip(texts, page.locator(DIAGRAM).all(), strict=True):
            found = measure(page, image)
            is_by_hand = text.startswith("sequenceDiagram")  # Lesson 04's own.
            assert found["scale"] > 0.9 and found["reaches_the_end"]
            assert is_by_hand or found["struck"] == []
        if "live" in path.name:
            frames = map(svg_of, page.evaluate("frames_seen"))
            slow = ["next turn" in frame for frame in frames if "find_trains_slowly" in frame]
            assert False in slow and True in slow
        if "01" in path.name:
            tools = page.locator(".jupyter-widget-Collapse", has_text=re.compile(r"\d tools?: "))
            tools.locator(".jupyter-widget-Collapse-header").click()
            page.locator(".noUi-handle").focus()
            for _ in range(2):
                page.keyboard.press("ArrowRight")
            expect(tools).to_contain_text("3 tools")
            expect(tools.get_by_text("Find the overnight bus")).to_be_visible()  # Still open.
        page.get_by_text("Show a solution").first.click()
        expect(page.locator("details[open]", has_text="Show a solution")).to_contain_text("def my_")


@pytest.fixture(scope="module")
def plain_lab(browser, tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("plain"), draws_all=False)
    yield lab
    lab.stop()


@pytest.mark.parametrize("path", lessons()[:3], ids=lambda path: path.stem)
def test_a_lesson_with_clicks_and_shift_enter_alone(plain_lab, browser, path):
    verdicts = 0
    with plain_lab.open(browser, path.name, height=768) as page:
        page.locator(".jp-Cell h1").click()
        for source in (cell.source for cell in read(path).cells[:-1]):
            cell = shift_enter(page)
            if "= predict(" in source:
                cell.get_by_role("radio").first.click()
                expect(cell).to_contain_text("Noted.")
                shift_enter(page)  # The click made this cell the active one again.
                expect(cell.get_by_role("radio").first).to_be_checked()
            elif ".reveal(" in source:
                expect(cell).to_contain_text("You predicted")
            elif "await check(" in source:
                expect(cell.get_by_text("✗ Not yet.")).to_be_in_viewport(ratio=1)
                verdicts += 1
        assert verdicts and not [o for o in outputs(page) if o["output_type"] == "error"]
        command(page, "docmanager:save")
        saved = plain_lab.folder / path.name
        page.wait_for_function("!jupyterapp.shell.currentWidget.model.dirty")
    assert "Not yet" in (text := saved.read_text(encoding="utf-8")) and "widget-view" not in text
    with plain_lab.open(browser, path.name, height=4000) as page:
        expect(page.get_by_text("Predict: ").first).to_be_visible()
        expect(page.get_by_text("Error displaying widget")).to_have_count(0)


def test_stop_during_the_slow_run_gets_a_few_lines(lab, browser):
    cells = [cell.source for cell in read(lessons()[3]).cells if cell.cell_type == "code"]
    slow = next(source for source in cells if "plugin.live()" in source).replace("(2)", "(60)")
    with lab.open(browser, lab.write("stop.ipynb", *cells[:3], slow)) as page:
        command(page, "notebook:run-all-cells")
        expect(page.locator(DIAGRAM)).to_have_attribute("src", re.compile("find_trains_slowly"))
        command(page, "notebook:interrupt-kernel")
        expect(page.get_by_text("The run was interrupted")).to_be_visible()
        expect(page.locator(DIAGRAM)).to_have_attribute("src", re.compile("Cancelled"))
        (error,) = (o for o in outputs(page) if o["output_type"] == "error")
        assert "\n".join(error["traceback"]).count("\n") < 4


def test_a_saved_lesson_shows_its_pictures_untrusted_and_unrun(lab, browser):
    (lab.folder / "saved.ipynb").write_bytes(lessons()[1].read_bytes())
    with lab.open(browser, "saved.ipynb") as page:
        wait_until_run(page)
        assert page.locator(DIAGRAM).count() > 3
        assert page.locator('div[title="history"]').last.bounding_box()["width"] > 100
        expect(page.get_by_text("[Step-through view: run this cell to use it.]")).to_be_visible()


def test_handouts_show_their_diagrams_with_no_network(browser, tmp_path):
    for handout, lesson in zip(write_handouts(tmp_path), lessons(), strict=True):
        with guarded_page(browser) as page:
            page.goto(handout.as_uri())
            widths = page.locator(".jp-RenderedSVG img").evaluate_all(
                "a => a.map(i => i.naturalWidth)"
            )
            assert len(widths) == lesson.read_text(encoding="utf-8").count('"image/svg+xml"')
            assert min(widths) > 100
            assert page.locator('a[href$=".ipynb"]').count() == 0
