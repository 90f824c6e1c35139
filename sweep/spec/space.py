"""Counts and lists the points of a spec's axes that its conditions allow, without walking the whole product.

Each part of a condition is evaluated over just the axes that it uses. Parts that share an axis are merged into one
table of allowed combinations. The tables and the axes outside them are independent, so their counts multiply.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sweep.spec import limits
from sweep.spec.expression import Expression, ExpressionError
from sweep.spec.values import Place, mistake_at

# A choice maps some or all of the axes to the position of one of their values.
Choice = dict[str, int]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class _Allowed:
    """A table of the combinations that are allowed on some axes."""

    # The axes are in the spec's order, and each is one dimension of `allowed`.
    axes: tuple[str, ...]
    allowed: Mask

    def given(self, choice: Choice) -> Mask:
        """Returns the part of the table that agrees with a choice."""
        return np.asarray(self.allowed[tuple(choice.get(axis, slice(None)) for axis in self.axes)])

    def spread(self, axes: Sequence[str]) -> Mask:
        """Tells for each combination on `axes` whether some allowed entry has it. The result broadcasts like NumPy's.

        `axes` are in the spec's order, and one that this table lacks gets a size of 1.
        """
        others = tuple(n for n, axis in enumerate(self.axes) if axis not in axes)
        sizes = dict(zip(self.axes, self.allowed.shape, strict=True))
        return np.asarray(self.allowed.any(axis=others)).reshape([sizes.get(axis, 1) for axis in axes])


class Product:
    """Numbers all the combinations of the axes' values. The last axis changes fastest."""

    def __init__(self, axes: Mapping[str, Sequence[object]]) -> None:
        self.axes = axes
        self.sizes = {axis: len(values) for axis, values in axes.items()}
        sizes = list(self.sizes.values())
        self.strides = {axis: math.prod(sizes[n + 1 :]) for n, axis in enumerate(axes)}

    def choice(self, index: int) -> Choice:
        return {axis: index // stride % self.sizes[axis] for axis, stride in self.strides.items()}

    def index(self, choice: Choice) -> int:
        return sum(position * self.strides[axis] for axis, position in choice.items())

    def values(self, choice: Choice) -> dict[str, object]:
        return {axis: self.axes[axis][position] for axis, position in choice.items()}

    def varying(self, axes: Collection[str]) -> tuple[str, ...]:
        """Keeps those of `axes` that have several values, in the spec's order."""
        return tuple(axis for axis, size in self.sizes.items() if size > 1 and axis in axes)

    def span(self, axes: Collection[str]) -> int:
        """Counts all the combinations of these axes, whether or not a condition allows them."""
        return math.prod(self.sizes[axis] for axis in axes)


class Space(Product):
    """The points of a product that some conditions allow. A new one allows all, and `where` and `only` narrow it."""

    def __init__(self, axes: Mapping[str, Sequence[object]], tables: Sequence[_Allowed] = ()) -> None:
        super().__init__(axes)
        self._tables = tables
        self._table_of = {axis: table for table in tables for axis in table.axes}

    def where(self, condition: str | None, place: Place) -> Space:
        """Keeps the points at which the condition is true. A fault in the condition is a Mistake at `place`."""
        if condition is None:
            return self
        with mistake_at(place):
            return functools.reduce(Space._require, Expression(condition, self.axes).conjuncts(), self)

    def only(self, axes: tuple[str, ...], positions: Collection[tuple[int, ...]]) -> Space:
        """Keeps the points that have one of these combinations of positions on these varying axes."""
        return self._narrow(axes, set(positions).__contains__)

    def _require(self, part: Expression) -> Space:
        """Keeps the points at which one part of a condition is true."""
        used, values = self.varying(part.names), {name: self.axes[name][0] for name in part.names}

        def is_true(positions: tuple[int, ...]) -> bool:
            for axis, position in zip(used, positions, strict=True):
                values[axis] = self.axes[axis][position]
            return bool(part.evaluate(values))

        return self._narrow(used, is_true)

    def _narrow(self, used: tuple[str, ...], is_true: Callable[[tuple[int, ...]], bool]) -> Space:
        """Keeps the points for whose positions on `used` the test is true, merging the tables that share those axes."""
        # A table without axes comes from a constant condition. It is merged too, since it may allow nothing.
        joined = [table for table in self._tables if not table.axes or set(table.axes) & set(used)]
        tied = self.varying({*used, *(axis for table in joined for axis in table.axes)})
        for axes, limit in ((used, limits.CONDITION_POINTS), (tied, limits.TIED_POINTS)):
            if self.span(axes) > limit:
                raise ExpressionError(
                    f"the condition ties together {self.span(axes):,} combinations of {', '.join(axes)}, past the "
                    f"limit of {limit:,}. Write it as parts joined by `and` that each use fewer axes."
                )
        allowed = np.ones([self.sizes[axis] for axis in tied], bool)
        for table in joined:
            allowed &= table.spread(tied)
        # The test runs only where the earlier parts hold, since they may guard it, as in `b != 0 and a % b == 0`.
        reached = _Allowed(tied, allowed).spread(used)
        holds = bytearray(reached.tobytes())
        for n, positions in enumerate(itertools.product(*(range(self.sizes[axis]) for axis in used))):
            if holds[n]:
                holds[n] = is_true(positions)
        allowed &= _Allowed(used, np.frombuffer(holds, bool).reshape(reached.shape)).spread(tied)
        apart = [table for table in self._tables if not any(table is other for other in joined)]
        return Space(self.axes, [*apart, _Allowed(tied, allowed)])

    def count(self, choice: Choice | None = None) -> int:
        """Counts the points that agree with `choice`."""
        choice = choice or {}
        free = [axis for axis in self.axes if axis not in choice and axis not in self._table_of]
        return self.span(free) * math.prod(int(np.count_nonzero(table.given(choice))) for table in self._tables)

    def options(self, choice: Choice, axis: str) -> list[int]:
        """Lists the positions on one more axis with which an allowed `choice` can still become a point."""
        table = self._table_of.get(axis)
        if table is None:
            return list(range(self.sizes[axis]))
        rest = _Allowed(tuple(name for name in table.axes if name not in choice), table.given(choice))
        return [int(position) for position in np.flatnonzero(rest.spread([axis]))]

    def complete(self, choice: Choice, last: bool = False) -> Choice:
        """Returns the first point, or the last, that agrees with an allowed `choice`."""
        full = dict(choice)
        for axis in self.axes:
            if axis not in full:
                full[axis] = self.options(full, axis)[-1 if last else 0]
        return full

    def allowed(self, axes: Sequence[str]) -> Mask:
        """Tells for each combination of these varying axes whether some point has it."""
        mask = np.ones([self.sizes[axis] for axis in axes], bool)
        for table in self._tables:
            mask &= table.spread(axes)
        return mask

    def combinations(self, axes: Collection[str]) -> Iterator[Choice]:
        """Yields each combination of these axes that some point has."""
        varying = self.varying(axes)
        fixed = {axis: 0 for axis in axes if axis not in varying}
        positions = itertools.product(*(range(self.sizes[axis]) for axis in varying))
        for found in itertools.compress(positions, self.allowed(varying).tobytes()):
            yield dict(zip(varying, found, strict=True)) | fixed

    def indices(self) -> Iterator[int]:
        """Yields the index of every point, in rising order."""
        names = list(self.axes)
        # After the last axis that a condition uses, the points are a plain range.
        head = names[: max((names.index(axis) + 1 for axis in self._table_of), default=0)]
        run = self.span(names[len(head) :])

        def walk(choice: Choice, start: int) -> Iterator[int]:
            if len(choice) == len(head):
                yield from range(start, start + run)
                return
            axis = head[len(choice)]
            for position in self.options(choice, axis):
                yield from walk(choice | {axis: position}, start + position * self.strides[axis])

        return walk({}, 0) if self.count() else iter(())
