"""The lessons in real JupyterLab, in real Chromium, with no way out to the network."""

import os
import re
import shutil

import httpx
import pytest
from playwright.sync_api import expect

from adk_lessons.course.copies import LESSONS, lesson, lessons
from adk_lessons.course.handouts import write_handouts
from lab import (
    BROKEN,
    DIAGRAM,
    Lab,
    command,
    free_port,
    guarded_page,
    measure,
    outputs,
    run_all,
    shift_enter,
    svg_of,
    wait_until_run,
    write_the_planner,
)
from lesson_runs import WITHOUT_EXERCISES, read, source_of
from teams import ROOT

WATCH_FRAMES = f"""() => {{
    window.frames_seen = [];
    window.watcher?.disconnect();
    window.watcher = new MutationObserver(() => {{
        const last = [...document.querySelectorAll("{DIAGRAM}")].at(-1);
        if (last && !frames_seen.includes(last.src)) frames_seen.push(last.src);
        window.broke ||= !!document.querySelector("{BROKEN}");
    }});
    watcher.observe(document.body, {{subtree: true, childList: true, attributes: true}});
}}"""


def test_start_opens_lesson_01(lab, browser):
    with guarded_page(browser) as page:
        page.goto(f"{lab.url}/?token={lab.token}")
        expect(page.get_by_role("heading", name="01 · Why delegate")).to_be_visible()
        expect(page.locator(".jp-OutputArea-output")).to_have_count(0)
        page.get_by_role("link", name="use a real model").click()
        expect(page.get_by_role("heading", name="Use a real model")).to_be_visible()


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
            is_detailed = "noteAlign: left" in text  # Elsewhere, a loop can be on the last lane.
            assert found["scale"] > 0.9 and (found["reaches_the_end"] or "\nflowchart" in text)
            assert not is_detailed or found["beyond"] == []
        if "live" in path.name:
            frames = map(svg_of, page.evaluate("frames_seen"))
            slow = ["result:" in frame for frame in frames if "find_trains_slowly" in frame]
            assert False in slow and True in slow
        if "01" in path.name:
            page.locator(".noUi-handle").press("End")
            expect(page.locator(".widget-html", has_text="all the tools")).to_contain_text(
                "tools: 108"
            )
        if path.name[:2] in WITHOUT_EXERCISES:
            return
        page.get_by_text("Show a solution").first.click()
        expect(page.locator("details[open]", has_text="Show a solution")).to_contain_text(
            re.compile("def my_|LlmAgent|Workflow|class ")
        )


@pytest.fixture(scope="module")
def plain_lab(browser, tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("plain"), draws_all=False)
    yield lab
    lab.stop()


def test_a_lesson_with_clicks_and_shift_enter_alone(plain_lab, browser):
    verdicts, path = 0, lesson(2)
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
    start = source_of(4, "setup")
    slow = source_of(4, "live").replace("(2)", "(60)").replace("Tracer()", "TracePlugin()")
    with lab.open(browser, lab.write("stop.ipynb", start, slow)) as page:
        command(page, "notebook:run-all-cells")
        expect(page.locator(DIAGRAM)).to_have_attribute("src", re.compile("find_trains_slowly"))
        command(page, "notebook:interrupt-kernel")
        expect(page.get_by_text("The run was interrupted")).to_be_visible()
        expect(page.locator(DIAGRAM)).to_have_attribute("src", re.compile("Cancelled"))
        (error,) = (o for o in outputs(page) if o["output_type"] == "error")
        assert "\n".join(error["traceback"]).count("\n") < 4


def test_a_saved_lesson_shows_its_pictures_untrusted_and_unrun(lab, browser):
    (lab.folder / "saved.ipynb").write_bytes(lesson(2).read_bytes())
    with lab.open(browser, "saved.ipynb") as page:
        wait_until_run(page)
        assert page.locator(DIAGRAM).count() >= 3
        assert page.locator('div[title="history"]').last.bounding_box()["width"] > 100
        expect(page.get_by_text("[Be the model: run this cell to use it.]")).to_be_visible()


TIMETABLE = "Show me the timetable for Kyoto."


def text_of(path):
    return path.read_text(encoding="utf-8")


def reply_of_adk_web(port, app):
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as adk:
        assert adk.get("/list-apps").json() == [app]
        session = adk.post(f"/apps/{app}/users/u/sessions").json()["id"]
        message = {"role": "user", "parts": [{"text": TIMETABLE}]}
        body = {"app_name": app, "user_id": "u", "session_id": session, "new_message": message}
        return adk.post("/run", json=body).text


def test_the_capstone_is_written_in_labs_editor(lab, browser):
    with lab.open(browser, lesson(8).name, height=4000) as page:
        run_all(page)
        write_the_planner(page)
        run_all(page)
        expect(page.get_by_text("meets 9 of the 9")).to_be_visible()
        expect(page.get_by_text("Using your planner")).to_be_visible()
    shutil.rmtree(lab.folder / "my_planner")


def test_every_printed_command_works_as_typed_in_labs_terminal(browser, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)  # The environment is not active, as after run.py.
    texts = [cell.source for path in lessons() for cell in read(path).cells]
    texts.append((LESSONS / "reference.md").read_text(encoding="utf-8"))
    blocks = [block for text in texts for block in re.findall(r"```\n(adk.*)\n```", text)]
    servers = [block for block in blocks if block.startswith("adk web")]
    commands = [block for block in blocks if block not in servers]
    assert len(commands) >= 3 and len(servers) == 2 and "adk run my_planner" in commands
    lab = Lab(tmp_path)
    shutil.copytree(lab.folder / "supplied_planner", lab.folder / "my_planner")
    (lab.folder / "chat").write_text(f"{TIMETABLE}\nexit\n", encoding="utf-8")
    shutil.copy(
        ROOT / "tests/saved/adk-2.17.1/agent_tool.session.json", lab.folder / "my-session.json"
    )
    try:
        with lab.open(browser, lab.write("empty.ipynb", "")) as page:
            command(page, "terminal:create-new")
            page.locator(".jp-Terminal .xterm-screen").click()

            def type_and_wait(line, is_done):
                page.keyboard.type(f"{line}\n")
                for _ in range(300):
                    if is_done():
                        return
                    page.wait_for_timeout(200)
                pytest.fail(line)

            for _ in range(60):  # Keys are lost until the terminal has connected.
                if not (lab.folder / "ready").exists():
                    page.keyboard.type("touch ready\n")
                    page.wait_for_timeout(1000)
            for number, line in enumerate(commands):
                status = lab.folder / f"status{number}"
                typed = f"{line} <chat >said; echo $? >part; mv part {status.name}"
                type_and_wait(typed, status.exists)
                assert status.read_text(encoding="utf-8") == "0\n", line
                if line == "adk run my_planner":
                    assert "[planner]: There are 56" in text_of(lab.folder / "said")
            for number, line in enumerate(servers):
                log, port = lab.folder / f"web{number}.log", free_port()
                log.touch()
                type_and_wait(
                    f"{line} --port {port} >{log.name} 2>&1 </dev/null",
                    lambda log=log: "Uvicorn running" in text_of(log),
                )
                assert "There are 56" in reply_of_adk_web(port, line.split()[2])
                page.keyboard.press("Control+c")
                type_and_wait("", lambda log=log: "Finished server" in text_of(log))
            (saved,) = (lab.folder / "adk-traces").iterdir()
            assert "get_timetable(" in saved.read_text(encoding="utf-8")
    finally:
        lab.stop()


@pytest.fixture(scope="module")
def handouts(tmp_path_factory):
    return write_handouts(tmp_path_factory.mktemp("handouts"))


def test_handouts_show_their_diagrams_and_their_links_work(browser, handouts):
    with guarded_page(browser) as page:
        for handout, source in zip(handouts, lessons(), strict=True):
            page.goto(handout.as_uri())
            images = page.locator(".jp-RenderedSVG img")
            widths = images.evaluate_all("all => all.map(image => image.naturalWidth)")
            assert len(widths) == source.read_text(encoding="utf-8").count('"image/svg+xml"')
            assert all(width > 100 for width in widths)
            links = page.locator("a[href]").evaluate_all(
                "all => all.map(a => a.getAttribute('href'))"
            )
            files = {link.partition("#")[0] for link in links if "://" not in link} - {""}
            assert files and all(name.endswith(".html") for name in files)
            assert all((handout.parent / name).exists() for name in files)


def test_the_index_leads_to_every_handout(browser, handouts):
    with guarded_page(browser) as page:
        page.goto((handouts[0].parent / "index.html").as_uri())
        links = page.locator("td a").evaluate_all("all => all.map(a => a.getAttribute('href'))")
    assert links == [handout.name for handout in handouts]


STICKING_OUT = """() => [...document.querySelectorAll("img, table, pre span")]
    .filter(each => each.getBoundingClientRect().right > innerWidth + 1)
    .map(each => each.outerHTML.slice(0, 80))"""


def test_on_paper_nothing_is_cut_off_and_answers_are_open(browser, handouts):
    with guarded_page(browser) as page:
        page.set_viewport_size({"width": 688, "height": 1000})  # A4, less its margins.
        for handout in handouts:
            page.goto(handout.as_uri())
            page.emulate_media(media="print")
            assert page.evaluate(STICKING_OUT) == []
        page.goto(handouts[7].as_uri())
        cause = page.get_by_text("needs results, but its children are sub-agents").locator(
            "visible=true"
        )
        expect(cause).to_have_count(1)
        page.emulate_media(media="screen")
        expect(cause).to_have_count(0)
        page.goto((handouts[0].parent / "decision-guide.html").as_uri())
        page.emulate_media(media="print")
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) == 1


def test_on_a_phone_code_scrolls_and_the_page_does_not(browser, handouts):
    with guarded_page(browser) as page:
        page.set_viewport_size({"width": 390, "height": 800})
        page.goto(handouts[2].as_uri())
        editor = page.locator(".jp-InputArea-editor", has_text="Lesson 03 changes").first
        editor.hover()
        page.mouse.wheel(150, 0)
        page.wait_for_function("editor => editor.scrollLeft > 100", arg=editor.element_handle())
        assert page.evaluate("document.documentElement.scrollWidth") <= 390


ON_A_PHONE = """() => {
    const shown = selector => [...document.querySelectorAll(selector)].filter(e => e.offsetParent);
    const scrolling = shown("main *").filter(
        e => e.scrollWidth > e.clientWidth + 1 && getComputedStyle(e).overflowX == "auto");
    const scales = shown("img").map(e => e.getBoundingClientRect().width / e.naturalWidth);
    return {
        scale: Math.min(1, ...scales),
        unmarked: scrolling.filter(e => getComputedStyle(e).backgroundImage == "none")
            .map(e => e.outerHTML.slice(0, 120)),
        width: document.documentElement.scrollWidth,
    };
}"""


def test_on_a_phone_pictures_stay_readable_and_all_that_scrolls_is_marked(browser, handouts):
    with guarded_page(browser) as page:
        page.set_viewport_size({"width": 390, "height": 800})
        for handout in handouts[0].parent.iterdir():
            page.goto(handout.as_uri())
            page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
            found = page.evaluate(ON_A_PHONE)
            assert found["scale"] > 0.79 and found["unmarked"] == [], handout.name
            assert found["width"] <= 390 and "_" not in page.title().replace("single_turn", "")
