import json
from contextlib import nullcontext

import pytest
import torch

import mtattn
from mtattn.config.loading import load_config
from mtattn.errors import UserError
from mtattn.runs.run import LOG, WEIGHTS, Run
from mtattn.training import loop
from mtattn.training.checkpoints import Checkpointer
from mtattn.training.plan import plan_training
from mtattn.training.update import rate_factor


@pytest.fixture
def train(numbers_config, tmp_path):
    def train(name, *overrides, **options):
        loop.train(plan_training(load_config(numbers_config, overrides), tmp_path / name), **options)
        return tmp_path / name

    return train


def exact_share(folder, device="cpu"):
    sources, references = zip(*Run.open(folder).test_pairs(), strict=True)
    outputs = mtattn.load(folder, device=device).translate(sources)
    return sum(map(str.__eq__, outputs, references)) / len(references)


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        ["model.cell=rnn"],
        ["training.precision=bfloat16"],
        ["model.encoder=self-attention", "model.positions=relative", "model.summary=attention"],
    ],
)
def test_the_other_cells_encoders_and_precisions_learn(train, settings):
    assert exact_share(train("run", *settings, "training.max_steps=600", "training.learning_rate=5e-3")) > 0.7


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_model_trained_on_a_gpu_works_there_and_on_a_cpu(train):
    folder = train("gpu", "training.device=cuda")
    assert min(exact_share(folder, "cuda"), exact_share(folder, "cpu")) > 0.85


def test_the_seed_alone_decides_the_weights(train):
    short = ["training.max_steps=15", "model.dropout=0.3"]
    first, again, other = (
        (train(name, *short, f"seed={seed}") / WEIGHTS).read_bytes()
        for name, seed in [("a", 1), ("b", 1), ("c", 2)]
    )
    assert first == again != other


@pytest.fixture
def scripted(train, tmp_path, monkeypatch):
    """Train with the given dev BLEU and loss every two steps. Returns the log and the saved weights."""

    def scripted(scores, *overrides):
        scores = [(bleu, bleu, loss) for bleu, loss in scores]
        remaining, saved = iter(scores), []
        monkeypatch.setattr(Checkpointer, "_measure", lambda self: next(remaining))

        def report(progress):
            if not isinstance(progress, int):
                saved.append((tmp_path / "run" / WEIGHTS).read_bytes())

        folder = train("run", "training.checkpoint_every=2", *overrides, report=report)
        return [json.loads(line) for line in (folder / LOG).read_text().splitlines()], saved

    return scripted


def test_the_best_weights_are_kept_and_every_checkpoint_is_logged(scripted):
    scores = [(10, 3), (20, 2), (20, 1), (15, 0.5)]
    log, saved = scripted(scores, "training.max_steps=7")
    assert [(line["step"], line["best"]) for line in log] == [(2, True), (4, True), (6, True), (7, False)]
    assert saved[0] != saved[1] != saved[2] == saved[3]


def test_training_stops_when_patience_runs_out(scripted, tmp_path):
    scores = [(5, 1), (4, 1), (6, 1), (5, 1), (5, 1)]
    log, _ = scripted(scores, "training.patience=2")
    assert [line["step"] for line in log] == [2, 4, 6, 8, 10]
    assert Run.open(tmp_path / "run").manifest.finished


def test_fine_tuning_keeps_the_skill_the_subwords_and_the_sizes(numbers_run, tmp_path):
    sources, references = zip(*Run.open(numbers_run).test_pairs(), strict=True)
    rows = (f"{source}\t{reference}\n" for source, reference in zip(sources, references, strict=True))
    (tmp_path / "new.tsv").write_text("".join(rows), "utf-8")
    (tmp_path / "new.yaml").write_text("data: {source_lang: en, target_lang: de, train: new.tsv}")
    settings = {"training": {"init_from": numbers_run, "max_steps": 2, "learning_rate": 1e-4}}
    tuned = mtattn.train(tmp_path / "new.yaml", out=tmp_path / "tuned", settings=settings)
    assert exact_share(tuned) > 0.8
    assert (tuned / "source.spm").read_bytes() == (numbers_run / "source.spm").read_bytes()
    assert (tuned / WEIGHTS).read_bytes() != (numbers_run / WEIGHTS).read_bytes()
    with pytest.raises(UserError, match=r"model\.decoder_size is 64, but 48 in"):
        mtattn.train(
            tmp_path / "new.yaml", out=tmp_path / "x", settings=settings | {"model.decoder_size": 64}
        )


def test_a_loss_that_is_not_finite_stops_training_and_keeps_the_weights(train, tmp_path, monkeypatch):
    losses = iter([1.0, 1.0, float("nan")])
    monkeypatch.setattr(loop.Updater, "step", lambda *_: next(losses))
    with pytest.raises(UserError, match=r"step 3.*training\.learning_rate"):
        train("run", "training.checkpoint_every=2")
    assert mtattn.load(tmp_path / "run").translate([""]) == [""]


def test_whichever_limit_comes_first_ends_training(numbers_config):
    def steps(*overrides):
        return plan_training(load_config(numbers_config, overrides)).config.training.max_steps

    epoch = steps("training.max_epochs=1")
    assert 50 < epoch < 80  # about 15,000 tokens in batches of 250
    assert steps("training.max_epochs=3") == 3 * epoch
    assert steps("training.max_epochs=30") == 400
    assert steps("training.max_steps=") == 40 * epoch


def test_the_rate_rises_and_then_falls():
    assert [rate_factor(step, 2, 6) for step in range(1, 7)] == [0.5, 1, 1, 0.75, 0.5, 0.25]
    assert [rate_factor(step, 0, 2) for step in (1, 2)] == [1, 0.5]


@pytest.mark.parametrize(
    ("last", "budget", "warns"),
    [((12, 1), "", True), ((10.5, 1), "", False), ((12, 3), "", False), ((12, 1), 8, False)],
)
def test_a_default_budget_that_ends_too_soon_is_reported(scripted, monkeypatch, caplog, last, budget, warns):
    monkeypatch.setattr("mtattn.training.plan._MOST_EPOCHS", 0.13)
    log, _ = scripted([(1, 5), (5, 4), (10, 2), last], f"training.max_steps={budget}")
    assert log[-1]["step"] == 8
    assert (
        "still improving (by 2.0" in caplog.text and "training.max_steps, such as 16" in caplog.text
    ) == warns


def test_a_folder_whose_training_ran_out_of_memory_before_any_save_can_be_used_again(
    cli, numbers_config, monkeypatch
):
    def run_out(*_):
        raise MemoryError

    command = ["train", "--config", numbers_config, "--out=run", "--set=training.max_steps=1"]
    with monkeypatch.context() as patch:
        patch.setattr(loop.Updater, "step", run_out)
        assert "not enough memory" in cli(*command).err
    assert cli(*command, "--set=model.decoder_size=8").code == 0
    assert "holds a run already" in cli(*command).err


def test_float32_turns_tf32_off_while_training(train):
    rnn, during = torch.backends.cudnn.rnn, []
    before = rnn.fp32_precision
    train(
        "run",
        "training.precision=float32",
        "training.max_steps=1",
        report=lambda _: during.append(rnn.fp32_precision),
    )
    assert (during[0], rnn.fp32_precision) == ("ieee", before)


def test_the_chosen_card_is_the_one_asked_about_bfloat16(monkeypatch):
    cards = []
    monkeypatch.setattr(torch.cuda, "device", lambda device: cards.append(device.index) or nullcontext())
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: cards == [1])
    assert loop._has_bfloat16(torch.device("cuda:1"))
