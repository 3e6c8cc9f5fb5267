"""Settings that the tests and nbval's kernels share."""

import os
import socket
from pathlib import Path

import pytest

# The environment wins over .env, so no test reaches a real model whatever either says.
for name in list(os.environ):
    if name.startswith(("GOOGLE_", "GEMINI_", "OPENAI_", "ADK_")):
        del os.environ[name]
os.environ["ADK_LESSONS_MODEL"] = "offline"
# Lesson 10's agents name Gemini. Should a request of theirs ever leave, it meets a closed port.
_closed = socket.socket()
_closed.bind(("127.0.0.1", 0))
os.environ["GOOGLE_GEMINI_BASE_URL"] = f"http://127.0.0.1:{_closed.getsockname()[1]}"
os.environ["GOOGLE_API_KEY"] = "dummy-key-for-a-closed-port"
collect_ignore_glob = [
    "notebooks/my[-_]*",
    "notebooks/supplied_planner/*",
]  # What the lessons write.


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out browser and slow tests")
    parser.addoption("--all-lessons", action="store_true", help="also in the browser edition")


def pytest_collection_modifyitems(config, items):
    def is_slow(item):
        needs_a_browser = "browser" in getattr(item, "fixturenames", ())
        return needs_a_browser or item.path.suffix == ".ipynb" or item.get_closest_marker("slow")

    if config.option.quick:
        config.hook.pytest_deselected(items=list(filter(is_slow, items)))
        items[:] = [item for item in items if not is_slow(item)]


def pytest_configure(config):
    config.option.nbval_sanitize_with = str(Path(__file__).parent / "tests" / "nbval.cfg")


def pytest_collectstart(collector):
    if isinstance(collector, pytest.File) and collector.path.suffix == ".ipynb":
        collector.skip_compare += ("image/svg+xml",)  # Its Mermaid text is compared instead.
