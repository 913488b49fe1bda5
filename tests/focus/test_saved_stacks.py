"""Stacks as cameras, aligners and microscopes leave them."""

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image as Pillow

from analysis import images
from analysis.errors import InputError
from analysis.focus.fusion import fuse, fuse_files
from analysis.images import srgb
from analysis.images.colour import made_profile


def eight_bit(image):
    return images.quantize(srgb.encode(image), np.uint8)


def test_a_folder_gives_every_slice_and_names_the_rest(cli, bands, tmp_path):
    folder = tmp_path / "stack"
    (folder / "rejected").mkdir(parents=True)
    for name, image in zip(("s0.png", "s1.BMP", "s2.webp"), bands.slices, strict=True):
        Pillow.fromarray(eight_bit(image)).save(folder / name, lossless=True)
    images.write_mask(folder / "mask.png", bands.band > 0)
    (folder / "s3.psd").touch()
    outcome = cli("fuse", folder, "-o", tmp_path / "a.png")
    assert all(words in outcome.err for words in ("Fused 3 slices", "mask.png", "s3.psd", "rejected/"))
    assert bands.psnr(images.read_image(tmp_path / "a.png")) > 40


@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}, {"imagej": True}], ids=str)
def test_the_pages_of_a_tiff_are_slices(cli, bands, tmp_path, options):
    pages = np.stack([eight_bit(image) for image in bands.slices])
    tifffile.imwrite(tmp_path / "z.tif", pages, photometric="rgb", **options)
    assert cli("fuse", tmp_path / "z.tif", "-o", tmp_path / "a.png").code == 0
    assert bands.psnr(images.read_image(tmp_path / "a.png")) > 40


@pytest.mark.parametrize("output", ["a.tif", "a.png", "a.jpg"])
def test_the_result_keeps_the_slices_profile(cli, bands, tmp_path, output):
    profile = made_profile(gamma=1.5)
    for index, image in enumerate(bands.slices):
        images.write_image(tmp_path / f"z/{index}.tif", images.quantize(image ** (1 / 1.5), "u2"), profile)
    assert cli("fuse", tmp_path / "z", "-o", tmp_path / output).code == 0
    assert Pillow.open(tmp_path / output).info["icc_profile"] == profile
    assert bands.psnr(images.read_image(tmp_path / output)) > 36
    assert bands.psnr(fuse_files([tmp_path / "z"]).linear_image()) > 40


def test_profiles_may_differ_only_in_name(bands, saved):
    folder = saved(bands.slices)
    images.write_image(folder / "1.png", eight_bit(bands.slices[1]), made_profile())
    assert bands.psnr(fuse_files([folder]).linear_image()) > 40
    images.write_image(folder / "1.png", eight_bit(bands.slices[1]), made_profile(gamma=1.8))
    with pytest.raises(InputError, match=r"profiles.*1\.png"):
        fuse_files([folder])


@pytest.mark.parametrize("align", ["--align", "--no-align"])
@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_transparent_margins_are_not_used(cli, bands, tmp_path, align, suffix):
    y, x = np.indices(bands.band.shape)
    for index, image in enumerate(bands.slices):
        visible = (x >= 7 * index) & (y >= 5)
        images.write_image(tmp_path / f"z/{index}{suffix}", eight_bit(image), visible=visible)
    assert cli("fuse", tmp_path / "z", "-o", tmp_path / f"a{suffix}", align).code == 0
    fused = images.read_picture(tmp_path / f"a{suffix}")
    assert np.array_equal(fused.visible, y >= 5)
    error = np.abs(fused.pixels.astype(int) - eight_bit(bands.sharp))[5:]
    assert max(error[:, :20].mean(), error[:8].mean()) < 1.5


def worst_step(pixels, rows):
    """The largest mean change from one row to the next, near the top."""
    return np.abs(np.diff(pixels[:rows].mean(axis=2), axis=0)).mean(axis=1).max()


def test_no_seam_shows_where_a_moved_slice_ends(bands):
    y, x = np.indices((251, 383, 1))[:2]
    subject = np.clip((y - 90) / 20, 0, 1)
    slices = []
    for image, drop, parallax in zip(bands.slices, (13, 0, 13), (1, 0, 1), strict=True):
        view = subject * image + (1 - subject) * (0.3 + 0.2 * np.cos(x / 40 + parallax))
        slices.append(np.float32(np.pad(view[drop:], ((0, drop), (0, 0), (0, 0)), "edge")))
    assert worst_step(255 * srgb.encode(fuse(slices).pixels), 50) < 1


def test_no_seam_shows_in_a_real_hand_held_stack(real_data):
    assert worst_step(fuse_files([real_data / "focal_stacks/damselfly"]).pixels, 40) < 2


def beads(depths, count=12):
    """Photon counts of small lights on a dim ground, and where the lights are."""
    rng = np.random.default_rng(0)
    places = rng.integers(15, 385, (len(depths), 2))
    slices = []
    for index in range(count):
        light = np.full((400, 400), 12.0)
        for (row, column), depth in zip(places, depths, strict=True):
            width = np.hypot(1.4, 1.5 * (index - depth))
            down, across = (np.exp(-0.5 * ((np.arange(400) - at) / width) ** 2) for at in (row, column))
            light += 400 / width**2 * np.outer(down, across)
        slices.append(rng.poisson(light).astype(np.uint16))
    return slices, tuple(places.T)


@pytest.mark.parametrize("linear", [False, True])
def test_a_few_bright_points_come_into_focus(tmp_path, linear):
    slices, places = beads(np.arange(12) % 10 + 1)
    tifffile.imwrite(tmp_path / "z.tif", np.stack(slices))
    fused = fuse_files([tmp_path / "z.tif"], linear=linear).pixels
    best = np.max([cv2.blur(image, (3, 3)) for image in slices], axis=0)
    assert np.min(cv2.blur(fused, (3, 3))[places] / best[places]) > 0.75


def test_bright_points_that_stay_in_focus_are_still_refused(tmp_path):
    rng, still = np.random.default_rng(1), cv2.blur(beads([0] * 12, 1)[0][0], (3, 3))
    slices = rng.poisson(still, (12, *still.shape)).astype(np.uint16)
    slices[3, 100, 100] = 150
    tifffile.imwrite(tmp_path / "z.tif", slices)
    with pytest.raises(InputError, match="never moved"):
        fuse_files([tmp_path / "z.tif"], linear=True)
