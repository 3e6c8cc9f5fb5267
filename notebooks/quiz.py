"""The quiz's score."""

from pathlib import Path

from IPython.display import Markdown

from adk_lessons.course.handouts import title_and_question
from adk_lessons.widgets.prediction import Prediction


def score(lessons: dict[Prediction, str]) -> Markdown:
    """Takes each question, in order, with the number of the lesson that teaches it."""
    right = sum(bool(question.is_right) for question in lessons)
    lines = [f"**{right} of {len(lessons)} right.**", ""]
    for number, (question, taught_in) in enumerate(lessons.items(), 1):
        if not question.is_right:
            path = next(Path(__file__).parent.glob(f"{taught_in}_*.ipynb"))
            link = f"[{title_and_question(path)[0]}]({path.name})"
            miss = "was not answered before its run" if question.is_right is None else "was missed"
            lines.append(f"- Question {number} {miss}. Reread {link}.")
    return Markdown("\n".join(lines))
