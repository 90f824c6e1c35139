"""The verdict on a release: every failing tensor of every case has to be accepted, and nothing may be missing."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from sweep.analysis.compare import StatusChange, changes, fixed_in, missing, new_failures, open_baseline
from sweep.analysis.defects.find import Defect, count_by_target, defects_in, merge_defects, specs_where
from sweep.analysis.defects.groups import group_cases
from sweep.analysis.defects.table import CaseTable, Failures, load_tables, union
from sweep.analysis.gate.known import KnownDefect, read_known
from sweep.analysis.gate.matching import Matcher, concerns, likely_mistakes
from sweep.errors import Exit, Incomplete
from sweep.model.case import Selection, Target
from sweep.spec import names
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

    @property
    def fixed(self) -> bool:
        return self.passing > 0 and not self.failing

    @property
    def unmatched(self) -> bool:
        return not self.passing and not self.failing


@dataclass
class GateResult:
    # Sentences: why no verdict can be given, and what else a reader should know.
    gaps: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    tally: Tally = field(default_factory=dict)
    # Defects that nothing accepts, and the number of their cases for each spec and target.
    new: list[Defect] = field(default_factory=list)
    unaccepted: Counter[tuple[str, Target]] = field(default_factory=Counter)
    # Cases that passed in the baseline and are no longer judged.
    lost: list[StatusChange] = field(default_factory=list)
    known: list[EntryUsage] = field(default_factory=list)
    # Defects that the baseline has too, and no entry accepts; and defects that only the baseline has.
    inherited: list[Defect] = field(default_factory=list)
    fixed: list[Defect] = field(default_factory=list)

    @property
    def exit_code(self) -> Exit:
        return Exit.of(self.gaps, self.new or self.lost)


def gate(
    folders: Sequence[Path],
    selection: Selection = EVERY_TARGET,
    baselines: Sequence[Path] = (),
    baseline_builds: Sequence[str] = (),
    known: Sequence[Path] = (),
    require: Sequence[str] = (),
) -> GateResult:
    """Damaged results give a verdict too, so that a CI job's reports name the file."""
    entries = [entry for path in known for entry in read_known(path)]
    backends = [names.backend(name) for name in require]
    try:
        with ExitStack() as stack:
            results = stack.enter_context(open_results(folders, selection))
            baseline = None
            if baselines:
                chosen = replace(selection, builds=baseline_builds)
                baseline = stack.enter_context(open_baseline(baselines, chosen, results, "--baseline-build"))
            return decide(results, baseline, entries, backends)
    except Incomplete as damage:
        return GateResult(gaps=str(damage).splitlines())


def decide(
    results: Results, baseline: Results | None = None, entries: Sequence[KnownDefect] = (), require: Sequence[str] = ()
) -> GateResult:
    """The verdict on results that are open already."""
    verdict = GateResult(
        notes=list(results.notes), tally=results.tally(), known=[EntryUsage(entry) for entry in entries]
    )
    verdict.gaps = _some(all_gaps(results, verdict.tally)) + _unmet(results, require)
    old_tally = baseline.tally() if baseline else {}
    group_cases(results, baseline)
    if baseline:
        verdict.notes += baseline.notes + _warnings_about(baseline, results)
        verdict.gaps += baseline.gaps + _some(_lacking(results, baseline, old_tally))
        verdict.lost = changes(results, "old_status = 'pass' AND status IN ('unsupported', 'inconclusive')")

    specs = specs_where(results, "failures IS NOT NULL OR old_failures IS NOT NULL")
    subjects = results.db.sql("SELECT DISTINCT spec, op FROM case_groups").fetchall()
    specs |= {spec for spec, op in subjects if any(concerns(entry, spec, op) for entry in entries)}
    for table in load_tables(results, specs):
        unknown = _unknown(table, results, verdict.known)
        new = {failure: rows & unknown[failure] for failure, rows in new_failures(table).items()}
        verdict.new += defects_in(table, new, table.now)
        verdict.inherited += defects_in(
            table, {failure: unknown[failure] & ~new[failure] for failure in new}, table.now
        )
        verdict.fixed += fixed_in(table)
        for target, cases in count_by_target(table, union(new.values())).items():
            verdict.unaccepted[table.spec, target] = cases
    verdict.new = merge_defects(verdict.new, results)
    verdict.inherited = merge_defects(verdict.inherited, results)
    verdict.fixed = merge_defects(verdict.fixed, results, baseline)
    failing = [(spec, op) for spec, op in subjects if any(spec in defect.specs for defect in verdict.new)]
    verdict.notes += [
        note for usage in verdict.known if usage.unmatched for note in likely_mistakes(usage.entry, failing)
    ]
    if any(usage.fixed for usage in verdict.known) and _is_thinned(results):
        verdict.notes.append(
            "--strength or --where left points out, so an entry that seems fixed may only have been missed."
        )
    return verdict


def _is_thinned(results: Results) -> bool:
    specs = (spec.resolved for run in results.runs for spec in run.manifest.specs)
    return any(spec.get("strength") or spec.get("selection") for spec in specs)


def _unknown(table: CaseTable, results: Results, usages: Sequence[EntryUsage]) -> Failures:
    """The failures that no entry accepts. Each of `usages` is told what its entry met."""
    unknown = dict(table.now.failures)
    matcher = Matcher(table, results)
    for usage in usages:
        if not matcher.applies(usage.entry):
            continue
        accepted = {failure: matcher.accepted(usage.entry, failure) for failure in unknown}
        unknown = {failure: rows & ~accepted[failure] for failure, rows in unknown.items()}
        covered = matcher.covered(usage.entry) | union(accepted.values())
        usage.accepted += union(accepted.values()).bit_count()
        usage.passing += (covered & table.now.passed).bit_count()
        usage.failing += (covered & table.now.judged & ~table.now.passed).bit_count()
    return unknown


def _unmet(results: Results, require: Sequence[str]) -> list[str]:
    """Every mkldnn target has to have run a kernel, or one build could stand in for another."""
    gaps = []
    for backend in dict.fromkeys(require):
        targets = [target for target in results.targets if target.backend == backend]
        if not targets:
            gaps.append(f"The backend {backend} is required, and the results do not have it.")
        for target in targets if backend == "mkldnn" else ():
            at = " AND ".join(f"{part} = {literal(name)}" for part, name in target._asdict().items())
            ran = f"SELECT 1 FROM {results.view} WHERE {at} AND (kernel_forward != '' OR kernel_backward != '') LIMIT 1"
            if not results.db.sql(ran).fetchall():
                gaps.append(f"The backend mkldnn is required, and {target} never ran one of its kernels.")
    return gaps


def _lacking(results: Results, baseline: Results, old_tally: Tally) -> list[str]:
    places = {(target.backend, target.pool) for target in results.targets}
    gaps = [
        f"The baseline has the backend {target.backend} in the pool {target.pool}, and the results do not."
        for target in baseline.targets
        if (target.backend, target.pool) not in places
    ]
    lacked: Counter[tuple[str, str, str]] = Counter()
    for change in missing(results, baseline, old_tally):
        if (change.backend, change.pool) in places:
            lacked[change.spec, change.backend, change.pool] += change.cases
    return gaps + [
        f"The results lack {count(cases, 'case')} of the spec '{spec}' that the baseline has on {backend} {pool}."
        for (spec, backend, pool), cases in lacked.items()
    ]


def _warnings_about(baseline: Results, results: Results) -> list[str]:
    def seeds(side: Results) -> set[int]:
        return {run.manifest.seed for run in side.runs}

    def contents(side: Results) -> set[str]:
        chosen = {target.build for target in side.targets}
        return {build.identity for run in side.runs for build in run.manifest.builds if build.name in chosen}

    doubts = []
    if not seeds(results) <= seeds(baseline):
        doubts.append("The baseline has another seed, so a defect that depends on the data may seem new.")
    if contents(results) == contents(baseline):
        doubts.append("The baseline is of the same build as the results.")
    return doubts


def _some(gaps: list[str]) -> list[str]:
    more = len(gaps) - _MOST_GAPS_OF_A_KIND
    return gaps if more < 2 else [*gaps[:_MOST_GAPS_OF_A_KIND], f"And {more:,} more like these."]
