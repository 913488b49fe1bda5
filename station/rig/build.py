"""From settings to drivers, which are returned unopened. Nothing falls back to simulation unasked."""

import pkgutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from analysis.dataset import Dataset
from analysis.errors import InputError
from drivers.camera.gphoto import GphotoCamera
from drivers.clock import RealClock
from drivers.depth.kinect import Kinect
from drivers.depth.realsense import RealSense
from drivers.errors import DeviceSetting, DeviceSetupError
from drivers.lamps.bank import DIMMED, SWITCHED, Bank, Outlet
from drivers.lamps.command import Commands, Program
from drivers.lamps.dmx import DmxUsbPro
from drivers.lamps.firmata import Firmata
from drivers.lamps.hand import HandLamps
from drivers.lamps.serial_bank import SerialBank
from drivers.line import Address
from drivers.protocols import Ask, Camera, DepthCamera, Positioner
from drivers.wheels.controller import Controller, SerialWheel
from drivers.wheels.fw102c import Fw102c
from drivers.wheels.hand import HandWheel
from drivers.wheels.ifw import Ifw
from drivers.wheels.sutter import Sutter
from station.operator import Operator
from station.rig.devices import Devices, Given, Hands
from station.rig.simulated import simulated_devices
from station.settings.schema import Settings
from station.settings.section import DeviceSettings


@dataclass(frozen=True)
class Site:
    """What a driver may need to know."""

    folder: Path
    settings: Settings
    ask: Ask


def _gphoto2(site: Site, names: list[str]) -> list[Camera]:
    camera = site.settings.camera
    return [
        GphotoCamera(
            site.ask,
            port=camera.port,
            model=camera.model,
            hand_focus=camera.focus == "hand",
            timeout_s=camera.timeout_s,
            pause_s=camera.pause_s,
        )
    ]


def _serial_wheels(kind: type[Controller], site: Site, names: list[str]) -> Iterator[Positioner]:
    settings, controllers = site.settings, {}
    for name in names:
        wheel, (first, *others) = settings.wheels[name], settings.on_the_port_of(name)
        if name == first:
            title = "Wheel controller" if others else settings.title(name)
            controllers[name] = kind(title, Address(wheel.serial_number, wheel.port))
        yield SerialWheel(settings.title(name), controllers[first], settings.channel(name))


def _hand_wheels(site: Site, names: list[str]) -> list[Positioner]:
    settings = site.settings
    return [HandWheel(settings.title(name), settings.wheels[name].slots, site.ask) for name in names]


def _lamps(bank_for: Callable[[Site, list[str]], Bank], site: Site, names: list[str]) -> list[Positioner]:
    settings = site.settings
    lamps: dict[str, Positioner] = {}
    for shared in (group for group in settings.controllers if group[0] in names):
        bank = bank_for(site, shared)
        lamps |= {name: bank.lamp(_outlet(settings, name)) for name in shared}
    return [lamps[name] for name in names]


def _outlet(settings: Settings, name: str) -> Outlet:
    lamp = settings.lamps[name]
    has_levels = any(len(source.states) > 1 for source in settings.lighting.lamps if source.name == name)
    dimmed = {"firmata": lamp.dimmable, "hand": has_levels}.get(lamp.driver, True)
    return Outlet(name, settings.outlet(name), DIMMED if dimmed else SWITCHED, lamp.active_low, lamp.settle_s)


def _serial_bank(kind: type[SerialBank], site: Site, names: list[str]) -> Bank:
    first = site.settings.lamps[names[0]]
    title = "Lamp controller" if names[1:] else site.settings.title(names[0])
    return kind(title, Address(first.serial_number, first.port))


def _commands(site: Site, names: list[str]) -> Bank:
    """A lamp without a command of its own has that of the lamp before it."""
    programs, program = {}, Program(())
    for name in names:
        lamp = site.settings.lamps[name]
        programs[name] = program = Program(lamp.command, lamp.timeout_s) if lamp.command else program
    return Commands(programs, site.folder)


DRIVERS: dict[str, dict[str, Callable[[Site, list[str]], Any]]] = {
    "camera": {"gphoto2": _gphoto2},
    "wheels": {
        "fw102c": partial(_serial_wheels, Fw102c),
        "ifw": partial(_serial_wheels, Ifw),
        "sutter": partial(_serial_wheels, Sutter),
        "hand": _hand_wheels,
    },
    "lamps": {
        "firmata": partial(_lamps, partial(_serial_bank, Firmata)),
        "dmx": partial(_lamps, partial(_serial_bank, DmxUsbPro)),
        "command": partial(_lamps, _commands),
        "hand": partial(_lamps, lambda site, names: HandLamps(site.ask)),
    },
    "depth": {
        "kinect": lambda site, names: [Kinect(site.settings.depth.serial_number)],
        "realsense": lambda site, names: [RealSense(site.settings.depth.serial_number)],
        "none": lambda site, names: [None],
    },
}
"""By section and driver, what builds all the devices of that driver, in order. They may share a controller."""
_PROTOCOLS: dict[str, type] = {
    "camera": Camera,
    "wheels": Positioner,
    "lamps": Positioner,
    "depth": DepthCamera,
}


@contextmanager
def connect(
    folder: Path, settings: Settings, operator: Operator, given: Given | None = None
) -> Iterator[Devices]:
    if settings.simulated != Dataset(folder).simulated:
        raise InputError(
            f"{folder} holds {'real' if settings.simulated else 'simulated'} data, but its drivers are not.",
            "Simulated and real frames never share a dataset: restore the drivers, or make a new dataset.",
        )
    with ExitStack() as stack:
        site = Site(folder, settings, operator.ask)
        simulated = simulated_devices(
            folder, settings, operator, lambda wired: sources_of(replace(site, settings=wired))
        )
        sim = stack.enter_context(simulated) if settings.simulated else None
        cameras: dict[str, Any] = {"camera": sim.camera, "depth": sim.depth} if sim else {}
        cameras |= built(site, "camera") | built(site, "depth")
        sources: dict[str, Any] = (sim.sources if sim else {}) | sources_of(site)
        clock, hands = (sim.clock, sim.hands) if sim else (RealClock(), Hands(operator))
        for key, device in (given or {}).items():
            section, _, name = key.partition(".")
            _require_a_place(settings, key)
            _require_protocol(key, type(device).__name__, device, _PROTOCOLS[section])
            (sources if name else cameras)[name or section] = device
        in_order = {name: sources[name] for name in settings.sources}
        yield Devices(cameras["camera"], in_order, cameras["depth"], clock, hands)


def _require_a_place(settings: Settings, key: str) -> None:
    lights = [f"{kind}.{name}" for kind in ("wheels", "lamps") for name in getattr(settings, kind)]
    known = ["camera", *lights, *["depth"] * (settings.depth.driver != "none")]
    if key not in known:
        raise InputError(f"The settings describe no device {key!r}.", f"Use {', '.join(known)}.")


def sources_of(site: Site) -> dict[str, Positioner]:
    return built(site, "wheels") | built(site, "lamps")


def built(site: Site, section: str) -> dict[str, Any]:
    """By name, the devices of one section of the settings, apart from the simulated ones."""
    stated = getattr(site.settings, section)
    wanted: Mapping[str, DeviceSettings] = stated if isinstance(stated, dict) else {section: stated}
    devices: dict[str, Any] = {}
    for driver, build in DRIVERS[section].items():
        if names := [name for name in wanted if wanted[name].driver == driver]:
            devices.update(zip(names, build(site, names), strict=True))
    for name, device in wanted.items():
        if device.is_outside:
            titles = {"camera": "Camera", "depth": "Depth camera"}
            devices[name] = _outside(
                titles.get(section) or site.settings.title(name), device, _PROTOCOLS[section]
            )
    return devices


def _outside(title: str, settings: DeviceSettings, protocol: type) -> Any:
    try:
        make = pkgutil.resolve_name(settings.driver)
    except Exception as error:
        remedy = (
            "Install its module or put its folder on PYTHONPATH, or correct its ",
            DeviceSetting("driver"),
            ".",
        )
        raise DeviceSetupError(title, f"{settings.driver} cannot be loaded: {error!r}.", remedy) from error
    try:
        device = make(**settings.options)
    except Exception as error:
        remedy = ("Correct its ", DeviceSetting("options"), ".")
        raise DeviceSetupError(title, f"{settings.driver} cannot be made: {error!r}.", remedy) from error
    _require_protocol(title, settings.driver, device, protocol)
    return device


def _require_protocol(title: str, driver: str, device: object, protocol: type) -> None:
    if lacking := [name for name in vars(protocol) if name[0] != "_" and not hasattr(device, name)]:
        problem = f"{driver} lacks {', '.join(lacking)}."
        raise DeviceSetupError(
            title, problem, f"Give it every method of drivers.protocols.{protocol.__name__}."
        )
