"""Calibrating both cameras on a checkerboard."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from analysis import images
from analysis.arrays import Mask
from analysis.calibration.board import Board
from analysis.calibration.cameras import LEAST_VIEWS, fit_cameras
from analysis.calibration.identity import raw_header
from analysis.calibration.records import CameraCalibration, Lens
from analysis.calibration.summary import CAMERA_NAMES
from analysis.calibration.view_files import (
    COLOR,
    DEPTH,
    FACTORY_NAME,
    INFRARED,
    calibrate_from_files,
    read_view,
)
from analysis.calibration.views import View, covered, least_covered
from analysis.dataset import Dataset
from analysis.errors import InputError
from analysis.remedies import Argument, Text
from station.calibrate.session import Calibrated, CalibrationRun, keep, session
from station.operator import Notice, Operator
from station.settings.schema import load_settings

DEFAULT_VIEWS = 20
MOST_VIEWS = 200
DEPTH_FRAMES = 5
"""Enough for the board, whose depth is averaged over many squares."""
_TILTS = ("its top", "its left side", "its bottom", "its right side")


@dataclass(frozen=True)
class BoardProgress:
    """Sent after each view."""

    view: View
    files: dict[int, Path]
    good_views: int
    wanted_views: int
    coverage: dict[int, Mask]
    """By camera, a coarse map of the image that is True where the board has been."""


def calibrate_cameras(
    dataset: Dataset,
    files: Sequence[Path] = (),
    *,
    board: Board | None = None,
    views: int = DEFAULT_VIEWS,
    setup_id: str | None = None,
    operator: Operator | None = None,
    watch: Callable[[BoardProgress], bool | None] = lambda progress: None,
) -> Calibrated[CameraCalibration]:
    """From `files`, or by guiding the operator through `views` poses; `watch` returns True to stop early.

    `setup_id` files the result under an earlier setup, in which `files` were shot.
    """
    operator, board = operator or Operator(), board or Board()
    if not LEAST_VIEWS <= views <= MOST_VIEWS:
        raise InputError(f"Ask for {LEAST_VIEWS} to {MOST_VIEWS} views, not {views}.")
    if setup_id and not files:
        raise InputError(
            "The devices can only calibrate the current setup.",
            Text("Give files with ", Argument("setup"), "."),
        )
    if setup_id and setup_id not in (known := [setup.id for setup in dataset.setups()]):
        raise InputError(f"There is no setup {setup_id!r}.", f"Setups: {', '.join(known)}.")
    with dataset.writing():
        if files:
            return keep(dataset, calibrate_from_files(files, board, operator.progress), setup_id)
        settings = load_settings(dataset.folder)
        depth = settings.depth.model_copy(update={"frames": min(settings.depth.frames, DEPTH_FRAMES)})
        with session(
            dataset, settings.model_copy(update={"depth": depth}), operator, CameraCalibration
        ) as run:
            return keep(dataset, _guided(dataset, run, board, views, watch))


def _guided(
    dataset: Dataset,
    run: CalibrationRun,
    board: Board,
    wanted: int,
    watch: Callable[[BoardProgress], bool | None],
) -> CameraCalibration:
    corners, square_mm = board.or_printed()
    run.rig.open("depth")
    run.rig.hands.hold(
        f"Stand the board ({corners[0]}x{corners[1]} inner corners, {square_mm:g} mm squares) "
        f"where the objects go, facing the cameras. {_focus_advice(dataset, run)}",
        "checkerboard",
    )
    exposure = run.metered(spare_stops=1.5)
    views: list[View] = []
    good = 0
    for number in range(2 * wanted):
        group = {COLOR: run.shoot(f"{number + 1:02d}_color", exposure)}
        if number == 0:
            camera, flip = raw_header(group[COLOR])
        factory = _add_depth(run, group, number) if run.rig.devices.depth else None
        views.append(view := read_view(str(number + 1), group, corners, flip))
        missed = [CAMERA_NAMES[which] for which, shot in view.shots.items() if shot.corners is None]
        good += not missed
        coverage = {
            which: covered((v.shots[which] for v in views), shot.size) for which, shot in view.shots.items()
        }
        if missed:
            run.rig.operator.notify(
                Notice(f"View {view.name}: no whole board in the {' or '.join(missed)} image.")
            )
        if (
            watch(BoardProgress(view, group, good, wanted, coverage))
            or good == wanted
            or number + 1 == 2 * wanted
        ):
            break
        run.rig.hands.hold(
            f"View {good + 1} of {wanted}, {coverage[COLOR].mean():.0%} covered: move the board towards the "
            f"{least_covered(coverage[COLOR])} of the picture, tilt {_TILTS[good % 4]} back by 30 degrees, "
            "and let go of it.",
            "checkerboard",
            number + 1,
        )
    return fit_cameras(views, corners, square_mm, model=camera.model, factory=factory)


def _focus_advice(dataset: Dataset, run: CalibrationRun) -> str:
    setup_id = dataset.current_setup().id
    if any(take.plan.setup == setup_id for scene in dataset.scenes() for take in scene.takes("gray")):
        return "Do not touch focus or zoom."
    run.rig.hands.focused()
    return "Focus as for the scenes, then tape focus and zoom."


def _add_depth(run: CalibrationRun, group: dict[int, Path], number: int) -> Lens:
    """Keep the depth camera's images beside the colour frame, and return its factory intrinsics."""
    measurement = run.rig.measure_depth(warm_up=number == 0)
    for role, name, values in (
        (INFRARED, "ir", measurement.infrared),
        (DEPTH, "depth_mm", measurement.depth_mm),
    ):
        group[role] = run.frames / f"{number + 1:02d}_{name}.png"
        images.write_image(group[role], np.rint(np.clip(values, 0, 65535)).astype(np.uint16))
    rows, columns = measurement.infrared.shape
    factory = Lens(width=columns, height=rows, **asdict(measurement.intrinsics))
    factory.save(run.frames / FACTORY_NAME)
    return factory
