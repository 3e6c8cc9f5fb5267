"""Steps that ran in parallel. A picture draws one side whole, and then the next."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from ..steps import Step

Fork = dict[str, list[Step]]  # The steps of each side.


def gathered(steps: Iterable[Step], depth: int) -> list[Step | Fork]:
    """The steps in order, but those of each fork at this depth are gathered where it began."""
    items: list[Step | Fork] = []
    forks: dict[int, Fork] = {}
    for step in steps:
        if len(step.thread) <= depth:
            items.append(step)
            continue
        fork, side = step.thread[depth]
        if fork not in forks:
            items.append(forks.setdefault(fork, {}))
        forks[fork].setdefault(side, []).append(step)
    return items


def from_top_to_bottom(steps: Iterable[Step], depth: int = 0) -> Iterator[Step]:
    """The steps in the order in which a picture has them."""
    for _, in_turn in groupby(steps, lambda step: step.turn):
        for item in gathered(in_turn, depth):
            if isinstance(item, Step):
                yield item
            else:
                for side in item.values():
                    yield from from_top_to_bottom(side, depth + 1)
