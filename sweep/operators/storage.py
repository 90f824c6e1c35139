"""Rules for a record's `storage`: what an operator's documentation says that it makes of sparse inputs."""

from collections.abc import Callable, Sequence

from sweep.model.words import Storage
from sweep.operators.record import Params, StorageRule

DENSE, CSR, ROW_SPARSE = Storage.DENSE, Storage.CSR, Storage.ROW_SPARSE


def dense(given: Sequence[Storage], _: Params) -> Sequence[Storage]:
    return [DENSE]


def of_first(given: Sequence[Storage], _: Params) -> Sequence[Storage]:
    return given[:1]


def shared(given: Sequence[Storage], _: Params) -> Sequence[Storage]:
    """That of the inputs, if they all have the same."""
    return given[:1] if len(set(given)) == 1 else [DENSE]


def listed(*rows: tuple[Storage, ...]) -> StorageRule:
    """Each row has the inputs' storages, and then the result's. Any other inputs give a dense result."""
    return lambda given, _: [row[-1] for row in rows if row[:-1] == tuple(given)] or [DENSE]


def where(condition: Callable[[Params], object], rule: StorageRule) -> StorageRule:
    return lambda given, params: (rule if condition(params) else dense)(given, params)


def or_dense(rule: StorageRule) -> StorageRule:
    """For an operator that may fall back to dense arrays, as some do with MKLDNN off."""
    return lambda given, params: list(dict.fromkeys([*rule(given, params), DENSE]))
