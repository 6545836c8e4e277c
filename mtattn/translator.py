"""Text in, text out."""

import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import safetensors.torch
import torch

from mtattn.batching import source_tensors
from mtattn.devices import choose_device
from mtattn.errors import UserError, counted
from mtattn.grouping import group
from mtattn.model.seq2seq import Seq2Seq
from mtattn.run import WEIGHTS, Run, damaged
from mtattn.search import Hypothesis, greedy_search
from mtattn.text.lines import clean
from mtattn.text.tokenizers import MAX_TOKENS, Tokenizers

log = logging.getLogger(__name__)

BATCH_SIZE = 128
_BATCH_TOKENS = 20_000  # keeps a batch of very long sentences within memory
_MOST_NAMED = 20  # unknown words in one warning


@dataclass(frozen=True)
class Translation:
    text: str
    capped: bool


class Translator:
    """A trained model with its tokenisers. Get one from `mtattn.load`."""

    def __init__(self, model: Seq2Seq, tokenizers: Tokenizers, length_ratio: float) -> None:
        self._model, self._tokenizers, self._length_ratio = model, tokenizers, length_ratio
        self._reported: set[str] = set()

    def translate(self, sentences: Iterable[str], *, batch_size: int = BATCH_SIZE) -> list[str]:
        """One translation for each sentence, in order. Blank gives blank.

        Unknown words, and outputs that were cut off, are reported as warnings of the "mtattn" logger.
        """
        if isinstance(sentences, str):
            raise TypeError("translate takes a list of sentences: write translate([sentence])")
        sentences = [*map(clean, sentences)]
        translations = self._search(sentences, batch_size)
        self._report_unknown(sentences)
        if capped := sum(translation.capped for translation in translations):
            log.warning(f"cut off {counted(capped, 'translation')} that ran on far past the source's length")
        return [translation.text for translation in translations]

    def _search(self, sentences: Sequence[str], batch_size: int = BATCH_SIZE) -> list[Translation]:
        sources = self._tokenizers.encode_sources(sentences)
        lengths = [len(ids) for ids in sources]
        order = sorted((row for row, ids in enumerate(sources) if ids), key=lengths.__getitem__)
        device = next(self._model.parameters()).device
        found = [Hypothesis([], capped=False)] * len(sources)
        for rows in group(order, lengths, _BATCH_TOKENS, batch_size):
            source, source_lengths = source_tensors([sources[row] for row in rows], device)
            caps = torch.tensor([self._cap(lengths[row]) for row in rows], device=device)
            for row, hypothesis in zip(
                rows, greedy_search(self._model, source, source_lengths, caps), strict=True
            ):
                found[row] = hypothesis
        return [Translation(self._tokenizers.target.decode(h.ids), h.capped) for h in found]

    def _cap(self, source_tokens: int) -> int:
        """Twice what the training data leads us to expect, and some: only an output that loops gets there."""
        return min(math.ceil(2 * max(self._length_ratio, 1) * source_tokens) + 10, 4 * MAX_TOKENS)

    def _report_unknown(self, sentences: Sequence[str]) -> None:
        tokenizer = self._tokenizers.source
        unknown = dict.fromkeys(item for sentence in sentences for item in tokenizer.unknown(sentence))
        if new := [item for item in unknown if item not in self._reported]:
            self._reported.update(new)
            more = f" and {len(new) - _MOST_NAMED:,} more" if len(new) > _MOST_NAMED else ""
            log.warning(f"the model never saw these {tokenizer.unit}: {', '.join(new[:_MOST_NAMED])}{more}")


def load_translator(run: Run, device: str = "auto") -> Translator:
    if not run.manifest.finished:
        if not (run.folder / WEIGHTS).exists():
            raise UserError(f"{run.folder} has no weights: its training has not reached a checkpoint.")
        log.warning(f"the training of {run.folder} has not finished; using its best weights so far")
    tokenizers = run.tokenizers()
    with torch.random.fork_rng(devices=[]):  # loading leaves the caller's random numbers as they were
        model = Seq2Seq(run.config.model, len(tokenizers.source), len(tokenizers.target))
    try:
        model.load_state_dict(safetensors.torch.load(run.read(WEIGHTS)))
    except safetensors.SafetensorError:
        raise damaged(run.folder / WEIGHTS) from None
    except RuntimeError:
        raise UserError(
            f"{run.folder / WEIGHTS} does not fit the config and tokenisers beside it. "
            "Undo any edit to them, or copy the whole run folder again."
        ) from None
    return Translator(model.to(choose_device(device)).eval(), tokenizers, run.manifest.length_ratio)
