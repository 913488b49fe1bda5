"""The fit, on corners projected through known cameras."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from analysis.calibration.board import corner_grid
from analysis.calibration.cameras import fit_cameras
from analysis.calibration.views import Shot, View
from analysis.errors import QualityError
from station.calibrate.describe import described

SIZES = ((1200, 800), (512, 424))
MATRICES = (
    np.array([[1500, 0, 610], [0, 1500, 390], [0, 0, 1.0]]),
    np.array([[365, 0, 250], [0, 365, 207], [0, 0, 1.0]]),
)
DISTORTIONS = (np.array([-0.15, 0.1, 0.001, 0, 0]), np.array([0.09, -0.25, 0, 0, 0]))
POSITION_MM = np.array([80, -5, 10.0])


def make_views(corners=(9, 6), count=14, tilt=0.5, roll=0.0, noise_px=0.03, offset_mm=None, seed=0):
    """Each camera starts numbering at a random corner. The second is turned by `roll` about its axis."""
    rng, views = np.random.default_rng(seed), []
    grid = corner_grid(corners) * 30
    grid -= grid.mean(axis=(0, 1))
    rotation = cv2.Rodrigues(np.array([0.01, -0.04, roll]))[0]
    for number in range(count):
        turn = cv2.Rodrigues(rng.uniform(-1, 1, 3) * (tilt, tilt, 0.5))[0]
        world = grid @ turn.T + rng.uniform((-150, -80, 700), (150, 80, 950))
        shots = {}
        for camera, points in enumerate((world, (world - POSITION_MM) @ rotation)):
            exact = cv2.projectPoints(
                points.reshape(-1, 3), np.zeros(3), np.zeros(3), MATRICES[camera], DISTORTIONS[camera]
            )[0]
            found = (exact + rng.normal(0, noise_px, exact.shape)).reshape(*grid.shape[:2], 2)
            found = np.rot90(found, rng.integers(4) * (1 if corners[0] == corners[1] else 2))
            probes = np.column_stack([exact.reshape(-1, 2), points[..., 2].ravel() + (offset_mm or 0)])
            shots[camera] = Shot(
                f"{number}-{camera}", SIZES[camera], found, None if offset_mm is None else probes
            )
        views.append(View(str(number), shots))
    return views


@pytest.mark.parametrize(
    ("corners", "roll"), [((9, 6), 0), ((7, 5), 0), ((6, 6), 0), ((9, 6), 3.1), ((6, 6), 1.6)]
)
def test_the_pose_is_found_however_the_corners_are_numbered(corners, roll):
    result = fit_cameras(make_views(corners, roll=roll), corners, 30)
    assert np.linalg.norm(result.stereo.translation_mm - POSITION_MM) < 1.5
    assert result.stereo.rotation_deg == pytest.approx(np.degrees(np.hypot(0.041, roll)), abs=0.3)
    assert (result.stereo.views, result.dropped) == (14, {})


def test_the_stated_uncertainty_matches_the_true_error():
    results = [fit_cameras(make_views(noise_px=0.1, seed=seed), (9, 6), 30) for seed in range(12)]
    scores = [
        ((r.color.fx - 1500) / r.color.focal_sd_px, (r.infrared.fx - 365) / r.infrared.focal_sd_px)
        for r in results
    ]
    assert 0.5 < np.sqrt(np.mean(np.square(scores))) < 1.5


def test_bad_views_are_dropped_by_name_and_one_eyed_views_still_count():
    views = make_views(count=18)

    def change(number, camera, **changes):
        views[number].shots[camera] = replace(views[number].shots[camera], **changes)

    change(0, 1, corners=make_views(seed=5)[0].shots[1].corners)
    change(1, 1, corners=views[1].shots[1].corners + 4)
    change(2, 0, corners=views[2].shots[0].corners + 12 * np.sin(np.arange(9.0))[:, None])
    change(3, 0, corners=None)
    change(4, 0, size=(600, 400))
    change(5, 0, corners=views[6].shots[0].corners)
    change(5, 1, corners=views[6].shots[1].corners)
    result = fit_cameras(views, (9, 6), 30)
    assert set(result.dropped) == {"0-0", "0-1", "1-0", "1-1", "2-0", "2-1", "3-0", "4-0", "6-0", "6-1"}
    assert (result.color.views, result.infrared.views) == (12, 14)
    assert np.linalg.norm(result.stereo.translation_mm - POSITION_MM) < 1


def moved(views, pixels):
    """The board of the first view moved between the two exposures."""
    shot = views[0].shots[1]
    views[0].shots[1] = replace(shot, corners=shot.corners + np.array([0, pixels]))
    return views


@pytest.mark.parametrize("count", [5, 14])
@pytest.mark.parametrize("pixels", [0.5, 1.2, 5, 40])
def test_a_moved_board_is_dropped_or_else_shows_in_the_uncertainty(count, pixels):
    result = fit_cameras(moved(make_views(count=count), pixels), (9, 6), 30)
    assert set(result.dropped) == ({"0-0", "0-1"} if pixels > 3 else set())
    assert np.linalg.norm(result.stereo.translation_mm - POSITION_MM) < 2 * result.stereo.translation_sd_mm


def test_a_poor_view_among_many_is_named_and_counts_for_little():
    result = fit_cameras(moved(make_views(), 1.2), (9, 6), 30)
    assert any(line.startswith("Counts for less: 0-0") for line in described(result))
    assert np.linalg.norm(result.stereo.translation_mm - POSITION_MM) < 1


def test_a_bad_view_that_cannot_be_spared_is_refused():
    with pytest.raises(QualityError, match="px off"):
        fit_cameras(moved(make_views(count=3), 30), (9, 6), 30)


def test_a_mirrored_camera_is_refused():
    views = make_views()
    for view in views:
        view.shots[1] = replace(view.shots[1], corners=(view.shots[1].corners * (-1, 1) + (511, 0))[::-1])
    with pytest.raises(QualityError, match="mirrored"):
        fit_cameras(views, (9, 6), 30)


@pytest.mark.parametrize("seed", range(3))
def test_a_board_that_was_never_tilted_is_refused(seed):
    with pytest.raises(QualityError, match="tilted"):
        fit_cameras(make_views(tilt=0, seed=seed), (9, 6), 30)


def test_weak_views_are_said_to_be_weak():
    assert "color focal length" in fit_cameras(make_views(tilt=0.12, noise_px=0.2), (9, 6), 30).undetermined
    assert not fit_cameras(make_views(count=20), (9, 6), 30).undetermined


def test_depth_gives_the_offset_or_else_the_size_of_the_squares():
    offset = fit_cameras(make_views(offset_mm=24), (9, 6), 30).depth_offset
    assert (offset.offset_mm, offset.applied) == (pytest.approx(24, abs=1.5), True)
    assert fit_cameras(make_views(offset_mm=0), (9, 6), None).square_mm == pytest.approx(30, abs=0.1)
    with pytest.raises(QualityError, match="at 30 mm, not 25"):
        fit_cameras(make_views(offset_mm=0), (9, 6), 25)


def test_no_baseline_is_made_up_for_a_board_of_unknown_size():
    result = fit_cameras(make_views(), (9, 6), None)
    assert (result.stereo.baseline_mm, result.registers_depth) == (None, False)
    assert "`square_mm`" in result.undetermined["baseline"]
