"""Rates how much a defect can harm someone who uses MXNet with its default settings."""

from collections.abc import Sequence
from enum import StrEnum, auto

from sweep.defects.merge import Cause
from sweep.defects.table import CaseTable, Rows
from sweep.framework.modes import defaults as modes


class Harm(StrEnum):
    """The kinds of harm, with the worst first."""

    # The result is wrong under the default settings.
    SILENT = auto()
    # The call raises an error, crashes or hangs under the default settings.
    LOUD = auto()
    # The defect takes other settings.
    HIDDEN = auto()

    @property
    def rank(self) -> int:
        return list(Harm).index(self)


# These are MXNet's default settings. `grad_req` is that of every input.
DEFAULTS = {
    "backend": ("mkldnn", "gpu"),
    "dtype": ("float32",),
    "mode": modes.OF_MXNET,
    "phase": ("train", "inference"),
    "grad_req": ("write",),
}
# These mostly run the same kernels as the defaults do, so they stand in for those where a spec has not tried them.
_STAND_INS = {"backend": "native", "mode": modes.SECOND_FOR_GRAPHS}


def harm_of(table: CaseTable, causes: Sequence[Cause]) -> Harm:
    """Returns the worst harm of a defect's causes."""
    by_default = [cause for cause in causes if _under_defaults(table, cause.rows)]
    if not by_default:
        return Harm.HIDDEN
    return Harm.SILENT if any(cause.tensor for cause in by_default) else Harm.LOUD


def _under_defaults(table: CaseTable, rows: Rows) -> Rows:
    """Returns those of some failing cases that have the default settings."""
    for feature in (feature for feature in table.values if feature.column in DEFAULTS):
        usual = table.having(feature, frozenset({*DEFAULTS[feature.column], None}))
        if stand_in := _STAND_INS.get(feature.column):
            tried = table.of_specs(table.specs_in(usual & table.now.judged))
            usual |= table.with_value(feature, stand_in) & ~tried
        rows &= usual
    return rows
