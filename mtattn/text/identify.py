"""Which language a text is in, as far as a small offline model can tell."""

from collections.abc import Sequence
from functools import lru_cache

from mtattn.text.languages import Language

_FEWEST_CHARACTERS, _MOST_CHARACTERS = 40, 10_000
CLEAR = 0.03  # a difference in evidence that is no accident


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


@lru_cache(maxsize=16)
def _scores(text: str) -> dict[str, float]:
    import py3langid  # it takes a second to load

    scores: dict[str, float] = {}
    for code, score in py3langid.rank(text):  # the best first
        scores.setdefault(Language.named(code).tag, float(score))
    return scores
