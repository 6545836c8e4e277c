"""What a run remembers of its training text, so that typed text can be made to look like it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import regex

from mtattn.text.items import find_letters, is_unspaced
from mtattn.text.languages import Languages
from mtattn.text.pairs import Pair, sample

_NEARLY_ALWAYS, _OFTEN = 0.9, 0.005  # shares of the sentences
_UNUSUAL = 0.05  # A spelling is unusual if it is less frequent than this share of the commonest one.
FINAL_STOP = regex.compile(r"(?r)([\p{Sentence_Terminal}…])[\"'”“’«»」』)）\]]*$")


@dataclass(frozen=True)
class Lexicon:
    words: list[str] = field(default_factory=list)  # the sources' usual spellings, the commonest first
    has_all_words: bool = False  # If not, the tokeniser must tell which words the model knows.
    dictionary: dict[str, str] = field(default_factory=dict)  # a translation for words in lower case
    placeholders: str = ""  # those that occurred in training
    source_stops: str = ""  # the usual final stops, the commonest first, if nearly every sentence has one
    target_stops: str = ""
    starts_with_capital: bool = False
    has_brackets: bool = False  # They were frequent enough for the model to learn them.

    @classmethod
    def of_sentences(cls, pairs: Sequence[Pair]) -> "Lexicon":
        """Return a lexicon that has no words, and only knows how the sentences begin and end."""
        sources, targets = zip(*sample(pairs, 5000), strict=True)
        capitals = sum(not source[:1].islower() for source in sources)
        return cls(
            source_stops=_usual_stops(sources),
            target_stops=_usual_stops(targets),
            starts_with_capital=capitals >= _NEARLY_ALWAYS * len(sources),
            has_brackets=sum("(" in source or "（" in source for source in sources) >= _OFTEN * len(sources),
        )

    def after(self, parent: "Lexicon") -> "Lexicon":
        """Return the lexicon of a model that first learnt the `parent`'s text, and then this one's."""
        return replace(
            self,
            words=[*dict.fromkeys(parent.words + self.words)],
            has_all_words=parent.has_all_words,
            dictionary=self.dictionary | parent.dictionary,
            placeholders="".join(sorted({*parent.placeholders, *self.placeholders})),
        )

    @cached_property
    def spellings(self) -> dict[str, list[str]]:
        """Return the usual spellings of each word, such as "essen": ["Essen", "essen"]."""
        found = defaultdict(list)
        for word in self.words:
            found[word.casefold()].append(word)
        return dict(found)


def has_lexicon(languages: Languages) -> bool:
    """Tell whether a task translates. Others, such as correcting typos, get their input as it is."""
    return languages.are_natural and languages.source.name != languages.target.name


def usual_spellings(texts: Iterable[str]) -> Counter[str]:
    """Count the words of the texts, leaving out spellings such as "MAN" or "Man" where "man" is usual."""
    first: Counter[str] = Counter()
    later: Counter[str] = Counter()
    for words in filter(None, map(find_letters, texts)):
        first[words[0]] += 1
        later.update(words[1:])
    # The first word of a sentence always has a capital, so it counts only if the word occurs nowhere else.
    most: dict[str, int] = {}
    for word, count in later.most_common():
        most.setdefault(word.casefold(), count)
    usual = {word: count for word, count in later.items() if count >= _UNUSUAL * most[word.casefold()]}
    usual |= {word: count for word, count in first.items() if word.casefold() not in most}
    return Counter({word: count for word, count in usual.items() if not is_unspaced(word)})


def _usual_stops(texts: Sequence[str]) -> str:
    stops = Counter(found[1] for found in map(FINAL_STOP.search, texts) if found)
    usual = "".join(stop for stop, count in stops.most_common() if count >= _OFTEN * len(texts))
    return usual if stops.total() >= _NEARLY_ALWAYS * len(texts) else ""
