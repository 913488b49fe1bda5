"""Which calibration serves a scene. One that was made in a later setup does where the frames show that it fits."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from analysis.cache import Entry, recipes
from analysis.calibration import store
from analysis.calibration.records import CameraCalibration, ColorCalibration
from analysis.dataset import Burst, Dataset, Scene, Take
from analysis.dataset.records import Record, fingerprint
from analysis.errors import FileError, InputError
from analysis.remedies import Task, Text

if TYPE_CHECKING:
    from analysis.arrays import Array, Image

MAX_MISFIT_SAMPLES = 1.0
"""Dense depth moves an edge by about this much anyway, to where the image has it."""
MAX_WHITE_CHANGE = 1.1
"""Of a channel against green. The gray paint itself is up to 6% from neutral."""
_COLUMNS = 800
_Offer = tuple[CameraCalibration | None, list[tuple[str, CameraCalibration]]]
"""What a setup has or inherits, and the later setups' calibrations."""


class _Misfit(Record):
    samples: float | None


def cameras_for(scene: Scene) -> CameraCalibration:
    """The calibration of its depth's own setup, else a later one that fits, else an inherited one. Raises if none."""
    return _cameras_for(scene, lambda setup: _offer(scene.dataset, setup))


def scenes_without_cameras(dataset: Dataset, scenes: Iterable[Scene]) -> Iterator[tuple[Scene, InputError]]:
    """Those whose measured depth no calibration serves, each with the reason that `cameras_for` gives."""
    offer = cache(lambda setup: _offer(dataset, setup))
    for scene in filter(Scene.depth_take, scenes):
        try:
            _cameras_for(scene, offer)
        except InputError as error:
            yield scene, error


def color_for(scene: Scene) -> ColorCalibration:
    """That of its setup or an earlier one, else a later one whose white is that of the gray pass. Raises if none."""
    dataset, setup = scene.dataset, scene.setup_of(scene.first_pass) or scene.dataset.current_setup().id
    if own := store.load_color(dataset, setup):
        return own
    cause = store.why_no_color(dataset, setup)
    for found_in, result in store.later(dataset, setup, ColorCalibration):
        if _has_the_white_of(scene, result):
            return result
        cause = (
            f"The colours were calibrated in {found_in}, and no white light in {scene.name} matches that one."
        )
    raise InputError(cause, Text("Under the scene's own lamps, use ", Task.CALIBRATE_COLOR, "."))


def _offer(dataset: Dataset, setup: str) -> _Offer:
    own = store.load_cameras(dataset, setup)
    return own, [] if own and not own.needs_recheck else list(store.later(dataset, setup, CameraCalibration))


def _cameras_for(scene: Scene, offer: Callable[[str], _Offer]) -> CameraCalibration:
    take = scene.depth_take()
    if take is None:
        raise InputError(f"No depth was taken of {scene.name}.")
    own, later = offer(take.plan.setup)
    for _, result in later:
        misfit = _misfit(scene, take, result)
        if misfit is not None and misfit <= MAX_MISFIT_SAMPLES:
            return result
    if own:
        return own
    if not later:
        raise InputError(
            store.why_no_cameras(scene.dataset, take.plan.setup), Text("Use ", Task.CALIBRATE_CAMERAS, ".")
        )
    raise InputError(
        f"The camera calibration of {later[-1][0]} does not lay the depth of {scene.name} on its photographs.",
        Text(
            "Put the focus and the cameras back as they were for its gray pass, then use ",
            Task.CALIBRATE_CAMERAS,
            ".",
        ),
    )


def _misfit(scene: Scene, take: Take, calibration: CameraCalibration) -> float | None:
    bursts, frame = scene.bursts(scene.first_pass), take.depth_frame()
    burst = bursts[scene.lighting.reference(bursts)]
    assert frame is not None

    def measure() -> _Misfit:
        from analysis.depth.outlines import misfit_samples

        depth, image, lens = take.depth(), _image(scene, burst), calibration.color
        assert depth is not None
        same_way_up = (image.shape[1] > image.shape[0]) == (lens.width > lens.height)
        return _Misfit(
            samples=misfit_samples(depth.depth_mm * depth.valid, calibration, image) if same_way_up else None
        )

    name = fingerprint(calibration.model_dump())
    key = fingerprint(recipes.CALIBRATION_FIT, frame.sidecar.sha256, burst.key)
    entry = Entry(scene.derived / "calibration-fits", f"{name}.json", _Misfit, key)
    if (found := entry.load()) is None:
        measured = found = measure()
        with suppress(FileError):  # a read-only dataset still has a status
            entry.put(lambda _: measured)
    return found.samples


def _has_the_white_of(scene: Scene, calibration: ColorCalibration) -> bool:
    import numpy as np

    bursts = scene.bursts(scene.first_pass)
    if not bursts:
        return False
    image = np.sum([_image(scene, bursts[name]) for name in scene.lighting.whites(list(bursts))], axis=0)
    bright = image[image[..., 1] >= max(np.percentile(image[..., 1], 80), 1e-6)]
    change = np.median(bright / bright[:, 1:2], axis=0) / calibration.white_rgb
    return bool(np.all((change < MAX_WHITE_CHANGE) & (change > 1 / MAX_WHITE_CHANGE)))


def _image(scene: Scene, burst: Burst) -> "Image":
    """One frame is enough, and needs nothing in `derived/`."""
    from analysis.images import preview
    from analysis.raw import average
    from analysis.shots import scene_flip

    return preview.shrink(average([burst.frames[0].mosaic()], scene_flip(scene)).image(), _COLUMNS)


def color_matrix(scene: Scene) -> "Array | None":
    """Calibrated, from camera RGB to linear sRGB."""
    import numpy as np

    with suppress(InputError):
        return np.array(color_for(scene).matrix)
    return None
