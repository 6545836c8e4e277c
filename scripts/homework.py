"""Hand out the course without its answers, and mark the notebooks that come back."""

import _thread
import argparse
import ast
import contextlib
import json
import multiprocessing
import os
import random
import re
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

COURSE = Path(__file__).resolve().parent.parent / "course"
HANDED_OUT = ["attention.ipynb", "attention.zh.ipynb", "cases.py", "checks.py", "expected.json", "toy.py"]
sys.path.insert(0, str(COURSE))
cases, checks = import_module("cases"), import_module("checks")


def expected_values(seed: int) -> dict[str, Any]:
    """Return what each solution gives, and what each typical mistake gives where it first shows."""
    solutions, expected = import_module("solutions"), {}
    for name, mistakes in import_module("mistakes").MISTAKES.items():
        unshown, results = dict(mistakes), []
        for arguments in getattr(cases.Cases(seed), name)():
            right = _stored(checks.call(getattr(solutions, name), arguments))
            gives = {mistake: checks.call(mistake, arguments) for mistake in unshown}
            shown = [mistake for mistake in unshown if not checks.are_same(gives[mistake], right)]
            hints = [{"gives": _stored(gives[mistake]), "hint": unshown.pop(mistake)} for mistake in shown]
            results.append({"right": right, "mistakes": hints})
        expected[name] = {"seed": seed, "cases": results}
    return expected


def _stored(tensors: list[Any]) -> list[dict[str, Any]]:
    def values(tensor: Any) -> list[float]:
        return [round(value, 5) for value in tensor.float().flatten().tolist()]

    return [{"shape": list(each.shape), "type": str(each.dtype), "values": values(each)} for each in tensors]


def hand_out(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        sys.exit(f"error: {folder} is not empty. Name a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for name in HANDED_OUT:
        shutil.copy(COURSE / name, folder)
    print(folder)


def mark(folder: Path, out: Path, seconds: float) -> None:
    from mtattn.render.exports import as_csv

    notebooks = [path for path in sorted(folder.rglob("*.ipynb")) if ".ipynb_checkpoints" not in path.parts]
    if not notebooks:
        sys.exit(f"error: {folder} holds no notebook. Name the folder with the students' .ipynb files.")
    expected = expected_values(random.randrange(1, 10**9))  # New inputs, so that looked-up numbers fail.
    rows: list[list[object]] = [["notebook", "points", *expected, "remarks"]]
    for path in notebooks:
        faults = _faults_of(path.resolve(), expected, seconds)
        points = [int(not fault) for fault in faults]
        remarks = "; ".join(f"{name}: {fault}" for name, fault in zip(expected, faults, strict=True) if fault)
        rows.append([path.relative_to(folder).as_posix(), sum(points), *points, remarks])
        print(f"{path}: {sum(points)} of {len(points)}", file=sys.stderr)
    out.write_bytes(as_csv(rows))
    print(out)


def _faults_of(notebook: Path, expected: dict[str, Any], seconds: float) -> list[str]:
    """Check a notebook in a process of its own. Return each exercise's fault, or "" for none."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        results = Path(folder, "faults")
        results.touch()
        child = multiprocessing.get_context("spawn").Process(
            target=_check_all, args=(notebook, expected, seconds, results), daemon=True
        )
        child.start()
        child.join(60 + 2 * seconds * len(expected))
        child.kill()
        faults = [*map(json.loads, results.read_text().splitlines())]
    return faults + ["the notebook stopped the marking"] * (len(expected) - len(faults))


def _check_all(notebook: Path, expected: dict[str, Any], seconds: float, results: Path) -> None:
    os.chdir(results.parent)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # The time limit arrives as this signal.
    sys.stdout = sys.stderr = Path(os.devnull).open("w", encoding="utf-8")  # noqa: SIM115
    sys.modules.update(dict.fromkeys(["mtattn", "toy", "solutions", "mistakes", "seq2seq"]))  # type: ignore[arg-type]
    names: dict[str, Any] = {"__name__": "notebook"}  # Without those modules, it has no data to train on.
    unread = _attempt(seconds, json.loads, notebook.read_bytes()) and "the file is not a notebook"
    for statement in [] if unread else _definitions(json.loads(notebook.read_bytes())):
        _attempt(seconds, exec, compile(ast.Module([statement], []), notebook.name, "exec"), names)
    for name, values in expected.items():
        fault = unread or ("it is missing, or has a syntax error" if name not in names else "")
        with results.open("a") as file:
            print(
                json.dumps(fault or _attempt(seconds, checks.compare, names[name], name, values)), file=file
            )


def _definitions(notebook: dict[str, Any]) -> Iterator[ast.stmt]:
    """Yield the imports, functions, classes and assignments of each code cell that Python can read."""
    kinds = ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef, ast.Assign, ast.AnnAssign
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            with contextlib.suppress(SyntaxError, ValueError):
                code = re.sub(r"(?m)^[%!].*", "", "".join(cell["source"]))  # These lines are for Jupyter.
                compile(code, "cell", "exec")
                yield from (each for each in ast.parse(code).body if isinstance(each, kinds))


def _attempt(seconds: float, function: Any, *arguments: Any) -> str:
    """Call a function with a time limit, and return what went wrong."""
    timer = threading.Timer(seconds, _thread.interrupt_main)
    try:
        timer.start()
        function(*arguments)
    except KeyboardInterrupt:
        return f"it took over {seconds:g} seconds"
    except BaseException as error:  # A student's code may raise anything, or call exit().
        return " ".join(str(error).split())[:200] or type(error).__name__
    finally:
        timer.cancel()
    return ""


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("handout", help="write a folder for students").add_argument("folder", type=Path)
    marking = commands.add_parser("mark", help="give a point for each right exercise in a folder's notebooks")
    marking.add_argument("folder", type=Path)
    marking.add_argument("--out", type=Path, default=Path("points.csv"), help="default: points.csv")
    marking.add_argument("--seconds", type=float, default=10, help="the limit for each exercise; default: 10")
    commands.add_parser("expected", help="write course/expected.json anew, after an exercise was changed")
    given = parser.parse_args()
    try:
        if given.command == "handout":
            hand_out(given.folder)
        elif given.command == "mark":
            mark(given.folder, given.out, given.seconds)
        else:
            text = json.dumps(expected_values(0), ensure_ascii=False, separators=(",", ":"))
            (COURSE / "expected.json").write_text(f"{text}\n", "utf-8")
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}.")
