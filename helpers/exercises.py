"""Exercises, checked on what happened in a run, and claims that a run confirms."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from .diagrams.live import in_notebook, show
from .diagrams.markup import BAD, GOOD, View, callout, code, details
from .errors import ModelError, describe
from .tracing.conversation import Conversation

# Talks to the learner's team, and returns a hint if it misbehaves.
Judge = Callable[[Conversation], Awaitable[str | None]]
# For errors whose own words point away from the fix.
_TIPS = {
    "should be invoked as sub-agents": "To put an agent in tools, wrap it: AgentTool(agent=...).",
    "'function' object has no attribute": "AgentTool takes an agent. Give the function to one.",
    "'await'": "A plugin's callbacks must be written with async def.",
    "rerun_on_resume=False": "An agent that is transferred to needs that option to start a task.",
    "Context variable not found": "Nothing had written that key to the state by then.",
}


def expect(is_true: object, claim: str) -> View:
    """Shows whether the run bore a claim out. A real model, or your own edit, may not."""
    if is_true:
        return callout(f"✓ {claim}", GOOD)
    return callout(f"This run went another way than the text describes. Expected: {claim}", BAD)


async def run_check(judge: Judge, make_team: Callable[[], Any], solution: Path) -> None:
    """Draws the run and gives a verdict. A learner's mistake becomes a hint, never a traceback."""
    chat = None
    try:
        if not callable(make_team):
            raise TypeError("give check the function itself, without () after its name.")
        chat = Conversation(make_team())
        hint = await judge(chat)
    except ModelError as error:
        hint = f"The model failed, so nothing was checked.\n{error}"
    except Exception as error:
        stage = "The run stopped" if chat else "The team could not be built"
        told = describe(error)
        hint = "\n".join(
            [f"{stage}. {told}", *(tip for sign, tip in _TIPS.items() if sign in told)]
        )
    verdict = callout(f"✗ Not yet. {hint}", BAD) if hint else callout("✓ Passed.", GOOD)
    if in_notebook():
        show(verdict)
    else:
        print(verdict)
    if chat and chat.trace.steps:
        show(chat.trace)
    if solution.is_file():
        hidden = details("Show a solution", code(solution.read_text(encoding="utf-8")))
        show(View(hidden, f"A solution is in solutions/{solution.name}."))
