"""Starts the emulators in a process of their own. As threads they would deadlock with libgphoto2."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from drivers.child import Child
from drivers.errors import DeviceError
from drivers.sim.rig import Rig
from drivers.sim.state import RigSpec
from drivers.sim.wire import lamps, wheels
from drivers.sim.wire.cameras import BODIES, BodyTable, CameraAddress, serve_camera
from drivers.sim.wire.stage import Stage, Timings

Model = Literal["fw102c", "ifw", "sutter", "sutter 10-2", "dmx", "firmata"]
_CONTROLLERS: dict[Model, tuple[Callable[[Stage, Sequence[str], Path], object], int]] = {
    "fw102c": (wheels.Fw102c, 1),
    "ifw": (wheels.Ifw, 1),
    "sutter": (wheels.Lambda3, 2),
    "sutter 10-2": (wheels.Lambda2, 2),
    "dmx": (lamps.DmxUsbPro, 512),
    "firmata": (lamps.Firmata, 68),
}
"""With how many wheels or lamps one of them can drive."""
_QUICK = Timings()
_PATIENCE_S = 120.0
_REMEDY = "Run the same command again."


@dataclass(frozen=True)
class Emulators:
    camera: CameraAddress
    ports: dict[str, str]
    drivers: dict[str, str]
    """Both by the name of the wheel or lamp."""
    child: Child

    def inject(self, fault: str, times: int = 1) -> None:
        """A fault that `stage` lists, or "no focus motor", strikes at each of its next chances."""
        self._call("inject", fault, times)

    def struck(self) -> Counter[str]:
        return Counter(self._call("struck"))

    def with_body(self, body: BodyTable) -> "Emulators":
        """Put another camera on the same rig."""
        return replace(self, camera=self._call("mount", body))

    def camera_properties(self) -> dict[Any, Any]:
        return dict(self._call("camera_properties"))

    def set_on_camera(self, code: int | str, value: object, *, writable: bool) -> None:
        """Change a property as a dial or a switch on the body does."""
        self._call("set_on_camera", code, value, writable)

    def _call(self, method: str, *arguments: object) -> Any:
        return self.child.call(method, *arguments, deadline_s=_PATIENCE_S)


@contextmanager
def emulate(
    spec: RigSpec,
    state_file: Path,
    models: Sequence[Model] = (),
    timings: Timings = _QUICK,
    body: BodyTable = BODIES["nikon"],
) -> Iterator[Emulators]:
    """A camera, and a controller for each wheel and lamp, which they share as far as its model allows.

    `models` follow the order of the rig's sources. Without them, wheels are FW102Cs and lamps are on DMX.
    """
    usual: list[Model] = ["fw102c" if source in spec.wheels else "dmx" for source in spec.sources]
    by_source = {source.name: model for source, model in zip(spec.sources, models or usual, strict=True)}
    child = Child("Emulator", f"{__name__}:Host", _REMEDY)
    with tempfile.TemporaryDirectory(prefix="station-ports-") as links:
        child.start()
        try:
            camera, ports = child.call(
                "start", spec, state_file, by_source, timings, body, Path(links), deadline_s=_PATIENCE_S
            )
            yield Emulators(
                camera, ports, {name: model.split()[0] for name, model in by_source.items()}, child
            )
        except DeviceError:
            if child.has_died:
                raise DeviceError("Emulator", "Its process was killed.", _REMEDY) from None
            raise
        finally:
            child.kill()


class Host:
    """The worker in the emulators' process."""

    def start(
        self,
        spec: RigSpec,
        state_file: Path,
        models: dict[str, Model],
        timings: Timings,
        body: BodyTable,
        links: Path,
    ) -> tuple[CameraAddress, dict[str, str]]:
        self._links = links
        self._stage = Stage(Rig(spec, state_file), timings)
        ports: dict[str, str] = {}
        for model, (controller, most) in _CONTROLLERS.items():
            names = [name for name in models if models[name] == model]
            for shared in (names[first : first + most] for first in range(0, len(names), most)):
                link = links / f"port-{len(ports)}"
                controller(self._stage, shared, link)
                ports |= dict.fromkeys(shared, str(link))
        return self.mount(body), ports

    def mount(self, body: BodyTable) -> CameraAddress:
        socket = Path(tempfile.mkdtemp(dir=self._links)) / "camera"
        self._camera, address = serve_camera(self._stage, body, socket)
        return address

    def close(self) -> None:
        shutil.rmtree(self._links)

    def inject(self, fault: str, times: int) -> None:
        self._stage.arm(fault, times)

    def struck(self) -> Counter[str]:
        return self._stage.struck

    def camera_properties(self) -> dict[Any, Any]:
        return {code: held.value for code, held in self._camera.properties.items()}

    def set_on_camera(self, code: Any, value: Any, writable: bool) -> None:
        self._camera.properties[code].value = value
        self._camera.properties[code].writable = writable
