"""A pass's conditions are sums of a few single lights. Fitting those takes out about half of the noise's variance."""

import numba
import numpy as np

from analysis import memory
from analysis.arrays import Array
from analysis.cache import recipes
from analysis.dataset.records import fingerprint
from analysis.errors import InputError
from analysis.lighting import Lighting
from analysis.remedies import Argument, Text
from analysis.repair.records import Motion
from analysis.repair.sums import measure_sums
from analysis.repair.warp import farthest_px
from analysis.shots import BLACK_CODE, CODES_PER_UNIT, Shot
from analysis.views import View
from analysis.workers.parallel import THREADS, threaded_map

_SAME_PLACE_PX = 0.3
_LEFT_OUT = 65535
"""The code that stands for a clipped or hot sample during the fit."""


def fit_jointly(shots: dict[str, Shot], motions: dict[str, Motion], lighting: Lighting) -> dict[str, Shot]:
    """One pass's shots with each sample replaced by its fitted value, under the shot's own lamps and exposure.

    `motions` place the shots, where they are not at rest. One that lies apart from most is left as it is.
    """
    if not lighting.complete_sums(shots):
        raise InputError(
            "A joint fit needs a mixture of lights that was also shot one light at a time.",
            Text("Build the truth without ", Argument("joint", True), "."),
        )
    together = _in_one_place(shots, motions)
    views = threaded_map(View.of, [shots[name] for name in together])
    sums = measure_sums(dict(zip(together, views, strict=True)), lighting)
    lights = list(dict.fromkeys(light for total in sums.values() for light in total.lights))
    names = [*lights, *sums]
    key = fingerprint(recipes.JOINT_FIT, [shots[name].path.name for name in names])
    fitted = {name: Shot(shots[name].path.with_stem(f"{key}-{name}")) for name in names}
    if all(shot.exists() for shot in fitted.values()):
        return shots | fitted
    record = shots[names[0]].record
    holds = np.zeros((len(names), len(lights), 3))
    holds[range(len(lights)), range(len(lights))] = 1
    for row, total in enumerate(sums.values(), len(lights)):
        holds[row, [lights.index(light) for light in total.lights]] = total.factors
    by_site = np.ascontiguousarray(holds[..., list(record.pattern)].transpose(2, 0, 1))
    memory.require(
        2 * len(names) * record.shape[0] * record.shape[1], f"A joint fit of {len(names)} conditions"
    )
    codes = np.empty((len(names), *record.shape), np.uint16)
    for index, name in enumerate(names):
        codes[index] = np.where(
            shots[name].untrusted_samples(), _LEFT_OUT, np.minimum(shots[name].codes(), _LEFT_OUT - 1)
        )
    models = [shots[name].record.noise.of_mean(shots[name].record.frames) for name in names]
    noise = np.array([(model.shot, model.read) for model in models])
    list(threaded_map(lambda first: _fit_samples(codes, by_site, noise, first, THREADS), range(THREADS)))
    for index, name in enumerate(names):
        untrusted = shots[name].untrusted_samples()
        fitted[name].save(
            shots[name].record, np.where(untrusted, shots[name].codes(), codes[index]), untrusted
        )
    return shots | fitted


def _in_one_place(shots: dict[str, Shot], motions: dict[str, Motion]) -> list[str]:
    shape = next(iter(shots.values())).record.shape
    placed = {name: motions.get(name, Motion()) for name in shots}

    def like(one: Motion) -> list[str]:
        return [
            name
            for name, other in placed.items()
            if farthest_px(np.subtract(one.moves[0], other.moves[0]), shape) < _SAME_PLACE_PX
            and abs(one.apart_px - other.apart_px) < 2 * _SAME_PLACE_PX
        ]

    return max(map(like, placed.values()), key=len)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _fit_samples(codes: Array, holds: Array, noise: Array, first: int, step: int) -> None:
    """Weighted least squares per sample, in place. `holds` is (Bayer site, shot, light).

    Each step of the elimination runs along a whole row, which lets it use the processor's vector units.
    """
    shots, lights = holds.shape[1], holds.shape[2]
    count = codes.shape[2] // 2 + 1
    normal, target = np.empty((lights, lights, count)), np.empty((lights, count))
    weight, value = np.empty(count), np.empty(count)
    for row in range(first, codes.shape[1], step):
        for side in range(2):
            held, width = holds[2 * (row % 2) + side], (codes.shape[2] + 1 - side) // 2
            normal.fill(0.0)
            target.fill(0.0)
            for shot in range(shots):
                for x in range(width):
                    code = codes[shot, row, 2 * x + side]
                    value[x] = (np.float64(code) - BLACK_CODE) / CODES_PER_UNIT
                    # Next to nothing for a sample that is left out, which keeps the system regular.
                    trust = 1e-9 if code == _LEFT_OUT else 1.0
                    weight[x] = trust / (noise[shot, 0] * max(value[x], 0.0) + noise[shot, 1])
                for i in range(lights):
                    for j in range(i, lights):
                        both = held[shot, i] * held[shot, j]
                        if both != 0:
                            for x in range(width):
                                normal[i, j, x] += both * weight[x]
                    one = held[shot, i]
                    if one != 0:
                        for x in range(width):
                            target[i, x] += one * weight[x] * value[x]
            for pivot in range(lights):
                for i in range(pivot + 1, lights):
                    for x in range(width):
                        weight[x] = normal[pivot, i, x] / normal[pivot, pivot, x]
                        target[i, x] -= weight[x] * target[pivot, x]
                    for j in range(i, lights):
                        for x in range(width):
                            normal[i, j, x] -= weight[x] * normal[pivot, j, x]
            for i in range(lights - 1, -1, -1):
                for j in range(i + 1, lights):
                    for x in range(width):
                        target[i, x] -= normal[i, j, x] * target[j, x]
                for x in range(width):
                    target[i, x] /= normal[i, i, x]
            for shot in range(shots):
                value.fill(0.0)
                for i in range(lights):
                    one = held[shot, i]
                    if one != 0:
                        for x in range(width):
                            value[x] += one * target[i, x]
                for x in range(width):
                    code = value[x] * CODES_PER_UNIT + BLACK_CODE + 0.5
                    codes[shot, row, 2 * x + side] = min(max(code, 0.0), 65535.0)
