"""Working the lights, the exposure and the focus by hand."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from analysis.dataset.records import CameraState
from station.gui import dialogs, words
from station.gui.feed import LiveFeed
from station.gui.widgets.basics import (
    Choice,
    button,
    column,
    label,
    row,
    section,
    spin_box,
)
from station.gui.widgets.light_picker import LightPicker
from station.gui.work.messages import Failure
from station.gui.workspace import Workspace
from station.live import Controls, LiveView

_F_NUMBERS = (1.4, 1.8, 2, 2.8, 4, 5.6, 8, 11, 16, 22, 32)
_ISOS = (100, 200, 400, 800, 1600, 3200)
_FOCUS_NUDGES = {"−100": -100, "−10": -10, "+10": 10, "+100": 100}  # noqa: RUF001
_MOST_STEPS = 200_000


class LiveControls(QWidget):
    def __init__(self, workspace: Workspace, feed: LiveFeed) -> None:
        super().__init__()
        self._workspace, self._feed = workspace, feed
        self.lights = LightPicker(self._light)
        self.shutter = Choice[float](self._expose, "Shutter time. Sweeps meter their own.", letters=5)
        self.aperture = Choice[float](self._expose, "Aperture", letters=3)
        self.iso = Choice[int](self._expose, "ISO", letters=5)
        self.meter = button(
            "Meter", self._meter, "segment", "Find the shutter time from RAW test shots, as a gray pass does"
        )
        self.steps = spin_box(0, _MOST_STEPS, 0, "Drive steps from the lens's near stop", " steps")
        self.go = button(
            "Drive there", lambda: self._focus(self.steps.value()), "", "Drive the lens to this step"
        )
        self.nudges = [
            button(
                text,
                partial(self._nudge, by),
                "segment",
                f"{abs(by)} steps {'further' if by > 0 else 'nearer'}",
            )
            for text, by in _FOCUS_NUDGES.items()
        ]
        self.ends = {
            end: button(
                f"Set {end} end", partial(self._set_end, end), tip=f"Brackets {verb} at the present focus"
            )
            for end, verb in (("near", "begin"), ("far", "end"))
        }
        self.bracket = label(role="hint", wrap=True)
        self.setLayout(
            column(
                section("Lights"),
                self.lights,
                6,
                section("Exposure"),
                row(self.shutter, self.aperture, self.iso, spacing=4),
                6,
                section("Focus"),
                row(self.steps, self.go, spacing=4, grow=self.steps),
                row(*self.nudges, spacing=4),
                row(*self.ends.values(), spacing=4),
                self.bracket,
                spacing=6,
            )
        )
        feed.changed.connect(self.present)

    def present(self) -> None:
        controls, snapshot = self._feed.controls, self._workspace.snapshot
        for part in (self, self.meter):
            part.setEnabled(controls is not None)
        if snapshot:
            self.lights.show_lighting(snapshot.settings.lighting)
            focus = snapshot.settings.focus
            ends = f"Brackets run from step {focus.near_steps} to step {focus.far_steps}."
            self.bracket.setText(
                ends
                if focus.far_steps > focus.near_steps
                else "A bracket needs a near end, and a far end beyond it."
            )
        if controls is None:
            return
        camera = controls.camera
        self.lights.select(controls.condition)
        self.shutter.offer({time_s: words.shutter(time_s) for time_s in controls.shutter_choices_s})
        self.aperture.offer({number: f"f/{number:g}" for number in sorted({*_F_NUMBERS, camera.f_number})})
        self.iso.offer({iso: f"ISO {iso}" for iso in sorted({*_ISOS, camera.iso})})
        self.shutter.select(
            min(controls.shutter_choices_s, key=lambda time_s: abs(time_s - camera.exposure_s))
        )
        self.aperture.select(camera.f_number)
        self.iso.select(camera.iso)
        for each in (*self.nudges, *self.ends.values()):
            each.setEnabled(controls.focus_steps is not None)
        if controls.focus_steps is not None:
            self.steps.setValue(controls.focus_steps)
        elif snapshot and not self.steps.value():
            self.steps.setValue((snapshot.settings.focus.near_steps + snapshot.settings.focus.far_steps) // 2)

    def _light(self, condition: str) -> None:
        if session := self._feed.session:
            session.call(LiveView.light, condition).then(self._feed.take_controls, self._failed)

    def _expose(self) -> None:
        exposure_s, f_number, iso = self.shutter.value, self.aperture.value, self.iso.value
        if self._feed.session and exposure_s and f_number and iso:
            camera = CameraState(exposure_s=exposure_s, f_number=f_number, iso=iso)
            self._feed.session.call(LiveView.expose, camera).then(self._feed.take_controls, self._failed)

    def _meter(self) -> None:
        if session := self._feed.session:
            self.meter.setEnabled(False)
            session.call(LiveView.meter).then(self._feed.take_controls, self._failed)

    def _nudge(self, by: int) -> None:
        self.steps.setValue(self.steps.value() + by)
        self._focus(self.steps.value())

    def _focus(self, steps: int, override: str | None = None) -> None:
        first_move = self._feed.controls is not None and self._feed.controls.focus_steps is None

        def moved(controls: Controls) -> None:
            self._feed.take_controls(controls)
            if first_move:
                self._workspace.refresh()

        if session := self._feed.session:
            failed = partial(self._failed, override=partial(self._focus, steps))
            session.call(LiveView.focus, steps, override).then(moved, failed)

    def _set_end(self, end: str) -> None:
        if self._feed.controls and (steps := self._feed.controls.focus_steps) is not None:
            self._workspace.change_settings({f"focus.{end}_steps": steps})

    def _failed(self, failure: Failure, override: Callable[[str], object] | None = None) -> None:
        """The controls go back to what the rig really stands at."""
        if session := self._feed.session:
            session.call(LiveView.controls).then(self._feed.take_controls)
        self._workspace.refresh()
        dialogs.report(self, failure, override=override)
