"""What every calibration shares: the opened rig, the operator's hand, and storing the result."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic

from analysis import files
from analysis.calibration import store
from analysis.calibration.records import Calibration
from analysis.calibration.store import Kind
from analysis.dataset import Dataset
from analysis.dataset.records import CameraState
from analysis.lighting import WHITE
from station.capture.exposure import FIRST_GUESS_S, meter
from station.operator import Activity, Operator
from station.rig.opened import Bench, open_bench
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
class Session:
    bench: Bench
    frames: Path

    def ask(self, instruction: str, **simulated: Any) -> None:
        """Have something done by hand. On the simulated rig it happens by itself, as `simulated` says."""
        if rig := self.bench.devices.rig:
            self.bench.operator.notify(Activity(instruction))
            rig.update(**simulated)
        else:
            self.bench.operator.ask(instruction)

    def metered(self, spare_stops: float, condition: str = WHITE) -> CameraState:
        capture = self.bench.settings.capture
        guess = CameraState(exposure_s=FIRST_GUESS_S, f_number=capture.f_number, iso=capture.iso)
        return meter(self.bench, condition, guess, spare_stops=spare_stops)

    def shoot(self, name: str, camera: CameraState, condition: str = WHITE) -> Path:
        """Take one frame and keep it."""
        self.bench.operator.checkpoint()
        file, _ = self.bench.shoot_audited(self.bench.state_for(condition, camera))
        path = self.frames / f"{name}{file.suffix}"
        files.write_bytes(path, file.data, durable=True)
        return path


@contextmanager
def session(
    dataset: Dataset, settings: Settings, operator: Operator | None, kind: type[Calibration]
) -> Iterator[Session]:
    """The caller holds the lock. A simulated rig is left with its scene in view, whatever happens."""
    with open_bench(dataset.folder, settings, operator or Operator()) as bench:
        try:
            yield Session(bench, store.new_frames_folder(dataset, dataset.current_setup().id, kind))
        finally:
            if bench.devices.rig:
                bench.devices.rig.update(target=None, polarizer="crossed")
