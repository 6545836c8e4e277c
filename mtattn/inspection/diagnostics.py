"""Find out where in a sentence a model goes wrong, and which source word each target word looked at."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mtattn.text.languages import Language, Languages
from mtattn.text.pairs import Pair
from mtattn.text.tokenizers import UNKNOWN, Tokenizer, Tokenizers
from mtattn.toy.language import ToyLanguage
from mtattn.toy.sampler import Sentence

Links = set[tuple[int, int]]  # (i, j): source word i goes with target word j
PARTS = 10
_FOLDS = 5
_AT_ONCE = 2000  # pairs, so that the weights of a large file need not all be in memory


@dataclass(frozen=True)
class Diagnostics:
    """What the model does when it is fed the references. Only toy sentences have a true alignment."""

    accuracy_by_position: list[float | None]
    alignment_error: float | None
    diagonal_error: float | None
    blind_accuracy_by_position: list[float | None]  # of a model that cannot see the source


@dataclass(frozen=True)
class TeacherForced:
    """What a model did when it was fed a reference, token by token."""

    right: NDArray[np.bool_]  # (T,): whether it would have written that token itself; END is left out
    weights: NDArray[np.float32] | None  # (1, T + 1, S + 1): the heads' mean, with END on both sides


TeacherForce = Callable[[Sequence[Pair], bool], list[TeacherForced]]  # The flag asks for the weights too.


def diagnose(
    teacher_force: TeacherForce,
    tokenizer: Tokenizer,
    toy: ToyLanguage | None,
    pairs: Sequence[Pair],
    groups: Sequence[list[int]],
    is_joined: bool,
) -> list[Diagnostics]:
    """Diagnose each group of the pairs' rows. The last group is all of them. `tokenizer` is the target's."""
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


def _toy_sentences(toy: ToyLanguage | None, pairs: Sequence[Pair]) -> list[Sentence]:
    """Return the pairs with their true word alignment, if all of them are from the toy language's test
    part.
    """
    test = toy.test_sentences() if toy and toy.languages.source.has_spaces else []  # a token must be a word
    known = {Pair(sentence.source, sentence.target): sentence for sentence in test}
    return [known[pair] for pair in pairs] if all(pair in known for pair in pairs) else []


def _word_of_token(sentence: Sentence, tokenizer: Tokenizer) -> list[int | None]:
    """For each target token, return the number of its word, or None for punctuation.

    A Chinese word has several tokens.
    """
    words: list[int | None] = []
    count = 0
    for text, writer in sentence.target_words:
        words += [None if writer is None else count] * len(tokenizer.encode(text))
        count += writer is not None
    return words


def strongest_links(weights: NDArray[np.float32], word_of_token: Sequence[int | None]) -> Links:
    """Link each target word to the source word that its tokens and all heads weighed most.

    The weights are (N, T, S), and the last of the source's tokens is END, which is no word.
    """
    rows: dict[int, list[int]] = {}
    for token, word in enumerate(word_of_token):
        if word is not None:
            rows.setdefault(word, []).append(token)
    return {(int(weights[:, tokens, :-1].sum((0, 1)).argmax()), word) for word, tokens in rows.items()}


def diagonal_links(source_words: int, target_words: int) -> Links:
    """Link each target word to the source word that is equally far along its sentence.

    This guess needs no model.
    """
    return {(int((j + 0.5) * source_words / target_words), j) for j in range(target_words)}


def alignment_error_rate(found: Sequence[Links], gold: Sequence[Links]) -> float | None:
    """Return the alignment error rate: 1 - 2 |found ∩ gold| / (|found| + |gold|).

    This follows Och and Ney 2003, with every gold link counted as sure.
    """
    links = sum(map(len, [*found, *gold]))
    return 1 - 2 * sum(len(a & b) for a, b in zip(found, gold, strict=True)) / links if links else None


def accuracy_by_position(sentences: Sequence[NDArray[np.bool_]]) -> list[float | None]:
    """Return the share of right tokens in each tenth of the sentences.

    A token belongs to the tenth that holds its middle.
    """
    right, seen = np.zeros(PARTS), np.zeros(PARTS)
    for tokens in filter(len, sentences):
        parts = (2 * np.arange(len(tokens)) + 1) * PARTS // (2 * len(tokens))
        right += np.bincount(parts, tokens, PARTS)
        seen += np.bincount(parts, minlength=PARTS)
    return [float(hits / count) if count else None for hits, count in zip(right, seen, strict=True)]


def blind_guesses(references: Sequence[Sequence[int]]) -> list[NDArray[np.bool_]]:
    """Say which tokens a model that cannot see the source would get right.

    This is the control for accuracy by position.

    It guesses what most often followed the last two tokens, or else the last one, in other references.
    """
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
    teacher_force: TeacherForce, tokenizers: Tokenizers, languages: Languages, pairs: Sequence[Pair]
) -> Iterator[str]:
    """Yield each pair's word alignment, as in "0-0 1-2".

    Each target word is linked to the source word that its tokens weighed most.
    """
    for start in range(0, len(pairs), _AT_ONCE):
        some = pairs[start : start + _AT_ONCE]
        for pair, forced in zip(some, teacher_force(some, True), strict=True):
            assert forced.weights is not None
            source = _membership(pair.source, languages.source, tokenizers.source)
            target = _membership(pair.target, languages.target, tokenizers.target)
            scores = target.T @ forced.weights[0, :-1, :-1] @ source
            best = (scores > 0) & (scores >= scores.max(1, keepdims=True, initial=0))
            yield " ".join(f"{i}-{j}" for i, j in np.argwhere(best.T))


def _membership(text: str, language: Language, tokenizer: Tokenizer) -> NDArray[np.float64]:
    """Make a matrix (tokens, words) that is 1 where a token is part of a word.

    Without spaces, each character is a word.
    """
    words = [word for word in language.units(text) if word != " "]
    letters = [(letter, number) for number, word in enumerate(words) for letter in _plain(word)]
    ids, unknown = tokenizer.encode(tokenizer.without_unknown(text)), iter(tokenizer.unknown(text))
    member, unread = np.zeros((len(ids), len(words))), iter(letters)
    for row, (token, spelling) in enumerate(zip(ids, tokenizer.pieces(ids), strict=True)):
        for wanted in _plain(next(unknown, "") if token == UNKNOWN else spelling.strip()):
            # Letters that the model left out, such as a toy language's punctuation, are passed over.
            if found := next((each for each in unread if each[0] == wanted), None):
                member[row, found[1]] = 1
    return member


def _plain(text: str) -> str:
    return unicodedata.normalize("NFD", text.casefold())
