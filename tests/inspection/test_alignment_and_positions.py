import numpy as np
import pytest

from mtattn.inspection.diagnostics import (
    accuracy_by_position,
    alignment_error_rate,
    blind_guesses,
    diagonal_links,
    strongest_links,
)


def test_the_error_rate_pools_the_links_of_all_sentences():
    found, gold = [{(0, 0), (1, 1)}, {(0, 0)}], [{(0, 0), (2, 1), (3, 1)}, {(0, 0)}]
    assert alignment_error_rate(found, gold) == pytest.approx(1 - 2 * 2 / (3 + 4))
    assert alignment_error_rate(gold, gold) == 0
    assert alignment_error_rate([], []) is None


def test_the_diagonal_stretches_to_the_lengths():
    assert diagonal_links(3, 3) == {(0, 0), (1, 1), (2, 2)}
    assert diagonal_links(2, 4) == {(0, 0), (0, 1), (1, 2), (1, 3)}


def test_a_word_links_to_what_its_tokens_weighed_most_and_never_to_the_end():
    weights = np.array([[[0.6, 0.4, 0], [0.1, 0.9, 0], [1, 0, 0], [0.2, 0.1, 0.7]]])
    assert strongest_links(weights, [0, 0, None, 1]) == {(1, 0), (0, 1)}


def test_accuracy_is_counted_in_tenths():
    first_half = np.arange(20) < 10
    assert accuracy_by_position([first_half, np.ones(10, bool)]) == pytest.approx([1] * 5 + [1 / 3] * 5)
    assert accuracy_by_position([np.array([True]), np.array([], bool)]) == [None] * 5 + [1] + [None] * 4


def test_the_blind_control_gets_what_is_predictable_and_never_sees_its_own_sentence():
    right = blind_guesses([[7, 8, 100 + n, 9] for n in range(10)])
    assert [each[:3].tolist() for each in right] == [[True, True, False]] * 10
