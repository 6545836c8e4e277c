"""The report on a run or a comparison that is on disk already."""

from pathlib import Path, PureWindowsPath

from pydantic import BaseModel, Field, ValidationError

from mtattn.analysis.evaluation import Scoring
from mtattn.analysis.examine import examine
from mtattn.config.decoding import Decoding
from mtattn.errors import UserError
from mtattn.experiment.compare import RESULTS
from mtattn.metrics.comparison import Comparison
from mtattn.render.pages import report_page
from mtattn.runs.run import Run, damaged, read_inside


class _SavedSystem(BaseModel):
    name: str
    run: str = Field(pattern=r"^[^\x00]+$")

    @property
    def folder_name(self) -> str:
        """The comparison may have been moved, even from Windows."""
        return PureWindowsPath(self.run).name


class _Saved(BaseModel):
    varied: str
    beam: int
    metric: str | None = None
    systems: list[_SavedSystem] = Field(min_length=1)


def make_report(
    folder: Path, beam: int | None, metric: str | None, device: str, allow_import: str | None
) -> bytes:
    """Score the runs afresh. Without `beam` or `metric`, a comparison keeps its own and a run is greedy."""
    if (folder / RESULTS).is_file():
        try:
            saved = _Saved.model_validate_json(read_inside(folder, RESULTS))
        except ValidationError:
            raise damaged(folder / RESULTS) from None
        if not all(
            (folder / each.folder_name).resolve().parent == folder.resolve() for each in saved.systems
        ):
            raise UserError(f"{folder / RESULTS} leads to a run outside its folder. Copy the runs into it.")
        runs = [(Run.open(folder / each.folder_name, allow_import), each.name) for each in saved.systems]
        varied, usual_beam, metric = saved.varied, saved.beam, metric or saved.metric
    else:
        run = Run.open(folder, allow_import)
        runs, varied, usual_beam = [(run, run.config.model.attention)], "model.attention", 1
    for run, _ in runs:
        run.check_import()
    decoding = Decoding(usual_beam if beam is None else beam)
    scoring = Scoring.chosen(runs[0][0].config.data, metric)
    systems = [examine(run, name, decoding, scoring, device) for run, name in runs]
    return report_page(Comparison(systems, varied, decoding.beam), folder.resolve().name)
