"""Shows a picture in Jupyter, and redraws it while the agents run."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from .picture import to_svg

_last_live_picture: tuple[object, str] | None = None  # Its cell, and its Mermaid text.


def jupyter() -> Any:
    """The notebook's shell, or None in an ordinary program."""
    ipython = sys.modules.get("IPython")
    shell = ipython.get_ipython() if ipython else None
    return shell if hasattr(shell, "kernel") else None


def formats(mermaid: str) -> dict[str, str]:
    """JupyterLab draws the Mermaid text itself. Other viewers need the SVG."""
    bundle = {"text/vnd.mermaid": mermaid, "text/plain": "[Sequence diagram]"}
    with suppress(ImportError):
        bundle["image/svg+xml"] = to_svg(mermaid)
    return bundle


def show(mermaid: str) -> None:
    from IPython.display import display

    if not jupyter():
        print(mermaid)
    # A cell that ends with `await talk(...)` has just drawn this picture. Do not draw it twice.
    # last_execution_result changes when a cell ends, so it tells whether this is the same cell.
    elif (jupyter().last_execution_result, mermaid) != _last_live_picture:
        display(formats(mermaid), raw=True)


@contextmanager
def live(to_mermaid: Callable[[], str], watchers: list[Callable[[], None]]) -> Iterator[None]:
    """Redraws whenever the watchers are called. The last picture stays, even after an error."""
    global _last_live_picture
    if not jupyter():
        yield
        return
    from IPython.display import display

    output = display({}, raw=True, display_id=True)
    started = time.monotonic()
    frames = 0

    def redraw() -> None:
        nonlocal frames
        # A browser falls behind a long, fast run. So after 20 frames, allow two for each second.
        if frames < 20 + 2 * (time.monotonic() - started):
            frames += 1
            output.update(formats(to_mermaid()), raw=True)

    watchers.append(redraw)
    try:
        yield
    finally:
        watchers.remove(redraw)
        # Notebook tests (nbval) ignore updates, so the finished picture is an output of its own.
        output.update({}, raw=True)
        display(formats(to_mermaid()), raw=True)
        _last_live_picture = jupyter().last_execution_result, to_mermaid()
