"""Computes what the fused `RNN` operator does, with Gluon's cells and the same weights, one step at a time."""

from __future__ import annotations

import mxnet as mx
import numpy as np

from sweep.framework.inbuild.arrays import MXNET_2, array, ctx


class GluonCells:
    def __init__(self, flat: np.ndarray, width: int, mode: str, hidden: int, layers: int, directions: int) -> None:
        kind = {"lstm": mx.gluon.rnn.LSTMCell, "gru": mx.gluon.rnn.GRUCell}.get(mode, mx.gluon.rnn.RNNCell)
        options = {"activation": mode[len("rnn_") :]} if mode.startswith("rnn_") else {}
        widths = [width] * directions + [hidden * directions] * directions * (layers - 1)
        self.cells, self.directions = [kind(hidden, input_size=size, **options) for size in widths], directions
        # The flat array holds every cell's weights, then every cell's biases.
        names = [("i2h_weight", "h2h_weight"), ("i2h_bias", "h2h_bias")]
        self.pieces = [getattr(cell, name) for pair in names for cell in self.cells for name in pair]
        for piece, values in zip(self.pieces, np.split(flat, np.cumsum([np.prod(p.shape) for p in self.pieces]))):
            piece.cast(values.dtype.name)
            piece.initialize(mx.init.Constant(values.reshape(piece.shape)), ctx)

    def __call__(self, data: mx.nd.NDArray, *initial: mx.nd.NDArray) -> list[mx.nd.NDArray]:
        """Runs the cells over the sequence, and returns the output followed by each final state."""
        stack, join = (mx.np.stack, mx.np.concatenate) if MXNET_2 else (_nd_stack, _nd_concatenate)
        steps, finals = [data[time] for time in range(data.shape[0])], []
        for first in range(0, len(self.cells), self.directions):
            passes = []
            for place, order in zip(range(first, first + self.directions), (1, -1)):
                states, outputs = [state[place] for state in initial], []
                for step in steps[::order]:
                    output, states = self.cells[place](step, states)
                    outputs.append(output)
                passes.append(outputs[::order])
                finals.append(states)
            steps = [join(list(both), 1) for both in zip(*passes)]
        return [stack(list(items)) for items in [steps, *zip(*finals)]]

    def flat_gradient(self) -> mx.nd.NDArray:
        return array(np.concatenate([piece.grad().asnumpy().ravel() for piece in self.pieces]))


def _nd_stack(items: list[mx.nd.NDArray]) -> mx.nd.NDArray:
    return mx.nd.stack(*items)


def _nd_concatenate(items: list[mx.nd.NDArray], axis: int) -> mx.nd.NDArray:
    return mx.nd.concat(*items, dim=axis)
