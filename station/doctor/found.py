"""The rig's devices on USB, from sysfs alone: nothing is sent to a device that may be someone else's."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import tomlkit

from drivers.camera.bodies import NIKON_VENDOR
from station.settings.lights import WheelSettings

Kind = Literal["camera", "depth", "serial"]
ROOT = Path("/")

_KINECTS = ("045e:02c4", "045e:02d8")
_SERIAL_VENDORS = ("0403", "1313", "1342", "067b", "10c4", "1a86")
_MASS_STORAGE = "08"


@dataclass(frozen=True)
class FoundDevice:
    kind: Kind
    name: str
    usb_id: str
    serial_number: str
    node: str
    """Its file in /dev. Empty for a serial adapter that has no port."""
    speed_mbit_s: float
    host_vendor: str
    """The PCI vendor of the USB controller that it hangs on."""
    mass_storage: bool
    settings: dict[str, str]
    """The keys of its section in `station.toml`. A plain serial adapter does not tell its `driver`."""


def find_devices(root: Path = ROOT) -> list[FoundDevice]:
    places = sorted((root / "sys/bus/usb/devices").glob("*"))
    kinds = {place: kind for place in places if (kind := _kind(place))}
    ports = {place: _ports(place) for place in kinds}
    # The driver tells ports apart by serial number, so one that two ports share is of no use.
    numbers = [read(place / "serial") for place in kinds for _ in ports[place]]
    found = []
    for place, kind in kinds.items():
        usb_address = [read(place / name).zfill(3) for name in ("busnum", "devnum")]
        if kind == "camera":
            port = "usb:{},{}".format(*usb_address) if list(kinds.values()).count(kind) > 1 else ""
            settings = {"driver": "gphoto2", "port": port}
            found.append(_device(place, kind, "/dev/bus/usb/{}/{}".format(*usb_address), settings))
        elif kind == "depth":
            settings = {"driver": "kinect", "serial_number": read(place / "serial")}
            found.append(_device(place, kind, "/dev/bus/usb/{}/{}".format(*usb_address), settings))
        elif not ports[place]:
            found.append(_device(place, kind, "", {}))
        else:
            found += [
                _device(place, kind, f"/dev/{tty}", _wheel_settings(root, place, tty, numbers))
                for tty in ports[place]
            ]
    return found


def pasteable(found: Sequence[FoundDevice], sides: dict[str, WheelSettings]) -> str:
    """Sections to replace those of `station.toml`. A wheel that is set up already keeps its side."""
    document: dict[str, Any] = {}
    for device in reversed(found):
        if device.kind != "serial":
            document[device.kind] = device.settings
    ports = [device.settings for device in found if device.kind == "serial" and device.node]
    ports.sort(key=lambda port: "driver" not in port)
    chosen = {side: port for side, wheel in sides.items() for port in ports if is_port_of(wheel, port)}
    for side in sides:
        free = [port for port in ports if port not in chosen.values() or port.get("driver") == "sutter"]
        if side not in chosen and free:
            chosen[side] = free[0]
    for side, port in sorted(chosen.items()):
        slots = tomlkit.inline_table()
        slots.update(sides[side].slots)
        driver = sides[side].driver if sides[side].driver not in ("hand", "sim") else "fw102c"
        document.setdefault("wheels", {})[side] = {"driver": driver, **port, "slots": slots}
    return tomlkit.dumps(document)


def is_port_of(wheel: WheelSettings, port: dict[str, str]) -> bool:
    return port.get("serial_number" if wheel.serial_number else "port") == (wheel.serial_number or wheel.port)


def read(path: Path) -> str:
    """Empty where the file is absent; devices and processes come and go."""
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def _usb_id(place: Path) -> str:
    return f"{read(place / 'idVendor')}:{read(place / 'idProduct')}"


def _name(place: Path) -> str:
    return f"{read(place / 'manufacturer')} {read(place / 'product')}".strip() or _usb_id(place)


def _kind(place: Path) -> Kind | None:
    vendor = read(place / "idVendor")
    if vendor == NIKON_VENDOR:
        return "camera"
    if _usb_id(place) in _KINECTS:
        return "depth"
    return "serial" if vendor in _SERIAL_VENDORS or (vendor and _ports(place)) else None


def _ports(place: Path) -> list[str]:
    return sorted(path.name for pattern in ("*:*/ttyUSB*", "*:*/tty/tty*") for path in place.glob(pattern))


def _wheel_settings(root: Path, place: Path, tty: str, numbers: list[str]) -> dict[str, str]:
    settings, name = {}, _name(place).upper()
    if _usb_id(place).startswith("1342:"):
        settings["driver"] = "sutter"
    elif "FW102" in name or "FW212" in name:
        settings["driver"] = "fw102c"
    if (number := read(place / "serial")) and numbers.count(number) == 1:
        return settings | {"serial_number": number}
    links = [link for link in sorted((root / "dev/serial/by-path").glob("*")) if link.resolve().name == tty]
    return settings | {"port": f"/dev/serial/by-path/{links[0].name}" if links else f"/dev/{tty}"}


def _device(place: Path, kind: Kind, node: str, settings: dict[str, str]) -> FoundDevice:
    speed = read(place / "speed")
    return FoundDevice(
        kind=kind,
        name=_name(place),
        usb_id=_usb_id(place),
        serial_number=read(place / "serial"),
        node=node,
        speed_mbit_s=float(speed) if speed[:1].isdigit() else 0.0,
        host_vendor=next(filter(None, (read(parent / "vendor") for parent in place.resolve().parents)), ""),
        mass_storage=any(read(path) == _MASS_STORAGE for path in place.glob("*:*/bInterfaceClass")),
        settings=settings,
    )
