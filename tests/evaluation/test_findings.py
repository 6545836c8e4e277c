import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mtattn
from mtattn.evaluation import test_set
from mtattn.evaluation.evaluate import EvalOptions, evaluate
from mtattn.evaluation.results import Comparison
from mtattn.render.exports import score_records
from mtattn.render.findings import memorising
from mtattn.render.result import comparison_json
from mtattn.runs.run import Fit
from mtattn.text.pairs import Pair
from mtattn.translators.base import LoadOptions, Training
from mtattn.translators.outside import PythonFunction

PAIRS = [(f"{n} " + "word " * (4 if n < 100 else 19), "a") for n in range(200)]


def system(name, right_of_short, right_of_long):
    def translate(sentences):
        numbers = [int(sentence.split()[0]) for sentence in sentences]
        return ["a" if n % 100 < (right_of_short if n < 100 else right_of_long) else "b" for n in numbers]

    translate.__name__ = name
    return translate


def findings(*systems, pairs=PAIRS, **options):
    options = {"languages": "en,de", "metric": "exact", "buckets": [10]} | options
    return mtattn.evaluate(systems, pairs, **options)["findings"]


def about(found, word):
    """The names and the numbers in the one finding that has this word."""
    (finding,) = [each for each in found if word in each]
    return re.findall(r"(?<=`)\w+(?=`)|\d[\d.-]*\d%?|\d%?", finding)


def test_findings_claim_only_what_the_intervals_bear_out():
    found = findings(system("none", 90, 20), system("dot", 91, 88), system("additive", 90, 60))
    assert about(found, "falls") == ["1-10", "11-20", "90.0", "20.0", "none", "90.0", "60.0", "additive"]
    assert about(found, "little") == ["1-10", "11-20", "91.0", "88.0", "dot"]
    assert about(found, "better") == ["dot", "89.5", "additive", "75.0", "none", "55.0"]
    unsure = findings(system("dot", 90, 82))
    assert about(unsure, "not shown") == ["1-10", "11-20", "90.0", "82.0", "100"]
    assert about(unsure, "whole test") == ["86.0"] and "falls" not in " ".join(unsure)


@given(st.lists(st.integers(0, 30), min_size=4, max_size=4))
def test_the_buckets_that_are_compared_do_not_depend_on_the_scores(rights):
    sizes = {2: 5, 8: 30, 14: 30, 20: 30}  # The first bucket has too few inputs.
    pairs = [
        (f"{n} " + "word " * (length - 1), "a" if n < right else "b")
        for (length, count), right in zip(sizes.items(), rights, strict=True)
        for n in range(count)
    ]
    found = findings(lambda texts: ["a"] * len(texts), pairs=pairs, buckets=[5, 10, 15])
    assert about(found, "Between")[:2] == ["6-10", "16-20"]


def test_a_difference_that_is_not_shown_is_never_called_equal():
    found = findings(system("a", 90, 80), system("b", 90, 78), system("c", 90, 30))
    assert about(found, "real difference") == ["b", "84.0", "a", "85.0", "200"]
    assert about(found, "worse") == ["c", "60.0", "a", "85.0"]
    assert not re.search("equal|level", " ".join(found))


def test_two_seeds_are_too_few_however_far_apart_the_systems_are():
    def run(name, seed, right):
        translator = PythonFunction(system(name, right, right), LoadOptions(languages="en,de"))
        options = test_set.TestOptions(pairs=[Pair(*pair) for pair in PAIRS], metric="exact", edges=[99])
        test = test_set.TestSet.from_options([translator.profile], options)
        return replace(
            evaluate([(name, translator)], test, EvalOptions()).systems[0], training=Training(seed=seed)
        )

    comparison = Comparison(
        [run("small", 1, 15), run("large", 1, 61), run("small", 2, 13), run("large", 2, 68)]
    )
    found = comparison_json(comparison)["findings"]
    assert about(found, "two seeds are too few") == ["large", "64.5", "small", "14.0"]
    header, *rows = score_records(comparison)
    assert (header[-2:], rows[-1][-2:]) == (["seed_1", "seed_2"], [61, 68])


def test_an_all_clear_names_the_longest_input_that_was_tested():
    found = findings(
        lambda texts: map(str.upper, texts), pairs=["We sing. You run."], metric=None, buckets=[999]
    )
    assert about(found, "no sentence") == ["4", "1"]


def test_a_pair_without_a_reference_is_not_scored(cli, files, keeping, known):
    references = [german if n % 10 else "" for n, german in enumerate(known.values())]
    Path("test.de").write_text("\n".join(references), "utf-8")
    Path("outputs").write_text("\n".join(known.values()), "utf-8")
    for one in (keeping(":"), "--hypotheses=outputs"):
        result = json.loads(cli("eval", one, *files, "--json").out)
        assert (result["score"], result["score_low"], result["sentences"]) == (100, None, 288)
    Path("pairs.csv").write_text("".join(f"{en},{de}\n,\n" for en, de in known.items()), "utf-8")
    result = cli("eval", keeping(":"), files[0], "--pairs=pairs.csv", "--json")
    assert (json.loads(result.out)["sentences"], result.err) == (320, "")


@pytest.mark.parametrize(("found", "is_said"), [(43, False), (3, True)])
def test_splitting_is_blamed_only_where_it_leaves_text_dropped(known, caplog, found, is_said):
    pairs = list(known.items())[:48]
    stopless = {source for source, _ in pairs[5:][: 48 - found] if found < 10} | {
        source for source, _ in pairs[1:40:8]
    }
    sources = [source.rstrip(".") if source in stopless else source for source, _ in pairs]

    def first_two(texts):
        return [
            " ".join(sorted((en for en in sources if en in text), key=text.index)[:2]).upper()
            for text in texts
        ]

    said = " ".join(mtattn.evaluate(first_two, sources, languages="en,de", join=[1, 16])["findings"])
    assert ("of those 48 sentences" in said, caplog.messages) == (is_said, [])


def test_blank_or_constant_translations_of_single_sentences_are_named():
    sources = ["We sing.", "You run.", "They sleep.", "Dogs bark."]

    def shy(texts):
        return ["" if text == "You run." else text.upper() for text in texts]

    result = mtattn.evaluate(shy, sources, languages="en,de", join=[1, 4])
    assert result["dropped"] == 0 and about(result["findings"], "wrote nothing") == ["1", "5"]
    constant = mtattn.evaluate(lambda texts: ["Error."] * len(texts), sources, languages="en,de", join=[1, 4])
    assert "the same text" in " ".join(constant["findings"])


@pytest.mark.parametrize(
    "wrong", [{"pairs": [("a", "b"), "c"]}, {"pairs": [None]}, {"join": "1,4"}, {"buckets": [1.5]}]
)
def test_a_wrong_argument_is_refused(wrong):
    with pytest.raises(mtattn.UserError, match="Give"):
        mtattn.evaluate(list, **{"pairs": ["a"]} | wrong, languages="en,de")


def test_a_dict_gives_pairs():
    assert mtattn.evaluate(lambda _: ["b"], {"a": "b"}, languages="en,de", metric="exact")["score"] == 100


def test_dropped_text_is_a_finding_only_if_many_inputs_have_several_sentences(cli, files, keeping, known):
    def printed(paragraphs):
        for name, side in (("test.en", list(known)), ("test.de", list(known.values()))):
            lines = [*side[:60], *(" ".join(side[n : n + 2]) for n in range(100, 100 + paragraphs))]
            Path(name).write_text("\n".join(lines), "utf-8")
        return cli("eval", keeping(":1"), keeping(":"), *files, "--buckets=99").out

    few, more, most = printed(2), printed(20), printed(60)
    assert "drop" not in few
    assert "drops 50%" in more and not re.search(r"^ *dropped", more, re.MULTILINE)
    assert re.search(r"1-99 +60 +50% +0%", most)


@pytest.mark.parametrize(
    ("metric", "seen", "new", "is_said"),
    [("bleu", 98, 15, True), ("bleu", 60, 40, False), ("wer", 2, 85, True), ("wer", 90, 95, False)],
)
def test_memorising_is_told_by_any_metric(metric, seen, new, is_said):
    assert bool(memorising(Fit(metric, 3000, seen, new))) == is_said
