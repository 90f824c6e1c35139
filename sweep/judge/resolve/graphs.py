"""Resolves an operator, or a graph that a spec writes out."""

from sweep.framework import queries
from sweep.judge.resolve.resolution import Resolution
from sweep.model.words import DType
from sweep.operators.record import require
from sweep.oracles.fixture import ResolvedSubject


def resolve_graph(work: Resolution) -> ResolvedSubject:
    """Follows the records, and asks the build only for the shapes that they cannot tell."""
    graph = work.point.subject
    recorded = work.recorded(graph.nodes)
    work.require_backend(recorded)
    work.follow(recorded)
    # A function of `mx.np` may have no symbol to ask about, and needs none if every shape is written.
    lacks_record = len(recorded) < len(graph.nodes) and not work.subject.numpy
    if lacks_record or work.inputs.keys() - work.walk.shapes.keys():
        _infer_on_build(work)
        work.follow(recorded)
    return work.finish(graph, work.with_formulas(graph.nodes, recorded))


def _infer_on_build(work: Resolution) -> None:
    dtypes = {work.subject.arguments[0]: work.dtype} | work.dtypes if work.inputs else {}
    if DType.BFLOAT16 in dtypes.values():
        # NumPy has no name for bfloat16, so the records alone say which inputs have it.
        dtypes = {}
    inferred = work.ask_for_shapes(queries.inputs(work.subject, work.walk.shapes, dtypes))
    shapes = work.walk.shapes = inferred.shapes | work.walk.shapes
    if dtypes:
        work.dtypes = inferred.dtypes | work.dtypes
    left_out = [name for name, item in work.inputs.items() if item.shape is None]
    missing = ", ".join(name for name in left_out if min(shapes.get(name, [0]), default=1) <= 0)
    require(not missing, f"the shape of {missing} does not follow from the others; write it in the spec")
