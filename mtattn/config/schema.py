"""Every setting, with its default and its range. docs/config.md explains them.

A Config is what the user asked for, and some of its settings may be None. training/plan.py calculates values
for those that training needs, and gives a ResolvedConfig.
"""

import codecs
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    JsonValue,
    Tag,
    model_validator,
)

from mtattn.config.kinds import ATTENTION_KINDS, CELLS, POSITIONS
from mtattn.errors import suggest

# Each metric's class in evaluation/metrics.py. A new metric is one class there, and one line here.
METRICS = {
    "bleu": "Bleu",
    "chrf": "Chrf",
    "exact": "ExactMatch",
    "cer": "CharacterErrorRate",
    "wer": "WordErrorRate",
    "ter": "Ter",
}
MAX_PARAMETERS, MAX_COUNT = 300_000_000, 10**9
Joined = Annotated[int, Field(ge=1, le=100)]
ToyLength = Annotated[int, Field(gt=70, le=1000)]
Width = Annotated[int, Field(ge=1, le=4096)]
Count = Annotated[int, Field(ge=1, le=MAX_COUNT)]
Share = Annotated[float, Field(ge=0, lt=1)]
BatchTokens = Annotated[int, Field(ge=1, le=100_000)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
PART_KEYS = ["data.train", "data.dev", "data.test"]
FILE_KEYS = [part + side for part in PART_KEYS for side in ("", ".source", ".target")]
PATH_KEYS = [*FILE_KEYS, "training.init_from"]
TOKEN_KEYS = ["data.tokens.source", "data.tokens.target"]
ARGUMENT_KEYS = ["model.attention_args", "model.positions_args"]
BOOLEAN_KEYS = ["model.scale_dot", "model.lexical", "training.tensorboard"]
LIST_KEYS = ["data.columns", "data.join_test", "data.toy_lengths"]


def choose(name: str, choices: Sequence[str]) -> str:
    """Return the choice that `name` means, so that "Multi_Head" gives "multi-head"."""
    for choice in choices:
        if _plain_name(name) == _plain_name(choice):
            return choice
    raise ValueError(suggest(name, choices))


def _plain_name(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())


def one_of(*choices: str) -> AfterValidator:
    return AfterValidator(lambda name: choose(name, choices))


def kinds_using(setting: str) -> list[str]:
    """List the names of the attention kinds that use a model setting: "heads" gives ["multi-head"]."""
    return [name for name, layer in ATTENTION_KINDS.items() if layer and setting in layer.arguments.values()]


def attention_kind(name: str) -> str:
    return _kind_or_class(name, list(ATTENTION_KINDS))


def _kind_or_class(name: str, kinds: Sequence[str]) -> str:
    """Return a built-in kind, or a user's class in the form "module.Class"."""
    parts = re.split(r"\.py:|[.:]", name)
    if len(parts) == 1:
        return choose(name, kinds)
    if not all(map(str.isidentifier, parts)):
        raise ValueError("Name a class of your own as Python imports it, such as my_attention.Cosine.")
    return ".".join(parts)


def encoding_name(name: str) -> str:
    if name.lower() in ("ansi", "mbcs", "oem"):  # only Windows has these, but a run from there opens anywhere
        return name.lower().replace("ansi", "mbcs")
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError("Name an encoding, such as utf-8, gb18030, big5 or windows-1252.") from None
    return codecs.lookup(name).name


def device_name(name: str) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:[0-9]{1,2})?", name.lower()):
        raise ValueError("Choose auto, cpu, cuda, or cuda:N for the GPU with that number.")
    return re.sub(r":0(?=\d)", ":", name.lower())


def split_list(text: str) -> list[str]:
    """Split "1,2", "[1, 2]" or "1 2". PowerShell turns the first form into the last."""
    inner = text.strip().removeprefix("[").removesuffix("]").replace("，", ",")
    return [item.strip() for item in inner.split("," if "," in inner else None) if item.strip()]


def whole_number(word: str) -> int:
    if not word.isdecimal() or int(word) >= 2**32:
        raise ValueError("Give whole numbers below 2^32, separated by commas.")
    return int(word)


def _as_list(value: Any) -> Any:
    items = (
        split_list(value) if isinstance(value, str) else value if isinstance(value, list | tuple) else [value]
    )
    if not items:
        raise ValueError("Give some values, separated by commas, or leave it empty.")
    return items


def column_pair(value: Any) -> tuple[str, str]:
    columns = _as_list(value)
    if len(columns) != 2 or columns[0] == columns[1]:
        raise ValueError("Name the source's column and then the target's, by number from 1 or by header.")
    return str(columns[0]), str(columns[1])


Query = Annotated[str, one_of("previous", "current")]
Columns = Annotated[tuple[str, str], BeforeValidator(column_pair)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class AlignedFiles(Section):
    source: Path
    target: Path

    def __str__(self) -> str:
        return f"{self.source} and {self.target}"


class TableFile(Section):
    file: Path
    columns: Columns

    def __str__(self) -> str:
        return str(self.file)


def _shape_of(files: object) -> str:
    if isinstance(files, list | tuple):
        return "<list>"
    if isinstance(files, TableFile) or (isinstance(files, dict) and "file" in files):
        return "<columns>"
    return "<aligned>" if isinstance(files, dict | AlignedFiles) else "<table>"


# AlignedFiles must come before Path. Otherwise an older pydantic saves its two files as one path.
_OneEntry = (
    Annotated[AlignedFiles, Tag("<aligned>")]
    | Annotated[TableFile, Tag("<columns>")]
    | Annotated[Path, Tag("<table>")]
)
_Entries = tuple[Annotated[_OneEntry, Discriminator(_shape_of)], ...]
Files = Annotated[_OneEntry | Annotated[_Entries, Tag("<list>")], Discriminator(_shape_of)]


Entry = Path | AlignedFiles | TableFile


def entries_of(files: Files | None) -> tuple[Entry, ...]:
    return files if isinstance(files, tuple) else (files,) if files else ()


def describe(files: Files | None) -> str:
    return ", ".join(map(str, entries_of(files)))


TokenKind = Annotated[str, one_of("subwords", "characters", "words")]


class Tokens(Section):
    source: TokenKind = "subwords"
    target: TokenKind = "subwords"


class DataConfig(Section):
    toy: str | None = None
    toy_pairs: Annotated[int, Field(ge=100, le=1_000_000)] = 30_000
    toy_lengths: Annotated[tuple[ToyLength, ...], BeforeValidator(_as_list)] | None = None
    corpus: str | None = None
    source_lang: str | None = None
    target_lang: str | None = None
    train: Files | None = None
    dev: Files | None = None
    test: Files | None = None
    columns: Columns | None = None
    encoding: Annotated[str, AfterValidator(encoding_name)] = "utf-8"
    tokens: Tokens | None = None
    metric: Annotated[str, one_of(*METRICS)] = "bleu"
    vocab_size: Annotated[int, Field(ge=10, le=100_000)] | None = None
    max_length: Annotated[int, Field(ge=1, le=1000)] = 100
    join_train: Joined = 1
    join_test: Annotated[tuple[Joined, ...], BeforeValidator(_as_list)] | None = None
    seed: Seed = 1

    @property
    def token_kinds(self) -> tuple[str, str]:
        if self.toy:
            return "toy", "toy"
        tokens = self.tokens or Tokens()
        return tokens.source, tokens.target

    @property
    def paths(self) -> list[Path]:
        paths: list[Path] = []
        for entry in self.entries:
            if isinstance(entry, AlignedFiles):
                paths += [entry.source, entry.target]
            else:
                paths.append(entry if isinstance(entry, Path) else entry.file)
        return paths

    @property
    def entries(self) -> list[Entry]:
        return [entry for files in (self.train, self.dev, self.test) for entry in entries_of(files)]

    def merges_references(self, part: str) -> bool:
        """Tell whether dev or test pairs with the same source are one sentence with several references.

        They are not in aligned files, which are scored line by line as sacreBLEU does, nor in joined inputs.
        """
        files, joined = getattr(self, part), self.join_test if part == "test" else self.join_train > 1
        are_tables = not any(isinstance(entry, AlignedFiles) for entry in entries_of(files))
        return not joined and (are_tables if files else bool(self.train))

    @property
    def own_grammar(self) -> Path | None:
        """Return the path of the user's own grammar. A built-in name is never an absolute path."""
        return Path(self.toy) if self.toy and Path(self.toy).is_absolute() else None

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if self.toy:
            for key in ("corpus", "train", "dev", "test", "tokens"):
                if getattr(self, key):
                    raise ValueError(f"data.toy and data.{key} are both set. Keep only one of them.")
            if self.toy_lengths and self.join_test:
                raise ValueError("data.toy_lengths and data.join_test are both set. Keep only one of them.")
        elif self.toy_lengths:
            raise ValueError("data.toy_lengths needs data.toy. For longer real text, use data.join_test.")
        elif self.corpus and self.train:
            raise ValueError("data.corpus and data.train are both set. Keep only one of them.")
        elif not (self.corpus or self.train):
            raise ValueError("data.train is missing. Name your corpus there, or set data.toy to en-de.")
        else:
            for key in ("source_lang", "target_lang"):
                if not getattr(self, key):
                    raise ValueError(f"data.{key} is missing. Set it to a language tag such as en, de or zh.")
        return self


class ModelConfig(Section):
    attention: Annotated[str, AfterValidator(attention_kind)] = "additive"
    query: Query | None = None
    cell: Annotated[str, one_of(*CELLS)] = "gru"
    encoder: Annotated[str, one_of("recurrent", "self-attention")] = "recurrent"
    decoder: Annotated[str, one_of("recurrent", "self-attention")] = "recurrent"
    positions: Annotated[str, AfterValidator(lambda name: _kind_or_class(name, list(POSITIONS)))] = (
        "sinusoidal"
    )
    attention_args: dict[str, JsonValue] | None = None
    positions_args: dict[str, JsonValue] | None = None
    summary: Annotated[str, one_of("last", "mean", "attention", "none")] | None = None
    embedding_size: Width = 192
    encoder_size: Width = 128
    decoder_size: Width = 256
    attention_size: Width = 128
    layers: Annotated[int, Field(ge=1, le=8)] = 1
    heads: Width = 4
    scale_dot: bool = True
    lexical: bool = False
    window: Annotated[int, Field(ge=1, le=1000)] = 15
    source_init_std: Annotated[float, Field(gt=0, le=10)] = 0.2
    dropout: Share = 0.2

    @property
    def context_size(self) -> int:
        """Return the width of an encoder's state, which has a forward and a backward half."""
        return 2 * self.encoder_size

    @property
    def own_classes(self) -> list[str]:
        names = (
            [self.attention, self.positions]
            if "self-attention" in (self.encoder, self.decoder)
            else [self.attention]
        )
        return [name for name in names if "." in name]

    @property
    def custom_module(self) -> str:
        """Return the modules of the user's own classes, in the form that --allow-import takes."""
        return ",".join(dict.fromkeys(name.rpartition(".")[0] for name in self.own_classes))

    def rough_size(self, vocab_size: int) -> int:
        """Estimate the number of parameters from the large matrices, without building the model."""
        word, context, state = self.embedding_size, self.context_size, self.decoder_size
        gates, higher = CELLS[self.cell].gates, self.layers - 1
        if self.encoder == "recurrent":
            encoder = gates * context * (word + higher * context + self.layers * self.encoder_size)
        else:
            encoder = context * (word + 8 * self.layers * context)
        decoder = (gates * state + word) * (word + context + state) + state * (
            context + higher * 2 * gates * state
        )
        projections = {"none": 0, "multi-head": state + 3 * context}.get(self.attention, state + context)
        if self.decoder == "self-attention":
            decoder, projections = state * (2 * word + 8 * self.layers * state), projections * self.layers
        return 2 * vocab_size * word + encoder + decoder + projections * self.attention_size

    @model_validator(mode="before")
    @classmethod
    def _a_transformer_has_heads(cls, given: Any) -> Any:
        if isinstance(given, dict) and str(given.get("decoder", "")).lower().startswith("self"):
            return {"attention": "multi-head"} | given
        return given

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.encoder == "self-attention" and self.summary == "last":
            raise ValueError(
                "a self-attention encoder has no last state. Set model.summary to mean or attention."
            )
        if self.decoder == "self-attention" and self.decoder_size != self.context_size:
            raise ValueError(
                "a self-attention decoder adds the context to its own state, so model.decoder_size "
                f"({self.decoder_size}) must be twice model.encoder_size ({self.encoder_size}). Change one."
            )
        if "self-attention" in (self.encoder, self.decoder) and self.context_size % self.heads:
            raise ValueError(
                f"self-attention is twice model.encoder_size wide ({self.context_size}), which "
                f"must divide by model.heads ({self.heads}). Change one of them."
            )
        if self.positions == "rotary" and self.context_size % (2 * self.heads):
            raise ValueError(
                f"rotary positions turn pairs of numbers, so model.encoder_size ({self.encoder_size}) must "
                f"divide by model.heads ({self.heads}). Change one of them."
            )
        if self.attention in kinds_using("heads") and self.attention_size % self.heads:
            raise ValueError(
                f"model.attention_size ({self.attention_size}) must divide by model.heads ({self.heads}), "
                "since each head takes an equal slice. Change one of them."
            )
        return self


class TrainingConfig(Section):
    max_steps: Count | None = None
    max_epochs: Count | None = None
    batch_tokens: BatchTokens | None = None
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 4e-3
    warmup_steps: Annotated[int, Field(ge=0, le=MAX_COUNT)] | None = None
    curriculum: Annotated[int, Field(ge=0, le=MAX_COUNT)] = 0
    weight_decay: Share = 0.1
    clip_norm: Annotated[float, Field(gt=0)] = 1.0
    label_smoothing: Share = 0.1
    checkpoint_every: Count | None = None
    patience: Count | None = None
    init_from: Path | None = None
    device: Annotated[str, AfterValidator(device_name)] = "auto"
    precision: Annotated[str, one_of("auto", "float32", "bfloat16")] = "auto"
    tensorboard: bool = False
    threads: Annotated[int, Field(ge=1, le=1024)] | None = None


class Config(Section):
    seed: Seed = 1
    data: DataConfig
    model: ModelConfig = ModelConfig()
    training: TrainingConfig = TrainingConfig()

    def flat(self) -> dict[str, Any]:
        """Return all settings by their dotted keys, such as "model.attention"."""
        settings = self.model_dump(mode="json")
        seed = settings.pop("seed")
        return {"seed": seed} | {f"{name}.{k}": v for name, keys in settings.items() for k, v in keys.items()}

    @property
    def default_query(self) -> str:
        return "previous" if self.data.toy and self.model.attention != "local" else "current"

    @property
    def stated_keys(self) -> set[str]:
        sections = {"data": self.data, "model": self.model, "training": self.training}
        return {f"{name}.{key}" for name, section in sections.items() for key in section.model_fields_set}

    @model_validator(mode="after")
    def _is_not_too_large(self) -> Self:
        size = self.model.rough_size(self.data.vocab_size or 0)
        if size > MAX_PARAMETERS:
            raise ValueError(
                f"this model would have about {size // 10**6:,} million parameters, over the limit of "
                f"{MAX_PARAMETERS // 10**6} million. Lower its sizes, model.layers or data.vocab_size."
            )
        return self


def nest(flat: dict[str, Any]) -> dict[str, Any]:
    """Turn dotted keys into nested dicts: {"a.b": 1} becomes {"a": {"b": 1}}."""
    nested: dict[str, Any] = {}
    for key, value in flat.items():
        *sections, name = key.split(".")
        place = nested
        for section in sections:
            place = place.setdefault(section, {})
        place[name] = value
    return nested


def _keys() -> list[str]:
    sections: dict[str, type[Section]] = {
        "data": DataConfig,
        "model": ModelConfig,
        "training": TrainingConfig,
    }
    keys = ["seed", *(f"{name}.{key}" for name, section in sections.items() for key in section.model_fields)]
    return keys + [key for key in PATH_KEYS + TOKEN_KEYS if key not in keys]


KEYS = _keys()


class ResolvedData(DataConfig):
    source_lang: str
    target_lang: str


class ResolvedModel(ModelConfig):
    query: Query


class ResolvedTraining(TrainingConfig):
    max_steps: Count
    batch_tokens: BatchTokens
    warmup_steps: Annotated[int, Field(ge=0, le=MAX_COUNT)]
    checkpoint_every: Count


class ResolvedConfig(Config):
    """A config in which every setting that training needs has a value."""

    data: ResolvedData
    model: ResolvedModel
    training: ResolvedTraining
