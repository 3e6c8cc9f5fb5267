"""Choosing a model, and ADK's real clients against loopback servers."""

import logging
import os
import sys
import traceback

import pytest
from google.adk.agents import LlmAgent, RunConfig
from google.adk.tools import AgentTool

from helpers import Conversation, OfflineModel, setup
from helpers.errors import ModelError
from helpers.models import choose, hosted
from servers import KEY, model_server
from teams import story
from travel import find_trains


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").touch()  # Hides any .env further up.
    monkeypatch.setattr(hosted, "FIRST_RETRY_SECONDS", 0.001)
    yield
    while choose._set_here:
        os.environ.pop(choose._set_here.pop(), None)


@pytest.fixture(params=["gemini", "openai"])
def server(request, monkeypatch):
    with model_server(request.param, monkeypatch) as server:
        yield server


def desk():
    setup()
    child = LlmAgent(name="transport", description="Finds trains.", tools=[find_trains])
    return Conversation(LlmAgent(name="desk", tools=[AgentTool(child)]))


def default_model():
    return LlmAgent(name="a").canonical_model


async def test_tool_calls_and_tokens(server):
    chat = desk()
    await chat.say("A train to Kyoto")
    assert 'tool_call transport>find_trains city="Kyoto"' in story(chat.trace)
    assert "Nozomi 1" in chat.trace.steps[-1].text
    assert (
        chat.trace.cost.endswith("chars, 168 input tokens")
        and "42 input tokens" in chat.trace.to_mermaid()
    )
    assert set(server.seen) < {
        ("/v1beta/models/gemini-test:generateContent", KEY),
        ("/v1/chat/completions", KEY),
    }


def test_a_plain_runner_is_limited_on_a_real_model(server):
    setup()
    assert RunConfig().max_llm_calls == 25


async def test_passing_failures_are_retried(server):
    server.faults = [429, 503]
    chat = desk()
    await chat.say("Hello")
    assert (len(server.seen), len(chat.trace.model_calls), chat.trace.speaker) == (3, 1, "desk")


@pytest.mark.parametrize(
    ("faults", "cause"),
    [
        ([400], "key for .* was refused"),
        ([401], "key for .* was refused"),
        ([403], "key for .* was refused"),
        ([404], "does not know the model"),
        ([422], "rejected the request"),
        ([429] * hosted.ATTEMPTS, "quota"),
        ([500] * hosted.ATTEMPTS, "is failing"),
        (["blocked"], r"was blocked or cut short \(SAFETY\)"),
        (["empty"], "was empty"),
    ],
)
async def test_each_failure_names_its_cause_and_hides_the_key(
    server, faults, cause, caplog, capsys
):
    server.faults = list(faults)
    chat = desk()
    with pytest.raises(ModelError, match=cause) as raised:
        await chat.say("Hello")
    shown = "\n".join(raised.value._render_traceback_())
    assert shown.count("\n") < 5 and "ADK_LESSONS_MODEL=offline" in shown
    everything = [
        *traceback.format_exception(raised.value),
        *story(chat.trace),
        *capsys.readouterr(),
    ]
    assert KEY not in "".join(everything) + caplog.text
    assert [r for r in caplog.records if r.levelno >= logging.WARNING and r.exc_info] == []
    assert server.faults == []
    await chat.say("Hello again")
    assert chat.trace.speaker == "desk"


async def test_a_server_that_is_down(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(ModelError, match="Check that the server is running"):
        await desk().say("Hello")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"ADK_LESSONS_MODEL": "gemini-test"}, "needs a key"),
        ({"ADK_LESSONS_MODEL": "gemini-test", "GOOGLE_API_KEY": "“key”"}, "Paste it again"),
        ({"ADK_LESSONS_MODEL": "openai/test"}, "OPENAI_BASE_URL"),
        ({"ADK_LESSONS_MODEL": KEY}, "does not name a known kind"),
    ],
)
def test_bad_settings(monkeypatch, settings, cause):
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(ModelError, match=cause) as raised:
        setup()
    assert KEY not in str(raised.value) and isinstance(default_model(), OfflineModel)


def test_a_missing_extra(monkeypatch):
    monkeypatch.setenv("ADK_LESSONS_MODEL", "openai/test")
    monkeypatch.setitem(sys.modules, "openai", None)
    with pytest.raises(ModelError, match=r'pip install "google-adk\[openai\]"'):
        setup()


def test_a_key_alone_does_not_switch_models(monkeypatch, capsys):
    monkeypatch.delenv("ADK_LESSONS_MODEL")
    monkeypatch.setenv("GOOGLE_API_KEY", KEY)
    setup()
    assert isinstance(default_model(), OfflineModel) and capsys.readouterr().out.count("\n") == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_env_file(tmp_path, monkeypatch, encoding):
    lines = ['ADK_LESSONS_MODEL = "openai/first"', "OPENAI_BASE_URL=http://127.0.0.1:1/v1 # local"]
    (tmp_path / ".env").write_bytes("\r\n".join([*lines, f"OPENAI_API_KEY={KEY}"]).encode(encoding))
    (tmp_path / "below").mkdir()
    monkeypatch.chdir(tmp_path / "below")
    setup()
    assert isinstance(default_model(), OfflineModel)  # The tests' own setting wins.
    monkeypatch.delenv("ADK_LESSONS_MODEL")
    setup()
    assert default_model().model == "first"
    (tmp_path / ".env").write_text("", encoding="utf-8")
    setup()
    assert isinstance(default_model(), OfflineModel)


def test_only_known_noise_is_quieted(caplog):
    setup()
    logger = logging.getLogger("google_adk.google.adk.runners")
    logger.warning("App has no context_cache_config")
    logger.warning("Something new")
    assert caplog.messages == ["Something new"]
