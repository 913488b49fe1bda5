"""TIFF, by tifffile. OpenCV scrambles planar files and multiplies 8-bit colour by alpha."""

import logging
from pathlib import Path

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from analysis.arrays import Array
from analysis.errors import InputError
from analysis.images.picture import Header, Page, Picture, not_rgb, split_alpha, unreadable

logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # failures are raised, by name, instead


def header(path: Path) -> Header:
    with tifffile.TiffFile(path) as tiff:
        pictures = _pictures(tiff, path)
        page = pictures[0][0]
        nbytes = len(pictures[0]) * page.samplesperpixel * -(-int(np.max(page.bitspersample)) // 8)
        return Header(page.imagewidth, page.imagelength, 2 * nbytes, len(pictures))


def decode(source: Page, mapped: bool) -> Picture:
    path = source.path
    with tifffile.TiffFile(path) as tiff:
        planes = _pictures(tiff, path)[source.index or 0]
        page, read = planes[0], [_samples(path, plane, mapped) for plane in planes]
        samples = read[0] if len(read) == 1 else np.dstack(read)
        codes, alpha = split_alpha(samples)
        if page.extrasamples[:1] == (EXTRASAMPLE.UNSPECIFIED,):
            alpha = None
        bits = page.bitspersample
        narrow = codes.dtype.kind == "u" and isinstance(bits, int) and bits < 8 * codes.itemsize
        largest = 2**bits - 1 if narrow else None
        decoded_to_rgb = (
            page.photometric == PHOTOMETRIC.YCBCR and page.compression == tifffile.COMPRESSION.JPEG
        )
        if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
            codes, largest = (page.colormap.T >> 8).astype(np.uint8)[codes.astype(np.intp)], None
        elif page.photometric not in (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB):
            if not decoded_to_rgb:
                raise not_rgb(path)
        elif codes.dtype == np.bool_:
            codes = codes.astype(np.uint8) * np.uint8(255)
        if page.photometric == PHOTOMETRIC.MINISWHITE and codes.dtype.kind == "u":
            codes = (largest or np.iinfo(codes.dtype).max) - codes
        if alpha is not None and page.extrasamples[:1] == (EXTRASAMPLE.ASSOCALPHA,):
            codes = _unmultiplied(codes, alpha, largest)
        picture = Picture(str(source), codes, alpha, page.iccprofile, largest)
        return picture.upright(int(page.tags.valueof("Orientation", 1)))


def _unmultiplied(codes: Array, alpha: Array, largest: int | None) -> Array:
    """Associated alpha has darkened each pixel by its opacity."""
    whole = codes.dtype.kind != "f"
    opaque = largest or (np.iinfo(codes.dtype).max if whole else 1)
    partly = (alpha > 0) & (alpha < opaque)
    if not partly.any():
        return codes
    codes = np.array(codes)
    restored = (codes[partly].T * (opaque / alpha[partly].astype(float))).T
    codes[partly] = np.rint(np.minimum(restored, opaque)) if whole else restored
    return codes


def _pictures(tiff: tifffile.TiffFile, path: Path) -> list[list[tifffile.TiffPage]]:
    """The pages of each picture: one, or one for each channel. Thumbnails are not pictures."""
    pages = [page.aspage() for page in tiff.pages]
    pages = [page for page in pages if not (page.is_reduced or page.is_mask)] or pages
    series = tiff.series[0]
    if series.axes == "CYX" and len(pages) == series.shape[0] == 3:
        return [pages]
    if series.size > sum(page.size for page in pages) or pages[0].imagedepth > 1:
        raise InputError(f"{path} holds several images in one page.", "Save each as a file of its own.")
    return [[page] for page in pages]


def _samples(path: Path, page: tifffile.TiffPage, mapped: bool) -> Array:
    if max(np.add(page.dataoffsets, page.databytecounts)) > page.parent.filehandle.size:
        raise unreadable(path)
    if np.dtype(page.dtype).kind == "c":
        raise not_rgb(path)
    if page.samplesperpixel > 4 and page.photometric != PHOTOMETRIC.RGB:
        raise InputError(f"{path} holds several images as channels.", "Save each as a file of its own.")
    if mapped and page.is_final and page.parent.byteorder == "<" and page.dtype != np.bool_:
        samples: Array = np.memmap(path, np.dtype(page.dtype), "r", page.dataoffsets[0], page.shape)
    else:
        samples = page.asarray()
    return np.moveaxis(samples, 0, 2) if page.axes == "SYX" else samples
