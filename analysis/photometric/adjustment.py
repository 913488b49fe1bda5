"""The lights that agree best with what was measured of them, with the gray card, and with the scene.

The card's tilt must be known to read powers from it. Three things tell it: how each light falls off across the
card, that the powers must suit the rest of the scene, and, faintly, that lamps are alike.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize

from analysis.arrays import Array
from analysis.photometric.card import PlacedCard
from analysis.photometric.evidence import LEVEL, NEARNESS, TURNS, Evidence
from analysis.photometric.geometry import Lights, tangents, unit

_CARD_ERROR, _LAMP_SPREAD = 0.01, 0.3
_CARD_OUTVOTED = 0.1
_SCENE_VOTES = 8.0
"""The scene's cells share their errors, so together they count as this many."""
_SCENE_ERROR = 0.03
"""Without a card, lamps that seem more alike than this are taken as equal: the scene cannot tell."""
_FARTHEST_STEP = 0.5
_TILTS = [np.array([x, y]) for x in np.linspace(-1.5, 1.5, 7) for y in np.linspace(-1.5, 1.5, 7)]


@dataclass(frozen=True)
class Measured:
    lights: Lights
    """Their powers stand, if they have any."""
    direction_error: float
    """In radians."""
    most_nearness: float
    """Above 0, the lights' distance is unknown, and they are taken to share it."""
    disputed: float = 0.0


def adjusted(now: Lights, measured: Measured, evidence: Evidence | None, card: PlacedCard | None) -> Lights:
    """One step from `now`, at which the evidence was weighed."""
    count = len(now.directions)
    logs = np.log(np.ones((count, 3)) if now.powers is None else now.powers)
    before = np.append(logs.mean(axis=1), now.nearness[0])
    scene = _SceneFit.of(now, measured, evidence)
    tints = logs - logs.mean(axis=1, keepdims=True)
    if evidence:
        tints += evidence.tints - evidence.tints.mean(axis=0)
    if measured.lights.powers is not None:
        return replace(now, directions=scene.directions(np.zeros(count + 1)))

    def nearness(values: Array) -> Array:
        return (
            np.full(count, values[count] * measured.most_nearness) if measured.most_nearness else now.nearness
        )

    def step(values: Array) -> Array:
        levels = values[:count] - before[:count]
        return np.append(levels - levels.mean(), nearness(values)[0] - before[count])

    def misfit(values: Array) -> Array:
        """Of the levels, the share of the most nearness, and the card's tilt."""
        levels, tilt = values[:count], values[count + 1 :]
        parts = [
            scene.misfit(step(values)),
            (levels - levels.mean()) / _LAMP_SPREAD,
            3 * values[count:][:1],
            tilt,
        ]
        if card is None:
            return np.concatenate([*parts, [levels.mean()]])
        powers, uneven = card.powers(replace(now, nearness=nearness(values)), tilt)
        doubts = (
            np.append((powers.mean(axis=1) - levels) * card.card.usable.any(axis=1), uneven) / _CARD_ERROR
        )
        return np.concatenate([*parts, doubts / (1 + (doubts / 2) ** 2) ** 0.4])

    share = np.clip(before[count] / measured.most_nearness, 0.05, 0.95) if measured.most_nearness else 0.05
    guesses = [np.append(before[:count], [share, 0, 0])]
    if card:
        guesses = [np.concatenate([_card_levels(card, now, tilt), [share], tilt]) for tilt in _TILTS]
    bounds = np.full((2, count + 3), np.inf) * [[-1], [1]]
    bounds[:, count] = 0, 1
    best = optimize.least_squares(
        misfit,
        min(guesses, key=lambda guess: np.sum(misfit(guess) ** 2)),
        bounds=bounds,
        ftol=1e-4,
        max_nfev=20,
    ).x
    lights = replace(now, directions=scene.directions(step(best)), nearness=nearness(best))
    if card:
        powers, _ = card.powers(lights, best[-2:])
        agrees = card.card.usable.any(axis=1) & (np.abs(powers.mean(axis=1) - best[:count]) < _CARD_OUTVOTED)
        colours = powers - powers.mean(axis=1, keepdims=True)
        cast = np.sum((colours - tints)[agrees], axis=0) / max(agrees.sum(), 1)
        tints = np.where(agrees[:, None], colours, tints + cast)
    else:
        best[:count] *= max(1 - (_SCENE_ERROR / (np.std(best[:count]) + 1e-9)) ** 4, 0)
    return replace(lights, powers=np.exp(best[:count, None] + tints))


def _card_levels(card: PlacedCard, lights: Lights, tilt: Array) -> Array:
    levels, seen = card.powers(lights, tilt)[0].mean(axis=1), card.card.usable.any(axis=1)
    return np.asarray(np.where(seen, levels, levels[seen].mean()))


@dataclass(frozen=True)
class _SceneFit:
    """The scene's cost of a step in the levels and the shared nearness, with the best turns for that step."""

    now: Lights
    root: Array
    aim: Array
    turns: Array
    """(2 lights, lights + 2), to be multiplied by (-step, 1)."""

    @classmethod
    def of(cls, now: Lights, measured: Measured, evidence: Evidence | None) -> "_SceneFit":
        count = len(now.directions)
        equations = _SCENE_VOTES * evidence.lights if evidence else np.zeros((4 * count, 4 * count + 1))
        by_light = np.eye(4 * count).reshape(count, 4, -1)
        outer = np.vstack([by_light[:, LEVEL], by_light[:, NEARNESS].sum(axis=0)])
        inner = by_light[:, TURNS].reshape(2 * count, -1)
        square, right = equations[:, :-1], np.column_stack([equations[:, :-1] @ outer.T, equations[:, -1]])

        back = np.einsum("tck,kc->kt", tangents(now.directions.T), measured.lights.directions)
        # A lamp that has been knocked since it was measured must not hold the others back.
        stiffness = np.repeat(1 / (measured.direction_error**2 + np.sum(back**2, axis=1) / 4), 2)
        pulled = inner @ right
        pulled[:, -1] += stiffness * back.ravel()
        turns = np.linalg.solve(inner @ square @ inner.T + np.diag(stiffness), pulled)
        left = outer @ (right - square @ inner.T @ turns)
        strengths, modes = np.linalg.eigh(left[:, :-1])
        strengths = np.sqrt(np.maximum(strengths, 1e-4))
        return cls(now, strengths[:, None] * modes.T, modes.T @ left[:, -1] / strengths, turns)

    def misfit(self, step: Array) -> Array:
        return np.asarray(self.root @ step - self.aim)

    def directions(self, step: Array) -> Array:
        turns = np.clip(self.turns @ np.append(-step, 1), -_FARTHEST_STEP, _FARTHEST_STEP).reshape(-1, 2)
        return unit(self.now.directions + np.einsum("tck,kt->kc", tangents(self.now.directions.T), turns), 1)
