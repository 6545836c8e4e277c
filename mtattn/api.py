"""The functions that `import mtattn` offers. Each imports what it needs when called, torch above all."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mtattn.files import at_home

if TYPE_CHECKING:
    from mtattn.translators.base import Translator

StrPath = str | os.PathLike[str]
Settings = Mapping[str, Any]  # nested as in a config file, or by dotted keys


def load(
    run: StrPath,
    *,
    device: str = "auto",
    allow_import: str | None = None,
    prefix: str | None = None,
    languages: str | Sequence[str] | None = None,
) -> "Translator":
    """Open a run folder, or "hf:NAME": `mtattn.load("runs/toy-additive").translate(["The dog sleeps."])`."""
    from mtattn.translators.loading import LoadOptions, language_pair

    return LoadOptions(device, allow_import, prefix, language_pair(languages)).translator(at_home(run))


def train(
    config: StrPath | Settings,
    *,
    out: StrPath | None = None,
    settings: Settings | None = None,
    resume: bool = False,
) -> Path:
    """Train as `mtattn train` does, and return the run's folder.

    `settings`, such as {"model.attention": "dot"}, stand for --set.
    """
    from mtattn.arguments import as_config, assignments
    from mtattn.config.loading import load_config, stem_of
    from mtattn.training.start import start_training

    name = as_config(config)
    loaded = load_config(name, assignments(settings))
    return start_training(loaded, at_home(out) if out else None, stem_of(name), resume)


def compare(
    config: StrPath | Settings | Sequence[StrPath | Settings],
    *,
    attention: Sequence[str | type] | None = None,
    vary: Mapping[str, Sequence[Any]] | None = None,
    seeds: Sequence[int] | None = None,
    settings: Settings | None = None,
    out: StrPath | None = None,
    beam: int = 1,
    metric: str | None = None,
) -> dict[str, Any]:
    """Do what `mtattn compare` does, and return what it prints with --json."""
    from mtattn.arguments import as_config, as_list, as_text, assignments
    from mtattn.config.classes import GIVEN
    from mtattn.config.loading import stem_of
    from mtattn.experiment import compare as experiment
    from mtattn.experiment.grid import make_grid
    from mtattn.experiment.plan import make_plan
    from mtattn.experiment.workers import usual_processes
    from mtattn.render.result import Result
    from mtattn.translators.base import Decoding

    configs = as_list(config)
    names = [as_config(each, f"config{n}" if configs[1:] else "config") for n, each in enumerate(configs, 1)]
    lists = [("model.attention", attention), ("seed", seeds), *(vary or {}).items()]
    axes = [(key, [*map(as_text, as_list(values))]) for key, values in lists if values is not None]
    grid = make_grid(names, [*assignments(settings)], axes, usual_kinds=not vary)
    decoding, plan = Decoding(beam), make_plan(grid, at_home(out) if out else None, stem_of(names[0]))
    # A new process would run a script again from its top, and would not know a class from a cell.
    kinds = [name for job in plan.jobs for name in job.config.model.own_classes]
    here = hasattr(sys.modules["__main__"], "__file__")
    here = here or any(kind in GIVEN or kind.startswith("__main__.") for kind in kinds)
    comparison = experiment.compare(plan, decoding, metric, 0 if here else usual_processes())
    return Result(comparison.to_json(), comparison)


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
    prefix: str | None = None,
    languages: str | Sequence[str] | None = None,
    join: Sequence[int] | None = None,
    split_sentences: bool = False,
) -> dict[str, Any]:
    """What `mtattn eval --json` prints, for the run's test pairs or for these (source, reference) pairs."""
    from mtattn.arguments import as_list
    from mtattn.evaluation import evaluate as evaluation
    from mtattn.evaluation.results import Comparison, System
    from mtattn.evaluation.test_set import Scoring, TestSet
    from mtattn.render.result import Result
    from mtattn.text.lines import clean
    from mtattn.text.pairs import HeldOut, Pair
    from mtattn.translators.base import Decoding

    translator = load(run, device=device, allow_import=allow_import, prefix=prefix, languages=languages)
    test = None if pairs is None else HeldOut.of([Pair(*map(clean, pair)) for pair in pairs], merge=True)
    profile, decoding = translator.profile, Decoding(beam, length_penalty)
    scoring = Scoring.from_options(profile, metric, tokenize, lowercase)
    benchmark = TestSet.from_options(profile, scoring, test, buckets, None if join is None else as_list(join))
    scores, _ = evaluation.evaluate(translator.for_scoring(), benchmark, decoding, details, split_sentences)
    return Result(
        scores.to_json(), Comparison([profile.describe(System(at_home(run).resolve().name, scores))])
    )
