"""Settings that the tests and nbval's kernels share."""

import os
from pathlib import Path

import pytest

# The environment wins over .env, so no test reaches a real model whatever either says.
for name in list(os.environ):
    if name.startswith(("GOOGLE_", "GEMINI_", "OPENAI_", "ADK_")):
        del os.environ[name]
os.environ["ADK_LESSONS_MODEL"] = "offline"


def pytest_configure(config):
    config.option.nbval_sanitize_with = str(Path(__file__).parent / "tests" / "nbval.cfg")


def pytest_collectstart(collector):
    if isinstance(collector, pytest.File) and collector.path.suffix == ".ipynb":
        collector.skip_compare += ("image/svg+xml",)  # Its Mermaid text is compared instead.
