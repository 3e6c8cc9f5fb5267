"""The adk-lessons command."""

import argparse
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from .course import captions, copies, handouts, readiness
from .course.commands import plain_shell, put_commands_on_path
from .diagrams.export import check_suffix
from .errors import ModelError, naming_the_adk_version
from .sessions.loading import load_session
from .wording import counted

# JupyterLab would otherwise ask the network for news, updates and extensions.
_OFFLINE_LAB = [
    f"--LabApp.app_settings_dir={Path(__file__).parent / 'course' / 'lab_settings'}",
    "--LabApp.extension_manager=readonly",
]


def _path(text: str) -> Path:
    """Expands ~, which a shell leaves as it is in --output=~/run.svg, and always on Windows."""
    return Path(os.path.expanduser(text))


def _turn_range(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)(?:-(\d+))?", text)):
        raise argparse.ArgumentTypeError("give one turn or a range, such as 3 or 3-5")
    return int(match[1]), int(match[2] or match[1])


def _named_value(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not (name.strip() and value.strip()):
        raise argparse.ArgumentTypeError("give a name and a value, such as amount=20")
    return name.strip(), value.strip()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="adk-lessons", description="A course on ADK delegation.")
    commands = parser.add_subparsers(dest="command", required=True)
    start = commands.add_parser(
        "start",
        help="copy the lessons and open them in JupyterLab",
        epilog="Further options go to Jupyter; put FOLDER before them.",
        allow_abbrev=False,
    )
    start.add_argument(
        "folder",
        nargs="?",
        default="my-lessons",
        type=_path,
        metavar="FOLDER",
        help="where to put your copy of the lessons (default: my-lessons)",
    )
    start.add_argument("--copy-only", action="store_true", help="do not start JupyterLab")
    commands.add_parser("check", help="check that this machine can run the lessons")
    draw = commands.add_parser("draw", help="draw a saved ADK session")
    draw.add_argument(
        "file", type=_path, metavar="FILE", help="the saved session, or - for standard input"
    )
    draw.add_argument(
        "--session",
        "--session-id",
        metavar="ID",
        help="the session to draw, as ID, USER/ID or APP/USER/ID (default: the newest)",
    )
    draw.add_argument(
        "--agent-tool",
        action="append",
        default=[],
        metavar="NAME",
        help="draw this tool as an AgentTool; can be repeated",
    )
    draw.add_argument(
        "--turns", type=_turn_range, metavar="A-B", help="draw only these turns, such as 3 or 3-5"
    )
    draw.add_argument(
        "--hide",
        action="append",
        default=[],
        metavar="KIND",
        help="leave out steps of this kind, such as state or tool_result; can be repeated",
    )
    draw.add_argument(
        "--no-text",
        action="store_true",
        help="leave out the text of messages, arguments and results",
    )
    chart = commands.add_parser(
        "map", help="draw the team in an agent folder, and warn about mistakes"
    )
    trace = commands.add_parser(
        "trace",
        help="send messages to an agent folder, and draw the run",
        epilog="Unless you give --real, the offline model answers for every agent. "
        "Without --dry, tools run for real. "
        "Even with --dry, these run: imports, callbacks other than before_tool_callback, function "
        "nodes, a custom BaseAgent's code, a toolset's start-up, code executors and remote agents.",
    )
    for each in (chart, trace):
        each.add_argument(
            "agent",
            type=_path,
            metavar="AGENT_DIR",
            help="the folder that you would give to adk run",
        )
        each.add_argument(
            "--state", type=_path, metavar="FILE", help="a JSON file with the starting state"
        )
    chart.add_argument("--strict", action="store_true", help="exit with 1 if there is a warning")
    trace.add_argument(
        "--dry", action="store_true", help="draw each tool call, but do not run the tool"
    )
    for each in (draw, chart, trace):
        kinds = "write to this .svg, .mmd or .md file"
        if each is not chart:
            kinds += ", or to an .html page with the whole run"
        each.add_argument("-o", "--output", type=_path, metavar="OUT", help=kinds)
    trace.add_argument(
        "messages", nargs="+", metavar="MESSAGE", help="the user's messages, each in quotes"
    )
    trace.add_argument(
        "--to",
        action="append",
        default=[],
        metavar="NAME",
        help="make the offline model choose this agent or tool; can be repeated",
    )
    trace.add_argument(
        "--value",
        action="append",
        default=[],
        type=_named_value,
        metavar="NAME=VALUE",
        help="a tool argument for the offline model. An agent uses it only if the agent has "
        "received the value, for example in a message. Can be repeated.",
    )
    trace.add_argument(
        "--real",
        action="store_true",
        help="use the agents' own models instead of the offline model",
    )
    export = commands.add_parser(
        "handouts",
        help="export the lessons as HTML",
        description="Writes each lesson, with its diagrams and answers, as a page to read or "
        "print. The pages need no network. Open index.html.",
    )
    export.add_argument(
        "folder",
        nargs="?",
        default="handouts",
        type=_path,
        metavar="FOLDER",
        help="where to write the pages (default: handouts)",
    )
    return parser


def _split_jupyter_options(argv: list[str]) -> tuple[list[str], list[str]]:
    """Our words, and Jupyter's. In `start --port 9000`, 9000 is Jupyter's and not a folder."""
    if not argv or argv[0] != "start":
        return argv, []
    own = ("--copy-only", "-h", "--help")
    for index, word in enumerate(argv):
        if word.startswith("-") and word not in own:
            rest = argv[index:]
            return argv[:index] + [w for w in rest if w in own], [w for w in rest if w not in own]
    return argv, []


def _report(folder: Path, changes: copies.Changes) -> None:
    done = f"{counted(len(changes.copied), 'file')} copied"
    if changes.refreshed:
        done += f", {len(changes.refreshed)} that you had not changed brought up to date"
    print(f"Your lessons are in {folder}: {done}. None of your work was overwritten.")
    for name in changes.kept:
        need = " Newer lessons need it." if name in copies.outdated_modules(folder) else ""
        print(
            f"The installed {name} differs from the one you copied, and yours has changes."
            f"{need} To get it, rename yours and start again."
        )
    if changes.unwritable:
        print(
            f"Cannot write {', '.join(changes.unwritable)}. To get the newest, make the folder "
            "writable, free some space on its disk, or name another folder."
        )


def _with_a_full_path(option: str) -> str:
    value = option.partition("=")[2] if option.startswith("-") else option
    is_a_path = value and os.path.exists(value)
    return option.removesuffix(value) + os.path.abspath(value) if is_a_path else option


def _start(folder: Path, copy_only: bool, jupyter_options: list[str]) -> None:
    folder = folder.expanduser().resolve()
    _report(folder, copies.copy_lessons(folder))
    if not copy_only:
        from jupyterlab.labapp import LabApp

        sys.stdout.flush()
        first = copies.lesson(1).name
        ours = [f"--ServerApp.root_dir={folder}", f"--LabApp.default_url=/lab/tree/{first}"]
        ours.append(f"--ContentsManager.pre_save_hook={captions.__name__}.before_save")
        put_commands_on_path()
        if os.name != "nt":
            ours.append(f"--ServerApp.terminado_settings={{'shell_command': {plain_shell()!r}}}")
        given = {option.partition("=")[0] for option in jupyter_options}
        defaults = [each for each in ours + _OFFLINE_LAB if each.partition("=")[0] not in given]
        options = defaults + [_with_a_full_path(option) for option in jupyter_options]
        os.chdir(folder)  # Where Lab's terminals open.
        LabApp.launch_instance(options)


def _draw(args: argparse.Namespace) -> None:
    trace = load_session(args.file, args.agent_tool, args.session)
    trace = trace.turns(*args.turns) if args.turns else trace
    hide, text = [kind for given in args.hide for kind in given.split(",")], not args.no_text
    if (
        args.output
        and args.output.exists()
        and args.file.exists()
        and args.output.samefile(args.file)
    ):
        raise ValueError(f"{args.output} is the session itself. Choose another name for -o.")
    _put(trace, args.output, trace.notes, hide=hide, text=text)


def _put(picture: Any, output: Path | None, remarks: list[str], **options: object) -> None:
    """Prints or saves a trace or a map."""
    try:
        if output is None:
            print(picture.to_mermaid(**options), end="", flush=True)
        else:
            picture.save(output, **options)
            print(f"Wrote {output}", file=sys.stderr)
    finally:
        for remark in remarks:
            print(remark, file=sys.stderr)


@contextmanager
def _project_code() -> Iterator[None]:
    """What a project prints is no part of the diagram, and where it moves to does not move -o."""
    with redirect_stdout(sys.stderr), chdir("."):
        yield


def _project(args: argparse.Namespace) -> int:
    with naming_the_adk_version():
        from . import projects
        from .shortfalls import shortfalls
        from .team.map import team_map
    if args.output:
        check_suffix(args.output, args.command == "trace")  # Before a run, which may cost money.
    state = projects.read_state(args.state) if args.state else {}
    if args.command == "map":
        with _project_code():
            found = team_map(projects.load(args.agent), state)
        warnings = [f"Warning: {each}" for each in found.warnings]
        _put(found, args.output, [*warnings, *(f"Note: {each}" for each in found.notes)])
        return 1 if args.strict and warnings else 0
    if (args.to or args.value) and args.real:
        raise ValueError("--to and --value work only with the offline model, not with --real.")
    with _project_code():
        trace, failure = projects.traced(
            args.agent, args.messages, args.to, dict(args.value), state, not args.real, args.dry
        )
    remarks = [*trace.notes, failure] if failure else list(trace.notes)
    for shortfall in shortfalls(trace, args.to, dict(args.value), bool(failure)):
        remarks.append(f"Warning: {shortfall}")
    _put(trace, args.output, remarks)
    return 1 if failure else 0


def main(argv: list[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")  # Not the default on Windows.
    own, jupyter_options = _split_jupyter_options(sys.argv[1:] if argv is None else argv)
    args = _parser().parse_args(own)
    try:
        if args.command == "check":
            return 0 if readiness.check() else 1
        if args.command in ("map", "trace"):
            return _project(args)
        if args.command == "start":
            _start(args.folder, args.copy_only, jupyter_options)
        elif args.command == "draw":
            with naming_the_adk_version():
                _draw(args)
        else:
            written = handouts.write_handouts(args.folder)
            print(f"Wrote {counted(len(written), 'handout')} to {args.folder}")
    except (ValueError, ModelError, ImportError) as error:
        print(error, file=sys.stderr)
        return 1
    except BrokenPipeError:  # Whoever was reading, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        advice = "Choose another place."
        if error.errno in copies.DISK_IS_FULL:
            advice = "The disk is full. Free some space or choose another place, and try again."
        target = error.filename or "the output"
        print(f"Cannot write {target}: {error.strerror}. {advice}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
