import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mtattn.cli import options
from mtattn.cli.terminal import say, show
from mtattn.config.decoding import GREEDY, Decoding
from mtattn.errors import UserError

if TYPE_CHECKING:
    from mtattn.metrics.comparison import Comparison


def evaluate(
    folder: options.RunArgument = None,
    source: options.Source = None,
    references: options.References = None,
    pairs: options.Pairs = None,
    columns: options.Columns = None,
    encoding: options.FileEncoding = "utf-8",
    hypotheses: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Score these translations, not the run's. Repeatable."),
    ] = None,
    languages: Annotated[
        str | None,
        typer.Option(metavar="SOURCE,TARGET", help="Such as de,en: for --hypotheses without a run."),
    ] = None,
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
    """Score a run by source length, on its own test pairs or on yours."""
    from mtattn.analysis import evaluation
    from mtattn.config.schema import DataConfig
    from mtattn.corpus.reading import read_translations
    from mtattn.metrics.comparison import HYPOTHESES, Comparison, System
    from mtattn.text.languages import Languages

    decoding, edges = Decoding(beam, length_penalty), options.read_edges(buckets)
    files = options.TestFiles.chosen(source, references[0] if references else None, pairs, columns, encoding)
    options.check_exports(export, [*filter(None, [source, pairs, *(references or []), *(hypotheses or [])])])
    if weights and (hypotheses or details):
        raise UserError("--weights goes with neither --hypotheses nor --details. Leave one out.")
    if hypotheses and decoding != GREEDY:
        say("warning: --beam and --length-penalty have no effect on --hypotheses")
    if languages is None:
        if hypotheses and files.files and not folder:
            raise UserError(
                "say which languages these are, as in --languages de,en, or name a run that has them."
            )
        run = options.open_run(folder, allow_import)
        data: DataConfig = run.config.data
    else:
        tags = options.read_list("--languages", languages, str)
        if len(tags) != 2 or folder or not (hypotheses and files.files):
            raise UserError(
                "--languages takes two tags, such as de,en, with --hypotheses and test files but no run."
            )
        data = DataConfig(source_lang=tags[0], target_lang=tags[1], train=files.files)
    scoring = evaluation.Scoring.chosen(data, metric, tokenize, lowercase)
    test = files.held_out(Languages.of(data), (references or [])[1:])
    if languages and test:
        benchmark = evaluation.Benchmark.by_length(test, scoring, edges)
    else:
        benchmark = evaluation.Benchmark.for_run(run, scoring, test, edges)

    systems = []
    for path in dict.fromkeys(hypotheses or []):
        outputs = read_translations(path, files.reading.encoding, benchmark.test)
        systems.append(System(str(path), evaluation.score_translations(benchmark, outputs, details)))
    with files.named_in_errors():
        if hypotheses:
            comparison = Comparison(systems, HYPOTHESES)
        elif weights:
            from mtattn.analysis.ablation import ablate

            comparison = ablate(run, benchmark, weights, decoding, device)
        else:
            scores = evaluation.evaluate(run, benchmark, decoding, details, device)
            comparison = Comparison([System(run.folder.resolve().name, scores)])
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
