"""Sets up .venv, then opens the lessons. Needs nothing but Python.

python run.py [FOLDER] [Jupyter options]    open the lessons
python run.py test [--quick] [options]      run every test, or the quick ones, with pytest
python run.py check | draw | handouts ...   other adk-lessons commands
python run.py map | trace AGENT_DIR ...     draw a project of your own
python run.py site OUT                      build the browser edition in OUT
python run.py install [--test]              set up (with the test tools), and stop
"""

# Old Pythons must get as far as the version message, so no f-strings and no new syntax here.
import contextlib
import csv
import errno
import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

OLDEST = (3, 11)
ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
SITE_PACKAGES = "Lib/site-packages/" if os.name == "nt" else "lib/*/site-packages/"
UNFINISHED = VENV / "unfinished"
UV = "uv==0.13.15"
STAMPS = {"requirements.txt": "installed.sha256", "requirements-test.txt": "test-tools.sha256"}
# Only pip's own parser knows which of its files and variables wins.
PRINT_PIP_SETTINGS = """
import json
from pip._internal.commands import create_command
options = create_command("install").parse_args([])[0]
options.no_binary = list(options.format_control.no_binary)
options.only_binary = list(options.format_control.only_binary)
print(json.dumps(vars(options), default=str))
"""
PIP_ONLY = ("no_binary", "only_binary", "require_hashes", "uploaded_prior_to")
PIP_INSTALL = ["-m", "pip", "install", "--no-user", "--quiet"]
# A file stays in one process, because a notebook's cells share a kernel.
IN_PARALLEL = ["-nauto", "--maxprocesses=4", "--dist=loadscope", "--no-loadscope-reorder"]
FIRST_IMPORTS = (
    "from adk_lessons import *; import helpers",
    "import ipykernel.kernelapp, jupyterlab.labapp",
)


def call(command: "list[str]", cwd: "Path | None" = None) -> int:
    process = subprocess.Popen(command, cwd=cwd, env=dict(os.environ, PYTHONUTF8="1"))
    signal.signal(signal.SIGTERM, lambda *_: process.terminate())
    while True:
        try:
            return process.wait()
        except KeyboardInterrupt:  # The child got it too, and Jupyter asks before it stops.
            continue


def works(args: "list[str]", env: "dict[str, str] | None" = None) -> bool:
    """Runs .venv's Python in silence. It shares our lock, in case it outlives us."""
    env = dict(env or os.environ, PYTHONUTF8="1")
    out = subprocess.DEVNULL
    try:
        return not subprocess.call(
            [str(PYTHON)] + args, cwd=ROOT, env=env, stdout=out, stderr=out, close_fds=False
        )
    except OSError:
        return False


def masked(output: bytes) -> str:
    """pip hides a URL's password, except in some errors."""
    return re.sub(r"\S*:\S*@", "****@", output.decode("utf-8", "replace"))


def lock(file: int) -> None:
    """Waits for any other install. A disk that has no locks goes without."""
    if sys.platform == "win32":
        import msvcrt

        os.lseek(file, 2**20, os.SEEK_SET)  # Past the end, or nobody could read the file.
        while True:
            try:
                return msvcrt.locking(file, msvcrt.LK_LOCK, 1)
            except OSError as error:
                if error.errno != errno.EDEADLOCK:  # It gives up every ten seconds.
                    return
    else:
        import fcntl

        os.set_inheritable(file, True)
        with contextlib.suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_EX)


def in_site_packages(pattern: str) -> "list[Path]":
    return list(VENV.glob(SITE_PACKAGES + pattern))


def is_whole(info: Path) -> bool:
    """Whether the package that this .dist-info folder describes has all its files."""
    try:
        lines = (info / "RECORD").read_text(encoding="utf-8", errors="replace").splitlines()
    except FileNotFoundError:
        return False
    files = [row[0] for row in csv.reader(lines) if row and not row[0].endswith(".pyc")]
    is_finished = info.name + "/INSTALLER" in files  # pip and uv list it as their last step.
    return is_finished and all(os.path.exists(os.path.join(info.parent, name)) for name in files)


def forget_half_installed() -> None:
    """An installer skips a package that a killed install left listed, so take it off the list."""
    for folder in in_site_packages("~*"):  # pip moves a package here while it replaces it.
        shutil.rmtree(folder, ignore_errors=True)
    for info in in_site_packages("*.dist-info"):
        if not is_whole(info):
            shutil.rmtree(info)


def make_venv() -> None:
    """Leaves .venv with a working pip. Only a .venv whose Python is broken loses its packages."""
    runs_in_venv = "import os, sys; sys.exit(not os.path.samefile(sys.prefix, '.venv'))"
    if not in_site_packages("*") or not works(["-c", runs_in_venv]):
        create = [sys.executable, "-m", "venv", "--clear", "--without-pip", str(VENV)]
        if subprocess.call(create, close_fds=False):
            sys.exit("Could not create .venv (see above). Check that this folder is writable.")
    forget_half_installed()
    if in_site_packages("pip-*.dist-info") and works(["-m", "pip", "--version"]):
        return
    for folder in in_site_packages("pip-*.dist-info") + in_site_packages("pip"):
        shutil.rmtree(folder)
    if not works(["-I", "-m", "ensurepip", "--default-pip"]):
        sys.exit(
            "Could not put pip in .venv. On Debian or Ubuntu, run: sudo apt install python3-venv\n"
            "Elsewhere, this shows the cause: " + str(PYTHON) + " -m ensurepip"
        )


def pip_settings(python: "Path | str") -> "dict[str, Any]":
    """The options of pip install, or none if this pip cannot say."""
    answer = subprocess.run([python, "-c", PRINT_PIP_SETTINGS], cwd=ROOT, capture_output=True)
    return {} if answer.returncode else dict(json.loads(answer.stdout.splitlines()[-1]))


def uv_setup(pip: "dict[str, Any]") -> "tuple[list[str], dict[str, str]]":
    """The options and the environment with which uv looks where pip does, and trusts the same."""
    env = {k: v for k, v in os.environ.items() if not k.startswith("UV_") or "CACHE" in k}
    variables = {  # Not options, because a URL may hold a password.
        "UV_DEFAULT_INDEX": pip["index_url"],
        "UV_EXTRA_INDEX_URL": " ".join(pip["extra_index_urls"]),
        "UV_FIND_LINKS": ",".join(pip["find_links"]),
        "UV_INSECURE_HOST": " ".join(pip["trusted_hosts"]),
        "UV_CONSTRAINT": " ".join(pip["constraints"]),
        "UV_HTTP_TIMEOUT": str(max(30, int(pip["timeout"]))),
        "SSL_CERT_FILE": pip["cert"] or env.get("REQUESTS_CA_BUNDLE") or env.get("CURL_CA_BUNDLE"),
        "SSL_CLIENT_CERT": pip["client_cert"],
        "UV_NO_CACHE": "" if pip["cache_dir"] else "1",
        "HTTP_PROXY": pip["proxy"],
        "HTTPS_PROXY": pip["proxy"],
    }
    env.update({name: value for name, value in variables.items() if value})
    options = ["--no-config", "--system-certs", "--index-strategy=unsafe-best-match"]
    return options + (["--no-index"] if pip["no_index"] else []), env


def install_with_uv(requirements: str) -> bool:
    pip = pip_settings(PYTHON)
    options, env = uv_setup(pip) if pip else ([], {})
    command = ["-m", "uv", "pip", "install", "--python", str(PYTHON), "-r", requirements]
    if not pip or any(pip.get(name) for name in PIP_ONLY):
        reason = "uv cannot follow pip's settings."
    elif not works(PIP_INSTALL + ["--no-input", "--retries=1", "--only-binary=uv", UV]):
        reason = "pip could not get uv."
    elif not works(command + options, env):
        reason = "uv could not install the packages."  # If pip cannot either, it will say why.
    else:
        return True
    print(reason + " Using pip, which takes a few minutes.", flush=True)
    return False


def install_with_pip(requirements: str) -> bool:
    forget_half_installed()
    pip = subprocess.Popen(
        [str(PYTHON)] + PIP_INSTALL + ["-r", requirements],
        cwd=ROOT,
        env=dict(os.environ, PYTHONUTF8="1"),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        close_fds=False,
    )
    assert pip.stdout
    try:
        while True:  # Not by lines: pip may be asking for a user name.
            output = os.read(pip.stdout.fileno(), 2**20)
            if not output:
                return not pip.wait()
            print(masked(output), end="", file=sys.stderr, flush=True)
    finally:
        pip.kill()


def point_at_the_clone() -> None:
    """Makes the path in our .pth file relative: Python 3.11 reads it in the locale's encoding."""
    for file in in_site_packages("*adk_delegation_lessons.pth"):
        file.write_text(os.path.relpath(ROOT, file.parent.resolve()), encoding="utf-8")


def compile_bytecode(everything: bool) -> None:
    """uv compiles nothing, and where Python may not write bytecode, every start would pay."""
    jobs = [["-c", imports] for imports in FIRST_IMPORTS]  # A few files, and most of the gain.
    if everything:  # Not compileall -j: after a kill, its workers would hold our lock for ever.
        paths = [str(path) for path in in_site_packages("*")]
        jobs = [["-m", "compileall"] + paths[start::4] for start in range(4)]
    with ThreadPoolExecutor() as pool:
        for job in jobs:
            pool.submit(works, job, dict(os.environ, PYTHONDONTWRITEBYTECODE=""))


def install(requirements: str) -> None:
    # The path counts, because the project is installed by its path.
    inputs = [(ROOT / name).read_bytes() for name in (requirements, "pyproject.toml")]
    digest = hashlib.sha256(b"\0".join(inputs + [os.fsencode(ROOT)])).hexdigest().encode("utf-8")
    stamp = VENV / STAMPS[requirements]

    def is_done() -> bool:
        is_sound = PYTHON.exists() and not UNFINISHED.exists()
        return is_sound and stamp.exists() and stamp.read_bytes() == digest

    if is_done():
        return
    print("Installing " + requirements + " into .venv. This needs the network, once.", flush=True)
    with open(__file__, "rb") as this_file:
        lock(this_file.fileno())
        if is_done():
            return
        stamp.unlink(missing_ok=True)
        point_at_the_clone()  # An earlier install may have left a Python that cannot start.
        make_venv()
        # Stop the installer with us. Not sooner: ensurepip's child would run on, with no lock.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        UNFINISHED.touch()  # Half a test tool can break a lesson, so either kind of run mends it.
        used_uv = install_with_uv(requirements)
        if not (used_uv or install_with_pip(requirements)):
            forget_half_installed()
            UNFINISHED.unlink()
            sys.exit(
                "The install failed (see above). Check your network or proxy, then run this "
                "again.\nIf it still fails, delete .venv and see docs/troubleshooting.md."
            )
        point_at_the_clone()
        if used_uv:
            compile_bytecode(everything=requirements == "requirements-test.txt")
        stamp.write_bytes(digest)
        UNFINISHED.unlink()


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
    try:
        install("requirements.txt")
        if command == "test" or args[:2] == ["install", "--test"]:
            install("requirements-test.txt")
    except KeyboardInterrupt:
        sys.exit("Stopped. Run this again to finish the install.")
    except OSError as error:
        sys.exit(
            "Could not install: " + str(error) + "\nCheck that the clone is complete, that this "
            "folder is writable and that the disk has 1 GB free."
        )
    if command == "install":
        return 0
    if command == "test":
        return call([str(PYTHON), "-m", "pytest"] + IN_PARALLEL + args[1:], ROOT)
    if command == "site":
        return call([str(PYTHON), str(ROOT / "scripts" / "browser" / "build_site.py")] + args[1:])
    if not args or command not in ("start", "check", "draw", "handouts", "map", "trace"):
        args = ["start"] + args
    # -P keeps the files in the current folder from standing in for installed packages.
    return call([str(PYTHON), "-P", "-m", "adk_lessons.cli"] + args)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
