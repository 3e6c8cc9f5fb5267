"""Sets up .venv, then opens the lessons. Needs nothing but Python.

python run.py [FOLDER] [Jupyter options]    open the lessons
python run.py test [pytest options]         run every test
python run.py check | draw | handouts ...   other adk-lessons commands
python run.py map | trace AGENT_DIR ...     draw a project of your own
python run.py install                       set up, and stop
"""

# Old Pythons must get as far as the version message, so no f-strings and no new syntax here.
import hashlib
import os
import signal
import subprocess
import sys
from pathlib import Path

OLDEST = (3, 11)
ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
STAMP = VENV / "installed.sha256"


def call(command: "list[str]", cwd: "Path | None" = None) -> int:
    process = subprocess.Popen(command, cwd=cwd, env=dict(os.environ, PYTHONUTF8="1"))
    signal.signal(signal.SIGTERM, lambda *_: process.terminate())
    while True:
        try:
            return process.wait()
        except KeyboardInterrupt:  # The child got it too, and Jupyter asks before it stops.
            continue


def has_working_pip() -> bool:
    try:
        return (
            subprocess.run([str(PYTHON), "-c", "import pip"], capture_output=True).returncode == 0
        )
    except OSError:
        return False


def install() -> None:
    # The path counts, because the project is installed by its path.
    inputs = [(ROOT / "requirements.txt").read_bytes(), os.fsencode(ROOT)]
    digest = hashlib.sha256(b"\0".join(inputs)).hexdigest().encode("utf-8")
    if PYTHON.exists() and STAMP.exists() and STAMP.read_bytes() == digest:
        return
    STAMP.unlink(missing_ok=True)
    print(
        "Installing into .venv. This needs the network, and takes a few minutes once.", flush=True
    )
    if not has_working_pip() and call([sys.executable, "-m", "venv", "--clear", str(VENV)]):
        sys.exit(
            "Could not create .venv (see above). Check that this folder is writable.\n"
            "On Debian or Ubuntu, run: sudo apt install python3-venv"
        )
    if call([str(PYTHON), "-m", "pip", "install", "--quiet", "-r", "requirements.txt"], ROOT):
        sys.exit(
            "The install failed (see above). Check your network or proxy, then run this again.\n"
            "If it still fails, delete .venv and see docs/troubleshooting.md."
        )
    STAMP.write_bytes(digest)


def main(args: "list[str]") -> int:
    if sys.version_info[:2] < OLDEST:
        sys.exit(
            "This course needs Python 3.11 or newer, and this is {}.{}. Install a newer one from "
            "python.org, then run this again with it.".format(*sys.version_info[:2])
        )
    command = args[0] if args else "start"
    if command in ("-h", "--help"):
        print(__doc__)
        return 0
    install()
    if command == "install":
        return 0
    if command == "test":
        return call([str(PYTHON), "-m", "pytest"] + args[1:], ROOT)
    if not args or command not in ("start", "check", "draw", "handouts", "map", "trace"):
        args = ["start"] + args
    # -P keeps the files in the current folder from standing in for installed packages.
    return call([str(PYTHON), "-P", "-m", "adk_lessons.cli"] + args)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
