"""Holds the record of `box_nms`, which suppresses overlapping boxes, and the geometry that the detectors share."""

from __future__ import annotations

import autograd.numpy as np
from numpy.random import Generator

from sweep.operators.record import Array, Domain, Params, Shapes, record, require
from sweep.operators.tools import constant, with_gradient


def reformatted(boxes: Array, given: str, wanted: str) -> Array:
    """Converts boxes between two formats: `corner` has two corners, and `center` a centre and the sides."""
    first, second = boxes[..., :2], boxes[..., 2:]
    if given == wanted:
        return boxes
    if wanted == "corner":
        return np.concatenate([first - second / 2, first + second / 2], axis=-1)
    return np.concatenate([(first + second) / 2, second - first], axis=-1)


def _area(low: Array, high: Array) -> Array:
    return np.prod(np.maximum(high - low, 0), axis=-1)


def overlaps(box: Array, others: Array) -> Array:
    """Computes the intersection over union of one box with each of the others. All are given by their corners."""
    shared = _area(np.maximum(box[:2], others[:, :2]), np.minimum(box[2:], others[:, 2:]))
    union = _area(box[:2], box[2:]) + _area(others[:, :2], others[:, 2:]) - shared
    return shared / np.where(union > 0, union, 1)


def _fits(shape: tuple[int, ...], coord_start: int, score_index: int, id_index: int) -> bool:
    """Tells whether the corners, the score and the id have separate columns within data of this shape."""
    columns = [*range(coord_start, coord_start + 4), score_index]
    if id_index >= 0:
        columns.append(id_index)
    return len(shape) >= 2 and len(set(columns)) == len(columns) and min(columns) >= 0 and max(columns) < shape[-1]


def _detections(_: Shapes, p: Params) -> Domain:
    """Draws boxes of three sizes around two centres, so that some overlap much, some little and some not at all."""

    def structure(data: Array, generator: Generator) -> Array:
        if not _fits(data.shape, p.coord_start, p.score_index, p.id_index):
            return data
        rows, data = data.shape[:-1], data.copy()
        centres = generator.choice([1.0, 3.0], (*rows, 1)) + generator.uniform(-0.01, 0.01, (*rows, 2))
        sides = generator.choice([1.0, 0.93, 0.6], (*rows, 1)) + generator.uniform(-0.01, 0.01, (*rows, 2))
        boxes = reformatted(np.concatenate([centres, sides], axis=-1), "center", p.in_format)
        data[..., p.coord_start : p.coord_start + 4] = boxes
        ranks = np.argsort(generator.random(rows), axis=-1)
        data[..., p.score_index] = (ranks + generator.uniform(0.2, 0.8, rows)) / rows[-1]
        if p.id_index >= 0:
            data[..., p.id_index] = generator.integers(2, size=rows)
        return data

    return Domain(structure=structure)


@record(
    "_contrib_box_nms",
    "_contrib_box_non_maximum_suppression",
    "_npx_box_nms",
    domains={"data": _detections},
    # As documented, a box's gradient goes back to where the box came from unchanged, whatever its format.
    derivative=False,
    orders=True,
)
def box_nms(
    data: Array,
    *,
    overlap_thresh: float = 0.5,
    valid_thresh: float = 0.0,
    topk: int = -1,
    coord_start: int = 2,
    score_index: int = 1,
    id_index: int = -1,
    background_id: int = -1,
    force_suppress: bool = False,
    in_format: str = "corner",
    out_format: str = "corner",
) -> Array:
    require(_fits(data.shape, coord_start, score_index, id_index), "a box needs columns for its corners, score and id")
    if topk == 0:
        return data
    coordinates = slice(coord_start, coord_start + 4)

    def survivors(boxes: Array) -> list[int]:
        """Lists the rows that are not suppressed, best first, and pads that list with -1."""
        scores = boxes[:, score_index]
        ids = np.rint(boxes[:, id_index]) if id_index >= 0 else np.full(len(boxes), background_id + 1)
        corners, ranked = reformatted(boxes[:, coordinates], in_format, "corner"), np.argsort(-scores, kind="stable")
        left = ranked[(scores[ranked] > valid_thresh) & (ids[ranked] != background_id)][: topk if topk > 0 else None]
        kept: list[int] = []
        while len(left):
            best, left = left[0], left[1:]
            kept.append(best)
            rivals = (ids[left] == ids[best]) | bool(force_suppress)
            left = left[~(rivals & (overlaps(corners[best], corners[left]) > overlap_thresh))]
        return kept + [-1] * (len(boxes) - len(kept))

    batches = np.reshape(data, (-1, *data.shape[-2:]))
    source = np.array([survivors(boxes) for boxes in constant(batches)])
    moved = batches[np.arange(len(source))[:, None], source]
    boxes = reformatted(moved[..., coordinates], in_format, out_format)
    output = np.concatenate([moved[..., :coord_start], boxes, moved[..., coord_start + 4 :]], axis=-1)
    return np.reshape(
        np.where(source[..., None] >= 0, with_gradient(moved, output, lambda head: head), -1.0), data.shape
    )
