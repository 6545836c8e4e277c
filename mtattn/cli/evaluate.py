import json
from typing import TYPE_CHECKING, Annotated

import typer

from mtattn.cli import options
from mtattn.cli.terminal import say, show
from mtattn.config.decoding import GREEDY, Decoding
from mtattn.errors import UserError

if TYPE_CHECKING:
    from mtattn.analysis.benchmark import Benchmark
    from mtattn.metrics.comparison import Comparison


def evaluate(
    folder: options.Model = None,
    source: options.Source = None,
    references: options.References = None,
    pairs: options.Pairs = None,
    columns: options.Columns = None,
    encoding: options.FileEncoding = "utf-8",
    hypotheses: options.Hypotheses = None,
    languages: options.LanguagePair = None,
    prefix: options.Prefix = None,
    join: options.Join = None,
    split_sentences: options.SplitSentences = False,
    beam: options.Beam = GREEDY.beam,
    length_penalty: options.LengthPenalty = GREEDY.length_penalty,
    metric: options.Metric = None,
    tokenize: Annotated[
        str | None, typer.Option(metavar="NAME", help="BLEU's tokeniser, such as intl. Default: by language.")
    ] = None,
    lowercase: Annotated[bool, typer.Option("--lowercase", help="Ignore case.")] = False,
    buckets: options.Buckets = None,
    details: Annotated[
        bool, typer.Option("--details", help="Add chrF and the likely causes of a drop.")
    ] = False,
    weights: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND", help="Replace the weights: uniform, shuffled or head-off=N. Repeatable."
        ),
    ] = None,
    export: options.Export = None,
    device: options.Device = "auto",
    allow_import: options.AllowImport = None,
    as_json: options.Json = False,
) -> None:
    """Score a model by source length, on its own test pairs or on yours."""
    from mtattn.analysis import evaluation
    from mtattn.analysis.benchmark import Scoring
    from mtattn.cli.given_test import GivenTest
    from mtattn.metrics.comparison import HYPOTHESES, Comparison, System
    from mtattn.runs.profile import Profile, RunProfile

    decoding, edges = Decoding(beam, length_penalty), options.read_numbers("--buckets", buckets)
    given = GivenTest.chosen(source, references, pairs, columns, encoding, join)
    opening = options.opening(device, allow_import, prefix, languages)
    options.check_exports(export, [*filter(None, [source, pairs, *(references or []), *(hypotheses or [])])])
    if weights and (hypotheses or details or join or split_sentences or prefix or languages):
        raise UserError(
            "--weights goes with neither --hypotheses nor --details, --join, --split-sentences, --prefix or "
            "--languages. Leave one out."
        )
    if not given.has_references and (details or export):
        raise UserError("--details and --export show scores, which need --reference. Add it.")

    def benchmark_for(profile: Profile) -> "Benchmark":
        return given.benchmark(profile, Scoring.chosen(profile, metric, tokenize, lowercase), edges)

    with given.named_in_errors():
        if hypotheses:
            if decoding != GREEDY:
                say("warning: --beam and --length-penalty have no effect on --hypotheses")
            benchmark = benchmark_for(given.profile_for_hypotheses(folder, opening, split_sentences))
            systems = [
                System(name, evaluation.score_translations(benchmark, outputs, details))
                for name, outputs in given.outputs(hypotheses, benchmark).items()
            ]
            comparison = Comparison(systems, HYPOTHESES)
        elif weights:
            from mtattn.analysis.ablation import ablate

            run = options.open_run(folder, allow_import)
            comparison = ablate(run, benchmark_for(RunProfile(run)), weights, decoding, device)
        else:
            folder = options.or_newest(folder)
            translator = opening.translator(folder).for_scoring()
            benchmark = benchmark_for(translator.profile)
            scores, _ = evaluation.evaluate(translator, benchmark, decoding, details, split_sentences)
            comparison = Comparison([System(folder.resolve().name, scores)])
    options.write_exports(comparison, export)
    _print(comparison, details, as_json)


def _print(comparison: "Comparison", details: bool, as_json: bool) -> None:
    from mtattn.render.tables import comparison_table, scores_table

    alone = len(comparison.systems) == 1
    if as_json:
        print(json.dumps((comparison.test_set if alone else comparison).to_json()))
        return
    show(scores_table(comparison.test_set) if alone else comparison_table(comparison))
    for system in comparison.systems if details and not alone else []:
        show(f"\n{system.name}")
        show(scores_table(system.scores))
