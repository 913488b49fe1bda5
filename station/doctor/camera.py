"""Opens the camera as a sweep would, and names what must be set on it by hand. No shutter is released."""

from collections.abc import Iterator
from contextlib import closing, suppress

from drivers.errors import DeviceError, DeviceSetupError
from drivers.protocols import Camera, CameraInfo, Exposure, Power
from station.doctor.report import Problem, Working
from station.messages import remedy_of
from station.settings.schema import Settings

_LEAST_BATTERY_PERCENT = 50


class CameraCheckup:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.info: CameraInfo | None = None

    def findings(self, camera: Camera) -> Iterator[Problem | Working]:
        with closing(camera):
            try:
                self.info = info = camera.open()
            except DeviceSetupError as error:
                yield Problem(error.device, error.problem, remedy_of(error))
                with suppress(DeviceError):  # It may not even be connected.
                    yield from _power(camera.power())
                return
            yield Working("Camera", f"{info.model}, serial number {info.serial}")
            for caution in info.cautions:
                yield Problem("Camera", caution.problem, caution.remedy, blocking=False)
            yield from _power(camera.power())
            yield from self._exposures(camera, info)

    def _exposures(self, camera: Camera, info: CameraInfo) -> Iterator[Problem]:
        capture, focus = self._settings.capture, self._settings.focus
        exposure_s = info.shutter_choices_s[len(info.shutter_choices_s) // 2]
        for section, f_number in (("capture", capture.f_number), ("focus", focus.f_number)):
            try:
                camera.apply(Exposure(exposure_s, f_number, capture.iso))
            except DeviceSetupError as error:
                problem = f"{error.problem} The settings under [{section}] ask for it."
                yield Problem(error.device, problem, remedy_of(error), blocking=section == "capture")


def _power(power: Power) -> Iterator[Problem]:
    """Only Nikons tell of a mains adapter. To other bodies it is a battery, of any level."""
    if power.on_mains or power.battery_percent is None:
        return
    is_sure, is_low = power.on_mains is False, power.battery_percent < _LEAST_BATTERY_PERCENT
    if is_sure or power.battery_percent < 100:
        runs = "runs" if is_sure else "seems to run"
        problem = (
            f"The camera {runs} on its battery, at {power.battery_percent}%, and never sleeps while tethered."
        )
        remedy = "Use its mains adapter, or a full battery for each pass."
        yield Problem("Battery", problem, remedy, blocking=is_sure and is_low)
