"""Fixtures and expectations from arrays alone, and a stand-in build made of NumPy functions."""

import numpy as np

from sweep.model.case import Point
from sweep.model.graph import GraphNode, Input
from sweep.model.program import CallResults, NoResult, Observation, Step
from sweep.model.subject import Subject
from sweep.model.tensor import TensorType
from sweep.model.words import DType, Phase, Status
from sweep.operators import records
from sweep.operators.node import RecordGraph, RecordNode
from sweep.operators.record import Domain
from sweep.oracles import script_checks
from sweep.oracles.bounds import Precision
from sweep.oracles.expectations import ScriptTensor
from sweep.oracles.fixture import Fixture, Operand, ResolvedSubject
from sweep.oracles.inputs import draw, generator
from sweep.oracles.reference import ReferenceOracle


def uniform(*shape, low=-1.0, high=1.0, dtype="float32", seed=0):
    return draw(TensorType(shape, DType(dtype)), Domain(low, high), generator(shape, seed))


def fixture_of(op, inputs, params=None, phase=Phase.TRAIN, **point):
    """One operator on these arrays. It has a graph of records only if `op` has a record."""
    dtype = DType(next(iter(inputs.values())).dtype.name)
    edges, outputs = tuple((name, 0) for name in inputs), (("out", None),)
    given = tuple(Input(name, values.shape) for name, values in inputs.items())
    subject = Subject(given, (GraphNode("out", op, edges, params or {}),), outputs)
    operands = {name: Operand(TensorType(v.shape, dtype), values=v, request=name) for name, v in inputs.items()}
    record = records().get(op)
    nodes = [RecordNode.of(subject.nodes[0], record)] if record else []
    graph = RecordGraph(given, tuple(nodes), outputs) if record else None
    resolved = ResolvedSubject(subject, dtype, operands, nodes, graph, dtype, Precision.of(dtype))
    return Fixture(Point("spec", 0, {}, subject, "key", **point), resolved, phase, seed=0)


def reference(op, inputs, params=None, **options):
    fixture = fixture_of(op, inputs, params, **options)
    return ReferenceOracle(fixture, fixture.resolved.graph).expect(0)


def numpy_build(forward, backward):
    """For a subject with one input, `x`. Each function takes the mode first, and may raise."""

    def call(program, x, heads):
        gradients = {"x": backward(program.mode, x, heads[0]).astype(x.dtype)} if Step.BACKWARD in program.steps else {}
        return CallResults([forward(program.mode, x).astype(x.dtype)], gradients, {"x": x}, heads)

    def observe(invocation):
        try:
            return Observation([call(invocation.program, inputs["x"], heads) for inputs, heads in invocation.calls])
        except NotImplementedError:
            return Observation(no_result=NoResult(Status.UNSUPPORTED, "not implemented"))

    return lambda invocations: list(map(observe, invocations))


def passes_as_a_script(expectation, actual, before=None, slack=0.0, **more):
    names = {"np": np, "actual": actual, "before": before, **vars(script_checks), **more}

    def spell(name, values):
        names[key := f"array{len(names)}"] = values
        return key

    checks = expectation.write(ScriptTensor("tensor", "actual", spell, "" if before is None else "before", slack))
    return all(eval(check, names) for check in checks)
