"""A device on a pseudo-terminal. A link names it, as /dev/serial/by-id does."""

import os
import threading
import time
import tty
from abc import ABC, abstractmethod
from pathlib import Path

from drivers.sim.wire.stage import Stage

_JUNK = b"\0\xfeAT+GCAP\r\n"


class Port(ABC):
    def __init__(self, stage: Stage, link: Path) -> None:
        self._stage = stage
        self._link = link
        self._plug_in()
        threading.Thread(target=self._serve, daemon=True).start()

    @abstractmethod
    def _split(self, heard: bytes) -> tuple[bytes, bytes] | None:
        """The first command and what follows it, or None while it is incomplete."""

    @abstractmethod
    def _obey(self, command: bytes) -> None: ...

    def _power_up(self) -> None:  # noqa: B027
        """Forget what a device forgets while it is unplugged."""

    def _risk_the_cable(self) -> None:
        if self._stage.strikes("unplugged"):
            raise ConnectionResetError
        if self._stage.strikes("junk bytes"):
            self._say(_JUNK)

    def _say(self, reply: bytes) -> None:
        os.write(self._near, reply)

    def _plug_in(self) -> None:
        self._near, self._far = os.openpty()
        tty.setraw(self._far)
        self._power_up()
        # A link to /dev/pts would outlive a killed emulator, and might then name someone's terminal.
        self._link.symlink_to(f"/proc/{os.getpid()}/fd/{self._far}")

    def _serve(self) -> None:
        heard = b""
        while True:
            heard += os.read(self._near, 1024)
            try:
                while parts := self._split(heard):
                    command, heard = parts
                    self._obey(command)
            except ConnectionResetError:
                heard = b""
                self._link.unlink()
                os.close(self._near)
                os.close(self._far)
                time.sleep(self._stage.timings.replug_s)
                self._plug_in()
