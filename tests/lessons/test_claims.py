"""What the text of lessons 01 to 04 says, checked on the lessons' own variables and outputs.

Each claim also names an edit that breaks the team behind it, and must then fail.
"""

import difflib
import re
from types import SimpleNamespace

from claims import (
    Claim,
    assert_it_fails_after_its_edit,
    assert_it_holds,
    authors,
    each_of,
    history,
    route,
    variables_after,
)
from lesson_runs import notebook_shell, source_of
from teams import ROOT


def sizes(views):
    return [int(re.search(r"([\d,]+) chars", view.text)[1].replace(",", "")) for view in views]


TO_TOOL = "sub_agents=[transport]", "tools=[AgentTool(transport)]"
TO_SUB_AGENT = "tools=[AgentTool(agent=transport)]", "sub_agents=[transport]"
FEW_TOOLS = "tools=CATALOGUE", "tools=CATALOGUE[:2]"
LAST_TRAIN = "19:45"  # Only the whole timetable has this time.
CALL_AND_RESULT = [
    "user message desk",
    "desk delegate transport",
    "transport result desk",
    "desk reply user",
]
BY_HAND = [
    ("user", "desk", "message"),
    ("desk", "transport", "call"),
    ("transport", "desk", "result"),
    ("desk", "user", "reply"),
]

CLAIMS = [
    Claim(
        1,
        "the description of every tool",
        "reveal",
        lambda v: set(v.big_request.tool_names) == {tool.__name__ for tool in v.CATALOGUE},
        FEW_TOOLS,
    ),
    Claim(
        1,
        "they fill almost the whole LLM request",
        "reveal",
        lambda v: v.big_request.sizes["tools"] > 0.99 * v.big_request.chars,
        FEW_TOOLS,
    ),
    Claim(
        1,
        "The specialist finds the same trains",
        "specialist",
        lambda v: "Nozomi 1" in v.out,
        ("[find_trains, get_timetable]", "[find_hotels]"),
    ),
    Claim(
        1,
        "The specialist's LLM request is much smaller",
        "chart",
        lambda v: v.specialist_request.chars < v.big_request.chars / 10,
        ("[find_trains, get_timetable]", "CATALOGUE"),
    ),
    Claim(
        2,
        "By default, it also receives the next message",
        "runner",
        lambda v: authors(v.out) == ["transport", "transport"],
        TO_TOOL,
    ),
    Claim(
        2,
        "Your second message goes directly to `transport`",
        "picture",
        lambda v: (
            route(v.first_run)
            == [
                *("user message desk", "desk transfer transport", "transport reply user"),
                *("user message transport", "transport reply user"),
            ]
        ),
        TO_TOOL,
    ),
    Claim(
        2,
        "ADK does not call the model of `desk` again",
        "picture",
        lambda v: route(v.first_run, "model_call").count("desk model_call desk") == 1,
        TO_TOOL,
    ),
    Claim(
        2,
        "The history starts with your first message",
        "child-request",
        lambda v: (
            history(v.chat.trace.sent_to("transport"))[0] == "Find me a train to Kyoto."
            and "Kyoto" in v.chat.trace.turns(2).of_kind("tool_call")[0].text
        ),
        TO_TOOL,
    ),
    Claim(
        2,
        "`desk` now receives the whole timetable",
        "parent-request",
        lambda v: LAST_TRAIN in v.chat.trace.sent_to("desk").text,
        TO_TOOL,
    ),
    Claim(
        2,
        "So ADK sends the second message to `desk`",
        "disallow-picture",
        lambda v: (
            route(v.second_run)
            == ["user message desk", "desk transfer transport", "transport reply user"] * 2
        ),
        ("disallow_transfer_to_parent=True", "disallow_transfer_to_parent=False"),
    ),
    Claim(
        2,
        "`transport` transfers directly to `guide`",
        "descriptions-run",
        lambda v: route(v.third_run)[-2:] == ["transport transfer guide", "guide reply user"],
        ("[transport, guide]", "[transport]"),
    ),
    Claim(
        2,
        "ADK added the **name** and the **description** of each sub-agent",
        "descriptions-run",
        lambda v: v.guide.description in v.out and v.guide.instruction not in v.out,
        ("[transport, guide]", "[transport]"),
    ),
    Claim(
        3, "This time, `desk` replies", "runner", lambda v: authors(v.out) == ["desk"], TO_SUB_AGENT
    ),
    Claim(
        3,
        "`transport` replies, and it receives the next message",
        "pair",
        lambda v: (
            route(v.left)[2:]
            == ["transport reply user", "user message transport", "transport reply user"]
        ),
        ("sub_agents=[transport_sub_agent]", "tools=[AgentTool(transport_sub_agent)]"),
    ),
    Claim(
        3,
        "Then `desk` replies, and it receives the next message",
        "pair",
        lambda v: route(v.right) == [*CALL_AND_RESULT, "user message desk", "desk reply user"],
        TO_SUB_AGENT,
    ),
    Claim(
        3,
        "`transport` has to ask for the city",
        "follow-up",
        lambda v: "desk > Which city" in v.out,
        TO_SUB_AGENT,
    ),
    Claim(
        3,
        "That row is the text that `desk` passed in its call",
        "child-request",
        lambda v: history(v.child_request) == [v.chat.trace.of_kind("delegate")[-1].text],
        TO_SUB_AGENT,
    ),
    Claim(
        3,
        'The real model added the word "train"',
        "recording",
        lambda v: re.search(r"And to Osaka\? \| .*train", v.out),
        ('"follow_up"', '"meeting"'),
    ),
    Claim(
        3,
        "The timetable is only in that session",
        "sessions",
        lambda v: (
            [
                (session.partition("\n")[0], "result of get_timetable" in session)
                for session in re.split(r"\n(?=\S)", v.out)
            ]
            == [
                ("sub_agents: The user's session", True),
                ("AgentTool: The user's session", False),
                ("AgentTool: A separate session", True),
            ]
        ),
        TO_SUB_AGENT,
    ),
    Claim(
        3,
        "the parent calls its model before the child runs, and again after",
        "model-calls",
        lambda v: (
            [
                [arrow.sender for arrow in run.arrows if arrow.kind == "model_call"]
                for run in (v.left, v.right)
            ]
            == [["desk", "transport", "transport"], ["desk", "transport", "transport", "desk"]]
        ),
        TO_SUB_AGENT,
    ),
    Claim(
        3,
        "Use `AgentTool` when the parent needs the child's result",
        "summary",
        lambda v: (
            v.out.splitlines()[1:]
            == [
                "who replies to the user | transport | desk",
                "session | shared | separate for each call",
                "role of the child | takes over the conversation | does a job and returns a result",
                "good for | a change of subject | a job whose result the parent needs",
            ]
        ),
        TO_SUB_AGENT,
    ),
    Claim(
        4,
        "A transfer starts as a call to the tool `transfer_to_agent`",
        "sub-agent-events",
        lambda v: (
            v.out.splitlines()[:3:2]
            == ["desk calls transfer_to_agent", "desk transfers to transport"]
        ),
        TO_TOOL,
    ),
    Claim(
        4,
        "Your runner never returns those events",
        "agent-tool-events",
        lambda v: v.authors == ["desk"] * 3,
        TO_SUB_AGENT,
    ),
    Claim(
        4,
        "It shows that `transport` replied to the user",
        "collector",
        lambda v: (
            v.arrows_from(v.collector.events)[1:] == [("transport", "user", "reply"), BY_HAND[-1]]
        ),
        TO_SUB_AGENT,
    ),
    Claim(
        4,
        "The wrong reply is gone, and the result goes to `desk`",
        "step-1",
        lambda v: v.step_1.arrows == BY_HAND[2:],
        (" and not self.open_calls", ""),
    ),
    Claim(
        4,
        "Now the diagram is correct",
        "step-2",
        lambda v: v.my_tracer.arrows == BY_HAND,
        TO_SUB_AGENT,
    ),
    Claim(
        4,
        "The arrows are the same",
        "trace-plugin",
        lambda v: (
            route(v.tracer)
            == route(SimpleNamespace(arrows=v.plugin.trace.steps))
            == CALL_AND_RESULT
        ),
        TO_SUB_AGENT,
    ),
]


@each_of(CLAIMS)
def test_the_claim_is_in_the_lesson_and_holds(claim):
    assert_it_holds(claim)


@each_of(CLAIMS)
def test_the_claim_fails_when_its_team_is_broken(claim):
    assert_it_fails_after_its_edit(claim)


def test_the_tracer_that_lesson_04_builds_is_also_right_for_a_sub_agent():
    swap = "agent_tool_team, plugins=[my_tracer]", "sub_agent_team, plugins=[my_tracer]"
    assert variables_after(4, "step-2", swap).my_tracer.arrows == [
        ("user", "desk", "message"),
        ("desk", "transport", "transfer"),
        ("transport", "user", "reply"),
    ]


def test_lesson_01s_slider_grows_with_the_tools():
    with notebook_shell() as shell:
        shell.run("from comparisons import request_size_by_number_of_tools as measure")
        shell.run("views = await measure('Find me a train to Kyoto.')")
        found = sizes(shell.user_ns["views"].values())
    assert len(found) > 4 and found == sorted(set(found))


def changed_lines(before, after):
    difference = difflib.ndiff(before.splitlines(), after.splitlines())
    return [line.partition("#")[0].strip("+- ") for line in difference if line[0] in "+-"]


def test_one_line_changes_between_lessons_02_and_03_and_in_the_readme():
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)
    expected = ["sub_agents=[transport],", "tools=[AgentTool(agent=transport)],"]
    assert changed_lines(source_of(2, "team"), source_of(3, "team")) == expected
    assert changed_lines(*blocks[:2]) == expected
    again = source_of(3, "sub-agent-team").replace("transport_sub_agent", "transport")
    assert (
        changed_lines(source_of(2, "team"), again.replace("lesson_02_team", "root_agent"))
        == ["sub_agents=[transport],"] * 2
    )  # Only its comment differs.
