"""Sentences with known translations, and systems whose faults are known exactly."""

import itertools
import shlex
import sys
from pathlib import Path
from random import Random

import pytest

WHO = {"The dog": "Der Hund", "The teacher": "Die Lehrerin", "A child": "Ein Kind", "The farmer": "Der Bauer",
       "Our doctor": "Unsere Ärztin", "My brother": "Mein Bruder"}  # fmt: skip
DOES = {"sees": "sieht", "buys": "kauft", "paints": "malt", "finds": "findet", "needs": "braucht"}
WHAT = {
    "the key": "den Schlüssel",
    "an apple": "einen Apfel",
    "two chairs": "zwei Stühle",
    "a coat": "einen Mantel",
}
WHERE = {".": ".", " in the garden.": " im Garten.", " at the market.": " auf dem Markt."}

# The program knows each sentence's translation, and keeps those that its argument says, as a Python slice.
PROGRAM = """\
import re, sys
known = dict(line.rstrip("\\n").split("\\t") for line in open(sys.argv[1], encoding="utf-8"))
kept = slice(*(int(part) if part else None for part in sys.argv[2].split(":")))
for line in sys.stdin:
    print(*(known[sentence] for sentence in re.split(r"(?<=\\.) ", line.strip())[kept]))
"""


@pytest.fixture(scope="session")
def known():
    """The sentences are much alike, which makes it hard to tell which of them an output has kept."""
    parts = itertools.product(*(each.items() for each in (WHO, DOES, WHAT, WHERE)))
    pairs = [tuple("{} {} {}{}".format(*side) for side in zip(*each, strict=True)) for each in parts]
    return dict(Random(0).sample(pairs, 320))


@pytest.fixture
def files(cli, known):
    """The flags for a test of the known sentences."""
    for name, lines in (("test.en", known), ("test.de", known.values())):
        Path(name).write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return ["--languages=en,de", "--source=test.en", "--reference=test.de"]


@pytest.fixture
def python(cli):
    """Make a system of some Python code, in a folder with a space in its name."""
    Path("my programs").mkdir()

    def system(code, *arguments):
        path = Path("my programs", f"{len([*Path('my programs').iterdir()])}.py")
        path.write_text(code, "utf-8")
        return f"cmd:{shlex.join([sys.executable, str(path), *arguments])}"

    return system


@pytest.fixture
def keeping(python, known):
    """Make a program that translates perfectly, but keeps only a slice of each input's sentences."""
    Path("known.tsv").write_text("".join(f"{en}\t{de}\n" for en, de in known.items()), "utf-8")
    return lambda kept: python(PROGRAM, "known.tsv", kept)
