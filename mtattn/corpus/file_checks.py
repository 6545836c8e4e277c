"""Look for faults of a whole file: a wrong encoding, tokenised text, swapped sides and shifted lines."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtattn.errors import counted
from mtattn.text.languages import CJK, CLEAR, Language, Languages, evidence_for
from mtattn.text.pairs import Ledger, Note, Pair, quoted_pair, sample
from mtattn.text.words import words

_MARKERS = "Scores of such text are too high. Give it as people write it"
# Each entry has a pattern, the fraction of the lines above which it causes a warning, and that warning.
_SIGNS = [
    (r"\S@@ ", 0.02, f'is cut into subwords with "@@". {_MARKERS}'),
    (r"▁\w", 0.5, f'is cut into subwords with "▁". {_MARKERS}'),
    (r"\w &apos;\w|\w [.,]$", 0.5, f"is tokenised, with spaces around its punctuation. {_MARKERS}"),
]
_LEAD_BYTE = re.compile(r"[Â-ï][^\0-~]|[\u4e00-\u9fff]{3}")  # as UTF-8 looks in a Western or Chinese encoding
_WINDOW, _FEWEST_PAIRS, _MOST_WINDOWS = 200, 50, 150
_SHIFTS = sorted(range(-10, 11), key=abs)
_CLEAR = 0.15  # a correlation, or an increase in one, that is too large to be chance
_UNRELATED = 0.05
_MOST_CHARACTERS = 500  # Only this many characters of each text are read.
Likeness = NDArray[np.float32]


def check_text(texts: Sequence[str], name: str) -> Iterator[Note]:
    texts = [*filter(None, sample(texts))]
    for pattern, share, cause in _SIGNS:
        found = [text for text in texts if re.search(pattern, text)]
        if len(found) > share * len(texts):
            yield Note(cause, f'{name} {cause}. For example: "{found[0][:100]}"')
            return


def check_encoding(texts: Sequence[str], name: str, encoding: str, option: str) -> Iterator[Note]:
    """Warn of UTF-8 that was read in another encoding, as "Ã©" is for "é"."""
    foreign = sample([text for text in sample(texts, 5000) if _LEAD_BYTE.search(text)])
    garbled = [(text, meant) for text in foreign if (meant := _as_utf_8(text, encoding))]
    if 2 * len(garbled) > len(foreign):
        remedy = "Get an undamaged copy" if encoding == "utf-8" else f"Remove {option}"
        text, meant = garbled[0]
        example = f'"{meant[:60]}" became "{text[:60]}"'
        yield Note("garbled", f"{name} looks like UTF-8 read in another encoding: {example}. {remedy}")


def _as_utf_8(text: str, encoding: str) -> str | None:
    try:
        return text.encode("windows-1252" if encoding == "utf-8" else encoding).decode()
    except UnicodeError:
        return None


def look_swapped(pairs: Sequence[Pair], languages: Languages) -> bool:
    sources, targets = zip(*sample(pairs), strict=True)
    source, target = languages.source, languages.target
    if not any(map(_is_in_right_script, (sources, targets), (source, target))):
        return all(map(_is_in_right_script, (sources, targets), (target, source)))
    leanings = [evidence_for(texts, source) - evidence_for(texts, target) for texts in (sources, targets)]
    return leanings[0] < -CLEAR and leanings[1] > CLEAR


def check_scripts(pairs: Sequence[Pair], name: str, languages: Languages) -> Iterator[Note]:
    sides = zip(*sample(pairs), strict=True)
    for side, texts, language in zip(Pair._fields, sides, (languages.source, languages.target), strict=True):
        if not _is_in_right_script(texts, language):
            problem = f'the {side} side does not look like "{language.tag}"'
            yield Note(problem, f"{name}: {problem}. Correct the two languages that you named")


def _is_in_right_script(texts: Sequence[str], language: Language) -> bool:
    """Tell whether the texts have Chinese or Japanese characters just if the language does."""
    letters = "".join(filter(str.isalpha, "".join(texts)))
    share = len(re.findall(f"[{CJK}]", letters)) / max(len(letters), 1)
    return share > 0.1 if language.tag in ("zh", "ja") and not language.has_spaces else share < 0.5


@dataclass(frozen=True)
class _Window:
    """For some consecutive pairs, how similar each source is to each other one, and likewise the targets."""

    sources: Likeness
    targets: Likeness
    has_sentences: bool  # Single words cannot be judged: the letters of "dog" do not predict those of "Hund".

    @classmethod
    def of(cls, pairs: Sequence[Pair]) -> "_Window":
        tables, has_sentences = [], True
        for side in zip(*pairs, strict=True):
            texts = [text[:_MOST_CHARACTERS].casefold() for text in side]
            split = [*map(words, texts)]
            mean = fmean(map(len, split))
            tables.append(_likeness(split if mean >= 2 else texts))
            has_sentences = has_sentences and mean >= 4
        return cls(tables[0], tables[1], has_sentences)

    def overlaid(self, shift: int) -> tuple[Likeness, Likeness]:
        """Crop the two matrices, so that source i lines up with target i + `shift`."""
        first, last = max(-shift, 0), len(self.sources) - max(shift, 0)
        ours, theirs = slice(first, last), slice(first + shift, last + shift)
        return self.sources[ours, ours], self.targets[theirs, theirs]

    def shift(self) -> int | None:
        """Estimate how many lines each translation stands below its source. None means that no shift fits."""
        scale = np.linalg.norm(self.sources) * np.linalg.norm(self.targets)
        if scale < 1e-3:  # no word is repeated, or all are
            return 0
        correlations = {shift: np.einsum("ij,ij", *self.overlaid(shift)) / scale for shift in _SHIFTS}
        best = max(correlations, key=correlations.__getitem__)
        if correlations[best] > max(correlations[0], 0) + _CLEAR:
            return best
        return None if self.has_sentences and correlations[0] < _UNRELATED else 0


def _likeness(texts: Sequence[Sequence[str]]) -> Likeness:
    """Return how similar each two texts are by the words that they share. A rare word counts for more."""
    numbers: dict[str, int] = {}
    rows = [[numbers.setdefault(word, len(numbers)) for word in text] for text in texts]
    vectors = np.zeros((len(texts), len(numbers)), np.float32)
    for row, columns in enumerate(rows):
        vectors[row, columns] = 1
    vectors = vectors[:, vectors.sum(0) > 1]
    vectors *= np.log(len(texts) / vectors.sum(0))
    # In a sorted file, neighbouring texts are similar even if the lines are shifted. So compare how each text
    # differs from the text before it.
    changes = np.diff(vectors, axis=0)
    changes /= np.linalg.norm(changes, axis=1, keepdims=True) + 1e-6
    return np.triu(changes @ changes.T, k=2)


class Misalignment(NamedTuple):
    start: int  # the approximate index of the first faulty pair
    shift: int | None  # how many lines each translation is below its source. None if it was not found nearby
    example: Pair


def check_parallel(ledger: Ledger) -> Iterator[Note]:
    if not (found := find_misalignment(ledger.kept)):
        return
    if shift := found.shift:
        way = "late" if shift > 0 else "early"
        problem = f"each translation stands {counted(abs(shift), 'line')} too {way}"
        remedy = "Look there for a line that only one side has"
    else:
        problem = "the two sides do not look like translations of each other"
        remedy = "Check that the files or columns belong together"
    start = [index for index in range(len(ledger.units)) if index not in ledger.reasons][found.start]
    text = f"{ledger.name}: from about {ledger.place(start)}, {problem}. {remedy}"
    yield Note("shifted" if shift else "unrelated", f"{text}. For example: {quoted_pair(found.example)}")


def find_misalignment(pairs: Sequence[Pair]) -> Misalignment | None:
    """Find where the targets stop being translations of the sources beside them, if they do.

    If two sources share a word, their translations tend to share one too. So the similarities of the sources
    correlate with those of the targets (Mantel 1967), unless the lines are shifted or unrelated.
    """
    if len(pairs) < _FEWEST_PAIRS:
        return None
    count = min(-(-len(pairs) // _WINDOW), _MOST_WINDOWS)
    starts = np.linspace(0, max(len(pairs) - _WINDOW, 0), count).astype(int).tolist()
    shifts = [_shift_at(pairs, start) for start in starts]
    wrong = [number for number, shift in enumerate(shifts) if shift != 0]
    if not wrong:
        return None
    # The window in which the fault begins has both right and wrong pairs, so it may show no clear shift.
    shift = next((shifts[number] for number in wrong[:2] if shifts[number]), None)
    start = _first_wrong(pairs, starts[max(wrong[0] - 1, 0)], starts[wrong[0]], shift)
    return Misalignment(start, shift, pairs[min(start + 10, len(pairs) - 1)])


def _shift_at(pairs: Sequence[Pair], start: int) -> int | None:
    return _Window.of(pairs[start : start + _WINDOW]).shift()


def _first_wrong(pairs: Sequence[Pair], good: int, bad: int, shift: int | None) -> int:
    """Estimate the first faulty pair, between the start of a `good` window and that of a `bad` one."""
    while bad - good > _WINDOW:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if _shift_at(pairs, middle) == 0 else (good, middle)
    window = _Window.of(pairs[good : bad + 2 * _WINDOW])
    # For each position: how well the lines before it match unshifted, and the lines after it match shifted.
    before = np.multiply(*window.overlaid(0)).sum(0).cumsum()
    if shift is None:
        return good + int((before >= 0.95 * before.max()).argmax()) if bad else 0
    after = np.multiply(*window.overlaid(shift)).sum(1)[::-1].cumsum()[::-1]
    # These sums grow with the square of the number of matching lines, so take their square roots.
    return good + int((np.sqrt(before[: len(after)].clip(0)) + np.sqrt(after.clip(0))).argmax())
