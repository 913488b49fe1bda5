"""Which object each pixel of a scene shows."""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis import images
from analysis.arrays import Array
from analysis.truth.scene import Truth

MAX_OBJECTS = 64


@dataclass(frozen=True)
class Objects:
    labels: Array
    """(rows, columns) of uint8: 0 is the background, and n is `names[n - 1]`."""
    names: tuple[str, ...]
    approved: bool
    """Whether someone has vouched for this very mask."""


def objects_of(truth: Truth) -> Objects:
    """In a mask without labels, each connected part is an object, the largest first."""
    if outlining := truth.scene.outlining:
        labels = np.negative(images.read_stored(truth.scene.own_objects_mask))
        return Objects(labels, outlining.names, outlining.approved)
    count, parts, stats, _ = cv2.connectedComponentsWithStats(truth.objects.view(np.uint8))
    ranks = np.argsort(np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable")) + 1
    numbers = np.append(0, np.minimum(ranks, MAX_OBJECTS)).astype(np.uint8)
    return Objects(numbers[parts], tuple(f"object {n}" for n in range(1, min(count, MAX_OBJECTS + 1))), False)
