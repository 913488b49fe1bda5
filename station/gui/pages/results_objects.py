"""The editor for the mask of the objects, on which every score rests."""

from functools import partial
from typing import Literal

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from analysis.arrays import Mask
from analysis.truth.labels import MAX_OBJECTS, Objects
from analysis.truth.selection import Selector, selectors
from station.gui.dialogs import Dialog
from station.gui.widgets.basics import (
    STRETCH,
    Choice,
    Segments,
    button,
    column,
    frame,
    label,
    row,
    section,
    slider,
)
from station.gui.widgets.label_canvas import LabelCanvas, ink
from station.gui.widgets.panels import SIDE_WIDTH, Banner
from station.gui.widgets.panes import Panes
from station.gui.work.link import link
from station.gui.work.viewing import SceneResults
from station.gui.workspace import Workspace
from station.live import Box

Tool = Literal["select", "brush", "erase"]
_TOOLS: dict[Tool, str] = {"select": "Select", "brush": "Brush", "erase": "Erase"}
_SELECTORS: dict[Selector, str] = {"grabcut": "GrabCut", "sam": "SAM 2.1"}
_HINT = "Click an object, or drag a box around it, to add it to the chosen label. The right button pans."


class ObjectsTab(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._scene, self._approved, self._is_edited = workspace, "", False, False
        self._stamp: object = None
        self.panes = Panes(workspace, lambda: 0)
        self.canvas = LabelCanvas(self.panes.viewport)
        self.panes.viewers.append(self.canvas)
        self.state, self.names = Banner(), QListWidget()
        self.tool, self.selector = (
            Segments(_TOOLS, self._arm),
            Choice[Selector](self._arm, "What finds the object"),
        )
        self.selector.offer({each: _SELECTORS[each] for each in selectors()})
        self.width_ = slider(0, 50, 30, self._arm, "The brush's width")
        self.opacity = slider(0, 255, self.canvas.opacity, self._arm, "The overlay's opacity")
        self.undo = button("Undo", self.canvas.undo, tip="The last change of the mask", keys="Ctrl+Z")
        self.save = button(
            "Save", partial(self._save, False), tip="Keep it without approving it", keys="Ctrl+S"
        )
        self.approve = button(
            "Approve", partial(self._save, True), "primary", "Save it, and vouch for it in exports"
        )
        self.add = button("New label", self._add, tip="Double-click a label to rename it")
        clear = button(
            "Clear", lambda: self.canvas.fill(self.canvas.labels == self._label, 0), tip="Empty this label"
        )
        side = column(
            *(self.state, row(self.tool, self.selector, grow=self.tool), label(_HINT, "hint", wrap=True)),
            row(label("Brush", "dim"), self.width_, label("Overlay", "dim"), self.opacity),
            *(section("Objects"), self.names, row(self.add, clear, STRETCH, self.undo)),
            row(self.save, self.approve, grow=self.approve),
            margins=14,
        )
        self._side = frame(side, "card")
        self._side.setFixedWidth(SIDE_WIDTH)
        self.setLayout(row(self.panes, self._side, spacing=12, margins=(0, 10), grow=self.panes))
        self.canvas.boxed.connect(self._select)
        self.canvas.edited.connect(self._edited)
        self.names.itemChanged.connect(lambda: self._edited())
        self.names.currentRowChanged.connect(lambda: self._arm())
        self._side.setEnabled(False)

    def present(self, scene: str, contents: SceneResults) -> None:
        if self._is_edited:
            if scene != self._scene:
                self._offer_to_keep(scene, contents)
            return
        if not contents.layers:
            self._scene, self._stamp = scene, None
            self._side.setEnabled(False)
            self.state.hide()
            self.panes.show_panes([("", "The mask is made with the ground truth. Build that first.")], 1)
            return
        picture = next(iter(contents.layers.values()))["Diffuse"]
        self.panes.show_panes([("", picture)], 1)
        if picture != self._stamp:
            self._scene, self._stamp = scene, picture
            self._side.setEnabled(False)
            self._workspace.read(partial(self._workspace.station.objects, scene), self._take, key="objects")

    def _offer_to_keep(self, scene: str, contents: SceneResults) -> None:
        def discard() -> None:
            self._is_edited, self._stamp = False, None
            self._workspace.choose_scene(scene)

        self._workspace.choose_scene(self._scene)
        dialog = Dialog(self, f"The mask of {self._scene} is not saved")
        dialog.add_choice("Discard the changes", discard, "danger")
        dialog.add_cancel("Keep editing", "primary")
        dialog.open()

    def _take(self, objects: Objects) -> None:
        self.canvas.load(objects.labels)
        self.names.clear()
        for name in objects.names:
            self._add(name)
        self.names.setCurrentRow(0)
        self._approved, self._is_edited = objects.approved, False
        self._side.setEnabled(True)
        self._show_state()

    @property
    def _label(self) -> int:
        return max(self.names.currentRow(), 0) + 1

    def _add(self, name: str = "") -> None:
        number, swatch = self.names.count() + 1, QPixmap(12, 12)
        swatch.fill(ink(number))
        item = QListWidgetItem(QIcon(swatch), name or f"object {number}")
        item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
        self.names.addItem(item)
        self.names.setCurrentItem(item)
        self.add.setEnabled(number < MAX_OBJECTS)

    def _arm(self) -> None:
        canvas = self.canvas
        canvas.brush = {"select": None, "brush": self._label, "erase": 0}[self.tool.value]
        canvas.radius, canvas.opacity = 0.05 * 2 ** (self.width_.value() / 7 - 7), self.opacity.value()
        canvas.update()

    def _select(self, place: Box) -> None:
        def found(mask: Mask) -> None:
            if scene == self._scene:
                self.canvas.fill(mask, number)

        scene, number, workspace = self._scene, self._label, self._workspace
        call = partial(workspace.station.select_object, scene, place, by=self.selector.value or "grabcut")
        workspace.run(workspace.lanes.analysis, "Finding the object", call, found)

    def _edited(self) -> None:
        self._is_edited = True
        self._show_state()

    def _show_state(self) -> None:
        self.undo.setEnabled(self.canvas.can_undo)
        self.save.setEnabled(self._is_edited)
        self.approve.setEnabled(self._is_edited or not self._approved)
        if self._is_edited:
            self.state.say("accent", "Changed, and not saved")
        elif self._approved:
            self.state.say("good", "Approved")
        else:
            self.state.say("warn", "Not approved", "Every score counts only what is coloured here.")

    def _save(self, approved: bool) -> None:
        def saved(_: None) -> None:
            self._approved, self._is_edited = approved, not (self.canvas.labels == labels).all()
            self._show_state()

        workspace, labels = self._workspace, self.canvas.labels.copy()
        names = [self.names.item(number).text() for number in range(self.names.count())]
        call = partial(
            workspace.station.set_objects,
            self._scene,
            labels,
            names,
            approved=approved,
            progress=link.progress,
        )
        workspace.run(workspace.lanes.rig, f"Saving the mask of {self._scene}", call, saved)
