from random import Random

import jiwer
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU, CHRF, TER

from mtattn.evaluation import bootstrap
from mtattn.evaluation.bootstrap import resample
from mtattn.evaluation.metrics import Bleu, CharacterErrorRate, Chrf, ExactMatch, Ter, WordErrorRate

sentence = st.lists(st.sampled_from(["a", "b", "c,", "猫狗", "d."]), max_size=9).map(" ".join)


def tally(hypotheses, references, tokenizer="13a"):
    return Bleu(tokenizer).tally(hypotheses, [[each] for each in references])


def estimate(tallies, baselines=()):
    return bootstrap.estimate([*map(resample, tallies)], [*map(resample, baselines)])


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
    assert tally(hypotheses, references, tokenizer).score == pytest.approx(expected)


def test_the_interval_agrees_with_sacrebleus_own_bootstrap(references):
    hypotheses = noisy(references, 0.2, seed=1)
    theirs = BLEU().corpus_score(hypotheses, [references], n_bootstrap=1000)
    ours = estimate([tally(hypotheses, references)])
    assert ours.low < ours.value < ours.high
    assert (ours.high - ours.low) / 2 == pytest.approx(theirs._ci, rel=0.15)


def test_a_difference_is_paired(references):
    hypotheses = noisy(references, 0.2, seed=1)
    counts, better = (tally(h, references) for h in (hypotheses, references[:8] + hypotheses[8:]))
    assert estimate([counts], [counts]) == bootstrap.Estimate(0, p=1)
    gain = estimate([better], [counts])
    assert gain.value == pytest.approx(better.score - counts.score)
    assert gain.low > 0  # though the two systems' own intervals overlap:
    assert estimate([better]).low < estimate([counts]).high


def test_too_little_text_has_no_score_but_bad_output_scores_zero():
    found = bootstrap.Measurement(tally(["Go .", ""], ["Go .", "a b c d"]), [[], [0], [1]])
    assert found.values == [None, None, 0]


@given(st.lists(st.tuples(sentence, st.lists(sentence.filter(bool), min_size=1, max_size=3)), min_size=1))
def test_any_number_of_references_scores_as_in_sacrebleu(rows):
    hypotheses, references = zip(*rows, strict=True)
    streams = [[(*each, None, None)[n] for each in references] for n in range(max(map(len, references)))]
    for ours, theirs in ((Bleu(), BLEU()), (Chrf(), CHRF()), (Ter(), TER())):
        expected = theirs.corpus_score(hypotheses, streams).score
        assert ours.tally(hypotheses, references).score == pytest.approx(expected)


@given(st.lists(st.tuples(sentence, sentence.filter(bool)), min_size=1, max_size=6))
def test_error_rates_equal_jiwers(pairs):
    hypotheses, references = map(list, zip(*pairs, strict=True))
    for ours, theirs in ((CharacterErrorRate(), jiwer.cer), (WordErrorRate(), jiwer.wer)):
        score = ours.tally(hypotheses, [[each] for each in references]).score
        assert score == pytest.approx(100 * theirs(references, hypotheses))


def test_ter_counts_chinese_by_characters():
    assert Ter("zh").tally(["我有一只猫"], [["我有一只狗"]]).score == 20


@pytest.mark.parametrize("right", ["わたしはねこがすきだ", "แมวนอนบนรถ"])
def test_ter_counts_kana_and_thai_by_characters(right):
    assert Ter("char").tally([right[:-1] + right[0]], [[right]]).score == 10


def test_an_exact_match_is_one_with_any_reference():
    references = [["a", "b"], ["c"], ["D"], ["e"]]
    assert ExactMatch().tally(["b", "c ", "d", ""], references).score == 50
    assert ExactMatch(lowercase=True).tally(["b", "c ", "d", ""], references).score == 75


def test_direction_marks_do_not_count_but_the_persian_non_joiner_does():
    plain = "ذهب الولد إلى المدرسة صباحا"
    assert tally([plain], [f"\u202b{plain.replace(' ', chr(0x200F) + ' ')}\u202c"]).score == pytest.approx(
        100
    )
    assert ExactMatch().tally(["میروم"], [["می\u200cروم"]]).score == 0
