"""What the reference page says. test_adk_behaviour.py pins its general rules about ADK."""

import re

from google.adk.agents import LlmAgent, SequentialAgent
from google.adk.tools import AgentTool

from adk_lessons import Conversation
from adk_lessons.course.copies import LESSONS
from catalogue import SUBJECTS
from claims import reference_code
from lesson_runs import notebook_shell, printed, source_of
from teams import agent, ask

PAGE = (LESSONS / "reference.md").read_text(encoding="utf-8")
TRAIN = "Find me a train to Kyoto."


def test_its_contents_list_every_section():
    links = re.findall(r"^- \[(.*)\]\(#(.*)\)", PAGE, re.M)
    assert [title for title, _ in links] == re.findall(r"^## (.*)", PAGE, re.M)
    assert all(anchor == title.replace(" ", "-") for title, anchor in links)


def test_its_code_runs_on_the_teams_of_the_lessons():
    (deciding,) = reference_code("The offline model")
    (transferring,) = reference_code("Transfer back to the parent")
    (running,) = reference_code("Run a team without run_debug")
    with notebook_shell() as shell:
        shell.run(source_of(3, "setup", "team") + "\nfrom travel import City")
        assert printed(shell.run(running)).split() == ["desk"] * 3
        shell.run(deciding)
        assert "Nozomi" in shell.user_ns["chat"].trace.steps[-1].text
        shell.run(f"run = await talk(root_agent, {TRAIN!r})")
        assert shell.user_ns["run"].arrows[-1].text == "Trains run all day."

        shell.run(transferring)
        shell.run(source_of(2, "team").replace("find_trains,", "find_trains_then_return,"))
        shell.run(f"run = await talk(root_agent, {TRAIN!r})")
        kinds = [(arrow.kind, arrow.sender) for arrow in shell.user_ns["run"].arrows]
        assert ("transfer", "transport") in kinds and kinds[-1] == ("reply", "desk")


async def characters(root):
    await (chat := Conversation(root)).say(TRAIN)
    assert chat.trace.of_kind("tool_call")
    return chat.trace.chars


async def test_one_agent_is_cheaper_with_few_tools_and_a_team_with_many():
    ratios = []
    for subjects in (SUBJECTS[:1], SUBJECTS):
        alone = LlmAgent(name="desk", tools=[tool for each in subjects for tool in each.tools])
        children = [LlmAgent(**each._asdict()) for each in subjects]
        team = LlmAgent(name="desk", sub_agents=children)
        ratios.append(await characters(team) / await characters(alone))
    assert ratios[0] > 1 and ratios[1] < 1 / 3


async def test_single_turn_fails_below_a_root_pipeline_and_an_agent_tool_works():
    results = []
    for attached in (
        {"sub_agents": [agent("kid", "found", mode="single_turn")]},
        {"tools": [AgentTool(agent("kid", "found"))]},
    ):
        parent = agent("parent", ask("kid"), "ok", **attached)
        await (chat := Conversation(SequentialAgent(name="steps", sub_agents=[parent]))).say("hi")
        results.append(chat.trace.of_kind("result")[0].text)
    assert results[0].startswith("Error running sub-agent") and results[1] == "found"
