from dataclasses import replace

import numpy as np
import pytest

import mtattn
from mtattn.runs.run import Run
from mtattn.toy.language import ToyLanguage
from mtattn.translators.run import RunTranslator


@pytest.mark.parametrize("toy", ["en-de", "en-zh"])
def test_attention_on_the_true_partners_is_scored_as_such(toy, tmp_path, monkeypatch):
    """The weights are built from the characters of the text, not from the product's own mapping."""
    settings = {"data.toy": toy, "data.toy_pairs": 2000, "training.max_steps": 1}
    run = Run.open(mtattn.train("toy", out=tmp_path / "run", settings=settings))
    tracer, pairs = RunTranslator.load(run), run.test_pairs()[:30]
    sentences, forced = ToyLanguage(toy, 1).test_sentences()[:30], tracer.teacher_force(pairs, True)
    hits = links = 0
    for sentence, each in zip(sentences, forced, strict=False):
        partner = {j: i for i, j in sentence.alignment}
        words = [word for word, writer in sentence.target_words if writer is not None]
        owners = [j for j, word in enumerate(words) for _ in word]
        weights, done = np.zeros_like(each.weights), 0
        tokens = tracer.tokenizers.target.pieces(tracer.tokenizers.target.encode(sentence.target))
        for row, token in enumerate(map(str.strip, tokens)):
            if token.isalnum():
                weights[0, row, partner.get(owners[done], 0)] = 1
                done += len(token)
        forced[sentences.index(sentence)] = replace(each, weights=weights)
        hits, links = hits + len(partner), links + len(words) + len(sentence.alignment)
    monkeypatch.setattr(tracer, "teacher_force", lambda *_: forced)
    (diagnosis,) = tracer.diagnose(pairs, [list(range(30))], False)
    assert diagnosis.alignment_error == pytest.approx(1 - 2 * hits / links)
    assert diagnosis.alignment_error < 0.2 < diagnosis.diagonal_error


def test_accuracy_by_position_shows_where_a_reference_departs_from_the_model(numbers_run):
    right, late_slip = ("one two three", "drei zwei eins"), ("one two three", "drei zwei neun")
    good, bad = (mtattn.evaluate(numbers_run, [pair], details=True) for pair in (right, late_slip))
    assert [share for share in good["accuracy_by_position"] if share is not None] == [1, 1, 1]
    assert [share for share in bad["accuracy_by_position"] if share is not None] == [1, 1, 0]
    assert good["alignment_error"] is good["diagonal_error"] is None
