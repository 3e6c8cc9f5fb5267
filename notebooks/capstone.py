"""The trip planner's folder, for lessons 08 and 10. Nothing here overwrites a file."""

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
