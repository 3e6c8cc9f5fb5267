"""Shows a verdict, on an exercise or on a lesson's claim.

The checks are in checks/. Learners' older copies of checks.py call `run_check` and `examine`.
"""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from google.adk.plugins import BasePlugin

from .adk_internals import AGENT_IN_TOOLS, CANNOT_RESUME, HAS_A_PARENT, MISSING_KEY, NOT_A_ROOT
from .conversation import Conversation
from .diagrams.live import in_notebook, show
from .diagrams.markup import BAD, GOOD, View, callout, code, details, not_judged
from .diagrams.render import Diagram, TooLarge, image_html
from .errors import ModelError, describe
from .steps import ModelCall
from .tracing.trace import NOTEBOOK_LIMIT, Trace

# Talks to the learner's team, and returns a hint if it misbehaves.
Judge = Callable[[Conversation], Awaitable[str | None]]
# The same, for a judge that holds several conversations, each with a newly built team.
NewChat = Callable[..., Conversation]  # It takes any plugins that the judge adds.
Examiner = Callable[[NewChat], Awaitable[str | None]]
# For errors whose own words point away from the fix.
_TIPS = {
    AGENT_IN_TOOLS: "To put an agent in tools, wrap it: AgentTool(agent=...).",
    "no option skip_summarization": "skip_summarization is an argument of AgentTool.",
    "'await'": "A plugin's callbacks must be written with async def.",
    CANNOT_RESUME: "A parent needs rerun_on_resume=True to start a task just after a transfer.",
    HAS_A_PARENT: (
        "Create each child together with its parent: in the same cell, or inside your function. "
        "List it in sub_agents only once."
    ),
    MISSING_KEY: "Nothing had written that key to the state by then.",
    "Unable to serialize": "If a function in edges builds an agent, call it there: weather().",
}
_SINGLE_TURN_ADVICE = (
    'An agent with mode="single_turn" cannot run inside an AgentTool, or as the root agent. '
    "List it in its parent's sub_agents, or remove its mode."
)


def expect(is_true: object, claim: str, *runs: Trace | ModelCall) -> View:
    """Shows whether the `runs` bore a claim out. A real model, or your own edit, may not."""
    if any(run.gave_up for run in runs):
        return not_judged(f"Claim: {claim}")
    if is_true:
        return callout(f"✓ {claim}", GOOD)
    return callout(f"This run went another way than the text describes. Expected: {claim}", BAD)


async def run_check(judge: Judge, make_team: Callable[[], Any], solution: Path) -> None:
    """Like `examine`, for a judge of one conversation."""
    await examine(lambda new_chat: judge(new_chat()), make_team, solution)


async def examine(
    examiner: Examiner, make_team: Callable[[], Any], solution: Path, expects_errors: bool = False
) -> None:
    """Draws the run and gives a verdict. A learner's mistake becomes a hint, never a traceback."""
    chats: list[Conversation] = []

    def new_chat(*plugins: BasePlugin) -> Conversation:
        if not callable(make_team):
            raise TypeError("give check the function itself, without () after its name.")
        chats.append(Conversation(make_team()))
        if plugins:
            app = chats[-1].app
            chats[-1] = Conversation(app.model_copy(update={"plugins": [*plugins, *app.plugins]}))
        return chats[-1]

    try:
        hint = await examiner(new_chat)
        if hint and not expects_errors:
            hint = swallowed_error(chats[-1].trace) or hint
    except Exception as error:
        hint = stopped_by(error, chats[-1].trace if chats else None)
    if hint and len(chats) > 1 and chats[-1].trace.steps:
        hint = f"The check got as far as conversation {len(chats)}, drawn here. {hint}"
    give_verdict(hint, chats[-1 if hint else 0].trace if chats else None, solution)


def give_verdict(
    hint: str | None,
    trace: Trace | None,
    solution: Path,
    folded: bool = False,
    summary: str | None = None,
) -> None:
    if trace and trace.steps and not folded:
        show(trace)
    # After an open picture, because Shift+Enter moves on to what follows the cell.
    passed = f"✓ Passed. {summary}" if summary else "✓ Passed."
    verdict = callout(f"✗ Not yet. {hint}", BAD) if hint else callout(passed, GOOD)
    if in_notebook():
        show(verdict)
    else:
        print(verdict)
    if trace and trace.steps and folded and in_notebook():
        show(_folded_picture(trace))
    _offer(solution)


def give_verdict_without_reason(hint: str | None, trace: Trace, solution: Path) -> None:
    """Shows what happened, with no remarks in the picture. The reason is there on request."""
    bare = replace(trace, notes=[], next_agents={})
    show(Diagram(bare.to_mermaid(NOTEBOOK_LIMIT, hide=("model_call", "note"))))
    if hint is None:
        show(callout("✓ Passed.", GOOD))
    elif hint.startswith("The model failed"):  # The team is not at fault.
        show(callout(f"✗ Not yet. {hint}", BAD))
    else:
        show(callout("✗ Not yet. The diagram shows the conversation that went wrong.", BAD))
        reason = callout(hint).html + _folded_picture(trace, "Show the detailed diagram").html
        show(View(details("Show what the check found", reason), "[What the check found]"))
    _offer(solution)


def _offer(solution: Path) -> None:
    if solution.is_file():
        hidden = details("Show a solution", code(solution.read_text(encoding="utf-8")))
        show(View(hidden, f"A solution is in {solution.parent.name}/{solution.name}."))


def _folded_picture(trace: Trace, title: str = "Show the diagram") -> View:
    mermaid = trace.to_mermaid(NOTEBOOK_LIMIT)
    try:
        picture = image_html(mermaid)
    except TooLarge:
        picture = code(mermaid)
    return View(details(title, picture + trace.full_text().html), mermaid)


def swallowed_error(trace: Trace) -> str | None:
    """A failure that ADK turned into text. It, and not what followed, is the cause to name."""
    if not (errors := trace.of_kind("error")):
        return None
    first = errors[0]
    if NOT_A_ROOT in first.text:
        return f"{first.text}\nHint: {_SINGLE_TURN_ADVICE}"
    hint = f"In turn {first.turn}, {first.sender} failed, and ADK went on without it: {first.text}"
    is_the_model = first.text.startswith(ModelError.__name__)
    return f"The model failed, so nothing was checked.\n{hint}" if is_the_model else hint


def stopped_by(error: Exception, trace: Trace | None) -> str:
    if isinstance(error, ModelError):
        return f"The model failed, so nothing was checked.\n{error}"
    stage = "The team could not be built."
    told = describe(error)
    if NOT_A_ROOT in told:
        return f"The run stopped. {told}\nHint: {_SINGLE_TURN_ADVICE}"
    if trace is not None:
        failed = [step.sender for step in trace.of_kind("error")]
        stage = "The run stopped."
        told += f" (In turn {trace.last_turn}, at {failed[-1]}.)" if failed else ""
    return "\n".join([f"{stage} {told}", *(tip for sign, tip in _TIPS.items() if sign in told)])
