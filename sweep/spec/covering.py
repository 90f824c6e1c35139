"""Builds covering arrays: a few points that hold every combination of T axis values that any point has.

T is the strength, and a row is one point. Rows are built greedily, one value at a time (the AETG algorithm). The
library covertable gives arrays of about the same size, but it has to guess which partial rows a condition allows, where
Space knows exactly. It is also slower on large arrays, and a resumed run needs the same rows whatever version of a
library is installed.
"""

import itertools
import math
import random

import numpy as np

from sweep.spec import limits
from sweep.spec.space import Choice, Space
from sweep.spec.values import Mistake

# So many candidates are made for each row, and the one that covers most is kept.
_TRIES = 4


def cover(space: Space, strength: int) -> list[int] | None:
    """Returns the indices of a covering array, rising and the same on every machine, or None if it needs all points."""
    axes = space.varying(space.axes)
    if strength >= len(axes):
        return None
    if _count_cells([space.sizes[axis] for axis in axes], strength) > limits.COVERING_TUPLES:
        raise Mistake(
            ("axes",),
            f"--strength {strength} has more than the limit of {limits.COVERING_TUPLES:,} combinations to cover here. "
            "Choose a lower strength.",
        )
    search = _Search(space, axes, strength)
    indices = []
    while search.uncovered.any():
        indices.append(space.index(search.next_row()))
    return sorted(indices)


def _count_cells(sizes: list[int], strength: int) -> int:
    """Counts the combinations of values that `strength` axes of these sizes can have."""
    totals = [1] + [0] * strength
    for size in sizes:
        for n in range(strength, 0, -1):
            totals[n] += totals[n - 1] * size
    return totals[strength]


class _Search:
    """Tracks what is still to be covered. A group is a set of T axes, and a cell is one value for each of them."""

    def __init__(self, space: Space, axes: tuple[str, ...], strength: int) -> None:
        self._space, self._axes = space, axes
        # Only `random()` is promised to give the same numbers in every Python, and a resumed run needs the same rows.
        self._draw = random.Random(0).random
        groups = list(itertools.combinations(range(len(axes)), strength))
        masks = [space.allowed([axes[n] for n in group]) for group in groups]
        # One flat array holds a flag for each combination of values of each group of axes.
        self.uncovered = np.concatenate([mask.ravel() for mask in masks])
        # Each group has its axes' numbers, its start in `uncovered`, its axes' strides there, and its count of
        # uncovered cells.
        self._groups = np.array(groups)
        self._starts = np.cumsum([0] + [mask.size for mask in masks[:-1]])
        self._strides = np.array([[math.prod(mask.shape[n + 1 :]) for n in range(strength)] for mask in masks])
        self._uncovered_counts = np.array([np.count_nonzero(mask) for mask in masks])
        # Each axis is given the groups that include it, and its stride in each.
        places = [np.nonzero(self._groups == n) for n in range(len(axes))]
        self._groups_of_axis = [(place[0], self._strides[place]) for place in places]

    def next_row(self) -> Choice:
        """Chooses the next point, starting from the group with the most uncovered cells, and marks its cells."""
        group = int(self._uncovered_counts.argmax())
        size = self._space.span([self._axes[n] for n in self._groups[group]])
        open_cells = np.flatnonzero(self.uncovered[self._starts[group] :][:size])
        rows = [self._grow(group, int(open_cells[int(self._draw() * len(open_cells))])) for _ in range(_TRIES)]
        best = max(rows, key=lambda row: np.count_nonzero(self.uncovered[self._cells(row)]))
        cells = self._cells(best)
        self._uncovered_counts -= self.uncovered[cells]
        self.uncovered[cells] = False
        return best

    def _cells(self, row: Choice) -> np.ndarray:
        """Returns the cell that a point covers in each group."""
        positions = np.array([row[axis] for axis in self._axes])
        return np.asarray(self._starts + (positions[self._groups] * self._strides).sum(axis=1))

    def _grow(self, group: int, cell: int) -> Choice:
        """Makes a point that has this uncovered cell, choosing each further value so that it covers the most."""
        row: Choice = {}
        # For each group, these hold the cell that the values so far lead to, and how many of its axes have no value.
        cells = self._starts.copy()
        unset = np.full(len(cells), self._groups.shape[1])

        def put(n: int, position: int) -> None:
            groups, strides = self._groups_of_axis[n]
            row[self._axes[n]] = position
            cells[groups] += position * strides
            unset[groups] -= 1

        for n, stride in zip(self._groups[group].tolist(), self._strides[group].tolist(), strict=True):
            put(n, cell // stride % self._space.sizes[self._axes[n]])
        for n in sorted((n for n, axis in enumerate(self._axes) if axis not in row), key=lambda _: self._draw()):
            options = np.array(self._space.options(row, self._axes[n]))
            groups, strides = self._groups_of_axis[n]
            # Only a group whose last open axis is this one can gain a cell now.
            ready = unset[groups] == 1
            gains = self.uncovered[cells[groups[ready], None] + strides[ready, None] * options].sum(axis=0)
            best = options[gains == gains.max()]
            put(n, int(best[int(self._draw() * len(best))]))
        return row
