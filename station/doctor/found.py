"""The rig's devices on USB, from sysfs alone: nothing is sent to a device that may be someone else's."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from drivers.camera.makers import maker_on_usb
from station.settings.lights import SourceSettings

Kind = Literal["camera", "depth", "serial"]
ROOT = Path("/")

_KINECTS = ("045e:02c4", "045e:02d8")
SUTTER_VENDOR = "1342"
_ARDUINO_VENDORS = ("2341", "2a03")
_SERIAL_VENDORS = ("0403", "1313", SUTTER_VENDOR, "067b", "10c4", "1a86", *_ARDUINO_VENDORS)
_DRIVERS_BY_NAME = {"FW102": "fw102c", "FW212": "fw102c", "DMX": "dmx"}
_DRIVERS_BY_VENDOR = {SUTTER_VENDOR: "sutter"} | dict.fromkeys(_ARDUINO_VENDORS, "firmata")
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
            # The number that a RealSense tells USB is not the one that its library knows it by.
            settings = {"driver": "realsense", "serial_number": ""}
            if _usb_id(place) in _KINECTS:
                settings = {"driver": "kinect", "serial_number": read(place / "serial")}
            found.append(_device(place, kind, "/dev/bus/usb/{}/{}".format(*usb_address), settings))
        elif not ports[place]:
            found.append(_device(place, kind, "", {}))
        else:
            found += [
                _device(place, kind, f"/dev/{tty}", _port_settings(root, place, tty, numbers))
                for tty in ports[place]
            ]
    return found


def is_port_of(source: SourceSettings, port: dict[str, str]) -> bool:
    return port.get("serial_number" if source.serial_number else "port") == source.address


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
    if maker_on_usb(vendor, read(place / "product"), _interface_classes(place)):
        return "camera"
    if _usb_id(place) in _KINECTS or "RealSense" in _name(place):
        return "depth"
    return "serial" if vendor in _SERIAL_VENDORS or (vendor and _ports(place)) else None


def _interface_classes(place: Path) -> set[str]:
    return {read(path) for path in place.glob("*:*/bInterfaceClass")}


def _ports(place: Path) -> list[str]:
    return sorted(path.name for pattern in ("*:*/ttyUSB*", "*:*/tty/tty*") for path in place.glob(pattern))


def _port_settings(root: Path, place: Path, tty: str, numbers: list[str]) -> dict[str, str]:
    named = (driver for word, driver in _DRIVERS_BY_NAME.items() if word in _name(place).upper())
    driver = next(named, _DRIVERS_BY_VENDOR.get(read(place / "idVendor")))
    settings = {"driver": driver} if driver else {}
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
        mass_storage=_MASS_STORAGE in _interface_classes(place),
        settings=settings,
    )
