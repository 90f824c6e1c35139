"""Holds the records of RNN, the fused recurrent network."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import accumulate
from math import prod, sqrt
from typing import NamedTuple

import autograd.numpy as np

from sweep.operators.elementwise import relu, sigmoid, tanh
from sweep.operators.record import Array, Domain, NoReference, NotRandom, Params, Shape, Shapes, Trait, record, require
from sweep.operators.tools import constant

_GATES = {"rnn_relu": 1, "rnn_tanh": 1, "gru": 3, "lstm": 4}


class _Cell(NamedTuple):
    """Holds the weights of one direction of one layer."""

    mode: str
    clip: tuple[float, float] | None
    input_bias: Array
    hidden_bias: Array
    input_weight: Array
    hidden_weight: Array
    projection: Array = None

    def step(self, fed: Array, hidden: Array, memory: Array) -> tuple[Array, Array]:
        """Computes the next states from the last ones and from `fed`, the input's share of the gates.

        Only an LSTM has `memory`.
        """
        recurred = np.dot(hidden, self.hidden_weight.T) + self.hidden_bias
        if self.mode == "gru":
            fed, recurred = _gates(fed, 3), _gates(recurred, 3)
            reset, update = sigmoid(fed[0] + recurred[0]), sigmoid(fed[1] + recurred[1])
            return (1 - update) * tanh(fed[2] + reset * recurred[2]) + update * hidden, None
        if self.mode != "lstm":
            return (relu if self.mode == "rnn_relu" else tanh)(fed + recurred), None
        enter, forget, candidate, leave = _gates(fed + recurred, 4)
        memory = sigmoid(forget) * memory + sigmoid(enter) * tanh(candidate)
        memory = np.clip(memory, *self.clip) if self.clip else memory
        hidden = sigmoid(leave) * tanh(memory)
        return hidden if self.projection is None else np.dot(hidden, self.projection.T), memory

    def run(self, data: Array, hidden: Array, memory: Array, backwards: bool, length: Array) -> tuple[Array, ...]:
        """Runs through a sequence, and returns every step's output and the last states.

        Past its length, a sequence keeps its states and gives zeros.
        """
        steps, batch, _ = data.shape
        fed = np.dot(np.reshape(data, (steps * batch, -1)), self.input_weight.T) + self.input_bias
        outputs = [None] * steps
        for time in reversed(range(steps)) if backwards else range(steps):
            out, remembered = self.step(fed[time * batch : (time + 1) * batch], hidden, memory)
            if length is None:
                outputs[time], hidden, memory = out, out, remembered
            else:
                live = (time < length)[:, None]
                outputs[time], hidden = np.where(live, out, 0.0), np.where(live, out, hidden)
                memory = None if memory is None else np.where(live, remembered, memory)
        return np.stack(outputs), hidden, memory


def _gates(joined: Array, count: int) -> list[Array]:
    """Splits the columns into one part for each gate."""
    size = joined.shape[1] // count
    return [joined[:, gate * size : (gate + 1) * size] for gate in range(count)]


def _piece_shapes(features: int, p: Params) -> list[Shape]:
    """Lists the shapes within the flat `parameters`: each cell's weights, layer by layer, and then its two biases."""
    require(p.mode in _GATES, f"there is no mode {p.mode}")
    require(p.state_size >= 1 and p.num_layers >= 1, "state_size and num_layers must be positive")
    require(p.projection_size is None or p.mode == "lstm", "only an LSTM has a projection")
    rows, width, directions = _GATES[p.mode] * p.state_size, p.projection_size or p.state_size, 1 + p.bidirectional
    pieces: list[Shape] = []
    for layer in range(p.num_layers):
        cell = [(rows, directions * width if layer else features), (rows, width), (width, p.state_size)]
        pieces += (cell if p.projection_size else cell[:2]) * directions
    return pieces + [(rows,)] * (2 * p.num_layers * directions)


def _shapes(shapes: Shapes, p: Params) -> Shapes:
    require(len(shapes["data"]) == 3, "the data must be (sequence, batch, features)")
    _, batch, features = shapes["data"]
    cells = p.num_layers * (1 + p.bidirectional)
    return {
        "parameters": (sum(map(prod, _piece_shapes(features, p))),),
        "state": (cells, batch, p.projection_size or p.state_size),
        "state_cell": (cells, batch, p.state_size),
        "sequence_length": (batch,),
    }


def _cells(parameters: Array, features: int, p: Params, clip: tuple[float, float] | None) -> Iterator[_Cell]:
    """Cuts the flat `parameters` into cells, layer by layer."""
    shapes = _piece_shapes(features, p)
    flat = np.split(parameters, list(accumulate(map(prod, shapes[:-1]))))
    pieces = [np.reshape(flat[index], shape) for index, shape in enumerate(shapes)]
    count, weights = p.num_layers * (1 + p.bidirectional), 3 if p.projection_size else 2
    biases = pieces[count * weights :]
    for cell in range(count):
        yield _Cell(p.mode, clip, *biases[2 * cell : 2 * cell + 2], *pieces[cell * weights : (cell + 1) * weights])


def _parameters_domain(shapes: Shapes, p: Params) -> Domain:
    # At this size the states neither explode nor saturate the gates, however wide the network is.
    limit = sqrt(2 / (shapes["data"][-1] + p.state_size))
    return Domain(-limit, limit)


def _inputs(p: Params) -> tuple[str, ...]:
    optional = {"state_cell": p.mode == "lstm", "sequence_length": p.use_sequence_length}
    return ("data", "parameters", "state", *(name for name, exists in optional.items() if exists))


def _drops(p: Params, training: bool) -> bool:
    """Tells whether there is any dropout, which acts only between layers."""
    return bool(training and p.p > 0 and p.num_layers > 1)


def _require_dropout(seen: Array, plain: Array, all_kept: Array, p: float) -> None:
    """Raises NotRandom if the build's output, `seen`, is the `plain` one, without dropout.

    Even a mask that keeps everything scales the values, as in `all_kept`, so no mask comes anywhere near that output.
    """
    near = float(np.max(np.abs(all_kept - plain))) / 1000
    if seen.shape == plain.shape and np.max(np.abs(seen - plain)) < near:
        raise NotRandom(f"it is the output without any dropout, although p is {p:g}", plain, near)


@record(
    "RNN",
    "_npx_rnn",
    traits=Trait.UNROLLS,
    inputs=_inputs,
    shapes=_shapes,
    domains={
        "parameters": _parameters_domain,
        "sequence_length": lambda shapes, p: Domain(1, shapes["data"][0], integers=True, dtype="int32"),
    },
    no_gradient=("sequence_length",),
    ignores=("lstm_state_clip_nan",),
    random=_drops,
    # MXNet's kernel computes its ReLU in float32.
    precision=lambda p: "float32" if p.mode == "rnn_relu" else None,
    limits=(
        "AddTo is not supported for (?:data|state)",
        r"(?i:only (?:supported|available) for [\w ]*cudnn)",
        "No training support for LSTM with projection",
        "mode is not implemented!",
    ),
)
def rnn(
    data: Array,
    parameters: Array,
    state: Array,
    state_cell: Array = None,
    sequence_length: Array = None,
    *,
    state_size: int,
    num_layers: int,
    mode: str,
    bidirectional: bool = False,
    p: float = 0.0,
    state_outputs: bool = False,
    projection_size: int | None = None,
    lstm_state_clip_min: float | None = None,
    lstm_state_clip_max: float | None = None,
    use_sequence_length: bool = False,
    training: bool,
    seen: Array,
) -> Array | tuple[Array, ...]:
    network = Params(
        mode=mode,
        state_size=state_size,
        num_layers=num_layers,
        bidirectional=bidirectional,
        projection_size=projection_size,
        p=p,
    )
    given = {"parameters": parameters, "state": state, "state_cell": state_cell, "sequence_length": sequence_length}
    for name, shape in _shapes({"data": data.shape}, network).items():
        require(given[name] is None or given[name].shape == shape, f"{name} needs the shape {shape}")
    clip = (
        None
        if lstm_state_clip_min is None or lstm_state_clip_max is None
        else (lstm_state_clip_min, lstm_state_clip_max)
    )
    require(clip or lstm_state_clip_min is lstm_state_clip_max, "the state's two clipping bounds come together")

    def through_layers(between: float = 1.0) -> tuple[Array, list[tuple[Array, ...]]]:
        """Returns the last layer's output and each cell's run.

        Each layer's input from another is scaled by `between`.
        """
        fed, directions = data, 1 + bidirectional
        runs: list[tuple[Array, ...]] = []
        for index, cell in enumerate(_cells(parameters, data.shape[2], network, clip)):
            memory = None if state_cell is None else state_cell[index]
            scaled = fed * between if index >= directions and between != 1 else fed
            runs.append(cell.run(scaled, state[index], memory, index % directions == 1, constant(sequence_length)))
            if len(runs) % directions == 0:
                fed = np.concatenate([run[0] for run in runs[-directions:]], axis=2)
        return fed, runs

    if _drops(network, training):
        if seen is not None and p < 1:
            _require_dropout(seen, constant(through_layers()[0]), constant(through_layers(1 / (1 - p))[0]), p)
        raise NoReference("the dropout between layers cannot be worked out from the output")
    output, runs = through_layers()
    if not state_outputs:
        return output
    _, hidden, memories = zip(*runs, strict=True)
    return (output, np.stack(hidden), np.stack(memories)) if mode == "lstm" else (output, np.stack(hidden))
