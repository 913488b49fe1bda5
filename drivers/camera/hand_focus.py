"""Focusing by prompt, for a lens that cannot be driven."""

from drivers.protocols import Ask


class HandFocus:
    def __init__(self, ask: Ask, reason: str = "") -> None:
        self._ask = ask
        self._reason = reason

    def home(self) -> None:
        self._prompt("Turn the focus ring to its nearest distance.")

    def move(self, steps: int) -> None:
        direction = "towards infinity" if steps > 0 else "nearer"
        self._prompt(f"Turn the focus ring {direction}, to the next slice ({abs(steps)} steps).")

    def _prompt(self, instruction: str) -> None:
        self._ask(f"{self._reason} {instruction}".strip())
        self._reason = ""
