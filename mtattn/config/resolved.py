"""A config as a run has it: what was asked for, and what each setting that was left open came to."""

from typing import Annotated

from pydantic import Field

from mtattn.config.schema import (
    MAX_COUNT,
    BatchTokens,
    Config,
    Count,
    DataConfig,
    ModelConfig,
    Query,
    TrainingConfig,
)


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
    data: ResolvedData
    model: ResolvedModel
    training: ResolvedTraining
