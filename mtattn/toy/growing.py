"""Make a sentence longer in a way that its grammar allows, and that training therefore had."""

from random import Random

from mtattn.toy.grammar import Grammar, Rule
from mtattn.toy.parser import parse
from mtattn.toy.sampler import Sampler

_TRIES = 4
_LONGEST_PART = 12  # words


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
