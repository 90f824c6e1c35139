"""Settles a deep model whose gradients are wrong by its stepwise oracle, and yet within the whole reference's bounds.

A deep network magnifies the rounding of its forward, so the whole reference may allow a gradient a thousand times the
error that the stepwise oracle allows (see `oracles/stepwise.py`). A real defect can hide in that gap. But the stepwise
oracle is no proof alone, since it assumes that the case rounded its forward just as the run that gave the anchors did.
So the case is wrong only if a few of its nodes are also wrong when they are run as a small graph of their own.
"""

from collections.abc import Sequence
from functools import partial

from sweep.graph.reduce import Reducer, drop_nodes
from sweep.judge.attempt import Assessment, Attempt
from sweep.judge.bench import Bench, assess
from sweep.judge.compare import compare_calls
from sweep.judge.locate import judge_part
from sweep.model.tensor import gradient_name
from sweep.model.words import Status
from sweep.operators.node import RecordGraph
from sweep.oracles.reference import Anchoring

# A part has this many nodes, which is too few to magnify rounding much. It shares half of them with the next part.
_PART_NODES = 8


def settle_suspicion(bench: Bench, attempt: Attempt) -> None:
    """Makes the attempt a `mismatch` if the stepwise oracle finds a gradient wrong, and a small part bears that out."""
    plan, harness = attempt.plan, attempt.plan.harness
    graph, excused = harness.fixture.resolved.graph, attempt.verdict.status in (Status.PASS, Status.INCONCLUSIVE)
    if not (excused and graph and attempt.found.compared and harness.fixture.has_backward):
        return
    if attempt.found.anchoring == Anchoring.STEPWISE or not harness.choice.anchored(plan.case.mode, Anchoring.STEPWISE):
        return
    stepwise = compare_calls(plan, attempt.seen, bench.comparer, Anchoring.STEPWISE)
    reducer = Reducer[Sequence[str]]((), stepwise.verdict, partial(judge_part, bench, plan))
    if not (parts := _suspected_parts(graph, stepwise)):
        return
    if not any(map(reducer.attempt, bench.failing_parts)):
        if not any(map(reducer.attempt, parts)):
            return
        drop_nodes(reducer)
        bench.failing_parts.append(reducer.best)
    harness.wrong_in_a_part.add(plan.case.id)
    attempt.found = assess(plan, attempt.seen, bench.comparer).found


def _suspected_parts(graph: RecordGraph, stepwise: Assessment) -> list[list[str]]:
    """Lists the parts in which the fault may lie, the likeliest first. There are none if no gradient is wrong.

    A wrong backward spoils the gradients of the inputs before it. So the fault lies at or after the last node that
    reads an input whose gradient is wrong.
    """
    wrong, names = {item.result.name for item in stepwise.wrong}, [node.name for node in graph.nodes]
    readers = [at for at, node in enumerate(graph.nodes) if any(gradient_name(x) in wrong for x, _ in node.inputs)]
    starts = range(max(readers, default=len(names)), len(names), _PART_NODES // 2)
    return [names[start : start + _PART_NODES] for start in starts]
