"""The browser edition, on a plain static server and under a sub-path."""

import re
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import expect

from teams import ROOT

PATIENCE = 240_000  # Milliseconds.


def build(folder):
    subprocess.run([sys.executable, ROOT / "run.py", "site", folder / "course"], check=True)


class _Counting(SimpleHTTPRequestHandler):
    def guess_type(self, path):
        return self.server.types.get(Path(path).suffix) or super().guess_type(path)

    def send_head(self):
        if self.server.missing and re.search(self.server.missing, self.path):
            return self.send_error(404)
        return super().send_head()

    def copyfile(self, source, outputfile):
        with suppress(ConnectionError):  # The page was closed.
            sent = outputfile.write(source.read())
            self.server.sent += sent

    def log_message(self, *_):
        pass


@contextmanager
def served(folder):
    """A server with the site at `url`, which counts the bytes that it has `sent`.

    It answers 404 for paths that match `missing`, and has its own `types` for some suffixes.
    """
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(_Counting, directory=folder))
    server.sent, server.url = 0, f"http://127.0.0.1:{server.server_port}/course/"
    server.missing = ""
    server.types = {}
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


def open_lesson(page, url, path):
    """Returns once the lesson can be read, which is before Python has loaded."""
    page.goto(f"{url}lab/index.html?path={path.name}")
    heading = page.get_by_role("heading", name=f"{path.name[:2]} · ")
    expect(heading).to_be_visible(timeout=PATIENCE)
    heading.click()  # On a busy machine, a lesson may open without getting the focus.


def wait_for_python(page):
    expect(page.locator("#course-notice")).to_be_empty(timeout=PATIENCE)
