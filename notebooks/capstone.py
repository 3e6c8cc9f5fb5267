"""The trip planner's folder, for lessons 08 and 10. Nothing here overwrites a file."""

import sys
from pathlib import Path

from adk_lessons.checks.agent_file import load_root_agent

__all__ = ["create_project", "load_root_agent", "planner_folder"]

YOURS = "my_planner"
SUPPLIED = "supplied_planner"


def create_project() -> None:
    """Creates the folder with an empty agent.py, unless it exists."""
    Path(YOURS).mkdir(exist_ok=True)
    for name in ("__init__.py", "agent.py"):
        if not Path(YOURS, name).exists():
            Path(YOURS, name).touch()
    state = "has your work in it" if _is_started() else "is ready, and empty"
    print(f"{YOURS}/agent.py {state}.")
    # Over plain HTTP, the browser edition's Python has its own copy of the folder.
    if sys.platform == "emscripten" and not Path("/drive").is_dir():
        print(
            "On this site, Python cannot read the files that you edit, so do not open that file.\n"
            "Add a new cell to this lesson, and write your planner in that cell.\n"
            f"Make this the cell's first line: %%writefile {YOURS}/agent.py\n"
            "Run the cell after each change, and again after you reload the page."
        )


def _is_started() -> bool:
    file = Path(YOURS, "agent.py")
    return file.is_file() and bool(file.read_bytes().strip())


def planner_folder() -> str:
    """Your folder, or the supplied one if you have written nothing yet."""
    if _is_started():
        print(f"Using your planner, in {YOURS}.")
        return YOURS
    print(f"You have not written {YOURS}/agent.py yet. Using the planner in {SUPPLIED}.")
    return SUPPLIED
