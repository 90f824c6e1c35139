"""Works out, in closed form, how far simulated rounding is sure to move each element of a sum of products.

Some elements of any large convolution nearly cancel, and so are beyond their floor (see `bounds.py`). It takes several
noisy runs of the reference to show that they are within their own bounds. One run in float32 shows the same for nearly
all of them, and the noisy runs are then needed only for an element that is further off.

The tape gives each term of a sum an independent, normal, relative error of some roundoffs (see `tape.py`). The error of
the sum is then normal too, and its variance is the sum of the squared terms times the square of those roundoffs. That
sum is what the operator itself gives for squared inputs, and its backward for squared head gradients.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np
from autograd.tracer import getval, trace_stack

from sweep.model.tensor import Values, gradient_name, output_name
from sweep.oracles.bounds import ELEMENT_ROUNDOFFS
from sweep.oracles.evaluation import GraphCall, TensorKey
from sweep.oracles.tape import Tape, least_roundoffs, terms_of_product

# An element's spread is the furthest that it moves in 24 samples. That is less than this share of its standard
# deviation once in 10^14 elements, so the closed form passes nothing that the samples would fail.
_SURE_SHARE = 1 / 3
# A square below this counts as zero, since float32 could round it up by much.
_SMALLEST_SQUARE = 1e-30


class LeastSpreads:
    """Has the spreads for one call, if its graph is a single operator whose record declares `sums_products`."""

    def __init__(self, call: GraphCall) -> None:
        self._call = call

    def of(self, key: TensorKey) -> Values | None:
        """Returns the least spread of each element of a tensor, or None if there is no closed form."""
        if key not in self._sums_of_squares:
            return None
        squares, terms = self._sums_of_squares[key]
        precision = self._call.precision
        scale = _SURE_SHARE * ELEMENT_ROUNDOFFS * precision.roundoff * least_roundoffs(terms / squares.size, precision)
        return np.asarray(np.sqrt(np.where((squares > _SMALLEST_SQUARE) & (squares < np.inf), squares, 0)) * scale)

    @cached_property
    def _sums_of_squares(self) -> dict[TensorKey, tuple[Values, float]]:
        """Has each element's sum of squared terms, and the number of terms that the tape counts in the whole tensor."""
        call, nodes = self._call, self._call.graph.nodes
        if len(nodes) != 1 or not nodes[0].record.sums_products or call.second_order or call.anchored:
            return {}
        names = [name for name, _ in nodes[0].inputs]
        # Rounding is simulated only for what is differentiable.
        if not set(names[:2]) <= set(call.differentiable) or [x for x, _ in call.graph.outputs] != [nodes[0].name]:
            return {}
        left, right, *addends = (call.inputs[name] for name in names)
        tape = Tape(None, keeps=call.heads is not None)
        with trace_stack.new_trace() as trace, np.errstate(all="ignore"):
            # A bias has no share in the rounding of the sum that it is added to.
            zeros = [np.zeros(addend.shape, np.float32) for addend in addends]
            given = [tape.watch(x, trace) for x in (_squared(left), _squared(right), *zeros)]
            [result] = nodes[0].apply(given, call.training)
            terms = terms_of_product(left.size, right.size, result.size)
            found: dict[TensorKey, tuple[Values, float]] = {output_name(0): (np.asarray(getval(result)), terms)}
            if call.heads:
                gradients = tape.gradients([result], [_squared(call.heads(0, result.shape))], given)
                for place, (name, gradient) in enumerate(zip(names, gradients, strict=True)):
                    found[gradient_name(name)] = np.asarray(gradient), terms if place < 2 else result.size
        return found


def _squared(values: Values) -> Values:
    squares = np.square(values, dtype=np.float32)
    return np.where(squares < _SMALLEST_SQUARE, 0, squares)
