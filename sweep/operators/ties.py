"""Lets a record tell the oracle of a tie, which is a place where several gradients are equally right.

Equal largest elements are a tie, and so is a value that lies exactly on a kink, such as 0 for ReLU. A record normally
breaks a tie as MXNet does. When a build's gradient differs from that, the oracle runs the record again with other
choices, to learn which gradients are valid.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

import numpy as np

from sweep.operators.record import Array


@dataclass
class Choices:
    """Notes the ties that one run of the records meets, and says how to break them."""

    # This has the alternative to take at each tie, in the order in which they are met. None leaves that to the records.
    taken: Array = None
    # Each call of `choose` that meets a tie notes here how many alternatives each of its ties has.
    counts: list[Array] = field(default_factory=list)


_CHOICES: ContextVar[Choices | None] = ContextVar("choices", default=None)


@contextmanager
def breaking_ties(choices: Choices) -> Iterator[None]:
    """Makes the records that run within it note their ties in `choices`, and break them as it says."""
    token = _CHOICES.set(choices)
    try:
        yield
    finally:
        _CHOICES.reset(token)


def choose(counts: Array) -> Array | None:
    """Picks an alternative at each place, given how many each has. Returns None for the record's usual choice."""
    choices, tied = _CHOICES.get(), np.asarray(counts > 1)
    if choices is None or not tied.any():
        return None
    start = sum(map(len, choices.counts))
    choices.counts.append(np.asarray(counts)[tied])
    if choices.taken is None:
        return None
    taken = np.zeros(tied.shape, int)
    # One choice can change the ties that follow it, so `taken` need not fit them.
    taken[tied] = np.take(choices.taken, start + np.arange(tied.sum()), mode="wrap") % choices.counts[-1]
    return taken


def either_side(usual: Array, tied: Array) -> Array:
    """Returns the condition `usual`, reversed at those tied elements where the oracle asks for the other side.

    Use it at a kink, as in `np.where(either_side(x > 0, x == 0), x, 0)`.
    """
    taken = choose(1 + tied) if np.any(tied) else None
    return usual if taken is None else usual ^ (taken == 1)


def one_winner(winners: Array, axes: tuple[int, ...]) -> Array | None:
    """Keeps one true element of the mask `winners` along these axes, which is the one that the oracle asks for.

    Use it where equal elements compete, as in `max`. Returns None if the record should make its usual choice.
    """
    ends = tuple(range(-len(axes), 0))
    moved = np.moveaxis(winners, axes, ends)
    lines = moved.reshape(*moved.shape[: moved.ndim - len(axes)], -1)
    if (taken := choose(lines.sum(-1))) is None:
        return None
    kept = lines & (np.cumsum(lines, -1) == taken[..., None] + 1)
    return np.moveaxis(kept.reshape(moved.shape), ends, axes)


def reordered(order: Array, ordered: Array, axis: int, kept: int) -> Array:
    """Returns the sorting indices `order`, with equal elements in the order that the oracle asks for.

    `ordered` has the sorted values. Each run of equal values is rotated, which can bring each of its elements to each
    of its places. Runs after the first `kept` places do not matter.
    """
    lines = np.moveaxis(ordered, axis, -1)
    begins = np.ones(lines.shape, bool)
    begins[..., 1:] = lines[..., 1:] != lines[..., :-1]
    if begins.all():
        return order
    starts = np.flatnonzero(begins)
    lengths = np.diff(starts, append=begins.size)
    if (taken := choose(np.where(starts % lines.shape[-1] < kept, lengths, 1))) is None:
        return order
    start, length, turn = (np.repeat(each, lengths) for each in (starts, lengths, taken))
    places = start + (np.arange(begins.size) - start + turn) % length
    return np.moveaxis(np.moveaxis(order, axis, -1).ravel()[places].reshape(lines.shape), -1, axis)
