"""What adk-lessons trace and map say in the terminal. These run in this process, to be quick."""

import sys
from importlib.util import find_spec

import pytest

from adk_lessons.cli import main

SHOP = """
from typing import Literal
from google.adk.agents import LlmAgent

def pay(amount: int, method: Literal["card", "cash"] = "card", seats: list[int] | None = None):
    return amount + 1

root_agent = LlmAgent(name="desk", tools=[pay])
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Writes a project's files, and gives a command's status and what it told the user."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.chdir(tmp_path)

    def run(files, command, *words):
        for name, text in files.items():
            path = tmp_path / "top" / "agents" / "shop" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        return main([command, "top/agents/shop", *words]), capsys.readouterr().err

    yield run
    for name in list(sys.modules):
        if name.partition(".")[0] in ("shop", "shop_utils"):
            del sys.modules[name]


def test_giving_up_is_told_with_the_way_to_steer(run):
    status, said = run({"agent.py": SHOP}, "trace", "Where is my parcel?", "-o", "run.mmd")
    assert status == 0 and "In turn 1, the offline model gave up for desk: no word matches" in said
    assert "add --to NAME with an agent or a tool, such as pay." in said


@pytest.mark.parametrize(
    ("value", "warning"),
    [
        ("amount=20", ""),
        ("method=Cash", ""),
        ("seats=[1, 2]", ""),
        ("amount=lots", "The --value for amount does not fit: pay takes a whole number"),
        ("amount=2.5", "The --value for amount does not fit: pay takes a whole number"),
        ("method=cheque", "pay takes card or cash"),
        ('seats=["a"]', "pay takes a JSON list, in which each item is a whole number"),
        ("name=Ann", "No tool in this run has an argument named name."),
        ("type=a", "Their arguments include amount, method and seats."),
    ],
)
def test_a_wrong_value_is_named(run, value, warning):
    words = ["trace", "amount: 20", "--to", "pay", "--value", value, "--dry"]
    _, said = run({"agent.py": SHOP}, *words)
    assert warning in said and ("Warning" in said) == bool(warning)


def test_a_wrong_value_is_named_when_it_makes_the_tool_fail(run):
    _, said = run({"agent.py": SHOP}, "trace", "lots", "--to", "pay", "--value", "amount=lots")
    assert "The --value for amount does not fit" in said


def test_dry_says_that_a_custom_agent_runs(run, capsys):
    assert "a custom BaseAgent's code" in run({"agent.py": SHOP}, "trace", "Hi", "--dry")[1]
    with pytest.raises(SystemExit):
        main(["trace", "--help"])
    assert "a custom BaseAgent's code" in " ".join(capsys.readouterr().out.split())


@pytest.mark.skipif(bool(find_spec("litellm")), reason="It is installed.")
def test_a_missing_litellm_gets_the_uvx_advice(run):
    status, said = run({"agent.py": "from google.adk.models.lite_llm import LiteLlm"}, "map")
    assert status == 1 and "uvx --from" in said and "--with litellm" in said


@pytest.mark.parametrize(
    ("source", "other_file", "advice"),
    [
        ("import shop_utils.gone", "../shop_utils/here.py", "shop_utils/gone.py. There are: here."),
        ("import prompt", "parts/billing/prompt.py", "from shop.parts.billing.prompt import"),
        ("import shop_common", "../../shop_common.py", "PYTHONPATH"),
        ("import shop_common.db", "../../src/shop_common/db.py", "PYTHONPATH"),
        ("from agents.shop import tools", "tools.py", "PYTHONPATH"),
    ],
)
def test_a_projects_own_module_is_not_taken_for_a_package(run, source, other_file, advice):
    status, said = run({"agent.py": source, other_file: ""}, "map")
    assert status == 1 and advice in said.replace("\\", "/") and "uvx" not in said


def test_a_misspelt_module_is_offered_before_a_package(run):
    _, said = run({"agent.py": "from promts import RULE", "prompts.py": ""}, "map")
    assert said.index("from .prompts import") < said.index("uvx")


def test_the_home_folder_is_expanded(run, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    assert run({"agent.py": SHOP}, "trace", "Hi", "--output=~/run.mmd")[0] == 0
    assert (tmp_path / "home" / "run.mmd").exists() and not (tmp_path / "~").exists()
