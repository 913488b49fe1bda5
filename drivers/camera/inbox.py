"""Accounts for every file in the body's memory.

The memory is a queue: while one file is left in it, every release yields its predecessor's.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import gphoto2 as gp

from drivers.camera.description import DEVICE, Habits
from drivers.camera.link import CHECK_CABLE, Link, Refusal, patiently
from drivers.errors import DeviceError

GET_OBJECT_INFO, GET_OBJECT = 0x1008, 0x1009
OLDEST_IN_RAM = 0xFFFF0001
MOST_IN_RAM = 100
POLL_MS = 5
"""The library's own polling backs off to 200 ms, so short waits react faster."""
COMPLETION_GRACE_S = 2.0
LONGEST_CHATTER_S = 2.0
"""A Canon that is metering never runs out of events."""
DOUBTFUL_READOUTS = 3
_DEVELOPED = (".jpg", ".jpeg", ".hif", ".heif")


@dataclass(frozen=True)
class Arrival:
    file: Any
    suffix: str
    at_s: float


class Inbox:
    def __init__(self, link: Link, habits: Habits) -> None:
        self._link = link
        self._habits = habits
        self._ready_at_s = time.monotonic() + habits.warm_up_s
        self._in_doubt = True
        """Whether an exposure that we know nothing of may be under way, such as a lost connection's."""
        self.discarded = 0
        """Files that were announced and belonged to no release of ours."""

    def release(self, press: Callable[[], None], exposure_s: float, wait_s: float) -> Arrival:
        """Return the RAW file of one release, if it is the only one. The shutter has closed by then."""
        time.sleep(max(self._ready_at_s - time.monotonic(), 0))
        self.discard_announced()
        arrival, took_s = self._release(press, exposure_s, wait_s)
        if not self._habits.waits_for_exposure and took_s < 0.9 * exposure_s - 0.5:
            # Sooner than the exposure allows: it had begun already, and the body ignored our press.
            arrival, _ = self._release(press, exposure_s, wait_s)
        return arrival

    def empty(self) -> int:
        """Return the number of files that it held."""
        files = self.discard_announced()
        return files + self._discard_unannounced() if self._habits.hides_leftovers else files

    def discard_announced(self) -> int:
        files, give_up_at_s = 0, time.monotonic() + LONGEST_CHATTER_S
        while (event := self._link.next_event(0))[0] != gp.GP_EVENT_TIMEOUT:
            if event[0] == gp.GP_EVENT_FILE_ADDED:
                self._link.take_file(event[1])
                files, give_up_at_s = files + 1, time.monotonic() + LONGEST_CHATTER_S
                self.discarded, self._in_doubt = self.discarded + 1, True
            elif time.monotonic() > give_up_at_s:
                break
        return files

    def _release(self, press: Callable[[], None], exposure_s: float, wait_s: float) -> tuple[Arrival, float]:
        pressed_at_s = patiently(lambda: self._press(press))
        let_go_at_s = time.monotonic()
        raws = self._collect(let_go_at_s + wait_s)
        if not raws:
            remedy = f"Set it to single RAW frames, without a self-timer. {CHECK_CABLE}"
            raise DeviceError(DEVICE, "The release gave no RAW file.", remedy)
        time.sleep(self._wait_for_another_s(pressed_at_s, let_go_at_s + exposure_s))
        if (files := len(raws) + self.empty()) > 1:
            problem = f"One release gave {files} files, so it is unclear which one is new."
            raise DeviceError(DEVICE, problem, "Set it to single frames, and keep off the shutter button.")
        self._in_doubt = False
        return raws[0], raws[0].at_s - pressed_at_s

    def _press(self, press: Callable[[], None]) -> float:
        was_in_doubt, self._in_doubt = self._in_doubt, True  # What makes a body busy may be an exposure.
        pressed_at_s = time.monotonic()
        press()
        self._in_doubt = was_in_doubt
        return pressed_at_s

    def _wait_for_another_s(self, pressed_at_s: float, exposed_at_s: float) -> float:
        """If the file that came is another release's, ours must have the time to come too."""
        now_s, readout_s = time.monotonic(), self._habits.readout_s
        if self._habits.waits_for_exposure:
            return min(now_s - pressed_at_s, readout_s) if self._in_doubt else 0.0
        return max(exposed_at_s + readout_s * (DOUBTFUL_READOUTS if self._in_doubt else 1) - now_s, 0.0)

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

    def _collect(self, give_up_at_s: float) -> list[Arrival]:
        """Fetch each file as it is announced, since the library keeps only the latest three."""
        raws: list[Arrival] = []
        # Where the trigger does not wait, "complete" is made up by the library: early, or never.
        complete = not self._habits.waits_for_exposure
        while not (raws and complete) and (asked_at_s := time.monotonic()) < give_up_at_s:
            kind, path = self._link.next_event(POLL_MS)
            complete |= kind == gp.GP_EVENT_CAPTURE_COMPLETE
            if kind == gp.GP_EVENT_FILE_ADDED:
                file, suffix = self._link.take_file(path), PurePath(path.name).suffix.lower()
                if suffix not in _DEVELOPED:
                    raws.append(Arrival(file, suffix, asked_at_s))
                    give_up_at_s = time.monotonic() + COMPLETION_GRACE_S
        return raws
