"""Brings out the draws that a subject hides, so that a graph or a block with a Dropout in it keeps its reference.

The build is seeded, so the subject is run once as it is, and once with each random step's result as a further output.
If the outputs that both runs have are the same, so were their draws.
"""

from __future__ import annotations

from collections.abc import Sequence

from sweep.check.bounds import largest
from sweep.check.draw import Values
from sweep.runner.bench import Bench, Order
from sweep.runner.layout import Layout


def hidden_draws(layout: Layout, forward: Order, bench: Bench) -> list[dict[str, Values]] | None:
    """For each call of `forward`, the first result of each random step. None if they cannot be told."""
    names = [step.name for step in layout.steps if step.is_random(forward.phase == "train")]
    payload = layout.traced or layout.payload
    opened = payload | {"outputs": [*payload["outputs"], *((name, 0) for name in names)]}
    (closed_run,) = bench.run(layout.payload, [forward])
    (opened_run,) = bench.run(opened, [forward._replace(mode="imperative") if layout.traced else forward])
    if closed_run.failure or opened_run.failure:
        return None
    draws = []
    for closed, shown in zip(closed_run.calls, opened_run.calls, strict=True):
        if not _same(closed.outputs, shown.outputs[: -len(names)], layout):
            return None
        results = shown.outputs[-len(names) :]
        draws.append({name: values.astype(float) for name, values in zip(names, results, strict=True)})
    return draws


def _same(ones: Sequence[Values], others: Sequence[Values], layout: Layout) -> bool:
    return [one.shape for one in ones] == [other.shape for other in others] and all(
        largest(one.astype(float) - other) <= layout.precision.floor(largest(one))
        for one, other in zip(ones, others, strict=True)
    )
