"""Reading lessons, and running their cells in this process.

A kernel takes seconds to import ADK. nbval and the browser tests show that the lessons run in one,
so the passes that repeat a lesson with changes use an IPython shell here instead.
"""

import asyncio
import io
import logging
import os
import re
import sys
import warnings
from contextlib import ExitStack, chdir, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import nbformat
from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from nbformat.v4 import new_code_cell, new_output
from traitlets.config import Config

from adk_lessons.course.copies import copy_lessons, lesson
from adk_lessons.widgets.prediction import _prediction

OTHER_WAY = "went another way"
WITHOUT_EXERCISES = ("00", "12")


def read(path):
    return nbformat.read(path, as_version=4)


def code_cells(path):
    return [cell for cell in read(path).cells if cell.cell_type == "code"]


def source_of(number, *ids):
    """The code of these cells of a lesson."""
    sources = {cell.id: cell.source for cell in read(lesson(number)).cells}
    return "\n".join(sources[each] for each in ids)


def printed(*cells):
    outputs = (output for cell in cells for output in cell.get("outputs", ()))
    return "\n".join(o.get("text") or o.get("data", {}).get("text/plain", "") for o in outputs)


def exercise_in(cell):
    found = cell.cell_type == "code" and re.search(r'^await check\("(\w+)".*', cell.source, re.M)
    return found or None


class _Displays(DisplayPublisher):
    def publish(self, data, metadata=None, *, update=False, **_):
        if data and not update:
            self.shell.outputs.append(new_output("display_data", data=dict(data)))


class _Results(DisplayHook):
    def write_output_prompt(self):
        pass

    def write_format_data(self, format_dict, md_dict=None):
        self.shell.display_pub.publish(format_dict)


class _Shell(InteractiveShell):
    kernel = None  # The course shows pictures only where the shell has one.

    def _showtraceback(self, *_):
        pass  # `run` raises the error itself.

    def system(self, command):
        return self.system_piped(command)

    def run(self, source):
        """Runs code, and returns it as a cell with its outputs."""
        cell = new_code_cell(source)
        self.outputs = cell.outputs
        streams = {"stdout": io.StringIO(), "stderr": io.StringIO()}
        log = logging.StreamHandler(streams["stderr"])
        log.setLevel(logging.WARNING)
        with redirect_stdout(streams["stdout"]), redirect_stderr(streams["stderr"]):
            logging.root.addHandler(log)
            result = self.run_cell(source)
            logging.root.removeHandler(log)
        result.raise_error()
        for name, stream in streams.items():
            if stream.getvalue():
                cell.outputs.append(new_output("stream", name=name, text=stream.getvalue()))
        return cell


@contextmanager
def notebook_shell(folder=None):
    """A shell in a learner's folder, which is a new one by default. It leaves nothing behind."""
    with ExitStack() as stack:
        if folder is None:
            folder = Path(stack.enter_context(TemporaryDirectory()))
            copy_lessons(folder)
        for manager in (chdir(folder), patch.dict(os.environ), warnings.catch_warnings()):
            stack.enter_context(manager)
        stack.enter_context(patch.object(sys, "path", [str(folder), *sys.path]))
        stack.enter_context(_own_modules(folder))
        _prediction.cache_clear()  # A choice is remembered for as long as the process lives.
        warnings.showwarning = lambda message, *_: print(message, file=sys.stderr)
        shell = _Shell.instance(
            config=Config({"HistoryManager": {"enabled": False}}),
            display_pub_class=_Displays,
            displayhook_class=_Results,
        )
        stack.callback(_Shell.clear_instance)
        stack.callback(shell.restore_sys_module_state)
        shell.loop_runner = stack.enter_context(asyncio.Runner()).run
        yield shell


@contextmanager
def _own_modules(folder):
    """Has travel.py and the others imported from this folder, and forgotten afterwards."""
    names = [path.stem for path in folder.glob("*.py")]
    before = {name: sys.modules.pop(name) for name in names if name in sys.modules}
    try:
        yield
    finally:
        for name in names:
            sys.modules.pop(name, None)
        sys.modules.update(before)


def run_cells(sources, folder=None):
    with notebook_shell(folder) as shell:
        return [shell.run(source) for source in sources]
