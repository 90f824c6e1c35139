"""Which of a build's operators and blocks the shipped specs check, against what, and why the others are not checked."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sweep.framework.queries import BuildInfo
from sweep.model.graph import is_function
from sweep.model.subject import Block
from sweep.model.words import Storage
from sweep.operators import records
from sweep.operators.blocks.use import record_of
from sweep.spec.catalog import spelled
from sweep.spec.known_names import known_names
from sweep.spec.source import PointSource

DIFFERENTIABLE, GLUON = "differentiable", "gluon"
# These are only there to be inherited from.
_ABSTRACT = ("gluon.loss.Loss", "gluon.rnn.RecurrentCell", "gluon.rnn.HybridRecurrentCell", "gluon.rnn.ModifierCell")
# Only a spec that takes a second derivative, or has a sparse array, counts for these.
_SECOND_ORDER, _SPARSE = "second-order", "sparse"
_GRAPH = "it takes a graph's edges and vertices, for which there is no record"
_UNDOCUMENTED = "its rounding and the range of its result are not documented"
_COLOURS = "its random factors cannot be told from its result"
_REASONS = {
    **dict.fromkeys(("_contrib_dgl_graph_compact", "_contrib_dgl_subgraph"), _GRAPH),
    **{f"_contrib_dgl_csr_neighbor_{kind}_sample": _GRAPH for kind in ("uniform", "non_uniform")},
    **{f"_contrib_quantized_{op}": _UNDOCUMENTED for op in ("batch_norm", "elemwise_add", "elemwise_mul", "rnn")},
    **dict.fromkeys(("_image_random_hue", "_image_random_color_jitter"), _COLOURS),
    "_contrib_calibrate_entropy": "the smoothing of its histograms is not documented",
    "np.random.shuffle": "it returns nothing; `_shuffle` is the operator behind it",
    "np.shares_memory": "it tells about memory, and not about values",
}


@dataclass(frozen=True)
class Checked:
    # Those in which it is the only operator come first.
    specs: list[str]
    oracle: str | None
    # What keeps it from being judged in full against a reference on this build.
    reason: str | None
    # Whether a spec of it runs on a backend that the build has.
    runs: bool


@dataclass(frozen=True)
class Covered(Checked):
    op: str
    # `differentiable` for the first list, `other` for the rest of MXNet 1.9.1, and `new` for an operator that is in
    # neither. The registry does not say reliably what has a gradient, so every new operator is a gap until someone has
    # looked at it. `block` for one of Gluon's classes.
    kind: str
    # For each list that has it.
    lists: dict[str, Checked]


def coverage(build: BuildInfo, specs: Sequence[PointSource]) -> list[Covered]:
    """A row for each of the build's operators, without aliases and backward operators, and for each listed function."""
    using: dict[tuple[str, str | None], list[PointSource]] = defaultdict(list)
    for spec in sorted(specs, key=lambda spec: "op" not in spec.spec.body):
        for use in set(_uses(spec)):
            using[use].append(spec)
    registry, known = build.operators, known_names()
    lists = {DIFFERENTIABLE: list(known.differentiable), **known.lists}
    # A release may turn an operator's name into an alias, so any of its names shows that it is not new.
    old = {entry.name for alias, entry in registry.items() if alias in known.other}
    own = {entry.name for entry in registry.values() if "_backward" not in entry.name}
    kinds = {spelled(name, registry): "other" if name in old else "new" for name in own}
    kinds |= dict.fromkeys(kinds.keys() & known.differentiable, DIFFERENTIABLE)
    if "_npi_add" in registry:
        kinds |= {name: "other" for names in lists.values() for name in names if is_function(name)}
    rows = []
    for name in sorted(kinds, key=lambda name: (name.lower(), name)):
        parts = {
            title: _checked(name, using[name, title if title in (_SECOND_ORDER, _SPARSE) else None], build)
            for title, names in lists.items()
            if name in names
        }
        rows.append(Covered(**vars(_checked(name, using[name, None], build)), op=name, kind=kinds[name], lists=parts))
    return rows


def block_coverage(build: BuildInfo, paths: Sequence[str], specs: Sequence[PointSource]) -> list[Covered]:
    """A row for each of the build's layers, losses and cells. An abstract base is on no list."""
    labelled = [(spec, set(spec.labels().values())) for spec in specs if "block" in spec.spec.body]
    rows = []
    for path in sorted(paths):
        using = [spec for spec, labels in labelled if path in labels]
        has_record = record_of(Block(path, {})) is not None
        runs = any(set(spec.backends) & set(build.backends) for spec in using)
        reason: str | None
        if path in _ABSTRACT:
            reason = "it is an abstract base, which computes nothing"
        elif not using:
            reason = "it has no spec"
        else:
            reason = None if has_record else "it has no record"
        oracle = ("reference" if has_record else "traced") if using else None
        checked = Checked([spec.name for spec in using], oracle, reason, runs)
        rows.append(
            Covered(**vars(checked), op=path, kind="block", lists={} if path in _ABSTRACT else {GLUON: checked})
        )
    return rows


def _uses(spec: PointSource) -> Iterator[tuple[str, str | None]]:
    """Each operator with None, and with each of the two lists for which the spec checks it."""
    yield from ((operator.name, None) for operator in spec.operators.values())
    for point in map(spec.point, spec.indices() if {_SECOND_ORDER, _SPARSE} & set(spec.spec.tags) else ()):
        sparse = any({item.storage, item.grad_storage} != {Storage.DENSE} for item in point.subject.inputs)
        titles = [_SECOND_ORDER] * (point.order == 2) + [_SPARSE] * sparse
        yield from ((node.op, title) for node in point.subject.nodes for title in titles)


def _checked(name: str, specs: list[PointSource], build: BuildInfo) -> Checked:
    if not specs:
        return Checked([], None, _REASONS.get(name, f"it has no spec; `sweep new {name}` writes a first one"), False)
    # A graph has a reference only if all its operators have.
    referenced = any(all(operator.record for operator in spec.operators.values()) for spec in specs)
    reason = None
    if not referenced:
        reason = "its graph has an operator with no record" if name in records() else "it has no record"
    running = [spec for spec in specs if set(spec.backends) & set(build.backends)]
    lacking = ", ".join(sorted({backend for spec in specs for backend in spec.backends} - set(build.backends)))
    if not running:
        reason = f"it runs only on {lacking}, which this build lacks"
    elif all(spec.spec.phases == ("inference",) for spec in running) and len(running) < len(specs):
        reason = f"its backward runs only on {lacking}, which this build lacks"
    oracle = "reference" if referenced else "finite_difference"
    return Checked([spec.name for spec in specs], oracle, reason, bool(running))


def shares(rows: Sequence[Covered]) -> dict[str, tuple[int, int]]:
    """For each list: how many of it are judged against a reference on the build, and how many the build has."""
    parts = {
        title: [row.lists[title] for row in rows if title in row.lists]
        for title in (DIFFERENTIABLE, *known_names().lists, GLUON)
    }
    return {
        title: (sum(x.runs and x.oracle == "reference" for x in some), len(some))
        for title, some in parts.items()
        if some
    }


def summary(rows: Sequence[Covered]) -> str:
    lines = [
        f"  {title}: {judged} of {total} ({judged / total:.1%})" for title, (judged, total) in shares(rows).items()
    ]
    gaps = sum(row.kind == "new" and not row.specs for row in rows)
    return "\n".join(
        [
            "Judged against a reference on this build:",
            *lines,
            f"Operators that MXNet 1.9.1 lacks and that have no spec: {gaps}.",
        ]
    )
