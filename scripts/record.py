"""Records a real model's responses for lesson 11, by running that lesson's own cells.

ADK_LESSONS_MODEL chooses the model, as for the lessons. See docs/models.md.
"""

import argparse
import ast
import asyncio
import inspect
import json
import sys
from collections.abc import AsyncGenerator
from importlib.metadata import version
from typing import Any

import nbformat
from google.adk.agents import LlmAgent
from google.adk.models import BaseLlm, LlmRequest, LlmResponse

from adk_lessons import Conversation, OfflineModel
from adk_lessons.course.copies import LESSONS
from adk_lessons.errors import ModelError
from adk_lessons.models.choose import chosen_model

sys.path.insert(0, str(LESSONS))
import recordings


class Listener(BaseLlm):
    real: BaseLlm
    calls: list[dict[str, Any]] = []

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        question = recordings.question_in(llm_request)
        try:
            response = await anext(self.real.generate_content_async(llm_request))
        except ModelError as error:  # The lesson would catch it, and leave half a recording.
            raise SystemExit(str(error)) from None
        kept = {"content", "finish_reason", "usage_metadata"}
        answer = response.model_dump(mode="json", include=kept, exclude_none=True)
        self.calls.append({"question": question, "response": answer})
        yield response


async def record(name: str, model: str, settings: str) -> dict[str, Any]:
    """Runs the cells that are tagged `for-recording`, and then the one that replays `name`."""
    if isinstance(real := chosen_model(), OfflineModel):
        raise SystemExit("Set ADK_LESSONS_MODEL to a real model first.")
    listener, options = Listener(model=real.model, real=real), {}

    def listening(_: str, team: LlmAgent, **more: Any) -> Conversation:
        listener.real = chosen_model()  # Again, because the lesson's setup() has switched it off.
        options.update(recordings.options_of(team))
        return recordings.played_by(listener, team, **more)

    cells = nbformat.read(next(LESSONS.glob("11_*.ipynb")), as_version=4).cells
    if not (own := [cell for cell in cells if f'recorded("{name}"' in cell.source]):
        raise SystemExit(f'No cell of lesson 11 has recorded("{name}", ...).')
    names: dict[str, Any] = {}
    for cell in [*(c for c in cells if "for-recording" in c.metadata.get("tags", ())), own[0]]:
        code = compile(cell.source, "cell", "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        if inspect.iscoroutine(running := eval(code, names)):
            await running
        names["recorded"] = listening
    label = {"model": model, "settings": settings, "adk": version("google-adk")}
    return label | {"team": options, "calls": listener.calls}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", metavar="NAME", help="as in recorded(NAME, ...)")
    parser.add_argument("--model", required=True, help="its name, for the diagram")
    parser.add_argument("--settings", required=True, help="server, weights, template, sampling")
    args = parser.parse_args()
    for name in args.names:
        recording = asyncio.run(record(name, args.model, args.settings))
        text = json.dumps(recording, indent=1, ensure_ascii=False) + "\n"
        recordings.FOLDER.mkdir(exist_ok=True)
        (recordings.FOLDER / f"{name}.json").write_text(text, encoding="utf-8", newline="\n")
        print(f"{name}: {len(recording['calls'])} calls")
