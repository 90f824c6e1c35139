"""Finds the distinct defects in some results: what fails, when, how often, and the smallest case that shows it.

There are two steps. `defects_in` works on one operator's table, and makes a `Defect` of each group of causes.
`finish_defects` then takes the defects of all operators together. It looks up their smallest cases in the results, and
has `related` join those that have one cause: if `Convolution` ignores `add`, then the same failure in the graph
`Convolution,Activation` is not a second defect.

A defect's condition is meant only within its specs. The defect is exact if there the condition holds for no case in
which its tensors are right.

A cause (`merge.Cause`) is one tensor with the terms under which it is wrong; `condition` defines terms and features.
A set of cases (`Rows`) is an integer with one bit for each case; see `table`.
"""

import shlex
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace

import numpy as np

from sweep.defects.causes import find_causes
from sweep.defects.changes import change_in
from sweep.defects.condition import Feature, Terms, to_sql, to_words, without
from sweep.defects.costs import is_unusual
from sweep.defects.defect import Defect, DefectPart, Example, Label, RowKey
from sweep.defects.groups import group_cases
from sweep.defects.harm import harm_of
from sweep.defects.merge import Cause
from sweep.defects.pairing import notable
from sweep.defects.related import join_related
from sweep.defects.table import WORDING, CaseTable, Failures, Outcomes, Rows, load_tables, union
from sweep.model.case import Target
from sweep.model.signature import Failure
from sweep.model.words import GradReq
from sweep.store.reader import IS_DEFECT, Results, literals

# Together with the point, these columns tell one case's row from another's.
_CONTEXT = ("run", "spec", "build", "backend", "pool", "mode", "phase", "dtype", "grad_req")
# A labeller is given a failure and some cases. It returns those that known-defects entries describe, by their label.
Labeller = Callable[[Failure, Rows], dict[Label, Rows]]


def find_defects(
    results: Results, ops: Collection[str] = (), labeller: Callable[[Results, CaseTable], Labeller] | None = None
) -> list[Defect]:
    """Returns every defect in the results, or only those of `ops`, whether or not a baseline has it too."""
    if not results.db.sql(f"SELECT 1 FROM {results.view} WHERE {IS_DEFECT} LIMIT 1").fetchall():
        return []
    group_cases(results, with_own_baseline=False)
    found = []
    for table in load_tables(results, ops or ops_where(results, "failures IS NOT NULL")):
        found += defects_in(table, table.now.failures, table.now, labeller and labeller(results, table))
    return finish_defects(found, results)


def ops_where(results: Results, condition: str) -> set[str]:
    """Returns the values of `op` in the rows of `case_groups` that meet an SQL condition."""
    return {op for (op,) in results.db.sql(f"SELECT DISTINCT op FROM case_groups WHERE {condition}").fetchall()}


def defects_in(
    table: CaseTable,
    failures: Failures,
    outcomes: Outcomes,
    labels: Labeller | None = None,
    also_correct: Failures | None = None,
) -> list[Defect]:
    """Returns the defects behind some of a table's failures. They cannot be shown before `finish_defects`.

    Where known-defects entries describe all the cases of a group of causes, each entry's cases are one defect.
    """
    defects, groups = [], find_causes(table, failures, outcomes, also_correct)
    by_label: dict[Label, Failures] = {}
    for causes in groups:
        shares = _shares(_failures_of(causes, failures), labels) if labels else {}
        if not shares:
            defects.append(_make_defect(table, causes, failures, outcomes, None))
        for label, some in shares.items():
            own = by_label.setdefault(label, {})
            own |= {failure: rows | own.get(failure, 0) for failure, rows in some.items()}
    for label, some in by_label.items():
        whole = [causes for causes in groups if _failures_of(causes, failures) == some]
        causes = [cause for group in whole[:1] or find_causes(table, some, outcomes, also_correct) for cause in group]
        defects.append(_make_defect(table, causes, some, outcomes, label))
    return defects


def _failures_of(causes: list[Cause], failures: Failures) -> Failures:
    """Returns those of the failures that some causes account for."""
    mine = {f: union(c.rows for c in causes if c.tensor == f.tensor and f.symptom in c.symptoms) for f in failures}
    return {failure: rows & failures[failure] for failure, rows in mine.items() if rows & failures[failure]}


def _shares(failures: Failures, labels: Labeller) -> dict[Label, Failures]:
    """Shares some failures out among the entries that describe them. Returns nothing if any would be left over."""
    # Trying an entry on many points is slow, and the first and the last case mostly show that none will do.
    ends = {failure: (rows & -rows) | (1 << rows.bit_length() - 1) for failure, rows in failures.items()}
    shares: dict[Label, Failures] = {}
    for failure, rows in (*ends.items(), *failures.items()):
        described = labels(failure, rows)
        if union(described.values()) != rows:
            return {}
        for label, some in described.items():
            shares.setdefault(label, {})[failure] = some
    return shares


def finish_defects(defects: list[Defect], results: Results, baseline: Results | None = None) -> list[Defect]:
    """Gives each defect its example and its commands, joins those that have one cause, and puts the worst first.

    For defects that have been fixed, pass `baseline`. The examples and the builds are then taken from there.
    """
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
    explorations = {run.name for run in results.runs if run.manifest.is_exploration}
    for defect, case in zip(defects, examples, strict=True):
        defect.example, defect.is_generated = case, case.run in explorations
        if not baseline and (change := change_in(results, case.run, case.case_id, case.target)):
            defect.example = replace(case, message=". Besides, ".join(filter(None, [change, case.message])))
        defect.rerun, defect.repro = (_command(name, case, baseline or results) for name in ("rerun", "repro"))
        if baseline:
            builds = {(target.backend, target.pool): target.build for target in baseline.targets}
            defect.targets = {t._replace(build=builds[t.backend, t.pool]): n for t, n in defect.targets.items()}
    return join_related(defects)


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


def _make_defect(
    table: CaseTable, causes: list[Cause], failures: Failures, outcomes: Outcomes, label: Label | None
) -> Defect:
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
    condition = [fixed | terms for terms in alternatives], {Feature("op"): [table.op]} | table.values
    return Defect(
        op=table.op,
        specs=specs,
        condition=to_sql(*condition),
        in_words=to_words(*condition),
        symptoms=[symptom for symptom, _ in symptoms.most_common()],
        tensors=[tensor for tensor, _ in tensors.most_common()],
        cases=rows.bit_count(),
        passing=(inside & ~rows & spared).bit_count(),
        targets=count_by_target(table, rows),
        harm=harm_of(table, causes),
        label=label,
        fixed=fixed,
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

    They name a lone operator's choices, such as `act_type`, anything unusual in its use, such as a sparse input, and
    the operator itself if a spec ranges over several.
    """
    nodes = table.expanded(int(table.points_in(rows)[0])).subject.nodes
    fixed: Terms = {}
    if len(nodes) == 1:
        words = [Feature("params", name) for name, value in nodes[0].params.items() if type(value) is str]
        fixed = {f: frozenset(table.values[f]) for f in words if len(table.values.get(f, ())) == 1}
    fixed |= {f: frozenset(values) for f, values in table.values.items() if is_unusual(f, frozenset(values))}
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
    if not any(cause.exact for cause in kept) and len(kept) > 1:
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
