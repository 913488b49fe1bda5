"""What one release leaves in an emulated body's memory."""

from collections import deque

from drivers.protocols import Exposure
from drivers.sim.wire.stage import Stage

JPEG_START = b"\xff\xd8"
_STALE_AGE = 12
"""Enough releases back to have been under another light."""


class Film:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self.earlier: deque[bytes] = deque(maxlen=_STALE_AGE)

    def stale(self) -> list[bytes]:
        """An old frame that turns up beside the new one, if that fault strikes."""
        return [self.earlier[0]] if self.earlier and self._stage.strikes("stale frame") else []

    def expose(self, exposure: Exposure, *, with_raw: bool, with_jpeg: bool) -> list[bytes]:
        stage = self._stage
        raw = stage.rig.expose(exposure)
        jpeg = [stage.rig.preview(exposure)] if with_jpeg or stage.strikes("extra JPEG") else []
        sent = self.earlier[0] if self.earlier and stage.strikes("repeated frame") else raw
        self.earlier.append(raw)
        return jpeg + [sent.ljust(stage.timings.file_bytes, b"\0")] * with_raw
