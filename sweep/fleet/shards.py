"""Deals a spec's points out to shards."""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sweep.spec.source import PointSource


def dealt(spec: PointSource, number: int, shards: int, turn: int) -> Iterator[tuple[int, int]]:
    """Yields the index and the number of cases of each point in shard `number` of `shards`.

    A point goes to the shard with the fewest cases so far: taking every Nth would follow the last axis, and could give
    one shard all the points with, say, `no_bias=False`. `turn` shifts which shard gets the first point. It differs from
    spec to spec, so that specs of one point are spread too.
    """
    wanted_seat = (number - 1 - turn) % shards
    # This heap holds each shard's number of cases so far, and its seat, which is its place in the order of dealing.
    loads = [(0, seat) for seat in range(shards)]
    for index in spec.indices():
        cases = spec.cases_at(index)
        load, seat = loads[0]
        heapq.heapreplace(loads, (load + cases, seat))
        if seat == wanted_seat:
            yield index, cases


def count(spec: PointSource, number: int, shards: int, turn: int) -> tuple[int, int]:
    """Counts the points and the cases that `dealt` gives to that shard."""
    if shards == 1:
        return spec.count()
    points = cases = 0
    for _, more in dealt(spec, number, shards, turn):
        points, cases = points + 1, cases + more
    return points, cases
