import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sweep.operators import matrices, records
from sweep.operators.record import Invalid
from tests.operators.worked import gradient, output, outputs


def drawn(domain, *shape):
    generator = np.random.default_rng(0)
    return domain.structure(generator.uniform(-1, 1, shape), generator)


@pytest.mark.parametrize("domain", [matrices.FULL_RANK, matrices.POSITIVE_DEFINITE])
@pytest.mark.parametrize("order", [1, 3, 40])
def test_drawn_matrices_are_well_conditioned(domain, order):
    assert np.linalg.cond(drawn(domain, 20, order, order)).max() < 10


def test_potrf_has_a_symmetric_gradient():
    assert_allclose(gradient("linalg_potrf", [[0, 0], [1, 0]], np.eye(2)), [[0, 0.5], [0.5, 0]])


@pytest.mark.parametrize(("matrix", "reason"), [([[2, 1], [0, 2]], "symmetric"), ([[1, 2], [2, 1]], "definite")])
def test_potrf_refuses_what_it_is_not_defined_for(matrix, reason):
    with pytest.raises(Invalid, match=reason):
        output("linalg_potrf", matrix)


def test_gelqf_factorizes():
    matrix = drawn(matrices.FULL_RANK, 3, 5)
    rows, factor = outputs("linalg_gelqf", matrix)
    assert_allclose(factor @ rows, matrix, atol=1e-12)
    assert_allclose(rows @ rows.T, np.eye(3), atol=1e-12)
    assert not np.triu(factor, 1).any()


def test_syevd_adopts_the_signs_of_the_build_and_nothing_else():
    matrix, record = drawn(matrices.SEPARATE_EIGENVALUES, 3, 3), records()["_linalg_syevd"]
    flipped = output("_linalg_syevd", matrix) * [[1], [-1], [1]]
    assert_allclose(record.call([matrix], record.with_defaults({}), seen=flipped + 0.01)[0], flipped)


def test_a_singular_matrix_has_a_zero_determinant_and_gradient():
    assert output("linalg_det", [[1, 2], [2, 4]]) == 0
    assert_array_equal(gradient("linalg_det", 1, [[1, 2], [2, 4]]), np.zeros((2, 2)))


def test_an_upper_triangle_is_packed_by_columns():
    assert_array_equal(output("linalg_maketrian", [1, 2, 3, 4, 5, 6], lower=False), [[1, 2, 4], [0, 3, 5], [0, 0, 6]])


def test_stacks_of_matrices_do_not_broadcast():
    with pytest.raises(Invalid, match="batch"):
        output("batch_dot", np.ones((1, 2, 2)), np.ones((3, 2, 2)))
