"""Imports run one way, downwards, and torch stays out of the parts that have no need of it."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import mtattn

PACKAGE = Path(mtattn.__file__).parent
LAYERS = [
    {"__main__"},
    {"api", "cli"},
    {"server"},
    {"experiment"},
    {"render"},
    {"training"},
    {"evaluation"},
    {"translators"},
    {"inspection"},
    {"decoding", "runs"},
    {"corpus", "model"},
    {"toy"},
    {"nn", "text"},
    {"config"},
    {"files", "system"},
    {"errors", "migrations", "__version__"},
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}


def test_imports_run_downwards():
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        own = path.relative_to(PACKAGE).with_suffix("").parts[0]
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "mtattn":
                for other in {f"{node.module}.{alias.name}".split(".")[1] for alias in node.names} - {own}:
                    assert DEPTH[other] > DEPTH[own], f"{path} imports {other}"


def test_no_modules_import_each_other():
    imported = {}
    for name in modules_in(["."]):
        tree = ast.parse(PACKAGE.parent.joinpath(*name.split(".")).with_suffix(".py").read_text("utf-8"))
        nodes = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
        imported[name] = {
            each
            for node in nodes
            for alias in node.names
            for each in (node.module, f"{node.module}.{alias.name}")
        }
    assert "mtattn.training.plan" in imported["mtattn.training.loop"]
    TopologicalSorter(imported).prepare()


def test_no_module_uses_a_private_name_of_another():
    defined, used = {}, {}
    for path in PACKAGE.rglob("*.py"):
        defined[path], used[path] = set(), set()
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                defined[path].add(node.name)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                defined[path].add(node.id)
            elif isinstance(node, ast.Attribute):
                is_set_on_self = isinstance(node.ctx, ast.Store) and getattr(node.value, "id", "") == "self"
                (defined if is_set_on_self else used)[path].add(node.attr)
            elif isinstance(node, ast.ImportFrom):
                used[path].update(alias.name for alias in node.names)
    private = {name for names in defined.values() for name in names if re.match("_[a-zA-Z]", name)}
    assert {path.name: foreign for path in used if (foreign := used[path] & private - defined[path])} == {}


def test_training_and_evaluation_never_load_render():
    folders = ("training", "evaluation", "translators", "inspection", "decoding")
    assert all(DEPTH[folder] > DEPTH["render"] for folder in folders)
    assert not loads("mtattn.render", f"import {', '.join(modules_in(folders))}")
    assert loads("mtattn.render", "import mtattn.experiment.compare")


def modules_in(folders):
    paths = [path for folder in folders for path in (PACKAGE / folder).rglob("[a-z]*.py")]
    return [".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts) for path in paths]


def loads(module, code):
    script = f"import sys\ntry:\n    {code}\nexcept SystemExit:\n    pass\nprint('{module}' in sys.modules)"
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    return output.split()[-1] == b"True"


def test_the_parts_without_tensors_never_import_torch():
    names = modules_in(("corpus", "toy", "text", "evaluation", "render"))
    assert not loads("torch", f"import {', '.join(names)}")
    assert loads("torch", "import mtattn.nn")


@pytest.mark.parametrize("arguments", ["--help", "train --config toy --set model.atention=dot"])
def test_help_and_config_errors_answer_without_torch(arguments):
    assert not loads("torch", f"import mtattn.cli; mtattn.cli.main({arguments.split()})")


def test_version(cli):
    assert cli("--version").out == f"mtattn {mtattn.__version__}\n"
