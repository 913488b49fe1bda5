import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image as Pillow
from PIL import ImageOps

from analysis import images, notes
from analysis.errors import FileError, InputError
from analysis.images import srgb

RGB = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (40, 60, 3), dtype=np.uint8), (0, 0), 1)
ALPHA = np.full((40, 60), 128, np.uint8)
TIFF_LAYOUTS = {
    "plain": (lambda x: x, {}),
    "big-endian": (lambda x: x, {"byteorder": ">"}),
    "lzw": (lambda x: x, {"compression": "lzw"}),
    "tiled": (lambda x: x, {"tile": (16, 16)}),
    "planar": (lambda x: x.transpose(2, 0, 1), {"planarconfig": "separate"}),
    "alpha": (lambda x: np.dstack([x, ALPHA.astype(x.dtype)]), {"extrasamples": ["unassalpha"]}),
}


@pytest.mark.parametrize("mapped", [False, True])
@pytest.mark.parametrize("dtype", ["u1", "u2", "f2", "f4"])
@pytest.mark.parametrize("layout", TIFF_LAYOUTS)
def test_every_tiff_layout_gives_the_same_values(tmp_path, layout, dtype, mapped):
    arrange, options = TIFF_LAYOUTS[layout]
    tifffile.imwrite(tmp_path / "a.tif", arrange(RGB.astype(dtype)), photometric="rgb", **options)
    stored = images.read_stored(tmp_path / "a.tif", mapped=mapped)
    assert stored.dtype == dtype
    assert np.array_equal(stored, RGB)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize(
    ("picture", "mode"),
    [
        (Pillow.fromarray(RGB).quantize(64), "RGB"),
        (Pillow.fromarray(np.dstack([RGB, ALPHA])), "RGB"),
        (Pillow.fromarray(np.dstack([RGB[..., 0], ALPHA])), "L"),
        (Pillow.fromarray(RGB[..., 0] > 128), "L"),
    ],
    ids=["palette", "alpha", "gray-alpha", "one-bit"],
)
def test_palettes_and_alpha_read_as_in_pillow(tmp_path, picture, mode, suffix):
    picture.save(tmp_path / f"a{suffix}")
    assert np.array_equal(images.read_stored(tmp_path / f"a{suffix}"), picture.convert(mode))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_undone(tmp_path, suffix, orientation):
    picture = Pillow.fromarray(RGB)
    picture.getexif()[274] = orientation
    picture.save(
        tmp_path / f"a{suffix}",
        exif=picture.getexif(),
        **{".jpg": {"subsampling": 0, "quality": 100}}.get(suffix, {}),
    )
    upright = np.asarray(ImageOps.exif_transpose(picture))
    assert np.abs(images.read_stored(tmp_path / f"a{suffix}").astype(int) - upright).mean() < 2


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
@pytest.mark.parametrize("kept", [0, 0.002, 0.01, 0.6, 0.95])
def test_a_truncated_file_is_refused_by_name(tmp_path, suffix, kept):
    path = tmp_path / f"cut{suffix}"
    images.write_image(path, RGB)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(FileError, match=r"cut.*truncated"):
        images.read_stored(path, mapped=True)


def test_tiffs_that_are_not_one_rgb_picture_are_refused(tmp_path):
    Pillow.fromarray(RGB).convert("CMYK").save(tmp_path / "print.tif")
    tifffile.imwrite(tmp_path / "pages.tif", np.stack([RGB, RGB]), photometric="rgb")
    for name, cause in (("print.tif", "CMYK"), ("pages.tif", "several images")):
        with pytest.raises(InputError, match=cause):
            images.read_stored(tmp_path / name)


def test_a_huge_image_is_refused_from_its_header(tmp_path):
    header = b"IHDR" + struct.pack(">IIBBBBB", 30000, 30000, 8, 2, 0, 0, 0)
    start = b"\x89PNG\r\n\x1a\n\0\0\0\r" + header + zlib.crc32(header).to_bytes(4)
    (tmp_path / "a.png").write_bytes(start + b"\0\0\0\0IDAT")
    with pytest.raises(InputError, match="limit"):
        images.read_stored(tmp_path / "a.png")


def test_integers_are_srgb_and_floats_are_linear(tmp_path):
    gray = RGB[..., 0]
    expected = np.dstack([srgb.decode(gray / 255)] * 3)
    for name, pixels in (("8.png", gray), ("16.png", gray.astype("u2") * 257), ("float.tif", expected)):
        images.write_image(tmp_path / name, pixels)
        assert np.allclose(images.read_image(tmp_path / name), expected, atol=1e-6)
    assert np.allclose(images.read_image(tmp_path / "16.png", linear=True)[..., 1], gray / 255)


def test_nan_is_refused_in_an_image_and_kept_in_depth(tmp_path):
    images.write_image(tmp_path / "a.tif", np.array([[1, np.nan], [2, 3]], np.float32))
    with pytest.raises(InputError, match="NaN"):
        images.read_image(tmp_path / "a.tif")
    assert np.isnan(images.read_depth(tmp_path / "a.tif")[0, 1])


def test_a_folder_is_listed_in_natural_order_without_jpeg_twins(tmp_path):
    for name in ("s10.NEF", "s2.nef", "s2.jpg", "notes.txt", "._s1.nef"):
        (tmp_path / name).touch()
    told = []
    with notes.reported(told.append):
        assert [path.name for path in images.list_images([tmp_path])] == ["s2.nef", "s10.NEF"]
    assert all(name in " ".join(told) for name in ("s2.jpg", "notes.txt", "._s1.nef"))


def test_a_jpeg_that_lost_data_is_refused_but_padding_is_not(tmp_path):
    path, data = tmp_path / "photo.jpg", images.encode(np.tile(RGB, (4, 4, 1)), ".jpg")
    path.write_bytes(data[:20] + bytes(30) + data[20:-2] + bytes(2) + data[-2:])
    assert images.read_stored(path).shape == (160, 240, 3)
    path.write_bytes(data[: len(data) // 2] + data[len(data) // 2 + 500 :])
    with pytest.raises(FileError, match="damaged"):
        images.read_stored(path)
