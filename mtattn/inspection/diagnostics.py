"""Find out where in a sentence a model goes wrong, and which source word each target word looked at."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mtattn.inspection.maps import membership
from mtattn.text.languages import Language, Languages
from mtattn.text.pairs import Pair
from mtattn.text.tokenizers import Tokenizer
from mtattn.toy.language import ToyLanguage
from mtattn.toy.sampler import Sentence

Links = set[tuple[int, int]]  # (i, j): source word i goes with target word j
Pieces = tuple[list[str], list[str]]  # the texts of the tokens of a source and of its target
PARTS = 10
_FOLDS = 5
_AT_ONCE = 2000  # pairs, so that the weights of a large file need not all be in memory


@dataclass(frozen=True)
class Diagnostics:
    accuracy_by_position: list[float | None]
    alignment_error: float | None
    diagonal_error: float | None
    blind_accuracy_by_position: list[float | None]  # of a model that cannot see the source


@dataclass(frozen=True)
class TeacherForced:
    right: NDArray[np.bool_]  # (T,): whether it would have written that token itself; END is left out
    weights: NDArray[np.float32] | None  # (1, T + 1, S + 1): the heads' mean, with END in target and source


TeacherForce = Callable[[Sequence[Pair], bool], list[TeacherForced]]  # The flag asks for the weights too.


def diagnose(
    teacher_force: TeacherForce,
    tokenizer: Tokenizer,
    toy: ToyLanguage | None,
    pairs: Sequence[Pair],
    groups: Sequence[list[int]],
    is_joined: bool,
) -> list[Diagnostics]:
    """Measure next-token accuracy and alignment error on each group of pairs. The last group has them all."""
    sentences = _toy_sentences(toy, pairs)
    forced = teacher_force(pairs, bool(sentences))
    gold = [sentence.alignment for sentence in sentences]
    diagonal = [diagonal_links(*sentence.lengths) for sentence in sentences]
    found = [
        strongest_links(each.weights, _word_of_token(sentence, tokenizer))
        for each, sentence in zip(forced, sentences, strict=False)
        if each.weights is not None
    ]

    references = [tokenizer.encode(pair.target) for pair in pairs]
    blind: dict[int, NDArray[np.bool_]] = {}
    # Groups of joined sentences repeat the same sentences. So the baseline learns within each group, since
    # across groups it would see the very sentences that it must guess.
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


def _toy_sentences(toy: ToyLanguage | None, pairs: Sequence[Pair]) -> list[Sentence]:
    """Look up the pairs in the toy test, which knows their true alignment. Return [] if one is not there."""
    test = toy.test_sentences() if toy and toy.languages.source.has_spaces else []  # a token must be a word
    known = {Pair(sentence.source, sentence.target): sentence for sentence in test}
    return [known[pair] for pair in pairs] if all(pair in known for pair in pairs) else []


def _word_of_token(sentence: Sentence, tokenizer: Tokenizer) -> list[int | None]:
    """Return the index of each target token's word, or None for punctuation."""
    words: list[int | None] = []
    count = 0
    for text, writer in sentence.target_words:
        words += [None if writer is None else count] * len(tokenizer.encode(text))
        count += writer is not None
    return words


def strongest_links(weights: NDArray[np.float32], word_of_token: Sequence[int | None]) -> Links:
    """Link each target word to the source word that got the most weight from its tokens and all heads."""
    rows: dict[int, list[int]] = {}
    for token, word in enumerate(word_of_token):
        if word is not None:
            rows.setdefault(word, []).append(token)
    return {(int(weights[:, tokens, :-1].sum((0, 1)).argmax()), word) for word, tokens in rows.items()}


def diagonal_links(source_words: int, target_words: int) -> Links:
    """Link each target word to the source word at the same relative position. This is a control."""
    return {(int((j + 0.5) * source_words / target_words), j) for j in range(target_words)}


def alignment_error_rate(found: Sequence[Links], gold: Sequence[Links]) -> float | None:
    """Return 1 - 2 |found ∩ gold| / (|found| + |gold|), as in Och and Ney 2003 with only sure links."""
    links = sum(map(len, [*found, *gold]))
    return 1 - 2 * sum(len(a & b) for a, b in zip(found, gold, strict=True)) / links if links else None


def accuracy_by_position(sentences: Sequence[NDArray[np.bool_]]) -> list[float | None]:
    """Return the share of right tokens in each tenth of the sentences."""
    right, seen = np.zeros(PARTS), np.zeros(PARTS)
    for tokens in filter(len, sentences):
        parts = (2 * np.arange(len(tokens)) + 1) * PARTS // (2 * len(tokens))
        right += np.bincount(parts, tokens, PARTS)
        seen += np.bincount(parts, minlength=PARTS)
    return [float(hits / count) if count else None for hits, count in zip(right, seen, strict=True)]


def blind_guesses(references: Sequence[Sequence[int]]) -> list[NDArray[np.bool_]]:
    """Mark the tokens that can be guessed without the source, from what followed the last two elsewhere."""
    histories = [[*zip([-1, -1, *tokens], [-1, *tokens], tokens, strict=False)] for tokens in references]
    right = [np.zeros(0, bool)] * len(references)
    for fold in range(_FOLDS):
        followers: dict[tuple[int, ...], Counter[int]] = defaultdict(Counter)
        others = Counter(each for row, own in enumerate(histories) if row % _FOLDS != fold for each in own)
        for (a, b, token), count in others.items():
            for before in ((a, b), (b,), ()):
                followers[before][token] += count
        best = {before: max(counts, key=counts.__getitem__) for before, counts in followers.items()}
        for row in range(fold, len(references), _FOLDS):
            guesses = [best.get((a, b), best.get((b,), best.get(()))) == c for a, b, c in histories[row]]
            right[row] = np.array(guesses, bool)
    return right


def word_links(
    teacher_force: TeacherForce,
    pieces_of: Callable[[Pair], Pieces],
    languages: Languages,
    pairs: Sequence[Pair],
) -> Iterator[str]:
    """Yield each pair's alignment, such as "0-0 1-2", by the strongest weights of each target word."""
    for start in range(0, len(pairs), _AT_ONCE):
        some = pairs[start : start + _AT_ONCE]
        for pair, forced in zip(some, teacher_force(some, True), strict=True):
            assert forced.weights is not None
            words = [_words(pair.source, languages.source), _words(pair.target, languages.target)]
            source, target = map(membership, pieces_of(pair), (each.tolist() for each in words))
            scores = target.T @ forced.weights[0, :-1, :-1] @ source
            # "Anna Schmidt" is one token, so its words have equal scores. Each is then linked to itself.
            scores *= 1 + 1e-9 * np.equal.outer(words[1], words[0])
            best = (scores > 0) & (scores >= scores.max(1, keepdims=True, initial=0))
            yield " ".join(f"{i}-{j}" for i, j in np.argwhere(best.T))


def _words(text: str, language: Language) -> NDArray[np.object_]:
    return np.array([word for word in language.units(text) if word != " "], object)
