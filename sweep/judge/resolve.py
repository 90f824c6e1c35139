"""Makes a subject concrete for one dtype and one target: its operators' names, and each input's type and domain."""

import contextlib
import math
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TypeVar

import numpy as np

from sweep.framework import model_queries, queries
from sweep.framework.model_queries import InferredGraph
from sweep.framework.queries import BlockInfo, Query, Weight
from sweep.framework.releases import as_in_version_1
from sweep.framework.subjects import CUSTOM_PREFIX
from sweep.framework.switches import narrowed_float32
from sweep.judge import blocks
from sweep.judge.for_build import FindOperator as FindOperator
from sweep.judge.for_build import for_build, node_for_build
from sweep.judge.model_inputs import follow_indices, model_operands
from sweep.judge.runner import QueryFailed, Runner
from sweep.model.case import Point
from sweep.model.program import CannotRun, NoResult
from sweep.model.subject import (
    BLOCK_WEIGHTS,
    BlockKind,
    GraphNode,
    Input,
    Model,
    Output,
    Subject,
    reachable,
)
from sweep.model.tensor import Shape, TensorType, Values
from sweep.model.words import FLOAT_DTYPES, Backend, DType, Reason, Status
from sweep.operators import records
from sweep.operators.blocks.declare import WHOLE_BLOCK
from sweep.operators.blocks.use import Documented, documented, record_of, with_nested
from sweep.operators.record import Domain, Invalid, NoReference, Params, Trait, require
from sweep.oracles import inputs
from sweep.oracles.bounds import Precision
from sweep.oracles.evaluation import Evaluation, GraphCall, RecordGraph, RecordNode
from sweep.oracles.fixture import Operand, ResolvedSubject
from sweep.oracles.formulas import formula_failed, formula_record, with_integer_results
from sweep.spec.known_names import known_names
from sweep.spec.limits import CASE_BYTES

_Answer = TypeVar("_Answer")
# About the least memory that a large case takes, in sizes of its inputs. `benchmarks.models` measures it.
_PEAK_OVER_INPUTS = 20


def resolve(point: Point, dtype: DType, runner: Runner, find: FindOperator | None) -> ResolvedSubject:
    """Raises CannotRun. Without `find`, the build is taken to know each operator as its record does."""
    try:
        each_call = (replace(point, subject=subject) for subject in (point.subject, *point.later_subjects))
        first, *later = (_resolve_call(at, dtype, runner, find) for at in each_call)
        for resolved in later:
            _require_same_object(first, resolved)
        return replace(first, later_operands=[resolved.operands for resolved in later])
    except Invalid as invalid:
        raise _unsupported(Reason.INVALID_USE, f"not a valid use: {invalid}") from None


def _resolve_call(point: Point, dtype: DType, runner: Runner, find: FindOperator | None) -> ResolvedSubject:
    subject = for_build(point.subject, runner, find)
    if subject.block is None:
        return _Resolver(point, dtype, runner, subject).operators()
    if dtype == DType.BFLOAT16:
        raise _unsupported(Reason.INEXPRESSIBLE, "sweep cannot cast a block to bfloat16; write it as a graph")
    blocks.require_present(subject, subject.block, runner)
    if subject.formulas or record_of(subject.block) is None:
        return _Resolver(point, dtype, runner, subject).block_without_record()
    try:
        own, documented = _Resolver(point, dtype, runner, subject).block_with_record()
    except (Invalid, NoReference) as declared:
        # If the build runs it, the use is valid whatever the record says.
        try:
            found = _Resolver(point, dtype, runner, subject).block_without_record()
        except QueryFailed as failed:
            if isinstance(declared, Invalid) and failed.no_result.status not in (Status.CRASH, Status.TIMEOUT):
                raise declared from None
            raise
        return replace(found, not_documented=str(declared))
    return _checked_by_build(point, own, documented, runner, find)


def _checked_by_build(
    point: Point, own: ResolvedSubject, documented: Documented, runner: Runner, find: FindOperator | None
) -> ResolvedSubject:
    """Has the build call a block whose record accepts the use, and adds what its trace is good for."""
    arrays = {name: own.operands[name].draw(inputs.generator()) for name in own.subject.arguments}
    try:
        found = blocks.call_once(own.subject, arrays, own.dtype, runner, documented.net.weights)
    except QueryFailed as failed:
        # It is no error if the release lacks what the block is made of, such as one of the activations.
        for node in documented.net.nodes:
            if records().get(node.record.name) is node.record and not node.record.is_function:
                node_for_build(GraphNode(node.name, node.record.name, node.inputs, node.params), runner, find)
        raise QueryFailed(blocks.after_failure(point, own, failed.no_result, runner), failed.call) from None
    own = replace(own, traced=found.traced)
    if not (own.graph and own.graph.hides_randomness(training=True)):
        return own
    traced = _Resolver(point, own.dtype, runner, own.subject).block_as_called(found)
    return replace(own, as_traced=replace(traced, not_documented="its random choices cannot be read from its results"))


def _require_same_object(first: ResolvedSubject, later: ResolvedSubject) -> None:
    """One executor or block has to serve both calls."""
    block = first.subject.block
    require(not block or block.kind in (BlockKind.PLAIN, BlockKind.LAYER), "a cell is unrolled for one shape")
    for name in first.operands.keys() - first.subject.arguments:
        same = name in later.operands and later.operands[name].type == first.operands[name].type
        require(same, f"the shape of {name} changes between calls, which only that of a written input may")


def _require_memory(input_bytes: int) -> None:
    """Or the case would take its worker down, again and again, before anyone heard why."""
    needed, there = _PEAK_OVER_INPUTS * input_bytes, _memory_bytes()
    if needed > there:
        sizes = f"it may need {needed / 2**30:.1f} GiB of memory, and this node has {there / 2**30:.1f} GiB"
        raise CannotRun(NoResult.because(Reason.MEMORY, f"{sizes}; use smaller shapes, or a larger node"))


@cache
def _memory_bytes() -> int:
    """Within a container's limit."""
    files = (Path("/sys/fs/cgroup", name) for name in ("memory.max", "memory/memory.limit_in_bytes"))
    limits = [int(text) for file in files if file.exists() and (text := file.read_text().strip()).isdigit()]
    return min([os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), *limits])


def _unsupported(reason: Reason, message: str) -> CannotRun:
    return CannotRun(NoResult.because(reason, message))


def _with_record(node: GraphNode, runner: Runner) -> RecordNode | None:
    record = records().get(node.op)
    if (
        record
        and record.parameters.issuperset(node.params)
        and record.inputs_for(node.params, len(node.inputs)) is not None
    ):
        mxnet_2 = record.has(Trait.CHANGED_IN_MXNET_2) and runner.is_mxnet_2
        return RecordNode(node.name, record, record.with_defaults(node.params), node.inputs, mxnet_2)
    return None


def _has_no_gradient(node: GraphNode) -> bool:
    record = records().get(node.op)
    return record.has(Trait.NO_GRADIENT) if record else node.op in known_names().without_gradient


def _has_fraction(value: object) -> bool:
    """Whether float32, in which MXNet keeps most parameters, would round it."""
    if isinstance(value, tuple):
        return any(map(_has_fraction, value))
    return isinstance(value, float) and abs(value) < 1e38 and float(np.float32(value)) != value


class _Resolver:
    def __init__(self, point: Point, dtype: DType, runner: Runner, subject: Subject) -> None:
        self._point, self._dtype, self._runner, self._subject = point, dtype, runner, subject
        self._inputs = {item.name: item for item in subject.inputs}
        self._shapes = {item.name: item.shape for item in subject.inputs if item.shape is not None}
        self._dtypes = {item.name: item.dtype for item in subject.inputs if item.dtype}
        self._domains: dict[str, Domain] = {}
        self._weights: Mapping[str, Weight] = {}
        self._stored: Mapping[str, Values] = {}

    def operators(self) -> ResolvedSubject:
        """Resolves an operator, a graph or a model."""
        inferred = self._ask_about_model(self._subject.model) if self._subject.model else None
        written = inferred.settled(self._point.subject) if inferred else self._point.subject
        return self._graph_of(written, inferred)

    def block_with_record(self) -> tuple[ResolvedSubject, Documented]:
        """Resolves a block from its record alone. Raises Invalid or NoReference."""
        block, mxnet_2 = self._subject.block, self._runner.is_mxnet_2
        assert block
        found = documented(block, {name: self._shapes[name] for name in self._inputs}, self._dtype, mxnet_2)
        net = found.net
        require(self._inputs.keys().isdisjoint(net.weights), "an input has the name of one of the block's weights")
        self._subject = replace(self._subject, block=replace(block, kind=found.kind))
        self._take_weights({name: blocks.as_weight(weight) for name, weight in net.weights.items()})
        self._domains |= net.domains
        nodes = tuple(GraphNode(node.name, node.record.name, node.inputs, node.params) for node in net.nodes)
        used = reachable(nodes, found.outputs)
        recorded = [
            RecordNode(name, record, record.with_defaults(params), edges, mxnet_2)
            for name, record, params, edges in net.nodes
            if name in used
        ]
        self._require_backend(recorded)
        self._follow(recorded, None)
        graph = RecordGraph(tuple(recorded), found.outputs)
        resolved = self._resolved(nodes, found.outputs, recorded, graph)
        self._try(graph)
        is_runnable = all(records().get(node.record.name) is node.record for node in net.nodes)
        variables = tuple(Input(name, shape) for name, shape in self._shapes.items())
        runnable = Subject(variables, nodes, found.outputs) if is_runnable else None
        return replace(resolved, whole_block=True, node_by_node=runnable), found

    def block_without_record(self) -> ResolvedSubject:
        """Resolves a block from what the build says of it."""
        subject = self._subject
        assert subject.block
        block = blocks.with_kind(subject, subject.block, self._shapes[subject.arguments[0]], self._dtype, self._runner)
        self._subject = replace(subject, block=block)
        arrays = {name: self._operand(name).draw(inputs.generator()) for name in self._inputs}
        return self.block_as_called(blocks.call_once(self._subject, arrays, self._dtype, self._runner))

    def block_as_called(self, found: BlockInfo) -> ResolvedSubject:
        """Resolves a block from the user's formula for all of it, or else from its trace."""
        self._take_weights(found.weights)
        block, traced = self._subject.block, found.traced
        assert block
        written = (
            replace(traced, nodes=tuple(as_in_version_1(x, self._dtype) for x in traced.nodes)) if traced else None
        )
        if WHOLE_BLOCK not in self._subject.formulas:
            return replace(self._graph_of(written or self._point.subject, None), traced=traced, node_by_node=traced)
        # The trace still tells which values suit each input and each weight.
        self._follow([own for node in (written.nodes if written else ()) if (own := self._with_record(node))], None)
        edges = tuple((name, 0) for name in (*self._inputs, *self._weights))
        record = formula_record(block.path, self._subject.formulas[WHOLE_BLOCK], block.params, block.applications)
        node = RecordNode(WHOLE_BLOCK, record, Params(), edges)
        graph = self._typed(RecordGraph((node,), ((WHOLE_BLOCK, None),)), [WHOLE_BLOCK])
        whole = (GraphNode(WHOLE_BLOCK, block.path, edges, {}),)
        return replace(self._resolved(whole, graph.outputs, list(graph.nodes), graph), traced=traced, whole_block=True)

    def _take_weights(self, weights: Mapping[str, Weight]) -> None:
        self._weights = weights
        self._shapes |= {name: weight.type.shape for name, weight in weights.items()}

    def _with_record(self, node: GraphNode) -> RecordNode | None:
        return _with_record(node, self._runner)

    def _require_backend(self, recorded: Sequence[RecordNode]) -> None:
        for node in recorded if self._runner.settings.backend != Backend.GPU else ():
            gpu_only = node.record.gpu_only and node.record.gpu_only(node.params)
            require(not gpu_only, f"{node.record.name} takes these parameters only on a GPU")

    def _graph_of(self, written: Subject, inferred: InferredGraph | None) -> ResolvedSubject:
        nodes, outputs = written.nodes, written.outputs
        used = reachable(nodes, outputs)
        in_use = [node for node in nodes if node.name in used]
        found = list(map(self._with_record, in_use))
        recorded = [node for node in found if node]
        self._require_backend(recorded)
        self._follow(recorded, inferred)
        # A function may have no symbol to ask, and needs none if every shape is written.
        lacks_record = None in found and not self._subject.numpy
        if not (self._subject.block or inferred) and (lacks_record or self._inputs.keys() - self._shapes.keys()):
            self._infer()
            self._follow(recorded, None)
        formulas = {node.name: own for node in in_use if (own := self._with_formula(node))}
        found = [formulas.get(node.name) or own for node, own in zip(in_use, found, strict=True)]
        recorded = [node for node in found if node]
        graph = RecordGraph(tuple(recorded), outputs, written.out) if outputs and len(recorded) == len(found) else None
        if self._subject.formulas and graph is None:
            lacking = next((node.op for node, own in zip(in_use, found, strict=True) if not own), "the block")
            raise formula_failed(f"a formula is of use only if all else has a reference too, and {lacking} has none")
        flowing = follow_indices(in_use, outputs, recorded, self._domains) if inferred else set()
        if graph and formulas:
            graph = self._typed(graph, formulas)
        return self._resolved(nodes, outputs, recorded, graph, inferred, flowing)

    def _resolved(
        self,
        nodes: tuple[GraphNode, ...],
        outputs: tuple[Output, ...],
        recorded: list[RecordNode],
        graph: RecordGraph | None,
        inferred: InferredGraph | None = None,
        flowing: Iterable[str] = (),
    ) -> ResolvedSubject:
        settings = self._runner.settings
        operands = {name: self._operand(name) for name in (*self._inputs, *self._weights)}
        if inferred:
            operands = model_operands(
                self._subject, operands, self._stored, {*flowing}, inferred.auxiliary, self._domains
            )
        for name in operands.keys() - reachable(nodes, outputs) if outputs else ():
            operands[name].request = None
        size = 4 * sum(operand.type.size for operand in operands.values())
        require(size <= CASE_BYTES, "its inputs are too large")
        _require_memory(size * self._point.calls)
        narrowest = self._narrowest(nodes, recorded, operands)
        precision = replace(Precision.of(narrowest), has_cudnn=settings.backend == Backend.GPU)
        if narrowest == DType.FLOAT32 and narrowed_float32(settings.backend, settings.env):
            precision = replace(precision, roundoff=Precision.of(DType.FLOAT16).roundoff)
        without_gradient = [node for node in nodes if node.inputs and _has_no_gradient(node)]
        derivative = all(node.record.derivative for node in recorded) and not without_gradient
        resolved = ResolvedSubject(self._subject, self._dtype, operands, recorded, graph, narrowest, precision)
        forward_only = len(self._subject.nodes) == 1 and bool(without_gradient)
        return replace(resolved, derivative=derivative, forward_only=forward_only)

    def _samples(self, graph: RecordGraph) -> dict[str, Values]:
        names = {name for node in graph.nodes for name, _ in node.inputs} - {node.name for node in graph.nodes}
        return {name: self._operand(name).draw(inputs.generator(name)) for name in names}

    def _typed(self, graph: RecordGraph, formulas: Collection[str]) -> RecordGraph:
        return with_integer_results(graph, formulas, self._samples(graph))

    def _try(self, graph: RecordGraph) -> None:
        """Runs the records' forward on some values. Raises Invalid or NoReference."""
        try:
            Evaluation(GraphCall(graph, self._samples(graph), (), None, False, Precision.of(DType.FLOAT32), {}))
        except (ValueError, TypeError, LookupError, ArithmeticError) as error:
            # NumPy's own objection to shapes that do not fit, or to a parameter of the wrong kind.
            raise Invalid(str(error)) from None

    def _ask_for_shapes(self, query: Query[_Answer]) -> _Answer:
        """A build that objects to the shapes is right, unless the records accept them."""
        try:
            return self._runner.ask(query, self._dtype)
        except QueryFailed as failed:
            require(not failed.no_result.rejects_shapes or self._records_accept(str(failed)), str(failed))
            raise

    def _records_accept(self, objection: str) -> bool:
        """Whether they accept the node that the build objects to and all that leads to it, or else the whole graph."""
        subject = self._point.subject
        blamed = tuple((x.name, None) for x in subject.nodes if f"Error in operator {x.name}:" in objection)
        used = reachable(subject.nodes, blamed or subject.outputs)
        found = [self._with_record(node) for node in subject.nodes if node.name in used]
        if None in found:
            return False
        graph = RecordGraph(tuple(filter(None, found)), blamed or subject.outputs)
        self._shapes = {**(subject.model.shapes if subject.model else {}), **self._shapes}
        self._follow(graph.nodes, None)
        known = self._shapes
        # A shape that no record tells is mostly that of another input, or one number for each channel or group.
        sizes = {size for shape in known.values() for size in shape}
        sizes |= {x for node in graph.nodes for x in vars(node.params).values() if type(x) is int and 0 < x < 1 << 16}
        missing = (self._inputs.keys() & used) - known.keys()
        for guess in {*known.values(), *((size,) for size in sizes)} if missing else [()]:
            self._shapes = known | dict.fromkeys(missing, guess)
            with contextlib.suppress(Invalid, NoReference):
                self._follow(graph.nodes, None)
                self._try(graph)
                return True
        return False

    def _with_formula(self, node: GraphNode) -> RecordNode | None:
        params = dict(node.params)
        # In a block's trace.
        op = str(params.pop("op_type")) if node.op == "Custom" else node.op
        formula = self._subject.formulas.get(op) or (
            node.op == "Custom" and self._subject.formulas.get(CUSTOM_PREFIX + op)
        )
        return RecordNode(node.name, formula_record(op, formula, params), Params(), node.inputs) if formula else None

    def _ask_about_model(self, model: Model) -> InferredGraph:
        dtypes = {name: self._dtypes.get(name, self._dtype) for name in self._subject.arguments}
        # NumPy has no name for bfloat16, so the records alone say which inputs have it.
        dtypes = {} if DType.BFLOAT16 in dtypes.values() else dtypes
        query = model_queries.inferred_graph(self._subject, {**model.shapes, **self._shapes}, dtypes)
        inferred = self._ask_for_shapes(query)
        for name in self._inputs:
            shape, dtype = inferred.tensors[name][0]
            require(shape, f"the shape of {name} does not follow from the others; write it in the spec")
            self._shapes[name] = shape or ()
            self._dtypes |= {name: dtype} if dtype and dtypes else {}
        self._subject = inferred.settled(self._subject)
        self._stored = self._runner.ask(model_queries.weights(model.weights)) if model.weights else {}
        return inferred

    def _narrowest(
        self, nodes: Sequence[GraphNode], recorded: Sequence[RecordNode], operands: Mapping[str, Operand]
    ) -> DType:
        dtypes: list[str] = [self._dtype, *(item.type.dtype for item in operands.values() if not item.domain.integers)]
        if recorded and all(node.record.has(Trait.MULTI_PRECISION) for node in recorded):
            return DType.FLOAT32
        for node in recorded:
            stated = node.record.precision
            dtypes.append((stated(node.params) if callable(stated) else stated) or self._dtype)
        params = [*(vars(node.params) for node in recorded), *(node.params for node in nodes)]
        params += [each.params for each in with_nested(self._subject.block)] if self._subject.block else []
        if any(_has_fraction(value) for named in params for value in named.values()):
            dtypes.append(DType.FLOAT32)
        # What MXNet makes of integers, where that is no integer, is a float32.
        return next((dtype for dtype in FLOAT_DTYPES if dtype in dtypes), DType.FLOAT32)

    def _follow(self, nodes: Sequence[RecordNode], inferred: InferredGraph | None) -> None:
        """Goes through the nodes, giving each input the shape and the domain that its first user asks for."""
        made: dict[str, list[Values]] = {}
        needed = {name for node in nodes for name, _ in node.inputs}
        if inferred:
            # The build has told every shape, which saves running a whole model.
            results = {name: some for name, some in inferred.tensors.items() if name not in self._inputs}
            made = {name: [np.broadcast_to(0.0, x.shape or ()) for x in some] for name, some in results.items()}
            needed = set()
        for node in nodes:
            # A shape that it needs may be unknown as yet. At a point that is no valid use, the reference raises too.
            with contextlib.suppress(LookupError, ValueError, TypeError, ArithmeticError):
                self._settle(node, made)
            if node.name in needed:
                # Whatever a forward raises here, it raises again in the reference, which reports it.
                with contextlib.suppress(Exception):
                    samples = [made[name][i] if name in made else self._sample(name) for name, i in node.inputs]
                    made[node.name] = node.apply(samples, training=False)

    def _settle(self, node: RecordNode, made: Mapping[str, list[Values]]) -> None:
        record, edges = node.record, list(zip(node.input_names, node.inputs, strict=True))

        def shape_of(name: str, index: int) -> Shape | None:
            return made[name][index].shape if name in made else self._shapes.get(name)

        known = {role: shape for role, edge in edges if (shape := shape_of(*edge)) is not None}
        missing = [(role, name) for role, (name, _) in edges if name in self._inputs and name not in self._shapes]
        if missing and record.shapes:
            derived = record.shapes(known, node.params)
            for role, name in missing:
                if role in derived:
                    known[role] = self._shapes[name] = tuple(map(int, derived[role]))
                    least = 0 if self._subject.numpy_shapes else 1
                    require(min(known[role]) >= least, f"{name} would have the shape {known[role]}")
        for role, (name, _) in edges:
            domain = record.domains.get(role)
            if (
                domain
                and name not in self._domains
                and (name in self._shapes or (self._subject.model and name in made))
            ):
                self._domains[name] = domain(known, node.params) if callable(domain) else domain

    def _sample(self, name: str) -> Values:
        """Values for an input, good enough to learn the shapes of later nodes from."""
        return self._operand(name).draw(inputs.generator()).astype(float)

    def _infer(self) -> None:
        dtypes = {self._subject.arguments[0]: self._dtype} | self._dtypes if self._inputs else {}
        # NumPy has no name for bfloat16, so the records alone say which inputs have it.
        dtypes = {} if DType.BFLOAT16 in dtypes.values() else dtypes
        inferred = self._ask_for_shapes(queries.inputs(self._subject, self._shapes, dtypes))
        self._shapes = inferred.shapes | self._shapes
        self._dtypes = (inferred.dtypes if dtypes else {}) | self._dtypes
        left_out = [name for name, item in self._inputs.items() if item.shape is None]
        missing = ", ".join(name for name in left_out if min(self._shapes.get(name, [0]), default=1) <= 0)
        require(not missing, f"the shape of {missing} does not follow from the others; write it in the spec")

    def _operand(self, name: str) -> Operand:
        return self._input(self._inputs[name]) if name in self._inputs else self._weight(name)

    def _input(self, item: Input) -> Operand:
        domain = self._domains.get(item.name) or (Domain(low=0) if item.integers else Domain())
        widened = DType.FLOAT32 if domain.at_least_float32 and self._dtype != DType.FLOAT64 else self._dtype
        dtype = DType(item.dtype or domain.dtype or self._dtypes.get(item.name, widened))
        if not (dtype.is_float or item.integers or domain.integers):
            domain = inputs.of_integers(domain)
        if item.range:
            domain = replace(domain, low=item.range[0], high=item.range[1])
        if item.integers:
            domain = replace(domain, integers=True)
        tensor = TensorType(self._shapes[item.name], dtype, item.storage, item.grad_storage, item.view)
        values = None if item.values is None else inputs.cast(np.reshape(np.array(item.values), tensor.shape), dtype)
        has_request = item.name in self._point.requests
        request = item.name if has_request and dtype.is_float else None
        return Operand(tensor, domain, values, request, not has_request and not domain.integers, item.density)

    def _weight(self, name: str) -> Operand:
        (tensor, initial), domain = self._weights[name], self._domains.get(name)
        if initial is not None:
            return Operand(tensor, domain or Domain(), None if domain else initial, auxiliary=True)
        # Weights are scaled by their fan-in, as an initializer's are, so that a deep network stays in range.
        reach = min(1.0, math.sqrt(3 / math.prod(tensor.shape[1:])))
        return Operand(tensor, domain or Domain(-reach, reach), request=BLOCK_WEIGHTS)
