"""What can reach a real model with no plugin being asked. An offline run refuses all of it."""

import inspect
from collections.abc import Iterable
from contextlib import suppress
from types import ModuleType

from google.adk.agents import LlmAgent
from google.adk.models import BaseLlm
from google.adk.plugins import BasePlugin
from google.adk.tools import AgentTool
from google.adk.workflow import BaseNode

from ..adk_internals import MODEL_CALLERS, is_a
from ..errors import ModelError, briefly
from ..team import links as team
from .offline.model import OfflineModel


def _is_real(model: object) -> bool:
    return isinstance(model, BaseLlm) and not isinstance(model, OfflineModel)


def _parts(thing: object) -> Iterable[object]:
    """What a thing holds. An agent's own model is left out, since the plugin answers for it."""
    if isinstance(thing, list | tuple):
        return thing
    if isinstance(thing, dict):
        return list(thing.values())
    if inspect.isfunction(thing):
        with suppress(ValueError):  # A variable that is not set yet.
            return [cell.cell_contents for cell in thing.__closure__ or ()]
    if isinstance(thing, LlmAgent):
        return team.callbacks_of(thing)
    return getattr(thing, "__dict__", {}).values()


def _calls_a_model_itself(thing: object, depth: int = 4) -> bool:
    if _is_real(thing) or is_a(thing, MODEL_CALLERS):
        return True
    parts = (part for part in _parts(thing) if not isinstance(part, BaseNode | ModuleType | type))
    return depth > 0 and any(_calls_a_model_itself(part, depth - 1) for part in parts)


def refusal(who: str, why: str, fix: str = "Leave it out, or run on a real model.") -> ModelError:
    cause = f"Cannot keep {who} offline: {why}, so a request could reach a real model."
    return briefly(ModelError(f"{cause}\n{fix}"))


def vet(thing: object, owner: str = "") -> None:
    """Raises if an agent, a tool or a plugin can reach a model without a plugin being asked."""
    name = getattr(thing, "name", None) or getattr(thing, "__name__", "")
    if _calls_a_model_itself(thing):
        why = f"{name} ({type(thing).__name__}) calls a model by itself"
        raise refusal(owner or name, why)
    if not isinstance(thing, AgentTool):
        return
    has_own_runner = team.has_own_runner(thing)
    if thing.include_plugins and not has_own_runner:
        return
    for inner in team.members(thing.agent):
        if isinstance(inner, LlmAgent) and not isinstance(team.model_of(inner), OfflineModel):
            if has_own_runner:
                why = f"{owner} calls {name} through {type(thing).__name__}'s own run_async"
                raise refusal(inner.name, why, "Use a plain AgentTool, or run on a real model.")
            why = f"{owner} calls {name} with include_plugins=False"
            raise refusal(inner.name, why, "Remove that option, or run on a real model.")


def vet_all(root: BaseNode | None, plugins: Iterable[BasePlugin]) -> None:
    for plugin in plugins:
        vet(plugin)
    for node in team.members(root) if root else ():
        vet(node)
        for tool in team.everything_called_by(node):
            vet(tool, node.name)
