"""Starts the emulators in a process of their own. As threads they would deadlock with libgphoto2."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from drivers.child import Child
from drivers.errors import DeviceError
from drivers.sim.rig import Rig
from drivers.sim.state import RigSpec
from drivers.sim.wire import ptpip, wheels
from drivers.sim.wire.d300 import D300
from drivers.sim.wire.stage import Stage, Timings

CAMERA_MODEL = "Nikon DSC D300 (PTP mode)"
Model = Literal["fw102c", "ifw", "sutter", "sutter 10-2"]
_FIRMWARE: dict[Model, type[wheels.Firmware]] = {
    "fw102c": wheels.Fw102c,
    "ifw": wheels.Ifw,
    "sutter": wheels.Lambda3,
    "sutter 10-2": wheels.Lambda2,
}
_QUICK = Timings()
_PATIENCE_S = 120.0
_REMEDY = "Run the same command again."


@dataclass(frozen=True)
class Emulators:
    camera_port: str
    left_port: str
    right_port: str
    child: Child

    def inject(self, fault: str, times: int = 1) -> None:
        """One of `CAMERA_FAULTS`, `WHEEL_FAULTS` or "no focus motor" strikes at each of its next chances."""
        self._call("inject", fault, times)

    def struck(self) -> Counter[str]:
        return Counter(self._call("struck"))

    def camera_properties(self) -> dict[int, int]:
        return dict(self._call("camera_properties"))

    def set_on_camera(self, code: int, value: int, *, writable: bool) -> None:
        """Change a property as a dial or a switch on the body does."""
        self._call("set_on_camera", code, value, writable)

    def _call(self, method: str, *arguments: object) -> Any:
        return self.child.call(method, *arguments, deadline_s=_PATIENCE_S)


@contextmanager
def emulate(
    spec: RigSpec,
    state_file: Path,
    models: tuple[Model, Model] = ("fw102c", "fw102c"),
    timings: Timings = _QUICK,
) -> Iterator[Emulators]:
    """A D300 and two wheels. Two Sutter wheels share one controller."""
    child = Child("Emulator", f"{__name__}:Host", _REMEDY)
    with tempfile.TemporaryDirectory(prefix="station-wheels-") as links:
        child.start()
        try:
            ports = child.call(
                "start", spec, state_file, models, timings, Path(links), deadline_s=_PATIENCE_S
            )
            yield Emulators(ports[0], ports[1], ports[2], child)
        except DeviceError:
            if child.has_died:
                raise DeviceError("Emulator", "Its process was killed.", _REMEDY) from None
            raise
        finally:
            child.kill()


class Host:
    """The worker in the emulators' process."""

    def start(
        self, spec: RigSpec, state_file: Path, models: tuple[Model, Model], timings: Timings, links: Path
    ) -> tuple[str, str, str]:
        self._links = links
        self._stage = Stage(Rig(spec, state_file), timings)
        self._camera = D300(self._stage)
        port = ptpip.listen(self._camera.operate)
        left, right = links / "left", links / "right"
        if models[0].startswith("sutter"):
            _FIRMWARE[models[0]](self._stage, ("left", "right"), right := left)
        else:
            _FIRMWARE[models[0]](self._stage, ("left",), left)
            _FIRMWARE[models[1]](self._stage, ("right",), right)
        return f"ptpip:127.0.0.1:{port}:{port}", str(left), str(right)

    def close(self) -> None:
        shutil.rmtree(self._links)

    def inject(self, fault: str, times: int) -> None:
        self._stage.arm(fault, times)

    def struck(self) -> Counter[str]:
        return self._stage.struck

    def camera_properties(self) -> dict[int, int]:
        return {code: held.value for code, held in self._camera.properties.items()}

    def set_on_camera(self, code: int, value: int, writable: bool) -> None:
        self._camera.properties[code].value = value
        self._camera.properties[code].writable = writable
