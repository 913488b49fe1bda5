"""Choosing one condition by hand: wheel by wheel, or by its name."""

from collections.abc import Callable

from PySide6.QtWidgets import QFormLayout, QWidget

from analysis.lighting import OPAQUE, Lighting, Source
from station.gui import theme
from station.gui.widgets.basics import Choice, Segments, column, frame, label, refill, set_tip
from station.gui.words import light_name, sentence

_MOST_BUTTONS, _MOST_LETTERS = 4, 3
"""Of a wheel whose filters fit side by side."""


class LightPicker(QWidget):
    def __init__(self, on_choice: Callable[[str], object]) -> None:
        super().__init__()
        self.wheels: dict[str, Segments[str] | Choice[str]] = {}
        self.named: Choice[str] | None = None
        """Only where the wheels cannot make every condition."""
        self._on_choice, self._content = on_choice, column()
        self._lighting: Lighting | None = None
        self.setLayout(self._content)

    def show_lighting(self, lighting: Lighting) -> None:
        if lighting == self._lighting:
            return
        self._lighting, self.named = lighting, None
        self.wheels = {wheel.name: self._wheel(wheel) for wheel in lighting.wheels}
        form = QFormLayout(verticalSpacing=5, horizontalSpacing=5)
        form.setContentsMargins(0, 0, 0, 0)
        for name, wheel in self.wheels.items():
            form.addRow(label(sentence(name)[:12], "dim"), wheel)
        if lighting.lamps or lighting.mixtures:
            self.named = named = Choice[str](
                lambda: self._on_choice(named.value or ""), "Any condition of the rig"
            )
            named.offer({name: name for name in (*lighting.conditions, lighting.dark)})
            form.addRow(label("Condition", "dim"), named)
        refill(self._content, [frame(form)])

    def select(self, condition: str) -> None:
        lit = self._lighting.states.get(condition, {}) if self._lighting else {}
        for name, wheel in self.wheels.items():
            wheel.select(lit.get(name, OPAQUE))
        if self.named:
            self.named.select(condition)

    def _wheel(self, wheel: Source) -> Segments[str] | Choice[str]:
        filters = {name: name for name in (*wheel.states, OPAQUE)}
        icons = [theme.dot_icon(theme.light_colour(wheel, name)) for name in filters]
        if len(filters) > _MOST_BUTTONS or max(map(len, filters)) > _MOST_LETTERS:
            choice = Choice[str](self._turn)
            choice.offer(filters)
            for number, icon in enumerate(icons):
                choice.setItemIcon(number, icon)
            return choice
        segments = Segments(filters, self._turn)
        for (name, each), icon in zip(segments.buttons.items(), icons, strict=True):
            each.setIcon(icon)
            set_tip(each, sentence(light_name(wheel, name)))
        return segments

    def _turn(self) -> None:
        self._on_choice("".join(wheel.value or OPAQUE for wheel in self.wheels.values()))
