from mtattn.metrics.buckets import fill_buckets
from mtattn.metrics.comparison import Comparison, System
from mtattn.metrics.metric import ExactMatch
from mtattn.metrics.scores import Scores
from mtattn.render.differences import Differences, differences
from mtattn.render.findings import findings


def system(name, right_of_short, right_of_long):
    outputs = ["a" if n < right else "b" for right in (right_of_short, right_of_long) for n in range(100)]
    tally = ExactMatch().tally(outputs, [["a"]] * 200)
    return System(name, Scores(tally, tally, fill_buckets([5] * 100 + [20] * 100, [10]), "", "words", 20))


def test_findings_claim_only_what_the_intervals_bear_out():
    comparison = Comparison([system("none", 90, 20), system("dot", 91, 88), system("additive", 90, 88)])
    assert [each.en for each in findings(comparison) if "trained once" not in each.en][:4] == [
        "On the whole test, dot scores 89.5 exact match, clearly better than none (55.0).",
        "This test cannot tell dot (89.5 exact match) from additive (89.0): the gap may be luck.",
        "none loses 70.0 points as inputs grow: 90.0 at 1-10 words, and 20.0 at 11-20.",
        "dot scores 91.0 at 1-10 words, and 88.0 at 11-20. The intervals overlap, so a change with length "
        "is not proven.",
    ]


def test_words_are_wrong_missing_or_only_moved():
    assert differences("Heute der Hund schläft laut.", "Heute schläft der kleine Hund.") == Differences(
        [("equal", "Heute der Hund"), ("moved", " schläft"), ("wrong", " laut"), ("equal", ".")], ["kleine"]
    )
    assert differences("我有猫。", "我有狗。") == Differences(
        [("equal", "我有"), ("wrong", "猫"), ("equal", "。")], ["狗"]
    )
