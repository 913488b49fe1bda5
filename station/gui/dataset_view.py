"""The frame around an open dataset's screens."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSettings, QSize, Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QFrame, QMenu, QStackedWidget, QToolButton, QWidget

from station.api import Station
from station.gui import actions, dialogs, steps, theme, words
from station.gui.attendant import Attendant
from station.gui.dialogs import Dialog
from station.gui.lanes import Lanes
from station.gui.pages.board import BoardPage
from station.gui.pages.calibrate import CalibratePage
from station.gui.pages.frames import FramesPage
from station.gui.pages.live import LivePage
from station.gui.pages.page import Page
from station.gui.pages.reposition import RepositionPage
from station.gui.pages.results import ResultsPage
from station.gui.pages.rig import RigPage
from station.gui.pages.sweep import SweepPage
from station.gui.widgets.bars import DeviceStrip, StatusBar
from station.gui.widgets.basics import STRETCH, Elided, button, column, frame, label, row, set_tone, styled
from station.gui.widgets.panels import Banner
from station.gui.work.messages import Failure
from station.gui.workspace import Workspace
from station.version import __version__

PAGES: dict[str, tuple[type[Page], str]] = {
    "board": (BoardPage, "Every scene and its next step"),
    "live": (LivePage, "Look through the camera, and work the rig by hand"),
    "sweep": (SweepPage, "Photograph a pass"),
    "reposition": (RepositionPage, "Put the objects back where they stood in the gray pass"),
    "results": (ResultsPage, "Ground truth, decompositions and export"),
    "calibrate": (CalibratePage, "Cameras, colour, noise and polarizers"),
    "rig": (RigPage, "Settings, and checking the devices"),
    "frames": (FramesPage, "Look at any stored shot or frame"),
}
_SHORTCUTS = """Ctrl+1 to Ctrl+8: the screens
Ctrl+N: new scene
Ctrl+Return: start or resume a sweep
Space: pause a sweep, take a test shot, measure the shift, or flick between two frames
C and P: mark clipping, and focus peaking
Ctrl+B: black out the screen
Ctrl+S and Ctrl+Z: save the settings or the mask, and undo
F10: the menu
F5: read the dataset again
F11: full screen
Ctrl+W and Ctrl+Q: close the dataset, and quit

In a picture: scroll or + and - to zoom, drag to pan, 1 for 100%, and double-click or 0 to see all of it."""


class DatasetView(QWidget):
    def __init__(
        self, station: Station, lanes: Lanes, memory: QSettings, on_close: Callable[[], object]
    ) -> None:
        super().__init__()
        self.workspace = workspace = Workspace(station, lanes, memory, self)
        self.attendant = Attendant(workspace)
        self.pages = {name: kind(workspace) for name, (kind, _) in PAGES.items()}
        self.page_buttons = {
            name: self._page_button(name, number) for number, name in enumerate(PAGES, start=1)
        }
        self.status_bar = StatusBar(workspace)
        self.device_strip = DeviceStrip(workspace.devices, partial(self.show_page, "rig"))
        self.current = ""
        self._opening = True
        self._stack, self._facts = QStackedWidget(), Elided(role="hint")
        for page in self.pages.values():
            self._stack.addWidget(page)
        fix = button("Open the dataset's folder", lambda: actions.show_file(station.folder))
        restore = button("Restore from a backup…", lambda: actions.restore(workspace))
        self.trouble = Banner(
            "bad", "", "", row(restore, fix, button("Read it again", workspace.refresh), STRETCH)
        )
        rail = frame(column(*self.page_buttons.values(), STRETCH, spacing=2, margins=6), "rail")
        middle = row(rail, column(self.trouble, self._stack, grow=self._stack), spacing=0)
        self.setLayout(column(self._header(on_close), middle, self.status_bar, spacing=0, grow=middle))
        workspace.page_wanted.connect(self.show_page)
        workspace.changed.connect(self._update)
        for lane in lanes.all:
            lane.failed.connect(self._report)
        self.show_page("board")
        workspace.refresh()

    def show_page(self, name: str) -> None:
        if name != self.current:
            if self.current:
                self.pages[self.current].set_current(False)
            self.current = name
            self.workspace.withdraw_clearances()
            self.workspace.announce("")
            self._stack.setCurrentWidget(self.pages[name])
            self.pages[name].set_current(True)
        self.page_buttons[name].setChecked(True)

    def _page_button(self, name: str, number: int) -> QToolButton:
        result = QToolButton()
        result.setText(name.capitalize())
        result.setCheckable(True)
        result.setAutoExclusive(True)
        result.setIcon(theme.icon(name))
        result.setIconSize(QSize(24, 24))
        result.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
        result.setFixedWidth(72)
        result.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        result.clicked.connect(lambda: self.show_page(name))
        QShortcut(QKeySequence(f"Ctrl+{number}"), result, result.click)
        return styled(result, "page", f"{PAGES[name][1]} (Ctrl+{number})")

    def _header(self, on_close: Callable[[], object]) -> QFrame:
        station = self.workspace.station
        menu_button = button("", lambda: None, "quiet", "Menu", "F10")
        menu_button.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # or Space would open it when another button goes
        menu_button.setMenu(self._menu(on_close))
        self.blackout_button = button(
            "", self.attendant.blackout.begin, "quiet", "Black out every screen", "Ctrl+B"
        )
        for each, name in ((menu_button, "menu"), (self.blackout_button, "blackout")):
            each.setIcon(theme.icon(name))
            each.setIconSize(QSize(20, 20))
            each.setAccessibleName(name)
        menu_button.setFixedWidth(68)
        names = column(
            styled(Elided(station.folder.name, "heading"), tip=str(station.folder)), self._facts, spacing=0
        )
        self.simulated_mark = styled(
            label("SIMULATED RIG"), "simulated", "No device is used, and no picture is real"
        )
        self.simulated_mark.setFixedHeight(24)
        parts = (menu_button, 18, names, self.simulated_mark, 12, self.device_strip, self.blackout_button)
        header = frame(row(*parts, margins=(8, 5), grow=names), "header")
        self.simulated_mark.setVisible(station.dataset.simulated)
        set_tone(header, "simulated" if station.dataset.simulated else None)
        return header

    def _menu(self, on_close: Callable[[], object]) -> QMenu:
        menu, workspace = QMenu(self), self.workspace

        def add(text: str, action: Callable[[], object], keys: str = "") -> None:
            self.addAction(menu.addAction(text, QKeySequence(keys), action))

        add("New scene…", lambda: actions.new_scene(workspace), "Ctrl+N")
        add("Back up…", lambda: actions.back_up(workspace))
        add("Restore from a backup…", lambda: actions.restore(workspace))
        add("Show the dataset's folder", lambda: actions.show_file(workspace.station.folder))
        add("Read the dataset again", self._read_again, "F5")
        menu.addSeparator()
        darkens = menu.addAction("Black out during exposures")
        darkens.setCheckable(True)
        darkens.setChecked(self.attendant.darkens)
        darkens.toggled.connect(self.attendant.set_darkens)
        add(
            "Keyboard shortcuts",
            lambda: dialogs.tell(self, f"Keys of version {__version__}", _SHORTCUTS),
            "F1",
        )
        menu.addSeparator()
        add("Close this dataset", on_close, "Ctrl+W")
        return menu

    def _read_again(self) -> None:
        self.workspace.withdraw_clearances()
        self.workspace.refresh()

    def _update(self) -> None:
        snapshot, unreadable = self.workspace.snapshot, self.workspace.unreadable
        if unreadable:
            remedy = unreadable.remedy or "Correct that file in a text editor, or copy it from a backup."
            self.trouble.say("bad", "The dataset cannot be read", f"{unreadable.cause} {remedy}")
        elif snapshot:
            self.trouble.hide()
            setup = snapshot.setup.id.replace("-", " ").capitalize()
            self._facts.setText(f"{setup}  ·  {words.size(snapshot.free_bytes)} free")
            if self._opening:
                self._opening = False
                self._offer_to_resume()

    def _offer_to_resume(self) -> None:
        status = next(filter(steps.is_unfinished, self.workspace.scenes.values()), None)
        if status is None or status.next_step.pass_ is None:
            return
        pass_ = status.next_step.pass_
        text = f"The {pass_} pass of {status.name} has {status.passes[pass_]} stored. Resuming shoots only the rest."
        dialog = Dialog(self, "A sweep was interrupted", text)
        dialog.add_cancel("Later")
        dialog.add_choice(
            "Resume", lambda: self.workspace.go_sweep(status.name, pass_, start=True), "primary"
        )
        dialog.open()

    def _report(self, failure: Failure) -> None:
        dialogs.report(self, failure)
