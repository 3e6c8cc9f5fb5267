"""Runs in the browser, as each kernel starts. It makes up for what differs there."""


def _start() -> None:
    import asyncio
    import base64
    import html
    import os
    import sysconfig
    import time
    from pathlib import Path

    from google import genai
    from IPython.core.interactiveshell import InteractiveShell
    from IPython.display import HTML, display

    import adk_lessons.conversation  # noqa: F401  The slow part, done while the learner reads.
    from adk_lessons.diagrams import export
    from adk_lessons.errors import ModelError, briefly
    from adk_lessons.models.choose import NOT_IN_A_BROWSER
    from helpers import picture

    shell = InteractiveShell.instance()
    shell.Completer.use_jedi = False  # It is not bundled.
    # Pyodide reports each failed task, also one whose error a lesson has caught.
    asyncio.get_event_loop().set_exception_handler(lambda *_: None)

    def sleep(seconds: float) -> None:
        """Pyodide's own lets other tasks run meanwhile, but a real time.sleep does not."""
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            pass

    time.sleep = sleep  # type: ignore[assignment]

    def refuse(*_: object, **__: object) -> None:
        raise briefly(ModelError(NOT_IN_A_BROWSER))

    genai.Client.__init__ = refuse  # type: ignore[method-assign]

    def refuse_svg(mermaid: str) -> str:
        problem = (
            "The browser edition cannot write an SVG file. To keep a diagram as an image, show it "
            "in a cell. Then hold Shift, right-click the diagram, and choose Save Image As."
        )
        raise briefly(ValueError(problem))

    # Only saving looks the function up in these two modules. Drawing has its own reference to it.
    for module in (export, picture):
        vars(module)["to_svg"] = refuse_svg

    # Over plain HTTP from another machine, browsers keep the learner's files from Python.
    if not Path("/drive").is_dir():
        os.chdir(Path(sysconfig.get_path("purelib"), "lessons"))

    def saved_files() -> dict[Path, float]:
        paths = (path for path in Path().iterdir() if path.suffix in (".html", ".md", ".mmd"))
        return {path: path.stat().st_mtime for path in paths if path.is_file()}

    before: dict[Path, float] | None = None

    def note_files(cell: object) -> None:
        nonlocal before
        before = saved_files() if ".save(" in getattr(cell, "raw_cell", "") else None

    def offer_downloads(result: object) -> None:
        """A link to each file that the cell has saved."""
        if before is None:
            return
        for path, moment in saved_files().items():
            if before.get(path) != moment:
                name = html.escape(path.name)
                address = "data:application/octet-stream;base64,"
                address += base64.b64encode(path.read_bytes()).decode()
                display(HTML(f'<a download="{name}" href="{address}">Download {name}</a>'))

    shell.events.register("pre_run_cell", note_files)
    shell.events.register("post_run_cell", offer_downloads)


_start()
del _start
