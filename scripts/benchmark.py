"""Measures what docs/performance.md reports: python scripts/benchmark.py [SECTION ...]"""

import asyncio
import contextlib
import gc
import io
import json
import logging
import os
import sys
import tempfile
import time
import tracemalloc
from collections.abc import AsyncGenerator, Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import nbformat
import psutil
from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.events import Event
from google.adk.models import BaseLlm, LlmRequest, LlmResponse
from google.adk.plugins import BasePlugin, DebugLoggingPlugin, LoggingPlugin
from google.adk.runners import InMemoryRunner
from google.adk.tools import AgentTool
from nbclient import NotebookClient

from adk_lessons import Trace, TracePlugin, load_session
from adk_lessons.course.copies import copy_lessons, lessons
from adk_lessons.models.scripted import as_response
from helpers import Tracer

ROUNDS = 21
PATTERNS = ("sub-agent", "agent tool")
TRACER_LIMIT = 1.1  # The most that helpers.Tracer may cost, over a bare run.
SMALL_LIMIT = 1.2  # The same for TracePlugin, with small results.
LARGE_LIMITS = {"100 kB of rows": 1.5}  # Larger results have no limit: their figure is reported.
MEMORY_LIMIT = 11.0  # What ten times the turns may hold in memory.
over_the_limit: list[float] = []


def judged(ratio: float, limit: float | None) -> str:
    if limit and ratio > limit:
        over_the_limit.append(ratio)
        return f"{ratio:.2f}x, OVER THE LIMIT of {limit}x"
    return f"{ratio:.2f}x"


class Instant(BaseLlm):
    """Calls its one tool, then answers. It does no work that could hide the tracer's cost."""

    model: str = "instant"
    call: tuple[str, dict[str, str]]

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        has_result = (llm_request.contents[-1].parts or [])[0].function_response
        yield as_response("Here is the answer." if has_result else self.call)


def rows(count: int) -> dict[str, Any]:
    return {"rows": [{"id": number, "text": f"a {number} " * 4} for number in range(count)]}


def page(size: int, line: str = "One line of a long page.\n") -> dict[str, Any]:
    return {"page": line * (size // len(line.encode()))}


def pages(count: int, size: int) -> dict[str, Any]:
    return {"pages": [{"id": number, **page(size)} for number in range(count)]}


# What the tool returns in each turn, and how many turns there are.
WORKLOADS: dict[str, tuple[Callable[[], object], int]] = {
    "ten rows": (partial(rows, 10), 30),
    "100 kB of rows": (partial(rows, 2000), 20),
    "1 MB of text": (partial(page, 1_000_000), 20),
    "1 MB in 100 pages": (partial(pages, 100, 10_000), 20),
    "1 MB of Japanese": (partial(page, 1_000_000, "長いページの一行です。\n"), 20),
}


async def converse(
    pattern: str, plugins: list[BasePlugin], turns: int, result: Callable[[], object]
) -> None:
    def look_up(query: str) -> object:
        """Looks something up."""
        return result()

    child = LlmAgent(name="child", model=Instant(call=("look_up", {"query": "a"})), tools=[look_up])
    if pattern == "sub-agent":
        model = Instant(call=("transfer_to_agent", {"agent_name": "child"}))
        root = LlmAgent(name="parent", model=model, sub_agents=[child])
    else:
        model = Instant(call=("child", {"request": "Look it up."}))
        root = LlmAgent(name="parent", model=model, tools=[AgentTool(child)])
    runner = InMemoryRunner(app=App(name="benchmark", root_agent=root, plugins=plugins))
    await runner.run_debug([f"Question {number}" for number in range(turns)], quiet=True)


def talk(pattern: str, turns: int, *plugins: BasePlugin, workload: str = "ten rows") -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        asyncio.run(converse(pattern, list(plugins), turns, WORKLOADS[workload][0]))


def ratios(
    jobs: dict[str, Callable[[], object]], rounds: int = ROUNDS, limit: float | None = None
) -> str:
    """Each job's CPU time over the first job's, in the same round; the median of the rounds."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for number in range(rounds + 1):
        for name in list(jobs)[:: -1 if number % 2 else 1]:
            gc.collect()
            gc.freeze()  # One chance sweep of ADK's imports would outweigh what is measured.
            started = time.process_time()
            jobs[name]()
            times[name].append(time.process_time() - started)
    gc.unfreeze()
    (first, base), *others = ((name, values[1:]) for name, values in times.items())  # Warmed up.
    relative = (
        f"{name} {judged(median(t / b for t, b in zip(values, base, strict=True)), limit)}"
        for name, values in others
    )
    return f"{first} {median(base) * 1000:.0f} ms; {', '.join(relative)}"


def overhead(scratch: Path) -> None:
    def run(pattern: str, make: Callable[[], BasePlugin] | None) -> None:
        talk(pattern, 30, *([make()] if make else []))

    debug = partial(DebugLoggingPlugin, output_path=str(scratch / "debug.yaml"))
    for pattern in PATTERNS:
        small = {"bare": partial(run, pattern, None), "Tracer": partial(run, pattern, Tracer)}
        print(pattern, ratios(dict(small), limit=TRACER_LIMIT))
        light = {"bare": None, "TracePlugin": TracePlugin, "LoggingPlugin": LoggingPlugin}
        jobs = {name: partial(run, pattern, make) for name, make in light.items()}
        print(pattern, ratios(dict(jobs), limit=SMALL_LIMIT))
        heavy = {"bare": partial(run, pattern, None), "Debug": partial(run, pattern, debug)}
        print(pattern, ratios(dict(heavy), rounds=3))


def large(_: Path) -> None:
    def run(pattern: str, workload: str, is_traced: bool) -> None:
        plugins = [TracePlugin()] if is_traced else []
        talk(pattern, WORKLOADS[workload][1], *plugins, workload=workload)

    for workload in list(WORKLOADS)[1:]:
        for pattern in PATTERNS:
            bare, traced = (partial(run, pattern, workload, each) for each in (False, True))
            found = ratios({"bare": bare, "TracePlugin": traced}, limit=LARGE_LIMITS.get(workload))
            print(f"{workload}, {pattern}", found)


def memory(_: Path) -> None:
    def held(pattern: str, turns: int) -> int:
        """Bytes that are freed when only the tracer is let go."""
        tracemalloc.start()
        plugins = [TracePlugin()]
        talk(pattern, turns, *plugins)
        gc.collect()
        before = tracemalloc.get_traced_memory()[0]
        plugins.clear()
        gc.collect()
        after = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        return before - after

    for pattern in PATTERNS:
        short, long = held(pattern, 30), held(pattern, 300)
        growth = judged(long / short, MEMORY_LIMIT)
        print(f"{pattern}: 30 turns {short:,} B, 300 turns {long:,} B, {growth}")


def files(scratch: Path) -> None:
    sample = Path(__file__).parent.parent / "tests/saved/adk-2.17.1/transfer.session.json"
    ten = json.loads(sample.read_bytes())["events"]
    traces: dict[int, Trace] = {}
    for count in (1000, 10_000):
        events, path = ten * (count // len(ten)), scratch / "session.json"
        path.write_text(json.dumps({"id": "s", "events": events}), encoding="utf-8")
        traces[count] = load_session(path)
    parsed = json.loads(path.read_bytes())["events"]
    validate = lambda: [Event.model_validate(event) for event in parsed]  # noqa: E731
    print(ratios({"Event validation": validate, "load_session": partial(load_session, path)}, 7))
    whole = {f"{n:,} events": partial(trace.to_mermaid, None) for n, trace in traces.items()}
    print("drawing, uncut:", ratios(dict(whole), 7))


def notebooks(scratch: Path) -> None:
    os.environ["ADK_LESSONS_MODEL"] = "offline"
    copy_lessons(scratch)
    sizes: list[int] = []

    def note_memory(**_: object) -> None:
        sizes.extend(kernel.memory_info().rss for kernel in psutil.Process().children())

    for lesson in lessons():
        seconds = []
        for _ in range(3):
            notebook = nbformat.read(scratch / lesson.name, as_version=4)
            started = time.perf_counter()
            NotebookClient(notebook, on_cell_executed=note_memory).execute(cwd=str(scratch))
            seconds.append(time.perf_counter() - started)
        print(f"{lesson.stem}: {median(seconds):.1f} s, kernel {max(sizes) / 1e6:.0f} MB")
        sizes.clear()


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    sections = {
        section.__name__: section for section in (overhead, large, memory, files, notebooks)
    }
    for name in sys.argv[1:] or sections:
        print(f"# {name}")
        with tempfile.TemporaryDirectory() as folder:
            sections[name](Path(folder))
    sys.exit(bool(over_the_limit))
