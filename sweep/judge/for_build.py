"""Gives a subject's operators the names and the parameters that one build knows them by."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from sweep.framework import queries
from sweep.framework.queries import OperatorInfo
from sweep.framework.releases import RENAMED
from sweep.framework.subjects import as_called
from sweep.judge.runner import Runner
from sweep.model.program import CannotRun, NoResult
from sweep.model.subject import (
    GraphNode,
    Subject,
    is_function,
)
from sweep.model.words import Backend, Mode, Reason
from sweep.operators import records
from sweep.operators.record import Trait

# Finds an operator in the build's registry.
FindOperator = Callable[[str], OperatorInfo | None]
_IMPERATIVE = (Mode.IMPERATIVE,)
_WITHOUT_SYMBOLS = (Mode.IMPERATIVE, Mode.HYBRID, Mode.STATIC_ALLOC, Mode.STATIC_SHAPE, Mode.EXPORTED)


def _absent(message: str) -> CannotRun:
    return CannotRun(NoResult.because(Reason.ABSENT, message))


def for_build(subject: Subject, runner: Runner, find: FindOperator | None) -> Subject:
    """Raises CannotRun if the build lacks an operator, a function, a parameter or a parameter's value."""
    counts = {node.name: records()[node.op].outputs for node in subject.nodes if node.op in records()}

    def shown(name: str, index: int | None) -> Sequence[int | None]:
        count = counts.get(name)
        return range(count) if count and index is None else [index]

    outputs = tuple((name, each) for name, index in subject.outputs for each in shown(name, index))
    nodes = tuple(
        _function_for_build(node, runner, bool(subject.out))
        if is_function(node.op)
        else node_for_build(node, runner, find)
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
        raise _absent(f"this build has no function {node.op}")
    record = records().get(node.op)
    by_position = (*record.by_position, *record.all_inputs) if record else ()
    for name in () if takes_more else (*node.params, *["out"] * with_out):
        if name not in (*parameters, *by_position) and RENAMED.get(name) not in parameters:
            raise _absent(f"this build's {node.op} has no parameter {name}")
    if record and record.has(Trait.IMPERATIVE):
        return replace(node, modes=_IMPERATIVE)
    # MXNet 2 hybridizes a block by running it.
    return replace(node, modes=None if symbolic else _WITHOUT_SYMBOLS if runner.is_mxnet_2 else _IMPERATIVE)


def node_for_build(node: GraphNode, runner: Runner, find: FindOperator | None) -> GraphNode:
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
            raise _absent(f"this build has no operator {node.op}")
        counter = entry.counter
        for name, value in node.params.items():
            text = entry.params.get(name)
            if text is None and name != counter and name not in runner.ask(queries.parameters_read(op)):
                raise _absent(f"this build's {node.op} has no parameter {name}")
            if text and text.startswith("{") and str(value) not in re.findall(r"[\w.-]+", text[: text.index("}")]):
                raise _absent(f"this build's {node.op} has no {name} {value!r}")
        node = replace(node, op=op, hidden_state=len(node.inputs) > len(entry.inputs) and not entry.takes_list)
    return replace(node, params={counter: len(node.inputs), **node.params}) if counter else node
