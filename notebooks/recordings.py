"""Replays what a real model once answered. ADK and the tools really run. It needs no key."""

import copy
import inspect
import json
from collections.abc import AsyncGenerator
from pathlib import Path
from typing import Any, cast

from google.adk.agents import LlmAgent
from google.adk.models import BaseLlm, LlmRequest, LlmResponse
from google.adk.tools import AgentTool

from adk_lessons import Conversation, table
from adk_lessons.diagrams.markup import View
from adk_lessons.errors import ModelError, briefly, nearest
from adk_lessons.team.links import members
from adk_lessons.tracing.as_text import is_quoted, part_text

FOLDER = Path(__file__).parent / "recorded"
_INSTEAD = (
    "A recording works only with the recorded team and messages. "
    "To try your own, use Conversation(root_agent)."
)


def _described(value: Any) -> Any:
    if isinstance(value, list):
        return [_described(each) for each in value]
    if isinstance(value, AgentTool):
        return f"AgentTool({value.name}, skip_summarization={value.skip_summarization})"
    if inspect.isfunction(value):
        parameters = ", ".join(inspect.signature(value).parameters)
        return f"{value.__name__}({parameters}): {inspect.getdoc(value)}"
    return getattr(value, "name", None) or str(value)


def options_of(team: LlmAgent) -> dict[str, Any]:
    """What the team's author chose. ADK's own wording is left out: it changes with its version."""
    return {
        f"{agent.name}.{option}": _described(getattr(agent, option))
        for agent in members(team)
        for option in sorted(agent.model_fields_set - {"model", "parent_agent"})
    }


def question_in(request: LlmRequest) -> dict[str, Any]:
    """Who is asking, and the messages and results that it has heard."""
    heard = [
        json.dumps(part.function_response.response) if part.function_response else part_text(part)
        for content in request.contents
        if content.role == "user" and not is_quoted(content)
        for part in content.parts or []
    ]
    return {"agent": (request.config.labels or {})["adk_agent_name"], "heard": heard}


def _with_model(model: BaseLlm, agent: LlmAgent) -> LlmAgent:
    """A copy of a team of LlmAgents, in which every agent has this model."""
    tools = []
    for tool in agent.tools:
        if isinstance(tool, AgentTool):
            tool = copy.copy(tool)
            tool.agent = _with_model(model, cast(LlmAgent, tool.agent))
        tools.append(tool)
    children = [_with_model(model, cast(LlmAgent, child)) for child in agent.sub_agents]
    return agent.clone(update={"model": model, "tools": tools, "sub_agents": children})


def played_by(model: BaseLlm, team: LlmAgent, **options: Any) -> Conversation:
    """A Conversation in which `model` answers for every agent. The team itself is not changed."""
    return Conversation(_with_model(model, team), **options)


class _Replay(BaseLlm):
    model: str = "recorded"
    calls: list[dict[str, Any]]  # Those still to come.

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        if not self.calls:
            raise briefly(ModelError(f"The recording ends here. {_INSTEAD}"))
        call, question = self.calls[0], question_in(llm_request)
        if question != call["question"]:
            then, now = (each["heard"][-1][:80] for each in (call["question"], question))
            cause = f"{question['agent']} received {now!r}, but the recording has {then!r}."
            raise briefly(ModelError(f"{cause} {_INSTEAD}"))
        yield LlmResponse.model_validate(self.calls.pop(0)["response"])


def _read(name: str) -> Any:
    if not (path := FOLDER / f"{name}.json").is_file():
        known = nearest(name, (each.stem for each in FOLDER.glob("*.json")))
        raise briefly(ValueError(f"No recording is named {name!r}. {known}"))
    return json.loads(path.read_bytes())


def recorded(name: str, team: LlmAgent, **options: Any) -> Conversation:
    """A Conversation in which a recording plays every model of this team."""
    recording, now = _read(name), options_of(team)
    then = recording["team"]
    if changed := [option for option in then | now if then.get(option) != now.get(option)]:
        cause = f"This team differs from the recorded one, in {', '.join(changed)}."
        raise briefly(ModelError(f"{cause} {_INSTEAD}"))
    chat = played_by(_Replay(calls=recording["calls"]), team, **options)
    chat.trace.note(f"Recorded: {recording['model']}")
    return chat


def request_arguments(name: str) -> View:
    """A table of the user's messages in a recording, and the `request` that the model wrote."""
    recording = _read(name)
    written = {}
    for call in recording["calls"]:
        for part in call["response"]["content"]["parts"]:
            if request := part.get("function_call", {}).get("args", {}).get("request"):
                written[f"user: {call['question']['heard'][-1]}"] = request
    return table({f"the request argument, written by {recording['model']}": written})
