"""Makes a subject concrete for one dtype and one target: its operators' names, and each input's type and domain."""

import contextlib
import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from sweep.framework import model_queries, queries
from sweep.framework.model_queries import InferredGraph
from sweep.framework.queries import OperatorInfo, Weight
from sweep.framework.releases import RENAMED, as_in_version_1
from sweep.framework.subjects import CUSTOM_PREFIX, as_called
from sweep.framework.switches import narrowed_float32
from sweep.judge.model_inputs import follow_indices, model_operands
from sweep.judge.runner import QueryFailed, Runner
from sweep.model.case import Point
from sweep.model.program import CannotRun, NoResult
from sweep.model.subject import (
    BLOCK_WEIGHTS,
    Block,
    BlockKind,
    GraphNode,
    Input,
    Model,
    Subject,
    is_function,
    reachable,
)
from sweep.model.tensor import Shape, TensorType, Values
from sweep.model.words import FLOAT_DTYPES, Backend, DType, Mode, Reason, Status, Unchecked
from sweep.operators import records
from sweep.operators.record import Domain, Invalid, Params, Trait, require
from sweep.oracles import inputs
from sweep.oracles.bounds import Precision
from sweep.oracles.evaluation import RecordGraph, RecordNode
from sweep.oracles.fixture import Operand, ResolvedSubject
from sweep.oracles.formulas import formula_failed, formula_record
from sweep.spec.known_names import known_names
from sweep.spec.limits import CASE_BYTES

# Finds an operator in the build's registry.
FindOperator = Callable[[str], OperatorInfo | None]
# About the least memory that a large case takes, in sizes of its inputs. `benchmarks.models` measures it.
_PEAK_OVER_INPUTS = 20
_IMPERATIVE = (Mode.IMPERATIVE,)
_WITHOUT_SYMBOLS = (Mode.IMPERATIVE, Mode.HYBRID, Mode.STATIC_ALLOC, Mode.STATIC_SHAPE, Mode.EXPORTED)


def resolve(point: Point, dtype: DType, runner: Runner, find: FindOperator | None) -> ResolvedSubject:
    """Raises CannotRun. Without `find`, the build is taken to know each operator as its record does."""
    try:
        each_call = (replace(point, subject=subject) for subject in (point.subject, *point.later_subjects))
        first, *later = (
            _Resolver(at, dtype, runner, _for_build(at.subject, runner, find)).resolve() for at in each_call
        )
        for resolved in later:
            _require_same_object(first, resolved)
        return replace(first, later_operands=[resolved.operands for resolved in later])
    except Invalid as invalid:
        raise _unsupported(Reason.INVALID_USE, f"not a valid use: {invalid}") from None
    except QueryFailed as failed:
        if failed.no_result.rejects_shapes:
            raise _unsupported(Reason.INVALID_USE, f"not a valid use: {failed}") from None
        raise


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


def _for_build(subject: Subject, runner: Runner, find: FindOperator | None) -> Subject:
    counts = {node.name: records()[node.op].outputs for node in subject.nodes if node.op in records()}

    def shown(name: str, index: int | None) -> Sequence[int | None]:
        count = counts.get(name)
        return range(count) if count and index is None else [index]

    outputs = tuple((name, each) for name, index in subject.outputs for each in shown(name, index))
    nodes = tuple(
        _function_for_build(node, runner, bool(subject.out))
        if is_function(node.op)
        else _node_for_build(node, runner, find)
        for node in subject.nodes
    )
    if find and runner.settings.backend == Backend.GPU:
        nodes = tuple(_seeded(node, find) if node.name not in dict(outputs) else node for node in nodes)
    numpy = not subject.model and any(is_function(node.op) or node.op.startswith("_np") for node in subject.nodes)
    return replace(subject, nodes=nodes, outputs=outputs, numpy=numpy)


def _seeded(node: GraphNode, find: FindOperator) -> GraphNode:
    """A mask that is no output is found by running again with the same seed, which cuDNN's dropout ignores."""
    if node.op == "Dropout" and (entry := find(node.op)) and "cudnn_off" in entry.params:
        return replace(node, params={**node.params, "cudnn_off": True})
    return node


def _function_for_build(node: GraphNode, runner: Runner, with_out: bool) -> GraphNode:
    parameters, takes_more, symbolic = runner.function(node.op)
    if parameters is None:
        raise _unsupported(Reason.ABSENT, f"this build has no function {node.op}")
    record = records().get(node.op)
    by_position = (*record.by_position, *record.all_inputs) if record else ()
    for name in () if takes_more else (*node.params, *["out"] * with_out):
        if name not in (*parameters, *by_position) and RENAMED.get(name) not in parameters:
            raise _unsupported(Reason.ABSENT, f"this build's {node.op} has no parameter {name}")
    if record and record.has(Trait.IMPERATIVE):
        return replace(node, modes=_IMPERATIVE)
    # MXNet 2 hybridizes a block by running it.
    return replace(node, modes=None if symbolic else _WITHOUT_SYMBOLS if runner.is_mxnet_2 else _IMPERATIVE)


def _node_for_build(node: GraphNode, runner: Runner, find: FindOperator | None) -> GraphNode:
    if node.extension:
        return as_called(node)
    record = records().get(node.op)
    counter = "num_args" if record and record.variadic and not record.counts_its_inputs else ""
    node = replace(node, modes=_IMPERATIVE) if record and record.has(Trait.IMPERATIVE) else node
    if find:
        names = (node.op, *(record.aliases if record else ()))
        # A later release may give the name to an operator that has more inputs, as MXNet 2 did `_sample_multinomial`.
        lone = record and len(record.all_inputs) == 1 and record.has(Trait.SAMPLER)
        entries = ((name, found) for name in names if (found := find(name)) and not (lone and found.inputs[1:]))
        op, entry = next(entries, (node.op, None))
        if entry is None:
            raise _unsupported(Reason.ABSENT, f"this build has no operator {node.op}")
        counter = entry.counter
        for name, value in node.params.items():
            text = entry.params.get(name)
            if text is None and name != counter and name not in runner.ask(queries.parameters_read(op)):
                raise _unsupported(Reason.ABSENT, f"this build's {node.op} has no parameter {name}")
            if text and text.startswith("{") and str(value) not in re.findall(r"[\w.-]+", text[: text.index("}")]):
                raise _unsupported(Reason.ABSENT, f"this build's {node.op} has no {name} {value!r}")
        node = replace(node, op=op, hidden_state=len(node.inputs) > len(entry.inputs) and not entry.takes_list)
    return replace(node, params={counter: len(node.inputs), **node.params}) if counter else node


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

    def resolve(self) -> ResolvedSubject:
        settings, block = self._runner.settings, self._subject.block
        traced = self._ask_about(block) if block else None
        inferred = self._ask_about_model(self._subject.model) if self._subject.model else None
        written = inferred.settled(self._point.subject) if inferred else self._point.subject
        nodes, outputs = written.nodes, written.outputs
        if traced:
            nodes, outputs = tuple(as_in_version_1(node, self._dtype) for node in traced.nodes), traced.outputs
        used = reachable(nodes, outputs)
        found = [_with_record(node, self._runner) for node in nodes if node.name in used]
        recorded = [node for node in found if node]
        for node in recorded if settings.backend != Backend.GPU else ():
            gpu_only = node.record.gpu_only and node.record.gpu_only(node.params)
            require(not gpu_only, f"{node.record.name} takes these parameters only on a GPU")
        self._follow(recorded, inferred)
        # A function may have no symbol to ask, and needs none if every shape is written.
        lacks_record = None in found and not self._subject.numpy
        if not (block or inferred) and (lacks_record or self._inputs.keys() - self._shapes.keys()):
            self._infer()
            self._follow(recorded, None)
        in_use = [node for node in nodes if node.name in used]
        found = [self._with_formula(node) or own for node, own in zip(in_use, found, strict=True)]
        recorded = [node for node in found if node]
        graph = RecordGraph(tuple(recorded), outputs, written.out) if outputs and len(recorded) == len(found) else None
        if self._subject.formulas and graph is None:
            lacking = next((node.op for node, own in zip(in_use, found, strict=True) if not own), "the block")
            raise formula_failed(f"a formula is of use only if all else has a reference too, and {lacking} has none")
        flowing = follow_indices(in_use, outputs, recorded, self._domains) if inferred else set()
        operands = {name: self._operand(name) for name in (*self._inputs, *self._weights)}
        if inferred:
            operands = model_operands(self._subject, operands, self._stored, flowing, inferred.auxiliary, self._domains)
        for name in operands.keys() - used if outputs else ():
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
        resolved = ResolvedSubject(
            self._subject, self._dtype, operands, recorded, graph, narrowest, precision, traced, derivative
        )
        return replace(resolved, forward_only=len(self._subject.nodes) == 1 and bool(without_gradient))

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
        inferred = self._runner.ask(query, self._dtype)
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
        if any(_has_fraction(value) for named in params for value in named.values()):
            dtypes.append(DType.FLOAT32)
        # What MXNet makes of integers, where that is no integer, is a float32.
        return next((dtype for dtype in FLOAT_DTYPES if dtype in dtypes), DType.FLOAT32)

    def _ask_about(self, block: Block) -> Subject | None:
        """Finds how a block is called and what its weights are. Gives its graph, if it has one."""
        if self._dtype == DType.BFLOAT16:
            raise _unsupported(Reason.INEXPRESSIBLE, "sweep cannot cast a block to bfloat16; write it as a graph")
        first = self._shapes[self._subject.arguments[0]]
        try:
            block = replace(
                block, kind=self._runner.ask(queries.block_kind(block, first, self._dtype, self._subject.extensions))
            )
        except QueryFailed as failed:
            ended = failed.no_result
            if block.source is not None:
                ended = NoResult.raised_by(Unchecked.BLOCK_FAILED, ended.message, ended.traceback)
            elif ended.status not in (Status.CRASH, Status.TIMEOUT):
                ended = NoResult.because(Reason.ABSENT, f"this build cannot make the block: {ended.message}")
            raise QueryFailed(ended, failed.call) from None
        self._subject = replace(self._subject, block=block)
        arrays = {name: self._operand(name).draw(inputs.generator()) for name in self._inputs}
        self._weights, traced = self._runner.ask(queries.block(self._subject, block, arrays, self._dtype), self._dtype)
        require(self._inputs.keys().isdisjoint(self._weights), "an input has the name of one of the block's weights")
        self._shapes |= {name: weight.type.shape for name, weight in self._weights.items()}
        return traced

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
        inferred = self._runner.ask(queries.inputs(self._subject, self._shapes, dtypes), self._dtype)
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
