"""Mark the words in which a translation differs from its reference, using as few edits as possible.

An edit replaces, adds, leaves out or moves one word. In this module, `ours` is the translation's words, and
`theirs` is the reference's words.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from rapidfuzz import fuzz
from rapidfuzz.distance import Indel, Levenshtein

from mtattn.text.languages import CJK

_WORD = re.compile(rf"\s*(?:[{CJK}]|[^\s{CJK}.,;:!?\"()，。！？、；：]+|\S)")  # with the space before it
_LETTER = rf"[^\W_{CJK}]"  # of a script that puts spaces between words

Stretches = list[tuple[str, str]]  # pieces of a text, each as (label, text)
Matches = list[tuple[int, int]]  # (translation index, reference index) of each word that stays in order
Kinds = tuple[list[str], list[str]]  # a label for each word of the translation, and of the reference


@dataclass(frozen=True)
class Differences:
    translation: Stretches  # "equal", "moved", "added", or "wrong" for a word in the place of another
    reference: Stretches  # "equal", "missing", or "instead" for a word that was replaced

    @property
    def lacks_words(self) -> bool:
        return any(kind != "equal" for kind, _ in self.reference)


def differences(translation: str, reference: str) -> Differences:
    spaced = _WORD.findall(translation), _WORD.findall(reference)
    ours, theirs = ([word.strip() for word in side] for side in spaced)
    # If several alignments need equally few edits, choose the one whose matched words are closest together.
    alignments = sorted(_alignments(ours, theirs), key=lambda matches: sum(abs(i - j) for i, j in matches))
    kinds = min((_classify(ours, theirs, matches) for matches in alignments), key=_edits)
    return Differences(*map(_stretches, kinds, spaced))


def _alignments(ours: list[str], theirs: list[str]) -> Iterator[Matches]:
    """Yield four ways to match equal words between a translation (`ours`) and its reference (`theirs`).

    Each is a list of (translation index, reference index), with the words in the same order in both texts.
    Levenshtein distance matches best where words were replaced, and Indel distance (only insertions and
    deletions) where words were moved. When matches are equally good, each method prefers one end of the text,
    so each is run both forwards and backwards.
    """
    for distance, step in itertools.product((Levenshtein, Indel), (1, -1)):
        our_places, their_places = range(len(ours))[::step], range(len(theirs))[::step]
        blocks = distance.editops(ours[::step], theirs[::step]).as_matching_blocks()
        yield sorted((our_places[b.a + n], their_places[b.b + n]) for b in blocks for n in range(b.size))


def _classify(ours: list[str], theirs: list[str], matches: Matches) -> Kinds:
    """Label each word of a translation (`ours`) and of its reference (`theirs`) by how the two texts differ.

    A translation word is "equal", "moved", "wrong" or "added". A reference word is "equal", "instead" (it was
    replaced) or "missing". `matches` lists the positions of the equal words. If m translation words and n
    reference words lie between two matches, they take max(m, n) edits. A word that is unmatched in both texts
    counts as one move, unless that would take more edits.
    """
    edges = itertools.pairwise([(-1, -1), *matches, (len(ours), len(theirs))])
    gaps = [([*range(i + 1, k)], [*range(j + 1, m)]) for (i, j), (k, m) in edges]
    our_kinds, their_kinds = ["equal"] * len(ours), ["equal"] * len(theirs)
    while move := _best_move(ours, theirs, gaps):
        i, j = move
        our_kinds[i] = "moved"
        gaps = [([at for at in own if at != i], [at for at in other if at != j]) for own, other in gaps]
    for own, other in gaps:
        our_words, their_words = [ours[i] for i in own], [theirs[j] for j in other]
        for i, is_paired in zip(own, _likeliest(our_words, their_words), strict=True):
            our_kinds[i] = "wrong" if is_paired else "added"
        for j, is_paired in zip(other, _likeliest(their_words, our_words), strict=True):
            their_kinds[j] = "instead" if is_paired else "missing"
    return our_kinds, their_kinds


def _best_move(
    ours: list[str], theirs: list[str], gaps: list[tuple[list[int], list[int]]]
) -> tuple[int, int] | None:
    """Find the best word to mark as moved, and return its (translation index, reference index), or None.

    `ours` is the translation, `theirs` is the reference, and `gaps` has the indices of their unmatched words.
    The best move saves the most edits, and in a tie it is the shortest. A move that saves no edits is
    allowed, but a move that adds edits is not.
    """
    spare = defaultdict(list)  # unmatched reference word: its index, the edits a move saves, and its gap
    for own, other in gaps:
        for j in other:
            spare[theirs[j]].append((j, len(other) > len(own), other))
    moves = []
    for own, other in gaps:
        for i in own:
            for j, saves, its_gap in spare[ours[i]]:
                saved = 1 if its_gap is other else (len(own) > len(other)) + saves
                if saved:
                    moves.append((-saved, abs(i - j), i, j))
    return min(moves)[2:] if moves else None


def _likeliest(words: list[str], others: list[str]) -> list[bool]:
    """Mark which of `words` were probably written in the place of `others`, judging by their spelling.

    As many words are marked True as `others` has. For example, words ["cats", "the"] and others ["cat"] give
    [True, False].
    """
    likeness = [max((fuzz.ratio(word, other) for other in others), default=0) for word in words]
    chosen = set(sorted(range(len(words)), key=lambda place: -likeness[place])[: len(others)])
    return [place in chosen for place in range(len(words))]


def _edits(kinds: Kinds) -> int:
    ours, theirs = kinds
    return len(ours) - ours.count("equal") + theirs.count("missing")


def _stretches(kinds: list[str], words: list[str]) -> Stretches:
    groups = itertools.groupby(zip(kinds, words, strict=True), key=lambda marked: marked[0])
    return [(kind, "".join(word for _, word in group)) for kind, group in groups]


def marking(text: str, kinds: Mapping[str, str], as_words: bool = True) -> Stretches:
    """Cut `text` into (label, piece) pairs, giving each word or character in `kinds` its label from there.

    All other text gets the label "equal". For example, "a cat" with {"cat": "rare"} gives [("equal", "a "),
    ("rare", "cat")]. With `as_words`, only whole words are marked.
    """
    patterns = [re.escape(item) for item in sorted(kinds, key=len, reverse=True)]
    if as_words:  # "cat" must not be found in "catch". Chinese does not mark where words end.
        patterns = [
            rf"(?<!{_LETTER}){each}(?!{_LETTER})" if re.match(_LETTER, each) else each for each in patterns
        ]
    pieces = re.split(f"({'|'.join(patterns)})", text) if kinds else [text]
    return [(kinds[piece] if number % 2 else "equal", piece) for number, piece in enumerate(pieces) if piece]
