"""From views of a board to calibrated cameras, leaving out the views that do not fit."""

from collections import Counter
from dataclasses import replace

import numpy as np

from analysis.arrays import Array
from analysis.calibration import start
from analysis.calibration.board import corner_grid
from analysis.calibration.bundle import LENS, Bundle, Prior, adjust
from analysis.calibration.records import CameraCalibration, Lens
from analysis.calibration.summary import CAMERA_NAMES, MORE_VIEWS, summarise
from analysis.calibration.views import Shot, View
from analysis.errors import InputError, QualityError
from analysis.remedies import Argument, Text

LEAST_VIEWS = 3
LEAST_TILT_DEG = 4.0
OUTLIER_FACTOR = 3.0
TOLERATED_PX = 1.5
"""Below this a view that fits badly only counts for less, and its pull shows in the uncertainty."""
WORST_RMS_SHARE = 0.002
"""Of the image's width. A fit that stays above this does not describe the cameras."""
_DISTORTION_SD = (1, 1, 0.003, 0.003, 0.5)
_ASPECT_SD = 0.003
_FACTORY_SD = (1.5, 1.5, 1.5, 1.5, 0.01, 0.02, 0.0005, 0.0005, 0.02)
_NOT_A_PAIR = "Both images of a view must be taken with the board at rest, and neither may be mirrored."


def fit_cameras(
    views: list[View],
    corners: tuple[int, int],
    square_mm: float | None,
    *,
    model: str = "",
    factory: Lens | None = None,
) -> CameraCalibration:
    """Fit every camera that has shots in `views`. `factory` is what the second one says of its own lens."""
    points = corner_grid(corners).reshape(-1, 3)
    cameras = range(1 + any(1 in view.shots for view in views))
    dropped: dict[str, str] = {}
    views = _with_board(views, corners, dropped)
    lenses = [start.rough_lens(points, _shots_of(views, camera, corners)) for camera in cameras]
    if start.tilt_spread_deg(points, _shots_of(views, 0, corners), lenses[0]) < LEAST_TILT_DEG:
        raise QualityError(
            "The board faces the same way in every view, which hides the focal length.", MORE_VIEWS
        )
    if factory and len(lenses) == 2:
        if _shots_of(views, 1, corners)[0].size != (factory.width, factory.height):
            raise InputError("The factory intrinsics are for another image size than the infrared images.")
        lenses[1] = np.array(factory.parameters)
    shared = np.concatenate(lenses)
    if len(lenses) == 2:
        pairs = _pairs_of(views)
        agreeing, between = start.number_alike(points, pairs, lenses)
        renumbered = {view.name: view for view in agreeing}
        if len(agreeing) < max(LEAST_VIEWS, 0.6 * len(pairs)):
            raise QualityError(
                f"Only {len(agreeing)} of {len(pairs)} pairs agree on the cameras' pose.", _NOT_A_PAIR
            )
        for view in pairs:
            if view.name not in renumbered:
                _drop(view, "the two cameras saw the board in different poses", dropped)
        views = [renumbered.get(v.name, v) for v in views if len(v.shots) == 1 or v.name in renumbered]
        shared = np.append(shared, between)
    views, bundle = _fit_without_outliers(points, views, shared, _prior(shared, factory), dropped)
    for camera in cameras:
        error_px = float(np.nanmedian(bundle.errors_px[:, camera]))
        if error_px > WORST_RMS_SHARE * max(_shots_of(views, camera, corners)[0].size):
            raise QualityError(
                f"No camera explains these views: the corners stay {error_px:.1f} px off.",
                f"The board must be flat, and zoom and focus untouched. {_NOT_A_PAIR * (len(cameras) - 1)}",
            )
    return summarise(bundle, views, corners, square_mm, model, dropped)


def _with_board(views: list[View], corners: tuple[int, int], dropped: dict[str, str]) -> list[View]:
    """Only the shots that show the board at their camera's usual size, each of them once."""
    sizes = Counter((camera, shot.size) for view in views for camera, shot in view.shots.items())
    usual = {camera: size for (camera, size), _ in reversed(sizes.most_common())}
    first_with: dict[bytes, str] = {}
    kept = []
    for view in views:
        shots = {}
        for camera, shot in view.shots.items():
            if shot.size != usual[camera]:
                dropped[shot.name] = "it is {}x{}, and the others {}x{}".format(*shot.size, *usual[camera])
            elif shot.corners is None:
                dropped[shot.name] = "no whole {}x{} board was found".format(*corners)
            elif (key := shot.corners.round(2).tobytes()) in first_with:
                dropped[shot.name] = f"it is a copy of {first_with[key]}"
            else:
                shots[camera], first_with[key] = shot, shot.name
        kept += [replace(view, shots=shots)] if shots else []
    return kept


def _shots_of(views: list[View], camera: int, corners: tuple[int, int]) -> list[Shot]:
    shots = [view.shots[camera] for view in views if camera in view.shots]
    if len(shots) < LEAST_VIEWS:
        raise QualityError(
            f"The {CAMERA_NAMES[camera]} camera has {len(shots)} different views of a whole "
            f"{corners[0]}x{corners[1]} board; {LEAST_VIEWS} is the least, and 12 a good number.",
            Text(Argument("board"), f" counts inner corners, not squares. {MORE_VIEWS}"),
        )
    return shots


def _pairs_of(views: list[View]) -> list[View]:
    pairs = [view for view in views if len(view.shots) == 2]
    if len(pairs) < LEAST_VIEWS:
        raise QualityError(f"Only {len(pairs)} views show the board to both cameras at once.", MORE_VIEWS)
    return pairs


def _drop(view: View, reason: str, dropped: dict[str, str]) -> None:
    dropped.update({shot.name: reason for shot in view.shots.values()})


def _fit_without_outliers(
    points: Array, views: list[View], shared: Array, prior: Prior, dropped: dict[str, str]
) -> tuple[list[View], Bundle]:
    poses = np.array([_first_pose(points, view, shared) for view in views])
    fewest = max(LEAST_VIEWS, 0.6 * len(views))
    while True:
        sightings = [{camera: start.flat_corners(shot) for camera, shot in v.shots.items()} for v in views]
        bundle = adjust(points, sightings, shared, poses, prior)
        limits_px = np.maximum(OUTLIER_FACTOR * np.nanmedian(bundle.errors_px, axis=0), TOLERATED_PX)
        worst = int(np.nanmax(bundle.errors_px / limits_px, axis=1).argmax())
        if not (bundle.errors_px[worst] > limits_px).any():
            return views, bundle
        error_px = np.nanmax(bundle.errors_px[worst])
        if len(views) - 1 < fewest:
            raise QualityError(
                f"View {views[worst].name} lies {error_px:.1f} px off, and too few would be left without it.",
                f"The board must be flat and at rest. {MORE_VIEWS}",
            )
        _drop(
            views[worst], f"its corners lie {error_px:.2f} px off: the board moved, bent or blurred", dropped
        )
        views = views[:worst] + views[worst + 1 :]
        if len(shared) > LENS:
            _pairs_of(views)
        shared, poses = bundle.shared, np.delete(bundle.poses, worst, axis=0)


def _first_pose(points: Array, view: View, shared: Array) -> Array:
    camera = min(view.shots)
    motion = start.board_pose(points, view.shots[camera], shared[camera * LENS :][:LENS])
    return start.as_pose(np.linalg.inv(start.as_motion(shared[-6:])) @ motion if camera else motion)


def _prior(shared: Array, factory: Lens | None) -> Prior:
    """Pixels are square and lenses nearly centred. It matters only where the views are silent."""
    unit = np.eye(len(shared))
    rows, target = [], []
    for first in range(0, len(shared) - LENS + 1, LENS):
        rows.append((unit[first] - unit[first + 1]) / (_ASPECT_SD * shared[first]))
        target.append(0.0)
        known = first and factory
        deviations = _FACTORY_SD if known else _DISTORTION_SD
        rows += list(unit[first + LENS - len(deviations) : first + LENS] / np.array(deviations)[:, None])
        target += list(np.divide(known.parameters if known else 0, deviations))
    return Prior(np.array(rows), np.array(target))
