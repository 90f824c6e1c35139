"""Lists defects for `sweep explain` and for the end of a run, and narrows such a list by `--op` and `--harm`."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from sweep.analysis.gate.result import GateResult
from sweep.analysis.known.labels import shipped_labeller
from sweep.defects.defect import Defect
from sweep.defects.describe import describe_all, on_one_screen
from sweep.defects.find import find_defects
from sweep.defects.harm import Harm
from sweep.errors import SweepError, nearest
from sweep.spec import names
from sweep.spec.choose import operator_patterns
from sweep.store.location import Location
from sweep.store.reader import Results, open_results


def defects_of_run(folders: Sequence[Location]) -> str:
    """Returns the list of defects that `sweep run` prints at its end, or an empty text if there are none."""
    with open_results(folders) as results:
        defects = find_defects(results, labeller=shipped_labeller)
        return on_one_screen(defects, "defect", results.command("explain")) if defects else ""


def narrow(gate: GateResult, results: Results, globs: Sequence[str], harms: Sequence[str]) -> None:
    """Keeps only the defects that show in a matching operator and have one of these harms. An empty list allows any."""
    patterns = operator_patterns(globs)
    chosen = [names.choose("harm", harm, valid=Harm) for harm in harms]
    if patterns:
        ran = {
            name for (op,) in results.db.sql("SELECT DISTINCT op FROM case_groups").fetchall() for name in _names(op)
        }
        for glob, pattern in patterns.items():
            if not any(fnmatchcase(name, pattern) for name in ran):
                raise SweepError(f"--op: {results.name} has no case of an operator '{glob}'. {nearest(glob, ran)}")

    def is_wanted(defect: Defect) -> bool:
        shown_in = {name for one in defect.sightings for name in _names(one.op)}
        matches = any(fnmatchcase(name, pattern) for name in shown_in for pattern in patterns.values())
        return (matches or not patterns) and (defect.harm in chosen or not chosen)

    for defects in (gate.new, gate.inherited, gate.accepted):
        defects[:] = filter(is_wanted, defects)


def _names(op: str) -> set[str]:
    """Returns what `--op` is matched against for a value of the column `op`: all of it, and each operator in it."""
    return {op, *op.split(",")}


def to_explanation(gate: GateResult, kind: str) -> str:
    """Returns the text of `sweep explain`. `kind` is the name under which it lists the defects that nothing accepts."""
    accepted = {"baseline defect": gate.inherited, "known defect": gate.accepted}
    return "\n\n".join(
        [describe_all(gate.new, kind), *(describe_all(some, name) for name, some in accepted.items() if some)]
    )
