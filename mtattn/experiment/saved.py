"""A comparison that is on disk already."""

from pathlib import Path, PureWindowsPath

from pydantic import BaseModel, Field, ValidationError

from mtattn.errors import UserError
from mtattn.runs.folders import RESULTS
from mtattn.runs.run import damaged, read_inside
from mtattn.translators.base import LoadOptions, Translator, open_systems


class _SavedSystem(BaseModel):
    name: str
    run: str = Field(pattern=r"^[^\x00]+$")

    @property
    def folder_name(self) -> str:
        """The comparison may have been moved, even from Windows."""
        return PureWindowsPath(self.run).name


class Saved(BaseModel):
    varied: str
    beam: int
    coverage: bool = False
    metric: str | None = None
    systems: list[_SavedSystem] = Field(min_length=1)


def listed_folders(folder: Path) -> list[str]:
    """Return the run folders that comparison.json lists, or none if it is unreadable."""
    try:
        return [system.folder_name for system in _read(folder).systems]
    except UserError:
        return []


def _read(folder: Path) -> Saved:
    try:
        return Saved.model_validate_json(read_inside(folder, RESULTS))
    except ValidationError:
        raise damaged(folder / RESULTS) from None


def open_comparison(folder: Path, options: LoadOptions) -> tuple[Saved, list[tuple[str, Translator]]]:
    """Read a comparison's results, and open each of its runs under the name of its system."""
    saved = _read(folder)
    places = [folder / system.folder_name for system in saved.systems]
    if any(place.resolve().parent != folder.resolve() for place in places):
        raise UserError(f"{folder / RESULTS} leads to a run outside its folder. Copy the runs into it.")
    names = [system.name for system in saved.systems]
    return saved, list(zip(names, open_systems(places, options), strict=True))
