"""Devices, real and simulated, behind the small protocols of `drivers.protocols`."""

import logging

logging.getLogger(__name__).addHandler(logging.NullHandler())
