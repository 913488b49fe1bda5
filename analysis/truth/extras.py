"""What is built beside the layers: dense depth, and the results of the focus pass."""

from analysis.arrays import Array
from analysis.dataset import Scene
from analysis.progress import Progress
from analysis.truth.layers import Truth


def build_extras(scene: Scene, truth: Truth | None, progress: Progress) -> list[str]:
    """Returns what the operator should know about them."""
    return []


def color_matrix(truth: Truth) -> Array | None:
    return None


def depth_files(scene):
    return []


def depth_record(scene):
    return None
