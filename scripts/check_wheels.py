"""Checks that every pin has a wheel on each platform and Python that docs/installing.md names.

python scripts/check_wheels.py [REQUIREMENTS_FILE ...]
"""

import argparse
import sys
import tempfile
import tomllib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.requirements import InvalidRequirement, Requirement
from packaging.tags import Tag, compatible_tags, cpython_tags, mac_platforms
from packaging.utils import canonicalize_name, parse_wheel_filename

from pin import LESSONS, TESTS, read_pins, uv_compile, write_lines
from run import UV

PYTHONS = ("3.11", "3.12", "3.13", "3.14", "3.15")
SYSTEMS = {"linux": "Linux", "darwin": "Darwin", "win32": "Windows"}


@dataclass(frozen=True)
class Platform:
    system: str
    machine: str
    wheel_tags: list[str]
    pythons: tuple[str, ...] = PYTHONS

    def needs(self, pin: Requirement, python: str) -> bool:
        markers = {
            "sys_platform": self.system,
            "platform_system": SYSTEMS[self.system],
            "os_name": "nt" if self.system == "win32" else "posix",
            "platform_machine": self.machine,
            "implementation_name": "cpython",
            "platform_python_implementation": "CPython",
            "python_version": python,
        }
        releases = [markers | {"python_full_version": f"{python}.{patch}"} for patch in (0, 99)]
        return not pin.marker or any(map(pin.marker.evaluate, releases))

    def accepts(self, python: str) -> set[Tag]:
        version, name = tuple(map(int, python.split("."))), "cp" + python.replace(".", "")
        compiled = cpython_tags(version, [name], self.wheel_tags)
        return {*compiled, *compatible_tags(version, name, self.wheel_tags)}


def linux(machine: str, glibc: int) -> Platform:
    tags = ["manylinux1", "manylinux2010", "manylinux2014"]
    tags += [f"manylinux_2_{minor}" for minor in range(5, glibc + 1)]
    return Platform("linux", machine, [f"{tag}_{machine}" for tag in tags])


def mac(machine: str, version: int) -> Platform:
    return Platform("darwin", machine, list(mac_platforms((version, 0), machine)))


PLATFORMS = {
    "Linux on x86-64": linux("x86_64", glibc=28),
    "Linux on ARM64": linux("aarch64", glibc=28),
    "macOS on Apple silicon": mac("arm64", 13),
    "macOS on Intel": mac("x86_64", 13),
    "Windows on x86-64": Platform("win32", "AMD64", ["win_amd64"]),
    "Windows on ARM64": Platform("win32", "ARM64", ["win_arm64"], PYTHONS[1:]),  # PyYAML has none.
}


def published_tags(pins: list[Requirement]) -> dict[str, set[Tag]]:
    """The tags of each name==version's wheels. A lock file lists them, with no download."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_lines(folder / "pins.txt", [str(pin) for pin in pins])
        uv_compile(["pins.txt", "--no-deps", "--no-config", "--output-file=pylock.toml"], folder)
        lock = tomllib.loads((folder / "pylock.toml").read_text(encoding="utf-8"))
    tags: dict[str, set[Tag]] = defaultdict(set)
    for package in lock["packages"]:
        for wheel in package.get("wheels", []):
            file = wheel.get("name") or wheel.get("path") or unquote(urlsplit(wheel["url"]).path)
            *_, found = parse_wheel_filename(Path(file).name)
            tags[f"{package['name']}=={package['version']}"] |= found
    return tags


def gaps(pins: list[Requirement]) -> list[str]:
    published, found = published_tags(pins), []
    for name, platform in PLATFORMS.items():
        accepted = {python: platform.accepts(python) for python in platform.pythons}
        for pin in pins:
            release = f"{canonicalize_name(pin.name)}{pin.specifier}"
            pythons = [python for python in accepted if platform.needs(pin, python)]
            if lacking := [each for each in pythons if not accepted[each] & published[release]]:
                found.append(f"{release} has no wheel for {name}, Python {', '.join(lacking)}")
    return found


def main(files: list[Path]) -> None:
    try:
        lines = [line for file in files or (LESSONS, TESTS) for line in read_pins(file)]
        pins = [Requirement(line) for line in (lines if files else [*lines, UV])]
    except (OSError, InvalidRequirement) as error:
        sys.exit(f"{error}\nGive files with one name==version on each line.")
    if not pins or any([each.operator for each in pin.specifier] != ["=="] for pin in pins):
        sys.exit("Only exact pins can be checked. Give files with one name==version on each line.")
    if found := gaps(pins):
        fix = "Limit the package by a marker in pyproject.toml, then run scripts/pin.py."
        sys.exit("\n".join([*found, fix]))
    print(f"All {len(pins)} pins have wheels on all {len(PLATFORMS)} platforms.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="default: the course's own pins")
    main(parser.parse_args().files)
