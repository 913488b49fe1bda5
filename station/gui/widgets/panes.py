"""Layers side by side, with one zoom and one display exposure."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QGridLayout, QWidget

from station.gui.widgets.viewer import Viewer, Viewport
from station.gui.work import viewing
from station.gui.work.messages import Failure
from station.gui.work.viewing import LayerSource
from station.gui.workspace import Workspace
from station.live import Box, Picture

Pane = tuple[str, LayerSource | str]
"""A title, and what to show or why there is nothing."""


class Panes(QWidget):
    def __init__(self, workspace: Workspace, stops: Callable[[], float]) -> None:
        super().__init__()
        self.viewers: list[Viewer] = []
        self._workspace, self._stops = workspace, stops
        self.viewport, self._grid = Viewport(self), QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(4)
        self._panes: Sequence[Pane] = ()
        self._asked: dict[Viewer, object] = {}
        self.viewport.settled.connect(self.redraw)

    def show_panes(self, panes: Sequence[Pane], columns: int | None) -> None:
        """Without `columns`, the first pane is large and the others are stacked beside it."""
        self._panes = panes
        self.viewers += [Viewer(self.viewport) for _ in panes[len(self.viewers) :]]
        while self._grid.takeAt(0):
            pass
        for number, viewer in enumerate(self.viewers):
            if number < len(panes) and columns:
                self._grid.addWidget(viewer, *divmod(number, columns))
            elif number < len(panes):
                self._grid.addWidget(
                    viewer, *((number - 1, 1, 1, 1) if number else (0, 0, len(panes) - 1, 1))
                )
            viewer.setVisible(number < len(panes))
        for place, share in enumerate((2, 1)):
            self._grid.setColumnStretch(place, 0 if columns else share)
        self.redraw()

    def redraw(self) -> None:
        for viewer, (title, source) in reversed(list(zip(self.viewers, self._panes, strict=False))):
            if isinstance(source, str):
                self._asked.pop(viewer, None)
                viewer.title = title
                viewer.say(source)
            elif (asked := (title, source, viewer.visible_box(), self._stops())) != self._asked.get(viewer):
                self._ask(viewer, asked)

    def _ask(self, viewer: Viewer, asked: tuple[str, LayerSource, Box, float]) -> None:
        """The old picture keeps its own title until the new one is here."""

        def show(pictures: tuple[Picture, Picture | None]) -> None:
            if viewer in self._asked:
                viewer.title = asked[0]
                viewer.show_pictures(*pictures)

        def failed(failure: Failure) -> None:
            viewer.title = asked[0]
            viewer.say(str(failure))

        self._asked[viewer] = asked
        if viewer.picture is None:
            viewer.title = asked[0]
            viewer.say("Loading…")
        self._workspace.read(partial(viewing.render, *asked[1:]), show, key=viewer, on_failure=failed)
