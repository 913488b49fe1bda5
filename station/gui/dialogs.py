"""Questions and errors. None of them blocks the event loop: the answer comes as a call."""

from collections.abc import Callable, Collection
from pathlib import Path

from PySide6.QtCore import QRegularExpression, Qt
from PySide6.QtGui import QGuiApplication, QPixmap, QRegularExpressionValidator
from PySide6.QtWidgets import QDialog, QFileDialog, QFrame, QLabel, QLayout, QLineEdit, QPushButton, QWidget

from station.gui.desktop import APP_NAME
from station.gui.lanes import ignore
from station.gui.theme import Tone
from station.gui.widgets.basics import STRETCH, button, column, label, row, styled
from station.gui.widgets.panels import selectable
from station.gui.words import plain
from station.gui.work.messages import Failure

_WIDTH = 560
_LONGEST_TEXT = 900


class Dialog(QDialog):
    def __init__(self, parent: QWidget, title: str, text: str = "", tone: Tone | None = None) -> None:
        super().__init__(parent.window())
        self.setWindowTitle(APP_NAME)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.title = label(title, "title", wrap=True, tone=tone)
        self._body = column(self.title, spacing=12)
        self._choices = row(STRETCH)
        self.setLayout(column(self._body, self._choices, spacing=22, margins=24))
        self.setFixedWidth(_WIDTH)
        self.add_text(text)

    def add(self, item: QWidget | QLayout) -> None:
        if isinstance(item, QLayout):
            self._body.addLayout(item)
        else:
            self._body.addWidget(item)

    def add_text(self, text: str, role: str = "") -> None:
        if text := plain(text):
            cut = text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"
            self.add(selectable(label(cut, role, wrap=True)))

    def add_picture(self, path: Path | None) -> None:
        if path and not (pixmap := QPixmap(path)).isNull():
            fitted = pixmap.scaled(
                _WIDTH - 48,
                320,
                Qt.AspectRatioMode.KeepAspectRatio,
                Qt.TransformationMode.SmoothTransformation,
            )
            self.add(QLabel(pixmap=fitted, alignment=Qt.AlignmentFlag.AlignCenter))

    def add_field(self, placeholder: str, text: str = "") -> QLineEdit:
        field = QLineEdit(text, placeholderText=placeholder)
        self.add(field)
        field.setFocus()
        return field

    def add_folder_field(self, folder: Path | None) -> QLineEdit:
        field = QLineEdit(str(folder or ""), placeholderText="A folder")
        browse = button(
            "Browse…", lambda: pick_folder(self, field.text(), lambda path: field.setText(str(path)))
        )
        self.add(row(field, browse))
        return field

    def add_choice(
        self,
        text: str,
        action: Callable[[], object] = ignore,
        role: str = "",
        *,
        needs: QLineEdit | None = None,
    ) -> QPushButton:
        """It closes the dialog, then acts. Enter presses the primary one."""

        def choose() -> None:
            self.accept()
            action()

        choice = button(text, choose, role)
        self._choices.addWidget(choice)
        choice.setDefault(role == "primary")
        if needs:
            choice.setEnabled(bool(needs.text().strip()))
            needs.textChanged.connect(lambda text: choice.setEnabled(bool(text.strip())))
        elif role == "primary":
            choice.setFocus()
        return choice

    def add_cancel(self, text: str = "Cancel", role: str = "") -> None:
        cancel = button(text, self.reject, role)
        self._choices.addWidget(cancel)
        if role == "primary":
            cancel.setDefault(True)
            cancel.setFocus()

    def open(self) -> None:
        self.ensurePolished()
        self.resize(_WIDTH, self.heightForWidth(_WIDTH))
        if behind := self.parentWidget():
            scrim = styled(QFrame(behind), "scrim")
            scrim.resize(behind.screen().size())
            scrim.show()
            self.finished.connect(scrim.deleteLater)
        super().open()


def tell(parent: QWidget, title: str, text: str = "", tone: Tone | None = None) -> None:
    dialog = Dialog(parent, title, text, tone)
    dialog.add_choice("Close", role="primary")
    dialog.open()


def text_dialog(
    parent: QWidget, title: str, text: str, hint: str, verb: str, action: Callable[[str], object]
) -> Dialog:
    """Like `folder_dialog`, not yet open, so that the caller can add to it."""
    dialog = Dialog(parent, title, text)
    field = dialog.add_field(hint)
    dialog.add_cancel()
    dialog.add_choice(verb, lambda: action(field.text().strip()), "primary", needs=field)
    return dialog


def name_dialog(
    parent: QWidget, title: str, hint: str, taken: Collection[str], add: Callable[[str], object]
) -> Dialog:
    """For a new name within the settings: letters, digits, - and _."""
    dialog = Dialog(parent, title)
    field, clash = dialog.add_field(hint), label(role="hint", tone="warn")
    field.setValidator(QRegularExpressionValidator(QRegularExpression(r"[\p{L}\p{N}][\p{L}\p{N}_-]*"), field))
    dialog.add(clash)
    dialog.add_cancel()
    choice = dialog.add_choice("Add", lambda: add(field.text()), "primary", needs=field)

    def check(name: str) -> None:
        clash.setText(f"There is a {name} already." * (name in taken))
        choice.setEnabled(bool(name) and name not in taken)

    field.textChanged.connect(check)
    return dialog


def folder_dialog(
    parent: QWidget, title: str, text: str, folder: Path | None, verb: str, action: Callable[[Path], object]
) -> Dialog:
    dialog = Dialog(parent, title, text)
    field = dialog.add_folder_field(folder)
    dialog.add_cancel()
    # A relative name is taken from the home folder: nobody knows where the desktop started us.
    dialog.add_choice(
        verb, lambda: action(Path.home() / field.text().strip().removeprefix("~/")), "primary", needs=field
    )
    return dialog


def pick_folder(parent: QWidget, start: str, action: Callable[[Path], object]) -> None:
    near = next(
        (path for path in (Path(start), *Path(start).parents) if start and path.is_dir()), Path.home()
    )
    picker = QFileDialog(parent, "Choose a folder", str(near))
    picker.setFileMode(QFileDialog.FileMode.Directory)
    picker.setOption(QFileDialog.Option.ShowDirsOnly)
    picker.fileSelected.connect(lambda path: action(Path(path)))
    picker.finished.connect(picker.deleteLater)
    picker.open()


def report(
    parent: QWidget,
    failure: Failure,
    *,
    override: Callable[[str], object] | None = None,
    way_out: tuple[str, Callable[[], object]] | None = None,
) -> None:
    """Cause and remedy. A refusal yields to `override`, which is given the operator's reason."""
    if failure.kind == "stopped":
        return
    titles = {"refusal": "This would put data at risk", "misplaced": "The objects are not back in place"}
    title = titles.get(failure.kind) or (
        f"{failure.device} needs attention" if failure.device else "That did not work"
    )
    dialog = Dialog(parent, title, failure.cause, "bad" if failure.kind == "error" else "warn")
    dialog.add_text(failure.remedy, "strong")
    dialog.add_picture(failure.picture)
    if failure.details:
        dialog.add(
            row(
                button("Copy the details", lambda: QGuiApplication.clipboard().setText(failure.details)),
                STRETCH,
            )
        )
    if override and failure.kind != "error":
        reason = dialog.add_field("To go ahead anyway, give a reason. It is recorded.")
        dialog.add_choice("Go ahead anyway", lambda: override(reason.text().strip()), "grave", needs=reason)
    dialog.add_choice("Close", role="" if way_out else "primary")
    if way_out:
        dialog.add_choice(*way_out, "primary")
    dialog.open()
