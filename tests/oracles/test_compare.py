"""Each way for a result to be wrong gets its own symptom."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweep.model.program import CallArrays, CallResults
from sweep.oracles.checks import Comparer
from tests.oracles.helpers import reference, uniform
from tests.spec.helpers import seeded


def symptoms(expected, inputs, request, before, outputs=None, gradient=None, after=None):
    outputs = [item.value.astype("float32") for item in expected.outputs] if outputs is None else outputs
    results = CallResults(outputs, {} if gradient is None else {"data": gradient}, after or inputs, [])
    compared = Comparer().call(expected, results, CallArrays(inputs, []), {"data": request}, {"data": before})
    return {item.result.name: item.result.symptom for item in compared if item.result.symptom}


def but_one(values, other):
    return np.concatenate([other[:1], values[1:]])


# From the right gradient and what the buffer held, to what a kernel leaves there.
BACKWARDS = [
    ("write", lambda right, before: right, None),
    ("add", lambda right, before: before + right, None),
    ("null", lambda right, before: before.copy(), None),
    ("add", lambda right, before: right, "add_overwrote"),
    ("write", lambda right, before: before + right, "write_accumulated"),
    ("write", lambda right, before: before, "not_written"),
    ("add", lambda right, before: before, "not_written"),
    ("write", but_one, "not_written"),
    ("write", lambda right, before: None, "not_written"),
    ("null", lambda right, before: but_one(before, np.nextafter(before, np.float32(9))), "null_written"),
    ("write", lambda right, before: right * np.float32(1.001), "wrong_value"),
    ("add", lambda right, before: before - right, "wrong_value"),
    ("write", lambda right, before: right[:, None], "wrong_shape"),
]


@seeded
@given(backward=st.sampled_from(BACKWARDS), size=st.integers(4, 50), seed=st.integers(0, 10**6))
def test_the_symptom_of_a_gradient(backward, size, seed):
    request, kernel, symptom = backward
    inputs, before = {"data": uniform(size, seed=seed)}, uniform(size, low=3, high=4)
    expected = reference("exp", inputs)
    gradient = kernel(expected.gradients["data"].value.astype("float32"), before)
    assert symptoms(expected, inputs, request, before, gradient=gradient) == ({"grad:data": symptom} if symptom else {})


@pytest.mark.parametrize("outputs", [[], [np.ones(3)] * 2, [np.ones((3, 1))]])
def test_outputs_of_the_wrong_number_or_shape(outputs):
    inputs = {"data": uniform(3)}
    assert symptoms(reference("exp", inputs), inputs, "write", uniform(3), outputs) == {"output": "wrong_shape"}


def test_an_input_has_to_come_back_bit_for_bit():
    inputs = {"data": np.float32([0, np.nan])}
    expected = reference("negative", inputs)
    assert symptoms(expected, inputs, "null", None, after={"data": inputs["data"].copy()}) == {}
    after = {"data": np.float32([-0.0, np.nan])}
    assert symptoms(expected, inputs, "null", None, after=after) == {"input:data": "input_modified"}


@pytest.mark.parametrize(
    ("request_", "updated", "wrong"),
    [("write", True, set()), ("write", False, {"mean", "variance"}), ("null", False, set()), ("null", True, set())],
)
def test_a_change_by_design_is_due_once_a_backward_runs(request_, updated, wrong):
    inputs = {"data": uniform(8, 2)} | {
        name: uniform(2, low=1, high=2) for name in ("gamma", "beta", "mean", "variance")
    }
    expected = reference("BatchNorm", inputs, {"fix_gamma": False})
    changed = {name: change.alternatives[0].value.astype("float32") for name, change in expected.changes.items()}
    gradient = expected.gradients["data"].value.astype("float32")
    found = symptoms(
        expected, inputs, request_, gradient, gradient=gradient, after=inputs | (changed if updated else {})
    )
    assert found == {f"input:{name}": "wrong_value" for name in wrong}
