"""Credentials never enter a trace, and pictures mask what is named as secret."""

import json

import pytest
from fastapi.openapi.models import APIKey, HTTPBearer
from google.adk.auth import AuthConfig
from google.adk.auth.credential_service.session_state_credential_service import (
    SessionStateCredentialService,
)
from google.adk.tools import AgentTool, ToolContext
from google.adk.tools.authenticated_function_tool import AuthenticatedFunctionTool

from helpers import Conversation, Step, Trace, side_by_side
from helpers.cli import main
from helpers.diagrams.kinds import KINDS
from helpers.masking import mask_named
from teams import PlainRunner, agent, answer, ask, last_call, lookup, saved, story

SECRET = "MADEUP-0123456789"


@pytest.mark.parametrize(
    ("scheme", "credential"),
    [
        (APIKey(**{"in": "header", "name": "X-Key"}), {"authType": "apiKey", "apiKey": SECRET}),
        (
            HTTPBearer(),
            {"authType": "http", "http": {"scheme": "bearer", "credentials": {"token": SECRET}}},
        ),
    ],
)
async def test_a_credential_never_enters_a_trace(scheme, credential, tmp_path):
    def diary(credential):
        """Read the diary, carelessly."""
        return f"opened with {credential.model_dump()}"

    tool = AuthenticatedFunctionTool(func=diary, auth_config=AuthConfig(auth_scheme=scheme))
    chat = PlainRunner(agent("boss", ("diary", {}), f"I used {SECRET}", tools=[tool]))
    chat.runner.credential_service = SessionStateCredentialService()
    await chat.say("go")
    asked = last_call(chat)
    await chat.say(
        answer(asked, asked.args["authConfig"] | {"exchangedAuthCredential": credential})
    )
    assert SECRET in (await chat.session()).model_dump_json(include={"state"})
    for trace in (chat.trace, await saved(chat, tmp_path)):
        kept = "".join([*story(trace), *(call.text for call in trace.model_calls)])
        assert "I used [hidden]" in kept and "opened with" in kept and "MADEUP" not in kept


@pytest.mark.parametrize(
    "name", ["password", "db_password", "accessToken", "client_secret", "X-Api-Key", "user:token"]
)
@pytest.mark.parametrize("value", ['a "b" c9c9', 9090, ["x", "c9c9"], {"a": {"b": "}c9c9"}}])
def test_a_named_secret_is_masked_however_it_is_written(name, value):
    data = {"before": 1, name: value, "after": 2}
    inside = json.dumps({"body": json.dumps(data)})
    for text in (json.dumps(data), repr(data), inside, f"{name}={json.dumps(value)}, after=2"):
        masked = mask_named(text)
        assert "9" not in masked and "after" in masked, masked


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        (
            "https://ada:hunter2@host/x?token=abc&page=2",
            "https://[hidden]@host/x?token=[hidden]&page=2",
        ),
        ("Authorization: Bearer abc.def", "Authorization: [hidden]"),
        ('password="cut off', "password=[hidden]"),
        ('max_tokens=5, secretary="Ada", key="city", token_count=3', None),
    ],
)
def test_what_is_masked_and_what_is_not(text, masked):
    assert mask_named(text) == (masked or text)


async def test_every_picture_is_masked_but_the_steps_are_whole():
    def sign_in(password: str, tool_context: ToolContext):
        tool_context.state["session_token"] = "tok-111"
        return {"user": {"api_key": "key-222"}}

    script = ("sign_in", {"password": "hunter2"}), "hunter2", "tok-111 key-222"
    chat = Conversation(agent("a", *script, tools=[sign_in]))
    await chat.say("It is hunter2")
    await chat.say("And?")
    trace = chat.trace
    pictures = [trace.to_mermaid(), trace.turns(2).to_mermaid(), repr(side_by_side({"a": trace}))]
    for picture in pictures:
        assert "[hidden]" in picture and not any(s in picture for s in ("hunter", "tok-", "key-"))
    assert "hunter" not in trace.sent_to("a", 1)._repr_html_()
    assert trace.of_kind("tool_call")[0].text == 'password="hunter2"'


async def test_without_text_no_word_of_the_conversation_is_drawn(tmp_path, capsys):
    def write(q: str, tool_context: ToolContext):
        tool_context.state["zq_key"] = q

    kid = agent("kid", ("write", {"q": "zq"}), ("lookup", {"q": "zq"}), "zq", tools=[write, lookup])
    script = ask("kid", "zq"), ("write", {"q": "zq"}), "zq", KeyError("zq")
    await (chat := Conversation(agent("boss", *script, tools=[AgentTool(kid), write]))).say("zq")
    with pytest.raises(KeyError):
        await chat.say("zq")
    mermaid = chat.trace.to_mermaid(text=False)
    assert "zq" not in mermaid
    assert all(word in mermaid for word in ("CALL", "tool lookup", "KeyError", "next turn: boss"))
    await saved(chat, tmp_path)
    options = ["--no-text", "--hide", "state,error"]
    assert main(["draw", str(tmp_path / "session.jsonl"), *options]) == 0
    drawn = capsys.readouterr().out
    assert "tool write" in drawn and not any(word in drawn for word in ("zq", "state", "ERROR"))
    assert "zq" not in Trace([Step(kind, "a", "b", "zq") for kind in KINDS]).to_mermaid(text=False)
