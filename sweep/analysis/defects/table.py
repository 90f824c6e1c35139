"""One spec's cases in memory, in a form that makes a condition cheap to try on millions of them.

A set of rows is a Python integer with one bit for each row, so that `&`, `|` and `bit_count` do the work.
"""

import json
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sweep.analysis.defects.condition import Feature, Terms, Value
from sweep.model.subject import BLOCK_WEIGHTS
from sweep.model.words import FLOAT_DTYPES, JUDGED_STATUSES, GradReq, Mode, Phase
from sweep.spec.expand import Spec
from sweep.spec.space import Product
from sweep.spec.values import spelling
from sweep.store.reader import Results, literals

Rows = int
Numbers = NDArray[Any]
SETTINGS = ("mode", "phase", "dtype")
TARGET = ("backend", "build", "pool")
_ORDER = {word: place for place, word in enumerate((*GradReq, *Mode, *Phase, *FLOAT_DTYPES))}
# Up to here, a set of rows for each value is quicker than going through the rows.
_FEW_VALUES = 12


class Failure(NamedTuple):
    # None for a case that gave no results: an error, a crash or a timeout.
    tensor: str | None
    symptom: str


Failures = dict[Failure, Rows]


@dataclass(frozen=True)
class Outcomes:
    """What became of a table's cases in one run."""

    failures: Failures
    judged: Rows
    passed: Rows
    flaky: Rows

    def failing(self, tensor: str | None) -> Rows:
        return union(rows for failure, rows in self.failures.items() if failure.tensor == tensor)

    def correct(self, tensor: str | None) -> Rows:
        """The cases in which this tensor was not wrong. One that crashed says nothing about any tensor."""
        return self.judged & ~self.failing(None) & ~self.failing(tensor)


def union(sets: Iterable[Rows]) -> Rows:
    total = 0
    for rows in sets:
        total |= rows
    return total


class _Column(NamedTuple):
    values: list[Value]
    # For each group, or for each point, a position in `values`.
    codes: Numbers
    by_point: bool


class CaseTable:
    def __init__(self, spec: str, resolved: dict[str, Spec], groups: pa.Table, points: pa.Table) -> None:
        """`resolved` is the spec as each run had it, `groups` are its rows of `case_groups`, and `points` has the
        size of each point, by run and then by index."""
        self.spec = spec
        self.resolved = resolved
        self.groups = groups
        self.points = points
        self._counts = groups["cases"].to_numpy()
        self._ends = np.cumsum(self._counts)
        self.size = int(self._ends[-1])
        self.all: Rows = (1 << self.size) - 1

        self._runs = _spans(points["run"])
        axes = dict.fromkeys(axis for run in self._runs for axis in resolved[run].axes)
        self._columns = {Feature("axes", axis): self._axis(axis) for axis in axes}
        for key, coded in _keys(groups["grad_req"]).items():
            self._columns[Feature("grad_req", key)] = _Column(*coded, False)
        self.features = [*self._columns, *map(Feature, (*SETTINGS, *TARGET))]
        for name in (*SETTINGS, *TARGET, "op", "run", "status", "failures", "old_status", "old_failures"):
            self._columns[Feature(name)] = _Column(*_encode(groups[name].combine_chunks()), False)
        # In the order in which a condition names them.
        self.values = {feature: _sorted(feature, self._columns[feature].values) for feature in self.features}
        self.features = [feature for feature in self.features if len(self.values[feature]) > 1]
        self.having = lru_cache(maxsize=256)(self._having)
        self.point = self._point_of_each_row()

    def _axis(self, axis: str) -> _Column:
        """Worked out from the points' indices, which is many times quicker than reading the column `axes`."""
        indices = self.points["point"].to_numpy()
        codes = np.empty(len(indices), np.int32)
        values: dict[Value, int] = {}
        for run, span in self._runs.items():
            product = Product(self.resolved[run].axes)
            spelt = [spelling(value) for value in product.axes[axis]] if axis in product.axes else [None]
            positions = np.array([values.setdefault(value, len(values)) for value in spelt])
            codes[span] = positions[indices[span] // product.strides.get(axis, 1) % len(positions)]
        used, renumbered = np.unique(codes, return_inverse=True)
        every = list(values)
        return _Column([every[code] for code in used], renumbered, True)

    def _point_of_each_row(self) -> Numbers:
        indices = pc.list_flatten(self.groups["points"]).to_numpy()
        known = self.points["point"].to_numpy()
        found = np.empty(self.size, np.intp)
        runs = self._columns[Feature("run")]
        for run, span in self._runs.items():
            mine = np.repeat(runs.codes == runs.values.index(run), self._counts)
            found[mine] = span.start + np.searchsorted(known[span], indices[mine])
        return found

    @cached_property
    def now(self) -> Outcomes:
        return self._outcomes(Feature("status"), Feature("failures"))

    @cached_property
    def old(self) -> Outcomes:
        """In the baseline."""
        return self._outcomes(Feature("old_status"), Feature("old_failures"))

    def _outcomes(self, status: Feature, failures: Feature) -> Outcomes:
        texts: dict[Failure, set[Value]] = {}
        for text in self._columns[failures].values:
            for pair in json.loads(text or "[]"):
                texts.setdefault(Failure(*pair), set()).add(text)
        order = sorted(texts, key=lambda failure: (failure.tensor != "output", failure.tensor or "", failure.symptom))
        return Outcomes(
            {failure: self._having(failures, frozenset(texts[failure])) for failure in order},
            judged=self._having(status, frozenset(JUDGED_STATUSES)),
            passed=self._having(status, frozenset({"pass"})),
            flaky=self._having(status, frozenset({"flaky"})),
        )

    def _having(self, feature: Feature, values: frozenset[Value]) -> Rows:
        if feature not in self._columns:
            return self.all if None in values else 0
        column = self._columns[feature]
        chosen = np.array([value in values for value in column.values])[column.codes]
        return self.at_points(chosen) if column.by_point else _pack(np.repeat(chosen, self._counts))

    def at_points(self, chosen: Numbers) -> Rows:
        """The rows of the points for which `chosen` is true."""
        return _pack(chosen.take(self.point))

    def meeting(self, terms: Terms) -> Rows:
        rows = self.all
        for feature, values in terms.items():
            rows &= self.having(feature, values)
        return rows

    def positions(self, rows: Rows) -> Numbers:
        packed = np.frombuffer(rows.to_bytes((self.size + 7) // 8, "little"), np.uint8)
        return np.flatnonzero(np.unpackbits(packed, bitorder="little").view(bool))

    def points_in(self, rows: Rows) -> Numbers:
        seen = np.zeros(len(self.points), bool)
        seen[self.point[self.positions(rows)]] = True
        return np.flatnonzero(seen)

    def group_of(self, positions: Any) -> Any:
        return np.searchsorted(self._ends, positions, side="right")

    def value_at(self, feature: Feature, position: int) -> Value:
        column = self._columns[feature]
        value: Value = column.values[column.codes[self.point[position] if column.by_point else self.group_of(position)]]
        return value

    def values_in(self, feature: Feature, rows: Rows) -> frozenset[Value]:
        column = self._columns[feature]
        if len(column.values) <= _FEW_VALUES:
            return frozenset(value for value in column.values if rows & self.having(feature, frozenset({value})))
        places = self.points_in(rows) if column.by_point else self.group_of(self.positions(rows))
        return frozenset(column.values[code] for code in np.flatnonzero(np.bincount(column.codes[places])))

    def hull(self, rows: Rows, features: Collection[Feature] | None = None) -> Terms:
        """The narrowest conjunction that holds for all of `rows`."""
        terms = {
            feature: self.values_in(feature, rows)
            for feature in self.features
            if features is None or feature in features
        }
        return {feature: values for feature, values in terms.items() if len(values) < len(self.values[feature])}

    def own_request(self, tensor: str | None) -> Feature | None:
        """The request that governs a gradient. One request stands for all of a block's parameters."""
        if tensor is None or not tensor.startswith("grad:"):
            return None
        features = (Feature("grad_req", name) for name in (tensor.removeprefix("grad:"), BLOCK_WEIGHTS))
        return next((feature for feature in features if feature in self.values), None)


def load_tables(results: Results, specs: Collection[str]) -> Iterator[CaseTable]:
    """A table for each of `specs`, from `case_groups`."""
    if not specs:
        return
    wanted = f"spec IN ({literals(specs)})"
    context = "run, op, build, backend, pool, mode, phase, dtype, grad_req, status, failures, old_status, old_failures"
    groups = _by_spec(results, f"SELECT * FROM case_groups WHERE {wanted} ORDER BY spec, {context}, grew")
    points = _by_spec(
        results,
        f"""
        SELECT spec, run, point, coalesce(max(size), 0) AS size
        FROM {results.view} WHERE {wanted} GROUP BY spec, run, point ORDER BY spec, run, point
        """,
    )
    written = {(run.name, entry.name): entry.resolved for run in results.runs for entry in run.manifest.specs}
    for spec in groups:
        resolved = {run: Spec.from_json(written[run, spec]) for run in pc.unique(points[spec]["run"]).to_pylist()}
        yield CaseTable(spec, resolved, groups[spec], points[spec])


def _by_spec(results: Results, query: str) -> dict[str, pa.Table]:
    table = results.db.sql(query).to_arrow_table()
    return {spec: table[span] for spec, span in _spans(table["spec"]).items()}


def _spans(column: pa.ChunkedArray) -> dict[str, slice]:
    """Where each value of a sorted column stands."""
    encoded = pc.run_end_encode(column.combine_chunks())
    ends = encoded.run_ends.to_pylist()
    return dict(zip(encoded.values.to_pylist(), map(slice, [0, *ends], ends), strict=True))


def _encode(texts: pa.Array) -> tuple[list[Value], Numbers]:
    coded = pc.dictionary_encode(texts, null_encoding="encode")
    return coded.dictionary.to_pylist(), coded.indices.to_numpy()


def _keys(maps: pa.ChunkedArray) -> dict[str, tuple[list[Value], Numbers]]:
    """Each key of a column of maps, as a column of its own."""
    lists = maps.combine_chunks().cast(pa.list_(pa.struct([("key", pa.string()), ("value", pa.string())])))
    owners = pc.list_parent_indices(lists).to_numpy()
    keys, values = pc.list_flatten(lists).flatten()
    columns = {}
    for key in pc.unique(keys).to_pylist():
        places = np.flatnonzero(pc.equal(keys, key).to_numpy(zero_copy_only=False))
        source = np.full(len(lists), -1)
        source[owners[places]] = places
        columns[key] = _encode(values.take(pa.array(source, mask=source < 0)))
    return columns


def _sorted(feature: Feature, values: list[Value]) -> list[Value]:
    # The values of an axis come in the spec's own order.
    return (
        values
        if feature.column == "axes"
        else sorted(values, key=lambda value: (_ORDER.get(value or "", 0), value or ""))
    )


def _pack(chosen: Numbers) -> Rows:
    return int.from_bytes(np.packbits(chosen, bitorder="little").tobytes(), "little")
