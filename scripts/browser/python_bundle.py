"""Pyodide, with ADK and the course in zips that Python imports from without unpacking them."""

import hashlib
import json
import re
import shutil
import tarfile
import zipfile
from collections.abc import Iterable
from importlib.metadata import Distribution, distributions
from pathlib import Path

from licences import notices
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tools import HERE, MICROPIP, PLATFORM, PYODIDE, PYTHON, ROOT, RPDS, pins, pip, run

SITE_PACKAGES = f"/lib/python{PYTHON}/site-packages"
# The kernel installs each of these at every start, unless it is told that Pyodide has it.
KERNEL_PARTS = ["micropip", "piplite", "ipykernel", "comm", "pyodide-kernel", "jedi", "ipython"]
# Several, because a private window caches no file as large as all of them together.
ZIPS = [f"{SITE_PACKAGES}/packages{number}.zip" for number in range(len(KERNEL_PARTS) - 1)]
_WANTED = ["google-adk", "ipywidgets", "mermaid-py", "wcwidth"]
_COMPILED = ["pydantic-core", "rpds-py"]  # These have wheels for the browser.
_LEFT_OUT = {  # They serve, watch files or complete code; or they are front ends, or have no wheel.
    *("uvicorn", "watchdog", "graphviz", "jedi", "widgetsnbextension", "jupyterlab-widgets"),
    *("cryptography", *_COMPILED),
}
_UNUSED_FILE = re.compile(r"^\.\./|^google/adk/cli/browser/|/tests/|\.(so|pyd|pyc|pyi|c|pyx)$")
_BROWSER = {"sys_platform": "emscripten", "os_name": "posix", "platform_system": "Emscripten"}
_BROWSER |= {"python_version": PYTHON, "python_full_version": f"{PYTHON}.0", "extra": ""}
_RUNTIME = ["pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip"]


def _needed() -> tuple[list[Distribution], list[str]]:
    """The installed packages that the lessons need, and those that only a browser does."""
    names, installed, missing = list(_WANTED), [], []
    for name in names:
        if not (found := next(iter(distributions(name=name)), None)):
            missing.append(name)
            continue
        installed.append(found)
        for need in map(Requirement, found.requires or ()):
            is_new = (wanted := canonicalize_name(need.name)) not in {*names, *_LEFT_OUT}
            if is_new and (not need.marker or need.marker.evaluate(_BROWSER)):
                names.append(wanted)
    return installed, missing


def _unpack(wheels: Iterable[Path], folder: Path) -> None:
    for wheel in wheels:
        shutil.unpack_archive(wheel, folder, "zip")


def _gather(tools: Path, work: Path, pure: Path, loose: Path) -> None:
    """Fills `pure` with what can be imported from a zip, and `loose` with what cannot."""
    installed, missing = _needed()
    for package in installed:
        for file in package.files or ():
            if not _UNUSED_FILE.search(file.as_posix()) and file.name != "direct_url.json":
                (pure / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file.locate(), pure / file)
    pinned = (line.split()[0] for line in pins())
    names = [pin for pin in pinned if pin.partition("==")[0] in {"pydantic-core", *missing}]
    names += [f"rpds-py=={RPDS}", f"micropip=={MICROPIP}"]
    target = ["--platform", PLATFORM, "--python-version", PYTHON, "--only-binary=:all:"]
    pip(work, "download", "--no-deps", "-d", "wheels", *target, *names)
    _unpack(work.glob("wheels/*-any.whl"), pure)
    _unpack(work.glob("wheels/*_wasm32.whl"), loose)
    kernel = tools.parent.parent / "share/jupyter/labextensions/@jupyterlite"
    _unpack(kernel.glob("*/static/pypi/[ip]*.whl"), pure)  # ipykernel, piplite, pyodide_kernel
    for name in ("adk_lessons", "helpers"):
        shutil.copytree(ROOT / name, pure / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(HERE / "no_cryptography.py", pure / "cryptography.py")
    shutil.copy(HERE / "kernel_start.py", loose)
    shutil.copytree(work / "lessons", loose / "lessons")


def _zip(folder: Path, target: Path, compression: int = zipfile.ZIP_DEFLATED) -> None:
    with zipfile.ZipFile(target, "w", compression, strict_timestamps=False) as archive:
        for path in sorted(folder.rglob("*")):  # Folders too: a namespace package is only that.
            archive.write(path, path.relative_to(folder))


def _share_out(pure: Path, shares: list[Path]) -> None:
    """Moves each package, largest first, to the share that is the smallest so far."""
    units = {*pure.iterdir(), *pure.glob("google/*")} - {pure / "google"}
    sizes = {u: sum(path.stat().st_size for path in [u, *u.rglob("*")]) for u in sorted(units)}
    filled = dict.fromkeys(shares, 0)
    for unit in sorted(sizes, key=sizes.__getitem__, reverse=True):
        share = min(filled, key=filled.__getitem__)
        filled[share] += sizes[unit]
        target = share / unit.relative_to(pure)
        target.parent.mkdir(parents=True, exist_ok=True)
        unit.rename(target)


def _slim(stdlib: Path, shares: list[Path]) -> None:
    """Drops the standard library's source where it has bytecode, and the unused lexers."""
    for compiled in stdlib.rglob("*.pyc"):
        compiled.with_suffix(".py").unlink()
    for lexer in (path for share in shares for path in share.glob("pygments/lexers/*.py")):
        if not lexer.with_suffix(".pyc").exists():
            lexer.unlink()


def _lock(runtime: Path, out: Path) -> None:
    """Lists each of our archives under one of the names that the kernel asks for."""
    lock = json.loads((runtime / "pyodide-lock.json").read_bytes())
    entry, lock["packages"] = lock["packages"]["micropip"], {}
    for name, file in zip(KERNEL_PARTS, sorted(out.glob("bundle*.zip")), strict=True):
        digest = hashlib.sha256(file.read_bytes()).hexdigest()
        fields = {"name": name, "file_name": file.name, "sha256": digest, "imports": []}
        lock["packages"][name] = entry | fields
    (out / "pyodide-lock.json").write_text(json.dumps(lock), encoding="utf-8")


def write_python(tools: Path, work: Path) -> tuple[Path, dict[str, str]]:
    """Returns a folder for the site, and the licences of what is in it."""
    pure, loose, stdlib, out = (work / name for name in ("pure", "loose", "stdlib", "python"))
    run([shutil.which("npm") or "npm", "pack", f"pyodide@{PYODIDE}"], work)
    with tarfile.open(work / f"pyodide-{PYODIDE}.tgz") as archive:
        archive.extractall(work, filter="data")
    runtime = work / "package"
    _gather(tools, work, pure, loose)
    _unpack([runtime / "python_stdlib.zip"], stdlib)
    licences = notices(runtime, [pure, loose])
    shares = [work / "shares" / Path(name).stem for name in ZIPS]
    _share_out(pure, shares)
    run(["node", HERE / "compile.mjs", runtime, work, HERE / "compile_imports.py"], work)
    _slim(stdlib, shares)
    out.mkdir()
    for name in _RUNTIME:  # Many servers have no type for .mjs, and browsers then refuse it.
        shutil.copy(runtime / name, out / name.replace(".mjs", ".js"))
    shutil.copy(HERE / "start.js", out)
    _zip(stdlib, out / "python_stdlib.zip")
    _zip(loose, out / "bundle.zip")
    for number, share in enumerate(shares):
        (wrapper := work / f"wrapper{number}").mkdir()  # Pyodide unpacks the outer zip.
        _zip(share, wrapper / f"{share.name}.zip")
        _zip(wrapper, out / f"bundle{number}.zip", zipfile.ZIP_STORED)
    _lock(runtime, out)
    # A new name for each build, so that no browser mixes it with files that it has kept.
    digest = hashlib.sha256((out / "pyodide-lock.json").read_bytes()).hexdigest()[:10]
    return out.rename(work / f"python-{digest}"), licences
