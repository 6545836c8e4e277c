"""Evidence for why a model scores as it does: where it errs, and whether it looks at the right words."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mtattn.analysis.trace import Tracer
from mtattn.metrics.alignment import alignment_error_rate, diagonal_links, strongest_links
from mtattn.metrics.positions import accuracy_by_position, blind_guesses
from mtattn.metrics.scores import Diagnostics
from mtattn.runs.run import Run
from mtattn.text.pairs import Pair
from mtattn.text.tokenizers import Tokenizer
from mtattn.toy.sampler import Sentence


def diagnose(
    run: Run, tracer: Tracer, pairs: Sequence[Pair], groups: Sequence[list[int]], is_joined: bool = False
) -> list[Diagnostics]:
    """One for each group of the pairs' rows. The last group is all of them."""
    sentences = _toy_sentences(run, pairs)
    forced = tracer.teacher_force(pairs, with_weights=bool(sentences))
    gold = [sentence.alignment for sentence in sentences]
    diagonal = [diagonal_links(*sentence.lengths) for sentence in sentences]
    found = [
        strongest_links(each.weights, _word_of_token(sentence, tracer.tokenizers.target))
        for each, sentence in zip(forced, sentences, strict=False)
        if each.weights is not None
    ]

    references = [tracer.tokenizers.target.encode(pair.target) for pair in pairs]
    blind: dict[int, NDArray[np.bool_]] = {}
    # Joined buckets repeat the same sentences. Counting over all of them, the control would know its test.
    pools = (groups[:-1] or groups) if is_joined else groups[-1:]
    for pool in pools:
        blind |= dict(zip(pool, blind_guesses([references[row] for row in pool]), strict=True))

    def diagnosis(rows: list[int]) -> Diagnostics:
        errors = (
            alignment_error_rate([links[row] for row in rows], [gold[row] for row in rows]) if links else None
            for links in (found, diagonal)
        )
        ours = accuracy_by_position([forced[row].right for row in rows])
        return Diagnostics(
            ours, next(errors), next(errors), accuracy_by_position([blind[row] for row in rows])
        )

    return [*map(diagnosis, groups)]


def _toy_sentences(run: Run, pairs: Sequence[Pair]) -> list[Sentence]:
    """The pairs with their true alignment, if they are all from the toy language's test part."""
    toy = run.toy_language()
    test = toy.test_sentences() if toy and toy.languages.source.has_spaces else []  # a token must be a word
    known = {Pair(sentence.source, sentence.target): sentence for sentence in test}
    return [known[pair] for pair in pairs] if all(pair in known for pair in pairs) else []


def _word_of_token(sentence: Sentence, tokenizer: Tokenizer) -> list[int | None]:
    """A Chinese word is several tokens, and a punctuation mark is no word."""
    words: list[int | None] = []
    count = 0
    for text, writer in sentence.target_words:
        words += [None if writer is None else count] * len(tokenizer.encode(text))
        count += writer is not None
    return words
