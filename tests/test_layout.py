"""Imports run one way, the light parts stay light, and the public names are typed."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name

import pytest

import adk_lessons
from teams import ROOT

# A part may import itself and those in later rows.
LAYERS = [
    {"cli", "checks"},
    {"course", "projects", "widgets", "exercises"},
    {"project_imports", "shortfalls"},
    {"conversation"},
    {"models", "sessions"},
    {"tracing"},
    {"team"},
    {"diagrams"},
    {"steps", "errors"},
    {"masking", "wording", "adk_internals", "aliases"},
]
LEVEL = {part: level for level, parts in enumerate(LAYERS) for part in parts}
MODULES = sorted(
    set((ROOT / "adk_lessons").rglob("*.py")) - set(ROOT.glob("adk_lessons/**/__init__.py"))
)


def imports_of(path):
    package = ".".join(path.relative_to(ROOT).parent.parts)
    tree = ast.parse(path.read_bytes())
    tree.body = [node for node in tree.body if not ast.unparse(node).startswith("if TYPE_CHECKING")]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def test_imports_run_one_way():
    pairs = {
        (path.relative_to(ROOT / "adk_lessons").parts[0].removesuffix(".py"), name.split(".")[1])
        for path in MODULES
        for name in imports_of(path)
        if name.startswith("adk_lessons.")
    }
    upwards = {(a, b) for a, b in pairs if a != b and LEVEL[a] >= LEVEL[b]}
    assert upwards == {("steps", "diagrams")}  # Only when a ModelCall shows itself.


def test_the_kit_never_imports_helpers():
    imported = {name.partition(".")[0] for path in MODULES for name in imports_of(path)}
    assert "adk_lessons" in imported and "helpers" not in imported


def test_no_modules_import_each_other_in_a_circle():
    names = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in MODULES}
    graph = {}
    for name, path in names.items():
        used = set(imports_of(path))
        graph[name] = (used | {each.rpartition(".")[0] for each in used}) & names.keys()
    assert graph["adk_lessons.conversation"]
    TopologicalSorter(graph).prepare()


def test_no_two_files_share_a_name():
    stems = [path.stem.removesuffix("s") for path in MODULES]
    assert len(set(stems)) == len(stems)


DRAWING = [
    f"adk_lessons.diagrams.{path.stem}" for path in MODULES if path.parent.name == "diagrams"
]


@pytest.mark.parametrize(
    ("program", "needs_adk"),
    [
        ("import adk_lessons.cli", False),
        ("from adk_lessons import predict; predict('Who?', ['a']).reveal('a')", False),
        (f"import {', '.join(DRAWING)}; from adk_lessons import Trace, Step, ModelCall", False),
        ("from adk_lessons import Conversation", True),
    ],
)
def test_what_imports_adk(program, needs_adk):
    probe = "import sys; print('google.adk' in sys.modules or 'google.genai' in sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", f"{program}\n{probe}"], text=True)
    assert printed.split()[-1] == str(needs_adk)


@pytest.mark.slow
def test_mypy_knows_the_public_names_and_no_others(tmp_path):
    program = tmp_path / "program.py"
    names = ", ".join([*adk_lessons.__all__, "Converstaion"])
    program.write_text(f"from adk_lessons import {names}\n", encoding="utf-8")
    command = [sys.executable, "-m", "mypy", str(program)]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    assert 'has no attribute "Converstaion"' in report and "Found 1 error" in report
