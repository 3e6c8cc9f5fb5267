import pytest
from google.adk.agents import LlmAgent, SequentialAgent
from google.adk.tools import AgentTool

from adk_lessons import Conversation, expect, predict
from adk_lessons.diagrams.markup import GOOD
from helpers import talk
from quiz import score
from teams import agent, ask, lookup


def choose(prediction, option):
    prediction.panel.widget.children[1].value = option


def test_a_choice_outlasts_its_cell_being_run_again():
    choose(predict("Who speaks?", ["a", "b"]), "b")
    verdict = predict("Who speaks?", ["a", "b"]).reveal("a")
    assert repr(verdict) == "Who speaks?\nThe answer is: a. You predicted: b."
    assert "predicted" not in repr(predict("Who listens?", ["a", "b"]).reveal("a"))


def test_an_answer_to_another_question_is_not_judged():
    choose(guess := predict("Is it?", ["yes", "no"]), "no")
    verdict = repr(guess.reveal("desk"))
    assert "Nothing is judged" in verdict and "You predicted" not in verdict
    assert "You predicted it" in repr(guess.reveal(False))


def test_a_choice_that_is_changed_or_made_after_the_answer_earns_nothing():
    choose(wrong := predict("Changed?", ["a", "b"]), "b")
    late = predict("Late?", ["a", "b"])
    for guess, question in [(wrong, "Changed?"), (late, "Late?")]:
        guess.reveal("a")
        choose(predict(question, ["a", "b"]), "a")
        assert "You predicted it" not in repr(guess.reveal("a")) + guess._verdict.value
    assert (wrong.is_right, late.is_right) == (False, None)


async def test_nothing_is_judged_on_a_run_in_which_the_offline_model_gave_up():
    await (chat := Conversation(LlmAgent(name="desk"))).say("When is the next shinkansen?")
    choose(guess := predict("Who?", ["desk", "transport"]), "desk")
    for verdict in (guess.reveal("desk", chat.trace), expect(True, "It did.", chat.trace)):
        assert "Nothing is judged" in repr(verdict) and GOOD not in verdict.html
    assert guess.is_right is None


async def test_a_tracer_settles_a_prediction():
    tracer = await talk(agent("desk", ("lookup", {}), "Hello.", tools=[lookup]), "Hi")
    choose(guess := predict("Who replies?", ["desk", "transport"]), "desk")
    assert "never got to transport" in repr(guess.reveal("desk", tracer, needs="transport"))
    for needs in ("", "desk", "lookup"):
        verdict = guess.reveal(tracer.arrows[-1].sender, tracer, needs=needs)
        assert repr(verdict) == "Who replies?\nThe answer is: desk. You predicted it correctly."


@pytest.mark.parametrize("who_gives_up", ["desk", "kid"])
async def test_nothing_is_judged_on_a_tracer_in_which_the_offline_model_gave_up(who_gives_up):
    question = "When is the next shinkansen?"
    root = LlmAgent(name="desk")
    if who_gives_up == "kid":
        root = agent("desk", ask("kid", question), "Done.", tools=[AgentTool(LlmAgent(name="kid"))])
    tracer = await talk(root, question)
    choose(guess := predict("Who gives up?", ["desk", "kid"]), "desk")
    assert "gave up" in repr(guess.reveal(tracer.arrows[-1].sender, tracer))
    assert not guess.is_revealed


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
async def test_nothing_is_judged_on_a_tracer_that_stopped_early():
    steps = SequentialAgent(name="steps", sub_agents=[agent("kid", "Hello.")])
    tracer = await talk(agent("desk", ask("steps"), "Done.", tools=[AgentTool(steps)]), "Hi")
    guess = predict("Who is last?", ["user", "desk"])
    assert "the tracer stopped" in repr(guess.reveal(tracer.arrows[-1].sender, tracer))
    assert not guess.is_revealed


def test_the_score_counts_only_the_questions_that_ran_in_this_kernel():
    questions = {name: predict(f"Score {name}?", ["a", "b"]) for name in ("q2", "q3", "q4")}
    for question in questions.values():
        choose(question, "a")
    questions["q2"].reveal("a")
    questions["q3"].reveal("b")
    lessons = {"q1": "01", "q2": "02", "q3": "02", "q4": "03"}
    total, missed, not_run = score(lessons, questions).data.split("\n\n")
    assert total == "**1 of 2 right.**"
    assert missed.startswith("- Question 3 was missed. Reread [02")
    assert not_run == "Questions not run yet in this kernel: 1, 4."
    assert score(lessons, {}).data == "Questions not run yet in this kernel: 1, 2, 3, 4."
    assert score({questions["q2"]: "02"}).data == "**1 of 1 right.**"  # As older notebooks call it.
