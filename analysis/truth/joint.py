"""The 15 conditions are sums of 6 single lights. Fitting those takes out about half of the noise's variance."""

import numba
import numpy as np

from analysis import recipes
from analysis.arrays import Array
from analysis.dataset.records import fingerprint
from analysis.errors import InputError
from analysis.lighting import FILTERS, LEFT_FILTERS, RIGHT_FILTERS
from analysis.parallel import THREADS, threaded_map
from analysis.quality.additivity import complete_sums
from analysis.quality.views import View, Views, block_means
from analysis.shots import BLACK_CODE, CODES_PER_UNIT, Shot

_NO_LIGHT = 3
"""The opaque slot's index on either wheel."""
_GAIN_BLOCK = 8
_GAIN_PRIOR = 0.05


def fit_jointly(shots: dict[str, Shot]) -> dict[str, Shot]:
    """One pass's shots with each sample replaced by its fitted value, on the shot's own exposure scale."""
    key = fingerprint(recipes.JOINT_FIT, [shot.path.name for shot in shots.values()])
    fitted = {condition: Shot(shot.path.with_stem(f"{key}-{condition}")) for condition, shot in shots.items()}
    if all(shot.exists() for shot in fitted.values()):
        return fitted
    gains = fit_gains(dict(zip(shots, threaded_map(View.of, shots.values()), strict=True)))
    shape = next(iter(shots.values())).record.shape
    codes, left_out = np.empty((len(shots), *shape), np.uint16), np.zeros(shape, np.uint16)
    for index, shot in enumerate(shots.values()):
        codes[index] = shot.codes()
        left_out[shot.untrusted_samples()] |= 1 << index
    lights = np.array(
        [(LEFT_FILTERS.index(FILTERS[c][0]), RIGHT_FILTERS.index(FILTERS[c][1])) for c in shots]
    )
    models = [shot.record.noise.of_mean(shot.record.frames) for shot in shots.values()]
    noise = np.array([(model.shot, model.read) for model in models])

    def fit_rows(first: int) -> None:
        _fit_samples(codes, left_out, lights, gains, noise, first, THREADS)

    list(threaded_map(fit_rows, range(THREADS)))
    for index, (condition, shot) in enumerate(shots.items()):
        fitted[condition].save(shot.record, codes[index], shot.untrusted_samples(), shot.thumbnails())
    return fitted


def fit_gains(views: Views) -> Array:
    """Each shot's true exposure, up to one scale: shutters and lamps stray from their nominal values."""
    sums = complete_sums(views)
    if not sums:
        raise InputError(
            "A joint fit needs a pair of lamps that was also shot one lamp at a time, such as OB, ON and NB.",
            "Build the truth without --joint.",
        )
    names = list(views)
    nominal = np.array([view.shot.gain_over(views[names[0]].shot) for view in views.values()])
    normal = np.eye(len(names)) / _GAIN_PRIOR**2
    for pair, singles in sums.items():
        trio = [names.index(name) for name in (pair, *singles)]
        usable = block_means(np.all([views[names[i]].unclipped for i in trio], axis=0), _GAIN_BLOCK) == 1
        blocks = [
            block_means(views[names[i]].image, _GAIN_BLOCK)[usable].astype(np.float64).ravel() for i in trio
        ]
        variance = sum(
            views[names[i]].variance(b) / nominal[i] ** 2 for i, b in zip(trio, blocks, strict=True)
        )
        design = (
            np.column_stack(blocks) / nominal[trio] * [1, -1, -1] * _GAIN_BLOCK / np.sqrt(variance)[:, None]
        )
        normal[np.ix_(trio, trio)] += design.T @ design
    # The prior only picks the scale; noise shrinks the answer, but all of a connected set alike.
    return np.asarray(nominal / np.linalg.solve(normal, np.full(len(names), 1 / _GAIN_PRIOR**2)))


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _fit_samples(
    codes: Array, left_out: Array, lights: Array, gains: Array, noise: Array, first: int, step: int
) -> None:
    """Weighted least squares per sample, in place: eliminate the left lights, then solve 3x3 for the right."""
    weight, weighted = np.zeros((4, 4)), np.zeros((4, 4))
    matrix, left, right, left_weight = np.empty((3, 3)), np.zeros(4), np.zeros(4), np.empty(3)
    for row in range(first, codes.shape[1], step):
        for column in range(codes.shape[2]):
            for shot in range(len(gains)):
                value = (np.float64(codes[shot, row, column]) - BLACK_CODE) / CODES_PER_UNIT
                precision = 1 / (noise[shot, 0] * max(value, 0.0) + noise[shot, 1])
                if left_out[row, column] >> shot & 1:
                    precision *= 1e-9  # next to nothing, which keeps the system regular
                i, j = lights[shot, 0], lights[shot, 1]
                weight[i, j], weighted[i, j] = precision * gains[shot] ** 2, precision * gains[shot] * value
            matrix[:] = 0.0
            for j in range(_NO_LIGHT):
                matrix[j, j] = (weight[0, j] + weight[1, j] + weight[2, j] + weight[3, j]) * (
                    1 + 1e-12
                ) + 1e-30
                right[j] = weighted[0, j] + weighted[1, j] + weighted[2, j] + weighted[3, j]
            for i in range(_NO_LIGHT):
                left_weight[i] = 1 / (weight[i, 0] + weight[i, 1] + weight[i, 2] + weight[i, 3] + 1e-30)
                left[i] = weighted[i, 0] + weighted[i, 1] + weighted[i, 2] + weighted[i, 3]
                for j in range(_NO_LIGHT):
                    share = weight[i, j] * left_weight[i]
                    right[j] -= share * left[i]
                    for k in range(_NO_LIGHT):
                        matrix[j, k] -= share * weight[i, k]
            for pivot in range(_NO_LIGHT):
                for j in range(pivot + 1, _NO_LIGHT):
                    factor = matrix[j, pivot] / matrix[pivot, pivot]
                    right[j] -= factor * right[pivot]
                    for k in range(pivot, _NO_LIGHT):
                        matrix[j, k] -= factor * matrix[pivot, k]
            for j in range(_NO_LIGHT - 1, -1, -1):
                for k in range(j + 1, _NO_LIGHT):
                    right[j] -= matrix[j, k] * right[k]
                right[j] /= matrix[j, j]
            for i in range(_NO_LIGHT):
                left[i] -= weight[i, 0] * right[0] + weight[i, 1] * right[1] + weight[i, 2] * right[2]
                left[i] *= left_weight[i]
            for shot in range(len(gains)):
                value = gains[shot] * (left[lights[shot, 0]] + right[lights[shot, 1]])
                codes[shot, row, column] = min(max(value * CODES_PER_UNIT + BLACK_CODE + 0.5, 0.0), 65535.0)
