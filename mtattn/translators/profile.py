"""What is known of a model besides its weights: its languages, its training and its own test."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from mtattn.config.schema import FILE_KEYS
from mtattn.errors import UserError, counted
from mtattn.evaluation.results import System
from mtattn.runs.run import GRAMMAR, Run, SeenSources
from mtattn.text.languages import Languages
from mtattn.text.losses import WORDLESS
from mtattn.text.pairs import HeldOut
from mtattn.toy.language import ToyLanguage


class Profile:
    """Of a model that mtattn did not train, little is known."""

    metric = "bleu"
    settings: Mapping[str, Any] = {}
    train_lengths: Mapping[int, int] = {}  # source length: number of pairs
    train_joins: Mapping[int, int] = {}
    test_joins: Mapping[int, int] = {}
    toy_lengths: Sequence[int] | None = None  # those past the usual ones, if its task is a toy language
    reads_several_sentences = False
    rewrites_numbers = False

    def __init__(self, name: str, languages: Languages) -> None:
        self.name, self.languages = name, languages
        self.kind = name  # what to call it beside other systems

    def rarely_saw(self, style: str) -> bool:
        """Whether a source that is written in this style is unlike those of its training."""
        return style == WORDLESS

    def seen_sources(self) -> SeenSources:
        return SeenSources.of([])

    def test_sentences(self) -> HeldOut:
        raise UserError(
            f"{self.name} has no test pairs of its own. Give --source and --reference, or --pairs."
        )

    def toy_language(self) -> ToyLanguage | None:
        return None

    def describe(self, system: System) -> System:
        """With all that is known of its training."""
        return system


class RunProfile(Profile):
    def __init__(self, run: Run) -> None:
        super().__init__(str(run.folder), run.languages)
        data, manifest = run.config.data, run.manifest
        self._run, self._styles = run, run.source_styles()
        self.kind, self.metric = run.config.model.attention, data.metric
        self.train_lengths, self.train_joins = manifest.train_lengths, manifest.train_joins
        self.settings = {
            key: value for key, value in run.config.flat().items() if key not in ("seed", *FILE_KEYS)
        }
        self.test_joins = manifest.test_joins
        self.toy_lengths = (data.toy_lengths or ()) if data.toy else None
        self.reads_several_sentences = manifest.several_sentences >= 0.1 or data.join_train > 1
        self.rewrites_numbers = manifest.numbers_rewritten >= 0.5

    def rarely_saw(self, style: str) -> bool:
        if style == WORDLESS:
            return self._styles.get(style, 0) < 0.001
        return self._styles.get(style, 0) < 0.05 and not self._run.config.data.toy  # which ignores case

    def seen_sources(self) -> SeenSources:
        return self._run.seen_sources()

    def test_sentences(self) -> HeldOut:
        return self._run.test_sentences()

    def toy_language(self) -> ToyLanguage | None:
        return self._run.toy_language()

    def describe(self, system: System) -> System:
        run, settings = self._run, dict(self.settings)
        pairs_trained = counted(sum(self.train_lengths.values()), "pair")
        for part, checksum in run.manifest.data_sha256.items():  # the pairs count, not where their file lies
            settings[f"data.{part}"] = f"{pairs_trained if part == 'train' else 'pairs'} #{checksum[:6]}"
        if run.config.data.own_grammar:
            settings["data.toy"] = GRAMMAR
        return replace(
            system,
            attention=run.config.model.attention,
            seed=run.config.seed,
            run=str(run.folder),
            log=run.read_log(),
            dev_metric=run.metric.label,
            settings=settings,
            finished=run.manifest.finished,
        )
