"""Times a first start: from a new clone of the last commit until the check prints "Ready."

python scripts/benchmark_install.py [--rounds N]

Each round has a new clone and empty caches, and uses the index that pip is configured with.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parent.parent


def first_start(scratch: Path) -> tuple[float, float]:
    """Seconds until the check has passed, and megabytes in .venv."""
    clone = scratch / "clone"
    subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
    caches = {"PIP_CACHE_DIR": str(scratch / "pip"), "UV_CACHE_DIR": str(scratch / "uv")}
    env = {**os.environ, **caches, "ADK_LESSONS_MODEL": "offline"}
    started = time.perf_counter()
    command = [sys.executable, "run.py", "check"]
    check = subprocess.run(command, cwd=clone, env=env, stdout=subprocess.PIPE, encoding="utf-8")
    seconds = time.perf_counter() - started
    if check.returncode:
        sys.exit(f"{check.stdout}python run.py check failed in a new clone, so nothing was timed.")
    return seconds, sum(path.lstat().st_size for path in (clone / ".venv").rglob("*")) / 1e6


def main(rounds: int) -> None:
    times = []
    for number in range(1, rounds + 1):
        with tempfile.TemporaryDirectory() as scratch:
            seconds, megabytes = first_start(Path(scratch))
        print(f"round {number}: {seconds:.1f} s, {megabytes:.0f} MB in .venv", flush=True)
        times.append(seconds)
    print(f"median: {median(times):.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, choices=range(1, 10), metavar="1-9")
    main(parser.parse_args().rounds)
