"""A rig's conditions as a grid: the wheels' combinations in a table, and below it the lamps and the mixtures."""

import math
from collections.abc import Collection, Sequence
from itertools import product

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QGridLayout, QPushButton, QScrollArea

from analysis.lighting import OPAQUE, Lighting, Source
from station.gui import theme
from station.gui.widgets.basics import button, column, frame
from station.gui.widgets.condition_cell import ConditionCell
from station.gui.words import light_name, sentence

_MOST_COLUMNS = 16
_MOST_CAPTIONED_COLUMNS = 9
_COLUMNS_PER_ROW = 1.5

Filters = tuple[str, ...]
"""One of each of some wheels."""


def _combinations(wheels: Sequence[Source]) -> list[Filters]:
    return list(product(*((*wheel.states, OPAQUE) for wheel in wheels)))


def _wheels_down(wheels: Sequence[Source]) -> int | None:
    """How many wheels run down the table, so that the rest fit across and it suits a screen. None if none do."""
    sizes = [len(wheel.states) + 1 for wheel in wheels]
    shapes = {down: (math.prod(sizes[:down]), math.prod(sizes[down:])) for down in range(len(sizes))}
    misfit = {
        down: abs(math.log(columns / rows / _COLUMNS_PER_ROW))
        for down, (rows, columns) in shapes.items()
        if columns <= (_MOST_COLUMNS if rows > _MOST_CAPTIONED_COLUMNS else _MOST_CAPTIONED_COLUMNS)
    }
    return min(misfit, key=misfit.__getitem__, default=None)


class LightingGrid(QScrollArea):
    chosen = Signal()
    """The operator changed the choice."""

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.cells: dict[str, ConditionCell] = {}
        self._lighting: Lighting | None = None

    def show_lighting(self, lighting: Lighting) -> None:
        if lighting == self._lighting:
            return
        self._lighting, self.cells = lighting, {}
        down = _wheels_down(lighting.wheels)
        grids = (
            [] if down is None else [self._table(lighting, lighting.wheels[:down], lighting.wheels[down:])]
        )
        if rest := [name for name in (*lighting.conditions, lighting.dark) if name not in self.cells]:
            grids.append(self._list(lighting, rest))
        content = column(spacing=10)
        for grid in grids:
            grid.setSpacing(6 if len(self.cells) < 100 else 2)
            content.addLayout(grid, sum(map(grid.rowStretch, range(grid.rowCount()))))
        self.setWidget(frame(content))

    @property
    def choice(self) -> tuple[str, ...]:
        return tuple(condition for condition, cell in self.cells.items() if cell.isChecked())

    def choose(self, conditions: Collection[str]) -> None:
        for condition, cell in self.cells.items():
            cell.setChecked(condition in conditions)

    def allow(self, conditions: Collection[str]) -> None:
        for condition, cell in self.cells.items():
            cell.setEnabled(condition in conditions)

    def toggle(self, conditions: Collection[str]) -> None:
        """Choose them all, or none of them if all are chosen."""
        cells = [self.cells[condition] for condition in conditions if self.cells[condition].isEnabled()]
        wanted = not all(cell.isChecked() for cell in cells)
        for cell in cells:
            cell.setChecked(wanted)
        self.chosen.emit()

    def _table(self, lighting: Lighting, down: Sequence[Source], across: Sequence[Source]) -> QGridLayout:
        grid, rows, columns = QGridLayout(), _combinations(down), _combinations(across)
        small = len(columns) > _MOST_CAPTIONED_COLUMNS
        for y, first in enumerate(rows, start=1):
            names = ["".join(first + last) for last in columns]
            if down:
                grid.addWidget(self._heading(down, first, names, "\n", small), y, 0)
            for x, name in enumerate(names, start=1):
                grid.addWidget(self._cell(lighting, name, small), y, x)
            grid.setRowStretch(y, 1)
        for x, last in enumerate(columns, start=1):
            names = ["".join(first + last) for first in rows]
            grid.addWidget(self._heading(across, last, names, " ", small), 0, x)
            grid.setColumnStretch(x, 1)
        return grid

    def _list(self, lighting: Lighting, names: Sequence[str]) -> QGridLayout:
        grid, columns = QGridLayout(), math.ceil(math.sqrt(_COLUMNS_PER_ROW * len(lighting.states)))
        columns = min(columns, _MOST_CAPTIONED_COLUMNS)
        for number, name in enumerate(names):
            grid.addWidget(self._cell(lighting, name, False), *divmod(number, columns))
            grid.setRowStretch(number // columns, 1)
        for x in range(columns):
            grid.setColumnStretch(x, 1)
        return grid

    def _cell(self, lighting: Lighting, name: str, small: bool) -> ConditionCell:
        cell = self.cells[name] = ConditionCell(lighting, name, small=small)
        cell.setEnabled(False)
        cell.clicked.connect(self.chosen)
        return cell

    def _heading(
        self, wheels: Sequence[Source], filters: Filters, members: list[str], gap: str, small: bool
    ) -> QPushButton:
        lights = [(wheel.name, light_name(wheel, name)) for wheel, name in zip(wheels, filters, strict=True)]
        tip = f"{sentence(', '.join(map(' '.join, lights)))}: choose all of these, or none"
        heading = button("".join(filters), lambda: self.toggle(members), "quiet", tip)
        if len(wheels) == 1 and not small:
            heading.setText(sentence(gap.join(lights[0])))
            heading.setIcon(theme.dot_icon(theme.light_colour(wheels[0], filters[0])))
        styles = ["padding: 1px 2px; min-height: 0; font-size: 11px"] * small + ["text-align: left"] * (
            gap != " "
        )
        heading.setStyleSheet("; ".join(styles))
        if gap == " ":
            heading.setMinimumWidth(1)  # the cells decide the columns' width
        return heading
