"""The rigs that a new dataset can start from, as their sections of `station.toml`."""

from typing import Any

from analysis.lighting import OPAQUE
from analysis.presets import TWO_WHEELS

DEFAULT_RIG = "two-wheels"
PAPER_SLOTS = {
    wheel.name: {name: slot for slot, name in enumerate((*wheel.states, OPAQUE), start=1)}
    for wheel in TWO_WHEELS.wheels
}
RIGS: dict[str, dict[str, Any]] = {
    DEFAULT_RIG: {"wheels": {name: {"slots": slots} for name, slots in PAPER_SLOTS.items()}},
    "dome": {"lamps": {f"L{number:02d}": {} for number in range(1, 17)}},
}


def wheels_meant(values: dict[str, Any]) -> Any:
    """The `wheels` of these unchecked settings, with what they leave to the paper's rig filled in.

    A file without a `lamps` table that names only the paper's wheels and filters means both of those wheels.
    A mixture that names one of them means that one.
    """
    stated = values.get("wheels", {})
    if not isinstance(stated, dict) or not all(isinstance(wheel, dict) for wheel in stated.values()):
        return stated
    wheels = {
        name: {"slots": PAPER_SLOTS[name]} | wheel if name in PAPER_SLOTS else wheel
        for name, wheel in stated.items()
    }
    papers = [name for name, wheel in wheels.items() if _has_the_papers_filters(name, wheel)]
    for name in papers:
        slots = wheels[name]["slots"]
        wheels[name] = wheels[name] | {"slots": {held: slots[held] for held in PAPER_SLOTS[name]}}
    lamps = tables_in(values.get("lamps"))
    wholly = len(papers) == len(wheels) and "lamps" not in values
    mixed = {name for mixture in tables_in(values.get("conditions")).values() for name in mixture}
    implied = {
        name: {"slots": slots}
        for name, slots in PAPER_SLOTS.items()
        if name not in wheels and name not in lamps and (wholly or name in mixed)
    }
    if not implied and len(papers) < len(wheels):
        return wheels
    wheels |= implied
    return {name: wheels[name] for name in (*PAPER_SLOTS, *wheels) if name in wheels}


def tables_in(section: Any) -> dict[str, dict[str, Any]]:
    """Whatever else it holds is left for the settings' check to name."""
    entries = section.items() if isinstance(section, dict) else ()
    return {name: table for name, table in entries if isinstance(table, dict)}


def _has_the_papers_filters(name: str, wheel: dict[str, Any]) -> bool:
    slots = wheel.get("slots")
    return name in PAPER_SLOTS and isinstance(slots, dict) and slots.keys() == PAPER_SLOTS[name].keys()
