"""A dataset's folder, its settings and its lock."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from analysis.dataset import Dataset
from analysis.dataset.records import Setup
from analysis.errors import FileError, InputError
from analysis.remedies import Argument, Text
from station.campaign import rules
from station.campaign.description import create_dataset, follow
from station.campaign.witnesses import pin_witnesses
from station.settings.schema import Settings, load_settings
from station.settings.writing import Changes, change_settings

PathLike = str | os.PathLike[str]


class Base:
    def __init__(self, folder: PathLike) -> None:
        self.dataset = Dataset(folder)

    @classmethod
    def create(
        cls,
        folder: PathLike,
        *,
        rig: str | None = None,
        sim: bool = False,
        wire: bool = False,
        settings: Changes | None = None,
    ) -> Self:
        """Make a dataset in a new or empty folder.

        With `sim` it uses the simulated rig, and with `wire` too, real drivers against its emulators.
        `rig` is a preset, `two-wheels` or `dome`, and `settings` replaces defaults by dotted key. Without `rig` it is
        the paper's two wheels, unless `settings` describe only wheels and lamps of their own.

        >>> Station.create("new", sim=True, settings={"capture.frames": 5}).settings.capture.frames
        5
        """
        if wire and not sim:
            raise InputError(
                Text(Argument("wire", True), " runs the real drivers against the simulated rig."),
                Text("Give ", Argument("sim", True), " with it."),
            )
        changes = ({"simulator.wire": True} if wire else {}) | (settings or {})
        create_dataset(Path(folder), rig, changes, simulated=sim)
        return cls(folder)

    @property
    def folder(self) -> Path:
        return self.dataset.folder

    @property
    def settings(self) -> Settings:
        """As the file is now."""
        return load_settings(self.folder)

    def change_settings(self, changes: Changes) -> Settings:
        """Write new values by dotted key, keeping the file's comments. Wrong values leave it as it was.

        >>> station.change_settings({"capture.settle_s": 0.5}).capture.settle_s
        0.5
        """
        if "truth.witnesses" in changes:
            with suppress(FileError), self.writing():  # whoever holds the lock has done this already
                pass
        return change_settings(self.folder, changes)

    def new_setup(self, reason: str, *, override: str | None = None) -> Setup:
        """Record that the focus, a bulb, a lamp's level or a filter is about to change.

        >>> station.new_setup("new bulb").id
        'setup-02'
        """
        with self.dataset.writing():
            lighting, setup = self.settings.lighting, rules.start_setup(self.dataset, reason, override)
            self.dataset.describe(setup.id, lighting)
            return setup

    def _followed_settings(self) -> Settings:
        """With the stored lights brought up to date, so that a corrected colour counts at once."""
        settings = self.settings
        follow(self.dataset, settings.lighting)
        return settings

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the dataset's lock, for work during which the settings' witness patches may change."""
        with self.dataset.writing():
            pin_witnesses(self.dataset, self.settings.truth.witnesses)
            yield
