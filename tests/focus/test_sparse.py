import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import spsolve

from analysis.errors import AnalysisError
from analysis.sparse import multigrid, solve_spd
from analysis.sparse.grid import GridMatrix, pair_slices
from analysis.sparse.iteration import conjugate_gradients
from analysis.sparse.stencil import OFFSETS


def random_grid(shape):
    random = np.random.default_rng(0)
    links = np.zeros((len(OFFSETS), *shape), np.float32)
    for plane, (first, _) in zip(links, map(pair_slices, OFFSETS), strict=True):
        plane[first] = random.random(plane[first].shape) ** 4
    samples = sparse.random_array((20, links[0].size), density=0.01, rng=random, format="csr")
    samples /= 0.005 * links[0].size
    rows = sparse.csr_array(0.1 * random.standard_normal((10, 20)))
    return GridMatrix(links, np.full(shape, 1e-3, np.float32), rows, samples), random.random(
        shape, np.float32
    )


@pytest.mark.parametrize("shape", [(1, 1), (1, 700), (500, 2), (64, 64), (67, 45)])
def test_multigrid_agrees_with_a_direct_solve_in_few_steps(shape, monkeypatch):
    monkeypatch.setitem(conjugate_gradients.__kwdefaults__, "max_iterations", 40)
    matrix, rhs = random_grid(shape)
    rows = matrix.rows @ matrix.samples
    expected = spsolve((matrix.assembled() + rows.T @ rows).tocsc(), rhs.ravel())
    error = multigrid.solve_grid(matrix, rhs).ravel() - expected
    assert np.linalg.norm(error) < 1e-3 * np.linalg.norm(expected)


def test_several_right_hand_sides():
    matrix = random_grid((30, 40))[0].assembled()
    expected = np.random.default_rng(1).random((1200, 3)) * [1, 0, 1e-6]
    assert np.allclose(solve_spd(matrix, matrix @ expected, tolerance=1e-10), expected, rtol=1e-4, atol=1e-11)


@pytest.mark.parametrize("matrix", [[[1, -1], [-1, 1]], [[1, 0], [0, -1]], [[1, 0], [0, np.nan]]])
def test_a_system_that_cannot_be_solved_is_an_error(matrix):
    with pytest.raises(AnalysisError):
        solve_spd(sparse.csr_array(np.array(matrix, float)), np.ones(2))


def test_running_out_of_steps_is_an_error():
    diagonal = np.arange(1.0, 100)
    with pytest.raises(AnalysisError, match="did not converge"):
        conjugate_gradients(lambda x: diagonal * x, np.ones(99), lambda r: r, max_iterations=3)
