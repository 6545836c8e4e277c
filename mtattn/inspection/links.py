"""Word alignments from attention, in the usual form: "0-0 1-2" links source word 1 to target word 2."""

import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from mtattn.inspection.diagnostics import TeacherForce
from mtattn.text.languages import Language, Languages
from mtattn.text.pairs import Pair
from mtattn.text.tokenizers import UNKNOWN, Tokenizer, Tokenizers

_AT_ONCE = 2000  # pairs, so that the weights of a large file need not all be in memory


def word_links(
    teacher_force: TeacherForce, tokenizers: Tokenizers, languages: Languages, pairs: Sequence[Pair]
) -> Iterator[str]:
    """For each pair, every target word with the source word that its tokens and all heads weighed most."""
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
    """1 where a token is part of a word (tokens, words). Without spaces, each character is a word."""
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
