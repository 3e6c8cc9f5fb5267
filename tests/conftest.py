import logging

import pytest
from google.adk.agents import LlmAgent

from helpers import OfflineModel


@pytest.fixture(autouse=True)
def offline_by_default(caplog):
    """No agent falls back to a hosted model, and no test hides a fault of the tracer."""
    LlmAgent.set_default_model(OfflineModel())
    caplog.set_level(logging.DEBUG, "helpers.capture")
    yield
    faults = [r for r in caplog.get_records("call") if r.name == "helpers.capture"]
    assert not faults, logging.Formatter().format(faults[0])
