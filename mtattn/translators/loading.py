"""From a run or a pretrained model to its translator. Only this module tells the two apart."""

import importlib.util
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from mtattn.config.schema import split_list
from mtattn.errors import UserError
from mtattn.runs.run import PRETRAINED, Run, is_pretrained
from mtattn.text.languages import Languages

if TYPE_CHECKING:
    from mtattn.translators.base import Translator


def language_pair(given: str | Sequence[str] | None) -> tuple[str, str] | None:
    if given is None:
        return None
    tags = split_list(given) if isinstance(given, str) else list(given)
    if len(tags) != 2:
        raise UserError(f'--languages takes two tags, such as de,en, not "{given}".')
    return tags[0], tags[1]


@dataclass(frozen=True)
class LoadOptions:
    """What the user said about loading a model."""

    device: str = "auto"
    allow_import: str | None = None
    prefix: str | None = None
    languages: tuple[str, str] | None = None

    def translator(self, name: Path) -> "Translator":
        return self._pretrained(name) if is_pretrained(name) else self._trained(name)

    def _trained(self, folder: Path) -> "Translator":
        run = Run.open(folder, self.allow_import)
        if self.prefix is not None:
            raise UserError(f"--prefix is for a pretrained model, and {folder} is a run. Leave it out.")
        if self.languages and Languages.named(*self.languages) != run.languages:
            source, target = run.languages.source, run.languages.target
            raise UserError(f"{folder} translates {source} to {target}. Leave --languages out.")

        from mtattn.translators.run import RunTranslator  # only now, since torch is slow to import

        return RunTranslator.load(run, self.device)

    def _pretrained(self, name: Path) -> "Translator":
        if self.allow_import:
            raise UserError("--allow-import is for a run. A pretrained model's own code is never run.")
        if not importlib.util.find_spec("transformers"):
            raise UserError(
                'a pretrained model needs one more package: pip install "mtattn[pretrained]", or in a clone, '
                'pip install ".[pretrained]"'
            )

        from mtattn.translators.pretrained import PretrainedTranslator, load_pretrained

        loaded = load_pretrained(name.as_posix().removeprefix(PRETRAINED), self.languages, self.prefix)
        return PretrainedTranslator(loaded, self.prefix or "", self.device)
