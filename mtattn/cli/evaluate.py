"""The commands that test translators: eval prints its result, and report writes it as a page."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from mtattn.cli import common
from mtattn.cli.common import show
from mtattn.errors import UserError, printable
from mtattn.files import check_writable, expand_home, quoted, write_atomically


def evaluate(
    names: common.Systems = None,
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
    beam: common.StoredBeam = None,
    length_penalty: common.LengthPenalty = 1.0,
    coverage: common.Coverage = False,
    metric: common.Metric = None,
    tokenize: Annotated[
        str | None, typer.Option(metavar="NAME", help="BLEU's tokeniser, such as intl. Default: by language.")
    ] = None,
    lowercase: Annotated[bool, typer.Option("--lowercase", help="Ignore case.")] = False,
    buckets: common.Buckets = None,
    details: Annotated[
        bool,
        typer.Option("--details", help="Add chrF, the likely causes of a low score, and what was dropped."),
    ] = False,
    weights: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND", help="Replace the weights: uniform, shuffled or head-off=N. Repeatable."
        ),
    ] = None,
    export: common.Export = None,
    language: Annotated[
        str | None, typer.Option("--language", metavar="en|zh", help="The language of the findings.")
    ] = None,
    device: common.Device = "auto",
    allow_import: common.AllowImport = None,
    as_json: common.Json = False,
) -> None:
    """Score any translators by source length, and find where they start to drop text."""
    from mtattn.evaluation import evaluate as evaluation
    from mtattn.evaluation.test_set import TestOptions
    from mtattn.translators.base import LoadOptions

    files = common.test_files(source, references, pairs, columns, encoding)
    edges, sizes = common.read_numbers("--buckets", buckets), common.read_numbers("--join", join)
    wanted = TestOptions(files, None, metric, tokenize, lowercase, edges, sizes)
    language = common.read_language(language) or "en"
    common.check_exports(export, [*files.paths, *(hypotheses or []), *map(Path, names or [])])
    if weights and (hypotheses or len(names or []) > 1):
        raise UserError("--weights compares one run with itself. Leave out the other systems.")

    load = LoadOptions(device, allow_import, prefix, languages)
    chosen = common.choose_systems(names or [], hypotheses or [], files, load)
    if weights:
        chosen = _with_weights(chosen, weights)
    decoding = chosen.decoding(beam, coverage, length_penalty)
    options = evaluation.EvalOptions(decoding, split_sentences, details)
    test = chosen.test_set(wanted)
    comparison = evaluation.evaluate(chosen.systems, test, options, chosen.varied)

    common.write_exports(comparison, export)
    if as_json:
        from mtattn.render.result import eval_json

        print(json.dumps(eval_json(comparison, details, language)))
    else:
        from mtattn.render.tables import eval_text

        show(eval_text(comparison, details, language))


def _with_weights(chosen: common.ChosenSystems, kinds: list[str]) -> common.ChosenSystems:
    """Return the chosen run as it is, and once for each way of replacing its attention weights."""
    from mtattn.evaluation.results import WEIGHTS
    from mtattn.translators.run import RunTranslator

    (_, translator), *others = chosen.systems
    if others:
        raise UserError("--weights compares one run with itself. Name one run of this comparison.")
    run = translator.require(RunTranslator, "--weights")
    systems = [("as trained", run), *((kind, run.with_weights(kind)) for kind in dict.fromkeys(kinds))]
    return replace(chosen, systems=systems, varied=WEIGHTS)


def report(
    context: typer.Context,
    names: common.Systems = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The page. Default: report.html in the system's folder, or here."),
    ] = None,
    beam: common.StoredBeam = None,
    coverage: common.Coverage = False,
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
    metric: common.Metric = None,
    language: common.PageLanguage = None,
    device: common.Device = "auto",
    allow_import: common.AllowImport = None,
) -> None:
    """Write one HTML page about any translators or a comparison, and print its path."""
    from mtattn.evaluation.evaluate import EvalOptions, evaluate
    from mtattn.evaluation.test_set import TestOptions
    from mtattn.render.words import is_transformer
    from mtattn.runs.folders import REPORT
    from mtattn.translators.base import LoadOptions

    files = common.test_files(source, references, pairs, columns, encoding)
    common.check_output(out, (".html", ".htm"), inputs=[*files.paths, *(hypotheses or [])])
    wanted = TestOptions(files, metric=metric, sizes=common.read_numbers("--join", join))
    language = common.read_language(language)
    load = LoadOptions(device, allow_import, prefix, languages)
    chosen = common.choose_systems(names or [], hypotheses or [], files, load, or_comparison=True)
    # The report goes into the system's folder only if it is about that system's own test.
    home = None if files.entry or join or split_sentences else chosen.folder
    out = _place(out, (home or Path()) / REPORT)

    systems = chosen.systems
    if chosen.folder and not chosen.saved:
        ((_, run),) = systems
        systems = [("Transformer" if is_transformer(run.profile.settings) else run.profile.kind, run)]
    test = chosen.test_set(wanted)
    options = EvalOptions(chosen.decoding(beam, coverage), split_sentences, for_report=True)
    comparison = evaluate(systems, test, options, chosen.varied)

    from mtattn.render.pages import report_page

    typed = " ".join(["mtattn", *map(quoted, context.meta[common.ARGUMENTS])])
    write_atomically(out, report_page(comparison, chosen.title, language, None if home else printable(typed)))
    print(out)


def share(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[RUN]...", help="Toy runs, or one comparison. Default: the newest."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The page. Default: share.html in the system's folder, or here."),
    ] = None,
    language: common.PageLanguage = None,
) -> None:
    """Write one HTML file in which toy models run, with no server or install, and print its path."""
    from mtattn.runs.folders import SHARED
    from mtattn.runs.run import ImportNeededError
    from mtattn.server.sharing import refusal, shared_page
    from mtattn.translators.base import LoadOptions
    from mtattn.translators.opening import is_run

    common.check_output(out, (".html", ".htm"))
    language, names = common.read_language(language), names or []
    for name in names:
        if not (expand_home(name).is_dir() or is_run(name)):
            raise refusal(name, "it is not a run")
    try:
        chosen = common.choose_systems(names, [], None, LoadOptions("cpu"), or_comparison=True)
    except ImportNeededError:
        raise refusal(", ".join(names) or "the newest run", "it uses a class of your own") from None
    out = _place(out, (chosen.folder or Path()) / SHARED)
    systems = chosen.side_by_side()
    if any(name == one.profile.name != one.profile.kind for name, one in systems.items()):
        # These runs are told apart by their paths, which the page must not give away.
        systems = {f"{n}. {Path(name).name}": systems[name] for n, name in enumerate(systems, 1)}
    title = chosen.title if chosen.folder else ", ".join(systems)
    write_atomically(out, shared_page(systems, title, language))
    print(out)


def _place(out: Path | None, usual: Path) -> Path:
    """Return the path for a page. By default, it never replaces a file that mtattn did not write."""
    from mtattn.runs.folders import foreign_file

    if not out and foreign_file(usual.parent, [usual.name]):
        raise UserError(f"mtattn did not write {usual}. Move it, or name another file with --out.")
    out = out or usual
    check_writable(out.parent, "Name a file elsewhere with --out.")
    return out
