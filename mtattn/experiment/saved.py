"""A run or a comparison that is on disk already."""

from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from pydantic import BaseModel, Field, ValidationError

from mtattn.analysis.evaluation import Scoring
from mtattn.config.decoding import Decoding
from mtattn.errors import UserError
from mtattn.metrics.comparison import ATTENTION, Comparison
from mtattn.runs.folders import RESULTS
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


def listed_folders(folder: Path) -> list[str]:
    """Those of the runs in a comparison's results, if the results can be read."""
    try:
        return [each.folder_name for each in _read(folder).systems]
    except UserError:
        return []


def _read(folder: Path) -> _Saved:
    try:
        return _Saved.model_validate_json(read_inside(folder, RESULTS))
    except ValidationError:
        raise damaged(folder / RESULTS) from None


@dataclass(frozen=True)
class Saved:
    runs: list[tuple[str, Run]]  # each with its system's name
    varied: str = ATTENTION
    beam: int = 1
    metric: str | None = None

    @classmethod
    def open(cls, folder: Path, allow_import: str | None) -> "Saved":
        if (folder / RESULTS).is_file():
            listed = _read(folder)
            places = [(each.name, folder / each.folder_name) for each in listed.systems]
            if any(place.resolve().parent != folder.resolve() for _, place in places):
                raise UserError(
                    f"{folder / RESULTS} leads to a run outside its folder. Copy the runs into it."
                )
            runs = [(name, Run.open(place, allow_import)) for name, place in places]
            saved = cls(runs, listed.varied, listed.beam, listed.metric)
        else:
            run = Run.open(folder, allow_import)
            saved = cls([(run.config.model.attention, run)])
        for _, run in saved.runs:
            run.check_import()
        return saved

    def scored(self, beam: int | None, metric: str | None, device: str) -> Comparison:
        """Afresh. Without `beam` or `metric`, a comparison keeps its own and a run is greedy."""
        from mtattn.analysis.examine import examine

        decoding = Decoding(self.beam if beam is None else beam)
        scoring = Scoring.chosen(self.runs[0][1].config.data, metric or self.metric)
        systems = [examine(run, name, decoding, scoring, device) for name, run in self.runs]
        return Comparison(systems, self.varied, decoding.beam)
