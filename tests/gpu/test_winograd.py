"""A float32 Winograd convolution, such as cuDNN may choose, against the bounds of the backend `gpu`."""

from dataclasses import replace

import numpy as np
import pytest

from sweep.operators import records
from sweep.operators.node import RecordGraph, RecordNode
from sweep.oracles.bounds import Precision
from sweep.oracles.evaluation import GraphCall
from sweep.oracles.reference import Reference

TILE = 4
POINTS = (0, 1, -1, 2, -2, 0.5, -0.5)


def transforms(size):
    """Toom-Cook's three matrices for TILE outputs, with the point at infinity last."""
    count = TILE + size - 1

    def powers(columns):
        return np.vstack([np.vander(np.array(POINTS[: count - 1], float), columns, True), np.eye(columns)[-1]])

    return [matrix.astype("float32") for matrix in (powers(TILE).T, powers(size), np.linalg.inv(powers(count)).T)]


def winograd(data, weight):
    size = weight.shape[-1]
    back, of_weight, of_data = transforms(size)
    windows = np.lib.stride_tricks.sliding_window_view(data, (TILE + size - 1,) * 2, (2, 3))[:, :, ::TILE, ::TILE]
    products = np.einsum("ncyxij,fcij->nfyxij", of_data @ windows @ of_data.T, of_weight @ weight @ of_weight.T)
    tiles = (back @ products @ back.T).transpose(0, 1, 2, 4, 3, 5)
    return tiles.reshape(len(data), len(weight), *(np.array(data.shape[2:]) - size + 1))


def padded(values, width):
    return np.pad(values, [(0, 0), (0, 0), (width, width), (width, width)])


def within_bounds(size, channels, seed, has_cudnn, spoil=1):
    """For the output and the data's gradient. The padding leaves elements with few terms, and so with tight bounds."""
    random, pad = np.random.default_rng(seed), size // 2
    data, head = random.uniform(-1, 1, (2, 2, channels, 12, 12)).astype("float32")
    weight = random.uniform(-1, 1, (channels, channels, size, size)).astype("float32")
    record = records()["Convolution"]
    params = record.with_defaults({"kernel": (size, size), "pad": (pad, pad), "num_filter": channels, "no_bias": True})
    graph = RecordGraph(
        (), (RecordNode("c", record.name, (("data", 0), ("weight", 0)), vars(params), record=record),), (("c", None),)
    )
    precision, inputs = replace(Precision.of("float32"), has_cudnn=has_cudnn), {"data": data, "weight": weight}
    expected = Reference(GraphCall(graph, inputs, list(inputs), lambda *_: head, True, precision, {})).expectations
    turned = weight.transpose(1, 0, 2, 3)[:, :, ::-1, ::-1]
    pairs = [(expected.outputs[0], data, weight), (expected.gradients["data"], head, turned)]
    distances = [due.distance(winograd(padded(values, pad), kernel) * spoil) for due, values, kernel in pairs]
    return [distance.error <= distance.allowed for distance in distances]


@pytest.mark.parametrize("size", [3, 5])
@pytest.mark.parametrize("channels", [1, 16, 64])
def test_it_passes_on_a_gpu(size, channels):
    assert all(all(within_bounds(size, channels, seed, has_cudnn=True)) for seed in range(5))


@pytest.mark.parametrize("size", [3, 5])
def test_it_can_fail_the_tighter_bound_of_a_cpu(size):
    assert not all(all(within_bounds(size, 3, seed, has_cudnn=False)) for seed in range(5))


@pytest.mark.parametrize("size", [3, 5])
def test_an_error_of_one_part_in_two_thousand_still_fails(size):
    assert not any(within_bounds(size, 16, 0, has_cudnn=True, spoil=1.0005))
