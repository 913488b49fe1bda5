"""Ground truth, decompositions, the benchmark, and the way out to a published dataset."""

from functools import partial

from PySide6.QtWidgets import QTabWidget, QWidget

from analysis.decompose.registry import BASELINES, METHODS
from station.gui import actions
from station.gui.dialogs import Dialog
from station.gui.lanes import ignore
from station.gui.pages.page import Page, SceneChoice
from station.gui.pages.results_objects import ObjectsTab
from station.gui.pages.results_pictures import OWN_METHOD, CompareTab, FocusTab, LayersTab, PictureTab
from station.gui.widgets.basics import STRETCH, Choice, button, check_box, column, label, row
from station.gui.widgets.panels import TextTable
from station.gui.work import scoring, viewing
from station.gui.work.reading import Snapshot
from station.gui.work.scoring import Scores
from station.gui.work.viewing import SceneResults
from station.gui.workspace import Workspace

_NEEDS = {None: "", "lightings": "", "depth": " (needs depth)", "focus": " (needs depth)"}


class BenchmarkTab(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._folder = workspace, scoring.benchmark_folder(workspace.station.dataset)
        self.scores: Scores | None = None
        self.which, self.table = Choice[str](self._fill, "The table to show", letters=44), TextTable()
        self.run = button(
            "Run the benchmark…", self._offer, "next", "Score methods on every scene that has ground truth"
        )
        self._gallery = button(
            "Gallery",
            lambda: actions.show_file(self._folder / "index.html"),
            tip="Every result, with error maps",
        )
        self._files = button(
            "CSV and LaTeX",
            lambda: actions.show_file(self._folder),
            tip="Show the folder that holds the tables",
        )
        self._notes = label(role="hint", wrap=True)
        bar = row(self.which, STRETCH, self._gallery, self._files, self.run)
        self.setLayout(column(bar, self.table, self._notes, spacing=10, margins=(0, 10)))

    def load(self) -> None:
        self._workspace.read(
            partial(scoring.stored_scores, self._workspace.station.dataset), self._take, key="scores"
        )

    def _take(self, scores: Scores | None) -> None:
        self.scores = scores
        self.which.offer({title: title for title in scores.tables} if scores else {})
        for part in (self.which, self._gallery, self._files):
            part.setEnabled(scores is not None)
        key = "Lower is better, and a clear winner among equals is green. Brackets hold 95% intervals over scenes."
        self._notes.setText(
            " ".join([f"{scores.heading}.", key, *scores.notes]) if scores else "It has not been run yet."
        )
        self._fill()

    def _fill(self) -> None:
        if self.scores and self.which.value:
            table = self.scores.tables[self.which.value]
            self.table.fill(table.header, table.rows, table.best)

    def _offer(self) -> None:
        def start() -> None:
            methods = [name for name, box in boxes.items() if box.isChecked()]
            methods += filter(None, [own.text().strip()])
            call = partial(scoring.benchmark, self._workspace.station, methods)
            self._workspace.run(self._workspace.lanes.analysis, "Running the benchmark", call)

        text = "The baselines always run. Finished results are kept, so a run that you cancel goes on later."
        dialog = Dialog(self, "Run the benchmark", text)
        methods = {name: entry for name, entry in METHODS.items() if name not in BASELINES}
        boxes = {
            name: check_box(name + _NEEDS[entry.needs], ignore, entry.summary)
            for name, entry in methods.items()
        }
        for name, box in boxes.items():
            box.setChecked(methods[name].needs is None)
        dialog.add(column(*boxes.values(), spacing=6))
        own = dialog.add_field(f"Your own: {OWN_METHOD}")
        dialog.add_cancel()
        dialog.add_choice("Run", start, "primary")
        dialog.open()


class ResultsPage(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.scene, self.tabs = SceneChoice(workspace), QTabWidget()
        self.layers, self.focus = LayersTab(workspace), FocusTab(workspace)
        self.compare, self.benchmark = CompareTab(workspace), BenchmarkTab(workspace)
        self.objects = ObjectsTab(workspace)
        self._contents = SceneResults({}, {}, None)
        tabs = {
            "Ground truth": self.layers,
            "Objects": self.objects,
            "Focus": self.focus,
            "Decompose": self.compare,
            "Benchmark": self.benchmark,
        }
        for title, tab in tabs.items():
            self.tabs.addTab(tab, title)
        self.build = button(
            "Build ground truth…", self._offer_build, tip="Also dense depth, the fused bracket and the report"
        )
        self.report = button("Report", self._show_report, tip="Open this scene's report in the browser")
        self.export = button(
            "Export…",
            lambda: actions.export(workspace, workspace.scene),
            "primary",
            "Write a dataset to publish",
        )
        back_up = button(
            "Back up…", lambda: actions.back_up(workspace), tip="Make or update a verified second copy"
        )
        self._stale = label("Out of date", "chip", tone="warn")
        self._stale.setFixedHeight(20)
        top = row(
            label("Results", "title"),
            12,
            self.scene,
            self._stale,
            STRETCH,
            self.build,
            self.report,
            back_up,
            self.export,
        )
        self.setLayout(column(12, top, self.tabs, spacing=4, margins=(18, 0)))
        self._stale.hide()
        self.layers.masked.toggled.connect(lambda: self._present_if_current())
        self.tabs.currentChanged.connect(lambda: self._present_if_current())

    def present(self, snapshot: Snapshot) -> None:
        self.scene.update_scenes()
        self.build.setEnabled(self.workspace.scene is not None)
        if self.tabs.currentWidget() is self.benchmark:
            self.benchmark.load()
        if name := self.workspace.scene:
            call = partial(
                viewing.contents, self.workspace.station.dataset, name, self.layers.masked.isChecked()
            )
            self.workspace.read(call, partial(self._take_contents, name), key="contents")
        else:
            self._take_contents("", self._contents)

    def _take_contents(self, name: str, contents: SceneResults) -> None:
        self._contents, status = contents, self.workspace.scenes.get(name)
        self.report.setEnabled(contents.report is not None)
        self._stale.setVisible(bool(contents.layers and status and not status.has_truth))
        if isinstance(tab := self.tabs.currentWidget(), PictureTab | ObjectsTab):
            tab.present(name, contents)

    def _show_report(self) -> None:
        if self._contents.report:
            actions.show_file(self._contents.report)

    def _offer_build(self) -> None:
        def build(name: str | None) -> None:
            actions.build_truth(self.workspace, name, joint=joint.isChecked())

        dialog = Dialog(
            self, "Build ground truth", "Whatever is up to date is skipped. No captured frame is changed."
        )
        joint = check_box(
            "Fit the conditions jointly", ignore, "Less noise, since the lights of each mixture must add up"
        )
        dialog.add(joint)
        dialog.add_cancel()
        dialog.add_choice("Every scene", lambda: build(None))
        dialog.add_choice("This scene", lambda: build(self.workspace.scene), "primary")
        dialog.open()
