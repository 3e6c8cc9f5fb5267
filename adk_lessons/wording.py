"""Small pieces of the sentences that errors and pictures are made of."""

from collections.abc import Iterable


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def size_text(chars: int, tokens: int | None) -> str:
    return f"{chars:,} chars" + ("" if tokens is None else f", {tokens:,} input tokens")


def listed(items: Iterable[object], joint: str = "and") -> str:
    *others, last = [str(item) for item in items] or [""]
    return f"{', '.join(others)} {joint} {last}" if others else last
