"""Running the trained network, which `python -m training` makes."""

from dataclasses import dataclass
from importlib.resources import files

import cv2
import numpy as np

from analysis.arrays import Array, Image, Mask, Plane
from analysis.decompose.default.features import features, steps

WEIGHTS = files(__package__) / "network.onnx"
STRIDE_PX = 32


@dataclass(frozen=True)
class Reading:
    """What the network makes of an image at one size. Brightness and shading are logs."""

    brightness: Plane
    shading_steps: Array
    """(2, rows, columns): to the next pixel across, and down."""
    shading: Plane
    """A blurred guess, right only over long distances."""
    light: Array
    """(rows, columns, 2): the light's log chroma."""


def load() -> cv2.dnn.Net:
    return cv2.dnn.readNetFromONNX(np.frombuffer(WEIGHTS.read_bytes(), np.uint8))


def read(network: cv2.dnn.Net, image: Image, mask: Mask) -> Reading:
    """`image` has a mean near 1."""
    rows, columns = mask.shape
    margins = ((0, -rows % STRIDE_PX), (0, -columns % STRIDE_PX))
    padded = np.pad(mask, margins, "symmetric")
    planes = features(np.pad(image, (*margins, (0, 0)), "symmetric"), padded)
    network.setInput(planes[None], "features")
    network.setInput(steps(planes[0], padded)[None], "steps")
    shading_steps, shading, light = (
        each[0] for each in network.forward(["shading_steps", "shading", "light"])
    )
    shading, light = (
        cv2.resize(np.dstack(each), None, fx=4, fy=4)[:rows, :columns] for each in (shading, light)
    )
    return Reading(planes[0, :rows, :columns], shading_steps[:, :rows, :columns], shading, light)
