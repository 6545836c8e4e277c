"""The product's claim, in small: without attention BLEU falls with length, and with attention it holds."""

from random import Random

import pytest

import mtattn

NOUNS = {"dog": "Hund", "man": "Mann", "king": "König", "bird": "Vogel", "fox": "Fuchs", "wolf": "Wolf"}
ADJECTIVES = {"old": "alte", "big": "große", "red": "rote", "sad": "traurige", "wild": "wilde"}
VERBS = {"slept": "geschlafen", "sung": "gesungen", "waited": "gewartet", "eaten": "gegessen"}
TIMES = {"today": "heute", "here": "hier", "often": "oft", "there": "dort", "again": "wieder"}
MOST_CLAUSES = 5


def draw(rng, clauses):
    """Clauses of five words, in which the verb and the adverb change places."""
    sources, targets = [], []
    for _ in range(clauses):
        adjective, noun, verb, time = (rng.choice([*w]) for w in (ADJECTIVES, NOUNS, VERBS, TIMES))
        sources.append(f"{adjective} {noun} has {verb} {time}")
        targets.append(f"{ADJECTIVES[adjective]} {NOUNS[noun]} hat {TIMES[time]} {VERBS[verb]}")
    return " ".join(sources), " ".join(targets)


@pytest.fixture(scope="module")
def bleu_by_length(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("headline"), Random(0)
    test = [draw(rng, clauses) for clauses in (1, MOST_CLAUSES) for _ in range(40)]
    drawn = (draw(rng, rng.randint(1, MOST_CLAUSES)) for _ in range(4000))
    rows = [f"{source}\t{target}\n" for source, target in drawn if (source, target) not in test]
    (folder / "pairs.tsv").write_text("".join(rows), "utf-8")
    (folder / "small.yaml").write_text(
        "data: {source_lang: en, target_lang: de, train: pairs.tsv}\n"
        "model: {embedding_size: 24, encoder_size: 24, decoder_size: 48, attention_size: 24, dropout: 0}\n"
        "training: {max_steps: 600, batch_tokens: 300, learning_rate: 1e-2, checkpoint_every: 600}\n"
    )

    def measure(kind):
        run = mtattn.train(folder / "small.yaml", out=folder / kind, settings={"model.attention": kind})
        return [bucket["bleu"] for bucket in mtattn.evaluate(run, test, buckets=[5])["buckets"]]

    return measure


def test_without_attention_short_sentences_are_right_and_long_ones_are_lost(bleu_by_length):
    short, long = bleu_by_length("none")
    assert short > 90
    assert long < 60


def test_with_attention_long_sentences_hold(bleu_by_length):
    assert min(bleu_by_length("additive")) > 90
