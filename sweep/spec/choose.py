"""Parts of loaded specs: the points of some operators, and the cases that failed in an earlier run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from sweep.errors import SweepError, nearest
from sweep.operators import records
from sweep.spec.expand import Spec

# The ids of some of a spec's cases, by their point's column `axes`.
CaseIds = Mapping[tuple[tuple[str, str], ...], Sequence[str]]


def operator_patterns(globs: Sequence[str]) -> dict[str, str]:
    """For each `--op`, what to match. The column `op` has an operator under its own name, and never under an alias."""
    return {glob: records()[glob].name if glob in records() else glob for glob in map(str.strip, globs)}


def with_operators(specs: Sequence[Spec], globs: Sequence[str]) -> list[Spec]:
    """Without the points whose column `op` has no match. Each glob has to match somewhere."""
    if not globs:
        return list(specs)
    patterns = operator_patterns(globs)
    seen: set[str] = set()
    kept = []
    for spec in specs:
        names = {wiring: {label, *label.split(",")} for wiring, label in spec.labels().items()}
        seen.update(*names.values())
        chosen = tuple(
            wiring
            for wiring, some in names.items()
            if any(fnmatchcase(name, pattern) for name in some for pattern in patterns.values())
        )
        narrowed = spec if len(chosen) == len(names) else replace(spec, only_layouts=chosen)
        kept += [narrowed] * bool(chosen)
    for glob, pattern in patterns.items():
        if not any(fnmatchcase(name, pattern) for name in seen):
            raise SweepError(
                f"--op: no spec has an operator '{glob}'. {nearest(glob, {n for n in seen if ',' not in n})}"
            )
    return kept


def with_cases(spec: Spec, wanted: CaseIds) -> Spec:
    """With those of the cases that it has, which may be none."""
    whole, found = replace(spec, strength=None, only_cases=None), {}
    for axes, ids in wanted.items():
        if (index := whole.index_of(dict(axes))) is not None:
            found[index] = tuple(case.id for case in whole.point(index).cases if case.id in ids)
    return replace(whole, only_cases=tuple(item for item in sorted(found.items()) if item[1]))
