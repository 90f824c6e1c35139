"""Conditions over cases, and their wording as SQL over the view `cases`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from sweep.store.reader import literal


class Feature(NamedTuple):
    """Something in which cases differ: a column, one key of a column that is a map, or a part of an input's shape."""

    column: str
    key: str | None = None
    # For `shapes`: the dimension whose size is meant, counted from 1; or 0 for the number of dimensions.
    dimension: int = 0

    @property
    def sql(self) -> str:
        text = self.column if self.key is None else f"{self.column}[{literal(self.key)}]"
        if self.column == "shapes":
            return f"({text}::INT[])[{self.dimension}]" if self.dimension else f"len({text}::INT[])"
        return text

    @property
    def of_point(self) -> bool:
        """Whether all the cases of a point have the same value."""
        return self.column in ("params", "shapes", "calls", "axes", "spec")

    @property
    def is_request(self) -> bool:
        return self.column == "grad_req"


# None stands for a case that lacks the feature: the request of a bias, where there is no bias.
Value = str | None
# A conjunction: each feature has one of its values.
Terms = dict[Feature, frozenset[Value]]


def to_sql(alternatives: Sequence[Terms], values: Mapping[Feature, Sequence[Value]]) -> str:
    """The condition that any of `alternatives` holds. `values` has each feature's values, and sets the order."""

    def conjunction(terms: Terms) -> list[str]:
        return [_term(feature, terms[feature], values[feature]) for feature in values if feature in terms]

    shared = {
        feature: chosen
        for feature, chosen in alternatives[0].items()
        if all(terms.get(feature) == chosen for terms in alternatives)
    }
    parts = conjunction(shared)
    rests = [conjunction(without(terms, shared)) for terms in alternatives]
    if all(rests):
        either = " OR ".join(rest[0] if len(rest) == 1 else f"({' AND '.join(rest)})" for rest in rests)
        parts.append(f"({either})" if parts else either)
    return " AND ".join(parts) or "TRUE"


def without(terms: Terms, features: Iterable[Feature | None]) -> Terms:
    dropped = set(features)
    return {feature: chosen for feature, chosen in terms.items() if feature not in dropped}


def _term(feature: Feature, chosen: frozenset[Value], values: Sequence[Value]) -> str:
    inside = [literal(value) for value in values if value is not None and value in chosen]
    outside = [literal(value) for value in values if value is not None and value not in chosen]
    if not inside:
        return f"{feature.sql} IS NULL"
    if len(inside) == 1:
        text = f"= {inside[0]}"
    elif not outside:
        # A spec that never asks for `null` finds the same defect as one that does, and so must word it the same.
        text = "!= 'null'" if feature.is_request and "null" not in chosen else "IS NOT NULL"
    elif len(outside) == 1 and (feature.is_request or len(inside) > 2):
        text = f"!= {outside[0]}"
    elif len(outside) < len(inside) - 1:
        text = f"NOT IN ({', '.join(outside)})"
    else:
        text = f"IN ({', '.join(inside)})"
    return f"({feature.sql} {text} OR {feature.sql} IS NULL)" if None in chosen else f"{feature.sql} {text}"
