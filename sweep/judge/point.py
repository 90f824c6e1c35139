"""Takes a point's cases to their verdicts: run them, draw again where a kink interferes, confirm what failed."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from sweep.builds.build import Build
from sweep.framework.error_texts import DAMAGED_HEAP
from sweep.framework.limits import int8_saturates, unavailable
from sweep.judge.assess import Assessment, assess, conclude, without_results
from sweep.judge.harness import Harness
from sweep.judge.refusals import as_stated_limit
from sweep.judge.resolve import resolve
from sweep.judge.runner import Runner, Settings, runner_for
from sweep.judge.subgraph import cut, smallest_failing
from sweep.model.case import Case, Point
from sweep.model.program import CannotRun, Invocation, NoResult, Observation
from sweep.model.signature import FailureSignature
from sweep.model.subject import Subject
from sweep.model.verdict import Verdict
from sweep.model.words import DEFECT_STATUSES, Check, DType, Mode, Phase, Reason, Status, Symptom
from sweep.operators.record import Invalid
from sweep.oracles.compare import JUMPS_EXPLAINED, Comparer, TensorComparison
from sweep.oracles.fixture import Fixture, ResolvedSubject
from sweep.oracles.int8 import without_saturation
from sweep.text import count

_DRAWS = 6
# A failure whose error is up to this many times the jump at a kink is worth one more draw. Beyond that, no kink had a
# part in it.
_SUSPECT = 30
# A crash gets up to this many more fresh processes, to see whether the case ever passes; and the second number in a
# spec that has had a flaky crash. MXNet's own writes to freed memory kill up to nine processes in ten.
_FURTHER_TRIES, _TRIES_BESIDE_FLAKY = 24, 200
_KILLS = 3
_MOST_NAMED = 8


def judge_point(point: Point, build: Build, settings: Settings) -> list[Verdict]:
    """A verdict for each of the point's cases. Raises SweepError only if the target cannot run at all."""
    return Judge(point, runner_for(build, settings.for_subject(point.subject, build))).verdicts()


@dataclass
class _Attempt:
    case: Case
    harness: Harness
    invocation: Invocation
    seen: Observation
    found: Assessment
    # How often the case has been started since its first attempt.
    starts: int = 1


class Judge:
    def __init__(self, point: Point, runner: Runner) -> None:
        self._point, self._runner = point, runner
        self._resolved: dict[DType, ResolvedSubject | NoResult] = {}
        self._verdicts: dict[str, Verdict] = {}
        self._comparer = Comparer()
        self._steady_crashes: set[FailureSignature | None] = set()
        self._subgraphs: dict[tuple[str, ...], None] = {}

    def verdicts(self) -> list[Verdict]:
        self._runner.begin(self._point.spec)
        pending = list(self._point.cases)
        suspected: Counter[str] = Counter()
        for draw in range(_DRAWS):
            again, failed = [], []
            for attempt in self._first_attempts(pending, draw):
                case, verdict = attempt.case, attempt.found.verdict
                self._verdicts[case.id] = verdict
                if verdict.status not in DEFECT_STATUSES:
                    continue
                ratios = [_over_jump(item) for item in attempt.found.wrong]
                explained = bool(ratios) and max(ratios) <= JUMPS_EXPLAINED
                suspected[case.id] += not explained
                if draw < _DRAWS - 1 and min(ratios, default=_SUSPECT) < _SUSPECT and suspected[case.id] < 2:
                    again.append(case)
                elif explained and all(item.on_a_kink() for item in attempt.found.wrong):
                    self._verdicts[case.id] = _on_a_kink(verdict)
                else:
                    failed.append(attempt)
            self._confirm(failed)
            pending, self._comparer = again, Comparer()
            if not pending:
                break
        return [self._verdicts[case.id] for case in self._point.cases]

    def _harness(self, dtype: DType, phase: Phase, draw: int) -> Harness | NoResult:
        point, runner = self._point, self._runner
        try:
            if dtype not in self._resolved:
                self._resolved[dtype] = resolve(point, dtype, runner, runner.operator)
            if isinstance(resolved := self._resolved[dtype], NoResult):
                return resolved
            return Harness(Fixture(point, resolved, phase, runner.settings.seed, draw), runner)
        except CannotRun as ended:
            self._resolved.setdefault(dtype, ended.no_result)
            return ended.no_result

    def _first_attempts(self, cases: Sequence[Case], draw: int) -> list[_Attempt]:
        harness_for = cache(lambda dtype, phase: self._harness(dtype, phase, draw))
        settings, planned = self._runner.settings, []
        for case in cases:
            lacking = unavailable(case.mode, case.dtype, settings.backend, settings.env)
            harness = lacking or harness_for(case.dtype, case.phase)
            try:
                if isinstance(harness, NoResult):
                    raise CannotRun(harness)
                planned.append((case, harness, harness.invocation(case)))
            except CannotRun as ended:
                self._verdicts[case.id] = without_results(as_stated_limit(ended.no_result, self._point.subject))
        return self._run(planned, first=True)

    def _run(self, planned: Sequence[tuple[Case, Harness, Invocation]], first: bool = False) -> list[_Attempt]:
        invocations = [invocation for _, _, invocation in planned]
        if self._point.check == Check.RECOVERY:
            observed = list(map(self._alone, invocations))
        else:
            observed = self._runner.run(invocations, first)
        return [
            _Attempt(case, harness, invocation, seen, assess(harness, invocation, seen, self._comparer))
            for (case, harness, invocation), seen in zip(planned, observed, strict=True)
        ]

    def _alone(self, invocation: Invocation) -> Observation:
        self._runner.renew()
        (seen,) = self._runner.run([invocation])
        self._runner.renew()
        return seen

    def _confirm(self, failed: Sequence[_Attempt]) -> None:
        # A new process costs as much as 20 cases, so wrong values share one. Whatever raised or died gets its own.
        wrong = [attempt for attempt in failed if not attempt.seen.no_result]
        for group in [*([attempt] for attempt in failed if attempt.seen.no_result), *([wrong] if wrong else [])]:
            # An import costs little beside a hang, which damaged memory may bring about in every fork of one process.
            if group[0].seen.timed_out:
                self._runner.restart()
            else:
                self._runner.renew()
            seconds = list(map(self._despite_kills, self._run([(a.case, a.harness, a.invocation) for a in group])))
            # A later case may find what the same case before it left in both processes, so one speaks for the group.
            varies = not all(_fail_alike(a.found.verdict, b.found.verdict) for a, b in zip(group, seconds, strict=True))
            self._tell_poison_apart([a for a in seconds if any(item.poisoned for item in a.found.wrong)])
            for first, second in zip(group, seconds, strict=True):
                last = self._until_no_crash(second)
                verdict = self._settle(first, second) if last is second else _after_lucky_crashes(second, last)
                if verdict.signature and (varies or verdict.status == Status.FLAKY or _has_damaged_heap(verdict)):
                    verdict = verdict._replace(varies=True)
                if (verdict.status, verdict.symptom) == (Status.FLAKY, Symptom.CRASH):
                    self._runner.crashed_by_luck.add(self._point.spec)
                self._verdicts[first.case.id] = verdict

    def _settle(self, first: _Attempt, second: _Attempt) -> Verdict:
        """The verdict of a case that failed, given how it did in a fresh process."""
        verdict, seen = second.found.verdict._replace(attempts=1 + second.starts), first.seen
        if verdict.status in DEFECT_STATUSES:
            return _saturated(verdict) if self._is_saturation(second) else self._located(second, verdict)
        if excuse := self._excuse(first):
            return verdict._replace(reason=excuse) if verdict.status == Status.PASS else verdict
        when = f"after {seen.earlier} other cases in" if seen.earlier else "as the first case of"
        message = f"failed {when} its process, and not in a fresh one: {first.found.verdict.message}"
        return first.found.verdict._replace(status=Status.FLAKY, message=message, attempts=verdict.attempts)

    def _excuse(self, failed: _Attempt) -> Reason | None:
        """Says why a case is not to blame for a failure that a fresh process did not repeat, if a replay shows that."""
        seen = failed.seen
        if seen.killed or seen.timed_out:
            if seen.predecessors and self._fails_after(seen.predecessors, failed):
                return None
            return Reason.KILLED if seen.killed else Reason.SLOW
        if seen.refusals and self._fails_after(seen.refusals, failed):
            # A fault that strikes every so many calls also shows after as many calls that are not refused.
            self._runner.renew()
            control = self._run([(failed.case, failed.harness, failed.invocation)] * (len(seen.refusals) + 1))
            if not any(attempt.found.verdict.signature for attempt in control):
                return Reason.AFTER_REFUSAL
        return None

    def _fails_after(self, earlier: Sequence[Invocation], failed: _Attempt) -> bool:
        """Whether the case fails again in a fresh process that first runs these invocations."""
        self._runner.renew()
        seen = self._runner.run([*earlier, failed.invocation])[-1]
        return assess(failed.harness, failed.invocation, seen, Comparer()).verdict.status in DEFECT_STATUSES

    def _until_no_crash(self, attempt: _Attempt) -> _Attempt:
        """Runs a case that has crashed twice some more times, and returns the first attempt that does not crash.

        Damaged memory kills a process by luck, and may do so twice in a row. The gate must be able to tell that from
        a case that always crashes. A crash that has lasted through every try needs none in the point's other cases.
        """
        verdict = attempt.found.verdict
        if verdict.status != Status.CRASH or attempt.seen.killed or verdict.signature in self._steady_crashes:
            return attempt
        most = _TRIES_BESIDE_FLAKY if self._point.spec in self._runner.crashed_by_luck else _FURTHER_TRIES
        for tries in range(1, most + 1):
            # Whether damage is noticed may depend on addresses, which all the forks of one process share.
            if tries == most // 2 and _has_damaged_heap(verdict):
                self._runner.restart()
            else:
                self._runner.renew()
            (latest,) = self._run([(attempt.case, attempt.harness, attempt.invocation)])
            if latest.found.verdict.status not in (Status.CRASH, Status.TIMEOUT):
                latest.starts = attempt.starts + tries
                return latest
        self._steady_crashes.add(verdict.signature)
        return attempt

    def _located(self, attempt: _Attempt, verdict: Verdict) -> Verdict:
        """For a model, with the place where it goes wrong."""
        case, whole = attempt.case, attempt.harness.fixture
        subject, graph = whole.resolved.subject, whole.resolved.graph
        if not (subject.model and graph) or verdict.status == Status.TIMEOUT or len(whole.inputs) > 1:
            return verdict

        tensors: dict[tuple[str, ...], str | None] = {}

        def fails(names: Sequence[str]) -> bool:
            try:
                harness = Harness(cut(whole, names), self._runner)
                (seen,) = self._runner.run([invocation := harness.invocation(case)])
            except (CannotRun, Invalid):
                return False
            found = assess(harness, invocation, seen, Comparer())
            beyond_kinks = not found.wrong or max(map(_over_jump, found.wrong)) > JUMPS_EXPLAINED
            tensors[tuple(names)] = found.verdict.tensor
            return _same_manner(found.verdict, verdict) and beyond_kinks

        # Other modes mostly fail in the same place.
        names = next(filter(fails, self._subgraphs), None) or smallest_failing([n.name for n in graph.nodes], fails)
        self._subgraphs.setdefault(names)
        nodes = [node for node in self._point.subject.nodes if node.name in names]
        shown = ", ".join(["..."] * (len(nodes) > _MOST_NAMED) + [f"{n.name} ({n.op})" for n in nodes[-_MOST_NAMED:]])
        place = f"It first goes wrong at {names[-1]}, and fails with only {count(len(names), 'node')}: {shown}"
        # A gradient can go wrong before the node that it takes to show that.
        place += f". There, {tensor} is wrong" if (tensor := tensors.get(names) or "").startswith("grad:") else ""
        message = f"{place}. In the whole graph, {verdict.message}"
        return verdict._replace(message=message, subgraph=names, operators=Subject((), tuple(nodes)).label)

    def _is_saturation(self, attempt: _Attempt) -> bool:
        """Whether int8 results are wrong on a processor that can saturate, and right with weights that cannot."""
        case, fixture = attempt.case, attempt.harness.fixture
        wrong = case.mode == Mode.QUANTIZED and attempt.found.verdict.symptom == Symptom.WRONG_VALUE
        if not (wrong and int8_saturates(self._runner.settings.env)):
            return False
        control = Fixture(self._point, without_saturation(fixture), case.phase, self._runner.settings.seed)
        harness = Harness(control, self._runner)
        (found,) = (item.found for item in self._run([(case, harness, harness.invocation(case))]))
        return bool(found.compared) and not found.wrong

    def _despite_kills(self, attempt: _Attempt) -> _Attempt:
        """Runs it again for as long as something else kills its process, within reason."""
        for starts in range(2, _KILLS + 1):
            if not attempt.seen.killed:
                break
            (attempt,) = self._run([(attempt.case, attempt.harness, attempt.invocation)])
            attempt.starts = starts
        return attempt

    def _tell_poison_apart(self, attempts: Sequence[_Attempt]) -> None:
        """NaN left by `write` means never written, or added to. A finite buffer shows which."""
        finite = self._run([(a.case, a.harness, a.harness.invocation(a.case, poisoned=False)) for a in attempts])
        for attempt, other in zip(attempts, finite, strict=True):
            verdict, compared, *_ = attempt.found
            for name, item in list(compared.items()):
                if item.poisoned and name in other.found.compared:
                    told = other.found.compared[name]
                    compared[name] = told if told.result.symptom else _reads_its_buffer(item)
            final = conclude(compared, verdict.oracle)
            verdict = verdict._replace(symptom=final.symptom, tensor=final.tensor, message=final.message)
            # The NaN has hidden the values, so the fingerprints are those of the finite buffer, if that was wrong too.
            prints = other.found.verdict.fingerprints or verdict.fingerprints
            verdict = verdict._replace(error_ratio=final.error_ratio, tensors=final.tensors, fingerprints=prints)
            attempt.found = Assessment(verdict, compared)


def _fail_alike(one: Verdict, other: Verdict) -> bool:
    """Whether two attempts at one case fail in just the same way, down to the numbers."""
    if one.signature != other.signature or (not one.tensors and one.message != other.message):
        return False
    errors = ([tensor.error for tensor in verdict.tensors if tensor.symptom] for verdict in (one, other))
    prints = zip(one.fingerprints or (), other.fingerprints or (), strict=False)
    return all(math.isclose(a, b, rel_tol=0.01) for a, b in zip(*errors, strict=True)) and not any(
        new.change_since(old) for old, new in prints
    )


def _has_damaged_heap(verdict: Verdict) -> bool:
    return verdict.status == Status.CRASH and bool(DAMAGED_HEAP.search(verdict.message or ""))


def _after_lucky_crashes(crashed: _Attempt, survived: _Attempt) -> Verdict:
    """The verdict of a case that crashed, and later did not: the other way in which it fails, or else a flaky crash."""
    if survived.found.verdict.signature:
        return survived.found.verdict._replace(attempts=1 + survived.starts, varies=True)
    message = f"failed in a fresh process, and not in a later one: {crashed.found.verdict.message}"
    return crashed.found.verdict._replace(status=Status.FLAKY, message=message, attempts=1 + survived.starts)


def _same_manner(one: Verdict, other: Verdict) -> bool:
    return bool(one.signature and other.signature and one.signature.manner == other.signature.manner)


def _over_jump(item: TensorComparison) -> float:
    jump = item.jump()
    return 0.0 if jump == float("inf") else item.result.error / jump if jump else float("inf")


def _saturated(verdict: Verdict) -> Verdict:
    cause = "Without VNNI, sums of int8 products saturate at 16 bits; with weights that avoid that, it is right"
    tensors = tuple(item._replace(symptom=item.symptom and Symptom.SATURATED) for item in verdict.tensors)
    return verdict._replace(symptom=Symptom.SATURATED, message=f"{cause}. {verdict.message}", tensors=tensors)


def _on_a_kink(verdict: Verdict) -> Verdict:
    message = f"all {_DRAWS} draws lay on a kink, a tie or the edge of the dtype's range; the last: {verdict.message}"
    tensors = tuple(tensor._replace(symptom=None) for tensor in verdict.tensors)
    return verdict._replace(
        status=Status.INCONCLUSIVE,
        symptom=None,
        tensor=None,
        message=message,
        error_ratio=None,
        tensors=tensors,
        reason=Reason.KINK,
    )


def _reads_its_buffer(item: TensorComparison) -> TensorComparison:
    name = item.result.name
    message = f"{name} depends on what its buffer held, although its request is write: a NaN there stays NaN"
    return TensorComparison(item.result._replace(symptom=Symptom.WRITE_ACCUMULATED), message)
