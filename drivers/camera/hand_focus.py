"""Focusing by prompt, for a lens that cannot be driven."""

from drivers.protocols import Ask


class HandFocus:
    """Prompts name positions rather than turns, since a resumed bracket does not start at its first slice."""

    def __init__(self, ask: Ask) -> None:
        self._ask = ask
        self._position = 0

    def home(self, reason: str = "") -> None:
        self._position = 0
        instruction = "Turn the focus ring to position 0, the bracket's nearest. Mark each position on it."
        self._ask(f"{reason} {instruction}".strip())

    def move(self, steps: int) -> None:
        self._position += steps
        direction = "towards infinity" if steps > 0 else "nearer"
        self._ask(f"Turn the focus ring {direction}, to position {self._position}.")
