"""What lesson 05 says, and its sections of the reference page."""

import re

import pytest

from claims import (
    Claim,
    assert_it_fails_after_its_edit,
    assert_it_holds,
    each_of,
    history,
    reference_code,
    revealed_answers,
    run_with,
)
from lesson_runs import notebook_shell, printed, source_of

NEED = "wheelchair"
FEW_TOOLS = "desk_tools = GUIDE_TOOLS + HOTEL_TOOLS", "desk_tools = [get_weather]"
NO_TIMETABLE = "How many departures are in the timetable for Kyoto?", "Find me a train to Kyoto."
UNKNOWN = "When does the next shinkansen leave for Hiroshima?"


def for_osaka(chat):
    return chat.trace.turns(2).sent_to("hotels", 0)


def cheaper(table):
    """The last column of the cost table, from top to bottom."""
    return [row.split(" | ")[-1] for row in table.splitlines()[1:]]


def costs(table, row):
    cells = re.search(rf"{row} \| ([\d,]+) \| ([\d,]+)", table).groups()
    return [int(cell.replace(",", "")) for cell in cells]


CLAIMS = [
    Claim(
        5,
        "The need is in the state, but it is not in the LLM request",
        "reveal",
        lambda v: v.needs == [NEED] and v.child_request.chars and NEED not in v.child_request.text,
        ("suits the traveller.", "suits {needs?}"),
    ),
    Claim(
        5,
        "`hotels` receives the need in every model call",
        "placeholder",
        lambda v: (
            [
                NEED in call.instruction
                for call in v.state_chat.trace.model_calls
                if call.agent == "hotels"
            ]
            == [True, True]
        ),
        ("{needs?}", "{other?}"),
    ),
    Claim(
        5,
        "The history of `hotels` has both fields",
        "schema",
        lambda v: re.fullmatch(f".*Osaka.*{NEED}.*", *history(for_osaka(v.schema_chat))),
        ("input_schema=HotelSearch,", ""),
    ),
    Claim(
        5,
        "The wheelchair is in the first row of the history",
        "history",
        lambda v: NEED in history(for_osaka(v.history_chat))[0],
        ("sub_agents=[hotels]", "tools=[AgentTool(hotels)]"),
    ),
    Claim(
        5,
        "so its LLM request is larger",
        "history",
        lambda v: for_osaka(v.history_chat).chars > 2 * for_osaka(v.schema_chat).chars,
        ("sub_agents=[hotels]", "tools=[AgentTool(hotels)]"),
    ),
    Claim(
        5,
        "Only trains: `sub_agents` is cheaper",
        "costs",
        lambda v: cheaper(v.out)[:2] == ["sub_agents", "sub_agents"],
        FEW_TOOLS,
    ),
    Claim(
        5,
        "`AgentTool` sends far fewer characters",
        "costs",
        lambda v: (sent := costs(v.out, "weather: characters"))[0] > 2 * sent[1],
        NO_TIMETABLE,
    ),
    Claim(
        5,
        "The number of model calls is the same",
        "costs",
        lambda v: cheaper(v.out)[2] == "the same",
        ("AgentTool(agent=transport)", "AgentTool(transport, skip_summarization=True)"),
    ),
]


@each_of(CLAIMS)
def test_a_claim_holds(claim):
    assert_it_holds(claim)


@each_of(CLAIMS)
def test_a_claim_fails_after_its_edit(claim):
    assert_it_fails_after_its_edit(claim)


def test_the_revealed_answer():
    assert revealed_answers(5) == ["no"]


def test_the_suggested_small_parent_changes_only_the_characters():
    assert f"`{FEW_TOOLS[1]}`" in source_of(5, "costs-explanation")
    table = printed(run_with(5, dict([FEW_TOOLS]), "costs")[-1])
    assert cheaper(table) == ["sub_agents", "AgentTool", "the same", "AgentTool"]


@pytest.mark.parametrize(
    ("changes", "last"),
    [
        ({"I use a wheelchair.": "I am allergic to nuts."}, "reveal"),
        ({"Find me a hotel in Kyoto.": "Thanks!"}, "reveal"),
        ({"Find me a train to Osaka.": UNKNOWN}, "costs"),  # The teams use different tools.
        ({"Find me a train to Osaka.": "Any ferries?"}, "costs"),
    ],
)
def test_a_learners_own_words_earn_no_false_verdict(changes, last):
    assert "nothing is judged" in printed(run_with(5, changes, last)[-1]).lower()


def test_the_answer_follows_another_need_and_another_instruction():
    changes = {"I use a wheelchair.": "I am vegetarian.", "suits the traveller.": "suits {needs}"}
    assert "The answer is: yes." in printed(run_with(5, changes, "reveal")[-1])


def test_without_the_question_mark_a_missing_key_raises():
    changes = {"{needs?}": "{needs}", "I use a wheelchair.": "Hello."}
    with pytest.raises(KeyError, match="needs"):
        run_with(5, changes, "placeholder")


def test_the_exercise_accepts_the_lessons_typed_arguments():
    changes = {"tools=[find_restaurants],": "tools=[find_restaurants], input_schema=HotelSearch,"}
    assert "✓ Passed." in printed(run_with(5, changes, "exercise")[-1])


def test_the_code_on_the_reference_page():
    (writing,) = reference_code("Write to the state")
    (measuring,) = reference_code("Measure and reduce the cost")
    with notebook_shell() as shell:
        shell.run(source_of(5, "setup", "team", "placeholder"))
        shell.run(writing)
        assert shell.user_ns["session"].state == {"needs": [NEED]}
        assert "model calls | characters sent | time" in printed(shell.run(measuring))
        shell.run(measuring.replace("(root_agent)", "(root_agent, state=session.state)"))
        assert NEED in shell.user_ns["chat"].trace.sent_to("hotels").instruction
