"""Spares a run with simulated rounding the exact value of a large product, which that run would throw away.

autograd computes a step before the tape (`oracles/tape.py`) hears of it. To simulate the rounding of a sum of products,
the tape then computes the step again from perturbed factors. So the functions here show such a tape a *blank* step
instead, whose result is only an array of the right shape, and the tape fills that in.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar

import autograd.numpy as anp
import numpy as np
from autograd.extend import primitive
from autograd.tracer import isbox

from sweep.operators.record import Array, Shape

Step = Callable[..., Array]
# This maps each blank step to the step that it stands for.
BLANKS: dict[Step, Step] = {}
# While this is true, every product that a tape follows is blank, and stays so.
LEFT_BLANK = ContextVar("left_blank", default=False)


@contextlib.contextmanager
def leaving_blank(blank: bool) -> Iterator[None]:
    """With `blank`, gives zeros for the products of a forward. That suits a run that wants only their gradients."""
    token = LEFT_BLANK.set(blank)
    try:
        yield
    finally:
        LEFT_BLANK.reset(token)


def computed_once(step: Step, shape: Callable[..., Shape]) -> Step:
    """Wraps a primitive that sums products of its first two arguments. `shape` gets the same arguments as it does."""
    blank = primitive(lambda *args: np.zeros(shape(*args), np.result_type(*args[:2])))
    BLANKS[blank] = step

    def call(*args: object) -> Array:
        followers = [arg._node for arg in args if isbox(arg)]  # type: ignore[attr-defined]
        noisy = all(getattr(follower, "is_noisy", False) for follower in followers)
        return (blank if followers and (noisy or LEFT_BLANK.get()) else step)(*args)

    return call


# This multiplies two matrices, or two stacks of them that have one shape.
matmul = computed_once(anp.matmul, lambda left, right: left.shape[:-1] + right.shape[-1:])
