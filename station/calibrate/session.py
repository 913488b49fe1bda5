"""What every calibration shares: the opened rig, the operator's hand, and storing the result."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Generic

from analysis import files
from analysis.calibration import store
from analysis.calibration.records import Calibration
from analysis.calibration.store import Kind
from analysis.dataset import Dataset
from analysis.dataset.records import CameraState
from station.capture.exposure import FIRST_GUESS_S, meter
from station.operator import Operator
from station.rig.opened import OpenRig, open_rig
from station.settings.schema import Settings


@dataclass(frozen=True)
class Calibrated(Generic[Kind]):
    result: Kind
    path: Path
    unused: str | None
    """Why the result will not be applied to the dataset's scenes, if it will not."""


def keep(dataset: Dataset, result: Kind, setup_id: str | None = None) -> Calibrated[Kind]:
    setup_id = setup_id or dataset.current_setup().id
    return Calibrated(
        result, store.save(dataset, setup_id, result), store.why_unused(dataset, setup_id, result)
    )


@dataclass(frozen=True)
class CalibrationRun:
    rig: OpenRig
    frames: Path

    @property
    def _white(self) -> str:
        """White if there is such, however many sources a coloured one has."""
        lighting = self.rig.settings.lighting
        return lighting.reference(lighting.whites(lighting.conditions))

    def metered(self, spare_stops: float, condition: str | None = None) -> CameraState:
        capture = self.rig.settings.capture
        guess = CameraState(exposure_s=FIRST_GUESS_S, f_number=capture.f_number, iso=capture.iso)
        return meter(self.rig, condition or self._white, guess, spare_stops=spare_stops)

    def shoot(self, name: str, camera: CameraState, condition: str | None = None) -> Path:
        """Take one frame and keep it."""
        self.rig.operator.checkpoint()
        file, _ = self.rig.shoot_audited(self.rig.state_for(condition or self._white, camera))
        path = self.frames / f"{name}{file.suffix}"
        files.write_bytes(path, file.data, durable=True)
        return path


@contextmanager
def session(
    dataset: Dataset, settings: Settings, operator: Operator | None, kind: type[Calibration]
) -> Iterator[CalibrationRun]:
    """The caller holds the lock."""
    with open_rig(dataset.folder, settings, operator or Operator()) as rig:
        try:
            yield CalibrationRun(rig, store.new_frames_folder(dataset, dataset.current_setup().id, kind))
        finally:
            rig.hands.tidy()
