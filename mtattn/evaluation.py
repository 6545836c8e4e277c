"""Score a run's translations by the length of their source."""

from mtattn.metrics.bleu import count_ngrams, signature
from mtattn.metrics.buckets import even_edges, fill_buckets, suitable_edges
from mtattn.metrics.scores import Scores
from mtattn.run import Run
from mtattn.text.corpus import Pair
from mtattn.text.toy import BUCKET_WIDTH
from mtattn.translator import load_translator


def evaluate(run: Run, pairs: list[Pair], device: str = "auto") -> Scores:
    translator = load_translator(run, device)
    hypotheses = translator.translate(pair.source for pair in pairs)
    source, target = run.languages.source, run.languages.target
    lengths = [source.length(pair.source) for pair in pairs]
    edges = even_edges(max(lengths), BUCKET_WIDTH) if run.config.data.toy else suitable_edges(lengths)
    return Scores(
        counts=count_ngrams(hypotheses, [pair.target for pair in pairs], target.bleu_tokenizer),
        buckets=fill_buckets(lengths, edges),
        signature=signature(target.bleu_tokenizer),
        unit=source.unit,
        longest_trained=max(run.manifest.train_lengths),
        parameters=translator._model.count_parameters(),
    )
