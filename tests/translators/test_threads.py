import pytest
import torch

import mtattn
from mtattn.runs.run import Run
from mtattn.translators.run import parallel_map


@pytest.fixture
def four_threads():
    torch.set_num_threads(4)
    yield
    torch.set_num_threads(1)


def test_the_threads_are_divided_and_given_back(four_threads):
    assert parallel_map(lambda job: (job, torch.get_num_threads()), "ab") == [("a", 2), ("b", 2)]
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda job: 1 / job, [1, 0])
    assert torch.get_num_threads() == 4


@pytest.mark.parametrize("beam", [1, 3])
def test_batches_in_parallel_give_what_each_sentence_gives_alone(numbers_run, four_threads, beam):
    translator = mtattn.load(numbers_run)
    sources = [pair.source for pair in Run.open(numbers_run).test_pairs()[:30]]
    alone = [translator.translate([source], beam=beam)[0] for source in sources]
    assert translator.translate(sources, beam=beam, batch_size=4) == alone


def test_a_run_translates_and_scores_without_tf32(numbers_run):
    system, seen, before = mtattn.load(numbers_run), [], torch.backends.cudnn.rnn.fp32_precision
    system._translator.model.encoder.register_forward_hook(
        lambda *_: seen.append(torch.backends.cudnn.rnn.fp32_precision)
    )
    system.translate(["one two"])
    system.score(["one"], ["eins"])
    system.attend("one two")
    assert (set(seen), len(seen)) == ({"ieee"}, 4)
    assert torch.backends.cudnn.rnn.fp32_precision == before != "ieee"
