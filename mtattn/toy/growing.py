"""Make a sentence longer, or mend it, in a way that its grammar allows and that training therefore had."""

from collections import Counter
from collections.abc import Sequence
from random import Random

from rapidfuzz import fuzz

from mtattn.toy.grammar import Grammar, Rule
from mtattn.toy.parser import parse, words_of
from mtattn.toy.sampler import Sampler

_TRIES = 4
_LONGEST_PART = 12  # words
_MOST_WORDS_PARSED = 3000  # in the search for a near sentence


def continued(grammar: Grammar, sampler: Sampler, source: str, rng: Random) -> str | None:
    """Where the sentence ends, swap a rule for one that starts alike and goes on."""
    options, odds = [], []
    for reading in parse(grammar, source)[:1]:
        for symbol, rule in reading.ending:
            done = _spelt_out(rule)
            for other in grammar.rules[symbol]:
                if len(other.reading_order) > len(done) and _spelt_out(other)[: len(done)] == done:
                    options.append((other, len(done)))
                    odds.append(other.weight / rule.weight)
    chosen = rng.choices(options, odds, k=_TRIES) if options else []
    endings = [_rest_of(rule, steps_done, sampler, rng) for rule, steps_done in chosen]
    used = set(source.lower().split())

    def share_repeated(ending: str) -> float:
        """In training, a sentence seldom has a word twice."""
        return sum(word in used for word in ending.split()) / len(ending.split())

    for ending in sorted(filter(None, endings), key=share_repeated):
        if readings := parse(grammar, f"{source} {ending}"):
            return readings[0].sentence.source
    return None


def nearest(grammar: Grammar, source: str, examples: Sequence[str]) -> str:
    """Try changing one word or cutting off the end, the smallest change first. Or take the likest example."""
    words, known = words_of(source), Counter(word for example in examples for word in words_of(example))
    vocabulary = [word for word, _ in known.most_common()]
    unknown = [place for place, word in enumerate(words) if word not in known]
    changes = [  # how alike the result is, where the change is, and what stands there afterwards
        (fuzz.ratio(words[place], new), place, [new, *words[place + 1 :]])
        for place in unknown[:1] or range(len(words))
        for new in vocabulary
    ]
    changes += [(55, place, words[place + 1 :]) for place in range(len(words))]
    changes += [(50, place, []) for place in reversed(range(1, len(words)))]
    changes.sort(key=lambda change: -change[0])
    for _, place, rest in changes[: _MOST_WORDS_PARSED // max(len(words), 10)]:
        if readings := parse(grammar, " ".join(words[:place] + rest)):
            return readings[0].sentence.source
    return max(examples, key=lambda example: fuzz.ratio(words_of(example), words))


def _rest_of(rule: Rule, steps_done: int, sampler: Sampler, rng: Random) -> str:
    words = []
    for step in rule.reading_order[steps_done:]:
        if isinstance(step, str):
            words.append(step)
        elif any(odds := sampler.probabilities(rule.children[step])[: _LONGEST_PART + 1].tolist()):
            (length,) = rng.choices(range(len(odds)), odds)
            words.append(sampler.draw(length, rng, rule.children[step]).source.lower())
    return " ".join(words).strip()


def _spelt_out(rule: Rule) -> list[str]:
    return [f"<{rule.children[step]}>" if isinstance(step, int) else step for step in rule.reading_order]
