"""Times the way from a clone to "Ready.", for the last commit and for version 1.0, side by side.

python scripts/benchmark_install.py [--rounds N]

Each run has a new clone and empty caches, and uses the index that pip is configured with.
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
COMMITS = {"version 1.0": "f285386", "last commit": "HEAD"}


def run(command: list[str | Path], cwd: Path, env: dict[str, str] | None = None) -> None:
    # The output stays hidden, because version 1.0 may show an index's password.
    if subprocess.run(command, cwd=cwd, env=env, capture_output=True).returncode:
        sys.exit(
            f"This failed: {' '.join(map(str, command))}\n"
            "The benchmark needs git's full history, and a python run.py check that passes."
        )


def first_start(commit: str, scratch: Path) -> tuple[float, float]:
    """Seconds until the check has passed, and megabytes in .venv."""
    clone = scratch / "clone"
    run(["git", "clone", "--quiet", "--no-checkout", ROOT, clone], ROOT)
    run(["git", "checkout", "--quiet", "--detach", commit], clone)
    caches = {"PIP_CACHE_DIR": str(scratch / "pip"), "UV_CACHE_DIR": str(scratch / "uv")}
    env = {**os.environ, **caches, "ADK_LESSONS_MODEL": "offline"}
    started = time.perf_counter()
    run([sys.executable, "run.py", "check"], clone, env)
    seconds = time.perf_counter() - started
    return seconds, sum(path.lstat().st_size for path in (clone / ".venv").rglob("*")) / 1e6


def main(rounds: int) -> None:
    ratios = []
    for number in range(rounds):
        seconds = {}
        for name in list(COMMITS)[:: 1 if number % 2 else -1]:
            with tempfile.TemporaryDirectory() as scratch:
                seconds[name], size = first_start(COMMITS[name], Path(scratch))
            print(f"{name}: {seconds[name]:.1f} s, {size:.0f} MB", flush=True)
        ratios.append(seconds["last commit"] / seconds["version 1.0"])
    each = ", ".join(f"{ratio:.2f}" for ratio in ratios)
    print(f"last commit / version 1.0: {median(ratios):.2f}x (the median of {each})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, choices=range(1, 10), metavar="1-9")
    main(parser.parse_args().rounds)
