"""The rig itself: checking it, looking through it and calibrating it."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from analysis.errors import InputError
from station.api.base import Base, PathLike
from station.operator import Operator

if TYPE_CHECKING:
    from analysis.calibration.records import (
        CameraCalibration,
        ColorCalibration,
        NoiseCalibration,
        PolarizerCalibration,
    )
    from station.calibrate import BoardProgress, Calibrated, Reading
    from station.doctor import Diagnosis
    from station.live import LiveView

Files = PathLike | Sequence[PathLike]
"""Pictures, or folders of them. With none, a calibration takes its own with the devices."""


class Instrument(Base):
    def doctor(self) -> "Diagnosis":
        """Open every device and check the computer. Each of the `problems` and `warnings` has a `remedy`.

        >>> station.doctor().ok
        True
        """
        from station.doctor import diagnose

        return diagnose(self.folder)

    @contextmanager
    def live(self, operator: Operator | None = None) -> Iterator["LiveView"]:
        """Hold the devices open, to light the scene, focus, take test shots and put objects back in place.

        A frame's `picture.pixels` are 8-bit sRGB, shaped (rows, columns, 3).

        >>> with station.live() as view:
        ...     controls = view.look_at("vase")
        ...     controls.condition, view.frame().picture.pixels.shape[2]
        ('W1W2', 3)
        """
        from station.live import LiveView
        from station.rig.opened import open_rig

        with (
            self.writing(),
            open_rig(self.folder, self.settings, operator or Operator(), "live view") as rig,
        ):
            yield LiveView(self.dataset, rig)

    def calibrate_cameras(
        self,
        files: Files = (),
        *,
        board: tuple[int, int] | str | None = None,
        square_mm: float | None = None,
        views: int = 20,
        setup: str | None = None,
        operator: Operator | None = None,
        watch: "Callable[[BoardProgress], bool | None]" = lambda progress: None,
    ) -> "Calibrated[CameraCalibration]":
        """Both cameras' intrinsics, in pixels, and their pose, in millimetres, from a checkerboard.

        `board` counts its inner corners, as (9, 6) or "9x6". `setup` names the earlier setup that `files` show.
        With the devices, `watch` sees each of the `views`, and returns True to finish early.

        >>> station.calibrate_cameras(views=9).result.registers_depth  # doctest: +SKIP
        True
        """
        from analysis.calibration.board import Board, parse_board
        from station.calibrate.cameras import calibrate_cameras

        stated = parse_board(board, square_mm) if isinstance(board, str) else Board(board, square_mm)
        return calibrate_cameras(
            self.dataset,
            _paths(files),
            board=stated,
            views=views,
            setup_id=setup,
            operator=operator,
            watch=watch,
        )

    def calibrate_color(
        self, files: Files = (), *, linear: bool = False, operator: Operator | None = None
    ) -> "Calibrated[ColorCalibration]":
        """The 3 x 3 matrix from camera RGB to linear sRGB, from a ColorChecker. `linear` takes integers as stored.

        >>> station.calibrate_color("chart.nef").result.matrix  # doctest: +SKIP
        """
        from station.calibrate.chart import calibrate_color

        return calibrate_color(self.dataset, _paths(files), linear=linear, operator=operator)

    def calibrate_noise(
        self, files: Files = (), *, snr: float = 100, frames: int = 20, operator: Operator | None = None
    ) -> "Calibrated[NoiseCalibration]":
        """Noise, with the white level at 1, against the frames averaged; and how many give the ratio `snr`.

        >>> station.calibrate_noise("burst/", snr=200).result.frames_needed  # doctest: +SKIP
        """
        from station.calibrate.chart import calibrate_noise

        return calibrate_noise(self.dataset, _paths(files), snr=snr, frames=frames, operator=operator)

    def calibrate_polarizer(
        self,
        files: Files = (),
        *,
        operator: Operator | None = None,
        watch: "Callable[[Reading], bool] | None" = None,
    ) -> "Calibrated[PolarizerCalibration]":
        """The share of each light's highlight on the chrome sphere that the polarizers leave.

        With real devices, `watch` shows each reading to whoever turns them, and returns True to leave one there.

        >>> station.calibrate_polarizer().result.crossed  # doctest: +SKIP
        True
        """
        from station.calibrate.polarizer import calibrate_polarizer

        return calibrate_polarizer(self.dataset, _paths(files), operator=operator, watch=watch)

    def calibration(
        self, kind: Literal["cameras", "color", "noise", "polarizer"]
    ) -> "Calibrated[Any] | None":
        """The newest stored result of that kind, from whichever setup.

        >>> print(station.calibration("color"))
        None
        """
        from analysis.calibration import store
        from station.calibrate import Calibrated

        records = {name: record for record, name in store.NAMES.items()}
        if kind not in records:
            raise InputError(f"There is no {kind!r} calibration.", f"Use {', '.join(records)}.")
        for setup in reversed(self.dataset.setups()):
            if (path := self.dataset.setup_folder(setup.id) / f"{kind}.json").exists():
                result = records[kind].load(path)
                return Calibrated(
                    result, path, store.why_unused(self.dataset, self.dataset.current_setup().id, result)
                )
        return None

    def camera_calibration_state(self) -> Literal["none", "needs a re-check", "current"]:
        """Of the present setup.

        >>> station.camera_calibration_state()
        'none'
        """
        from analysis.calibration.store import load_cameras

        calibration = load_cameras(self.dataset, self.dataset.current_setup().id)
        return (
            "none" if calibration is None else "needs a re-check" if calibration.needs_recheck else "current"
        )


def _paths(files: Files) -> list[Path]:
    return [Path(files)] if isinstance(files, str | os.PathLike) else [Path(file) for file in files]
