"""Finds the rounds of a loop, so that a picture can draw one and count the others."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from ..steps import Step
from .forks import Fork

_LONGEST_ROUND = 40
# Rounds whose words differ are worth reading, until there are many.
_FEWEST_REPEATS, _FEWEST_WITH_OTHER_WORDS, _FEWEST_STEPS = 2, 4, 6


@dataclass(frozen=True)
class Fold:
    """Rounds that are not drawn, because the one before them has the same arrows and boxes."""

    steps: list[Step]
    times: int
    has_other_words: bool


def _steps(items: Sequence[Step | Fork]) -> list[Step]:
    sides = ([[item]] if isinstance(item, Step) else item.values() for item in items)
    return [step for each in sides for side in each for step in side]


def _shape(item: Step | Fork) -> Hashable:
    return tuple((step.kind, step.sender, step.receiver, step.via) for step in _steps([item]))


def _fold(items: Sequence[Step | Fork], size: int, times: int) -> Fold | None:
    first, rest = _steps(items[:size]), _steps(items[size : size * (times + 1)])
    differs = [step.text for step in rest] != [step.text for step in first] * times
    is_worth_it = times >= (_FEWEST_WITH_OTHER_WORDS if differs else _FEWEST_REPEATS)
    # Changes to the state share one box anyway.
    is_a_loop = len(rest) >= _FEWEST_STEPS and any(step.kind != "state" for step in first)
    return Fold(rest, times, differs) if is_worth_it and is_a_loop else None


def folded(items: Sequence[Step | Fork]) -> Iterator[Step | Fork | Fold]:
    shapes, start = list(map(_shape, items)), 0
    while start < len(items):
        for size in range(1, _LONGEST_ROUND + 1):
            end = start + size
            while end < len(items) and shapes[end] == shapes[end - size]:
                end += 1
            times = (end - start) // size - 1
            if times and (fold := _fold(items[start:end], size, times)):
                yield from (*items[start : start + size], fold)
                start += size * (times + 1)
                break
        else:
            yield items[start]
            start += 1
