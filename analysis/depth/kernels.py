"""The loops of the depth solver. Every array is float32.

A link joins the pixel at (y, x) to the one at (y + dy, x + dx); `offsets` lists (dy, dx) with dy >= 0,
and `links[y, k, x]` is the weight of link k.
"""

import numpy as np
from numba import njit

from analysis.arrays import Array, Plane

kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
ONE = np.float32(1)
COUPLING = np.float32(20)
"""How many times more a colour edge counts where depth steps too, since elsewhere it is texture."""
UNLIKE_LEVELS = 24.0
NEAR_PX = 1.7


@kernel
def weigh_links(
    depth: Plane,
    slopes: Array,
    colours: Array,
    floors: Plane,
    offsets: Array,
    strengths: Array,
    depth_edge: float,
    links: Array,
    diagonal: Plane,
    pull: Plane,
) -> None:
    """Fill `links`; add their sums to `diagonal`, and the force that they exert on `depth` to `pull`.

    `slopes` is (2, rows, columns), down then across; `colours` is (3, rows, columns), in units of an edge.
    """
    rows, columns = depth.shape
    per_edge = np.float32(1 / depth_edge)
    force = np.empty(columns, np.float32)
    for y in range(rows):
        for k in range(len(offsets)):
            z, a, b, count = _ends(y, offsets[k], rows, columns)
            link, here, there, strength = links[y, k, a:], depth[y, a:], depth[z, b:], strengths[k]
            c0, c1, c2 = colours[0, y, a:], colours[1, y, a:], colours[2, y, a:]
            d0, d1, d2 = colours[0, z, b:], colours[1, z, b:], colours[2, z, b:]
            for i in range(count):
                link[i] = (c0[i] - d0[i]) ** 2 + (c1[i] - d1[i]) ** 2 + (c2[i] - d2[i]) ** 2
            c0, c1, d0, d1 = slopes[0, y, a:], slopes[1, y, a:], slopes[0, z, b:], slopes[1, z, b:]
            down, across = np.float32(offsets[k, 0] / 2), np.float32(offsets[k, 1] / 2)
            for i in range(count):
                force[i] = there[i] - here[i] - down * (c0[i] + d0[i]) - across * (c1[i] + d1[i])
            floor_here, floor_there = floors[y, a:], floors[z, b:]
            for i in range(count):
                smooth = ONE / (ONE + (force[i] * per_edge) ** 2)
                alike = ONE / (ONE + link[i] * (ONE + COUPLING * (ONE - smooth)))
                link[i] = strength * (alike * alike + min(floor_here[i], floor_there[i])) * smooth
                force[i] *= link[i]
            _add(diagonal[y, a:], link, ONE, count)
            _add(diagonal[z, b:], link, ONE, count)
            _add(pull[y, a:], force, ONE, count)
            _add(pull[z, b:], force, -ONE, count)


@kernel
def apply_links(field: Plane, links: Array, offsets: Array, out: Plane) -> None:
    """Add the links' Laplacian of `field` to `out`."""
    rows, columns = field.shape
    flow = np.empty(columns, np.float32)
    for y in range(rows):
        for k in range(len(offsets)):
            z, a, b, count = _ends(y, offsets[k], rows, columns)
            link, here, there = links[y, k, a:], field[y, a:], field[z, b:]
            for i in range(count):
                flow[i] = link[i] * (here[i] - there[i])
            _add(out[y, a:], flow, ONE, count)
            _add(out[z, b:], flow, -ONE, count)


@kernel
def _ends(y: int, offset: Array, rows: int, columns: int) -> tuple[int, int, int, int]:
    """The links that leave row y: the row that they reach, their first column here and there, and their count."""
    dy, dx = offset[0], offset[1]
    return min(y + dy, rows - 1), max(0, -dx), max(0, dx), max(columns - abs(dx), 0) * (y + dy < rows)


@kernel
def _add(total: Array, part: Array, sign: np.float32, count: int) -> None:
    for i in range(count):
        total[i] += sign * part[i]


@kernel
def box_means(field: Plane, corners: Array, shares: Array, out: Array) -> None:
    """The mean of `field` in each box. `shares[n, axis]` weighs the rows or columns from `corners[n]` on."""
    rows, columns = field.shape
    size = shares.shape[2]
    if size == 1:  # each box is one pixel, as in a full-size map
        for n in range(len(corners)):
            out[n] = field[np.uint32(corners[n, 0]), np.uint32(corners[n, 1])]
        return
    for n in range(len(corners)):
        top, left, total = corners[n, 0], corners[n, 1], np.float32(0)
        for i in range(min(size, rows - top)):
            for j in range(min(size, columns - left)):
                total += shares[n, 0, i] * shares[n, 1, j] * field[np.uint32(top + i), np.uint32(left + j)]
        out[n] = total


@kernel
def spread_boxes(values: Array, corners: Array, shares: Array, out: Plane) -> None:
    """Add the transpose of `box_means` to `out`."""
    rows, columns = out.shape
    size = shares.shape[2]
    if size == 1:
        for n in range(len(corners)):
            out[np.uint32(corners[n, 0]), np.uint32(corners[n, 1])] += values[n]
        return
    for n in range(len(corners)):
        top, left = corners[n, 0], corners[n, 1]
        for i in range(min(size, rows - top)):
            part = values[n] * shares[n, 0, i]
            for j in range(min(size, columns - left)):
                out[np.uint32(top + i), np.uint32(left + j)] += part * shares[n, 1, j]


@kernel
def sharpen_edges(small: Plane, small_colours: Array, edges: Array, colours: Array, large: Plane) -> None:
    """Where `edges` marks `small`, set `large` to the mean of the nearby small pixels of its own colour.

    The colours are (rows, columns, 3) uint8.
    """
    rows, columns = small.shape
    for y in range(large.shape[0]):
        at_y = (y + 0.5) * rows / large.shape[0]
        for x in range(large.shape[1]):
            at_x = (x + 0.5) * (columns / large.shape[1])
            if not edges[int(at_y), int(at_x)]:
                continue
            total = weights = 0.0
            for i in range(max(int(at_y - 1.5), 0), min(int(at_y + 2.5), rows)):
                for j in range(max(int(at_x - 1.5), 0), min(int(at_x + 2.5), columns)):
                    unlike = 0.0
                    for c in range(3):
                        unlike += (float(colours[y, x, c]) - float(small_colours[i, j, c])) ** 2
                    distance = (i + 0.5 - at_y) ** 2 + (j + 0.5 - at_x) ** 2
                    weight = 1 / ((1 + unlike / UNLIKE_LEVELS**2) * (1 + distance / NEAR_PX**2)) ** 3
                    total += weight * small[i, j]
                    weights += weight
            large[y, x] = total / weights
