from pathlib import Path
from typing import Annotated

import typer

from mtattn.cli import common
from mtattn.errors import UserError, printable
from mtattn.files import check_writable, quoted, write_atomically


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
    from mtattn.translators.base import LoadOptions

    files = common.test_files(source, references, pairs, columns, encoding)
    common.check_output(out, (".html", ".htm"), inputs=[*files.paths, *(hypotheses or [])])
    wanted = TestOptions(files, metric=metric, sizes=common.read_numbers("--join", join))
    language = common.read_language(language)
    load = LoadOptions(device, allow_import, prefix, languages)
    chosen = common.choose_systems(names or [], hypotheses or [], files, load, or_comparison=True)
    home = None if files.entry or join or split_sentences else chosen.folder  # if the test is its own
    out = _place(out, home or Path())

    systems = chosen.systems
    if chosen.folder and not chosen.is_comparison:
        ((_, run),) = systems
        systems = [("Transformer" if is_transformer(run.profile.settings) else run.profile.kind, run)]
    test = chosen.test_set(wanted)
    options = EvalOptions(chosen.decoding(beam, coverage), split_sentences, for_report=True)
    comparison = evaluate(systems, test, options, chosen.varied)

    from mtattn.render.pages import report_page

    typed = " ".join(["mtattn", *map(quoted, context.meta[common.ARGUMENTS])])
    write_atomically(out, report_page(comparison, chosen.title, language, None if home else printable(typed)))
    print(out)


def _place(out: Path | None, folder: Path) -> Path:
    from mtattn.runs.folders import REPORT
    from mtattn.runs.overwriting import foreign_file

    if not out and foreign_file(folder, [REPORT]):
        raise UserError(f"mtattn did not write {folder / REPORT}. Move it, or name another file with --out.")
    out = out or folder / REPORT
    check_writable(out.parent, "Name a file elsewhere with --out.")
    return out
