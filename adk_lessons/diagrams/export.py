"""Saving a diagram, in a file that is never left half written."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from ..errors import briefly
from ..wording import listed
from .render import to_svg


def write_whole(path: Path, content: bytes) -> None:
    """Replaces a file in one move. If that fails, the old file is as it was."""
    target = Path(os.path.realpath(os.path.expanduser(path)))  # A link stays a link.
    partial = target.with_name(f".{uuid4().hex}.part")  # Its own name: others may write too.
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.exists():
            target.open("ab").close()  # A rename would also replace a file that is read-only.
        partial.write_bytes(content)
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise briefly(OSError(error.errno, error.strerror, str(path))) from None


def check_suffix(path: Path, is_a_run: bool = False) -> str:
    known = [".svg", ".mmd", ".md"]
    if is_a_run:
        known.append(".html")
    if (suffix := path.suffix.lower()) not in known:
        raise briefly(ValueError(f"Cannot save {path}: end the name with {listed(known, 'or')}."))
    return suffix


def save_diagram(mermaid: str, path: Path) -> None:
    """Writes Mermaid text in the format that the file's name ends in."""
    suffix = check_suffix(path)
    text = to_svg(mermaid) if suffix == ".svg" else mermaid
    if text is None:
        raise briefly(
            ValueError(f"Cannot save {path}: SVG needs mmdr. Install it, or save as .mmd.")
        )
    text = f"```mermaid\n{text}```\n" if suffix == ".md" else text
    write_whole(path, text.encode("utf-8"))
