"""Every record, held against things that are independent of it: its own finite differences, and MXNet's registry."""

import ast
import inspect
import re
from collections import defaultdict
from functools import cache

import numpy as np
import pytest

from sweep.builds.install import info
from sweep.check import draw
from sweep.check.reference import Graph, Reference, Step
from sweep.operators import records
from sweep.operators.record import Invalid, NoReference, Record
from sweep.operators.tools import with_gradient
from sweep.runner.bench import Bench, Setup
from sweep.runner.layout import Layout, lay_out, values_of
from sweep.runner.payload import Unrunnable
from sweep.spec.builds import catalog_of
from sweep.spec.known_names import known_names
from sweep.spec.load import Overrides, load_specs
from sweep.spec.model import Input, Node, Point, Subject
from tests.support import DEFAULT_BUILD, build

RECORDS = {record.name: record for record in records().values()}
DIFFERENTIABLE = [
    name for name, record in RECORDS.items() if record.derivative and {*record.all_inputs} - {*record.no_gradient}
]
STEP = 1e-6
# Elements. A larger point takes seconds, and goes through no other line of its record.
LARGEST = 20_000
# Here the forward is clamped by design, and the gradient goes on as if it were not.
CLAMPED = {"softmax-cross-entropy-unlikely-label"}
# Parameters that the operator takes and the registry does not list.
UNLISTED = {"linalg_potrf": {"lower"}, "linalg_potri": {"lower"}}


@pytest.fixture(scope="module")
def bench():
    """For the shapes that only a build can infer."""
    made = Bench(Setup(build(DEFAULT_BUILD), "native"))
    yield made
    made.probe.close()


@pytest.fixture(scope="module")
def registry():
    return info(build(DEFAULT_BUILD)).operators


@cache
def shipped_points():
    """By operator, points of the shipped specs that between them have every value of every axis."""
    with catalog_of([DEFAULT_BUILD], eager=False) as catalog:
        specs = load_specs(["all"], Overrides(strength=1), catalog)
    points = defaultdict(list)
    for spec in specs:
        for point in map(spec.point, spec.indices()):
            nodes = point.subject.nodes
            differentiated = any(case.phase != "inference" for case in point.cases) and point.spec not in CLAMPED
            if differentiated and len(nodes) == 1 and nodes[0].op in records():
                points[records()[nodes[0].op].name].append(point)
    return points


def plain_point(record):
    """For an operator that no spec has to itself: matrices, and the default parameters."""
    names = ("a", "b") if record.variadic else record.all_inputs
    node = Node("out", record.name, tuple((name, 0) for name in names), {})
    inputs = tuple(Input(name, None if name in record.no_gradient else (2, 3)) for name in names)
    subject = Subject(inputs, (node,), (("out", None),))
    requests = {name: ("write",) for name in names if name not in record.no_gradient}
    return Point(record.name, 0, {}, subject, record.name, requests)


def slopes(layout, training, key):
    """For each input, along a random direction: the slope by autograd, by central differences, and its scale."""
    inputs = {name: values_of(slot, draw.generator(key, name)).astype(float) for name, slot in layout.slots.items()}
    watched = [name for name, slot in layout.slots.items() if slot.request]

    def head(index, shape):
        # The statistics that a normalization shows on request carry no gradient, by design.
        if index and getattr(layout.steps[0].params, "output_mean_var", False):
            return np.zeros(shape)
        return draw.away_from_zero(shape, 1.0, "float64", draw.generator(key, index))

    def expected(at, heads=None):
        return Reference(layout.graph, at, watched, heads, training, layout.precision).expected(None)

    gradients = expected(inputs, head).gradients
    for name in watched:
        direction = draw.generator(key, "direction", name).uniform(-1, 1, inputs[name].shape)
        ahead, behind = (expected(inputs | {name: inputs[name] + way * STEP * direction}).outputs for way in (1, -1))
        change = sum(
            np.sum(head(index, after.shape) * (after.value - before.value))
            for index, (after, before) in enumerate(zip(ahead, behind, strict=True))
        )
        terms = gradients[name].value * direction
        yield name, terms.sum(), change / (2 * STEP), 1 + np.linalg.norm(terms)


def disagreements(point, layout):
    asks_phase = any("training" in step.record.context for step in layout.steps)
    return [
        f"{point.spec} {point.axes} training={training}: along {name}, autograd {derived} but differences {measured}"
        for training in ((True, False) if asks_phase else (True,))
        for name, derived, measured, scale in slopes(layout, training, point.key)
        if not abs(derived - measured) <= 1e-6 * scale
    ]


@pytest.mark.xdist_group("gradients")
@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_the_gradient_is_the_derivative_of_the_forward(name, bench):
    checked = 0
    for point in shipped_points()[name] or [plain_point(RECORDS[name])]:
        try:
            layout = lay_out(point, "float64", bench)
            if sum(np.prod(slot.shape) for slot in layout.slots.values()) > LARGEST:
                continue
            assert not disagreements(point, layout)
        except (Unrunnable, Invalid, NoReference):
            continue
        checked += 1
    assert checked


def test_a_gradient_that_is_a_hundredth_of_a_percent_off_is_noticed():
    point = plain_point(RECORDS["identity"])
    right = lay_out(point, "float64", None)
    record = Record("identity", lambda data: with_gradient(data, data, lambda head: head * 1.0001))
    step = Step("out", record, record.bind({}), (("data", 0),))
    wrong = Layout(**vars(right) | {"graph": Graph((step,), right.graph.outputs)})
    assert not disagreements(point, right)
    assert disagreements(point, wrong)


def test_every_counted_operator_but_the_sparse_ones_has_a_record_under_its_own_name():
    assert known_names().differentiable.keys() - RECORDS.keys() <= {"_contrib_SparseEmbedding", "_sparse_retain"}


@pytest.mark.parametrize("name", RECORDS)
def test_names_inputs_and_parameters_are_the_registrys(name, registry):
    record, entry = RECORDS[name], registry[name]
    spellings = {spelling for spelling, other in registry.items() if other["name"] == entry["name"]}
    # An alias that the registry lacks is another release's.
    assert {name, *record.aliases} & registry.keys() == spellings
    # The registry does not list the auxiliary states of the oldest operators.
    listed = len(entry["inputs"])
    assert list(record.all_inputs[:listed]) == entry["inputs"]
    assert set(record.all_inputs[listed:]) <= set(record.no_gradient)
    assert record.parameters - {"num_args"} == entry["params"].keys() - {"num_args"} | UNLISTED.get(name, set())


def stated_default(description):
    text = re.search(r"default='?(.*?)'?$", description)[1]
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def plain(value):
    """Without the differences of spelling: float32's digits, one value for all alike, and the ways to say nothing."""
    if isinstance(value, list | tuple):
        return plain(value[0]) if len(set(value)) == 1 else tuple(map(plain, value)) or None
    return float(np.float32(value)) if isinstance(value, int | float) else value or None


@pytest.mark.parametrize("name", RECORDS)
def test_defaults_are_the_registrys(name, registry):
    ours = {key: item.default for key, item in inspect.signature(RECORDS[name].forward).parameters.items()}
    described = {key: text for key, text in registry[name]["params"].items() if key in ours}
    optional = {key: plain(stated_default(text)) for key, text in described.items() if "default=" in text}
    assert {key: plain(ours[key]) for key in optional} == optional
    assert set(RECORDS[name].required) == {key for key, text in described.items() if text.endswith("required")}
