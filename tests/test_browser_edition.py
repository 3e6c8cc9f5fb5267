"""The built site in Chromium, with every other host blocked. --all-lessons runs each lesson."""

import json
import os
import re
import subprocess
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import nbformat
import pytest
from edition_storage import (
    SLOW_SAVES,
    store_as_the_first_release,
    stored,
    type_in_a_cell,
    wait_until_saved,
)
from playwright.sync_api import expect

from adk_lessons.course.copies import lesson, lessons
from edition import PATIENCE, build, open_lesson, served, wait_for_python
from lab import (
    CLASSROOM,
    DIAGRAM,
    command,
    guarded_page,
    outputs,
    svg_of,
    wait_until_run,
    write_the_planner,
)
from lesson_runs import OTHER_WAY, read, source_of
from teams import ROOT


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory, request):
    if not (os.environ.get("CI") == "true" or request.config.option.all_lessons):
        pytest.skip("Downloads packages; set CI=true.")
    build(folder := tmp_path_factory.mktemp("site"))
    with served(folder) as server:
        server.folder = folder / "course"
        yield server


def diagrams(shown):
    return [text for o in shown if (text := o.get("data", {}).get("text/vnd.mermaid"))]


def run_from_the_top(page, path):
    """At once, while Python is still loading."""
    expect(page.locator("#course-notice")).to_contain_text("Python is loading")
    command(page, "notebook:run-all-cells")
    wait_for_python(page)
    wait_until_run(page, draws_all=False)
    shown, saved = outputs(page), [o for c in read(path).cells for o in c.get("outputs", ())]
    assert not [o for o in shown if o["output_type"] == "error" or o.get("name") == "stderr"]
    assert diagrams(shown) == diagrams(saved) and OTHER_WAY not in str(shown)
    expect(page.locator(".jp-Dialog")).to_have_count(0)


def cell_named(page, cell_id):
    """Scrolls to a cell, since only those on the screen are drawn."""
    index = page.evaluate(
        """async id => {
            const notebook = jupyterapp.shell.currentWidget.content;
            const index = notebook.model.toJSON().cells.findIndex(cell => cell.id == id);
            notebook.activeCellIndex = index;
            await notebook.scrollToItem(index, "start");
            return index;
        }""",
        cell_id,
    )
    return page.locator(f'.jp-Cell[data-windowed-list-index="{index}"]')


def run_instead(page, cell_id, source):
    cell = cell_named(page, cell_id)
    active = "jupyterapp.shell.currentWidget.content.activeCell"
    page.evaluate(f"source => {active}.model.sharedModel.setSource(source)", source)
    command(page, "notebook:run-cell")
    return cell.locator(".jp-OutputArea")


def released(name):
    command = ["git", "show", f"ea6319b:notebooks/{name}"]
    return subprocess.check_output(command, cwd=ROOT, encoding="utf-8")


def released_exercise():
    """An exercise of ea6319b, solved. Today's checks judge it, and then that release's own."""
    cells = nbformat.reads(released("02_sub_agents.ipynb"), as_version=4).cells
    start = [cell.source for cell in cells if cell.id in ("5ddff39b", "001dfd1f")]
    return "\n".join(
        [
            *start,
            released("solutions/change_desks.py"),
            'await check("change_desks", my_team)',
            f"exec({released('checks.py')!r}, old := {{'__file__': 'checks.py'}})",
            'await old["check"]("change_desks", my_team)',
        ]
    )


def assert_is_drawn(holder, words):
    image = holder.locator('img[alt="Sequence diagram"]').last
    expect(image).to_have_attribute("src", re.compile(words))
    assert image.bounding_box()["width"] > 300 and words in svg_of(image.get_attribute("src"))


@contextmanager
def visit(browser, site):
    with TemporaryDirectory() as profile, guarded_page(browser, 768, profile) as page:
        site.sent = 0
        site.missing = ""
        site.types = {}
        yield page


def test_the_front_page_and_its_links(browser, site):
    with visit(browser, site) as page:
        page.goto(site.url)
        widths = page.locator("img").evaluate_all("all => all.map(each => each.naturalWidth)")
        assert len(widths) == 2 and min(widths) > 100
        links = page.locator("a").evaluate_all("all => all.map(a => a.getAttribute('href'))")
        assert all((site.folder / re.split("[?#]", link)[0]).exists() for link in links)
        assert sum(link.startswith("read/") for link in links) == len(lessons()) + 2
        page.goto(f"{site.url}read/{lesson(10).stem}.html")
        expect(page.get_by_text("here it is only to read")).to_be_visible()
        open_lesson(page, site.url, lesson(10))
        expect(page.locator("blockquote", has_text="here it is only to read")).to_be_visible()
    notices = (site.folder / "licences.txt").read_text(encoding="utf-8")
    assert all(name in notices for name in ("google-adk 2.", "Pyodide", "@jupyterlab/notebook"))


def test_the_capstone_is_built_in_the_browser_and_outlasts_a_reload(browser, site):
    with visit(browser, site) as page:
        open_lesson(page, site.url, lesson(8))
        run_from_the_top(page, lesson(8))
        cell_named(page, "open-text")
        write_the_planner(page)
        command(page, "notebook:run-all-cells")
        expect(cell_named(page, "exercise")).to_contain_text("meets 9 of the 9", timeout=PATIENCE)
        expect(cell_named(page, "load")).to_contain_text("Using your planner")

        page.wait_for_function("!jupyterapp.shell.currentWidget.model.dirty")
        page.reload()
        expect(page.get_by_role("heading", name="08 · ")).to_be_visible(timeout=PATIENCE)
        wait_for_python(page)
        again = source_of(8, "setup", "create", "load", "runner") + "\nprint('again', 1 + 1)"
        cell = run_instead(page, "create", again)
        expect(cell).to_contain_text("again 2", timeout=PATIENCE)
        expect(cell).to_contain_text(re.compile("has your work.*Using your.*KYO-2N", re.S))


def test_over_plain_http_the_capstone_is_written_in_a_cell(browser, site):
    with visit(browser, site) as page:
        open_lesson(page, site.url.replace("127.0.0.1", CLASSROOM), lesson(8))
        run_from_the_top(page, lesson(8))
        first_line = "%%writefile my_planner/agent.py"
        expect(cell_named(page, "create")).to_contain_text(first_line)
        solution = (ROOT / "notebooks/supplied_planner/agent.py").read_text(encoding="utf-8")
        writing = run_instead(page, "load", f"{first_line}\n{solution}")
        expect(writing).to_contain_text("writing my_planner")
        verdict = run_instead(page, "exercise", source_of(8, "exercise"))
        expect(verdict).to_contain_text("meets 9 of the 9", timeout=PATIENCE)


def test_two_lessons_and_each_kind_of_widget(browser, site):
    with visit(browser, site) as page:
        open_lesson(page, site.url, lesson(2))
        run_from_the_top(page, lesson(2))
        assert 20e6 < site.sent < 45e6

        seat = cell_named(page, "be-the-model")
        seat.get_by_placeholder("type a message").press_sequentially("Any words\n")
        seat.get_by_role("button", name="transfer to transport").click()
        expect(seat.get_by_placeholder("Your words")).to_have_count(0)
        seat.get_by_role("button", name="Go", exact=True).click()
        expect(seat).to_contain_text("You are the model of transport.")
        assert_is_drawn(seat, "TRANSFER")

        stepper = "from adk_lessons import step_through\nstep_through(chat.trace)"
        steps = run_instead(page, "parent-request", stepper)
        steps.get_by_role("button", name="Next").click()
        expect(steps).to_contain_text("Step 2 of")
        assert_is_drawn(steps, "model")
        command(page, "apputils:change-theme", {"theme": "JupyterLab Dark"})
        expect(page.locator("body")).to_have_attribute("data-jp-theme-light", "false")
        expect(steps.locator("img").last).to_have_css("background-color", "rgb(255, 255, 255)")
        steps.get_by_role("button", name="Next").click()
        expect(steps.locator("img").last).to_have_css("background-color", "rgb(17, 17, 17)")

        solution = (ROOT / "notebooks/solutions/add_hotels.py").read_text(encoding="utf-8")
        check = run_instead(page, "exercise", solution + 'await check("add_hotels", root_agent)')
        expect(check).to_contain_text("✓ Passed.")

        old = run_instead(page, "child-request", released_exercise())
        expect(old.get_by_text("✓ Passed.")).to_have_count(2)

        guess = run_instead(page, "predict-next", 'guess = predict("Mine?", ["a", "b"])')
        guess.get_by_role("radio").first.click()
        expect(guess).to_contain_text("Noted.")

        box = "from adk_lessons import playground\nplayground(lambda _: root_agent)"
        play = run_instead(page, "disallow-picture", box)
        play.get_by_placeholder("Type a message").press_sequentially("A train to Osaka\n")
        expect(play).to_contain_text("Hikari")

        page.wait_for_function("!jupyterapp.shell.currentWidget.model.dirty")
        page.reload()
        expect(page.get_by_role("heading", name="02 · ")).to_be_visible(timeout=PATIENCE)
        expect(cell_named(page, "predict-next")).to_contain_text("Predict: Mine? (a / b)")

        site.sent = 0
        open_lesson(page, site.url, lesson(1))
        run_from_the_top(page, lesson(1))
        assert site.sent < 1e6
        slider = cell_named(page, "slider")
        slider.locator(".noUi-handle").press("End")
        expect(slider.locator(".widget-readout")).to_have_text("108")


def test_from_a_teachers_laptop_over_plain_http(browser, site):
    """There a browser allows no service worker, and so no files for Python."""
    with visit(browser, site) as page:
        site.types = dict.fromkeys([".mjs", ".wasm"], "application/octet-stream")  # An old server.
        open_lesson(page, site.url.replace("127.0.0.1", CLASSROOM), lesson(4))
        assert not page.evaluate("isSecureContext")
        run_from_the_top(page, lesson(4))
        with page.expect_download() as download:
            cell_named(page, "save").get_by_text("Download my-run.html").click()
        assert "find_trains" in download.value.path().read_text(encoding="utf-8")

        slow = (
            source_of(4, "live").replace("(2)", "(6)").replace("find_trains_slowly", "find_later")
        )
        live = run_instead(page, "live", slow)
        expect(live.locator(DIAGRAM)).to_have_attribute("src", re.compile("find_later"))
        command(page, "notebook:interrupt-kernel")
        expect(page.locator("#course-notice")).to_contain_text("Stop cannot end")
        expect(live.locator(DIAGRAM)).to_have_attribute(
            "src", re.compile("result"), timeout=PATIENCE
        )

        hosted = 'await InMemoryRunner(LlmAgent(name="a", model="gemini-x")).run_debug("Hi")'
        for source, sentence in {
            'import os; os.environ["ADK_LESSONS_MODEL"] = "gemini-x"; setup()': "a real model",
            hosted: "cannot call a real model",
            "from cryptography.fernet import Fernet; Fernet(b'')": "no cryptography package",
            'tracer.save("run.svg")': "Save Image As",
        }.items():
            answer = run_instead(page, "step-1", source)
            expect(answer).to_contain_text(re.compile(f"The browser edition.*{sentence}"))

        svg = run_instead(page, "save", 'plugin.trace.save("run.svg")')
        expect(svg).to_contain_text("Save Image As")
        expect(run_instead(page, "save", 'plugin.trace.save("run.md")')).to_have_text(
            "Download run.md"
        )

        pair = "from adk_lessons import side_by_side\nside_by_side({'a': tracer})"
        assert_is_drawn(run_instead(page, "step-1", pair), "result")


def test_two_tabs_keep_both_versions_and_a_slow_save_disturbs_nothing(browser, site):
    with visit(browser, site) as first:
        site.missing = "/python-"  # Saving needs no Python, and the test is quicker without it.
        url = site.url.replace("127.0.0.1", CLASSROOM)
        second = first.context.new_page()
        for page in (first, second):
            open_lesson(page, url, lesson(1))
            wait_until_saved(page)
        name = lesson(1).name
        copy = name.replace(".ipynb", "-copy1.ipynb")

        first.evaluate(SLOW_SAVES)
        type_in_a_cell(first, "# one")
        first.wait_for_function("window.saves > 0")
        type_in_a_cell(first, " two")  # During that save.
        first.wait_for_function("window.saves > 1")
        type_in_a_cell(second, "# from the other tab")  # During the next.
        expect(second.locator("#course-saving")).to_contain_text("Both versions are kept")
        for page in (first, second):
            wait_until_saved(page)
            expect(page.locator(".jp-Dialog")).to_have_count(0)
        expect(first.locator("#course-saving")).to_be_empty()
        assert "# one two" in stored(second, name) and "other tab" not in stored(second, name)
        assert "# from the other tab" in stored(first, copy)
        expect(second).to_have_url(f"{url}lab/index.html?path={copy}")

        open_lesson(second, url, lesson(1))  # A tab that is only read makes no copy.
        wait_until_saved(second)
        type_in_a_cell(first, " three")
        wait_until_saved(first)
        second.evaluate("jupyterapp.shell.currentWidget.context.save()")
        expect(second.locator("#course-saving")).to_contain_text("Reload the page")
        assert "# one two three" in stored(second, name)


def test_a_failed_start_gives_its_cause(browser, site):
    with visit(browser, site) as page:
        problem = page.locator("#course-problem")
        page.goto(f"{site.url}lab/index.html")
        expect(page.locator(".jp-Launcher")).to_be_visible(timeout=PATIENCE)
        for name in ("start.js", "pyodide.asm.js", "pyodide.asm.wasm", "bundle3.zip"):
            site.missing = name
            page.context.new_cdp_session(page).send("Network.clearBrowserCache")
            command(page, "notebook:create-new", {"kernelName": "python"})
            expect(problem).to_contain_text(re.compile(f"could not start.*{name}.*reload"))
            expect(page.locator("#course-notice")).to_be_empty()

        settings = site.folder / "jupyter-lite.json"
        original = settings.read_bytes()
        settings.write_bytes(original.replace(b"/python-", b"/python-newer"))
        try:
            command(page, "notebook:create-new", {"kernelName": "python"})
            expect(problem).to_contain_text("This site was updated")
        finally:
            settings.write_bytes(original)

        wait_until_saved(page)
        page.get_by_role("link", name="All lessons").click()
        expect(page).to_have_url(f"{site.url}index.html")

    with visit(browser, site) as page:
        site.types = {".js": "text/plain"}
        page.goto(f"{site.url}lab/index.html")
        expect(page.locator("#course-problem")).to_contain_text('.js files as "text/plain"')


def test_work_that_the_first_release_stored_opens_and_runs(browser, site):
    notebook = json.loads(released("02_sub_agents.ipynb"))
    notebook["metadata"]["kernelspec"] = {"name": "python", "display_name": "Python (Pyodide)"}
    mine = "import checks, travel\nprint(checks.MINE, travel.MINE)"
    notebook["cells"].append(nbformat.v4.new_code_cell(mine))
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    files = {name: f"{released(name)}MINE = '京都'\n" for name in ("checks.py", "travel.py")}
    with visit(browser, site) as page:
        page.goto(site.url)
        store_as_the_first_release(page, files | {lesson(2).name: notebook})
        open_lesson(page, site.url, lesson(2))
        command(page, "notebook:run-all-cells")
        wait_for_python(page)
        wait_until_run(page, draws_all=False)
        assert outputs(page)[-1].get("text") == "京都 京都\n"
        wait_until_saved(page)
        cells = json.loads(stored(page, lesson(2).name))["cells"]
        assert [c["source"] for c in cells] == ["".join(c["source"]) for c in notebook["cells"]]


def test_the_licences_name_what_is_compiled_in(site):
    notices = (site.folder / "licences.txt").read_text(encoding="utf-8")
    for name in ("Python 3.14.", "Emscripten: MIT", "Zstandard", "Rust crates in pydantic_core"):
        assert name in notices


@pytest.mark.parametrize("path", sorted(set(lessons()) - {lesson(10)}), ids=lambda path: path.stem)
@pytest.mark.slow
def test_every_lesson(request, path):
    if not request.config.option.all_lessons:
        pytest.skip("Takes a minute for each lesson; pass --all-lessons.")
    browser, site = map(request.getfixturevalue, ["browser", "site"])
    with visit(browser, site) as page:
        open_lesson(page, site.url, path)
        run_from_the_top(page, path)
