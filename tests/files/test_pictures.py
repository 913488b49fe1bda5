"""One picture, saved in many ways, reads the same."""

import json
import struct

import cv2
import imagecodecs
import numpy as np
import OpenEXR
import pytest
import tifffile
from PIL import Image as Pillow
from PIL import ImageCms, PngImagePlugin

from analysis import images, notes
from analysis.errors import AnalysisError, FileError, InputError
from analysis.images import srgb
from analysis.images.colour import made_profile

P3 = (0.68, 0.32, 0.265, 0.69, 0.15, 0.06)
SRGB_TO_P3 = np.array([[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]])
SRGB_TO_ADOBE = np.array([[0.7152, 0.2848, 0], [0, 1, 0], [0, 0.0412, 0.9588]])
SAMPLES = {
    "display_p3.tif": 0.001,
    "linear.exr": 0.001,
    "linear_profile.tif": 0.001,
    "prophoto.tif": 0.001,
    "twelve_bit.tif": 0.001,
    "adobe_rgb.jpg": 0.012,
    "phone.heic": 0.07,
}
"""The mean error that each one's own rounding or compression leaves."""


def error(image, reference):
    return np.abs(image - reference).mean() / reference.mean()


def codes(values, bits):
    return np.rint(values * (2**bits - 1)).astype("u2" if bits > 8 else "u1")


def write_exr(path, channels, **header):
    channels = {name: np.ascontiguousarray(values) for name, values in channels.items()}
    OpenEXR.File(header, channels).write(str(path))


def write_png(path, pixels, **chunks):
    info = PngImagePlugin.PngInfo()
    for name, data in chunks.items():
        info.add(name.encode(), data)
    Pillow.fromarray(pixels).save(path, pnginfo=info)


def write_camera_jpeg(path, light):
    """A camera set to Adobe RGB says so only in its EXIF data."""
    exif = Pillow.Exif()
    exif[34665] = {40961: 0xFFFF, 40965: {1: "R03"}}
    encoded = codes((light @ SRGB_TO_ADOBE.T) ** (256 / 563), 8)
    Pillow.fromarray(encoded).save(path, exif=exif, quality=100, subsampling=0)


def p3(light, bits):
    return codes(srgb.encode(light @ SRGB_TO_P3.T), bits)


WRITERS = {
    "a.BMP": lambda path, light: Pillow.fromarray(codes(srgb.encode(light), 8)).save(path),
    "p3.webp": lambda path, light: Pillow.fromarray(p3(light, 8)).save(
        path, lossless=True, icc_profile=made_profile(P3)
    ),
    "p3.png": lambda path, light: images.write_image(path, p3(light, 16), made_profile(P3)),
    "cicp.png": lambda path, light: write_png(path, p3(light, 8), cICP=bytes([12, 13, 0, 1])),
    "gamma.png": lambda path, light: write_png(
        path, codes(light ** (1 / 1.5), 8), gAMA=struct.pack(">I", 66667)
    ),
    "usual_gamma.png": lambda path, light: write_png(
        path, codes(srgb.encode(light), 8), gAMA=struct.pack(">I", 45455)
    ),
    "_DSC1.JPG": write_camera_jpeg,
    "png_in_name_only.jpg": lambda path, light: path.write_bytes(
        images.encode(codes(srgb.encode(light), 16), ".png")
    ),
    "ten.ppm": lambda path, light: path.write_bytes(
        b"P6\n# scanner\n96 64\n1023\n" + codes(srgb.encode(light), 10).astype(">u2").tobytes()
    ),
    "ten.avif": lambda path, light: path.write_bytes(
        imagecodecs.avif_encode(p3(light, 10), 100, bitspersample=10, primaries=12, transfer=13, speed=10)
    ),
    "twelve.jp2": lambda path, light: path.write_bytes(
        imagecodecs.jpeg2k_encode(codes(srgb.encode(light), 12), bitspersample=12)
    ),
    "text.ppm": lambda path, light: path.write_text(
        "P3 96 64 1023 " + " ".join(map(str, codes(srgb.encode(light), 10).ravel())) + "\n"
    ),
    "premultiplied.tif": lambda path, light: tifffile.imwrite(
        path, codes(0.6 * np.dstack([srgb.encode(light), np.ones((64, 96))]), 16), extrasamples=["assocalpha"]
    ),
    "a.pfm": lambda path, light: cv2.imwrite(path, light[..., ::-1]),
    "a.hdr": lambda path, light: cv2.imwrite(path, light[..., ::-1]),
    "half.exr": lambda path, light: write_exr(path, {"RGB": light.astype("f2")}),
    "layer.exr": lambda path, light: write_exr(
        path, {f"view.{c}": light[..., k] for k, c in enumerate("RGB")}
    ),
    "p3.exr": lambda path, light: write_exr(
        path, {"RGB": np.float32(light @ SRGB_TO_P3.T)}, chromaticities=(*P3, 0.3127, 0.329)
    ),
    "encoded_float.tif": lambda path, light: images.write_image(path, srgb.encode(light), made_profile()),
    "linear_p3.tif": lambda path, light: images.write_image(
        path, codes(light @ SRGB_TO_P3.T, 16), made_profile(P3, gamma=1.0)
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_way_of_saving_gives_the_same_light(here, photo, name):
    light = srgb.decode(photo / 255)
    WRITERS[name](here / name, light)
    assert images.list_images([here]) == [here / name]
    assert error(images.read_image(here / name), light) < (0.013 if name.endswith("JPG") else 0.009)


@pytest.mark.parametrize("name", WRITERS)
def test_damage_of_any_format_is_an_expected_failure(here, photo, name):
    WRITERS[name](here / name, srgb.decode(photo / 255))
    data, rng = (here / name).read_bytes(), np.random.default_rng(0)
    for kept in (3, 20, len(data) // 2):
        (here / name).write_bytes(data[:kept])
        with pytest.raises(FileError, match=name):
            images.read_image(here / name)
    for place in rng.integers(0, min(len(data), 400), 12):
        (here / name).write_bytes(data[:place] + bytes([data[place] ^ 0x55]) + data[place + 1 :])
        try:
            assert images.read_image(here / name).shape[2] == 3
        except AnalysisError as failure:
            assert name in str(failure)


@pytest.mark.parametrize("name", SAMPLES)
def test_the_real_samples_hold_the_reference_picture(saved_images, cli, here, name):
    image, reference = (images.read_image(saved_images / each) for each in (name, "reference.png"))
    assert error(image, reference) < SAMPLES[name]
    assert image.mean(axis=(0, 1)) == pytest.approx(
        reference.mean(axis=(0, 1)), rel=SAMPLES[name] / 3 + 0.001
    )
    assert cli("decompose", saved_images / name, "-o", "out", "--method", "constant-shading").code == 0
    assert error(images.read_image(here / "out/reflectance.tif"), reference) < SAMPLES[name]


@pytest.mark.parametrize("name", ["prophoto.tif", "linear_profile.tif", "twelve_bit.tif"])
def test_score_compares_pictures_and_not_their_encodings(saved_images, cli, name):
    for other in ("reference.png", *(["linear.exr"] * (name != "twelve_bit.tif"))):
        outcome = cli("score", saved_images / other, saved_images / name, "--metric", "si-mse", "--json")
        assert json.loads(outcome.out)["value"] < 1e-6


def test_the_pages_of_a_real_tiff_are_all_read_or_refused(saved_images, cli, here):
    path, reference = saved_images / "three_pages.tif", images.read_image(saved_images / "reference.png")
    pages = [images.read_stored(page) for page in images.list_pages([path])]
    assert np.array_equal(pages, [page.asarray() for page in tifffile.TiffFile(path).pages])
    assert (len(pages), error(images.to_linear(pages[0]), reference)) == (3, 0)
    for command in (("decompose", path, "-o", "out"), ("score", path, path, "--metric", "si-mse")):
        outcome = cli(*command)
        assert (outcome.code, "several images" in outcome.err) == (2, True)
    assert cli("decompose", path, "-o", "out", "--method", "weiss").code == 0


@pytest.mark.parametrize("bits", [2, 4, 10, 12, 14])
@pytest.mark.parametrize("photometric", [0, 1], ids=["white is 0", "black is 0"])
def test_a_tiff_of_any_bit_depth_spans_black_to_white(here, bits, photometric):
    values = np.linspace(0, 2**bits - 1, 8).round().astype(int)
    packed = int("".join(f"{value:0{bits}b}" for value in values), 2).to_bytes(bits)
    tags = {256: 8, 257: 1, 258: bits, 262: photometric, 273: 98, 278: 1, 279: bits}
    entries = b"".join(struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags.items())
    (here / "a.tif").write_bytes(b"II*\0\x08\0\0\0\x07\0" + entries + bytes(4) + packed)
    expected = values / (2**bits - 1)
    seen = images.read_image(here / "a.tif", linear=True)[0, :, 0]
    assert seen == pytest.approx(expected if photometric else 1 - expected, abs=1e-4)


def test_an_srgb_profile_changes_nothing_and_linear_ignores_any(here, photo):
    usual = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    for name, profile in (("plain.png", None), ("srgb.png", usual), ("p3.png", made_profile(P3))):
        images.write_image(here / name, photo, profile)
    assert np.array_equal(images.read_image(here / "srgb.png"), images.read_image(here / "plain.png"))
    assert np.allclose(images.read_image(here / "p3.png", linear=True), photo / 255)


@pytest.mark.parametrize("suffix", [".webp", ".avif"])
def test_newer_formats_are_turned_upright(here, photo, suffix):
    exif = Pillow.Exif()
    exif[274] = 6
    Pillow.fromarray(np.rot90(photo)).save(here / f"a{suffix}", exif=exif, quality=95)
    assert error(images.read_image(here / f"a{suffix}"), images.to_linear(photo)) < 0.05


def test_a_gray_profile_gives_its_own_curve(here, photo):
    images.write_image(here / "a.tif", photo[..., 0], imagecodecs.cms_profile("gray", gamma=1.8))
    assert error(images.read_image(here / "a.tif"), (photo[..., :1] / 255) ** 1.8) < 0.003


def test_what_has_no_one_reading_is_refused_by_name(here, photo):
    images.write_image(here / "profile.tif", photo, b"not a profile" * 20)
    Pillow.fromarray(photo).convert("CMYK").save(here / "print.jpg")
    write_png(here / "hdr.png", photo, cICP=bytes([9, 16, 0, 1]))
    write_exr(here / "passes.exr", dict.fromkeys(("mist", "ao"), np.float32(photo[..., 0])))
    Pillow.fromarray(photo).save(here / "film.webp", save_all=True, append_images=[Pillow.fromarray(~photo)])
    causes = {"profile.tif": "profile", "print.jpg": "CMYK", "hdr.png": "HDR", "passes.exr": "ao, mist"}
    for name, cause in (causes | {"film.webp": "several images"}).items():
        with pytest.raises(AnalysisError, match=f"(?=.*{name}).*{cause}"):
            images.read_image(here / name)


def test_a_thumbnail_is_no_page_and_channels_may_be_pages(here, photo):
    with tifffile.TiffWriter(here / "scan.tif") as tiff:
        tiff.write(photo[::4, ::4], subfiletype=1)
        tiff.write(photo)
    tifffile.imwrite(here / "fiji.tif", photo.transpose(2, 0, 1), imagej=True, metadata={"axes": "CYX"})
    for name in ("scan.tif", "fiji.tif"):
        assert np.array_equal(images.read_stored(here / name), photo)


def test_an_exr_is_read_in_its_frame_and_its_other_channels_are_named(here):
    window = {"dataWindow": ((2, 1), (4, 2)), "displayWindow": ((0, 0), (5, 3))}
    write_exr(here / "a.exr", dict.fromkeys("RGBZ", np.ones((2, 3), "f4")), **window)
    with pytest.warns(notes.Note, match="not Z"):
        image = images.read_image(here / "a.exr")
    assert np.array_equal(image[..., 0], np.pad(np.ones((2, 3)), ((1, 1), (2, 1))))


def test_what_lies_under_a_cut_outs_transparency_does_not_count(here, cli, photo):
    inside = np.indices((64, 96))[1] < 60
    for name, hidden in (("a", 0), ("b", 255)):
        rgba = np.dstack([np.where(inside[..., None], photo, hidden), 255 * inside]).astype("u1")
        Pillow.fromarray(rgba).save(f"{name}.png")
        assert cli("decompose", f"{name}.png", "-o", name).code == 0
    first, second = (images.read_image(here / name / "shading.tif")[inside] for name in "ab")
    assert np.allclose(first, second, rtol=1e-3)
    assert float(cli("score", "a.png", "b.png", "--metric", "si-mse").out) == 0


def test_a_folder_without_images_says_what_it_holds(here):
    (here / "scan.psd").touch()
    with pytest.raises(InputError, match=r"no images, only scan\.psd"):
        images.list_images([here])
