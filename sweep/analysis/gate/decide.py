"""Decides whether results pass the gate: every failing tensor of every case must be accepted, and nothing missing.

A failure is accepted if an entry of the known-defects file describes it, or if the baseline has it in the same case.
That is decided case by case. Failures are grouped into defects only afterwards, in order to show them.

A *gap* is a sentence that says why the results are incomplete. Sets of cases are integers with one bit for each case,
and `table.now` and `table.old` say how the cases did in the results and in the baseline: see `defects.table`.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from sweep.analysis import compare
from sweep.analysis.gate.result import EntryUsage, GateResult
from sweep.analysis.gate.undecided import as_gaps, by_spec_and_reason, in_need_of_acceptance, lost_cases
from sweep.analysis.known.entries import KnownDefect, read_known
from sweep.analysis.known.labels import labeller, matcher_for
from sweep.analysis.known.matching import Matcher, concerns, likely_mistakes
from sweep.analysis.unchecked import never_compared, not_checked, partly_run_specs
from sweep.defects.changes import caveats, values_not_held
from sweep.defects.find import Labeller, count_by_target, defects_in, finish_defects, ops_where
from sweep.defects.groups import group_cases
from sweep.defects.luck import with_later_crashes
from sweep.defects.table import CaseTable, Failures, load_tables, union
from sweep.errors import Incomplete, SweepError
from sweep.model.case import Selection, Target
from sweep.model.words import Symptom
from sweep.spec import names
from sweep.spec.source import GraphBatch
from sweep.store.location import Location
from sweep.store.manifest import Tally, lost_sentence
from sweep.store.reader import EVERY_TARGET, Results, all_gaps, is_chosen, literal, open_results
from sweep.text import count

_UNJUDGED = "status IN ('unsupported', 'inconclusive')"
_MOST_GAPS_OF_A_KIND = 20


@dataclass(frozen=True)
class Acceptance:
    """Holds the options that say which failures to accept: `--baseline`, `--baseline-build` and `--known`."""

    baselines: Sequence[Location] = ()
    baseline_builds: Sequence[str] = ()
    known: Sequence[Path] = ()

    @contextmanager
    def open(
        self, folders: Sequence[Location], selection: Selection, partial: bool = False, alone: bool = False
    ) -> Iterator[tuple[Results, Results | None, list[KnownDefect]]]:
        """Opens the results and the baseline, and yields them with the entries of the known-defects files.

        The baseline is None without `--baseline`, even if the results hold what `--baseline-build` made of them.
        """
        entries = [entry for path in self.known for entry in read_known(path)]
        with open_results(folders, selection, partial=partial, alone=alone) as results:
            if self.baselines:
                chosen = replace(selection, builds=self.baseline_builds)
                with compare.open_baseline(self.baselines, chosen, results, "--baseline-build") as baseline:
                    yield results, baseline, entries
                return
            for name in self.baseline_builds:
                if name not in results.baselines:
                    raise SweepError(
                        f"{results.name} was not run with --baseline-build {name}. Give that flag to `sweep run`, "
                        "or name a run of that build with --baseline."
                    )
            yield results, None, entries


def gate(
    folders: Sequence[Location],
    selection: Selection = EVERY_TARGET,
    baselines: Sequence[Location] = (),
    baseline_builds: Sequence[str] = (),
    known: Sequence[Path] = (),
    require: Sequence[str] = (),
    partial: bool = False,
    alone: bool = False,
    list_accepted: bool = False,
) -> GateResult:
    """Does the work of `sweep gate`. Damaged results are returned as gaps, so that a CI job's reports name the file.

    With `alone`, a shard is judged without the other shards of its sweep.
    """
    backends = [names.backend(name) for name in require]
    try:
        acceptance = Acceptance(baselines, baseline_builds, known)
        with acceptance.open(folders, selection, partial, alone) as (results, baseline, entries):
            decision = decide(results, baseline, entries, list_accepted)
            decision.gaps += _unmet_requirements(results, decision.tally, backends)
            if not (decision.gaps or (alone and results.runs[0].manifest.shard[1] > 1)):
                decision.gaps = _nothing_compared(results, decision)
            decision.gaps += _first_few(as_gaps(decision.undecided))
            return decision
    except Incomplete as damage:
        return GateResult(gaps=str(damage).splitlines())


def decide(
    results: Results, baseline: Results | None, entries: Sequence[KnownDefect], list_accepted: bool = False
) -> GateResult:
    """Sorts the failures of open results into new and accepted ones, and notes what the results lack."""
    decision = GateResult(notes=list(results.notes), tally=results.tally(), known=list(map(EntryUsage, entries)))
    decision.gaps = _first_few(all_gaps(results, decision.tally))
    decision.judged = _builds_and_times(results)
    old_tally = baseline.tally() if baseline else {}
    group_cases(results, baseline)
    decision.not_checked = not_checked(results, decision.tally, grouped=True)
    decision.not_checked += _entries_of_other_builds(entries, results)
    if baseline:
        _add_baseline_findings(decision, results, baseline, old_tally)
    elif results.baselines:
        _add_own_baseline_findings(decision, results)
    decision.lost += compare.weakened(results)
    decision.not_checked += _first_few(compare.status_changes(results, f"old_failures IS NOT NULL AND {_UNJUDGED}"))
    decision.worse = compare.worse_failures(results)

    # Only operators with something to accept are loaded, and those that an entry names, since it may now be fixed.
    failing = "failures NOTNULL OR old_failures NOTNULL"
    ops = ops_where(results, f"{failing} OR status = 'inconclusive' OR (old_status = 'pass' AND {_UNJUDGED})")
    subjects = results.db.sql("SELECT DISTINCT spec, op FROM case_groups").fetchall()
    ops |= {op for spec, op in subjects if any(concerns(entry, spec, op) for entry in entries)}
    partly_run = partly_run_specs(results, decision.tally)
    for table in load_tables(results, ops):
        matcher = matcher_for(table, results)
        usages = [usage for usage in decision.known if matcher.applies(usage.entry)]
        labels = labeller(table, matcher, entries)
        unknown = _apply_entries(table, matcher, usages, partly_run, results.partial, decision.has_own_baseline)
        _add_defects(table, unknown, labels, decision, list_accepted)
        if baseline:
            _add_fixed(table, matcher, labels, decision)
        _add_unjudged(table, matcher, usages, decision)
    decision.new, decision.inherited, decision.accepted = (
        finish_defects(some, results) for some in (decision.new, decision.inherited, decision.accepted)
    )
    decision.fixed = finish_defects(decision.fixed, results, baseline)
    decision.lost = compare.summed(decision.lost)
    # An entry that met no case may be a misspelt one for a spec that still fails.
    unaccepted = [(spec, op) for spec, op in subjects if any(spec == name for name, _ in decision.unaccepted)]
    for usage in decision.known:
        if usage.unmatched and not usage.entry.is_shipped:
            decision.notes += likely_mistakes(usage.entry, unaccepted)
    return decision


def _add_own_baseline_findings(decision: GateResult, results: Results) -> None:
    """Adds what the runs themselves have learnt from `--baseline-build`, beyond the cases' own outcomes."""
    decision.has_own_baseline = True
    decision.not_checked += caveats(results)
    manifests = [run.manifest for run in results.runs]
    baselines = {entry.name: entry for m in manifests for entry in m.baselines if entry.name in results.baselines}
    decision.judged += [f"baseline: {name} (MXNet {entry.version})" for name, entry in baselines.items()]
    lost = (target for m in manifests for target in m.lost_targets if is_chosen(target, results.selection))
    decision.lost_backends = list(map(lost_sentence, dict.fromkeys(lost)))
    if {entry.identity for m in manifests for entry in m.builds} == {entry.identity for entry in baselines.values()}:
        decision.notes.append("The baseline is the same build as the candidate.")


def _add_baseline_findings(decision: GateResult, results: Results, baseline: Results, old_tally: Tally) -> None:
    """Adds what the results have lost since the baseline: targets, cases, references and strict bounds."""
    decision.judged += [f"baseline: {sentence}" for sentence in _builds_and_times(baseline)]
    decision.not_checked += values_not_held(results, baseline)
    decision.notes += baseline.notes + _warnings_about(baseline, results)
    places = {(target.backend, target.pool) for target in results.targets}
    lacking_targets = [
        f"The baseline has the backend {target.backend} in the pool {target.pool}, and the results do not."
        for target in baseline.targets
        if (target.backend, target.pool) not in places
    ]
    decision.gaps += baseline.gaps + _first_few(lacking_targets)
    lacked: Counter[tuple[str, str]] = Counter()
    for change in compare.missing(results, baseline, old_tally):
        if (change.backend, change.pool) in places:
            lacked[change.spec, f"{change.backend} {change.pool}"] += change.cases
    if results.partial and lacked:
        total = sum(statuses.total() for statuses in old_tally.values())
        decision.not_checked.insert(0, f"{lacked.total():,} of the baseline's {count(total, 'case')} were not run")
    else:
        decision.gaps += _first_few(
            f"The results lack {count(cases, 'case')} of the spec '{spec}' that the baseline has on {place}."
            for (spec, place), cases in lacked.items()
        )
    decision.loosened = compare.loosened_tolerances(results, baseline)


def _add_defects(
    table: CaseTable, unknown: Failures, labels: Labeller, decision: GateResult, list_accepted: bool
) -> None:
    """Groups a table's failures into defects, and adds them. `unknown` has the failures that no entry accepts."""
    new = {failure: rows & unknown[failure] for failure, rows in compare.new_failures(table).items()}
    inherited = {failure: unknown[failure] & ~new[failure] for failure in new}
    decision.new += defects_in(table, new, table.now, labels)
    decision.inherited += defects_in(table, inherited, table.now, labels)
    if list_accepted:
        known = {failure: rows & ~unknown[failure] for failure, rows in table.now.failures.items()}
        decision.accepted += defects_in(table, known, table.now, labels)
    for spec in table.specs_in(rows := union(new.values())):
        for target, cases in count_by_target(table, rows & table.of_specs([spec])).items():
            decision.unaccepted[spec, target] += cases


def _add_fixed(table: CaseTable, matcher: Matcher, labels: Labeller, decision: GateResult) -> None:
    """Adds the defects that only the baseline has. One that is known to show only now and then is not called fixed."""
    rare = [usage.entry for usage in decision.known if usage.entry.may_not_show]
    old = {f: rows & ~union(matcher.could_show(entry, f) for entry in rare) for f, rows in table.old.failures.items()}
    decision.fixed += compare.fixed_in(table, old, decision.loosened, labels)


def _apply_entries(
    table: CaseTable,
    matcher: Matcher,
    usages: Sequence[EntryUsage],
    partly_run: set[str],
    partial: bool,
    has_own_baseline: bool,
) -> Failures:
    """Returns the failures that no entry accepts, and records in each of `usages` what its entry met.

    `partly_run` names the specs of which some cases were not run, and `partial` is the flag `--partial`.
    """
    unknown = dict(table.now.failures)
    # Generated graphs are a sample, so those that pass do not show that a defect is gone.
    doubtful = table.of_specs(
        s.name for s in table.specs if s.spec.tolerance or isinstance(s, GraphBatch) or s.name in partly_run
    )
    for usage in (usage for usage in usages if usage.entry.symptoms):
        accepted = accepted_by(usage.entry, table, matcher)
        for failure, rows in accepted.items():
            # An entry for an old defect does not excuse a tensor that was right in the baseline, or has got worse. The
            # symptom `changed` only says that a result differs from the baseline's, as may be intended.
            is_meant = failure.symptom == Symptom.CHANGED or (has_own_baseline and usage.entry.is_on_purpose)
            regressed = 0 if is_meant else table.old.correct(failure.tensor)
            unknown[failure] &= ~rows | regressed
        by_tensor = matcher.covered(usage.entry)
        covered = union(by_tensor.values()) | union(accepted.values())
        usage.accepted += union(accepted.values()).bit_count()
        usage.passing += (covered & table.now.passed).bit_count()
        usage.failing += (covered & table.now.judged & ~table.now.passed).bit_count()
        usage.right |= {tensor for tensor, rows in by_tensor.items() if rows & table.now.passed}
        usage.asked |= {tensor for tensor, rows in by_tensor.items() if rows}
        # Without a baseline, `changed` cannot show.
        usage.doubtful |= Symptom.CHANGED in usage.entry.symptoms and not table.old.judged
        usage.doubtful |= partial or bool(covered & doubtful) or usage.entry.may_not_show
    return unknown


def accepted_by(entry: KnownDefect, table: CaseTable, matcher: Matcher) -> Failures:
    """Returns, for each failure in the table, the cases that have it and in which the entry accepts it."""
    return {
        failure: with_later_crashes(table, failure, rows & matcher.described(entry, failure, rows))
        for failure, rows in table.now.failures.items()
    }


def _add_unjudged(table: CaseTable, matcher: Matcher, usages: Sequence[EntryUsage], decision: GateResult) -> None:
    """Adds the cases that are inconclusive, or that only the baseline judges, and that nothing accepts."""
    undecided, lost = in_need_of_acceptance(table), lost_cases(table)
    for usage in (usage for usage in usages if usage.entry.reasons):
        accepted = matcher.unjudged(usage.entry)
        usage.accepted += accepted.bit_count()
        undecided &= ~accepted
        if usage.entry.is_on_purpose and (decision.has_own_baseline or not usage.entry.inconclusive):
            lost &= ~accepted
    # What the baseline decides and the candidate does not is a regression, and running it again would not mend that.
    decision.undecided += by_spec_and_reason(table, undecided & ~lost if decision.has_own_baseline else undecided)
    decision.dropped += by_spec_and_reason(table, lost)
    decision.lost += compare.status_changes_in(table, lost)


def _builds_and_times(results: Results) -> list[str]:
    """Says what was judged, so that yesterday's folder in a reused workspace cannot pass for today's."""
    chosen = {target.build for target in results.targets}
    return [
        f"{build.name} (MXNet {build.version}), run on {run.manifest.started_at:%Y-%m-%d at %H:%M} UTC, in {run.name}"
        for run in results.runs
        for build in run.manifest.builds
        if build.name in chosen
    ]


def _entries_of_other_builds(entries: Sequence[KnownDefect], results: Results) -> list[str]:
    """Warns, for each build that is being judged, of the entries whose key `found_in` names only other builds."""
    builds = dict.fromkeys(target.build for target in results.targets)
    counts = Counter((tuple(e.found_in), build) for e in entries for build in builds if build not in e.found_in)
    return [
        f"{count(number, 'known defect')} found in {', '.join(found)} would be accepted in another build, {build}"
        for (found, build), number in counts.items()
        if found
    ]


def _nothing_compared(results: Results, decision: GateResult) -> list[str]:
    """Returns a gap for each target on which no result, or no gradient, was compared, unless it fails anyway.

    A target whose cases all raise an error must not pass just because those errors are accepted.
    """
    lost = {(change.backend, change.pool) for change in decision.lost}
    failed = {target for _, target in decision.unaccepted} | {t for t in results.targets if (t.backend, t.pool) in lost}
    return [
        f"No {what} was compared for {Target(*at).in_words}."
        for *at, what in never_compared(results, "build, backend, pool", grouped=True)
        if Target(*at) not in failed
    ]


def _unmet_requirements(results: Results, tally: Tally, require: Sequence[str]) -> list[str]:
    """Returns a gap for each backend of `--require` that did not run.

    Each mkldnn target must also have run at least one MKLDNN kernel, since MXNet may fall back to its native ones.
    """
    gaps = []
    for backend in dict.fromkeys(require):
        targets = list(dict.fromkeys(target for _, target in tally if target.backend == backend))
        if not targets:
            gaps.append(f"The backend {backend} is required, and the results do not have it.")
        if backend != "mkldnn":
            continue
        for target in targets:
            at = " AND ".join(f"{part} = {literal(name)}" for part, name in target._asdict().items())
            ran = f"SELECT 1 FROM {results.view} WHERE {at} AND (kernel_forward != '' OR kernel_backward != '') LIMIT 1"
            if not results.db.sql(ran).fetchall():
                gaps.append(f"The backend mkldnn is required, and {target} never ran one of its kernels.")
    return gaps


def _warnings_about(baseline: Results, results: Results) -> list[str]:
    """Warns if the baseline has another seed than the results, or the same build or the same libmxnet."""

    def seeds(side: Results) -> set[int]:
        return {seed for run in side.runs for seed in run.manifest.seeds}

    def contents(side: Results) -> set[str]:
        chosen = {target.build for target in side.targets}
        return {build.identity for run in side.runs for build in run.manifest.builds if build.name in chosen}

    def libraries(side: Results) -> set[str]:
        return {entry.sha256 for run in side.runs for entry in run.manifest.processes if entry.key in side.targets}

    doubts = []
    if not seeds(results) <= seeds(baseline):
        doubts.append("The baseline has another seed, so a defect that depends on the data may seem new.")
    if contents(results) == contents(baseline):
        doubts.append("The baseline is of the same build as the results.")
    elif libraries(results) & libraries(baseline):
        doubts.append("The baseline ran the same libmxnet as the results, so only their Python can differ.")
    return doubts


def _first_few(items: Iterable[object]) -> list[str]:
    """Returns the items as sentences, and cuts a long list short with one that counts the rest."""
    sentences = list(map(str, items))
    more = len(sentences) - _MOST_GAPS_OF_A_KIND
    return sentences if more < 2 else [*sentences[:_MOST_GAPS_OF_A_KIND], f"And {more:,} more like these."]
