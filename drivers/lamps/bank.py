"""What every lamp shares: it hangs on a bank, which changes all of its lamps at once."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from drivers.errors import DeviceError, DeviceSetupError
from drivers.line import CHECK_LINE
from drivers.protocols import PositionerInfo

SWITCHED, DIMMED = range(2), range(256)


@dataclass(frozen=True)
class Outlet:
    """One lamp as its bank sees it."""

    name: str
    channel: int = 0
    """Its DMX channel, or its pin."""
    levels: range = SWITCHED
    active_low: bool = False
    settle_s: float = 0.0

    @property
    def device(self) -> str:
        return f"Lamp {self.name}"


class Bank(ABC):
    """The lamps behind one port, program or person. Subclasses only talk."""

    latency_s = 0.0
    """How long after `write` a lamp may still be waiting for its new level."""

    def __init__(self, device: str) -> None:
        self.device = device
        self.wanted: dict[Outlet, int] = {}
        self._written: dict[Outlet, int] = {}
        """An outlet that is absent may be at any level."""
        self._steady_at_s = 0.0
        self._model: str | None = None
        """None until it is connected, and again after any failure."""
        self._users: set[Outlet] = set()

    @abstractmethod
    def connect(self) -> str:
        """Make sure that this kind of device is listening, and return its model."""

    @abstractmethod
    def write(self, changes: Mapping[Outlet, int]) -> None:
        """Set these levels. Lamps that go off come first."""

    def read(self, outlet: Outlet) -> int | None:
        return None

    def disconnect(self) -> None:  # noqa: B027
        """Never raises."""

    def lamp(self, outlet: Outlet) -> "Lamp":
        self.wanted[outlet] = 0
        return Lamp(self, outlet)

    def attach(self, outlet: Outlet) -> str:
        """Only the first lamp connects, since opening a port can reboot a board."""
        model = self._model or self._connect_dark()
        self._users.add(outlet)
        return model

    def detach(self, outlet: Outlet) -> None:
        if outlet not in self._users:
            return
        self._users.remove(outlet)
        self.wanted[outlet] = 0
        try:
            if self._model:
                with suppress(DeviceError):
                    self._write_changes()
            if not (self._users or self._model):  # A lamp may be burning behind a port that was replugged.
                with suppress(DeviceError):
                    self._connect_dark()
        finally:
            if not self._users:
                self._drop()

    def settle(self) -> None:
        """Give every lamp its wanted level, and wait until all of them are steady."""
        self._write_changes()
        time.sleep(max(self._steady_at_s - time.monotonic(), 0))

    def level(self, outlet: Outlet) -> int | None:
        with self._talking():
            level = self.read(outlet)
        if level not in (None, self._written.get(outlet)):
            self._written.pop(outlet, None)
        return level

    def _connect_dark(self) -> str:
        self.wanted = dict.fromkeys(self.wanted, 0)
        try:
            self._model = self.connect()
            self._write_changes()
        except BaseException:
            self._drop()
            raise
        return self._model

    def _write_changes(self) -> None:
        changes = {
            outlet: level
            for outlet, level in sorted(self.wanted.items(), key=lambda item: item[1] > 0)
            if self._written.get(outlet) != level
        }
        if changes:
            with self._talking():
                self.write(changes)
            self._written |= changes
            settle_s = self.latency_s + max(outlet.settle_s for outlet in changes)
            self._steady_at_s = max(self._steady_at_s, time.monotonic() + settle_s)

    @contextmanager
    def _talking(self) -> Iterator[None]:
        if self._model is None:
            raise DeviceError(self.device, "It is not connected.", CHECK_LINE)
        try:
            yield
        except BaseException:  # Ctrl-C too leaves the lamps at any level.
            self._drop()
            raise

    def _drop(self) -> None:
        self._model, self._written = None, {}
        self.disconnect()


class Lamp:
    """Moves that are started together reach the bank as one change, when the first of them is finished."""

    def __init__(self, bank: Bank, outlet: Outlet) -> None:
        self._bank = bank
        self._outlet = outlet
        self._is_open = False

    def open(self) -> PositionerInfo:
        self.close()
        model = self._bank.attach(self._outlet)
        self._is_open = True
        return PositionerInfo(
            model, self._outlet.levels, settle_s=self._outlet.settle_s + self._bank.latency_s
        )

    def close(self) -> None:
        self._is_open = False
        self._bank.detach(self._outlet)

    def start_move(self, position: int) -> None:
        if position not in self._outlet.levels:
            problem = f"It has no level {position}, only 0 to {self._outlet.levels[-1]}."
            raise DeviceSetupError(self._outlet.device, problem, "Correct the condition that asks for it.")
        self._open_bank().wanted[self._outlet] = position

    def finish_move(self) -> int:
        self._open_bank().settle()
        return self._bank.wanted[self._outlet]

    def position(self) -> int | None:
        return self._open_bank().level(self._outlet)

    def _open_bank(self) -> Bank:
        if not self._is_open:
            raise DeviceError(self._outlet.device, "It is not connected.", CHECK_LINE)
        return self._bank
