"""Lists what a run did not check. Its summary and the gate always print this, so that a pass is not overrated."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from sweep.model.words import Status
from sweep.spec.known_names import known_names
from sweep.store.completeness import expected_rows
from sweep.store.manifest import Tally
from sweep.store.reader import IS_UNAVAILABLE, Results, literals, skipped_specs
from sweep.text import count, listed

_MOST_NAMED, _LONGEST_NAME = 3, 40
_HAS_BACKWARD = "list_has_any(map_values(grad_req), ['write', 'add'])"
_COMPARED = "status IN ('pass', 'mismatch')"


def not_checked(results: Results, tally: Tally, grouped: bool = False) -> list[str]:
    """Returns a sentence for each kind of case that was not run, not judged, or judged less strictly.

    Pass `grouped` if the table `case_groups` exists, which spares a pass over the rows.
    """
    totals = sum(tally.values(), Counter[str]())
    statuses = [status for status in (Status.UNSUPPORTED, Status.INCONCLUSIVE) if totals[status]]
    found = [_describe_unjudged(results, status, totals[status]) for status in statuses]
    specs = _describe_unchecked_specs(results, tally, grouped)
    processes = dict.fromkeys(doubt for run in results.runs for doubt in run.manifest.not_checked(results.targets))
    return [*_not_run(results, totals.total()), *found, *specs, *_describe_weaker_passes(results), *processes]


def partly_run_specs(results: Results, tally: Tally) -> set[str]:
    """Returns the specs of which some cases were not run, since a flag left them out or the run ended early."""
    due = expected_rows([run.manifest for run in results.runs])
    unfinished = {spec for (spec, target), statuses in tally.items() if statuses.total() < due[spec, target]}
    return unfinished.union(*_specs_by_thinning_flag(results).values())


def _specs_by_thinning_flag(results: Results) -> dict[str, set[str]]:
    """Returns, for each flag that leaves cases out, such as `--strength`, the specs that it was applied to."""
    found = defaultdict(set)
    for spec in (spec for run in results.runs for spec in run.manifest.specs if not spec.generated):
        for flag in spec.source.filter.flags:
            found[flag].add(spec.name)
    return found


def _not_run(results: Results, stored: int) -> list[str]:
    """Says what share of the planned cases was run, if a run was ended early on purpose."""
    reasons = dict.fromkeys(run.manifest.stopped or "" for run in results.runs if run.manifest.ended_by)
    due = expected_rows([run.manifest for run in results.runs])
    planned = sum(cases for (_, target), cases in due.items() if target in results.targets)
    if not reasons or stored >= planned:
        return []
    # The share is rounded down, so that it never says 100%.
    share = f"{1000 * stored // planned / 10:.1f}%"
    return [f"Only {stored:,} of {planned:,} cases ({share}) were run, since {' and '.join(reasons)}"]


def never_compared(results: Results, key: str, grouped: bool) -> list[tuple[str, ...]]:
    """Finds the values of the columns `key` for which no result, or no gradient that was asked for, was compared.

    Each row has those values, and then the word `result` or `gradient`.
    """
    # A case asks for a gradient if it has the request `write` or `add`, and its operator is not known to have none.
    asks = f"{_HAS_BACKWARD} AND NOT list_contains([{literals(known_names().without_gradient)}], op)"
    rows = f"{'case_groups' if grouped else results.view} WHERE NOT {IS_UNAVAILABLE}"
    query = f"""
        SELECT {key}, CASE WHEN bool_or({_COMPARED}) THEN 'gradient' ELSE 'result' END
        FROM {rows} GROUP BY {key}
        HAVING NOT bool_or({_COMPARED}) OR (bool_or({asks}) AND NOT bool_or({_COMPARED} AND {_HAS_BACKWARD}))
        ORDER BY ALL
    """
    return results.db.sql(query).fetchall()


def _describe_unjudged(results: Results, status: Status, cases: int) -> str:
    """Says how many cases have this status, for which reasons, and in which operators most often."""
    query = f"SELECT reason, op, count(*) FROM {results.view} WHERE status = '{status}' GROUP BY ALL ORDER BY ALL"
    reasons: Counter[str] = Counter()
    ops: Counter[str] = Counter()
    for reason, op, number in results.db.sql(query).fetchall():
        reasons[reason] += number
        ops[op if len(op) <= _LONGEST_NAME else f"{op[:_LONGEST_NAME]}..."] += number
    text = f"{count(cases, 'case')} {status}"
    if None not in reasons:
        text += f" ({', '.join(f'{number:,} {reason}' for reason, number in reasons.most_common())})"
    commonest = ", ".join(f"{op} ({number:,})" for op, number in ops.most_common(_MOST_NAMED))
    return f"{text}, {'most ' if len(ops) > _MOST_NAMED else ''}in {commonest}"


def _describe_unchecked_specs(results: Results, tally: Tally, grouped: bool) -> Iterator[str]:
    """Yields a sentence for each way in which whole specs went unchecked, or were run only in part."""
    named = {spec.name for run in results.runs for spec in run.manifest.specs}
    uncompared = never_compared(results, "spec", grouped)
    for what, specs in {
        "ran on no target": named - {spec for spec, _ in tally.keys() - skipped_specs(results, tally).keys()},
        "never gave a result to compare": {spec for spec, what in uncompared if what == "result"},
        "never gave a gradient to compare": {spec for spec, what in uncompared if what == "gradient"},
        **{f"ran only in part, under {flag}": specs for flag, specs in _specs_by_thinning_flag(results).items()},
    }.items():
        if specs:
            yield f"{count(len(specs), 'spec')} {what}: {listed(specs)}"


def _describe_weaker_passes(results: Results) -> Iterator[str]:
    """Yields a sentence for each way in which cases passed a weaker test than a reference with the derived bound."""
    for what, condition in {
        "only against their traced graph, which cannot show a fault in the block's own Python": "oracle = 'traced'",
        "without a reference": "oracle NOT IN ('reference', 'traced')",
        "under a spec's own tolerance": "tolerance IS NOT NULL",
    }.items():
        query = f"SELECT spec, count(*) FROM {results.view} WHERE status = 'pass' AND {condition} GROUP BY spec"
        if cases := dict(results.db.sql(query).fetchall()):
            yield f"{count(sum(cases.values()), 'case')} passed {what}: {listed(cases)}"
