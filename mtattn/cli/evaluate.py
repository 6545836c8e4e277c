import json
from typing import TYPE_CHECKING, Annotated

import typer

from mtattn.cli import common
from mtattn.cli.common import say, show
from mtattn.errors import UserError
from mtattn.translators.base import GREEDY, Decoding

if TYPE_CHECKING:
    from mtattn.evaluation.results import Comparison
    from mtattn.evaluation.test_set import TestSet


def evaluate(
    folder: common.Model = None,
    source: common.Source = None,
    references: common.References = None,
    pairs: common.Pairs = None,
    columns: common.Columns = None,
    encoding: common.FileEncoding = "utf-8",
    hypotheses: common.Hypotheses = None,
    languages: common.LanguagePair = None,
    prefix: common.Prefix = None,
    join: common.Join = None,
    split_sentences: common.SplitSentences = False,
    beam: common.Beam = GREEDY.beam,
    length_penalty: common.LengthPenalty = GREEDY.length_penalty,
    metric: common.Metric = None,
    tokenize: Annotated[
        str | None, typer.Option(metavar="NAME", help="BLEU's tokeniser, such as intl. Default: by language.")
    ] = None,
    lowercase: Annotated[bool, typer.Option("--lowercase", help="Ignore case.")] = False,
    buckets: common.Buckets = None,
    details: Annotated[
        bool, typer.Option("--details", help="Add chrF and the likely causes of a drop.")
    ] = False,
    weights: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND", help="Replace the weights: uniform, shuffled or head-off=N. Repeatable."
        ),
    ] = None,
    export: common.Export = None,
    device: common.Device = "auto",
    allow_import: common.AllowImport = None,
    as_json: common.Json = False,
) -> None:
    """Score a model by source length, on its own test pairs or on yours."""
    from mtattn.evaluation import evaluate as evaluation
    from mtattn.evaluation.results import HYPOTHESES, Comparison, System
    from mtattn.evaluation.test_files import GivenTest, read_numbers
    from mtattn.evaluation.test_set import Scoring
    from mtattn.translators.profile import Profile, RunProfile

    decoding, edges = Decoding(beam, length_penalty), read_numbers("--buckets", buckets)
    given = GivenTest.from_options(source, references, pairs, columns, encoding, join)
    options = common.load_options(device, allow_import, prefix, languages)
    common.check_exports(export, [*filter(None, [source, pairs, *(references or []), *(hypotheses or [])])])
    if weights and (hypotheses or details or join or split_sentences or prefix or languages):
        raise UserError(
            "--weights goes with neither --hypotheses nor --details, --join, --split-sentences, --prefix or "
            "--languages. Leave one out."
        )
    if not given.has_references and (details or export):
        raise UserError("--details and --export show scores, which need --reference. Add it.")

    def benchmark_for(profile: Profile) -> "TestSet":
        return given.benchmark(profile, Scoring.from_options(profile, metric, tokenize, lowercase), edges)

    with given.named_in_errors():
        if hypotheses:
            if decoding != GREEDY:
                say("warning: --beam and --length-penalty have no effect on --hypotheses")
            benchmark = benchmark_for(given.profile_for_hypotheses(folder, options, split_sentences))
            systems = [
                System(name, evaluation.score_translations(benchmark, outputs, details))
                for name, outputs in given.outputs(hypotheses, benchmark).items()
            ]
            comparison = Comparison(systems, HYPOTHESES)
        elif weights:
            from mtattn.inspection.weights import ablate

            run = common.open_run(folder, allow_import)
            comparison = ablate(run, benchmark_for(RunProfile(run)), weights, decoding, device)
        else:
            folder = common.or_newest(folder)
            translator = options.translator(folder).for_scoring()
            benchmark = benchmark_for(translator.profile)
            scores, _ = evaluation.evaluate(translator, benchmark, decoding, details, split_sentences)
            comparison = Comparison([System(folder.resolve().name, scores)])
    common.write_exports(comparison, export)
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
