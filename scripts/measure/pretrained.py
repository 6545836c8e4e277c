"""Measure the detector of dropped sentences, and a pretrained model's speed, on t5-small and Multi30k.

The outputs with known removals are not made of the translations that the detector looks for. They are drawn
at random from the model, so most are worded otherwise, and they are run together with commas, as it does.
"""

import argparse
import time
from random import Random
from statistics import fmean

import transformers

from mtattn.config.loading import load_config
from mtattn.corpus.parts import load_corpus
from mtattn.evaluation import dropped
from mtattn.evaluation.dropped import KEPT_SHARE, DropDetector, weigh
from mtattn.translators.base import Decoding, LoadOptions, Sampling
from mtattn.translators.pretrained import open_pretrained

MODEL, PREFIX = "google-t5/t5-small", "translate English to German: "
CAPTIONS, GROUP, BATCH = 320, 8, 32


def measure(captions: list[str], thresholds: list[float]) -> None:
    translator = open_pretrained(f"hf:{MODEL}", LoadOptions(prefix=PREFIX)).quiet()
    alone = translator.translate(captions)
    drawn = translator.rank(captions, Decoding(sampling=Sampling(seed=0, temperature=0.7)))
    known = [(own, ranked[0].text) for own, ranked in zip(alone, drawn, strict=True)]
    detector, rng = DropDetector(alone), Random(0)
    cases = []
    for share in (0.1, 0.3, 0.6):
        for start in range(0, len(known), GROUP):
            group = known[start : start + GROUP]
            removed = [rng.random() < share for _ in group]
            output = ", ".join(
                text.rstrip(".") for (_, text), gone in zip(group, removed, strict=True) if not gone
            )
            cases.append(([own for own, _ in group], output, removed))
    truth = [gone for _, _, removed in cases for gone in removed]
    reworded = sum(own != joined for own, joined in known) / len(known)
    print(f"{len(known)} sentences, {reworded:.0%} reworded, {sum(truth)} removals")
    for threshold in thresholds:
        dropped.KEPT_SHARE = threshold
        passages = [detector.examine(own, own, output) for own, output, _ in cases]
        found = [gone for passage in passages for gone in passage.dropped]
        hits, partly = sum(map(min, found, truth)), sum(sum(passage.partly_lost) for passage in passages)
        print(f"{threshold}: precision {hits / sum(found):.1%}, recall {hits / sum(truth):.1%}")
        print(f"{partly} of the {len(truth):,} sentences are taken for partly lost, though none is")


def weigh_dropped(captions: list[str]) -> None:
    """Compare the attention on dropped and on kept sentences, in the inputs of four that have both."""
    translator = open_pretrained(f"hf:{MODEL}", LoadOptions(prefix=PREFIX)).quiet()
    alone = translator.translate(captions)
    detector, weights = DropDetector(alone), []
    for start in range(0, len(captions), 4):
        attention = translator.attention_map(" ".join(captions[start : start + 4]))
        passage = detector.examine(
            captions[start : start + 4], alone[start : start + 4], attention.translation
        )
        dropped, kept = weigh(attention, passage)
        if dropped is not None and kept is not None:
            weights.append((dropped, kept))
    on_dropped, on_kept = (fmean(each) for each in zip(*weights, strict=True))
    less = sum(dropped < kept for dropped, kept in weights)
    print(f"weight for each token: {on_dropped:.2f} if dropped, {on_kept:.2f} if kept")
    print(f"the dropped sentences get less in {less} of {len(weights)} inputs")


def race(captions: list[str]) -> None:
    translator = open_pretrained(f"hf:{MODEL}", LoadOptions(prefix=PREFIX)).quiet()
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(MODEL)
    started, theirs = time.perf_counter(), []
    for start in range(0, len(captions), BATCH):
        texts = [PREFIX + caption for caption in captions[start : start + BATCH]]
        outputs = model.generate(**tokenizer(texts, padding=True, return_tensors="pt"), max_new_tokens=200)
        theirs += tokenizer.batch_decode(outputs, skip_special_tokens=True)
    halfway = time.perf_counter()
    ours = translator.translate(captions)
    ratio = (halfway - started) / (time.perf_counter() - halfway)
    same = sum(
        one.replace("<unk>", "").split() == other.split() for one, other in zip(ours, theirs, strict=True)
    )
    print(f"{ratio:.2f} times as fast as a loop over generate; {same} of {len(ours)} translations are equal")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tune", action="store_true", help="try several thresholds on the dev captions")
    corpus = load_corpus(load_config("benchmark").data)
    if parser.parse_args().tune:
        measure([pair.target for pair in corpus.dev[:CAPTIONS]], [0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5])
    else:
        measure([pair.target for pair in corpus.test[:CAPTIONS]], [KEPT_SHARE])
        weigh_dropped([pair.target for pair in corpus.test[:CAPTIONS]])
        race([pair.target for pair in corpus.test[:CAPTIONS]])
