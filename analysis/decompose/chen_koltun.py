"""Chen and Koltun (ICCV 2013): in logs, image = albedo + direct + indirect irradiance + light colour."""

import numpy as np
from scipy import sparse, spatial

from analysis.arrays import Array
from analysis.decompose.geometry import back_projected, filled_depth_m, surface_normals
from analysis.decompose.method import Decomposition, Inputs
from analysis.decompose.resample import GAMMA, channel_mean, masked_white
from analysis.decompose.working import counted, layers, reduced
from analysis.errors import InputError
from analysis.images.holes import fill_from_nearest
from analysis.sparse.iteration import conjugate_gradients

MAX_PIXELS = 60_000
AUTHORS_PIXELS = 640 * 480
NEAREST = 20
RANDOM = 10
LOG_FLOOR = -6

ALBEDO, DIRECT, INDIRECT, COLOUR = PARTS = np.s_[0:3], np.s_[3:4], np.s_[4:5], np.s_[5:8]
"""The rows of the unknowns, which are (8, pixels)."""


def chen_koltun(inputs: Inputs, *, albedo_factor: float = 0.1, indirect_factor: float = 0.1) -> Decomposition:
    small = reduced(inputs, MAX_PIXELS)
    mask = counted(small)
    if small.depth is None or np.count_nonzero(mask) <= NEAREST:
        raise InputError(f"chen-koltun needs depth, and more than {NEAREST} pixels.")
    image = small.image / masked_white(small.image, mask)
    encoded = image ** (1 / GAMMA)  # the authors' weights are for display-encoded values
    points = back_projected(filled_depth_m(small.depth, encoded))
    pixels = np.maximum(encoded[mask].astype(float), np.exp(LOG_FLOOR))
    smoothness = _smoothness_terms(pixels, points[mask], surface_normals(points)[mask], albedo_factor)
    for local in smoothness[1:3]:  # fewer pixels must not make smoothness reach farther across the scene
        local *= mask.size / min(AUTHORS_PIXELS, inputs.image[..., 0].size)
    smoothness[2] += indirect_factor**2 * sparse.eye_array(len(pixels))
    unknowns = GAMMA * _minimiser(smoothness, (pixels.mean(axis=1) + 0.1) ** 2, np.log(pixels).T)

    # The energy cannot tell a tint of all light from one of all albedo, so the mean light is taken as white.
    light = np.ones_like(image)
    light[mask] = np.exp(unknowns[COLOUR] - unknowns[COLOUR].mean(axis=1, keepdims=True)).T
    log_reflectance = np.zeros(mask.shape, np.float32)
    log_reflectance[mask] = np.log(channel_mean(image / light)[mask] + 1e-6)
    log_reflectance[mask] -= unknowns[DIRECT][0] + unknowns[INDIRECT][0]
    return layers(inputs, log_reflectance, mask, fill_from_nearest(light, mask))


def _smoothness_terms(pixels: Array, points: Array, normals: Array, albedo_factor: float) -> list[Array]:
    """One graph Laplacian for each of `PARTS`."""
    generator = np.random.default_rng(0)
    for_albedo, for_colour = generator.integers(len(pixels), size=(2, len(pixels), RANDOM))
    brightness = pixels.mean(axis=1)
    alike = _closeness(pixels / brightness[:, None], for_albedo)
    whitened = (points - points.mean(axis=0)) / (points.std(axis=0) + 0.01 * points.std(axis=0).max())
    return [
        _laplacian(for_albedo, albedo_factor * alike * np.sqrt(brightness[:, None] * brightness[for_albedo])),
        _laplacian(_nearest(np.hstack([whitened, normals])), 1.0),
        _laplacian(_nearest(points), 1.0),
        _laplacian(for_colour, _closeness(points, for_colour)),
    ]


def _nearest(features: Array) -> Array:
    return np.asarray(spatial.KDTree(features).query(features, NEAREST + 1, eps=0.5)[1][:, 1:])


def _closeness(features: Array, partners: Array) -> Array:
    distances = np.abs(features[:, None] - features[partners]).sum(axis=2)
    return np.asarray(1 - distances / (distances.max() + 1e-6))


def _laplacian(partners: Array, factors: Array | float) -> sparse.csr_array:
    """The matrix of sum (factor (x_p - x_q))^2 over each pixel p and its row of partners q."""
    count, each = partners.shape
    weights = np.broadcast_to(np.square(factors), partners.shape).ravel()
    links = sparse.csr_array((weights, partners.ravel(), each * np.arange(count + 1)), shape=(count, count))
    links = links + links.T
    return sparse.csr_array(sparse.diags_array(links.sum(axis=1)) - links)


def _minimiser(smoothness: list[sparse.csr_array], fidelity: Array, log_image: Array) -> Array:
    """The random pairs rule out multigrid, but they also make plain Jacobi CG converge."""

    def spread(residual: Array) -> Array:
        gray = residual.sum(axis=0, keepdims=True)
        return np.vstack([residual, gray, gray, residual])

    def multiply(x: Array) -> Array:
        result = spread(fidelity * (x[ALBEDO] + x[DIRECT] + x[INDIRECT] + x[COLOUR]))
        for part, matrix in zip(PARTS, smoothness, strict=True):
            result[part] += (matrix @ x[part].T).T
        return result

    diagonal = spread(np.tile(fidelity, (3, 1)))
    for part, matrix in zip(PARTS, smoothness, strict=True):
        diagonal[part] += matrix.diagonal()
    rhs = spread(fidelity * log_image)
    return conjugate_gradients(multiply, rhs, lambda x: x / diagonal, tolerance=1e-3, max_iterations=3000)
