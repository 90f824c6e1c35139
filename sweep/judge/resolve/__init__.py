"""Resolves a subject: makes what a spec says concrete for one dtype on one build.

A spec may leave out an input, a shape or a range of values, and a build may know an operator by another name. Resolving
fills all that in, and lowers the subject to a graph of records wherever the records cover it. This module does so
for an operator or a graph, `models.py` for a model, and `blocks.py` for a block. All three work on a `Resolution`.
"""

from dataclasses import replace

from sweep.judge.resolve.blocks import resolve_block
from sweep.judge.resolve.models import resolve_model
from sweep.judge.resolve.names import FindOperator as FindOperator
from sweep.judge.resolve.names import for_build
from sweep.judge.resolve.resolution import Resolution
from sweep.judge.runner import Runner
from sweep.model.case import Point
from sweep.model.program import CannotRun
from sweep.model.subject import BlockKind
from sweep.model.words import DType, Reason
from sweep.operators.record import Invalid, require
from sweep.oracles.fixture import ResolvedSubject


def resolve(point: Point, dtype: DType, runner: Runner, find: FindOperator | None) -> ResolvedSubject:
    """Resolves the subject of each of the point's calls. Raises CannotRun if its cases cannot run on this build.

    `find` looks an operator up in the build. Without it, the build is taken to know each operator as its record does.
    """
    try:
        each_call = (replace(point, subject=subject) for subject in (point.subject, *point.later_subjects))
        first, *later = (_resolve_call(at, dtype, runner, find) for at in each_call)
        for resolved in later:
            _require_same_object(first, resolved)
        return replace(first, later_operands=[resolved.operands for resolved in later])
    except Invalid as invalid:
        raise CannotRun.because(Reason.INVALID_USE, f"not a valid use: {invalid}") from None


def _resolve_call(point: Point, dtype: DType, runner: Runner, find: FindOperator | None) -> ResolvedSubject:
    work = Resolution(point, dtype, runner, for_build(point.subject, runner, find))
    if point.subject.block:
        return resolve_block(work, find)
    return resolve_model(work, point.subject.model) if point.subject.model else _resolve_graph(work)


def _resolve_graph(work: Resolution) -> ResolvedSubject:
    """Follows the records, and asks the build only for the shapes that they cannot tell."""
    graph = work.point.subject
    recorded = work.recorded(graph.nodes)
    work.require_backend(recorded)
    work.follow(recorded)
    # A function of `mx.np` may have no symbol to ask about, and needs none if every shape is written.
    lacks_record = len(recorded) < len(graph.nodes) and not work.subject.numpy
    if lacks_record or work.inputs.keys() - work.walk.shapes.keys():
        work.infer_on_build(work.subject.arguments[:1])
        work.follow(recorded)
    return work.finish(graph, work.with_formulas(graph.nodes, recorded))


def _require_same_object(first: ResolvedSubject, later: ResolvedSubject) -> None:
    """Raises Invalid unless one executor or block can serve both calls."""
    block = first.subject.block
    require(not block or block.kind in (BlockKind.PLAIN, BlockKind.LAYER), "a cell is unrolled for one shape")
    for name in first.operands.keys() - first.subject.arguments:
        same = name in later.operands and later.operands[name].type == first.operands[name].type
        require(same, f"the shape of {name} changes between calls, which only that of a written input may")
