"""Devices, real and simulated, behind the small protocols of `drivers.protocols`."""
