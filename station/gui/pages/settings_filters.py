"""The filters of one wheel: the slot and the colour of each."""

from collections.abc import Callable
from functools import partial
from itertools import count
from typing import get_args

from PySide6.QtWidgets import QGridLayout, QWidget

from analysis.lighting import OPAQUE, Colour
from analysis.presets import filter_colours
from station.gui import dialogs, theme
from station.gui.pages.settings_editors import Editor
from station.gui.widgets.basics import STRETCH, Choice, button, column, frame, label, refill, row, spin_box
from station.gui.words import sentence

_LAST_SLOT = 99


class FilterTable(QWidget):
    def __init__(
        self, wheel: str, slots: dict[str, int], colours: dict[str, Colour], changed: Callable[[], object]
    ) -> None:
        super().__init__()
        self._wheel, self._changed, self._rows = wheel, changed, column()
        self._colours = dict(colours)
        """Those that the names do not tell."""
        add = button("Add a filter…", self._offer, "quiet", "Its name goes into the names of the conditions")
        add.setAccessibleName(f"Add a filter to {wheel}")
        self.setLayout(column(self._rows, row(add, STRETCH), spacing=4))
        self._set_slots(slots)

    def editors(self) -> dict[str, Editor]:
        return {
            "slots": Editor(self, lambda: dict(self._slots), self._set_slots),
            "colours": Editor(self, lambda: dict(self._colours), self._set_colours),
        }

    def _set_slots(self, slots: dict[str, int]) -> None:
        self._slots = dict(slots)
        self._set_colours({name: colour for name, colour in self._colours.items() if name in slots})

    def _set_colours(self, colours: dict[str, Colour]) -> None:
        self._colours, table = dict(colours), QGridLayout()
        table.setContentsMargins(0, 0, 0, 0)
        table.setSpacing(4)
        table.setColumnStretch(1, 1)
        for place, title in enumerate(("Filter", "Colour", "Slot")):
            table.addWidget(label(title, "hint"), 0, place)
        for number, name in enumerate(self._slots, start=1):
            for place, widget in enumerate(self._row(name)):
                table.addWidget(widget, number, place)
        refill(self._rows, [frame(table)])
        self._changed()

    def _row(self, name: str) -> list[QWidget]:
        slot = spin_box(0, _LAST_SLOT, self._slots[name], f"The slot of {name}")
        slot.setKeyboardTracking(True)
        slot.valueChanged.connect(partial(self._move, name))
        caption = label(name)
        caption.setMinimumWidth(40)
        if name == OPAQUE:
            return [caption, label("Opaque: it blocks the lamp", "dim"), slot]
        colour: Choice[Colour] = Choice(
            lambda: self._tint(name, colour.value), "Ground truth leans on white light"
        )
        colour.offer(
            {each: sentence(each) for each in get_args(Colour)}, (self._told() | self._colours)[name]
        )
        for number, each in enumerate(get_args(Colour)):
            colour.setItemIcon(number, theme.dot_icon(theme.LIGHTS[each]))
        remove = button("Remove", partial(self._remove, name), "quiet")
        remove.setAccessibleName(f"Remove {name} from {self._wheel}")
        return [caption, colour, slot, remove]

    def _told(self) -> dict[str, Colour]:
        return filter_colours(self._slots)

    def _remove(self, name: str) -> None:
        self._set_slots({other: slot for other, slot in self._slots.items() if other != name})

    def _move(self, name: str, slot: int) -> None:
        self._slots[name] = slot
        self._changed()

    def _tint(self, name: str, colour: Colour | None) -> None:
        self._colours.pop(name, None)
        if colour and colour != self._told()[name]:
            self._colours[name] = colour
        self._changed()

    def _offer(self) -> None:
        def add(name: str) -> None:
            free = next(slot for slot in count(1) if slot not in self._slots.values())
            self._set_slots(self._slots | {name: free})

        dialogs.name_dialog(self, "Add a filter", "A short name, such as R or W2", self._slots, add).open()
