"""Finds the unjudged cases that keep the gate from passing. A broken build may be why they were not judged.

A set of cases has the type `Rows`, which is an integer with one bit for each case of a `CaseTable`.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sweep.defects.condition import Feature
from sweep.defects.table import REASON, STATUS, CaseTable, Rows
from sweep.model.words import Reason, Status
from sweep.spec.source import GraphBatch
from sweep.text import count

_OLD_STATUS, _OLD_REASON = Feature("old_status"), Feature("old_reason")


class Unjudged(NamedTuple):
    """Counts the unjudged cases of one spec and operator that have one reason, and that nothing accepts."""

    op: str
    spec: str
    # The reason is None in a folder whose format is too old to store it.
    reason: str | None
    backends: Sequence[str]
    cases: int


def in_need_of_acceptance(table: CaseTable) -> Rows:
    """Returns the inconclusive cases that only an entry of the known-defects file can let pass.

    That leaves out generated graphs, and cases that are inconclusive in the baseline for the same reason. Unchecked
    cases are left out too, since they make the results incomplete in any event.
    """
    rows = table.with_value(STATUS, Status.INCONCLUSIVE) & ~table.with_value(REASON, Reason.UNCHECKED)
    rows &= ~table.of_specs(spec.name for spec in table.specs if isinstance(spec, GraphBatch))
    before = table.with_value(_OLD_STATUS, Status.INCONCLUSIVE)
    for reason in table.values_in(REASON, rows):
        # An old folder stores no reason, which then counts as the same as any.
        same = table.having(_OLD_REASON, frozenset({reason, None})) if reason else table.all
        rows &= ~(before & same & table.with_value(REASON, reason))
    return rows


def lost_cases(table: CaseTable) -> Rows:
    """Returns the cases that pass in the baseline, and are now unsupported or inconclusive."""
    return table.old.passed & ~table.now.judged


def by_spec_and_reason(table: CaseTable, rows: Rows) -> list[Unjudged]:
    """Counts these unjudged cases for each spec and reason."""
    found = []
    for spec in table.specs_in(rows):
        for reason in sorted(table.values_in(REASON, rows & table.of_specs([spec])), key=str):
            cases = rows & table.of_specs([spec]) & table.with_value(REASON, reason)
            backends = sorted(map(str, table.values_in(Feature("backend"), cases)))
            found.append(Unjudged(table.op, spec, reason, backends, cases.bit_count()))
    return found


def as_gaps(undecided: Sequence[Unjudged]) -> list[str]:
    """Returns a sentence for each spec and reason, which says what to do about its cases."""
    cases: Counter[tuple[str, str | None]] = Counter()
    for item in undecided:
        cases[item.spec, item.reason] += item.cases
    sentences = []
    for (spec, reason), number in cases.items():
        if reason:
            remedy = f"accept them with a known entry that has `inconclusive: {reason}`"
        else:
            remedy = "run the sweep again, since this folder is too old to give their reason"
        found = f"The spec '{spec}' has {count(number, 'inconclusive case')}"
        sentences.append(f"{found}. Remove the cause that the column `message` gives, or {remedy}.")
    return sentences
