"""The quiz's answers and its score. Each answer is read from a run of the question's team."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.workflow import Workflow
from IPython.display import Markdown

from adk_lessons import Conversation
from adk_lessons.course.handouts import title_and_question
from adk_lessons.diagrams.live import show
from adk_lessons.widgets.prediction import NO_ANSWER, Prediction
from adk_lessons.wording import listed
from helpers import Tracer

Team = LlmAgent | Workflow

# The lesson that teaches each question.
FIRST_HALF = {"q1": "02", "q2": "02", "q3": "02", "q4": "03", "q5": "03"}
ALL_QUESTIONS = FIRST_HALF | {"q6": "05", "q7": "06", "q8": "06", "q9": "09", "q10": "11"}


async def who_replies(team: Team, *messages: str) -> str:
    """The agent that gave the last reply to the last message."""
    chat = await run(team, messages)
    return answer(chat, [chat.trace.speaker] if chat.trace.speaker else [])


async def who_receives_last_message(team: Team, *messages: str) -> str:
    """The agent to which ADK sent the last message."""
    chat = await run(team, messages)
    return answer(chat, [chat.trace.of_kind("message")[-1].receiver])


async def whose_model_receives(text: str, team: Team, *messages: str) -> str:
    """The agents that had this text in any of their LLM requests."""
    chat = await run(team, messages)
    requests = chat.trace.model_calls
    agents = [request.agent for request in requests if text in request.text]
    for name, total in Counter(request.agent for request in requests).items():
        print(f'LLM requests of {name} that contain "{text}": {agents.count(name)} of {total}')
    return answer(chat, agents)


async def whose_events_are_stored(team: Team, *messages: str) -> str:
    """The agents that have events in the user's session."""
    chat = await run(team, messages)
    authors = [event.author for event in chat.events]
    print("The authors of the session's events:", ", ".join(authors))
    return answer(chat, [author for author in authors if author != "user"])


async def run(team: Team, messages: tuple[str, ...]) -> Conversation:
    """Sends the messages in a new conversation on the offline model, and draws it."""
    tracer = Tracer()
    chat = Conversation(App(name="quiz", root_agent=team, plugins=[tracer]), offline=True)
    for message in messages:
        try:
            await chat.say(message, draw=False)
        except ConnectionError as error:  # From the tool in question 10.
            print(f"The run raised ConnectionError: {error}")
    needs_detail = tracer.not_understood or chat.trace.of_kind("error")
    show(chat.trace if needs_detail else tracer)
    return chat


def answer(chat: Conversation, agents: list[str]) -> str:
    """Names the agents as a question's options do: in alphabetical order."""
    if chat.trace.gave_up:
        return NO_ANSWER
    return listed(sorted(set(agents))) or "nobody"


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
