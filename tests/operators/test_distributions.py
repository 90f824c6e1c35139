"""The test of a sample, on NumPy's samplers."""

import numpy as np
import pytest

from sweep.operators.distributions import drawn
from sweep.operators.record import Use, WrongSample

USE = Use((), (), "float32")


def check(sample, *law):
    drawn(sample.astype("float32"), USE, sample.shape, *law)


@pytest.mark.slow
@pytest.mark.parametrize("size", [1, 7, 20_000])
def test_correct_samplers_pass(size):
    for rng in map(np.random.default_rng, range(25)):
        check(rng.normal(1, 2, size), "norm", 1, 2)
        check(rng.gamma(0.05, 3, size), "gamma", 0.05, 0, 3)
        check(rng.poisson([0.01, 40], (size, 2)), "poisson", [0.01, 40])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda x: x + 0.1, "below a quantile"),
        (lambda x: x * 1.2, "below a quantile"),
        (lambda x: np.clip(x, -2, 2), "below a quantile"),
        (lambda x: np.repeat(x[::2], 2), "together"),
        (lambda x: np.tile(x[::2], 2), "together"),
        (lambda x: np.append(x[1:], np.inf), "a stray value is infinite"),
        (lambda x: np.append(x[1:] + 0.1, np.inf), "below a quantile"),
        (lambda x: np.append(x[3:], [np.inf] * 3), "outside the support"),
        (lambda x: np.append(x[1:], np.nan), "outside the support"),
    ],
)
def test_wrong_samplers_fail(spoil, words):
    with pytest.raises(WrongSample, match=words):
        check(spoil(np.random.default_rng(0).normal(size=20_000)), "norm", 0, 1)


def test_a_count_has_to_be_whole():
    with pytest.raises(WrongSample, match="outside the support"):
        check(np.array([1, 2.5]), "poisson", 2)
