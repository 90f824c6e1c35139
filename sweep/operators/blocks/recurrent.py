"""Holds the records of the fused recurrent layers of `gluon.rnn`.

A record computes nothing itself. It adds the block's weights and nodes to `net`, the graph that `net.py` defines.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod, sqrt

import autograd.numpy as np

from sweep.model.subject import BlockKind
from sweep.operators.blocks.cells import zeros
from sweep.operators.blocks.declare import block
from sweep.operators.blocks.net import Initializer, Net, Tensor, require_size
from sweep.operators.record import Domain, Shape, require

_GATES = {"rnn_relu": 1, "rnn_tanh": 1, "gru": 3, "lstm": 4}


@dataclass(frozen=True)
class _Layers:
    """Holds the arguments that RNN, GRU and LSTM share, and writes down the layer that they describe."""

    mode: str
    size: int
    count: int
    layout: str
    dropout: float
    bidirectional: bool
    input_size: int
    dtype: str
    # The keys are the ends of the weights' names, such as `i2h_weight`.
    initializers: Mapping[str, Initializer]
    projection: int | None = None

    @property
    def directions(self) -> str:
        """Gives a letter for each direction, as the weights' names have it."""
        return "lr" if self.bidirectional else "l"

    def pieces(self, features: int) -> list[tuple[str, str, Shape]]:
        """Lists each weight's cell, name and shape, in the order of the operator's flat array, with biases last."""
        rows, width = _GATES[self.mode] * self.size, self.projection or self.size
        matrices: list[tuple[str, str, Shape]] = []
        biases: list[tuple[str, str, Shape]] = []
        for layer, direction in product(range(self.count), self.directions):
            # MXNet 1 saves a layer's weights under the names that its cells would have.
            cell = f"_unfused.{layer}.{direction}_cell." if self.bidirectional else f"_unfused.{layer}."
            matrices.append((cell, "i2h_weight", (rows, width * len(self.directions) if layer else features)))
            matrices.append((cell, "h2h_weight", (rows, width)))
            if self.projection:
                matrices.append((cell, "h2r_weight", (width, self.size)))
            biases += [(cell, "i2h_bias", (rows,)), (cell, "h2h_bias", (rows,))]
        return matrices + biases

    def flat_weights(self, net: Net, features: int) -> Tensor:
        """Declares the weights, and joins them into the flat array that the operator takes.

        MXNet 2 keeps them as that one array already.
        """
        pieces = self.pieces(features)
        if net.mxnet_2:
            return net.weight("rnn_param", (sum(prod(shape) for _, _, shape in pieces),), "fused", dtype=self.dtype)
        weights = [
            net.weight(cell + name, shape, self.initializers[name], dtype=self.dtype) for cell, name, shape in pieces
        ]
        # At this size the states neither explode nor saturate the gates.
        limit = sqrt(2 / (features + self.size))
        for weight in weights:
            net.draw_from(weight, Domain(-limit, limit))
        return net.formula(lambda *each: np.concatenate([np.ravel(item) for item in each]), *weights)

    def apply(
        self, net: Net, data: Tensor, given: Sequence[Tensor | None], lengths: Tensor | None, **more: object
    ) -> Tensor | list[Tensor]:
        """Writes down the layer. Returns its output, together with the final states if initial ones are `given`."""
        require(self.mode in _GATES, "the activation is relu or tanh")
        require(self.layout in ("TNC", "NTC") and data.ndim == 3, "the data is TNC or NTC")
        require_size(self.input_size, data.shape[2], "input_size")
        require(bool(more["use_sequence_length"]) == (lengths is not None), "lengths go with use_sequence_length")

        def transposed(sequence: Tensor) -> Tensor:
            return sequence if self.layout == "TNC" else net.formula(lambda x: np.swapaxes(x, 0, 1), sequence)

        leading = (self.count * len(self.directions), data.shape[self.layout.index("N")])
        shapes = [(*leading, self.projection or self.size), (*leading, self.size)][: len(given)]
        states = [state for state in given if state is not None]
        require(len(states) in (0, len(given)), f"the layer takes {len(given)} states, or none")
        output, *after = net.op_with_outputs(
            "RNN",
            1 + len(states),
            transposed(data),
            self.flat_weights(net, data.shape[2]),
            *(states or [zeros(net, data, shape) for shape in shapes]),
            lengths,
            mode=self.mode,
            state_size=self.size,
            num_layers=self.count,
            bidirectional=self.bidirectional,
            p=self.dropout,
            projection_size=self.projection,
            state_outputs=bool(states),
            **{name: value for name, value in more.items() if value is not False},
        )
        return [transposed(output), *after] if states else transposed(output)


def _initializers(*given: Initializer) -> dict[str, Initializer]:
    """Names the initializers, which are given in the order of the weights below."""
    return dict(zip(("i2h_weight", "h2h_weight", "i2h_bias", "h2h_bias", "h2r_weight"), given, strict=False))


@block("rnn.RNN", kind=BlockKind.LAYER)
def rnn(
    net: Net,
    data: Tensor,
    state: Tensor | None = None,
    sequence_length: Tensor | None = None,
    *,
    hidden_size: int,
    num_layers: int = 1,
    activation: str = "relu",
    layout: str = "TNC",
    dropout: float = 0,
    bidirectional: bool = False,
    i2h_weight_initializer: Initializer = None,
    h2h_weight_initializer: Initializer = None,
    i2h_bias_initializer: Initializer = "zeros",
    h2h_bias_initializer: Initializer = "zeros",
    input_size: int = 0,
    dtype: str = "float32",
    use_sequence_length: bool = False,
) -> Tensor | list[Tensor]:
    starts = _initializers(i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer)
    mode = f"rnn_{activation}"
    layers = _Layers(mode, hidden_size, num_layers, layout, dropout, bidirectional, input_size, dtype, starts)
    return layers.apply(net, data, [state], sequence_length, use_sequence_length=use_sequence_length)


@block("rnn.GRU", kind=BlockKind.LAYER)
def gru(
    net: Net,
    data: Tensor,
    state: Tensor | None = None,
    sequence_length: Tensor | None = None,
    *,
    hidden_size: int,
    num_layers: int = 1,
    layout: str = "TNC",
    dropout: float = 0,
    bidirectional: bool = False,
    input_size: int = 0,
    i2h_weight_initializer: Initializer = None,
    h2h_weight_initializer: Initializer = None,
    i2h_bias_initializer: Initializer = "zeros",
    h2h_bias_initializer: Initializer = "zeros",
    dtype: str = "float32",
    use_sequence_length: bool = False,
) -> Tensor | list[Tensor]:
    starts = _initializers(i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer)
    layers = _Layers("gru", hidden_size, num_layers, layout, dropout, bidirectional, input_size, dtype, starts)
    return layers.apply(net, data, [state], sequence_length, use_sequence_length=use_sequence_length)


@block("rnn.LSTM", kind=BlockKind.LAYER)
def lstm(
    net: Net,
    data: Tensor,
    state: Tensor | None = None,
    state_cell: Tensor | None = None,
    sequence_length: Tensor | None = None,
    *,
    hidden_size: int,
    num_layers: int = 1,
    layout: str = "TNC",
    dropout: float = 0,
    bidirectional: bool = False,
    input_size: int = 0,
    i2h_weight_initializer: Initializer = None,
    h2h_weight_initializer: Initializer = None,
    i2h_bias_initializer: Initializer = "zeros",
    h2h_bias_initializer: Initializer = "zeros",
    projection_size: int | None = None,
    h2r_weight_initializer: Initializer = None,
    state_clip_min: float | None = None,
    state_clip_max: float | None = None,
    state_clip_nan: bool = False,
    dtype: str = "float32",
    use_sequence_length: bool = False,
) -> Tensor | list[Tensor]:
    weights = i2h_weight_initializer, h2h_weight_initializer
    starts = _initializers(*weights, i2h_bias_initializer, h2h_bias_initializer, h2r_weight_initializer)
    shared = hidden_size, num_layers, layout, dropout, bidirectional, input_size, dtype, starts
    return _Layers("lstm", *shared, projection_size or None).apply(
        net,
        data,
        [state, state_cell],
        sequence_length,
        use_sequence_length=use_sequence_length,
        lstm_state_clip_min=state_clip_min,
        lstm_state_clip_max=state_clip_max,
        lstm_state_clip_nan=state_clip_nan,
    )
