"""The examples that a report shows: typical inputs, the worst ones, and their maps."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain
from statistics import fmean

from mtattn.errors import UserError
from mtattn.evaluation.metrics import Chrf
from mtattn.evaluation.results import Sample, System
from mtattn.inspection.maps import AttentionMap
from mtattn.text.languages import CJK
from mtattn.translators.base import Decoding, Model, Translator

_SAMPLES = 3  # from each bucket
_WORST = 5
_LONGEST_SAMPLE = 150
_LONGEST_MAPPED = 100  # words or characters: a longer input is mapped only if no shorter one lost text
_WORD = re.compile(rf"[{CJK}]|[^\W\d_{CJK}]+")
_CHRF = Chrf()


def with_examples(system: System, translator: Translator, decoding: Decoding | None) -> System:
    """Add the examples. Without `decoding` they get no maps, since the inputs were not read whole."""

    def map_of(source: str) -> AttentionMap | None:
        if decoding and isinstance(translator, Model) and translator.has_attention:
            with suppress(UserError):  # It is blank, or too long to show.
                return translator.attention_map(source, decoding=decoding)
        return None

    by_bucket = _typical(system)
    shortest = next(index for index, bucket in enumerate(system.test.buckets) if bucket.rows)
    for own in (by_bucket[index] for index in {shortest, system.longest_seen}):
        if own:
            own[0] = replace(own[0], attention=map_of(own[0].source))
    system = replace(_with_worst(system, translator), samples=list(chain(*by_bucket)))
    if (row := _telling_loss(system)) is not None and (found := map_of(system.test.inputs.sources[row])):
        cross_attention = replace(found, encoder_weights=(), decoder_weights=())
        return replace(system, mapped_loss=(system.passages[row], cross_attention))
    return system


def _sample(system: System, row: int) -> Sample:
    test, output = system.test, system.outputs[row]
    source, references = test.inputs.sources[row], test.inputs.references[row]
    score = 100.0 if output and output in references else _CHRF.score(list(_CHRF.count(output, references)))
    return Sample(source, references[0], output, test.lengths[row], test.languages.source.unit, score)


def _typical(system: System) -> list[list[Sample]]:
    """Choose a few inputs of middling length from each bucket."""
    lengths = system.test.lengths
    by_bucket: list[list[Sample]] = []
    for bucket in system.test.buckets:
        rows = sorted(bucket.rows, key=lengths.__getitem__)[len(bucket.rows) // 2 :][:_SAMPLES]
        is_first = not any(by_bucket)  # Very long inputs are left out, unless there are no others.
        by_bucket.append(
            [_sample(system, row) for row in rows if lengths[row] <= _LONGEST_SAMPLE or is_first]
        )
    return by_bucket


def _with_worst(system: System, translator: Translator) -> System:
    """Add the worst inputs. Their rare words are counted, and as a control those of the whole test too."""
    test = system.test
    if test.is_joined or not test.has_references:  # The dropped sentences say more of these than any score.
        return system
    everything = [_sample(system, row) for row, source in enumerate(test.inputs.sources) if source]
    worst = sorted((each for each in everything if each.score < 100), key=lambda each: each.score)[:_WORST]
    rarity = cache(translator.rarity)

    def share_rare(samples: list[Sample]) -> float:
        return fmean([bool(rarity(word)) for each in samples for word in _WORD.findall(each.source)] or [0])

    worst = [
        replace(each, rare={word: kind for word in _WORD.findall(each.source) if (kind := rarity(word))})
        for each in worst
    ]
    shares = (share_rare(worst), share_rare(everything)) if any(each.rare for each in worst) else None
    return replace(system, worst=worst, rare_shares=shares)


def _telling_loss(system: System) -> int | None:
    """Choose an input that lost text and is short enough to read. The best one lost about half."""

    def distance(row: int) -> tuple[int, float]:
        return max(system.test.lengths[row], _LONGEST_MAPPED), abs(fmean(system.passages[row].dropped) - 0.5)

    return min((row for row, one in system.passages.items() if any(one.dropped)), key=distance, default=None)
