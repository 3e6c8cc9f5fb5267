"""Checks what a lesson's text says on the lesson's own variables and outputs."""

import re
from collections.abc import Callable
from contextlib import suppress
from types import SimpleNamespace
from typing import NamedTuple

import pytest

from adk_lessons.course.copies import LESSONS, lesson
from lesson_runs import code_cells, notebook_shell, printed, read, run_cells, source_of


class Claim(NamedTuple):
    lesson: int
    words: str  # From the lesson's text.
    cell: str  # The check runs after this cell.
    holds: Callable  # It gets the lesson's variables. `out` is what the cell showed.
    edit: tuple[str, str]


def route(tracer, *kinds):
    kinds = kinds or ("message", "reply", "transfer", "delegate", "result")
    return [f"{a.sender} {a.kind} {a.receiver}" for a in tracer.arrows if a.kind in kinds]


def history(request):
    return [entry.text for entry in request.history]


def authors(out):
    return re.findall(r"^(\w+) > ", out, re.M)


def variables_after(number, last, edit=("", "")):
    with notebook_shell() as shell:
        shell.run("from google.adk.tools import AgentTool")  # For the edits.
        for cell in code_cells(lesson(number)):
            source = cell.source.replace(*edit).replace("asyncio.sleep(2)", "asyncio.sleep(0)")
            shown = shell.run(source)
            if cell.id == last:
                names = {name: value for name, value in shell.user_ns.items() if name[0] != "_"}
                return SimpleNamespace(**names, out=printed(shown))
    raise LookupError(f"Lesson {number} has no cell with the id {last}.")


def each_of(claims):
    return pytest.mark.parametrize("claim", claims, ids=lambda c: f"{c.lesson} {c.words[:40]}")


def assert_it_holds(claim):
    assert any(claim.words in cell.source for cell in read(lesson(claim.lesson)).cells)
    assert claim.holds(variables_after(claim.lesson, claim.cell))


def assert_it_fails_after_its_edit(claim):
    variables = variables_after(claim.lesson, claim.cell, claim.edit)
    with suppress(IndexError):  # What the claim is about did not even happen.
        assert not claim.holds(variables)


def revealed_answers(number):
    """The text after each prediction assumes these; regenerating must not change them unseen."""
    return re.findall(r"The answer is: (.*)\.", printed(*read(lesson(number)).cells))


def reference_code(title):
    """The Python blocks of one section of the reference page."""
    page = (LESSONS / "reference.md").read_text(encoding="utf-8")
    section = page.split(f"\n## {title}\n")[1].partition("\n## ")[0]
    return re.findall(r"```python\n(.*?)```", section, re.S)


def run_with(number, changes, last, again=()):
    """A lesson's code as a learner has edited it, up to the cell whose id is `last`."""
    ids = [cell.id for cell in code_cells(lesson(number))]
    sources = [source_of(number, each) for each in [*ids[: ids.index(last) + 1], *again]]
    for old, new in changes.items():
        assert old in "".join(sources)
        sources = [source.replace(old, new) for source in sources]
    return run_cells(sources)
