"""A comparison that is on disk already, or a single model in its place."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field, ValidationError

from mtattn.errors import UserError
from mtattn.evaluation.results import ATTENTION
from mtattn.runs.folders import RESULTS
from mtattn.runs.run import damaged, read_inside
from mtattn.translators.loading import LoadOptions

if TYPE_CHECKING:
    from mtattn.translators.base import Translator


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
        return [system.folder_name for system in _read(folder).systems]
    except UserError:
        return []


def _read(folder: Path) -> _Saved:
    try:
        return _Saved.model_validate_json(read_inside(folder, RESULTS))
    except ValidationError:
        raise damaged(folder / RESULTS) from None


@dataclass(frozen=True)
class Saved:
    models: list[tuple[str | None, Path]]  # each with its system's name, if it is one of a comparison
    varied: str = ATTENTION
    beam: int = 1
    metric: str | None = None

    @classmethod
    def open(cls, folder: Path) -> "Saved":
        if not (folder / RESULTS).is_file():
            return cls([(None, folder)])
        listed = _read(folder)
        places = [folder / system.folder_name for system in listed.systems]
        if any(place.resolve().parent != folder.resolve() for place in places):
            raise UserError(f"{folder / RESULTS} leads to a run outside its folder. Copy the runs into it.")
        names = [system.name for system in listed.systems]
        return cls(list(zip(names, places, strict=True)), listed.varied, listed.beam, listed.metric)

    def translators(self, options: LoadOptions, every_seed: bool) -> Iterator[tuple[str, "Translator"]]:
        """One at a time, each with its system's name."""
        loaded = set()
        for name, place in self.models:
            if every_seed or name not in loaded:
                loaded.add(name)
                translator = options.translator(place)
                yield name or translator.profile.kind, translator
