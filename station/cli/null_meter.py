"""The polarizer's live reading at a terminal."""

import math

from station.calibrate import Reading
from station.cli.terminal import TerminalOperator

_DECADES = 4
_BAR_COLUMNS = 32


class NullMeter(TerminalOperator):
    _lamp = ""

    def checkpoint(self) -> None:
        """Enter accepts a position here, so it does not pause."""

    def watch(self, reading: Reading) -> bool:
        entered = self._present and self._drop_typed_ahead()
        if reading.lamp != self._lamp:
            self._lamp, entered = reading.lamp, False
            self._console.print(
                f"The {reading.lamp} lamp: turn only {reading.turn}. Press Enter at the null."
            )
        bar = "#" * round(_BAR_COLUMNS * min(max(1 + math.log10(reading.share) / _DECADES, 0), 1))
        self._console.print(
            f"{bar:{_BAR_COLUMNS}} {reading.share:7.2%}, lowest {reading.lowest:.2%}: {reading.advice}"
        )
        return entered
