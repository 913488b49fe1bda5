"""People's judgements of which of two points is darker, as in Bell, Bala and Snavely's Intrinsic Images in the Wild."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from analysis import files
from analysis.arrays import Array, Mask
from analysis.errors import FileError, InputError

THRESHOLD = 0.1
_SIGNS = {"1": -1, "E": 0, "2": 1}


@dataclass(frozen=True)
class Judgements:
    points: Array
    """(pairs, 2, 2): each pair's first and second point, as (y, x) in shares of the image's sides."""
    signs: Array
    """-1 where the first is darker, 1 where the second is, and 0 where they are equal."""
    weights: Array


def read_judgements(path: Path) -> Judgements:
    """From IIW's JSON, without pairs that lack an answer or a weight, or that have a point which is not opaque."""
    try:
        data = json.loads(files.read_bytes(path))
        points = {each["id"]: each for each in data["intrinsic_points"]}
        rows = [
            [*(point[axis] for point in pair for axis in "yx"), _SIGNS[each["darker"]], each["darker_score"]]
            for each in data["intrinsic_comparisons"]
            if each["darker"] in _SIGNS and (each["darker_score"] or 0) > 0
            for pair in [(points[each["point1"]], points[each["point2"]])]
            if all(point["opaque"] for point in pair)
        ]
        table = np.array(rows, float).reshape(-1, 6)
    except (ValueError, KeyError, TypeError) as error:
        raise FileError(f"{path} is damaged, or is not a file of IIW's judgements.") from error
    if not (np.isfinite(table).all() and (table[:, :4] >= 0).all() and (table[:, :4] <= 1).all()):
        raise FileError(f"{path} has a point outside the image, or a weight that is no number.")
    return Judgements(table[:, :4].reshape(-1, 2, 2), table[:, 4], table[:, 5])


def whdr(judgements: Judgements, reflectance: Array, mask: Mask | None = None) -> float:
    """The weighted share of the judgements, 0 to 1, that a linear gray or RGB reflectance disagrees with.

    A point is darker if the other's channel mean is over 10% higher. Pairs with a masked point do not count.
    """
    shape = np.array(reflectance.shape[:2])
    if mask is not None and mask.shape != reflectance.shape[:2]:
        raise InputError(
            f"The mask is {mask.shape[1]}x{len(mask)} but the estimate is {shape[1]}x{shape[0]}."
        )
    at = tuple(np.minimum((judgements.points * shape).astype(int), shape - 1).T)
    weights = judgements.weights if mask is None else judgements.weights * mask[at].all(axis=0)
    if not weights.any():
        raise InputError("There is no judgement to score against.")
    first, second = np.maximum(np.atleast_3d(reflectance)[at].mean(axis=2, dtype=float), 1e-10)
    signs = (first / second > 1 + THRESHOLD).astype(int) - (second / first > 1 + THRESHOLD)
    return float(weights[signs != judgements.signs].sum() / weights.sum())
