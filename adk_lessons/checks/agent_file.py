"""Loads the agent.py of a folder beside the lessons, while the learner is still editing it."""

import importlib
import sys
from pathlib import Path

from google.adk.workflow import BaseNode

from ..errors import briefly
from ..projects import explained


def load_root_agent(folder: str) -> BaseNode:
    """Like `from FOLDER.agent import root_agent`, but it reads the files again each time."""
    file = f"{folder}/agent.py"
    if not Path(file).is_file():
        raise briefly(ValueError(f"There is no {file}. Lesson 08 creates it."))
    if not Path(file).read_bytes().strip():
        raise briefly(ValueError(f"{file} is empty. If you have written it, save it with Ctrl+S."))
    for name in list(sys.modules):
        if name.partition(".")[0] == folder:
            del sys.modules[name]
    importlib.invalidate_caches()
    try:
        module = importlib.import_module(f"{folder}.agent")
    except (Exception, SystemExit) as error:
        report = explained(error, Path(folder).resolve())
        raise briefly(ValueError(f"Cannot load {file}.\n{report}")) from None
    if not isinstance(root_agent := getattr(module, "root_agent", None), BaseNode):
        fix = "Write root_agent = LlmAgent(...) for the agent that receives the first message."
        raise briefly(ValueError(f"{file} has no agent in a variable named root_agent. {fix}"))
    return root_agent
