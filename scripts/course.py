"""Run a course's notebook from top to bottom, with the solutions filled in, in a temporary folder."""

import argparse
import ast
import shutil
import tempfile
import time
from pathlib import Path
from typing import Any

import nbformat
from homework import COURSE, HANDED_OUT
from nbclient import NotebookClient


def solved(name: str, parameters: str = "") -> Any:
    """Return the notebook with its outputs. The code in `parameters` overrules its sizes."""
    notebook = nbformat.read(COURSE / name, as_version=4)
    module = ast.parse((COURSE / "solutions.py").read_text("utf-8"))
    solutions = {each.name: ast.unparse(each) for each in module.body if isinstance(each, ast.FunctionDef)}
    for cell in notebook.cells:
        tags = cell.metadata.get("tags", [])
        if "exercise" in tags:
            function = cell.source.removeprefix("def ").partition("(")[0]
            cell.source = f"import math\n{solutions[function]}\ncheck({function})"
        elif "parameters" in tags:
            cell.source += f"\n{parameters}"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for helper in HANDED_OUT:
            shutil.copy(COURSE / helper, folder)
        return NotebookClient(notebook, timeout=None, resources={"metadata": {"path": folder}}).execute()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=sorted(path.name for path in COURSE.glob("*.ipynb")))
    parser.add_argument("--save", type=Path, help="a file for the notebook with its outputs")
    arguments, started = parser.parse_args(), time.monotonic()
    result = solved(arguments.name)
    print(f"{arguments.name} ran in {time.monotonic() - started:.0f} s.")
    if arguments.save:
        nbformat.write(result, arguments.save)
