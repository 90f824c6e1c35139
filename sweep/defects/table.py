"""Holds one operator's cases, from all specs, in a form in which a condition is cheap to try on millions of them.

The cases are numbered, and a set of them (`Rows`) is a Python integer with one bit for each. If cases 0 and 2 have the
mode `hybrid` and cases 1 and 2 fail, those sets are 0b101 and 0b110, and `&` gives the failing hybrid cases.

Nothing but its point is stored for each case. A feature of the point, such as a parameter, is stored once for each
point. Any other, such as the mode or the status, is stored once for each row of `case_groups`, called a group. The
cases of a group have consecutive numbers, and the same results are always numbered in the same way.
"""

import json
import operator
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, reduce
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sweep.defects.condition import Feature, Terms, Value
from sweep.framework.modes import MODES
from sweep.model.case import Point
from sweep.model.signature import Failure
from sweep.model.subject import request_governing
from sweep.model.words import FLOAT_DTYPES, JUDGED_STATUSES, GradReq, Phase
from sweep.spec.source import PointSource
from sweep.spec.values import spelling
from sweep.store.reader import Results, literals

Rows = int
Indices = NDArray[np.integer]
SETTINGS = ("mode", "phase", "dtype")
TARGET = ("backend", "build", "pool")
# These columns of `case_groups` tell what became of a case. A defect's condition never names them.
STATUS, REASON, WORDING = Feature("status"), Feature("reason"), Feature("wording")
_OUTCOME = ("status", "reason", "failures", "wording", "old_status", "old_reason", "old_failures")
_ORDER = {word: place for place, word in enumerate((*GradReq, *MODES, *Phase, *FLOAT_DTYPES))}
# With up to this many values, testing each value's set of rows is quicker than going through the rows.
_FEW_VALUES = 12
# Going through this many cases takes about as long as handling one more array.
_LARGE_GROUP = 1000
# A condition may name the shapes of this many of a subject's inputs.
_MOST_SHAPES = 3
# This gives the cases that have each failure, which is a tensor with a symptom.
Failures = dict[Failure, Rows]


@dataclass(frozen=True)
class Outcomes:
    """Tells which of a table's cases failed, and how, in one run: either the results or the baseline."""

    failures: Failures
    judged: Rows
    passed: Rows
    flaky: Rows

    def correct(self, tensor: str | None) -> Rows:
        """Returns the judged cases in which this tensor was right. A case that gave no results is not among them."""
        return self.judged & ~union(rows for failure, rows in self.failures.items() if failure.tensor in (None, tensor))


def union(sets: Iterable[Rows]) -> Rows:
    return reduce(operator.or_, sets, 0)


class _Column(NamedTuple):
    """Stores one feature as its distinct values, and a code for each point or group."""

    values: list[Value]
    # This has a position in `values` for each point if `by_point` is true, and otherwise for each group.
    codes: Indices
    by_point: bool

    def at(self, places: Indices) -> frozenset[Value]:
        """Returns the distinct values that the feature has at these points, or in these groups."""
        return frozenset(self.values[code] for code in np.flatnonzero(np.bincount(self.codes[places])))


class CaseTable:
    """Holds one operator's cases, and finds the set of those in which a feature has some values."""

    def __init__(
        self, op: str, specs: Mapping[tuple[str, str], PointSource], groups: pa.Table, points: pa.Table
    ) -> None:
        """Builds the table for one value of the column `op`, from its rows of `case_groups`.

        `specs` is keyed by run and name. `points` has a row for each point, sorted by run, spec and index. Its
        `params`, `shapes` and `usage` are JSON.
        """
        self.op, self.groups, self.points = op, groups, points
        self._counts = groups["cases"].to_numpy()
        self._ends = np.cumsum(self._counts)
        self.size = int(self._ends[-1])
        self.all: Rows = (1 << self.size) - 1

        spans = _spans(points["source"])
        # A source is one spec of one run. Its points are one slice of `points`.
        self._sources = [
            (specs[points["run"][span.start].as_py(), points["spec"][span.start].as_py()], span)
            for span in spans.values()
        ]
        self.specs = [spec for spec, _ in self._sources]
        self._columns = {Feature("spec"): _encode(points["spec"].combine_chunks(), by_point=True)}
        self._columns |= _columns_by_key("params", points["params"])
        self._columns |= _columns_by_key("usage", points["usage"])
        # Only inputs that a spec writes out get shape features. A shape inferred from the parameters adds nothing.
        written = {name for _, span in self._sources for name in self.expanded(span.start).subject.arguments}
        shapes = _columns_by_key("shapes", points["shapes"])
        for feature in [feature for feature in shapes if feature.key in written][:_MOST_SHAPES]:
            self._columns |= _shape_columns(feature, shapes[feature])
        self._columns[Feature("calls")] = _encode(points["calls"].combine_chunks(), by_point=True)
        for axis in dict.fromkeys(axis for source in self.specs for axis in source.spec.axes):
            self._columns[Feature("axes", axis)] = self._axis_column(axis)
        self._columns |= _columns_by_key("grad_req", groups["requests_json"])
        self.features = [*self._columns, *map(Feature, (*SETTINGS, *TARGET))]
        for name in (*SETTINGS, *TARGET, *_OUTCOME):
            self._columns[Feature(name)] = _encode(groups[name].combine_chunks(), by_point=False)
        # `values` has each feature's values in the order of display. `features` keeps only those that have several.
        self.values = {feature: _in_display_order(feature, self._columns[feature].values) for feature in self.features}
        self.features = [feature for feature in self.features if len(self.values[feature]) > 1]
        self.having = lru_cache(maxsize=256 if self.size > 1e6 else None)(self._having)
        self.points_in = lru_cache(maxsize=4)(self._points_in)
        # For each case, this has the number of its point's row in `points`.
        self.point = self._point_of_each_row(spans)
        self._distinct_pieces, self._pieces = _cut_into_pieces(self.point, self._counts)

    def _axis_column(self, axis: str) -> _Column:
        """Works out an axis's values from the points' indices, which is far quicker than reading the column `axes`."""
        indices = self.points["point"].to_numpy()
        codes = np.empty(len(indices), np.int32)
        values: dict[Value, int] = {}
        for source, span in self._sources:
            product = source.spec.product
            spelt = [spelling(value) for value in product.axes[axis]] if axis in product.axes else [None]
            positions = np.array([values.setdefault(value, len(values)) for value in spelt])
            codes[span] = positions[indices[span] // product.strides.get(axis, 1) % len(positions)]
        used, renumbered = np.unique(codes, return_inverse=True)
        every = list(values)
        return _Column([every[code] for code in used], renumbered, by_point=True)

    def _point_of_each_row(self, spans: Mapping[str, slice]) -> Indices:
        """Returns, for each case, the number of its point's row in `points`."""
        known = self.points["point"].to_numpy()
        indices = pc.list_flatten(self.groups["points"]).to_numpy()

        @cache
        def numbers(source: str, listed: bytes) -> Indices:
            # DuckDB's threads gather a group's points in any order, and the same results must get the same explanation.
            ordered = np.sort(np.frombuffer(listed, indices.dtype), kind="stable")
            return np.asarray(spans[source].start + np.searchsorted(known[spans[source]], ordered), np.int32)

        each = zip(self.groups["source"].to_pylist(), np.split(indices, self._ends[:-1]), strict=True)
        return np.concatenate([numbers(source, some.tobytes()) for source, some in each])

    def expanded(self, number: int) -> Point:
        """Returns the full `Point`, with its subject and its cases, for this row number in `points`."""
        spec = next(spec for spec, span in self._sources if span.start <= number < span.stop)
        return spec.point(self.points["point"][number].as_py())

    @cached_property
    def operators(self) -> set[str]:
        """Returns the names of the operators in the graph, or of those that the block was traced to."""
        return {
            name for text in (self.op, *self.points["operators"].drop_null().to_pylist()) for name in text.split(",")
        }

    def values_of(self, feature: Feature) -> list[Value]:
        """Returns every value that the feature has in some case. That is just None if no case has the feature."""
        return self._columns[feature].values if feature in self._columns else [None]

    def with_value(self, feature: Feature, value: Value) -> Rows:
        return self.having(feature, frozenset({value}))

    def of_specs(self, names: Iterable[str]) -> Rows:
        return self.having(Feature("spec"), frozenset(names))

    def specs_in(self, rows: Rows) -> list[str]:
        return sorted(map(str, self.values_in(Feature("spec"), rows)))

    def varying_in(self, rows: Rows) -> frozenset[Feature]:
        """Returns the features that take several values within one of the specs of these cases."""
        return frozenset().union(*map(self._varied.__getitem__, self.specs_in(rows)))

    @cached_property
    def _varied(self) -> dict[str, set[Feature]]:
        found: dict[str, set[Feature]] = {spec.name: set() for spec in self.specs}
        for spec, span in self._sources:
            found[spec.name] |= {f for f in self.features if f.of_point and np.ptp(self._columns[f].codes[span])}
            in_spec = pc.equal(self.groups["spec"], spec.name).to_numpy()
            found[spec.name] |= {f for f in self.features if not f.of_point and np.ptp(self._columns[f].codes[in_spec])}
        return found

    @cached_property
    def now(self) -> Outcomes:
        """Returns the outcomes of the cases in the results themselves."""
        return self._outcomes(STATUS, Feature("failures"))

    @cached_property
    def old(self) -> Outcomes:
        """Returns the outcomes of the same cases in the baseline. They are empty if there is no baseline."""
        return self._outcomes(Feature("old_status"), Feature("old_failures"))

    def _outcomes(self, status: Feature, failures: Feature) -> Outcomes:
        """Reads one run's outcomes from two columns. `failures` has JSON, such as `[["grad:data", "wrong_value"]]`."""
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
        """Returns the cases in which the feature has one of the values. `having` is this method with a cache."""
        if feature not in self._columns:
            return self.all if None in values else 0
        column = self._columns[feature]
        chosen = np.array([value in values for value in column.values])[column.codes]
        return self.at_points(chosen) if column.by_point else _as_rows(np.repeat(chosen, self._counts))

    def at_points(self, chosen: NDArray[np.bool_]) -> Rows:
        """Returns the cases of the points for which `chosen`, an array with an item for each point, is true."""
        taken = [chosen.take(piece) for piece in self._distinct_pieces]
        return _as_rows(np.concatenate([taken[number] for number in self._pieces]))

    def meeting(self, terms: Terms) -> Rows:
        """Returns the cases in which every term holds."""
        return reduce(operator.and_, starmap(self.having, terms.items())) if terms else self.all

    def positions(self, rows: Rows) -> Indices:
        """Returns the numbers of the cases in a set, in rising order."""
        packed = np.frombuffer(rows.to_bytes((self.size + 7) // 8, "little"), np.uint8)
        # Most sets are sparse, so only the bytes that are in use are unpacked.
        used = np.flatnonzero(packed.view(bool))
        bits = np.flatnonzero(np.unpackbits(packed[used], bitorder="little").view(bool))
        return np.asarray(used[bits >> 3] * 8 + (bits & 7))

    def _points_in(self, rows: Rows) -> Indices:
        """Returns the row numbers in `points` of these cases' points. `points_in` is this method with a cache."""
        seen = np.zeros(len(self.points), bool)
        seen[self.point[self.positions(rows)]] = True
        return np.flatnonzero(seen)

    def group_at(self, position: int) -> int:
        return int(np.searchsorted(self._ends, position, side="right"))

    def groups_in(self, rows: Rows) -> Indices:
        """Returns the number of each case's group, so a group is there once for each of its cases in the set."""
        return np.searchsorted(self._ends, self.positions(rows), side="right")

    def value_at(self, feature: Feature, position: int) -> Value:
        """Returns the feature's value in the case that has this number."""
        column = self._columns[feature]
        value: Value = column.values[column.codes[self.point[position] if column.by_point else self.group_at(position)]]
        return value

    def values_in(self, feature: Feature, rows: Rows) -> frozenset[Value]:
        """Returns the distinct values that the feature has in these cases."""
        column = self._columns[feature]
        if len(column.values) <= _FEW_VALUES:
            return frozenset(value for value in column.values if rows & self.with_value(feature, value))
        return column.at(self.points_in(rows) if column.by_point else self.groups_in(rows))

    def hull(self, rows: Rows, features: Collection[Feature] | None = None) -> Terms:
        """Returns the narrowest terms over `features` that hold for all of `rows`, less those that hold everywhere."""
        points = self.points_in(rows)
        terms = {
            feature: column.at(points) if (column := self._columns[feature]).by_point else self.values_in(feature, rows)
            for feature in self.features
            if features is None or feature in features
        }
        return {feature: values for feature, values in terms.items() if len(values) < len(self.values[feature])}

    def own_request(self, tensor: str | None) -> Feature | None:
        """Returns the feature for the request that governs a gradient, or None if the tensor is not a gradient."""
        name = request_governing(tensor, [feature.key or "" for feature in self.values if feature.is_request])
        return Feature("grad_req", name) if name else None


def load_tables(results: Results, ops: Collection[str]) -> Iterator[CaseTable]:
    """Yields a table for each of these values of the column `op`. `group_cases` must have been called."""
    if not ops:
        return
    wanted, source = f"op IN ({literals(ops)})", "hash(run, spec) AS source"
    order = ", ".join(("op, run, spec, build, backend, pool", *SETTINGS, "grad_req", *_OUTCOME, "grew"))
    groups = _query_by_op(results, f"SELECT *, {source} FROM case_groups WHERE {wanted} ORDER BY {order}")
    points = _query_by_op(
        results,
        f"""
        SELECT op, run, spec, {source}, point, coalesce(max(size), 0) AS size, any_value(params_json) AS params,
            any_value(shapes_json) AS shapes, any_value(calls)::VARCHAR AS calls, any_value(operators) AS operators,
            any_value(usage_json) AS usage
        FROM {results.view} WHERE params_json IS NOT NULL AND {wanted}
        GROUP BY op, run, spec, point ORDER BY op, run, spec, point
        """,
    )
    used = results.db.sql(f"SELECT DISTINCT run, spec FROM case_groups WHERE {wanted}").fetchall()
    written = {(run.name, entry.name): entry for run in results.runs for entry in run.manifest.specs}
    specs = {key: written[key].source for key in used}
    for op in groups:
        yield CaseTable(op, specs, groups[op], points[op])


def _query_by_op(results: Results, query: str) -> dict[str, pa.Table]:
    """Runs a query whose rows are sorted by `op`, and returns each operator's slice of them."""
    table = results.db.sql(query).to_arrow_table()
    return {op: table[span] for op, span in _spans(table["op"]).items()}


def _cut_into_pieces(point: Indices, counts: Indices) -> tuple[list[Indices], list[int]]:
    """Cuts the cases' points around each large group. Returns the distinct pieces, and each piece's place among those.

    Most large groups have the same points as many others, so a feature is looked up far less often than for each case.
    """
    large = counts >= _LARGE_GROUP
    pieces = np.split(point, np.cumsum(counts)[:-1][large[:-1] | large[1:]])
    places: dict[bytes, int] = {}
    order = [places.setdefault(piece.tobytes(), len(places)) for piece in pieces]
    return [np.frombuffer(piece, point.dtype).astype(np.intp) for piece in places], order


def _shape_columns(feature: Feature, shapes: _Column) -> dict[Feature, _Column]:
    """Turns one input's column of shapes into a column for the number of dimensions and one for each size."""
    parts = [[] if sizes is None else [len(sizes), *sizes] for sizes in _parsed(shapes.values)]
    columns = {}
    for dimension in range(max(map(len, parts))):
        texts = [str(numbers[dimension]) if dimension < len(numbers) else None for numbers in parts]
        columns[feature._replace(dimension=dimension)] = _derived(shapes, texts)
    return columns


def _spans(column: pa.ChunkedArray) -> dict[str, slice]:
    """Returns the slice that each value takes up in a column whose equal values stand together."""
    encoded = pc.run_end_encode(column.combine_chunks())
    ends = encoded.run_ends.to_pylist()
    return dict(zip(encoded.values.to_pylist(), map(slice, [0, *ends], ends), strict=True))


def _encode(texts: pa.Array, by_point: bool) -> _Column:
    coded = pc.dictionary_encode(texts, null_encoding="encode")
    return _Column(coded.dictionary.to_pylist(), coded.indices.to_numpy(), by_point)


def _columns_by_key(name: str, texts: pa.ChunkedArray) -> dict[Feature, _Column]:
    """Splits a column of maps in JSON into a column for each key, which has None where a map lacks the key."""
    distinct = _encode(texts.combine_chunks(), Feature(name).of_point)
    maps = [items or {} for items in _parsed(distinct.values)]
    keys = dict.fromkeys(key for items in maps for key in items)
    return {Feature(name, key): _derived(distinct, [items.get(key) for items in maps]) for key in keys}


def _parsed(texts: list[Value]) -> list[Any]:
    """Parses many texts of JSON at once, which is quicker than one by one. None stays None."""
    return list(json.loads(f"[{','.join(text or 'null' for text in texts)}]"))


def _derived(column: _Column, texts: list[Value]) -> _Column:
    """Returns the column that has `texts[n]` wherever `column` has its value number n."""
    codes = {text: code for code, text in enumerate(dict.fromkeys(texts))}
    return _Column(list(codes), np.array([codes[text] for text in texts])[column.codes], column.by_point)


def _in_display_order(feature: Feature, values: list[Value]) -> list[Value]:
    if feature.column in ("shapes", "calls"):
        return sorted(values, key=lambda value: int(value or 0))
    # Parameters and axes keep the order in which their specs give them.
    return values if feature.of_point else sorted(values, key=lambda value: (_ORDER.get(value or "", 0), value or ""))


def _as_rows(chosen: NDArray[np.bool_]) -> Rows:
    return int.from_bytes(np.packbits(chosen, bitorder="little").tobytes(), "little")
