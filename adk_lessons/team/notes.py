"""The map's notes: what a team's structure implies, whatever its instructions say."""

from collections.abc import Iterator

from ..wording import listed
from . import advice
from .links import TRANSFER
from .survey import Survey


def notes_on(team: Survey) -> Iterator[str]:
    """One note for each parent that can transfer to a child."""
    for parent in team.agents:
        if children := [link.receiver for link in team.down(parent, TRANSFER)]:
            names = listed(child.name for child in children)
            yield (
                f"{parent.name} can transfer to {names}. After a transfer, the sub-agent answers "
                f"instead of {parent.name}, and {parent.name} is not called again to use that "
                "answer, unless an agent transfers back to it. "
                f"{advice.to_get_answers(team, parent, children)} See lesson 03."
            )
