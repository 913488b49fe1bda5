import numpy as np
import pytest
import rawpy
import tifffile

from analysis.images import preview
from analysis.raw import average, develop
from analysis.raw.mosaic import read_mosaic
from tests.dng import write_dng

COLOUR = np.array([0.4, 0.2, 0.1])


def flat(rows=40, columns=60, colour=COLOUR):
    return np.tile(colour, (rows, columns, 1))


@pytest.mark.parametrize("pattern", [(0, 1, 1, 2), (2, 1, 1, 0), (1, 0, 2, 1), (1, 2, 0, 1)])
@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, -1), (8, 1)])
@pytest.mark.parametrize("size", [(40, 60), (41, 61)])
def test_every_layout_and_orientation_comes_out_upright_in_its_colours(
    tmp_path, pattern, orientation, turns, size
):
    rows, columns = np.indices(size)
    scene = (0.2 + 0.01 * rows + 0.005 * columns)[..., None] * [1, 0.5, 0.25]
    image = develop([write_dng(tmp_path / "a.dng", scene, pattern=pattern, orientation=orientation)])
    np.testing.assert_allclose(image[1:-1, 1:-1], np.rot90(scene, turns)[1:-1, 1:-1], atol=3e-4)


def test_a_highlight_does_not_rescale_the_rest(tmp_path):
    bright = flat()
    bright[:4, :4] = 0.79
    plain, lit = (
        develop([write_dng(tmp_path / name, rgb)]) for name, rgb in (("a.dng", flat()), ("b.dng", bright))
    )
    np.testing.assert_array_equal(plain[10:], lit[10:])


def test_development_adds_up(tmp_path):
    left, right = np.random.default_rng(0).uniform(0, 0.45, (2, 40, 60, 3))
    a, b, both = (develop([write_dng(tmp_path / "a.dng", rgb)]) for rgb in (left, right, left + right))
    np.testing.assert_allclose(a + b, both, atol=5e-4)


def test_a_sample_clipped_in_one_frame_is_marked(tmp_path):
    flash = flat()
    flash[10, 10] = 1
    paths = [write_dng(tmp_path / f"{n}.dng", rgb) for n, rgb in enumerate([flat(), flash, flat()])]
    assert np.argwhere(average(map(read_mosaic, paths)).clipped).tolist() == [[10, 10]]


@pytest.mark.parametrize("frames", [1, 4])
@pytest.mark.parametrize("ceiling", [1023, 3000, 3808, None])
def test_saturation_below_the_white_level_is_found_from_the_frames(tmp_path, ceiling, frames):
    scene, rng = flat(80, 120, [0.1, 0.1, 0.1]), np.random.default_rng(1)
    scene[20:28, 20:28] = 2
    paths = [
        write_dng(tmp_path / f"{n}.dng", scene, ceiling=ceiling, noise=0.01, rng=rng) for n in range(frames)
    ]
    np.testing.assert_array_equal(average(map(read_mosaic, paths)).clipped, scene[..., 0] == 2)


def test_a_bright_patch_without_noise_is_not_taken_for_saturation(tmp_path):
    paths = [write_dng(tmp_path / f"{n}.dng", flat(colour=[0.6, 0.8, 0.5])) for n in range(3)]
    assert not average(map(read_mosaic, paths)).clipped.any()


def test_chance_never_passes_for_a_ceiling_that_masks_brighter_colours(tmp_path):
    scene = flat(colour=[0.5, 0.8, 0.55])
    for seed in range(150):
        rng = np.random.default_rng(seed)
        paths = [write_dng(tmp_path / f"{n}.dng", scene, noise=0.01, rng=rng) for n in range(2)]
        assert average(map(read_mosaic, paths)).clipped.mean() < 0.005


def test_noise_is_measured_from_the_burst(tmp_path):
    scene, rng = np.linspace(0, 0.4, 200)[None, :, None] * np.ones((120, 1, 3)), np.random.default_rng(2)
    paths = [write_dng(tmp_path / f"{n}.dng", scene, white=16383, noise=0.01, rng=rng) for n in range(5)]
    for used in (paths, paths[:1]):
        assert average(map(read_mosaic, used)).noise.variance(0.2) == pytest.approx(0.01**2 * 0.202, rel=0.15)


X_TRANS = (
    1,
    1,
    0,
    1,
    1,
    2,
    1,
    1,
    2,
    1,
    1,
    0,
    2,
    0,
    1,
    0,
    2,
    1,
    1,
    1,
    2,
    1,
    1,
    0,
    1,
    1,
    0,
    1,
    1,
    2,
    0,
    2,
    1,
    2,
    0,
    1,
)


@pytest.mark.parametrize(
    ("odd", "code", "words"),
    [
        ({"rgb": flat(40, 62)}, 2, "Mixed sizes"),
        ({"rgb": flat(), "exposure_s": 0.2}, 2, "Mixed exposures"),
        ({"rgb": flat(), "iso": 200}, 2, "Mixed exposures"),
        ({"rgb": flat(48, 60), "pattern": X_TRANS, "side": 6}, 2, "sensor layout"),
    ],
)
def test_frames_that_cannot_be_averaged_are_refused_by_name(tmp_path, cli, odd, code, words):
    write_dng(tmp_path / "in/a.dng", flat())
    write_dng(tmp_path / "in/odd.dng", **odd)
    outcome = cli("develop", tmp_path / "in", "-o", tmp_path / "out.tif")
    assert (outcome.code, words in outcome.err, "odd.dng" in outcome.err) == (code, True, True)
    assert not (tmp_path / "out.tif").exists()


@pytest.mark.parametrize("kept", [0, 0.5, 0.99])
def test_a_truncated_file_is_refused_by_name(tmp_path, cli, kept):
    path = write_dng(tmp_path / "cut.dng", flat())
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    outcome = cli("develop", path, "-o", tmp_path / "out.tif")
    assert (outcome.code, "cut.dng" in outcome.err, "truncated" in outcome.err) == (1, True, True)


@pytest.mark.parametrize("name", ["nikon_d2h_colorchecker.nef", "panasonic_lx7.rw2", "kodak_dc50.kdc"])
def test_real_files_agree_with_libraw_and_are_refused_when_cut(real_data, tmp_path, cli, name):
    path = real_data / "camera_raw" / name
    assert cli("develop", path, "-o", tmp_path / "out.tif").code == 0
    with rawpy.imread(str(path)) as raw:
        theirs = raw.postprocess(
            gamma=(1, 1),
            no_auto_bright=True,
            output_bps=16,
            user_wb=[1, 1, 1, 1],
            output_color=rawpy.ColorSpace.raw,
            adjust_maximum_thr=0,
        )
    ours = tifffile.imread(tmp_path / "out.tif")
    assert ours.shape == theirs.shape
    np.testing.assert_allclose(
        preview.shrink(ours, 24), preview.shrink(theirs / 65535, 24), rtol=0.03, atol=1e-3
    )
    (tmp_path / name).write_bytes(path.read_bytes()[:-200])
    assert cli("develop", tmp_path / name, "-o", tmp_path / "cut.tif").code == 1
