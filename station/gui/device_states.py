"""The last that was heard of each device."""

from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal

from analysis.dataset.records import CameraState
from analysis.lighting import FILTERS
from station.api import Settings
from station.doctor import Diagnosis
from station.gui import theme, words
from station.gui.theme import Tone
from station.gui.work.messages import Ended, Failure, Reply
from station.operator import Reconnecting, Stored

CAMERA, LEFT, RIGHT, DEPTH = DEVICES = ("Camera", "Left wheel", "Right wheel", "Depth")


@dataclass(frozen=True)
class State:
    tone: Tone
    text: str
    details: str = ""


_UNKNOWN = State("dim", "Not checked", "Check the rig on the Rig screen.")
_ABSENT = State("dim", "None", "No depth camera is configured.")
_READY = State("good", "Ready")


def devices_named(subject: str) -> tuple[str, ...]:
    subject = subject.lower()
    words = {
        "depth": (DEPTH,),
        "kinect": (DEPTH,),
        "left": (LEFT,),
        "right": (RIGHT,),
        "wheel": (LEFT, RIGHT),
    }
    return next((named for word, named in (words | {"camera": (CAMERA,)}).items() if word in subject), ())


class DeviceStates(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.states = dict.fromkeys(DEVICES, _UNKNOWN)
        self._configured: dict[str, object] = {}

    def configure(self, settings: Settings) -> None:
        """What was known of a device no longer holds once its settings change."""
        sections = (settings.camera, *map(settings.wheels.get, ("left", "right")), settings.depth)
        for device, section in zip(DEVICES, sections, strict=True):
            if self._configured.setdefault(device, section) != section:
                self._configured[device], self.states[device] = section, _UNKNOWN
        self._set((DEPTH,) if settings.depth.driver == "none" else (), _ABSENT)

    def diagnosed(self, diagnosis: Diagnosis) -> None:
        for working in diagnosis.working:
            self._set(devices_named(working.subject), State("good", "Ready", working.description))
        for problem in (*diagnosis.warnings, *diagnosis.problems):
            details = f"{problem.problem} {words.plain(problem.remedy)}"
            state = (
                State("bad", "Problem", details) if problem.blocking else State("warn", "Warning", details)
            )
            self._set(devices_named(problem.subject), state)

    def in_use(self, condition: str, camera: CameraState) -> None:
        self._set((CAMERA,), State("accent", f"{words.shutter(camera.exposure_s)}  f/{camera.f_number:g}"))
        for wheel, name in zip((LEFT, RIGHT), FILTERS[condition], strict=True):
            self._set((wheel,), State("accent", theme.FILTERS[name][0]))

    def depth_in_use(self, streaming: bool) -> None:
        if streaming or self.states[DEPTH].tone == "accent":
            self._set((DEPTH,), State("accent", "Emitter on") if streaming else _READY)

    def hear(self, event: object) -> None:
        match event:
            case Stored(step) if step.state:
                self.in_use(step.condition, step.state.camera)
            case Stored():
                self._set((DEPTH,), _READY)
            case Reconnecting(text, device):
                self._set(devices_named(device), State("warn", "Reconnecting", text))
            case Reply(Failure() as failure):
                self._failed(failure)
            case Ended(outcome):
                self._set(
                    tuple(name for name, state in self.states.items() if state.tone == "accent"), _READY
                )
                self._set(
                    tuple(name for name, state in self.states.items() if state.text == "Reconnecting"),
                    _UNKNOWN,
                )
                if isinstance(outcome, Failure):
                    self._failed(outcome)

    def _failed(self, failure: Failure) -> None:
        self._set(devices_named(failure.device), State("bad", "Problem", str(failure)))

    def _set(self, devices: tuple[str, ...], state: State) -> None:
        self.states |= dict.fromkeys(devices, state)
        self.changed.emit()
