"""Differentiates the records, and can perturb every step of their forward and backward as rounding would.

Perturbing measures how far rounding can move a result: it sees sums that cancel, long accumulations and ill-conditioned
formulas, in the forward and in the backward, without any record having to describe them. A *step* is one call of a
*primitive*, which is a NumPy function whose backward the package `autograd` knows. A *box* is autograd's wrapper for an
array that it follows. The names below that NumPy lacks, such as `fold`, are primitives of our records or of autograd.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache

import autograd.numpy as anp
import numpy as np
from autograd.core import VJPNode, add_outgrads, defvjp, primitive_vjps
from autograd.numpy.numpy_vjps import unbroadcast
from autograd.tracer import Node, isbox, new_box, notrace_primitives, primitive

from sweep.operators.products import BLANKS, LEFT_BLANK
from sweep.operators.record import Array
from sweep.oracles.bounds import Precision

# These choose or move values and round nothing. Perturbing their results would break the comparisons in their backward.
_EXACT_UFUNCS = frozenset(("maximum", "minimum", "fmax", "fmin", "absolute", "fabs", "negative", "positive"))
_SUMS = frozenset(("sum", "mean", "prod", "cumsum", "var", "std", "trace", "fold"))
_SUMS_OF_PRODUCTS = frozenset(("dot", "matmul", "tensordot", "einsum", "inner", "correlate", "spread", "weigh"))
_PRODUCTS = _SUMS_OF_PRODUCTS | {"multiply"}
# These functions' results go into a difference, such as `1 + erf(x)`. A library's version errs by this many roundoffs.
_APPROXIMATE, _LIBRARY_ROUNDOFFS = frozenset(("approximate", "erf")), 8
_ROUNDING = _SUMS | _SUMS_OF_PRODUCTS | _APPROXIMATE
# The result of these is larger than an argument, yet no element of that argument is used twice.
_JOINS = frozenset(("concatenate_args", "array_from_args", "pad", "make_diagonal", "diag"))
_POOL_SIZE = 1 << 16
# A sum of at least this many terms is checked for nearly equal ones, by looking at rows of this length in its factors.
_LINE = 64
# A log-probability is a difference of terms of size 1 or more, and a library's logarithm errs by so many of their
# roundoffs. The largest error seen is about 60.
_LOG_ROUNDOFFS = 35


@cache
def _pool() -> Array:
    """Returns normal variates to cut noise from, since fresh random numbers would cost more than the reference."""
    return np.tile(np.random.default_rng(0).standard_normal(_POOL_SIZE), 2)


@lru_cache(maxsize=8)
def _factors(level: float) -> Array:
    """Returns the pool as factors that are off by one roundoff, which is what nearly every step needs."""
    return 1 + _pool() * level


class RoundingNoise:
    """Multiplies values by 1 + `level` times a normal variate. The level stands for one roundoff of `precision`."""

    def __init__(self, level: float, sample: int, precision: Precision) -> None:
        self.level, self._precision = level, precision
        # This is the roundoff of a library's functions and of a kernel's running sum, as a share of the dtype's.
        self.library = precision.library / precision.roundoff
        rng = np.random.default_rng(sample)
        # These are random places in the pool. They are drawn many at a time, since a call costs more than a small step.
        self._starts = (start for _ in itertools.count() for start in rng.integers(_POOL_SIZE, size=64).tolist())

    def _cuts(self, count: int) -> Iterator[tuple[slice, slice]]:
        """Cuts so many elements into pieces, and pairs each piece with a random stretch of the pool."""
        for at in range(0, count or 1, _POOL_SIZE):
            start, size = next(self._starts), min(_POOL_SIZE, count - at)
            yield slice(at, at + size), slice(start, start + size)

    def noise(self, like: Array, size: float) -> Array:
        """Returns normal noise in the shape of `like`, whose standard deviation is `size` times the level."""
        found = np.empty(np.size(like))
        for piece, stretch in self._cuts(found.size):
            np.multiply(_pool()[stretch], size * self.level, out=found[piece])
        return found.reshape(np.shape(like))

    def perturb(self, value: Array, roundoffs: float = 1, in_place: bool = False) -> Array:
        """Returns `value` with a random relative error of about so many roundoffs in each element."""
        if not _is_real(value):
            return value
        # Each element is read and written once, since this is most of the work of a model's noisy run.
        given = value.ravel()
        found = given if in_place else np.empty(given.size, np.result_type(value, float))
        for piece, stretch in self._cuts(given.size):
            factors = (
                _factors(self.level)[stretch] if roundoffs == 1 else 1 + _pool()[stretch] * (roundoffs * self.level)
            )
            np.multiply(given[piece], factors, out=found[piece])
        if in_place and not value.flags.c_contiguous:
            value[...] = found.reshape(value.shape)
        return found.reshape(value.shape)

    def of_sum(self, terms: float, factors: Iterable[Array]) -> float:
        """Returns how many roundoffs a sum of so many terms errs by. Each term is a product of elements of `factors`.

        Each addition errs alone, so the error grows with the root of their number. But terms that differ by less than
        the running sum can resolve all round the same way, and then it grows with the number itself.
        """
        random = least_roundoffs(terms, self._precision)
        if terms < _LINE:
            return random
        resolved = terms * self._precision.library
        variety = max((_variety(factor) for factor in factors if isinstance(factor, np.ndarray)), default=0.0)
        return max(random, self.library * terms / 8 * resolved / max(variety, resolved))


def least_roundoffs(terms: float, precision: Precision) -> float:
    """Returns how many roundoffs a sum of so many terms errs by, if each of its additions errs alone."""
    return max(1.0, math.sqrt(terms) / 2 * (precision.library / precision.roundoff if precision.is_bfloat16 else 1))


def terms_of_product(left: int, right: int, result: int) -> float:
    """Estimates how many terms a sum of products adds up in all, from the sizes of its factors and of its result."""
    return max(left, right, result, math.sqrt(left * right * result))


def _variety(values: Array) -> float:
    """Returns how widely neighbouring values differ, relative to their size, along the axis where that is least."""
    lines = [values.flat[:_LINE]]
    for axis in (axis for axis, size in enumerate(values.shape) if size >= _LINE // 4):
        lines.append(values[tuple(slice(_LINE) if n == axis else size // 2 for n, size in enumerate(values.shape))])
    # Zeros add nothing, and so round nothing.
    ordered = [np.sort(line[line != 0]).astype(float) for line in lines]
    widths = [np.sort(x[1:] - x[:-1])[len(x) // 2] * len(x) ** 2 / np.abs(x).sum() for x in ordered if len(x) > 7]
    return float(min(widths, default=0.0 if values.size < 8 else 1.0))


def _is_real(value: object) -> bool:
    return isinstance(value, np.ndarray | np.floating) and value.dtype.kind == "f"


class Tape:
    """Records the steps of a forward, so that they can be run backward. With `rounding`, it perturbs them too.

    Without `keeps`, it only perturbs the forward, and holds on to none of its values.

    The other two options say what zero times infinity is in the backward. With `zero_wins`, a step whose result is not
    used passes on no gradient, whatever its slope. With `masks_multiply`, a selection multiplies the gradient by 0 or
    1, as many kernels do, so that an infinite gradient becomes NaN in the branch that was not selected.
    """

    def __init__(
        self, rounding: RoundingNoise | None, keeps: bool = True, zero_wins: bool = False, masks_multiply: bool = False
    ) -> None:
        self.rounding, self.keeps, self.zero_wins, self.masks_multiply = rounding, keeps, zero_wins, masks_multiply
        self.entries: list[_Entry] = []

    def watch(self, value: Array, trace: int) -> Array:
        """Boxes a value, so that every step that uses it is recorded here."""
        return new_box(value, trace, _Entry.new_root(self))

    def gradients(self, outputs: Sequence[Array], heads: Sequence[Array], watched: Sequence[Array]) -> list[Array]:
        """Runs the recorded steps backward from the outputs, and returns the gradient of each watched value."""
        sums: dict[_Entry, Array] = {}
        for output, head in zip(outputs, heads, strict=True):
            if isbox(output):
                sums[output._node] = add_outgrads(sums.get(output._node), anp.reshape(head, output.shape))
        while self.entries:
            entry = self.entries.pop()
            if entry in sums:
                for parent, share in zip(entry.parents, entry.backward(sums.pop(entry)[0]), strict=True):
                    sums[parent] = add_outgrads(sums.get(parent), share)
            # Later entries still point to it, and it holds the forward's values.
            del entry.backward
        return [sums[box._node][0] if box._node in sums else np.zeros(box.shape) for box in watched]


class _Entry(Node):  # type: ignore[misc]
    """One step on a tape. autograd makes it just after the step, and goes on with `value`, so noise is put there."""

    __slots__ = ("backward", "parents", "tape")
    backward: Callable[[Array], Iterable[Array]]

    def __init__(
        self,
        value: Array,
        function: primitive,
        args: Sequence[Array],
        kwargs: Mapping[str, object],
        numbers: Sequence[int],
        parents: Sequence["_Entry"],
    ) -> None:
        self.tape: Tape = parents[0].tape
        self.parents = parents if self.tape.keeps else ()
        is_blank, function = function in BLANKS, BLANKS.get(function, function)
        make = primitive_vjps[function]
        if self.tape.masks_multiply and function.fun is np.where:
            make = _where_as_a_product
        elif self.tape.zero_wins and np.ndim(value) and all(np.shape(arg) in (value.shape, ()) for arg in args):
            make = _zero_wins(make) if isinstance(function.fun, np.ufunc) and not function.fun.signature else make
        rounding = self.tape.rounding
        if self.tape.keeps:
            self.tape.entries.append(self)
        if rounding is None:
            if self.tape.keeps:
                self.backward = make(numbers, value, args, kwargs)
            return
        name = getattr(function, "__name__", "").lstrip("_")
        work = _count_terms(name, value, args, kwargs)
        rounds = name in _ROUNDING or (isinstance(function.fun, np.ufunc) and name not in _EXACT_UFUNCS)
        if rounds and not (is_blank and LEFT_BLANK.get()) and _can_perturb_in_place(value, args):
            roundoffs = rounding.of_sum(work / value.size, args[:2])
            if work > value.size:
                # The terms of a sum are perturbed, so that a sum that cancels keeps their errors.
                value[...] = function(*(rounding.perturb(arg, roundoffs) for arg in args[:2]), *args[2:], **kwargs)
            elif is_blank:
                value[...] = function(*args)
            library = _LIBRARY_ROUNDOFFS * rounding.library if name in _APPROXIMATE else 0
            rounding.perturb(value, max(roundoffs, library), in_place=True)
        if name == "approximate_log":
            value += rounding.noise(value, _LOG_ROUNDOFFS * rounding.library)
        if not self.tape.keeps:
            return
        # For each argument, this has its backward, the terms in each element of its gradient, and the other factors of
        # those terms. The backward must not hold on to any argument that it does not need.
        steps = [
            (
                make((number,), value, args, kwargs),
                work / (getattr(args[number], "size", work) or 1),
                [arg for n, arg in enumerate(args[:2]) if n != number and name in _PRODUCTS],
            )
            for number in numbers
        ]

        def perturbed(head: Array) -> Iterator[Array]:
            for step, terms, others in steps:
                roundoffs = rounding.of_sum(terms, [head, *others])
                (share,) = step(rounding.perturb(head, roundoffs) if terms > 1 else head)
                yield rounding.perturb(share, roundoffs) if rounds or terms > 1 else share

        self.backward = perturbed

    @property
    def is_noisy(self) -> bool:
        """Whether the steps that follow this one are perturbed, and so may be blank (see `operators/products.py`)."""
        return self.tape.rounding is not None

    def initialize_root(self, tape: Tape) -> None:
        """Takes the place of `__init__` when autograd makes the entry of a watched value, which has no parents."""
        self.tape = tape


# Makes a step's backward, given the numbers of the arguments to differentiate, the result and the arguments.
_MakeBackward = Callable[..., Callable[[Array], Iterable[Array]]]


def _zero_wins(make: _MakeBackward) -> _MakeBackward:
    """Wraps the backward of an elementwise function, so that it gives 0 wherever the head gradient is 0."""

    def make_masked(*arguments: object) -> Callable[[Array], Iterable[Array]]:
        backward = make(*arguments)
        return lambda head: [anp.where(head == 0, 0.0, share) if np.ndim(share) else share for share in backward(head)]

    return make_masked


def _where_as_a_product(
    numbers: Sequence[int], _: Array, args: Sequence[Array], __: object
) -> Callable[[Array], Iterable[Array]]:
    """Makes a backward for `where` that multiplies the gradient by each branch's mask."""
    masks = {0: 0.0, 1: args[0] != 0, 2: args[0] == 0}
    return lambda head: [unbroadcast(head * masks[number], anp.metadata(args[number])) for number in numbers]


def _summed_to(target: Array, share: Callable[[Array], Array]) -> Callable[[Array], Array]:
    """Makes the backward for an argument that may be broadcast, whose `share` of the head has the result's shape.

    autograd's own rule sums over each axis of size 1 in turn, which copies every gradient of a batch of one.
    """
    metadata = anp.metadata(target)
    shape = metadata[0]

    def backward(head: Array) -> Array:
        if not _is_real(found := share(head)):
            return unbroadcast(found, metadata)
        if found.shape == shape:
            return found
        wanted = (1,) * (found.ndim - len(shape)) + shape
        return found.sum(tuple(axis for axis, size in enumerate(wanted) if size == 1)).reshape(shape)

    return backward


defvjp(
    anp.add,
    lambda answer, x, y: _summed_to(x, lambda head: head),
    lambda answer, x, y: _summed_to(y, lambda head: head),
)
defvjp(
    anp.subtract,
    lambda answer, x, y: _summed_to(x, lambda head: head),
    lambda answer, x, y: _summed_to(y, lambda head: -head),
)
defvjp(
    anp.multiply,
    lambda answer, x, y: _summed_to(x, lambda head: y * head),
    lambda answer, x, y: _summed_to(y, lambda head: x * head),
)
# autograd's own rule for `where` forgets that its arguments broadcast.
defvjp(
    anp.where,
    None,
    lambda answer, chosen, x, y: _summed_to(x, lambda head: anp.where(chosen, head, 0.0)),
    lambda answer, chosen, x, y: _summed_to(y, lambda head: anp.where(chosen, 0.0, head)),
)
# Its rule for `broadcast_to` forgets empty axes.
defvjp(anp.broadcast_to, lambda answer, x, shape: _summed_to(x, lambda head: head))
notrace_primitives[_Entry] = notrace_primitives[VJPNode]


def _count_terms(name: str, value: Array, args: Sequence[Array], kwargs: Mapping[str, object]) -> float:
    """Estimates how many terms a step adds up in all. Divided by an array's size, that is the terms per element."""
    if name in _JOINS or not _is_real(value):
        return 0
    if name == "cumsum":
        return float(value.size * value.shape[kwargs["axis"]])
    sizes = [arg.size for arg in args if isinstance(arg, np.ndarray)]
    largest = max([value.size, *sizes])
    if name in _SUMS_OF_PRODUCTS and len(sizes) >= 2:
        return float(max(largest, terms_of_product(sizes[0], sizes[1], value.size)))
    return float(largest)


def _can_perturb_in_place(value: Array, args: Sequence[Array]) -> bool:
    """Tells whether a step's result is a float array that can be overwritten without changing the step's arguments."""
    if not (isinstance(value, np.ndarray) and _is_real(value) and value.size and value.flags.writeable):
        return False
    return not any(isinstance(arg, np.ndarray) and np.may_share_memory(value, arg) for arg in args)
