"""One operator's cases in memory, from all specs, in a form that makes a condition cheap to try on millions of them.

A set of rows is a Python integer with one bit for each row, so that `&`, `|` and `bit_count` do the work.
"""

import json
import operator
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sweep.defects.condition import Feature, Terms, Value
from sweep.model.case import Point
from sweep.model.signature import Failure
from sweep.model.subject import request_governing
from sweep.model.words import FLOAT_DTYPES, JUDGED_STATUSES, GradReq, Mode, Phase, Status
from sweep.spec.expand import Spec
from sweep.spec.space import Product
from sweep.spec.values import spelling
from sweep.store.reader import Results, literals

Rows = int
Numbers = NDArray[Any]
SETTINGS = ("mode", "phase", "dtype")
TARGET = ("backend", "build", "pool")
# What became of a case, as columns of `case_groups`.
STATUS, REASON, WORDING = Feature("status"), Feature("reason"), Feature("wording")
_OUTCOME = ("status", "reason", "failures", "wording", "old_status", "old_reason", "old_failures")
_ORDER = {word: place for place, word in enumerate((*GradReq, *Mode, *Phase, *FLOAT_DTYPES))}
# Up to here, a set of rows for each value is quicker than going through the rows.
_FEW_VALUES = 12
# Of how many of a subject's inputs the shape may be named in a condition.
_MOST_SHAPES = 3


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

    def at(self, places: Numbers) -> frozenset[Value]:
        return frozenset(self.values[code] for code in np.flatnonzero(np.bincount(self.codes[places])))


class CaseTable:
    def __init__(self, op: str, resolved: Mapping[tuple[str, str], Spec], groups: pa.Table, points: pa.Table) -> None:
        """`op` is as in that column, and `resolved` has the specs by run and name. `groups` are the operator's rows of
        `case_groups`, and `points` has a row for each of its points, by run, spec and index."""
        self.op, self.groups, self.points = op, groups, points
        self._counts = groups["cases"].to_numpy()
        self._ends = np.cumsum(self._counts)
        self.size = int(self._ends[-1])
        self.all: Rows = (1 << self.size) - 1

        spans = _spans(points["source"])
        self._sources = [
            (resolved[points["run"][span.start].as_py(), points["spec"][span.start].as_py()], span)
            for span in spans.values()
        ]
        self.specs = [spec for spec, _ in self._sources]
        self._columns = {Feature("spec"): _Column(*_encode(points["spec"].combine_chunks()), True)}
        self._columns |= {
            Feature("params", key): _Column(*coded, True) for key, coded in _keys(points["params"]).items()
        }
        # A shape that follows from the parameters says less than they do.
        written = {name for _, span in self._sources for name in self.expanded(span.start).subject.arguments}
        for name, coded in [item for item in _keys(points["shapes"]).items() if item[0] in written][:_MOST_SHAPES]:
            self._columns |= _parts_of_shape(name, *coded)
        self._columns[Feature("calls")] = _Column(*_encode(points["calls"].combine_chunks()), True)
        for axis in dict.fromkeys(axis for spec in self.specs for axis in spec.axes):
            self._columns[Feature("axes", axis)] = self._axis(axis)
        for key, coded in _keys(groups["grad_req"]).items():
            self._columns[Feature("grad_req", key)] = _Column(*coded, False)
        self.features = [*self._columns, *map(Feature, (*SETTINGS, *TARGET))]
        for name in (*SETTINGS, *TARGET, *_OUTCOME):
            self._columns[Feature(name)] = _Column(*_encode(groups[name].combine_chunks()), False)
        # In the order in which a condition names them.
        self.values = {feature: _sorted(feature, self._columns[feature].values) for feature in self.features}
        self.features = [feature for feature in self.features if len(self.values[feature]) > 1]
        self.having = lru_cache(maxsize=256 if self.size > 1e6 else None)(self._having)
        self.points_in = lru_cache(maxsize=4)(self._points_in)
        self.point = self._point_of_each_row(spans)

    def _axis(self, axis: str) -> _Column:
        """Worked out from the points' indices, which is many times quicker than reading the column `axes`."""
        indices = self.points["point"].to_numpy()
        codes = np.empty(len(indices), np.int32)
        values: dict[Value, int] = {}
        for spec, span in self._sources:
            product = Product(spec.axes)
            spelt = [spelling(value) for value in product.axes[axis]] if axis in product.axes else [None]
            positions = np.array([values.setdefault(value, len(values)) for value in spelt])
            codes[span] = positions[indices[span] // product.strides.get(axis, 1) % len(positions)]
        used, renumbered = np.unique(codes, return_inverse=True)
        every = list(values)
        return _Column([every[code] for code in used], renumbered, True)

    def _point_of_each_row(self, spans: Mapping[str, slice]) -> Numbers:
        indices = pc.list_flatten(self.groups["points"]).to_numpy()
        known, sources = self.points["point"].to_numpy(), self.groups["source"].to_numpy()
        found = np.empty(self.size, np.intp)
        for source, span in spans.items():
            mine = np.repeat(sources == source, self._counts)
            found[mine] = span.start + np.searchsorted(known[span], indices[mine])
        return found

    def expanded(self, number: int) -> Point:
        """The point in that row of `points`."""
        spec = next(spec for spec, span in self._sources if span.start <= number < span.stop)
        return spec.point(self.points["point"][number].as_py())

    @cached_property
    def operators(self) -> set[str]:
        """Those of the graph, or those that the block is traced to."""
        return {
            name for text in (self.op, *self.points["operators"].drop_null().to_pylist()) for name in text.split(",")
        }

    def values_of(self, feature: Feature) -> list[Value]:
        """Every value that some case has, which is only None if none has the feature."""
        return self._columns[feature].values if feature in self._columns else [None]

    def with_status(self, status: Status) -> Rows:
        return self.having(STATUS, frozenset({status}))

    def of_specs(self, names: Iterable[str]) -> Rows:
        return self.having(Feature("spec"), frozenset(names))

    def specs_in(self, rows: Rows) -> list[str]:
        return sorted(map(str, self.values_in(Feature("spec"), rows)))

    def varying_in(self, rows: Rows) -> frozenset[Feature]:
        """The features of points that one of these rows' specs varies."""
        return frozenset().union(*map(self._varied.__getitem__, self.specs_in(rows)))

    @cached_property
    def _varied(self) -> dict[str, set[Feature]]:
        found: dict[str, set[Feature]] = {spec.name: set() for spec in self.specs}
        for spec, span in self._sources:
            found[spec.name] |= {f for f in self.features if f.of_point and np.ptp(self._columns[f].codes[span])}
        return found

    @cached_property
    def now(self) -> Outcomes:
        return self._outcomes(STATUS, Feature("failures"))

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
        return reduce(operator.and_, starmap(self.having, terms.items())) if terms else self.all

    def positions(self, rows: Rows) -> Numbers:
        packed = np.frombuffer(rows.to_bytes((self.size + 7) // 8, "little"), np.uint8)
        # Most sets are sparse, so only the bytes that are in use are unpacked.
        used = np.flatnonzero(packed.view(bool))
        bits = np.flatnonzero(np.unpackbits(packed[used], bitorder="little").view(bool))
        return np.asarray(used[bits >> 3] * 8 + (bits & 7))

    def _points_in(self, rows: Rows) -> Numbers:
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
        return column.at(self.points_in(rows) if column.by_point else self.group_of(self.positions(rows)))

    def hull(self, rows: Rows, features: Collection[Feature] | None = None) -> Terms:
        """The narrowest conjunction that holds for all of `rows`."""
        points = self.points_in(rows)
        terms = {
            feature: column.at(points) if (column := self._columns[feature]).by_point else self.values_in(feature, rows)
            for feature in self.features
            if features is None or feature in features
        }
        return {feature: values for feature, values in terms.items() if len(values) < len(self.values[feature])}

    def own_request(self, tensor: str | None) -> Feature | None:
        """The request that governs a gradient."""
        name = request_governing(tensor, [feature.key or "" for feature in self.values if feature.is_request])
        return Feature("grad_req", name) if name else None


def load_tables(results: Results, ops: Collection[str]) -> Iterator[CaseTable]:
    """A table for each of these values of the column `op`, from `case_groups`."""
    if not ops:
        return
    wanted, source = f"op IN ({literals(ops)})", "hash(run, spec) AS source"
    order = ", ".join(("op, run, spec, build, backend, pool", *SETTINGS, "grad_req", *_OUTCOME, "grew"))
    groups = _by_op(results, f"SELECT *, {source} FROM case_groups WHERE {wanted} ORDER BY {order}")
    points = _by_op(
        results,
        f"""
        SELECT op, run, spec, {source}, point, coalesce(max(size), 0) AS size, any_value(params) AS params,
            any_value(shapes) AS shapes, any_value(calls)::VARCHAR AS calls, any_value(operators) AS operators
        FROM {results.view} WHERE {wanted} GROUP BY op, run, spec, point ORDER BY op, run, spec, point
        """,
    )
    used = results.db.sql(f"SELECT DISTINCT run, spec FROM case_groups WHERE {wanted}").fetchall()
    written = {(run.name, entry.name): entry.resolved for run in results.runs for entry in run.manifest.specs}
    resolved = {key: Spec.from_json(written[key]) for key in used}
    for op in groups:
        yield CaseTable(op, resolved, groups[op], points[op])


def _by_op(results: Results, query: str) -> dict[str, pa.Table]:
    table = results.db.sql(query).to_arrow_table()
    return {op: table[span] for op, span in _spans(table["op"]).items()}


def _parts_of_shape(name: str, shapes: list[Value], codes: Numbers) -> dict[Feature, _Column]:
    parts = [[len(sizes := json.loads(shape)), *sizes] if shape else [] for shape in shapes]
    columns = {}
    for dimension in range(max(map(len, parts))):
        texts = [str(numbers[dimension]) if dimension < len(numbers) else None for numbers in parts]
        values, renumbered = _encode(pa.array(texts, pa.string()))
        columns[Feature("shapes", name, dimension)] = _Column(values, renumbered[codes], True)
    return columns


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
    if feature.column in ("shapes", "calls"):
        return sorted(values, key=lambda value: int(value or 0))
    # Other values of points come in their specs' own order.
    return values if feature.of_point else sorted(values, key=lambda value: (_ORDER.get(value or "", 0), value or ""))


def _pack(chosen: Numbers) -> Rows:
    return int.from_bytes(np.packbits(chosen, bitorder="little").tobytes(), "little")
