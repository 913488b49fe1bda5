"""Looking at what a pass has stored: any shot, or any one of its frames."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from analysis.arrays import Image, Mask
from analysis.dataset import Burst, Scene
from analysis.dataset.records import Pass
from analysis.dataset.scene import bursts_of
from analysis.errors import InputError
from analysis.raw import average, bayer
from analysis.shots import Mean, decoded, scene_flip, shot_of
from station.live.overlays import Histogram, raw_histogram


@dataclass(frozen=True)
class StoredPicture:
    image: Image
    """Upright linear camera RGB, 1 at the white level."""
    clipped: Mask
    """(rows, columns). In a shot's mean, the hot pixels too."""
    histogram: Histogram
    saturation: float
    to_srgb: list[list[float]]


def stored_shots(scene: Scene, pass_: Pass) -> dict[str, Burst]:
    """By a title such as `OB`, the frames that each burst has so far. The newest take comes first, darks last."""
    takes, counting, shots = scene.takes(pass_), scene.accepted_takes(pass_), {}
    for take in reversed(takes):
        lighting, missing = scene.dataset.lighting(take.plan.setup), set(take.missing_steps())
        order = [lighting.reference(), *lighting.conditions, lighting.dark]
        bursts = sorted(bursts_of(take, lighting.dark), key=lambda burst: order.index(burst.condition))
        seen = Counter[str]()
        for burst in bursts:
            seen[burst.condition] += 1
            parts = [burst.condition]
            if burst.condition == burst.dark:
                parts += [
                    f"{burst.camera.exposure_s:.3g} s",
                    *[f"ISO {burst.camera.iso}"] * (pass_ != "gray"),
                ]
            elif pass_ == "focus":
                parts += [f"slice {seen[burst.condition]}"]
            parts += [take.name] * (len(takes) > 1) + ["does not count"] * (take not in counting)
            if steps := tuple(step for step in burst.steps if step not in missing):
                shots[", ".join(parts)] = replace(burst, steps=steps)
    return shots


def stored_picture(scene: Scene, burst: Burst, frame: int | None) -> StoredPicture:
    """Without a frame's place in the burst, their mean: as the checks see it, once they have."""
    if frame is not None and not 0 <= frame < len(burst.frames):
        raise InputError(f"That shot has the frames 0 to {len(burst.frames) - 1}.")
    flip, frames = scene_flip(scene), burst.frames if frame is None else [burst.frames[frame]]
    if frame is None and not burst.take.missing_steps() and (shot := shot_of(scene, burst, flip)).exists():
        record, codes, clipped = shot.load()
    else:
        record, codes, clipped = Mean.of(
            average((each.mosaic() for each in frames), flip), burst.camera, len(frames)
        )
    mosaic = decoded(codes)
    return StoredPicture(
        bayer.demosaic(mosaic, record.pattern),
        np.asarray(clipped),
        raw_histogram(mosaic, record.pattern, record.saturation, record.clipped_share),
        record.saturation,
        record.to_srgb,
    )
