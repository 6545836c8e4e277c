"""The notebook's data, scores and pictures. Nothing here is part of the model."""

import random
from dataclasses import replace

import torch
from torch.nn.utils.rnn import pad_sequence

from mtattn.evaluation.evaluate import EvalOptions, evaluate
from mtattn.evaluation.test_set import TestOptions, TestSet
from mtattn.inspection.maps import AttentionMap
from mtattn.render.result import Result, eval_json
from mtattn.text.tokenizers import END, PAD, ToyWords
from mtattn.toy.language import LONGEST_TRAINED, ToyLanguage
from mtattn.translators.base import LoadOptions
from mtattn.translators.outside import PythonFunction

TOKENS_IN_A_BATCH = 800


class Toy:
    """Sentence pairs of a toy language, "en-de" or "en-zh", and a vocabulary for each side."""

    def __init__(self, language, pairs=15_000, tests=400):
        corpus = ToyLanguage(language, seed=1).corpus(pairs)
        self.languages, self.pairs = (corpus.languages.source.tag, corpus.languages.target.tag), corpus.train
        self.tests = [pair for pair in corpus.test if len(pair.source.split()) <= LONGEST_TRAINED][:tests]
        self.source = ToyWords.learn((pair.source for pair in self.pairs), punctuation=False)
        self.target = ToyWords.learn((pair.target for pair in self.pairs), punctuation=True)

    def tokens(self, sentence):
        """Return a source sentence as a batch of one: its tokens (1, K) and its length (1,)."""
        tokens = [*self.source.encode(sentence), END]
        return torch.tensor([tokens]), torch.tensor([len(tokens)])

    def batches(self, steps):
        """Yield source (B, K), lengths (B,) and target (B, T). Short sentences are easier, so come first."""
        rng = random.Random(1)
        encoded = [(self.source.encode(source), self.target.encode(target)) for source, target in self.pairs]
        encoded.sort(key=lambda pair: len(pair[0]))
        # Each token, not each sentence, is equally likely to be drawn.
        tokens = [number for number, (source, _) in enumerate(encoded) for _ in source]
        for step in range(1, steps + 1):
            last = tokens[int(rng.random() * len(tokens) * min(1, 2 * step / steps))]
            size = TOKENS_IN_A_BATCH // (len(encoded[last][0]) + 1)
            source, target = (
                pad_sequence([torch.tensor([*ids, END]) for ids in side], batch_first=True)
                for side in zip(*encoded[max(0, last - size) : last + 1], strict=True)
            )
            yield source, (source != PAD).sum(1), target

    def scores(self, **models):
        """Show the BLEU of each named model by sentence length, on sentences that training never had."""

        def translator(model):
            def translate(sentences):
                return [self.target.decode(model.translate(*self.tokens(each))[0]) for each in sentences]

            return PythonFunction(translate, LoadOptions(languages=self.languages))

        systems = [(name, translator(model)) for name, model in models.items()]
        test = TestSet.from_options(
            [systems[0][1].profile], TestOptions(pairs=self.tests, edges=[10, 20, 30, 40])
        )
        comparison = evaluate(systems, replace(test, is_toy=True), EvalOptions())
        return Result(eval_json(comparison), comparison)

    def map(self, model, sentence):
        """Show where a model looks while it translates a sentence."""
        if unknown := self.source.unknown(sentence):
            print("The model never saw these words. 模型没见过这些词：", *unknown)
        source, lengths = self.tokens(sentence)
        written, weights = model.translate(source, lengths)
        columns, rows = self.source.pieces(source[0].tolist()), self.target.pieces([*written, END])
        weights = torch.cat(weights, dim=2)[0].numpy()  # (N, T, K)
        found = AttentionMap(
            sentence, self.target.decode(written), columns, rows[: weights.shape[1]], weights
        )
        return Result(found.to_json(), found)
