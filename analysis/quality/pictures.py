"""Pictures that show where a finding comes from."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2

from analysis import images
from analysis.arrays import Array
from analysis.dataset import Scene
from analysis.quality.findings import Finding

_COLUMNS = 800


@dataclass(frozen=True)
class Pictures:
    scene: Scene
    out: Path | None = None
    """The folder of the entry that is being built. Without one, a picture is for showing at once."""

    def illustrate(self, finding: Finding, draw: Callable[[], Array]) -> Finding:
        """Attach the 8-bit picture, drawing it only if there is something to show."""
        if finding.level == "ok":
            return finding
        picture = draw()
        scale = _COLUMNS / picture.shape[1]
        method = cv2.INTER_NEAREST if scale > 2 else cv2.INTER_AREA
        name = f"findings/{finding.check}-{'-'.join((finding.pass_, *finding.conditions[:1]))}.jpg"
        images.write_image(
            (self.out or self.scene.derived) / name,
            cv2.resize(picture, None, fx=scale, fy=scale, interpolation=method),
        )
        path = self.scene.derived / name
        return finding.model_copy(update={"picture": path.relative_to(self.scene.dataset.folder).as_posix()})
