"""The licences of the Python that the site bundles, and of each package in it."""

import json
import re
import sys
import sysconfig
from collections.abc import Iterator
from importlib.metadata import Distribution, distribution, distributions
from pathlib import Path

from tools import PYODIDE

# Compiled into Pyodide, whose package has no notices. Its Makefile.envs and cpython/Setup.local
# say what it links. Check them when PYODIDE changes.
_IN_PYODIDE = {
    "Emscripten": "MIT OR NCSA. https://github.com/emscripten-core/emscripten",
    "musl": "MIT. https://musl.libc.org",
    "libc++, libc++abi, compiler-rt": "Apache-2.0 WITH LLVM-exception. https://llvm.org",
    "libffi": "MIT. https://github.com/libffi/libffi",
    "hiwire": "Source and licence: https://github.com/pyodide/hiwire",
    "zlib": "Zlib. https://zlib.net",
    "bzip2": "bzip2-1.0.6. https://sourceware.org/bzip2/",
    "liblzma": "Public domain or 0BSD. https://tukaani.org/xz/",
    "Zstandard": "BSD-3-Clause. https://github.com/facebook/zstd",
    "SQLite": "Public domain. https://sqlite.org/copyright.html",
    "Expat": "MIT. https://github.com/libexpat/libexpat",
    "mpdecimal": "BSD-2-Clause. https://www.bytereef.org/mpdecimal/",
    "HACL*": "MIT. https://github.com/hacl-star/hacl-star",
    "stackframe, error-stack-parser": "MIT. https://github.com/stacktracejs",
}


def _python(version: str) -> str:
    address = f"https://docs.python.org/release/{version}/license.html"
    notice = f"PSF-2.0. Copyright (c) 2001 Python Software Foundation. {address}"
    ours = Path(sysconfig.get_path("stdlib"), "LICENSE.txt")
    if ours.exists():
        source = f"This copy of the licence comes from Python {sys.version.split()[0]}."
        notice += f"\n\n{source}\n\n{ours.read_text(encoding='utf-8')}"
    return notice


def _licence(package: Distribution) -> str:
    files = (f for f in package.files or () if re.search("LICEN[CS]E|NOTICE|COPYING", str(f)))
    texts = [f.read_text(encoding="utf-8") for f in files if Path(f.locate()).is_file()]
    metadata = package.metadata
    declared = metadata.get_all("License-Expression") or metadata.get_all("License", [])
    return "\n\n".join([*declared, *texts])


def _rust_crates(package: Distribution) -> Iterator[str]:
    """A compiled wheel lists what it was built from."""
    for file in package.files or ():
        if file.name.endswith(".cyclonedx.json"):
            for crate in json.loads(file.read_binary())["components"]:
                licences = ", ".join(each["expression"] for each in crate["licenses"])
                yield f"{crate['name']} {crate['version']}: {licences}"


def notices(runtime: Path, folders: list[Path]) -> dict[str, str]:
    """The name of each bundled part, with its licence."""
    python = json.loads((runtime / "pyodide-lock.json").read_bytes())["info"]["python"]
    found = {
        f"Python {python}": _python(python),
        f"Pyodide {PYODIDE}": "MPL-2.0. Source and licence: https://github.com/pyodide/pyodide",
        "Libraries in Pyodide": "\n".join(f"{name}: {text}" for name, text in _IN_PYODIDE.items()),
    }
    for package in sorted(distributions(path=list(map(str, folders))), key=lambda p: p.name):
        found[f"{package.name} {package.version}"] = _licence(package)
        if crates := "\n".join(_rust_crates(package)):
            found[f"Rust crates in {package.name}"] = crates
    # JupyterLite's own list gives only the name of this licence.
    found["JupyterLab, and the @jupyterlab packages below"] = _licence(distribution("jupyterlab"))
    return found
