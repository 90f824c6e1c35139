"""Decides whether an error that reads like a limit, such as "not supported", really is one.

The message cannot show that, since a broken build may say the same. So where the records accept a use, one of them
has to state the limit. Only a subject without a record is taken at the build's word, and even then not for an exception
of Python's own, such as `TypeError: unsupported operand type(s)`.

A refusal of something that no record promises, such as a dtype outside `Record.input_dtypes`, arrives here as
`unsupported` already. See `framework/error_texts.py`.
"""

import re

from sweep.framework.error_texts import OUT_OF_MEMORY, WANTS_INTEGERS
from sweep.model.program import NoResult
from sweep.model.subject import Subject
from sweep.model.words import Reason, Status
from sweep.operators import records
from sweep.operators.limits import NO_BACKWARD
from sweep.operators.record import Record, Trait
from sweep.oracles.fixture import ResolvedSubject


def as_stated_limit(ended: NoResult, subject: Subject, resolved: ResolvedSubject | None = None) -> NoResult:
    """Turns an error into `unsupported` if it is a limit of the build, or `inconclusive` if memory ran out.

    Anything else is returned unchanged. `resolved` is None if the case ended before its subject was resolved.
    """
    found = _records_of(subject, resolved)
    # Running out of memory is excused only if some node has no record, so that no reference was computed. A reference
    # needs more memory than the build should, so where one has fitted, the error stays a defect.
    if None in found and ended.status == Status.ERROR and OUT_OF_MEMORY.search(ended.message):
        return NoResult.because(Reason.MEMORY, f"the node has too little memory for it: {ended.message}")
    if (
        ended.status == Status.ERROR
        and resolved
        and _has_float_indices(resolved)
        and WANTS_INTEGERS.search(ended.message)
    ):
        return NoResult.because(Reason.DECLARED_LIMIT, ended.message, ended.traceback)
    if not ended.reads_as_limit:
        return ended
    stated = any(re.search(limit, ended.message) for one in found if one for limit in _limits(one))
    if stated or (None in found and not ended.of_python):
        return NoResult.because(Reason.DECLARED_LIMIT, ended.message, ended.traceback)
    return ended


def _has_float_indices(resolved: ResolvedSubject) -> bool:
    """Tells whether the case gives indices or lengths as floats. A build may refuse that, since they are whole numbers.

    The shipped specs give such inputs as integers too, so an operator that does refuse floats is still checked.
    """
    operands = resolved.operands.values()
    return any(item.domain.integers and item.type.dtype.is_float and not item.request for item in operands)


def _records_of(subject: Subject, resolved: ResolvedSubject | None) -> list[Record | None]:
    """Lists the record of each operator in the subject, with None for an operator whose use no record describes."""
    if resolved:
        found: list[Record | None] = [node.record for node in resolved.recorded]
        return found if resolved.graph else [*found, None]
    found = [records().get(node.op) for node in subject.nodes]
    covered = (
        record if record and record.parameters.issuperset(node.params) else None
        for node, record in zip(subject.nodes, found, strict=True)
    )
    return list(covered) or [None]


def _limits(record: Record) -> tuple[str, ...]:
    """Lists the patterns of an operator's limits. An operator without a gradient may always refuse a backward."""
    return (*record.limits, NO_BACKWARD) if record.has(Trait.NO_GRADIENT) else record.limits
