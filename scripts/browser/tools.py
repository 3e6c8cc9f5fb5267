"""What the site is built with, and how it is run."""

import os
import subprocess
import sys
import venv
from pathlib import Path

from adk_lessons.masking import mask_named

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
# These go together: the kernel names its Pyodide, and that names its Python and its micropip.
JUPYTERLITE, PYODIDE, MICROPIP = "0.8.8", "314.0.8", "0.11.1"
RPDS = "2026.12.2"  # The version in requirements.txt has no wheel for the browser.
PYTHON, PLATFORM = "3.14", "pyemscripten_2026_0_wasm32"
_TOOLS = [
    f"jupyterlite-core=={JUPYTERLITE}",
    f"jupyterlite-pyodide-kernel=={JUPYTERLITE}",
    "doit==0.37.0",
    "pkginfo==2.0",
    "jupyter-server",  # These two, and all that the others need, as in requirements.txt.
    "jupyterlab-widgets",
]


def step(what: str) -> None:
    print(what, flush=True)


def run(command: list[str | Path], cwd: Path) -> None:
    # Jupyter would otherwise also bundle the extensions that the user has installed.
    env = os.environ | {"JUPYTER_PATH": "", "JUPYTER_DATA_DIR": str(cwd), "PYTHONUTF8": "1"}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True)
    if done.returncode:
        said = mask_named((done.stdout + done.stderr).decode("utf-8", "replace")[-3000:])
        sys.exit(f"{said}\nThe build stopped (see above). Check your network, then run it again.")


def pip(work: Path, *words: str | Path) -> None:
    run([sys.executable, "-m", "pip", *words], work)


def pins() -> list[str]:
    """The lines of requirements.txt, less the course itself."""
    lines = (ROOT / "requirements.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if "==" in line]


def install_tools(work: Path) -> Path:
    """Makes an environment with JupyterLite, and returns its Python."""
    venv.create(work / "tools")
    python = work / "tools" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    (work / "pins.txt").write_text("\n".join(pins()), encoding="utf-8")
    pip(work, "--python", python, "install", "--no-compile", "-c", "pins.txt", *_TOOLS)
    return python
