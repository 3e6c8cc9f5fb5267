from google.adk.agents import LlmAgent

from adk_lessons import Conversation, expect, predict
from adk_lessons.diagrams.markup import GOOD


def choose(prediction, option):
    prediction.panel.widget.children[1].value = option


def test_a_choice_outlasts_its_cell_being_run_again():
    choose(predict("Who speaks?", ["a", "b"]), "b")
    verdict = predict("Who speaks?", ["a", "b"]).reveal("a")
    assert repr(verdict) == "Who speaks?\nThe trace says: a. You predicted: b."
    assert "predicted" not in repr(predict("Who listens?", ["a", "b"]).reveal("a"))


def test_an_answer_to_another_question_is_not_judged():
    choose(guess := predict("Is it?", ["yes", "no"]), "no")
    verdict = repr(guess.reveal("desk"))
    assert "nothing is judged" in verdict and "You predicted" not in verdict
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
