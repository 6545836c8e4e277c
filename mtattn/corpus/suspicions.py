"""Warn of text that was read without fault, and is still not what the user thinks it is."""

import logging
import re
from collections.abc import Sequence

from mtattn.text.identify import CLEAR, evidence_for
from mtattn.text.languages import CJK, Language, Languages
from mtattn.text.pairs import Pair, sample

log = logging.getLogger(__name__)

_MARKERS = "Scores of such text are too high. Give it as people write it"
# What shows a cause, in what share of the lines at least, and what to say of it.
_SIGNS = [
    (r"\S@@ ", 0.02, f'is cut into subwords with "@@". {_MARKERS}'),
    (r"▁\w", 0.5, f'is cut into subwords with "▁". {_MARKERS}'),
    (r" &(apos|quot);|\w [.,]$", 0.5, f"is tokenised, with spaces around its punctuation. {_MARKERS}"),
]
_LEAD_BYTE = re.compile(r"[Â-ï][^\0-~]|[\u4e00-\u9fff]{3}")  # as UTF-8 looks in a Western or Chinese encoding


def check_text(texts: Sequence[str], name: str) -> None:
    texts = [*filter(None, sample(texts))]
    for pattern, share, cause in _SIGNS:
        found = [text for text in texts if re.search(pattern, text)]
        if len(found) > share * len(texts):
            log.warning(f'{name} {cause}. For example: "{found[0][:100]}"')
            return


def check_encoding(texts: Sequence[str], name: str, encoding: str, option: str) -> None:
    """Text in another encoding is hardly ever valid UTF-8 as well, if it goes beyond ASCII."""
    foreign = sample([text for text in sample(texts, 5000) if _LEAD_BYTE.search(text)])
    garbled = [(text, meant) for text in foreign if (meant := _as_utf_8(text, encoding))]
    if 2 * len(garbled) > len(foreign):
        remedy = "Get an undamaged copy" if encoding == "utf-8" else f"Remove {option}"
        text, meant = garbled[0]
        log.warning(
            f'{name} looks like UTF-8 read in another encoding: "{meant[:60]}" became "{text[:60]}". {remedy}'
        )


def _as_utf_8(text: str, encoding: str) -> str | None:
    try:
        return text.encode("windows-1252" if encoding == "utf-8" else encoding).decode()
    except UnicodeError:
        return None


def check_sides(pairs: Sequence[Pair], name: str, languages: Languages, swap: str) -> None:
    """`swap` tells the user how to exchange the sides."""
    sides = list(zip(*sample(pairs), strict=True))
    source, target = languages.source, languages.target
    if sides[0] == sides[1] and source != target:
        log.warning(f"{name}: both sides are the same text, so a model would learn to copy. Check the files")
        return
    leanings = [evidence_for(texts, source) - evidence_for(texts, target) for texts in sides]
    if leanings[0] < -CLEAR and leanings[1] > CLEAR:
        log.warning(
            f'{name}: the sides look swapped. The source looks like "{target.tag}" and the target like '
            f'"{source.tag}", but the task is {source.tag} to {target.tag}. {swap}'
        )
        return
    for side, texts, language in zip(("source", "target"), sides, (source, target), strict=True):
        if not _has_its_script("".join(texts), language):
            log.warning(
                f'{name}: the {side} side does not look like "{language.tag}". '
                "Check the language tags, and the order of the columns or files."
            )


def _has_its_script(text: str, language: Language) -> bool:
    """Length and BLEU depend on whether a text is Chinese or Japanese."""
    letters = "".join(filter(str.isalpha, text))
    share = len(re.findall(f"[{CJK}]", letters)) / max(len(letters), 1)
    return share > 0.1 if language.tag in ("zh", "ja") else share < 0.5
