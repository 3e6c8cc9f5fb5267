"""Makes the commands that the lessons print work as typed, in an environment that is not active."""

import os
import sysconfig


def put_commands_on_path() -> None:
    """Puts this environment's adk, adk-lessons and pytest first, for all that is started later."""
    ours, folders = sysconfig.get_path("scripts"), os.get_exec_path()
    if folders[:1] != [ours]:
        os.environ["PATH"] = os.pathsep.join([ours, *folders])


def plain_shell() -> list[str]:
    """The user's shell without its start-up files, which may put another pytest or adk first."""
    shell = os.environ.get("SHELL") or "sh"
    options = {"bash": ["--norc"], "zsh": ["--no-rcs"], "fish": ["--no-config"]}
    return [shell, *options.get(os.path.basename(shell), [])]
