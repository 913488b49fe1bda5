"""The named mixtures of a rig's lights."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from PySide6.QtWidgets import QFormLayout, QFrame, QWidget

from analysis.lighting import ON, OPAQUE
from station.gui import dialogs
from station.gui.dialogs import Dialog
from station.gui.widgets.basics import (
    Choice,
    Elided,
    button,
    column,
    frame,
    label,
    refill,
    row,
    scrolling,
    styled,
)

_OFF = "off"
_ROW_PX, _TALLEST_PX = 38, 340


class MixtureList(QFrame):
    def __init__(
        self, choices: Callable[[], Mapping[str, list[str] | None]], changed: Callable[[], object]
    ) -> None:
        """`choices` gives each wheel's filters, and None for each lamp."""
        super().__init__()
        self.mixtures: dict[str, dict[str, Any]] = {}
        self._choices, self._changed, self._rows = choices, changed, column(spacing=2)
        styled(self, "card").setLayout(
            column(label("Mixtures", "heading"), self._rows, spacing=10, margins=14)
        )

    def fill(self, mixtures: dict[str, dict[str, Any]]) -> None:
        self.mixtures = dict(mixtures)
        none = label(
            "None. The conditions are each combination of the filters, and each lamp alone.", "dim", wrap=True
        )
        refill(self._rows, [*map(self._row, mixtures)] or [none])
        self._changed()

    def offer_new(self) -> None:
        def add(name: str) -> None:
            self.fill(self.mixtures | {name: chosen()})

        dialog = dialogs.name_dialog(self, "Add a mixture", "Its name, such as all-white", self.mixtures, add)
        chosen = self._add_lights(dialog, {})
        dialog.open()

    def _offer_change(self, name: str) -> None:
        dialog = Dialog(self, f"The mixture {name}")
        chosen = self._add_lights(dialog, self.mixtures[name])
        dialog.add_cancel()
        dialog.add_choice("Change", lambda: self.fill(self.mixtures | {name: chosen()}), "primary")
        dialog.open()

    def _remove(self, name: str) -> None:
        self.fill({other: lit for other, lit in self.mixtures.items() if other != name})

    def _row(self, name: str) -> QWidget:
        lights = Elided(
            ", ".join(f"{source} {state}" for source, state in self.mixtures[name].items()), "dim"
        )
        change = button("Change…", partial(self._offer_change, name), "quiet")
        remove = button("Remove", partial(self._remove, name), "quiet")
        change.setAccessibleName(f"Change {name}")
        remove.setAccessibleName(f"Remove the mixture {name}")
        return frame(row(label(name), lights, change, remove, grow=lights))

    def _add_lights(self, dialog: Dialog, lit: dict[str, Any]) -> Callable[[], dict[str, str]]:
        """Returns what reads the operator's choice."""
        form, boxes, darks = QFormLayout(verticalSpacing=4), {}, {}
        for source, filters in self._choices().items():
            dark = darks[source] = OPAQUE if filters else _OFF
            given = lit.get(source, dark)
            state = (ON if given else dark) if isinstance(given, bool) else str(given)
            box = boxes[source] = Choice[str](
                lambda: None, "" if filters else "On, off, or type a level such as 40%"
            )
            box.offer({each: each for each in (*(filters or (_OFF, ON, "50%")), state)}, state)
            box.setEditable(not filters)
            box.setAccessibleName(source)
            form.addRow(label(source, "dim"), box)
        area = scrolling(form)
        area.setFixedHeight(min(_ROW_PX * len(boxes) + 24, _TALLEST_PX))
        dialog.add(area)
        return lambda: {
            source: text
            for source, box in boxes.items()
            if (text := box.currentText().strip()) != darks[source]
        }
