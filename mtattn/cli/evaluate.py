import json
from pathlib import Path
from typing import Annotated

import typer

from mtattn.cli import options
from mtattn.cli.terminal import show
from mtattn.config.decoding import GREEDY, Decoding
from mtattn.errors import UserError


def evaluate(
    folder: options.RunArgument = None,
    source: options.Source = None,
    reference: options.Reference = None,
    pairs: options.Pairs = None,
    columns: options.Columns = None,
    encoding: options.FileEncoding = "utf-8",
    hypotheses: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Score another system's translations, not the run's.")
    ] = None,
    languages: Annotated[
        str | None,
        typer.Option(metavar="SOURCE,TARGET", help="Such as de,en: for --hypotheses without a run."),
    ] = None,
    beam: options.Beam = GREEDY.beam,
    length_penalty: options.LengthPenalty = GREEDY.length_penalty,
    buckets: options.Buckets = None,
    details: Annotated[
        bool, typer.Option("--details", help="Add chrF and the likely causes of a drop.")
    ] = False,
    device: options.Device = "auto",
    allow_import: options.AllowImport = None,
    as_json: options.Json = False,
) -> None:
    """Score a run: BLEU by source length, on its own test pairs or on yours."""
    from mtattn.analysis import evaluation
    from mtattn.corpus.reading import read_translations
    from mtattn.render.tables import scores_table
    from mtattn.text.languages import Languages

    decoding, edges = Decoding(beam, length_penalty), options.read_edges(buckets)
    files = options.TestFiles.chosen(source, reference, pairs, columns, encoding)
    if languages is None:
        if hypotheses and files.files and not folder:
            raise UserError(
                "say which languages these are, as in --languages de,en, or name a run that has them."
            )
        run = options.open_run(folder, allow_import)
        benchmark = evaluation.Benchmark.for_run(run, files.read(run.languages), edges)
    else:
        tags = options.read_list("--languages", languages, str)
        if len(tags) != 2 or folder or not (hypotheses and files.files):
            raise UserError(
                "--languages takes two tags, such as de,en, with --hypotheses and test files but no run."
            )
        named = Languages.named(*tags)
        benchmark = evaluation.Benchmark.by_length(files.read(named) or [], named, edges)

    if hypotheses:
        outputs = read_translations(hypotheses, files.reading.encoding, len(benchmark.pairs))
        scores = evaluation.score_translations(benchmark, outputs, details)
    else:
        with files.named_in_errors():
            scores = evaluation.evaluate(run, benchmark, decoding, details, device)
    if as_json:
        print(json.dumps(scores.to_json()))
    else:
        show(scores_table(scores))
