"""Tell whether a model has learnt its training pairs by heart, instead of learning to translate."""

from mtattn.runs.run import Run
from mtattn.text.bilingual import Bilingual, message

# A model has memorised its pairs if it scores this well on them, and this many times as well as on new ones.
_HIGH, _TIMES = 50, 3
_LABELS = {"bleu": "BLEU", "chrf": "chrF", "exact": "exact match"}  # An error rate has no such ratio.


def memorised(run: Run) -> Bilingual | None:
    """If the run memorised its training pairs, return the evidence and what helps."""
    seen, label = run.manifest.train_score, _LABELS.get(run.config.data.metric)
    if seen is None or seen < _HIGH or not label:
        return None
    new = [checkpoint.score for checkpoint in run.read_log() if checkpoint.best][-1]
    if seen < _TIMES * new:
        return None
    return message(
        "The model has memorised its {pairs:,} training pairs: its {metric} is {seen:.0f} on them, "
        "but {new:.0f} on the dev pairs. Train on more pairs, or set training.init_from to a run that "
        "learnt from more.",
        pairs=sum(run.manifest.train_lengths.values()),
        metric=message(label),
        seen=seen,
        new=new,
    )
