"""Ends `sweep explore` by writing a spec into the run's `found/` for each defect that nothing accepts."""

from collections.abc import Sequence

from sweep.analysis.gate.result import GateResult
from sweep.defects.defect import Defect
from sweep.launch.explore import Totals
from sweep.spec.write import as_yaml
from sweep.store.folder import replace_file
from sweep.store.location import Location
from sweep.store.runs import read_manifest
from sweep.text import count, one_line

FOUND = "found"
_MOST_NAMED = 10


def describe_exploration(folder: Location, totals: Totals, verdict: GateResult) -> str:
    """Writes `found/`, and returns the text that sums the exploration up."""
    found = _write_found(folder, verdict.new)
    rate = f"{totals.judged / totals.seconds:.1f} a second"
    lines = [f"{count(totals.judged, 'graph')} in {totals.seconds:.0f} s, {rate}. {totals.failing:,} failed."]
    if totals.shared:
        lines.append(f"Not shrunk: {count(totals.shared, 'graph')} whose failures the baseline has too.")
    if totals.known:
        lines.append(
            f"Set aside: {count(totals.known.total(), 'failure')} of {count(len(totals.known), 'known defect')}."
        )
    lines += ["", f"{count(len(found), 'new defect')}:" if found else "No new defects."]
    for number, (defect, path) in enumerate(found[:_MOST_NAMED], 1):
        what = f"{defect.harm:7}{defect.op}: {defect.effect}, on {defect.example.backend}"
        lines += [one_line(f"{number:4}. {what}"), f"      {path}"]
    if len(found) > _MOST_NAMED:
        lines.append(f"The other {len(found) - _MOST_NAMED:,} are in {folder / FOUND} too.")
    return "\n".join(lines)


def _write_found(folder: Location, defects: Sequence[Defect]) -> list[tuple[Defect, Location]]:
    """Writes a spec for each defect, and returns each defect with its file.

    A graph that has the same defect as another subject gets no spec of its own.
    """
    manifest = read_manifest(folder)
    entries, written = {entry.name: entry for entry in manifest.specs}, []
    # This holds each file's body and comments. A case may have several defects, and a spec several cases.
    files: dict[str, tuple[dict[str, object], list[str]]] = {}
    for defect in defects:
        case = defect.example
        spec = entries[case.spec].source
        body = spec.body_at(spec.space.choice(spec.index_of(case.axes) or 0))
        if case.grad_req:
            body["grad_req"] = {key: [value] for key, value in case.grad_req.items()}
        body |= {"modes": [case.mode], "phases": [case.phase], "dtypes": [case.dtype]}
        name = "-".join([spec.name, *case.axes.values()])
        if name in files and files[name][0] != body:
            name += f"-{case.case_id[:6]}"
        lines = files.setdefault(name, (body, []))[1]
        lines += [f"{defect.op}: {defect.effect}", f"On {case.build}, {case.backend}, with --seed {manifest.seed}:"]
        lines.append(case.message or case.status)
        text = "".join(f"# {one_line(line)[:300]}\n" for line in lines) + as_yaml([{"name": name, **body}])
        replace_file(folder, f"{FOUND}/{name}.yaml", text.encode())
        written.append((defect, folder / FOUND / f"{name}.yaml"))
    return written
