"""Rates terms as explanations, so that a condition names a defect's cause and not an accident of the specs.

`condition` defines features and terms. `own` is the request of the gradient that fails, or None.
"""

from sweep.defects.condition import Feature, Value
from sweep.defects.table import TARGET, CaseTable
from sweep.framework.modes import MODES
from sweep.framework.modes.defaults import FOR_OPERATORS, PLAINEST
from sweep.operators import records
from sweep.operators.record import USUAL_DTYPES
from sweep.spec.values import canonical, meaning

# A spec has these settings without meaning anything by them.
_ORDINARY = {"calls": {"1"}, "dtype": {"float32"}, "phase": {"train", "inference"}, "mode": {*FOR_OPERATORS, PLAINEST}}


def is_unusual(feature: Feature, values: frozenset[Value]) -> bool:
    """Tells whether a term asks for what few uses have, such as a sparse input, a narrow dtype or a quantized graph."""
    if feature.column == "dtype":
        return values.isdisjoint(USUAL_DTYPES)
    if feature.column == "mode":
        return all(value in MODES and MODES[value].deployed for value in values)
    return feature.column == "usage" and None not in values


def cost_of(table: CaseTable, feature: Feature, values: frozenset[Value], own: Feature | None, varied: bool) -> int:
    """Rates how poor an explanation a term is: about 100 for a likely cause, and 200 or more for a last resort.

    `varied` tells whether a failing spec also tries other values of the feature. If none does, an ordinary value may
    be in the term only because that spec happens to use it. The spec's name then says more, and costs less.
    """
    if feature == own or is_unusual(feature, values):
        return 100
    if feature.column in TARGET:
        return 101 + TARGET.index(feature.column)
    listing = min(1 + len(values), 8)  # A longer list of values costs a little more.
    if feature.column == "spec":
        return listing + 230
    if feature.column == "axes":
        return listing + (220 if varied and None not in values else 400)
    if not varied:
        return listing + _cost_if_fixed(table, feature, values)
    if feature.is_request:
        # A parameter or the phase decides whether an input is there at all, and a term on that reads better.
        return 109 if None in values or values >= set(table.values[feature]) - {None} else 101
    if feature.column == "shapes":
        return listing + (110 if feature.dimension else 102)  # One size costs more than the number of dimensions.
    return listing + (104 if feature.column == "usage" else 100)


def _cost_if_fixed(table: CaseTable, feature: Feature, values: frozenset[Value]) -> int:
    """Rates a term on something that no failing spec varies. It is a likely cause only if a spec must ask for it."""
    if None in values:
        # The usual use is a true condition, where an absent parameter or input mostly stands for something else.
        return 110 if feature.column == "usage" else 300
    if feature.is_request:
        return 300 if "write" in values else 105
    if feature.column == "shapes":
        return 115 if values == {"0"} else 300
    if feature.column == "params":
        own = [records()[op] for op in table.operators if op in records()]
        defaults = (vars(one.with_defaults(dict.fromkeys(one.required))) for one in own)
        if any(canonical(usual[feature.key]) in values for usual in defaults if feature.key in usual):
            return 300
        if all(isinstance(meaning(value), str | bool) for value in values):
            return 110
        # Every use has to give a size such as `num_hidden`, so its value says nothing.
        return 300 if any(feature.key in one.required for one in own) else 210
    return 300 if values & _ORDINARY.get(feature.column, set()) else 105
