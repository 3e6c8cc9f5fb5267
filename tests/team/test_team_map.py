"""The map is held to what ADK really offers each model, and each warning to a run."""

import random
import re
import subprocess
import sys
from contextlib import suppress

import pytest
from google.adk.agents import LlmAgent, LoopAgent, ParallelAgent, SequentialAgent
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.apps import App
from google.adk.models import BaseLlm
from google.adk.tools import AgentTool, google_search
from google.adk.tools.base_toolset import BaseToolset
from google.adk.workflow import START, Workflow

from adk_lessons import Conversation, team_map
from adk_lessons.diagrams.render import to_svg
from adk_lessons.models.scripted import as_response
from teams import AWKWARD, MECHANISMS, agent, ask, attach, finish, lookup, mode_of, transfer


class Witness(BaseLlm):
    """Notes what it is offered, and takes the next step of a path."""

    model: str = "witness"
    name: str
    world: object

    async def generate_content_async(self, llm_request, stream=False):
        world, offered = self.world, set()
        for name, tool in llm_request.tools_dict.items():
            if isinstance(tool, AgentTool):
                kind = type(tool).__name__
                via = {"_SingleTurnAgentTool": "single_turn", "_TaskAgentTool": "task"}
                offered.add((self.name, name, via.get(kind, kind)))
        for tool in llm_request.config.tools or ():
            for declared in tool.function_declarations:
                if declared.name == "transfer_to_agent":
                    names = declared.parameters_json_schema["properties"]["agent_name"]["enum"]
                    offered |= {(self.name, name, "transfer") for name in names}
        world.offered[self.name] = offered
        child = world.goal[: len(self.name) + 1]
        if self.name == world.detour:
            yield as_response(transfer(world.goal[:-1]))
        elif world.goal.startswith(self.name) and child != self.name and child not in world.asked:
            world.asked.add(child)
            is_transfer = (self.name, child, "transfer") in offered
            yield as_response(transfer(child) if is_transfer else ask(child))
        else:
            yield as_response("Well?")


class World:
    def __init__(self, seed):
        self.rng, self.offered, self.names = random.Random(seed), {}, []
        self.root = self.build("a", 2, "root")

    def build(self, name, depth, how):
        rng, tools, sub_agents = self.rng, [], []
        if how == "sub_agents" and depth and rng.random() < 0.2:
            return SequentialAgent(name=name, sub_agents=[self.build(f"{name}0", 0, how)])
        for number in range(rng.randint(1, 3) if depth else 0):
            # ADK never starts a task below a single_turn child.
            via = rng.choice(MECHANISMS[:3] if how == "single_turn" else MECHANISMS)
            child = self.build(f"{name}{number}", depth - 1, via)
            tools.append(AgentTool(child)) if via == "AgentTool" else sub_agents.append(child)
        self.names.append(name)
        return LlmAgent(
            name=name,
            model=Witness(name=name, world=self),
            tools=tools,
            sub_agents=sub_agents,
            rerun_on_resume=rng.random() < 0.6,
            disallow_transfer_to_parent=rng.random() < 0.3,
            disallow_transfer_to_peers=rng.random() < 0.3,
            **mode_of(how),
        )

    async def visit(self, goal, detour=""):
        """Who takes the message after one that went to `goal`, or the error on the way."""
        chat = Conversation(self.root)
        if detour:
            self.goal, self.detour, self.asked = detour, "", set()
            await chat.say("first go there")
        self.goal, self.detour, self.asked = goal, detour, set()
        try:
            await chat.say("go")
        except Exception as error:
            return error
        if errors := chat.trace.of_kind("error"):  # A call turns them into text.
            return RuntimeError(errors[0].text)
        self.goal = ""
        with suppress(Exception):
            await chat.say("again")
        return chat.trace.turns(2).model_calls[0].agent


@pytest.mark.parametrize("seed", [*range(20), 27, 68, 75])
async def test_a_random_teams_map_is_what_adk_does(seed):
    world = World(seed)
    found = team_map(world.root)
    assert world.offered == {}
    outcomes = {name: await world.visit(name) for name in world.names}
    for name, offered in world.offered.items():
        assert {edge for edge in found.edges if edge.sender == name} == offered
    failed = {name for name, outcome in outcomes.items() if isinstance(outcome, Exception)}
    assert set(world.names) - failed <= set(world.offered)
    assert all("rerun_on_resume" in str(outcomes[name]) for name in failed)
    pattern = r"starts the task (\w+),.* after a transfer from (\w+)"
    warned = dict(re.findall(pattern, "\n".join(found.warnings)))
    assert {name for name in failed if name[:-1] not in failed} <= warned.keys()
    for task in warned.keys() - failed:  # The straight way there is safe, and this one is not.
        assert "rerun_on_resume" in str(await world.visit(task, detour=warned[task]))
    keepers = {outcomes[name] for name in set(outcomes) - failed}
    assert keepers == set(found.keeps_user) - failed
    assert "<svg" in to_svg(found.to_mermaid())


def described(name, **fields):
    return LlmAgent(name=name, description="Does a job.", **fields)


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_a_sound_team_gets_no_warning_and_an_empty_description_does(mechanism):
    def team(description):
        child = LlmAgent(name="kid", description=description, **mode_of(mechanism))
        return team_map(LlmAgent(name="boss", **attach(mechanism, child)))

    assert team("Does a job.").warnings == []
    assert team(" ").warnings[0].startswith("kid has no description")


def test_two_agents_with_one_name_get_two_boxes_and_a_warning():
    root = described("boss", sub_agents=[described("kid")], tools=[AgentTool(described("kid"))])
    found = team_map(root)
    assert found.to_mermaid().count("shared name") == 2 and len(found.warnings) == 1


def test_one_agent_that_two_call_is_one_box():
    tool = described("kid")
    others = [described(name, tools=[AgentTool(tool)]) for name in ("a", "b")]
    found = team_map(described("boss", sub_agents=others))
    assert found.warnings == [] and found.to_mermaid().count("kid") == 1


@pytest.mark.parametrize("mechanism", MECHANISMS)
async def test_the_model_warning_is_for_the_child_that_does_not_inherit(mechanism):
    first = transfer("kid") if mechanism == "sub_agents" else ask("kid")
    kid = described("kid", **mode_of(mechanism))
    root = agent(
        "boss", first, finish("x") if mechanism == "task" else "x", "y", **attach(mechanism, kid)
    )
    is_warned = any("does not inherit" in each for each in team_map(root).warnings)
    assert is_warned == (kid.canonical_model is not root.model) == (mechanism == "AgentTool")


def test_workflows_remote_agents_and_an_app():
    def route():
        pass

    far = RemoteA2aAgent(name="far", agent_card="http://127.0.0.1:1/never-fetched")
    both = ParallelAgent(name="both", sub_agents=[LoopAgent(name="loop", sub_agents=[far])])
    edges = [(START, route), (route, {"rain": both, "sun": described("guide")})]
    found = team_map(App(name="app", root_agent=Workflow(name="day", edges=edges)))
    assert {(edge.sender, edge.receiver) for edge in found.edges if edge.via == "runs"} == {
        *[("day", "route"), ("day", "both"), ("day", "guide")],
        *[("both", "loop"), ("loop", "far")],
    }
    assert all(words in found.to_mermaid() for words in ("on rain", "on sun", "remote agent"))
    assert (found.warnings, found.keeps_user) == ([], ["day"])


@pytest.mark.parametrize(("model", "can"), [("gemini-2.5-flash", False), ("gemini-3-pro", True)])
async def test_a_built_in_search_can_take_the_way_back(model, can):
    root = described("boss", model=model, sub_agents=[described("kid", tools=[google_search])])
    found, chat = team_map(root), Conversation(root, offline=True)
    await chat.say("Search.", to="kid")
    assert ("transfer_to_agent" in chat.trace.sent_to("kid").tool_names) == can
    assert (("kid", "boss", "transfer") in found.edges) == can == (found.warnings == [])


@pytest.mark.parametrize("text", AWKWARD)
def test_a_route_stays_text(text):
    def route():
        pass

    flow = Workflow(name="end", edges=[(START, route), (route, {text: described("style")})])
    svg = to_svg(team_map(flow).to_mermaid())
    assert svg.count('class="node ') == 3 and "<script>" not in svg and "<b>" not in svg


def test_twenty_siblings_need_twenty_arrows(tmp_path):
    found = team_map(described("boss", sub_agents=[described(f"kid{n}") for n in range(20)]))
    assert (len(found.edges), found.to_mermaid().count("-->")) == (20 * 21, 20)
    found.save(tmp_path / "map.svg")
    assert "kid19" in (tmp_path / "map.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "stays",
    [
        lambda: described("b", disallow_transfer_to_peers=True),
        lambda: described("b", tools=[google_search]),
        lambda: SequentialAgent(name="b"),
    ],
)
def test_a_transfer_that_goes_one_way_is_not_drawn_as_mutual(stays):
    def drawn(sibling):
        root = described("boss", model="gemini-2.5-flash", sub_agents=[described("a"), sibling])
        return team_map(root).to_mermaid()

    assert "each other" in drawn(described("b")) and "each other" not in drawn(stays())
    assert re.search(r'"b<br/>.*no transfer to .*sibling', drawn(stays()))


def test_the_helpers_outlast_the_deprecated_agent_classes():
    program = """
import google.adk.agents as agents
from google.adk.runners import InMemoryRunner

real = type(agents)
class Without(real):
    def __getattribute__(self, name):
        if name in ("SequentialAgent", "ParallelAgent", "LoopAgent"):
            raise ImportError(name)
        return real.__getattribute__(self, name)
agents.__class__ = Without

from adk_lessons import *
assert team_map(agents.LlmAgent(name="a", sub_agents=[agents.LlmAgent(name="b")])).edges"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_function_that_was_not_called():
    with pytest.raises(TypeError, match="forget to call it"):
        team_map(described)


def test_a_box_lists_tools_toolsets_and_keys_and_breaks_no_name():
    class Mail(BaseToolset):
        async def get_tools(self, readonly_context=None):
            raise AssertionError("A map runs nothing.")

    name = "a_very_long_name_" * 5
    kid = described(name, tools=[Mail(), lookup], instruction="{topic?}", output_key="draft")
    drawn = team_map(described("boss", sub_agents=[kid])).to_mermaid()
    assert all(w in drawn for w in (name, "⚙ Mail, lookup", "reads topic", "writes draft"))


def test_a_parallel_worker_shows_its_children():
    worker = described("each", parallel_worker=True, tools=[AgentTool(described("kid"))])
    found = team_map(Workflow(name="flow", edges=[(START, worker)]))
    assert ("each", "kid", "AgentTool") in found.edges and "for each item" in found.to_mermaid()


def test_a_map_too_large_for_svg_names_the_way_out(tmp_path):
    found = team_map(described("boss", sub_agents=[described(f"kid{n}") for n in range(300)]))
    with pytest.raises(ValueError, match=r"too large.*\.mmd"):
        found.save(tmp_path / "map.svg")
    assert "text/vnd.mermaid" in found._repr_mimebundle_()


@pytest.mark.parametrize(
    ("limit", "words", "repeats"),
    [(3, "max_iterations=3", True), (None, "no max_iterations", True), (1, "=1", False)],
)
def test_a_loop_shows_its_way_back_and_its_limit(limit, words, repeats):
    steps = [described("writer"), described("critic")]
    drawn = team_map(LoopAgent(name="loop", sub_agents=steps, max_iterations=limit)).to_mermaid()
    assert words in drawn and "<svg" in to_svg(drawn)
    assert ('n2 -.->|"repeats from step 1"| n0' in drawn) == repeats
