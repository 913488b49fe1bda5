"""The settings, the doctor's findings, and the devices found on USB."""

from collections.abc import Iterator
from functools import partial

from PySide6.QtWidgets import QWidget

from analysis.remedies import Task, references
from station.api import LampSettings, Settings, WheelSettings
from station.doctor import Diagnosis, FoundDevice, Problem, install_udev_rules
from station.gui import dialogs
from station.gui.dialogs import Dialog
from station.gui.lanes import Job
from station.gui.pages.page import Page
from station.gui.pages.settings_form import SettingsForm
from station.gui.theme import Tone
from station.gui.widgets.basics import STRETCH, button, column, frame, label, refill, row, section
from station.gui.widgets.panels import Banner, with_side
from station.gui.words import counted
from station.gui.work.messages import Failure
from station.gui.work.reading import Snapshot
from station.gui.workspace import Workspace

_USES = {"camera": {"camera": "Use this camera"}, "depth": {"depth": "Use for depth"}}
_OF_DEVICES = {"camera", "wheels", "lamps", "depth", "simulator"}
_MOST_BUTTONS_ABREAST = 2


class RigPage(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.form, self.summary = SettingsForm(), Banner("dim", "Not checked yet")
        self.diagnosis: Diagnosis | None = None
        self._loaded: Settings | None = None
        self._listed: Diagnosis | None = None
        self._checked_once = False
        self.save = button(
            "Save",
            self._save,
            "primary",
            "Write the changes to the settings file, keeping its comments",
            "Ctrl+S",
        )
        self.revert = button("Revert", self._revert, tip="Drop the changes that are not saved")
        self.check = button(
            "Check the rig", self._check, "next", "Open every device, and name a remedy for each problem"
        )
        self._findings, self._setup = column(spacing=8), label(role="hint", wrap=True)
        new_setup = button(
            "Record a change to the rig…",
            self._offer_new_setup,
            tip="Before you change the focus, a bulb or a filter",
        )
        top = row(label("Rig", "title"), STRETCH, self.revert, self.save)
        side = column(
            self.summary, self._findings, 8, section("Setup"), self._setup, new_setup, STRETCH, margins=14
        )
        main = column(top, self.form, spacing=4, margins=(18, 12), grow=self.form)
        self.setLayout(column(with_side("rig", workspace.memory, main, side, column(self.check, margins=14))))
        self.form.edited.connect(self._present_edits)
        workspace.changed.connect(self._check_at_first)

    def present(self, snapshot: Snapshot) -> None:
        if snapshot.settings != self._loaded:
            self._loaded = snapshot.settings
            self.form.load(snapshot.settings, keep_edits=True)
        since = f"Now in {snapshot.setup.id}: {snapshot.setup.reason}."
        self._setup.setText(f"{since} A scene's gray and color passes must share one setup.")
        if self.diagnosis is not self._listed:
            self._listed = self.diagnosis
            refill(self._findings, self._rows(self.diagnosis) if self.diagnosis else ())

    def leave(self) -> None:
        if self.form.changes:
            dialog = Dialog(self, "Save the settings?", "Sweeps use the saved settings only.")
            dialog.rejected.connect(self._revert)
            dialog.add_cancel("Discard")
            dialog.add_choice("Save", self._save, "primary")
            dialog.open()

    def _present_edits(self) -> None:
        for each in (self.save, self.revert):
            each.setEnabled(bool(self.form.changes))

    def _save(self) -> None:
        changes = self.form.changes

        def saved() -> None:
            self.form.mark_saved()
            self.workspace.announce("The settings are saved.")
            if any(key.partition(".")[0] in _OF_DEVICES for key in changes):
                self._check()

        self.workspace.change_settings(changes, saved)

    def _revert(self) -> None:
        if self.workspace.snapshot:
            self.form.load(self.workspace.snapshot.settings, keep_edits=False)

    def _check_at_first(self) -> None:
        """So that the state of the devices is known from the start."""
        if self.workspace.snapshot and not self._checked_once:
            self._checked_once = True
            self._check()

    def _check(self) -> None:
        def failed(failure: Failure) -> None:
            self.check.setEnabled(True)
            self.summary.say(
                "dim" if failure.kind == "stopped" else "bad",
                "Not checked",
                str(failure),
            )

        self.check.setEnabled(False)
        self.summary.say("dim", "Checking the rig…")
        self.workspace.lanes.rig.submit(
            Job(self.workspace.station.doctor, "Checking the rig", self.take_diagnosis, failed, key="doctor")
        )

    def take_diagnosis(self, diagnosis: Diagnosis) -> None:
        self.diagnosis = diagnosis
        self.check.setEnabled(True)
        self.workspace.devices.diagnosed(diagnosis)
        if diagnosis.ok:
            self.summary.say("good", "The rig is ready")
        else:
            self.summary.say("bad", f"{counted(len(diagnosis.problems), 'problem')} to mend before a sweep")
            self.workspace.announce("The rig has problems. The Rig screen gives their remedies.", "warn")
        self._present_if_current()

    def _rows(self, diagnosis: Diagnosis) -> Iterator[QWidget]:
        if diagnosis.found:
            yield section("Found on USB")
            yield from map(self._found_row, diagnosis.found)
            yield section("Checks")
        elif not self.workspace.station.dataset.simulated:
            yield label("Found on USB: no device of the rig.", "dim", wrap=True)
        yield from map(self._problem_row, (*diagnosis.problems, *diagnosis.warnings))
        for working in diagnosis.working:
            words = column(label(working.subject), label(working.description, "hint", wrap=True), spacing=1)
            yield frame(row(column(label("✓", tone="good"), STRETCH), words, margins=(4, 0), grow=words))

    def _problem_row(self, problem: Problem) -> Banner:
        tone: Tone = "bad" if problem.blocking else "warn"
        text = problem.problem + "\n" + problem.remedy
        if Task.UDEV_RULES not in references(problem.remedy, Task):
            return Banner(tone, problem.subject, text)
        install = button(
            "Install the udev rules…", self._install_rules, tip="Asks for an administrator's password"
        )
        return Banner(tone, problem.subject, text, install)

    def _install_rules(self) -> None:
        lane = self.workspace.lanes.analysis
        self.workspace.run(lane, "Installing the udev rules", install_udev_rules, lambda _: self._check())

    def _found_row(self, device: FoundDevice) -> Banner:
        names, driver = self.form.lights.names, device.settings.get("driver")
        sources: dict[str, str] = {}
        if driver not in LampSettings.ON_A_PORT:
            sources |= {f"wheels.{name}": f"Use as {name} wheel" for name in names("wheels")}
        if driver not in WheelSettings.ON_A_PORT and names("lamps"):
            sources["lamps"] = "Use for all lamps"
        uses = _USES.get(device.kind, sources) if device.settings else {}
        choices = [
            button(text, partial(self._use, prefix, device), "segment") for prefix, text in uses.items()
        ]
        arranged = row if len(choices) <= _MOST_BUTTONS_ABREAST else column
        return Banner("dim", device.name, device.serial_number or device.node, arranged(*choices, spacing=4))

    def _use(self, prefix: str, device: FoundDevice) -> None:
        values = {"serial_number": "", "port": "", "model": ""} | device.settings
        sections = [prefix]
        if prefix == "lamps":
            sections = [f"lamps.{name}" for name in self.form.lights.names("lamps")]
            values = {"driver": "firmata"} | values  # Arduinos' imitations have plain serial adapters
        if f"{sections[0]}.driver" in self.form.editors:
            self.form.reveal(f"{sections[0]}.driver")
            self.form.apply({f"{each}.{name}": value for each in sections for name, value in values.items()})

    def _offer_new_setup(self) -> None:
        def start(reason: str) -> None:
            self.workspace.checked.clear()
            call = partial(self.workspace.station.new_setup, reason)
            self.workspace.run(self.workspace.lanes.rig, "Starting a new setup", call, overridable=True)

        text = "A new setup begins. Earlier scenes cannot be continued or retaken, and the cameras need a re-check."
        dialogs.text_dialog(
            self,
            "Record a change to the rig",
            text,
            "What changes, such as a new bulb",
            "Start a new setup",
            start,
        ).open()
