"""What the judge asks a build about a block, and what it makes of a build that cannot answer."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from sweep.framework import queries
from sweep.framework.queries import BlockInfo, Weight
from sweep.judge.refusals import as_stated_limit
from sweep.judge.runner import QueryFailed, Runner
from sweep.model.case import Point
from sweep.model.program import CannotRun, NoResult
from sweep.model.subject import Block, BlockKind, Subject
from sweep.model.tensor import Shape, TensorType, Values
from sweep.model.words import DType, Mode, Phase, Reason, Status, Unchecked
from sweep.operators.blocks.net import DocumentedWeight
from sweep.operators.blocks.use import unroll_options
from sweep.operators.record import require
from sweep.oracles.fixture import Fixture, ResolvedSubject
from sweep.oracles.inputs import cast


def require_present(subject: Subject, block: Block, runner: Runner) -> None:
    """Ends the cases as unsupported if the build lacks the block, a parameter or an input. Nothing is made yet."""
    if block.source is None and (lack := runner.ask(queries.block_lacks(block, subject.arguments))):
        raise CannotRun(NoResult.because(Reason.ABSENT, lack))


def with_kind(subject: Subject, block: Block, shape: Shape, dtype: DType, runner: Runner) -> Block:
    """Has the build make a block that has no record, and say how it is called."""
    try:
        kind = runner.ask(queries.block_kind(block, shape, dtype, subject.extensions))
    except QueryFailed as failed:
        if block.source is None:
            raise
        ended = NoResult.raised_by(Unchecked.BLOCK_FAILED, failed.no_result.message, failed.no_result.traceback)
        raise QueryFailed(ended, failed.call) from None
    if unroll_options(block) is not None:
        require(kind in (BlockKind.CELL_STEP, BlockKind.CELL_SEQUENCE), "only a cell is unrolled")
        require(len(shape) > 1, "a sequence needs an axis for the batch and one for the time")
        kind = BlockKind.CELL_SEQUENCE
    return replace(block, kind=kind)


def call_once(
    subject: Subject,
    arrays: Mapping[str, Values],
    dtype: DType,
    runner: Runner,
    documented: Mapping[str, DocumentedWeight] | None = None,
) -> BlockInfo:
    """Gives the block's weights and its trace. Weights that are not as `documented` are an error of the build's."""
    assert subject.block
    try:
        found = runner.ask(queries.block(subject, subject.block, arrays, dtype, documented), dtype)
    except QueryFailed as failed:
        kind, _, message = failed.no_result.message.partition(": ")
        if kind != queries.WRONG_WEIGHTS:
            raise
        raise QueryFailed(NoResult(Status.ERROR, message), failed.call) from None
    require(found.weights.keys().isdisjoint(arrays), "an input has the name of one of the block's weights")
    return found


def after_failure(point: Point, resolved: ResolvedSubject, ended: NoResult, runner: Runner) -> NoResult:
    """Decides whether a block that failed on a use which its record accepts has met a limit of the build.

    One of its operators' records has to state the limit. And if those operators run when they are called as the record
    says, the block has met the limit only by calling them wrongly.
    """
    stated = as_stated_limit(ended, resolved.subject, resolved)
    if stated.reason == Reason.DECLARED_LIMIT and resolved.node_by_node:
        fixture = Fixture(point, resolved, Phase.INFERENCE, runner.settings.seed)
        calls = fixture.calls()[:1]
        (seen,) = runner.run([fixture.invocation(Mode.IMPERATIVE, calls, {}, {}, None, subject=resolved.node_by_node)])
        stated = stated if seen.no_result else ended
    return stated._replace(reads_as_limit=False)


def as_weight(documented: DocumentedWeight) -> Weight:
    tensor = TensorType(documented.shape, DType(documented.dtype))
    if documented.learned:
        return Weight(tensor, None)
    return Weight(tensor, cast(np.full(tensor.shape, documented.initial), tensor.dtype))
