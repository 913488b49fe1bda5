"""What every dataset layout is turned into: cases to decompose, and the tables that sum them up."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2

from analysis.arrays import Array, Image, Plane
from analysis.decompose.method import Inputs, require_size
from analysis.decompose.resample import resized
from analysis.decompose.scores import AVERAGE, DISPLAY_METRICS, LAYERS
from analysis.decompose.working import resized_inputs
from analysis.errors import InputError
from analysis.judgements import Judgements

EXTRAS = ("depth", "lightings")
"""What a method may be given beside the image and its mask."""
UNSTATED = "not stated"
_last_lightings: dict[object, list[Image]] = {}
"""A scene's cases share them, and a dome's take long to read."""


@dataclass(frozen=True)
class Sample:
    inputs: Inputs
    truth: dict[str, Image]
    """Linear, by layer: reflectance, shading, illumination."""

    judgements: Judgements | None = None

    def fitted(self, side_px: int) -> "Sample":
        """The same with its longer side at most this long."""
        full = self.inputs.image.shape[:2]
        shape = tuple(max(1, round(length * min(1, side_px / max(full)))) for length in full)
        return Sample(
            resized_inputs(self.inputs, shape),
            {name: resized(layer, shape) for name, layer in self.truth.items()},
            self.judgements,
        )


@dataclass(frozen=True)
class Case:
    name: str
    """A relative path, such as `teapot/OB`."""

    scene: str
    """Cases of one scene are not independent, so the bootstrap draws them together."""

    read: Callable[..., Sample]
    stamp: str
    """Changes when the data does."""

    group: str = ""
    read_depth: Callable[[], Plane] | None = None
    read_lightings: tuple[Callable[..., Image], ...] = ()
    to_srgb: Array | None = None
    """3x3. With it, methods are handed white-balanced linear sRGB, and their layers are turned back."""

    reads_reduced: bool = False
    """Whether `read` and `read_lightings` take the longer side that is wanted, and may then give less than all."""

    def offers(self, need: str | None) -> bool:
        """Focal stacks are simulated from depth, as in Saini et al."""
        return need is None or bool(self.read_lightings if need == "lightings" else self.read_depth)

    def load(self, side_px: int, lightings: bool) -> Sample:
        size = (side_px,) * self.reads_reduced
        sample = self.read(*size)
        depth = self.read_depth() if self.read_depth else None
        if depth is not None and size:
            depth = cv2.resize(depth, sample.inputs.image.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        for name, array in {**sample.truth, "mask": sample.inputs.mask, "depth": depth}.items():
            if array is not None:
                require_size(f"Its {name}", array, sample.inputs.image)
        sample = replace(sample, inputs=replace(sample.inputs, depth=depth)).fitted(side_px)
        shape = sample.inputs.image.shape[:2]
        if not lightings:
            return sample
        if (key := (self.scene, self.stamp, shape)) not in _last_lightings:
            _last_lightings.clear()
            _last_lightings[key] = [resized(read(*size), shape) for read in self.read_lightings]
        return replace(sample, inputs=replace(sample.inputs, lightings=_last_lightings[key]))


@dataclass(frozen=True)
class Column:
    label: str
    layer: str
    metric: str
    group: str | None = None
    """None takes every case."""

    @property
    def score(self) -> str:
        return f"{self.layer}/{self.metric}"


RECONSTRUCTION = Column("relative RMS", "image", "reconstruction")
"""It needs no truth and ranks nothing: a method may well leave noise out of both layers."""


@dataclass(frozen=True)
class Suite:
    layout: str
    cases: list[Case]
    tables: dict[str, list[Column]]
    mask: str
    colour_space: str
    simulated: bool = False
    notes: tuple[str, ...] = ()
    truth: str = "as supplied"
    """Which kind of truth it scores against."""

    @property
    def measures(self) -> list[tuple[str, str]]:
        """Each (layer, metric) that the tables need."""
        columns = [column for table in self.tables.values() for column in table if column.layer != AVERAGE]
        return list(dict.fromkeys((column.layer, column.metric) for column in columns))


def layer_columns(*metrics: str, layers: Sequence[str] = LAYERS) -> list[Column]:
    shown = (*layers, AVERAGE) if len(layers) > 1 else layers
    return [Column(f"{metric} {layer}", layer, metric) for metric in metrics for layer in shown]


def colour_columns(layers: Sequence[str] = LAYERS) -> list[Column]:
    angles = [Column(f"degrees {layer}", layer, "angular") for layer in layers]
    return [*layer_columns("grosse-lmse-rgb", layers=layers), *angles]


SAINI_TABLE = {"Saini et al., table 1 (sRGB-encoded layers)": layer_columns(*DISPLAY_METRICS)}


def chosen_scenes(known: Collection[str], names: Sequence[str]) -> list[str]:
    """All of them if none is named."""
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"There is no scene {unknown[0]!r}.", f"Scenes: {', '.join(known)}.")
    return [name for name in known if not names or name in names]


def file_stamp(paths: Iterable[Path]) -> str:
    return repr(
        [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in paths if path.is_file()]
    )
