"""Warn of text that was read without fault, and is still not what the user thinks it is."""

import re
from collections.abc import Iterator, Sequence

from mtattn.text.identify import CLEAR, evidence_for
from mtattn.text.languages import CJK, Language, Languages
from mtattn.text.pairs import Note, Pair, sample

_MARKERS = "Scores of such text are too high. Give it as people write it"
# What shows a cause, in what share of the lines at least, and what to say of it.
_SIGNS = [
    (r"\S@@ ", 0.02, f'is cut into subwords with "@@". {_MARKERS}'),
    (r"▁\w", 0.5, f'is cut into subwords with "▁". {_MARKERS}'),
    (r"\w &apos;\w|\w [.,]$", 0.5, f"is tokenised, with spaces around its punctuation. {_MARKERS}"),
]
_LEAD_BYTE = re.compile(r"[Â-ï][^\0-~]|[\u4e00-\u9fff]{3}")  # as UTF-8 looks in a Western or Chinese encoding


def check_text(texts: Sequence[str], name: str) -> Iterator[Note]:
    texts = [*filter(None, sample(texts))]
    for pattern, share, cause in _SIGNS:
        found = [text for text in texts if re.search(pattern, text)]
        if len(found) > share * len(texts):
            yield Note(cause, f'{name} {cause}. For example: "{found[0][:100]}"')
            return


def check_encoding(texts: Sequence[str], name: str, encoding: str, option: str) -> Iterator[Note]:
    """Text in another encoding is hardly ever valid UTF-8 as well, if it goes beyond ASCII."""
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
    """Tell whether the sources are in the target's language, and the targets in the source's."""
    sources, targets = zip(*sample(pairs), strict=True)
    source, target = languages.source, languages.target
    if not any(map(_has_its_script, (sources, targets), (source, target))):
        return all(map(_has_its_script, (sources, targets), (target, source)))
    leanings = [evidence_for(texts, source) - evidence_for(texts, target) for texts in (sources, targets)]
    return leanings[0] < -CLEAR and leanings[1] > CLEAR


def check_scripts(pairs: Sequence[Pair], name: str, languages: Languages) -> Iterator[Note]:
    sides = zip(*sample(pairs), strict=True)
    for side, texts, language in zip(Pair._fields, sides, (languages.source, languages.target), strict=True):
        if not _has_its_script(texts, language):
            problem = f'the {side} side does not look like "{language.tag}"'
            yield Note(problem, f"{name}: {problem}. Correct the two languages that you named")


def _has_its_script(texts: Sequence[str], language: Language) -> bool:
    """Length and BLEU depend on whether a text is Chinese or Japanese."""
    letters = "".join(filter(str.isalpha, "".join(texts)))
    share = len(re.findall(f"[{CJK}]", letters)) / max(len(letters), 1)
    return share > 0.1 if language.tag in ("zh", "ja") and not language.has_spaces else share < 0.5
