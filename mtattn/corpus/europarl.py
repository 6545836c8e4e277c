"""Turn the ComTrans sample of Europarl into text as people write it.

The sample is tokenised, as in "c' est" and "tomorrow ' s". A model that learnt from that would not know a
typed sentence. Stored runs have a checksum of the result, so these rules must never change.
"""

import re

# The sample is in Latin-1, which has no œ. These words are not French without one.
_LOST_LIGATURE = r"\b((?:man)?(?=uvr)|v(?=ux\b)|c(?=urs?\b)|b?(?=ufs?\b)|n(?=uds?\b))"
_RULES = {
    "en": [(r" ' ?(s|t|d|m|ll|re|ve)\b| '(s)\b", r"'\1\2"), (r" ([;:?!%])", r"\1")],
    "fr": [
        (r"(?i)\b([cdjlmnst]|\w*qu|aujourd) ?' ", r"\1'"),
        (_LOST_LIGATURE, r"\1œ"),
    ],
}
_FOR_BOTH = [
    (r" \xad ", " - "),  # A soft hyphen stands for a dash.
    (r'" ([^"]*?) "', r'"\1"'),
    (r"(?<!\S)' (.*?) '(?!\w)", r"'\1'"),
    (r"s '(?!\w)", "s'"),
    (r" ([.,)\]])", r"\1"),
    (r"([(\[]) ", r"\1"),
    (r" / ", "/"),
]


def convert(sample: bytes) -> dict[str, list[str]]:
    """Return the sentences by language. A pair has three lines: English, French, and links between words.

    Parliament repeats its formulas hundreds of times, which would fill the test. So each is kept once.
    """
    lines = sample.decode("latin-1").split("\n")
    pairs: dict[str, str] = {}
    for english, french in zip(lines[0::3], lines[1::3], strict=False):
        pairs.setdefault(as_written(english, "en"), as_written(french, "fr"))
    return {"en": list(pairs), "fr": list(pairs.values())}


def as_written(tokenised: str, language: str) -> str:
    text = tokenised.strip()
    for pattern, replacement in [*_RULES[language], *_FOR_BOTH]:
        text = re.sub(pattern, replacement, text)
    return text
