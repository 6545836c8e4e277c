"""The catalogue has the Chinese for every message in the code and the pages, and for nothing else."""

import ast
import pickle
import re
from pathlib import Path
from string import Formatter

import jinja2
from jinja2 import nodes

import mtattn
from mtattn.config.schema import METRICS
from mtattn.evaluation.metrics import metric_named
from mtattn.inspection.walkthrough import MEANINGS
from mtattn.text.bilingual import catalogue, enumeration, message

PACKAGE = Path(mtattn.__file__).parent
SAME_IN_BOTH = {"{}", "{} {unit}"}


def texts():
    """Return every string in the package, and those that are given straight to `message` or `t`."""
    every, looked_up = set(), {*MEANINGS.values(), *(metric_named(name, "13a").meaning for name in METRICS)}
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Constant):
                every.add(node.value)
            elif isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("message", "joined_by"):
                looked_up.update(each.value for each in node.args[:1] if isinstance(each, ast.Constant))
    for path in PACKAGE.rglob("*.html"):
        tree = jinja2.Environment().parse(path.read_text("utf-8"))
        every.update(node.value for node in tree.find_all(nodes.Const))
        for call in tree.find_all(nodes.Call):
            if getattr(call.node, "name", "") in ("message", "t"):
                looked_up.update(each.value for each in call.args[:1] if isinstance(each, nodes.Const))
    return every, looked_up


def test_no_message_is_missing_and_none_is_left_over():
    every, looked_up = texts()
    assert looked_up - catalogue().keys() == SAME_IN_BOTH
    assert catalogue().keys() - every == set()


def test_a_translation_leaves_out_no_value():
    def fields(text):
        return sorted(name for _, name, _, _ in Formatter().parse(text) if name is not None)

    differing = {english for english, chinese in catalogue().items() if fields(english) != fields(chinese)}
    assert differing == {"{notes}"}  # Chinese has shorter notes.


def test_the_code_that_shows_results_holds_no_chinese():
    paths = [
        path
        for part in ("evaluation", "render", "server", "inspection")
        for path in (PACKAGE / part).rglob("*.py")
    ]
    assert [path.name for path in paths if re.search("[一-鿿]", path.read_text("utf-8"))] == []


def test_a_message_is_filled_in_for_both_languages():
    def inputs(count):
        text = "{count:,} input is too few to be sure"
        return message(text, plural="{count:,} inputs are too few", count=count)

    assert (inputs(1).split()[:2], inputs(2000).split()[:2]) == (["1", "input"], ["2,000", "inputs"])
    assert pickle.loads(pickle.dumps(enumeration([message("1 line"), "`a`"]))).zh == "单行、`a`"
    assert message("An edited {}", "{text}").zh == "An edited {text}"
