"""The run folder: all that is needed to use a model, on any machine. docs/runs.md describes its files."""

import itertools
import json
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from mtattn import __version__
from mtattn.config.loading import dump_config, load_config
from mtattn.config.schema import AlignedFiles, Config
from mtattn.errors import UserError, listing
from mtattn.metrics.learning import Checkpoint
from mtattn.text.corpus import Pair, Reading, read_pairs
from mtattn.text.languages import Languages
from mtattn.text.tokenizers import Subwords, Tokenizer, Tokenizers, Words

FORMAT = 1
RUNS = Path("runs")
MANIFEST, CONFIG, WEIGHTS, LOG = "run.json", "config.yaml", "model.safetensors", "log.jsonl"
TEST_SOURCE, TEST_REFERENCE = "test.source.txt", "test.reference.txt"


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: int = FORMAT
    mtattn: str = __version__
    data_sha256: str
    train_lengths: Annotated[dict[int, int], Field(min_length=1)]  # source length: number of pairs
    length_ratio: Annotated[float, Field(gt=0, le=1000)]  # target tokens for each source token
    train_joins: dict[int, int] = {}  # sentences joined: number of pairs
    test_joins: dict[int, int] = {}  # likewise, in the order of the test files
    finished: bool = False


@dataclass(frozen=True)
class Run:
    folder: Path
    config: Config
    manifest: Manifest
    allow_import: str | None = None  # a module that the user lets this run import

    @classmethod
    def create(
        cls, folder: Path, config: Config, manifest: Manifest, tokenizers: Tokenizers, test: list[Pair]
    ) -> "Run":
        check_free(folder)
        folder.mkdir(parents=True, exist_ok=True)
        run = cls(folder, config, manifest)
        run.write(CONFIG, dump_config(config).encode())
        run.write(MANIFEST, manifest.model_dump_json(indent=2).encode())
        for side, tokenizer in (("source", tokenizers.source), ("target", tokenizers.target)):
            run.write(f"{side}.{tokenizer.suffix}", tokenizer.save())
        for name, lines in zip((TEST_SOURCE, TEST_REFERENCE), zip(*test, strict=True), strict=True):
            run.write(name, "".join(f"{line}\n" for line in lines).encode())
        return run

    @classmethod
    def open(cls, folder: Path, allow_import: str | None = None) -> "Run":
        if not (folder / MANIFEST).is_file():
            raise UserError(_why_no_run(folder))
        try:
            fields = json.loads((folder / MANIFEST).read_bytes())
            if fields["format"] > FORMAT:
                raise UserError(
                    f"{folder} is a run of format {fields['format']}, and this mtattn reads up to {FORMAT}. "
                    "Upgrade mtattn."
                )
            manifest = Manifest.model_validate(fields)
        except (ValueError, KeyError, TypeError):
            raise damaged(folder / MANIFEST) from None
        if not (folder / CONFIG).is_file():
            raise damaged(folder / CONFIG)
        return cls(folder, load_config(folder / CONFIG), manifest, allow_import)

    def check_import(self) -> None:
        """A run may come from anyone, so naming a module in its config must not be enough to run it."""
        module = self.config.model.custom_module
        if module and module != (self.allow_import or "").removesuffix(".py"):
            raise UserError(
                f"{self.folder} needs the class {self.config.model.attention}, and importing it runs the "
                f"code in {module}. If you trust that module, add --allow-import {module}"
            )

    @property
    def languages(self) -> Languages:
        return Languages.named(self.config.data.source_lang, self.config.data.target_lang)

    def tokenizers(self) -> Tokenizers:
        kind: type[Tokenizer] = Words if self.config.data.toy else Subwords

        def read(name: str) -> Tokenizer:
            try:
                return kind(self.read(name))
            except (RuntimeError, ValueError):
                raise damaged(self.folder / name) from None

        return Tokenizers(read(f"source.{kind.suffix}"), read(f"target.{kind.suffix}"))

    def test_pairs(self) -> list[Pair]:
        files = AlignedFiles(source=self.folder / TEST_SOURCE, target=self.folder / TEST_REFERENCE)
        return read_pairs(files, self.languages, Reading())

    def read(self, name: str) -> bytes:
        path = self.folder / name
        if not path.is_file() or not (content := path.read_bytes()):
            raise damaged(path)
        return content

    def write(self, name: str, content: bytes) -> None:
        write_atomically(self.folder / name, content)

    def read_log(self) -> list[Checkpoint]:
        try:
            return [*map(TypeAdapter(Checkpoint).validate_json, self.read(LOG).splitlines())]
        except ValueError:
            raise damaged(self.folder / LOG) from None

    def write_log(self, checkpoints: list[Checkpoint]) -> None:
        self.write(LOG, "".join(f"{json.dumps(asdict(each))}\n" for each in checkpoints).encode())

    def finish(self) -> None:
        self.write(
            MANIFEST, self.manifest.model_copy(update={"finished": True}).model_dump_json(indent=2).encode()
        )


def write_atomically(path: Path, content: bytes) -> None:
    """Whenever the program is stopped, the file is whole: either the old one or the new one."""
    partial = path.with_name(f"{path.name}.partial")
    with partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def damaged(path: Path) -> UserError:
    return UserError(f"{path} is missing or damaged. Copy the whole run folder again, or train anew.")


def is_free(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))


def check_free(folder: Path) -> None:
    if (folder / MANIFEST).exists():
        raise UserError(f"{folder} holds a run already. Choose another --out, or delete that folder first.")
    if not is_free(folder):
        raise UserError(f"{folder} is not an empty folder. Choose a new one for --out.")


def default_folders(name: str) -> Iterator[Path]:
    """runs/NAME, runs/NAME-2, runs/NAME-3..."""
    yield RUNS / name
    yield from (RUNS / f"{name}-{number}" for number in itertools.count(2))


def trained_runs() -> list[Path]:
    return [path.parent for path in RUNS.rglob(WEIGHTS) if path.with_name(MANIFEST).is_file()]


def newest_run() -> Path:
    """The run under ./runs whose weights were saved last."""
    if not (runs := trained_runs()):
        raise UserError('there is no trained run under ./runs. Name one, or run "mtattn train --config toy".')
    return max(runs, key=lambda run: (run / WEIGHTS).stat().st_mtime_ns)


def _why_no_run(folder: Path) -> str:
    if not folder.exists():
        return f"there is no folder {folder}. Name one that mtattn train wrote."
    if inside := sorted(str(path.parent) for path in folder.glob(f"*/{MANIFEST}")):
        return f"{folder} is not a run, but holds some. Name one of them, such as {listing(inside[:4])}."
    return f"{folder} is not a run: it has no {MANIFEST}. Name a folder that mtattn train wrote."
