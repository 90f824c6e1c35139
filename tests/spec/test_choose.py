import pytest

from sweep.errors import SweepError
from sweep.spec.filter import Overrides
from sweep.spec.load import load_specs
from tests.spec.helpers import without_builds

SPECS = """
name: unary
op: ${op}
axes: {op: [sin, sinh, relu], n: [2, 3]}
inputs: {data: ['${n}']}
---
name: graph
graph: [{name: a, op: flip, inputs: [x], params: {axis: 0}}, {name: b, op: sin, inputs: [a]}]
inputs: {x: [2]}
"""


def chosen(names, **overrides):
    specs = load_specs(list(map(str, names)), Overrides(**overrides), without_builds())
    return sorted(spec.point(index).subject.label for spec in specs for index in spec.indices())


@pytest.mark.parametrize(
    ("overrides", "labels"),
    [
        ({"ops": ["sin"]}, ["reverse,sin", "sin", "sin"]),
        ({"ops": ["sin?", "relu"], "where": ["n == 2"]}, ["relu", "sinh"]),
        ({"ops": ["flip"]}, ["reverse,sin"]),
        ({"where": ["n == 2", "op != 'sin'"]}, ["relu", "reverse,sin", "sinh"]),
    ],
)
def test_points_are_chosen_by_operator_and_by_every_where(write, overrides, labels):
    assert chosen([write(SPECS)], **overrides) == labels


def test_an_operator_that_no_spec_has_is_a_mistake(write):
    with pytest.raises(SweepError, match=r"no spec has an operator 'rleu'\. Did you mean 'relu'"):
        chosen([write(SPECS)], ops=["sin", "rleu"])


def test_a_shipped_spec_is_found_by_its_name_and_an_operator_points_to_the_flag():
    assert set(chosen(["layout-into-slice"])) == {"Convolution,slice"}
    with pytest.raises(SweepError, match="--op LeakyReLU"):
        chosen(["LeakyReLU"])
