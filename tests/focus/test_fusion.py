import tracemalloc

import cv2
import numpy as np
import pytest

from analysis import images
from analysis.errors import InputError
from analysis.focus import align
from analysis.focus.fusion import fuse, fuse_files


def moved(image, scale=1.0, degrees=0.0, shift=(0, 0)):
    motion = cv2.getRotationMatrix2D((image.shape[1] / 2, len(image) / 2), degrees, scale)
    motion[:, 2] += shift
    warped = cv2.warpAffine(image, motion, image.shape[1::-1], None, cv2.INTER_LANCZOS4, cv2.BORDER_REFLECT)
    return warped, np.vstack([motion, [0, 0, 1]])


def noisy(image, sigma, seed):
    return image + sigma * np.random.default_rng(seed).standard_normal(image.shape, np.float32)


def test_each_band_comes_from_its_sharp_slice(bands):
    fusion = fuse(bands.slices)
    assert bands.psnr(fusion.linear_image()) > 42 > 35 > max(map(bands.psnr, bands.slices))
    assert np.mean(fusion.labels() == bands.band) > 0.97
    assert np.abs(fusion.relative_depth() - bands.band).mean() < 0.05
    assert fusion.probabilities.min() > 0
    assert np.allclose(fusion.probabilities.sum(axis=2), 1, atol=1e-5)
    assert (fusion.motions == np.eye(3)).all(), "a still stack must not be resampled"


def test_exposure_does_not_change_the_choice(bands):
    dim = fuse([image / 500 for image in bands.slices])
    assert np.allclose(dim.probabilities, fuse(bands.slices).probabilities, atol=0.02)


@pytest.mark.parametrize("step", [(0.015, 0, 0), (0.01, 0.7, 9)], ids=["breathing", "hand-held"])
def test_moved_slices_land_in_the_middle_frame(bands, step):
    slices, motions = zip(
        *(
            moved(image, 1 + k * step[0], k * step[1], k * step[2])
            for k, image in enumerate(bands.slices, -1)
        ),
        strict=True,
    )
    fusion = fuse(slices)
    for found, motion in zip(fusion.motions, motions, strict=True):
        assert align.largest_shift_px(np.linalg.inv(motion) @ found, bands.sharp.shape) < 0.7
    assert bands.psnr(fusion.linear_image()) > 34 > bands.psnr(fuse(slices, align=False).linear_image())


def test_a_small_object_in_a_noisy_black_tent_is_aligned(bands):
    tent = np.zeros((700, 1000), np.float32)
    tent[350:601, 500:883] = bands.sharp[..., 1]
    other, motion = moved(tent, 1.02)
    lumas = [np.sqrt(np.abs(noisy(image, 0.005, seed))) for seed, image in enumerate((tent, other))]
    assert align.largest_shift_px(np.linalg.inv(motion) @ align.estimate_motion(*lumas), tent.shape) < 1


def test_a_flickering_lamp_leaves_no_seam(bands):
    fusion = fuse([gain * image for gain, image in zip((0.85, 1, 1.1), bands.slices, strict=True)])
    assert bands.psnr(fusion.linear_image()) > 40


def test_blur_from_bright_bars_does_not_blotch_the_dark_between_them():
    sharp = np.tile(np.where(np.arange(320) % 80 < 30, 0.9, 0.01).astype(np.float32)[:, None], (120, 1, 3))
    discs = [cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side)) for side in (1, 21, 41)]
    slices = [
        noisy(cv2.filter2D(sharp, -1, disc / disc.sum()), 0.001, seed) for seed, disc in enumerate(discs)
    ]
    assert np.abs(fuse(slices).linear_image() - sharp).max() < 0.02


@pytest.mark.parametrize(("count", "sigma"), [(2, 0), (3, 0.002), (30, 0.03)])
def test_a_focus_that_never_moved_is_named(bands, count, sigma):
    with pytest.raises(InputError, match="never moved"):
        fuse([noisy(bands.slices[0], sigma, seed) for seed in range(count)])


def test_a_stray_photograph_is_named(bands):
    stray = np.ascontiguousarray(bands.sharp[::-1, ::-1] ** 2)
    with pytest.raises(InputError, match="slice 2 and slice 3 do not show the same view"):
        fuse([*bands.slices, stray])


def test_memory_does_not_grow_by_an_image_per_slice(bands, saved):
    paths = sorted(saved(bands.slices, ".png", np.uint16).iterdir())

    def peak_bytes(count):
        tracemalloc.start()
        fuse_files((paths * count)[:count], align=False)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    peak_bytes(2)  # loads whatever is imported on first use
    assert (peak_bytes(100) - peak_bytes(10)) / 90 < 0.4 * images.read_stored(paths[0]).nbytes


def test_a_real_stack_is_close_to_its_published_fusion(real_data):
    folder = real_data / "focal_stacks" / "lytro_48"
    slices, published = sorted(folder.glob("slice_*")), images.read_stored(folder / "all_in_focus.png")
    best_slice = max(cv2.PSNR(images.read_stored(path), published) for path in slices)
    assert cv2.PSNR(fuse_files(slices).pixels, published) > best_slice + 2


def test_the_dark_bars_of_a_real_barcode_stay_dark(real_data):
    slices = sorted((real_data / "focal_stacks" / "pcb").glob("slice_*"))
    bar = cv2.GaussianBlur(fuse_files(slices).pixels[20:400, 1150:1190].mean(axis=2), (0, 0), 3)
    assert np.percentile(bar, 98) < 40, "with blotches it is near 70"


def test_the_closest_real_pair_is_not_taken_for_a_focus_that_never_moved(real_data):
    pair = sorted((real_data / "focal_stacks" / "balls").glob("slice_*"))[3:5]
    assert set(np.unique(fuse_files(pair).labels())) == {0, 1}


def test_a_bright_near_object_leaves_little_glow(bands, monkeypatch):
    def blurred(image):
        return cv2.GaussianBlur(image, (0, 0), 7)

    wall, cover = 0.1 * bands.sharp, np.zeros_like(bands.sharp)
    cover[60:190, 170:210] = 1
    thing = cover * np.float32([1, 0.7, 0.1]) * noisy(np.float32(0.7) + 0 * cover, 0.1, 0)
    near, far = thing + (1 - cover) * blurred(wall), blurred(thing) + (1 - blurred(cover)) * wall
    slices, beside = [near, blurred(far), far], np.s_[70:180, 212:230]

    def glow():
        return np.abs(fuse(slices, align=False).linear_image() - wall)[beside].mean()

    corrected = glow()
    monkeypatch.setattr("analysis.focus.glow.MAX_SPILL", 0)
    assert corrected < 0.8 * glow()


def test_one_wild_float_value_spoils_nothing_else(bands):
    slices = [image.copy() for image in bands.slices]
    slices[1][3, 3] = 1e30
    assert bands.psnr(fuse(slices).linear_image()) > 40
