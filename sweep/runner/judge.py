"""Takes a point's cases to their verdicts: run them, draw again where a kink interferes, confirm what failed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sweep.check.compare import Comparer, Comparison
from sweep.check.verdict import Verdict
from sweep.runner.assess import Assessment, assess, conclude, ended
from sweep.runner.bench import Bench, Observation, Order, Setup, bench_for, close_probes
from sweep.runner.layout import Layout, lay_out
from sweep.runner.payload import Unrunnable
from sweep.runner.trial import Trial
from sweep.spec.model import Case, Point
from sweep.words import DEFECT_STATUSES

__all__ = ["Setup", "close_probes", "judge_point", "warm"]

_DRAWS = 6
# A failure is put down to a kink if it is at most this many times the leap that the oracle sees there. Up to the
# second figure it is worth one more draw; beyond that, no kink had a part in it.
_EXPLAINED, _SUSPECT = 3, 30
_KILLS = 3


def warm(setup: Setup) -> None:
    """Starts the target's probe, without waiting for it."""
    bench_for(setup)


def judge_point(point: Point, setup: Setup) -> list[Verdict]:
    """A verdict for each of the point's cases. Raises SweepError only if the target cannot run at all."""
    bench = bench_for(setup)
    bench.begin(point.spec)
    return Judge(point, bench).verdicts()


@dataclass
class _Run:
    case: Case
    trial: Trial
    order: Order
    seen: Observation
    found: Assessment


class Judge:
    def __init__(self, point: Point, bench: Bench) -> None:
        self._point, self._bench = point, bench
        self._layouts: dict[str, Layout | Unrunnable] = {}
        self._verdicts: dict[str, Verdict] = {}
        self._comparer = Comparer()

    def verdicts(self) -> list[Verdict]:
        pending = list(self._point.cases)
        suspected: Counter[str] = Counter()
        for number in range(_DRAWS):
            again, failed = [], []
            for run in self._first_runs(pending, number):
                self._verdicts[run.case.id] = run.found.verdict
                if run.found.verdict.status not in DEFECT_STATUSES:
                    continue
                ratios = [_over_jump(item) for item in run.found.wrong]
                explained = bool(ratios) and max(ratios) <= _EXPLAINED
                suspected[run.case.id] += not explained
                if number < _DRAWS - 1 and min(ratios, default=_SUSPECT) < _SUSPECT and suspected[run.case.id] < 2:
                    again.append(run.case)
                elif explained:
                    self._verdicts[run.case.id] = _on_a_kink(run.found.verdict)
                else:
                    failed.append(run)
            self._confirm(failed)
            pending, self._comparer = again, Comparer()
            if not pending:
                break
        return [self._verdicts[case.id] for case in self._point.cases]

    def _trial(self, dtype: str, phase: str, number: int) -> Trial | Unrunnable:
        try:
            if dtype not in self._layouts:
                self._layouts[dtype] = lay_out(self._point, dtype, self._bench)
            layout = self._layouts[dtype]
            if isinstance(layout, Unrunnable):
                return layout
            return Trial(self._point, layout, dtype, phase, self._bench.setup.seed, number, self._bench)
        except Unrunnable as unrunnable:
            self._layouts.setdefault(dtype, unrunnable)
            return unrunnable

    def _first_runs(self, cases: Sequence[Case], number: int) -> list[_Run]:
        trials = {key: self._trial(*key, number) for key in dict.fromkeys((case.dtype, case.phase) for case in cases)}
        planned = []
        for case in cases:
            trial = trials[case.dtype, case.phase]
            if isinstance(trial, Unrunnable):
                self._verdicts[case.id] = ended(trial.failure)
            else:
                planned.append((case, trial, trial.order(case)))
        return self._run(planned)

    def _run(self, planned: Sequence[tuple[Case, Trial, Order]]) -> list[_Run]:
        if not planned:
            return []
        payload, orders = planned[0][1].layout.payload, [order for _, _, order in planned]
        if self._point.check == "recovery":
            observed = [self._alone(payload, order) for order in orders]
            self._bench.renew()
        else:
            observed = self._bench.run(payload, orders)
        return [
            _Run(case, trial, order, seen, assess(trial, order, seen, self._comparer))
            for (case, trial, order), seen in zip(planned, observed, strict=True)
        ]

    def _alone(self, payload: dict[str, object], order: Order) -> Observation:
        self._bench.renew()
        return self._bench.run(payload, [order])[0]

    def _confirm(self, failed: Sequence[_Run]) -> None:
        # A new process costs as much as 20 cases, so wrong values share one. Whatever raised or died gets its own.
        wrong = [run for run in failed if not run.seen.failure]
        for group in [*([run] for run in failed if run.seen.failure), *([wrong] if wrong else [])]:
            self._bench.renew()
            again = self._run([(run.case, run.trial, run.order) for run in group])
            seconds = [self._despite_kills(run) for run in again]
            self._tell_poison_apart([run for run in seconds if any(item.poisoned for item in run.found.wrong)])
            for first, second in zip(group, seconds, strict=True):
                self._verdicts[first.case.id] = _settle(first, second)

    def _despite_kills(self, run: _Run) -> _Run:
        """Runs it again for as long as something else kills its process, within reason."""
        for attempts in range(2, _KILLS + 1):
            if not (run.seen.failure and run.seen.failure.kind == "killed"):
                break
            (run,) = self._run([(run.case, run.trial, run.order)])
            run.found.verdict.attempts = attempts
        return run

    def _tell_poison_apart(self, runs: Sequence[_Run]) -> None:
        """NaN left by `write` means never written, or added to. A finite buffer shows which."""
        finite = self._run([(run.case, run.trial, run.trial.order(run.case, poisoned=False)) for run in runs])
        for run, other in zip(runs, finite, strict=True):
            compared, verdict = run.found.compared, run.found.verdict
            for name, item in list(compared.items()):
                if item.poisoned and name in other.found.compared:
                    told = other.found.compared[name]
                    compared[name] = told if told.result.symptom else _reads_its_buffer(item)
            final = conclude(compared, verdict.oracle)
            verdict.symptom, verdict.tensor, verdict.message = final.symptom, final.tensor, final.message
            verdict.error_ratio, verdict.tensors = final.error_ratio, final.tensors


def _over_jump(item: Comparison) -> float:
    jump = item.jump()
    return 0.0 if jump == float("inf") else item.result.error / jump if jump else float("inf")


def _on_a_kink(verdict: Verdict) -> Verdict:
    message = f"all {_DRAWS} draws lay on a kink, a tie or the edge of the dtype's range; the last: {verdict.message}"
    tensors = tuple(tensor._replace(symptom=None) for tensor in verdict.tensors)
    return replace(
        verdict, status="inconclusive", symptom=None, tensor=None, message=message, error_ratio=None, tensors=tensors
    )


def _reads_its_buffer(item: Comparison) -> Comparison:
    name = item.result.name
    message = f"{name} depends on what its buffer held, although its request is write: a NaN there stays NaN"
    return Comparison(item.result._replace(symptom="write_accumulated"), message)


def _settle(first: _Run, second: _Run) -> Verdict:
    """The verdict of a case that failed, given how it did in a fresh process."""
    verdict = second.found.verdict
    verdict.attempts += 1
    seen = first.seen
    # The case is not to blame for a kill, a slow moment, or what an earlier error left behind.
    excused = seen.after_refusal or (seen.failure is not None and seen.failure.kind in ("killed", "timeout"))
    if verdict.status in DEFECT_STATUSES or excused:
        return verdict
    when = f"after {seen.earlier} other cases in its process" if seen.earlier else "as the first case of its process"
    message = f"failed {when}, and not in a fresh one: {first.found.verdict.message}"
    return replace(first.found.verdict, status="flaky", message=message, attempts=verdict.attempts)
