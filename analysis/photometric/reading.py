"""Image files as a stack."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from analysis import images, memory
from analysis.arrays import Mask
from analysis.errors import InputError
from analysis.images.folders import images_in, note_passed_over
from analysis.images.picture import Page, Picture
from analysis.photometric.stack import Photograph, Stack
from analysis.photometric.surface import RESULT_BYTES
from analysis.progress import Progress

MAX_IMAGES = 256
_NOT_PHOTOGRAPHS = re.compile(r"(^|[\W_])(mask|normals?)([\W_]|$)|^(spheres?|card)$", re.IGNORECASE)
_NEAR_TOP = 0.995


def list_photographs(sources: Sequence[Path], others: Sequence[Path]) -> list[Page]:
    """The masks that lie among the photographs, in a folder or under a wildcard, are left out."""
    taken = {path.resolve() for path in others}
    paths = []
    for source in sources:
        inside = [entry for entry in source.iterdir() if entry.resolve() in taken] if source.is_dir() else []
        paths += images_in(source, used_otherwise=inside) if source.is_dir() else [source]
    paths = [path for path in paths if path.resolve() not in taken]
    masks = [path for path in paths if _NOT_PHOTOGRAPHS.search(path.stem)]
    if len(masks) < len(paths) / 2:  # or they are photographs of a mask
        note_passed_over(masks, "named like a mask or a result")
        paths = [path for path in paths if path not in masks]
    pages = images.list_pages(paths)
    if len(pages) > MAX_IMAGES:
        raise InputError(f"There are {len(pages)} images, past the limit of {MAX_IMAGES}.")
    return pages


def read_stack(pages: Sequence[Page], *, linear: bool, progress: Progress) -> Stack:
    stack = Stack([])
    for index, page in enumerate(pages):
        progress("Reading", index, len(pages))
        stack = Stack([*stack.photographs, _photograph(page, linear)])
        if not index:
            needed = (6 * (len(pages) - 1) + RESULT_BYTES) * math.prod(stack.shape)
            memory.require(needed, f"Working on {len(pages)} images of this size")
    return stack


def _photograph(page: Page, linear: bool) -> Photograph:
    picture = images.read_picture(page, working_bytes=30)
    return Photograph.of(picture.image(linear=linear), _clipped(picture), str(page))


def _clipped(picture: Picture) -> Mask | None:
    """A sensor of fewer bits than its file stops just under a power of two, and a float file at 1."""
    codes = picture.codes
    level = codes if codes.ndim == 2 else np.maximum(np.maximum(codes[..., 0], codes[..., 1]), codes[..., 2])
    if picture.camera_colours:
        return np.asarray(level >= picture.camera_colours().saturation)
    top = float(level.max())
    if codes.dtype.kind == "f":
        return np.asarray(level == 1) if top == 1 else None
    ceiling = 2 ** max(int(top).bit_length(), 8) - 1
    full = ceiling == (picture.largest_code or np.iinfo(codes.dtype).max)
    heaped = np.count_nonzero(level == top) > 2
    return np.asarray(level >= _NEAR_TOP * ceiling) if full or heaped else None
