"""The last that was heard of each device."""

from collections.abc import Iterable
from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal

from analysis.dataset.records import CameraState
from station.api import Settings
from station.doctor import Diagnosis
from station.gui import words
from station.gui.theme import Tone
from station.gui.work.messages import Ended, Failure, Reply
from station.operator import Reconnecting, Stored

_MOST_WHEELS_APART = 2
_WORST_FIRST: tuple[Tone, ...] = ("bad", "warn", "accent", "dim", "good")


@dataclass(frozen=True)
class State:
    tone: Tone
    text: str
    details: str = ""
    reconnecting: bool = False


_UNKNOWN = State("dim", "Not checked", "Check the rig on the Rig screen.")
_ABSENT = State("dim", "None", "No depth camera is configured.")
_READY = State("good", "Ready")


class DeviceStates(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.states: dict[str, State] = {}
        """By section of the settings."""
        self.groups: dict[str, list[str]] = {}
        """The sections that are shown as one, by title."""
        self._settings: Settings | None = None
        self._configured: dict[str, object] = {}

    def configure(self, settings: Settings) -> None:
        """What was known of a device no longer holds once its settings change."""
        wheels = {f"wheels.{name}": wheel for name, wheel in settings.wheels.items()}
        lamps = {f"lamps.{name}": lamp for name, lamp in settings.lamps.items()}
        now: dict[str, object] = {"camera": settings.camera, **wheels, **lamps, "depth": settings.depth}
        self.states = {
            key: self.states[key] if self._configured.get(key) == now[key] else _UNKNOWN for key in now
        }
        apart = {settings.title(name): [f"wheels.{name}"] for name in settings.wheels}
        groups = {
            "Camera": ["camera"],
            **(apart if len(apart) <= _MOST_WHEELS_APART else {"Wheels": list(wheels)}),
            "Lamps": list(lamps),
            "Depth": ["depth"],
        }
        self.groups = {title: sections for title, sections in groups.items() if sections}
        self._settings, self._configured = settings, now
        self._set(["depth"] * (settings.depth.driver == "none"), _ABSENT)

    def summary(self, title: str) -> State:
        """Of a group: its worst state, or what all that are in use stand at."""
        states = [self.states[section] for section in self.groups[title]]
        worst = min(states, key=lambda state: _WORST_FIRST.index(state.tone))
        if worst.tone != "accent":
            return worst
        text = ", ".join(state.text for state in states if state.tone == "accent" and state.text) or "Off"
        return State("accent", text, text)

    def diagnosed(self, diagnosis: Diagnosis) -> None:
        for working in diagnosis.working:
            self._set([working.section], State("good", "Ready", working.description))
        for problem in (*diagnosis.warnings, *diagnosis.problems):
            details = f"{problem.subject}: {words.plain(problem.problem)} {words.plain(problem.remedy)}"
            state = (
                State("bad", "Problem", details) if problem.blocking else State("warn", "Warning", details)
            )
            self._set([problem.section], state)

    def in_use(self, condition: str, camera: CameraState) -> None:
        now = {"camera": f"{words.shutter(camera.exposure_s)}  f/{camera.f_number:g}"}
        if self._settings and (lit := self._settings.lighting.states.get(condition)) is not None:
            for wheel in self._settings.lighting.wheels:
                now[f"wheels.{wheel.name}"] = words.sentence(words.light_name(wheel, lit.get(wheel.name)))
            for name in self._settings.lamps:
                now[f"lamps.{name}"] = f"{name} {lit[name]}" if name in lit else ""
        self.states |= {section: State("accent", text) for section, text in now.items()}
        self.changed.emit()

    def depth_in_use(self, streaming: bool) -> None:
        if streaming or self.states.get("depth", _UNKNOWN).tone == "accent":
            self._set(["depth"], State("accent", "Emitter on") if streaming else _READY)

    def hear(self, event: object) -> None:
        match event:
            case Stored(step) if step.state:
                self.in_use(step.condition, step.state.camera)
            case Stored():
                self._set(["depth"], _READY)
            case Reconnecting(text, section=section):
                self._set([section], State("warn", "Reconnecting", text, reconnecting=True))
            case Reply(Failure() as failure):
                self._failed(failure)
            case Ended(outcome):
                self._set([key for key, state in self.states.items() if state.tone == "accent"], _READY)
                self._set([key for key, state in self.states.items() if state.reconnecting], _UNKNOWN)
                if isinstance(outcome, Failure):
                    self._failed(outcome)

    def _failed(self, failure: Failure) -> None:
        self._set([failure.section], State("bad", "Problem", str(failure)))

    def _set(self, sections: Iterable[str], state: State) -> None:
        self.states |= {section: state for section in sections if section in self.states}
        self.changed.emit()
