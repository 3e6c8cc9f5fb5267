"""Rewrites requirements.txt and requirements-test.txt from pyproject.toml.

python scripts/pin.py                           keeps every pin that still fits
python scripts/pin.py --upgrade-package NAME    any options go to uv pip compile
"""

import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from run import ROOT, UV, masked, pip_settings, uv_setup

LESSONS = ROOT / "requirements.txt"
TESTS = ROOT / "requirements-test.txt"
LESSONS_HEAD = ["# What the lessons and nbval need. scripts/pin.py writes this file.", "-e ."]
TESTS_HEAD = ["# Test tools, to install after requirements.txt. scripts/pin.py writes this file."]


def read_pins(path: Path) -> list[str]:
    lines = path.read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line[:1].isalnum()]


def write_lines(path: Path, lines: list[str]) -> None:
    path.write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")


def uv_compile(arguments: list[str | Path], cwd: Path) -> None:
    """Resolves for all platforms on pip's main index. Others may hold only this one's wheels."""
    if not find_spec("uv") or not (pip := pip_settings(sys.executable)):
        sys.exit(f"This needs pip and uv. Run: python -m ensurepip && python -m pip install {UV}")
    _, env = uv_setup(pip | {"extra_index_urls": [], "find_links": [], "constraints": []})
    command = [sys.executable, "-m", "uv", "pip", "compile", "--quiet", "--system-certs"]
    command += ["--universal", "--python-version=3.11", "--no-header", "--no-annotate"]
    done = subprocess.run([*command, *arguments], cwd=cwd, env=env, capture_output=True)
    if done.returncode:
        sys.exit(f"{masked(done.stderr)}uv could not resolve the packages (see above).")


def compile_pins(preferred: list[str], options: list[str]) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch) / "pins.txt"
        write_lines(output, preferred)  # uv prefers the versions that it finds in its output file.
        uv_compile(["pyproject.toml", "--output-file", output, *options], ROOT)
        return read_pins(output)


def main(options: list[str]) -> None:
    everything = compile_pins(read_pins(LESSONS) + read_pins(TESTS), ["--extra=test", *options])
    lessons = compile_pins(everything, ["--extra=openai", "--extra=nbval"])
    write_lines(LESSONS, LESSONS_HEAD + lessons)
    write_lines(TESTS, TESTS_HEAD + [pin for pin in everything if pin not in lessons])


if __name__ == "__main__":
    main(sys.argv[1:])
