"""The fused `RNN` operator's twin: Gluon's cells with the same weights, unrolled step by step."""

from __future__ import annotations

from typing import Any

import mxnet as mx
import numpy as np

from . import arrays, releases
from .blocks import Fill
from .drivers import Recorded
from .graphs import Graph


def _cell(mode: str, hidden: int, width: int) -> Any:
    if mode.startswith("rnn_"):
        return mx.gluon.rnn.RNNCell(hidden, activation=mode[len("rnn_") :], input_size=width)
    return (mx.gluon.rnn.LSTMCell if mode == "lstm" else mx.gluon.rnn.GRUCell)(hidden, input_size=width)


class Unrolled(Recorded):
    def unroll(self, graph: Graph) -> Unrolled:
        (node,) = graph.nodes
        self._params = params = node["params"]
        if params.get("projection_size") or params.get("use_sequence_length"):
            raise NotImplementedError("unrolled cells do not support projections or sequence lengths")
        data, self._flat, *states = (name for name, _ in node["inputs"])
        self._directions = 2 if params.get("bidirectional") else 1
        hidden = params["state_size"]
        widths = [self.values[data].shape[2]] + [hidden * self._directions] * (params["num_layers"] - 1)
        self._cells = [_cell(params["mode"], hidden, width) for width in widths for _ in range(self._directions)]
        # The flat array holds every cell's weights, then every cell's biases.
        self._pieces = [
            getattr(cell, side + kind)
            for kind in ("_weight", "_bias")
            for cell in self._cells
            for side in ("i2h", "h2h")
        ]
        for piece, values in zip(self._pieces, self._split(self.values[self._flat])):
            piece.cast(values.dtype.name)
            releases.initialize(piece, Fill(values), self.context)
        self.start(self._steps, [data, *states], {}, releases.for_block)
        return self

    def _split(self, flat: Any) -> list[Any]:
        ends = np.cumsum([np.prod(piece.shape) for piece in self._pieces])
        return [part.reshape(piece.shape) for piece, part in zip(self._pieces, np.split(flat, ends[:-1]))]

    def _steps(self, given: list[Any]) -> list[Any]:
        data, *initial = given
        steps = [data[time] for time in range(data.shape[0])]
        finals = []
        for first in range(0, len(self._cells), self._directions):
            passes = []
            for direction in range(self._directions):
                order = -1 if direction else 1
                states = [state[first + direction] for state in initial]
                outputs = []
                for step in steps[::order]:
                    output, states = self._cells[first + direction](step, states)
                    outputs.append(releases.plain(output))
                passes.append(outputs[::order])
                finals.append([releases.plain(state) for state in states])
            steps = [releases.for_block(mx.nd.concat(*both, dim=1)) for both in zip(*passes)]
        stacks = [[releases.plain(step) for step in steps]]
        if self._params.get("state_outputs"):
            stacks.extend(map(list, zip(*finals)))
        return [mx.nd.stack(*items) for items in stacks]

    def load(self, values: dict[str, Any]) -> None:
        super().load(values)
        for piece, part in zip(self._pieces, self._split(values[self._flat])):
            arrays.overwrite(piece.data(), part)

    def gradients(self) -> dict[str, Any]:
        flat = np.concatenate([piece.grad().asnumpy().ravel() for piece in self._pieces])
        own = {self._flat: arrays.upload(flat, self.context)} if self._flat in self.buffers else {}
        return {**super().gradients(), **own}
