"""Makes a subject concrete for one dtype and one build: every input's shape, dtype and domain, and its reference."""

from __future__ import annotations

import ast
import contextlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sweep.builds.backends import narrowed_float32
from sweep.check import draw
from sweep.check.bounds import Precision
from sweep.check.reference import Graph, Step
from sweep.operators import records
from sweep.operators.record import Domain, Invalid, Shape, require
from sweep.probe import wire
from sweep.runner import refusals
from sweep.runner.bench import Bench, Failure
from sweep.runner.payload import Unrunnable, payload_of, reaching
from sweep.spec.limits import CASE_BYTES
from sweep.spec.model import BLOCK_PARAMS, Input, Node, Point


@dataclass
class Slot:
    """One array that the subject is given."""

    shape: Shape
    dtype: str
    domain: Domain = field(default_factory=Domain)
    values: draw.Values | None = None
    # The name under which a case gives its request, if it takes one.
    request: str | None = None
    auxiliary: bool = False


@dataclass
class Layout:
    # The subject as the probe takes it.
    payload: dict[str, Any]
    slots: dict[str, Slot]
    # None unless every node has a record that covers its parameters.
    graph: Graph | None
    # The nodes that have one.
    steps: list[Step]
    # The narrowest float type that results pass through.
    narrowest: str
    precision: Precision
    # A block's graph as a subject for the probe, if it has one.
    traced: dict[str, Any] | None = None

    @property
    def stateful(self) -> frozenset[str]:
        """The inputs that may change by design, for oracles that cannot tell how."""
        changed = {name for step in self.steps if step.record.after for name, _ in step.sources[1:]}
        return frozenset(changed | {name for name, slot in self.slots.items() if slot.auxiliary})


def lay_out(point: Point, dtype: str, bench: Bench | None) -> Layout:
    """Raises Unrunnable. Without a bench, it raises LookupError where only a build can tell."""
    try:
        return _Planner(point, dtype, bench).layout()
    except Invalid as invalid:
        raise Unrunnable(Failure("unsupported", f"not a valid use: {invalid}")) from None


def _step(node: Node) -> Step | None:
    record = records().get(node.op)
    if record is None or not record.parameters.issuperset(node.params):
        return None
    params = record.bind(node.params)
    return (
        Step(node.name, record, params, node.inputs)
        if len(record.slots(params, len(node.inputs))) == len(node.inputs)
        else None
    )


def _literal(text: str) -> Any:
    try:
        value = ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, SyntaxError):
        return text
    return tuple(value) if isinstance(value, list) else value


def _traced_node(node: Mapping[str, Any], op: str, params: Mapping[str, str]) -> Node:
    return Node(node["name"], op, tuple(node["inputs"]), {name: _literal(text) for name, text in params.items()})


def _has_fraction(value: Any) -> bool:
    """Whether float32, in which MXNet keeps most parameters, would round it."""
    if isinstance(value, tuple):
        return any(map(_has_fraction, value))
    return isinstance(value, float) and abs(value) < 1e38 and float(np.float32(value)) != value


class _Planner:
    def __init__(self, point: Point, dtype: str, bench: Bench | None) -> None:
        self._point, self._dtype, self._bench = point, dtype, bench
        self._payload = payload_of(point.subject, bench)
        names = self._payload["arguments"] + self._payload["parameters"]
        self._written = {item.name: item for item in point.subject.inputs if item.name in names}
        self._shapes: dict[str, Shape] = {
            name: np.shape(item.values) or (1,) if item.shape is None else item.shape
            for name, item in self._written.items()
            if name in self._payload["arguments"]
        }
        self._dtypes = {name: item.dtype for name, item in self._written.items() if item.dtype}
        self._domains: dict[str, Domain] = {}
        self._block_parameters: dict[str, dict[str, Any]] = {}
        # A block's nodes under the build's own operators, which may not be those of the records.
        self._as_traced: list[Node] = []

    def _ask(self, **request: Any) -> Any:
        if self._bench is None:
            raise LookupError("only a build can tell this subject's inputs")
        answer = self._bench.ask(subject=self._payload, **request)
        if not isinstance(answer, Failure):
            return answer
        require(answer.kind != "error" or not refusals.is_about_shapes(answer.message), answer.message)
        if self._dtype != "float32" and refusals.wants_float32(answer.message):
            answer = answer._replace(kind="unsupported")
        raise Unrunnable(answer)

    def layout(self) -> Layout:
        subject = self._point.subject
        nodes, outputs = self._trace() if subject.block else (subject.nodes, subject.outputs)
        used = reaching(nodes, outputs)
        found = [_step(node) for node in nodes if node.name in used]
        steps = [step for step in found if step]
        if self._bench and self._bench.setup.backend != "gpu":
            for step in steps:
                gpu_only = step.record.gpu_only and step.record.gpu_only(step.params)
                require(not gpu_only, f"{step.record.name} takes these parameters only on a GPU")
        graph = Graph(tuple(steps), outputs) if outputs and len(steps) == len(found) else None
        self._follow(steps)
        if not subject.block and (graph is None or self._written.keys() - self._shapes.keys()):
            self._infer()
            self._follow(steps)
        slots = {name: self._slot(item) for name, item in self._written.items()}
        slots |= {name: self._parameter_slot(name) for name in self._block_parameters}
        for name, slot in slots.items():
            if outputs and name not in used:
                slot.request = None
        require(sum(math.prod(slot.shape) for slot in slots.values()) * 4 <= CASE_BYTES, "its inputs are too large")
        narrowest = self._narrowest(nodes, steps, slots)
        precision = Precision.of(narrowest)
        if (
            narrowest == "float32"
            and self._bench
            and narrowed_float32(self._bench.setup.backend, self._bench.setup.env)
        ):
            precision = replace(precision, roundoff=Precision.of("float16").roundoff)
        traced = None
        if subject.block and outputs:
            as_graph = {
                "arguments": list(slots),
                "nodes": list(map(vars, self._as_traced)),
                "outputs": outputs,
                "block": None,
            }
            traced = self._payload | as_graph
        return Layout(self._payload, slots, graph, steps, narrowest, precision, traced)

    def _narrowest(self, nodes: Sequence[Node], steps: Sequence[Step], slots: Mapping[str, Slot]) -> str:
        dtypes = [self._dtype, *(slot.dtype for slot in slots.values() if not slot.domain.integers)]
        for step in steps:
            stated = step.record.precision
            dtypes.append((stated(step.params) if callable(stated) else stated) or self._dtype)
        params = [*(vars(step.params) for step in steps), *(node.params for node in nodes)]
        if any(_has_fraction(value) for named in params for value in named.values()):
            dtypes.append("float32")
        return min(dtype for dtype in dtypes if dtype.startswith("float"))

    def _trace(self) -> tuple[Sequence[Node], tuple[tuple[str, int | None], ...]]:
        """Finds a block's parameters, and gives its graph, which is empty if it has none."""
        require(self._written.keys() == self._shapes.keys(), "each input of a block needs a shape")
        slots = [self._slot(item) for item in self._written.values()]
        values = [wire.pack(values_of(slot, draw.generator())) for slot in slots]
        answer = self._ask(do="block", values=values, dtype=self._dtype)
        if "refused" in answer:
            raise Unrunnable(Failure("unsupported", f"this build cannot make the block: {answer['refused']}"))
        self._block_parameters = answer["parameters"]
        require(self._written.keys().isdisjoint(self._block_parameters), "an input has the name of a parameter")
        self._shapes |= {name: item["shape"] for name, item in self._block_parameters.items()}
        graph = answer["graph"] or {"nodes": [], "outputs": []}
        self._as_traced = [_traced_node(node, node["op"], node["params"]) for node in graph["nodes"]]
        return [_traced_node(node, *node["same_as"]) for node in graph["nodes"]], tuple(graph["outputs"])

    def _follow(self, steps: Sequence[Step]) -> None:
        """Goes through the steps, giving each input the shape and the domain that its first user asks for."""
        made: dict[str, list[draw.Values]] = {}
        needed = {name for step in steps for name, _ in step.sources}
        for step in steps:
            # Whatever else a record raises here, it will raise again as the reference, which deals with it.
            with contextlib.suppress(LookupError, ValueError, TypeError, ArithmeticError):
                self._settle(step, made)
            if step.name in needed:
                with contextlib.suppress(Exception):
                    samples = [made[name][i] if name in made else self._sample(name) for name, i in step.sources]
                    made[step.name] = step.apply(samples, training=False)

    def _settle(self, step: Step, made: Mapping[str, list[draw.Values]]) -> None:
        record = step.record
        sources = list(zip(record.slots(step.params, len(step.sources)), step.sources, strict=True))

        def shape_of(name: str, index: int) -> Shape | None:
            return made[name][index].shape if name in made else self._shapes.get(name)

        known = {slot: shape for slot, source in sources if (shape := shape_of(*source)) is not None}
        missing = [(slot, name) for slot, (name, _) in sources if name in self._written and name not in self._shapes]
        if missing and record.shapes:
            derived = record.shapes(known, step.params)
            for slot, name in missing:
                if slot in derived:
                    known[slot] = self._shapes[name] = tuple(map(int, derived[slot]))
                    require(min(known[slot]) > 0, f"{name} would have the shape {known[slot]}")
        for slot, (name, _) in sources:
            domain = record.domains.get(slot)
            if domain and name not in self._domains and name in self._shapes:
                self._domains[name] = domain(known, step.params) if callable(domain) else domain

    def _sample(self, name: str) -> draw.Values:
        """Values for an input, good enough to learn the shapes of later steps from."""
        slot = self._slot(self._written[name]) if name in self._written else self._parameter_slot(name)
        return values_of(slot, draw.generator()).astype(float)

    def _infer(self) -> None:
        first = self._payload["arguments"][0]
        answer = self._ask(do="infer", shapes=self._shapes, dtypes={first: self._dtype} | self._dtypes)
        self._shapes = answer["shapes"] | self._shapes
        self._dtypes = answer["dtypes"] | self._dtypes
        missing = ", ".join(name for name in self._written if not all(self._shapes.get(name, [0])))
        require(not missing, f"the shape of {missing} does not follow from the others; write it in the spec")

    def _slot(self, item: Input) -> Slot:
        domain = self._domains.get(item.name) or (Domain(low=0) if item.integers else Domain())
        if item.range:
            domain = replace(domain, low=item.range[0], high=item.range[1])
        if item.integers:
            domain = replace(domain, integers=True)
        widened = "float32" if domain.at_least_float32 and self._dtype == "float16" else self._dtype
        dtype = item.dtype or domain.dtype or self._dtypes.get(item.name, widened)
        shape = self._shapes[item.name]
        values = None if item.values is None else draw.cast(item.values, dtype).reshape(shape)
        auxiliary = item.name not in self._point.requests and not domain.integers
        takes_request = item.name in self._point.requests and dtype.startswith("float")
        return Slot(shape, dtype, domain, values, item.name if takes_request else None, auxiliary)

    def _parameter_slot(self, name: str) -> Slot:
        described = self._block_parameters[name]
        shape, domain = described["shape"], self._domains.get(name)
        if not described["learned"] and domain is None:
            return Slot(shape, described["dtype"], values=wire.unpack(described["values"]), auxiliary=True)
        if domain is None:
            # Weights are scaled by their fan-in, as an initializer's are, so that a deep network stays in range.
            reach = min(1.0, math.sqrt(3 / math.prod(shape[1:])))
            domain = Domain(-reach, reach)
        learned = described["learned"]
        return Slot(shape, described["dtype"], domain, None, BLOCK_PARAMS if learned else None, not learned)


def values_of(slot: Slot, rng: np.random.Generator) -> draw.Values:
    return draw.draw(slot.domain, slot.shape, slot.dtype, rng) if slot.values is None else slot.values
