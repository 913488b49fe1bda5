"""The tabs of Results that show pictures: ground truth, the focus bracket, and decompositions."""

from functools import partial

from PySide6.QtWidgets import QWidget

from analysis.decompose.registry import DEFAULT, METHODS
from station.gui import dialogs
from station.gui.widgets.basics import (
    STRETCH,
    Choice,
    Item,
    button,
    check_box,
    column,
    label,
    row,
    set_tip,
    slider,
)
from station.gui.widgets.panes import Pane, Panes
from station.gui.words import plain, sentence
from station.gui.work import scoring
from station.gui.work.scoring import TRUTH, ShownTrial
from station.gui.work.viewing import LAYERS, SceneResults
from station.gui.workspace import Workspace

_NO_TRUTH = "This scene has no ground truth yet.\nIt can be built once the gray and color passes are done."
OWN_METHOD = "module:Name, or /path/to/file.py:Name"
_LAYERS_KEY = "layout/layers"
_COLUMNS = (1, 1, 2, 3, 2, 3, 3, 4, 4, 3, 4)
"""By the number of panes."""


class PictureTab(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self.scene, self.contents = "", SceneResults({}, {}, None)
        self.condition = Choice[str](self.update_panes, "The lighting condition")
        self.exposure = slider(-12, 12, 0, self._expose, "Display exposure. The data does not change.")
        self.exposure.setFixedWidth(110)
        self._stops = label("+0.0 EV", "dim")
        self._stops.setFixedWidth(56)
        self.panes = Panes(workspace, lambda: self.exposure.value() / 3)

    def lay_out(self, *tools: Item) -> None:
        bar = row(self.condition, 6, *tools, STRETCH, self.exposure, self._stops, spacing=4)
        self.setLayout(column(bar, self.panes, spacing=10, margins=(0, 10), grow=self.panes))
        self._show_tools(False)

    def present(self, scene: str, contents: SceneResults) -> None:
        self.scene, self.contents = scene, contents
        self.condition.offer({condition: condition for condition in self.conditions()})
        self.condition.setMinimumContentsLength(min(max(map(len, self.conditions()), default=0) + 1, 12))
        self.update_panes()

    def conditions(self) -> list[str]:
        return list(self.contents.layers)

    def update_panes(self) -> None:
        if condition := self.condition.value:
            set_tip(self.condition, self.contents.lights[condition])
            self.show_condition(condition)
        else:
            self.panes.show_panes([("", self.why_empty())], 1)
        self._show_tools(condition is not None)

    def _show_tools(self, shown: bool) -> None:
        for tool in self.children():
            if isinstance(tool, QWidget) and tool is not self.panes:
                tool.setVisible(shown)

    def show_condition(self, condition: str) -> None:
        raise NotImplementedError

    def why_empty(self) -> str:
        return plain(self.contents.obstacle) or _NO_TRUTH

    def _expose(self) -> None:
        self._stops.setText(f"{self.exposure.value() / 3:+.1f} EV")
        self.panes.redraw()


class LayersTab(PictureTab):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.toggles = {
            name: button(name, self._toggled, "segment", "Show or hide this layer") for name in LAYERS
        }
        shown = str(workspace.memory.value(_LAYERS_KEY, " ".join(LAYERS[:6]))).split()
        for name, toggle in self.toggles.items():
            toggle.setCheckable(True)
            toggle.setChecked(name in shown)
        tip = "Blank reflectance and illumination where it is dark, or where a channel is not valid"
        self.masked = check_box("Hide the dark", lambda: None, tip)
        self.masked.setChecked(True)
        self.lay_out(*self.toggles.values(), 8, self.masked)

    def show_condition(self, condition: str) -> None:
        sources = self.contents.layers[condition]
        for name, toggle in self.toggles.items():
            toggle.setEnabled(name in sources)
        panes: list[Pane] = [
            (name + " (estimated)" * (name in self.contents.estimated), sources[name])
            for name in self._chosen()
            if name in sources
        ]
        self.panes.show_panes(panes or [("", "Choose a layer above.")], _COLUMNS[len(panes)])

    def _chosen(self) -> list[str]:
        return [name for name, toggle in self.toggles.items() if toggle.isChecked()]

    def _toggled(self) -> None:
        self.workspace.memory.setValue(_LAYERS_KEY, " ".join(self._chosen()))
        self.update_panes()


class FocusTab(PictureTab):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.slice = slider(0, 0, 0, self.update_panes, "Move through the bracket")
        self.slice.setFixedWidth(360)
        self.lay_out(8, label("Near", "dim"), 4, self.slice, 4, label("Far", "dim"))

    def conditions(self) -> list[str]:
        return list(self.contents.brackets)

    def why_empty(self) -> str:
        return "This scene has no focus bracket.\nSweep its focus pass last, since that moves the lens."

    def show_condition(self, condition: str) -> None:
        bracket = self.contents.brackets[condition]
        self.slice.setMaximum(len(bracket.slices) - 1)
        index = self.slice.value()
        unfused: Pane = ("All in focus", plain(bracket.note) or "Build the ground truth to fuse the slices.")
        results: list[Pane] = list(bracket.results.items()) or [unfused]
        self.panes.show_panes(
            [(f"Slice {index + 1} of {len(bracket.slices)}", bracket.slices[index]), *results], None
        )


class CompareTab(PictureTab):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.methods = [Choice[str](self.update_panes, letters=14) for _ in range(2)]
        for choice, first in zip(self.methods, (DEFAULT, "color-retinex"), strict=True):
            choice.offer({name: name for name in METHODS}, first)
        self.own = button("Your own…", self._offer_own, "quiet", "Compare a method of your own")
        self.run = button("Decompose", self._run, "next", "Run both methods on this picture, and score them")
        self.tried: dict[str, ShownTrial] = {}
        self.lay_out(
            8,
            label("Compare", "dim"),
            4,
            self.methods[0],
            label("with", "dim"),
            self.methods[1],
            self.own,
            6,
            self.run,
        )

    def show_condition(self, condition: str) -> None:
        for choice in self.methods:
            set_tip(choice, METHODS[choice.value].summary if choice.value in METHODS else choice.value or "")
        call = partial(scoring.tried, self.workspace.station, self.scene, condition, self._chosen())
        self.workspace.read(call, self._show_tried, key="tried")

    def _offer_own(self) -> None:
        def add(address: str) -> None:
            self.methods[1].offer({name: name for name in (*METHODS, address)})
            self.methods[1].select(address)
            self.update_panes()

        text = "It takes the inputs and returns reflectance and shading, as the benchmark's page describes."
        dialogs.text_dialog(self, "Your own method", text, OWN_METHOD, "Choose it", add).open()

    def _show_tried(self, tried: dict[str, ShownTrial]) -> None:
        self.tried = tried
        names = (TRUTH, *self._chosen())
        if self.condition.value:
            self.panes.show_panes(
                [self._pane(name, layer) for layer in scoring.LAYERS for name in names], len(names)
            )

    def _pane(self, name: str, layer: str) -> Pane:
        title, found = (
            f"True {layer}" if name == TRUTH else f"{sentence(layer)} by {name}",
            self.tried.get(name),
        )
        if found is None:
            return title, "Press Decompose."
        score = f"  ·  LMSE {found.scores[layer]:.4f}" if found.scores else ""
        return title + score, found.layers[layer]

    def _chosen(self) -> list[str]:
        return [choice.value or DEFAULT for choice in self.methods]

    def _run(self) -> None:
        chosen = list(dict.fromkeys(self._chosen()))
        call = partial(
            scoring.try_methods,
            self.workspace.station,
            self.scene,
            self.condition.value or "",
            chosen,
        )
        self.workspace.run(self.workspace.lanes.analysis, f"Decomposing {self.scene}", call)
