"""ScriptedModel: plays given responses in order."""

from collections.abc import AsyncGenerator, Iterable
from typing import Any

from google.adk.models import BaseLlm, LlmRequest, LlmResponse
from google.genai import types
from pydantic import Field

from ..errors import ModelError, briefly


def _part(item: object) -> types.Part:
    match item:
        case str():
            return types.Part(text=item)
        case types.Part():
            return item.model_copy(deep=True)  # ADK writes call ids into a model's parts.
        case (str() as name, dict() as args):
            return types.Part.from_function_call(name=name, args=args)
    raise briefly(
        TypeError(
            f"Cannot play {item!r}. A response is text, a tool call such as "
            '("tool", {"arg": 1}), a Part, a list of those, an LlmResponse, '
            "or an exception to raise."
        )
    )


def as_response(item: object) -> LlmResponse:
    if isinstance(item, LlmResponse):
        return item.model_copy(deep=True)
    parts = [_part(each) for each in (item if isinstance(item, list) else [item])]
    return LlmResponse(content=types.Content(role="model", parts=parts))


class ScriptedModel(BaseLlm):
    """For a demonstration or a test that needs one exact sequence."""

    model: str = "scripted"
    responses: list[Any] = Field(default_factory=list)
    served: int = 0

    def __init__(self, responses: Iterable[object] = (), **fields: Any) -> None:
        super().__init__(**fields)
        script = [responses] if isinstance(responses, str) else responses
        self.responses = [r if isinstance(r, BaseException) else as_response(r) for r in script]

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        self.served += 1
        if self.served > len(self.responses):
            raise ModelError(
                f"The script has no response number {self.served}. Add one, or build a new model."
            )
        response = self.responses[self.served - 1]
        if isinstance(response, BaseException):
            raise response
        yield as_response(response)
