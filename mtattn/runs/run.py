"""The run folder: all that is needed to use a model, on any machine. docs/runs.md describes its files."""

import codecs
import hashlib
import json
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveInt, TypeAdapter, model_validator

from mtattn import __version__, migrations
from mtattn.config.kinds import REGISTERED_CLASSES
from mtattn.config.loading import dump_config, load_config, resolve, vary
from mtattn.config.schema import ResolvedConfig
from mtattn.errors import NO_ATTENTION, UserError, listing
from mtattn.files import write_atomically
from mtattn.text.languages import Languages
from mtattn.text.lexicon import Lexicon, has_lexicon
from mtattn.text.lines import clean
from mtattn.text.pairs import HeldOut, Pair, Recipe
from mtattn.text.tokenizers import KINDS, Tokenizer, Tokenizers
from mtattn.toy.language import ToyLanguage

# Opens a progress bar for a total amount of work. The bar yields a function, which is called with a run's
# folder and the work that this run has done so far.
ShowProgress = Callable[[int], AbstractContextManager[Callable[[Path, int], None]]]
FORMAT = 3
MANIFEST, CONFIG, LOG = "run.json", "config.yaml", "log.jsonl"
WEIGHTS, STATE = "model.safetensors", "resume.safetensors"
TEST_SOURCE, TEST_REFERENCE = "test.source.txt", "test.reference.txt"
GRAMMAR, SEEN, LEXICON = "grammar.yaml", "train.hashes", "lexicon.json"
Histogram = dict[Annotated[int, Field(ge=0, le=10**6)], PositiveInt]


@dataclass(frozen=True)
class Checkpoint:
    """One line of a run's log."""

    step: int
    seconds: float
    tokens_per_second: float  # since the last checkpoint
    learning_rate: float
    train_loss: float  # the mean since the last checkpoint, with label smoothing
    dev_loss: float
    dev_bleu: float
    best: bool  # these weights were saved
    dev_score: float  # by the run's metric


StoredCheckpoint = Annotated[Checkpoint, BeforeValidator(migrations.checkpoint)]
# A function that is called with the number of each finished step, and with each checkpoint.
OnProgress = Callable[[int | Checkpoint], None]


class Fit(NamedTuple):
    metric: str
    pairs: int
    seen: float  # the score on the training pairs
    new: float  # the score on the dev pairs


class Manifest(BaseModel):
    """The content of run.json. docs/runs.md explains each field."""

    model_config = ConfigDict(frozen=True)

    format: int = FORMAT
    mtattn: str = __version__
    data_sha256: dict[str, str]
    file_sha256: dict[str, str] = {}
    train_lengths: Annotated[Histogram, Field(min_length=1)]
    length_ratio: Annotated[float, Field(gt=0, le=2000)]
    train_joins: Histogram = {}
    test_joins: Histogram = {}
    recipe: Recipe
    train_score: float | None = None
    identity: str | None = None
    parent_sha256: str | None = None
    attention_sha256: str | None = None
    model_sha256: str | None = None
    threads: Annotated[int, Field(ge=1, le=1024)] | None = None
    precision: Literal["float32", "bfloat16"] = "float32"
    finished: bool = False

    @model_validator(mode="after")
    def _joins_agree(self) -> Self:
        if self.test_joins and not self.train_joins:
            raise ValueError("test_joins needs train_joins")
        return self

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (folder / MANIFEST).is_file():
            raise UserError(_why_no_run(folder))
        try:
            fields = json.loads(read_inside(folder, MANIFEST))
            if fields["format"] > FORMAT:
                raise UserError(
                    f"{folder} is a run of format {fields['format']}, and this mtattn reads up to {FORMAT}. "
                    "Upgrade mtattn."
                )
            return cls.model_validate(migrations.manifest(fields))
        except (ValueError, KeyError, TypeError, RecursionError):
            raise damaged(folder / MANIFEST) from None

    def write(self, folder: Path) -> None:
        write_atomically(folder / MANIFEST, f"{self.model_dump_json(indent=2)}\n".encode())


@dataclass(frozen=True)
class SeenSources:
    """The hashes of the training sources, which show whether a test sentence was among them."""

    hashes: NDArray[np.uint64]  # sorted, and little-endian on every machine

    @classmethod
    def of(cls, sources: Iterable[str]) -> "SeenSources":
        return cls(np.unique(_hashes(sources)))

    @classmethod
    def from_bytes(cls, saved: bytes) -> "SeenSources":
        return cls(np.frombuffer(saved, "<u8", len(saved) // 8))

    def union(self, other: "SeenSources") -> "SeenSources":
        return SeenSources(np.union1d(self.hashes, other.hashes))

    def contains(self, sources: Iterable[str]) -> list[bool]:
        return np.isin(_hashes(sources), self.hashes).tolist()


class ImportNeededError(UserError):
    """A run needs a class of the user's own, which may not be imported."""


@dataclass(frozen=True)
class Run:
    folder: Path
    config: ResolvedConfig
    manifest: Manifest
    allow_import: str | None = None  # a module that the user lets this run import

    @classmethod
    def create(
        cls,
        folder: Path,
        config: ResolvedConfig,
        manifest: Manifest,
        tokenizers: Tokenizers,
        test: list[Pair],
        seen: SeenSources,
        lexicon: Lexicon | None,
    ) -> Self:
        """Write all the files of a run that are known before its first step."""
        files = {
            f"source.{tokenizers.source.suffix}": tokenizers.source.save(),
            f"target.{tokenizers.target.suffix}": tokenizers.target.save(),
            TEST_SOURCE: "".join(f"{pair.source}\n" for pair in test).encode(),
            TEST_REFERENCE: "".join(f"{pair.target}\n" for pair in test).encode(),
            SEEN: seen.hashes.tobytes(),
        }
        if lexicon:
            files[LEXICON] = TypeAdapter(Lexicon).dump_json(lexicon, indent=0)
        stored = config
        if grammar := config.data.own_grammar:
            files[GRAMMAR], stored = grammar.read_bytes(), vary(config, {"data.toy": GRAMMAR})
        checksums = {name: _checksum(content) for name, content in files.items()}
        run = cls(folder, config, manifest.model_copy(update={"file_sha256": checksums}))
        run.manifest.write(folder)  # first, since run.json marks the folder as a run
        for name, content in {**files, CONFIG: dump_config(stored, folder).encode()}.items():
            run.write(name, content)
        return run

    @classmethod
    def open(cls, folder: Path, allow_import: str | None = None) -> Self:
        manifest = Manifest.read(folder)
        # A truncated config could still be valid YAML. So check for "...", YAML's mark for the end.
        if b"..." not in read_inside(folder, CONFIG).split():
            raise damaged(folder / CONFIG)
        config = load_config(folder / CONFIG)
        try:
            return cls(folder, resolve(config, {}), manifest, allow_import)
        except UserError:
            raise damaged(folder / CONFIG) from None

    def check_import(self) -> None:
        """Refuse a class from a module that the user has not allowed, since importing it runs its code."""
        allowed = [module.strip().removesuffix(".py") for module in (self.allow_import or "").split(",")]
        for name in self.config.model.own_classes:
            module = name.rpartition(".")[0]
            if (
                name in REGISTERED_CLASSES or module in allowed
            ):  # a class that the user passed in Python needs no import
                continue
            if module == "__main__":
                raise ImportNeededError(
                    f"{self.folder} needs the class {name}, from a notebook or a script. "
                    'Define it there again, and give allow_import="__main__".'
                )
            raise ImportNeededError(
                f"{self.folder} needs the class {name}, and importing it runs the code in {module}. "
                f"If you trust that module, add --allow-import {self.config.model.custom_module}"
            )

    def require_attention(self) -> None:
        if self.config.model.attention == "none":
            raise UserError(f"{self.folder}: {NO_ATTENTION}")

    @property
    def languages(self) -> Languages:
        return Languages.of(self.config.data)

    def tokenizers(self) -> Tokenizers:
        def read(side: str, kind: str) -> Tokenizer:
            name = f"{side}.{KINDS[kind].suffix}"
            try:
                return KINDS[kind](self.read(name))
            except (RuntimeError, ValueError):
                raise damaged(self.folder / name) from None

        return Tokenizers(*map(read, ("source", "target"), self.config.data.token_kinds))

    def toy_language(self) -> ToyLanguage | None:
        data = self.config.data
        if not data.toy:
            return None
        if data.own_grammar:
            self.read(GRAMMAR)  # whatever the config names, only the run's own copy is opened
        grammar = self.folder / GRAMMAR if data.own_grammar else data.toy
        return ToyLanguage(grammar, data.seed, data.toy_lengths or ())

    def seen_sources(self) -> SeenSources:
        """Return the hashes of the sources that this run and its parents were trained on, if it has them."""
        return SeenSources.from_bytes(self.read(SEEN) if SEEN in self.manifest.file_sha256 else b"")

    def lexicon(self) -> Lexicon | None:
        """Return what a run on real text knows of that text. Without a stored one, the test pairs serve."""
        if self.config.data.toy or not has_lexicon(self.languages):
            return None
        if LEXICON not in self.manifest.file_sha256:
            return Lexicon.of_sentences(self.test_pairs())
        try:
            return TypeAdapter(Lexicon).validate_json(self.read(LEXICON).removeprefix(codecs.BOM_UTF8))
        except ValueError:
            raise damaged(self.folder / LEXICON) from None

    def test_sentences(self) -> HeldOut:
        return HeldOut.of(self.test_pairs(), self.config.data.merges_references("test"))

    def test_pairs(self) -> list[Pair]:
        sources, references = (
            [clean(line.decode(errors="replace")) for line in self.read(name).splitlines()]
            for name in (TEST_SOURCE, TEST_REFERENCE)
        )
        if len(sources) != len(references) or sum(self.manifest.test_joins.values()) not in (0, len(sources)):
            raise damaged(self.folder / TEST_SOURCE)
        return [*map(Pair, sources, references)]

    def read(self, name: str) -> bytes:
        content = read_inside(self.folder, name)
        if name in self.manifest.file_sha256 and _checksum(content) != self.manifest.file_sha256[name]:
            raise damaged(self.folder / name)
        return content

    def write(self, name: str, content: bytes) -> None:
        write_atomically(self.folder / name, content)

    def read_log(self) -> list[Checkpoint]:
        try:
            lines = self.read(LOG).removeprefix(codecs.BOM_UTF8).strip().split(b"\n")
            return [*map(TypeAdapter(StoredCheckpoint).validate_json, lines)]
        except ValueError:
            raise damaged(self.folder / LOG) from None

    def best_dev_score(self) -> float:
        return [checkpoint.dev_score for checkpoint in self.read_log() if checkpoint.best][-1]

    def fit(self) -> Fit | None:
        seen, pairs = self.manifest.train_score, sum(self.manifest.train_lengths.values())
        return None if seen is None else Fit(self.config.data.metric, pairs, seen, self.best_dev_score())

    def weights_sha256(self) -> str:
        return hashlib.sha256(self.read(WEIGHTS)).hexdigest()

    def write_log(self, checkpoints: list[Checkpoint]) -> None:
        self.write(LOG, "".join(f"{json.dumps(asdict(each))}\n" for each in checkpoints).encode())

    def finish(self, train_score: float | None) -> None:
        self.manifest.model_copy(update={"finished": True, "train_score": train_score}).write(self.folder)


def read_inside(folder: Path, name: str) -> bytes:
    """Read a file of a run. A link is refused, since a stranger's could lead outside the folder."""
    path = folder / name
    if path.is_symlink():
        raise UserError(f"{path} is a link, which could lead outside the run. Put a copy of the file there.")
    if not path.is_file() or not (content := path.read_bytes()):
        raise damaged(path)
    return content


def damaged(path: Path) -> UserError:
    return UserError(f"{path} is missing or damaged. Copy the whole run folder again, or train anew.")


def _checksum(content: bytes) -> str:
    """Return a checksum that ignores what git or an editor may change, such as line ends."""
    return hashlib.sha256(content.removeprefix(codecs.BOM_UTF8).replace(b"\r", b"").rstrip()).hexdigest()


def _why_no_run(folder: Path) -> str:
    if any(part.startswith(("hf:", "cmd:")) for part in folder.parts):  # a config makes its paths absolute
        return (
            "a pretrained model or a program works with eval, translate, report and serve. Fine-tuning "
            "(training.init_from), score, align and explain need a run that mtattn trained."
        )
    if (folder / "config.json").is_file():
        return f"{folder} is not a run. If it holds a model for transformers, write hf:{folder}"
    if not folder.exists():
        return f"there is no folder {folder}. Name one that mtattn train wrote."
    if inside := sorted(str(path.parent) for path in folder.glob(f"*/{MANIFEST}")):
        return f"{folder} is not a run, but holds some. Name one of them, such as {listing(inside[:4])}."
    return f"{folder} is not a run: it has no {MANIFEST}. Name a folder that mtattn train wrote."


def _hashes(sources: Iterable[str]) -> NDArray[np.uint64]:
    digests = (hashlib.blake2b(source.casefold().encode(), digest_size=8).digest() for source in sources)
    return np.fromiter((int.from_bytes(digest, "little") for digest in digests), "<u8")
