"""Turns a user's formula into a record, so that it can serve as a reference. See docs/own-operators.md.

A formula is plain NumPy, which autograd cannot differentiate. So its file is loaded a second time, with
`autograd.numpy` in place of NumPy. If that version fails or gives other values, the gradients come from finite
differences instead.
"""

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
# Finite differences are limited to inputs of this size, since they call the formula twice for each element.
_MOST_DIFFERENCED, _STEP = 20_000, 1e-6


def formula_failed(message: str, frames: str = "") -> CannotRun:
    return CannotRun(NoResult.raised_by(Unchecked.FORMULA_FAILED, message, frames))


def formula_record(op: str, formula: Formula, params: Mapping[str, object], applications: int = 1) -> Record:
    """Makes the record of one node or block, with its parameters built in. A block's `applications` are summed."""
    plain = partial(_call, formula, False, params, applications)
    if "autograd" in imported_by(formula.source):
        return Record(op, lambda *data: plain(*data))
    traced = partial(_call, formula, True, params, applications)
    # If it comes to finite differences, they are only good to float32, and hide the formula's steps from the noise.
    return Record(op, lambda *data: _differentiable(formula, plain, traced, data), precision="float32", opaque=True)


def with_integer_results(node: RecordNode, arrays: Sequence[Values]) -> RecordNode:
    """Tries a formula's node on these arrays. If a result is an integer, the node is told to expect that dtype."""
    with np.errstate(all="ignore"):
        own = [np.asarray(item).dtype for item in node.record.call(arrays, node.all_params)]
    if all(dtype.kind not in "iu" for dtype in own):
        return node
    return replace(node, record=replace(node.record, result_dtypes=partial(_dtypes, own)))


def _dtypes(own: Sequence[np.dtype[np.generic]], given: Sequence[str], _: Params) -> list[str]:
    """Returns each result's dtype: the formula's `own` if that is an integer's, and otherwise the first input's."""
    return [dtype.name if dtype.kind in "iu" else next(iter(given), "float32") for dtype in own]


@cache
def _load(formula: Formula, through_autograd: bool) -> Callable[..., object]:
    """Runs the formula's file and returns its function. With `through_autograd`, its NumPy is `autograd.numpy`."""

    def swapped(name: str, *rest: object) -> object:
        return autograd.numpy if name == "numpy" else builtins.__import__(name, *rest)  # type: ignore[arg-type]

    file, _, name = formula.path.rpartition(":")
    linecache.cache[file] = (len(formula.source), None, formula.source.splitlines(True), file)
    own = {**vars(builtins), "__import__": swapped if through_autograd else builtins.__import__}
    module = {"__name__": "formula", "__builtins__": own}
    exec(compile(formula.source, file, "exec", dont_inherit=True), module)
    function: Callable[..., object] = getattr(SimpleNamespace(**module), name)
    return function


def _call(
    formula: Formula, through_autograd: bool, params: Mapping[str, object], applications: int, *arrays: Array
) -> list[Array]:
    """Calls the formula and lists its results. Whatever goes wrong in it leaves the case unchecked."""
    try:
        # The formula gets copies, since it may work in place.
        found = _load(formula, through_autograd)(*(x if isbox(x) else np.array(x, float) for x in arrays), **params)
        results = list(found) if isinstance(found, tuple | list) else [found]
        if not all(np.asarray(getval(item)).dtype.kind in "biuf" for item in results):
            raise TypeError(f"it returned {type(found).__name__}, and not an array of numbers or a tuple of such")
    except (Exception, SystemExit) as error:
        frames = "".join(traceback.format_exception(error.with_traceback(error.__traceback__.tb_next)))  # type: ignore[union-attr]
        raise formula_failed(f"{formula.path} raised {type(error).__name__}: {error}", frames.rstrip()) from None
    return results if applications == 1 else [autograd.numpy.multiply(item, applications) for item in results]


def _differentiable(formula: Formula, plain: _Function, traced: _Function, arrays: Sequence[Array]) -> list[Array]:
    """Returns the formula's results in a form that autograd can differentiate, step by step if that works.

    `plain` calls the formula with NumPy, and `traced` with `autograd.numpy`. A *box* is an array that autograd follows.
    """
    values = plain(*map(getval, arrays))
    if not any(map(isbox, arrays)):
        return values
    with contextlib.suppress(CannotRun):
        results = traced(*arrays)
        if len(results) == len(values) and all(map(_was_traced, results, values)):
            return results
    # Integers have no gradient.
    whole = [np.asarray(value).dtype.kind in "iu" for value in values]
    return [
        value if whole[index] else _untraced_result(formula, plain, index, *arrays)
        for index, value in enumerate(values)
    ]


def _was_traced(result: Array, value: Array) -> bool:
    """Tells whether autograd followed a result, and got the plain `value` to within what simulated rounding adds."""
    if not isbox(result) or result.shape != np.shape(value):
        return False
    return bool(np.allclose(getval(result), value, 0.1, 0.1 * np.abs(np.nan_to_num(value)).max(), equal_nan=True))


@primitive  # type: ignore[untyped-decorator]
def _untraced_result(formula: Formula, plain: _Function, index: int, *arrays: Array) -> Array:
    """Computes one result of the formula as a single step, whose backward is `_backward_by_differences`."""
    return np.array(plain(*arrays)[index], float)


def _backward_by_differences(
    numbers: Sequence[int], answer: Array, args: Sequence[Array], _: object
) -> Callable[[Array], Array]:
    """Makes a backward that moves each element of an input a little either way, and sees how the result changes."""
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

    # autograd's numbers count the three arguments before the arrays too.
    return lambda head: tuple(gradient(number - 3, head) for number in numbers)


defvjp_argnums(_untraced_result, _backward_by_differences)
