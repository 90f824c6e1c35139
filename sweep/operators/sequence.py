"""Holds the records of the operators over batches of sequences that may differ in length."""

from __future__ import annotations

from collections.abc import Callable

import autograd.numpy as np
from numpy.random import Generator

from sweep.operators.limits import FLOAT32_ONLY
from sweep.operators.loss import log_probabilities
from sweep.operators.record import (
    FLOATS,
    Array,
    Domain,
    Forward,
    Params,
    Shapes,
    record,
    require,
)
from sweep.operators.rounding import accumulated
from sweep.operators.tools import constant, with_gradient


def _sequence(name: str, *aliases: str) -> Callable[[Forward], Forward]:
    """Declares an operator that takes sequences, and their lengths if `use_sequence_length` is set."""
    return record(
        name,
        *aliases,
        inputs=lambda p: ("data", "sequence_length") if p.use_sequence_length else ("data",),
        shapes=lambda known, p: {"sequence_length": (known["data"][0 if p.axis else 1],)},
        domains={"sequence_length": lambda shapes, p: Domain(1, shapes["data"][1 if p.axis else 0], integers=True)},
        no_gradient=("sequence_length",),
        input_dtypes=FLOATS,
        limits=("Current implementation expects axis",),
    )


def _lengths(given: Array, steps: int, batch: int, shortest: int = 1) -> Array:
    """Checks the `given` lengths and returns them as integers. Without any, every sequence has all its steps."""
    if given is None:
        return np.full(batch, steps)
    lengths = constant(given).astype(int)
    require(lengths.shape == (batch,), "there must be one length for each sequence")
    require(lengths.min() >= shortest and lengths.max() <= steps, f"lengths must lie between {shortest} and {steps}")
    return lengths


def _time_first(data: Array, axis: int) -> Array:
    require(data.ndim >= 2 and axis in (0, 1), "the first two axes must be time and batch, in either order")
    return np.swapaxes(data, 0, axis)


@_sequence("SequenceLast", "_npx_sequence_last")
def sequence_last(
    data: Array, sequence_length: Array = None, *, use_sequence_length: bool = False, axis: int = 0
) -> Array:
    data = _time_first(data, axis)
    steps, batch = data.shape[:2]
    return data[_lengths(sequence_length, steps, batch) - 1, np.arange(batch)]


@_sequence("SequenceMask", "_npx_sequence_mask")
def sequence_mask(
    data: Array, sequence_length: Array = None, *, use_sequence_length: bool = False, value: float = 0.0, axis: int = 0
) -> Array:
    data = _time_first(data, axis)
    steps, batch = data.shape[:2]
    kept = np.arange(steps)[:, None] < _lengths(sequence_length, steps, batch, shortest=0)
    return np.swapaxes(np.where(np.reshape(kept, kept.shape + (1,) * (data.ndim - 2)), data, value), 0, axis)


@_sequence("SequenceReverse", "_npx_sequence_reverse")
def sequence_reverse(
    data: Array, sequence_length: Array = None, *, use_sequence_length: bool = False, axis: int = 0
) -> Array:
    require(axis == 0, "SequenceReverse takes time along axis 0 only")
    steps, batch = _time_first(data, axis).shape[:2]
    lengths, time = _lengths(sequence_length, steps, batch), np.arange(steps)[:, None]
    return data[np.where(time < lengths, lengths - 1 - time, time), np.arange(batch)]


def _padding(blank_label: str) -> int:
    """Gives the label that pads a row of CTC labels."""
    return 0 if blank_label == "first" else -1


def _ctc_inputs(p: Params) -> tuple[str, ...]:
    optional = {"data_lengths": p.use_data_lengths, "label_lengths": p.use_label_lengths}
    return ("data", "label", *(name for name, exists in optional.items() if exists))


def _ctc_labels(shapes: Shapes, p: Params) -> Domain:
    """Draws labels that fit into the steps, and pads them unless their lengths are an input."""
    steps, padding = shapes["data"][0], _padding(p.blank_label)
    tokens = shapes["data"][-1] - 1

    def structure(labels: Array, generator: Generator) -> Array:
        width = labels.shape[-1]
        if steps < 2 * width - 1:
            # A repeated token takes one step more, for the blank between, and there may be none to spare.
            labels = (labels[..., :1] + np.arange(width)) % max(tokens, 1) + padding + 1
        if p.use_label_lengths:
            return labels
        return np.where(np.arange(width) < generator.integers(1, width + 1, (*labels.shape[:-1], 1)), labels, padding)

    return Domain(padding + 1, padding + tokens, integers=True, structure=structure)


def _ctc_data_lengths(shapes: Shapes, _: Params) -> Domain:
    """Draws lengths that leave room for the labels, with a blank between each two."""
    steps = shapes["data"][0]
    return Domain(min(2 * shapes["label"][-1] - 1, steps), steps, integers=True)


def _log_sum(terms: Array, present: Array) -> Array:
    """Computes log-sum-exp along axis 0, over the terms that are `present`. Gives zero where none is."""
    some = present.any(axis=0)
    peak = np.where(some, np.max(np.where(present, constant(terms), -np.inf), axis=0), 0.0)
    total = np.sum(np.where(present, np.exp(np.where(present, terms - peak, 0.0)), 0.0), axis=0)
    return peak + np.log(np.where(some, total, 1.0))


@record(
    "CTCLoss",
    "ctc_loss",
    "_contrib_CTCLoss",
    "_contrib_ctc_loss",
    "_npx_ctc_loss",
    inputs=_ctc_inputs,
    shapes=lambda known, _: dict.fromkeys(("data_lengths", "label_lengths"), known["data"][1:2]),
    domains={
        "label": _ctc_labels,
        "data_lengths": _ctc_data_lengths,
        "label_lengths": lambda shapes, _: Domain(1, shapes["label"][-1], integers=True),
    },
    no_gradient=("label", "data_lengths", "label_lengths"),
    limits=(FLOAT32_ONLY,),
)
def ctc_loss(
    data: Array,
    label: Array,
    data_lengths: Array = None,
    label_lengths: Array = None,
    *,
    use_data_lengths: bool = False,
    use_label_lengths: bool = False,
    blank_label: str = "first",
) -> Array:
    """Computes minus the log of the chance of each row of labels, summed over all its alignments with the steps."""
    require(data.ndim == 3 and label.shape[:-1] == data.shape[1:2], "data must be (time, batch, alphabet), with labels")
    steps, batch, alphabet = data.shape
    label, blank = constant(label).astype(int), 0 if blank_label == "first" else alphabet - 1
    require(label.shape[1] <= steps, "there are more labels than steps")
    if label_lengths is None:
        label_lengths = np.cumprod(label != _padding(blank_label), axis=1).sum(axis=1)
    durations, counts = _lengths(data_lengths, steps, batch), _lengths(label_lengths, label.shape[1], batch, shortest=0)
    used = np.arange(label.shape[1]) < counts[:, None]
    require(np.all(~used | ((label >= 0) & (label < alphabet) & (label != blank))), "a label is no token")

    # The states are the tokens, with a blank before, between and after them.
    symbols = np.full((batch, 2 * label.shape[1] + 1), blank)
    symbols[:, 1::2] = np.where(used, label, blank)
    states, rows = np.arange(symbols.shape[1]), np.arange(batch)[:, None]
    # (move, sequence, state): a path stays, takes one step, or skips the blank between two different tokens.
    origins = states - np.arange(3)[:, None, None]
    allowed = (origins >= 0) & ((origins > states - 2) | (symbols != symbols[:, states - 2]))
    emitted = log_probabilities(data)[:, rows, symbols]

    score, reached = emitted[0], np.broadcast_to(states < 2, symbols.shape)
    for step in range(1, steps):
        running, present = (step < durations)[:, None], allowed & reached[rows, origins]
        score = np.where(running, _log_sum(score[rows, origins], present) + emitted[step], score)
        reached = np.where(running, present.any(axis=0), reached)
    ends = reached & (states <= 2 * counts[:, None]) & (states >= 2 * counts[:, None] - 1)
    require(ends.any(axis=1).all(), "a sequence is too short for its labels")
    loss = -_log_sum(score.T, ends.T)
    # A build divides its gradient by the likelihood, so the gradient inherits the rounding of the whole loss.
    rounded = accumulated(loss, steps)
    return with_gradient(loss, rounded, lambda head: head * np.exp(constant(rounded - loss)))
