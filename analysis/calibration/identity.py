"""Which camera a file or a dataset comes from."""

import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import rawpy
import tifffile

from analysis.calibration.records import CameraIdentity
from analysis.dataset import Dataset, Take
from analysis.errors import FileError
from analysis.images import is_raw

RENDERED = "sRGB picture"
"""Stands as the model of a JPEG or PNG file, whose colours are no camera's own."""


def raw_header(path: Path) -> tuple[CameraIdentity, int]:
    """The camera of a RAW file and LibRaw's orientation code, without decoding the image."""
    try:
        with path.open("rb") as file, rawpy.imread(file) as raw:
            sizes = raw.sizes
    except (rawpy.LibRawError, OSError) as error:
        raise FileError(f"{path} is not a readable RAW file: it is missing, truncated or damaged.") from error
    return CameraIdentity(model=_model(path), width=sizes.width, height=sizes.height), sizes.flip


def dataset_camera(dataset: Dataset, setup_id: str) -> CameraIdentity | None:
    """The camera that shot this setup's frames, or failing that another setup's. None before the first frame."""
    takes = [
        take for scene in dataset.scenes() for take in scene.takes(scene.first_pass) + scene.takes("focus")
    ]
    candidates = chain(
        _frames_of(take for take in takes if take.plan.setup == setup_id),
        _calibration_frames(dataset, setup_id),
        _frames_of(takes),
        *(_calibration_frames(dataset, setup.id) for setup in reversed(dataset.setups())),
    )
    for path in candidates:
        with suppress(FileError):
            return raw_header(path)[0]
    return None


def depth_sizes(dataset: Dataset, setup_id: str) -> list[str]:
    """The sizes of this setup's depth frames, such as `848x480`. There are several if the camera was exchanged."""
    sizes = set()
    for take in (take for scene in dataset.scenes() for take in scene.takes(scene.first_pass)):
        if take.plan.setup == setup_id and (frame := take.depth_frame()):
            with (
                suppress(FileError, OSError, ValueError, LookupError, BadZipFile),
                np.load(frame.path) as stored,
            ):
                sizes.add("{1}x{0}".format(*stored["valid"].shape))
    return sorted(sizes)


def _calibration_frames(dataset: Dataset, setup_id: str) -> Iterator[Path]:
    return filter(is_raw, dataset.setup_folder(setup_id).glob("frames/*/*"))


def _frames_of(takes: Iterable[Take]) -> Iterator[Path]:
    for take in takes:
        for frame in (take.frame(step) for step in take.plan.steps if step.state):
            with suppress(FileError):
                yield frame.path


def _model(path: Path) -> str:
    with suppress(ValueError, LookupError, struct.error), tifffile.TiffFile(path) as tiff:
        tags = tiff.pages.first.tags
        return str(tags.valueof("Model") or tags.valueof("UniqueCameraModel") or "").strip()
    return ""  # not every RAW format is a TIFF
