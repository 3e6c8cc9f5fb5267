"""The site's front page and its pages to read. They need no build of the rest."""

import sys

import pytest
from playwright.sync_api import expect

from adk_lessons.course.copies import lesson, lessons
from lab import guarded_page
from teams import ROOT

sys.path.append(str(ROOT / "scripts" / "browser"))
from front_page import write_pages


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    write_pages(folder := tmp_path_factory.mktemp("site"), {})
    return folder


def test_the_first_screen_of_a_laptop(browser, site):
    with guarded_page(browser, height=650) as page:  # 768, less the browser's own bars.
        page.goto((site / "index.html").as_uri())
        for part, count in {".start": 1, "figure pre": 2, "figure img": 2}.items():
            expect(page.locator(part)).to_have_count(count)
            for each in page.locator(part).all():
                expect(each).to_be_in_viewport(ratio=1)
        expect(page.get_by_text("A mock plays the language model")).to_be_in_viewport()
        marked = ["sub_agents=[transport],", "tools=[AgentTool(agent=transport)],"]
        expect(page.locator("mark")).to_have_text(marked)
        expect(page.locator(".core .minutes")).to_contain_text([" minutes"] * 4)
        expect(page.locator(".further li")).to_have_count(len(lessons()) - 4)


def test_on_a_phone_the_button_is_in_view_and_the_pictures_are_readable(browser, site):
    with guarded_page(browser) as page:
        page.set_viewport_size({"width": 390, "height": 700})
        page.goto((site / "index.html").as_uri())
        expect(page.locator(".start")).to_be_in_viewport(ratio=1)
        scales = page.locator("img").evaluate_all("all => all.map(e => e.width / e.naturalWidth)")
        assert min(scales) > 0.7 and page.evaluate("document.documentElement.scrollWidth") <= 390


def test_each_page_to_read_links_to_the_front_page_and_to_its_lesson(browser, site):
    with guarded_page(browser) as page:
        for path in lessons():
            page.goto((site / "read" / f"{path.stem}.html").as_uri())
            assert page.title().startswith(f"{path.name[:2]} · ")
            links = page.locator("nav a").evaluate_all("all => all.map(a => a.href)")
            expected = [f"{site.as_uri()}/index.html"]
            if path != lesson(10):  # It cannot run in a browser, and says so.
                expected.append(f"{site.as_uri()}/lab/index.html?path={path.name}")
            assert links == expected
