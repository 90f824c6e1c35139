"""Which oracle judges, and what the weaker ones can see, with NumPy functions in the place of a build."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweep.judge.choice import OracleChoice
from sweep.model.program import CallResults, CannotRun
from sweep.operators.record import Implausible
from sweep.oracles.differences import slopes
from sweep.oracles.inputs import generator
from tests.oracles.helpers import fixture_of, numpy_build, passes_as_a_script, uniform
from tests.spec.helpers import seeded


def sine(mode, x):
    return np.sin(x)


def cosine(mode, x, head):
    return head * np.cos(x)


def refuse(*_):
    raise NotImplementedError


def expected_of(forward, backward, mode="executor", x=None):
    """With the right gradient of the sine."""
    x = uniform(12) if x is None else x
    fixture = fixture_of("unrecorded", {"x": x})
    oracles = OracleChoice(fixture, numpy_build(forward, backward)).oracles(mode)
    return [oracle.expect(0) for oracle in oracles], cosine(mode, x, fixture.head(0, 0, x.shape)).astype(float)


def test_a_record_needs_no_build():
    (oracle,) = OracleChoice(fixture_of("sin", {"x": uniform(3)}), refuse).oracles("hybrid")
    assert oracle.expect(0).oracle == "reference"


def test_what_a_record_rules_out_is_not_run():
    with pytest.raises(CannotRun, match="not a valid use") as caught:
        OracleChoice(fixture_of("sum", {"x": uniform(3)}, {"axis": 2}), refuse)
    assert caught.value.no_result.status == "unsupported"


@seeded
@given(error=st.sampled_from([0, 1e-3, -1e-2, 1.0]), size=st.integers(1, 60), seed=st.integers(0, 10**6))
def test_finite_differences_refute_a_gradient_that_all_modes_share(error, size, seed):
    def backward(mode, x, head):
        return cosine(mode, x, head) * (1 + error)

    [expected], right = expected_of(sine, backward, x=uniform(size, seed=seed))
    gradient = expected.gradients["x"]
    assert (expected.oracle, expected.undecided) == ("finite_difference", None)
    assert gradient.distance(right).holds
    assert gradient.distance(right * (1 + error)).holds == (not error)
    if error:
        assert (passes_as_a_script(gradient, right), passes_as_a_script(gradient, right * (1 + error))) == (True, False)


@seeded
@given(powers=st.lists(st.floats(-2, 2), min_size=2, max_size=5), seed=st.integers(0, 10**6))
def test_a_slope_lies_within_its_stated_uncertainty(powers, seed):
    polynomial, x, head = np.polynomial.Polynomial(powers), uniform(9, dtype="float64", seed=seed), uniform(9)
    gradient = head * polynomial.deriv()(x)
    for slope in slopes(lambda points: [[polynomial(p)] for p in points], x, [head], gradient, generator(seed)) or ():
        assert abs(slope.value - gradient @ slope.direction) <= slope.uncertainty + 1e-10


def test_slopes_across_a_jump_decide_nothing():
    x = np.ones(4)
    assert slopes(lambda points: [[np.floor(p)] for p in points], x, [x], 0 * x, generator()) is None


def test_a_mode_is_held_to_the_imperative_one():
    [expected], _ = expected_of(lambda mode, x: np.sin(x) * (1 if mode == "imperative" else 1.001), cosine)
    assert expected.twin.program.mode == "imperative"
    assert not expected.outputs[0].distance(np.sin(uniform(12)) * 1.001).holds


@pytest.mark.parametrize(("other", "decided"), [(np.floor, True), (np.ceil, False), (refuse, False)])
def test_a_mode_never_vouches_for_itself(other, decided):
    """On these jumps, finite differences cannot help."""

    def forward(mode, x):
        return np.floor(x) if mode == "imperative" else other(x + 0.5 * (other is np.ceil))

    [expected], _ = expected_of(forward, lambda mode, x, head: 0 * x, "imperative", np.ones(4, "float32"))
    assert (expected.oracle, expected.undecided is None) == ("twin", decided)


def test_a_twin_without_a_backward_knows_only_the_forward():
    [expected], _ = expected_of(sine, refuse)
    assert (expected.forward_only, expected.gradients) == (True, {})


def test_what_never_runs_or_never_repeats_has_no_oracle():
    noise = np.random.default_rng(0)
    assert expected_of(refuse, refuse)[0] == []
    assert expected_of(lambda mode, x: noise.random(x.shape), cosine)[0] == []


@seeded
@given(p=st.floats(0.2, 0.8), seed=st.integers(0, 10**6))
def test_a_dropout_is_judged_on_its_own_mask(p, seed):
    x = uniform(400, low=1, high=2)
    fixture = fixture_of("Dropout", {"x": x}, {"p": p})
    choice, factor = OracleChoice(fixture, refuse), (generator(seed).random(400) >= p) / (1 - p)
    [expected] = choice.expect("executor", 0, CallResults([x * factor], {}, {}))
    head = fixture.head(0, 0, x.shape)
    assert expected.gradients["x"].distance(head * factor).holds
    assert not expected.gradients["x"].distance(head * factor[::-1]).holds
    with pytest.raises(Implausible, match="0 of 400"):
        choice.expect("executor", 0, CallResults([x / (1 - p)], {}, {}))
