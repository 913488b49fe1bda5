"""Every scene, where it stands, and its next step."""

from functools import partial

from PySide6.QtCore import QRectF, Qt, QTimer
from PySide6.QtGui import QImage, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QMenu, QWidget

from station.api import SceneStatus
from station.gui import actions, corrections, steps, theme, words
from station.gui.actions import PASS_NAMES
from station.gui.lanes import ignore
from station.gui.pages.page import Page
from station.gui.theme import Tone, colour
from station.gui.widgets.basics import (
    STRETCH,
    Elided,
    button,
    column,
    frame,
    label,
    row,
    scrolling,
    set_tip,
    set_tone,
    styled,
)
from station.gui.widgets.condition_cell import draw_thumbnail
from station.gui.work.reading import Snapshot
from station.gui.workspace import Workspace

_CARD_WIDTH = 290
_PICTURE_HEIGHT = 190
_BARS_HEIGHT = 34
_CARDS_AT_ONCE = 3
"""Making and styling more would hold up the event loop."""


def standing(workspace: Workspace, status: SceneStatus) -> tuple[Tone, str]:
    states: tuple[tuple[object, Tone, str], ...] = (
        (workspace.sweeping == status.name, "accent", "Sweeping"),
        (status.abandoned, "dim", "Abandoned"),
        (steps.is_unfinished(status), "warn", "Unfinished"),
        (status.verdict == "failed", "bad", "Failed checks"),
        (workspace.refused_paint(status.name), "bad", "Do not paint"),
        (workspace.cleared_to_paint(status.name), "good", "Safe to paint"),
        (status.safe_to_paint, "accent", "Backed up"),
        (status.needs_backup and status.verdict == "passed", "warn", "Needs a backup"),
        (status.has_truth and status.never_painted, "good", "Estimated truth"),
        (status.has_truth, "good", "Ground truth"),
        (status.verdict == "passed", "accent", "Passed checks"),
        (status.age_days is not None, "dim", "Unchecked"),
    )
    return next(((tone, text) for holds, tone, text in states if holds), ("dim", "New"))


class Cover(QWidget):
    """The scene's picture, above a bar for each pass."""

    def __init__(self) -> None:
        super().__init__()
        self.image: QImage | None = None
        self.status: SceneStatus | None = None
        self.setFixedHeight(_PICTURE_HEIGHT + _BARS_HEIGHT)

    def paintEvent(self, event: QPaintEvent) -> None:
        picture = QRectF(self.rect()).adjusted(0, 0, 0, -_BARS_HEIGHT)
        with QPainter(self) as painter:
            painter.setOpacity(0.4 if self.status and self.status.abandoned else 1)
            draw_thumbnail(painter, picture, self.image, 5)
            if self.status and self.status.age_days is None:
                painter.setPen(colour("faint"))
                painter.drawText(picture, Qt.AlignmentFlag.AlignCenter, "No frames yet")
            font, width = painter.font(), (self.width() + 4) / len(PASS_NAMES)
            font.setPixelSize(11)
            painter.setFont(font)
            for number, (pass_, state) in enumerate(self.status.passes.items() if self.status else ()):
                bar = QRectF(number * width, picture.bottom() + 10, width - 4, 4)
                share = (
                    state.steps_done / state.steps_planned if state.steps_planned else state.state == "done"
                )
                painter.fillRect(bar, colour("line"))
                done = QRectF(bar.left(), bar.top(), bar.width() * share, bar.height())
                painter.fillRect(done, colour("warn" if state.state == "unfinished" else "accent"))
                painter.setPen(colour("faint" if state.state == "none" else "dim"))
                painter.drawText(bar.adjusted(0, 7, 0, 20), PASS_NAMES[pass_])


class SceneCard(QFrame):
    def __init__(self, workspace: Workspace, name: str) -> None:
        super().__init__()
        self._workspace, self._name = workspace, name
        self.cover, self.chip, self.note = Cover(), label(role="chip"), Elided(role="hint")
        self.next_step = button("", self._go_on, "next")
        self.more = button("", self._show_menu, "quiet", "Notes, checks, retakes and more")
        self.more.setIcon(theme.icon("more"))
        title = styled(Elided(name, "heading"), tip=name)
        buttons = row(self.next_step, self.more, spacing=4, grow=self.next_step)
        words = column(row(title, self.chip, grow=title), self.note, spacing=3)
        styled(self, "card").setLayout(column(self.cover, words, buttons, spacing=9, margins=10))

    def present(self, status: SceneStatus) -> None:
        before, self.cover.status = self.cover.status, status
        sweeping = self._workspace.sweeping == self._name
        tone, text = standing(self._workspace, status)
        self.chip.setText(text)
        set_tone(self.chip, tone)
        self.note.setText(
            "  ·  ".join(
                [words.age(status.age_days), *["Never painted"] * status.never_painted, *status.notes[-1:]]
            )
        )
        self.next_step.setText("Watch the sweep" if sweeping else steps.next_step_words(status))
        set_tip(self.next_step, "" if steps.awaits_color(status) else status.next_step.text)
        set_tip(self.note, "\n".join(status.notes))
        set_tip(
            self.cover, "\n".join(f"{PASS_NAMES[pass_]}: {state}" for pass_, state in status.passes.items())
        )
        self.cover.update()
        if status.age_days is not None and (before is None or before.passes != status.passes):
            call = partial(self._workspace.station.thumbnail, self._name)
            self._workspace.read(call, self._take_cover, on_failure=ignore, urgent=False)

    def _take_cover(self, jpeg: bytes | None) -> None:
        self.cover.image = QImage.fromData(jpeg) if jpeg else None
        self.cover.update()

    def _go_on(self) -> None:
        if self._workspace.sweeping == self._name:
            self._workspace.go("sweep")
        else:
            steps.take_next_step(self._workspace, self._name)

    def _show_menu(self) -> None:
        menu, workspace, name = QMenu(self), self._workspace, self._name
        status = workspace.scenes[name]
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Notes…", lambda: actions.add_note(workspace, name))
        if status.needs_no_gray and not status.never_painted:
            menu.addAction("Sweep without paint", lambda: workspace.go_sweep(name, "color"))
        menu.addAction("Look at the frames", lambda: workspace.go("frames", name))
        menu.addAction("Findings and retakes", lambda: steps.show_findings(workspace, name))
        menu.addAction("Sweep a focus bracket", lambda: workspace.go_sweep(name, "focus"))
        menu.addAction("Results", lambda: workspace.go("results", name))
        menu.addSeparator()
        menu.addAction("Check again", lambda: actions.check(workspace, name)).setEnabled(
            status.age_days is not None
        )
        menu.addAction("Import RAW files…", lambda: actions.import_pass(workspace, name))
        menu.addAction("Witness patches…", lambda: corrections.apply_witnesses(workspace, name))
        menu.addSeparator()
        menu.addAction("Rename…", lambda: corrections.rename(workspace, name))
        if status.painted and not status.passes["color"].conditions:
            menu.addAction("Not painted after all…", lambda: corrections.unpaint(workspace, name))
        if not any(state.conditions or state.steps_done for state in status.passes.values()):
            menu.addAction("Remove…", lambda: corrections.remove(workspace, name))
        menu.addAction(
            "Put back" if status.abandoned else "Abandon…", lambda: actions.abandon(workspace, name)
        )
        menu.popup(self.more.mapToGlobal(self.more.rect().bottomLeft()))


class BoardPage(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.cards: dict[str, SceneCard] = {}
        self._arranged: tuple[int, list[str]] = (0, [])
        self._grid, self._summary = QGridLayout(), Elided(role="dim")
        self._grid.setSpacing(12)
        hint = (
            "On a new rig, first check the devices on the Rig screen and go through Calibrate.\n"
            "Then stand gray objects in the tent and add them as a scene. Its card shows each step that follows."
        )
        words = [label("No scenes yet", "title"), label(hint, "dim")]
        for each in words:
            each.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._empty = frame(column(150, *words))
        top = row(
            label("Scenes", "title"),
            6,
            self._summary,
            button(
                "Verify files",
                lambda: actions.verify(workspace),
                tip="Check every stored file against its checksum",
            ),
            button(
                "Back up…", lambda: actions.back_up(workspace), tip="Make or update a verified second copy"
            ),
            button("New scene…", lambda: actions.new_scene(workspace), "primary", "Add a scene (Ctrl+N)"),
            margins=(18, 12),
            grow=self._summary,
        )
        cards = scrolling(column(self._empty, self._grid, STRETCH, 12, margins=(18, 0)))
        self.setLayout(column(top, cards, spacing=0))
        self._empty.hide()

    def present(self, snapshot: Snapshot) -> None:
        scenes = snapshot.scenes
        new = [name for name in scenes if name not in self.cards]
        self.cards |= {name: SceneCard(self.workspace, name) for name in new[:_CARDS_AT_ONCE]}
        for name, card in self.cards.items():
            if name in scenes:
                card.present(scenes[name])
        if new[_CARDS_AT_ONCE:]:
            QTimer.singleShot(1, self, self._present_if_current)
        in_work = [status for status in scenes.values() if not status.abandoned]
        finished = sum(status.has_truth for status in in_work)
        self._summary.setText(f"{finished} of {len(in_work)} with ground truth" if in_work else "")
        self._empty.setVisible(not scenes)
        self._arrange()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _arrange(self) -> None:
        scenes, columns = self.workspace.scenes, max(1, (self.width() - 34) // _CARD_WIDTH)
        order = sorted(
            (name for name in scenes if name in self.cards), key=lambda name: scenes[name].abandoned
        )
        if (columns, order) == self._arranged:
            return
        self._arranged = columns, order
        while self._grid.takeAt(0):
            pass
        for place in range(max(columns, self._grid.columnCount())):
            self._grid.setColumnStretch(place, int(place < columns))
        for number, name in enumerate(order):
            self._grid.addWidget(self.cards[name], *divmod(number, columns))
        for name, card in self.cards.items():
            card.setVisible(name in scenes)
