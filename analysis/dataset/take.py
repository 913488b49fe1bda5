"""One run of one pass: a plan, and the frames committed so far."""

import io
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from analysis import files
from analysis.dataset.records import DEPTH, Plan, RigState, Sidecar, Step, now_utc
from analysis.errors import FileError

if TYPE_CHECKING:
    from analysis.arrays import Array
    from analysis.raw.mosaic import Mosaic


@dataclass(frozen=True)
class Frame:
    sidecar_path: Path

    @cached_property
    def sidecar(self) -> Sidecar:
        return Sidecar.load(self.sidecar_path)

    @property
    def path(self) -> Path:
        return self.sidecar_path.with_suffix(Path(self.sidecar.file).suffix)

    def read(self) -> bytes:
        """The stored bytes, only if they are still those that were captured."""
        data = files.read_bytes(self.path)
        if files.checksum(data) != self.sidecar.sha256:
            raise FileError(f"{self.path} no longer matches its checksum.", "Restore it from a backup.")
        return data

    def mosaic(self) -> "Mosaic":
        from analysis.raw.mosaic import decode_mosaic

        mosaic = decode_mosaic(self.read(), str(self.path))
        confirmed = self.sidecar.confirmed
        if confirmed is None or not mosaic.tags.matches(confirmed.camera):
            raise FileError(
                f"{self.sidecar_path} disagrees with its frame's exposure.", "Restore it from a backup."
            )
        return mosaic


@dataclass(frozen=True)
class StoredDepth:
    depth_mm: "Array"
    infrared: "Array"
    valid: "Array"
    camera_matrix: "Array"
    """The factory's, 3x3, in OpenCV's convention."""
    distortion: "Array"

    def to_bytes(self) -> bytes:
        import numpy as np

        buffer = io.BytesIO()
        np.savez_compressed(buffer, **vars(self))
        return buffer.getvalue()


@lru_cache(maxsize=16)
def _parsed_plan(path: Path, data: bytes) -> Plan:
    """A scene's few plans are consulted over and over."""
    return Plan.parse(data, path)


@dataclass(frozen=True)
class Take:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def plan_path(self) -> Path:
        return self.folder / "plan.json"

    @cached_property
    def plan(self) -> Plan:
        return _parsed_plan(self.plan_path, files.read_bytes(self.plan_path))

    def frame(self, step: Step) -> Frame:
        return Frame(self.folder / f"{step.name}.json")

    def missing_steps(self) -> list[Step]:
        return [step for step in self.plan.steps if not self.frame(step).sidecar_path.exists()]

    @property
    def has_frames(self) -> bool:
        return any(step.state and self.frame(step).sidecar_path.exists() for step in self.plan.steps)

    def depth_frame(self) -> Frame | None:
        return next((self.frame(step) for step in self.plan.steps if step.condition == DEPTH), None)

    def depth(self) -> StoredDepth | None:
        import numpy as np

        frame = self.depth_frame()
        return StoredDepth(**np.load(io.BytesIO(frame.read()))) if frame else None

    def commit(
        self,
        step: Step,
        data: bytes,
        suffix: str,
        *,
        source: str,
        confirmed: RigState | None = None,
        time_utc: str | None = None,
        shutter_count: int | None = None,
        flip: int = 0,
    ) -> None:
        """Store the image, then its sidecar. The frame exists once the sidecar does."""
        sidecar_path = self.frame(step).sidecar_path
        path = sidecar_path.with_suffix(suffix)
        if sidecar_path.exists() or path.exists():
            raise FileError(f"{path} exists already, and a capture is never overwritten.")
        files.write_bytes(path, data, durable=True)
        Sidecar(
            file=path.name,
            sha256=files.checksum(data),
            bytes=len(data),
            time_utc=time_utc or now_utc(),
            requested=step,
            confirmed=confirmed,
            source=source,
            shutter_count=shutter_count,
            flip=flip,
        ).save(sidecar_path)

    def keep_rejected(self, step: Step, data: bytes, suffix: str) -> None:
        files.write_bytes(self._orphan_path(f"rejected-{step.condition}-{step.index:02d}{suffix}"), data)

    def withdraw(self, steps: Iterable[Step]) -> None:
        """Set committed frames aside with their sidecars, so that they are missing again."""
        for step in steps:
            files.move(
                self.frame(step).sidecar_path, self._orphan_path(f"{step.name.replace('/', '-')}.json")
            )
        self.set_orphans_aside()

    def uncommitted_files(self) -> list[Path]:
        """Images without a sidecar."""
        folders = {self.folder / step.condition for step in self.plan.steps}
        paths = (path for folder in folders for path in folder.glob("*"))
        return sorted(
            path for path in paths if path.stem.isdigit() and not path.with_suffix(".json").exists()
        )

    def set_orphans_aside(self) -> None:
        for path in self.uncommitted_files():
            target = self._orphan_path(f"{path.parent.name}-{path.name}")
            path.rename(target)

    def _orphan_path(self, name: str) -> Path:
        folder = self.folder / "orphans"
        folder.mkdir(exist_ok=True)
        return folder / f"{len(list(folder.glob('*'))):03d}-{name}"
