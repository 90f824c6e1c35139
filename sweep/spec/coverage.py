"""Which of a build's operators the shipped specs check, against what, and why the others are not checked."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sweep.framework.queries import BuildInfo
from sweep.operators import records
from sweep.spec.catalog import spelled
from sweep.spec.expand import Spec
from sweep.spec.known_names import known_names

_SPARSE = "it takes sparse arrays, which specs cannot describe"
_REASONS = {"_sparse_retain": _SPARSE, "_contrib_SparseEmbedding": _SPARSE}


@dataclass(frozen=True)
class Covered:
    op: str
    # `differentiable` for those that coverage is counted against, `other` for the rest of MXNet 1.9.1's registry,
    # and `new` for an operator that is in neither. The registry does not say reliably what has a gradient, so every
    # new operator is a gap until someone has looked at it.
    kind: str
    # Those in which it is the only operator come first.
    specs: list[str]
    oracle: str | None
    # What keeps it from being judged in full against a reference on this build.
    reason: str | None
    # Whether a spec of it runs on a backend that the build has.
    runs: bool


def coverage(build: BuildInfo, specs: Sequence[Spec]) -> list[Covered]:
    """A row for each of the build's operators, without aliases and backward operators."""
    using: dict[str, list[Spec]] = defaultdict(list)
    for spec in sorted(specs, key=lambda spec: "op" not in spec.body):
        for name in {operator.name for operator in spec.operators.values()}:
            using[name].append(spec)
    registry = build.operators
    # A release may turn an operator's name into an alias, so any of its names shows that it is not new.
    old = {entry.name for alias, entry in registry.items() if alias in known_names().other}
    rows = {}
    for own in {entry.name for entry in registry.values() if "_backward" not in entry.name}:
        name = spelled(own, registry)
        kind = "differentiable" if name in known_names().differentiable else "other" if own in old else "new"
        rows[name] = _row(name, kind, using[name], build)
    return [rows[name] for name in sorted(rows, key=lambda name: (name.lower(), name))]


def _row(name: str, kind: str, specs: list[Spec], build: BuildInfo) -> Covered:
    if not specs:
        gap = "it is not among the differentiable mx.nd and mx.sym operators" if kind == "other" else "it has no spec"
        return Covered(name, kind, [], None, _REASONS.get(name, f"{gap}; `sweep new {name}` writes a first one"), False)
    # A graph has a reference only if all its operators have.
    referenced = any(all(operator.record for operator in spec.operators.values()) for spec in specs)
    reason = None
    if not referenced:
        reason = "its graph has an operator with no record" if name in records() else "it has no record"
    running = [spec for spec in specs if set(spec.backends) & set(build.backends)]
    lacking = ", ".join(sorted({backend for spec in specs for backend in spec.backends} - set(build.backends)))
    if not running:
        reason = f"it runs only on {lacking}, which this build lacks"
    elif all(spec.phases == ("inference",) for spec in running) and len(running) < len(specs):
        reason = f"its backward runs only on {lacking}, which this build lacks"
    oracle = "reference" if referenced else "finite_difference"
    return Covered(name, kind, [spec.name for spec in specs], oracle, reason, bool(running))


def summary(rows: Sequence[Covered]) -> str:
    counted = [row for row in rows if row.kind == "differentiable"]
    running = [row for row in counted if row.runs]
    referenced = sum(row.oracle == "reference" for row in running)
    total = max(len(counted), 1)
    gaps = sum(row.kind == "new" and not row.specs for row in rows)
    return (
        f"Of {len(counted)} differentiable operators, {len(running)} ({len(running) / total:.1%}) have a spec that "
        f"runs on this build, and {referenced} ({referenced / total:.1%}) are judged against a reference. "
        f"Operators that MXNet 1.9.1 lacks and that have no spec: {gaps}."
    )
