"""How a real client's failure is reported: in the server's words, and without the key."""

import logging
import re
import traceback

import pytest

from adk_lessons.errors import ModelError
from servers import KEY, Reply, gemini_quota, google_error, model_server, openai_error
from teams import story

USED_UP = "quota is used up"

# Each is sent through both clients, because gateways pass on one another's errors.
LASTING = [
    (gemini_quota("Day", 30), USED_UP),
    (openai_error(429, "Rate limit reached on requests per day. Try again in 7m12s."), USED_UP),
    (openai_error(429, "Rate limit exceeded: free-models-per-day."), USED_UP),
    (gemini_quota("Minute", 30, limit=0), USED_UP),
    (openai_error(429, "You exceeded your current quota.", code="insufficient_quota"), USED_UP),
    (openai_error(429, "Request too large for gpt-4o on tokens per min"), "tokens per min"),
    (openai_error(402, "Insufficient Balance"), "Insufficient Balance"),
    (google_error(403, f"Consumer 'api_key:{KEY}' has been suspended."), "has been suspended"),
    (google_error(400, "User location is not supported for the API use."), "location is not"),
    (openai_error(400, "The maximum context length is 8192 tokens."), "is 8192 tokens"),
    (Reply(400, {"error": "the input length exceeds the context length"}), "context length"),
    (Reply(200, {"error": {"code": 402, "message": "No credit."}}), "(?s)HTTP 402.*No credit"),
    (openai_error(504, "The request took too long"), "took too long"),
    (Reply(413, "<html>413</html>"), "HTTP 413"),
    (openai_error(404, 'model "x" not found'), "(?s)not found.*Check ADK_LESSONS_MODEL"),
    (Reply(200, "<html>Sign in to the Wi-Fi</html>"), "No usable answer"),
    (400, "key for .* was refused"),
    (401, "key for .* was refused"),
    (403, "Check the permissions of the key in "),
]


async def failure_of(chat):
    with pytest.raises(ModelError) as raised:
        await chat.say("Hello")
    return raised.value


@pytest.mark.parametrize(("fault", "cause"), LASTING)
async def test_a_lasting_failure_names_its_cause_at_once_and_hides_the_key(
    server, desk, fault, cause, caplog, capsys
):
    server.faults = [fault]
    chat = desk()
    error = await failure_of(chat)
    assert re.search(cause, str(error)) and len(server.seen) == 1
    shown = "\n".join(error._render_traceback_())
    assert shown.count("\n") < 5 and "ADK_LESSONS_MODEL=offline" in shown
    everything = [*traceback.format_exception(error), *story(chat.trace), *capsys.readouterr()]
    assert KEY not in "".join(everything) + caplog.text
    assert [r for r in caplog.records if r.levelno >= logging.WARNING and r.exc_info] == []
    await chat.say("Hello again")
    assert chat.trace.speaker == "desk"


async def test_an_installed_aiohttp_is_not_used(monkeypatch, desk):
    """With aiohttp, google-genai would drop the hook that finds an error under the status 200."""
    monkeypatch.setattr("google.genai._api_client.has_aiohttp", True)
    with model_server("gemini", monkeypatch) as server:
        server.faults = [Reply(200, {"error": {"code": 402, "message": "No credit."}})]
        assert "No credit" in str(await failure_of(desk()))


async def test_both_ends_of_a_long_message_are_kept(server, desk):
    message = f"Slow down. {'See the docs. ' * 80}Limit: 15. Please retry in 900s."
    server.faults = [openai_error(429, message)]
    said = str(await failure_of(desk()))
    assert "Slow down." in said and "Limit: 15. Please retry in 900s." in said
    assert len(said) < len(message)


@pytest.mark.parametrize("fault", ["empty", "blocked"])
async def test_an_empty_or_blocked_reply_raises_nothing_as_in_plain_adk(server, desk, fault):
    server.faults = [fault]
    await (chat := desk()).say("Hello")
    assert chat.trace.speaker is None and len(server.seen) == 1
    assert fault == "empty" or chat.trace.of_kind("error")


async def test_no_limit_is_put_on_the_output(monkeypatch, desk):
    with model_server("openai", monkeypatch) as server:
        await desk().say("Hello")
    assert "messages" in server.body and not [key for key in server.body if "tokens" in key]


async def test_a_server_that_is_down(server, desk, waits):
    server.shutdown()
    server.server_close()
    said = str(await failure_of(desk()))
    assert f"127.0.0.1:{server.server_port}" in said and "server is running" in said
    assert waits == [2, 4, 8]


async def test_a_password_in_the_address_is_hidden(server, desk, monkeypatch, capsys):
    for name in ("GOOGLE_GEMINI_BASE_URL", "OPENAI_BASE_URL"):
        monkeypatch.setenv(name, f"http://me:open-sesame@127.0.0.1:{server.server_port}")
    server.faults = [openai_error(403, "open-sesame is wrong")]
    said = str(await failure_of(desk())) + capsys.readouterr().out
    assert "is wrong" in said and "open-sesame" not in said
