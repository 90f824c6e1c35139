"""A subject as the probe takes it, in the names that the build at hand knows."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

from sweep.operators import records
from sweep.runner.bench import Bench, Failure
from sweep.spec.model import Node, Subject


class Unrunnable(Exception):
    """Every case of the point, in this dtype, ends this way before it starts."""

    def __init__(self, failure: Failure) -> None:
        self.failure = failure


def payload_of(subject: Subject, bench: Bench | None) -> dict[str, Any]:
    used = reaching(subject.nodes, subject.outputs)
    inputs = [item for item in subject.inputs if subject.block or item.name in used]
    left_out = [item.name for item in inputs if item.shape is None and item.values is None]
    counts = {node.name: records()[node.op].outputs for node in subject.nodes if node.op in records()}

    def shown(name: str, index: int | None) -> Sequence[int | None]:
        count = counts.get(name)
        return range(count) if count and index is None else [index]

    return {
        "arguments": [item.name for item in inputs if item.name not in left_out],
        "parameters": left_out,
        "nodes": [_for_build(node, bench) for node in subject.nodes if node.name in used],
        "outputs": [(name, i) for name, index in subject.outputs for i in shown(name, index)],
        "block": subject.block and vars(subject.block),
    }


def reaching(nodes: Sequence[Node], outputs: Iterable[tuple[str, Any]]) -> set[str]:
    """The nodes and inputs that the outputs depend on. No other has a gradient."""
    used = {name for name, _ in outputs}
    for node in reversed(nodes):
        if node.name in used:
            used.update(name for name, _ in node.inputs)
    return used


def _for_build(node: Node, bench: Bench | None) -> dict[str, Any]:
    record = records().get(node.op)
    op, params = node.op, dict(node.params)
    counter = "num_args" if record and record.variadic else ""
    if bench:
        found = bench.operator((node.op, *(record.aliases if record else ())))
        if found is None:
            raise Unrunnable(Failure("unsupported", f"this build has no operator {node.op}"))
        op, entry = found
        counter = entry["variadic"]
        for name, value in params.items():
            text = entry["params"].get(name)
            if text is None and name != counter:
                raise Unrunnable(Failure("unsupported", f"this build's {node.op} has no parameter {name}"))
            if text and text.startswith("{") and str(value) not in re.findall(r"[\w.-]+", text[: text.index("}")]):
                raise Unrunnable(Failure("unsupported", f"this build's {node.op} has no {name} {value!r}"))
    if counter:
        params.setdefault(counter, len(node.inputs))
    return {"name": node.name, "op": op, "inputs": node.inputs, "params": params}
