"""Imports run one way, downwards, and torch stays out of the parts that have no need of it."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import mtattn

PACKAGE = Path(mtattn.__file__).parent
LAYERS = [
    {"__main__"},
    {"api", "cli"},
    {"arguments", "server"},
    {"experiment"},
    {"training"},
    {"render", "evaluation", "translators", "inspection", "runs", "corpus"},
    {"decoding"},
    {"model", "toy"},
    {"nn", "text"},
    {"config"},
    {"files"},
    {"errors", "signals", "__version__"},
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}


def test_imports_run_downwards():
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        own = path.relative_to(PACKAGE).with_suffix("").parts[0]
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "mtattn":
                for other in {f"{node.module}.{alias.name}".split(".")[1] for alias in node.names} - {own}:
                    assert DEPTH[other] >= DEPTH[own], f"{path} imports {other}"


def imports_torch(code):
    script = f"import sys\ntry:\n    {code}\nexcept SystemExit:\n    pass\nprint('torch' in sys.modules)"
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    return output.split()[-1] == b"True"


def test_the_parts_without_tensors_never_import_torch():
    paths = [
        path
        for folder in ("corpus", "toy", "text", "evaluation", "render")
        for path in (PACKAGE / folder).rglob("[a-z]*.py")
    ]
    names = (".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts) for path in paths)
    assert not imports_torch(f"import {', '.join(names)}")
    assert imports_torch("import mtattn.nn")


@pytest.mark.parametrize("arguments", ["--help", "train --config toy --set model.atention=dot"])
def test_help_and_config_errors_answer_without_torch(arguments):
    assert not imports_torch(f"import mtattn.cli; mtattn.cli.main({arguments.split()})")


def test_version(cli):
    assert cli("--version").out == f"mtattn {mtattn.__version__}\n"
