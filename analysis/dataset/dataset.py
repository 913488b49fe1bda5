"""A dataset's folder: its identity, its setups, its scenes and its one writer."""

import json
import os
import unicodedata
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from natsort import natsorted

from analysis import files
from analysis.dataset.inventory import Inventory
from analysis.dataset.records import FORMAT_VERSION, DatasetRecord, Setup, SetupLighting, checked_text
from analysis.dataset.scene import Scene, checked_scene_name
from analysis.errors import FileError, InputError
from analysis.lighting import Lighting
from analysis.presets import TWO_WHEELS
from analysis.remedies import Task, Text

RECORD_NAME = "dataset.json"
SETTINGS_NAME = "station.toml"
BACKUPS_NAME = "backups.json"
LIGHTING_NAME = "lighting.json"
LOCK_NAME = ".lock"


class ReadOnly(FileError):
    """The dataset can be read, but not written to."""


class Dataset:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).absolute()
        path = self.folder / RECORD_NAME
        if not path.is_file():
            raise InputError(
                f"{folder} is not a dataset: it has no {RECORD_NAME}.",
                Text("Name a dataset's own folder, or make one with ", Task.CREATE, "."),
            )
        _refuse_newer_format(path)
        self.record = DatasetRecord.load(path)

    @classmethod
    def create(cls, folder: Path, *, simulated: bool, settings_text: str, lighting: Lighting) -> "Dataset":
        if (folder / RECORD_NAME).exists():
            raise InputError(f"{folder} is a dataset already.", "Name a new folder.")
        if (folder / SETTINGS_NAME).exists() or (folder / "scenes").exists():
            raise InputError(f"{folder} holds parts of a dataset.", "Name a new folder.")
        files.write_text(folder / SETTINGS_NAME, settings_text, durable=True)
        first = folder / "setups/setup-01"
        Setup(id=first.name, previous=None, reason="first setup").save(first / "setup.json")
        SetupLighting(lighting=lighting).save(first / LIGHTING_NAME)
        record = DatasetRecord(format_version=FORMAT_VERSION, simulated=simulated, id=uuid.uuid4().hex)
        record.save(folder / RECORD_NAME)
        Inventory(folder).enter_new([folder / RECORD_NAME, first / "setup.json", first / LIGHTING_NAME])
        return cls(folder)

    @property
    def simulated(self) -> bool:
        return self.record.simulated

    @property
    def derived(self) -> Path:
        return self.folder / "derived"

    @property
    def inventory(self) -> Inventory:
        return Inventory(self.folder)

    def scenes(self) -> list[Scene]:
        """Abandoned ones too, in natural order."""
        folders = {path.parent.name for path in (self.folder / "scenes").glob("*/*") if path.name[0] != "."}
        return [Scene(self, name) for name in natsorted(folders) if not name.startswith(".")]

    def scene(self, name: str, *, may_be_new: bool = False) -> Scene:
        scene = Scene(self, checked_scene_name(name))
        if scene.record_path.exists():
            return scene
        known = self.scenes()
        for other in known:
            spelled = unicodedata.normalize("NFC", other.name)
            if spelled == scene.name:
                return other
            if spelled.casefold() == scene.name.casefold():
                raise InputError(
                    f"There is no scene {name!r}, but there is {other.name!r}.", "Spell it that way."
                )
        if not may_be_new:
            names = ", ".join(other.name for other in known) or "none yet"
            raise InputError(f"There is no scene {name!r}.", f"Scenes: {names}.")
        return scene

    def setup_folder(self, setup_id: str) -> Path:
        return self.folder / "setups" / setup_id

    def setup(self, setup_id: str) -> Setup:
        return Setup.load(self.setup_folder(setup_id) / "setup.json")

    def setups(self) -> list[Setup]:
        return [Setup.load(path) for path in self._setup_paths()]

    def current_setup(self) -> Setup:
        return Setup.load(self._setup_paths()[-1])

    def start_setup(self, reason: str) -> Setup:
        from analysis.dataset.settings import keep_marks

        previous = self.current_setup().id
        keep_marks(self, previous)
        number = int(previous.removeprefix("setup-")) + 1
        setup = Setup(id=f"setup-{number:02d}", previous=previous, reason=checked_text(reason, "The reason"))
        self.inventory.save(self.setup_folder(setup.id) / "setup.json", setup)
        return setup

    def lighting(self, setup_id: str) -> Lighting:
        """What the names of conditions stand for in a setup: as it or the last before it says, or as in the paper."""
        path = self.setup_folder(self.setups_sharing_lights(setup_id)[0]) / LIGHTING_NAME
        return _parsed_lighting(path, files.read_bytes(path)) if path.exists() else TWO_WHEELS

    def setups_sharing_lights(self, setup_id: str) -> list[str]:
        """From the one that describes its lights, or else the first, up to this one."""
        number = int(setup_id.removeprefix("setup-"))
        ids = [f"setup-{each:02d}" for each in range(number, 0, -1)]
        own = (n for n, each in enumerate(ids) if (self.setup_folder(each) / LIGHTING_NAME).exists())
        return ids[next(own, None) :: -1]

    def describe(self, setup_id: str, lighting: Lighting) -> None:
        self.inventory.save(self.setup_folder(setup_id) / LIGHTING_NAME, SetupLighting(lighting=lighting))

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the operating system's lock, which a killed process gives up by itself."""
        from filelock import FileLock, Timeout

        if not (self.folder / RECORD_NAME).is_file():  # writing would begin a new folder in its place
            raise FileError(f"{self.folder} has gone.", "Connect its disk again, or open it where it is now.")
        try:
            held = FileLock(self.folder / LOCK_NAME).acquire(blocking=False)
        except Timeout as error:
            raise FileError(
                f"Another station program is writing to {self.folder}.", "Wait for it to finish, or stop it."
            ) from error
        except OSError as error:
            raise ReadOnly(
                f"Cannot write to {self.folder}: {error.strerror}.", "Make it writable."
            ) from error
        with held:
            files.clear_partials(self.folder)
            yield

    def _setup_paths(self) -> list[Path]:
        paths = natsorted((self.folder / "setups").glob("setup-*/setup.json"), key=str)
        if not paths:
            raise FileError(f"{self.folder / 'setups'} holds no setup.", "Restore it from a backup.")
        return paths


@lru_cache(maxsize=8)
def _parsed_lighting(path: Path, data: bytes) -> Lighting:
    return SetupLighting.parse(data, path).lighting


def _refuse_newer_format(path: Path) -> None:
    try:
        version = int(json.loads(files.read_bytes(path))["format_version"])
    except (ValueError, KeyError, TypeError) as error:
        raise FileError(
            f"{path} is damaged: it gives no format version.", "Restore it from a backup."
        ) from error
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path.parent} has format version {version}; this program reads up to version {FORMAT_VERSION}.",
            "Install a newer Intrinsic Station.",
        )
