"""Specs against the registries of real builds."""

import json

import pytest

from sweep.builds.install import info
from sweep.spec.builds import catalog_of
from sweep.spec.known_names import known_names
from sweep.spec.parameters import type_of
from sweep.spec.source import PointSource
from tests.spec.helpers import points
from tests.support import DEFAULT_BUILD, need


@pytest.fixture(scope="module")
def catalog():
    with catalog_of([DEFAULT_BUILD], asks_builds=True) as found:
        yield found


def test_the_baseline_is_the_registry_of_1_9_1(default_build):
    registry = info(default_build).operators
    listed = known_names().differentiable | known_names().other
    assert len(known_names().differentiable) == 194
    assert listed == {name: {key: type_of(text) for key, text in registry[name].params.items()} for name in listed}
    forward = {entry.name for entry in registry.values() if "_backward" not in entry.name}
    assert {registry[name].name for name in listed} == forward


def test_an_operator_without_a_record_takes_its_inputs_from_the_build_once(load, catalog):
    spec = load(
        """
        op: _contrib_quantized_fully_connected
        axes: {no_bias: [true, false], size: [1, 2]}
        params: {num_hidden: 2, no_bias: "${no_bias}"}
        inputs: {data: "${[size, 3]}"}
        grad_req: write
        """,
        catalog,
    )
    alone = PointSource.from_json(json.loads(json.dumps(spec.to_json())))
    assert ["bias" in point.requests for point in points(alone)] == [False, False, True, True]


@pytest.mark.build
@pytest.mark.parametrize(
    ("text", "op", "inputs"),
    [
        ("op: _npi_vstack\ninputs: {b: [2], a: [2], c: [2]}", "_npi_vstack", ["b", "a", "c"]),
        ("op: multi_sum_sq\nparams: {num_arrays: 2}\ninputs: {b: [2], a: [2]}", "multi_sum_sq", ["b", "a"]),
        ("op: shuffle\ninputs: {data: [2]}", "_shuffle", ["data"]),
    ],
)
def test_aliases_and_lists_of_inputs_without_a_record(load, catalog, text, op, inputs):
    (node,) = load(text, catalog).point(0).subject.nodes
    assert (node.op, [name for name, _ in node.inputs]) == (op, inputs)


@pytest.mark.build
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("op: _npi_vstakc", "1: unknown operator '_npi_vstakc'. Did you mean '_npi_vstack'?"),
        ("op: contrib.box_nms", "Did you mean '_contrib_box_nms'?"),
        ("op: sgd_update\ninputs: {weight: [2]}", "needs the parameter 'lr'"),
        ("op: sgd_update\nparams: {lr: fast}", "2: the parameter 'lr' of sgd_update takes a number"),
        ("op: shuffle\ninputs: {dtaa: [2]}", "2: _shuffle has no input 'dtaa'. Did you mean 'data'?"),
        ("op: Activation\nparams: {act_type: mish}\ninputs: {data: [2]}", "has no value 'mish'"),
        ("block: gluon.rnn.LTSM\ninputs: {x: [1, 1, 1]}", "Did you mean 'gluon.rnn.LSTM'?"),
        ("block: gluon.rnn.LSTM\nparams: {hiden_size: 2}\ninputs: {x: [1, 1, 1]}", "Did you mean 'hidden_size'?"),
    ],
)
def test_what_no_build_has_is_a_mistake(refusal, catalog, text, message):
    assert message in refusal(text, catalog)


@pytest.mark.build
def test_a_block_that_only_the_build_knows_is_no_mistake(load, catalog):
    text = "block: gluon.rnn.rnn_cell.GRUCell\nparams: {hidden_size: 2}\ninputs: {x: [1, 3]}"
    assert load(text, catalog).count() == (1, 36)


@pytest.mark.build
def test_what_one_build_has_is_no_mistake(load):
    with catalog_of([DEFAULT_BUILD, need("mxnet==2.0.0b1")], asks_builds=True) as both:
        assert load("op: Activation\nparams: {act_type: mish}\ninputs: {data: [2]}", both).count() == (1, 3)
        assert load("op: _npi_kron\ninputs: {a: [2], b: [2]}", both).count() == (1, 9)


@pytest.mark.build
def test_what_only_an_old_build_lacks_is_no_mistake(load):
    with catalog_of([need("mxnet==1.3.1")], asks_builds=True) as old:
        assert load("op: LeakyReLU\nparams: {act_type: gelu}\ninputs: {data: [2]}", old).count() == (1, 3)
        assert load("op: erf\ninputs: {data: [2]}", old).count() == (1, 3)
