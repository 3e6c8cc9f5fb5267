"""The adk-lessons command."""

import argparse
import io
import os
import re
import sys
from pathlib import Path

from .course import copies, handouts, readiness, saving
from .steps import counted
from .tracing.saved import load_session

# JupyterLab would otherwise ask the network for news, updates and extensions.
_OFFLINE_LAB = [
    f"--LabApp.app_settings_dir={Path(__file__).parent / 'course' / 'lab_settings'}",
    "--LabApp.extension_manager=readonly",
]


def _turn_range(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)(?:-(\d+))?", text)):
        raise argparse.ArgumentTypeError("give one turn or a range, such as 3 or 3-5")
    return int(match[1]), int(match[2] or match[1])


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="adk-lessons", description="A course on ADK delegation.")
    commands = parser.add_subparsers(dest="command", required=True)
    start = commands.add_parser(
        "start",
        help="copy the lessons and open them in JupyterLab",
        epilog="Further options go to Jupyter; put FOLDER before them.",
        allow_abbrev=False,
    )
    start.add_argument("folder", nargs="?", default="my-lessons", type=Path, metavar="FOLDER")
    start.add_argument("--copy-only", action="store_true", help="do not start JupyterLab")
    commands.add_parser("check", help="say whether this machine is ready")
    draw = commands.add_parser("draw", help="draw a saved ADK session")
    draw.add_argument("file", type=Path, metavar="FILE", help="or - for standard input")
    draw.add_argument("-o", "--output", type=Path, metavar="OUT", help="a .svg, .mmd or .md file")
    draw.add_argument(
        "--session", "--session-id", metavar="ID", help="or USER/ID; default: the newest"
    )
    draw.add_argument(
        "--agent-tool", action="append", default=[], metavar="NAME", help="a tool that is an agent"
    )
    draw.add_argument("--turns", type=_turn_range, metavar="A-B", help="only these turns")
    draw.add_argument(
        "--hide", action="append", default=[], metavar="KIND", help="steps to leave out"
    )
    draw.add_argument(
        "--no-text", action="store_true", help="draw none of the conversation's words"
    )
    export = commands.add_parser("handouts", help="export the lessons as HTML")
    export.add_argument("folder", nargs="?", default="handouts", type=Path, metavar="FOLDER")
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
            "writable or name another."
        )


def _start(folder: Path, copy_only: bool, jupyter_options: list[str]) -> None:
    folder = folder.expanduser().resolve()
    _report(folder, copies.copy_lessons(folder))
    if not copy_only:
        from jupyterlab.labapp import LabApp

        sys.stdout.flush()
        first = copies.lessons()[0].name
        ours = [f"--ServerApp.root_dir={folder}", f"--LabApp.default_url=/lab/tree/{first}"]
        ours.append(f"--ContentsManager.pre_save_hook={saving.__name__}.before_save")
        given = {option.partition("=")[0] for option in jupyter_options}
        defaults = [each for each in ours + _OFFLINE_LAB if each.partition("=")[0] not in given]
        LabApp.launch_instance(defaults + jupyter_options)


def _draw(args: argparse.Namespace) -> None:
    trace = load_session(args.file, args.agent_tool, args.session)
    trace = trace.turns(*args.turns) if args.turns else trace
    hide, text = [kind for given in args.hide for kind in given.split(",")], not args.no_text
    if args.output is None:
        print(trace.to_mermaid(hide=hide, text=text), end="", flush=True)
    elif args.output.exists() and args.file.exists() and args.output.samefile(args.file):
        raise ValueError(f"{args.output} is the session itself. Choose another name for -o.")
    else:
        trace.save(args.output, hide, text)
        print(f"Wrote {args.output}", file=sys.stderr)
    for note in trace.notes:
        print(note, file=sys.stderr)


def main(argv: list[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")  # Not the default on Windows.
    own, jupyter_options = _split_jupyter_options(sys.argv[1:] if argv is None else argv)
    args = _parser().parse_args(own)
    try:
        if args.command == "check":
            return 0 if readiness.check() else 1
        if args.command == "start":
            _start(args.folder, args.copy_only, jupyter_options)
        elif args.command == "draw":
            _draw(args)
        else:
            written = handouts.write_handouts(args.folder)
            print(f"Wrote {counted(len(written), 'handout')} to {args.folder}")
    except ValueError as error:
        print(error, file=sys.stderr)
        return 1
    except BrokenPipeError:  # Whoever was reading, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        print(
            f"Cannot write {error.filename}: {error.strerror}. Choose another place.",
            file=sys.stderr,
        )
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
