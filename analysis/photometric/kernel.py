"""The robust fit of one normal, reflectance and gloss to each pixel's samples.

Pixels go in blocks whose arrays are the fields of one record. The compiler then sees that they do not overlap,
and works on 8 or 16 pixels at once.

A sample is split into gray and the part along the pixel's own hue. Gloss has the light's colour, so the second
part holds none.
"""

from typing import Any

import numpy as np
from numba import njit

from analysis.photometric.model import GLOSS, HALF, ONE, ROUGHNESS, SKIN, THREE, TWO, ZERO, lobe, matte

kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
BLOCK = 64
ACROSS, ALONG, GRAY, HUE, SHINE, RESIDUAL = range(6)
"""The unknowns of a step, of which the first two turn the normal; and the right-hand side."""

RESULT_ROWS = 12
NORMAL, REFLECTANCE, OWN_GLOSS, TILT_VARIANCE, GRAY_VARIANCE, SCATTER = 0, 3, 6, 7, 8, 9
AMBIENT_SHARE, GLOSS_SHARE = 10, 11

_TINY = np.float32(1e-12)
_MODEL_ERROR = np.float32(0.015)
"""Of a pixel's level: how well the model holds at best."""
_FIRST_ERROR = np.float32(0.15)
_LOBE_ERROR = np.float32(0.15)
_GLOSS_SPREAD = np.float32(0.25)
"""How far a pixel's gloss strays from that of its surroundings."""
_OUTLIER = np.float32(1 / 6)
_DARK, _RAMP = np.float32(0.1), np.float32(4)
_LONGEST_TURN = np.float32(0.35)
_DAMPING = np.float32(1)


def _record(**fields: tuple[int, ...]) -> np.dtype[Any]:
    return np.dtype([(name, np.float32, (*shape, BLOCK)) for name, shape in fields.items()], align=True)


PIXELS = _record(
    normal=(3,), eye=(3,), across=(3,), along=(3,), colour=(3,), axis=(3,), material=(3,), system=(6, 6),
    gray=(), hue=(), gloss=(), level=(), variance=(), squares=(), count=(), pivot=(), factor=(),
)  # fmt: skip
SAMPLES = _record(
    light=(3,), value=(3,), ambient=(3,), gray=(), hue=(), fill=(), trust=(), weight=(), matte=(), lobe=()
)


@njit(inline="always")
def _dot(a: Any, b: Any, i: int) -> Any:
    return a[0, i] * b[0, i] + a[1, i] * b[1, i] + a[2, i] * b[2, i]


@kernel
def _copy(source: Any, start: int, out: Any) -> None:
    for row in range(len(out)):
        part, into = source[row, start : start + BLOCK], out[row]
        for i in range(BLOCK):
            into[i] = part[i]


@kernel
def _prepare(p: Any, samples: Any, noise: Any) -> None:
    """Split the samples, and distrust those that are dark or glaring against the pixel's level."""
    p.colour[:], p.level[:] = 0, 1e30
    for s in samples:
        for i in range(BLOCK):
            s.gray[i] = (s.value[0, i] + s.value[1, i] + s.value[2, i]) / THREE
    for darkest in (ZERO, ZERO, ZERO, HALF, HALF):
        p.squares[:], p.count[:] = 0, _TINY
        for s in samples:
            for i in range(BLOCK):
                counts = s.trust[i] * np.float32(s.gray[i] >= darkest * p.level[i])
                p.squares[i] += counts * min(s.gray[i], TWO * p.level[i])
                p.count[i] += counts
        for i in range(BLOCK):
            p.level[i] = max(p.squares[i] / p.count[i], noise)
    for s in samples:
        for i in range(BLOCK):
            share = s.trust[i] / (p.level[i] * p.count[i])
            for c in range(3):
                p.colour[c, i] += share * s.value[c, i]
    for i in range(BLOCK):
        mean = (p.colour[0, i] + p.colour[1, i] + p.colour[2, i]) / THREE
        for c in range(3):
            p.axis[c, i] = p.colour[c, i] - mean
            p.colour[c, i] = max(p.colour[c, i], _TINY)
        length = np.sqrt(THREE * _dot(p.axis, p.axis, i) + _TINY)
        for c in range(3):
            p.axis[c, i] /= length
    for s in samples:
        for i in range(BLOCK):
            s.hue[i] = _dot(s.value, p.axis, i)
            s.fill[i] = _dot(s.ambient, p.colour, i) / (p.colour[0, i] + p.colour[1, i] + p.colour[2, i])
            direct = s.gray[i] / p.level[i] - s.fill[i]
            s.trust[i] *= min(max((direct - _DARK) * _RAMP, ZERO), ONE)
            glare = HALF * direct * HALF * direct
            s.weight[i] = s.trust[i] * min(direct, ONE) / (ONE + glare * glare * glare)


@kernel
def _solve(p: Any, unknowns: int) -> None:
    """From the upper triangle, by Gauss-Jordan in place: the inverse, and the solution in the last column."""
    for row in range(unknowns):
        for column in range(row):
            for i in range(BLOCK):
                p.system[row, column, i] = p.system[column, row, i]
    for k in range(unknowns):
        for i in range(BLOCK):
            p.pivot[i] = ONE / max(p.system[k, k, i], _TINY)
            p.system[k, k, i] = ONE
        for column in range(6):
            for i in range(BLOCK):
                p.system[k, column, i] *= p.pivot[i]
        for row in range(unknowns):
            if row != k:
                for i in range(BLOCK):
                    p.factor[i] = p.system[row, k, i]
                    p.system[row, k, i] = ZERO
                for column in range(6):
                    for i in range(BLOCK):
                        p.system[row, column, i] -= p.factor[i] * p.system[k, column, i]


@kernel
def _start(p: Any, samples: Any, noise: Any) -> None:
    """Lambert's law by weighted least squares. From here on, values are in units of the pixel's level."""
    p.system[:], p.squares[:], p.count[:] = 0, 0, _TINY
    for s in samples:
        for i in range(BLOCK):
            s.gray[i] /= p.level[i]
            s.hue[i] /= p.level[i]
            p.squares[i] += s.weight[i] * s.hue[i]
            p.count[i] += s.weight[i] * s.gray[i]
        for row in range(3):
            for i in range(BLOCK):
                weighted = s.weight[i] * s.light[row, i]
                p.system[row, RESIDUAL, i] += weighted * (s.gray[i] - s.fill[i])
                for column in range(3):
                    p.system[row, column, i] += weighted * s.light[column, i]
    for row in range(3):
        for i in range(BLOCK):
            p.system[row, row, i] += np.float32(1e-3)
            p.system[row, RESIDUAL, i] += np.float32(1e-3) * p.eye[row, i]
    _solve(p, 3)
    for i in range(BLOCK):
        for c in range(3):
            p.normal[c, i] = p.system[c, RESIDUAL, i]
        p.gray[i] = np.sqrt(_dot(p.normal, p.normal, i))
        p.hue[i] = p.gray[i] * p.squares[i] / p.count[i]
        p.material[GLOSS, i] = min(p.material[GLOSS, i] / p.level[i], np.float32(100))
        p.gloss[i] = p.material[GLOSS, i]
        p.variance[i] = _FIRST_ERROR**2 + min(noise / p.level[i], ONE) ** 2


@kernel
def _frame(p: Any) -> None:
    """Make the normal a unit vector that the camera can see, with two more at right angles."""
    for i in range(BLOCK):
        scale = ONE / np.sqrt(_dot(p.normal, p.normal, i) + _TINY)
        behind = max(np.float32(0.02) - scale * _dot(p.normal, p.eye, i), ZERO)
        for c in range(3):
            p.normal[c, i] = scale * p.normal[c, i] + behind * p.eye[c, i]
        scale = ONE / np.sqrt(_dot(p.normal, p.normal, i))
        x, y, z = p.normal[0, i] * scale, p.normal[1, i] * scale, p.normal[2, i] * scale
        bend = ONE / (ONE + z)
        p.normal[0, i], p.normal[1, i], p.normal[2, i] = x, y, z
        p.across[0, i], p.across[1, i], p.across[2, i] = ONE - x * x * bend, -x * y * bend, -x
        p.along[0, i], p.along[1, i], p.along[2, i] = -x * y * bend, ONE - y * y * bend, -y


@kernel
def _add(p: Any, s: Any) -> None:
    """Weigh one light's samples by how well they agree, and add them to the normal equations."""
    for i in range(BLOCK):
        to_light, to_view = _dot(p.normal, s.light, i), _dot(p.normal, p.eye, i)
        between = _dot(s.light, p.eye, i)
        halving = ONE / np.sqrt(TWO + TWO * between + np.float32(1e-4))
        direct, by_light, by_view = matte(to_light, to_view, between, p.material[SKIN, i])
        shine, steepness = lobe(to_light, (to_light + to_view) * halving, to_view, p.material[ROUGHNESS, i])
        body, glossy = direct + s.fill[i], p.gloss[i] * shine
        off, hue_off = s.gray[i] - p.gray[i] * body - glossy, s.hue[i] - p.hue[i] * body
        precision = ONE / (p.variance[i] + (_LOBE_ERROR * glossy) ** 2)
        agreement = ONE / (ONE + _OUTLIER * off * off * precision)
        trust = s.trust[i] * agreement * agreement
        w, hue_w = trust * precision, trust / p.variance[i]
        light_u, light_v = _dot(s.light, p.across, i), _dot(s.light, p.along, i)
        view_u, view_v = _dot(p.eye, p.across, i), _dot(p.eye, p.along, i)
        body_u, body_v = by_light * light_u + by_view * view_u, by_light * light_v + by_view * view_v
        turning = p.gloss[i] * steepness * halving
        u, hue_u = p.gray[i] * body_u + turning * (light_u + view_u), p.hue[i] * body_u
        v, hue_v = p.gray[i] * body_v + turning * (light_v + view_v), p.hue[i] * body_v
        p.system[ACROSS, ACROSS, i] += w * u * u + hue_w * hue_u * hue_u
        p.system[ACROSS, ALONG, i] += w * u * v + hue_w * hue_u * hue_v
        p.system[ACROSS, GRAY, i] += w * u * body
        p.system[ACROSS, HUE, i] += hue_w * hue_u * body
        p.system[ACROSS, SHINE, i] += w * u * shine
        p.system[ACROSS, RESIDUAL, i] += w * u * off + hue_w * hue_u * hue_off
        p.system[ALONG, ALONG, i] += w * v * v + hue_w * hue_v * hue_v
        p.system[ALONG, GRAY, i] += w * v * body
        p.system[ALONG, HUE, i] += hue_w * hue_v * body
        p.system[ALONG, SHINE, i] += w * v * shine
        p.system[ALONG, RESIDUAL, i] += w * v * off + hue_w * hue_v * hue_off
        p.system[GRAY, GRAY, i] += w * body * body
        p.system[GRAY, SHINE, i] += w * body * shine
        p.system[GRAY, RESIDUAL, i] += w * body * off
        p.system[HUE, HUE, i] += hue_w * body * body
        p.system[HUE, RESIDUAL, i] += hue_w * body * hue_off
        p.system[SHINE, SHINE, i] += w * shine * shine
        p.system[SHINE, RESIDUAL, i] += w * shine * off
        p.squares[i] += w * off * off
        p.count[i] += trust
        s.weight[i], s.matte[i], s.lobe[i] = w, direct, shine


@kernel
def _step(p: Any, samples: Any, noise: Any, doubt: Any) -> None:
    """One step of Gauss and Newton, after which the tolerance follows the residuals."""
    p.system[:], p.squares[:], p.count[:] = 0, 0, _TINY
    for s in samples:
        _add(p, s)
    for i in range(BLOCK):
        prior = ONE / (
            (_GLOSS_SPREAD * p.material[GLOSS, i]) ** 2 + min(doubt / p.level[i], TWO) ** 2 + np.float32(1e-8)
        )
        p.system[SHINE, SHINE, i] += prior
        p.system[SHINE, RESIDUAL, i] += prior * (p.material[GLOSS, i] - p.gloss[i])
        for k in range(SHINE):
            p.system[k, k, i] += _DAMPING
    _solve(p, 5)
    for i in range(BLOCK):
        u, v = p.system[ACROSS, RESIDUAL, i], p.system[ALONG, RESIDUAL, i]
        share = min(_LONGEST_TURN / np.sqrt(u * u + v * v + _TINY), ONE)
        for c in range(3):
            p.normal[c, i] += share * (u * p.across[c, i] + v * p.along[c, i])
        p.gray[i] = max(p.gray[i] + share * p.system[GRAY, RESIDUAL, i], np.float32(0.3) * p.gray[i])
        p.hue[i] += share * p.system[HUE, RESIDUAL, i]
        p.gloss[i] = max(p.gloss[i] + share * p.system[SHINE, RESIDUAL, i], ZERO)
        seen = p.variance[i] * p.squares[i] / max(p.count[i] - THREE, HALF)
        least = _MODEL_ERROR**2 + min(noise / p.level[i], ONE) ** 2
        p.variance[i] = min(max(seen, np.float32(0.3) * p.variance[i], least), p.variance[i])
    _frame(p)


@kernel
def _finish(p: Any, samples: Any) -> None:
    """Each channel's reflectance under the last weights, and the sums that tell what it rests on."""
    p.colour[:], p.axis[:], p.count[:], p.pivot[:], p.factor[:] = 0, _TINY, _TINY, 0, 0
    for s in samples:
        for i in range(BLOCK):
            p.count[i] += s.weight[i] * max(s.matte[i] + s.fill[i], ZERO)
            p.pivot[i] += s.weight[i] * s.fill[i]
            p.factor[i] += s.weight[i] * p.gloss[i] * s.lobe[i]
        for c in range(3):
            for i in range(BLOCK):
                body = s.matte[i] + s.ambient[c, i]
                p.colour[c, i] += s.weight[i] * body * (s.value[c, i] - p.level[i] * p.gloss[i] * s.lobe[i])
                p.axis[c, i] += s.weight[i] * body * body


@kernel
def fit_blocks(
    lights: Any, values: Any, ambient: Any, usable: Any, views: Any, material: Any,
    noise: Any, doubt: Any, steps: int, pixels: Any, samples: Any, out: Any, weights: Any,
) -> None:  # fmt: skip
    """The last axis of each array is pixels, a multiple of `BLOCK`. `pixels` and `samples` are scratch."""
    p = pixels[0]
    for start in range(0, views.shape[1], BLOCK):
        _copy(views, start, p.eye)
        _copy(material, start, p.material)
        for k in range(len(samples)):
            s = samples[k]
            _copy(lights[k], start, s.light)
            _copy(values[k], start, s.value)
            _copy(ambient[k], start, s.ambient)
            for i in range(BLOCK):
                s.trust[i] = usable[k, start + i]
        _prepare(p, samples, noise)
        _start(p, samples, noise)
        _frame(p)
        for _ in range(steps):
            _step(p, samples, noise, doubt)
        _finish(p, samples)
        for i in range(BLOCK):
            for c in range(3):
                out[NORMAL + c, start + i] = p.normal[c, i]
                out[REFLECTANCE + c, start + i] = max(p.colour[c, i] / p.axis[c, i], ZERO)
            out[OWN_GLOSS, start + i] = p.gloss[i] * p.level[i]
            out[TILT_VARIANCE, start + i] = p.system[ACROSS, ACROSS, i] + p.system[ALONG, ALONG, i]
            out[GRAY_VARIANCE, start + i] = p.system[GRAY, GRAY, i] / (p.gray[i] ** 2 + _TINY)
            out[AMBIENT_SHARE, start + i] = p.pivot[i] / p.count[i]
            out[GLOSS_SHARE, start + i] = p.factor[i] / (p.count[i] * p.gray[i] + _TINY)
            out[SCATTER, start + i] = np.sqrt(p.variance[i]) * p.level[i]
        for k in range(len(samples)):
            s = samples[k]
            for i in range(BLOCK):
                weights[k, start + i] = s.weight[i] * p.variance[i]
