"""What the first cell of every lesson calls."""

from pathlib import Path

from google.adk.agents import LlmAgent
from google.adk.models import BaseLlm

from ..models.choose import use_chosen_model
from .commands import put_commands_on_path
from .copies import outdated_modules


def setup(*, offline: bool = False) -> None:
    """Makes the chosen model the default of every LlmAgent, and says which it is.

    With `offline=True`, that is the offline model, even if the settings name a real one.
    """
    put_commands_on_path()
    use_chosen_model(offline)
    for name in outdated_modules(Path.cwd()):
        print(
            f"Your {name} is an edited copy of an older version, and newer lessons need the new "
            "one. Rename yours, start the course again (python run.py, or adk-lessons start), "
            "then restart this kernel."
        )


def current_model() -> BaseLlm:
    """The model that `setup()` chose. It is the one that an agent with no `model=` gets."""
    return LlmAgent(name="any_agent").canonical_model
