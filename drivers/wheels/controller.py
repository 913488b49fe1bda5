"""What every serial wheel shares: greeting, moving in the background, and confirming each move."""

import threading
import time
from abc import ABC, abstractmethod
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from drivers.errors import DeviceError, DeviceSetting, DeviceSetupError
from drivers.line import CHECK_LINE, REPLY_S, Address, Line, Parser, Reply
from drivers.protocols import PositionerInfo

LEAST_MOVE_S = 0.025
"""The fastest wheel needs 40 ms from one slot to the next."""
GREETINGS = 3
"""Opening a port can reboot a controller, and its first reply can be junk."""


class Controller(ABC):
    """The protocol of one serial port, which drives one wheel or several. Subclasses only talk."""

    baud: int

    def __init__(self, device: str, address: Address) -> None:
        self.device = device
        self.lock = threading.RLock()
        self._address = address
        self._line: Line | None = None
        self._closing = False
        self._users: set[object] = set()

    @abstractmethod
    def greet(self) -> None:
        """Make sure that this kind of device is listening."""

    @abstractmethod
    def prepare(self, channel: str) -> PositionerInfo: ...

    @abstractmethod
    def go(self, channel: str, slot: int) -> None:
        """Make an absolute move, and return when the device reports its end."""

    @abstractmethod
    def read_slot(self, channel: str) -> int | None: ...

    def detour(self, channel: str, slot: int) -> None:
        """Go to a slot that the wheel may be in already."""
        self.go(channel, slot)

    def part(self) -> None:  # noqa: B027
        """Hand the device back to its front panel."""

    def baud_of(self, path: str) -> int:
        return self.baud

    def exchange(self, command: bytes, parse: Parser[Reply], within_s: float = REPLY_S) -> Reply:
        with self.lock:
            if self._line is None:
                raise DeviceError(self.device, "It is not connected.", CHECK_LINE)
            return self._line.exchange(command, parse, within_s, lambda: self._closing)

    def attach(self, user: object) -> None:
        """Always connects afresh: a wheel is opened again because its port may be dead."""
        with self.lock:
            self._drop_line()
            path = self._address.find(self.device)
            self._line = Line(self.device, path, self.baud_of(path))
            self._users.add(user)
            self._greet_patiently()

    def detach(self, user: object) -> None:
        if self._users != {user}:
            self._users.discard(user)
            return
        self._closing = True  # Ends the wait of a move in progress.
        with self.lock:
            self._closing = False
            self._users.clear()
            with suppress(DeviceError):
                self.part()
            self._drop_line()

    def _greet_patiently(self) -> None:
        for _ in range(GREETINGS):
            try:
                return self.greet()
            except DeviceError as error:
                failure = error
        raise DeviceError(
            self.device, failure.problem, ("Check its ", DeviceSetting("driver"), ". ", *failure.remedy_parts)
        )

    def _drop_line(self) -> None:
        line, self._line = self._line, None
        if line:
            line.close()


class SerialWheel:
    """Each move runs in a thread, so that wheels turn together and each one's arrival is timed."""

    def __init__(self, device: str, controller: Controller, channel: str = "A") -> None:
        self._device = device
        self._controller = controller
        self._channel = channel
        self._slots = range(0)
        self._confirmed: int | None = None
        self._doubted = False
        self._mover: ThreadPoolExecutor | None = None
        self._move: Future[int] | None = None

    def open(self) -> PositionerInfo:
        self.close()
        try:
            self._controller.attach(self)
            info = self._controller.prepare(self._channel)
        except BaseException:
            self.close()
            raise
        self._slots = info.positions
        self._mover = ThreadPoolExecutor(1, thread_name_prefix=self._device)
        return info

    def close(self) -> None:
        self._controller.detach(self)
        if self._mover:
            self._mover.shutdown(cancel_futures=True)
        self._mover = self._move = self._confirmed = None

    def start_move(self, slot: int) -> None:
        if self._mover is None:
            raise DeviceError(self._device, "It is not connected.", CHECK_LINE)
        if slot not in self._slots:
            problem = f"It has no slot {slot}, only {self._slots[0]} to {self._slots[-1]}."
            raise DeviceSetupError(self._device, problem, ("Correct its ", DeviceSetting("slots"), "."))
        self._move = self._mover.submit(self._travel, slot)

    def finish_move(self) -> int:
        if self._move is None:
            raise DeviceError(self._device, "No move was started.", CHECK_LINE)
        return self._move.result()

    def position(self) -> int | None:
        return None if self._doubted else self._controller.read_slot(self._channel)

    def _travel(self, slot: int) -> int:
        with self._controller.lock:
            origin, self._confirmed = self._confirmed, None
            if (read := self.position()) is not None:
                origin = read
            if origin != slot:
                self._go(slot, from_unknown=origin is None)
            self._confirmed = slot
            return slot

    def _go(self, slot: int, from_unknown: bool) -> None:
        controller = self._controller
        if from_unknown:  # Only a move from a known other slot can be timed.
            controller.detour(self._channel, slot + 1 if slot + 1 in self._slots else slot - 1)
        started_s = time.monotonic()
        controller.go(self._channel, slot)
        took_s = time.monotonic() - started_s
        found = controller.read_slot(self._channel)
        if found not in (slot, None):
            raise DeviceError(self._device, f"It stands in slot {found} instead of {slot}.", CHECK_LINE)
        # A controller that lost a move believes itself there, so its word counts for nothing until it moves.
        self._doubted = took_s < LEAST_MOVE_S
        if self._doubted:
            problem = (
                f"It reported reaching slot {slot} after {took_s * 1000:.0f} ms, too soon to have moved."
            )
            raise DeviceError(self._device, problem, CHECK_LINE)
