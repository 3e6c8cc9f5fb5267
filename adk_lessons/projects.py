"""A user's own agent folder: loading it as `adk run` does, and running messages through it."""

import asyncio
import json
import sys
import traceback
from pathlib import Path
from typing import Any

from google.adk.agents.config_agent_utils import from_config
from google.adk.apps import App

from .adk_internals import (
    BAD_FOLDER_NAME,
    LOST_TOOLSET,
    MISSING_KEY,
    NO_ROOT_AGENT,
    load_agent,
    quiet_known_noise,
)
from .conversation import Conversation
from .errors import describe
from .models.dry_run import DryRun
from .project_imports import import_advice
from .tracing.trace import Trace

_ENTRIES = ("agent.py", "root_agent.yaml", "__init__.py")
_DRY = (
    "Dry run: no tool ran, and no before_tool_callback ran. "
    "So they could not refuse a tool call, transfer or change the state.\n"
    "Imports, other callbacks, function nodes, a custom BaseAgent's code, "
    "a toolset's start-up, code executors and remote agents still run."
)


def _agent_folders(parent: Path) -> list[str]:
    found = (
        path
        for depth in ("*", "*/*")
        for entry in _ENTRIES[:2]
        for path in parent.glob(f"{depth}/{entry}")
    )
    return sorted({str(path.parent) for path in found})[:5]


def _located(given: Path) -> Path:
    """The folder or module that ADK's loader should be given."""
    given = given.expanduser()
    if given.is_file() and given.name in _ENTRIES:
        return given.resolve().parent
    if given.is_dir() and any((given / entry).is_file() for entry in _ENTRIES):
        return given.resolve()
    if given.is_file() and given.suffix == ".py":
        return given.resolve().with_suffix("")
    near = _agent_folders(given if given.is_dir() else given.parent)
    problem = "has no agent.py or root_agent.yaml" if given.exists() else "does not exist"
    advice = f"Did you mean {' or '.join(near)}?" if near else "Name the folder that adk run takes."
    raise ValueError(f"{given} {problem}. {advice}")


def explained(error: BaseException, folder: Path) -> str:
    """An error in a few lines, with the last line of the user's own code that led to it."""
    frames = traceback.extract_tb(error.__traceback__)
    places = [(frame.filename, frame.lineno) for frame in frames]
    if isinstance(error, SyntaxError):
        places.append((error.filename or "", error.lineno))
    own = [
        f"{file}, line {number}"
        for file, number in places
        if Path(file).is_relative_to(folder.parent)
        and "site-packages" not in Path(file).parts
        and not Path(file).is_relative_to(Path(__file__).parent)
    ]
    lines = [*own[-1:], *describe(error).splitlines()[:6]]
    lines.append(import_advice(error, folder))
    is_in_dotenv = any("dotenv" in Path(file).parts for file, _ in places)
    if isinstance(error, UnicodeError) and is_in_dotenv and not own:
        env = next(f for each in [folder, *folder.parents] if (f := each / ".env").is_file())
        return f"{env} is not in UTF-8, which is all that ADK reads. Save it again as UTF-8."
    if MISSING_KEY in str(error):
        lines.append("An instruction reads that key. To start with it set, pass --state FILE.")
    return "\n".join(filter(None, lines))


def _missing_config(root: Path) -> str:
    """ADK's loader takes any file that a YAML team lacks for a missing root_agent.yaml."""
    try:
        if root.is_file():
            from_config(str(root))
    except FileNotFoundError as error:
        return f"{error}\nCheck each config_path, which starts from the file that it is in."
    return ""


def load(given: Path) -> App:
    """The root_agent, App or YAML agent in a folder. This runs the folder's code."""
    folder = _located(given)
    quiet_known_noise()
    try:
        found = load_agent(folder)
        return found if isinstance(found, App) else App(name=folder.name, root_agent=found)
    except (Exception, SystemExit) as error:
        report = explained(error, folder)
    taken = getattr(sys.modules.get(folder.name), "__spec__", None)
    if taken and taken.origin and not Path(taken.origin).is_relative_to(folder.parent):
        report = f"Python already has a module named {folder.name}. Rename the folder."
    elif NO_ROOT_AGENT in report:
        unnamed = "It defines no root_agent. Give that name to the agent that the user talks to."
        report = _missing_config(folder / "root_agent.yaml") or unnamed
    elif BAD_FOLDER_NAME in report:
        report = "ADK imports the folder, so its name may hold only letters, digits and _."
    raise ValueError(f"Cannot load {given}.\n{report}")


def read_state(path: Path) -> dict[str, Any]:
    try:
        state = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise ValueError(f"Cannot read the state in {path}. {describe(error)}") from None
    if not isinstance(state, dict):
        raise ValueError(f'{path} must hold one JSON object, such as {{"city": "Kyoto"}}.')
    return state


def traced(
    given: Path,
    messages: list[str],
    to: list[str],
    values: dict[str, str],
    state: dict[str, Any],
    offline: bool,
    dry: bool = False,
) -> tuple[Trace, str]:
    """Sends the messages as turns. Returns the trace, and what stopped it if something did."""

    async def talk(chat: Conversation) -> None:
        for message in messages:
            await chat.say(message, to=to or None, values=values)

    folder = _located(given)
    app = load(given)
    if dry:
        app = app.model_copy(update={"plugins": [DryRun("dry_run"), *app.plugins]})
    chat = Conversation(app, state=state, offline=offline)
    try:
        asyncio.run(talk(chat))
    except (Exception, KeyboardInterrupt, SystemExit) as error:
        if not chat.trace.steps:
            raise ValueError(str(error)) from None
        report = f"Turn {chat.trace.last_turn} failed.\n{explained(error, folder)}"
        if dry and chat.trace.of_kind("tool_result"):
            report += (
                "\nThe cause may be --dry: the tools did not run, so they did not change the state."
            )
    else:  # ADK goes on without a toolset, but the run was then not of this team.
        lost = (step.text for step in chat.trace.of_kind("error") if step.gist == LOST_TOOLSET)
        report = "\n".join(dict.fromkeys(lost))
    if dry:
        chat.trace.note(_DRY)
    return chat.trace, chat.trace.mask(report)
