"""Matching one tile of two images, of which the second may carry paint.

Paint multiplies the image by a factor that is constant between its edges, so it cancels from the logarithm's
differences between nearby pixels. Those are what is matched, and the ones across a paint edge count as outliers.
The loops spell out what NumPy's calls would do, since those take many seconds to compile.
"""

import math

import numba
import numpy as np

from analysis.arrays import Array, Plane

REACH_PX = 7
SHIFT, BLUR, NORMAL, EDGES, KEPT, _COST, _LENGTH = np.s_[:2], np.s_[2:4], np.s_[4:20], 20, 21, 22, 23
"""The columns of a fit: dx and dy; the added variance across and down; the normal matrix of those four; the number
of edge pixels; and the share of those that the second image shows unchanged."""
_GRID = 12
"""Samples along a tile's side. Each is held against the one two further on."""
_DARKEST = 0.003
_LARGEST_ERROR = 0.3
_ADDED_LIGHT = 0.004
"""Of white: glare and mirrored light, which paint does not multiply."""
_compiled = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


@_compiled
def _best_whole_shift(
    first: Plane, seen: Plane, top: int, left: int, size: int, fit: Array, white: float
) -> None:
    """Starts from the guess in `fit`, and leaves the answer there."""
    side, stride = size + 2 * REACH_PX, size // _GRID
    model, target = np.empty((side, side), np.float32), np.empty((_GRID, _GRID), np.float32)
    for y in range(side):
        for x in range(side):
            model[y, x] = math.log(max(first[top - REACH_PX + y, left - REACH_PX + x], _DARKEST * white))
    for y in range(_GRID):
        for x in range(_GRID):
            target[y, x] = math.log(seen[y, x])
    best, guess_x, guess_y = 1e30, fit[0], fit[1]
    for dy in range(-REACH_PX, REACH_PX + 1):
        for dx in range(-REACH_PX, REACH_PX + 1):
            cost = 0.0
            for y in range(0, _GRID - 2, 2):
                for x in range(0, _GRID - 2, 2):
                    v, u = y * stride + REACH_PX - dy, x * stride + REACH_PX - dx
                    here = target[y, x] - model[v, u]
                    across = abs(target[y, x + 2] - model[v, u + 2 * stride] - here)
                    down = abs(target[y + 2, x] - model[v + 2 * stride, u] - here)
                    weight = seen[y, x] / (seen[y, x] + 0.05 * white)
                    cost += weight * (min(across, _LARGEST_ERROR) + min(down, _LARGEST_ERROR))
            cost *= 1 + 0.04 * math.hypot(dx - guess_x, dy - guess_y)  # a studded plate repeats itself
            if cost < best:
                best, fit[0], fit[1] = cost, dx, dy


@_compiled
def _sample(first: Plane, top: int, left: int, fit: Array, taps: Array, window: Plane, line: Array) -> None:
    """Fills the window with the first image, shifted as the fit says."""
    whole_x, whole_y = math.floor(-fit[0]), math.floor(-fit[1])
    across = int((-fit[0] - whole_x) * (len(taps) - 1) + 0.5)
    down = int((-fit[1] - whole_y) * (len(taps) - 1) + 0.5)
    for y in range(len(window)):
        for x in range(len(line)):
            total, column = np.float32(0), np.uint32(left + whole_x - 2 + x)
            for tap in range(6):
                total += taps[down, tap] * first[np.uint32(top + whole_y - 2 + y + tap), column]
            line[x] = total
        for x in range(len(window)):
            total = np.float32(0)
            for tap in range(6):
                total += taps[across, tap] * line[np.uint32(x + tap)]
            window[y, x] = total


@_compiled
def _linearise(model: Plane, seen: Plane, fit: Array, noise: Array, white: float, terms: Array) -> None:
    """For each sample: the logarithm's change with each of the four unknowns, its error, the model's level, the
    error's variance, and white over the level."""
    stride = (len(model) - 2) // _GRID
    for i in range(_GRID):
        for j in range(_GRID):
            y, x, at = i * stride + 1, j * stride + 1, i * _GRID + j
            level, value = max(model[y, x], _DARKEST * white), seen[i, j]
            curve_x = (model[y, x + 1] + model[y, x - 1]) / 2 - model[y, x]
            curve_y = (model[y + 1, x] + model[y - 1, x]) / 2 - model[y, x]
            level = max(level + fit[2] * curve_x + fit[3] * curve_y, level / 2)
            inverse = 1 / level
            terms[0, at] = (model[y, x - 1] - model[y, x + 1]) * inverse / 2
            terms[1, at] = (model[y - 1, x] - model[y + 1, x]) * inverse / 2
            terms[2, at], terms[3, at] = curve_x * inverse, curve_y * inverse
            terms[4, at], terms[5, at] = math.log(np.float32(value * inverse)), level
            own = (noise[1, 0] * value + noise[1, 1]) / value**2
            terms[6, at], terms[7, at] = (
                own + (noise[0, 0] * level + noise[0, 1]) * inverse**2,
                white * inverse,
            )


@_compiled
def _accumulate(terms: Array, doubt_px: float, fit: Array, system: Array, pairs: Array) -> None:
    """The 4x5 normal equations, with pairs of samples weighted down by their error; and the fit's statistics."""
    edges = kept = cost = 0.0
    count = 0
    for step in (2, 2 * _GRID):
        for one in range(_GRID * _GRID - step):
            if step == 2 and one % _GRID >= _GRID - 2:
                continue
            two = one + step
            for k in range(5):
                pairs[k, count] = terms[k, two] - terms[k, one]
            error, noise = pairs[4, count], terms[6, one] + terms[6, two]
            edge = 2 * (terms[5, two] - terms[5, one]) / (terms[5, two] + terms[5, one])
            paint = 0.15 + min(abs(terms[4, one] + terms[4, two]), 2.0)
            added = (terms[7, two] - terms[7, one]) * _ADDED_LIGHT * paint
            variance = noise + added**2 + (0.015 * edge) ** 2 + 0.002**2
            wide = variance + doubt_px**2 * (pairs[0, count] ** 2 + pairs[1, count] ** 2)
            pairs[5, count] = wide / (wide + error**2 / 4) ** 2
            if edge**2 > 16 * noise + 0.02**2 + added**2:
                edges += 1
                kept += error**2 < 4 * variance + 0.01 * edge**2
            cost += min(abs(error), _LARGEST_ERROR) / (1 + 0.05 * terms[7, one])
            count += 1
    for k in range(4):
        for m in range(k, 5):
            total = np.float32(0)
            for pair in range(count):
                total += pairs[5, pair] * pairs[k, pair] * pairs[m, pair]
            system[k, m] = total
            if m < 4:
                system[m, k] = fit[4 + 4 * k + m] = fit[4 + 4 * m + k] = total
    fit[EDGES], fit[KEPT], fit[_COST] = edges, kept / max(edges, 1), cost


@_compiled
def _step(system: Array, fit: Array) -> float:
    """Solves for a damped step, takes it, and returns its length in pixels. Blur is held towards 0."""
    for k in range(4):
        system[k, k] += 4 if k < 2 else 20
        system[k, 4] -= 0 if k < 2 else 20 * fit[k]
    for pivot in range(4):
        for k in range(4):
            factor = 0.0 if k == pivot else system[k, pivot] / system[pivot, pivot]
            for m in range(pivot, 5):
                system[k, m] -= factor * system[pivot, m]
    for k in range(4):
        limit = REACH_PX + 0.9 if k < 2 else 3.0
        fit[k] = min(max(fit[k] + min(max(system[k, 4] / system[k, k], -1.0), 1.0), -limit), limit)
    return math.hypot(system[0, 4] / system[0, 0], system[1, 4] / system[1, 1])


@_compiled
def match_tiles(
    first: Plane,
    second: Plane,
    places: Array,
    size: int,
    guess: Array,
    noise: Array,
    white: float,
    taps: Array,
) -> Array:
    """A fit for each tile, by robust Gauss-Newton from its guess, and again after a search where that fits badly."""
    fits, other = np.zeros((len(places), _LENGTH)), np.zeros(_LENGTH)
    seen, terms = np.empty((_GRID, _GRID), np.float32), np.empty((8, _GRID * _GRID), np.float32)
    window, line = np.empty((size + 2, size + 2), np.float32), np.empty(size + 7, np.float32)
    pairs, system = np.empty((6, 2 * _GRID * _GRID), np.float32), np.empty((4, 5))
    for tile in range(len(places)):
        top, left, stride = places[tile, 0], places[tile, 1], size // _GRID
        for y in range(_GRID):
            for x in range(_GRID):
                seen[y, x] = max(second[top + y * stride, left + x * stride], _DARKEST * white)
        for searched in (False, True):
            fit = other if searched else fits[tile]
            fit[0], fit[1], fit[2], fit[3] = guess[tile, 0], guess[tile, 1], 0, 0
            if searched:
                _best_whole_shift(first, seen, top, left, size, fit, white)
                if max(abs(fit[0] - fits[tile, 0]), abs(fit[1] - fits[tile, 1])) < 0.8:
                    break
            doubt_px = 0.5
            for _ in range(8):
                _sample(first, top - 1, left - 1, fit, taps, window, line)
                _linearise(window, seen, fit, noise, white, terms)
                _accumulate(terms, doubt_px, fit, system, pairs)
                moved_px = _step(system, fit)
                if fit[EDGES] == 0 or (doubt_px < 0.1 and moved_px < 0.03):
                    break
                doubt_px = min(max(moved_px / 2, 0.02, doubt_px / 12), 0.5)
            if searched and fit[_COST] < 0.8 * fits[tile, _COST]:
                for column in range(_LENGTH):
                    fits[tile, column] = fit[column]
            if fit[EDGES] == 0 or fit[KEPT] > 0.8:
                break
    return fits
