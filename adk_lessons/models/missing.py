"""Lets an offline run get past a model whose client is not installed."""

import re
from collections.abc import AsyncGenerator

from google.adk.agents import LlmAgent
from google.adk.models import BaseLlm, LLMRegistry, LlmRequest, LlmResponse
from google.adk.workflow import BaseNode

from ..team.links import named_model


class MissingClient(BaseLlm):
    """Stands for a model's name that ADK cannot resolve."""


def excuse_a_missing_client(agent: BaseNode) -> None:
    """ADK looks a model's name up before any plugin is asked. This gives the name an entry."""
    if not (isinstance(agent, LlmAgent) and isinstance(name := named_model(agent), str) and name):
        return
    try:
        LLMRegistry.resolve(name)
    except ValueError as error:
        not_found = str(error)

        class Missing(MissingClient):
            """A run that does call it gets ADK's own error."""

            @classmethod
            def supported_models(cls) -> list[str]:
                return [re.escape(str(name))]

            async def generate_content_async(
                self, llm_request: LlmRequest, stream: bool = False
            ) -> AsyncGenerator[LlmResponse, None]:
                raise ValueError(not_found)
                yield

        LLMRegistry.register(Missing)
