"""What all screens have in common."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from station.api import SceneStatus
from station.gui.widgets.basics import Choice
from station.gui.work.reading import Snapshot
from station.gui.workspace import Workspace


class Page(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self.is_current = False
        workspace.changed.connect(self._present_if_current)

    def set_current(self, current: bool) -> None:
        self.is_current = current
        self._present_if_current()
        if not current:
            self.leave()

    def present(self, snapshot: Snapshot) -> None:
        """Show the dataset as it is now. Called on coming into view, and on each change while in view."""
        raise NotImplementedError

    def leave(self) -> None:
        """Let go of whatever should not run out of sight."""

    def _present_if_current(self) -> None:
        if self.is_current and self.workspace.snapshot:
            self.present(self.workspace.snapshot)


class SceneChoice(Choice[str]):
    """Chooses the scene for all screens."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(lambda: workspace.choose_scene(self.value), "The scene", letters=14)
        self._workspace = workspace

    def update_scenes(self, wanted: Callable[[SceneStatus], object] = lambda status: True) -> None:
        chosen, scenes = self._workspace.scene, self._workspace.scenes.items()
        self.offer(
            {
                name: name
                for name, status in scenes
                if name == chosen or (wanted(status) and not status.abandoned)
            }
        )
        self.select(chosen)
