"""A wheel, or a filter holder, that the operator turns when asked."""

from collections.abc import Mapping

from drivers.errors import DeviceError, DeviceSetting, DeviceSetupError
from drivers.protocols import Ask, PositionerInfo

_TURN_S = 10.0


class HandWheel:
    def __init__(self, device: str, slots: Mapping[str, int], ask: Ask) -> None:
        """`slots` gives the slot of each filter, so that the prompt can name both."""
        self._device = device
        self._filters = {slot: name for name, slot in slots.items()}
        self._ask = ask
        self._wanted: int | None = None
        self._confirmed: int | None = None

    def open(self) -> PositionerInfo:
        return PositionerInfo("Turned by hand", range(min(self._filters), max(self._filters) + 1), _TURN_S)

    def close(self) -> None:
        self._wanted = self._confirmed = None

    def start_move(self, slot: int) -> None:
        if slot not in self._filters:
            remedy = ("Correct its ", DeviceSetting("slots"), ".")
            raise DeviceSetupError(self._device, f"It has no filter in slot {slot}.", remedy)
        self._wanted = slot

    def finish_move(self) -> int:
        slot = self._wanted
        if slot is None:
            raise DeviceError(self._device, "No move was started.", "Run the same command again.")
        if slot != self._confirmed:
            self._confirmed = None  # An interrupted prompt leaves the wheel anywhere.
            self._ask(f"Turn the {self._device.lower()} to slot {slot} (filter {self._filters[slot]}).")
            self._confirmed = slot
        return slot

    def position(self) -> None:
        return None
