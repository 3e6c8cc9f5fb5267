"""Reading lessons, and what they print."""

import re

import nbformat

OTHER_WAY = "went another way"
WITHOUT_EXERCISES = ("00", "12")


def read(path):
    return nbformat.read(path, as_version=4)


def printed(*cells):
    outputs = (output for cell in cells for output in cell.get("outputs", ()))
    return "\n".join(o.get("text") or o.get("data", {}).get("text/plain", "") for o in outputs)


def exercise_in(cell):
    found = cell.cell_type == "code" and re.search(r'^await check\("(\w+)".*', cell.source, re.M)
    return found or None
