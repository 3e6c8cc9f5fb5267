import logging

import pytest
from google.adk.agents import LlmAgent

from adk_lessons import Conversation, OfflineModel
from adk_lessons.tracing.plugin import logger
from lab import Lab, chromium
from teams import PlainRunner


@pytest.fixture(autouse=True)
def offline_by_default():
    """No agent falls back to a hosted model."""
    LlmAgent.set_default_model(OfflineModel())


@pytest.fixture(autouse=True)
def tracer_faults(caplog):
    """The tracer turns its own faults into notes. Here they fail the test, unless it takes them."""
    faults, handler = [], logging.Handler()
    handler.emit = faults.append
    caplog.set_level(logging.DEBUG, logger.name)
    logger.addHandler(handler)
    yield faults
    logger.removeHandler(handler)
    assert not faults, logging.Formatter().format(faults[0])


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("lab"))
    yield lab
    lab.stop()


@pytest.fixture(params=[Conversation, PlainRunner])
def start(request):
    """Each way to hold a traced conversation."""
    return request.param


@pytest.fixture
def run(start):
    async def talk(root, *messages, raises=None, **options):
        chat = start(root, **options)
        for message in messages or ["hi"]:
            if raises:
                with pytest.raises(raises):
                    await chat.say(message)
                raises = None
            else:
                await chat.say(message)
        return chat.trace

    return talk
