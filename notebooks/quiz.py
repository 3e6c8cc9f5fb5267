"""The quiz's score."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from IPython.display import Markdown

from adk_lessons.course.handouts import title_and_question
from adk_lessons.widgets.prediction import Prediction


def score(lessons: Mapping[Any, str], variables: Mapping[str, Any] | None = None) -> Markdown:
    """Takes each question, in order, with the number of the lesson that teaches it.

    A question is a prediction, or the name of one in `variables`. The name need not exist yet.
    """
    right = 0
    not_run = []
    advice = []
    for number, (key, taught_in) in enumerate(lessons.items(), 1):
        question = (variables or {}).get(key, key)
        if not (isinstance(question, Prediction) and question.is_revealed):
            not_run.append(str(number))
        elif question.is_right:
            right += 1
        else:
            miss = "was not answered before its run" if question.is_right is None else "was missed"
            advice.append(f"- Question {number} {miss}. Reread {link_to(taught_in)}.")

    paragraphs = []
    if have_run := len(lessons) - len(not_run):
        paragraphs.append(f"**{right} of {have_run} right.**")
    if advice:
        paragraphs.append("\n".join(advice))
    if not_run:
        paragraphs.append(f"Questions not run yet in this kernel: {', '.join(not_run)}.")
    return Markdown("\n\n".join(paragraphs))


def link_to(lesson_number: str) -> str:
    path = next(Path(__file__).parent.glob(f"{lesson_number}_*.ipynb"))
    title, _ = title_and_question(path)
    return f"[{title}]({path.name})"
