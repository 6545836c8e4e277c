from pathlib import Path
from typing import Annotated

import typer

from mtattn.cli import options
from mtattn.errors import UserError
from mtattn.files import check_writable, write_atomically


def report(
    folder: options.RunOrComparison = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The page. Default: report.html in that folder.")
    ] = None,
    beam: Annotated[
        int | None, typer.Option(metavar="K", help="The beam's width. Default: the comparison's, or 1.")
    ] = None,
    metric: options.Metric = None,
    language: options.PageLanguage = None,
    device: options.Device = "auto",
    allow_import: options.AllowImport = None,
) -> None:
    """Write one HTML page about a run or a comparison, and print its path."""
    from mtattn.runs.folders import REPORT
    from mtattn.runs.overwriting import foreign_file

    options.check_output(out, (".html", ".htm"))
    folder, language = options.run_or_comparison(folder), options.read_language(language)
    if not out and foreign_file(folder, [REPORT]):
        raise UserError(f"mtattn did not write {folder / REPORT}. Move it, or name another file with --out.")

    from mtattn.experiment.saved import Saved
    from mtattn.render.pages import report_page

    saved, out = Saved.open(folder, allow_import), out or folder / REPORT
    check_writable(out.parent, "Name a file elsewhere with --out.")
    comparison = saved.scored(beam, metric, device)
    write_atomically(out, report_page(comparison, folder.resolve().name, language))
    print(out)
