"""Puts a build in its folder. It replaces or deletes only the files that a build wrote."""

import re
import shutil
import sys
from contextlib import suppress
from pathlib import Path

MARK = ".adk-lessons-site"  # Lists the files that the build wrote, one on each line.
# The first release left the mark empty. These are its files that later builds do not write again.
_FIRST_RELEASE = re.compile(
    r"python-[0-9a-f]{10}/(bundle\d?\.zip|python_stdlib\.zip|pyodide-lock\.json"
    r"|pyodide\.(mjs|asm\.mjs|asm\.wasm))|lab/course\.js"
)


def check_folder(out: Path) -> None:
    if out.exists() and not (out / MARK).exists() and (out.is_file() or any(out.iterdir())):
        sys.exit(f"{out} is in use, and is not an earlier build. Name a new or an empty folder.")


def _files(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def _built_before(out: Path, new: set[str]) -> set[str]:
    if not (out / MARK).exists():
        return set()
    present = _files(out)
    if listed := (out / MARK).read_text(encoding="utf-8").splitlines():
        return present & set(listed)
    return {name for name in present if name in new or _FIRST_RELEASE.fullmatch(name)}


def _write_mark(out: Path, names: set[str]) -> None:
    (out / MARK).write_text("".join(f"{name}\n" for name in sorted(names)), encoding="utf-8")


def _refuse_to_replace_others(out: Path, names: set[str]) -> None:
    for name in sorted(names):
        in_the_way = [out / folder for folder in Path(name).parents if (out / folder).is_file()]
        if (out / name).exists():
            in_the_way.append(out / name)
        if in_the_way:
            sys.exit(
                f"The site needs the name {in_the_way[0]}, but no build wrote what is there. "
                "Move or rename it, and build again. Nothing was changed."
            )


def put_in_place(site: Path, out: Path) -> None:
    new = _files(site)
    old = _built_before(out, new)
    _refuse_to_replace_others(out, new - old)
    out.mkdir(parents=True, exist_ok=True)
    _write_mark(out, old | new)  # So that the next build can finish the job, if this one stops.
    shutil.copytree(site, out, dirs_exist_ok=True, copy_function=shutil.copyfile)
    for name in old - new:
        (out / name).unlink()
        with suppress(OSError):  # A folder that still has files stays.
            for folder in Path(name).parents[:-1]:
                (out / folder).rmdir()
    _write_mark(out, new)
