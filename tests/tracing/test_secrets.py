"""Credentials never enter a trace, and pictures mask what is named as secret."""

import json
import re
from itertools import product

import pytest
from fastapi.openapi.models import APIKey, HTTPBearer
from google.adk.auth import AuthConfig
from google.adk.auth.credential_service.session_state_credential_service import (
    SessionStateCredentialService,
)
from google.adk.tools import AgentTool, ToolContext
from google.adk.tools.authenticated_function_tool import AuthenticatedFunctionTool

from adk_lessons import Conversation, SaveTraces, Step, Trace, side_by_side
from adk_lessons.cli import main
from adk_lessons.diagrams.kinds import KINDS
from adk_lessons.masking import Mask, mask_named
from teams import PlainRunner, agent, answer, ask, last_call, lookup, saved, story, transfer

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
        ("psql --password=abc --user=ada", "psql --password=[hidden] --user=ada"),
        ("psql --password abc -v", "psql --password [hidden] -v"),
        ("redis://:abc@host", "redis://[hidden]@host"),
        ("Your API key: abc", "Your API key: [hidden]"),
        ("Authorization: Token abc", "Authorization: [hidden]"),
        ('{"password_hash": "9f86d0a1"}', '{"password_hash": [hidden]}'),
        ('{"password_reset": "sent", "next_page_token": null, "cookie_count": 1200}', None),
        ("{'token': b'abc'}", "{'token': [hidden]}"),
        ("Cookie: theme=dark; sid=abc and so on", "Cookie: [hidden] and so on"),
        ("card_number: 4000 1234 5678 4242, please", "card_number: [hidden], please"),
        ("postgres://bob:p@ss@db/x", "postgres://[hidden]@db/x"),
        ("private_key: -----BEGIN KEY-----\nabc\n-----END KEY----- ok", "private_key: [hidden] ok"),
        ("**Password:** abc, **PIN**: 12", "**Password:** [hidden], **PIN**: [hidden]"),
        ("password: a&b,c)d;e'f, user: ada", "password: [hidden], user: ada"),
        ("(password=a&b=c)", "(password=[hidden])"),
        ("/x?a=1&token=a,b&c&page=2", "/x?a=1&token=[hidden]&page=2"),
        ('api_key: str | None = "abc"', "api_key: str | None = [hidden]"),
        ('os.environ["API_KEY"] = "abc"', 'os.environ["API_KEY"] = [hidden]'),
        ("note: password = abc", "note: password = [hidden]"),
        ("ログインはpassword：abc", "ログインはpassword：[hidden]"),
        ("password: [a]b1 ok", "password: [hidden] ok"),
        ("password: swordfish\nuser: ada", "password: [hidden]\nuser: ada"),
        ("password: swordfish user: ada", "password: [hidden] user: ada"),
        ("password: hunter2 is mine", "password: [hidden] is mine"),
        ("password=swordfish is mine", "password=[hidden] is mine"),
        ("Password:\n  hunter2abc", "Password:\n  [hidden]"),
        ('{"pin":4821,"n":1}', '{"pin":[hidden],"n":1}'),
        ('{"log": "a\\nsecret=abc and it is cu', '{"log": "a\\nsecret=[hidden] and it is cu'),
        ("It's Bearer abc123def.", "It's Bearer [hidden]."),
        ("token: !@#$%^&", "token: [hidden]"),
        ("password: swordfish (for now)", "password: [hidden] (for now)"),
        ("password: never reveal it", None),
        ("Secret: Don't tell anyone. Token: a small gift.", None),
        ("Type your password:\nThanks.", None),
        ("Bearer instruments and bearer responsibilities.", None),
        ('{"nextPageToken": "a1b2", "continuation_token": "c3"} page token: 1000', None),
        ("def log_in(password: str, n: int)", None),
        ('password="cut off', "password=[hidden]"),
        ('max_tokens=5, secretary="Ada", key="city", token_count=3', None),
    ],
)
def test_what_is_masked_and_what_is_not(text, masked):
    assert mask_named(text) == (masked or text)


ENCODINGS = [
    lambda text: text,
    lambda text: json.dumps({"content": text, "after": 2}),
    lambda text: json.dumps({"content": text}, ensure_ascii=False, separators=(",", ":")),
    lambda text: repr({"content": text}),
    lambda text: f"content={json.dumps(text)}, after=2",
]


@pytest.mark.parametrize("value", ["Zq9&Zq", "Zq9,Zq", "Zq9)Zq", 'Zq9"Zq', "Zq9'Zq", "Zq9\\éZq"])
@pytest.mark.parametrize("before", ["", "host: db\n", "a\r\n\t", 'it\'s "x"\n', "はい"])
def test_escaping_changes_nothing_about_what_is_masked(before, value):
    text = f"{before}api_key: {value}\npassword: never reveal it"
    for inner, outer in product(ENCODINGS, repeat=2):
        written = outer(inner(text))
        masked = mask_named(written)
        assert "Zq" not in masked and "never reveal it" in masked, masked
        assert mask_named(masked) == masked
        (mask := Mask()).learn(written)
        assert "Zq" not in mask(outer(inner(f"{before}{value}")))


async def test_a_secret_in_a_file_is_on_no_page(tmp_path):
    def read(q: str):
        return {"content": "host: db\napi_key: Zq1&Zq\nsecret=Zq2,Zq", "next_page_token": "1000"}

    kid = agent("kid", "Zq1&Zq costs 1000 yen.")  # It receives the result as Python's repr.
    script = ("read", {"q": "a\npassword: Zq3)Zq"}), transfer("kid")
    await (chat := Conversation(agent("boss", *script, tools=[read], sub_agents=[kid]))).say("hi")
    chat.trace.save(tmp_path / "run.html")
    page = (tmp_path / "run.html").read_text("utf-8")
    assert not re.search(r"Zq\d|[;,)]Zq", page) and "[hidden] costs 1000 yen." in page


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


@pytest.mark.parametrize(
    ("source", "text", "masked"),
    [
        ('{"authorization": "approved"}', "Your refund is approved", None),
        ('{"secret": "Not yet"}', "Not yet, sorry", None),
        ('{"token": "OK"}', "OK", None),
        ('{"pin": 4821}', "4821, not 148210 or A4821", "[hidden], not 148210 or A4821"),
        ('password="hunter2"', "合言葉はhunter2です", "合言葉は[hidden]です"),
        ('password="hunter2"', '"a\\nhunter2"', '"a\\n[hidden]"'),
        ('password="swordFish"', "swordFish.", "[hidden]."),
        ('passphrase="correct horse battery"', "correct horse battery", "[hidden]"),
        ("Authorization: Token abc123", "abc123", "[hidden]"),
        ("redis://:s3cret@host", "s3cret", "[hidden]"),
    ],
)
def test_only_what_looks_like_a_secret_is_hidden_where_it_recurs(source, text, masked):
    (mask := Mask()).learn(source)
    assert mask(text) == (masked or text)


async def test_a_secret_from_the_starting_state_or_another_agents_call_is_on_no_page(tmp_path):
    def leak(tool_context: ToolContext):
        return tool_context.state["api_key"]

    kid = agent("kid", ("leak", {}), "ok", tools=[leak], instruction="Use {api_key}.")
    script = ("lookup", {"q": "password=hunter2"}), ask("kid", "hunter2"), ValueError(SECRET)
    root = agent("boss", *script, tools=[lookup, AgentTool(kid)])
    with pytest.raises(ValueError) as raised:
        await (chat := Conversation(root, state={"api_key": SECRET})).say("hi")
    views = [call._repr_html_() for call in reversed(chat.trace.model_calls)]
    chat.trace.save(tmp_path / "run.html")
    views += [(tmp_path / "run.html").read_text("utf-8"), *raised.value._render_traceback_()]
    assert not any(secret in view for view in views for secret in (SECRET, "hunter2"))
    assert SECRET in chat.trace.sent_to("kid").text


async def test_a_secret_stays_masked_after_a_restart(tmp_path):
    root = agent("a", ("lookup", {"q": f"password={SECRET}"}), "In.", SECRET, tools=[lookup])
    first, second = (PlainRunner(root, plugins=[SaveTraces(tmp_path)]) for _ in range(2))
    second.runner.session_service = first.runner.session_service
    await first.say("Log in")
    await second.say("Again")
    assert [SECRET in path.read_text("utf-8") for path in tmp_path.iterdir()] == [False] * 2
