"""Accounts for every file in the body's memory.

The memory is a queue: while one file is left in it, every release yields its predecessor's.
"""

import time
from typing import Any

import gphoto2 as gp

from drivers.camera.bodies import DEVICE
from drivers.camera.link import CHECK_CABLE, Link, Refusal
from drivers.errors import DeviceError

GET_OBJECT_INFO, GET_OBJECT = 0x1008, 0x1009
OLDEST_IN_RAM = 0xFFFF0001
MOST_IN_RAM = 100
POLL_MS = 5
"""The library's own polling backs off to 200 ms, so short waits react faster."""
COMPLETION_GRACE_S = 2.0
READOUT_S = 0.5
"""From the end of an exposure until its file is in the memory, at most."""


class Inbox:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._has_released = False

    def release(self, wait_s: float) -> Any:
        """Release once and return the RAW file, if it is the only one."""
        started_s = time.monotonic()
        self._link.trigger()
        raws = self._collect(time.monotonic() + wait_s)
        if not raws:
            remedy = f"Set the release mode to S and Image quality to NEF (RAW). {CHECK_CABLE}"
            raise DeviceError(DEVICE, "The release gave no RAW file.", remedy)
        if not self._has_released:
            # A lost connection may have left an exposure under way. Then this file is its, and ours is to come.
            time.sleep(min(time.monotonic() - started_s, READOUT_S))
            self._has_released = True
        if (files := len(raws) + self._discard_unannounced()) > 1:
            problem = f"One release gave {files} files, so it is unclear which one is new."
            raise DeviceError(DEVICE, problem, "Set the release mode to S and keep off the shutter button.")
        return raws[0]

    def empty(self) -> None:
        self.discard_announced()
        self._discard_unannounced()

    def discard_announced(self) -> int:
        files = 0
        while (event := self._link.next_event(0))[0] != gp.GP_EVENT_TIMEOUT:
            if event[0] == gp.GP_EVENT_FILE_ADDED:
                self._link.take_file(event[1])
                files += 1
        return files

    def _discard_unannounced(self) -> int:
        """A broken download leaves its frame in the memory, and no event tells of it again."""
        for files in range(MOST_IN_RAM):
            try:
                self._link.operate(GET_OBJECT_INFO, OLDEST_IN_RAM)
                self._link.operate(GET_OBJECT, OLDEST_IN_RAM)
            except Refusal as refusal:
                if refusal.code not in (gp.GP_ERROR, gp.GP_ERROR_BAD_PARAMETERS):
                    raise
                # "No such object" and a dead link share a code; reading events tells them apart.
                return files + self.discard_announced()
        raise DeviceError(DEVICE, "Its memory does not empty.", CHECK_CABLE)

    def _collect(self, give_up_at_s: float) -> list[Any]:
        """Fetch each file as it is announced, since the library keeps only the latest three."""
        raws: list[Any] = []
        complete = False
        while not (raws and complete) and time.monotonic() < give_up_at_s:
            kind, path = self._link.next_event(POLL_MS)
            complete |= kind == gp.GP_EVENT_CAPTURE_COMPLETE
            if kind == gp.GP_EVENT_FILE_ADDED:
                file = self._link.take_file(path)
                if not path.name.lower().endswith(".jpg"):
                    raws.append(file)
                    give_up_at_s = time.monotonic() + COMPLETION_GRACE_S
        return raws
