"""The pictures of the Frames screen."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from analysis.dataset.records import PASSES, Pass
from station.api import Station
from station.gui.words import shutter
from station.gui.work.viewing import LayerSource
from station.live import Histogram, Layer

_WHITE = 0.4
"""Of saturation, for every picture alike, so that flicking between two shows a change of level."""


@dataclass(frozen=True)
class Listed:
    frames: int
    camera: str
    stamp: str


@dataclass(frozen=True)
class Chosen:
    folder: Path
    scene: str
    pass_: Pass
    shot: str
    frame: int | None
    stamp: str

    @property
    def title(self) -> str:
        which = "mean" if self.frame is None else f"frame {self.frame + 1}"
        return f"{self.pass_.capitalize()} {self.shot}  ·  {which}"

    def source(self, clipping: bool) -> LayerSource:
        return LayerSource(_layer, (self, clipping))


def catalogue(station: Station, scene: str) -> dict[Pass, dict[str, Listed]]:
    return {
        pass_: {
            title: Listed(
                len(burst.steps),
                f"{shutter(burst.camera.exposure_s)}, f/{burst.camera.f_number:g}, ISO {burst.camera.iso}",
                burst.key,
            )
            for title, burst in station.shots(scene, pass_).items()
        }
        for pass_ in PASSES
    }


def histogram(chosen: Chosen) -> Histogram:
    return _loaded(chosen)[2]


def _layer(chosen: Chosen, clipping: bool) -> Layer:
    plain, marked, _ = _loaded(chosen)
    return marked if clipping else plain


@lru_cache(maxsize=3)
def _loaded(chosen: Chosen) -> tuple[Layer, Layer, Histogram]:
    seen = Station(chosen.folder).look(chosen.scene, chosen.pass_, chosen.shot, chosen.frame)
    layer = Layer(seen.image, matrix=np.array(seen.to_srgb), white=_WHITE * seen.saturation)
    return layer, layer.marking(seen.clipped), seen.histogram
