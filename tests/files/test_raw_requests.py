"""What a RAW file asks for is done, or said."""

import struct

import cv2
import numpy as np
import pytest
import tifffile

from analysis import images
from analysis.raw.mosaic import read_mosaic

SHAPE = (120, 160)
Y, X = np.indices(SHAPE)
CHANNEL = Y % 2 + X % 2
NEUTRAL = np.array([0.45, 1, 0.65])


def write(path, samples, *tags, **options):
    usual = [
        (33421, "H", 2, (2, 2)),
        (33422, "B", 4, (0, 1, 1, 2)),
        (33434, "2I", 1, (1, 8)),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50708, "s", 0, "Test camera"),
        (50717, "H", 1, 4000),
        (50728, "2I", 3, (45, 100, 1, 1, 65, 100)),
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    extra = [(*tag, True) for tag in (*usual, *tags)]
    tifffile.imwrite(
        path, np.uint16(np.rint(samples)), photometric=32803, extratags=extra, metadata=None, **options
    )
    return path


def opcodes(tag, *listed):
    data = len(listed).to_bytes(4) + b"".join(
        struct.pack(">4I", code, 0x01030000, 1, len(body)) + body for code, body in listed
    )
    return tag, 7, len(data), data


def shading_maps(slopes):
    """For each site, a gain that rises to the right, and half as fast downwards."""
    maps = []
    for site, slope in enumerate(slopes):
        area = struct.pack(">8I", site // 2, site % 2, *SHAPE, 0, 1, 2, 2)
        gains = 1 + slope * np.add.outer([0, 0.5], [0, 0.5, 1])
        maps.append((9, area + struct.pack(">2I4dI", 2, 3, 1, 0.5, 0, 0, 1) + gains.astype(">f4").tobytes()))
    return opcodes(51009, *maps)


def black_tags(kind):
    """The tags, and the black that they give each sample."""
    if kind == "rows":
        by_row = np.arange(SHAPE[0]) % 7 - 3
        fractions = np.column_stack([by_row, np.ones_like(by_row)]).ravel().tolist()
        return [(50714, "H", 1, 200), (50716, "2i", SHAPE[0], fractions)], 200 + by_row[:, None]
    tile = np.random.default_rng(0).integers(180, 220, kind)
    tags = [(50713, "H", 2, kind), (50714, "H", tile.size, tile.ravel().tolist())]
    return tags, tile[Y % kind[0], X % kind[1]]


@pytest.mark.parametrize("byteorder", "<>")
@pytest.mark.parametrize("kind", [(2, 2), (1, 2), (2, 4), (4, 4), (3, 1), "rows"], ids=str)
def test_black_is_zero_whatever_its_pattern(here, cli, kind, byteorder):
    tags, black = black_tags(kind)
    samples = np.where(X < 100, black, 4000)
    path = write(here / "a.dng", samples, *tags, byteorder=byteorder)
    assert cli("develop", path, "-o", "a.tif").code == 0
    assert np.abs(images.read_image(here / "a.tif")[:, :95]).max() < 1e-5
    assert (read_mosaic(path).samples[:, 100:] == 4000).all(), "what was saturated must stay so"


def test_a_black_pattern_starts_at_the_active_area(here):
    tags, black = black_tags((4, 4))
    samples = np.pad(black, ((3, 1), (5, 1)))
    path = write(here / "a.dng", samples, *tags, (50829, "H", 4, (3, 5, 3 + SHAPE[0], 5 + SHAPE[1])))
    assert np.abs(images.read_image(path)).max() < 1e-5


@pytest.mark.parametrize("orientation", [1, 6])
def test_a_gain_map_flattens_the_picture(here, cli, orientation):
    slopes = np.array([1.0, 0.5, 0.5, 0.3])
    gains = 1 + slopes[2 * (Y % 2) + X % 2] * ((X + 0.5) / SHAPE[1] + (Y + 0.5) / SHAPE[0] / 2)
    path = write(here / "a.dng", 2000 / gains, shading_maps(slopes), (274, "H", 1, orientation))
    assert (cli("develop", path, "-o", "a.tif").err, cli("develop", path, "-o", "a.png").code) == ("", 0)
    for image in (images.read_image(here / "a.tif"), images.read_image(path)):
        assert np.abs(image - 0.5).max() < 0.002


@pytest.mark.parametrize(("orientation", "shape"), [(1, (120, 240)), (6, (240, 120))])
@pytest.mark.parametrize("output", ["a.tif", "a.png"])
def test_oblong_pixels_are_made_square(here, cli, orientation, shape, output):
    path = write(here / "a.dng", 1000 + X, (50718, "2I", 2, (3, 2, 1, 1)), (274, "H", 1, orientation))
    assert cli("develop", path, "-o", output).code == 0
    assert images.read_stored(here / output).shape[:2] == shape


def test_what_is_not_done_is_said(here, cli):
    warp = opcodes(51022, (1, struct.pack(">I8d", 1, 1, 0.1, 0, 0, 0, 0, 0.5, 0.5)))
    crop = [(50719, "H", 2, (20, 0)), (50720, "H", 2, (120, 120))]
    for index in range(2):
        write(here / f"shot/W1W2/{index}.dng", 1000 + X + index, warp, shading_maps([1] * 4), *crop)
    said = cli("develop", "shot/W1W2", "-o", "a.tif").err
    assert ("lens distortion" in said, "crop to 120x120" in said, "gain map" in said) == (True, True, False)
    assert cli("init", "lab").code == 0
    said = cli("import", "lab", "a", "--pass", "gray", "shot").err
    assert (said.count("lens distortion"), said.count("gain map")) == (1, 1)


def test_a_damaged_gain_map_is_a_damaged_file(here, cli):
    outcome = cli("develop", write(here / "a.dng", 1000 + X, opcodes(51009, (9, bytes(30)))), "-o", "a.tif")
    assert (outcome.code, "a.dng is not a readable RAW" in outcome.err) == (1, True)


def gray_scene(level):
    return 4000 * np.minimum(level * NEUTRAL[CHANNEL], 1)


@pytest.mark.parametrize("ceiling", [4000, 3000])
@pytest.mark.parametrize("lamp", [1.3, 9], ids=["green clips", "all clip"])
def test_a_blown_highlight_is_white_in_the_preview(here, cli, lamp, ceiling):
    samples = np.minimum(gray_scene(np.where(np.hypot(X - 80, Y - 60) < 30, lamp, 0.1)), ceiling)
    assert cli("develop", write(here / "a.dng", samples), "-o", "a.png").code == 0
    assert images.read_stored(here / "a.png")[60, 80].min() >= 254


@pytest.mark.parametrize("method", ["default", "gray-retinex", "square-root", "constant-reflectance"])
def test_a_gray_scene_is_gray_in_the_preview_of_its_layers(here, cli, method):
    level = np.where(np.hypot(X - 80, Y - 60) < 15, 9, 0.2 + X / 400)
    assert (
        cli("decompose", write(here / "a.dng", gray_scene(level)), "-o", "out", "--method", method).code == 0
    )
    for panel in np.split(images.read_stored(here / "out/preview.jpg").astype(int), 3, axis=1):
        assert np.ptp(panel[10:30].mean(axis=(0, 1))) < 12
    assert np.ptp(images.read_stored(here / "out/preview.jpg")[60, 80]) < 6


def test_raw_slices_fused_to_a_picture_are_in_colour(here, cli):
    texture = np.kron(np.random.default_rng(0).uniform(0.2, 0.8, (30, 40)), np.ones((4, 4)))
    for index, level in enumerate((texture, cv2.blur(texture, (7, 7)))):
        write(here / f"z/{index}.dng", gray_scene(level))
    assert cli("fuse", "z", "-o", "a.jpg").code == 0
    assert np.ptp(images.read_stored(here / "a.jpg").mean(axis=(0, 1))) < 3
