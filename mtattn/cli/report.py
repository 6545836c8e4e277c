from pathlib import Path
from typing import Annotated

import typer

from mtattn.cli import options
from mtattn.files import write_atomically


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
    options.check_output(out, (".html", ".htm"))
    folder, language = options.run_or_comparison(folder), options.read_language(language)

    from mtattn.experiment.compare import REPORT
    from mtattn.experiment.saved import Saved
    from mtattn.render.pages import report_page

    comparison, out = Saved.open(folder, allow_import).scored(beam, metric, device), out or folder / REPORT
    write_atomically(out, report_page(comparison, folder.resolve().name, language))
    print(out)
