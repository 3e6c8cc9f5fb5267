"""Lesson 07: each complaint shows in its picture, and its cause shows only on request."""

import re
import subprocess
import sys

import pytest

from adk_lessons import team_map
from adk_lessons.course.copies import lesson
from claims import (
    Claim,
    assert_it_fails_after_its_edit,
    assert_it_holds,
    each_of,
    reference_code,
    revealed_answers,
)
from lesson_runs import exercise_in, notebook_shell, printed, read, source_of
from teams import PlainRunner, agent, ask, transfer

CASES = range(1, 7)
NOT_YET = "✗ Not yet. The diagram shows the conversation that went wrong."
USER, DESK, CHILD = "p0", "p1", "p2"
SUB_AGENT, TOOL = "sub_agents=[transport]", "tools=[AgentTool(agent=transport)]"
NO_WAY_UP = "disallow_transfer_to_parent=True,"
CITY_INSTRUCTION = "Find a hotel in {city}."
DESKS_PLAN = "Ask transport, then ask hotels, then combine their answers."
NOTE_CITY = '''def note_city(city: City, tool_context: ToolContext):
    """Remember the city."""
    tool_context.state["city"] = city

transport = LlmAgent('''
TRIP = "class Trip(BaseModel):\n    city: City\n\ntransport = LlmAgent(input_schema=Trip,"


def replies(out):
    """The sender and the text of each reply in a picture."""
    found = re.findall(rf"(p\d)->>-?{USER}: \d+\. (.*)", out)
    return [(sender, text.replace("<br/>", " ")) for sender, text in found]


def receivers(out):
    return re.findall(rf"{USER}->>\+?(p\d)", out)


CLAIMS = [
    Claim(
        7,
        "I got only the train",
        "case-1",
        lambda v: "Nozomi" in v.out and "Maple" not in v.out and replies(v.out)[-1][0] == CHILD,
        ("sub_agents=[transport, hotels]", "tools=[AgentTool(transport), AgentTool(hotels)]"),
    ),
    Claim(
        7,
        "it will not talk about anything else",
        "case-2",
        lambda v: (
            replies(v.out) == [(CHILD, "Which city?")] * 2 and receivers(v.out) == [DESK, CHILD]
        ),
        ('mode="task",', ""),
    ),
    Claim(
        7,
        "ADK sends the next message to `desk`",
        "case-3",
        lambda v: replies(v.out)[0] == (CHILD, "How many nights?") and receivers(v.out)[1] == DESK,
        (NO_WAY_UP, ""),
    ),
    Claim(
        7,
        "it asked me for the city",
        "case-4",
        lambda v: replies(v.out)[-1] == (DESK, "Which city?"),
        (TOOL, SUB_AGENT),
    ),
    Claim(
        7,
        "the state keeps its old value",
        "case-5",
        lambda v: re.findall("✎.*", v.out) == ['✎ state answer="Hello."'],
        ('name="transport",', 'name="transport", output_key="answer",'),
    ),
    Claim(
        7,
        "It crashes with a `KeyError` about `city`",
        "case-6",
        lambda v: "KeyError" in v.out and "✎" not in v.out,
        ("{city}", "{city?}"),
    ),
]


@each_of(CLAIMS)
def test_the_claim_holds(claim):
    assert_it_holds(claim)


@each_of(CLAIMS)
def test_the_claim_fails_when_its_team_is_changed(claim):
    assert_it_fails_after_its_edit(claim)


def test_it_has_no_predictions():
    assert revealed_answers(7) == []


def run_case(number, changes):
    source = source_of(7, f"case-{number}")
    for old, new in changes.items():
        assert old in source
        source = source.replace(old, new)
    with notebook_shell() as shell:
        shell.run(source_of(7, "setup"))
        return shell.run(source)


def html_of(cell):
    return "".join(output.get("data", {}).get("text/html", "") for output in cell.outputs)


@pytest.mark.parametrize("number", CASES)
def test_a_starter_shows_a_picture_without_remarks_and_a_verdict_without_a_reason(number):
    (saved,) = (cell for cell in read(lesson(7)).cells if cell.id == f"case-{number}")
    assert "#" not in saved.source
    for cell in (saved, run_case(number, {})):
        picture, *others = (output.data for output in cell.outputs)
        assert not re.search("⚑|next turn|offline|gives up", picture["text/vnd.mermaid"])
        verdict, reason, solution = (each["text/html"] for each in others)
        assert re.sub("<.*?>", "", verdict) == NOT_YET
        for closed in (reason, solution):
            assert re.fullmatch("<div[^>]*><details>.*</details></div>", closed, re.S)
        assert [each["text/plain"] for each in others] == [
            NOT_YET,
            "[What the check found]",
            f"A solution is in solutions/case_{number}.py.",
        ]


def test_the_open_text_names_no_cause():
    text = "".join(cell.source for cell in read(lesson(7)).cells if cell.cell_type == "markdown")
    is_open = re.sub("<details>.*?</details>", "", text, flags=re.S)
    causes = "AgentTool|sub_agents|task|disallow|input_schema|{city"
    assert not re.search(causes, is_open) and "<details open" not in text


@pytest.mark.parametrize(
    ("number", "changes"),
    [
        (4, {"transport = LlmAgent(": TRIP}),
        (
            4,
            {
                "transport = LlmAgent(": NOTE_CITY,
                "Use your tools": "The city is {city?}. Use your tools",
                "[AgentTool(": "[note_city, AgentTool(",
            },
        ),
        (5, {SUB_AGENT: TOOL}),
        (6, {"{city}": "{city?}"}),
        (6, {CITY_INSTRUCTION: ""}),
    ],
)
def test_each_fix_that_the_text_names_passes(number, changes):
    """The solutions are the others."""
    cell = run_case(number, changes)
    assert "✓ Passed." in printed(cell) and "what the check found" not in html_of(cell)


@pytest.mark.parametrize(
    ("number", "changes", "reason"),
    [
        (1, {DESKS_PLAN: "You MUST answer both."}, "desk transferred to transport"),
        (3, {"disallow_transfer_to_peers=True,": ""}, "The answer went to desk"),
        (4, {TOOL: SUB_AGENT}, "only desk should"),
        (6, {"{city}": "Kyoto"}, "should have run only for Osaka"),
    ],
)
def test_a_wrong_fix_gets_its_reason_on_request(number, changes, reason):
    cell = run_case(number, changes)
    assert NOT_YET in printed(cell) and reason not in printed(cell) and reason in html_of(cell)


def test_a_failure_that_is_not_the_cases_bug_is_not_hidden():
    assert "could not be built" in printed(run_case(1, {", root_agent)": ', "desk")'}))
    failing = "from adk_lessons import ScriptedModel\nfrom adk_lessons.errors import ModelError\n"
    failing += 'MODEL = ScriptedModel([ModelError("429")])\ntransport = LlmAgent('
    assert "The model failed" in printed(run_case(1, {"transport = LlmAgent(": failing}))


async def test_a_task_that_transfers_to_its_parent_starts_again():
    child = agent("child", "Which city?", transfer("desk"), "Which city, again?", mode="task")
    chat = PlainRunner(agent("desk", ask("child"), "Hello.", sub_agents=[child]))
    await chat.say("A train.")
    await chat.say("The weather.")
    said = [part.text for event in chat.yielded if event.content for part in event.content.parts]
    assert [text for text in said if text] == ["Which city?", "Which city, again?"]


def test_the_reference_pages_map_has_two_warnings_and_finds_two_of_the_six_bugs():
    (code,) = reference_code("Find bugs without a run")
    with notebook_shell() as shell:
        shell.run(source_of(7, "setup") + "\n" + code)
        drawn = team_map(shell.user_ns["root_agent"])
        same_name, no_description = drawn.warnings
        assert "named transport" in same_name and "hotels has no description" in no_description
        assert drawn.notes
        has_warnings = []
        for cell in filter(exercise_in, read(lesson(7)).cells):
            shell.run(cell.source.partition("await check")[0])
            has_warnings.append(bool(team_map(shell.user_ns["root_agent"]).warnings))
    assert has_warnings == [True, False, False, False, False, True]


@pytest.mark.slow
def test_the_reference_pages_saved_session_is_drawn_in_a_notebook_and_in_a_terminal():
    (code,) = reference_code("Draw a saved session")
    with notebook_shell() as shell:
        shell.run(source_of(3, "setup", "team") + "\n" + code)
        load = shell.user_ns["load_session"]
        plain, named = load("my-session.json"), load("my-session.json", agent_tools=["transport"])
        assert [step.receiver for step in plain.of_kind("tool_call")] == ["transport"]
        assert named.of_kind("delegate") and named.of_kind("not_recorded")
        assert not named.model_calls and "find_trains" not in named.to_mermaid()
        arguments = ["draw", "my-session.json", "--agent-tool", "transport", "-o", "my-session.md"]
        subprocess.run([sys.executable, "-m", "adk_lessons.cli", *arguments], check=True)
