"""Each term against a dense matrix written straight from its formula."""

from itertools import product

import numpy as np
import pytest

from analysis.decompose.energy import embedding, pairs
from analysis.decompose.energy.matting import EPSILON, matting_term

SHAPE = (7, 9)
SIZE = SHAPE[0] * SHAPE[1]
INDEX = np.arange(SIZE).reshape(SHAPE)
RANDOM = np.random.default_rng(0)
BASE = (0.4 + 0.1 * RANDOM.random((*SHAPE, 3))).astype(np.float32)
FEATURES = RANDOM.random((*SHAPE, 3)).astype(np.float32)
EVERYWHERE = np.ones(SHAPE, bool)


def dense(energy):
    rows = (energy.matrix.rows @ energy.matrix.samples).toarray()
    return energy.matrix.assembled().toarray() + rows.T @ rows


def pair_matrix(weight):
    matrix = np.zeros((SIZE, SIZE))
    for p, q in product(np.ndindex(SHAPE), repeat=2):
        if np.abs(np.subtract(p, q)).max() == 1:
            difference = np.eye(SIZE)[INDEX[p]] - np.eye(SIZE)[INDEX[q]]
            matrix += weight(p, q) * np.outer(difference, difference)
    return matrix


def test_reflectance_term():
    length = np.linalg.norm(BASE.astype(float), axis=2)

    def weight(p, q):
        distance = 2 * (1 - BASE[p] / length[p] @ BASE[q] / length[q])
        return (1 + np.exp(-(length[p] ** 2 + length[q] ** 2) / 0.8**2)) * np.exp(-(distance**2) / 0.01**2)

    energy = pairs.reflectance_term(BASE, 0.01)
    assert np.allclose(dense(energy), pair_matrix(weight), atol=1e-3)
    assert np.allclose(energy.rhs.ravel(), pair_matrix(weight) @ np.log(length).ravel(), atol=1e-4)


def test_smoothness_term():
    unit = FEATURES / np.linalg.norm(FEATURES, axis=2, keepdims=True)
    expected = pair_matrix(lambda p, q: np.exp(-((2 * (1 - unit[p] @ unit[q])) ** 2) / 0.5**2))
    assert np.allclose(dense(pairs.smoothness_term(pairs.affinity(unit, 0.5))), expected, atol=1e-4)


@pytest.mark.parametrize("base", [BASE, BASE[..., [0, 0, 0]]], ids=["colour", "gray"])
def test_matting_term(base):
    expected = np.zeros((SIZE, SIZE))
    for top, left in np.ndindex(SHAPE[0] - 2, SHAPE[1] - 2):
        window = INDEX[top : top + 3, left : left + 3].ravel()
        colours = base.reshape(-1, 3)[window].astype(float)
        inverse = np.linalg.inv(np.cov(colours.T, bias=True) + EPSILON / 9 * np.eye(3))
        colours -= colours.mean(axis=0)
        expected[np.ix_(window, window)] += np.eye(9) - (1 + colours @ inverse @ colours.T) / 9
    assert np.allclose(dense(matting_term(base)), expected, atol=1e-5)


def test_embedding_term():
    search, rebuild = FEATURES.reshape(SIZE, 3), BASE.reshape(SIZE, 3).astype(float)
    chosen = np.arange(3, SIZE)
    rows = np.eye(SIZE)[chosen]
    for row, p in zip(rows, chosen, strict=True):
        nearest = chosen[np.argsort(np.linalg.norm(search[chosen] - search[p], axis=1))[1:51]]
        gram = (rebuild[nearest] - rebuild[p]) @ (rebuild[nearest] - rebuild[p]).T
        weights = np.linalg.solve(gram + 1e-3 * np.trace(gram) * np.eye(50), np.ones(50))
        row[nearest] -= weights / weights.sum()
    cells = embedding.grid_cells(FEATURES, EVERYWHERE, 1, 0.5)
    energy = embedding.embedding_term(cells, chosen, search[chosen], rebuild[chosen])
    assert np.allclose(dense(energy), rows.T @ rows, atol=1e-6)


def test_a_cell_stands_for_its_steadiest_surface_inside_the_mask():
    features = np.zeros((11, 22, 2), np.float32)
    features[:, 7:] = 5 + RANDOM.random((11, 15, 2))
    cells = embedding.grid_cells(features, np.broadcast_to(np.arange(22) < 11, (11, 22)), 11, 0.5)
    assert len(cells.columns) == 1 and cells.columns[0] < 5
    assert np.allclose(cells.samples.toarray().reshape(11, 22), (np.arange(22) < 7) / 77, atol=1e-6)


@pytest.mark.parametrize("other_side", [2, 3])
def test_terms_add_and_scale_and_the_minimiser_solves_their_sum(other_side):
    cells = {side: embedding.grid_cells(FEATURES, EVERYWHERE, side, 0.5) for side in (2, 3)}
    terms = [
        embedding.embedding_term(each, np.arange(len(each.rows)), each.at(values), each.at(values))
        for each, values in ((cells[2], FEATURES), (cells[other_side], BASE))
    ]
    total = 2 * terms[0] + matting_term(BASE) + 5 * terms[1] + 0.1 * pairs.anchor_term(FEATURES[..., 0])
    expected = 2 * dense(terms[0]) + dense(matting_term(BASE)) + 5 * dense(terms[1]) + 0.1 * np.eye(SIZE)
    assert np.allclose(dense(total), expected, atol=1e-5)
    solution = np.linalg.solve(expected, 0.1 * FEATURES[..., 0].ravel())
    assert np.allclose(total.minimiser().ravel(), solution, atol=1e-4)
