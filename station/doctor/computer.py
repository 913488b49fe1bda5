"""What on this computer gets between the station and its devices."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from station.doctor.found import SUTTER_VENDOR, FoundDevice, is_port_of, read
from station.doctor.report import Problem
from station.doctor.udev import INSTALL_RULES, rules_installed
from station.settings.lights import SourceSettings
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
        firsts = [settings.sources[names[0]] for names in settings.controllers]
        if controllers := [source for source in firsts if source.is_serial]:
            yield from self._serial_ports(controllers)
        for camera in self._of_kind("depth"):
            if camera.settings["driver"] == settings.depth.driver:
                yield from self._depth_camera(camera)
        if settings.depth.driver == "kinect":
            yield from self._usbfs_memory()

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
                yield Problem("Camera", problem, "Set USB to MTP/PTP in its menu, or on a Sony to PC Remote.")
            yield from self._access(camera, "plugdev")

    def _serial_ports(self, controllers: Sequence[SourceSettings]) -> Iterator[Problem]:
        if self._runs("ModemManager") and not rules_installed(self._root):
            problem = (
                "It sends AT commands to each new serial port, which a wheel or a lamp's board may obey."
            )
            yield Problem("ModemManager", problem, INSTALL_RULES)
        for each in controllers:
            if not each.serial_number and each.port.startswith(("/dev/ttyUSB", "/dev/ttyACM")):
                problem = f"{each.port} can name another device after a reboot, which would swap the lamps."
                remedy = "Set `serial_number` instead, or set `port` to its /dev/serial/by-path name."
                yield Problem("Serial port", problem, remedy, blocking=False)
        adapters = self._of_kind("serial")
        ours = [a for a in adapters if a.node and any(_serves(a, each) for each in controllers)]
        all_found = all(any(_serves(a, each) for a in ours) for each in controllers)
        for adapter in ours if all_found else adapters:
            if adapter.node:
                yield from self._access(adapter, "dialout")
            else:
                yield self._missing_port(adapter)

    def _missing_port(self, adapter: FoundDevice) -> Problem:
        problem = f"{adapter.name} is on USB but has no serial port."
        if adapter.usb_id.startswith(SUTTER_VENDOR):
            return Problem("Serial port", f"{problem} Linux does not know a Sutter's USB ID.", INSTALL_RULES)
        if self._runs("brltty") or any((self._root / "usr/lib/udev/rules.d").glob("*brltty*")):
            remedy = "Unless you use a braille display, run `sudo apt remove brltty` and plug it in again."
            return Problem("brltty", f"{problem} brltty takes such adapters for braille displays.", remedy)
        new_id = (
            f"echo {adapter.usb_id.replace(':', ' ')} | sudo tee /sys/bus/usb-serial/drivers/ftdi_sio/new_id"
        )
        remedy = f"If it has an FTDI chip, run `sudo modprobe ftdi_sio` and `{new_id}`."
        return Problem("Serial port", problem, remedy, blocking=False)

    def _depth_camera(self, camera: FoundDevice) -> Iterator[Problem]:
        is_kinect = camera.settings["driver"] == "kinect"
        if camera.speed_mbit_s < _USB3_MBIT_S:  # A RealSense then only offers smaller frames.
            problem = (
                f"{camera.name} is connected at {camera.speed_mbit_s:g} Mbit/s, and needs {_USB3_MBIT_S}."
            )
            yield Problem(
                "USB 3", problem, "Plug it straight into a USB 3 port, without a hub.", blocking=is_kinect
            )
        if is_kinect and camera.host_vendor == _ASMEDIA:
            problem = "The Kinect is on an ASMedia controller, which is known not to work with it."
            yield Problem("USB 3", problem, "Use a port of an Intel or NEC controller.", blocking=False)
        yield from self._access(camera, "plugdev")

    def _usbfs_memory(self) -> Iterator[Problem]:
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


def _serves(adapter: FoundDevice, source: SourceSettings) -> bool:
    return is_port_of(source, adapter.settings) or source.port == adapter.node
