"""The end of an exploration: a spec in `found/` for each defect that is not known."""

from collections.abc import Sequence
from pathlib import Path

from sweep.analysis.defects.find import Defect
from sweep.analysis.gate.decide import Acceptance, decide
from sweep.launch.explore import Tally
from sweep.model.case import Selection
from sweep.spec.expand import Spec
from sweep.spec.write import as_yaml
from sweep.store.folder import replace_file
from sweep.store.location import Location
from sweep.text import count, one_line

FOUND = "found"
_MOST_NAMED = 8


def describe_exploration(folder: Location, tally: Tally, known: Sequence[Path]) -> str:
    """Writes `found/` on the way."""
    found = _write_found(folder, known)
    rate = f"{tally.judged / tally.seconds:.1f} a second"
    lines = [f"{count(tally.judged, 'graph')} in {tally.seconds:.0f} s, {rate}. {tally.failing:,} failed."]
    if tally.known:
        lines.append(
            f"Set aside: {count(tally.known.total(), 'failure')} of {count(len(tally.known), 'known defect')}."
        )
    if others := tally.without_wanted:
        labels = "; ".join(label for label, _ in others.most_common(_MOST_NAMED))
        lines.append(f"Set aside: {count(others.total(), 'failure')} that --op's operators have no part in: {labels}.")
    lines += ["", f"{count(len(found), 'new defect')}:" if found else "No new defects."]
    for number, (defect, path) in enumerate(found, 1):
        lines += [one_line(f"{number:4}. {defect.op}: {defect.effect}, on {defect.example.backend}"), f"      {path}"]
    return "\n".join(lines)


def _write_found(folder: Location, known: Sequence[Path]) -> list[tuple[Defect, Location]]:
    """The defects are those that `explain` gives, so a graph that fails as one of its operators does has no file."""
    with Acceptance(known=known).open([folder], Selection()) as opened:
        defects, manifest = decide(*opened).new, opened[0].runs[0].manifest
    entries, written = {entry.name: entry for entry in manifest.specs}, []
    for defect in defects:
        case = defect.example
        spec = Spec.from_json(entries[case.spec].resolved)
        name = "-".join([spec.name, *case.axes.values()])
        requests = {"grad_req": {key: [value] for key, value in case.grad_req.items()}} if case.grad_req else {}
        ways = {"modes": [case.mode], "phases": [case.phase], "dtypes": [case.dtype]}
        body = spec.body_at(spec.space.choice(spec.index_of(case.axes) or 0))
        lines = [f"{defect.op}: {defect.effect}", f"On {case.build}, {case.backend}, with --seed {manifest.seed}:"]
        comment = "".join(f"# {one_line(line)[:300]}\n" for line in (*lines, case.message or case.status))
        text = comment + as_yaml([{"name": name, **body, **requests, **ways}])
        replace_file(folder, f"{FOUND}/{name}.yaml", text.encode())
        written.append((defect, folder / FOUND / f"{name}.yaml"))
    return written
