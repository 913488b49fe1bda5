"""The devices that were found, as sections to replace those of `station.toml`."""

from collections.abc import Sequence
from typing import Any

import tomlkit

from station.doctor.found import FoundDevice, is_port_of
from station.settings.lights import LightSettings, SourceSettings, WheelSettings
from station.settings.writing import toml_item

Port = dict[str, str]


def pasteable(found: Sequence[FoundDevice], settings: LightSettings) -> str:
    """A wheel or a lamp that is set up already keeps its port. The others get the free ones, in order."""
    document: dict[str, Any] = {each.kind: each.settings for each in reversed(found) if each.kind != "serial"}
    ports = [device.settings for device in found if device.kind == "serial" and device.node]
    ports.sort(key=lambda port: "driver" not in port)
    firsts = {names[0]: settings.sources[names[0]] for names in settings.controllers}
    chosen = {
        name: port for name, source in settings.sources.items() for port in ports if is_port_of(source, port)
    }
    for name, source in firsts.items():
        taken = [port for port in chosen.values() if port.get("driver") != "sutter"]
        free = [port for port in ports if port not in taken and _suits(source, port)]
        if name not in chosen and free:
            chosen[name] = free[0]
    for name, source in settings.sources.items():
        if port := chosen.get(name) or chosen.get(settings.on_the_port_of(name)[0]):
            driver = source.driver if source.is_serial else source.ON_A_PORT[0]
            kept = source.model_dump(exclude_defaults=True, exclude={"driver", "serial_number", "port"})
            kind = "wheels" if name in settings.wheels else "lamps"
            document.setdefault(kind, {})[name] = toml_item({"driver": driver, **port, **kept}, 1)
    return tomlkit.dumps(document)


def _suits(source: SourceSettings, port: Port) -> bool:
    """A plain adapter may lead to any wheel, but only to lamps that are said to be on a port."""
    if source.is_outside or source.driver == "command":
        return False
    plain = source.is_serial or isinstance(source, WheelSettings)
    return port["driver"] in source.ON_A_PORT if "driver" in port else plain
