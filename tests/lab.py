"""Real JupyterLab, started the way a learner starts it, in real Chromium."""

import base64
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import ExitStack, contextmanager
from urllib.parse import unquote, urlparse

import nbformat
from playwright.sync_api import expect, sync_playwright

from teams import ROOT, skip_unless_ci

DIAGRAM, BROKEN = ".jp-RenderedMermaid img", ".jp-RenderedMermaid-Details"
CLASSROOM = "classroom.test"  # Another name for this machine, which browsers do not trust.
_BROWSERS = ["chromium", "chromium-browser", "google-chrome"]
_NOTEBOOK = "jupyterapp.shell.currentWidget"
_CLOSE_ALL = """async () => {
    for (const widget of [...jupyterapp.shell.widgets("main")]) widget.dispose();
    await jupyterapp.serviceManager.sessions.shutdownAll();
}"""
expect.set_options(timeout=30_000)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _launch_options():
    path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, _BROWSERS)), None)
    if not path:
        skip_unless_ci("Chromium is not on PATH. Install it, or set CHROMIUM to its path.")
    rules = f"MAP {CLASSROOM} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"  # No other host.
    options = [f"--host-resolver-rules={rules}", "--no-proxy-server"]
    return {"executable_path": path, "args": options}


@contextmanager
def chromium():
    options = _launch_options()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(**options)
        yield browser
        browser.close()


@contextmanager
def guarded_page(browser, height=900, profile=None):
    """A page on which any request that would leave this machine is stopped, and fails the test."""
    with watched_page(browser, height, profile) as (page, outside):
        yield page
    assert outside == []


@contextmanager
def watched_page(browser, height, profile=None):
    """A page, and a growing list of its requests that tried to leave this machine."""
    size, outside = {"viewport": {"width": 1366, "height": height}}, []
    if profile:  # Without one it is a private window, whose cache is small.
        context = browser.browser_type.launch_persistent_context(
            profile, **_launch_options(), **size
        )
    else:
        context = browser.new_context(**size)

    def note(request):
        address = urlparse(request.url)
        if address.scheme.startswith("http") and address.hostname not in ("127.0.0.1", CLASSROOM):
            outside.append(request.url)

    context.on("request", note)  # Not a route, which would turn off the cache.
    page = context.new_page()
    try:
        yield page, outside
    finally:
        context.close()


class Lab:
    def __init__(
        self, home, command=(sys.executable, "-m", "adk_lessons.cli", "start"), draws_all=True
    ):
        self.folder, self.token = home / "lessons", secrets.token_hex(8)
        self.page, self.pages = None, ExitStack()
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        settings = home / "settings" / "@jupyterlab" / "notebook-extension"
        settings.mkdir(parents=True)
        if draws_all:  # Lab otherwise draws only the cells that are on the screen.
            tracker = settings / "tracker.jupyterlab-settings"
            tracker.write_text('{"windowingMode": "none"}', encoding="utf-8")
        options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port", str(port)]
        options += [f"--IdentityProvider.token={self.token}", "--LabApp.expose_app_in_browser=True"]
        places = ["JUPYTERLAB_WORKSPACES_DIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR"]
        env = os.environ | {name: str(home / name) for name in places}
        env["JUPYTERLAB_SETTINGS_DIR"] = str(home / "settings")
        with (home / "lab.log").open("wb") as log:
            self.process = subprocess.Popen(
                [*command, str(self.folder), *options], env=env, stdout=log, stderr=log, cwd=home
            )
        for _ in range(1500):
            try:
                self.request("/api/status")
                return
            except OSError:
                time.sleep(0.2)
        self.process.kill()
        raise RuntimeError((home / "lab.log").read_text(encoding="utf-8"))

    def request(self, path, method="GET"):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        url = f"{self.url}{path}?token={self.token}"
        direct.open(urllib.request.Request(url, method=method), timeout=10).close()

    def stop(self):
        self.pages.close()
        # Jupyter never exits if it is still listing files for a page. This waits behind that work.
        self.request("/api/contents")
        self.request("/api/shutdown", "POST")
        self.process.wait(60)

    def write(self, name, *sources):
        cells = [nbformat.v4.new_code_cell(source) for source in sources]
        kernel = {"name": "python3", "display_name": "Python 3"}
        notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
        nbformat.write(notebook, self.folder / name)
        return name

    @contextmanager
    def open(self, browser, name, height=900):
        """Opens a notebook with a new kernel. Lab is slow to load, so its page is used again."""
        if self.page is None:
            self.page, self.outside = self.pages.enter_context(watched_page(browser, height))
            self.page.goto(f"{self.url}/lab/tree/{name}?reset&token={self.token}")
        else:
            self.page.set_viewport_size({"width": 1366, "height": height})
            command(self.page, "docmanager:open", {"path": name})
        page = self.page
        try:
            status = f"window.jupyterapp && {_NOTEBOOK}?.sessionContext?.session?.kernel?.status"
            page.wait_for_function(f"({status}) == 'idle'", timeout=90_000)
            yield page
            page.evaluate(_CLOSE_ALL)
            assert self.outside == []
        except BaseException:  # The page may be in any state.
            self.page = None
            self.pages.close()
            raise


def command(page, name, args=None):
    page.evaluate(
        "([name, args]) => { jupyterapp.commands.execute(name, args) }", [name, args or {}]
    )


def wait_until_run(page, draws_all=True):
    """Waits for the last code cell, or for an error, and then for every diagram to be drawn."""
    page.wait_for_function(
        f"""() => {{
            const cells = {_NOTEBOOK}.model.toJSON().cells
                .filter(c => c.cell_type == 'code' && c.source);
            return cells.at(-1).execution_count
                || cells.some(c => c.outputs.some(o => o.output_type == 'error'));
        }}""",
        timeout=120_000,
        polling=250,
    )
    if draws_all:
        drawn = sum("text/vnd.mermaid" in output.get("data", {}) for output in outputs(page))
        expect(page.locator(DIAGRAM)).to_have_count(drawn)


def shift_enter(page):
    """Runs the active cell as a learner does, waits until all is still, and returns that cell."""
    index = page.evaluate(f"{_NOTEBOOK}.content.activeCellIndex")
    model = f"{_NOTEBOOK}.content.widgets[{index}].model"
    before = page.evaluate(f"{model}.executionCount")
    page.keyboard.press("Shift+Enter")
    page.wait_for_function(f"{_NOTEBOOK}.content.activeCellIndex > {index}")
    if page.evaluate(f"{model}.type") == "code":
        page.wait_for_function(f"({model}.executionCount ?? 0) > {before or 0}", timeout=90_000)
        page.wait_for_timeout(700)  # For diagrams, widgets and scrolling.
    return page.locator(f'.jp-Cell[data-windowed-list-index="{index}"]')


def run_all(page):
    command(page, "notebook:run-all-cells")
    wait_until_run(page)


def write_the_planner(page):
    """Follows lesson 08's link, writes a solution, saves it, and goes back to the lesson."""
    page.get_by_role("link", name="my_planner/agent.py").click()
    page.locator(".jp-FileEditor .cm-content").click()
    solution = ROOT / "notebooks" / "supplied_planner" / "agent.py"
    page.keyboard.insert_text(solution.read_text(encoding="utf-8"))
    page.wait_for_function(f"{_NOTEBOOK}.context.model.dirty")
    page.keyboard.press("Control+s")
    page.wait_for_function(f"!{_NOTEBOOK}.context.model.dirty")
    page.get_by_role("tab", name="08_capstone.ipynb").click()


def outputs(page):
    cells = page.evaluate(f"{_NOTEBOOK}.model.toJSON().cells")
    return [output for cell in cells for output in cell.get("outputs", ())]


def svg_of(source):
    header, _, data = source.partition(",")
    return base64.b64decode(data).decode() if header.endswith("base64") else unquote(data)


_MEASURE = """svg => {
    const holder = document.body.appendChild(document.createElement("div"));
    holder.innerHTML = svg;
    const picture = holder.querySelector("svg"), size = picture.viewBox.baseVal;
    const lifelines = [...picture.querySelectorAll(".actor-line")].map(line => line.getBBox());
    const beyond = [...picture.querySelectorAll(".messageText")].filter(text => {
        const box = text.getBBox();
        return box.x + box.width > Math.max(...lifelines.map(line => line.x));
    });
    const bottom = Math.max(...[...picture.querySelectorAll(".note")].map(n => n.getBBox().y), 0);
    const found = {
        width: size.width,
        height: size.height,
        beyond: beyond.map(text => text.textContent),
        reaches_the_end: lifelines.length && lifelines.every(line => line.y + line.height > bottom),
    };
    holder.remove();
    return found;
}"""


def measure(page, image):
    """A drawn diagram's own size, how far Lab shrinks it, and labels that pass its last lane."""
    found = page.evaluate(_MEASURE, svg_of(image.get_attribute("src")))
    return found | {"scale": image.bounding_box()["width"] / found["width"]}
