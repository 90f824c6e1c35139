import pytest

from sweep.builds.install import info
from sweep.spec.builds import catalog_of, shipped_specs
from sweep.spec.coverage import coverage
from sweep.spec.draft import draft
from tests.spec.helpers import points
from tests.support import DEFAULT_BUILD, build


def rows(described, specs):
    return {row.op: row for row in coverage(described, specs)}


def test_each_operator_has_its_specs_and_oracle_or_a_reason(default_build, load):
    with catalog_of([DEFAULT_BUILD], eager=False) as catalog:
        specs = [
            load("name: joined\nop: concat\ninputs: {a: [2]}"),
            load("name: stacked\nop: _npi_vstack\ninputs: {a: [2]}", catalog),
            load("name: on-gpu\nop: relu\nbackends: gpu\ninputs: {data: [2]}"),
        ]
    found = rows(info(default_build), specs)
    assert (found["Concat"].specs, found["Concat"].oracle, found["Concat"].reason) == (["joined"], "reference", None)
    assert (found["_npi_vstack"].oracle, found["_npi_vstack"].reason) == ("finite_difference", "it has no record")
    assert (found["relu"].runs, found["relu"].reason) == (False, "it runs only on gpu, which this build lacks")
    assert "no spec" in found["tanh"].reason
    assert "concat" not in found
    assert not [row for row in found.values() if row.kind == "new"]
    assert rows(info(default_build)._replace(features=["CUDA"]), specs)["relu"].runs


def test_an_operator_of_a_later_release_is_a_gap():
    row = rows(info(build("mxnet==2.0.0b1")), [])["masked_softmax"]
    assert (row.kind, row.specs, row.oracle) == ("new", [], None)
    assert "sweep new masked_softmax" in row.reason


@pytest.mark.parametrize(("op", "axis"), [("Pooling", "pool_type"), ("_npi_vstack", None), ("ROIPooling", None)])
def test_a_first_spec_loads(default_build, load, op, axis):
    made = draft(op, default_build, info(default_build).operators, shipped_specs)
    with catalog_of([DEFAULT_BUILD], eager=True) as catalog:
        spec = load(made.text, catalog)
    assert made.accepted
    assert {point.subject.label for point in points(spec)} == {op}
    assert axis is None or len(spec.axes[axis]) > 1
