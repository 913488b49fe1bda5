"""Keeping a dataset whole."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from analysis.dataset.backup import BackupResult, back_up
from analysis.dataset.copies import backup_folders
from analysis.dataset.restore import Restoration, restore
from analysis.dataset.verify import Verification, accept, verify
from analysis.errors import InputError
from analysis.progress import Progress, silent
from station.api.base import Base, PathLike
from station.campaign.safekeeping import READERS

if TYPE_CHECKING:
    pass


class Keeping(Base):
    def verify(self, *, progress: Progress = silent) -> Verification:
        """Read every file that cannot be rebuilt, and compare it with its checksum.

        >>> station.verify().problems
        []
        """
        return verify(self.dataset, READERS, progress)

    def accept(self, path: PathLike, *, progress: Progress = silent) -> list[Path]:
        """Have `verify` take what it names at or below `path`, within the dataset, as meant to be so.

        >>> station.accept("scenes/vase/scene.json")  # doctest: +SKIP
        """
        with self.dataset.writing():
            return accept(self.dataset, Path(os.path.normpath(self.folder / path)), READERS, progress)

    def backup(
        self, destination: PathLike, *, quick: bool = False, progress: Progress = silent
    ) -> BackupResult:
        """Make or update a verified second copy. It copies all that is sound before it raises for what is not.

        With `quick`, the copies of painted scenes' frames are not read again.

        >>> station.backup("copy").copied > 0, station.backup("copy").copied
        (True, 0)
        """
        return back_up(self.dataset, Path(destination), READERS, quick=quick, progress=progress)

    def restore(self, backup: PathLike | None = None, *, progress: Progress = silent) -> Restoration:
        """Mend what is damaged or missing from a backup, by default the latest one that can be reached.

        >>> result = station.backup("copy")
        >>> next(station.folder.rglob("*.dng")).unlink()
        >>> len(station.restore().restored)
        1
        """
        reachable = (folder for folder in backup_folders(self.dataset) if folder.is_dir())
        if (source := backup or next(reachable, None)) is None:
            raise InputError(
                "No backup of this dataset can be reached.", "Connect its disk, or name its folder."
            )
        with self.dataset.writing():
            return restore(self.dataset, Path(source), READERS, progress)
