"""Choosing a model, and ADK's real clients against loopback servers."""

import asyncio
import logging
import os
import sys

import pytest
from google.adk.agents import LlmAgent, RunConfig

from adk_lessons import Conversation, OfflineModel, setup
from adk_lessons.errors import ModelError
from servers import KEY, model_server
from teams import story


def default_model():
    return LlmAgent(name="a").canonical_model


async def test_tool_calls_and_tokens(server, desk):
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


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"ADK_LESSONS_MODEL": "gemini-test"}, "needs a key"),
        ({"ADK_LESSONS_MODEL": "gemini-test", "GOOGLE_API_KEY": "“key”"}, "Paste it again"),
        ({"ADK_LESSONS_MODEL": "openai/test"}, "OPENAI_BASE_URL"),
        ({"ADK_LESSONS_MODEL": KEY}, "does not name a known kind"),
        ({"ADK_LESSONS_MODEL": "models/"}, "does not name a known kind"),
    ],
)
def test_bad_settings(monkeypatch, settings, cause):
    monkeypatch.delenv("GOOGLE_API_KEY")  # The suite's dummy.
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(ModelError, match=cause) as raised:
        setup()
    assert KEY not in str(raised.value) and isinstance(default_model(), OfflineModel)


@pytest.mark.parametrize(
    ("address", "fault"),
    [
        ("http://127.0.0.1:port/v1", "port must be a number"),
        ("http://127.0.0.1:114340/v1", "port must be a number"),
        ("http://127.0.0.1:11434v1", "port must be a number"),
        ("127.0.0.1:11434/v1", "one http"),
        ("http:///v1", "one http"),
        ("http://[::1/v1", ""),
        (f"http://me:{KEY}/@127.0.0.1/v1", "one http"),
    ],
)
def test_a_bad_address(server, monkeypatch, address, fault):
    for name in ("GOOGLE_GEMINI_BASE_URL", "OPENAI_BASE_URL"):
        monkeypatch.setenv(name, address)
    with pytest.raises(ModelError, match=f"_BASE_URL is not a valid address.*{fault}") as raised:
        setup()
    assert KEY not in str(raised.value)


@pytest.mark.parametrize("seconds", ["soon", "0", "-1", "nan", "inf"])
def test_a_bad_timeout(server, monkeypatch, seconds):
    monkeypatch.setenv("ADK_LESSONS_TIMEOUT", seconds)
    with pytest.raises(ModelError, match="ADK_LESSONS_TIMEOUT must be a number"):
        setup()


@pytest.mark.parametrize(
    "name", ["Gemini-2.5-Flash", "models/gemini-2.5-flash", " gemini/GEMINI-2.5-flash "]
)
async def test_other_spellings_of_a_gemini_name(monkeypatch, desk, name):
    with model_server("gemini", monkeypatch) as server:
        monkeypatch.setenv("ADK_LESSONS_MODEL", name)
        await desk().say("Hello")
    assert server.seen == [("/v1beta/models/gemini-2.5-flash:generateContent", KEY)]


def test_an_openai_name_keeps_its_case(server, monkeypatch):
    monkeypatch.setenv("ADK_LESSONS_MODEL", "OpenAI/Qwen/Qwen3-8B")
    setup()
    assert default_model().model == "Qwen/Qwen3-8B"


@pytest.mark.parametrize("switch", ["GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_ENTERPRISE"])
@pytest.mark.parametrize(("value", "is_vertex"), [("TRUE", True), ("1", True), ("FALSE", False)])
@pytest.mark.filterwarnings("ignore:GOOGLE_GENAI_USE_VERTEXAI is deprecated")
async def test_the_service_that_is_named_is_the_one_that_is_called(
    tmp_path, monkeypatch, capsys, desk, switch, value, is_vertex
):
    (tmp_path / ".env").write_text(f"{switch}={value}", encoding="utf-8")
    (tmp_path / "below").mkdir()
    monkeypatch.chdir(tmp_path / "below")
    with model_server("gemini", monkeypatch) as server:
        server.faults = [401]
        with pytest.raises(ModelError) as raised:
            await desk().say("Hello")
    said, service = capsys.readouterr().out, "Vertex AI" if is_vertex else "the Gemini API"
    assert f"Service: {service} at 127.0.0.1:{server.server_port}." in said and KEY not in said
    assert ("/publishers/google/" in server.seen[0][0]) == is_vertex
    assert (f"From {tmp_path / '.env'}: {switch}." in said) == is_vertex
    assert (f"remove {switch}" in str(raised.value)) == is_vertex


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


async def test_a_setting_that_the_learner_changes_wins_over_the_env_file(
    server, desk, tmp_path, monkeypatch
):
    name = os.environ["ADK_LESSONS_MODEL"]
    (tmp_path / ".env").write_text(f"ADK_LESSONS_MODEL={name}", encoding="utf-8")
    monkeypatch.delenv("ADK_LESSONS_MODEL")
    setup()
    built_earlier = LlmAgent(name="a", model=default_model())
    os.environ["ADK_LESSONS_MODEL"] = "offline"
    for _ in range(2):
        await desk().say("Hello")
        assert isinstance(default_model(), OfflineModel)
    with pytest.raises(ModelError, match="this agent still has .*test"):
        await Conversation(built_earlier).say("Hello")
    assert server.seen == []
    del os.environ["ADK_LESSONS_MODEL"]
    setup()
    await Conversation(built_earlier).say("Hello")
    assert len(server.seen) == 1


def test_one_model_serves_several_event_loops(server, desk):
    chat = desk()
    for _ in range(2):
        asyncio.run(chat.say("Hello"))
    assert len(server.seen) == 2


def test_only_known_noise_is_quieted(caplog):
    setup()
    logger = logging.getLogger("google_adk.google.adk.runners")
    logger.warning("App has no context_cache_config")
    logger.warning("Something new")
    assert caplog.messages == ["Something new"]
