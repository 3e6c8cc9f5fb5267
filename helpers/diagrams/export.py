"""Writing a file so that it is never left half written."""

from contextlib import suppress
from pathlib import Path
from uuid import uuid4


def write_whole(path: Path, content: bytes) -> None:
    """Replaces a file in one move. If that fails, the old file is as it was."""
    partial = path.with_name(f".{uuid4().hex}.part")  # Its own name, since others may write too.
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(content)
        partial.replace(path)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise OSError(error.errno, error.strerror, str(path)) from None
