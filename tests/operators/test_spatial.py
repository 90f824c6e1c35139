import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sweep.operators.record import NoReference
from tests.operators.worked import gradient, output
from tests.oracles.helpers import reference, uniform

# The pixel at (y, x) holds 10y + x, so an interpolated value shows where it was read.
RAMP = (10 * np.arange(6)[:, None] + np.arange(8))[None, None]


def test_the_sampler_reads_zeros_outside_the_map():
    grid = [[[[0, 1 + 1 / 7, 2]], [[0, 1, 0]]]]
    assert_allclose(output("BilinearSampler", RAMP, grid), [[[[28.5, 57 / 2, 0]]]])


def test_the_identity_transformation_changes_nothing():
    params = {"transform_type": "affine", "sampler_type": "bilinear", "target_shape": (6, 8)}
    assert_allclose(output("SpatialTransformer", RAMP, [[1, 0, 0, 0, 1, 0]], **params), RAMP, atol=1e-12)


def test_the_two_deformable_convolutions_differ_at_the_border():
    pixel, offset, one = [[[[8]]]], [[[[0.25]], [[0]]]], [[[[1]]]]
    params = {"kernel": (1, 1), "num_filter": 1, "no_bias": True}
    assert output("_contrib_DeformableConvolution", pixel, offset, one, **params).item() == 8
    assert output("_contrib_ModulatedDeformableConvolution", pixel, offset, one, one, **params).item() == 6


def test_roi_pooling_includes_the_last_pixel():
    pooled = output("ROIPooling", RAMP, [[0, 2, 2, 8, 8]], pooled_size=(2, 2), spatial_scale=0.5)
    assert_array_equal(pooled, [[[[22, 24], [42, 44]]]])


def test_a_bin_edge_that_rounding_decides_has_no_reference():
    # 7 * (29 / 7) is just over 29 in float64.
    with pytest.raises(NoReference):
        output("ROIPooling", np.ones((1, 1, 1, 40)), [[0, 0, 0, 28, 0]], pooled_size=(1, 7), spatial_scale=1)


@pytest.mark.parametrize(("aligned", "expected"), [(False, 23), (True, 17.5)])
def test_roi_align_averages_around_the_centre_and_skips_negative_images(aligned, expected):
    rois = [[0, 1, 1, 5, 3], [-1, 1, 1, 5, 3]]
    pooled = output("_contrib_ROIAlign", RAMP, rois, pooled_size=(1, 1), spatial_scale=1, aligned=aligned)
    assert_allclose(pooled.ravel(), [expected, 0])


@pytest.mark.parametrize(("align_corners", "expected"), [(True, [0, 4, 8, 12]), (False, [0, 3, 9, 12])])
def test_resizing_aligns_corners_or_centres(align_corners, expected):
    resized = output("_contrib_BilinearResize2D", [[[[0, 12]]]], width=4, align_corners=align_corners)
    assert_allclose(resized.ravel(), expected)


def test_adaptive_pooling_overlaps_bins_that_do_not_divide():
    assert_allclose(output("_contrib_AdaptiveAvgPooling2D", [[[[0, 2, 6]]]], output_size=(1, 2)).ravel(), [1, 4])


def test_a_surviving_box_takes_its_gradient_back_to_its_own_row():
    boxes = [[0, 0.5, 0, 0, 2, 2], [0, 0.9, 0, 0, 2, 2.1], [0, 0.7, 5, 5, 6, 6]]
    assert_array_equal(output("_contrib_box_nms", boxes), [boxes[1], boxes[2], [-1] * 6])
    assert_array_equal(gradient("_contrib_box_nms", [[1], [2], [3]], boxes, out_format="center")[:, 2], [0, 1, 2])


@pytest.mark.parametrize("op", ["Convolution", "Deconvolution"])
def test_a_batch_gives_the_same_in_parts_as_whole(monkeypatch, op):
    inputs = {"data": uniform(5, 4, 6, 6), "weight": uniform(4, 2, 3, 3)}
    params = {"kernel": (3, 3), "num_filter": 4, "num_group": 2, "stride": (2, 1), "no_bias": True}
    found = []
    monkeypatch.setattr("sweep.operators.windows._PART_ELEMENTS", 0)
    # A part is the whole batch, then a few of its images, and then a few rows of one image.
    for positions in (1000, 80, 20, 5):
        monkeypatch.setattr("sweep.operators.windows._PART_POSITIONS", positions)
        expected = reference(op, inputs, params)
        found.append(np.concatenate([item.value.ravel() for item in (*expected.outputs, *expected.gradients.values())]))
    assert_allclose(found[1:], [found[0]] * 3, atol=1e-12)


def test_float32_regions_keep_their_reference_where_only_float16_would_round_otherwise():
    """The one sample lies just beyond the last place that counts, and in float16 exactly on it."""
    params = {"pooled_size": (1, 1), "spatial_scale": 1.0, "sample_ratio": 1}
    beyond = np.array([[0, 7.001, 1, 9.001, 3]])
    assert output("_contrib_ROIAlign", RAMP, beyond.astype(np.float32), **params).item() == 0
    with pytest.raises(NoReference):
        output("_contrib_ROIAlign", RAMP, beyond, **params)
