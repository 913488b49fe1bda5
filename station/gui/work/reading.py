"""Several calls of the API as one job."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from analysis.dataset.copies import backup_folders
from analysis.dataset.records import Pass, Setup
from station.api import SceneStatus, Settings, Station


@dataclass(frozen=True)
class Snapshot:
    settings: Settings
    scenes: dict[str, SceneStatus]
    setup: Setup
    backups: list[Path]
    free_bytes: int


def snapshot(station: Station) -> Snapshot:
    return Snapshot(
        station.settings,
        {status.name: status for status in station.status()},
        station.dataset.current_setup(),
        backup_folders(station.dataset),
        shutil.disk_usage(station.folder).free,
    )


def create(folder: Path, simulated: bool, rig: str) -> None:
    """A simulated dataset comes with a scene to try."""
    station = Station.create(folder, sim=simulated, rig=rig)
    if simulated:
        station.add_scene("vase")


def count_takes(station: Station, name: str, pass_: Pass, counts: dict[str, bool]) -> None:
    for take, counted in counts.items():
        station.abandon(name, take=f"{pass_}/{take}", undo=counted)
