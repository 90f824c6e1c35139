"""The user's own formula as a record. docs/own-operators.md says what it may be written with."""

from __future__ import annotations

import builtins
import contextlib
import linecache
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from types import SimpleNamespace

import autograd.numpy
import numpy as np
from autograd.extend import defvjp_argnums, primitive
from autograd.tracer import getval, isbox

from sweep.model.program import CannotRun, NoResult
from sweep.model.subject import Formula
from sweep.model.tensor import Values
from sweep.model.words import Unchecked
from sweep.operators.node import RecordNode
from sweep.operators.record import Array, Params, Record
from sweep.syntax import imported_by

_Function = Callable[..., list[Array]]
# Differences take two calls of the formula for each element.
_MOST_DIFFERENCED, _STEP = 20_000, 1e-6


def formula_failed(message: str, frames: str = "") -> CannotRun:
    return CannotRun(NoResult.raised_by(Unchecked.FORMULA_FAILED, message, frames))


def formula_record(op: str, formula: Formula, params: Mapping[str, object], applications: int = 1) -> Record:
    """For one node or one block, with its parameters built in. The results of a block's applications are added up."""
    plain = partial(_call, formula, False, params, applications)
    if "autograd" in imported_by(formula.source):
        return Record(op, lambda *data: plain(*data))
    traced = partial(_call, formula, True, params, applications)
    # Differences, which it may come to, are good to float32, and show nothing of the formula's own steps.
    return Record(op, lambda *data: _differentiable(formula, plain, traced, data), precision="float32", opaque=True)


def with_integer_results(node: RecordNode, arrays: Sequence[Values]) -> RecordNode:
    """Tries a formula's node on these arrays. If a result is an integer, the node is told to expect that dtype."""
    with np.errstate(all="ignore"):
        own = [np.asarray(item).dtype for item in node.record.call(arrays, node.all_params)]
    if all(dtype.kind not in "iu" for dtype in own):
        return node
    return replace(node, record=replace(node.record, result_dtypes=partial(_dtypes, own)))


def _dtypes(own: Sequence[np.dtype[np.generic]], given: Sequence[str], _: Params) -> list[str]:
    return [dtype.name if dtype.kind in "iu" else next(iter(given), "float32") for dtype in own]


@cache
def _function(formula: Formula, through_autograd: bool) -> Callable[..., object]:
    """With `through_autograd`, the file gets `autograd.numpy` when it imports NumPy."""

    def swapped(name: str, *rest: object) -> object:
        return autograd.numpy if name == "numpy" else builtins.__import__(name, *rest)  # type: ignore[arg-type]

    file, _, name = formula.path.rpartition(":")
    linecache.cache[file] = (len(formula.source), None, formula.source.splitlines(True), file)
    own = vars(builtins) | ({"__import__": swapped} if through_autograd else {})
    module = {"__name__": "formula", "__builtins__": own}
    exec(compile(formula.source, file, "exec", dont_inherit=True), module)
    function: Callable[..., object] = getattr(SimpleNamespace(**module), name)
    return function


def _call(
    formula: Formula, through_autograd: bool, params: Mapping[str, object], applications: int, *arrays: Array
) -> list[Array]:
    try:
        # Copies, since a formula may work in place.
        found = _function(formula, through_autograd)(*(x if isbox(x) else np.array(x, float) for x in arrays), **params)
        results = list(found) if isinstance(found, tuple | list) else [found]
        if not all(np.asarray(getval(item)).dtype.kind in "biuf" for item in results):
            raise TypeError(f"it returned {type(found).__name__}, and not an array of numbers or a tuple of such")
    except (Exception, SystemExit) as error:
        frames = "".join(traceback.format_exception(error.with_traceback(error.__traceback__.tb_next)))  # type: ignore[union-attr]
        raise formula_failed(f"{formula.path} raised {type(error).__name__}: {error}", frames.rstrip()) from None
    return results if applications == 1 else [autograd.numpy.multiply(item, applications) for item in results]


def _differentiable(formula: Formula, plain: _Function, traced: _Function, arrays: Sequence[Array]) -> list[Array]:
    values = plain(*map(getval, arrays))
    if not any(map(isbox, arrays)):
        return values
    with contextlib.suppress(CannotRun):
        results = traced(*arrays)
        if len(results) == len(values) and all(map(_follows, results, values)):
            return results
    # Integers have no gradient.
    whole = [np.asarray(value).dtype.kind in "iu" for value in values]
    return [value if whole[index] else _opaque(formula, plain, index, *arrays) for index, value in enumerate(values)]


def _follows(result: Array, value: Array) -> bool:
    """Within what simulated rounding may add."""
    if not isbox(result) or result.shape != np.shape(value):
        return False
    return bool(np.allclose(getval(result), value, 0.1, 0.1 * np.abs(np.nan_to_num(value)).max(), equal_nan=True))


@primitive  # type: ignore[untyped-decorator]
def _opaque(formula: Formula, plain: _Function, index: int, *arrays: Array) -> Array:
    return np.array(plain(*arrays)[index], float)


def _differences(numbers: Sequence[int], answer: Array, args: Sequence[Array], _: object) -> Callable[[Array], Array]:
    formula, plain, index, *arrays = args

    def gradient(place: int, head: Array) -> Array:
        moved = np.array(arrays[place])
        if moved.size > _MOST_DIFFERENCED:
            raise formula_failed(
                f"{formula.path} cannot be differentiated step by step, and an input has more than "
                f"{_MOST_DIFFERENCED:,} elements. Write it with autograd.numpy, or use smaller shapes."
            )
        given, found = [*arrays[:place], moved, *arrays[place + 1 :]], np.empty(moved.size)
        for element, value in enumerate(arrays[place].flat):
            step, ends = _STEP * max(abs(value), 1e-2), []
            for end in (value + step, value - step):
                moved.flat[element] = end
                ends.append(plain(*given)[index])
            moved.flat[element] = value
            found[element] = np.vdot(head, np.subtract(*ends)) / (2 * step)
        return found.reshape(moved.shape)

    return lambda head: tuple(gradient(number - 3, head) for number in numbers)


defvjp_argnums(_opaque, _differences)
