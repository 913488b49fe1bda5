"""A driver's worker that logs something, then fails."""

import logging

from drivers.errors import DeviceError


class Talkative:
    def release(self, frames):
        logging.getLogger("drivers.talkative").debug("busy")
        raise DeviceError("Camera", "It is busy.", "Wait.")
