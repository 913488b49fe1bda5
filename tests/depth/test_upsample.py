import cv2
import numpy as np
import pytest
import tifffile

from analysis import images
from analysis.depth import solver
from analysis.depth.samples import from_map, noise_level
from analysis.depth.upsample import upsample
from benchmarks.depth import middlebury_rmse, rmse


@pytest.fixture(scope="module")
def disc():
    """A near disc before a slanted wall, and its picture."""
    y, x = np.mgrid[:120, :160]
    inside = np.hypot(x - 70, y - 55) < 33
    guide = np.where(inside[..., None], (0.7, 0.3, 0.1), (0.1, 0.2, 0.3))
    return np.float32(np.where(inside, 800, 1200 + x)), np.float32(guide)


def reduced(depth, columns, rows):
    return cv2.resize(depth, (columns, rows), interpolation=cv2.INTER_AREA)


@pytest.mark.parametrize("factor", [8, 16])
def test_middlebury_error_is_15_percent_under_liu_2017(real_data, factor):
    ours, liu = middlebury_rmse(real_data / "middlebury_upsampling", factor)
    assert ours < 0.85 * liu


@pytest.mark.parametrize("size", [(80, 60), (40, 30), (20, 15), (23, 17)])
def test_edges_follow_the_guide_at_any_factor(disc, size):
    depth, guide = disc
    small = reduced(depth, *size)
    assert rmse(upsample(small, guide), depth) < 0.5 * rmse(cv2.resize(small, (160, 120)), depth)


def test_a_slope_stays_in_place_and_takes_no_texture_from_the_guide():
    y, x = np.mgrid[:128, :128]
    ramp = np.float32(1000 + x + 0.5 * y)
    stripes = np.float32(np.dstack([(x + y) // 13 % 2] * 3))
    error = (upsample(reduced(ramp, 16, 16), stripes) - ramp)[24:-24, 24:-24]
    assert np.abs(error).max() < 0.4  # half a pixel's shift would be 0.75


@pytest.mark.parametrize("factor", [2, 8])
def test_a_smooth_creased_shape_under_a_painted_guide_beats_bilinear(factor):
    y, x = np.mgrid[:160, :160]
    shape = np.float32(500 + np.abs(x - 77) + 30 * np.sin(y / 20))
    paint = np.float32(np.dstack([(x > 77) ^ ((x + y) // 23 % 2)] * 3))
    small = reduced(shape, 160 // factor, 160 // factor)
    assert rmse(upsample(small, paint), shape) < rmse(cv2.resize(small, (160, 160)), shape)


def test_turning_the_input_turns_the_result(disc):
    small = reduced(disc[0], 20, 15)
    turned = upsample(small[::-1, ::-1], disc[1][::-1, ::-1])[::-1, ::-1]
    assert rmse(turned, upsample(small, disc[1])) < 0.1


@pytest.mark.parametrize("hole", [0, np.nan, np.inf])
def test_holes_are_filled_from_their_own_surface_and_measurements_stay(disc, hole):
    depth, guide = disc
    holed = depth.copy()
    holed[40:70, 20:55] = hole
    error = np.abs(upsample(holed, guide) - depth)
    assert error[40:70, 20:55].mean() < 5
    assert error[holed == depth].max() < 1


def test_scattered_samples_give_dense_depth(disc):
    depth, guide = disc
    sparse = depth * (np.random.default_rng(0).random(depth.shape) < 0.02)
    assert np.abs(upsample(sparse, guide) - depth).mean() < 3


def test_the_unit_does_not_matter(disc):
    small = reduced(disc[0], 20, 15) + np.random.default_rng(0).normal(0, 5, (15, 20)).astype(np.float32)
    assert np.allclose(1000 * upsample(small / 1000, disc[1]), upsample(small, disc[1]), atol=0.5)


def test_a_sky_at_1e11_leaves_the_foreground_alone(disc):
    depth, guide = disc
    small = reduced(depth, 40, 30)
    small[:3] = 1e11
    dense = upsample(small, guide)
    assert np.abs(dense - depth)[40:].mean() < 3
    assert dense[:6].min() > 1e10


def test_bands_leave_no_seam(disc, monkeypatch):
    small = reduced(disc[0], 40, 30) + np.random.default_rng(0).normal(0, 5, (30, 40)).astype(np.float32)
    whole = upsample(small, disc[1])
    monkeypatch.setattr(solver, "BAND_PIXELS", 10_000)
    assert 0 < np.abs(upsample(small, disc[1]) - whole)[56:72].mean() < 0.3


def test_noise_is_measured_past_edges_and_slopes(disc):
    noisy = disc[0] + np.random.default_rng(0).normal(0, 3, disc[0].shape).astype(np.float32)
    assert noise_level(from_map(noisy, noisy.shape)) == pytest.approx(3, rel=0.1)


@pytest.mark.parametrize(
    ("small", "large"), [((1, 1), (9, 9)), ((2, 2), (2, 2)), ((1, 5), (1, 50)), ((2, 3), (200, 300))]
)
def test_tiny_maps_and_black_guides_stay_within_the_samples(small, large):
    depth = np.float32(1 + np.random.default_rng(0).random(small))
    dense = upsample(depth, np.zeros((*large, 3), np.float32))
    assert dense.shape == large
    assert depth.min() <= dense.min() <= dense.max() <= depth.max()


@pytest.fixture
def folder(tmp_path, disc, monkeypatch):
    monkeypatch.chdir(tmp_path)
    images.write_image(tmp_path / "guide.png", images.quantize(disc[1], np.uint8))
    images.write_image(tmp_path / "depth.png", np.uint16(reduced(disc[0], 20, 15)))
    tifffile.imwrite("depth.tif", reduced(disc[0], 20, 15))
    for name, values in {
        "empty": np.zeros((15, 20)),
        "square": np.ones((20, 20)),
        "large": np.ones((240, 320)),
    }.items():
        np.save(name, values)
    return tmp_path


def test_the_command_writes_float_depth_in_the_stored_units(cli, folder, disc):
    assert cli("upsample", "depth.png", "--guide", "guide.png", "-o", "new/dense.tif").code == 0
    dense = tifffile.imread("new/dense.tif")
    assert dense.dtype == np.float32
    assert np.abs(dense - disc[0]).mean() < 3


@pytest.mark.parametrize(
    ("depth", "out", "code", "cause"),
    [
        ("empty.npy", "out.tif", 2, "no measurement"),
        ("square.npy", "out.tif", 2, "shapes differ"),
        ("large.npy", "out.tif", 2, "at least as large"),
        ("depth.png", "out.png", 2, "float TIFF"),
        ("depth.tif", "depth.tif", 2, "one of the inputs"),
        ("guide.png", "out.tif", 2, "not a depth map"),
        ("absent.png", "out.tif", 1, "Cannot read"),
    ],
)
def test_the_command_refuses_by_cause_and_writes_nothing(cli, folder, depth, out, code, cause):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    outcome = cli("upsample", depth, "--guide", "guide.png", "-o", out)
    assert (outcome.code, cause in outcome.err) == (code, True)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
