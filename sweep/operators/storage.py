"""Has the rules for `Record.storage`, which say what an operator is documented to make of sparse inputs."""

from collections.abc import Callable, Sequence

from sweep.model.words import Storage
from sweep.operators.record import Params, StorageRule

DENSE, CSR, ROW_SPARSE = Storage.DENSE, Storage.CSR, Storage.ROW_SPARSE


def dense(given: Sequence[Storage], _: Params) -> Sequence[Storage]:
    """The result is dense, whatever the inputs are."""
    return [DENSE]


def of_first(given: Sequence[Storage], _: Params) -> Sequence[Storage]:
    """The result has the storage of the first input."""
    return given[:1]


def shared(given: Sequence[Storage], _: Params) -> Sequence[Storage]:
    """The result has the inputs' storage if they all have the same, and is dense otherwise."""
    return given[:1] if len(set(given)) == 1 else [DENSE]


def listed(*rows: tuple[Storage, ...]) -> StorageRule:
    """Makes a rule from rows of the inputs' storages followed by the result's. Other inputs give a dense result."""
    return lambda given, _: [row[-1] for row in rows if row[:-1] == tuple(given)] or [DENSE]


def where(condition: Callable[[Params], object], rule: StorageRule) -> StorageRule:
    """Makes a rule that follows `rule` if the parameters meet the condition, and gives a dense result otherwise."""
    return lambda given, params: (rule if condition(params) else dense)(given, params)


def or_dense(rule: StorageRule) -> StorageRule:
    """Makes a rule that also allows a dense result, to which some operators fall back with MKLDNN off."""
    return lambda given, params: list(dict.fromkeys([*rule(given, params), DENSE]))
