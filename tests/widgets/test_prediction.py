from helpers import predict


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
