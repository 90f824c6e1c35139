"""Holds the records of the cells of `gluon.rnn` that have weights of their own, and defines how any cell is unrolled.

A record computes nothing itself. It adds the block's weights and nodes to `net`, the graph that `net.py` defines.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import autograd.numpy as np

from sweep.model.subject import BlockKind
from sweep.operators.blocks.declare import Nested, apply_nested, block
from sweep.operators.blocks.layers import activated
from sweep.operators.blocks.net import Initializer, Net, Tensor, per_axis, require_size
from sweep.operators.blocks.spatial import CHANNELS_FIRST, Sizes, filter_shape, layout_parameter
from sweep.operators.record import Array, Shape, require
from sweep.operators.windows import slide

cell = partial(block, kind=BlockKind.CELL_STEP)
States = list[Tensor]
# An Activation is either the name of one, or a block such as LeakyReLU.
Activation = str | Nested
# A _Shares takes the input, the state and the number of gates. For each gate, it gives the two terms of that gate's
# sum: the input's share and the state's share.
_Shares = Callable[[Tensor, Tensor, int], list[tuple[Tensor, Tensor]]]


@dataclass(frozen=True)
class Timeline:
    """Describes the sequences that a cell is unrolled over: which axis is time, and how long each sequence is."""

    net: Net
    # The axis of time is 0 or 1. The other of those two axes is the batch.
    axis: int
    lengths: Tensor | None

    def split(self, sequence: Tensor) -> list[Tensor]:
        """Cuts a sequence into its steps."""

        def step(time: int) -> Tensor:
            return self.net.formula(lambda x: x[:, time] if self.axis else x[time], sequence)

        return [step(time) for time in range(sequence.shape[self.axis])]

    def join(self, steps: Sequence[Tensor]) -> Tensor:
        return self.net.formula(lambda *each: np.stack(each, axis=self.axis), *steps)

    def _with_lengths(self, op: str, sequence: Tensor, axis: int) -> Tensor:
        return self.net.op(op, sequence, self.lengths, use_sequence_length=self.lengths is not None, axis=axis)

    def masked(self, sequence: Tensor) -> Tensor:
        """Puts zeros after the end of each sequence."""
        return sequence if self.lengths is None else self._with_lengths("SequenceMask", sequence, self.axis)

    def last(self, steps: Sequence[Tensor]) -> Tensor:
        """Picks the value at each sequence's last step."""
        return steps[-1] if self.lengths is None else self._with_lengths("SequenceLast", self.join(steps), self.axis)

    def reverse(self, sequence: Tensor) -> Tensor:
        """Reverses each sequence, and leaves its padding at the end."""

        def time_first(x: Array) -> Array:
            return np.swapaxes(x, 0, self.axis)

        backwards = self._with_lengths("SequenceReverse", self.net.formula(time_first, sequence), 0)
        return self.net.formula(time_first, backwards)


class DocumentedCell(ABC):
    """A cell as Gluon's documentation describes it. The record of a cell returns one of these."""

    @abstractmethod
    def state_shapes(self) -> list[Shape]:
        """Lists the shape of each state, without the axis of the batch."""

    @abstractmethod
    def step(self, data: Tensor, states: States) -> tuple[Tensor, States]: ...

    def unroll(self, timeline: Timeline, sequence: Tensor, states: States) -> tuple[Tensor, States]:
        """Steps through a whole sequence, and returns its outputs and the states after its last step."""
        outputs, history = [], []
        for data in timeline.split(sequence):
            output, states = self.step(data, states)
            outputs.append(output)
            history.append(states)
        return timeline.masked(timeline.join(outputs)), [timeline.last(each) for each in zip(*history, strict=True)]


@dataclass
class _Gated(DocumentedCell):
    """A cell in which each gate adds up two shares: one made from the input, and one from the first state."""

    net: Net
    # Each state has this shape, without the axis of the batch.
    shape: Shape
    shares: _Shares
    activation: Activation = "tanh"
    gate_activation: Activation = "sigmoid"

    def state_shapes(self) -> list[Shape]:
        return [self.shape]

    def activate(self, data: Tensor, activation: Activation) -> Tensor:
        if isinstance(activation, str):
            return activated(self.net, data, activation)
        return apply_nested(self.net.child("_activation"), activation, data)


class _Elman(_Gated):
    """The plain recurrent cell, which has a single gate."""

    def step(self, data: Tensor, states: States) -> tuple[Tensor, States]:
        ((fed, recurred),) = self.shares(data, states[0], 1)
        hidden = self.activate(fed + recurred, self.activation)
        return hidden, [hidden]


class _LSTM(_Gated):
    def state_shapes(self) -> list[Shape]:
        return [self.shape, self.shape]

    def step(self, data: Tensor, states: States) -> tuple[Tensor, States]:
        enter, forget, candidate, leave = (fed + recurred for fed, recurred in self.shares(data, states[0], 4))
        enter, forget, leave = (self.activate(gate, self.gate_activation) for gate in (enter, forget, leave))
        memory = forget * states[1] + enter * self.activate(candidate, self.activation)
        hidden = leave * self.activate(memory, self.activation)
        return hidden, [hidden, memory]


class _GRU(_Gated):
    def step(self, data: Tensor, states: States) -> tuple[Tensor, States]:
        *gates, (fed, recurred) = self.shares(data, states[0], 3)
        reset, update = (self.activate(one + other, self.gate_activation) for one, other in gates)
        new = self.activate(fed + reset * recurred, self.activation)
        hidden = self.net.formula(lambda i, n, h: (1 - i) * n + i * h, update, new, states[0])
        return hidden, [hidden]


@dataclass
class _Projected(DocumentedCell):
    """An LSTM whose output, which is also its first state, is projected to fewer units."""

    lstm: _LSTM
    size: int
    initializer: Initializer

    def state_shapes(self) -> list[Shape]:
        return [(self.size,), self.lstm.shape]

    def step(self, data: Tensor, states: States) -> tuple[Tensor, States]:
        net, (hidden, (_, memory)) = self.lstm.net, self.lstm.step(data, states)
        weight = net.weight("h2r_weight", (self.size, *self.lstm.shape), self.initializer)
        projected = net.op("FullyConnected", hidden, weight, num_hidden=self.size, no_bias=True)
        return projected, [projected, memory]


def _by_gate(net: Net, fed: Tensor, recurred: Tensor, gates: int, axis: int) -> list[tuple[Tensor, Tensor]]:
    """Splits the input's share and the state's share along `axis`, and pairs the pieces of each gate."""
    if gates == 1:
        return [(fed, recurred)]
    split = (net.op_with_outputs("SliceChannel", gates, item, num_outputs=gates, axis=axis) for item in (fed, recurred))
    return list(zip(*split, strict=True))


def _dense_shares(net: Net, size: int, input_size: int, initializers: tuple[Initializer, ...]) -> _Shares:
    """Makes the function that computes the gates' shares with two fully connected layers.

    The initializers are those of the input's weight, the state's weight, the input's bias and the state's bias.
    """

    def shares(data: Tensor, state: Tensor, gates: int) -> list[tuple[Tensor, Tensor]]:
        require(data.ndim == 2, "a step's data is (batch, features)")
        require_size(input_size, data.shape[1], "input_size")

        def share(name: str, given: Tensor, side: int) -> Tensor:
            weight = net.weight(f"{name}_weight", (gates * size, given.shape[1]), initializers[side])
            bias = net.weight(f"{name}_bias", (gates * size,), initializers[2 + side])
            return net.op("FullyConnected", given, weight, bias, num_hidden=gates * size)

        return _by_gate(net, share("i2h", data, 0), share("h2h", state, 1), gates, 1)

    return shares


@cell("rnn.RNNCell")
def rnn_cell(
    net: Net,
    *,
    hidden_size: int,
    activation: Activation = "tanh",
    i2h_weight_initializer: Initializer = None,
    h2h_weight_initializer: Initializer = None,
    i2h_bias_initializer: Initializer = "zeros",
    h2h_bias_initializer: Initializer = "zeros",
    input_size: int = 0,
) -> DocumentedCell:
    initializers = i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer
    return _Elman(net, (hidden_size,), _dense_shares(net, hidden_size, input_size, initializers), activation)


def _declare_gated(name: str, kind: type[_Gated]) -> None:
    """Declares LSTMCell or GRUCell, which take the same arguments."""

    @cell(name)
    def gated_cell(
        net: Net,
        *,
        hidden_size: int,
        i2h_weight_initializer: Initializer = None,
        h2h_weight_initializer: Initializer = None,
        i2h_bias_initializer: Initializer = "zeros",
        h2h_bias_initializer: Initializer = "zeros",
        input_size: int = 0,
        activation: Activation = "tanh",
        recurrent_activation: Activation = "sigmoid",
    ) -> DocumentedCell:
        initializers = i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer
        shares = _dense_shares(net, hidden_size, input_size, initializers)
        return kind(net, (hidden_size,), shares, activation, recurrent_activation)


_declare_gated("rnn.LSTMCell", _LSTM)
_declare_gated("rnn.GRUCell", _GRU)


@cell("contrib.rnn.LSTMPCell", "rnn.LSTMPCell")
def projected_lstm_cell(
    net: Net,
    *,
    hidden_size: int,
    projection_size: int,
    i2h_weight_initializer: Initializer = None,
    h2h_weight_initializer: Initializer = None,
    h2r_weight_initializer: Initializer = None,
    # The documentation disagrees with itself: its text says `lstmbias`, and the signature above that text says this.
    i2h_bias_initializer: Initializer = "zeros",
    h2h_bias_initializer: Initializer = "zeros",
    input_size: int = 0,
) -> DocumentedCell:
    initializers = i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer
    lstm = _LSTM(net, (hidden_size,), _dense_shares(net, hidden_size, input_size, initializers))
    return _Projected(lstm, projection_size, h2r_weight_initializer)


def _declare_convolutional(name: str, rank: int, kind: type[_Gated]) -> None:
    """Declares a cell whose shares are convolutions over `rank` spatial axes."""

    @cell(f"contrib.rnn.{name}", f"rnn.{name}")
    def convolutional_cell(
        net: Net,
        *,
        input_shape: Shape,
        hidden_channels: int,
        i2h_kernel: Sizes,
        h2h_kernel: Sizes,
        i2h_pad: Sizes = 0,
        i2h_dilate: Sizes = 1,
        h2h_dilate: Sizes = 1,
        i2h_weight_initializer: Initializer = None,
        h2h_weight_initializer: Initializer = None,
        i2h_bias_initializer: Initializer = "zeros",
        h2h_bias_initializer: Initializer = "zeros",
        conv_layout: str = CHANNELS_FIRST[rank],
        activation: Activation = "tanh",
    ) -> DocumentedCell:
        """The states have the size that the input's convolution gives, and their own convolution keeps that size."""
        kernel, dilate = per_axis(h2h_kernel, rank), per_axis(h2h_dilate, rank)
        require(all(size % 2 for size in kernel), "h2h_kernel must be odd")
        recurring = kernel, dilate, tuple(d * (k - 1) // 2 for k, d in zip(kernel, dilate, strict=True))
        feeding = per_axis(i2h_kernel, rank), per_axis(i2h_dilate, rank), per_axis(i2h_pad, rank)
        order = layout_parameter(net.input("", (1, *input_shape)), conv_layout, rank)
        image = slide(input_shape[:-1] if order else input_shape[1:], feeding[0], (), *feeding[1:]).positions
        channel_axis = rank + 1 if order else 1

        def share(side: str, given: Tensor, filters: int, window: tuple[Shape, ...], *starts: Initializer) -> Tensor:
            shape = filter_shape(filters, given.shape[channel_axis], window[0], order)
            weights = net.weight(f"{side}_weight", shape, starts[0]), net.weight(f"{side}_bias", (filters,), starts[1])
            sizes = dict(zip(("kernel", "dilate", "pad"), window, strict=True))
            return net.op("Convolution", given, *weights, num_filter=filters, layout=order, **sizes)

        def shares(data: Tensor, state: Tensor, gates: int) -> list[tuple[Tensor, Tensor]]:
            require(data.shape[1:] == input_shape, "a step's data needs the shape input_shape, after the batch")
            filters = gates * hidden_channels
            fed = share("i2h", data, filters, feeding, i2h_weight_initializer, i2h_bias_initializer)
            recurred = share("h2h", state, filters, recurring, h2h_weight_initializer, h2h_bias_initializer)
            return _by_gate(net, fed, recurred, gates, channel_axis)

        return kind(net, (*image, hidden_channels) if order else (hidden_channels, *image), shares, activation)


for _rank in CHANNELS_FIRST:
    for _word, _kind in (("RNN", _Elman), ("LSTM", _LSTM), ("GRU", _GRU)):
        _declare_convolutional(f"Conv{_rank}D{_word}Cell", _rank, _kind)


def zeros(net: Net, like: Tensor, shape: Shape) -> Tensor:
    """Writes down an initial state of zeros, in the dtype of `like`."""
    return net.formula(lambda _: np.zeros(shape), like)
