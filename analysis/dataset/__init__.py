"""The one place that knows the dataset's layout on disk; `docs/format.md` describes it."""

from analysis.dataset.dataset import Dataset
from analysis.dataset.scene import Burst, Scene
from analysis.dataset.take import Frame, Take

__all__ = ["Burst", "Dataset", "Frame", "Scene", "Take"]
