import cv2
import numpy as np
import pytest

from analysis import images
from analysis.errors import InputError
from analysis.focus.defocus import synthetic_stack
from analysis.images import srgb
from tests.dng import write_dng


@pytest.mark.parametrize(
    ("suffix", "dtype", "output", "stored"),
    [
        (".jpg", np.uint8, "a.png", np.uint8),
        (".png", np.uint16, "a.tif", np.uint16),
        (".tif", np.uint16, "a.jpg", np.uint8),
        (".tif", np.float32, "a.tif", np.float32),
        (".tif", np.float32, "a.png", np.uint16),
    ],
)
def test_fuse_keeps_the_encoding_where_the_format_can(
    cli, bands, saved, tmp_path, suffix, dtype, output, stored
):
    assert cli("fuse", saved(bands.slices, suffix, dtype), "-o", tmp_path / output).code == 0
    assert images.read_stored(tmp_path / output).dtype == stored
    assert bands.psnr(images.read_image(tmp_path / output)) > 36


def test_raw_slices_fuse_to_linear_camera_values(cli, bands, tmp_path):
    (tmp_path / "stack").mkdir()
    for name, image in (("sharp", bands.sharp), *((f"stack/{k}", s) for k, s in enumerate(bands.slices))):
        write_dng(tmp_path / f"{name}.dng", 0.8 * image[:250, :382], orientation=6)
    assert cli("fuse", tmp_path / "stack", "-o", tmp_path / "a.tif").code == 0
    fused, sharp = (images.read_stored(tmp_path / name) for name in ("a.tif", "sharp.dng"))
    assert (fused.shape, fused.dtype) == ((382, 250, 3), np.float32)
    assert cv2.PSNR(fused, sharp, 1) > 42


def test_gray_slices_give_a_gray_image_and_maps(cli, bands, saved, tmp_path):
    folder, maps = saved([image[..., 1] for image in bands.slices]), tmp_path / "maps"
    assert cli("fuse", folder, "-o", tmp_path / "a.png", "--maps", maps, "--no-align").code == 0
    assert images.read_stored(tmp_path / "a.png").shape == bands.band.shape
    probabilities = [images.read_stored(path) for path in sorted(maps.glob("probability_*"))]
    assert np.allclose(sum(probabilities), 1, atol=1e-4)
    assert np.array_equal(images.read_stored(maps / "labels.png"), np.argmax(probabilities, axis=0))
    assert np.abs(images.read_depth(maps / "depth.tif") - bands.band).mean() < 0.05


@pytest.mark.parametrize(
    ("spoil", "code", "cause"),
    [
        (lambda s: s[:1], 2, "at least 2 slices"),
        (lambda s: [s[0][:20, :20]] * 101, 2, "at most 100"),
        (lambda s: [s[0], s[1][1:]], 2, "383x250"),
        (lambda s: [image[:4] for image in s], 2, "too small"),
        (lambda s: [s[0], s[1] * np.nan], 2, "1.tif holds NaN"),
        (lambda s: [s[0] / 30, s[1]], 2, "differ in exposure"),
        (lambda s: [s[0], s[0]], 2, "never moved"),
        (lambda s: [0 * image for image in s], 2, "never moved"),
    ],
)
def test_a_bad_stack_gets_its_cause(cli, bands, saved, tmp_path, spoil, code, cause):
    outcome = cli("fuse", saved(spoil(bands.slices), ".tif", np.float32), "-o", tmp_path / "a.tif")
    assert (outcome.code, cause in outcome.err) == (code, True)
    assert not (tmp_path / "a.tif").exists()


@pytest.mark.parametrize("shape", [(16, 16), (17, 300), (300, 19)])
def test_the_smallest_stacks_fuse(cli, bands, saved, tmp_path, shape):
    sharp = np.random.default_rng(0).random((*shape, 3), np.float32)
    assert cli("fuse", saved([sharp, cv2.blur(sharp, (3, 3))]), "-o", tmp_path / "a.png").code == 0
    assert np.abs(images.read_image(tmp_path / "a.png") - sharp).mean() < 0.02


def test_fuse_never_overwrites_a_slice(cli, bands, saved):
    folder = saved(bands.slices)
    before = (folder / "1.png").read_bytes()
    assert cli("fuse", folder, "-o", folder / "1.png").code == 2
    assert (folder / "1.png").read_bytes() == before


def test_defocus_copes_with_holes_and_a_far_background_and_fuses_back(cli, bands, tmp_path):
    depth = np.array([1, 2, 1e11], np.float32)[bands.band]
    depth[50:60, 30:60], depth[100:110, 160:200] = 0, np.nan
    np.save(tmp_path / "depth.npy", depth)
    images.write_image(tmp_path / "sharp.png", images.quantize(srgb.encode(bands.sharp), np.uint8))
    command = (
        "defocus",
        tmp_path / "sharp.png",
        tmp_path / "depth.npy",
        "-o",
        tmp_path / "stack",
        "--slices",
    )
    assert cli(*command, 3).code == 0
    for index in range(3):
        path = tmp_path / "stack" / f"slice_{index:02d}.tif"
        assert images.read_stored(path).dtype == np.uint16
        error = np.abs(images.read_image(path) - bands.sharp)
        errors = [error[:, 128 * band + 10 : 128 * band + 118].mean() for band in range(3)]
        assert errors.pop(index) < 1e-4 < 0.01 < min(errors)
    assert cli("fuse", tmp_path / "stack", "-o", tmp_path / "fused.tif").code == 0
    assert bands.psnr(images.read_image(tmp_path / "fused.tif")) > 40
    assert "another stack" in cli(*command, 2).err


def test_a_blurred_foreground_spills_over_the_background_but_not_the_reverse():
    near = np.broadcast_to(np.arange(64) < 32, (32, 64))
    image = np.dstack([near] * 3).astype(np.float32)
    on_near, on_far = synthetic_stack(image, np.where(near, 1, 5).astype(np.float32), 2)
    assert np.allclose(on_near, image, atol=1e-5)
    assert on_far[16, 33, 0] > 0.1


@pytest.mark.parametrize(
    ("depth", "cause"),
    [
        (np.ones((251, 383)), "same everywhere"),
        (np.zeros((251, 383)), "no positive"),
        (np.ones((9, 9)), "9x9"),
    ],
)
def test_useless_depth_is_named(bands, depth, cause):
    with pytest.raises(InputError, match=cause):
        synthetic_stack(bands.sharp, depth)
