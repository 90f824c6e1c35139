"""Which cases a flaky crash may as well have struck.

A write to freed memory kills its process only now and then, so which cases it strikes is luck. These rules let one
flaky crash stand for another. They never excuse a case that crashes every time, nor one that fails in any other way.
"""

from collections.abc import Sequence

from sweep.defects.condition import Feature
from sweep.defects.table import SETTINGS, TARGET, CaseTable, Outcomes, Rows
from sweep.model.signature import Failure
from sweep.model.words import Symptom

CRASH = Failure(None, Symptom.CRASH)


def flaky_crashes(outcomes: Outcomes) -> Rows:
    return outcomes.failures.get(CRASH, 0) & outcomes.flaky


def in_any_shape(table: CaseTable, rows: Rows) -> Rows:
    """The cases that have the parameters, the requests, the settings and the target of one of these."""
    features = [f for f in table.features if f.column in ("params", "grad_req", *SETTINGS, *TARGET)]
    return _alike(table, rows, features)


def with_later_crashes(table: CaseTable, failure: Failure, accepted: Rows) -> Rows:
    """Adds, to the cases in which a failure is accepted, the flaky crashes beside an accepted one.

    Those are the others of its spec and target. The damage may show only in a later case, whatever that one's request.
    """
    flaky = flaky_crashes(table.now) if failure == CRASH else 0
    return accepted | (flaky & _alike(table, accepted & flaky, [Feature(name) for name in ("spec", *TARGET)]))


def _alike(table: CaseTable, rows: Rows, features: Sequence[Feature]) -> Rows:
    found = 0
    while left := rows & ~found:
        found |= table.meeting({f: frozenset({table.value_at(f, left.bit_length() - 1)}) for f in features})
    return found
