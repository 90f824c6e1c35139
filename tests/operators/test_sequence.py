import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sweep.operators.record import Invalid
from tests.operators.worked import output

STEPS = [[1, 10], [2, 20], [3, 30]]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("SequenceLast", [2, 30]),
        ("SequenceMask", [[1, 10], [2, 20], [0, 30]]),
        ("SequenceReverse", [[2, 30], [1, 20], [3, 10]]),
    ],
)
def test_each_sequence_has_its_own_length(name, expected):
    assert_array_equal(output(name, STEPS, [2, 3], use_sequence_length=True), expected)


@pytest.mark.parametrize(
    ("blank_label", "blank", "label", "tokens"),
    [
        ("first", 0, [1, 2], [1, 2]),
        ("first", 0, [2, 2], [2, 2]),
        ("first", 0, [0, 0], []),
        ("last", 2, [0, -1], [0]),
    ],
)
def test_ctc_loss_sums_every_path_that_spells_the_label(blank_label, blank, label, tokens):
    scores = np.random.default_rng(0).normal(size=(4, 3))
    chances = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
    total = sum(
        chances[range(4), path].prod()
        for path in itertools.product(range(3), repeat=4)
        if [symbol for symbol, _ in itertools.groupby(path) if symbol != blank] == tokens
    )
    assert_allclose(output("CTCLoss", scores[:, None], [label], blank_label=blank_label), [-np.log(total)])


def test_ctc_loss_needs_a_step_between_repeated_tokens():
    with pytest.raises(Invalid, match="too short"):
        output("CTCLoss", np.zeros((2, 1, 3)), [[1, 1]])
