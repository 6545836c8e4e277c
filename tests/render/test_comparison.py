import re

import pytest
from rich.console import Console

from mtattn.evaluation.results import Comparison
from mtattn.render.tables import comparison_table
from mtattn.render.terminal import comparison_chart

RIGHT, WRONG = "a b c d", "w x y z"


@pytest.fixture
def comparison(scored):
    def system(name, seed, short, long):
        return scored(name, [short] * 20 + [long] * 20, [5] * 20 + [25] * 20, [10, 20, 30], 20, seed)

    dots = [system("dot", seed, RIGHT, RIGHT) for seed in (1, 2)]
    return Comparison([system("none", 1, RIGHT, RIGHT), system("none", 2, RIGHT, WRONG), *dots])


def test_the_table_shows_mean_interval_and_gain(comparison):
    console = Console(width=80, record=True)
    console.print(comparison_table(comparison))
    table = console.export_text()
    scores, seeds, gains, p = re.findall(r"21-30\* +20 +(.+)", re.sub(" +", " ", table))
    assert re.fullmatch(r"50\.0 ±50\.0 100\.0", scores)  # two seeds so far apart tell very little
    assert seeds.split() == ["100.0", "/", "0.0", "100.0", "/", "100.0"]
    assert re.fullmatch(r"\+50\.0 ±\d{3}\.\d", gains)
    assert float(p) > 0.05
    assert re.search(r"11-20 +0 +- +-", table)
    assert "over 2 seeds" in table


def test_the_chart_draws_each_bucket_to_scale(comparison):
    lines = comparison_chart(comparison, width=80).splitlines()
    assert lines[0] == "BLEU none     dot"
    assert lines[1] == "100 │██       ██  ██"
    assert lines[6] == " 50 │██  ██   ██  ██"
    assert max(map(len, comparison_chart(comparison, width=15).splitlines()[:-1])) <= 15
