"""A final reply in the form that ADK demands: text, JSON, or a call of a finishing tool."""

import json
from typing import Any

from ...steps import STAND_IN
from .options import Option
from .reading import Reading
from .steering import Steering
from .words import is_question

Move = str | list[tuple[str, dict[str, Any]]]  # Text, or tool calls.
_EMPTY = {"integer": 0, "number": 0, "boolean": False, "object": {}, "array": []}


def in_shape(reading: Reading, steering: Steering, text: str) -> Move:
    finish = reading.finish
    if finish is None:
        if not reading.reply_schema:
            return text
        form = Option("", "", reading.reply_schema)
        return json.dumps(_filled(form, reading, steering, text), ensure_ascii=False)
    if finish.name in reading.now.tried:
        return text  # ADK has refused one attempt to finish, and would refuse another.
    if reading.is_task and is_question(text) and STAND_IN not in reading.before.reply:
        return text  # The task waits for the answer, unless it gave up on the last one too.
    return [(finish.name, _filled(finish, reading, steering, text))]


def _filled(form: Option, reading: Reading, steering: Steering, text: str) -> Any:
    """A schema, filled from the tools' results. A required field that they lack is made up."""
    if not form.fields:
        return _EMPTY.get((form.schema or {}).get("type", ""), text)
    results = [each for each in reading.now.results if isinstance(each, dict)]
    filled = {}
    for name, field in form.fields.items():
        if found := [result[name] for result in results if name in result and name != "result"]:
            filled[name] = found[-1]
        elif name in form.required:
            blank = _EMPTY.get(field.get("type", ""), text)
            filled[name] = field["enum"][0] if "enum" in field else blank
            if name != "result":  # That field of finish_task is meant for the text.
                steering.has_made_up_values = True
    return filled
