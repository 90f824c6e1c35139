"""The verdict on a release: every failing tensor of every case has to be accepted, and nothing may be missing."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from sweep.analysis.compare import (
    StatusChange,
    changes,
    fixed_in,
    loosened_tolerances,
    missing,
    new_failures,
    open_baseline,
    values_not_held,
    weakened,
    worse_failures,
)
from sweep.analysis.gate.cases import StoredCases
from sweep.analysis.gate.known import KnownDefect, read_known
from sweep.analysis.gate.matching import Matcher, concerns, likely_mistakes
from sweep.analysis.gate.undecided import Undecided, as_gaps, by_spec_and_reason, in_need_of_acceptance
from sweep.analysis.unchecked import never_compared, not_checked, thinned_specs, unfinished_specs
from sweep.defects.find import Defect, count_by_target, defects_in, finish_defects, ops_where
from sweep.defects.groups import group_cases
from sweep.defects.luck import with_later_crashes
from sweep.defects.table import CaseTable, Failures, load_tables, union
from sweep.errors import Exit, Incomplete
from sweep.model.case import Selection, Target
from sweep.model.words import Symptom
from sweep.spec import names
from sweep.store.location import Location
from sweep.store.manifest import Tally
from sweep.store.reader import EVERY_TARGET, Results, all_gaps, literal, open_results
from sweep.text import count

_MOST_GAPS_OF_A_KIND = 20


@dataclass
class EntryUsage:
    """What became of one entry of the known-defects file."""

    entry: KnownDefect
    # The cases in which it accepted a failure.
    accepted: int = 0
    # Of the cases that meet its condition, those that pass and those that fail in any way.
    passing: int = 0
    failing: int = 0
    # Its tensors that were found right, and those that a case asks for. None stands for the forward.
    right: set[str | None] = field(default_factory=set)
    asked: set[str | None] = field(default_factory=set)
    # Whether its failing cases may have been left out, or hidden by a tolerance.
    doubtful: bool = False

    @property
    def fixed(self) -> bool:
        return self.passing > 0 and not self.failing and not self.doubtful and self.right == self.asked

    @property
    def unmatched(self) -> bool:
        return not (self.passing or self.failing or self.accepted)


@dataclass
class GateResult:
    # Sentences: why no verdict can be given, and what else a reader should know.
    gaps: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Sentences: the build and the time of each run that was judged, and of each baseline.
    judged: list[str] = field(default_factory=list)
    tally: Tally = field(default_factory=dict)
    # Defects that nothing accepts, and the number of their cases for each spec and target.
    new: list[Defect] = field(default_factory=list)
    unaccepted: Counter[tuple[str, Target]] = field(default_factory=Counter)
    # Cases that passed in the baseline and are no longer judged, or no longer against a reference.
    lost: list[StatusChange] = field(default_factory=list)
    # Inconclusive cases that nothing accepts. They are gaps to the gate, though not to `explain` or `report`.
    undecided: list[Undecided] = field(default_factory=list)
    # Sentences: failures of the baseline that count as new; tolerances that grew, by spec; what was not checked.
    worse: list[str] = field(default_factory=list)
    loosened: dict[str, str] = field(default_factory=dict)
    not_checked: list[str] = field(default_factory=list)
    known: list[EntryUsage] = field(default_factory=list)
    # Defects that the baseline has too, and no entry accepts; and defects that only the baseline has.
    inherited: list[Defect] = field(default_factory=list)
    fixed: list[Defect] = field(default_factory=list)
    # The defects that entries accept. Only `explain` and `report` ask for them.
    accepted: list[Defect] = field(default_factory=list)

    @property
    def defects(self) -> list[tuple[Defect, str | None]]:
        """The new ones first, and the others with what accepts them."""
        groups = {None: self.new, "baseline": self.inherited, "known": self.accepted}
        return [(defect, accepted_by) for accepted_by, some in groups.items() for defect in some]

    @property
    def exit_code(self) -> Exit:
        return Exit.of(self.gaps, self.new or self.lost or self.loosened)


@dataclass(frozen=True)
class Acceptance:
    """What `--baseline`, `--baseline-build` and `--known` say."""

    baselines: Sequence[Location] = ()
    baseline_builds: Sequence[str] = ()
    known: Sequence[Path] = ()

    @contextmanager
    def open(
        self, folders: Sequence[Location], selection: Selection, partial: bool = False
    ) -> Iterator[tuple[Results, Results | None, list[KnownDefect]]]:
        """The results, the baseline, and the entries."""
        entries = [entry for path in self.known for entry in read_known(path)]
        with ExitStack() as stack:
            results = stack.enter_context(open_results(folders, selection, partial=partial))
            baseline = None
            if self.baselines:
                chosen = replace(selection, builds=self.baseline_builds)
                baseline = stack.enter_context(open_baseline(self.baselines, chosen, results, "--baseline-build"))
            yield results, baseline, entries


def gate(
    folders: Sequence[Location],
    selection: Selection = EVERY_TARGET,
    baselines: Sequence[Location] = (),
    baseline_builds: Sequence[str] = (),
    known: Sequence[Path] = (),
    require: Sequence[str] = (),
    partial: bool = False,
) -> GateResult:
    """Damaged results give a verdict too, so that a CI job's reports name the file."""
    backends = [names.backend(name) for name in require]
    try:
        acceptance = Acceptance(baselines, baseline_builds, known)
        with acceptance.open(folders, selection, partial) as (results, baseline, entries):
            verdict = decide(results, baseline, entries)
            verdict.gaps += _unmet(results, verdict.tally, backends)
            verdict.gaps = verdict.gaps or _nothing_compared(results, verdict)
            verdict.gaps += _some(as_gaps(verdict.undecided))
            return verdict
    except Incomplete as damage:
        return GateResult(gaps=str(damage).splitlines())


def decide(
    results: Results, baseline: Results | None, entries: Sequence[KnownDefect], list_accepted: bool = False
) -> GateResult:
    """Sorts the failures of results that are open already into new and accepted ones."""
    verdict = GateResult(notes=list(results.notes), tally=results.tally(), known=list(map(EntryUsage, entries)))
    verdict.gaps = _some(all_gaps(results, verdict.tally))
    verdict.judged = _builds_and_times(results)
    old_tally = baseline.tally() if baseline else {}
    group_cases(results, baseline)
    verdict.not_checked = not_checked(results, verdict.tally, grouped=True) + _made_for_others(entries, results)
    if baseline:
        verdict.judged += [f"baseline: {sentence}" for sentence in _builds_and_times(baseline)]
        verdict.not_checked += values_not_held(results, baseline)
        verdict.notes += baseline.notes + _warnings_about(baseline, results)
        verdict.gaps += baseline.gaps + _some(_lacking_targets(results, baseline))
        lacked = _lacking_cases(results, baseline, old_tally)
        if results.partial and lacked:
            total = sum(statuses.total() for statuses in old_tally.values())
            verdict.not_checked.insert(0, f"{lacked.total():,} of the baseline's {count(total, 'case')} were not run")
        elif lacked:
            verdict.gaps += _some(
                [
                    f"The results lack {count(cases, 'case')} of the spec '{spec}' that the baseline has on {place}."
                    for (spec, place), cases in lacked.items()
                ]
            )
        unjudged = "status IN ('unsupported', 'inconclusive')"
        verdict.lost = changes(results, f"old_status = 'pass' AND {unjudged}") + weakened(results)
        verdict.not_checked += _some(list(map(str, changes(results, f"old_failures IS NOT NULL AND {unjudged}"))))
        verdict.worse, verdict.loosened = worse_failures(results), loosened_tolerances(results, baseline)

    ops = ops_where(results, "failures IS NOT NULL OR old_failures IS NOT NULL OR status = 'inconclusive'")
    subjects = results.db.sql("SELECT DISTINCT spec, op FROM case_groups").fetchall()
    ops |= {op for spec, op in subjects if any(concerns(entry, spec, op) for entry in entries)}
    thinned = thinned_specs(results) | unfinished_specs(results, verdict.tally)
    targets = {target.key for run in results.runs for target in run.manifest.targets}
    for table in load_tables(results, ops):
        matcher = Matcher(StoredCases(table, targets))
        usages = [usage for usage in verdict.known if matcher.applies(usage.entry)]
        unknown = _unknown(
            table, matcher, [usage for usage in usages if usage.entry.symptoms], thinned, results.partial
        )
        _sort_failures(table, matcher, unknown, verdict, list_accepted)
        verdict.undecided += _undecided(table, matcher, [usage for usage in usages if usage.entry.inconclusive])
    verdict.new, verdict.inherited, verdict.accepted = (
        finish_defects(some, results) for some in (verdict.new, verdict.inherited, verdict.accepted)
    )
    verdict.fixed = finish_defects(verdict.fixed, results, baseline)
    failing = [(spec, op) for spec, op in subjects if any(spec == name for name, _ in verdict.unaccepted)]
    verdict.notes += [
        note for usage in verdict.known if usage.unmatched for note in likely_mistakes(usage.entry, failing)
    ]
    return verdict


def _sort_failures(
    table: CaseTable, matcher: Matcher, unknown: Failures, verdict: GateResult, list_accepted: bool
) -> None:
    """Adds a table's defects to the verdict. `unknown` are its failures that no entry accepts."""
    failures = table.now.failures
    new = {failure: rows & unknown[failure] for failure, rows in new_failures(table).items()}
    verdict.new += defects_in(table, new, table.now)
    verdict.inherited += defects_in(table, {failure: unknown[failure] & ~new[failure] for failure in new}, table.now)
    if list_accepted:
        known = {failure: rows & ~unknown[failure] for failure, rows in failures.items()}
        verdict.accepted += defects_in(table, known, table.now)
    rare = [usage.entry for usage in verdict.known if usage.entry.may_not_show]
    old = {f: rows & ~union(matcher.could_show(entry, f) for entry in rare) for f, rows in table.old.failures.items()}
    verdict.fixed += fixed_in(table, old, verdict.loosened)
    for spec in table.specs_in(rows := union(new.values())):
        for target, cases in count_by_target(table, rows & table.of_specs([spec])).items():
            verdict.unaccepted[spec, target] += cases


def _unknown(
    table: CaseTable, matcher: Matcher, usages: Sequence[EntryUsage], thinned: set[str], partial: bool
) -> Failures:
    """The failures that no entry accepts. Each of `usages` is told what its entry met."""
    unknown = dict(table.now.failures)
    # Generated graphs are a sample, so those that pass do not show that a defect is gone.
    doubtful = table.of_specs(s.name for s in table.specs if s.tolerance or s.generated or s.name in thinned)
    for usage in usages:
        accepted = accepted_by(usage.entry, table, matcher)
        for failure, rows in accepted.items():
            # No entry excuses what was right in the baseline, or has got worse since. A change may be meant, though.
            regressed = 0 if failure.symptom == Symptom.CHANGED else table.old.correct(failure.tensor)
            unknown[failure] &= ~rows | regressed
        by_tensor = matcher.covered(usage.entry)
        covered = union(by_tensor.values()) | union(accepted.values())
        usage.accepted += union(accepted.values()).bit_count()
        usage.passing += (covered & table.now.passed).bit_count()
        usage.failing += (covered & table.now.judged & ~table.now.passed).bit_count()
        usage.right |= {tensor for tensor, rows in by_tensor.items() if rows & table.now.passed}
        usage.asked |= {tensor for tensor, rows in by_tensor.items() if rows}
        usage.doubtful |= Symptom.CHANGED in usage.entry.symptoms and not table.old.judged
        usage.doubtful |= partial or bool(covered & doubtful) or usage.entry.may_not_show
    return unknown


def accepted_by(entry: KnownDefect, table: CaseTable, matcher: Matcher) -> Failures:
    """For each failure of the table, the cases that have it and in which the entry accepts it."""
    return {
        failure: with_later_crashes(table, failure, rows & matcher.described(entry, failure))
        for failure, rows in table.now.failures.items()
    }


def _undecided(table: CaseTable, matcher: Matcher, usages: Sequence[EntryUsage]) -> list[Undecided]:
    """The inconclusive cases that nothing accepts. Each of `usages` is told what its entry met."""
    rows = in_need_of_acceptance(table)
    for usage in usages:
        accepted = matcher.undecided(usage.entry)
        usage.accepted += accepted.bit_count()
        rows &= ~accepted
    return by_spec_and_reason(table, rows)


def _builds_and_times(results: Results) -> list[str]:
    """Says what was judged, so that yesterday's folder in a reused workspace cannot pass for today's."""
    chosen = {target.build for target in results.targets}
    return [
        f"{build.name} (MXNet {build.version}), run on {run.manifest.started_at:%Y-%m-%d at %H:%M} UTC, in {run.name}"
        for run in results.runs
        for build in run.manifest.builds
        if build.name in chosen
    ]


def _made_for_others(entries: Sequence[KnownDefect], results: Results) -> list[str]:
    builds = dict.fromkeys(target.build for target in results.targets)
    counts = Counter((tuple(e.found_in), build) for e in entries for build in builds if build not in e.found_in)
    return [
        f"{count(number, 'known defect')} found in {', '.join(found)} would be accepted in another build, {build}"
        for (found, build), number in counts.items()
        if found
    ]


def _nothing_compared(results: Results, verdict: GateResult) -> list[str]:
    """A target whose cases all raise, or whose backwards all do, must not pass because that is accepted."""
    failed = {target for _, target in verdict.unaccepted} | {
        target for target in results.targets for c in verdict.lost if (c.backend, c.pool) == target[1:]
    }
    return [
        f"No {what} was compared for {Target(*at).in_words}."
        for *at, what in never_compared(results, "build, backend, pool", grouped=True)
        if Target(*at) not in failed
    ]


def _unmet(results: Results, tally: Tally, require: Sequence[str]) -> list[str]:
    """Every mkldnn target has to have run a kernel, or one build could stand in for another."""
    gaps = []
    for backend in dict.fromkeys(require):
        targets = list(dict.fromkeys(target for _, target in tally if target.backend == backend))
        if not targets:
            gaps.append(f"The backend {backend} is required, and the results do not have it.")
        for target in targets if backend == "mkldnn" else ():
            at = " AND ".join(f"{part} = {literal(name)}" for part, name in target._asdict().items())
            ran = f"SELECT 1 FROM {results.view} WHERE {at} AND (kernel_forward != '' OR kernel_backward != '') LIMIT 1"
            if not results.db.sql(ran).fetchall():
                gaps.append(f"The backend mkldnn is required, and {target} never ran one of its kernels.")
    return gaps


def _lacking_targets(results: Results, baseline: Results) -> list[str]:
    places = {(target.backend, target.pool) for target in results.targets}
    return [
        f"The baseline has the backend {target.backend} in the pool {target.pool}, and the results do not."
        for target in baseline.targets
        if (target.backend, target.pool) not in places
    ]


def _lacking_cases(results: Results, baseline: Results, old_tally: Tally) -> Counter[tuple[str, str]]:
    """By spec, and by backend and pool."""
    places = {(target.backend, target.pool) for target in results.targets}
    lacked: Counter[tuple[str, str]] = Counter()
    for change in missing(results, baseline, old_tally):
        if (change.backend, change.pool) in places:
            lacked[change.spec, f"{change.backend} {change.pool}"] += change.cases
    return lacked


def _warnings_about(baseline: Results, results: Results) -> list[str]:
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


def _some(gaps: list[str]) -> list[str]:
    more = len(gaps) - _MOST_GAPS_OF_A_KIND
    return gaps if more < 2 else [*gaps[:_MOST_GAPS_OF_A_KIND], f"And {more:,} more like these."]
