"""From the tiles' shifts to the movement of the image as a whole, and of each object that moved on its own."""

from dataclasses import dataclass, replace

import numpy as np

from analysis.arrays import Array, Mask
from analysis.repair.matching import REACH_PX
from analysis.repair.tiles import Shifts
from analysis.repair.warp import coordinates

_LEAST_KEPT = 0.5
_SURELY_KEPT = 0.85
_PRECISE_PX = 0.25
_AGREES = 9.0
_DISAGREES = 16.0
"""Both are squared distances, in a tile's standard deviations."""
LEAST_TILES = 4
"""Paint along an outline can mimic a shift in a few tiles, but a moved object shows in many."""
_NEIGHBOUR_CELLS = 3.2
_MOST_OBJECTS = 6
_SEEDS = 24


@dataclass(frozen=True)
class Movement:
    shifts: Shifts
    """The tiles that could be matched."""
    moves: Array
    """(layers, 2, 3), as in `Move`. The first is that of the whole image."""
    members: list[Mask]
    """For each move, the tiles that follow it and no earlier one."""
    shape: tuple[int, int]
    matched_share: float
    """Of the tiles that have edges."""

    def at(self, points: Array, layer: int = 0) -> Array:
        return np.asarray(coordinates(points, self.shape) @ self.moves[layer].T)

    def largest_px(self, layer: int, *, against_whole: bool = False) -> float:
        """Over the tiles that follow this move."""
        return float(self._lengths(layer, against_whole).max(initial=0))

    def usual_px(self, layer: int, *, against_whole: bool = False) -> float:
        """What a quarter of them reach."""
        lengths = self._lengths(layer, against_whole)
        return float(np.percentile(lengths, 75)) if len(lengths) else 0.0

    def _lengths(self, layer: int, against_whole: bool) -> Array:
        points = self.shifts.centres[self.members[layer]]
        return np.asarray(np.linalg.norm(self.at(points, layer) - against_whole * self.at(points), axis=1))

    @property
    def apart_px(self) -> float:
        return max(self.largest_px(layer, against_whole=True) for layer in range(len(self.moves)))

    @property
    def blur_px2(self) -> tuple[float, float]:
        followed = np.any(self.members, axis=0)
        across, down = (
            _weighted_median(self.shifts.blur_px2[followed, axis], self.shifts.blur_precision[followed, axis])
            for axis in (0, 1)
        )
        return across, down


def find_movement(
    shifts: Shifts, shape: tuple[int, int], least_px: float, least_tiles: int = LEAST_TILES
) -> Movement:
    """An object counts as moved on its own from `least_px` against the whole."""
    edged, shifts = len(shifts.kept), shifts.chosen(shifts.kept > _LEAST_KEPT)
    precise = np.trace(shifts.precision, axis1=1, axis2=2) > _PRECISE_PX**-2
    if np.count_nonzero(precise & (shifts.kept > _SURELY_KEPT)) < LEAST_TILES:
        shifts = shifts.chosen(
            np.zeros_like(precise)
        )  # on smooth shading alone, paint would pass for a shift
    fit = _Fit(shifts, coordinates(shifts.centres, shape))
    moves = [fit.whole()]
    distance = fit.distances(moves[0])
    members, free = [distance < _DISAGREES], distance >= _DISAGREES
    free &= np.linalg.norm(fit.errors(moves[0]), axis=1) > least_px
    while len(moves) <= _MOST_OBJECTS and (found := fit.one_object(free, moves[0], least_tiles)):
        moves.append(found[0])
        members.append(found[1])
        free &= ~found[1]
    return Movement(shifts, np.array(moves), members, shape, len(shifts.kept) / max(edged, 1))


def like_before(shifts: Shifts, found: Movement, earlier: Movement, layer_at: Array) -> Movement | None:
    """The earlier shot's objects on this shot's whole, if these tiles bear that out and show no further object.

    A lamp that leaves half an object in shadow gives too few tiles to outline it afresh. `layer_at` is each tile's
    layer in the earlier shot.
    """
    matched = shifts.kept > _LEAST_KEPT
    fit = _Fit(found.shifts, coordinates(found.shifts.centres, found.shape))
    moves = earlier.moves - earlier.moves[0] + found.moves[0]
    follows = np.array([fit.distances(move, 0.1) < _AGREES for move in moves])
    for layer in range(1, len(moves)):
        there = layer_at[matched] == layer
        if (follows[0] & ~follows[layer] & there).sum() > (follows[layer] & ~follows[0] & there).sum():
            return None
    if any((members & ~follows.any(axis=0)).sum() >= 2 * LEAST_TILES for members in found.members[1:]):
        return None
    first = follows.argmax(axis=0)
    return replace(found, moves=moves, members=[follows[i] & (first == i) for i in range(len(moves))])


@dataclass(frozen=True)
class _Fit:
    shifts: Shifts
    terms: Array

    def errors(self, move: Array) -> Array:
        return np.asarray(self.shifts.shift - self.terms @ move.T)

    def distances(self, move: Array, slack_px: float = 0.0) -> Array:
        """Squared and in standard deviations, to which the slack is added."""
        errors = self.errors(move)
        squares = np.einsum("ni,nij,nj->n", errors, self.shifts.precision, errors)
        return np.asarray(squares / (1 + slack_px**2 * self._sharpness))

    @property
    def _sharpness(self) -> Array:
        return np.asarray((self.shifts.precision[:, 0, 0] + self.shifts.precision[:, 1, 1]) / 2)

    def whole(self) -> Array:
        """The move that the widest spread of tiles follows. A turned image needs a loose start, and a moved
        object a tight one."""
        if not len(self.terms):
            return np.zeros((2, 3))
        everywhere = np.ones(len(self.terms))
        middle = np.array([_weighted_median(self.shifts.shift[:, i], self._sharpness) for i in (0, 1)])
        starts = [(middle, 2.0), (middle, 0.1), (np.zeros(2), 0.1)]
        moves = [self.refined(shift, everywhere, slack, 3.0) for shift, slack in starts]
        return max(moves, key=lambda move: self._support(move, everywhere))

    def one_object(self, free: Mask, whole: Array, least_tiles: int) -> tuple[Array, Mask] | None:
        """The move that most of the free tiles of one neighbourhood follow, and those tiles."""
        if free.sum() < least_tiles:
            return None
        # Measured against the whole, so that what the tiles leave open, such as a shift along an edge, follows it.
        own = _Fit(replace(self.shifts, shift=self.errors(whole)).chosen(free), self.terms[free])
        centres, reach = own.shifts.centres, _NEIGHBOUR_CELLS * own.shifts.spacing
        apart = np.linalg.norm(centres - centres[:, None], axis=2)
        differences = own.shifts.shift - own.shifts.shift[:, None]
        alike = np.einsum("sni,nij,snj->sn", differences, own.shifts.precision, differences)
        votes = ((apart < 2 * reach) & (alike < _AGREES * (1 + 0.01 * own._sharpness))) @ own.shifts.kept
        best: tuple[Array, Mask] | None = None
        for seed in np.argsort(-votes)[: min(_SEEDS, 3 + len(votes) // 4)]:
            if votes[seed] < 2 or (best and best[1][seed]):
                continue
            move = own.refined(own.shifts.shift[seed], apart[seed] < 2 * reach, 0.15, 1.0)
            for _ in range(2):
                follows = _connected(own.distances(move, 0.05) < _AGREES, apart < reach, seed)
                move = own.refined(move, follows, 0.05, 4.0) if follows.any() else move
            sure = np.count_nonzero(own.shifts.kept[follows] > _SURELY_KEPT)
            if sure >= max(least_tiles, follows.sum() / 4) and (not best or follows.sum() > best[1].sum()):
                best = move, follows
        if best is None:
            return None
        members = np.zeros_like(free)
        members[free] = best[1]
        return whole + best[0], members

    def refined(self, start: Array, counted: Array, slack_px: float, usual_turn_px: float) -> Array:
        """Robust least squares from a shift or a move. It is held towards 0 where the tiles say little."""
        move = start if start.ndim == 2 else np.column_stack([start, np.zeros((2, 2))])
        prior = np.diag([1 / REACH_PX**2, *[1 / usual_turn_px**2] * 2] * 2)
        while True:
            weights = counted * self.shifts.kept**2 / (1 + self.distances(move, slack_px) / 4) ** 2
            weighted = self.shifts.precision * (weights / (1 + slack_px**2 * self._sharpness))[:, None, None]
            outer = self.terms[:, :, None] * self.terms[:, None]
            normal = (weighted.reshape(-1, 4).T @ outer.reshape(-1, 9)).reshape(2, 2, 3, 3)
            target = np.einsum("nij,nj->ni", weighted, self.shifts.shift).T @ self.terms
            move = np.linalg.solve(normal.swapaxes(1, 2).reshape(6, 6) + prior, target.ravel()).reshape(2, 3)
            if slack_px < 0.01:
                return np.asarray(move)
            slack_px /= 2

    def _support(self, move: Array, counted: Array) -> float:
        return float((counted * np.exp(-self.distances(move) / 8) * np.minimum(self._sharpness, 200)).sum())


def _connected(chosen: Mask, near: Mask, seed: int) -> Mask:
    reached = chosen & near[seed]
    while (grown := chosen & near[reached].any(axis=0)).sum() > reached.sum():
        reached = grown
    return np.asarray(reached)


def _weighted_median(values: Array, weights: Array) -> float:
    order = np.argsort(values)
    totals = np.cumsum(np.maximum(weights[order], 0))
    return (
        float(values[order][np.searchsorted(totals, totals[-1] / 2)]) if len(values) and totals[-1] else 0.0
    )
