from mtattn.evaluation.buckets import fill_buckets
from mtattn.evaluation.findings import findings, headline
from mtattn.evaluation.metrics import ExactMatch
from mtattn.evaluation.results import Comparison, Scores, System
from mtattn.render.differences import differences


def system(name, right_of_short, right_of_long):
    outputs = ["a" if n < right else "b" for right in (right_of_short, right_of_long) for n in range(100)]
    tally = ExactMatch().tally(outputs, [["a"]] * 200)
    return System(name, Scores(tally, tally, fill_buckets([5] * 100 + [20] * 100, [10]), "", "words", 20))


def test_findings_claim_only_what_the_intervals_bear_out():
    comparison = Comparison([system("none", 90, 20), system("dot", 91, 88), system("additive", 90, 88)])
    assert [sentence.en for sentence in findings(comparison)][:3] == [
        "`none` falls from 90.0 exact match at 1-10 words to 20.0 at 11-20.",
        "At 11-20 words, `dot` (88.0) and `additive` (88.0) are clearly better than `none`.",
        "`dot` scores 91.0 exact match at 1-10 words and 88.0 at 11-20: no clear change.",
    ]


def test_the_headline_tells_worse_systems_from_those_that_are_level():
    comparison = Comparison([system("a", 90, 80), system("b", 90, 78), system("c", 90, 30)], "model.cell")
    assert headline(comparison)[1].en == (
        "At 11-20 words, `b` (78.0) is too close to tell from `a`; `c` (30.0) is clearly worse than `a`."
    )


def marks(translation, reference):
    found = differences(translation, reference)
    return [(kind, text.strip()) for kind, text in found.translation + found.reference if kind != "equal"]


def test_words_are_wrong_missing_or_only_moved():
    assert marks("Heute der Hund schläft laut.", "Heute schläft der kleine Hund.") == [
        ("moved", "schläft"),
        ("wrong", "laut"),
        ("missing", "kleine"),
    ]
    assert marks("我有猫。", "我有狗。") == [("wrong", "猫"), ("missing", "狗")]


def test_an_invented_clause_is_wrong_though_its_words_occur_elsewhere():
    middle = "und die Kinder wollen heute im Garten ein altes Fahrrad reparieren"
    assert marks(
        f"Wir singen, weil der Hund bellt, {middle}.", f"Wir singen, {middle}, weil der Hund bellt."
    ) == [
        ("wrong", ", weil der Hund bellt"),
        ("missing", ", weil der Hund bellt"),
    ]
