"""Holds the records of the cells of `gluon.rnn` that stack, modify or pair other cells.

In zoneout, an element keeps its old value at random. The records read those choices from the output: `seen` is the
build's own output, or None before there is one.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import autograd.numpy as np

from sweep.model.subject import BlockKind
from sweep.operators.activation import dropout_factor
from sweep.operators.blocks.cells import DocumentedCell, States, Timeline, cell, zeros
from sweep.operators.blocks.declare import Nested, call_nested
from sweep.operators.blocks.net import Net, Tensor
from sweep.operators.record import Array, Implausible, Invalid, NoReference, Record, Shape, require
from sweep.operators.tools import constant


def _inner(net: Net, name: str, nested: Nested) -> DocumentedCell:
    """Writes down the cell that a wrapping cell holds under `name`."""
    made = call_nested(net.child(name), nested, BlockKind.CELL_STEP)
    assert isinstance(made, DocumentedCell)
    return made


def _shared_out(cells: Sequence[DocumentedCell], states: States) -> Iterator[tuple[DocumentedCell, States]]:
    """Pairs each cell with its own states, which it takes in turn from the list of all."""
    remaining = iter(states)
    return ((each, list(islice(remaining, len(each.state_shapes())))) for each in cells)


@dataclass
class _Stack(DocumentedCell):
    """A sequence of cells, each of which feeds the next."""

    cells: list[DocumentedCell]

    def state_shapes(self) -> list[Shape]:
        return [shape for each in self.cells for shape in each.state_shapes()]

    def step(self, data: Tensor, states: States) -> tuple[Tensor, States]:
        after = []
        for each, own in _shared_out(self.cells, states):
            data, new = each.step(data, own)
            after += new
        return data, after

    def unroll(self, timeline: Timeline, sequence: Tensor, states: States) -> tuple[Tensor, States]:
        after = []
        for each, own in _shared_out(self.cells, states):
            sequence, new = each.unroll(timeline, sequence, own)
            after += new
        return sequence, after


@cell("rnn.HybridSequentialRNNCell")
@cell("rnn.SequentialRNNCell")
def sequential_cell(net: Net, *, add: tuple[Nested, ...]) -> DocumentedCell:
    return _Stack([_inner(net, str(number), nested) for number, nested in enumerate(add)])


class _Bidirectional(_Stack):
    def step(self, data: Tensor, states: States) -> tuple[Tensor, States]:
        raise Invalid("a bidirectional cell cannot be stepped, but only unrolled")

    def unroll(self, timeline: Timeline, sequence: Tensor, states: States) -> tuple[Tensor, States]:
        (left, left_states), (right, right_states) = _shared_out(self.cells, states)
        forwards, left_states = left.unroll(timeline, sequence, left_states)
        backwards, right_states = right.unroll(timeline, timeline.reverse(sequence), right_states)
        return timeline.net.op("Concat", forwards, timeline.reverse(backwards), dim=2), left_states + right_states


@cell("rnn.BidirectionalCell")
def bidirectional_cell(net: Net, *, l_cell: Nested, r_cell: Nested) -> DocumentedCell:
    return _Bidirectional([_inner(net, "l_cell", l_cell), _inner(net, "r_cell", r_cell)])


def _dropped(net: Net, data: Tensor, rate: float, axes: tuple[int, ...] = ()) -> Tensor:
    return net.op("Dropout", data, p=rate, axes=axes) if rate else data


@dataclass
class _Dropout(DocumentedCell):
    net: Net
    rate: float
    axes: tuple[int, ...]

    def state_shapes(self) -> list[Shape]:
        return []

    def step(self, data: Tensor, states: States) -> tuple[Tensor, States]:
        return _dropped(self.net, data, self.rate, self.axes), states

    def unroll(self, timeline: Timeline, sequence: Tensor, states: States) -> tuple[Tensor, States]:
        if self.axes:
            raise NoReference("the documentation does not say whether `axes` counts the axis of time")
        return _dropped(self.net, timeline.masked(sequence), self.rate), states


@cell("rnn.DropoutCell")
def dropout_cell(net: Net, *, rate: float, axes: tuple[int, ...] = ()) -> DocumentedCell:
    return _Dropout(net, rate, axes)


@dataclass
class _Modifier(DocumentedCell):
    """A cell that wraps one other cell, and has the same states."""

    net: Net
    base: DocumentedCell

    def state_shapes(self) -> list[Shape]:
        return self.base.state_shapes()


class _Residual(_Modifier):
    def _plus(self, output: Tensor, data: Tensor) -> Tensor:
        require(output.shape == data.shape, "the base cell's output needs the shape of its input")
        return output + data

    def step(self, data: Tensor, states: States) -> tuple[Tensor, States]:
        output, states = self.base.step(data, states)
        return self._plus(output, data), states

    def unroll(self, timeline: Timeline, sequence: Tensor, states: States) -> tuple[Tensor, States]:
        outputs, states = self.base.unroll(timeline, sequence, states)
        return self._plus(outputs, timeline.masked(sequence)), states


@cell("rnn.ResidualCell")
def residual_cell(net: Net, *, base_cell: Nested) -> DocumentedCell:
    return _Residual(net, _inner(net, "base_cell", base_cell))


def _renewed(new: Array, old: Array, seen: Array, p: float) -> Array:
    """Finds where the build took the new value and not the old one, which should happen with the chance 1 - p."""
    renewed = np.abs(seen - new) <= np.abs(seen - old)
    if objection := dropout_factor(new != old, renewed, p, ())[1]:
        raise Implausible(objection)
    return renewed


def _zoneout(new: Array, old: Array, *, p: float, training: bool, seen: Array) -> Array:
    """Mixes one step's new and old values as the build did."""
    if not training or seen is None or seen.shape != new.shape:
        return new
    return np.where(_renewed(constant(new), constant(old), seen, p), new, old)


def _zoneout_of_sequence(new: Array, *, p: float, axis: int, training: bool, seen: Array) -> Array:
    """Mixes the values of all the steps as the build did.

    Each step's old value is the result of the step before, and is zero at the first step.
    """
    if not training or seen is None or seen.shape != new.shape:
        return new
    new, seen = np.swapaxes(new, 0, axis), np.swapaxes(seen, 0, axis)
    results = [np.zeros(seen.shape[1:])]
    renewed = _renewed(constant(new), np.concatenate([results, seen[:-1]]), seen, p)
    for time in range(len(seen)):
        results.append(np.where(renewed[time], new[time], results[-1]))
    return np.stack(results[1:], axis=axis)


_ZONEOUT = Record("zoneout", _zoneout, random=lambda _, training: training)
_ZONEOUT_OF_SEQUENCE = Record("zoneout", _zoneout_of_sequence, random=lambda _, training: training)


@dataclass
class _Zoneout(_Modifier):
    """In training, each element of the output and of the states keeps its last value with a certain chance."""

    of_outputs: float
    of_states: float
    last_output: Tensor | None = None

    def _mixed(self, new: Tensor, old: Tensor, chance: float) -> Tensor:
        return self.net.apply(_ZONEOUT, [new, old], {"p": chance})[0] if chance else new

    def step(self, data: Tensor, states: States) -> tuple[Tensor, States]:
        output, after = self.base.step(data, states)
        before = self.last_output or zeros(self.net, output, output.shape)
        self.last_output = self._mixed(output, before, self.of_outputs)
        return self.last_output, [self._mixed(new, old, self.of_states) for new, old in zip(after, states, strict=True)]

    def unroll(self, timeline: Timeline, sequence: Tensor, states: States) -> tuple[Tensor, States]:
        if self.of_states or timeline.lengths or not self.of_outputs:
            return super().unroll(timeline, sequence, states)
        # As one node, the choices of all the steps can be read from the output.
        outputs, states = DocumentedCell.unroll(self.base, timeline, sequence, states)
        params = {"p": self.of_outputs, "axis": timeline.axis}
        return self.net.apply(_ZONEOUT_OF_SEQUENCE, [outputs], dict(params))[0], states


@cell("rnn.ZoneoutCell")
def zoneout_cell(
    net: Net, *, base_cell: Nested, zoneout_outputs: float = 0.0, zoneout_states: float = 0.0
) -> DocumentedCell:
    require(0 <= zoneout_outputs < 1 and 0 <= zoneout_states < 1, "a chance of zoneout is at least 0, and below 1")
    return _Zoneout(net, _inner(net, "base_cell", base_cell), zoneout_outputs, zoneout_states)


@dataclass
class _VariationalDropout(_Modifier):
    """A cell that drops from the input, the first state and the output, each with one mask for all the steps."""

    of_inputs: float
    of_states: float
    of_outputs: float

    def step(self, data: Tensor, states: States) -> tuple[Tensor, States]:
        # Where this is one of several steps, its masks are hidden, and the reference is not used in training.
        states = [*(_dropped(self.net, first, self.of_states) for first in states[:1]), *states[1:]]
        output, states = self.base.step(_dropped(self.net, data, self.of_inputs), states)
        return _dropped(self.net, output, self.of_outputs), states

    def unroll(self, timeline: Timeline, sequence: Tensor, states: States) -> tuple[Tensor, States]:
        if self.of_states:
            return super().unroll(timeline, sequence, states)
        sequence = _dropped(self.net, sequence, self.of_inputs, (timeline.axis,))
        outputs, states = self.base.unroll(timeline, sequence, states)
        return _dropped(self.net, outputs, self.of_outputs, (timeline.axis,)), states


@cell("contrib.rnn.VariationalDropoutCell", "rnn.VariationalDropoutCell")
def variational_dropout_cell(
    net: Net, *, base_cell: Nested, drop_inputs: float = 0.0, drop_states: float = 0.0, drop_outputs: float = 0.0
) -> DocumentedCell:
    return _VariationalDropout(net, _inner(net, "base_cell", base_cell), drop_inputs, drop_states, drop_outputs)
