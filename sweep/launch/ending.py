"""Gates a run that has just ended, as `--baseline-build` and `--known` ask."""

from collections.abc import Sequence
from pathlib import Path

from sweep.analysis.gate.decide import gate
from sweep.analysis.gate.result import GateResult
from sweep.store.location import Location
from sweep.store.runs import read_manifest


def gate_of_run(folder: Location, known: Sequence[Path], list_accepted: bool = False) -> GateResult:
    """Judges one folder as `sweep gate` does, but allows for what the run itself was asked to leave out.

    A shard is judged by its own cases, and a run that `--budget` ended by those that it reached.
    """
    manifest = read_manifest(folder)
    verdict = gate([folder], known=known, partial=bool(manifest.ended_by), alone=True, list_accepted=list_accepted)
    if manifest.ended_by == "fail_fast":
        # One new defect is all that was asked for. If the one that ended the run is a known one, nothing is settled.
        accepted = (
            "--fail-fast ended the run at a failure that --known accepts. Leave that flag out, or resume the run."
        )
        verdict.gaps = [] if verdict.has_failed else [accepted]
    return verdict
