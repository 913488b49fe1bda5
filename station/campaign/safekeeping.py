"""How to tell that the files which the station adds to a dataset's own records are still of use."""

import tomllib
from pathlib import Path

from analysis.calibration.store import NAMES
from analysis.dataset.dataset import SETTINGS_NAME
from analysis.dataset.holdings import Readers, read_json
from analysis.errors import FileError
from station.rig.simulated import STATE_NAME
from station.settings.schema import load_settings


def _read_settings(path: Path) -> None:
    """A file that sets nothing is valid, but it describes no rig."""
    load_settings(path.parent)
    if not tomllib.loads(path.read_text("utf-8-sig")):
        raise FileError(f"{path} holds no settings.")


READERS: Readers = {
    SETTINGS_NAME: _read_settings,
    STATE_NAME: read_json,
    **{f"setups/*/{name}.json": kind.load for kind, name in NAMES.items()},
    **{f"setups/*/earlier/{name}-*.json": kind.load for kind, name in NAMES.items()},
}
