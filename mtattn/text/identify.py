"""Which language a text is in, as far as a small offline model can tell."""

from collections.abc import Sequence
from functools import lru_cache

from mtattn.text.languages import Language

_FEWEST_CHARACTERS, _MOST_CHARACTERS = 40, 10_000
CLEAR = 0.03  # a difference in evidence that is no accident
_LONGEST_SENTENCE = 300  # characters that are looked at
# A lead in log-probability, for each square root of the sentence's bytes. In clean text of eight
# languages, about one sentence in 1,000 gives another language this lead. Of captions in a wrong one, 98% do.
_CLEAR_LEAD = 4


def evidence_for(texts: Sequence[str], language: Language) -> float:
    """0 if this is the likeliest language. Otherwise its log-probability less the best, as a share of that.

    A related language gets about -0.15. A tag that the identifier lacks, such as "phones", gets -0.06.
    """
    text = " ".join(texts)[:_MOST_CHARACTERS]
    if len(text) < _FEWEST_CHARACTERS:
        return 0
    scores = _scores(text)
    best = max(scores.values())
    if language.tag not in scores:
        return -2 * CLEAR
    return (scores[language.tag] - best) / max(abs(best), 1)


def other_language(sentence: str, language: Language) -> str | None:
    """Return the language that one sentence is clearly in, if that is not the expected `language`."""
    import py3langid

    if not language.is_natural or (language.script and language.tag != "zh"):
        return None  # The identifier knows most languages only in their usual script.
    sentence = sentence[:_LONGEST_SENTENCE]
    code, best = py3langid.classify(sentence)
    if language.script == "latn" or _tag_of(code) in (language.tag, "zxx"):  # zxx means "no language".
        return None
    lead = best - _scores(sentence).get(language.tag, best)
    return _tag_of(code) if lead > _CLEAR_LEAD * len(sentence.encode()) ** 0.5 else None


@lru_cache(maxsize=256)
def _tag_of(code: str) -> str:
    return Language.named(code).tag


@lru_cache(maxsize=16)
def _scores(text: str) -> dict[str, float]:
    import py3langid  # it takes a second to load

    scores: dict[str, float] = {}
    for code, score in py3langid.rank(text):  # the best first
        scores.setdefault(_tag_of(code), float(score))
    return scores
