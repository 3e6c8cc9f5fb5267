"""Where a run of `adk-lessons trace` did less than the command asked for."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from google.genai import types

from .adk_internals import TRANSFER_TOOL
from .models.offline.arguments import typed
from .models.offline.options import Option, Schema
from .models.offline.reading import json_schema, parsed
from .tracing.trace import Trace
from .wording import listed

_MOST_NAMES = 10
_TYPES = {
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "object": "a JSON object",
}


def shortfalls(trace: Trace, to: list[str], values: Mapping[str, str], failed: bool) -> list[str]:
    """A wrong value may be why a run failed. The rest only follows from the failure."""
    found = list(_wrong_values(trace, values, failed))
    if not failed:
        found += [*_pauses(trace), *_giving_up(trace), *_missed_targets(trace, to)]
    return [trace.mask(sentence) for sentence in dict.fromkeys(found)]


def _pauses(trace: Trace) -> Iterator[str]:
    for step in trace.of_kind("pause"):
        yield (
            f"Turn {step.turn} paused for the user. This command cannot answer a pause. "
            "To answer it, use adk web, or Conversation.confirm() in Python."
        )


def _giving_up(trace: Trace) -> Iterator[str]:
    sentences = [
        f"In turn {step.turn}, the offline model gave up for {call.agent}: {call.why_it_gave_up}"
        for step in trace.steps
        if (call := step.model_call) and call.gave_up
    ]
    if not sentences:
        return
    tools = {name for call in trace.model_calls for name in call.tool_names}
    names = sorted((trace.team | tools) - {trace.root, TRANSFER_TOOL})
    advice = ["A real model may do something else."]
    if names:
        advice.append(
            "To choose the route yourself, add --to NAME with an agent or a tool, such as "
            f"{listed(names[:_MOST_NAMES], 'or')}. To give an argument, put it in the message and "
            "add --value NAME=VALUE."
        )
    advice.append("To call the project's own models, add --real.")
    yield "\n".join([*dict.fromkeys(sentences), " ".join(advice)])


def _missed_targets(trace: Trace, to: list[str]) -> Iterator[str]:
    reached = {step.sender for step in trace.steps}
    reached |= {step.receiver for step in trace.of_kind("tool_call")}
    missed = [target for target in to if target not in reached]
    if not missed:
        return
    sentences = [f"The run never reached {listed(missed, 'or')}."]
    if replies := trace.of_kind("reply"):
        sentences.append(f'It ended with: "{trace.mask(replies[-1].text)[:200]}"')
    if routes := [step.text for step in trace.of_kind("route")]:
        sentences.append(
            f"The workflow's code chose the route {listed(routes)}, which --to cannot change."
        )
    else:
        sentences.append(
            "If the agent asks for a value, put the value in the message, and also add "
            "--value NAME=VALUE. An agent can use only a value that it received."
        )
    yield " ".join(sentences)


def _wrong_values(trace: Trace, values: Mapping[str, str], failed: bool) -> Iterator[str]:
    tools = list(_offered_tools(trace))
    called = {step.receiver for step in trace.of_kind("tool_call", "delegate")}
    for name, value in values.items():
        takers = [tool for tool in tools if name in tool.fields]
        if not takers and not failed:
            known = sorted({field for tool in tools for field in tool.fields})[:_MOST_NAMES]
            others = f" Their arguments include {listed(known)}." if known else ""
            yield f"No tool in this run has an argument named {name}.{others}"
        # If several tools take the name, the value was meant for the one that was called.
        takers = [tool for tool in takers if tool.name in called] or takers
        if takers and not any(_fits(value, tool.fields[name]) for tool in takers):
            wanted = _described(takers[0].fields[name])
            yield f"The --value for {name} does not fit: {takers[0].name} takes {wanted} there."


def _offered_tools(trace: Trace) -> Iterator[Option]:
    for text in dict.fromkeys(tool for call in trace.model_calls for tool in call.tools):
        try:
            declared = types.FunctionDeclaration.model_validate(json.loads(text))
        except ValueError:  # A built-in tool or an output_schema, which has no arguments.
            continue
        # The offline model fills in ADK's own argument, agent_name, from --to.
        if declared.name and declared.name != TRANSFER_TOOL:
            schema = json_schema(declared.parameters_json_schema or declared.parameters or {})
            yield Option(declared.name, "", schema)


def _fits(value: Any, field: Schema) -> bool:
    if field.get("type") == "array":
        return all(_fits(item, field.get("items", {})) for item in typed(value, field))
    if field.get("type") == "object":
        return isinstance(parsed(value), dict)
    return typed(value, field) is not None


def _described(field: Schema) -> str:
    if "enum" in field:
        return listed(field["enum"], "or")
    if field.get("type") == "array":
        return f"a JSON list, in which each item is {_described(field.get('items', {}))},"
    return _TYPES.get(field.get("type", ""), "text")
