"""The functions that `import mtattn` offers. Each imports what it needs when called, torch above all."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mtattn.decoding.translator import Translator

StrPath = str | os.PathLike[str]


def load(run: StrPath, *, device: str = "auto", allow_import: str | None = None) -> "Translator":
    """Open a run folder: `mtattn.load("runs/toy-additive").translate(["The dog sleeps."])`."""
    from mtattn.decoding.translator import Translator
    from mtattn.runs.run import Run

    return Translator.load(Run.open(Path(run), allow_import), device)


def train(
    config: StrPath,
    *,
    out: StrPath | None = None,
    settings: Mapping[str, Any] | None = None,
    resume: bool = False,
) -> Path:
    """Train as `mtattn train` does, and return the run's folder.

    `settings`, such as {"model.attention": "dot"}, stand for --set.
    """
    from mtattn.config.loading import load_config
    from mtattn.training.start import start_training

    overrides = [f"{key}={value}" for key, value in _flatten(settings or {})]
    return start_training(
        load_config(Path(config), overrides), Path(out) if out else None, Path(config).stem, resume
    )


def evaluate(
    run: StrPath,
    pairs: Iterable[tuple[str, str]] | None = None,
    *,
    beam: int = 1,
    length_penalty: float = 1.0,
    buckets: Sequence[int] | None = None,
    details: bool = False,
    metric: str | None = None,
    tokenize: str | None = None,
    lowercase: bool = False,
    device: str = "auto",
    allow_import: str | None = None,
) -> dict[str, Any]:
    """What `mtattn eval --json` prints, for the run's test pairs or for these (source, reference) pairs."""
    from mtattn.analysis import evaluation
    from mtattn.config.decoding import Decoding
    from mtattn.runs.run import Run
    from mtattn.text.lines import clean
    from mtattn.text.pairs import HeldOut, Pair

    opened = Run.open(Path(run), allow_import)
    test = None if pairs is None else HeldOut.of([Pair(*map(clean, pair)) for pair in pairs], merge=True)
    scoring = evaluation.Scoring.chosen(opened.config.data, metric, tokenize, lowercase)
    benchmark = evaluation.Benchmark.for_run(opened, scoring, test, buckets)
    return evaluation.evaluate(opened, benchmark, Decoding(beam, length_penalty), details, device).to_json()


def _flatten(settings: Mapping[str, Any], prefix: str = "") -> Iterable[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}.")
        elif isinstance(value, list | tuple):
            yield prefix + key, ",".join(map(str, value))
        else:
            yield prefix + key, "" if value is None else value
