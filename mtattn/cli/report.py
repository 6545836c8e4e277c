from pathlib import Path
from typing import Annotated

import typer

from mtattn.cli import common
from mtattn.cli.common import ARGUMENTS
from mtattn.errors import UserError
from mtattn.files import check_writable, quoted, write_atomically


def report(
    context: typer.Context,
    folder: common.RunOrComparison = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The page. Default: report.html in that folder, or here."),
    ] = None,
    beam: Annotated[
        int | None, typer.Option(metavar="K", help="The beam's width. Default: the comparison's, or 1.")
    ] = None,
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
    """Write one HTML page about a model, a comparison or a file of translations, and print its path."""
    from mtattn.evaluation.evaluate import examine, examine_output
    from mtattn.evaluation.results import HYPOTHESES, Comparison
    from mtattn.evaluation.test_files import GivenTest
    from mtattn.evaluation.test_set import Scoring
    from mtattn.experiment.saved import Saved
    from mtattn.render.words import is_transformer
    from mtattn.translators.base import Decoding

    common.check_output(out, (".html", ".htm"))
    given = GivenTest.from_options(source, references, pairs, columns, encoding, join)
    language = common.read_language(language)
    options = common.load_options(device, allow_import, prefix, languages)
    is_own_test = not (given.files or hypotheses or join or split_sentences)
    if hypotheses:
        if beam is not None:
            raise UserError("--beam needs a model, and --hypotheses has none. Leave it out.")
        profile, out = given.profile_for_hypotheses(folder, options, split_sentences), _place(out, Path())
        benchmark = given.benchmark(profile, Scoring.from_options(profile, metric))
        systems = [
            examine_output(name, benchmark, lines)
            for name, lines in given.outputs(hypotheses, benchmark).items()
        ]
        comparison, title = Comparison(systems, HYPOTHESES), ", ".join(path.name for path in hypotheses)
    else:
        folder = common.run_or_comparison(folder)
        saved, out = Saved.open(folder), _place(out, folder if is_own_test and folder.is_dir() else Path())
        decoding, systems = Decoding(saved.beam if beam is None else beam), []
        for name, translator in saved.translators(options, every_seed=True):
            if not systems:
                scoring = Scoring.from_options(translator.profile, metric or saved.metric)
                benchmark = given.benchmark(translator.profile, scoring)
            if len(saved.models) == 1 and is_transformer(translator.profile.settings):
                name = "Transformer"
            with given.named_in_errors():
                systems.append(examine(translator, name, benchmark, decoding, split_sentences))
        comparison = Comparison(systems, saved.varied, decoding.beam)
        title = folder.resolve().name if folder.is_dir() else folder.as_posix()

    from mtattn.render.pages import report_page

    command = None if is_own_test else " ".join(["mtattn", *map(quoted, context.meta[ARGUMENTS])])
    write_atomically(out, report_page(comparison, title, language, command))
    print(out)


def _place(out: Path | None, folder: Path) -> Path:
    from mtattn.runs.folders import REPORT
    from mtattn.runs.overwriting import foreign_file

    if not out and foreign_file(folder, [REPORT]):
        raise UserError(f"mtattn did not write {folder / REPORT}. Move it, or name another file with --out.")
    out = out or folder / REPORT
    check_writable(out.parent, "Name a file elsewhere with --out.")
    return out
