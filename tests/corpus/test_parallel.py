"""The check that two sides are translations, on an invented language whose every sentence has six words."""

import re
from random import Random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mtattn.corpus.file_checks import check_parallel
from mtattn.text.pairs import Ledger, Pair

WORDS = range(1, 2000)


def corpus(seed, size=1500):
    """Sorted, so that neighbours are alike. Words are as unevenly common as in real text."""
    rng = Random(seed)
    sentences = sorted(rng.choices(WORDS, [1 / word for word in WORDS], k=6) for _ in range(size))
    sources = [" ".join(f"s{word}" for word in words) for words in sentences]
    return sources, [" ".join(f"t{word}" for word in rng.sample(words, 5)) for words in sentences]


@pytest.fixture
def warnings():
    def warnings(sources, targets):
        return "".join(note.text for note in check_parallel(Ledger("pairs", [*map(Pair, sources, targets)])))

    return warnings


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(seed=st.integers(0, 99), start=st.integers(0, 1350), shift=st.sampled_from([-2, -1, 1, 2]))
def test_a_shift_is_found_with_its_size_and_its_place(warnings, seed, start, shift):
    sides = corpus(seed)
    assert warnings(*sides) == ""
    del sides[shift < 0][start : start + abs(shift)]
    line, size, way = re.search(r"line ([\d,]+),.* (\d) lines? too (\w+)", warnings(*sides)).groups()
    assert (int(size), way) == (abs(shift), "late" if shift > 0 else "early")
    assert abs(int(line.replace(",", "")) - start) < 50


def test_files_that_do_not_belong_together_are_named(warnings):
    sources, targets = corpus(1)
    assert "from about line 1," in warnings(sources, corpus(2)[1])
    assert re.search(r"line [789]\d\d,", warnings(sources, targets[:800] + corpus(2)[1][800:]))


def test_a_dictionary_of_single_words_gets_no_warning(warnings):
    rng = Random(0)
    assert warnings(*(["".join(rng.sample("abcdefghijk", 5)) for _ in range(600)] for _ in range(2))) == ""


def test_reading_runs_the_check_on_any_format(read, caplog):
    sources, targets = corpus(1, 400)
    read("".join(f"{source}\t{target}\n" for source, target in zip(sources, targets[1:], strict=False)))
    assert "1 line too early" in caplog.text
