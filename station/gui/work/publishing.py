"""Ground truth and exports. Only their notes come back, so that the window loads none of their libraries."""

from pathlib import Path

from station.api import Station
from station.gui.work.link import link


def build_truth(station: Station, name: str | None, joint: bool, override: str | None = None) -> list[str]:
    built = station.truth(name, joint=joint, override=override, progress=link.progress)
    return [note for scene in built for note in scene.notes]


def export(
    station: Station,
    folder: Path,
    name: str | None,
    srgb: bool,
    size: int | None,
    override: str | None = None,
) -> list[str]:
    return station.export(folder, name, srgb=srgb, size=size, override=override, progress=link.progress).notes
