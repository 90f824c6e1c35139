"""Counts the cases for a report's matrix, heat maps and plot. The output grows with the specs, not with the rows."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np

from sweep.model.case import Target
from sweep.model.words import DEFECT_STATUSES, JUDGED_STATUSES
from sweep.spec.values import spelling
from sweep.store.reader import IS_DEFECT, Results, literals

# The plot's bins are half decades of error over bound. The outer two take all that lies beyond them.
LOWEST_BIN, HIGHEST_BIN = -9, 13
_MOST_INPUTS, _MOST_VALUES = 5, 24
_COUNTED = f"status IN ({literals(JUDGED_STATUSES)})"
_Key = TypeVar("_Key", int, str, tuple[str, ...])


@dataclass
class MatrixRow:
    """Holds one operator's row in the report's table of operators against targets."""

    op: str
    # The specs that have failures come first.
    specs: list[str]
    # Each cell counts one target's cases by status.
    cells: list[Counter[str]]

    @property
    def failing(self) -> int:
        return sum(map(failing, self.cells))


def failing(statuses: Mapping[str, int]) -> int:
    return sum(statuses.get(status, 0) for status in DEFECT_STATUSES)


def matrix(results: Results) -> list[MatrixRow]:
    """Returns a row for each operator, with the failing ones first. It reads `defects.groups`' `case_groups`."""
    rows: dict[str, MatrixRow] = {}
    query = "SELECT op, spec, build, backend, pool, status, sum(cases) FROM case_groups GROUP BY ALL"
    for op, spec, *at, status, cases in results.db.sql(f"FROM ({query}) ORDER BY NOT {IS_DEFECT}, spec").fetchall():
        row = rows.setdefault(op, MatrixRow(op, [], [Counter() for _ in results.targets]))
        row.cells[results.targets.index(Target(*at))][status] += cases
        if spec not in row.specs:
            row.specs.append(spec)
    return sorted(rows.values(), key=lambda row: (not row.failing, row.op.lower().lstrip("_"), row.op))


@dataclass
class _Split(Generic[_Key]):
    """Counts one spec's judged and failing cases by target and by some key, such as the value of an axis."""

    # `counts[key][target's number]` is [judged cases, failing cases].
    counts: dict[_Key, dict[int, list[int]]] = field(default_factory=dict)

    def add(self, key: _Key, target: int, judged: int, wrong: int) -> None:
        pair = self.counts.setdefault(key, {}).setdefault(target, [0, 0])
        pair[0] += judged
        pair[1] += wrong

    def failing(self, key: _Key) -> int:
        return sum(wrong for _, wrong in self.counts[key].values())


class Figures:
    """Gathers the data from which `page.js` draws. It reads the table `case_groups`."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._places = {target: place for place, target in enumerate(results.targets)}
        # Most targets have the same counts, so each distinct vector of counts is stored once, and given a number.
        self._vectors: dict[tuple[int, ...], int] = {}

    def data(self) -> dict[str, object]:
        """Returns each spec's counts by request, by axis value and by size of error, ready to be written as JSON."""
        requests, axes = self._by_requests(), self._by_axis()
        errors, nearest = self._by_error()
        wrong: dict[str, list[int]] = defaultdict(lambda: [0] * len(self._places))
        for spec, target, _, cases, _ in self._counts("op"):
            wrong[spec][target] += cases
        query = "SELECT spec, list(DISTINCT op ORDER BY op) FROM case_groups GROUP BY spec"
        specs = [
            {
                "name": spec,
                "ops": ops,
                "failing": wrong[spec],
                "requests": requests.get(spec),
                "axes": [self._packed_axis(name, split) for name, split in axes[spec].items() if len(split.counts) > 1],
                "errors": self._packed(errors[spec], sorted(errors[spec].counts)),
                "nearest": nearest[spec],
            }
            for spec, ops in self._results.db.sql(f"{query} ORDER BY spec").fetchall()
        ]
        return {"specs": specs, "vectors": list(self._vectors), "bins": [LOWEST_BIN, HIGHEST_BIN]}

    def _packed(self, split: _Split[_Key], keys: Sequence[_Key]) -> dict[str, object]:
        """Gives each target the number of a vector that holds each key's judged and failing cases in turn."""
        vectors = (
            tuple(count for key in keys for count in split.counts[key].get(target, (0, 0)))
            for target in self._places.values()
        )
        return {"keys": keys, "counts": [self._vectors.setdefault(vector, len(self._vectors)) for vector in vectors]}

    def _counts(self, key: str) -> list[tuple[Any, ...]]:
        """Returns tuples of (spec, target's number, judged cases, failing cases, the column `key`)."""
        query = f"""
            SELECT spec, build, backend, pool, coalesce(sum(cases) FILTER ({_COUNTED}), 0),
                coalesce(sum(cases) FILTER ({IS_DEFECT}), 0), {key}
            FROM case_groups GROUP BY spec, build, backend, pool, {key} ORDER BY {key}, spec
        """
        return [(row[0], self._places[Target(*row[1:4])], *row[4:]) for row in self._results.db.sql(query).fetchall()]

    def _by_requests(self) -> dict[str, dict[str, object]]:
        """Returns each spec's heat map, which counts its cases by the requests of its first few inputs."""
        rows = self._counts("grad_req")
        inputs: dict[str, dict[str, None]] = defaultdict(dict)
        for spec, *_, requests in sorted(rows, key=lambda row: -len(row[-1] or ())):
            inputs[spec] |= dict.fromkeys(requests or ())
        splits: dict[str, _Split[tuple[str, ...]]] = defaultdict(_Split)
        for spec, target, judged, wrong, requests in rows:
            if requests:
                key = tuple(requests.get(name, "") for name in list(inputs[spec])[:_MOST_INPUTS])
                splits[spec].add(key, target, judged, wrong)
        return {
            spec: {"inputs": list(inputs[spec]), **self._packed(split, sorted(split.counts))}
            for spec, split in splits.items()
        }

    def _by_axis(self) -> dict[str, dict[tuple[str, bool], _Split[str]]]:
        """Counts each spec's cases by the values of each axis, and by mode, phase and dtype.

        The flag in a key is true for an axis, which may itself be named `mode`. An axis's value is worked out from the
        point's index, which spares reading the widest column.
        """
        query = f"""
            SELECT run, spec, build, backend, pool, {_COUNTED}, {IS_DEFECT}, flatten(list(points))
            FROM case_groups GROUP BY ALL
        """
        table = self._results.db.sql(query).to_arrow_table()
        tallies = defaultdict(list)
        for run, spec, *at, judged, wrong, points in zip(*table.columns, strict=True):
            place = self._places[Target(*(part.as_py() for part in at))]
            indices, cases = np.unique(points.values.to_numpy(), return_counts=True)
            tallies[run.as_py(), spec.as_py()].append((place, judged.as_py(), wrong.as_py(), indices, cases))
        found: dict[str, dict[tuple[str, bool], _Split[str]]] = defaultdict(lambda: defaultdict(_Split[str]))
        for folder in self._results.runs:
            for entry in folder.manifest.specs:
                product = entry.source.spec.product
                for name, choices in product.axes.items():
                    counts = []
                    for place, judged, wrong, indices, cases in tallies[folder.name, entry.name]:
                        # At point number p, an axis has its value number `p // stride % size`.
                        totals = np.bincount(indices // product.strides[name] % len(choices), cases).astype(int)
                        counts += [
                            (position, place, total if judged else 0, total if wrong else 0)
                            for position, total in enumerate(totals.tolist())
                            if total
                        ]
                    for position, *numbers in sorted(counts):
                        found[entry.name][name, True].add(spelling(choices[position]), *numbers)
        for column in ("mode", "phase", "dtype"):
            for spec, target, judged, wrong, value in self._counts(column):
                found[spec][column, False].add(value, target, judged, wrong)
        return found

    def _packed_axis(self, name: tuple[str, bool], split: _Split[str]) -> dict[str, object]:
        """Packs the counts of an axis, and keeps only the values that have the most failures."""
        worst = set(sorted(split.counts, key=split.failing, reverse=True)[:_MOST_VALUES])
        keys = [key for key in split.counts if key in worst]
        packed = self._packed(split, keys) | {"keys": [key[:80] for key in keys]}
        return {"name": name[0], "values": len(split.counts), **packed}

    def _by_error(self) -> tuple[dict[str, _Split[int]], dict[str, list[float]]]:
        """Counts each spec's cases by bin of error over bound, and finds its largest passing ratio on each target."""
        # An error of exactly the bound passes, so bins are closed at the top.
        bin_of = "ceil(2 * log10(least(greatest(error_ratio, 1e-30), 1e30)))::INTEGER"
        query = f"""
            SELECT spec, build, backend, pool, least(greatest({bin_of} - 1, {LOWEST_BIN}), {HIGHEST_BIN}) AS bin,
                count(*), count(*) FILTER ({IS_DEFECT}), max(error_ratio) FILTER (status = 'pass')
            FROM {self._results.view} WHERE error_ratio IS NOT NULL AND {_COUNTED}
            GROUP BY spec, build, backend, pool, bin
        """
        splits: dict[str, _Split[int]] = defaultdict(_Split)
        nearest: dict[str, list[float]] = defaultdict(lambda: [0.0] * len(self._places))
        for spec, *at, number, judged, wrong, largest in self._results.db.sql(query).fetchall():
            place = self._places[Target(*at)]
            splits[spec].add(number, place, judged, wrong)
            nearest[spec][place] = max(nearest[spec][place], float(f"{min(largest or 0, 1):.2g}"))
        return splits, nearest
