"""Narrows loaded specs by `--op` and `--failed`. These flags, unlike the others, need to know the specs' points."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from sweep.errors import SweepError, nearest
from sweep.operators import records
from sweep.spec.source import PointSource

# This maps a point's axis values, such as `(("kernel", "3"), ("pad", "1"))`, to the ids of some of its cases.
CaseIds = Mapping[tuple[tuple[str, str], ...], Sequence[str]]


def operator_patterns(globs: Sequence[str]) -> dict[str, str]:
    """Maps each `--op` to the pattern to match. An alias becomes the operator's own name, as in the column `op`."""
    return {glob: records()[glob].name if glob in records() else glob for glob in map(str.strip, globs)}


def with_operators(sources: Sequence[PointSource], globs: Sequence[str]) -> list[PointSource]:
    """Keeps the points that have an operator which matches a glob, and refuses a glob that matches nowhere."""
    if not globs:
        return list(sources)
    patterns = operator_patterns(globs)
    seen: set[str] = set()
    kept = []
    for source in sources:
        # A label lists a point's operators, as in `Convolution,relu`. Points with the same wiring have the same label.
        names = {wiring: {label, *label.split(",")} for wiring, label in source.labels().items()}
        seen.update(*names.values())
        chosen = tuple(
            wiring
            for wiring, some in names.items()
            if any(fnmatchcase(name, pattern) for name in some for pattern in patterns.values())
        )
        if len(chosen) == len(names):
            kept.append(source)
        elif chosen:
            kept.append(replace(source, filter=replace(source.filter, wirings=chosen)))
    for glob, pattern in patterns.items():
        if not any(fnmatchcase(name, pattern) for name in seen):
            raise SweepError(
                f"--op: no spec has an operator '{glob}'. {nearest(glob, {n for n in seen if ',' not in n})}"
            )
    return kept


def with_cases(source: PointSource, wanted: CaseIds) -> PointSource:
    """Keeps only those of the wanted cases that the source has, which may be none."""
    whole = replace(source, filter=replace(source.filter, strength=None, points=None))
    found = {}
    for axes, ids in wanted.items():
        if (index := whole.index_of(dict(axes))) is not None:
            found[index] = tuple(case.id for case in whole.point(index).cases if case.id in ids)
    return replace(whole, filter=replace(whole.filter, points={n: ids for n, ids in sorted(found.items()) if ids}))
