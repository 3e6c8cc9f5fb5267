"""Each item of adk_internals.py, held to the installed ADK. After an upgrade, look here."""

import ast
import re
from contextlib import nullcontext
from functools import cache
from pathlib import Path

import google.adk
import pytest
from fastapi.openapi.models import HTTPBearer
from google.adk.agents import LlmAgent, ParallelAgent
from google.adk.auth import AuthConfig
from google.adk.plugins import BasePlugin
from google.adk.tools import AgentTool, FunctionTool
from google.adk.workflow import JoinNode, Workflow, node
from google.genai import types

from adk_lessons import Conversation
from adk_lessons import adk_internals as adk
from teams import PlainRunner, agent, ask, finish, lookup, transfer

ADK = Path(google.adk.__file__).parent
CONSTANTS = {name: value for name, value in vars(adk).items() if name.isupper() and name[0] != "_"}


def joined(path):
    """A module's source, with a string that spans lines made into one."""
    return re.sub(r"""["']\s*\n\s*f?["']""", "", path.read_text(encoding="utf-8"))


@cache
def source():
    return "\n".join(map(joined, ADK.rglob("*.py")))


def named(kind):
    return [name for name, value in CONSTANTS.items() if type(value) is kind]


# These are also parts of ordinary words, so a run must show them.
SHOWN_BY_A_RUN = {"PLUGIN_AUTHOR", "OWN_STATE"}


@pytest.mark.parametrize("name", sorted(set(named(str)) - SHOWN_BY_A_RUN))
def test_adk_still_has_these_words(name):
    assert bool(CONSTANTS[name] in source())


async def test_the_author_of_a_plugins_early_answer():
    class Closed(BasePlugin):
        async def before_run_callback(self, *, invocation_context):
            return types.ModelContent("Closed.")

    await (chat := PlainRunner(agent("a"), plugins=[Closed("closed")])).say("hi")
    assert [event.author for event in chat.yielded] == [adk.PLUGIN_AUTHOR]


async def test_adk_keeps_its_own_state_keys_from_an_agent_tool():
    seen = []

    def look(callback_context):
        seen.extend(callback_context.state.to_dict())

    kid = agent("kid", "ok", before_agent_callback=look)
    state = {"mine": 1, f"{adk.OWN_STATE}x": 1, f"{adk.OWN_STATE[:-1]}x": 1}
    await Conversation(agent("a", ask("kid"), "ok", tools=[AgentTool(kid)]), state=state).say("hi")
    assert seen == ["mine", f"{adk.OWN_STATE[:-1]}x"]


@pytest.mark.parametrize("name", named(tuple))
def test_adk_still_has_these_classes(name):
    assert [each for each in CONSTANTS[name] if not re.search(rf"class {each}\b", source())] == []


@pytest.mark.parametrize("client", adk.MODEL_CLIENTS, ids=lambda client: client.class_name)
def test_a_model_client_still_has_the_methods_that_send(client):
    """Reads the source, because some of these modules need an extra."""
    path = ADK.parent.parent.joinpath(*client.module.split(".")).with_suffix(".py")
    if client.module.startswith("anthropic") and not path.exists():
        pytest.skip("The course does not install anthropic.")
    tree = ast.parse(path.read_bytes())
    (found,) = [each for each in tree.body if getattr(each, "name", "") == client.class_name]
    assert any(re.fullmatch(client.methods, getattr(each, "name", "")) for each in found.body)


@pytest.mark.parametrize("logger", adk.NOISE)
def test_the_noise_still_comes_from_its_logger(logger):
    module = joined(ADK.joinpath(*logger.split(".")[3:]).with_suffix(".py"))
    has_words = all(words in source() for words in adk.NOISE[logger])
    assert has_words and re.search(r"""getLogger\(["']google_adk\.["'] \+ __name__""", module)


async def test_the_patterns_read_a_real_request():
    kid = agent(
        "kid", "ok", description="Does\nthings.", sub_agents=[agent("low", description="L")]
    )
    script = ("lookup", {}), ["hm", transfer("kid")]
    await (chat := Conversation(agent("top", *script, tools=[lookup], sub_agents=[kid]))).say("hi")
    sent = chat.trace.sent_to("kid")
    assert adk.IDENTITY.search(sent.instruction).groups() == ("kid", "Does\nthings.")
    assert adk.TRANSFER_TARGET.findall(sent.instruction) == [("low", "L"), ("top", "")]
    assert adk.PARENT.findall(sent.instruction) == ["top"]
    quotes = [found.groups() for row in sent.history if (found := adk.QUOTE.match(row.text))]
    assert ("top", "`lookup` tool returned", "lookup", "{'result': 'found'}") in quotes
    assert ("top", "said", None, "hm") in quotes
    assert "<<<" not in adk.QUOTE_MARK.sub("", sent.history[-1].text)


async def test_the_pattern_reads_an_instruction_that_is_among_the_messages():
    root = agent("top", "ok", static_instruction="Fixed.", instruction="Be brief.")
    await (chat := Conversation(root)).say("hi")
    found = [adk.LATE_INSTRUCTION.search(row.text) for row in chat.trace.sent_to("top").history]
    assert [each[1] for each in found if each] == ["Be brief."]


async def test_the_patterns_read_a_refused_transfer_and_a_credentials_key():
    kid = agent("kid", transfer("top"), disallow_transfer_to_parent=True, sub_agents=[agent("z")])
    for target in ("nobody", "top", "kid"):
        root = agent(
            "top", transfer(target), sub_agents=[kid] if target == "kid" else [agent("other")]
        )
        with pytest.raises(Exception) as raised:
            await Conversation(root).say("hi")
        assert adk.TRANSFER_ERROR.search(str(raised.value))
    assert adk.CREDENTIAL_KEY.match(AuthConfig(auth_scheme=HTTPBearer()).credential_key)
    assert not adk.CREDENTIAL_KEY.match("adk_demo_city")


@pytest.mark.parametrize(
    "text",
    ["{a}", "{{a}}", "{ user:a }", "{a?}", "${a}", "\\{a}", '{"a": 1}', "{a.b}", "{x:a}", "{1}"],
)
async def test_a_placeholder_is_what_adk_fills_in(text):
    is_needed = any(not optional for _, optional in adk.PLACEHOLDER.findall(text))
    with pytest.raises(KeyError) if is_needed else nullcontext():
        await Conversation(agent("boss", "ok", instruction=text)).say("hi")


def test_the_private_parts_of_tools_nodes_and_model_names():
    assert adk.asks_for_confirmation(FunctionTool(lookup, require_confirmation=True))
    assert not adk.asks_for_confirmation(FunctionTool(lookup))
    assert type(adk.inner_node(node(agent("kid"), parallel_worker=True))) is LlmAgent
    names = ["gemini-2.5-flash", "gemini-3-pro", "gemini-flash-latest"]
    assert list(map(adk.mixes_built_ins_with_functions, names)) == [False, True, True]


def test_every_pattern_is_tested_here():
    here = Path(__file__).read_text(encoding="utf-8")
    assert [name for name in named(re.Pattern) if f"adk.{name}." not in here] == []


async def origins(root):
    await (chat := Conversation(root)).say("hi")
    calls = {call.name: call.id for event in chat.events for call in event.get_function_calls()}
    return {origin.agent: origin for origin in map(adk.origin_of, chat.events)}, calls


@pytest.mark.parametrize("mode", ["single_turn", "task"])
async def test_a_called_childs_events_name_its_call(mode):
    kid, seen = agent("kid", finish("x") if mode == "task" else "x", mode=mode), []
    kid.before_model_callback = lambda callback_context, **_: seen.append(
        adk.origin_in(callback_context)
    )
    _, calls = await origins(agent("top", ask("kid"), "ok", sub_agents=[kid]))
    assert seen[0].agent == "kid" and adk.branch_inside(seen[0].branch, "kid", calls["kid"]) == ""
    assert (seen[0].task == calls["kid"]) == (mode == "task")
    assert adk.branch_inside(seen[0].branch, "kid", "another") is None


async def test_paths_and_forks():
    def last(node_input):
        return "out"

    both = ParallelAgent(name="both", sub_agents=[agent("c", "3"), agent("d", "4")])
    edges = [("START", (agent("a", "1"), agent("b", "2")), JoinNode(name="j"), both, last)]
    found, _ = await origins(Workflow(name="flow", edges=edges))
    assert found["last"].nodes == ["flow", "last"] and adk.name_in(found["last"].parent) == "flow"
    assert [hop.call_id for hop in found["last"].hops] == [""]
    assert [adk.name_in(side) for _, side in adk.forks_in(found["a"].branch)] == ["a"]
    assert list(adk.forks_in(found["d"].branch))[-1][1] == "d"


async def test_a_workflow_that_is_a_tool_has_the_call_in_its_path():
    flow = Workflow(name="flow", description="d", edges=[("START", agent("a", "1"))])
    flow.input_schema = str
    found, calls = await origins(agent("top", ("flow", {"request": "x"}), "ok", tools=[flow]))
    assert found["a"].is_in_call("flow", calls["flow"])


def test_the_loader_finds_an_agent_and_gives_a_folders_own_error(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    sound = "from google.adk import Agent\nroot_agent = Agent(name='a')"
    for name, text in {"sound_folder": sound, "broken_folder": "{}['key']"}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "agent.py").write_text(text, encoding="utf-8")
    assert adk.load_agent(tmp_path / "sound_folder").name == "a"
    with pytest.raises(KeyError):
        adk.load_agent(tmp_path / "broken_folder")


def test_a_class_is_known_by_the_name_of_any_base():
    assert adk.is_a(AgentTool(agent("a")), ["BaseTool"]) and not adk.is_a(agent("a"), ["BaseTool"])
