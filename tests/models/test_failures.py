"""What each failure of a real client is called, and what is advised."""

import logging
import re
import traceback

import pytest

from helpers.errors import ModelError
from servers import KEY, Reply, gemini_quota, google_error, model_server, openai_error
from teams import story

DAILY, CREDIT, TOO_LONG = "daily quota", "no credit left", "request is too long"
DISABLED, PLACE = "API is disabled", "not offered in the place"

# Each is sent through both clients, because gateways pass on one another's errors.
LASTING = [
    (gemini_quota("Day", 30), DAILY),
    (openai_error(429, "Rate limit reached on requests per day (RPD). Try again in 7m12s."), DAILY),
    (openai_error(429, "Rate limit exceeded: free-models-per-day."), DAILY),
    (gemini_quota("Minute", 30, limit=0), "no quota at all"),
    (openai_error(429, "You exceeded your current quota.", code="insufficient_quota"), CREDIT),
    (openai_error(402, "Insufficient Balance"), CREDIT),
    (openai_error(429, "Request too large for gpt-4o on tokens per min (TPM)"), "tokens per min"),
    (google_error(403, "The API has not been used in project 1 or it is disabled."), DISABLED),
    (google_error(403, "Denied.", {"reason": "SERVICE_DISABLED"}), DISABLED),
    (google_error(403, "This API method requires billing to be enabled."), "needs billing"),
    (google_error(403, "Your API key was reported as leaked."), "blocked the key"),
    (google_error(403, f"Consumer 'api_key:{KEY}' has been suspended."), "blocked the key"),
    (google_error(403, "Requests from referer <empty> are blocked."), "Permission .* denied"),
    (google_error(400, "User location is not supported for the API use."), PLACE),
    (google_error(400, "Gemini API free tier is not available in your country."), PLACE),
    (openai_error(403, "Country, region, or territory not supported"), PLACE),
    (
        google_error(
            400,
            "The input token count (1200293) exceeds the maximum number of tokens allowed "
            "(1048576).",
        ),
        rf"{TOO_LONG}.*\(1048576 tokens",
    ),
    (
        google_error(400, "The input token count is 135538 but model only supports up to 131072."),
        rf"{TOO_LONG}.*\(131072 tokens",
    ),
    (google_error(400, "Request payload size exceeds the limit: 20971520 bytes."), TOO_LONG),
    (
        openai_error(400, "This model's maximum context length is 8192 tokens. However, ..."),
        rf"{TOO_LONG}.*\(8192 tokens",
    ),
    (openai_error(400, "Your input exceeds the context window of this model."), TOO_LONG),
    (
        openai_error(400, "the request exceeds the available context size", n_ctx=4096),
        rf"{TOO_LONG}.*\(4096 tokens",
    ),
    (openai_error(500, "Context size has been exceeded."), TOO_LONG),
    (Reply(400, {"error": "the input length exceeds the context length"}), TOO_LONG),
    (openai_error(400, "prompt too long; exceeded max context length by 12 tokens"), TOO_LONG),
    (openai_error(400, "The prompt (total length 25938) is too long to fit the model"), TOO_LONG),
    (openai_error(504, "The request took too long"), "timed out"),
    (openai_error(400, "Invalid request: the tool's name is too long"), "was rejected"),
    (Reply(413, "<html>413</html>"), TOO_LONG),
    (openai_error(500, "model requires more system memory (5.5 GiB)"), "too little memory"),
    (openai_error(500, "tools param requires --jinja flag"), "started without tool calls"),
    (openai_error(400, "library/gemma:2b does not support tools"), "does not support tool calls"),
    (openai_error(404, 'model "x" not found, try pulling it first'), "does not know the model"),
    (Reply(404, "404 page not found"), "Nothing was found at that address"),
    (Reply(200, "<html>Sign in to the Wi-Fi</html>"), "No usable answer"),
    (400, "key for .* was refused"),
    (401, "key for .* was refused"),
    (403, "Permission .* denied"),
    (422, "was rejected"),
    ("blocked", r"was blocked or cut short \(SAFETY\)"),
    ("empty", "was empty"),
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
    assert re.search(cause, str(error).splitlines()[0]) and len(server.seen) == 1
    shown = "\n".join(error._render_traceback_())
    assert shown.count("\n") < 5 and "ADK_LESSONS_MODEL=offline" in shown
    everything = [*traceback.format_exception(error), *story(chat.trace), *capsys.readouterr()]
    assert KEY not in "".join(everything) + caplog.text
    assert [r for r in caplog.records if r.levelno >= logging.WARNING and r.exc_info] == []
    await chat.say("Hello again")
    assert chat.trace.speaker == "desk"


async def test_both_ends_of_a_long_message_are_kept(server, desk):
    message = f"Slow down. {'See the docs. ' * 80}Limit: 15. Please retry in 900s."
    server.faults = [openai_error(429, message)]
    said = str(await failure_of(desk()))
    assert "Slow down." in said and "Limit: 15. Please retry in 900s." in said
    assert len(said) < len(message)


@pytest.mark.parametrize(
    ("protocol", "tokens", "is_advised"),
    [("openai", 4096, True), ("openai", 128000, False), ("gemini", 4096, False)],
)
async def test_only_a_short_context_gets_advice_for_local_servers(
    monkeypatch, desk, protocol, tokens, is_advised
):
    with model_server(protocol, monkeypatch) as server:
        server.faults = [openai_error(400, f"The maximum context length is {tokens} tokens.")]
        assert ("OLLAMA_CONTEXT_LENGTH" in str(await failure_of(desk()))) == is_advised


async def test_a_server_that_is_down(server, desk, waits):
    server.shutdown()
    server.server_close()
    said = str(await failure_of(desk()))
    assert f"127.0.0.1:{server.server_port} failed" in said and "server is running" in said
    assert waits == [2, 4, 8]


async def test_a_password_in_the_address_is_hidden(server, desk, monkeypatch, capsys):
    for name in ("GOOGLE_GEMINI_BASE_URL", "OPENAI_BASE_URL"):
        monkeypatch.setenv(name, f"http://me:open-sesame@127.0.0.1:{server.server_port}")
    server.faults = [openai_error(403, "open-sesame is wrong")]
    said = str(await failure_of(desk())) + capsys.readouterr().out
    assert "is wrong" in said and "open-sesame" not in said
