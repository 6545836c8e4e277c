"""How much of a training step is matrix products, and how near it comes to the processor's limit."""

import itertools
import timeit

import torch
from torch.profiler import profile
from torch.utils.flop_counter import FlopCounterMode

from mtattn.model.hardware import ProcessGroup
from mtattn.model.seq2seq import Seq2Seq, make_batch
from mtattn.training.plan import TrainingPlan
from mtattn.training.update import Updater

PRODUCTS = {f"aten::{name}{end}" for name in ("mm", "addmm", "bmm", "baddbmm", "addmv") for end in ("", "_")}
STEPS = 20


def print_shares(plan: TrainingPlan, tokens_per_second: float) -> None:
    config, data, cpu = plan.config, plan.data.train, torch.device("cpu")
    model = Seq2Seq(config.model, len(plan.data.tokenizers.source), len(plan.data.tokenizers.target))
    batches = [*itertools.islice(data.batches(config.training.batch_tokens, config.seed), STEPS)]
    with FlopCounterMode(display=False) as counter:
        for rows in batches:
            batch = make_batch([data.sources[row] for row in rows], [data.targets[row] for row in rows], cpu)
            model(batch).sum().backward()
    rate = counter.get_total_flops() / sum(map(data.tokens_in, batches)) * tokens_per_second / 1e9
    square = torch.randn(2048, 2048)
    limit = 2 * len(square) ** 3 / min(timeit.repeat(lambda: square @ square, number=1, repeat=20)) / 1e9
    print(f"\nTraining does {rate:.0f} GFLOP/s: {rate / limit:.0%} of the {limit:.0f} of one large product.")

    updater = Updater(model, data, config, ProcessGroup(cpu), "float32")
    with profile() as profiled:
        for step, rows in enumerate(batches, 1):
            updater.step(step, rows, 1e-3)
    times = {event.key: event.self_cpu_time_total for event in profiled.key_averages()}
    times["matrix products"] = sum(times.pop(name, 0) for name in PRODUCTS)
    largest = sorted(times, key=times.__getitem__, reverse=True)[:8]
    print("The profile:", ", ".join(f"{name} {times[name] / sum(times.values()):.0%}" for name in largest))
