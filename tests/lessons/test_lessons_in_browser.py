"""The lessons in real JupyterLab, in real Chromium, with no way out to the network."""

import pytest
from playwright.sync_api import expect

from helpers.course.copies import lessons
from helpers.course.handouts import write_handouts
from lab import (
    BROKEN,
    DIAGRAM,
    guarded_page,
    outputs,
    run_all,
    svg_of,
    wait_until_run,
)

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
        # Lab shrinks a diagram to fit. This is how far, in a window 1280 pixels wide.
        scales = page.locator(DIAGRAM).evaluate_all("all => all.map(i => i.width / i.naturalWidth)")
        assert scales and min(scales) > 0.7
        if "live" in path.name:
            frames = map(svg_of, page.evaluate("frames_seen"))
            slow = ["next turn" in frame for frame in frames if "find_trains_slowly" in frame]
            assert False in slow and True in slow
        if "01" in path.name:
            page.locator(".noUi-handle").focus()
            for _ in range(2):
                page.keyboard.press("ArrowRight")
            expect(page.locator(".widget-html summary", has_text="3 tools")).to_be_visible()
        page.get_by_text("Show a solution").first.click()
        expect(page.locator("details[open]", has_text="Show a solution")).to_contain_text("def my_")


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
