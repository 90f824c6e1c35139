"""One case again, on this machine and without Ray, with all that a kernel's author wants to see."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from sweep.analysis.repro.arrays import save
from sweep.analysis.repro.stored import Note, StoredCase
from sweep.check.draw import Values
from sweep.check.verdict import Verdict
from sweep.errors import Exit
from sweep.runner.bench import Observation
from sweep.runner.evidence import Evidence, LoudBench
from sweep.runner.judge import Judge
from sweep.runner.payload import Unrunnable
from sweep.text import one_line
from sweep.words import DEFECT_STATUSES, JUDGED_STATUSES


@dataclass
class Rerun:
    stored: StoredCase
    # Confirmed, as a sweep's would be.
    verdict: Verdict
    # Of one further run, whose own verdict is `shown`.
    output: str = ""
    arrays: dict[str, Values] = field(default_factory=dict)
    shown: Verdict | None = None

    @property
    def exit_code(self) -> Exit:
        status = self.verdict.status
        return Exit.DEFECTS if status in DEFECT_STATUSES else Exit.OK if status in JUDGED_STATUSES else Exit.INCOMPLETE

    def save(self, path: Path | None) -> Path | None:
        if not self.arrays:
            return None
        path = path or Path(f"rerun-{self.stored.case.id}.npz")
        save(path, self.arrays)
        return path

    def describe(self) -> str:
        stored, verdict, target = self.stored, self.verdict, self.stored.target
        facts = [
            ("case", f"{stored.case.id} of {stored.point.spec}: {stored.point.subject.label}"),
            ("settings", stored.settings),
            ("in the run", f"{_outcome(stored.verdict)}, on {stored.found_on}"),
            ("now", f"{_outcome(verdict)}, on {target.build} {target.backend}"),
            ("", f"the run that is shown and saved gave {_outcome(self.shown)}" if self.shown else None),
            ("worst" if verdict.tensor else "message", verdict.message),
            ("oracle", verdict.oracle),
            ("forward", verdict.kernel_forward),
            ("backward", verdict.kernel_backward),
        ]
        return "\n".join(f"{label:12}{one_line(text)}" for label, text in facts if text)


def rerun(stored: StoredCase, note: Note) -> Rerun:
    bench = LoudBench(stored.setup(note))
    try:
        bench.begin(stored.point.spec)
        return _rerun(stored, bench)
    finally:
        bench.probe.close()


def _rerun(stored: StoredCase, bench: LoudBench) -> Rerun:
    (verdict,) = Judge(stored.point, bench).verdicts()
    result = Rerun(stored, verdict, bench.take_output())
    try:
        evidence = Evidence.of(stored.point, stored.case, stored.manifest.seed, verdict, bench)
    except Unrunnable:
        return result
    if verdict.status == "timeout":
        # It has hung twice already.
        result.arrays = evidence.arrays(Observation())
        return result
    bench.take_output()
    seen = evidence.observe()
    result.output = bench.take_output()
    result.arrays = evidence.arrays(seen)
    if (shown := evidence.verdict(seen)).status != verdict.status:
        result.shown = shown
    return result


def _outcome(verdict: Verdict) -> str:
    return verdict.status + (f" ({verdict.symptom} in {verdict.tensor})" if verdict.tensor else "")
