"""A learner's copy of the lessons: making it, and bringing it up to date."""

import errno
import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..diagrams.export import write_whole

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries the lessons inside the package; a clone has them beside it.
_PACKED = _PACKAGE / "notebooks"
LESSONS = _PACKED if _PACKED.is_dir() else _PACKAGE.parent / "notebooks"
RECORD = ".originals.json"  # {file name: SHA-256 of the original when it was copied}
# Not the test files that lesson 10 writes beside these.
_SUPPLIED = ("supplied_planner/__init__.py", "supplied_planner/agent.py")
DISK_IS_FULL = (errno.ENOSPC, errno.EDQUOT)


@dataclass
class Changes:
    """What became of each file that was missing or out of date."""

    copied: list[str] = field(default_factory=list)
    refreshed: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)  # Edited, and the original has changed since.
    unwritable: list[str] = field(default_factory=list)


def lessons() -> list[Path]:
    return sorted(LESSONS.glob("[0-9][0-9]_*.ipynb"))


def lesson(number: int) -> Path:
    return next(LESSONS.glob(f"{number:02}_*.ipynb"))


def _without_outputs(path: Path) -> bytes:
    notebook = json.loads(path.read_bytes())
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    return (json.dumps(notebook, indent=1, ensure_ascii=False) + "\n").encode("utf-8")


def _originals() -> Iterator[tuple[str, bytes]]:
    for path in lessons():
        yield path.name, _without_outputs(path)
    for pattern in ("*.py", "*.md", "solutions/*.py", "recorded/*.json", *_SUPPLIED):
        for path in sorted(LESSONS.glob(pattern)):
            if not path.name.startswith("my-"):  # Written by a lesson that ran in the clone.
                yield path.relative_to(LESSONS).as_posix(), path.read_bytes()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _digest_of(path: Path) -> str:
    """The file's digest, or nothing if it cannot be read."""
    try:
        return _digest(path.read_bytes())
    except OSError:
        return ""


def _read_record(folder: Path) -> dict[str, str]:
    try:
        record = json.loads((folder / RECORD).read_bytes())
    except (OSError, ValueError):  # Without it, every file that differs counts as edited.
        return {}
    return record if isinstance(record, dict) else {}


def copy_lessons(folder: Path) -> Changes:
    """Copies what is missing, and refreshes each file that is still exactly what was copied."""
    folder.mkdir(parents=True, exist_ok=True)
    is_first_copy = not (folder / lesson(1).name).exists()
    before = _read_record(folder)
    changes = Changes()
    record = dict(before)
    for name, content in _originals():
        target = folder / name
        newest = _digest(content)
        is_link = target.is_symlink()
        is_missing = not (is_link or target.exists())
        present = _digest_of(target)
        if present == newest:
            record[name] = newest
        elif is_missing or (present == before.get(name) and not is_link):
            try:
                write_whole(target, content)
            except OSError as error:
                # A full disk may also have cut short the copy that an earlier start made.
                if is_first_copy or (is_missing and error.errno in DISK_IS_FULL):
                    raise
                changes.unwritable.append(name)
            else:
                record[name] = newest
                (changes.copied if is_missing else changes.refreshed).append(name)
        elif before.get(name) != newest:
            changes.kept.append(name)
    if record != before:
        with suppress(OSError):  # A read-only folder can still be read.
            write_whole(folder / RECORD, json.dumps(record, indent=1).encode("utf-8"))
    return changes


def outdated_modules(folder: Path) -> list[str]:
    """The edited files, such as checks.py, that are older than the lessons which import them."""
    if not (folder / RECORD).exists():
        return []
    record = _read_record(folder)
    return [
        original.name
        for original in sorted(LESSONS.glob("*.py"))
        if (present := _digest_of(folder / original.name))
        and present != record.get(original.name)
        and _digest_of(original) not in (present, record.get(original.name))
    ]
