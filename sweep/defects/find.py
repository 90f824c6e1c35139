"""Finds the distinct defects in some results: what fails, when, how often, and the smallest case that shows it.

There are two steps. `defects_in` works on one operator's table, and makes a `Defect` of each group of causes.
`finish_defects` then takes the defects of all operators together. It looks up their smallest cases in the results, and
puts a graph's defect under its operator's if they are alike: if `Convolution` ignores `add`, then the same failure in
the graph `Convolution,Activation` is not a second defect.

A defect's condition is meant only within its specs. The defect is exact if there the condition holds for no case in
which its tensors are right.

A cause (`merge.Cause`) is one tensor with the terms under which it is wrong; `condition` defines terms and features.
A set of cases (`Rows`) is an integer with one bit for each case; see `table`.
"""

import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import NamedTuple

import numpy as np

from sweep.defects.causes import find_causes
from sweep.defects.changes import change_in
from sweep.defects.condition import Feature, Terms, Value, to_sql, without
from sweep.defects.groups import group_cases
from sweep.defects.merge import Cause
from sweep.defects.pairing import notable
from sweep.defects.separate import GRADIENT
from sweep.defects.table import WORDING, CaseTable, Failures, Outcomes, Rows, load_tables, union
from sweep.model.case import Target
from sweep.model.signature import Failure, wording_of
from sweep.model.words import GradReq
from sweep.store.reader import IS_DEFECT, Results, literals

# Together with the point, these columns tell one case's row from another's.
_CONTEXT = ("run", "spec", "build", "backend", "pool", "mode", "phase", "dtype", "grad_req")


@dataclass
class Example:
    """Holds the row of the case that is shown for a defect. `run` is the name of its folder."""

    case_id: str
    run: str
    spec: str
    build: str
    backend: str
    pool: str
    mode: str
    phase: str
    dtype: str
    axes: dict[str, str]
    grad_req: dict[str, str]
    status: str
    message: str | None

    @property
    def target(self) -> Target:
        return Target(self.build, self.backend, self.pool)


class RowKey(NamedTuple):
    """Identifies a case's row without its id, which `case_groups` lacks. `context` is the `_CONTEXT` as one text."""

    spec: str
    point: int
    context: str


class DefectPart(NamedTuple):
    """Keeps what is needed of one of a defect's causes once its table is gone."""

    specs: list[str]
    tensor: str | None
    symptoms: list[str]
    terms: Terms
    # This is the tensor's request, if the tensor is a gradient.
    own: Feature | None
    # For each term, this has the other values under which the tensor was found right.
    spared: Terms
    # These are the wordings of its failures' signatures. `flaky` is true if all of its cases are flaky.
    wordings: list[str]
    flaky: bool


@dataclass
class Defect:
    """Describes a group of failing cases of one subject, and the condition that separates them from passing ones."""

    op: str
    specs: list[str]
    # The condition is SQL over the view `cases`.
    condition: str
    # Both lists have the commonest first. An error, a crash or a timeout has no tensor.
    symptoms: list[str]
    tensors: list[str]
    # `cases` counts the failing cases, and `passing` those that meet the condition but are right.
    cases: int
    passing: int
    # This counts the failing cases on each target.
    targets: dict[Target, int]
    parts: list[DefectPart]
    smallest: RowKey = field(repr=False)
    # This has the values that the failing cases take, for each feature other than the spec, the axes and the shapes.
    extent: Terms = field(repr=False)
    # These are the operators in the subject's graph, or those that its block was traced to.
    operators: set[str] = field(repr=False)
    # These are the same defect as it shows in graphs and blocks that contain the operator.
    in_graphs: list["Defect"] = field(default_factory=list)
    # `finish_defects` sets these: the smallest case, and the commands that rerun it and that write its script.
    example: Example = field(init=False)
    rerun: str = field(init=False)
    repro: str = field(init=False)

    @property
    def exact(self) -> bool:
        """Tells whether the condition separates the failing cases from the passing ones."""
        return not self.passing

    @property
    def effect(self) -> str:
        """Says what goes wrong, such as `add_overwrote in grad:data, grad:weight`."""
        tensors = ", ".join(self.tensors[:6]) + (f" and {len(self.tensors) - 6} more" if len(self.tensors) > 6 else "")
        return ", ".join(self.symptoms) + (f" in {tensors}" if tensors else "")

    @property
    def when(self) -> str:
        """Returns the condition as it reads in a sentence."""
        if self.condition == "TRUE":
            return "always" if self.exact else "sometimes"
        return f"{'when' if self.exact else 'sometimes when'} {self.condition}"

    @property
    def title(self) -> str:
        return f"{self.op}: {self.effect}, {self.when}"

    def to_json(self) -> dict[str, object]:
        return {
            "op": self.op,
            "spec": self.example.spec,
            "specs": self.specs,
            "symptom": self.symptoms[0],
            "symptoms": self.symptoms,
            "tensor": self.tensors[0] if self.tensors else None,
            "tensors": self.tensors,
            "condition": self.condition,
            "exact": self.exact,
            "cases": self.cases,
            "passing": self.passing,
            "targets": [target._asdict() | {"cases": cases} for target, cases in self.targets.items()],
            "case_id": self.example.case_id,
            "example": asdict(self.example),
            "rerun": self.rerun,
            "repro": self.repro,
            "in_graphs": [defect.to_json() for defect in self.in_graphs],
        }


def find_defects(results: Results, ops: Collection[str] = ()) -> list[Defect]:
    """Returns every defect in the results, or only those of `ops`, each with its smallest case."""
    if not results.db.sql(f"SELECT 1 FROM {results.view} WHERE {IS_DEFECT} LIMIT 1").fetchall():
        return []
    group_cases(results)
    found = []
    for table in load_tables(results, ops or ops_where(results, "failures IS NOT NULL")):
        found += defects_in(table, table.now.failures, table.now)
    return finish_defects(found, results)


def ops_where(results: Results, condition: str) -> set[str]:
    """Returns the values of `op` in the rows of `case_groups` that meet an SQL condition."""
    return {op for (op,) in results.db.sql(f"SELECT DISTINCT op FROM case_groups WHERE {condition}").fetchall()}


def defects_in(
    table: CaseTable, failures: Failures, outcomes: Outcomes, also_correct: Failures | None = None
) -> list[Defect]:
    """Returns the defects behind some of a table's failures. They cannot be shown before `finish_defects`."""
    groups = find_causes(table, failures, outcomes, also_correct)
    return [_make_defect(table, causes, failures, outcomes) for causes in groups]


def finish_defects(defects: list[Defect], results: Results, baseline: Results | None = None) -> list[Defect]:
    """Sorts the defects, gives each its example and its commands, and puts graphs' defects under their operators'.

    For defects that have been fixed, pass `baseline`. The examples and the builds are then taken from there.
    """
    defects = sorted(defects, key=lambda defect: (defect.op.lower(), -defect.cases, defect.condition))
    if not defects:
        return []

    points, specs = {str(defect.smallest.point) for defect in defects}, {defect.smallest.spec for defect in defects}
    chosen = f"point IN ({', '.join(points)}) AND spec IN ({literals(specs)})"
    # The same case may have passed under another seed. The order puts a failing row last, so that it wins.
    by_key = dict(_examples(results, f"{chosen} ORDER BY {IS_DEFECT}, seed DESC"))
    examples = [by_key[defect.smallest] for defect in defects]
    if baseline:
        chosen = f"{IS_DEFECT} AND case_id IN ({literals(case.case_id for case in examples)})"
        # A case may have another point in the baseline. Naming the points lets Parquet skip most of the reading.
        found = results.db.sql(f"SELECT DISTINCT point FROM {notable(baseline)} WHERE {chosen}").fetchall()
        chosen += f" AND point IN ({', '.join(str(point) for (point,) in found)})"
        old = {(case.case_id, case.backend, case.pool): case for _, case in _examples(baseline, chosen)}
        examples = [old[case.case_id, case.backend, case.pool] for case in examples]
    for defect, case in zip(defects, examples, strict=True):
        defect.example = case
        if not baseline and (change := change_in(results, case.run, case.case_id, case.target)):
            defect.example = replace(case, message=". Besides, ".join(filter(None, [change, case.message])))
        defect.rerun, defect.repro = (_command(name, case, baseline or results) for name in ("rerun", "repro"))
        if baseline:
            builds = {(target.backend, target.pool): target.build for target in baseline.targets}
            defect.targets = {t._replace(build=builds[t.backend, t.pool]): n for t, n in defect.targets.items()}

    kept: list[Defect] = []
    for defect in defects:
        if alone := next((other for other in defects if _fails_like(defect, other)), None):
            alone.in_graphs.append(defect)
        else:
            kept.append(defect)
    return kept


def _fails_like(graph: Defect, alone: Defect) -> bool:
    """Tells whether a graph fails as one of its operators does alone: in the same way, under the same conditions."""

    def kinds(defect: Defect) -> set[str]:
        """Returns the wrong tensors without their names or numbers, such as `grad` and `output`."""
        return {re.split(r"[:\[]", tensor)[0] for tensor in defect.tensors}

    def words(defect: Defect) -> str:
        return wording_of(defect.example.message) if defect.symptoms == ["error"] else ""

    def meets(part: DefectPart) -> bool:
        """Tells whether the graph's failing cases fit the terms of one of the operator's causes."""
        # Inputs have other names in a graph, so any of them may be the one.
        requests = [values - {None} for feature, values in graph.extent.items() if feature.is_request]

        def fits(feature: Feature, values: frozenset[Value]) -> bool:
            if feature.is_request:
                return any(taken and taken <= values for taken in requests) or values == GRADIENT
            # The graph must not fail under a value with which the operator alone was found right.
            return not graph.extent.get(feature, frozenset()) & part.spared[feature]

        return Feature("spec") not in part.terms and all(fits(*term) for term in part.terms.items())

    return (
        graph.op != alone.op
        and alone.op in graph.operators
        and graph.symptoms[0] in alone.symptoms
        and (kinds(graph), words(graph)) == (kinds(alone), words(alone))
        and {target.backend for target in graph.targets} <= {target.backend for target in alone.targets}
        and any(map(meets, alone.parts))
    )


def _examples(results: Results, condition: str) -> Iterator[tuple[RowKey, Example]]:
    """Reads the rows that meet an SQL condition, which may end in ORDER BY."""
    query = f"SELECT case_id, point, {', '.join(_CONTEXT)}, axes, status, message FROM {results.view} WHERE {condition}"
    for row in results.db.sql(query).to_arrow_table().to_pylist():
        key = RowKey(row["spec"], row.pop("point"), repr([row[name] for name in _CONTEXT]))
        yield key, Example(**row | {name: dict(row[name] or ()) for name in ("axes", "grad_req")})


def _command(name: str, example: Example, results: Results) -> str:
    """Writes the `sweep` command of this name for an example, with the flags that are needed to choose its target."""
    manifest = next(run.manifest for run in results.runs if run.name == example.run)
    words = ["sweep", name, f"./{example.run}" if example.run.startswith("-") else example.run, example.case_id]
    for part in Target._fields:
        if len({getattr(target, part) for target in manifest.targets}) > 1:
            words += [f"--{part}", getattr(example, part)]
    return shlex.join(words)


def _make_defect(table: CaseTable, causes: list[Cause], failures: Failures, outcomes: Outcomes) -> Defect:
    """Sums up a group of causes as one `Defect`, with its condition, its counts and its smallest case."""
    rows = union(cause.rows for cause in causes)
    symptoms: Counter[str] = Counter()
    tensors: Counter[str] = Counter()
    for cause in causes:
        for symptom in cause.symptoms:
            symptoms[symptom] += (cause.rows & failures[Failure(cause.tensor, symptom)]).bit_count()
        if cause.tensor:
            tensors[cause.tensor] += cause.rows.bit_count()

    alternatives = _alternatives(table, causes)
    specs = table.specs_in(rows)
    inside = union(map(table.meeting, alternatives)) & table.of_specs(specs)
    elsewhere = union(some for failure, some in outcomes.failures.items() if failure.tensor not in tensors)
    # The example should show this defect and no other, every time.
    clearest = _narrow_if_possible(rows, union(cause.alone for cause in causes), ~outcomes.flaky, ~elsewhere)
    # These cases meet the condition, and yet a cause's tensor is right in them.
    spared = union(cause.correct & (table.meeting(cause.terms) if cause.exact else inside) for cause in causes)
    fixed = _fixed_terms(table, rows, specs)
    return Defect(
        op=table.op,
        specs=specs,
        condition=to_sql([fixed | terms for terms in alternatives], {Feature("op"): [table.op]} | table.values),
        symptoms=[symptom for symptom, _ in symptoms.most_common()],
        tensors=[tensor for tensor, _ in tensors.most_common()],
        cases=rows.bit_count(),
        passing=(inside & ~rows & spared).bit_count(),
        targets=count_by_target(table, rows),
        parts=[_make_part(table, cause) for cause in causes],
        smallest=_smallest_case(table, clearest),
        extent={f: table.values_in(f, rows) for f in table.values if f.column not in ("spec", "axes", "shapes")},
        operators=table.operators,
    )


def _make_part(table: CaseTable, cause: Cause) -> DefectPart:
    terms, own = cause.terms, table.own_request(cause.tensor)
    spared = {f: table.values_in(f, table.meeting(without(terms, [f])) & cause.correct) - terms[f] for f in terms}
    wordings = sorted(filter(None, table.values_in(WORDING, cause.rows)))
    flaky = not cause.rows & ~table.now.flaky
    return DefectPart(table.specs_in(cause.rows), cause.tensor, cause.symptoms, terms, own, spared, wordings, flaky)


def _fixed_terms(table: CaseTable, rows: Rows, specs: list[str]) -> Terms:
    """Returns terms that hold for the whole table, but that a reader of the condition still needs.

    They name a lone operator's choices, such as `act_type`, and the operator itself if a spec ranges over several.
    """
    nodes = table.expanded(int(table.points_in(rows)[0])).subject.nodes
    fixed: Terms = {}
    if len(nodes) == 1:
        words = [Feature("params", name) for name, value in nodes[0].params.items() if type(value) is str]
        fixed = {f: frozenset(table.values[f]) for f in words if len(table.values.get(f, ())) == 1}
    bodies = [source.spec.body for source in table.specs if source.spec.name in specs]
    written = [body.get("op") or body.get("block") or body.get("graph") for body in bodies]
    names = [node["op"] for item in written for node in (item if isinstance(item, list) else [{"op": item}])]
    if "${" in str(names):  # The spec takes its operator from an axis, as in `op: ${op}`.
        fixed[Feature("op")] = frozenset({table.op})
    return fixed


def _alternatives(table: CaseTable, causes: list[Cause]) -> list[Terms]:
    """Returns the causes' conjunctions without those that add no case. Several inexact ones are joined into one."""
    kept = list(causes)
    for cause in sorted(causes, key=lambda cause: (-len(cause.terms), cause.rows.bit_count())):
        others = [other for other in kept if other is not cause]
        if not cause.rows & ~union(table.meeting(other.terms) for other in others):
            kept = others
    if not kept[0].exact and len(kept) > 1:
        return [table.hull(union(cause.rows for cause in kept), {f for cause in kept for f in cause.terms})]
    order = list(table.values)
    return sorted((cause.terms for cause in kept), key=lambda terms: sorted(map(order.index, terms)))


def _narrow_if_possible(rows: Rows, *preferences: Rows) -> Rows:
    """Narrows `rows` to each of the preferences in turn, and skips any that would leave no case."""
    for preferred in preferences:
        rows = rows & preferred or rows
    return rows


def _smallest_case(table: CaseTable, rows: Rows) -> RowKey:
    """Chooses the case with the fewest elements, and then with the plainest settings and the fewest gradients."""
    positions = table.positions(rows)
    sizes = table.points["size"].to_numpy()
    points = table.point[positions]
    point = int(points[sizes[points] == sizes[points].min()].min())

    def plainness(position: int) -> Iterable[int]:
        for feature in reversed(table.features):
            value = table.value_at(feature, position)
            if feature.is_request:
                yield list(GradReq).index(GradReq(value)) if value else 0
            elif feature.column == "dtype":
                yield value != "float32"
            elif not feature.of_point:
                yield table.values[feature].index(value)

    position = min(map(int, positions[points == point]), key=lambda position: list(plainness(position)))
    [group] = table.groups.select(_CONTEXT).slice(table.group_at(position), 1).to_pylist()
    return RowKey(group["spec"], table.points["point"][point].as_py(), repr(list(group.values())))


def count_by_target(table: CaseTable, rows: Rows) -> dict[Target, int]:
    counts = np.bincount(table.groups_in(rows), minlength=len(table.groups))
    counted = table.groups.select(Target._fields).append_column("rows", [counts]).filter(counts > 0)
    totals = counted.group_by(list(Target._fields), use_threads=False).aggregate([("rows", "sum")]).to_pylist()
    return dict(sorted((Target(row["build"], row["backend"], row["pool"]), row["rows_sum"]) for row in totals))
