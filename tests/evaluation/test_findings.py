import re
from pathlib import Path

import pytest

import mtattn

PAIRS = [(f"{n} " + "word " * (4 if n < 100 else 19), "a") for n in range(200)]


def system(name, right_of_short, right_of_long):
    def translate(sentences):
        numbers = [int(sentence.split()[0]) for sentence in sentences]
        return ["a" if n % 100 < (right_of_short if n < 100 else right_of_long) else "b" for n in numbers]

    translate.__name__ = name
    return translate


def findings(*systems, pairs=PAIRS):
    return mtattn.evaluate(systems, pairs, languages="en,de", metric="exact", buckets=[10])["findings"]


def test_findings_claim_only_what_the_intervals_bear_out():
    assert findings(system("none", 90, 20), system("dot", 91, 88), system("additive", 90, 88))[:2] == [
        "`none` falls from 90.0 exact match at 1-10 words to 20.0 at 11-20.",
        "At 11-20 words, `dot` (88.0) and `additive` (88.0) are clearly better than `none`.",
    ]
    assert findings(system("dot", 91, 88))[0] == (
        "It scores 91.0 exact match at 1-10 words and 88.0 at 11-20: no clear change."
    )


def test_a_better_system_that_also_loses_on_long_inputs_is_said_to():
    found = findings(system("none", 90, 20), system("dot", 91, 88), system("additive", 90, 60))
    assert "`additive` falls from 90.0 exact match at 1-10 words to 60.0 at 11-20." in found
    assert not any(finding.startswith("`dot`") for finding in found)
    assert findings(system("none", 90, 20), system("dot", 90, 80))[2] == (
        "`dot` scores 90.0 exact match at 1-10 words and 80.0 at 11-20, but the test is too small to be sure "
        "of that change."
    )


def test_an_uncertain_first_bucket_does_not_hide_a_clear_fall():
    sizes = {2: (20, 12), 8: (200, 130), 20: (200, 80)}  # by length: the inputs, and how many are right
    pairs = [
        (f"{n} " + "word " * (length - 1), "a" if n < right else "b")
        for length, (count, right) in sizes.items()
        for n in range(count)
    ]
    result = mtattn.evaluate(
        lambda texts: ["a"] * len(texts), pairs, languages="en,de", metric="exact", buckets=[5, 10]
    )
    assert result["findings"][0] == "It falls from 65.0 exact match at 6-10 words to 40.0 at 11-20."


def test_worse_systems_are_told_from_those_that_are_level():
    assert findings(system("a", 90, 80), system("b", 90, 78), system("c", 90, 30))[1] == (
        "At 11-20 words, `b` (78.0) is too close to tell from `a`, so they count as equal; "
        "`c` (30.0) is clearly worse than `a`."
    )


def test_a_thin_bucket_is_named_with_its_size_but_ranks_nothing():
    assert findings(system("a", 90, 0), system("b", 40, 1), pairs=PAIRS[:101])[:4] == [
        "`a` scores 90.0 exact match at 1-10 words and 0.0 at 11-20.",
        "At 1-10 words, `b` (40.0) is clearly worse than `a`.",
        "The scores at 11-20 words are `a` 0.0 and `b` 100.0.",
        "This rests on only 1 input at 11-20 words. An interval or a p-value needs 20.",
    ]


def test_a_system_is_not_level_if_it_is_clearly_worse_anywhere():
    assert findings(system("a", 90, 80), system("b", 10, 78))[1:3] == [
        "At 11-20 words, `b` (78.0) is too close to tell from `a`.",
        "On the whole test, `b` (44.0) is clearly worse than `a`.",
    ]
    thin = findings(system("a", 90, 0), system("b", 88, 5), pairs=PAIRS[:105])
    assert "level" not in " ".join(thin) and "`a` 0.0 and `b` 100.0" in " ".join(thin)


def test_an_all_clear_names_the_longest_input_that_was_tested():
    result = mtattn.evaluate(
        lambda texts: map(str.upper, texts), ["We sing. You run."], languages="en,de", buckets=[999]
    )
    assert result["findings"][0] == "It drops no sentence, up to 4 words. Longer inputs were not tested."


def test_blank_or_constant_translations_of_single_sentences_are_named():
    sources = ["We sing.", "You run.", "They sleep.", "Dogs bark."]

    def shy(texts):
        return ["" if text == "You run." else text.upper() for text in texts]

    result = mtattn.evaluate(shy, sources, languages="en,de", join=[1, 4])
    assert result["dropped"] == 0 and "It wrote nothing at all for 1 of 4 inputs." in result["findings"]
    constant = mtattn.evaluate(lambda texts: ["Error."] * len(texts), sources, languages="en,de", join=[1, 4])
    assert "It wrote one and the same text for every input." in constant["findings"]


@pytest.mark.parametrize(
    "wrong", [{"pairs": [("a", "b"), "c"]}, {"pairs": [None]}, {"join": "1,4"}, {"buckets": [1.5]}]
)
def test_a_wrong_argument_is_refused(wrong):
    with pytest.raises(mtattn.UserError, match="Give"):
        mtattn.evaluate(list, **{"pairs": ["a"]} | wrong, languages="en,de")


def test_a_dict_gives_pairs():
    assert mtattn.evaluate(lambda _: ["b"], {"a": "b"}, languages="en,de", metric="exact")["score"] == 100


def test_a_share_dropped_is_shown_with_the_inputs_that_it_rests_on(cli, files, keeping, known):
    def printed(paragraphs):
        for name, side in (("test.en", list(known)), ("test.de", list(known.values()))):
            lines = [*side[:60], *(" ".join(side[n : n + 2]) for n in range(100, 100 + paragraphs))]
            Path(name).write_text("\n".join(lines), "utf-8")
        return cli("eval", keeping(":1"), keeping(":"), *files, "--buckets=99").out

    few, more = printed(2), printed(12)
    assert "in the 2 inputs with several sentences" in few and not re.search(r"^ *dropped", few, re.MULTILINE)
    assert re.search(r"1-99 +12 +50% +0%", more) and "only 12 inputs at 1-99 words" in more
