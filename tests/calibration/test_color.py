import json

import cv2
import numpy as np
import pytest
from skimage.color import deltaE_ciede2000

from analysis import images, raw
from analysis.calibration import store
from analysis.calibration.chart import REFERENCE_RGB, find_chart
from analysis.calibration.color import fit_color
from analysis.calibration.colorimetry import delta_e
from analysis.errors import QualityError
from analysis.images import preview
from drivers.sim.light import WHITE_RGB
from drivers.sim.sensor import SRGB_TO_CAMERA
from station.calibrate.chart import calibrate_color

NEF = "camera_raw/nikon_d2h_colorchecker.nef"


@pytest.fixture(scope="module")
def photograph(real_data):
    return preview.shrink(raw.develop([real_data / NEF]), 400)


def test_ciede2000_agrees_with_scikit_image():
    one, other = np.random.default_rng(0).uniform((0, -90, -90), (100, 90, 90), (2, 2000, 3))
    assert delta_e(one, other) == pytest.approx(deltaE_ciede2000(one, other), abs=1e-4)


def test_the_simulated_cameras_matrix_is_recovered(station):
    result = calibrate_color(station.dataset).result
    assert result.white_rgb == pytest.approx(WHITE_RGB, abs=0.01)
    assert np.array(result.matrix) * WHITE_RGB @ SRGB_TO_CAMERA == pytest.approx(np.eye(3), abs=0.02)


def test_the_nikons_chart_fits_and_does_not_displace_the_datasets_own(cli, station, real_data):
    own = calibrate_color(station.dataset).result
    result = json.loads(cli("calibrate", "color", station.folder, real_data / NEF, "--json").out)
    assert result["mean_delta_e"] < result["held_out_delta_e"] < 2.5
    assert "NIKON D2H" in result["unused"]
    station.dataset.start_setup("moved focus")
    assert store.load_color(station.dataset, "setup-02") == own


@pytest.mark.parametrize("degrees", [17, 45, 90, 133, 180, 270])
def test_the_chart_is_found_at_any_rotation(photograph, degrees):
    turn = np.vstack([cv2.getRotationMatrix2D((200, 133), degrees, 1), (0, 0, 1)])
    warp = np.array([[1, 0, 0], [0, 1, 60], [5e-4, 0, 1]]) @ turn
    expected = cv2.perspectiveTransform(find_chart(photograph), warp).mean(axis=1)
    turned = cv2.warpPerspective(photograph, warp, (400, 400))
    result = fit_color(turned, np.zeros((400, 400), bool))
    assert np.abs(result.patch_centres_px - expected).max() < 2
    assert result.mean_delta_e < 2.5


def drawn_chart(colours):
    image = np.full((200, 280, 3), 0.01, np.float32)
    for number, colour in enumerate(colours):
        image[20 + 40 * (number // 6) :, 20 + 40 * (number % 6) :][:34, :34] = colour
    return image


def test_clipped_patches_are_left_out_and_too_many_refused():
    image = np.minimum(drawn_chart(1.15 * REFERENCE_RGB), 1)
    result = fit_color(image, image.max(axis=2) >= 1)
    assert (result.clipped, result.mean_delta_e < 0.5) == (("white",), True)
    with pytest.raises(QualityError, match="patches are clipped"):
        fit_color(image, image.max(axis=2) >= 0.6)


def test_other_grids_of_colours_and_empty_images_are_no_chart():
    shuffled = drawn_chart(np.random.default_rng(0).permutation(REFERENCE_RGB))
    assert [find_chart(image) for image in (shuffled, 0 * shuffled, shuffled[:1, :1])] == [None] * 3


def test_a_matrix_from_an_srgb_picture_is_not_applied_to_raw_frames(station, tmp_path):
    images.write_image(tmp_path / "chart.png", preview.display(drawn_chart(REFERENCE_RGB), 1.0))
    assert "sRGB picture" in calibrate_color(station.dataset, [tmp_path / "chart.png"]).unused
    assert store.load_color(station.dataset, "setup-01") is None
