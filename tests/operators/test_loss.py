import numpy as np
import pytest
from numpy.testing import assert_allclose

from sweep.operators.record import Invalid
from tests.operators.worked import gradient, output


def test_softmax_output_ignores_the_head_gradient_unless_asked():
    assert_allclose(gradient("SoftmaxOutput", 7, [[0, 0]], [1]), [[0.5, -0.5]])
    assert_allclose(gradient("SoftmaxOutput", 7, [[0, 0]], [1], out_grad=True), [[3.5, -3.5]])


@pytest.mark.parametrize(("normalization", "divisor"), [("null", 1), ("batch", 3), ("valid", 2)])
def test_softmax_output_leaves_out_ignored_labels(normalization, divisor):
    found = gradient("SoftmaxOutput", 1, np.zeros((3, 2)), [0, -1, 1], use_ignore=True, normalization=normalization)
    assert_allclose(found * divisor, [[-0.5, 0.5], [0, 0], [0.5, -0.5]])


def test_softmax_output_shares_the_smoothing_among_the_other_classes():
    assert_allclose(gradient("SoftmaxOutput", 1, np.zeros((1, 4)), [0], smooth_alpha=0.3), [[-0.45, 0.15, 0.15, 0.15]])


def test_a_label_outside_the_classes_is_no_valid_use():
    with pytest.raises(Invalid, match="outside the 2 classes"):
        output("SoftmaxOutput", [[0, 0]], [2])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("LinearRegressionOutput", [[-1.5, 3]]),
        ("LogisticRegressionOutput", [[-0.75, 3.75]]),
        ("MAERegressionOutput", [[-1.5, 1.5]]),
    ],
)
def test_regression_gradients_are_scaled_by_the_outputs_of_one_example(name, expected):
    assert_allclose(gradient(name, 7, [[0, 0]], [[1, -2]], grad_scale=3), expected)


def test_svm_output_pushes_only_scores_inside_the_margin():
    scores = [[0.25, -2, 0.5]]
    assert_allclose(gradient("SVMOutput", 7, scores, [0], use_linear=True), [[-1, 0, 1]])
    assert_allclose(gradient("SVMOutput", 7, scores, [0]), [[-1.5, 0, 3]])


@pytest.mark.parametrize(("normalization", "expected"), [("null", 6), ("batch", 3), ("valid", 2)])
def test_make_loss_gives_a_constant(normalization, expected):
    found = gradient("MakeLoss", 7, [[[1], [2]], [[3], [-4]]], grad_scale=6, normalization=normalization)
    assert_allclose(found, np.full((2, 2, 1), expected))


def test_cross_entropy_is_capped_but_its_gradient_is_not():
    assert_allclose(output("softmax_cross_entropy", [[0, 50]], [0]), 50)
    assert_allclose(gradient("softmax_cross_entropy", 2, [[0, 50]], [0]), [[-2, 2]])


def test_the_sparseness_penalty_uses_the_updated_average():
    params = {"sparseness_target": 0.25, "penalty": 2, "momentum": 0.5}
    assert_allclose(gradient("IdentityAttachKLSparseReg", 1, [[0.8]], [0.2], **params), [[3]])
