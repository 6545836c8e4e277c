import sys
from types import ModuleType

import pytest

from mtattn.runs import identity

CELL = """
WIDTHS = (1, 2)
class Mine:
    def score(self, x, sharpness=3, *, bias=4):
        return self.helper(x.clamp(min=5)) * WIDTHS[0] + self.scale
    @staticmethod
    def helper(x):
        return x + 6
    @property
    def scale(self):
        return 7
"""


@pytest.mark.parametrize(
    ("old", "new"), [*((str(n), "9") for n in range(1, 8)), ("min", "max"), ("+ s", "- s")]
)
def test_any_edit_to_a_notebooks_class_changes_its_fingerprint(monkeypatch, old, new):
    def fingerprint(cell):
        monkeypatch.setitem(sys.modules, "__main__", module := ModuleType("__main__"))
        exec(cell, vars(module))
        return identity.fingerprint("__main__.Mine")

    assert fingerprint(CELL) == fingerprint(f"# A comment.\n{CELL}") != fingerprint(CELL.replace(old, new))


@pytest.mark.parametrize("file", ["layers/mine.py", "layers/mine/__init__.py"])
def test_so_does_an_edit_to_a_module_in_a_package(tmp_path, monkeypatch, file):
    monkeypatch.chdir(tmp_path)
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(CELL)
    before = identity.fingerprint("layers.mine.Mine")
    (tmp_path / file).write_text(CELL.replace("3", "9"))
    assert identity.fingerprint("layers.mine.Mine") != before
