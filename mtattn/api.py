"""The functions that `import mtattn` offers.

Each function imports what it needs only when it is called, because torch is slow to import.
"""

import hashlib
import json
import operator
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mtattn.errors import UserError
from mtattn.files import expand_home, write_atomically

if TYPE_CHECKING:
    from mtattn.config.loading import Assignment, PythonConfig
    from mtattn.text.pairs import Pair
    from mtattn.translators.base import Decoding, Hypothesis, Likelihood, Translator
    from mtattn.translators.opening import Name

StrPath = str | os.PathLike[str]
Settings = Mapping[str, Any]  # nested as in a config file, or by dotted keys
# A run folder, "hf:NAME", "cmd:PROGRAM", a file of translations, or a function that translates a list.
SystemName = StrPath | Callable[[list[str]], Iterable[str]]


class LoadedSystem:
    """A translator that `mtattn.load` has opened. Its warnings go to the logger "mtattn"."""

    def __init__(self, translator: "Translator") -> None:
        self._translator = translator
        self.parameters = translator.parameters  # the number of trained parameters, if that is known

    def translate(
        self,
        sentences: Iterable[str],
        *,
        beam: int = 1,
        length_penalty: float = 1.0,
        batch_size: int = 128,
        coverage: bool = False,
        split_sentences: bool | None = None,
    ) -> list[str]:
        """Return one translation for each text, in order. A blank text gives a blank translation.

        Each sentence of a text is translated by itself, unless `split_sentences` is False.
        """
        from mtattn.translators.base import Decoding

        ranked = self._rank(
            sentences, Decoding(beam, length_penalty, batch_size, coverage=coverage), split_sentences
        )
        return [hypotheses[0].text for hypotheses in ranked]

    def nbest(
        self,
        sentences: Iterable[str],
        *,
        beam: int,
        length_penalty: float = 1.0,
        batch_size: int = 128,
        coverage: bool = False,
        split_sentences: bool | None = None,
    ) -> "list[list[Hypothesis]]":
        """Return the `beam` best translations of each sentence, with the best one first."""
        from mtattn.translators.base import Decoding, Model

        self._translator.require(Model, "nbest")
        return self._rank(
            sentences,
            Decoding(beam, length_penalty, batch_size, coverage=coverage, with_scores=True),
            split_sentences,
        )

    def score(self, sources: Iterable[str], targets: Iterable[str]) -> "list[Likelihood]":
        """Return the log-probability, the number of tokens and the perplexity of each target."""
        from mtattn.translators.base import Model, cleaned

        sources, targets = cleaned(sources), cleaned(targets)
        if len(sources) != len(targets):
            raise UserError(
                f"there are {len(sources):,} sources but {len(targets):,} targets. Give one for each."
            )
        return self._translator.require(Model, "score").score(sources, targets)

    def attend(
        self,
        text: str,
        *,
        reference: str | None = None,
        beam: int = 1,
        coverage: bool = False,
        force: Mapping[int, int] | None = None,
    ) -> dict[str, Any]:
        """Translate `text`, and return the attention weights of each output token over the source tokens.

        The result is the dict that `mtattn attend --json` prints. With a `reference`, the decoder is given
        that translation instead of choosing one. `force={2: 5}` makes decoding step 2 attend only to source
        token 5. Both numbers count from 1.
        """
        from mtattn.render.result import Result
        from mtattn.translators.base import Decoding
        from mtattn.translators.run import forced_map

        found = forced_map(self._translator, text, reference, Decoding(beam, coverage=coverage), force or {})
        return Result(found.to_json(), found)

    def _rank(
        self, sentences: Iterable[str], decoding: "Decoding", split: bool | None
    ) -> "list[list[Hypothesis]]":

        warnings = self._translator.new_warnings()
        ranked = self._translator.rank(sentences, decoding, split, warnings=warnings)
        warnings.warn()
        return ranked


def load(
    run: SystemName,
    *,
    device: str = "auto",
    allow_import: str | None = None,
    prefix: str | None = None,
    languages: str | Sequence[str] | None = None,
) -> LoadedSystem:
    """Open a trained model or another translator, and return an object that translates with it.

    `run` is a training's folder, "hf:NAME" for a pretrained model, "cmd:PROGRAM" for a program, or a
    function. For example: `mtattn.load("runs/toy-additive").translate(["The dog sleeps."])`.
    """
    from mtattn.translators.base import LoadOptions
    from mtattn.translators.opening import open_systems

    return LoadedSystem(*open_systems([_name_of(run)], LoadOptions(device, allow_import, prefix, languages)))


def _name_of(system: object) -> "Name":
    if isinstance(system, str | os.PathLike):
        return os.fspath(system)
    if not callable(system):
        raise UserError(
            f'{system!r:.80} is not a system. Give a run\'s folder, "hf:NAME", "cmd:PROGRAM" or a function.'
        )
    return system


def train(
    config: StrPath | Settings | None = None,
    *,
    out: StrPath | None = None,
    settings: Settings | None = None,
    resume: bool = False,
) -> Path:
    """Train a model as `mtattn train` does, and return the folder in which it is saved.

    `settings`, such as {"model.attention": "dot"}, replace values of the config, as --set does. To continue a
    stopped training, give `resume=True` and its folder as `out`. No config is needed then.
    """
    from mtattn.render.progress import progress_bar
    from mtattn.training.start import start_training

    source, folder = None if config is None else _config(config), expand_home(out) if out else None
    return start_training(source, list(_assignments(settings)), folder, resume, progress_bar)


def compare(
    config: StrPath | Settings | Sequence[StrPath | Settings],
    *,
    attention: Sequence[str | type] | None = None,
    vary: Mapping[str, Sequence[Any]] | None = None,
    seeds: Sequence[int] | None = None,
    settings: Settings | None = None,
    out: StrPath | None = None,
    beam: int = 1,
    coverage: bool = False,
    metric: str | None = None,
) -> dict[str, Any]:
    """Train several models under equal conditions, score them on one test set, and return the results.

    The models can differ in their config, their kind of `attention`, their seed, or the settings in `vary`.
    The result is the dict that `mtattn compare --json` prints.
    """
    from mtattn.config.kinds import REGISTERED_CLASSES
    from mtattn.config.loading import stem_of
    from mtattn.experiment import compare as experiment
    from mtattn.experiment.plan import make_grid, make_plan
    from mtattn.experiment.workers import start_workers, usual_processes
    from mtattn.render.result import Result, comparison_json
    from mtattn.translators.base import Decoding

    configs = _as_list(config)
    names = [_config(each, f"config{n}" if configs[1:] else "config") for n, each in enumerate(configs, 1)]
    lists = [("model.attention", attention), ("seed", seeds), *(vary or {}).items()]
    axes = [(key, _varied(key, values)) for key, values in lists if values is not None]
    grid = make_grid(names, list(_assignments(settings)), axes, usual_kinds=not vary)
    decoding, plan = (
        Decoding(beam, coverage=coverage),
        make_plan(grid, expand_home(out) if out else None, stem_of(names[0])),
    )
    # Train in this process if a worker process would fail: it would run the user's script again from the
    # start, and it would not know a class that was defined in a notebook.
    kinds = [name for job in plan.jobs for name in job.config.model.own_classes]
    here = hasattr(sys.modules["__main__"], "__file__")
    here = here or any(kind in REGISTERED_CLASSES or kind.startswith("__main__.") for kind in kinds)
    with start_workers(0 if here else min(usual_processes(), grid.size)) as workers:
        comparison = experiment.compare(plan, decoding, metric, workers)
    return Result(comparison_json(comparison), comparison)


def evaluate(
    run: SystemName | LoadedSystem | Sequence[SystemName | LoadedSystem],
    pairs: Iterable[tuple[str, str] | str] | None = None,
    *,
    beam: int = 1,
    length_penalty: float = 1.0,
    coverage: bool = False,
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
    """Score one translator, or a list of them, on a test set, and return the results.

    The result is the dict that `mtattn eval --json` prints. `pairs` are (source, reference translation), or
    source sentences alone. Without `pairs`, the test set that was saved with the first trained model is used.
    """
    from mtattn.evaluation import evaluate as evaluation
    from mtattn.evaluation.test_set import TestOptions, TestSet
    from mtattn.render.result import Result, eval_json
    from mtattn.translators.base import Decoding, LoadOptions, Profile
    from mtattn.translators.opening import open_systems

    given = list(run) if isinstance(run, list | tuple) and run else [run]
    options = evaluation.EvalOptions(
        Decoding(beam, length_penalty, coverage=coverage), split_sentences, details
    )
    edges, sizes = _numbers("buckets", buckets), _numbers("join", join)
    wanted = TestOptions(
        pairs=_pairs(pairs), metric=metric, tokenize=tokenize, lowercase=lowercase, edges=edges, sizes=sizes
    )
    load_options = LoadOptions(device, allow_import, prefix, languages)
    opened = iter(
        open_systems([_name_of(one) for one in given if not isinstance(one, LoadedSystem)], load_options)
    )
    translators = [one._translator if isinstance(one, LoadedSystem) else next(opened) for one in given]
    systems, varied = evaluation.name_systems(translators)
    profiles = [
        *(each.profile for each in translators),
        Profile("`languages`", load_options.stated_languages),
    ]
    comparison = evaluation.evaluate(systems, TestSet.from_options(profiles, wanted), options, varied)
    return Result(eval_json(comparison, details), comparison)


def _pairs(items: Iterable[tuple[str, str] | str] | None) -> "list[Pair] | None":
    from mtattn.text.lines import clean
    from mtattn.text.pairs import Pair

    if items is None:
        return None
    if isinstance(items, str | os.PathLike):
        raise UserError("`pairs` must be a list of (source, reference), or of sources. Read the file first.")
    given = list(items.items() if isinstance(items, Mapping) else items)
    if all(isinstance(item, str) for item in given):
        return [Pair(clean(str(source)), "") for source in given]
    pairs = []
    for number, item in enumerate(given, 1):
        sides = list(item) if isinstance(item, Iterable) and not isinstance(item, str) else []
        if [isinstance(side, str) for side in sides] != [True, True]:
            raise UserError(
                f"item {number} of `pairs` is {item!r:.80}. Give two strings: (source, reference)."
            )
        pairs.append(Pair(*map(clean, sides)))
    return pairs


def _numbers(name: str, given: Iterable[int] | int | None) -> list[int] | None:
    if given is None:
        return None
    try:
        return [*map(operator.index, given if isinstance(given, Iterable) else [given])]
    except TypeError:
        raise UserError(f"`{name}` is {given!r:.80}. Give a list of whole numbers, such as [1, 4].") from None


def _config(config: Any, stem: str = "config") -> "str | PythonConfig":
    from mtattn.config.loading import PythonConfig

    if not isinstance(config, Mapping | str | os.PathLike):
        raise UserError(f"{config!r:.80} is not a config. Give a name, a path or a dict.")
    return (
        PythonConfig(tuple(_assignments(config)), stem) if isinstance(config, Mapping) else os.fspath(config)
    )


def _assignments(settings: Settings | None, prefix: str = "") -> "Iterator[Assignment]":
    """Yield each setting of a nested dict with its dotted key, such as "model.heads"."""
    from mtattn.config.loading import Assignment, is_argument
    from mtattn.config.schema import PART_KEYS

    if not isinstance(settings, Mapping | None):
        raise UserError(f'`settings` is {settings!r:.80}. Give a dict, such as {{"model.attention": "dot"}}.')
    for name, given in (settings or {}).items():
        key, value = f"{prefix}{name}", _plain(given)
        if key in PART_KEYS and isinstance(value, dict) and "file" in value:
            yield Assignment(key, [value])
        elif isinstance(value, dict) and not is_argument(key):
            yield from _assignments(value, f"{key}.")
        elif key in PART_KEYS and not isinstance(value, str | None):
            items = _as_list(value)
            are_files = items and all(isinstance(item, str | dict) for item in items)
            yield Assignment(key, items if are_files else str(_save_pairs(key, items)))
        else:
            yield Assignment(key, value)


def _plain(value: Any) -> Any:
    """Turn a value into one that a config file can hold. A class becomes its name, and a tuple a list."""
    from mtattn.config.kinds import register

    if isinstance(value, type):
        return register(value)
    if hasattr(value, "tolist"):  # a number or an array from NumPy or torch
        return _plain(value.tolist())
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, Iterable) else str(value)


def _varied(key: str, values: Any) -> "dict[str, Assignment]":
    """Return the values of `key` that a comparison tries, each under its label."""
    from mtattn.config.loading import Assignment, is_argument

    def label(value: Any) -> str:
        if is_argument(key) and isinstance(value, list | dict | None):
            return json.dumps(value, ensure_ascii=False)
        return ",".join(map(label, value)) if isinstance(value, list) else "" if value is None else str(value)

    settings: dict[str, Assignment] = {}
    for value in map(_plain, _as_list(values)):
        if settings.setdefault(label(value), Assignment(key, value)).value != value and is_argument(key):
            raise UserError(f"two values of {key} would both be shown as {label(value)}. Keep one.")
    return settings


def _as_list(value: Any) -> list[Any]:
    is_one = isinstance(value, str | type | Mapping) or not isinstance(value, Iterable)
    return [value] if is_one else list(value)


def _save_pairs(key: str, pairs: list[Any]) -> Path:
    """Save the pairs in the cache. The file is named by their hash, so a training on them can be resumed."""
    from mtattn.corpus.download import cache_folder

    lines = []
    for number, pair in enumerate(pairs, 1):
        if not (isinstance(pair, list) and [isinstance(side, str) for side in pair] == [True, True]):
            raise UserError(f"{key}: item {number} is {pair!r:.80}. Give two strings: (source, target).")
        lines.append(f"{json.dumps({'source': pair[0], 'target': pair[1]})}\n")
    content = "".join(lines).encode()
    path = cache_folder() / "pairs" / f"{hashlib.sha256(content).hexdigest()[:16]}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content)
    return path
