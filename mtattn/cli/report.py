from pathlib import Path
from typing import Annotated

import typer

from mtattn.cli import options
from mtattn.cli.terminal import say


def report(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="[RUN_OR_COMPARISON]", help="A folder. Default: the newest under ./runs."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The page. Default: report.html in that folder.")
    ] = None,
    beam: Annotated[
        int | None, typer.Option(metavar="K", help="The beam's width. Default: the comparison's, or 1.")
    ] = None,
    metric: options.Metric = None,
    device: options.Device = "auto",
    allow_import: options.AllowImport = None,
) -> None:
    """Write one HTML page about a run or a comparison, and print its path."""
    from mtattn.experiment.compare import REPORT, RESULTS
    from mtattn.files import write_atomically
    from mtattn.runs.folders import newest_run

    options.check_output(out, (".html", ".htm"))
    if folder is None:
        run = newest_run()
        folder = run.parent if (run.parent / RESULTS).is_file() else run
        say(f"using the newest {'run' if folder == run else 'comparison'}, {folder}")

    from mtattn.experiment.report import make_report

    out = out or folder / REPORT
    write_atomically(out, make_report(folder, beam, metric, device, allow_import))
    print(out)
