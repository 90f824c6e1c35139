"""The sizes that `sweep plan` shows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sweep.spec.expand import Spec


def sizes(specs: Sequence[Spec]) -> list[dict[str, Any]]:
    """For each spec, its full size, and its size as a covering array if it has a strength."""
    rows = []
    for spec in specs:
        row = dict(zip(("spec", "points", "cases"), (spec.name, *spec.full_count()), strict=True))
        if spec.strength is not None:
            row["covering_points"], row["covering_cases"] = spec.count()
        rows.append(row)
    return rows


def total(rows: Sequence[dict[str, Any]]) -> dict[str, Any]:
    return {key: "total" if key == "spec" else sum(row[key] for row in rows) for key in rows[0]}
