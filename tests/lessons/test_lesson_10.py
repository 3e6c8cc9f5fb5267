"""What lesson 10 says, and the files that it writes."""

import re
from pathlib import Path

import pytest
from test_lesson_08 import RIGHT, WRONG, write

from adk_lessons.course.copies import lesson
from claims import (
    Claim,
    assert_it_fails_after_its_edit,
    assert_it_holds,
    each_of,
    revealed_answers,
)
from lesson_runs import code_cells, notebook_shell, printed, source_of

ONLY_TRANSPORT = (
    "sub_agents=[destination, transport],",
    "sub_agents=[destination], tools=[AgentTool(transport)],",
)
CLAIMS = [
    Claim(
        10,
        "`destination` now receives the whole timetable",
        "readers",
        lambda v: v.readers == {"destination", "transport"},
        ONLY_TRANSPORT,
    ),
    Claim(
        10,
        "The planner still answers every question",
        "readers",
        lambda v: "sunny" in v.chat.trace.steps[-1].text and not v.chat.trace.gave_up,
        ("Will I need an umbrella in Kyoto?", "Will I need an umbrella in Kanazawa?"),
    ),
    Claim(
        10,
        "The offline model then chooses the way to that tool",
        "trace",
        lambda v: [s.receiver for s in v.chat.trace.of_kind("tool_call")] == ["get_timetable"],
        (', to="get_timetable"', ""),
    ),
    Claim(
        10,
        "Every parent of a chat-mode sub-agent gets a **note**",
        "map",
        lambda v: len(v.team_map(v.root_agent).notes) == 1,
        ("load_root_agent(FOLDER)", "LlmAgent(name='alone')"),
    ),
]


@each_of(CLAIMS)
def test_the_claim_is_in_the_lesson_and_holds(claim):
    assert_it_holds(claim)


@each_of(CLAIMS)
def test_the_claim_fails_when_its_team_is_broken(claim):
    assert_it_fails_after_its_edit(claim)


def test_the_prose_follows_from_the_revealed_answer():
    assert revealed_answers(10) == ["yes"]


def test_the_supplied_planner_follows_the_courses_advice():
    with notebook_shell() as shell:
        shell.run(source_of(10, "setup", "project"))
        root_agent, team_map = shell.user_ns["root_agent"], shell.user_ns["team_map"]
    (transport,) = (tool.agent for tool in root_agent.tools if tool.name == "transport")
    assert team_map(root_agent).warnings == [] and transport.model is root_agent.model


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "failing"),
    [
        (RIGHT["single_turn"], []),
        (RIGHT["the root advises"], []),
        (WRONG["transport as a sub-agent"][0], ["test_only_one_agent_receives_the_timetable"]),
        (WRONG["destination as an AgentTool"][0], ["test_a_follow_up_takes_two_model_calls"]),
    ],
    ids=["single_turn", "root advises", "all sub-agents", "all agent tools"],
)
def test_the_lessons_tests_run_on_the_learners_own_planner(source, failing):
    with notebook_shell() as shell:
        shell.run(source_of(8, "setup", "create"))
        write(source)
        cells = {cell.id: shell.run(cell.source) for cell in code_cells(lesson(10))}
        assert Path("my_planner/agent.py").read_text(encoding="utf-8") == source
    report = printed(cells["pytest"])
    assert "Using your planner" in printed(cells["project"])
    assert re.findall(r"FAILED \S+::(\w+)", report) == failing, report
    assert f"{2 - len(failing)} passed" in report
