from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU

from mtattn.metrics.bleu import Estimate, bleu, count_ngrams, estimate

sentence = st.lists(st.sampled_from(["a", "b", "c,", "猫狗", "d."]), max_size=9).map(" ".join)


def noisy(references, share, seed):
    rng = Random(seed)
    return [" ".join("x" if rng.random() < share else word for word in text.split()) for text in references]


@pytest.fixture(scope="module")
def references():
    rng = Random(0)
    return [" ".join(rng.choices("abcdefgh", k=rng.randint(5, 15))) for _ in range(200)]


@given(
    st.lists(st.tuples(sentence, sentence), min_size=1, max_size=6), st.sampled_from(["13a", "zh", "char"])
)
def test_summed_counts_give_sacrebleus_corpus_score(pairs, tokenizer):
    hypotheses, references = zip(*pairs, strict=True)
    expected = BLEU(tokenize=tokenizer).corpus_score(hypotheses, [references]).score
    assert bleu(count_ngrams(hypotheses, references, tokenizer)) == pytest.approx(expected)


def test_the_interval_agrees_with_sacrebleus_own_bootstrap(references):
    hypotheses = noisy(references, 0.2, seed=1)
    theirs = BLEU().corpus_score(hypotheses, [references], n_bootstrap=1000)
    ours = estimate([count_ngrams(hypotheses, references, "13a")])
    assert ours.low < ours.value < ours.high
    assert (ours.high - ours.low) / 2 == pytest.approx(theirs._ci, rel=0.15)


def test_a_difference_is_paired(references):
    hypotheses = noisy(references, 0.2, seed=1)
    counts, better = (
        count_ngrams(h, references, "13a") for h in (hypotheses, references[:8] + hypotheses[8:])
    )
    assert estimate([counts], [counts]) == Estimate(0, 0, 0)
    gain = estimate([better], [counts])
    assert gain.value == pytest.approx(bleu(better) - bleu(counts))
    assert gain.low > 0  # though the two systems' own intervals overlap:
    assert estimate([better]).low < estimate([counts]).high


def test_too_little_text_has_no_score_but_bad_output_scores_zero():
    assert estimate([count_ngrams([], [], "13a")]) is None
    assert estimate([count_ngrams(["Go ."], ["Go ."], "13a")]) is None
    assert estimate([count_ngrams([""], ["a b c d"], "13a")]).value == 0
