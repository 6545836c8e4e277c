from random import Random

from hypothesis import given
from hypothesis import strategies as st

from mtattn.evaluation.dropped import DropDetector


@given(st.lists(st.booleans(), min_size=1, max_size=12), st.integers(0, 99))
def test_removed_sentences_are_found_though_all_begin_alike_and_the_others_are_reworded(removed, seed):
    rng = Random(seed)
    words = iter(rng.sample(range(10_000, 99_999), 300))
    alone = [f"A man in a {' '.join(str(next(words)) for _ in range(6))}." for _ in range(40)]
    reworded = [text.replace(text.split()[5], "other").replace(".", ", and") for text in alone]
    output = " ".join(text for text, gone in zip(reworded, removed, strict=False) if not gone)
    passage = DropDetector(alone).examine(*[alone[: len(removed)]] * 2, output)
    assert passage.dropped == removed and not any(passage.partly_lost)


def test_one_of_two_equal_sentences_is_dropped_and_chinese_works():
    alone = ["狗在公园里跑。", "狗在公园里跑。", "孩子读书。"]
    assert sorted(DropDetector(alone).examine(alone, alone, "狗在公园里跑，孩子读书。").dropped) == [
        False,
        False,
        True,
    ]


def test_an_item_that_was_put_back_does_not_make_its_sentence_count_as_kept():
    alone, output = ["A dog runs.", "Anna Schmidt sings."], "A dog runs Anna Schmidt."
    assert DropDetector(alone, ["Anna Schmidt"]).examine(alone, alone, output).dropped == [False, True]


def test_a_sentence_of_which_only_the_last_phrase_survives_is_partly_lost():
    alone = ["A dog runs fast.", "The old farmer sells two chairs at the market.", "We sing."]
    passage = DropDetector(alone).examine(alone, alone, "A dog runs fast at the market. We sing.")
    assert (passage.dropped, passage.partly_lost) == ([False] * 3, [False, True, False])


def test_a_word_that_the_detector_never_met_counts_as_rare():
    alone = ["A dog runs.", "Zebras yawn."]
    assert DropDetector(alone[:1]).examine(alone, alone, "A dog runs.").dropped == [False, True]
