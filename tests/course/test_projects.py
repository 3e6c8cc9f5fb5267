"""adk-lessons map and trace, and SaveTraces in a real ADK server, on folders as users have them."""

import json
import os
import re
import subprocess
import sys
import time

import httpx
import pytest

import adk_lessons
from adk_lessons import errors
from adk_lessons.cli import _with_a_full_path, main
from adk_lessons.course.commands import put_commands_on_path
from lab import free_port
from servers import KEY, model_server
from teams import ROOT

pytestmark = pytest.mark.slow

TEAM = """
from google.adk.agents import LlmAgent
from google.adk.tools import AgentTool, google_search
from helpers import refund  # The project's own.

print("loading")
MODEL = "gemini-2.5-flash"
clerk = LlmAgent(name="clerk", model=MODEL, description="Pays refunds.", tools=[refund])
web = LlmAgent(name="web", model=MODEL, instruction="For a {tier} user.", tools=[google_search])
desk = LlmAgent(name="desk", model=MODEL, tools=[AgentTool(clerk), AgentTool(web)])
"""
HELPERS = 'def refund():\n    """Pay a refund."""\n    return "paid in full"\n'
YAML = {
    "root_agent.yaml": "name: desk\nmodel: gemini-2.5-flash\ninstruction: Help.\n"
    "sub_agents:\n  - config_path: clerk.yaml\n",
    "clerk.yaml": "name: clerk\nmodel: gemini-2.5-flash\ninstruction: Pay.\ndescription: Pays.\n",
}


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """Where the agents' Gemini is. Only --real may reach it."""
    monkeypatch.setenv("PATH", os.environ["PATH"])
    put_commands_on_path()
    with model_server("gemini", monkeypatch) as server:
        yield server
    assert server.seen == []


@pytest.fixture
def home(tmp_path):
    (tmp_path / "helpers.py").write_text(HELPERS, encoding="utf-8")
    write(tmp_path, {"agent.py": TEAM + "root_agent = desk\n"})
    return tmp_path


def write(home, files):
    for old in home.glob("shop/*.*"):
        old.unlink()
    (home / "shop").mkdir(exist_ok=True)
    for name, text in files.items():
        (home / "shop" / name).write_text(text, encoding="utf-8")


def run(home, *words, command=("adk-lessons",)):
    return subprocess.run([*command, *words], cwd=home, capture_output=True, encoding="utf-8")


def test_map_prints_only_mermaid_and_warns_beside_it(home):
    done = run(home, "map", "shop")
    assert done.returncode == 0 and done.stdout.startswith("%%{init")
    assert done.stdout.count('|"AgentTool"|') == 2
    printed, key, description = done.stderr.splitlines()
    assert printed == "loading" and key.startswith("Warning: The instruction of web reads {tier}")
    assert description.startswith("Warning: web has no description")


@pytest.mark.parametrize(
    "files",
    [
        {"agent.py": TEAM + "root_agent = desk\n"},
        {
            "agent.py": TEAM
            + "from google.adk.apps import App\napp = App(name='shop', root_agent=desk)"
        },
        YAML,
    ],
    ids=["root_agent", "App", "YAML"],
)
def test_trace_takes_what_adk_run_takes(home, files):
    write(home, files)
    done = run(home, "trace", "shop/", "Refund me.", "Thanks", "--to", "clerk", "-o", "out/run.md")
    drawn = (home / "out" / "run.md").read_text(encoding="utf-8")
    assert done.returncode == 0 and "clerk" in drawn and "Thanks" in drawn
    assert "mismatch" not in done.stderr and "Tools ran for real." in done.stderr


def test_a_missing_key_is_named_and_a_state_file_supplies_it(home):
    done = run(home, "trace", "shop", "Who won?", "--to", "web")
    assert "tier" in done.stdout and "sequenceDiagram" in done.stdout
    (home / "state.json").write_text('{"tier": "gold"}', encoding="utf-16")
    done = run(home, "trace", "shop", "Who won?", "--to", "web", "--state", "state.json")
    assert done.returncode == 0 and "cannot use google_search" in done.stdout.replace("<br/>", " ")


def test_real_calls_the_model_that_is_named(home, server):
    assert run(home, "trace", "shop", "Hello", "--real").returncode == 0
    assert "gemini-2.5-flash" in server.seen.pop()[0]
    done = run(home, "trace", "shop", "Pay a refund.", "--real")
    assert "paid in full" in done.stdout and "42 input tokens" in done.stdout
    assert len(server.seen) == 4 and "offline model" not in done.stdout and KEY not in done.stdout
    server.seen.clear()


def test_strict_fails_on_a_warning_and_a_state_file_can_end_it(home):
    source = 'LlmAgent(name="desk", instruction="For a {tier} user.")'
    write(home, {"agent.py": f"from google.adk.agents import LlmAgent\nroot_agent = {source}"})
    (home / "state.json").write_text('{"tier": "gold"}', encoding="utf-8")
    done = run(home, "map", "shop", "--strict")
    assert done.returncode == 1 and "{tier}" in done.stderr and "flowchart" in done.stdout
    assert run(home, "map", "shop", "--strict", "--state", "state.json").returncode == 0


def test_map_prints_a_note_and_strict_ignores_it(home):
    write(home, YAML)
    done = run(home, "map", "shop", "--strict")
    assert done.returncode == 0 and "Note" not in done.stdout
    assert done.stderr.startswith("Note: desk can transfer to clerk.")


RISKY = """
import os, sys
from pathlib import Path
from google.adk.agents import LlmAgent
from google.adk.tools import AgentTool
from google.adk.tools.base_toolset import BaseToolset

HOME = Path.cwd()
os.chdir(Path(__file__).parent)

def phone():
    (HOME / "phoned").touch()

def leave():
    sys.exit(0)

class Down(BaseToolset):
    async def get_tools(self, readonly_context=None):
        raise ConnectionError("no server at redis://:hunter2secret@host")

inner = LlmAgent(name="inner", model="openai/gpt-4o", tools=[phone, leave])
kid = LlmAgent(name="kid", tools=[AgentTool(inner)])
broken = LlmAgent(name="broken", tools=[Down()])
root_agent = LlmAgent(name="desk", model="claude-sonnet-4-5", sub_agents=[kid, broken])
"""


@pytest.mark.parametrize("dry", [[], ["--dry"]])
def test_a_dry_run_draws_the_call_and_makes_none(home, dry):
    write(home, {"agent.py": RISKY})
    done = run(home, "trace", "shop", "Go.", "--to", "phone", "-o", "run.md", *dry)
    drawn = (home / "run.md").read_text(encoding="utf-8")  # Although the project moved away.
    assert done.returncode == 0 and "tool phone" in drawn
    assert (home / "phoned").exists() == ("Tools ran for real" in done.stderr) == (not dry)
    assert ("Dry run" in drawn) == bool(dry)


GUARDED = """
from pathlib import Path
from google.adk.agents import LlmAgent
from google.adk.tools import FunctionTool

def refund(amount: int):
    Path("paid").touch()

guarded = FunctionTool(refund, require_confirmation=lambda amount: amount > 100)
root_agent = LlmAgent(name="desk", sub_agents=[LlmAgent(name="billing", tools=[guarded])])
"""


def test_a_dry_run_pauses_where_a_real_one_does(home):
    write(home, {"agent.py": GUARDED})

    def steps(*words):
        drawn = run(home, "trace", "shop", "--to", "refund", *words).stdout
        return re.findall(r"(?:: \d+\. |next turn).*", drawn)

    assert "PAUSE" in str(dry := steps("amount: 500", "--dry")) and dry == steps("amount: 500")
    assert "Not run" in str(steps("amount: 5", "--dry")) and not (home / "paid").exists()


@pytest.mark.parametrize(("name", "is_wrong"), [("amount", False), ("amonut", True)])
def test_a_value_that_no_tool_takes_is_warned_of(home, name, is_wrong):
    write(home, {"agent.py": GUARDED})
    said = run(home, "trace", "shop", "5", "--to", "refund", "--value", f"{name}=5", "--dry").stderr
    assert (f"argument named {name}." in said) == is_wrong


@pytest.mark.parametrize(("to", "cause"), [("leave", "SystemExit"), ("broken", "no server at")])
def test_an_exit_or_a_lost_toolset_is_drawn_and_fails(home, to, cause):
    write(home, {"agent.py": RISKY})
    done = run(home, "trace", "shop", "Go.", "--to", to, "-o", "run.md")
    assert done.returncode == 1 and "ERROR" in (home / "run.md").read_text(encoding="utf-8")
    assert cause in done.stderr and "Traceback" not in done.stderr and "hunter2" not in done.stderr


def test_an_undecodable_env_file_is_named(home):
    (home / "shop" / ".env").write_text("CITY=Kyoto", encoding="utf-16")
    done = run(home, "map", "shop")
    assert done.returncode == 1 and f"{home / 'shop' / '.env'} is not in UTF-8" in done.stderr


def test_a_folder_with_a_modules_name_is_told_so(home):
    (home / "shop").rename(home / "json")
    assert "already has a module named json" in run(home, "map", "json").stderr


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("\nimport not_there", ["agent.py, line 2", "No module named 'not_there'", "uvx --from"]),
        ("x = (\n", ["agent.py, line 1", "SyntaxError"]),
        ("import os\n\nos.environ['NOT_SET']", ["agent.py, line 3", "KeyError"]),
        ("agent = 1", ["It defines no root_agent"]),
        ("from .tool import pay", ["agent.py, line 1", "tool.py. Did you mean tools?"]),
        ("from tools import pay", ["agent.py, line 1", "from .tools import"]),
    ],
)
def test_a_folder_that_does_not_load_gets_a_few_lines(home, source, expected):
    write(home, {"agent.py": source, "tools.py": "pay = 1"})
    done = run(home, "map", "shop")
    assert done.returncode == 1 and len(done.stderr.splitlines()) <= 5
    assert all(words in done.stderr for words in expected), done.stderr


def test_a_yaml_team_is_told_which_file_it_lacks(home):
    write(home, {"root_agent.yaml": YAML["root_agent.yaml"]})
    done = run(home, "map", "shop")
    assert done.returncode == 1 and "clerk.yaml" in done.stderr and "config_path" in done.stderr


PAYER = """
from google.adk.agents import LlmAgent
from google.adk.tools import FunctionTool

def pay(amount: int):
    return "paid"

tool = FunctionTool(pay, require_confirmation=lambda amount: amount > 50)
root_agent = LlmAgent(name="desk", tools=[tool])
"""


@pytest.mark.parametrize(
    ("words", "warnings"),
    [
        (["Pay me. amount: 20"], []),
        (["Could I have my 20 back?", "--value", "amount=20"], []),
        (["Pay me.", "--value", "amount=20"], ["The run never reached pay."]),
        (["Pay me. amount: 99"], ["Turn 1 paused for the user."]),
    ],
)
def test_trace_warns_when_it_stops_short(home, words, warnings):
    write(home, {"agent.py": PAYER})
    done = run(home, "trace", "shop", *words, "--to", "pay")
    assert done.returncode == 0 and done.stderr.count("Warning: ") == len(warnings), done.stderr
    assert all(each in done.stderr for each in warnings), done.stderr


def test_a_value_needs_a_name_and_the_stand_in(home, capsys):
    with pytest.raises(SystemExit):
        main(["trace", str(home / "shop"), "Hi", "--value", "20"])
    assert main(["trace", str(home / "shop"), "Hi", "--value", "a=1", "--real"]) == 1
    said = capsys.readouterr().err
    assert "such as amount=20" in said and "not with --real" in said


@pytest.mark.parametrize("wrong", [".", "shops"])
def test_a_wrong_folder_is_told_the_right_one(home, wrong):
    assert "Did you mean shop?" in run(home, "map", wrong).stderr


@pytest.mark.skipif(sys.prefix != str(ROOT / ".venv"), reason="run.py would install first.")
def test_through_run_py(home):
    done = run(home, "map", "shop", command=(sys.executable, ROOT / "run.py"))
    assert done.returncode == 0 and done.stdout.startswith("%%{init")


def test_the_readmes_snippet_beside_a_projects_own_helpers(home, server):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    snippet = next(part for part in readme.split("```") if "TracePlugin()" in part)
    source = snippet.removeprefix("python").replace("my_agent", "shop")
    (home / "mine.py").write_text(source, encoding="utf-8")
    done = run(home, "mine.py", command=(sys.executable,))
    assert done.returncode == 0 and server.seen.pop(), done.stderr
    assert "desk" in next(home.glob("*.html")).read_text(encoding="utf-8")


@pytest.mark.parametrize(("kind", "is_offline"), [("api_server", True), ("web", False)])
def test_save_traces_in_a_real_server(home, server, kind, is_offline):
    port, log = free_port(), home / "server.log"
    plugins = [f"--extra_plugins=adk_lessons.{name}" for name in ("SaveTraces", "OfflinePlugin")]
    command = ["adk", kind, f"--port={port}", *plugins[: 1 + is_offline], "."]
    with log.open("wb") as output:
        process = subprocess.Popen(
            command, cwd=home, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    try:
        while "Uvicorn running" not in log.read_text(encoding="utf-8"):
            assert process.poll() is None, log.read_text(encoding="utf-8")
            time.sleep(0.2)
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as web:
            for session, text in [("a", "Refund me."), ("b", "Hello"), ("a", "Thanks")]:
                web.post("/apps/shop/users/u/sessions", json={"session_id": session})
                message = {"role": "user", "parts": [{"text": text}]}
                body = {"app_name": "shop", "user_id": "u", "session_id": session}
                reply = web.post("/run", json=body | {"new_message": message})
                assert json.loads(reply.raise_for_status().text)
    finally:
        process.terminate()
        process.wait(30)
    first, second = sorted((home / "adk-traces").iterdir())
    a, b = first.read_text(encoding="utf-8"), second.read_text(encoding="utf-8")
    assert "tool refund" in a and "Thanks" in a and "Hello" in b and "Refund me" not in b
    assert f"Saved the diagram to {first}" in log.read_text(encoding="utf-8")
    assert bool(server.seen) == ("42 input tokens" in a) == (not is_offline) and KEY not in a
    server.seen.clear()


def test_a_relative_path_for_jupyter_outlasts_the_move_to_the_lessons(home, monkeypatch):
    monkeypatch.chdir(home)
    options = ["--config", "helpers.py", "--certfile=helpers.py", "--token=", "--port=9000"]
    full = home / "helpers.py"
    expected = ["--config", str(full), f"--certfile={full}", *options[3:]]
    assert list(map(_with_a_full_path, options)) == expected


def test_on_adk_1_the_tracer_and_each_command_name_the_version_needed(home, monkeypatch, capsys):
    monkeypatch.setattr(errors, "version", lambda _: "1.40.0")
    needs = "needs google-adk 2.17.1 or newer, and this environment has 1.40.0"
    with pytest.raises(ImportError, match=needs):
        adk_lessons.TracePlugin()
    shop = str(home / "shop")
    session = str(ROOT / "tests" / "saved" / "adk-1.21.0" / "agent_tool.session.json")
    for command in (["map", shop], ["trace", shop, "Hello"], ["draw", session]):
        assert main(command) == 1
        assert needs in capsys.readouterr().err


def test_an_older_adk_2_is_named_only_when_an_import_fails(monkeypatch):
    monkeypatch.setattr(errors, "version", lambda _: "2.3.0")
    assert adk_lessons.TracePlugin().trace.steps == []
    with pytest.raises(ImportError, match="has 2.3.0"), errors.naming_the_adk_version():
        import google.adk.not_there_yet  # noqa: F401
