import cv2
import numpy as np
import OpenEXR
import pytest
from PIL import Image as Pillow

from analysis import images
from analysis.benchmark.entrants import from_folder
from analysis.decompose.method import Inputs
from analysis.errors import InputError
from analysis.focus.defocus import inverse_depth
from analysis.images import folders
from analysis.images.holes import measured
from benchmarks.simulated import capture

Y, X = np.indices((64, 96))
DISC = np.hypot(X - 45.3, Y - 30.6) < 22
WHITE = np.uint8(255) * DISC


def covering(fineness):
    y, x = (np.indices((64 * fineness, 96 * fineness)) + 0.5) / fineness - 0.5
    inside = np.hypot(x - 45.3, y - 30.6) < 22
    return np.rint(255 * inside.reshape(64, fineness, 96, fineness).mean(axis=(1, 3))).astype("u1")


MASKS = {
    "ones.png": DISC.astype("u1"),
    "red.png": np.dstack([WHITE // 2, 0 * WHITE, 0 * WHITE]),
    "labels.png": np.uint8(DISC * np.where(X < 45, 1, 200)),
    "many_labels.png": np.uint8(DISC * (1 + X // 4 % 12 + 12 * (Y > 30))),
    "labels_and_void.png": np.uint8(DISC * np.where(X < 30, 255, X // 12 + 6 * (Y // 21))),
    "antialiased.png": covering(8),
    "coarsely_antialiased.png": covering(2),
    "feathered.png": cv2.GaussianBlur(WHITE, (0, 0), 3),
    "lossy.jpg": WHITE,
    "lossy.webp": WHITE,
    "video_range.png": np.uint8(16 + 219.0 / 255 * covering(8)),
    "soft.tif": np.float32(covering(8) / 255),
    "white_in_alpha.png": np.dstack([255 + 0 * WHITE] * 3 + [WHITE]),
    "black_in_alpha.png": np.dstack([0 * WHITE] * 3 + [covering(8)]),
    "gray_and_alpha.tif": np.dstack([0 * WHITE, WHITE]),
    "opaque_alpha.png": np.dstack([WHITE] * 3 + [255 + 0 * WHITE]),
    "transparent_margin.png": np.dstack([WHITE] * 3 + [np.uint8(255) * (X > 5)]),
    "picture_on_black.png": np.uint8(DISC * (30 + 2 * X)),
}


@pytest.mark.parametrize("name", MASKS)
def test_every_way_of_drawing_a_mask_marks_the_same_disc(here, name):
    Pillow.fromarray(MASKS[name]).save(name)
    wrong = images.read_mask(here / name) != DISC
    soft = any(word in name for word in ("alias", "feather", "video", "soft", "black_in"))
    assert wrong.sum() <= soft * 0.025 * DISC.sum()


@pytest.mark.parametrize("name", ["antialiased.png", "cutout.png", "in_alpha.png", "jpeg.jpg"])
def test_the_real_masks_cover_a_sixth(saved_images, name):
    assert images.read_mask(saved_images / f"mask_{name}").mean() == pytest.approx(0.162, abs=0.003)


def test_ones_own_mask_is_found_in_any_case_and_refused_when_empty(tiny, cli, tmp_path):
    capture(tiny, "a", ("gray", "color"))
    folder = tiny.folder / "scenes/a"
    shape = images.read_stored(next(folder.glob("gray/*/OB/*.dng"))).shape[:2]
    drawn = np.zeros((*shape, 4), "u1")
    Pillow.fromarray(drawn).save(folder / "objects.PNG")
    outcome = cli("truth", tiny.folder)
    assert (outcome.code, "objects.PNG is empty" in outcome.err) == (2, True)
    drawn[20:50, 30:70, 3] = 255
    Pillow.fromarray(drawn).save(folder / "objects.PNG")
    assert (cli("truth", tiny.folder).code, cli("export", tiny.folder, tmp_path / "out").code) == (0, 0)
    assert np.array_equal(images.read_mask(tmp_path / "out/a/objects.png"), drawn[..., 3] > 0)


def test_results_are_found_in_any_format_and_case(here, photo):
    (here / "case").mkdir()
    for name in ("Albedo.PNG", "shading.jpeg"):
        Pillow.fromarray(photo).save(here / "case" / name, quality=100)
    light = images.to_linear(photo)
    result = from_folder("mine", here).run("case", Inputs(light))
    assert np.array_equal(result.reflectance, light)
    assert np.abs(result.shading - light).mean() < 0.01
    (here / "case/albedo.png").touch()
    with pytest.raises(InputError, match=r"Albedo\.PNG, albedo\.png"):
        folders.picture_named(here / "case", "albedo")


HOLED = {
    "zero.png": (np.uint16, 0),
    "largest.png": (np.uint16, 65535),
    "largest.pgm": (np.uint16, 65535),
    "converted.tif": (np.float32, 65535),
    "largest.npy": (np.uint32, 2**32 - 1),
    "minus_one.npy": (np.int16, -1),
    "nan.exr": (np.float32, np.nan),
    "minus_infinity.pfm": (np.float32, -np.inf),
}


@pytest.mark.parametrize("name", HOLED)
def test_every_mark_of_a_hole_is_a_hole_to_every_command(here, cli, photo, name):
    dtype, mark = HOLED[name]
    depth = (2000 + 2 * X).astype(dtype)
    depth[DISC] = mark
    if name.endswith("npy"):
        np.save(name, depth)
    elif name.endswith("exr"):
        OpenEXR.File({}, {"Z": depth}).write(name)
    else:
        cv2.imwrite(name, depth)
    read = images.read_depth(here / name)
    assert np.array_equal(measured(read), ~DISC)
    assert np.abs(1 / inverse_depth(read) - 2100).max() <= 101
    images.write_image(here / "guide.png", photo)
    assert cli("upsample", name, "--guide", "guide.png", "-o", "dense.tif").code == 0
    assert np.abs(images.read_depth(here / "dense.tif") - 2100).max() <= 101


def test_a_relief_keeps_its_negative_values_and_8_bits_their_largest(here):
    assert measured(np.float32(X - 40.5)).all()
    images.write_image(here / "a.png", np.uint8(160 + X))
    assert np.array_equal(images.read_depth(here / "a.png"), 160 + X)
