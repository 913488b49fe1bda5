"""Lamps that the operator switches when asked."""

from collections.abc import Mapping

from drivers.lamps.bank import SWITCHED, Bank, Outlet
from drivers.protocols import Ask


class HandLamps(Bank):
    """Only a move asks. Opening and closing must not wait for someone who may have left."""

    def __init__(self, ask: Ask) -> None:
        super().__init__("Lamps switched by hand")
        self._ask = ask
        self._confirmed: dict[Outlet, int] | None = None

    def connect(self) -> str:
        return "Switched by hand"

    def disconnect(self) -> None:
        self._confirmed = None

    def write(self, changes: Mapping[Outlet, int]) -> None:
        """Nothing happens until `settle`."""

    def settle(self) -> None:
        before, self._confirmed = self._confirmed, None  # An interrupted prompt leaves the lamps anyhow.
        if before != self.wanted:
            self._ask(_instruction(self.wanted))
        self._confirmed = dict(self.wanted)
        super().settle()


def _instruction(levels: Mapping[Outlet, int]) -> str:
    """The whole state, so that an earlier slip is mended too."""
    lit = [
        outlet.name if outlet.levels == SWITCHED else f"{outlet.name} (at {level / outlet.levels[-1]:.0%})"
        for outlet, level in levels.items()
        if level
    ]
    if not lit:
        return f"Switch off {'every lamp' if len(levels) > 1 else 'lamp ' + next(iter(levels)).name}."
    others = ", and every other lamp off" if len(lit) < len(levels) else ""
    return f"Switch on {'lamps' if len(lit) > 1 else 'lamp'} {', '.join(lit)}{others}."
