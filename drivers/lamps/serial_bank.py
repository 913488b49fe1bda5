"""A bank of lamps on a serial port."""

from abc import abstractmethod

from drivers.lamps.bank import Bank
from drivers.line import REPLY_S, Address, Line, Parser, Reply


class SerialBank(Bank):
    baud: int

    def __init__(self, device: str, address: Address) -> None:
        super().__init__(device)
        self._address = address
        self._line: Line | None = None

    @abstractmethod
    def greet(self) -> str:
        """Make sure that this kind of device is listening, and return its model."""

    def connect(self) -> str:
        self._line = Line(self.device, self._address.find(self.device), self.baud)
        return self.greet()

    def disconnect(self) -> None:
        line, self._line = self._line, None
        if line:
            line.close()

    def exchange(self, command: bytes, parse: Parser[Reply], within_s: float = REPLY_S) -> Reply:
        assert self._line is not None
        return self._line.exchange(command, parse, within_s, lambda: False)
