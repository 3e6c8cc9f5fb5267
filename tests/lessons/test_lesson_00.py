"""What lesson 00 says."""

import re
import subprocess
import sys

import pytest

from claims import Claim, assert_it_fails_after_its_edit, assert_it_holds, each_of, run_with
from lesson_runs import printed, source_of
from servers import model_server

KYOTO = "What is the weather in Kyoto?"


def picture_after(changes):
    return printed(run_with(0, changes, "picture")[-1]).replace("<br/>", " ")


CLAIMS = [
    Claim(
        0,
        "ADK calls `check_city` before each tool call",
        "picture",
        lambda v: re.search("callback check_city.*\n.*runs get_weather", v.out),
        ("before_tool_callback=check_city,", ""),
    ),
    Claim(
        0,
        "ADK runs the tool and calls the model again",
        "picture",
        lambda v: (
            re.findall("runs get_weather|LLM request", v.out)[1:]
            == ["runs get_weather", "LLM request"]
        ),
        ("[get_weather]", "[]"),
    ),
    Claim(
        0,
        "It also gives your code each event, except your own message",
        "picture",
        lambda v: v.out.count("stores event") - 1 == v.out.count("Runner-->>you") == 3,
        ("[get_weather]", "[]"),
    ),
    Claim(
        0,
        "Tools can read it and write to it",
        "picture",
        lambda v: 'stores state: last_city="Kyoto"' in v.out,
        ('tool_context.state["last_city"] =', "_ ="),
    ),
    Claim(
        0,
        "and prints the reply",
        "script",
        lambda v: v.out == "desk: The forecast is sunny.\n",
        ("[get_weather]", "[]"),
    ),
]


@each_of(CLAIMS)
def test_a_claim_holds(claim):
    assert_it_holds(claim)


@each_of(CLAIMS)
def test_a_claim_fails_after_its_edit(claim):
    assert_it_fails_after_its_edit(claim)


def test_the_picture_shows_the_words_of_the_reply():
    assert "Runner-->>you: event with the reply: The forecast is sunny." in picture_after({})


def test_the_suggested_message_is_answered_by_the_callback():
    (suggested,) = re.findall(r'cell above to "(.*?)"', source_of(0, "parts"))
    picture = picture_after({KYOTO: suggested})
    assert "check_city returns the result" in picture and "station is closed" in picture
    assert "runs get_weather" not in picture and "stores state" not in picture


@pytest.mark.parametrize("message", ["Do I need an umbrella?", "What is the weather in Paris?"])
def test_the_picture_says_when_the_offline_model_did_not_understand(message):
    picture = picture_after({KYOTO: message})
    assert re.search("reply: (The offline model gives up|Which city)", picture)
    assert "runs get_weather" not in picture


@pytest.mark.slow
def test_the_script_runs_as_a_file_with_only_adk(tmp_path, monkeypatch):
    (start,) = re.findall(r"```python\n(.*?)```", source_of(0, "as-a-file"), re.S)
    source = start + source_of(0, "agent", "script").replace("await main()", "asyncio.run(main())")
    source += "\nimport sys\nassert not {'adk_lessons', 'helpers'} & set(sys.modules)"
    with model_server("gemini", monkeypatch) as server:
        said = subprocess.check_output([sys.executable, "-c", source], cwd=tmp_path, text=True)
    assert said == "desk: The forecast is sunny.\n" and len(server.seen) == 2
