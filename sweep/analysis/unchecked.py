"""What results do not show. A run's summary and a gate always say it, since green must not be taken for more."""

from collections import Counter
from collections.abc import Collection, Iterator

from sweep.analysis.defects.groups import WORDING
from sweep.model.words import Status
from sweep.spec.known_names import known_names
from sweep.store.completeness import expected_rows
from sweep.store.manifest import Tally
from sweep.store.reader import IS_UNAVAILABLE, Results, literals, skipped_specs
from sweep.text import count

_MOST_REASONS, _LONGEST_REASON, _MOST_NAMED = 3, 120, 8
_HAS_BACKWARD = "list_has_any(map_values(grad_req), ['write', 'add'])"
_THINNING = ("strength", "selection", "only_layouts", "only_cases")
_COMPARED = "status IN ('pass', 'mismatch')"


def not_checked(results: Results, tally: Tally, grouped: bool = False) -> list[str]:
    """A sentence for each kind. `grouped` says that `case_groups` is there, which spares a pass over the rows."""
    totals = sum(tally.values(), Counter[str]())
    statuses = [status for status in (Status.UNSUPPORTED, Status.INCONCLUSIVE) if totals[status]]
    found = [_with_reasons(results, status, totals[status]) for status in statuses]
    specs = _about_specs(results, tally, grouped)
    return [*_not_run(results, totals.total()), *found, *specs, *_judged_otherwise(results)]


def thinned_specs(results: Results) -> set[str]:
    specs = (spec for run in results.runs for spec in run.manifest.specs)
    return {spec.name for spec in specs if any(map(spec.resolved.get, _THINNING)) and not spec.generated}


def unfinished_specs(results: Results, tally: Tally) -> set[str]:
    due = expected_rows([run.manifest for run in results.runs])
    return {spec for (spec, target), statuses in tally.items() if statuses.total() < due[spec, target]}


def _not_run(results: Results, stored: int) -> list[str]:
    reasons = dict.fromkeys(run.manifest.stopped or "" for run in results.runs if run.manifest.ended_by)
    due = expected_rows([run.manifest for run in results.runs])
    planned = sum(cases for (_, target), cases in due.items() if target in results.targets)
    if not reasons or stored >= planned:
        return []
    # Rounded down, so that it never says 100%.
    share = f"{1000 * stored // planned / 10:.1f}%"
    return [f"Only {stored:,} of {planned:,} cases ({share}) were run, since {' and '.join(reasons)}"]


def never_compared(results: Results, key: str, grouped: bool) -> list[tuple[str, ...]]:
    """The values of the columns `key` for which nothing of some kind was compared, and then `result` or `gradient`."""
    asks = f"{_HAS_BACKWARD} AND NOT list_contains([{literals(known_names().without_gradient)}], op)"
    rows = "case_groups WHERE NOT unavailable" if grouped else f"{results.view} WHERE NOT {IS_UNAVAILABLE}"
    query = f"""
        SELECT {key}, CASE WHEN bool_or({_COMPARED}) THEN 'gradient' ELSE 'result' END
        FROM {rows} GROUP BY {key}
        HAVING NOT bool_or({_COMPARED}) OR (bool_or({asks}) AND NOT bool_or({_COMPARED} AND {_HAS_BACKWARD}))
        ORDER BY ALL
    """
    return results.db.sql(query).fetchall()


def _with_reasons(results: Results, status: Status, cases: int) -> str:
    query = f"""
        SELECT sum(cases), min(message) FROM (
            SELECT message, count(*) AS cases FROM {results.view} WHERE status = '{status}' GROUP BY message
        ) GROUP BY {WORDING} ORDER BY 1 DESC, 2 LIMIT {_MOST_REASONS}
    """
    reasons = "; ".join(f"{_end_of(message or '')} ({n:,})" for n, message in results.db.sql(query).fetchall())
    return f"{count(cases, 'case')} {status}. Commonest: {reasons}"


def _end_of(message: str) -> str:
    """MXNet begins with the place and the check, and ends with the reason."""
    line = message.partition("\n")[0]
    return line if len(line) <= _LONGEST_REASON else "..." + line[-_LONGEST_REASON:]


def _about_specs(results: Results, tally: Tally, grouped: bool) -> Iterator[str]:
    named = {spec.name for run in results.runs for spec in run.manifest.specs}
    uncompared = never_compared(results, "spec", grouped)
    for what, specs in {
        "ran on no target": named - {spec for spec, _ in tally.keys() - skipped_specs(results, tally).keys()},
        "never gave a result to compare": {spec for spec, what in uncompared if what == "result"},
        "never gave a gradient to compare": {spec for spec, what in uncompared if what == "gradient"},
        "ran only in part, under --strength, --where, --op or --failed": thinned_specs(results),
    }.items():
        if specs:
            yield f"{count(len(specs), 'spec')} {what}: {_listed(specs)}"


def _judged_otherwise(results: Results) -> Iterator[str]:
    for what, condition in {
        "without a reference": "oracle != 'reference'",
        "under a spec's own tolerance": "tolerance IS NOT NULL",
    }.items():
        query = f"SELECT spec, count(*) FROM {results.view} WHERE status = 'pass' AND {condition} GROUP BY spec"
        if cases := dict(results.db.sql(query).fetchall()):
            yield f"{count(sum(cases.values()), 'case')} passed {what}: {_listed(cases)}"


def _listed(names: Collection[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)
    return ", ".join(sorted(names)[:_MOST_NAMED]) + more
