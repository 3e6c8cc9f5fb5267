"""The quiz: each answer comes from a run, and each miss names a lesson."""

import re

import pytest

from adk_lessons.course.copies import lesson
from claims import (
    Claim,
    assert_it_fails_after_its_edit,
    assert_it_holds,
    each_of,
    revealed_answers,
    run_with,
)
from lesson_runs import printed, read, source_of
from quiz import ALL_QUESTIONS

ANSWERS = [
    *("refunds", "refunds", "shop", "shop", "orders and shop"),
    *("stock", "orders", "shop and stock", "nobody", "nobody"),
]
QUESTIONS = range(1, len(ANSWERS) + 1)
REFUND = "Pay my refund."


def claim(number, words, edit):
    answer = f"The answer is: {ANSWERS[number - 1]}."
    return Claim(12, words, f"answer-{number}", lambda v: answer in v.out, edit)


CLAIMS = [
    claim(1, "but not the tools", ("Pays refunds.", "Pay the customer a refund.")),
    claim(2, "each make a transfer", ("sub_agents=[orders]", "tools=[AgentTool(orders)]")),
    claim(3, "goes to the root agent first", ("disallow_transfer_to_parent=True,", "")),
    claim(
        4, "is waiting for that result", ("tools=[AgentTool(agent=orders)]", "sub_agents=[orders]")
    ),
    claim(
        5, "only the `request` argument", (", AgentTool(agent=refunds)]", "], sub_agents=[refunds]")
    ),
    claim(6, "not enough to mention the state", ("which is in the state", "which is {level}")),
    claim(7, "goes to the agent that called it", ('mode="task",', "")),
    claim(
        8,
        "stores its events in its parent's",
        ("sub_agents=[stock],\n    tools=[", "tools=[AgentTool(stock.clone({'mode': None})), "),
    ),
    claim(9, "only the output of the previous node", ('.split(". ")[-1]', "")),
    claim(
        10,
        "Put the callback on `orders`",
        ('name="orders",', 'name="orders", on_tool_error_callback=globals().get("on_tool_error"),'),
    ),
]


@each_of(CLAIMS)
def test_the_claim_holds(claim):
    assert_it_holds(claim)


@each_of(CLAIMS)
def test_the_claim_fails_when_its_team_is_changed(claim):
    assert_it_fails_after_its_edit(claim)


def test_the_explanations_follow_from_the_revealed_answers():
    assert revealed_answers(12) == ANSWERS


@pytest.mark.parametrize("number", QUESTIONS)
def test_one_line_settles_a_question_and_its_explanation_links_to_its_lesson(number):
    assert re.fullmatch(rf"q{number}\.reveal\(await .*\)", source_of(12, f"answer-{number}"))
    taught_in = lesson(int(ALL_QUESTIONS[f"q{number}"]))
    assert f"]({taught_in.name})" in source_of(12, f"why-{number}")


@pytest.mark.parametrize("last_tools", ["[AgentTool(agent=refunds)]", "[send_refund]"])
def test_a_callback_on_either_child_gets_the_customer_a_reply(last_tools):
    changes = {f"tools={last_tools},": f"tools={last_tools}, on_tool_error_callback=on_tool_error,"}
    assert "The answer is: orders." in printed(run_with(12, changes, "answer-10")[-1])


def test_a_learners_own_words_earn_no_false_verdict():
    cells = run_with(12, {REFUND: "Give me my money back."}, "first-score")
    said = printed(*cells)
    assert said.count("Nothing is judged") == 5 and "The answer is" not in said


def test_an_answer_cell_that_runs_late_still_uses_its_own_team():
    cells = run_with(12, {}, "answer-10", [f"answer-{number}" for number in QUESTIONS])
    assert re.findall(r"The answer is: (.*)\.", printed(*cells)) == ANSWERS * 2


def test_the_score_names_the_lesson_for_each_miss():
    choose = "q1._choice.index, q2._choice.index = 0, 0\nq2.reveal("
    changes = {"q2.reveal(": choose, "q3.reveal(": 'q3._choice.value = "shop"\nq3.reveal('}
    score = run_with(12, changes, "first-score")[-1].outputs[0].data["text/markdown"]
    assert "1 of 5 right" in score and "Question 3" not in score
    assert "1 was not answered" in score and "2 was missed. Reread [02 · Sub-agents](02_" in score


def test_the_first_cell_needs_nothing_from_quiz_py():
    first = next(cell for cell in read(lesson(12)).cells if cell.cell_type == "code")
    assert "from quiz" not in first.source
