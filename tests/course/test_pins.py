"""The pins fit pyproject.toml, and the check of their wheels tells a gap from none."""

import os
import tomllib
from importlib.util import find_spec

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import check_wheels
from packages import index, wheel, without_pip_settings
from pin import LESSONS, TESTS, read_pins
from teams import ROOT, skip_unless_ci

NOT_INTEL_MAC = "sys_platform != 'darwin' or platform_machine != 'x86_64'"


def test_the_pins_meet_the_declared_ranges_on_every_platform():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = project["optional-dependencies"]
    files = {
        (LESSONS,): project["dependencies"] + extras["nbval"],
        (LESSONS, TESTS): extras["test"],
    }
    for paths, declared in files.items():
        pins = [Requirement(line) for path in paths for line in read_pins(path)]
        for platform in check_wheels.PLATFORMS.values():
            here = [pin for pin in pins if platform.needs(pin, "3.13")]
            versions = {pin.name: str(pin.specifier).removeprefix("==") for pin in here}
            for need in map(Requirement, declared):
                if need.name != project["name"] and platform.needs(need, "3.13"):
                    assert versions[canonicalize_name(need.name)] in need.specifier


def test_the_docs_name_the_platforms_that_are_checked():
    page = (ROOT / "docs/installing.md").read_text(encoding="utf-8")
    section = page.split("## Platforms")[1].split("\n## ")[0]
    rows = [line.split(" | ")[:2] for line in section.splitlines() if line.startswith("| ")]
    assert rows[1:] == [
        [f"| {name}", f"{platform.pythons[0]} to {platform.pythons[-1]}"]
        for name, platform in check_wheels.PLATFORMS.items()
    ]


@pytest.fixture
def check(tmp_path, monkeypatch):
    """Checks pins against a loopback index, where `native` has some gaps."""
    if not find_spec("uv"):
        skip_unless_ci("This needs uv, which run.py installs where it can.")
    wheel(tmp_path, "pure")
    for tag in ("manylinux2014_x86_64", "manylinux_2_28_aarch64", "macosx_11_0_arm64", "win_amd64"):
        wheel(tmp_path, "native", tag=f"cp311-abi3-{tag}")
    wheel(tmp_path, "native", tag="cp313-abi3-win_arm64")
    wheel(tmp_path, "native", tag="cp311-abi3-macosx_15_0_x86_64")

    def check(*pins):
        (tmp_path / "pins.txt").write_text("\n".join(pins), encoding="utf-8")
        check_wheels.main([tmp_path / "pins.txt"])

    with index(tmp_path) as url:
        env = without_pip_settings(tmp_path) | {"PIP_INDEX_URL": url}
        for name in set(os.environ) - set(env):
            monkeypatch.delenv(name)
        for name, value in env.items():
            monkeypatch.setenv(name, value)
        yield check


def test_a_gap_is_named_with_its_platform_and_pythons(check):
    with pytest.raises(SystemExit) as failure:
        check("pure==1.0", "native==1.0")
    assert str(failure.value).splitlines()[:-1] == [
        "native==1.0 has no wheel for macOS on Intel, Python 3.11, 3.12, 3.13, 3.14, 3.15",
        "native==1.0 has no wheel for Windows on ARM64, Python 3.12",
    ]


def test_a_marker_closes_a_gap(check, capsys):
    check("pure==1.0", f"native==1.0; ({NOT_INTEL_MAC}) and python_version != '3.12'")
    assert "All 2 pins have wheels" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("pin", "message"),
    [("pure>=1", "exact pins"), ("", "exact pins"), ("a b", "one name=="), ("pure==9", "pure==9")],
)
def test_what_cannot_be_checked_does_not_pass(check, pin, message):
    with pytest.raises(SystemExit, match=message):
        check(pin)
