"""Calibration from files as they come out of a real lab."""

import json
import warnings

import numpy as np
import pytest

from analysis import images, notes, raw
from analysis.calibration.board import parse_board
from analysis.calibration.chart import REFERENCE_RGB
from analysis.calibration.color import fit_color
from analysis.calibration.noise import noise_from_files
from analysis.calibration.view_files import COLOR, INFRARED, calibrate_from_files, sort_into_views
from analysis.errors import InputError, QualityError
from analysis.images import preview
from tests.dng import write_dng

pytestmark = pytest.mark.filterwarnings("ignore::analysis.notes.Note")
TO_CAMERA = np.array([[0.32, 0.13, 0.03], [0.1, 0.75, 0.15], [0.03, 0.17, 0.45]])
DOWN, ACROSS = np.mgrid[0:1:300j, 0:1:420j][..., None]


def burst(folder, counts, frames, *, gain, read, black=20, white=4095):
    """Photon and read noise, rounded to whole counts. The variance is gain * counts + read^2 + 1/12."""
    rng = np.random.default_rng(0)
    shots = (gain * rng.poisson(counts / gain) + rng.normal(0, read, counts.shape) for _ in range(frames))
    return [
        write_dng(folder / f"{n}.dng", np.dstack([shot / (white - black)] * 3), black=black, white=white)
        for n, shot in enumerate(shots)
    ]


def flat(level):
    return level * np.random.default_rng(1).normal(1, 0.005, (200, 300))


def test_a_flat_field_gives_its_own_variance_and_says_what_it_leaves_open(cli, station, tmp_path):
    files = burst(tmp_path, flat(2000), 6, gain=0.28, read=3)
    result = json.loads(cli("calibrate", "noise", station.folder, *files, "--json").out)
    assert (result["shot"] * 2000 / 4075 + result["read"]) * 4075**2 == pytest.approx(569, rel=0.02)
    assert list(result["undetermined"]) == ["read noise"]
    assert "Not determined: read noise" in cli("calibrate", "noise", station.folder, *files).out


@pytest.mark.parametrize(("gain", "read", "top", "white"), [(0.28, 3, 2000, 4095), (0.03, 0.4, 180, 255)])
def test_a_range_of_levels_determines_both_kinds_of_noise(tmp_path, gain, read, top, white):
    counts = flat(top) * np.geomspace(0.005, 1, 300)
    result = noise_from_files(burst(tmp_path, counts, 4, gain=gain, read=read, white=white))
    assert not result.undetermined
    assert result.shot * (white - 20) == pytest.approx(gain, rel=0.04)
    assert result.read * (white - 20) ** 2 == pytest.approx(read**2 + 1 / 12, rel=0.1)


@pytest.mark.parametrize("level", [12, 40, 75, 120])
def test_a_still_pair_with_about_one_count_of_noise_is_measured(tmp_path, level):
    result = noise_from_files(burst(tmp_path, flat(level), 2, gain=0.02, read=0.2, black=4, white=255))
    variance = (result.shot * level / 251 + result.read) * 251**2
    assert variance == pytest.approx(0.02 * level + 0.04 + 1 / 12, rel=0.08)


def chart():
    cells = np.pad(np.maximum(REFERENCE_RGB, 0).reshape(4, 6, 3), ((1, 0), (1, 0), (0, 0)))
    y, x = np.indices((300, 420)) + 30
    inside = (y % 60 < 50) & (x % 60 < 50) & (y >= 60) & (x >= 60) & (y < 300) & (x < 420)
    return np.where(inside[..., None], cells[y // 60 % 5, x // 60 % 7], 0.02) @ TO_CAMERA.T


def fitted(image):
    return fit_color(np.float32(image), np.zeros(image.shape[:2], bool))


LIGHTS = {
    "from above": 1 - 0.6 * DOWN,
    "from the side": 0.25 + 0.75 * ACROSS,
    "a spot": np.exp(-3 * ((DOWN - 0.5) ** 2 + (ACROSS - 0.5) ** 2)),
    "tungsten": np.array([1, 0.5, 0.15]),
    "noisy": np.random.default_rng(0).normal(1, 0.3, DOWN.shape),
}


@pytest.mark.parametrize("light", LIGHTS)
def test_the_cameras_matrix_is_recovered_under_poor_light(light):
    told = []
    with notes.reported(told.append):
        result = fitted(chart() * LIGHTS[light])
    mixed = np.array(result.matrix) * (LIGHTS[light] if light == "tungsten" else 1) @ TO_CAMERA
    assert mixed / mixed[1, 1] == pytest.approx(np.eye(3), abs=0.04)
    assert bool(told) == (light not in ("tungsten", "noisy"))


@pytest.mark.parametrize(
    ("light", "cause"),
    [(1 + ACROSS * [-0.6, 0, 1.5], "colour changes"), (np.exp(-2.5 * ACROSS), "times as brightly")],
)
def test_light_that_cannot_be_mended_is_named(light, cause):
    with pytest.raises(QualityError, match=f"lit unevenly.*{cause}"):
        fitted(chart() * light)


def test_a_chart_that_leaves_the_picture_is_refused_with_its_patches():
    with pytest.raises(QualityError, match=r"9 lie outside the picture: dark skin, .*, white"):
        fitted(chart()[85:, 85:])
    assert fitted(chart()[45:, 45:]).mean_delta_e < 1


def test_a_real_chart_gives_one_matrix_under_even_and_uneven_light(real_data):
    image = preview.shrink(raw.develop([real_data / "real_sensors/canon_g2_chart.crw"]), 500)
    with warnings.catch_warnings(action="error"):
        even = fitted(image)
    uneven = fitted(image * np.linspace(1, 0.3, len(image))[:, None, None])
    assert max(even.mean_delta_e, uneven.mean_delta_e) < 2.5
    assert uneven.white_rgb == pytest.approx(even.white_rgb, rel=0.03)


def test_cameras_named_by_a_prefix_are_fitted_as_two(real_data, tmp_path):
    for camera, side in enumerate(("left", "right")):
        for view in range(1, 8):
            (tmp_path / f"camera{camera}_{view}.jpg").symlink_to(
                real_data / f"stereo_opencv/{side}0{view}.jpg"
            )
    result = calibrate_from_files([tmp_path], parse_board("9x6", 25))
    assert result.stereo.baseline_mm == pytest.approx(83.5, abs=1)


def views_of(folder, names):
    for name in names:
        images.write_image(folder / name, np.zeros((4, 4), np.uint8))
    told = []
    with notes.reported(told.append):
        return sort_into_views([folder]), " ".join(told)


@pytest.mark.parametrize("form", ["camera{}_{}.png", "view{1}-Cam{0}.png", "cam_{}/{}.png"])
def test_a_camera_is_told_by_its_number(tmp_path, form):
    views, told = views_of(tmp_path, [form.format(camera, n) for camera in (1, 2) for n in range(4)])
    assert told == ""
    assert list(views.values()) == [
        {COLOR: tmp_path / form.format(1, n), INFRARED: tmp_path / form.format(2, n)} for n in range(4)
    ]


def test_names_that_may_mean_more_cameras_are_remarked_on(tmp_path):
    views, told = views_of(tmp_path / "a", [f"{side}_{n}.png" for side in ("top", "low") for n in range(4)])
    assert (len(views), "'low' and 'top', which suggests two cameras" in told) == (8, True)
    views, told = views_of(tmp_path / "b", [f"camera{n}.png" for n in range(8)] + ["rejected/9.png"])
    assert (len(views), "two cameras" in told, "rejected/" in told) == (8, False, True)
    with pytest.raises(InputError, match="3 cameras"):
        views_of(tmp_path / "c", [f"cam{camera}_{n}.png" for camera in range(3) for n in range(4)])
