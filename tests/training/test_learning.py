"""Each kind of model learns, in seconds, to reverse sequences that it has not seen."""

from random import Random

import pytest
import torch

from mtattn.config.loading import load_config, resolve
from mtattn.decoding.loop import decode
from mtattn.decoding.search import greedy
from mtattn.model.hardware import ProcessGroup
from mtattn.model.seq2seq import Seq2Seq, source_tensors
from mtattn.training.data import Examples, Sentences
from mtattn.training.update import Updater, rate_factor

CPU, STEPS, TOKENS = torch.device("cpu"), 150, range(4, 12)
SMALL = ["embedding_size=24", "encoder_size=16", "decoder_size=32", "attention_size=32"]
DECODER = "decoder=self-attention attention=multi-head"
TRANSFORMER = f"encoder=self-attention {DECODER}"


@pytest.mark.parametrize(
    "settings",
    [
        "attention=none",
        "attention=additive",
        "attention=dot",
        "attention=multi-head",
        "attention=local query=current",
        "cell=lstm",
        "attention=linear",
        TRANSFORMER,
        f"{TRANSFORMER} positions=rotary",
        f"{DECODER} positions=alibi",
    ],
)
def test_it_learns_to_reverse(settings):
    overrides = [f"model.{setting}" for setting in [*SMALL, *settings.split()]]
    config = resolve(
        load_config("toy", overrides),
        {"training.warmup_steps": 10, "data.source_lang": "en", "data.target_lang": "de"},
    )
    rng = Random(0)
    sentences = list(dict.fromkeys(tuple(rng.sample(TOKENS, rng.randint(3, 4))) for _ in range(3000)))
    unseen, data = sentences[:100], Examples(Sentences(), Sentences())
    for sentence in sentences[100:]:
        data.sources.append(sentence)
        data.targets.append(reversed(sentence))

    torch.manual_seed(0)
    model = Seq2Seq(config.model, TOKENS.stop, TOKENS.stop)
    updater = Updater(model, data, config, ProcessGroup(CPU), "float32")
    for step in range(1, STEPS + 1):
        rows = rng.sample(range(len(data.sources)), 48)
        updater.step(step, rows, 2e-2 * rate_factor(step, 10, STEPS))

    found = decode(model.eval(), model.start(*source_tensors(unseen, CPU)), torch.full((100,), 6), greedy)
    right = sum(result.ids == list(reversed(source)) for (result,), source in zip(found, unseen, strict=True))
    assert right >= 85
