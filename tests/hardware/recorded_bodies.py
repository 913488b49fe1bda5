"""Real bodies' recorded settings, as tables for the emulators.

A record was made in whatever mode its owner had chosen. What that mode hid is filled in here, and nothing else.
"""

import json

from drivers.sim.wire import properties as p
from drivers.sim.wire import widgets
from drivers.sim.wire.widgets import Control, WidgetTable

_KINDS = {code: kind for kind, code in p.TYPE_CODES.items()}
_LIBRARY_MODELS = {"D300": "Nikon DSC D300 (PTP mode)", "D7000": "Nikon DSC D7000 (PTP mode)"}
_NEF_ONLY = {"D850": 7, "D780": 7, "Z 6": 7, "Z 9": 7}
"""Otherwise 4. From libgphoto2's own tables."""
_CANON_IN_MANUAL_MODE = {
    "shutterspeed": widgets.CANON_SHUTTERS,
    "aperture": widgets.CANON_APERTURES,
    "iso": widgets.ISOS,
}


def nikon_table(path):
    """With a mode dial that software cannot turn set to M."""
    record = json.loads(path.read_text())
    model = record["model"]
    properties = {int(code, 16): _property(entry) for code, entry in record["properties"].items()}
    if not properties[p.PROGRAM].writable:
        properties[p.PROGRAM].value = p.MANUAL
    properties[p.APERTURE].writable = True
    if shutter := properties.get(p.SHUTTER):
        shutter.writable = properties[p.PROGRAM].value == p.MANUAL
        shutter.allowed = shutter.allowed if 30 << 16 | 1 in shutter.allowed else p.SHUTTERS
    if blockers := properties.get(p.LIVE_VIEW_BLOCKERS):
        blockers.value &= 1
    operations = [int(code, 16) for code in record["operations"]] or (*p.d300().operations, 0x9207)
    usual_name = f"Nikon {model.replace(' ', '')}" if model.startswith("Z") else f"Nikon DSC {model}"
    library_model = _LIBRARY_MODELS.get(model, usual_name)
    return p.NikonTable(model, library_model, properties, operations, _NEF_ONLY.get(model, 4))


def widget_table(path):
    record = json.loads(path.read_text())
    controls = {name.rpartition("/")[2]: _control(entry) for name, entry in record["settings"].items()}
    if path.name.startswith("sony"):
        return WidgetTable("Sony", record["model"], controls)
    if controls["autoexposuremode"].value != "Manual":
        for name, choices in _CANON_IN_MANUAL_MODE.items():
            if len(controls[name].choices) <= 2:
                controls[name] = Control(choices[5], choices)
    return WidgetTable("Canon", record["model"], controls)


def _property(entry):
    low, high, step = entry.get("range", (0, -1, 1))
    allowed = entry.get("choices") or range(low, high + 1, step or 1)
    return p.Property(_KINDS[entry["type"]], entry["value"], allowed, entry["writable"])


def _control(entry):
    kind = entry["type"] if entry["type"] in ("RADIO", "TOGGLE", "RANGE") else "TEXT"
    # The camera's process has the C locale, whatever the owner's had.
    value, *choices = (
        text.replace(",", ".") for text in (entry.get("current", ""), *entry.get("choices", ()))
    )
    return Control(value, choices, kind, not entry["readonly"])
