"""What on this computer gets between the station and its devices."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from station.doctor.found import FoundDevice, is_port_of, read
from station.doctor.report import Problem
from station.doctor.udev import INSTALL_RULES, rules_installed
from station.settings.lights import WheelSettings
from station.settings.schema import Settings

_USB3_MBIT_S = 5000
_ASMEDIA = "0x1b21"
_LEAST_USBFS_MB = 64
"""The Kinect alone queues 15.5 MiB of the kernel's default 16."""
_COMM_LENGTH = 15


class Computer:
    def __init__(self, root: Path, found: Sequence[FoundDevice]) -> None:
        self._root = root
        self._found = found
        self._programs = {read(path) for path in (root / "proc").glob("[0-9]*/comm")}

    def problems(self, settings: Settings) -> Iterator[Problem]:
        if settings.camera.driver == "gphoto2" and not settings.camera.model:
            yield from self._camera()
        wheels = [w for w in settings.wheels.values() if w.driver not in ("hand", "sim") and not w.is_outside]
        if wheels:
            yield from self._serial_ports(wheels)
        if settings.depth.driver == "kinect":
            yield from self._kinect()

    def _camera(self) -> Iterator[Problem]:
        if self._runs("gvfsd-gphoto2"):
            remedy = "Run `gio mount -s gphoto2`. To keep it away for good: " + INSTALL_RULES
            yield Problem("Automounter", "The desktop has mounted the camera, which locks it.", remedy)
        elif self._runs("gvfs-gphoto2-volume-monitor") and not rules_installed(self._root):
            problem = "The desktop may take the camera whenever it reconnects."
            yield Problem("Automounter", problem, INSTALL_RULES, blocking=False)
        for camera in self._of_kind("camera"):
            if camera.mass_storage:
                problem = f"{camera.name} is connected as a disk."
                yield Problem("Camera", problem, "Set USB to MTP/PTP in its setup menu.")
            yield from self._access(camera, "plugdev")

    def _serial_ports(self, wheels: list[WheelSettings]) -> Iterator[Problem]:
        if self._runs("ModemManager") and not rules_installed(self._root):
            problem = "It sends AT commands to each new serial port, which a wheel may obey."
            yield Problem("ModemManager", problem, INSTALL_RULES)
        for wheel in wheels:
            if not wheel.serial_number and wheel.port.startswith(("/dev/ttyUSB", "/dev/ttyACM")):
                problem = f"{wheel.port} can name the other wheel after a reboot, which would swap the lamps."
                remedy = "Set `serial_number` instead, or set `port` to its /dev/serial/by-path name."
                yield Problem("Serial port", problem, remedy, blocking=False)
        adapters = self._of_kind("serial")
        ours = [a for a in adapters if a.node and any(_is_wheels(a, wheel) for wheel in wheels)]
        all_found = all(any(_is_wheels(a, wheel) for a in ours) for wheel in wheels)
        for adapter in ours if all_found else adapters:
            if adapter.node:
                yield from self._access(adapter, "dialout")
            else:
                yield self._missing_port(adapter)

    def _missing_port(self, adapter: FoundDevice) -> Problem:
        problem = f"{adapter.name} is on USB but has no serial port."
        if self._runs("brltty") or any((self._root / "usr/lib/udev/rules.d").glob("*brltty*")):
            remedy = "Unless you use a braille display, run `sudo apt remove brltty` and plug it in again."
            return Problem("brltty", f"{problem} brltty takes such adapters for braille displays.", remedy)
        new_id = (
            f"echo {adapter.usb_id.replace(':', ' ')} | sudo tee /sys/bus/usb-serial/drivers/ftdi_sio/new_id"
        )
        remedy = f"If it is a wheel with an FTDI chip, run `sudo modprobe ftdi_sio` and `{new_id}`."
        return Problem("Serial port", problem, remedy, blocking=False)

    def _kinect(self) -> Iterator[Problem]:
        for kinect in self._of_kind("depth"):
            if kinect.speed_mbit_s < _USB3_MBIT_S:
                problem = (
                    f"The Kinect is connected at {kinect.speed_mbit_s:g} Mbit/s, and needs {_USB3_MBIT_S}."
                )
                yield Problem("USB 3", problem, "Plug it straight into a USB 3 port, without a hub.")
            if kinect.host_vendor == _ASMEDIA:
                problem = "The Kinect is on an ASMedia controller, which is known not to work with it."
                yield Problem("USB 3", problem, "Use a port of an Intel or NEC controller.", blocking=False)
            yield from self._access(kinect, "plugdev")
        parameter = "sys/module/usbcore/parameters/usbfs_memory_mb"
        limit = read(self._root / parameter)
        if limit.isdigit() and 0 < int(limit) < _LEAST_USBFS_MB:  # 0 is no limit.
            problem = f"All programs share {limit} MB for USB transfers, which the Kinect can exhaust."
            remedy = (
                f"Run `echo 256 | sudo tee /{parameter}`, and add usbcore.usbfs_memory_mb=256 to the "
                "kernel's command line to keep it."
            )
            yield Problem("usbfs memory", problem, remedy)

    def _access(self, device: FoundDevice, group: str) -> Iterator[Problem]:
        if not os.access(self._root / device.node.lstrip("/"), os.R_OK | os.W_OK):
            remedy = f"Run `sudo usermod -aG {group} $USER` and log in again."
            if not rules_installed(self._root):
                remedy = INSTALL_RULES + f" Over SSH, also: {remedy}"
            yield Problem("Permissions", f"You may not use {device.node} ({device.name}).", remedy)

    def _runs(self, program: str) -> bool:
        return program[:_COMM_LENGTH] in self._programs

    def _of_kind(self, kind: str) -> list[FoundDevice]:
        return [device for device in self._found if device.kind == kind]


def _is_wheels(adapter: FoundDevice, wheel: WheelSettings) -> bool:
    return is_port_of(wheel, adapter.settings) or wheel.port == adapter.node
