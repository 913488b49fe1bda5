"""Checks the computer and every configured device, and names a remedy for each problem."""

from station.doctor.diagnosis import diagnose
from station.doctor.found import FoundDevice, find_devices
from station.doctor.report import Diagnosis, Problem
from station.doctor.udev import install_udev_rules, udev_rules

__all__ = [
    "Diagnosis",
    "FoundDevice",
    "Problem",
    "diagnose",
    "find_devices",
    "install_udev_rules",
    "udev_rules",
]
