"""Calibrations in a dataset's `setups/<id>/`. A new result moves the one before it into `earlier/`."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import TypeVar

from natsort import natsorted

from analysis import files
from analysis.calibration.records import (
    Calibration,
    CameraCalibration,
    ColorCalibration,
    NoiseCalibration,
    PolarizerCalibration,
)
from analysis.dataset import Dataset
from analysis.dataset.inventory import MEND
from analysis.errors import FileError

Kind = TypeVar("Kind", bound=Calibration)
NAMES: dict[type[Calibration], str] = {
    CameraCalibration: "cameras",
    ColorCalibration: "color",
    NoiseCalibration: "noise",
    PolarizerCalibration: "polarizer",
}


def save(dataset: Dataset, setup_id: str, result: Calibration) -> Path:
    """The caller holds the dataset's lock."""
    name, folder = NAMES[type(result)], dataset.setup_folder(setup_id)
    path = folder / f"{name}.json"
    inventory, kept = dataset.inventory, list(folder.glob(f"frames/{name}-*/[!.]*"))
    if path.exists():
        kept.append(_unused(folder / "earlier", name, ".damaged" if inventory.is_altered(path) else ".json"))
        files.write_bytes(kept[-1], files.read_bytes(path), durable=True)
    inventory.save(path, result)
    inventory.enter_new(path for path in kept if path.suffix != ".damaged")
    return path


def new_frames_folder(dataset: Dataset, setup_id: str, kind: type[Calibration]) -> Path:
    """Where to keep the frames of one guided calibration."""
    return _unused(dataset.setup_folder(setup_id) / "frames", NAMES[kind], "")


def load_cameras(dataset: Dataset, setup_id: str) -> CameraCalibration | None:
    """The newest calibration that can register this dataset's depth to its colour camera."""
    for found_in, result in _newest_first(dataset, setup_id, CameraCalibration):
        if not why_unused(dataset, setup_id, result):
            return result.model_copy(update={"needs_recheck": found_in != setup_id})
    return None


def load_color(dataset: Dataset, setup_id: str) -> ColorCalibration | None:
    """The newest colour matrix of this dataset's camera. Moving the focus does not age it."""
    results = (result for _, result in _newest_first(dataset, setup_id, ColorCalibration))
    return next((result for result in results if not why_unused(dataset, setup_id, result)), None)


def why_no_cameras(dataset: Dataset, setup_id: str) -> str:
    """What to tell the operator when `load_cameras` gives None."""
    for _, result in _newest_first(dataset, setup_id, CameraCalibration):
        return f"The stored camera calibration is not used: {why_unused(dataset, setup_id, result)}."
    return "The cameras are not calibrated."


def why_no_color(dataset: Dataset, setup_id: str) -> str:
    """What to tell the operator when `load_color` gives None."""
    for _, result in _newest_first(dataset, setup_id, ColorCalibration):
        return f"The stored colour calibration is not used: {why_unused(dataset, setup_id, result)}."
    return "The colours are not calibrated."


def later(dataset: Dataset, setup_id: str, kind: type[Kind]) -> Iterator[tuple[str, Kind]]:
    """Usable results of the setups that came after this one, nearest first. Only frames can show that one fits."""
    setups = [setup.id for setup in dataset.setups()]
    for found_in in setups[setups.index(setup_id) + 1 :]:
        for result in _stored(dataset, found_in, kind):
            if not why_unused(dataset, setup_id, result):
                yield found_in, result


def why_unused(dataset: Dataset, setup_id: str, result: Calibration) -> str | None:
    """Why this result is never applied to the setup's scenes; None if it is."""
    from analysis.calibration.identity import RENDERED, dataset_camera, depth_sizes

    if result.camera.model == RENDERED:
        return "it was measured on an sRGB picture, not on the camera's RAW values"
    own = dataset_camera(dataset, setup_id)
    # A colour matrix belongs to the sensor's filters, whatever the size of its frames.
    same_filters = (
        isinstance(result, ColorCalibration) and own and own.model and own.model == result.camera.model
    )
    if own and not same_filters and not own.matches(result.camera):
        return f"it was measured on another camera ({result.camera}) than the dataset's ({own})"
    if not isinstance(result, CameraCalibration):
        return None
    if result.infrared is None:
        return "it is of one camera alone, and registering depth takes both"
    size, own_sizes = f"{result.infrared.width}x{result.infrared.height}", depth_sizes(dataset, setup_id)
    if own_sizes and size not in own_sizes:
        return f"its second camera is {size}, and this setup's depth frames are {' or '.join(own_sizes)}"
    return None if result.registers_depth else "the size of the board's squares is unknown"


def _newest_first(dataset: Dataset, setup_id: str, kind: type[Kind]) -> Iterator[tuple[str, Kind]]:
    setup, visited = dataset.setup(setup_id), set()
    while setup.id not in visited:
        visited.add(setup.id)
        yield from ((setup.id, result) for result in _stored(dataset, setup.id, kind))
        setup = dataset.setup(setup.previous or setup.id)


def _stored(dataset: Dataset, setup_id: str, kind: type[Kind]) -> Iterator[Kind]:
    """Newest first. A damaged one is never applied."""
    name, folder = NAMES[kind], dataset.setup_folder(setup_id)
    earlier = natsorted(folder.glob(f"earlier/{name}-*.json"), key=str, reverse=True)
    for path in (*folder.glob(f"{name}.json"), *earlier):
        if dataset.inventory.is_altered(path):
            raise FileError(f"{path} no longer matches its checksum.", MEND)
        yield kind.load(path)


def _unused(folder: Path, name: str, suffix: str) -> Path:
    paths = (folder / f"{name}-{number:02d}{suffix}" for number in count(1))
    return next(path for path in paths if not path.exists())
