"""Drafts a first spec for `sweep new` from a shipped one, where `draft.py` cannot find one by shape inference.

That is so for the functions of `mx.np`, optimizers' updates, random operators, and those that need sparse inputs.
"""

from collections.abc import Callable, Iterable, Iterator

from sweep.model.graph import is_function
from sweep.operators import records
from sweep.operators.record import Trait
from sweep.spec.catalog import Catalog
from sweep.spec.draft import Draft, spec_name
from sweep.spec.known_names import known_names
from sweep.spec.source import PointSource
from sweep.spec.write import as_yaml

_UNUSUAL_TAGS = {"edges", "integers", "in-place", "sparse", "second-order"}
_HINTS = {
    Trait.SECOND_ORDER: "`order: 2` checks its second derivative",
    Trait.SPARSE: "An input may have `storage: csr` or `row_sparse`",
    Trait.INTEGERS: "`dtypes` may have int8, uint8, int32 and int64",
    Trait.IN_PLACE: "`out: INPUT` writes its result over that input",
}


def draft_from_example(op: str, catalog: Catalog, specs: Callable[[], Iterable[PointSource]]) -> Draft | None:
    """Drafts a spec from a shipped one. Returns None if the operator is better drafted from the registry."""
    record = records().get(op)
    needs_storage = record is not None and record.needs_sparse
    if not is_function(op) and (record is None or (record.name in known_names().differentiable and not needs_storage)):
        return None
    operator = catalog.operator(op)
    example = next(_examples(operator.name, specs()), None)
    if example is None and not is_function(op):
        return None
    spec = example or {"op": operator.name, "inputs": {next(iter(operator.inputs), "a"): [2, 3]}}
    given = spec.get("params")
    used = (*operator.inputs, *(given if isinstance(given, dict) else ()))
    others = [name for name in operator.parameters if name not in used]
    notes = [f"Other parameters: {', '.join(others)}"] if others else []
    notes += [hint for trait, hint in _HINTS.items() if record and record.has(trait)]
    text = as_yaml([{"name": spec_name(operator.name), **spec}]) + "".join(f"# {note}.\n" for note in notes)
    return Draft(text, example is not None)


def _examples(op: str, sources: Iterable[PointSource]) -> Iterator[dict[str, object]]:
    """Yields the shipped points of this operator alone, each as a spec. The most ordinary ones come first."""
    lone = (x for x in sources if "op" in x.spec.body and op in (found.name for found in x.operators.values()))
    for source in sorted(lone, key=lambda x: len(_UNUSUAL_TAGS.intersection(x.spec.tags))):
        for point in map(source.point, source.indices()):
            shapes = [item.shape for item in point.subject.inputs if item.shape is not None]
            # A scalar or an empty array makes a poor first example.
            if point.subject.label == op and all(min(shape, default=0) for shape in shapes):
                body = source.body_at(source.space.choice(point.index))
                params = dict(point.subject.nodes[0].params)
                kept = {"op": op, "params": params, "inputs": body.get("inputs"), "out": body.get("out")}
                lists = {key: list(map(str, getattr(source.spec, key))) for key in ("modes", "phases", "dtypes")}
                yield {key: value for key, value in kept.items() if value} | lists
