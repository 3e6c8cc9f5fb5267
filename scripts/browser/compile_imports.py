"""Runs in Pyodide, at build time. Puts bytecode beside each module that a lesson imports.

Compiling would take half of a start's time. Bytecode for all modules is too much to download.
"""

import json
import py_compile
import re
import sys
import sysconfig
from importlib import import_module
from pathlib import Path

STDLIB = next(path for path in sys.path if path.endswith(".zip"))
SHARES = {
    str(share): f"{sysconfig.get_path('purelib')}/{share.name}.zip"
    for share in Path("/work/shares").iterdir()
}


async def _use_the_course() -> None:
    """ADK imports much of itself only when an agent runs."""
    from google.adk.agents import LlmAgent
    from google.adk.tools import AgentTool

    from adk_lessons import Conversation, setup
    from travel import find_trains

    for path in Path("/work/lessons").glob("*.ipynb"):
        sources = ("".join(cell["source"]) for cell in json.loads(path.read_bytes())["cells"])
        for first in [source for source in sources if re.search(r"^setup\(\)", source, re.M)]:
            exec("" if first.startswith("```") else first, {})
    setup()
    child = LlmAgent(name="child", tools=[AgentTool(LlmAgent(name="tool", tools=[find_trains]))])
    chat = Conversation(LlmAgent(name="desk", sub_agents=[child]))
    await chat.say("Kyoto", to="find_trains")
    chat.trace.to_mermaid()


async def main() -> None:
    sys.path += [*SHARES, "/work/loose", "/work/lessons"]
    streams = sys.stdout, sys.stderr
    for name in ("piplite", "pyodide_kernel"):
        import_module(name)
    sys.stdout, sys.stderr = streams  # The kernel takes them.
    await _use_the_course()
    homes = {
        STDLIB: ("/work/stdlib", STDLIB),
    }
    homes |= {share: (share, in_the_browser) for share, in_the_browser in SHARES.items()}
    for file in {
        getattr(module, "__dict__", {}).get("__file__") for module in sys.modules.values()
    }:
        for loaded_from, (folder, in_the_browser) in homes.items():
            if isinstance(file, str) and file.startswith(loaded_from):
                name = file.removeprefix(loaded_from)
                unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
                source = folder + name
                py_compile.compile(source, f"{source}c", in_the_browser + name, True, -1, unchecked)
